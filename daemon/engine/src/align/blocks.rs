//! Aligns lines by their tokens, to find the smallest blocks in which only formatting changed.

use std::ops::Range;

use foldhash::HashMap;

use super::hunk::{Fate, Hunk, Kind, between, fate};
use super::lcs::{Fuel, Pair, certain_pairs};
use super::lines::LineKeys;
use crate::Span;
use crate::syntax::{Role, Token, Tokens};
use crate::text::{is_blank, open_brackets};

pub(super) struct Blocks<'a> {
    old: &'a Tokens,
    new: &'a Tokens,
    /// For each old token that was paired in some gap, the new one.
    partners: Vec<Option<u32>>,
    /// For each new opener, its closer.
    closers: HashMap<usize, usize>,
}

impl<'a> Blocks<'a> {
    pub fn new(old: &'a Tokens, new: &'a Tokens) -> Self {
        let closers = new.all.iter().enumerate().filter_map(|(n, token)| Some((opener_of(token)?, n))).collect();
        Self { partners: vec![None; old.all.len()], old, new, closers }
    }

    pub fn have_same_tokens(&self, old: Span, new: Span) -> bool {
        let (before, after) = (self.old.on(old), self.new.on(new));
        before.len() == after.len() && self.old.keys(before).eq(self.new.keys(after))
    }

    /// Adds the hunks of one gap to those of the gaps before it. `by_lines` are its certain pairs of whole lines.
    pub fn align(&mut self, lines: &LineKeys, gap: Hunk, by_lines: &[Pair], fuel: &mut Fuel, hunks: &mut Vec<Hunk>) {
        let pairs = self.pair_tokens(lines, gap, fuel, hunks);
        let mut cuts = vec![(gap.old.start, gap.new.start)];
        for &(i, j) in &pairs {
            let (a, b) = (&self.old.all, &self.new.all);
            let borders =
                |all: &[Token], n: usize, other: usize| all.get(other).is_none_or(|t| t.line() != all[n].line());
            if borders(a, i, i.wrapping_sub(1)) && borders(b, j, j.wrapping_sub(1)) {
                cuts.push((a[i].line(), b[j].line()));
            }
            if borders(a, i, i + 1) && borders(b, j, j + 1) {
                cuts.push((a[i].line() + 1, b[j].line() + 1));
            }
        }
        cuts.push((gap.old.end, gap.new.end));
        cuts.dedup();

        let paired = |tokens: Range<usize>, side: fn(&Pair) -> usize| {
            pairs.partition_point(|pair| side(pair) < tokens.end)
                - pairs.partition_point(|pair| side(pair) < tokens.start)
        };
        for cut in cuts.windows(2) {
            let (old, new) = (Span::new(cut[0].0, cut[1].0), Span::new(cut[0].1, cut[1].1));
            let (before, after) = (self.old.on(old), self.new.on(new));
            if before.len() == after.len() && paired(before.clone(), |pair| pair.0) == before.len() {
                hunks.extend(reformatted(lines, old, new));
                continue;
            }
            // Lines can tell apart by their indentation what tokens cannot. They count unless the tokens disagree.
            let inside = by_lines[by_lines.partition_point(|&(i, _)| i < old.start)..].iter().copied();
            let agreed = inside.take_while(|&(i, _)| i < old.end).filter(|&(i, j)| {
                let (ours, theirs) = (self.old.on(Span::line(i)), self.new.on(Span::line(j)));
                let mut partners = self.partners[ours.clone()].iter().flatten();
                new.has(j)
                    && partners.all(|&partner| theirs.contains(&(partner as usize)))
                    && paired(ours, |pair| pair.0) == paired(theirs, |pair| pair.1)
            });
            hunks.extend(between(Hunk { old, new, kind: Kind::Unsure }, &agreed.collect::<Vec<_>>()));
        }
    }

