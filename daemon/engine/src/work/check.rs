//! The check of a selection by its result. A commit, a run and a revert are all held to it.
//!
//! Each selected line must keep the blocks, brackets and sections that enclose it in the file, a decorator must keep its
//! target, and the result must parse if the file does.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::iter::successors;
use std::sync::Arc;

use super::weave::{ChangeId, Changes, Effect, Maker, Step, Weave};
use crate::Text;
use crate::parser::Parser;
use crate::syntax::{Nesting, Syntax, is_section_heading};

/// How many other versions are looked at, each with a parse, to find what a result needs.
const MAX_TRIES: usize = 24;

/// A text that some rows make.
struct View {
    rows: Vec<usize>,
    /// The line of each row that it has.
    lines: Vec<Option<usize>>,
    nesting: Nesting,
    syntax: Arc<Syntax>,
    /// The first line of the block that each line opens.
    first_inside: BTreeMap<usize, usize>,
    /// The knot of each row that is in one, among the changes that made it.
    knots: Vec<Option<usize>>,
}

impl View {
    fn new(weave: &Weave, changes: &Changes, rows: Vec<usize>, text: &Text, parser: &Parser) -> Self {
        let (syntax, mut lines) = (parser.syntax(text), vec![None; weave.rows.len()]);
        rows.iter().enumerate().for_each(|(line, &row)| lines[row] = Some(line));
        let nesting = Nesting::of(text, &syntax, parser.language);
        let inside = nesting.block.iter().enumerate().rev().filter_map(|(line, block)| Some(((*block)?, line)));
        let mut first_inside = BTreeMap::new();
        inside.for_each(|(block, line)| _ = first_inside.insert(block, line));
        let mut knots = vec![None; weave.rows.len()];
        (0..).zip(weave.knots(changes)).for_each(|(n, knot)| knots[knot.rows].fill(Some(n)));
        Self { rows, lines, nesting, syntax, first_inside, knots }
    }

    fn are_knotted(&self, row: usize, other: usize) -> bool {
        self.knots[row].is_some() && self.knots[row] == self.knots[other]
    }

    /// The rows that enclose a line in one way, from the inside out.
    fn around(&self, line: usize, links: Links) -> Vec<usize> {
        let links = links(&self.nesting);
        successors(links[line], |&outer| links[outer]).map(|outer| self.rows[outer]).collect()
    }

    fn name_at(&self, row: usize) -> Option<&str> {
        let (line, definitions) = (self.lines[row]?, &self.syntax.definitions);
        let definition = &definitions.all()[definitions.at(line)?];
        (definition.heading == line).then_some(&definition.name)
    }
}

/// One way in which lines are enclosed: for each line, the next one out.
type Links = fn(&Nesting) -> &[Option<usize>];

const LINKS: [Links; 3] = [|all| &all.block, |all| &all.bracket, |all| &all.target];

struct Check<'a> {
    weave: &'a Weave,
    taken: &'a Changes,
    file: View,
    result: View,
    base: OnceCell<View>,
    parser: &'a Parser,
}

impl Weave {
    /// Changes that the taken ones need if the result is to be sound. There may be more once these are taken.
    pub fn check(&self, taken: &Changes, head: &Text, parser: &Parser) -> Changes {
        let rows = self.arranged(taken);
        let result = self.plain(&rows);
        if parser.language.is_prose() || result.body() == head.body() || result.is_empty() {
            return Changes::new();
        }
        // A file that another has removed says nothing of the result, so the file as it was until then stands in.
        let removals = &self.changes_where(|change| change.effect == Effect::Deletes) - taken;
        if let Some(step) = removals.iter().map(|id| self.changes[id].step).min() {
            let earlier = self.without(&(&self.changes_where(|change| change.step >= step) - taken));
            return earlier.check(taken, &earlier.plain_head(), parser);
        }
        let file = View::new(self, &self.all(), self.present(), head, parser);
        let view = View::new(self, taken, rows, &result, parser);
        let check = Check { weave: self, taken, file, result: view, base: OnceCell::new(), parser };
        let mut needed = &check.enclosing_changes() | &check.changes_around_removed_lines();
        if parser.language.indentation_is_syntax() {
            needed.extend(check.changes_of_blocks());
        }
        // A revert can always go back to HEAD's version, whatever the grammar makes of that.
        let is_as_broken_as_base = || {
            self.changes_where(|change| change.by != Maker::Formatter).is_disjoint(taken) && !parser.parses(&self.base)
        };
        if needed.is_empty() && !parser.parses(&result) && parser.parses(head) && !is_as_broken_as_base() {
            return self.needed_to_parse(taken, parser);
        }
        needed
    }

    /// Formatting is tried first, as it comes along unasked. Then each author's changes are, and then each write's.
    fn needed_to_parse(&self, taken: &Changes, parser: &Parser) -> Changes {
        let rest = &self.all() - taken;
        let parses_with = |more: &Changes| parser.parses(&self.plain(&self.arranged(&(taken | more))));
        let narrowed = |all: Changes, group: &dyn Fn(ChangeId) -> (bool, String, u32)| {
            let mut groups = BTreeMap::<_, Changes>::new();
            all.iter().for_each(|&id| _ = groups.entry(group(id)).or_default().insert(id));
            groups.into_values().take(MAX_TRIES).find(parses_with).unwrap_or(all)
        };
        let by_maker = narrowed(rest, &|id| (*self.maker(id) != Maker::Formatter, format!("{:?}", self.maker(id)), 0));
        narrowed(by_maker, &|id| (false, String::new(), self.changes[&id].step.0))
    }
}

