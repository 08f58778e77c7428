//! The files that an agent knows and the daemon has stopped following for it.

use std::collections::BTreeMap;
use std::path::Path;

use readledger_engine::{Call, Version};

use super::path_key::PathKey;

/// The most files that are remembered by name for one agent.
const MAX_TOMBSTONES: usize = 1024;

/// What is left of a ledger. It stays when the agent returns to the file, of which it may read only a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tombstone {
    /// The version in which all that the agent believes of the file is true, if one is known.
    pub seen: Option<Version>,
    /// The agent's last call there.
    pub last_visit: Call,
    pub is_told: bool,
}

impl Tombstone {
    /// For a file of which the agent may believe anything, and has not been told.
    pub fn unknown(last_visit: Call) -> Self {
        Self { seen: None, last_visit, is_told: false }
    }
}

/// Files that were forgotten without even their names being kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nameless {
    #[default]
    None,
    Untold,
    Told,
}

/// What an agent is about to be told.
#[derive(Clone, Debug, Default)]
pub struct ForgottenNews {
    /// Those that it used last come first.
    pub paths: Vec<PathKey>,
    pub has_nameless: bool,
}

impl ForgottenNews {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.has_nameless
    }
}

#[derive(Clone, Debug, Default)]
pub struct Forgotten {
    tombstones: BTreeMap<PathKey, Tombstone>,
    nameless: Nameless,
    /// False spares a request the look through all of them.
    may_have_news: bool,
    is_unsaved: bool,
}

impl Forgotten {
    pub fn new(tombstones: BTreeMap<PathKey, Tombstone>, nameless: Nameless) -> Self {
        Self { tombstones, nameless, may_have_news: true, is_unsaved: false }
    }

    pub fn tombstones(&self) -> &BTreeMap<PathKey, Tombstone> {
        &self.tombstones
    }

    pub fn nameless(&self) -> Nameless {
        self.nameless
    }

    fn changed(&mut self) {
        (self.may_have_news, self.is_unsaved) = (true, true);
    }

