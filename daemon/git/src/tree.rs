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
    /// Where the file was before, if it was renamed.
    pub renamed_from: Option<PathBuf>,
    /// With `--numstat`, the lines added and those removed. A binary file has no counts.
    pub lines: Option<(u32, u32)>,
    /// What was there.
    pub old: Option<Entry>,
    /// What is there. A file on the disk has zeros for its id.
    pub new: Option<Entry>,
}

/// Runs a diff with `-z --raw`, and perhaps `-M` and `--numstat`.
pub fn differences(diff: Git) -> Result<Vec<Difference>> {
    parse_differences(&diff.run()?).ok_or_else(|| Error::unknown_form("diff"))
}

fn parse_differences(output: &[u8]) -> Option<Vec<Difference>> {
    let (mut fields, mut all) = (fields(output).peekable(), Vec::new());
    while let Some(header) = fields.next_if(|field| field.starts_with(b":")) {
        let words: Vec<_> = str::from_utf8(&header[1..]).ok()?.split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else { return None };
        let renamed_from = if status.starts_with('R') { Some(path(fields.next()?).to_owned()) } else { None };
        let (old, new) = (Entry::parse(old_mode, old_id), Entry::parse(new_mode, new_id));
        all.push(Difference { path: path(fields.next()?).to_owned(), renamed_from, lines: None, old, new });
    }
    // The counts follow in the same order. Those of a rename are followed by its two paths.
    for file in &mut all {
        let counts = String::from_utf8_lossy(fields.next().unwrap_or_default());
        let mut counts = counts.split('\t').map(|count| count.parse().ok());
        file.lines = counts.next().flatten().zip(counts.next().flatten());
        if file.renamed_from.is_some() {
            fields.nth(1);
        }
    }
    fields.next().is_none().then_some(all)
}

/// Has a `git status` list the changed and the untracked files at or beneath some paths, or everywhere.
pub fn uncommitted(status: Git, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let output = status.args(["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"]).args(paths).run()?;
    Ok(fields(&output).filter_map(|line| line.get(3..)).map(|name| path(name).to_owned()).collect())
}
