//! Pairs the definitions and statements of two versions, wherever they stand among their siblings.
//!
//! A unit is a definition with its decorators and doc comment, or else a line with all that hangs on it: deeper lines,
//! and those up to the brackets that it opens.

use std::cell::OnceCell;
use std::ops::Range;

use foldhash::HashMap;

use super::hunk::Hunk;
use super::lcs::unique_pairs;
use crate::syntax::{Definition, Role, Syntax, key};
use crate::text::{BLANKS, indentation, is_blank};
use crate::{Lines, Span};

/// A statement whose rarest token stands at more places than this is not looked for.
const MAX_PLACES: usize = 64;

/// The two versions of one unit.
#[derive(Clone, Copy)]
pub(super) struct Twins {
    pub lines: Hunk,
    /// Where its inner units start in each version.
    bodies: [usize; 2],
    /// It is a definition or has several lines, so it is aligned by itself even if it has not moved.
    pub is_block: bool,
}

impl Twins {
    pub fn whole(lines: Hunk) -> Self {
        Self { lines, bodies: [lines.old.start, lines.new.start], is_block: true }
    }
}

#[derive(Clone, Copy)]
struct Unit<'a> {
    lines: Span,
    heading: usize,
    name: Option<&'a str>,
}

/// What two units can be recognised by, from the surest on.
#[derive(Clone, Copy)]
enum Mark {
    AllTokens,
    Name,
    Heading,
}

/// What counts as a unit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kinds {
    Definitions,
    DefinitionsAndStatements,
}

/// One version.
pub(super) struct Side<'a> {
    lines: &'a Lines,
    syntax: &'a Syntax,
    kinds: Kinds,
    /// The outermost definition that starts on a line.
    definitions: HashMap<usize, &'a Definition>,
    /// For each line, the last line with a bracket that closes one of its own.
    closed_at: Vec<u32>,
    /// Each token's key and index, in order.
    by_key: OnceCell<Vec<(u64, u32)>>,
}

impl<'a> Side<'a> {
    pub fn new(lines: &'a Lines, syntax: &'a Syntax, kinds: Kinds) -> Self {
        let definitions = syntax.definitions.all().iter().rev().map(|one| (one.lines.start, one)).collect();
        let (tokens, mut closed_at) = (&syntax.tokens.all, vec![0; lines.len()]);
        for token in tokens.iter().filter(|_| syntax.tokens.balanced) {
            if let Role::Closer(opener) = token.role {
                closed_at[tokens[opener as usize].line()] = token.line() as u32;
            }
        }
        Self { lines, syntax, kinds, definitions, closed_at, by_key: OnceCell::new() }
    }

