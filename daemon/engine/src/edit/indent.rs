//! Carries an agent's indentation over into a file's.

use std::borrow::Cow;

use crate::Lines;
use crate::text::{indentation, is_blank};

/// How many lines are looked at to find a file's unit of indentation.
const SAMPLE: usize = 2000;
const TAB_WIDTH: usize = 4;

/// What becomes of a new line with no indentation, where the quote has no such line to go by.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flush {
    /// The agent saw real indentation, so it meant none.
    Stays,
    /// The agent may have left out a margin.
    Follows,
}

#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Tab,
    Spaces(usize),
}

pub(super) struct Reindent {
    /// The width of the agent's indentation, and the file's for the same line. Empty if nothing needs to change.
    known: Vec<(usize, String)>,
    from: usize,
    to: Unit,
    flush: Flush,
}

impl Reindent {
    /// Learns from pairs of the agent's indentation and the file's. `written` is more text in the agent's style.
    pub fn new<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
        written: impl Iterator<Item = &'a str>,
        file: &Lines,
        flush: Flush,
    ) -> Self {
        let pairs: Vec<(&str, &str)> = pairs.into_iter().collect();
        let (theirs, ours) = (unit(written), unit(file.iter()));
        let to = ours.or(theirs).unwrap_or(Unit::Spaces(TAB_WIDTH));
        let deepest = pairs.iter().copied().max_by_key(|(agent, _)| width(agent)).unwrap_or_default();
        let by_ratio = (width(deepest.0), width(deepest.1) / to.width());
        let by_ratio = Some(by_ratio)
            .filter(|&(w, levels)| levels > 0 && w >= levels && w % levels == 0)
            .map(|(w, levels)| w / levels);
        let from = theirs.map(Unit::width).or(by_ratio).unwrap_or(to.width());

        let restyled = flush == Flush::Follows
            && deepest.0.is_empty()
            && theirs.is_some_and(|unit| (unit == Unit::Tab) != (to == Unit::Tab));
        let mut known: Vec<(usize, String)> = Vec::new();
        if restyled || pairs.iter().any(|(agent, file)| agent != file) {
            known.extend(pairs.iter().map(|(agent, file)| (width(agent), (*file).to_owned())));
            known.extend(known.is_empty().then(|| (0, String::new())));
            known.sort_by_key(|(width, _)| *width);
            known.dedup_by_key(|(width, _)| *width);
        }
        Self { known, from, to, flush }
    }

    /// Leaves every line as it is.
    pub fn none() -> Self {
        Self { known: Vec::new(), from: TAB_WIDTH, to: Unit::Tab, flush: Flush::Stays }
    }

    pub fn apply<'a>(&self, line: &'a str) -> Cow<'a, str> {
        let (margin, text) = line.split_at(indentation(line).len());
        let own = width(margin);
        let nearest = self.known.iter().rfind(|(width, _)| *width <= own).or(self.known.first());
        let Some((base, indent)) = nearest.filter(|_| !text.is_empty()) else { return Cow::Borrowed(line) };
        if own == 0 && *base > 0 && self.flush == Flush::Stays {
            return Cow::Borrowed(line);
        }
        let (deeper, from) = (own as isize - *base as isize, self.from as isize);
        let (levels, spaces) = (deeper.div_euclid(from), " ".repeat(deeper.rem_euclid(from) as usize));
        let step = self.to.text();
        let kept = indent.len().saturating_sub(step.len() * levels.min(0).unsigned_abs());
        Cow::Owned([&indent[..kept], &step.repeat(levels.max(0) as usize), &spaces, text].concat())
    }
}

/// Whether two lists of indentations describe the same blocks.
pub(super) fn same_structure(pairs: &[(&str, &str)]) -> bool {
    let mut widths: Vec<(usize, usize)> = pairs.iter().map(|(agent, file)| (width(agent), width(file))).collect();
    widths.sort_unstable();
    widths.windows(2).all(|two| two[0].0.cmp(&two[1].0) == two[0].1.cmp(&two[1].1))
}

fn width(indentation: &str) -> usize {
    indentation.bytes().map(|byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}

impl Unit {
    fn width(self) -> usize {
        match self {
            Self::Tab => TAB_WIDTH,
            Self::Spaces(width) => width,
        }
    }

    fn text(self) -> String {
        if self == Self::Tab { "\t".to_owned() } else { " ".repeat(self.width()) }
    }
}

/// The commonest step by which indentation deepens.
fn unit<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Unit> {
    let (mut steps, mut tabbed, mut spaced, mut last) = ([0; 9], 0, 0, None);
    for margin in lines.take(SAMPLE).filter(|line| !is_blank(line)).map(indentation) {
        tabbed += usize::from(margin.starts_with('\t'));
        spaced += usize::from(margin.starts_with(' '));
        let step = last.replace(margin.len()).and_then(|last| margin.len().checked_sub(last));
        // A step of one is the margin of a block comment.
        if let Some(count) = step.filter(|&step| step > 1).and_then(|step| steps.get_mut(step)) {
            *count += 1;
        }
    }
    let commonest = (0..steps.len()).rev().max_by_key(|&step| steps[step]).filter(|&step| steps[step] > 0);
    if tabbed > spaced { Some(Unit::Tab) } else { commonest.map(Unit::Spaces) }
}
