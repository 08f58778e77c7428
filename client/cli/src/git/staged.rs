//! Makes an index follow HEAD, and keeps what others had staged in it.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use readledger_client::FilePath;
use readledger_git::{Difference, Entry, Git, PATHS_AT_ONCE, Runner, fields};

use super::incoming::IncomingFiles;
use super::merge;
use super::repository::both;
use super::tree;

/// An index file of the checkout at `top`.
pub struct Index<'a> {
    pub top: &'a Path,
    pub file: &'a Path,
}

impl Runner for Index<'_> {
    fn git(&self, name: &'static str) -> Git {
        Git::new(self.top, name).env("GIT_INDEX_FILE", self.file)
    }
}

/// What an index has for one path.
struct Staged {
    entry: Option<Entry>,
    skips_worktree: bool,
    is_assumed_unchanged: bool,
}

impl Index<'_> {
    /// Changes it from being based on one commit to being based on another. It gives the files that it has put there.
    /// The new commit is one of the checkout's own work, unless it comes with `incoming`.
    pub fn follow(&self, from: Option<&str>, to: &str, incoming: Option<&IncomingFiles>) -> Result<Vec<PathBuf>> {
        let (changes, listing) = both(
            || tree::differences(self, &tree::or_empty(self, from)?, to),
            || self.git("ls-files").args(["-z", "--stage", "-v"]).run(),
        );
        let mut changes = changes?;
        if let Some(from) = from.filter(|_| incoming.is_some()) {
            changes.extend(self.under_staged_renames(from, &changes)?);
        }
        let staged = parse(&listing?, &changes)?;

        let entry_at = |path: &Path| staged.get(path).and_then(|staged| staged.entry.as_ref());
        let is_staged = |file: &Difference| ![file.old.as_ref(), file.new.as_ref()].contains(&entry_at(&file.path));
        let renames = if changes.iter().any(is_staged) { self.renames(from, to, &changes)? } else { HashMap::new() };

        let is_own = incoming.is_none();
        let (mut updates, mut present) = (Vec::new(), Vec::new());
        for file in &changes {
            // What is staged goes along with a file that is renamed.
            let entry = match renames.get(file.path.as_path()) {
                Some(source) => match entry_at(&file.path).or(entry_at(&source.path)) {
                    Some(staged) => {
                        self.combine(&Difference { old: source.old.clone(), ..file.clone() }, staged, is_own)?
                    }
                    None => file.new.clone(),
                },
                None if !is_staged(file) || renames.values().any(|source| source.path == file.path) => file.new.clone(),
                None => match entry_at(&file.path) {
                    Some(staged) => self.combine(file, staged, is_own)?,
                    // The removal that `git mv` has staged is over once another file is committed in its place.
                    None => file.new.clone().filter(|_| is_own && self.top.join(&file.path).exists()),
                },
            };
            // An entry that stays keeps its stamp.
            if entry.as_ref() == entry_at(&file.path) && file.old.is_some() {
                continue;
            }
            let line = match &entry {
                Some(Entry { mode, id }) => format!("{:o} {id}\t", *mode as u32),
                None => format!("0 {}\t", "0".repeat(to.len())),
            };
            updates.extend([line.as_bytes(), file.path.as_os_str().as_bytes(), b"\0"].concat());
            present.extend(entry.map(|_| file.path.clone()));
        }
        self.git("update-index").args(["-z", "--index-info"]).input(updates).run()?;

        let is_hidden = |path: &PathBuf| incoming.is_some_and(|incoming| incoming.hidden.contains(path));
        self.set_flags(&present, &staged, is_hidden)?;
        present.retain(|path| !is_hidden(path));
        Ok(present)
    }

    /// The changes to files whose renaming is staged, as changes at their new paths.
    fn under_staged_renames(&self, from: &str, changes: &[Difference]) -> Result<Vec<Difference>> {
        let renames = self.git("diff-index").args(["--cached", "-z", "-M", "--raw", "--diff-filter=R", from, "--"]);
        let changed: HashMap<_, _> = changes.iter().map(|file| (&file.path, file)).collect();
        let follow = |rename: Difference| {
            let file = *changed.get(&rename.renamed_from?)?;
            let is_wanted = file.new.is_some() && !changed.contains_key(&rename.path);
            is_wanted.then(|| Difference { path: rename.path, ..file.clone() })
        };
        Ok(readledger_git::differences(renames)?.into_iter().filter_map(follow).collect())
    }

    /// A person hides local changes behind these flags, and a new entry has neither.
    fn set_flags(
        &self,
        paths: &[PathBuf],
        before: &HashMap<PathBuf, Staged>,
        is_hidden: impl Fn(&PathBuf) -> bool,
    ) -> Result<()> {
        let had = |path: &PathBuf, flag: fn(&Staged) -> bool| before.get(path).is_some_and(flag);
        let skipped: Vec<_> =
            paths.iter().filter(|path| is_hidden(path) || had(path, |it| it.skips_worktree)).collect();
        let assumed: Vec<_> = paths.iter().filter(|path| had(path, |it| it.is_assumed_unchanged)).collect();
        for (flag, paths) in [("--skip-worktree", skipped), ("--assume-unchanged", assumed)] {
            if !paths.is_empty() {
                self.git("update-index").args([flag, "-z", "--stdin"]).input_paths(paths).run()?;
            }
        }
        Ok(())
    }

    /// Has git look at these files, or its plumbing would call them changed. A failure costs no more than that.
    pub fn refresh(&self, paths: &[PathBuf]) {
        let refresh = match paths.len() {
            0 => return,
            1..=PATHS_AT_ONCE => self.git("add").args(["--refresh", "--"]).args(paths),
            _ => self.git("update-index").args(["-q", "--refresh"]),
        };
        let _ = refresh.run();
    }

    /// The new path of each renamed file, with the removal of its old one.
    fn renames<'a>(
        &self,
        from: Option<&str>,
        to: &str,
        changes: &'a [Difference],
    ) -> Result<HashMap<PathBuf, &'a Difference>> {
        let with_removal = |file: Difference| {
            let old = file.renamed_from?;
            Some((file.path, changes.iter().find(|removal| removal.path == old)?))
        };
        let all = tree::differences_with_renames(self, &tree::or_empty(self, from)?, to)?;
        Ok(all.into_iter().filter_map(with_removal).collect())
    }

    /// The entry for a file in which the commit and the staged changes differ. What cannot be merged stays as staged.
    fn combine(&self, file: &Difference, staged: &Entry, is_own: bool) -> Result<Option<Entry>> {
        if [&file.old, &file.new].iter().any(|entry| entry.as_ref() == Some(staged)) {
            return Ok(file.new.clone());
        }
        let text = staged.checked_out(self, &file.path).ok().filter(|_| staged.is_file());
        // `git add --intent-to-add` stages nothing, though its entry looks like an empty file.
        if file.old.is_none() && text.as_ref().is_some_and(Vec::is_empty) {
            return Ok(file.new.clone());
        }
        // The whole file is staged, so the entry has all that the commit took of it.
        let working = fs::read(self.top.join(&file.path)).ok();
        let is_staged_whole = is_own && text.is_some() && text == working;
        let Some(new) = file.new.as_ref().filter(|_| !is_staged_whole) else {
            return Ok(Some(staged.clone()));
        };
        let Some(merged) = merge::file(self, &file.path, file.old.as_ref(), new, staged)? else {
            return Ok(Some(staged.clone()));
        };
        // Where the two conflict, the commit has rewritten a staged line. Where both insert, the file knows the order.
        let working = working.unwrap_or_default();
        let is_in_order =
            |entry: &Entry| entry.checked_out(self, &file.path).is_ok_and(|it| keeps_order(&it, &working));
        if merged.conflict.is_some() || is_in_order(&merged.entry) {
            return Ok(Some(merged.entry));
        }
        let other = merge::file(self, &file.path, file.old.as_ref(), staged, new)?;
        let other = other.filter(|other| other.conflict.is_none() && is_in_order(&other.entry));
        Ok(Some(other.unwrap_or(merged).entry))
    }
}

