//! Recognising work that a write has brought back by itself, as `git stash pop` does.

use foldhash::HashSet;

use super::carry::Source;
use super::packed::Packed;
use super::rebase::is_same_file;
use super::trace::Trace;
use super::unseen::Damage;
use super::weave::{ChangeId, Changes, Knot, Maker, Row, Step, Weave, When};
use super::words::words;
use super::{Event, Loss, LossCause, Work, Writer};
use crate::Text;
use crate::align::Hunk;
use crate::parser::Parser;
use crate::revision::Rev;

/// How many of the latest losses an outside write may be found to bring back.
pub(super) const MAX_RECOGNISED: usize = 8;

impl Work {
    /// Returns the revisions of the earlier losses whose words the write has to do with.
    pub(super) fn recognise_losses(&mut self, new: &Text, event: Event) -> Vec<Rev> {
        if !self.may_come_back() || is_same_file(new, &self.weave.base) {
            return Vec::new();
        }
        // That work is no loss, since another branch has it. It is known again only if it comes back unchanged.
        let mut elsewhere = self.commit_left_behind().map(|commit| {
            let commit = commit.unpack();
            Loss::new(&commit, commit.all(), LossCause::Corrected, event.rev, event.time)
        });
        // Work that comes back has been merged with HEAD's version, and not with the file that lagged behind it.
        let has_agents = self.has_standing_agents();
        let mut left_out = self.weave.changes_where(|change| change.by == Maker::Head && !has_agents);
        // Nor is the removal that took it in the way, if it comes back with its file.
        if let Some(loss) = self.losses.last().filter(|_| self.head.is_empty()) {
            left_out.extend(self.weave.changes_where(|change| change.made == loss.rev));
        }
        let mut weave = self.weave.without(&left_out);
        let (old, standing) = (weave.plain_head(), weave.all());
        let hunks = event.parser.align(&old, new).hunks;
        let (news, mut concerned) = (News::of(&old, new, &hunks), Vec::new());
        // A mere paste brings back only what went with the cut, whatever earlier work it looks like.
        let cut = if hunks.len() == 1 { weave.pasted_cuts(new, &hunks).pop_first() } else { None };
        let oldest = cut.map_or(Rev::default(), |id| weave.changes[&id].made);
        let recent = self.losses.iter_mut().rev().take(MAX_RECOGNISED).chain(&mut elsewhere);
        // What was put aside on purpose is the work of whichever agent writes it anew.
        let recent = recent.filter(|loss| loss.is_accident() || event.writer != Writer::Command);
        for loss in recent.filter(|loss| loss.rev >= oldest && news.concerns(loss, new)) {
            // What a person has rejected must not reach the agent's next commit because somebody writes it again.
            if loss.cause != LossCause::Reverted {
                let when = weave.begin_step(event.rev);
                loss.recognise(&mut weave, new, &news, when, event.parser);
            }
            concerned.extend(Some(loss.rev).filter(|&rev| rev < event.rev));
        }
        self.losses.retain(|loss| !loss.is_empty());
        if weave.all() != standing {
            let before = std::mem::replace(&mut self.weave, weave);
            self.add_damage(&before, self.weave.corrected_since(&standing), event);
        }
        concerned
    }

    /// The same where HEAD has moved and the file has not been seen to. It must have been looked at since.
    pub(crate) fn recognise_in_place(&mut self, event: Event) {
        let (head, standing) = (self.head.clone(), self.weave.all());
        if self.weave.changes.values().any(|change| change.by == Maker::Head) && !self.has_standing_agents() {
            self.recognise_losses(&head, event);
        }
        if self.weave.all() != standing {
            let when = self.weave.begin_step(Rev::default());
            self.weave.follow(&head, &Maker::Head, when, event.parser);
            self.tidy();
        }
    }

    /// Whether there is any work to recognise.
    pub(crate) fn may_come_back(&self) -> bool {
        !self.losses.is_empty() || self.commit_left_behind().is_some()
    }

    /// What a commit took, if HEAD is back at the version before it by another way than a reset.
    fn commit_left_behind(&self) -> Option<&Packed> {
        self.commits.iter().rfind(|commit| is_same_file(&commit.base, &self.weave.base))
    }
}

impl Weave {
    /// What the corrections that have come back do to agents' lines which had stood without them.
    fn corrected_since(&self, standing: &Changes) -> Damage {
        let is_back = |id: ChangeId| !standing.contains(&id) && *self.maker(id) == Maker::Correction;
        let corrected = self.rows.iter().filter(|row| row.removed.is_some_and(is_back));
        let mut damage = Damage::default();
        corrected
            .filter_map(|row| self.writer(row))
            .filter(|id| standing.contains(id))
            .for_each(|id| damage.add(id, self));
        damage
    }
}