impl Check<'_> {
    fn is_taken(&self, id: ChangeId) -> bool {
        self.taken.contains(&id)
    }

    /// The changes that have made the blocks which the taken lines stand in.
    fn enclosing_changes(&self) -> Changes {
        let mut needed = Changes::new();
        for (line, &row) in self.result.rows.iter().enumerate() {
            let is_selected = self.weave.rows[row].adder().is_some();
            match self.file.lines[row] {
                Some(_) if is_selected => needed.extend(self.differences(&self.file, row)),
                // A line that another has removed must not come to stand in another block.
                None if !is_selected => needed.extend(self.weave.rows[row].removed.filter(|_| self.is_stranded(line))),
                _ => {}
            }
        }
        needed
    }

    /// A taken line that another has since removed is held to the file as it was before.
    fn changes_around_removed_lines(&self) -> Changes {
        let (weave, mut by_step) = (self.weave, BTreeMap::<Step, Vec<usize>>::new());
        for &row in self.result.rows.iter().filter(|&&row| weave.rows[row].adder().is_some()) {
            if let Some(remover) = weave.rows[row].removed.filter(|&id| *weave.maker(id) != Maker::Formatter) {
                by_step.entry(weave.changes[&remover].step).or_default().push(row);
            }
        }
        let mut needed = Changes::new();
        for (step, removed) in by_step.into_iter().rev().take(MAX_TRIES) {
            let changes = &weave.changes_where(|change| change.step < step) | self.taken;
            let rows = weave.held(&changes);
            let earlier = View::new(weave, &changes, rows.clone(), &weave.plain(&rows), self.parser);
            needed.extend(removed.into_iter().flat_map(|row| self.differences(&earlier, row)));
        }
        needed
    }

    /// The changes by which the rows around a row in a version of the file differ from those around it in the result.
    fn differences(&self, file: &View, row: usize) -> Changes {
        let Some((in_file, in_result)) = file.lines[row].zip(self.result.lines[row]) else { return Changes::new() };
        let differ = |links| self.difference(file, &file.around(in_file, links), &self.result.around(in_result, links));
        LINKS.into_iter().flat_map(differ).collect()
    }

    fn difference(&self, file: &View, in_file: &[usize], in_result: &[usize]) -> Changes {
        let same = in_file.iter().zip(in_result).take_while(|&(&a, &b)| self.is_same_heading(file, a, b)).count();
        if same == in_file.len() && same == in_result.len() {
            return Changes::new();
        }
        let rows = &self.weave.rows;
        let added = in_file.get(same).and_then(|&row| rows[row].adder());
        let removed = in_result.get(same).and_then(|&row| rows[row].removed);
        let cause = added.into_iter().chain(removed).find(|&id| !self.is_taken(id));
        let moves = || &self.weave.moves() - self.taken;
        cause.map_or_else(moves, |id| [id].into())
    }

    /// A block stays the same when its first line is changed. A section or a definition goes by its name.
    fn is_same_heading(&self, file: &View, in_file: usize, in_result: usize) -> bool {
        let [one, other] = [in_file, in_result].map(|row| self.weave.text(&self.weave.rows[row]));
        let is_replaced = file.are_knotted(in_file, in_result);
        let is_elsewhere = |name: &str| {
            file.name_at(in_file) != Some(name) && file.syntax.definitions.all().iter().any(|one| one.name == name)
        };
        in_file == in_result
            || (is_replaced
                && (one.trim() == other.trim() || !is_section_heading(one))
                && !self.result.name_at(in_result).is_some_and(is_elsewhere))
    }

    /// Whether a line of the base is enclosed neither as it was there, nor as the line that has replaced it is.
    fn is_stranded(&self, line: usize) -> bool {
        let row = self.result.rows[line];
        let (weave, none) = (self.weave, Changes::new());
        let base = self.base.get_or_init(|| View::new(weave, &none, weave.arranged(&none), &weave.base, self.parser));
        let next = self.file.rows.partition_point(|&other| other < row);
        let successor =
            self.file.rows.get(next).filter(|&&other| self.file.knots[other] == self.file.knots[row]).map(|_| next);
        let is_enclosed_as = |view: &View, other: usize| {
            LINKS[..2].iter().all(|&links| {
                let (theirs, own) = (view.around(other, links), self.result.around(line, links));
                theirs.len() == own.len()
                    && theirs.iter().zip(&own).all(|(&a, &b)| a == b || self.file.are_knotted(a, b))
            })
        };
        !base.lines[row].is_some_and(|line| is_enclosed_as(base, line))
            && !successor.is_some_and(|line| is_enclosed_as(&self.file, line))
    }

    /// Where indentation is syntax, no block may be left empty. Not every grammar finds fault with that.
    fn changes_of_blocks(&self) -> Changes {
        let (rows, mut needed) = (&self.weave.rows, Changes::new());
        for (line, &row) in self.result.rows.iter().enumerate() {
            let inside_in_file = self.file.lines[row].and_then(|line| self.file.first_inside.get(&line));
            if let Some(&first) = inside_in_file.filter(|_| !self.result.first_inside.contains_key(&line)) {
                let is_header = self.weave.text(&rows[row]).trim_end().ends_with(':');
                needed.extend(rows[self.file.rows[first]].adder().filter(|&id| is_header && !self.is_taken(id)));
            }
        }
        needed
    }
}
