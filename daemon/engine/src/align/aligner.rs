//! Puts the stages of an alignment together.

use super::Alignment;
use super::blocks::{Blocks, join_bracketed};
use super::hunk::{Hunk, Kind, between, kept_runs};
use super::landmarks::Landmarks;
use super::lcs::{Fuel, heaviest_in_order};
use super::lines::{LineKeys, only_adds_or_removes};
use super::units::{self, Kinds, Side, Twins};
use crate::syntax::{Basis, Syntax};
use crate::{Lines, Span};

/// Units that are nested deeper than this are aligned by their lines and tokens alone.
const MAX_DEPTH: usize = 24;

pub(super) struct Aligner<'a> {
    lines: LineKeys<'a>,
    /// Nothing as long as only lines count.
    blocks: Option<Blocks<'a>>,
    fuel: Fuel,
    moves: Vec<Hunk>,
}

impl<'a> Aligner<'a> {
    pub fn new(old: &'a Lines, new: &'a Lines) -> Self {
        let fuel = Fuel::for_size(old.len() + new.len());
        Self { lines: LineKeys::new(old, new), blocks: None, fuel, moves: Vec::new() }
    }

    fn whole(&self) -> Hunk {
        Hunk::unsure(self.lines.old.span(), self.lines.new.span())
    }

    /// The hunks between the lines that every shortest diff keeps.
    pub fn by_lines(&mut self) -> Vec<Hunk> {
        let gaps = self.lines.gaps(self.whole(), &mut self.fuel);
        gaps.into_iter().flat_map(|(gap, pairs)| between(gap, &pairs)).collect()
    }

    /// Finishes an alignment that has nothing but lines to go by.
    pub fn by_landmarks(mut self, by_lines: Vec<Hunk>) -> Alignment {
        let hunks = self.hold_to_landmarks(self.whole(), &by_lines);
        self.finish(&hunks)
    }

    /// Aligns the versions anew, by their tokens and definitions.
    pub fn by_syntax(mut self, old: &'a Syntax, new: &'a Syntax) -> Alignment {
        let (whole, mut hunks) = (self.whole(), Vec::new());
        self.fuel = Fuel::for_size(old.tokens.all.len() + new.tokens.all.len());
        self.blocks = Some(Blocks::new(&old.tokens, &new.tokens));
        if self.align_if_reformatted(whole, &mut hunks) {
            return self.finish(&hunks);
        }
        // Pasted lines can close the block that they land in, and open another that then ends as the first did. So
        // where lines only came or went, only definitions count, and those only if none of them is a copy.
        let is_paste = only_adds_or_removes(self.lines.old, self.lines.new, whole);
        if matches!(old.basis, Basis::Grammar { .. }) && !(is_paste && units::repeat_a_name(old, new)) {
            let kinds = if is_paste { Kinds::Definitions } else { Kinds::DefinitionsAndStatements };
            let sides = [Side::new(self.lines.old, old, kinds), Side::new(self.lines.new, new, kinds)];
            self.align_units(&sides, Twins::whole(whole), 0, &mut hunks);
        } else {
            self.align_flat(whole, &mut hunks);
        }
        // Optional punctuation on one line can change the meaning of another, whose text is as it was.
        if hunks.iter().all(|hunk| hunk.kind == Kind::Reformatted) {
            hunks.iter_mut().for_each(|hunk| hunk.kind = Kind::Unsure);
        }
        self.finish(&hunks)
    }

    fn finish(mut self, hunks: &[Hunk]) -> Alignment {
        self.moves.sort_unstable_by_key(|moved| moved.old);
        self.moves.dedup_by(|next, kept| {
            let adjoins = (kept.old.end, kept.new.end) == (next.old.start, next.new.start);
            let joins = adjoins && (kept.kind, next.kind) == (Kind::Exact, Kind::Exact);
            if joins {
                (kept.old.end, kept.new.end) = (next.old.end, next.new.end);
            }
            joins
        });
        Alignment { hunks: join_bracketed(&self.lines, hunks), moves: self.moves }
    }