    /// Whether it has changed since this was last asked.
    pub fn take_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.is_unsaved)
    }

    /// Notes a dropped ledger, which may have replaced only a part of what the agent knew from an earlier one.
    pub fn add(&mut self, path: &PathKey, mut tombstone: Tombstone) {
        tombstone.seen = tombstone.seen.filter(|&seen| self.allows(path, seen));
        self.replace(path, tombstone);
    }

    /// The same for a ledger that had shown the whole file.
    pub fn replace(&mut self, path: &PathKey, mut tombstone: Tombstone) {
        tombstone.is_told &= self.tombstones.get(path).is_none_or(|earlier| earlier.is_told);
        self.tombstones.insert(path.clone(), tombstone);
        self.changed();
        if self.tombstones.len() > MAX_TOMBSTONES {
            self.drop_oldest();
        }
    }

    /// Makes room for many at once, at the cost of those that the agent has heard of.
    fn drop_oldest(&mut self) {
        let mut all: Vec<_> = std::mem::take(&mut self.tombstones).into_iter().collect();
        all.sort_by_key(|(_, tombstone)| (!tombstone.is_told, tombstone.last_visit));
        self.tombstones = all.split_off(MAX_TOMBSTONES / 8).into_iter().collect();
        let are_told = self.nameless != Nameless::Untold && all.iter().all(|(_, tombstone)| tombstone.is_told);
        self.nameless = if are_told { Nameless::Told } else { Nameless::Untold };
    }

    /// Takes over what another agent has forgotten, along with its context.
    pub fn inherit(&mut self, parents: Self) {
        *self = parents;
        self.changed();
    }

    /// Notes that any file may have been forgotten.
    pub fn lose_track(&mut self) {
        self.nameless = Nameless::Untold;
        self.changed();
    }

    /// Whether nothing that the agent may believe of a file, beyond what its ledger knows, can be false in `version`.
    pub fn allows(&self, path: &Path, version: Version) -> bool {
        match self.tombstones.get(path.as_os_str()) {
            Some(tombstone) => tombstone.seen == Some(version),
            None => self.nameless == Nameless::None,
        }
    }

    pub fn seen(&self, path: &Path) -> Option<Version> {
        self.tombstones.get(path.as_os_str())?.seen
    }

    /// The agent's own write takes what it knows from one version to the next.
    pub fn follow_write(&mut self, path: &Path, before: Version, after: Version) {
        if let Some(tombstone) = self.tombstones.get_mut(path.as_os_str()).filter(|known| known.seen == Some(before)) {
            tombstone.seen = Some(after);
            self.is_unsaved = true;
        }
    }

    /// For a write that the agent never heard the outcome of. Its ledger may have been pared since, and bring no news.
    pub fn distrust(&mut self, path: &Path) {
        if let Some(tombstone) = self.tombstones.get_mut(path.as_os_str()) {
            (tombstone.seen, tombstone.is_told) = (None, false);
            self.changed();
        }
    }

    /// What the agent knows of a file goes with it to a new path.
    pub fn follow_move(&mut self, from: &Path, to: &Path) {
        if let Some(&tombstone) = self.tombstones.get(from.as_os_str()) {
            self.replace(&PathKey::new(to), Tombstone { is_told: true, ..tombstone });
        }
    }

    pub fn may_have_news(&self) -> bool {
        self.may_have_news
    }

    /// What the agent has yet to hear of the chosen paths, which then counts as told.
    pub fn take_news(&mut self, chosen: impl Fn(&Path) -> bool) -> ForgottenNews {
        if !std::mem::take(&mut self.may_have_news) {
            return ForgottenNews::default();
        }
        let mut untold = Vec::new();
        for (path, tombstone) in self.tombstones.iter_mut().filter(|(_, tombstone)| !tombstone.is_told) {
            if chosen(path) {
                tombstone.is_told = true;
                untold.push((std::cmp::Reverse(tombstone.last_visit), path.clone()));
            } else {
                self.may_have_news = true;
            }
        }
        untold.sort_unstable();
        let has_nameless = self.nameless == Nameless::Untold;
        if has_nameless {
            self.nameless = Nameless::Told;
        }
        self.is_unsaved |= has_nameless || !untold.is_empty();
        ForgottenNews { paths: untold.into_iter().map(|(_, path)| path).collect(), has_nameless }
    }

    /// Takes back news that never arrived.
    pub fn put_back(&mut self, news: ForgottenNews) {
        if news.has_nameless {
            self.lose_track();
        }
        for path in &news.paths {
            match self.tombstones.get_mut(path) {
                Some(tombstone) => tombstone.is_told = false,
                None => self.nameless = Nameless::Untold,
            }
            self.changed();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(n: usize) -> PathKey {
        PathKey::new(Path::new(&format!("/w/{n}")))
    }

    fn saw(text: &str, call: usize) -> Tombstone {
        Tombstone { seen: Some(Version::of(text.as_bytes())), last_visit: Call(call as u32), is_told: false }
    }

    #[test]
    fn past_the_cap_no_file_is_taken_on_trust_and_the_agent_hears_so() {
        let (mut forgotten, version) = (Forgotten::default(), Version::of(b"a"));
        for n in 0..=MAX_TOMBSTONES {
            assert!(forgotten.allows(&path(usize::MAX), version));
            forgotten.add(&path(n), saw("a", n));
        }
        assert!(!forgotten.allows(&path(0), version) && forgotten.allows(&path(MAX_TOMBSTONES), version));
        let news = forgotten.take_news(|_| true);
        assert!(news.has_nameless && news.paths.len() <= MAX_TOMBSTONES && news.paths[0] == path(MAX_TOMBSTONES));
        assert!(!forgotten.may_have_news());
    }

    #[test]
    fn parts_of_two_versions_vouch_for_neither() {
        let mut forgotten = Forgotten::default();
        forgotten.add(&path(1), saw("a", 1));
        forgotten.add(&path(1), saw("b", 2));
        assert!(!forgotten.allows(&path(1), Version::of(b"a")) && !forgotten.allows(&path(1), Version::of(b"b")));
    }
}
