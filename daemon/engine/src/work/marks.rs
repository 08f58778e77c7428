//! Who added a line, who removed it, and whether that still holds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::revision::{Author, Rev};

/// Names a [`Change`] within one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct ChangeId(u32);

/// The changes that one or more steps lead to from `start`.
pub(super) fn reachable<Next: IntoIterator<Item = ChangeId>>(
    start: ChangeId,
    step: impl Fn(ChangeId) -> Next,
) -> BTreeSet<ChangeId> {
    let (mut reached, mut next) = (BTreeSet::new(), vec![start]);
    while let Some(id) = next.pop() {
        next.extend(step(id).into_iter().filter(|&other| reached.insert(other)));
    }
    reached
}

/// Who made a change. Formatting is apart from other outside changes, because it comes along with the work under it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Maker {
    Agent(Arc<str>),
    Outside,
    Formatter,
}

impl Maker {
    pub fn agent(&self) -> Option<&Arc<str>> {
        match self {
            Self::Agent(name) => Some(name),
            Self::Outside | Self::Formatter => None,
        }
    }

    pub fn author(&self) -> Author {
        self.agent().cloned().map_or(Author::Outside, Author::Agent)
    }
}

/// What one maker did at one place. An agent's later edits of the same lines are part of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Change {
    pub by: Maker,
    /// The revision of its latest edit.
    pub made: Rev,
    /// The changes that it stands inside or in place of. Those whose lines it removed are in the marks.
    pub within: Vec<ChangeId>,
    /// Some of its marks have been dropped, so the rest may make no sense alone.
    pub is_torn: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Changes {
    pub all: BTreeMap<ChangeId, Change>,
    issued: u32,
}

impl Changes {
    pub fn add(&mut self, by: Maker, made: Rev) -> ChangeId {
        self.issued += 1;
        self.all.insert(ChangeId(self.issued), Change { by, made, within: Vec::new(), is_torn: false });
        ChangeId(self.issued)
    }

    pub fn is_agents(&self, id: ChangeId) -> bool {
        self[id].by.agent().is_some()
    }

    pub fn put_within(&mut self, id: ChangeId, outer: ChangeId) {
        if id != outer && !self[id].within.contains(&outer) {
            self[id].within.push(outer);
        }
    }
}

impl Index<ChangeId> for Changes {
    type Output = Change;

    fn index(&self, id: ChangeId) -> &Change {
        &self.all[&id]
    }
}

impl IndexMut<ChangeId> for Changes {
    fn index_mut(&mut self, id: ChangeId) -> &mut Change {
        self.all.get_mut(&id).expect("a change is kept while a mark names it")
    }
}

/// How a part of a change stopped holding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum LossKind {
    /// By someone who had not seen it.
    Overwritten,
    /// On a person's order, so that only its agent brings it back.
    Reverted,
    /// It was overwritten, and its place has been settled otherwise. It is kept only to be told.
    Replaced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Loss {
    pub at: Rev,
    pub kind: LossKind,
}

/// A change's adding or removing of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub change: ChangeId,
    /// The line that it added has gone, or the one that it removed is back.
    pub lost: Option<Loss>,
}

impl Mark {
    pub fn new(change: ChangeId) -> Self {
        Self { change, lost: None }
    }

    pub fn stands(&self) -> bool {
        self.lost.is_none()
    }

    /// If it is lost, it is not wanted back.
    pub fn give_up(&mut self) {
        self.lost = self.lost.map(|loss| Loss { kind: LossKind::Replaced, ..loss });
    }

    pub fn is_lost_by(&self, kind: LossKind) -> bool {
        self.lost.is_some_and(|loss| loss.kind == kind)
    }
}

/// All that happened to a line, or to one life of the file from its creation to its deletion.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Marks {
    /// Nothing for what the base holds.
    pub added: Option<Mark>,
    pub removals: Vec<Mark>,
}

impl Marks {
    pub fn added_by(change: ChangeId) -> Self {
        Self { added: Some(Mark::new(change)), removals: Vec::new() }
    }

    /// For a line of the base.
    pub fn removed_by(change: ChangeId) -> Self {
        Self { added: None, removals: vec![Mark::new(change)] }
    }

    pub fn is_base(&self) -> bool {
        self.added.is_none()
    }

    pub fn adder(&self) -> Option<ChangeId> {
        self.added.map(|mark| mark.change)
    }

    /// The changes whose removal holds.
    pub fn removers(&self) -> impl Iterator<Item = ChangeId> {
        self.removals.iter().filter(|mark| mark.stands()).map(|mark| mark.change)
    }

    /// Whether the file has it now.
    pub fn is_present(&self) -> bool {
        self.is_held_by(Mark::stands)
    }

    /// Whether a file would have it in which just the marks that `apply` were made.
    pub fn is_held_by(&self, applies: impl Fn(&Mark) -> bool) -> bool {
        self.added.as_ref().is_none_or(&applies) && !self.removals.iter().any(applies)
    }

    /// When it was lost, if the file had it until then.
    pub fn stood_until(&self) -> Option<Rev> {
        let at = self.added?.lost?.at;
        self.removals.iter().all(|mark| mark.lost.is_some_and(|loss| loss.at < at)).then_some(at)
    }

    /// Whether the change that added it also removed it, so that it is no part of anybody's work.
    pub fn is_draft(&self) -> bool {
        self.removals.iter().any(|mark| Some(mark.change) == self.adder())
    }

    pub fn remove(&mut self, change: ChangeId) {
        self.removals.retain(|mark| mark.change != change);
        self.removals.push(Mark::new(change));
    }

    pub fn all(&self) -> impl Iterator<Item = &Mark> {
        self.added.iter().chain(&self.removals)
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.added.iter_mut().chain(&mut self.removals)
    }
}
