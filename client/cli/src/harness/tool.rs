//! A tool call, in the same terms for every harness.

use std::fs;
use std::path::{Path, PathBuf};

use readledger_client::{Replace, Vet};
use readledger_patch::{Action, Section};
use serde_json::Value;

use super::shown::ReadLines;

/// What a call does. What it showed is there only once it has run.
pub enum Tool {
    Ours(OurCall),
    Read(Vec<ReadLines>),
    Editor(EditorCall),
    Shell(Shell),
}

/// A call of one of readledger's own tools, whose MCP server must learn who is behind it.
pub struct OurCall {
    pub tool: String,
    pub arguments: Value,
    /// Whether the hook may add a badge to the arguments. If not, it leaves the server a note.
    pub takes_badge: bool,
    /// The harness is in a mode that forbids writes, and leaves it to MCP servers to obey.
    pub read_only: bool,
}

impl OurCall {
    pub fn new(tool: &str, arguments: &Value) -> Self {
        Self { tool: tool.to_owned(), arguments: arguments.clone(), takes_badge: true, read_only: false }
    }
}

/// A command for the harness's shell.
pub struct Shell {
    pub script: String,
    /// Where it starts.
    pub folder: PathBuf,
    pub output: String,
    /// The model was given less than that.
    pub is_cut: bool,
    /// The call ends at once, and the command runs on.
    pub is_in_background: bool,
}

impl Shell {
    /// The call with this `command`, and perhaps a folder of its own that is relative to `cwd`.
    pub fn new(command: &Value, cwd: &Path, folder: &Value, output: Option<&str>) -> Option<Self> {
        /// Under the size at which any of the harnesses cuts a command's output.
        const SAFE_BYTES: usize = 19_000;
        let output = output.unwrap_or_default().to_owned();
        let folder = cwd.join(folder.as_str().unwrap_or_default());
        let (script, is_cut) = (command.as_str()?.to_owned(), output.len() > SAFE_BYTES);
        Some(Self { script, folder, output, is_cut, is_in_background: false })
    }
}

/// What one of the harness's own editors is asked to do.
pub enum EditorCall {
    /// Replacements, each in the result of the one before.
    Edit(PathBuf, Vec<Replacement>),
    Write(PathBuf, String),
    /// A `*** Begin Patch` patch, with the folder that its paths start from.
    Patch(PathBuf, String),
    /// One whose result is known only afterwards, if at all.
    Opaque(PathBuf, Option<String>),
}

pub struct Replacement {
    old: String,
    new: String,
    all: bool,
}

impl Replacement {
    pub fn new(old: &Value, new: &Value, all: bool) -> Option<Self> {
        Some(Self { old: old.as_str()?.to_owned(), new: new.as_str()?.to_owned(), all })
    }

    /// With the quotation marks that the file has: in the old text before the edit, and in the new one after it.
    pub fn respelt_for(mut self, path: &Path, has_run: bool) -> Self {
        let text = if has_run { &mut self.new } else { &mut self.old };
        if text.chars().any(|c| matches!(straight(c), '"' | '\''))
            && let Ok(file) = fs::read_to_string(path)
            && let Some(spelt) = find_despite_quotes(&file, text)
        {
            *text = spelt;
        }
        self
    }
}

fn straight(mark: char) -> char {
    match mark {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        other => other,
    }
}

/// The first part of a file that differs from a text only in its quotation marks, unless the text is there as it is.
fn find_despite_quotes(file: &str, text: &str) -> Option<String> {
    if file.contains(text) {
        return None;
    }
    let [plain_file, plain_text] = [file, text].map(|text| text.chars().map(straight).collect::<String>());
    let before = plain_file[..plain_file.find(&plain_text)?].chars().count();
    Some(file.chars().skip(before).take(text.chars().count()).collect())
}

/// A file that a tool changes, and the new texts that the tool is given. An empty one stands for a removal.
#[derive(Debug, PartialEq, Eq)]
pub struct Written {
    pub path: PathBuf,
    pub texts: Vec<String>,
}

impl EditorCall {
    /// Its file, or the folder of a patch.
    pub fn place(&self) -> &Path {
        let (Self::Edit(path, _) | Self::Write(path, _) | Self::Patch(path, _) | Self::Opaque(path, _)) = self;
        path
    }

    /// The request that vets it, if its result can be foreseen.
    pub fn vet(&self) -> Option<Vet> {
        Some(match self {
            Self::Edit(path, edits) => Vet::edit(path, edits.iter().map(|e| Replace::new(&e.old, &e.new).all(e.all))),
            Self::Write(path, content) => Vet::write(path, content),
            Self::Patch(folder, patch) => Vet::patch(patch).folder(folder),
            Self::Opaque(..) => return None,
        })
    }

    pub fn written(&self) -> Vec<Written> {
        let texts = match self {
            Self::Edit(_, edits) => edits.iter().map(|edit| edit.new.clone()).collect(),
            Self::Write(_, content) | Self::Opaque(_, Some(content)) => vec![content.clone()],
            Self::Patch(folder, patch) => return patched(patch, folder),
            Self::Opaque(_, None) => return Vec::new(),
        };
        vec![Written { path: self.place().to_owned(), texts }]
    }
}

/// The files of a patch, each with the new sides of its hunks.
fn patched(patch: &str, folder: &Path) -> Vec<Written> {
    let mut files = Vec::new();
    for Section { path, action, .. } in readledger_patch::parse(patch).unwrap_or_default() {
        let (texts, moved_to) = match action {
            Action::Add(content) => (vec![content], None),
            Action::Delete => (Vec::new(), None),
            Action::Update { hunks, move_to } => (hunks.into_iter().map(|hunk| hunk.new).collect(), move_to),
        };
        if moved_to.is_some() {
            files.push(Written { path: folder.join(&path), texts: Vec::new() });
        }
        files.push(Written { path: folder.join(moved_to.unwrap_or(path)), texts });
    }
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_patch_gives_each_file_its_new_text() {
        let patch = "*** Begin Patch\n*** Update File: a\n@@\n-x\n+y\n+z\n k\n-w\n*** Delete File: b\n*** End Patch";
        let expected = [
            Written { path: "/p/a".into(), texts: vec!["y\nz\nk\n".into()] },
            Written { path: "/p/b".into(), texts: vec![] },
        ];
        assert_eq!(patched(patch, Path::new("/p")), expected);
    }
}
