//! The pairs on which every longest common subsequence agrees.
//!
//! Diff libraries return one alignment out of the equally good ones, and following a line needs to know whether the
//! others differ. So this is Myers's search, traced back twice.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashMapExt, HashSet};

/// An index into each of two sequences.
pub(crate) type Pair = (usize, usize);

/// The most insertions and deletions that one search looks for. Its memory is the square of this.
const MAX_DISTANCE: usize = 1500;

/// The work that a diff may still do. It stands in for a deadline, and gives the same result on every run.
pub(super) struct Fuel(usize);

impl Fuel {
    pub fn for_size(items: usize) -> Self {
        Self(6_000_000 + 64 * items)
    }

    /// Takes out one part in `parts`, for work that can be done without.
    pub fn part(&mut self, parts: usize) -> Self {
        let part = self.0 / parts;
        self.0 -= part;
        Self(part)
    }

    fn burn(&mut self, work: usize) -> Option<()> {
        self.0 = self.0.saturating_sub(work);
        (self.0 > 0).then_some(())
    }
}

/// The certain pairs of two sequences. Where they differ too much for a full search, it falls back on items that are
/// unique in both, and then on pairing nothing.
pub(super) fn certain_pairs(a: &[u64], b: &[u64], fuel: &mut Fuel) -> Vec<Pair> {
    agreed(a, b, fuel).unwrap_or_else(|| {
        let (mut pairs, mut from) = (Vec::new(), (0, 0));
        for (i, j) in increasing(&unique_pairs(a, b)).into_iter().chain([(a.len(), b.len())]) {
            if (i - from.0, j - from.1) != (a.len(), b.len()) {
                let gap = agreed(&a[from.0..i], &b[from.1..j], fuel).unwrap_or_default();
                pairs.extend(gap.into_iter().map(|(x, y)| (from.0 + x, from.1 + y)));
            }
            pairs.push((i, j));
            from = (i + 1, j + 1);
        }
        pairs.pop();
        pairs
    })
}

/// The items that stand once in each sequence, in the order of the first.
pub(super) fn unique_pairs(a: &[u64], b: &[u64]) -> Vec<Pair> {
    const NOWHERE: u32 = u32::MAX;
    const REPEATED: u32 = u32::MAX - 1;
    let mut places: HashMap<u64, (bool, u32)> = HashMap::with_capacity(a.len());
    for &item in a {
        places.entry(item).and_modify(|(once, _)| *once = false).or_insert((true, NOWHERE));
    }
    for (j, item) in b.iter().enumerate() {
        if let Some((_, place)) = places.get_mut(item) {
            *place = if *place == NOWHERE { j as u32 } else { REPEATED };
        }
    }
    let unique = |(i, item)| Some(places[item]).filter(|&(once, j)| once && j < REPEATED).map(|(_, j)| (i, j as usize));
    a.iter().enumerate().filter_map(unique).collect()
}

/// A longest run of the pairs that is in order on both sides.
pub(crate) fn increasing(pairs: &[Pair]) -> Vec<Pair> {
    let (mut tails, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (n, &(_, j)) in pairs.iter().enumerate() {
        let len = match tails.last() {
            Some(&last) if pairs[last].1 < j => tails.len(),
            _ => tails.partition_point(|&tail| pairs[tail].1 < j),
        };
        previous.push(len.checked_sub(1).map(|shorter| tails[shorter]));
        match tails.get_mut(len) {
            Some(tail) => *tail = n,
            None => tails.push(n),
        }
    }
    let mut run: Vec<Pair> = std::iter::successors(tails.last().copied(), |&n| previous[n]).map(|n| pairs[n]).collect();
    run.reverse();
    run
}

/// Which items make up the heaviest run that is in order. Each is its place in the other sequence, and its weight.
pub(super) fn heaviest_in_order(items: &[(usize, usize)]) -> Vec<bool> {
    // For each place at which a run ends: its weight and its last item. A later end is kept only if it weighs more.
    let (mut ends, mut previous) = (BTreeMap::<usize, (usize, usize)>::new(), Vec::with_capacity(items.len()));
    for (n, &(place, weight)) in items.iter().enumerate() {
        let before = ends.range(..place).next_back().map(|(_, &run)| run);
        let total = weight + before.map_or(0, |(weight, _)| weight);
        previous.push(before.map(|(_, last)| last));
        while let Some((&lighter, _)) = ends.range(place..).next().filter(|(_, run)| run.0 <= total) {
            ends.remove(&lighter);
        }
        ends.insert(place, (total, n));
    }
    let mut chosen = vec![false; items.len()];
    for n in std::iter::successors(ends.last_key_value().map(|(_, run)| run.1), |&n| previous[n]) {
        chosen[n] = true;
    }
    chosen
}

/// The certain pairs, if a full search is within reach.
pub(super) fn agreed(a: &[u64], b: &[u64], fuel: &mut Fuel) -> Option<Vec<Pair>> {
    if a == b {
        return Some((0..a.len()).map(|n| (n, n)).collect());
    }
    // Items that the other side lacks are in no common subsequence, and without them a rewrite costs nothing.
    let shared = |ours: &[u64], theirs: &[u64]| -> (Vec<usize>, Vec<u64>) {
        let theirs: HashSet<u64> = theirs.iter().copied().collect();
        ours.iter().copied().enumerate().filter(|(_, item)| theirs.contains(item)).unzip()
    };
    let ((a_index, a), (b_index, b)) = (shared(a, b), shared(b, a));
    let [one, other] = match earliest_and_latest(&a, &b) {
        Some(paths) => paths,
        None => {
            let search = Search::run(&a, &b, fuel)?;
            [Side::A, Side::B].map(|side| search.trace(side))
        }
    };
    // Every best path lies between the two outermost ones, so what those share, all share.
    let both = one.into_iter().zip(other).filter(|(x, y)| x == y);
    Some(both.map(|((i, j), _)| (a_index[i], b_index[j])).collect())
}

/// The outermost alignments of a pure insertion or deletion, which need no search however long it is.
fn earliest_and_latest(a: &[u64], b: &[u64]) -> Option<[Vec<Pair>; 2]> {
    if a.len() > b.len() {
        return Some(earliest_and_latest(b, a)?.map(|path| path.into_iter().map(|(j, i)| (i, j)).collect()));
    }
    let (mut forward, mut backward) = (0..b.len(), (0..b.len()).rev());
    let earliest: Option<Vec<Pair>> = (0..a.len()).map(|i| Some((i, forward.find(|&j| a[i] == b[j])?))).collect();
    let earliest = earliest?;
    let latest: Option<Vec<Pair>> = (0..a.len()).rev().map(|i| Some((i, backward.find(|&j| a[i] == b[j])?))).collect();
    Some([earliest, latest?.into_iter().rev().collect()])
}

#[derive(Clone, Copy)]
enum Side {
    A,
    B,
}

struct Search<'a> {
    a: &'a [u64],
    b: &'a [u64],
    distance: usize,
    /// For each distance `d`, and each `n` up to `d`: how far into `a` a path gets with `n` deletions.
    reach: Vec<u32>,
}

