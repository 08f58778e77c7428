//! Counting work from another base. The file stays as it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::edit::{Write, without_kept_lines};
use super::select::{Selection, Supports};
use super::trace::{Trace, span_among};
use super::weave::{Changes, Effect, Knot, Line, Maker, Row, Step, Weave, When};
use super::words::words;
use crate::align::{Hunk, Kind, align_quote, kept_runs, touching};
use crate::parser::Parser;
use crate::{Span, Text};

/// How many writes may have come between git's dealing with a file and the move of HEAD.
const MAX_STEPS_MEANWHILE: usize = 32;
/// How many knots get a diff of their own.
const MAX_LOOKALIKES: usize = 32;

pub(super) fn is_same_file(one: &Text, other: &Text) -> bool {
    one.body() == other.body() && one.version().is_text() == other.version().is_text()
}

/// What a new base is to the work.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NewBase {
    /// It is HEAD's version as the work began, when the file may have had outside changes.
    First,
    /// HEAD has moved on to it, and it may have done some of the work.
    Later,
    /// HEAD is only passing through.
    Underway,
}

impl Weave {
    /// Makes some changes a part of the base.
    pub fn take(&mut self, changes: &Changes) {
        let order = self.arranged(changes);
        let base = self.file_with(changes).unwrap_or_else(|_| self.plain(&order));
        for (line, n) in order.into_iter().enumerate() {
            self.rows[n].line = Line::Base(line as u32);
        }
        self.rows.retain(|row| !row.removed.is_some_and(|id| changes.contains(&id)));
        self.changes.retain(|id, _| !changes.contains(id));
        self.base = Arc::new(base);
        self.note_spacing();
        self.tidy();
    }

    /// The changes that stood after each of the latest writes, newest first. Git reads and writes the files before it
    /// moves HEAD, and agents go on meanwhile.
    fn recent_states(&self) -> impl Iterator<Item = Changes> {
        let steps: BTreeSet<Step> = self.changes.values().map(|change| change.step).collect();
        steps.into_iter().rev().take(MAX_STEPS_MEANWHILE).map(|last| self.changes_where(|change| change.step <= last))
    }

    /// Whether a file with just these changes has the commit's lines.
    pub fn gives(&self, changes: &Changes, commit: &Text) -> bool {
        let lines = self.arranged(changes).into_iter().map(|row| self.text(&self.rows[row]));
        self.exists_with(changes) == commit.version().is_text() && lines.eq(commit.iter())
    }

    /// The work of one agent, as it is or lately was, if that is just what a commit holds. Its layout may differ,
    /// since formatting that has been taken back leaves no rows.
    fn one_agents_work_in(&self, commit: &Text, parser: &Parser) -> Option<Changes> {
        let known: HashSet<&str> = self.rows.iter().flat_map(|row| words(self.text(row))).collect();
        if !words(commit.body()).all(|word| known.contains(word)) {
            return None;
        }
        let has_its_words = |text: &Text| words(text.body()).eq(words(commit.body()));
        let is_new = !has_its_words(&self.base);
        let is_restyled =
            |text: &Text| is_new && has_its_words(text) && !parser.align(text, commit).hunks.iter().any(Hunk::is_real);
        self.recent_states().find_map(|state| {
            let then = self.without(&(&self.all() - &state));
            let supports = Supports::of(&then);
            then.agents().into_iter().find_map(|agent| {
                let (taken, lacking) = supports.select(&Selection { agents: vec![agent], outside: false });
                let is_commit =
                    self.file_with(&taken).is_ok_and(|text| is_same_file(&text, commit) || is_restyled(&text));
                (lacking.is_empty() && is_commit).then_some(taken)
            })
        })
    }

    /// The changes that a commit holds, where no record says so.
    pub fn held_in(&self, commit: &Text, head: &Text, parser: &Parser) -> Changes {
        if is_same_file(commit, head) {
            return self.all();
        }
        let whole_file = self.recent_states().find(|changes| self.gives(changes, commit));
        if let Some(changes) = whole_file.or_else(|| self.one_agents_work_in(commit, parser)) {
            return changes;
        }
        let trace = Trace::new(self, parser.align(head, commit));
        // Where the commit has left the base alone it holds nothing, however much its lines look like a change.
        let unmoved = self.without(&self.moves());
        let (made, base_rows) = (parser.align(&self.base, commit).hunks, unmoved.held(&Changes::new()));
        let is_near = |knot: &Knot| {
            let place = span_among(&base_rows, knot).widened(knot.rows.len(), self.base.len());
            !touching(&made, place).is_empty()
        };
        let near: Changes =
            unmoved.knots(&unmoved.all()).into_iter().filter(is_near).flat_map(|knot| knot.changes).collect();
        let mut knots = self.knots(&self.all());
        knots.retain(|knot| !commit.is_empty() && !knot.changes.is_disjoint(&near) && !self.is_standoff(knot));
        let (held, others): (Vec<Knot>, _) = knots.into_iter().partition(|knot| trace.has_all_of(knot));
        let held = held.into_iter().chain(self.held_among_lookalikes(others, commit, parser));
        let mut taken: Changes = held.flat_map(|knot| knot.changes).collect();
        taken.extend(self.needed_to_exist(&taken));
        let past = self.past();
        if !past.is_empty() && taken.iter().any(|id| !past.contains(id)) {
            // A commit that has some of the last life has ended the earlier ones.
            taken.extend(past.into_iter().chain(self.changes_where(|change| change.effect == Effect::Creates)));
        }
        taken
    }

