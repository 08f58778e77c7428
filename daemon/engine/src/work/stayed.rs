//! Work that stays at the old path of a moved file, under the removal, so that it can be committed without the move. At
//! the new path its lines are a part of the move, which rests on it.

use std::sync::Arc;

use super::carry::Source;
use super::rebase::is_same_file;
use super::weave::{Change, Changes, Effect, Maker, Row, Step, Weave, When};
use super::{Event, HeadMove, Loss, LossCause, MovedWork, Work};
use crate::align::Hunk;
use crate::revision::Rev;
use crate::{Text, Version};

/// The outside changes that have replaced or removed lines of a moved file.
pub struct Corrections {
    weave: Weave,
    changes: Changes,
}

impl Weave {
    /// The last removal of the file by an agent.
    pub fn removal(&self) -> Option<&Change> {
        let removals = self.changes.values().filter(|it| it.effect == Effect::Deletes && it.by.agent().is_some());
        removals.max_by_key(|change| change.step)
    }

    /// That removal and what came after. Corrections that are made beneath it share its step.
    fn since_removal(&self, step: Step) -> Changes {
        self.changes_where(|change| change.step > step || (change.step == step && change.by != Maker::Correction))
    }

    /// The weave without those.
    pub fn under_removal(&self) -> Option<Self> {
        Some(self.without(&self.since_removal(self.removal()?.step)))
    }

    fn replace_under_removal(&mut self, mut under: Self, step: Step) {
        let later = self.since_removal(step);
        let taker = self.rows.iter().filter_map(|row| row.removed).find(|id| later.contains(id));
        under.rows.iter_mut().filter(|row| row.is_present()).for_each(|row| row.removed = taker);
        under.rows.extend(self.rows.iter().filter(|row| row.adder().is_some_and(|id| later.contains(&id))).cloned());
        under.changes.extend(later.into_iter().map(|id| (id, self.changes[&id].clone())));
        *self = Self { form: self.form, ..under };
        self.tidy();
    }
}

impl Work {
    /// For a file that `mover` has just moved here, when somebody else's work had put it at the old path. That work and
    /// all that stood on it are to stay there.
    pub(crate) fn part_from_creator(&mut self, mover: &Arc<str>, event: Event) -> Option<MovedWork> {
        let creation = self.weave.last_change_of_life().filter(|change| change.made == Rev::default())?;
        // A person's untracked file stays one.
        let is_anothers = creation.by.agent().map_or(self.has_origin(), |creator| creator != mover);
        if !is_anothers {
            return None;
        }
        let weave = self.weave.without(&self.weave.changes_where(|change| change.made != Rev::default()));
        let is_part_of_move = |change: &&mut Change| {
            let is_arrival = matches!(change.effect, Effect::Creates | Effect::Brings);
            change.made == Rev::default()
                && (is_arrival || change.by.agent().is_some() || change.by == Maker::Correction)
        };
        for change in self.weave.changes.values_mut().filter(is_part_of_move) {
            (change.by, change.made) = (Maker::Agent(mover.clone()), event.rev);
        }
        let head = weave.head();
        Some(MovedWork(Self { weave, ..Self::new(head) }))
    }

    /// Whether others' work has stayed here under a removal, and if so whether it is that of a moved file.
    pub fn has_stayed_work_of(&self, moved: &MovedWork) -> Option<bool> {
        let (remover, under) = (&self.weave.removal()?.by, self.weave.under_removal()?);
        let is_anothers = |change: &Change| change.by != *remover && (change.by.agent().is_some() || self.has_origin());
        under.changes.values().any(is_anothers).then(|| moved.resembles(&under.plain_head()))
    }

    /// What may have to be done to the work that has stayed where this file was before.
    pub fn corrections(&self) -> Option<Corrections> {
        let is_outside = |id| matches!(self.weave.maker(id), Maker::Outside | Maker::Correction);
        let is_corrected = |row: &&Row| self.weave.writer(row).is_some() && row.removed.is_some_and(is_outside);
        let changes: Changes = self.weave.rows.iter().filter(is_corrected).filter_map(|row| row.removed).collect();
        let weave = (!changes.is_empty()).then(|| self.weave.under_removal().unwrap_or_else(|| self.weave.clone()))?;
        Some(Corrections { changes: &changes & &weave.all(), weave })
    }

