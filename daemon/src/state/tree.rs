//! What is known of the files of a workspace that no agent has read.
//!
//! A file that git does not ignore is as HEAD has it, unless it is in the table of files, among the wholes, or here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::checkouts::Checkout;
use crate::git::Head;

/// A checkout, and a place of its HEAD.
pub type Anchor = (Arc<Checkout>, Head);

/// A file that may have changed, and has yet to be looked at.
#[derive(Clone, Debug)]
pub struct Suspect {
    /// What it was like before, unless the daemon has its text. Nothing outside git.
    pub since: Option<Anchor>,
    /// It changed while the daemon was watching, and not at some time before.
    pub is_fresh: bool,
    /// How often it has been suspected, by which a look knows that it has been overtaken.
    pub turn: u32,
}

#[derive(Debug, Default)]
pub struct Tree {
    /// The background is going to look at it.
    pub is_due: AtomicBool,
    /// Each checkout that has been surveyed, by its top. The lock is held while news of changes is taken in.
    pub checkouts: Mutex<BTreeMap<PathBuf, Anchor>>,
    pub suspects: Mutex<BTreeMap<PathBuf, Suspect>>,
    /// The files that may differ from HEAD, and for which there is no room.
    pub unkept: Mutex<BTreeSet<PathBuf>>,
}

impl Tree {
    pub fn suspect(&self, path: PathBuf, since: Option<Anchor>, is_fresh: bool) {
        let mut suspects = self.suspects.lock();
        let suspect = suspects.entry(path).or_insert(Suspect { since, is_fresh, turn: 0 });
        suspect.turn += 1;
        suspect.is_fresh &= is_fresh;
    }
}