impl<'a> Search<'a> {
    fn run(a: &'a [u64], b: &'a [u64], fuel: &mut Fuel) -> Option<Self> {
        (a.len().abs_diff(b.len()) <= MAX_DISTANCE).then_some(())?;
        let mut search = Self { a, b, distance: 0, reach: Vec::new() };
        for distance in 0..=MAX_DISTANCE {
            let (mut work, mut done) = (0, false);
            for deletions in 0..=distance {
                let earlier = |n| search.reach_at(distance.wrapping_sub(1), n);
                let start = earlier(deletions).max(earlier(deletions.wrapping_sub(1)).map(|i| i + 1)).unwrap_or(0);
                let (mut i, mut j) = (start, start + distance - 2 * deletions);
                while i < a.len() && j < b.len() && a[i] == b[j] {
                    (i, j) = (i + 1, j + 1);
                }
                work += 1 + i - start;
                done |= i >= a.len() && j >= b.len();
                search.reach.push(i as u32);
            }
            if done {
                return Some(Self { distance, ..search });
            }
            fuel.burn(work)?;
        }
        None
    }

    fn reach_at(&self, distance: usize, deletions: usize) -> Option<usize> {
        (distance != usize::MAX && deletions <= distance)
            .then(|| self.reach[distance * (distance + 1) / 2 + deletions] as usize)
    }

    /// Whether `distance` edits turn `a[..i]` into `b[..j]`.
    fn within(&self, i: usize, j: usize, distance: usize) -> bool {
        let deletions = (distance + i).checked_sub(j).map(|twice| twice / 2);
        deletions.and_then(|deletions| self.reach_at(distance, deletions)).is_some_and(|reach| reach >= i)
    }

    /// The best path that, going backwards, skips items of one side whenever it can.
    fn trace(&self, side: Side) -> Vec<Pair> {
        let (mut i, mut j, mut distance, mut pairs) = (self.a.len(), self.b.len(), self.distance, Vec::new());
        while i > 0 && j > 0 {
            let (preferred, other) = match side {
                Side::A => ((i - 1, j), (i, j - 1)),
                Side::B => ((i, j - 1), (i - 1, j)),
            };
            if distance > 0 && self.within(preferred.0, preferred.1, distance - 1) {
                ((i, j), distance) = (preferred, distance - 1);
            } else if self.a[i - 1] == self.b[j - 1] {
                (i, j) = (i - 1, j - 1);
                pairs.push((i, j));
            } else {
                ((i, j), distance) = (other, distance - 1);
            }
        }
        pairs.reverse();
        pairs
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn longest(a: &[u64], b: &[u64], banned: Option<Pair>) -> usize {
        let mut table = vec![vec![0; b.len() + 1]; a.len() + 1];
        for (i, j) in (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j))) {
            let paired = table[i][j] + usize::from(a[i] == b[j] && banned != Some((i, j)));
            table[i + 1][j + 1] = paired.max(table[i][j + 1]).max(table[i + 1][j]);
        }
        table[a.len()][b.len()]
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(1000))]

        #[test]
        fn a_pair_is_certain_exactly_when_no_best_alignment_does_without_it(
            a in prop::collection::vec(0..4u64, 0..10),
            b in prop::collection::vec(0..4u64, 0..10),
        ) {
            let all = (0..a.len()).flat_map(|i| (0..b.len()).map(move |j| (i, j)));
            let needed: Vec<Pair> = all.filter(|&pair| longest(&a, &b, Some(pair)) < longest(&a, &b, None)).collect();
            prop_assert_eq!(certain_pairs(&a, &b, &mut Fuel::for_size(20)), needed);
        }
    }

    #[test]
    fn without_fuel_only_unique_items_are_paired() {
        assert_eq!(certain_pairs(&[1, 1, 2, 2, 7, 3, 3, 4], &[2, 2, 1, 1, 7, 4, 4, 3], &mut Fuel(0)), [(4, 4)]);
    }
}