    /// A diff can pair a commit's lines with like ones of other changes. So a knot with a line of its own in the commit
    /// is held against that without them.
    fn held_among_lookalikes(&self, mut knots: Vec<Knot>, commit: &Text, parser: &Parser) -> Vec<Knot> {
        let (committed, mut counts) = (HashSet::from_iter(commit.iter()), HashMap::<&str, usize>::default());
        self.rows.iter().for_each(|row| *counts.entry(self.text(row)).or_default() += 1);
        let is_sign = |row: &Row| row.is_present() && counts[self.text(row)] == 1 && committed.contains(self.text(row));
        knots.retain(|knot| self.rows[knot.rows.clone()].iter().any(|row| row.adder().is_some() && is_sign(row)));
        knots.truncate(MAX_LOOKALIKES);
        knots.retain(|knot| {
            let alone = self.without(&(&self.all() - &knot.changes));
            let trace = Trace::new(&alone, parser.align(&alone.plain_head(), commit));
            alone.knots(&knot.changes).iter().all(|knot| trace.has_all_of(knot))
        });
        knots
    }

    /// Makes `base` the base. Wherever it differs from the old one, and no change accounts for that, the file gets an
    /// outside change.
    pub fn fit(&mut self, base: Arc<Text>, kind: NewBase, when: When, parser: &Parser) {
        let by = if kind == NewBase::First { &Maker::Outside } else { &Maker::Head };
        self.reorder_base(&base, by, when, parser);
        let (old, existed) = (self.base.clone(), self.exists_with(&self.all()));
        let mut hunks = without_kept_lines(&parser.align(&old, &base).hunks, &old, &base);
        let row_of = self.rows_of_base();
        if kind == NewBase::First && row_of.is_sorted() {
            hunks = self.slide_all(Write { old: &old, new: &base, when }, hunks, &row_of);
        }

        let (mut numbers, mut replaced, mut new_rows) = (vec![None; self.rows.len()], Vec::new(), Vec::new());
        for run in kept_runs(Hunk { old: old.span(), new: base.span(), kind: Kind::Exact }, &hunks) {
            run.old.range().zip(run.new.range()).for_each(|(from, to)| numbers[row_of[from]] = Some(to));
        }
        let effect = if kind == NewBase::First && !self.brought().is_empty() { Effect::Brings } else { Effect::Edits };
        for hunk in hunks {
            let id = self.issue(if hunk.is_real() { by.clone() } else { Maker::Formatter }, effect, when);
            let start = hunk.old.start.checked_sub(1).map_or(0, |above| row_of[above] + 1);
            let is_inside = |row: &&Row| row.base_line().is_none_or(|line| hunk.old.has(line));
            let end = start + self.rows[start..].iter().take_while(is_inside).count();
            let added: Vec<usize> =
                (start..end).filter(|&n| self.rows[n].adder().is_some() && numbers[n].is_none()).collect();
            let pairs = self.matching_rows(&added, &base, hunk.new);
            // A line that no row has goes above the next one that does, or else above the lines that it replaces.
            let fallback = hunk.old.range().next().map_or(end, |first| row_of[first]);
            for line in hunk.new.range() {
                match pairs.get(pairs.partition_point(|&(_, other)| other < line)) {
                    Some(&(row, other)) if other == line => numbers[row] = Some(line),
                    next => {
                        let at =
                            next.map(|&(row, _)| row).or(pairs.last().map(|&(row, _)| row + 1)).unwrap_or(fallback);
                        new_rows.push((at, Row { removed: Some(id), ..Row::of_base(line) }));
                    }
                }
            }
            replaced.extend(hunk.old.range().map(|line| (row_of[line], id)));
        }

        let (taken, adders): (_, Changes) =
            (self.wholly_matched(&numbers), self.rows.iter().filter_map(Row::adder).collect());
        let mut rows: Vec<Option<Row>> = std::mem::take(&mut self.rows).into_iter().map(Some).collect();
        for (n, id) in replaced {
            let (line, removed) = rows[n].as_ref().map_or((0, None), |row| (row.base_line().unwrap_or(0), row.removed));
            // A line that both have removed is done with, unless what replaced it has yet to be committed.
            let is_done = kind == NewBase::Later
                && removed.is_some_and(|remover| taken.contains(&remover) || !adders.contains(&remover));
            rows[n] = (!is_done).then(|| Row { removed, ..Row::added(id, &old, line) });
        }
        for (row, _) in rows.iter_mut().zip(&numbers).filter(|(_, number)| number.is_none()) {
            row.take_if(|row| row.removed.is_some_and(|remover| taken.contains(&remover)));
        }
        new_rows.sort_by_key(|(at, _)| *at);
        let mut new_rows = new_rows.into_iter().peekable();
        for (n, row) in rows.into_iter().enumerate() {
            self.rows.extend(std::iter::from_fn(|| new_rows.next_if(|(at, _)| *at <= n)).map(|(_, row)| row));
            self.rows.extend(
                row.map(|row| Row { line: numbers[n].map_or(row.line, |line| Line::Base(line as u32)), ..row }),
            );
        }
        self.rows.extend(new_rows.map(|(_, row)| row));
        self.base = base;
        // A commit on the way that lacks the file has not taken its deletion.
        if kind != NewBase::Underway || existed || self.base.version().is_text() {
            self.fit_life(existed, by, when);
        }
        self.tidy();
    }