impl Loss {
    /// Gives back to the weave whatever of the loss a write has put back, as `git stash pop` does.
    /// That may be from before its last changes, which then stay lost.
    fn recognise(&mut self, weave: &mut Weave, new: &Text, news: &News, when: When, parser: &Parser) {
        let before = self.before.unpack();
        let back = self.returned(&before, weave, (new, news), when, parser);
        self.settle(&before, &back);
        let removal = before.last_of_life(&self.changes).filter(|_| self.is_accident() && !new.version().is_text());
        if let Some(id) = removal.filter(|_| before.is_now(new) && !is_same_file(&before.base, &weave.base)) {
            // A removal is back whichever of HEAD's versions it takes, as git may have passed through another.
            if let Some(under) = before.under_removal() {
                let changes = &self.changes & &under.all();
                let source = Source::new(&under, &changes);
                weave.carry(source, source.units(), when, parser);
            }
            let when = weave.begin_step(when.rev);
            weave.follow(new, before.maker(id), when, parser);
            self.settle(&before, &before.all());
        }
        if self.is_empty() || new.is_empty() {
            return;
        }
        let trace = Trace::new(&before, parser.align(&before.plain_head(), new));
        let nearest = before.nearest_step(&trace, new, Step::default(), parser);
        let later = &before.changes_after(nearest) & &self.changes;
        if !later.is_empty() && later != self.changes {
            let back = self.returned(&before.without(&later), weave, (new, news), when, parser);
            self.settle(&before, &back);
        }
    }

    /// Carries those of its changes in `before` that the write has, and gives them.
    fn returned(
        &self,
        before: &Weave,
        weave: &mut Weave,
        (new, news): (&Text, &News),
        when: When,
        parser: &Parser,
    ) -> Changes {
        let (changes, mut trial) = (&self.changes & &before.all(), weave.clone());
        let source = Source { changes: &changes, ..self.source(before) };
        let landed = trial.carry(source, source.units(), when, parser).landed;
        let trace = Trace::new(&trial, parser.align(&trial.plain_head(), new));
        let (back, away): (Vec<_>, Vec<_>) = landed.into_iter().partition(|(_, copies)| {
            let knots = trial.knots(copies);
            let rows = knots.first().zip(knots.last()).map_or(0..0, |(first, last)| first.rows.start..last.rows.end);
            let knot = Knot { rows, changes: copies.clone() };
            // Where work was taken out on purpose, something like it is somebody's new attempt.
            if self.is_accident() { trace.has_most_of(&knot) } else { trace.has_all_of(&knot) }
        });
        // Lines can be missing for other reasons, and a copy looks like its original. While the rest is away, only lines
        // that the write has brought are a sign.
        let is_brought =
            |row: &Row| row.is_present() && row.adder().is_some() && has_all(&news.added, before.text(row));
        let adds = |unit: &Knot| before.rows[unit.rows.clone()].iter().any(is_brought);
        if !back.iter().any(|(unit, _)| !before.is_standoff(unit) && (away.is_empty() || adds(unit))) {
            return Changes::new();
        }
        trial.drop_changes(&away.into_iter().flat_map(|(_, copies)| copies).collect());
        // What was taken out on purpose is not back for having a line like one of the write's.
        let distance = |weave: &Weave| parser.align(&weave.plain_head(), new).changed_lines();
        if !self.is_accident() && !new.is_empty() && distance(&trial) >= distance(weave) {
            return Changes::new();
        }
        *weave = trial;
        back.into_iter().flat_map(|(unit, _)| unit.changes).collect()
    }
}

/// The words that a write adds and removes. They spare most writes a merge with each loss.
struct News<'a> {
    added: HashSet<&'a str>,
    removed: HashSet<&'a str>,
}

impl<'a> News<'a> {
    fn of(old: &'a Text, new: &'a Text, hunks: &[Hunk]) -> Self {
        let added = hunks.iter().flat_map(|hunk| words(new.slice(hunk.new))).collect();
        Self { added, removed: hunks.iter().flat_map(|hunk| words(old.slice(hunk.old))).collect() }
    }

    /// Whether it has all the words of a line that the loss added, or has removed those of one that the loss removed. A
    /// write that leaves no lines has to do with a loss that left none.
    fn concerns(&self, loss: &Loss, new: &Text) -> bool {
        if new.is_empty() {
            return !loss.before.runs.rows.iter().any(|(row, _)| row.is_present()) && loss.before.unpack().is_now(new);
        }
        let mut lines = loss.before.marked_lines(&loss.changes);
        lines.any(|(line, is_added)| has_all(if is_added { &self.added } else { &self.removed }, line))
    }
}

fn has_all(known: &HashSet<&str>, line: &str) -> bool {
    words(line).next().is_some() && words(line).all(|word| known.contains(word))
}
