//! Work as store format 2 has it, where what was lost stayed in the weave. These types never change.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::weave::{self, ChangeId, Changes, Effect, Line, Row, Step, Weave};
use super::{Event, Loss, LossCause, Work};
use crate::revision::{Author, Rev};
use crate::text::Form;
use crate::{Encoding, Text, Version};

/// A file's work in store format 2.
#[derive(Serialize, Deserialize)]
pub struct SavedWork2 {
    weave: Weave2,
    base: Option<[u8; 32]>,
    /// The bytes, the encoding and the weave from before the file was emptied or removed.
    earlier: Option<Box<(Vec<u8>, String, Weave2)>>,
}

#[derive(Serialize, Deserialize)]
struct Weave2 {
    strands: Vec<Strand>,
    /// Each time that the file existed.
    lives: Vec<Marks>,
    changes: BTreeMap<ChangeId, Change>,
    issued: u32,
    swaps: BTreeMap<[u8; 8], Rev>,
}

#[derive(Serialize, Deserialize)]
struct Strand {
    marks: Marks,
    /// The number of its first line in the base, if it is from there.
    home: usize,
    len: usize,
    /// Its lines, each ended, if they are absent.
    text: String,
}

#[derive(Serialize, Deserialize)]
struct Marks {
    added: Option<Mark>,
    removals: Vec<Mark>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Mark {
    change: ChangeId,
    lost: Option<(Rev, LossKind)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum LossKind {
    Overwritten,
    Reverted,
    Replaced,
}

#[derive(Serialize, Deserialize)]
struct Change {
    by: Maker,
    made: Rev,
    within: Vec<ChangeId>,
    is_torn: bool,
}

#[derive(Serialize, Deserialize)]
enum Maker {
    Agent(Arc<str>),
    Outside,
    Formatter,
}

impl Weave2 {
    fn all_marks(&self) -> impl Iterator<Item = &Mark> {
        let marks = self.strands.iter().map(|strand| &strand.marks).chain(&self.lives);
        marks.flat_map(|marks| marks.added.iter().chain(&marks.removals))
    }

    /// The weave that stands, or with `lost` the one that stood before the losses of that kind and those changes of it.
    /// A lost part of a change becomes a change of its own.
    fn convert(&self, head: &Text, lost: Option<LossKind>) -> Option<(Weave, Changes)> {
        let is_lost = |mark: &Mark| mark.lost.is_some_and(|(_, kind)| Some(kind) == lost);
        let times: Vec<Rev> =
            self.all_marks().filter(|mark| is_lost(mark)).filter_map(|mark| Some(mark.lost?.0)).collect();
        let id_of = |mark: &Mark| match (mark.lost, self.changes.get(&mark.change)?) {
            _ if is_lost(mark) => Some(ChangeId(mark.change.0 + self.issued)),
            (None, change) if !times.contains(&change.made) => Some(mark.change),
            _ => None,
        };
        let remover = |marks: &Marks| marks.removals.iter().filter_map(id_of).max();

        let mut weave = Weave {
            issued: 4 * self.issued,
            form: head.form(),
            ..Weave::new(Arc::new(Text::placeholder(Version::ABSENT)))
        };
        let (mut lines, mut base) = (0..head.len(), BTreeMap::new());
        for Strand { marks, home, len, text } in &self.strands {
            let mut absent = text.split_terminator('\n');
            for n in 0..*len {
                let (text, ending) = match absent.next() {
                    Some(text) => (text, head.ending(0)),
                    None => lines.next().map(|line| (head.line(line), head.ending(line)))?,
                };
                let line = match &marks.added {
                    None => {
                        base.insert(
                            home + n,
                            Row { line: Line::Added { by: ChangeId(0), text: text.into(), ending }, removed: None },
                        );
                        Some(Line::Base((home + n) as u32))
                    }
                    Some(mark) => id_of(mark).map(|by| Line::Added { by, text: text.into(), ending }),
                };
                let row = line.map(|line| Row { line, removed: remover(marks) });
                weave.rows.extend(row.filter(|row| row.removed.is_none() || row.removed != row.adder()));
            }
        }
        if self.lives.iter().any(|life| life.added.is_none()) {
            let rows: Vec<&Row> = base.values().collect();
            let in_utf8 = |_| weave.assembled(&rows, Form { encoding: Encoding::Utf8, ..head.form() });
            weave.base = Arc::new(weave.assembled(&rows, head.form()).or_else(in_utf8).ok()?);
        }

        let change = |id: ChangeId, effect| {
            let old = self.changes.get(&id).or_else(|| self.changes.get(&ChangeId(id.0.checked_sub(self.issued)?)))?;
            let by = match &old.by {
                Maker::Agent(name) => weave::Maker::Agent(name.clone()),
                Maker::Outside => weave::Maker::Outside,
                Maker::Formatter => weave::Maker::Formatter,
            };
            Some(weave::Change { by, effect, made: old.made, step: Step(old.made.0), neighbour: None })
        };
        for id in weave.rows.iter().flat_map(Row::marks).collect::<Changes>() {
            weave.changes.insert(id, change(id, Effect::Edits)?);
        }
        let mut lost: Changes = weave.all().into_iter().filter(|id| id.0 > self.issued).collect();
        weave.issued = weave.changes.values().map(|change| change.step.0).fold(weave.issued, u32::max);
        let life = self.lives.iter().rfind(|life| life.added.as_ref().is_none_or(|mark| id_of(mark).is_some()));
        let fate = life.and_then(|life| {
            remover(life)
                .map(|id| (id, Effect::Deletes))
                .or_else(|| Some((id_of(life.added.as_ref()?)?, Effect::Creates)))
        });
        if let Some((id, effect)) = fate {
            let new = weave.add_change(change(id, effect)?);
            lost.extend((id.0 > self.issued).then_some(new));
        }
        if !weave.is_in_base_order() {
            weave.issue(weave::Maker::Outside, Effect::Moves, Default::default());
        }
        (lines.is_empty() && base.keys().copied().eq(0..base.len())).then_some((weave, lost))
    }
}

impl Work {
    /// Nothing if it is no work of this head.
    pub(crate) fn from_format_2(saved: SavedWork2, head: Arc<Text>, event: Event) -> Option<Self> {
        let (text, old) = match saved.earlier.map(|earlier| *earlier) {
            Some((bytes, encoding, weave)) => {
                let version = Version::of(&bytes);
                (Arc::new(Text::decode(bytes, version, Encoding::named(&encoding)?).ok()?), weave)
            }
            None => (head.clone(), saved.weave),
        };
        let found_at = saved.base.is_none().then(Rev::default);
        let mut work = Self { weave: old.convert(&text, None)?.0, found_at, ..Self::new(text.clone()) };
        for (kind, cause) in
            [(LossKind::Overwritten, LossCause::Overwritten), (LossKind::Reverted, LossCause::Reverted)]
        {
            let times = old.all_marks().filter_map(|mark| mark.lost).filter(|(_, other)| *other == kind);
            if let Some(rev) = times.map(|(rev, _)| rev).max() {
                let (before, lost) = old.convert(&text, Some(kind))?;
                work.add_loss(Loss::new(&before, lost, cause, rev, event.time));
            }
        }
        work.losses.sort_by_key(|loss| loss.rev);
        if text.version() != head.version() {
            work.observe(&Author::Outside, head, event);
        }
        Some(work)
    }
}
