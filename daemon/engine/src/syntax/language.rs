//! How a file is read: by a grammar, by a lexer, or as bare lines.

use std::path::Path;

use readledger_syntax::Grammar;

use super::code::{self, Dialect};
use super::layout::Layout;
use crate::Lines;

/// The rules by which a file's formatting is judged and its definitions are found.
#[derive(Clone, Copy, Debug)]
pub struct Language {
    pub(super) reader: Reader,
    max_bytes: usize,
    /// Each `FROM` starts a stage.
    is_dockerfile: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Reader {
    Grammar(&'static dyn Grammar),
    /// The lexer for free-form code.
    Code(&'static Dialect),
    /// A lexer that reads a line at a time.
    Layout(Layout),
}

impl Language {
    /// Files that are larger are only lines, unless [`Language::up_to`] says otherwise.
    pub const DEFAULT_MAX_BYTES: usize = 2 << 20;

    /// Picks a lexer by the file's name.
    pub fn of(path: &Path) -> Self {
        let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let reader = match (part(path.file_name()).as_str(), part(path.extension()).as_str()) {
            ("makefile" | "gnumakefile", _) | (_, "mk" | "mak") => Reader::Layout(Layout::Make),
            ("cargo.lock" | "pipfile", _) | (_, "toml") => Reader::Code(&code::TOML),
            (_, "cs" | "dart" | "proto" | "json5") => Reader::Code(&code::WITH_SEMICOLONS),
            (_, "kt" | "kts" | "swift") => Reader::Code(&code::WITH_LINE_BREAKS),
            (_, "md" | "markdown") => Reader::Layout(Layout::Markdown),
            (_, "csv" | "tsv" | "tab" | "diff" | "patch" | "snap" | "golden" | "properties" | "env") | (".env", _) => {
                Reader::Layout(Layout::Data)
            }
            _ => Reader::Layout(Layout::Unknown),
        };
        let is_dockerfile =
            part(path.file_name()).split('.').any(|word| matches!(word, "dockerfile" | "containerfile"));
        Self { reader, max_bytes: Self::DEFAULT_MAX_BYTES, is_dockerfile }
    }

    /// Reads by a grammar instead, if there is one.
    pub fn with_grammar(self, grammar: Option<&'static dyn Grammar>) -> Self {
        Self { reader: grammar.map_or(self.reader, Reader::Grammar), ..self }
    }

    /// Takes versions of more than `max_bytes` as bare lines.
    pub fn up_to(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    /// Whether a version is small enough to be parsed or lexed.
    pub(crate) fn reads(self, lines: &Lines) -> bool {
        lines.body().len() <= self.max_bytes
    }

    pub(crate) fn has_grammar(self) -> bool {
        matches!(self.reader, Reader::Grammar(_))
    }

    pub(crate) fn is_prose(self) -> bool {
        matches!(self.reader, Reader::Layout(Layout::Markdown))
    }

    pub(crate) fn starts_section(self, line: &str) -> bool {
        match self.reader {
            Reader::Layout(_) if self.is_dockerfile => line.get(..5).is_some_and(|it| it.eq_ignore_ascii_case("FROM ")),
            Reader::Layout(layout) => matches!(layout, Layout::Unknown | Layout::Data) && is_section_heading(line),
            Reader::Code(dialect) => std::ptr::eq(dialect, &code::TOML) && is_section_heading(line),
            Reader::Grammar(_) => false,
        }
    }

    /// Whether its files have definitions or headings.
    pub(crate) fn has_definitions(self) -> bool {
        matches!(self.reader, Reader::Grammar(_) | Reader::Layout(Layout::Markdown))
    }

    pub(crate) fn indentation_is_syntax(self) -> bool {
        match self.reader {
            Reader::Grammar(grammar) => grammar.indentation_is_syntax(),
            Reader::Layout(layout) => layout == Layout::Make,
            Reader::Code(_) => false,
        }
    }
}

pub(crate) fn is_section_heading(line: &str) -> bool {
    line.starts_with('[') && line.split(['#', ';']).next().is_some_and(|code| code.trim_end().ends_with(']'))
}
