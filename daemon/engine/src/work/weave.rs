//! Every line that a file has had since its base, in the order of the file, with who added it and who removed it.
//!
//! The text for any set of changes is the lines that the base or one of them added, less those that one of them
//! removed. A weave holds only what stands: a change that is lost leaves it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::revision::{Author, Rev};
use crate::storage::Conversion;
use crate::text::{Ending, Form};
use crate::{Encoding, Lines, Text};

/// An author's replaced lines are kept for this many steps, in case an editor saves a version that had them.
const DRAFT_STEPS: usize = 32;

/// Names a [`Change`] within one weave.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct ChangeId(pub u32);

pub(super) type Changes = BTreeSet<ChangeId>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Maker {
    Agent(Arc<str>),
    Outside,
    /// An outside change to an agent's lines, which goes with that work.
    Correction,
    /// One that keeps the tokens, and comes along with the work under it.
    Formatter,
    /// HEAD has moved and the file has not followed, or the reverse. No loss has such a change.
    Head,
}

impl Maker {
    pub fn of(author: &Author) -> Self {
        if let Author::Agent(name) = author { Self::Agent(name.clone()) } else { Self::Outside }
    }

    pub fn agent(&self) -> Option<&Arc<str>> {
        if let Self::Agent(name) = self { Some(name) } else { None }
    }

    pub fn author(&self) -> Author {
        self.agent().cloned().map_or(Author::Outside, Author::Agent)
    }

    /// Whether its changes belong with those whose lines they replace.
    pub fn follows(&self) -> bool {
        matches!(self, Self::Correction | Self::Formatter)
    }
}

/// Only a change that edits or brings has rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Effect {
    Edits,
    Creates,
    Deletes,
    /// It puts lines of the base in another order.
    Moves,
    Converts(Conversion),
    /// It puts the committed lines of a moved file in the place of the base. What is done to them is no correction.
    Brings,
}

impl Effect {
    pub fn has_rows(self) -> bool {
        matches!(self, Self::Edits | Self::Brings)
    }
}

/// What one maker did at one place in one write.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Change {
    pub by: Maker,
    pub effect: Effect,
    /// The revision of the file that first had it.
    pub made: Rev,
    pub step: Step,
    /// If a move has parted it from the base's line on one side, the side on which it still has its neighbour.
    pub neighbour: Option<Side>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Side {
    Above,
    Below,
}

impl Change {
    /// Whether it removes a file for a move, so that whatever comes there next is another file.
    pub fn is_departure(&self) -> bool {
        self.effect == Effect::Deletes && self.made == Rev::default() && self.by.agent().is_some()
    }

    pub fn conversion(&self) -> Option<Conversion> {
        if let Effect::Converts(conversion) = self.effect { Some(conversion) } else { None }
    }
}

/// The order in which changes came to stand. Those of one write share it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Step(pub u32);

