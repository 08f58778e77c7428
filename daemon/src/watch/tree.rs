//! The stamps of a tree's files, by which what changed can be found with no help from the system.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::hash::BuildHasher;
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use foldhash::quality::FixedState;

use super::ignored::IgnoreRules;
use crate::disk::{self, Stamp};

/// Whether `root` could be a project, and not a home folder or something that holds them.
pub fn is_project(root: &Path) -> bool {
    let home = std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
    let holds_our_home = home.is_some_and(|home| home.starts_with(root));
    let holds_homes = |path: &Path| ["/home", "/Users"].iter().any(|homes| path == Path::new(homes));
    let is_a_home = root == Path::new("/root") || root.parent().is_none_or(holds_homes);
    !holds_our_home && !is_a_home && !holds_homes(root)
}

/// What was last seen at a path. It holds hashes, since a large tree has a great many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seen {
    /// Stays through a rename. Inode numbers alone are reused at once.
    pub identity: u64,
    stamp: u64,
    pub is_folder: bool,
    /// A later write could leave the stamp as it is.
    is_racy: bool,
}

impl Seen {
    fn at(path: &Path) -> Option<Self> {
        let moment = SystemTime::now();
        fs::symlink_metadata(path).ok().map(|found| Self::of(&found, moment))
    }

    fn of(found: &Metadata, moment: SystemTime) -> Self {
        let (stamp, hasher, is_folder) = (Stamp::of(found), FixedState::default(), found.is_dir());
        let born = found.created().ok().or_else(|| found.modified().ok().filter(|_| !is_folder));
        Self {
            identity: hasher.hash_one((stamp.dev, stamp.inode, born)),
            stamp: if is_folder { 0 } else { hasher.hash_one(stamp) },
            is_folder,
            is_racy: !is_folder && !stamp.predates(moment),
        }
    }

    /// Whether nothing shows a change, though a racy stamp may hide one.
    #[cfg(any(feature = "portable", not(target_os = "linux")))]
    pub fn looks_like(self, other: Self) -> bool {
        (self.identity, self.stamp) == (other.identity, other.stamp)
    }
}

/// A path that may have changed.
#[derive(Debug)]
pub struct Difference {
    pub path: PathBuf,
    pub before: Option<Seen>,
    pub after: Option<Seen>,
}

/// By path from the root, as bytes, which compare much faster than paths.
type Entries = BTreeMap<Box<[u8]>, Seen>;

fn key<'a>(root: &Path, path: &'a Path) -> &'a [u8] {
    path.strip_prefix(root).unwrap_or(path).as_os_str().as_bytes()
}

/// What git does not ignore beneath a folder. Making one is the slow part of a comparison, and needs no [`Tree`].
pub struct Listing {
    top: PathBuf,
    entries: Entries,
    held: Held,
}

/// Whether the files kept their names while they were listed and compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Held {
    Still,
    /// One was gone as soon as its name had been read, and its new name may have been missed.
    NotStill,
}

impl Listing {
    pub fn of(root: &Path, top: &Path) -> Self {
        // The walker would follow a symlink at its top.
        let walk = fs::symlink_metadata(top).is_ok_and(|found| found.is_dir()).then(|| disk::walker(root, top).build());
        let found = walk.into_iter().flatten().flatten().filter(|entry| entry.depth() > 0);
        let (mut entries, mut held) = (Vec::new(), Held::Still);
        for entry in found {
            match Seen::at(entry.path()) {
                Some(seen) => entries.push((key(root, entry.path()).into(), seen)),
                None => held = Held::NotStill,
            }
        }
        Self { top: top.to_owned(), entries: Entries::from_iter(entries), held }
    }
}

