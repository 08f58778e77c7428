//! The language table.

use std::path::Path;

/// The rules by which a file's formatting is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// Rust.
    Rust,
    /// C, C++, C#, Java and their like.
    C,
    /// Go, and other languages in which a line break can end a statement.
    Go,
    /// JavaScript and TypeScript.
    JavaScript,
    /// Python.
    Python,
    /// JSON, with or without comments.
    Json,
    /// TOML.
    Toml,
    /// YAML.
    Yaml,
    /// Shell scripts.
    Shell,
    /// Makefiles.
    Make,
    /// Markdown.
    Markdown,
    /// Only trailing space and line endings are formatting.
    Unknown,
}

pub(super) enum Family {
    /// Free-form tokens.
    Code(&'static Syntax),
    /// Languages that are read a line at a time.
    Layout(Layout),
}

#[derive(Clone, Copy)]
pub(super) enum Layout {
    Yaml,
    Shell,
    Make,
    Markdown,
    Unknown,
}

pub(super) struct Syntax {
    pub line_comment: &'static str,
    pub block_comments: bool,
    /// Longer openers come first.
    pub quotes: &'static [Quote],
    pub breaks: Breaks,
    /// Words after which `(a,)` is a tuple and not a call. Empty where there are no such tuples.
    pub before_tuple: &'static [&'static str],
    pub dialect: Dialect,
}

pub(super) struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub escapes: bool,
    pub multiline: bool,
}

/// Which line breaks matter.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Breaks {
    None,
    /// Those after something that can end a statement.
    AfterValue,
    /// Those in JavaScript's restricted productions.
    Restricted,
    /// Those outside brackets.
    TopLevel,
    /// Those outside brackets, and the depth of the indentation that follows.
    Offside,
}

/// What a table row cannot say.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Plain,
    /// Lifetimes, raw strings, nested comments.
    Rust,
    /// Preprocessor lines.
    C,
    /// Regular expressions and nested templates.
    JavaScript,
}

const fn short(mark: &'static str) -> Quote {
    Quote { open: mark, close: mark, escapes: true, multiline: false }
}

const fn long(mark: &'static str) -> Quote {
    Quote { multiline: true, ..short(mark) }
}

const fn raw(open: &'static str, close: &'static str) -> Quote {
    Quote { open, close, escapes: false, multiline: true }
}

const JSON: Syntax = Syntax {
    line_comment: "//",
    block_comments: true,
    quotes: &[short("\""), short("'")],
    breaks: Breaks::None,
    before_tuple: &[],
    dialect: Dialect::Plain,
};
const RUST: Syntax = Syntax {
    quotes: &[long("\"")],
    before_tuple: &["let", "mut", "in", "return", "match", "if", "while", "for", "as", "break", "yield", "const"],
    dialect: Dialect::Rust,
    ..JSON
};
const C: Syntax = Syntax {
    quotes: &[long("\"\"\""), raw("R\"(", ")\""), raw("@\"", "\""), short("\""), short("'")],
    dialect: Dialect::C,
    ..JSON
};
const GO: Syntax =
    Syntax { quotes: &[long("\"\"\""), raw("`", "`"), short("\""), short("'")], breaks: Breaks::AfterValue, ..JSON };
const JAVASCRIPT: Syntax = Syntax { breaks: Breaks::Restricted, dialect: Dialect::JavaScript, ..JSON };
const PYTHON: Syntax = Syntax {
    line_comment: "#",
    block_comments: false,
    quotes: &[long("\"\"\""), long("'''"), short("\""), short("'")],
    breaks: Breaks::Offside,
    before_tuple: &[
        "and", "assert", "await", "case", "del", "elif", "else", "except", "for", "from", "if", "in", "is", "match",
        "not", "or", "raise", "return", "while", "yield",
    ],
    dialect: Dialect::Plain,
};
const TOML: Syntax = Syntax {
    quotes: &[long("\"\"\""), raw("'''", "'''"), short("\""), Quote { escapes: false, ..short("'") }],
    breaks: Breaks::TopLevel,
    before_tuple: &[],
    ..PYTHON
};

impl Language {
    /// Judges by the file's name.
    pub fn of(path: &Path) -> Self {
        let part = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        match (part(path.file_name()).as_str(), part(path.extension()).as_str()) {
            ("makefile" | "gnumakefile", _) | (_, "mk" | "mak") => Self::Make,
            ("cargo.lock" | "pipfile", _) | (_, "toml") => Self::Toml,
            (".bashrc" | ".zshrc" | ".profile", _) | (_, "sh" | "bash" | "zsh") => Self::Shell,
            (_, "rs") => Self::Rust,
            (_, "c" | "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" | "cs" | "java" | "proto" | "dart") => Self::C,
            (_, "go" | "kt" | "kts" | "swift") => Self::Go,
            (_, "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts") => Self::JavaScript,
            (_, "py" | "pyi" | "pyw") => Self::Python,
            (_, "json" | "jsonc" | "json5") => Self::Json,
            (_, "yaml" | "yml") => Self::Yaml,
            (_, "md" | "markdown") => Self::Markdown,
            _ => Self::Unknown,
        }
    }

    pub(crate) fn indentation_is_syntax(self) -> bool {
        matches!(self, Self::Python | Self::Yaml | Self::Make)
    }

    pub(super) fn family(self) -> Family {
        match self {
            Self::Rust => Family::Code(&RUST),
            Self::C => Family::Code(&C),
            Self::Go => Family::Code(&GO),
            Self::JavaScript => Family::Code(&JAVASCRIPT),
            Self::Python => Family::Code(&PYTHON),
            Self::Json => Family::Code(&JSON),
            Self::Toml => Family::Code(&TOML),
            Self::Yaml => Family::Layout(Layout::Yaml),
            Self::Shell => Family::Layout(Layout::Shell),
            Self::Make => Family::Layout(Layout::Make),
            Self::Markdown => Family::Layout(Layout::Markdown),
            Self::Unknown => Family::Layout(Layout::Unknown),
        }
    }
}
