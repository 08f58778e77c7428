//! Work that stays at the old path of a moved file, under the removal, so that it can be committed without the move. At
//! the new path its lines are a part of the move, which rests on it.

use std::sync::Arc;

use super::carry::Source;
use super::weave::{Changes, Effect, Maker, Row, Step, Weave, When};
use super::words::has_half_of;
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
    /// An agent's removal and what came after. Corrections that are made beneath it share its step.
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
        let (life, past) = (self.weave.last_life(), self.weave.past());
        let creation = life.last_change_of_life().filter(|change| change.made == Rev::default())?;
        // A person's untracked file stays one.
        if !creation.by.agent().map_or(!life.brought().is_empty(), |creator| creator != mover) {
            return None;
        }
        let weave = life.without(&life.changes_where(|change| change.made != Rev::default()));
        for (_, change) in self.weave.changes.iter_mut().filter(|(id, _)| !past.contains(id)) {
            let is_arrival = matches!(change.effect, Effect::Creates | Effect::Brings);
            let is_work = change.by.agent().is_some() || change.by == Maker::Correction;
            if change.made == Rev::default() && (is_arrival || is_work) {
                (change.by, change.made) = (Maker::Agent(mover.clone()), event.rev);
            }
        }
        let head = weave.head();
        Some(MovedWork(Self { weave, ..Self::new(head) }))
    }

    /// The file that an agent last took away from here, before one came at a revision.
    pub(crate) fn stayed_before(&self, since: Rev) -> Option<Text> {
        Some(self.vacated_before(since)?.under_removal()?.plain_head())
    }

    /// Whether an agent has taken away a file from here that had most of these lines.
    pub fn has_had(&self, text: &Text) -> bool {
        self.weave.removal().is_some() && has_half_of(&self.weave.plain_rows(), text.iter())
    }

    /// Whether a moved file was the last to come here, and has left work behind.
    pub fn has_passed_on(&self, moved: &MovedWork) -> bool {
        self.is_stopover() && self.weave.under_removal().is_some_and(|weave| moved.resembles(&weave.plain_head()))
    }

    /// Whether a file has come here since HEAD, and an agent has taken it away again.
    pub fn is_stopover(&self) -> bool {
        self.head.version() == Version::ABSENT && self.weave.removal().is_some() && self.weave.last_creation().is_some()
    }

    pub(crate) fn finish_stayed(&mut self, committed: &[Arc<Text>], uncommitted: &[Arc<Text>]) -> bool {
        let is_among =
            |texts: &[Arc<Text>], life: &Weave| texts.iter().any(|it| has_half_of(it, life.plain_head().iter()));
        let under = self.weave.under_removal().filter(|life| is_among(committed, life) && !is_among(uncommitted, life));
        under.map(|under| self.weave = under.without_last_life()).is_some()
    }

    /// What may have to be done to the work that has stayed where this file was before. It may have left here too.
    pub fn corrections(&self, has_left: bool) -> Option<Corrections> {
        let is_outside = |id| matches!(self.weave.maker(id), Maker::Outside | Maker::Correction);
        let is_corrected = |row: &&Row| self.weave.writer(row).is_some() && row.removed.is_some_and(is_outside);
        let changes: Changes = self.weave.rows.iter().filter(is_corrected).filter_map(|row| row.removed).collect();
        changes.first()?;
        let weave = if has_left { self.weave.under_removal()?.last_life() } else { self.weave.last_life() };
        Some(Corrections { changes: &changes & &weave.all(), weave })
    }

    /// A correction goes with the work, wherever the file was when it was made. All are made anew, since some may have
    /// been taken back. Says whether that changed anything.
    pub(crate) fn correct_stayed(&mut self, all: &[Corrections], file: &Text, event: Event) -> bool {
        let Some(step) = self.weave.removal().map(|it| it.step).filter(|_| self.weave.agents().len() > 1) else {
            return false;
        };
        let (known, when) = (self.weave.without(&self.weave.since_removal(step)), When { rev: Rev::default(), step });
        if !has_half_of(file, known.plain_head().iter()) {
            return false;
        }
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
}

impl MovedWork {
    /// Puts it back at the old path, under what `mover` has left there from the event's revision on.
    pub(crate) fn stay_under(self, there: &mut Work, mover: &Arc<str>, event: Event) {
        let (head, absent) = (there.head.clone(), Arc::new(Text::placeholder(Version::ABSENT)));
        there.weave = there.weave.without(&there.weave.changes_where(|change| change.made >= event.rev));
        if there.weave.exists_with(&there.weave.all()) {
            // The file had taken the place of HEAD's.
            let when = there.weave.begin_step(Rev::default());
            let creator = self.0.weave.last_creation().map_or(Maker::Outside, |change| change.by.clone());
            there.weave.follow(&absent, &creator, when, event.parser);
        }
        there.weave.add_life(&self.0.weave);
        there.head = self.0.head;
        for (text, rev) in [(absent, Rev::default()), (head, event.rev)] {
            let hunk = Hunk::unsure(there.head.span(), text.span());
            there.edit(mover, text, &[hunk], rev);
        }
    }

    /// Joins the work that had stayed at a path, to which the file has been on its way back since a revision.
    pub(crate) fn rejoin(&mut self, stayed: &mut Work, since: Rev, event: Event) {
        let vacated = stayed.vacated_before(since);
        let under = vacated.as_ref().and_then(Weave::under_removal);
        if let Some(vacated) = &vacated {
            stayed.excuse_arrival(since, vacated);
        }
        stayed.weave = under.as_ref().unwrap_or(&stayed.weave).without_last_life();
        if stayed.head.version().is_text() {
            // The file is about to take the place of this.
            stayed.head = stayed.weave.head();
        } else {
            let when = stayed.weave.begin_step(event.rev);
            stayed.weave.follow(&stayed.head, &Maker::Outside, when, event.parser);
        }
        let Some(mut weave) = under.map(|it| it.last_life()).filter(|it| !it.changes.is_empty()) else { return };
        let corrected = stayed.losses.extract_if(.., |loss| loss.cause == LossCause::Corrected);
        self.0.losses.extend(corrected.map(|loss| Loss { rev: Rev::default(), ..loss }));
        let mut work = Work { weave: self.0.weave.clone(), found_at: None, ..Work::new(self.0.head.clone()) };
        work.count_from_origin();
        work.rebase(weave.head(), &HeadMove::Other, event);
        weave.changes.values_mut().for_each(|change| change.made = Rev::default());
        let (later, when) = (work.weave.all(), weave.begin_step(Rev::default()));
        let source = Source::new(&work.weave, &later);
        weave.carry(source, source.units(), when, event.parser);
        weave.follow(&self.0.head, &Maker::Outside, when, event.parser);
        self.0.weave = weave;
    }
}