    /// Aligns a region whose tokens are the same, and says whether they were.
    fn align_if_reformatted(&mut self, region: Hunk, hunks: &mut Vec<Hunk>) -> bool {
        if self.lines.old.slice(region.old) == self.lines.new.slice(region.new) {
            return true;
        }
        let Some(blocks) = self.blocks.as_mut().filter(|blocks| blocks.have_same_tokens(region.old, region.new)) else {
            return false;
        };
        blocks.align(&self.lines, region, &[], &mut self.fuel, hunks);
        true
    }

    /// Aligns the two versions of one unit, in which a line stays with the inner unit that it belongs to.
    fn align_units(&mut self, sides: &[Side; 2], outer: Twins, depth: usize, hunks: &mut Vec<Hunk>) {
        let region = outer.lines;
        if self.align_if_reformatted(region, hunks) {
            return;
        }
        let inner = if depth < MAX_DEPTH { units::pair(sides, outer) } else { Vec::new() };
        let weights: Vec<_> = inner.iter().map(|twins| (twins.lines.new.start, twins.lines.old.len())).collect();
        let stays = heaviest_in_order(&weights);
        for (&moved, _) in inner.iter().zip(&stays).filter(|(_, stays)| !**stays) {
            self.align_moved(sides, moved, depth + 1);
        }
        let mut from = (region.old.start, region.new.start);
        for (&twins, _) in inner.iter().zip(&stays).filter(|(twins, stays)| **stays && twins.is_block) {
            let Hunk { old, new, .. } = twins.lines;
            self.align_flat(Hunk::unsure(Span::new(from.0, old.start), Span::new(from.1, new.start)), hunks);
            self.align_units(sides, twins, depth + 1, hunks);
            from = (old.end, new.end);
        }
        self.align_flat(Hunk::unsure(Span::new(from.0, region.old.end), Span::new(from.1, region.new.end)), hunks);
    }

    fn align_moved(&mut self, sides: &[Side; 2], moved: Twins, depth: usize) {
        // The first hunk stands for all that is above, so that lines are carried through the others as usual.
        let mut hunks = vec![Hunk::unsure(Span::new(0, moved.lines.old.start), Span::new(0, moved.lines.new.start))];
        self.align_units(sides, moved, depth, &mut hunks);
        let hunks = join_bracketed(&self.lines, &hunks[1..]);
        self.moves.extend(kept_runs(moved.lines, &hunks));
        let is_restyled = |hunk: &Hunk| hunk.kind == Kind::Reformatted && !hunk.old.is_empty() && !hunk.new.is_empty();
        self.moves.extend(hunks.into_iter().filter(is_restyled));
        self.lines.set_aside(moved.lines);
    }

    /// Aligns a region by its lines and tokens, whatever units it holds.
    fn align_flat(&mut self, region: Hunk, hunks: &mut Vec<Hunk>) {
        if self.align_if_reformatted(region, hunks) {
            return;
        }
        let first = hunks.len();
        for (gap, pairs) in self.lines.gaps(region, &mut self.fuel) {
            match &mut self.blocks {
                Some(blocks) if !only_adds_or_removes(self.lines.old, self.lines.new, gap) => {
                    blocks.align(&self.lines, gap, &pairs, &mut self.fuel, hunks);
                }
                _ => hunks.extend(between(gap, &pairs)),
            }
        }
        let held = self.hold_to_landmarks(region, &hunks[first..]);
        hunks.splice(first.., held);
    }

    /// Takes back the pairs of a region that its landmarks speak against, and notes the moves that they show.
    fn hold_to_landmarks(&mut self, region: Hunk, hunks: &[Hunk]) -> Vec<Hunk> {
        let landmarks = Landmarks::new(&self.lines, region, hunks);
        let hunks = landmarks.enforce(hunks);
        for moved in landmarks.moved(&self.lines, &hunks) {
            if self.lines.old.slice(moved.old) == self.lines.new.slice(moved.new) {
                self.moves.push(Hunk { kind: Kind::Exact, ..moved });
            } else if self.blocks.as_ref().is_some_and(|blocks| blocks.have_same_tokens(moved.old, moved.new)) {
                self.moves.push(Hunk { kind: Kind::Reformatted, ..moved });
            }
        }
        hunks
    }
}