    fn units(&self, within: Span) -> Vec<Unit<'a>> {
        let (mut units, mut line) = (Vec::new(), within.start);
        while line < within.end {
            let unit = match self.definitions.get(&line).filter(|one| one.lines.end <= within.end) {
                Some(one) => {
                    Unit { lines: Span::new(line, one.lines.end), heading: one.heading, name: Some(&one.name) }
                }
                None if self.kinds == Kinds::Definitions || self.starts_nothing(line) => {
                    line += 1;
                    continue;
                }
                None => Unit { lines: self.statement(line, within.end), heading: line, name: None },
            };
            units.push(unit);
            line = unit.lines.end.max(line + 1);
        }
        units
    }

    fn starts_nothing(&self, line: usize) -> bool {
        self.syntax.tokens.on(Span::line(line)).is_empty() || self.starts_with_closer(line)
    }

    fn starts_with_closer(&self, line: usize) -> bool {
        self.lines.line(line).trim_start_matches(BLANKS).starts_with([')', ']', '}'])
    }

    fn statement(&self, first: usize, limit: usize) -> Span {
        let depth = |line| indentation(self.lines.line(line)).len();
        let (mut last, mut open_until) = (first, self.closed_at[first] as usize);
        for line in (first + 1..limit).filter(|&line| !is_blank(self.lines.line(line))) {
            let closes = depth(line) == depth(first) && last > first && self.starts_with_closer(line);
            if line > open_until && depth(line) <= depth(first) && !closes {
                break;
            }
            (last, open_until) = (line, open_until.max(self.closed_at[line] as usize));
        }
        Span::new(first, last + 1)
    }

    fn tokens(&self, unit: &Unit, mark: Mark) -> Range<usize> {
        self.syntax.tokens.on(if matches!(mark, Mark::Heading) { Span::line(unit.heading) } else { unit.lines })
    }

    fn key(&self, unit: &Unit, mark: Mark) -> Option<u64> {
        match mark {
            Mark::Name => unit.name.map(key),
            _ => self.syntax.tokens.keys(self.tokens(unit, mark)).reduce(|so_far, next| key((so_far, next))),
        }
    }

    /// Whether a unit is the only one of its kind in `within`. Which statements start a line is a matter of layout, so
    /// their tokens are looked for everywhere but in other definitions.
    fn stands_once(&self, unit: &Unit, mark: Mark, within: Span) -> bool {
        if unit.name.is_some() {
            return true;
        }
        let (tokens, definitions) = (&self.syntax.tokens, &self.syntax.definitions);
        let by_key = self.by_key.get_or_init(|| {
            let mut by_key: Vec<(u64, u32)> = tokens.all.iter().map(|token| token.key).zip(0..).collect();
            by_key.sort_unstable();
            by_key
        });
        let (own, bounds) = (self.tokens(unit, mark), tokens.on(within));
        let places_of = |n: usize| {
            let rank = |index: usize| by_key.partition_point(|&place| place < (tokens.all[n].key, index as u32));
            (n - own.start, &by_key[rank(bounds.start)..rank(bounds.end)])
        };
        let rarest = own.clone().take(MAX_PLACES).map(places_of).min_by_key(|(_, places)| places.len());
        let Some((offset, places)) = rarest.filter(|(_, places)| places.len() <= MAX_PLACES) else { return false };
        let starts = places.iter().filter_map(|&(_, index)| (index as usize).checked_sub(offset));
        !starts.filter(|&start| start != own.start && start + own.len() <= bounds.end).any(|start| {
            tokens.keys(start..start + own.len()).eq(tokens.keys(own.clone()))
                && definitions.at(tokens.all[start].line()) == definitions.at(unit.heading)
        })
    }
}

/// The units directly inside `outer` that are in both versions, in the order of the old.
pub(super) fn pair(sides: &[Side; 2], outer: Twins) -> Vec<Twins> {
    let bodies = [Span::new(outer.bodies[0], outer.lines.old.end), Span::new(outer.bodies[1], outer.lines.new.end)];
    let mut open = [0, 1].map(|side| sides[side].units(bodies[side]).into_iter().map(Some).collect::<Vec<_>>());
    let mut twins = Vec::new();
    for mark in [Mark::AllTokens, Mark::Name, Mark::Heading] {
        let [(old_index, old_keys), (new_index, new_keys)] = [0, 1].map(|side| -> (Vec<usize>, Vec<u64>) {
            let units = open[side].iter().enumerate();
            units.filter_map(|(n, unit)| Some((n, sides[side].key(unit.as_ref()?, mark)?))).unzip()
        });
        for (x, y) in unique_pairs(&old_keys, &new_keys) {
            let (i, j) = (old_index[x], new_index[y]);
            let (Some(old), Some(new)) = (open[0][i], open[1][j]) else { continue };
            if sides[0].stands_once(&old, mark, bodies[0]) && sides[1].stands_once(&new, mark, bodies[1]) {
                let is_block = old.name.is_some() || old.lines.len() > 1 || new.lines.len() > 1;
                let bodies = [old, new].map(|unit| (unit.heading + 1).min(unit.lines.end));
                twins.push(Twins { lines: Hunk::unsure(old.lines, new.lines), bodies, is_block });
                (open[0][i], open[1][j]) = (None, None);
            }
        }
    }
    twins.sort_unstable_by_key(|twins| twins.lines.old);
    twins
}

/// Whether a name that both versions define is defined more often in one of them.
pub(super) fn repeat_a_name(old: &Syntax, new: &Syntax) -> bool {
    let mut counts: HashMap<&str, [usize; 2]> = HashMap::default();
    for (side, syntax) in [old, new].into_iter().enumerate() {
        for definition in syntax.definitions.all() {
            counts.entry(&definition.name).or_default()[side] += 1;
        }
    }
    counts.values().any(|&[before, after]| before > 0 && after > 0 && before != after)
}
