//! Work: the net of each agent's changes to a file since its base, which is what HEAD holds.
//!
//! It is kept as a weave: every line that the file has had since the base, with who added it and who removed it. The
//! text for some agents is the lines that the base or one of them added, less those that one of them removed. Work
//! knows nothing of ledgers, and outlasts them.

mod export;
mod fit;
mod marks;
mod pairing;
mod places;
mod rebase;
mod report;
mod restore;
mod revert;
mod rework;
mod saved;
mod step;
mod survey;
mod trial;
mod weave;
mod weaver;
mod words;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use export::{Export, Selection};
use foldhash::HashMap;
use marks::{Maker, Marks};
use rebase::Origin;
pub use report::Share;
pub use rework::{Order, Rework, Skipped};
pub use saved::SavedWork;
pub(crate) use step::Transition;
use weave::Weave;
pub(crate) use weaver::Sight;
pub(crate) use words::Style;

use crate::align::{Alignment, Hunk};
use crate::revision::{Author, Rev};
use crate::{Language, Text, Version};

/// How many exports are remembered, so that a commit of one is known for what it is.
const MAX_EXPORTS: usize = 8;

/// The work in one file.
#[derive(Clone, Debug)]
pub struct Work {
    head: Arc<Text>,
    weave: Weave,
    /// The version that the base is known to be. Until then it is the file as the first agent found it.
    base: Option<Version>,
    /// The state before the last step, if that was an outside one.
    earlier: Option<Box<(Arc<Text>, Weave)>>,
    /// The latest first.
    exports: Vec<Selection>,
}

/// How many words, and then how many lines, only one of two texts has. Formatting changes only the lines.
fn distance(one: &Text, other: &Text) -> (usize, usize) {
    fn unshared<'a>(one: impl Iterator<Item = &'a str>, other: impl Iterator<Item = &'a str>) -> usize {
        let mut surplus = HashMap::<&str, isize>::default();
        one.for_each(|piece| *surplus.entry(piece).or_default() += 1);
        other.for_each(|piece| *surplus.entry(piece).or_default() -= 1);
        surplus.values().map(|count| count.unsigned_abs()).sum()
    }
    let [one_words, other_words] = [one, other].map(|text| text.body().split(|c: char| !c.is_alphanumeric()));
    let is_word = |word: &&str| !word.is_empty();
    (unshared(one_words.filter(is_word), other_words.filter(is_word)), unshared(one.iter(), other.iter()))
}

impl Work {
    pub(crate) fn new(head: Arc<Text>) -> Self {
        Self { weave: Weave::new(&head), head, base: None, earlier: None, exports: Vec::new() }
    }

    /// Takes in an agent's step, whose hunks are exact.
    pub(crate) fn edit(&mut self, step: &Transition, hunks: &[Hunk], new: Arc<Text>) {
        self.weave.edit(step, hunks);
        (self.head, self.earlier) = (new, None);
    }

    /// Takes in a step by someone who may not have seen what it replaces. `align` says how two versions differ.
    pub(crate) fn follow(&mut self, step: Transition, new: Arc<Text>, align: impl FnOnce(&Text) -> Arc<Alignment>) {
        let returns = |earlier: &Text| earlier.version() == new.version();
        // Editors and git empty or remove a file on the way to writing it, and a stash takes work away for a while.
        let is_wiped = step.author == Author::Outside && self.base == Some(self.head.version());
        let is_nearer =
            |earlier: &Text| is_wiped && !new.is_empty() && distance(earlier, &new) < distance(&self.head, &new);
        if self
            .earlier
            .as_ref()
            .is_some_and(|earlier| returns(&earlier.0) || self.head.is_empty() || is_nearer(&earlier.0))
        {
            self.step_back();
        }
        let old = std::mem::replace(&mut self.head, new.clone());
        if !returns(&old) {
            let is_outside = step.author == Author::Outside;
            self.earlier = is_outside.then(|| Box::new((old.clone(), self.weave.clone())));
            self.weave.follow(&Transition { old: &old, ..step }, || align(&old));
        }
    }

    /// Goes back to before the last step, and says whether it could. Only an outside step can be taken back.
    pub(crate) fn step_back(&mut self) -> bool {
        let Some(earlier) = self.earlier.take() else { return false };
        (self.head, self.weave) = *earlier;
        true
    }

    pub(crate) fn head(&self) -> &Arc<Text> {
        &self.head
    }

    /// Takes in a rework that has been written.
    pub(crate) fn install(&mut self, rework: &Rework) {
        (self.head, self.weave, self.earlier) = (rework.text.clone(), rework.weave.clone(), None);
    }

    /// Makes it fit for a file that has another history, and another base.
    pub(crate) fn start_again_elsewhere(&mut self) {
        self.base = None;
        self.weave.changes.all.values_mut().for_each(|change| change.made = Rev::default());
        let marks = self.weave.marks_mut().flat_map(|marks| marks.all_mut());
        marks.filter_map(|mark| mark.lost.as_mut()).for_each(|loss| loss.at = Rev::default());
        self.weave.swaps.values_mut().for_each(|at| *at = Rev::default());
    }

    /// Whether it has been given a base. The first must be what HEAD held when the work began.
    pub fn has_base(&self) -> bool {
        self.base.is_some()
    }