    /// Puts the blocks of the base in the order that they have in `new`. The file then has them moved.
    fn reorder_base(&mut self, new: &Text, by: &Maker, when: When, parser: &Parser) {
        let mut moved = Self::new(self.base.clone());
        if moved.reorder_as(new, by, when, parser) {
            let mut numbers = vec![0; self.base.len()];
            moved.rows.iter().filter_map(Row::base_line).zip(0..).for_each(|(line, number)| numbers[line] = number);
            for row in &mut self.rows {
                row.line = row.base_line().map_or(row.line.clone(), |line| Line::Base(numbers[line]));
            }
            self.base = Arc::new(moved.plain_head());
            self.issue(by.clone(), Effect::Moves, when);
        }
    }

    /// The changes whose lines all have a number in the new base, or were replaced by changes whose lines have.
    fn wholly_matched(&self, numbers: &[Option<usize>]) -> Changes {
        let mut taken = Changes::new();
        loop {
            let (mut matched, mut unmatched) = (Changes::new(), Changes::new());
            for (row, number) in self.rows.iter().zip(numbers) {
                let is_matched = number.is_some() || row.removed.is_some_and(|remover| taken.contains(&remover));
                if is_matched { &mut matched } else { &mut unmatched }.extend(row.adder());
            }
            let more = &matched - &unmatched;
            if more == taken {
                return taken;
            }
            taken = more;
        }
    }

    /// Pairs rows with the lines of the new base that they equal.
    fn matching_rows(&self, rows: &[usize], base: &Text, lines: Span) -> Vec<(usize, usize)> {
        let ours: Vec<&str> = rows.iter().map(|&n| self.text(&self.rows[n])).collect();
        let theirs: Vec<&str> = lines.range().map(|line| base.line(line)).collect();
        let whole = Hunk { old: Span::new(0, ours.len()), new: Span::new(0, theirs.len()), kind: Kind::Exact };
        let runs = kept_runs(whole, &align_quote(&ours, &theirs));
        let pairs: Vec<(usize, usize)> = runs.iter().flat_map(|run| run.old.range().zip(run.new.range())).collect();
        let is_evident = pairs.len() == theirs.len() || pairs.iter().any(|&(n, _)| words(ours[n]).next().is_some());
        pairs.into_iter().filter(|_| is_evident).map(|(n, line)| (rows[n], lines.start + line)).collect()
    }

    /// Keeps the file there or gone as it was, whether or not the new base is.
    fn fit_life(&mut self, existed: bool, by: &Maker, when: When) {
        let base_exists = self.base.version().is_text();
        let shares_lines = self.rows.iter().all(Row::is_present)
            || self.rows.iter().any(|row| row.base_line().is_some() && row.is_present());
        if existed == base_exists && (!existed || shares_lines || !self.brought().is_empty()) {
            self.changes.retain(|_, change| !matches!(change.effect, Effect::Creates | Effect::Deletes));
        } else if self.exists_with(&self.all()) != existed {
            self.issue(by.clone(), if existed { Effect::Creates } else { Effect::Deletes }, when);
        }
    }
}