    fn pair_tokens(&mut self, lines: &LineKeys, gap: Hunk, fuel: &mut Fuel, earlier: &[Hunk]) -> Vec<Pair> {
        let (before, after) = (self.old.on(gap.old), self.new.on(gap.new));
        let holds_a_move = gap.old.range().any(|line| lines.is_set_aside(0, line));
        if !holds_a_move && self.have_same_tokens(gap.old, gap.new) {
            return self.noted(before.zip(after).collect());
        }
        // One `}` is like the next, so a closer goes where its opener goes.
        let by_opener = self.old.balanced && self.new.balanced;
        let searched = |side, tokens: &Tokens, range: Range<usize>| -> (Vec<usize>, Vec<u64>) {
            let kept = range.filter(|&n| !by_opener || opener_of(&tokens.all[n]).is_none());
            let kept = kept.filter(|&n| !lines.is_set_aside(side, tokens.all[n].line()));
            kept.map(|n| (n, tokens.all[n].key)).unzip()
        };
        let ((a_index, a), (b_index, b)) =
            (searched(0, self.old, before.clone()), searched(1, self.new, after.clone()));
        let found =
            self.noted(certain_pairs(&a, &b, fuel).into_iter().map(|(x, y)| (a_index[x], b_index[y])).collect());
        if !by_opener {
            return found;
        }
        let (mut pairs, mut from) = (Vec::with_capacity(before.len()), (before.start, after.start));
        for (i, j) in found.into_iter().chain([(before.end, after.end)]) {
            for closer in (from.0..i).filter(|&n| !lines.is_set_aside(0, self.old.all[n].line())) {
                let partner = self.closer_partner(closer, gap, earlier).filter(|partner| (from.1..j).contains(partner));
                if let Some(partner) = partner {
                    pairs.push((closer, partner));
                    from.1 = partner + 1;
                }
            }
            pairs.push((i, j));
            from = (i + 1, j + 1);
        }
        pairs.pop();
        self.noted(pairs)
    }

    fn noted(&mut self, pairs: Vec<Pair>) -> Vec<Pair> {
        pairs.iter().for_each(|&(i, j)| self.partners[i] = Some(j as u32));
        pairs
    }

    fn closer_partner(&self, closer: usize, gap: Hunk, earlier: &[Hunk]) -> Option<usize> {
        let opener = opener_of(&self.old.all[closer])?;
        let line = self.old.all[opener].line();
        let partner = match (self.partners[opener], fate(earlier, line)) {
            (Some(partner), _) => partner as usize,
            (None, Fate::Kept(now)) if line < gap.old.start => {
                self.new.on(Span::line(now)).start + opener - self.old.on(Span::line(line)).start
            }
            _ => return None,
        };
        self.closers.get(&partner).copied().filter(|&found| self.new.all[found].key == self.old.all[closer].key)
    }
}

/// The hunk for lines with the same tokens, unless their text is the same too. Blank lines at its ends are left out
/// if none came or went.
fn reformatted(lines: &LineKeys, mut old: Span, mut new: Span) -> Option<Hunk> {
    if lines.old.slice(old) == lines.new.slice(new) {
        return None;
    }
    let blanks = |text: &str| text.lines().filter(|line| is_blank(line)).count();
    if blanks(lines.old.slice(old)) == blanks(lines.new.slice(new)) {
        let stays = |&(i, j): &Pair| is_blank(lines.old.line(i)) && lines.old.line(i) == lines.new.line(j);
        let above = old.range().zip(new.range()).take_while(stays).count();
        (old.start, new.start) = (old.start + above, new.start + above);
        let below = old.range().rev().zip(new.range().rev()).take_while(stays).count();
        (old.end, new.end) = (old.end - below, new.end - below);
    }
    Some(Hunk { old, new, kind: Kind::Reformatted })
}

/// Joins the block in which a formatter added or dropped an opening bracket with those up to its closing one, so that
/// each block makes sense without the others. A real change between them leaves them apart.
pub(super) fn join_bracketed(lines: &LineKeys, hunks: &[Hunk]) -> Vec<Hunk> {
    let (mut joined, mut first, mut open) = (Vec::<Hunk>::with_capacity(hunks.len()), 0, 0);
    for &hunk in hunks {
        if open == 0 {
            first = joined.len();
        }
        joined.push(hunk);
        if hunk.kind != Kind::Reformatted {
            open = 0;
            continue;
        }
        let count = |text| open_brackets(text).iter().sum::<isize>();
        open += count(lines.new.slice(hunk.new)) - count(lines.old.slice(hunk.old));
        if open == 0 {
            joined.truncate(first + 1);
            (joined[first].old.end, joined[first].new.end) = (hunk.old.end, hunk.new.end);
        }
    }
    joined
}

fn opener_of(token: &Token) -> Option<usize> {
    match token.role {
        Role::Closer(opener) => Some(opener as usize),
        _ => None,
    }
}
