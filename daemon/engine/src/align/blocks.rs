//! Aligns lines by their tokens, to find the smallest blocks in which only formatting changed.

use std::ops::Range;

use foldhash::HashMap;

use super::lcs::{Fuel, Pair, certain_pairs};
use super::{Fate, Hunk, Kind, between, fate};
use crate::syntax::{Language, Role, Token, Tokens};
use crate::{Lines, Span};

pub(super) struct Blocks<'a> {
    lines: (&'a Lines, &'a Lines),
    old: Tokens,
    new: Tokens,
    /// For each old token that was paired in some gap, the new one.
    partners: Vec<Option<u32>>,
    /// For each new opener, its closer.
    closers: HashMap<usize, usize>,
}

impl<'a> Blocks<'a> {
    pub fn new(old: &'a Lines, new: &'a Lines, language: Language) -> Self {
        let (lines, old, new) = ((old, new), Tokens::of(old, language), Tokens::of(new, language));
        let closers = new.all.iter().enumerate().filter_map(|(n, token)| Some((opener_of(token)?, n))).collect();
        Self { lines, partners: vec![None; old.all.len()], old, new, closers }
    }

    /// Adds the hunks of one gap to those of the gaps before it. `by_lines` are its certain pairs of whole lines.
    pub fn align(&mut self, gap: Hunk, by_lines: &[Pair], fuel: &mut Fuel, hunks: &mut Vec<Hunk>) {
        let pairs = self.pair_tokens(gap, fuel, hunks);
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
            let same_text = self.lines.0.slice(old) == self.lines.1.slice(new);
            if before.len() == after.len() && paired(before.clone(), |pair| pair.0) == before.len() {
                hunks.extend((!same_text).then_some(Hunk { old, new, kind: Kind::Reformatted }));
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

    fn pair_tokens(&mut self, gap: Hunk, fuel: &mut Fuel, earlier: &[Hunk]) -> Vec<Pair> {
        let (before, after) = (self.old.on(gap.old), self.new.on(gap.new));
        if self.old.keys(before.clone()).eq(self.new.keys(after.clone())) {
            return self.noted(before.zip(after).collect());
        }
        // One `}` is like the next, so a closer goes where its opener goes.
        let by_opener = self.old.balanced && self.new.balanced;
        let searched = |tokens: &Tokens, range: Range<usize>| -> (Vec<usize>, Vec<u64>) {
            let kept = range.filter(|&n| !by_opener || opener_of(&tokens.all[n]).is_none());
            kept.map(|n| (n, tokens.all[n].key)).unzip()
        };
        let ((a_index, a), (b_index, b)) = (searched(&self.old, before.clone()), searched(&self.new, after.clone()));
        let found =
            self.noted(certain_pairs(&a, &b, fuel).into_iter().map(|(x, y)| (a_index[x], b_index[y])).collect());
        if !by_opener {
            return found;
        }
        let (mut pairs, mut from) = (Vec::with_capacity(before.len()), (before.start, after.start));
        for (i, j) in found.into_iter().chain([(before.end, after.end)]) {
            for closer in from.0..i {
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

fn opener_of(token: &Token) -> Option<usize> {
    match token.role {
        Role::Closer(opener) => Some(opener as usize),
        _ => None,
    }
}