/// What git does not ignore under a root, and any other files that are pinned.
pub struct Tree {
    root: PathBuf,
    entries: Entries,
    pub pinned: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), entries: Entries::new(), pinned: BTreeSet::new() }
    }

    /// Takes the first listing, in which nothing is news.
    pub fn fill(&mut self, listing: Listing) {
        let mut pinned = std::mem::replace(&mut self.entries, listing.entries);
        self.entries.append(&mut pinned);
    }

    /// Follows a file even if git ignores it.
    #[cfg(any(feature = "portable", not(target_os = "linux")))]
    pub fn pin(&mut self, file: &Path) {
        let key = key(&self.root, file);
        if self.pinned.insert(file.to_owned()) && !self.entries.contains_key(key) {
            self.entries.extend(Seen::at(file).map(|seen| (key.into(), seen)));
        }
    }

    /// Whether a path looks as it did when it was last seen.
    #[cfg(any(feature = "portable", not(target_os = "linux")))]
    pub fn is_current(&self, path: &Path) -> bool {
        match (self.entries.get(key(&self.root, path)), Seen::at(path)) {
            (Some(before), Some(now)) => before.looks_like(now),
            (before, now) => before.is_none() && now.is_none(),
        }
    }

    /// Looks at one path, and at all beneath it if a folder has come or gone there.
    pub fn look(&mut self, path: &Path, rules: &IgnoreRules, found: &mut Vec<Difference>) {
        let is_unknown = |above: &&Path| above.starts_with(&self.root) && !self.is_known_folder(above);
        let unknown = path.ancestors().skip(1).take_while(is_unknown).last();
        let path = unknown.filter(|_| !self.pinned.contains(path)).unwrap_or(path);
        let Some(difference) = self.update(path, rules) else { return };
        let has_folder = [difference.before, difference.after].iter().flatten().any(|seen| seen.is_folder);
        found.push(difference);
        if has_folder {
            self.compare(&Listing::of(&self.root, path), rules, found);
        }
    }

    /// Looks again at each path of which the listing, which may be out of date, has another view.
    pub fn compare(&mut self, listing: &Listing, rules: &IgnoreRules, found: &mut Vec<Difference>) -> Held {
        let mut prefix = key(&self.root, &listing.top).to_vec();
        if !prefix.is_empty() {
            prefix.push(b'/');
        }
        let onwards = self.entries.range::<[u8], _>((Bound::Included(&prefix[..]), Bound::Unbounded));
        let known = onwards.map(|(key, _)| key).take_while(|key| key.starts_with(&prefix));
        let gone = known.filter(|&key| !listing.entries.contains_key(key));
        let altered = listing.entries.iter().filter(|&(key, seen)| seen.is_racy || self.entries.get(key) != Some(seen));
        // In this order a folder comes before its files.
        let suspects: BTreeSet<_> = gone.chain(altered.map(|(key, _)| key)).cloned().collect();
        for key in &suspects {
            found.extend(self.update(&self.root.join(OsStr::from_bytes(key)), rules));
        }
        let has_gone = |key| listing.entries.contains_key(key) && !self.entries.contains_key(key);
        if suspects.iter().any(has_gone) { Held::NotStill } else { listing.held }
    }

    fn is_known_folder(&self, path: &Path) -> bool {
        path == self.root || self.entries.get(key(&self.root, path)).is_some_and(|seen| seen.is_folder)
    }

    fn update(&mut self, path: &Path, rules: &IgnoreRules) -> Option<Difference> {
        let key = Some(key(&self.root, path)).filter(|key| !key.is_empty())?;
        let (before, mut after) = (self.entries.get(key).copied(), Seen::at(path));
        if let Some(seen) = after.filter(|_| !self.pinned.contains(path)) {
            if rules.ignores(&self.root, path, seen.is_folder) || path.file_name().is_some_and(disk::is_temp_name) {
                self.entries.remove(key);
                return None;
            }
            // Otherwise it was reached through a symlink.
            after = after.filter(|_| path.parent().is_some_and(|folder| self.is_known_folder(folder)));
        }
        if before == after && !before.is_some_and(|seen| seen.is_racy) {
            return None;
        }
        match after {
            Some(seen) => self.entries.insert(key.into(), seen),
            None => self.entries.remove(key),
        };
        Some(Difference { path: path.to_owned(), before, after })
    }
}
