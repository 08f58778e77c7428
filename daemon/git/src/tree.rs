//! What trees hold, and how two differ.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::{Error, Git, Result, Runner, fields, path};

/// Keeps a command line well within the kernel's limit.
pub const PATHS_AT_ONCE: usize = 256;

/// The kind of an [`Entry`], by git's number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Mode {
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
    Folder = 0o040_000,
}

/// What a tree or an index holds at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its kind.
    pub mode: Mode,
    /// Its object.
    pub id: String,
}

impl Entry {
    /// Nothing, for the zeros by which git means that.
    pub fn parse(mode: &str, id: &str) -> Option<Self> {
        let mode = u32::from_str_radix(mode, 8).ok()?;
        let modes = [Mode::File, Mode::Executable, Mode::Link, Mode::Submodule, Mode::Folder];
        Some(Self { mode: modes.into_iter().find(|known| *known as u32 == mode)?, id: id.to_owned() })
    }

    /// Whether it is a file, executable or not.
    pub fn is_file(&self) -> bool {
        matches!(self.mode, Mode::File | Mode::Executable)
    }

    /// The bytes that a checkout would write for it at a path, or the target of a link. Runs git.
    pub fn checked_out(&self, checkout: &impl Runner, path: &Path) -> Result<Vec<u8>> {
        let git = checkout.git("cat-file");
        let git = if self.is_file() { git.args(["--filters", "--path"]).arg(path) } else { git.arg("blob") };
        git.arg(&self.id).run()
    }

    /// Splits a line of `ls-tree` or `ls-files --stage` into the words before its tab, and its path.
    pub fn words(line: &[u8]) -> Option<(Vec<&str>, PathBuf)> {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        Some((str::from_utf8(&line[..tab]).ok()?.split_whitespace().collect(), path(&line[tab + 1..]).to_owned()))
    }
}

/// One line of `git ls-tree`.
#[derive(Debug)]
pub struct Listed {
    /// What is there.
    pub entry: Entry,
    /// With `--long`, the size of a blob.
    pub size: Option<usize>,
}

/// What `git ls-tree` gives with these options for some paths of a tree.
pub fn list(
    checkout: &impl Runner,
    options: &[&str],
    tree: &str,
    paths: &[impl AsRef<OsStr>],
) -> Result<BTreeMap<PathBuf, Listed>> {
    let parse = |line| {
        let (words, path) = Entry::words(line)?;
        let size = words.get(3).and_then(|size| size.parse().ok());
        Some((path, Listed { entry: Entry::parse(words.first()?, words.get(2)?)?, size }))
    };
    let mut output = Vec::new();
    for paths in paths.chunks(PATHS_AT_ONCE) {
        output.extend(checkout.git("ls-tree").args(options).args(["-z", tree, "--"]).args(paths).run()?);
    }
    fields(&output).map(parse).collect::<Option<_>>().ok_or_else(|| Error::unknown_form("ls-tree"))
}

/// How one path differs.
#[derive(Clone, Debug)]
pub struct Difference {
    /// From the top of the checkout.
    pub path: PathBuf,
    /// What was there.
    pub old: Option<Entry>,
    /// What is there. A file on the disk has zeros for its id.
    pub new: Option<Entry>,
}

/// Runs a diff with `-z --raw` that finds no renames.
pub fn differences(diff: Git) -> Result<Vec<Difference>> {
    let output = diff.run()?;
    let fields: Vec<_> = fields(&output).collect();
    let parse = |[header, name]: &[&[u8]; 2]| {
        let words: Vec<_> = str::from_utf8(header).ok()?.strip_prefix(':')?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, _] = words[..] else { return None };
        let (old, new) = (Entry::parse(old_mode, old_id), Entry::parse(new_mode, new_id));
        Some(Difference { path: path(name).to_owned(), old, new })
    };
    fields.as_chunks().0.iter().map(parse).collect::<Option<_>>().ok_or_else(|| Error::unknown_form("diff"))
}

/// Has a `git status` list the changed and the untracked files at or beneath some paths, or everywhere.
pub fn uncommitted(status: Git, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let output = status.args(["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"]).args(paths).run()?;
    Ok(fields(&output).filter_map(|line| line.get(3..)).map(|name| path(name).to_owned()).collect())
}
