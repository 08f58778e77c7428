//! Work on its way into commits, and back out of them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::carry::Source;
use super::packed::Packed;
use super::rebase::{NewBase, is_same_file};
use super::select::{Selection, Supports};
use super::weave::{Changes, Effect, Maker, Weave, When};
use super::{Event, Loss, LossCause, Work};
use crate::Text;
use crate::parser::Parser;
use crate::revision::{Author, Rev};

/// How many commits HEAD can step back over with their authors returning.
const MAX_COMMITS: usize = 8;

/// The base with the selected changes.
#[derive(Debug)]
pub struct Export {
    /// The file, which may be [absent](crate::Version::ABSENT).
    pub text: Arc<Text>,
    /// Whose changes the selected ones rest on, though they are not selected. The text is unsound unless this is empty.
    pub lacks: Vec<Author>,
    changes: Changes,
}

/// How HEAD came to another version of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HeadMove {
    /// By a commit in this checkout, which holds this agent's last export if it is one of ours.
    Commit(Option<Arc<str>>),
    /// By a reset, which gives back what the commits that it drops had taken.
    Reset,
    /// By a rebase that is not over. What the commits on its way hold or lack says nothing of the work.
    Underway,
    /// By a switch, a pull or the like.
    Other,
}

impl Work {
    /// The error is a character that the file's encoding cannot hold.
    pub(crate) fn export(&self, selection: &Selection, parser: &Parser) -> Result<Export, char> {
        let (weave, supports) = (&self.weave, Supports::of(&self.weave));
        let (mut taken, mut lacking) = supports.select(selection);
        while lacking.is_empty() {
            let (needed, before) = (weave.check(&taken, &self.head, parser), taken.len());
            let is_free = |by: &Maker| *by == Maker::Formatter || (selection.outside && by.agent().is_none());
            supports.extend(&mut taken, |id, _| needed.contains(&id) && is_free(weave.maker(id)));
            if taken.len() == before {
                lacking = needed.clone();
                supports.close(&mut lacking, |_| true);
                // Formatting is named by the work under it.
                lacking.retain(|id| !taken.contains(id) && !is_free(weave.maker(*id)));
                lacking.extend(needed.first().filter(|_| lacking.is_empty()));
                break;
            }
        }
        let is_all = selection.outside && taken.len() == weave.changes.len();
        let text = if is_all { self.head.clone() } else { Arc::new(weave.file_with(&taken)?) };
        Ok(Export { text, lacks: weave.authors(&lacking), changes: taken })
    }

    /// Remembers what an agent's next commit will take.
    pub(crate) fn expect_commit(&mut self, agent: &Arc<str>, export: Option<&Export>) {
        self.expected.remove(agent);
        let Some(Export { text, lacks, changes }) = export else { return };
        if lacks.is_empty() && text.version() == self.weave.base.version() {
            // HEAD will not change here, as after a move past nothing but others' new lines. So this is done with.
            self.weave.take(changes);
        } else {
            self.expected.insert(agent.clone(), changes.clone());
        }
    }

    /// Whether it has been given a base. The first must be what HEAD held when the work began.
    pub fn has_base(&self) -> bool {
        self.found_at.is_none()
    }

    /// The version that it is counted from.
    pub fn base(&self) -> &Arc<Text> {
        &self.weave.base
    }

    /// Counts the work from each base in turn, and returns for each the agents of whose work it holds some.
    pub(crate) fn rebase_through(
        &mut self,
        bases: Vec<(Arc<Text>, HeadMove)>,
        event: Event,
    ) -> Vec<BTreeSet<Arc<str>>> {
        // Only now does it show that outside writes have wiped what the file had before them.
        let is_at_head = bases.last().is_some_and(|(base, _)| is_same_file(base, &self.head));
        let wiped = (is_at_head && !self.has_base() && self.agents().is_empty()).then(|| {
            let found = self.weave.base.clone();
            std::mem::replace(self, Self::new(found)).head
        });
        let committed = bases.into_iter().map(|(base, how)| self.rebase(base, &how, event)).collect();
        wiped.into_iter().for_each(|head| self.observe(&Author::Outside, head, event));
        committed
    }

    pub(crate) fn rebase(&mut self, base: Arc<Text>, how: &HeadMove, event: Event) -> BTreeSet<Arc<str>> {
        let (found_at, mut committed) = (self.found_at.take(), BTreeSet::new());
        let dropped = self.commits.iter().rposition(|commit| is_same_file(&commit.base, &base));
        if found_at.is_some() {
            self.weave.come_home(&base);
        }
        if is_same_file(&self.weave.base, &base) {
            self.weave.base = base;
        } else if let Some(rev) = found_at {
            self.weave.fit(base, NewBase::First, When { rev, ..When::default() }, event.parser);
        } else if *how == HeadMove::Underway {
            let when = self.weave.begin_step(Rev::default());
            self.weave.fit(base, NewBase::Underway, when, event.parser);
        } else if let Some(first) = dropped.filter(|_| *how == HeadMove::Reset) {
            self.give_back(first, event);
            self.weave.base = base;
        } else {
            committed = self.take_commit(base, how, event);
        }
        self.tidy();
        committed
    }

