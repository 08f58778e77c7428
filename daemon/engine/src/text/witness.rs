//! Witnesses: a digest of a line and of the smallest window around it that no other line has.

use std::fmt;
use std::hash::Hash;
use std::io::Write;

use foldhash::{HashMap, HashMapExt};

use crate::{Lines, Span};

const MIN_RADIUS: usize = 5;
const MAX_RADIUS: usize = 64;
const SHORT_DIGITS: u32 = 6;
const ALL_DIGITS: u32 = 16;

/// `h9f7fe0`: names a line from the live file alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The first 16 hex digits of the hash. Those that were not written are zero in a parsed witness.
    digest: u64,
    digits: u32,
}

impl Witness {
    fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self { digest: u64::from_be_bytes(std::array::from_fn(|n| hash.as_bytes()[n])), digits: SHORT_DIGITS }
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let hex = text.strip_prefix('h').filter(|hex| hex.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let digits = u32::try_from(hex.len()).ok().filter(|n| (SHORT_DIGITS..=ALL_DIGITS).contains(n))?;
        Some(Self { digest: u64::from_str_radix(hex, 16).ok()? << (4 * (ALL_DIGITS - digits)), digits })
    }

    fn prefix(self, digits: u32) -> u64 {
        self.digest >> (4 * (ALL_DIGITS - digits))
    }

    /// The one line that this names. A witness that was lengthened still works once its rival has gone.
    pub(crate) fn find(self, all: &[Self]) -> Option<usize> {
        let mut lines = (0..all.len()).filter(|&line| all[line].prefix(self.digits) == self.prefix(self.digits));
        lines.next().filter(|_| lines.next().is_none())
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "h{:01$x}", self.prefix(self.digits), self.digits as usize)
    }
}

/// `h` and six hex digits.
type LineHash = [u8; 7];

fn line_hash(line: &str) -> LineHash {
    let hex = blake3::hash(line.trim_end().as_bytes()).to_hex();
    std::array::from_fn(|n| if n == 0 { b'h' } else { hex.as_bytes()[n - 1] })
}

/// The witness of every line.
pub(crate) fn witnesses(lines: &Lines) -> Vec<Witness> {
    let hashes: Vec<LineHash> = lines.iter().map(line_hash).collect();
    let mut input = Vec::new();
    let digests = radii(&hashes).into_iter().enumerate().map(|(line, unique_at)| {
        let radius = unique_at.unwrap_or(MAX_RADIUS);
        let window = Span::line(line).widened(radius, hashes.len());
        input.clear();
        // Writing to a vector cannot fail.
        let _ = write!(input, "{radius}:{}:", line - window.start);
        if unique_at.is_none() {
            let _ = write!(input, "{line}:");
        }
        input.extend(hashes[window.range()].as_flattened());
        Witness::of(&input)
    });
    let mut all: Vec<Witness> = digests.collect();
    lengthen_collisions(&mut all);
    all
}

/// The radius at which each line's window is unique, by partition refinement.
fn radii(hashes: &[LineHash]) -> Vec<Option<usize>> {
    let mut radii = vec![None; hashes.len()];
    let everyone = (0..hashes.len()).map(|line| {
        let window = Span::line(line).widened(MIN_RADIUS, hashes.len());
        (line, (line - window.start, &hashes[window.range()]))
    });
    let mut crowded = split(everyone, |line| radii[line] = Some(MIN_RADIUS));
    for radius in MIN_RADIUS + 1..=MAX_RADIUS {
        let edges = |line: usize| (line.checked_sub(radius).map(|left| hashes[left]), hashes.get(line + radius));
        let keyed = crowded.into_iter().map(|(line, class)| (line, (class, edges(line))));
        crowded = split(keyed, |line| radii[line] = Some(radius));
    }
    radii
}

/// Groups lines by key, reports those that are alone, and returns the others with their group.
fn split<K: Hash + Eq>(keyed: impl Iterator<Item = (usize, K)>, mut alone: impl FnMut(usize)) -> Vec<(usize, usize)> {
    let (mut classes, mut sizes) = (HashMap::new(), Vec::new());
    let classed = keyed.map(|(line, key)| {
        let class = *classes.entry(key).or_insert_with(|| {
            sizes.push(0);
            sizes.len() - 1
        });
        sizes[class] += 1;
        (line, class)
    });
    let mut classed: Vec<_> = classed.collect();
    classed.retain(|&(line, class)| {
        if sizes[class] == 1 {
            alone(line);
        }
        sizes[class] > 1
    });
    classed
}

fn lengthen_collisions(all: &mut [Witness]) {
    let mut sorted: Vec<(u64, usize)> = all.iter().map(|witness| witness.digest).zip(0..).collect();
    sorted.sort_unstable();
    for pair in sorted.windows(2) {
        let needed = ((pair[0].0 ^ pair[1].0).leading_zeros() / 4 + 1).min(ALL_DIGITS);
        for &(_, line) in pair {
            all[line].digits = all[line].digits.max(needed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    fn of(body: &str) -> Vec<Witness> {
        witnesses(&Lines::from_body(body.to_owned()))
    }

    #[test]
    fn a_witness_follows_the_published_formula() {
        assert_eq!(&line_hash(" \t"), b"haf1349");
        let expected = blake3::hash(b"5:1:haf1349haf1349").to_hex();
        assert_eq!(of("\n\n")[1].to_string(), format!("h{}", &expected[..6]));
    }

    #[test]
    fn every_line_gets_its_own_even_in_long_runs_and_among_collisions() {
        let body: String = (0..12_000).map(|n| if n < 400 { "same\n".to_owned() } else { format!("{n}\n") }).collect();
        let all = of(&body);
        assert_eq!(all.iter().map(Witness::to_string).collect::<HashSet<_>>().len(), all.len());
        let long = all.iter().position(|witness| witness.digits > SHORT_DIGITS).expect("this many lines collide");
        assert_eq!(Witness::parse(&all[long].to_string()).unwrap().find(&all), Some(long));
        assert_eq!(Witness::parse(&all[long].to_string()[..7]).unwrap().find(&all), None);
    }

    proptest! {
        #[test]
        fn refinement_finds_the_smallest_unique_window(lines in prop::collection::vec(prop::bool::weighted(0.1), 0..60)) {
            let hashes: Vec<LineHash> = lines.iter().map(|&odd| [u8::from(odd); 7]).collect();
            let window = |line: usize, radius| {
                let span = Span::line(line).widened(radius, hashes.len());
                (line - span.start, &hashes[span.range()])
            };
            let unique = |line, radius| (0..hashes.len()).all(|n| n == line || window(n, radius) != window(line, radius));
            let naive = (0..hashes.len()).map(|line| (MIN_RADIUS..=MAX_RADIUS).find(|&radius| unique(line, radius)));
            prop_assert_eq!(radii(&hashes), naive.collect::<Vec<_>>());
        }
    }
}