/// When the changes of one write are made.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct When {
    pub rev: Rev,
    pub step: Step,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Line {
    /// By its number in the base.
    Base(u32),
    Added {
        by: ChangeId,
        text: Arc<str>,
        ending: Ending,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Row {
    pub line: Line,
    pub removed: Option<ChangeId>,
}

impl Row {
    pub fn of_base(line: usize) -> Self {
        Self { line: Line::Base(line as u32), removed: None }
    }

    pub fn added(by: ChangeId, lines: &Lines, line: usize) -> Self {
        Self { line: Line::Added { by, text: lines.line(line).into(), ending: lines.ending(line) }, removed: None }
    }

    pub fn adder(&self) -> Option<ChangeId> {
        if let Line::Added { by, .. } = self.line { Some(by) } else { None }
    }

    pub fn base_line(&self) -> Option<usize> {
        if let Line::Base(line) = self.line { Some(line as usize) } else { None }
    }

    pub fn marks(&self) -> impl Iterator<Item = ChangeId> + use<> {
        self.adder().into_iter().chain(self.removed)
    }

    pub fn relabel(&mut self, mut label: impl FnMut(ChangeId) -> ChangeId) {
        if let Line::Added { by, .. } = &mut self.line {
            *by = label(*by);
        }
        self.removed = self.removed.map(label);
    }

    pub fn is_present(&self) -> bool {
        self.removed.is_none()
    }

    /// Whether a file with just these changes has it.
    pub fn is_held_by(&self, changes: &Changes) -> bool {
        self.adder().is_none_or(|id| changes.contains(&id)) && !self.removed.is_some_and(|id| changes.contains(&id))
    }
}

/// Changes whose rows are interleaved, so that they can only come and go together.
#[derive(Clone, Debug)]
pub(super) struct Knot {
    pub rows: Range<usize>,
    pub changes: Changes,
}

#[derive(Clone, Debug)]
pub(super) struct Weave {
    pub base: Arc<Text>,
    pub rows: Vec<Row>,
    pub changes: BTreeMap<ChangeId, Change>,
    /// The greatest id or step so far.
    pub issued: u32,
    /// That of the file as it stands.
    pub form: Form,
}

impl Weave {
    pub fn new(base: Arc<Text>) -> Self {
        let rows = (0..base.len()).map(Row::of_base).collect();
        Self { rows, changes: BTreeMap::new(), issued: 0, form: base.form(), base }
    }

    pub fn begin_step(&mut self, rev: Rev) -> When {
        self.issued += 1;
        When { rev, step: Step(self.issued) }
    }

    pub fn issue(&mut self, by: Maker, effect: Effect, when: When) -> ChangeId {
        self.add_change(Change { by, effect, made: when.rev, step: when.step, neighbour: None })
    }

    pub fn add_change(&mut self, change: Change) -> ChangeId {
        self.issued += 1;
        self.changes.insert(ChangeId(self.issued), change);
        ChangeId(self.issued)
    }

    pub fn maker(&self, id: ChangeId) -> &Maker {
        &self.changes[&id].by
    }

    pub fn changes_where(&self, is_wanted: impl Fn(&Change) -> bool) -> Changes {
        self.changes.iter().filter(|(_, change)| is_wanted(change)).map(|(&id, _)| id).collect()
    }

    pub fn changes_of(&self, agents: &[Arc<str>]) -> Changes {
        self.changes_where(|change| change.by.agent().is_some_and(|name| agents.contains(name)))
    }

    pub fn changes_after(&self, step: Step) -> Changes {
        self.changes_where(|change| change.step > step)
    }

    pub fn all(&self) -> Changes {
        self.changes.keys().copied().collect()
    }

    pub fn moves(&self) -> Changes {
        self.changes_where(|change| change.effect == Effect::Moves)
    }

    pub fn brought(&self) -> Changes {
        self.changes_where(|change| change.effect == Effect::Brings)
    }

    pub fn brings(&self, id: ChangeId) -> bool {
        self.changes[&id].effect == Effect::Brings
    }

    /// The change that added a row, unless that only brought it from another path.
    pub fn writer(&self, row: &Row) -> Option<ChangeId> {
        row.adder().filter(|&id| !self.brings(id))
    }

    pub fn authors(&self, changes: &Changes) -> Vec<Author> {
        let authors: BTreeSet<Author> = changes.iter().map(|&id| self.maker(id).author()).collect();
        authors.into_iter().collect()
    }

    pub fn text<'a>(&'a self, row: &'a Row) -> &'a str {
        match &row.line {
            Line::Base(line) => self.base.line(*line as usize),
            Line::Added { text, .. } => text,
        }
    }

    pub fn ending(&self, row: &Row) -> Ending {
        match row.line {
            Line::Base(line) => self.base.ending(line as usize),
            Line::Added { ending, .. } => ending,
        }
    }

    /// The row of each line of the file.
    pub fn present(&self) -> Vec<usize> {
        (0..self.rows.len()).filter(|&n| self.rows[n].is_present()).collect()
    }

    /// The same for a file with just these changes.
    pub fn held(&self, changes: &Changes) -> Vec<usize> {
        (0..self.rows.len()).filter(|&n| self.rows[n].is_held_by(changes)).collect()
    }

    /// The row of each line of the base.
    pub fn rows_of_base(&self) -> Vec<usize> {
        let mut rows = vec![0; self.base.len()];
        (0..).zip(&self.rows).filter_map(|(n, row)| Some((n, row.base_line()?))).for_each(|(n, line)| rows[line] = n);
        rows
    }

    /// The latest of these changes that creates or deletes the file.
    pub fn last_of_life(&self, changes: &Changes) -> Option<ChangeId> {
        let lives = changes.iter().filter(|id| matches!(self.changes[id].effect, Effect::Creates | Effect::Deletes));
        lives.max_by_key(|id| self.changes[id].step).copied()
    }

    /// The change that created the file, or deleted it.
    pub fn last_change_of_life(&self) -> Option<Change> {
        self.last_of_life(&self.all()).map(|id| self.changes[&id].clone())
    }

    /// Whether there is a text file. A binary file or a link has no lines, and so counts as none.
    pub fn exists_with(&self, changes: &Changes) -> bool {
        let creates = |id| self.changes[&id].effect == Effect::Creates;
        self.last_of_life(changes).map_or(self.base.version().is_text(), creates)
    }

    /// Whether the file is gone, or is empty, just as a text without lines is.
    pub fn is_now(&self, empty: &Text) -> bool {
        !self.rows.iter().any(Row::is_present) && self.exists_with(&self.all()) == empty.version().is_text()
    }

    /// Some rows as a text to compare with others. It lacks the file's encoding and line endings.
    pub fn plain(&self, rows: &[usize]) -> Text {
        let body = rows.iter().flat_map(|&n| [self.text(&self.rows[n]), "\n"]).collect();
        let form = Form { encoding: Encoding::Utf8, final_newline: true };
        Text::compose(Lines::from_body(body), form).expect("UTF-8 holds every character")
    }

    /// The same for the lines of the file.
    pub fn plain_head(&self) -> Text {
        self.plain(&self.present())
    }

    /// The same for every line that it has had, removed ones too.
    pub fn plain_rows(&self) -> Text {
        self.plain(&Vec::from_iter(0..self.rows.len()))
    }

    /// The file as it stands.
    pub fn head(&self) -> Arc<Text> {
        Arc::new(self.file_with(&self.all()).unwrap_or_else(|_| self.plain_head()))
    }

    /// The changes in knots, in the order of the file.
    pub fn knots(&self, changes: &Changes) -> Vec<Knot> {
        let marked = || (0..).zip(&self.rows).flat_map(|(n, row)| row.marks().map(move |id| (n, id)));
        let last_rows: BTreeMap<ChangeId, usize> = marked().map(|(n, id)| (id, n)).collect();
        let mut knots = Vec::<Knot>::new();
        for (n, id) in marked().filter(|(_, id)| changes.contains(id)) {
            let end = last_rows[&id] + 1;
            match knots.last_mut().filter(|knot| n < knot.rows.end) {
                Some(knot) => (knot.rows.end, _) = (knot.rows.end.max(end), knot.changes.insert(id)),
                None => knots.push(Knot { rows: n..end, changes: [id].into() }),
            }
        }
        knots
    }

    /// Whether the changes of several authors in a knot come to nothing together.
    pub fn is_standoff(&self, knot: &Knot) -> bool {
        let rows = || self.rows[knot.rows.clone()].iter();
        let is_own = |id: ChangeId| knot.changes.contains(&id);
        let before = rows().filter(|row| !row.adder().is_some_and(is_own) && row.removed.is_none_or(is_own));
        let agents: BTreeSet<_> = knot.changes.iter().filter_map(|&id| self.maker(id).agent()).collect();
        agents.len() > 1
            && before.map(|row| self.text(row)).eq(rows().filter(|row| row.is_present()).map(|row| self.text(row)))
    }

    /// Those of some changes that are in such knots.
    pub fn standoffs(&self, changes: &Changes) -> Changes {
        self.knots(changes).into_iter().filter(|knot| self.is_standoff(knot)).flat_map(|knot| knot.changes).collect()
    }

    /// Takes changes out, as if they had never been made.
    pub fn drop_changes(&mut self, changes: &Changes) {
        let moves = self.moves();
        if !moves.is_empty() && moves.is_subset(changes) {
            self.rows = self.in_base_order().into_iter().map(|n| self.rows[n].clone()).collect();
        }
        self.rows.retain_mut(|row| {
            row.removed.take_if(|id| changes.contains(id));
            row.adder().is_none_or(|id| !changes.contains(&id))
        });
        self.changes.retain(|id, _| !changes.contains(id));
        self.tidy();
    }

    pub fn without(&self, changes: &Changes) -> Self {
        let mut weave = self.clone();
        weave.drop_changes(changes);
        weave
    }

    pub fn is_in_base_order(&self) -> bool {
        self.rows.iter().filter_map(Row::base_line).is_sorted()
    }

    /// Drops the changes that have nothing left.
    pub fn tidy(&mut self) {
        let (mut marked, mut is_sorted, mut last) = (HashSet::default(), true, 0);
        for row in &self.rows {
            row.marks().for_each(|id| _ = marked.insert(id));
            if let Line::Base(line) = row.line {
                (is_sorted, last) = (is_sorted && line >= last, line);
            }
        }
        self.changes.values_mut().for_each(|change| _ = change.neighbour.take_if(|_| is_sorted));
        self.changes.retain(|id, change| match change.effect {
            Effect::Edits | Effect::Brings => marked.contains(id),
            Effect::Moves => !is_sorted,
            Effect::Converts(conversion) => !conversion.shows_in(&self.base),
            Effect::Creates | Effect::Deletes => true,
        });
    }

    /// Drops the lines that their own maker has long since replaced, and makes one change of the two.
    pub fn fold_drafts(&mut self) {
        if self.changes.len() < 2 * DRAFT_STEPS {
            return;
        }
        let draft_of = |weave: &Self, row: &Row| {
            let (earlier, later) = weave.writer(row).zip(row.removed)?;
            (weave.maker(earlier) == weave.maker(later)).then_some((earlier, later, weave.changes[&later].step))
        };
        let absent = self.rows.iter().filter(|row| !row.is_present());
        let steps: BTreeSet<Step> = absent.filter_map(|row| Some(draft_of(self, row)?.2)).collect();
        if steps.len() < 2 * DRAFT_STEPS {
            return;
        }
        let Some(&recent) = steps.iter().nth_back(DRAFT_STEPS) else { return };
        let old_drafts = self.rows.iter().filter_map(|row| draft_of(self, row)).filter(|&(.., step)| step <= recent);
        let mut joined: BTreeMap<ChangeId, ChangeId> = BTreeMap::new();
        let whole = |joined: &BTreeMap<_, _>, id| std::iter::successors(Some(id), |id| joined.get(id).copied()).last();
        for (earlier, later, _) in old_drafts {
            if let [Some(one), Some(other)] = [earlier, later].map(|id| whole(&joined, id))
                && one != other
            {
                joined.insert(one.min(other), one.max(other));
            }
        }
        for id in joined.values() {
            // It is no longer the doing of one write, and so cannot be credited with one.
            self.changes.entry(*id).and_modify(|change| change.made = Rev::default());
        }
        self.rows.retain_mut(|row| {
            row.relabel(|id| whole(&joined, id).unwrap_or(id));
            row.removed.is_none() || row.removed != row.adder()
        });
        self.tidy();
    }

    /// Roughly the memory that it takes, apart from its base.
    pub fn weight(&self) -> usize {
        let added = self.rows.iter().filter(|row| row.adder().is_some());
        let texts: usize = added.map(|row| self.text(row).len() + 16).sum();
        texts + size_of_val(self.rows.as_slice()) + self.changes.len() * 64
    }
}