    /// Takes the file as the first agent found it for the base, where commits may have been made since.
    pub(crate) fn assume_base(&mut self, version: Version) {
        self.base = Some(version);
    }

    pub(crate) fn rebase(&mut self, base: &Text, language: Language) {
        let origin = match self.base.replace(base.version()) {
            Some(old) if old == base.version() => return,
            Some(_) => Origin::Commit(&self.exports),
            None => Origin::Start,
        };
        if let Some(exported) = self.weave.export_restyled_as(&self.head, base, &self.exports) {
            self.weave.rebase(&self.head, &exported, origin, language);
            self.earlier = None;
        }
        self.weave.rebase(&self.head, base, origin, language);
        if matches!(origin, Origin::Commit(_)) && !self.head.is_empty() {
            // A commit is made of the head, and an earlier version may fit it only roughly.
            self.earlier = None;
        }
        if let Some(earlier) = &mut self.earlier {
            earlier.1.rebase(&earlier.0, base, origin, language);
        }
    }

    pub(crate) fn drop_lost(&mut self, is_over: impl Fn(&str) -> bool) {
        if self.agents().iter().any(|agent| is_over(agent)) {
            self.weave.drop_lost(&self.head, is_over);
            self.earlier = None;
        }
    }

    pub(crate) fn note_export(&mut self, selection: &Selection) {
        self.exports.retain(|other| other != selection);
        self.exports.insert(0, selection.clone());
        self.exports.truncate(MAX_EXPORTS);
    }

    /// The base with the selected changes. Without the `base` itself, the head's encoding and line endings stand in
    /// for its own. The error is a character that the encoding cannot hold.
    pub fn export(&self, base: Option<&Text>, selection: &Selection) -> Result<Export, char> {
        match base {
            Some(base) => self.weave.export(&self.head, base, selection),
            None => self.weave.export(&self.head, &self.base_text()?, selection),
        }
    }

    /// The base's lines, in the head's encoding and with its line endings.
    pub fn base_text(&self) -> Result<Text, char> {
        self.weave.base(&self.head)
    }

    /// `align` says how two versions differ.
    pub(crate) fn rework(
        &self,
        order: &Order,
        rev: Rev,
        align: impl FnOnce(&Text, &Text) -> Alignment,
    ) -> Result<Rework, char> {
        let Some((text, weave)) = self.before_wipe().filter(|_| matches!(order, Order::Reapply)) else {
            return self.weave.rework(&self.head, order, rev);
        };
        // The latest wipe is simply taken back, so only earlier losses have to find their place.
        let mut rework = weave.rework(text, order, rev)?;
        let wiped = weave.shares(text).into_iter().filter(Share::stands).map(|share| share.by);
        rework.by = wiped.filter(|by| !rework.by.contains(by)).chain(rework.by.clone()).collect();
        rework.hunks = align(&self.head, &rework.text).hunks;
        Ok(rework)
    }

    /// The state before the last step, if that took agents' work and left the base. A switch of branch is no wipe.
    fn before_wipe(&self) -> Option<&(Arc<Text>, Weave)> {
        let earlier @ (text, weave) = self.earlier.as_deref().filter(|_| self.base == Some(self.head.version()))?;
        let had_work = weave.shares(text).iter().any(|share| share.by != Author::Outside && share.stands());
        (had_work && weave.left_by_head.is_empty()).then_some(earlier)
    }

    /// Whether no agent has anything in it, standing or lost.
    pub fn is_empty(&self) -> bool {
        self.weave.agents_by_mark().next().is_none()
    }

    /// Whether a formatter has been at it, or anything in it was lost.
    pub(crate) fn is_disturbed(&self) -> bool {
        let mut marks = self.weave.marks().flat_map(Marks::all);
        marks.any(|mark| !mark.stands() || self.weave.changes[mark.change].by == Maker::Formatter)
    }

    /// The agents that have something in it, standing or lost.
    pub fn agents(&self) -> BTreeSet<Arc<str>> {
        self.weave.agents()
    }

    /// Whether this agent is one of them.
    pub fn has_agent(&self, name: &str) -> bool {
        self.weave.agents_by_mark().any(|agent| **agent == *name)
    }

    /// Each agent's part by name, and then that of outside changes.
    pub fn shares(&self) -> Vec<Share> {
        self.weave.shares(&self.head)
    }

    /// For each line of the head, who wrote it, or nobody if the base holds it.
    pub fn blame(&self) -> Vec<Option<Author>> {
        self.weave.blame(&self.head)
    }

    /// The same for a file in which no agent has work.
    pub fn blame_without(head: &Arc<Text>, base: &Text, language: Language) -> Vec<Option<Author>> {
        let mut none = Self::new(head.clone());
        none.rebase(base, language);
        none.blame()
    }

    /// How many of an agent's lines were lost after `since`, and are still.
    pub(crate) fn lines_lost(&self, agent: &str, since: Rev) -> usize {
        self.weave.lines_lost(agent, since)
    }

    /// The other agents that replaced lines of this one after `since`, having seen them.
    pub(crate) fn rewriters(&self, agent: &str, since: Rev) -> Vec<Arc<str>> {
        self.weave.rewriters(agent, since)
    }

    /// Roughly the memory that it takes, apart from the head.
    pub fn weight(&self) -> usize {
        self.weave.weight() + self.earlier.as_ref().map_or(0, |earlier| earlier.1.weight())
    }
}