    /// A correction goes with the work, wherever the file was when it was made. All are made anew, since some may have been
    /// taken back. Says whether that changed anything.
    pub(crate) fn correct_stayed(&mut self, all: &[Corrections], event: Event) -> bool {
        let Some(step) = self.weave.removal().map(|it| it.step).filter(|_| self.weave.agents().len() > 1) else {
            return false;
        };
        let (known, when) = (self.weave.without(&self.weave.since_removal(step)), When { rev: Rev::default(), step });
        let before = known.without(&known.changes_where(|change| change.step == step));
        let (mut merged, mut under) = (before.clone(), before.clone());
        for source in all.iter().map(|it| Source::new(&it.weave, &it.changes)) {
            merged.carry(source, source.units(), when, event.parser);
        }
        let damage = under.follow(&merged.head(), &Maker::Outside, when, event.parser);
        under.drop_changes(&under.changes_where(|change| change.step == step && change.by != Maker::Correction));
        let is_new = under.plain_head().body() != known.plain_head().body();
        if is_new {
            self.losses.retain(|loss| loss.cause != LossCause::Corrected || loss.rev != event.rev);
            self.add_damage(&before, damage, event);
            self.weave.replace_under_removal(under, step);
        }
        is_new
    }

    /// For the new path, when the old one is needed for another file.
    pub(crate) fn receive_stayed(&mut self, stayed: &mut Self, event: Event) {
        let Some(mover) = self.creator().as_ref().map(Maker::of) else { return };
        let (remover, mut moved) =
            (self.weave.removal().and_then(|it| it.by.agent().cloned()), MovedWork(self.clone()));
        if let Some(under) = self.weave.under_removal() {
            (moved.0.head, moved.0.weave) = (under.head(), under);
        }
        moved.rejoin(stayed, event);
        moved.0.bring_base(mover, When::default(), event);
        *self = match remover {
            Some(agent) => moved.stay_under(&agent, self.head.clone(), event),
            None => moved.0,
        };
    }

    /// Gives up what stands, for a file that is on its way here, and returns what had stayed under the removal.
    fn take_stayed(&mut self, event: Event) -> Option<Weave> {
        let under = self.weave.under_removal().or_else(|| {
            // The return has been taken for a write that undid the removal, and perhaps more.
            let is_its = |loss: &Loss| loss.is_accident() && is_same_file(&loss.before.base, &self.weave.base);
            let loss = self.losses.iter_mut().rfind(|loss| is_its(loss))?;
            let before = loss.before.unpack();
            let step = before.removal()?.step;
            loss.settle(&before, &before.changes_where(|change| change.step <= step));
            before.under_removal()
        });
        self.losses.retain(|loss| !loss.is_empty());
        self.weave.drop_changes(&self.weave.all());
        let when = self.weave.begin_step(event.rev);
        self.weave.follow(&self.head, &Maker::Outside, when, event.parser);
        under
    }
}

impl MovedWork {
    /// The work at the old path, where it stays under what `mover` has left there.
    pub(crate) fn stay_under(self, mover: &Arc<str>, head: Arc<Text>, event: Event) -> Work {
        let mut work = self.0;
        for (text, rev) in [(Arc::new(Text::placeholder(Version::ABSENT)), Rev::default()), (head, event.rev)] {
            let hunk = Hunk::unsure(work.head.span(), text.span());
            work.edit(mover, text, &[hunk], rev);
        }
        work
    }

    /// Joins the work that had stayed where the file was before.
    pub(crate) fn rejoin(&mut self, stayed: &mut Work, event: Event) {
        let Some(mut weave) = stayed.take_stayed(event).filter(|weave| !weave.changes.is_empty()) else { return };
        let corrected = stayed.losses.extract_if(.., |loss| loss.cause == LossCause::Corrected);
        self.0.losses.extend(corrected.map(|loss| Loss { rev: Rev::default(), ..loss }));
        let mut since = Work { weave: self.0.weave.clone(), found_at: None, ..Work::new(self.0.head.clone()) };
        since.count_from_origin();
        since.rebase(weave.head(), &HeadMove::Other, event);
        weave.changes.values_mut().for_each(|change| change.made = Rev::default());
        let (later, when) = (since.weave.all(), weave.begin_step(Rev::default()));
        let source = Source::new(&since.weave, &later);
        weave.carry(source, source.units(), when, event.parser);
        weave.follow(&self.0.head, &Maker::Outside, when, event.parser);
        self.0.weave = weave;
    }
}