/// Whether those lines of a text that a file has too stand there in the same order.
fn keeps_order(text: &[u8], file: &[u8]) -> bool {
    let [text, file] = [text, file].map(|bytes| bytes.split(|&byte| byte == b'\n'));
    let (known, mut rest): (HashSet<_>, _) = (file.clone().collect(), file);
    text.filter(|line| known.contains(line)).all(|line| rest.any(|other| other == line))
}

/// What `ls-files --stage -v` says of the changed files.
fn parse(listing: &[u8], changes: &[Difference]) -> Result<HashMap<PathBuf, Staged>> {
    let wanted: HashSet<_> = changes.iter().map(|file| file.path.as_os_str().as_bytes()).collect();
    let mut staged = HashMap::new();
    for line in fields(listing) {
        let (head, name) = line.split_at(line.iter().position(|&byte| byte == b'\t').map_or(0, |tab| tab + 1));
        if !head.ends_with(b" 0\t") {
            let path = FilePath::from(readledger_git::path(name));
            bail!("{path} has a conflict in the index, so nothing was changed; resolve it, `git add` it and try again");
        }
        if wanted.contains(name) {
            let (words, path) = Entry::words(line).context("git ls-files printed a line of an unknown form")?;
            let [tag, mode, id, _] = words[..] else { continue };
            let (skips_worktree, is_assumed_unchanged) = (matches!(tag, "S" | "s"), matches!(tag, "h" | "s"));
            staged.insert(path, Staged { entry: Entry::parse(mode, id), skips_worktree, is_assumed_unchanged });
        }
    }
    Ok(staged)
}