    fn take_commit(&mut self, base: Arc<Text>, how: &HeadMove, event: Event) -> BTreeSet<Arc<str>> {
        if let HeadMove::Commit(_) = how {
            self.settle_losses(event.parser);
            self.losses.iter_mut().for_each(|loss| loss.is_old = true);
        }
        let (agents, weave) = (self.weave.agents(), &self.weave);
        let expected = if let HeadMove::Commit(Some(agent)) = how { self.expected.remove(agent) } else { None };
        // A hook may have changed the commit since.
        let expected = expected.map(|taken| &taken & &weave.all()).filter(|taken| weave.gives(taken, &base));
        let mut taken = expected.unwrap_or_else(|| weave.held_in(&base, &self.head, event.parser));
        if *how == HeadMove::Other {
            // No commit shows whether it holds changes that cancel out, and one from elsewhere does not.
            taken = &taken - &weave.standoffs(&taken);
        }
        let mut lacking = &weave.all() - &taken;
        if *how == HeadMove::Other {
            // What looked like a correction was git on its way to this version, and has wiped what it replaced.
            let last_write = taken.iter().map(|id| weave.changes[id].made).max().filter(|&rev| rev != Rev::default());
            for loss in
                self.losses.iter_mut().filter(|loss| loss.cause == LossCause::Corrected && Some(loss.rev) == last_write)
            {
                loss.cause = LossCause::Overwritten;
                // A new file is lost with the lines that it began with.
                let before = loss.before.unpack();
                let steps: Vec<_> = loss.changes.iter().map(|id| before.changes[id].step).collect();
                loss.changes
                    .extend(before.changes_where(|it| it.effect == Effect::Creates && steps.contains(&it.step)));
                lacking.extend(&loss.changes);
            }
        }
        let commit = weave.without(&lacking);
        if !commit.agents().is_empty() {
            self.remember_commit(Packed::of(&commit));
        }
        let weave = &mut self.weave;
        weave.take(&taken);
        if is_same_file(&weave.base, &base) {
            weave.base = base;
        } else {
            let when = weave.begin_step(Default::default());
            weave.fit(base, NewBase::Later, when, event.parser);
        }
        // A correction that outlasts the work under it is an outside change like any other.
        let owners = weave.owners();
        for (id, change) in &mut weave.changes {
            if change.by == Maker::Correction && !owners.contains_key(id) {
                change.by = Maker::Outside;
            }
        }
        let left = weave.agents();
        self.losses.retain(|loss| {
            loss.cause != LossCause::Corrected || !loss.agents().all(|name| commit.agents().contains(name))
        });
        let wiped: BTreeSet<_> = self
            .losses
            .iter()
            .filter(|loss| loss.is_accident() && !loss.is_old)
            .flat_map(Loss::agents)
            .cloned()
            .collect();
        &commit.agents() | &(&(&agents - &left) - &wiped)
    }

    pub(super) fn remember_commit(&mut self, taken: Packed) {
        self.commits.push(taken);
        self.commits.drain(..self.commits.len().saturating_sub(MAX_COMMITS));
    }

    /// Makes what the commits from `first` on had taken work again.
    fn give_back(&mut self, first: usize, event: Event) {
        let is_wiped = is_same_file(&self.head, &self.commits[first].base);
        for commit in self.commits.split_off(first).iter().rev() {
            let under = |later: &Weave, changes: &Changes| {
                let (mut weave, source) = (commit.unpack(), Source::new(later, changes));
                let when = weave.begin_step(event.rev);
                weave.carry(source, source.units(), when, event.parser);
                weave
            };
            let mut weave = under(&self.weave, &self.weave.all());
            let has_corrections = weave.find_corrections();
            if self.weave.agents().is_empty() && (is_wiped || has_corrections) {
                // Without later work, what the file has had since can be seen as one write, which may be a step back.
                weave = under(&self.weave, &self.weave.moves());
            }
            self.weave = weave;
        }
        let given_back = Arc::new(self.weave.plain_head());
        let head = std::mem::replace(&mut self.head, given_back);
        self.observe(&Author::Outside, head, event);
    }
}

impl Weave {
    /// Makes corrections of the outside changes to agents' lines, and says whether there were any.
    fn find_corrections(&mut self) -> bool {
        let owners = self.owners();
        let owned = self.rows.iter().filter(|row| self.writer(row).is_some_and(|id| owners.contains_key(&id)));
        let found: Changes =
            owned.filter_map(|row| row.removed).filter(|&id| *self.maker(id) == Maker::Outside).collect();
        for id in &found {
            self.changes.entry(*id).and_modify(|change| change.by = Maker::Correction);
        }
        !found.is_empty()
    }
}
