//! A file's recent versions, and who made each.
//!
//! An agent's step keeps only the lines that it removed, so earlier versions are rebuilt from later ones. An outside
//! step keeps the whole version before it, and is diffed when someone asks.

mod comeback;
mod follow;
mod overview;
mod places;
mod replay;
mod saved;
mod syntax;
mod work;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub(crate) use follow::{Follower, Net, Traced};
pub use places::Place;
pub use replay::SavedStep;
pub use saved::SavedHistory;
pub(crate) use work::Making;
pub use work::StoredWork;

use crate::align::{Alignment, Hunk};
use crate::parser::Parser;
pub(crate) use crate::revision::{Author, Rev, Time};
use crate::text::Form;
use crate::work::{Event, Sight, Work, Writer};
use crate::{Language, Lines, Span, Text, Version};

/// The most steps that a history keeps.
const MAX_STEPS: usize = 10_000;
/// It keeps this many bytes, or this many times the file's size if that is more.
const MAX_BYTES: (usize, usize) = (2 << 20, 16);
/// Cached diffs are dropped once they take more than this.
const MAX_ALIGNMENT_BYTES: usize = 256 << 10;

#[derive(Debug)]
enum Before {
    Whole(Arc<Text>),
    /// The old sides of the step's hunks, one after another.
    Removed {
        lines: Lines,
        form: Form,
        version: Version,
    },
}

#[derive(Debug)]
struct Step {
    author: Author,
    time: Time,
    before: Before,
    /// Empty for an outside step.
    hunks: Vec<Hunk>,
}

impl Step {
    fn weight(&self) -> usize {
        let text = match &self.before {
            Before::Whole(text) => text.weight(),
            Before::Removed { lines, .. } => lines.weight(),
        };
        size_of::<Self>() + text + size_of_val(self.hunks.as_slice())
    }
}

/// One step, for a person to read.
pub struct StepDiff {
    /// Who made it.
    pub author: Author,
    /// The version before.
    pub old: Arc<Text>,
    /// The version after.
    pub new: Arc<Text>,
    /// What differs.
    pub hunks: Vec<Hunk>,
}

type Alignments = HashMap<(Rev, Rev), Arc<Alignment>>;

/// The present version of a file, and the steps that led to it.
#[derive(Debug)]
pub struct History {
    language: Language,
    head: Arc<Text>,
    /// The revision before the first step.
    oldest: Rev,
    /// When that revision was made, if a step that has been dropped or a move says so.
    pub oldest_time: Option<Time>,
    steps: VecDeque<Step>,
    steps_weight: usize,
    /// A ledger refers to the head, so the next outside change may not take its place.
    pinned: bool,
    alignments: RefCell<Alignments>,
    pub(crate) parser: Parser,
    /// Text that ledgers remember, held once however many do.
    remembered: HashSet<Arc<str>>,
    remembered_weight: usize,
    /// It outlasts the steps, and every ledger.
    work: Option<Box<Work>>,
    /// Whether the agent behind the latest of the agents' steps knew what it replaced.
    last_sight: Sight,
}

impl History {
    /// Starts with the first version that was found.
    pub fn new(language: Language, head: Arc<Text>) -> Self {
        Self {
            language,
            head,
            oldest: Rev::default(),
            oldest_time: None,
            steps: VecDeque::new(),
            steps_weight: 0,
            pinned: false,
            alignments: RefCell::default(),
            parser: Parser::new(language),
            remembered: HashSet::default(),
            remembered_weight: 0,
            work: None,
            last_sight: Sight::Seen,
        }
    }

    /// The present version.
    pub fn head(&self) -> &Arc<Text> {
        &self.head
    }

    /// Who made the present version, if that is known.
    pub fn last_author(&self) -> Option<&Author> {
        self.steps.back().map(|step| &step.author)
    }

    pub(crate) fn language(&self) -> Language {
        self.language
    }

    /// The revision of the present version.
    pub fn rev(&self) -> Rev {
        Rev(self.oldest.0 + self.steps.len() as u32)
    }

    pub(crate) fn keeps(&self, rev: Rev) -> bool {
        (self.oldest..=self.rev()).contains(&rev)
    }

    pub(crate) fn pin(&mut self) -> Rev {
        self.pinned = true;
        self.rev()
    }

    /// Takes the version that is on disk, which an outside process wrote if it is new.
    pub fn observe(&mut self, text: Arc<Text>, time: Time) {
        self.observe_from(Writer::Unknown, text, time);
    }

    /// The same where something is known of that process.
    pub fn observe_from(&mut self, writer: Writer, text: Arc<Text>, time: Time) {
        if text.version() == self.head.version() {
            return;
        }
        // Appends in a row are one step, or a log would soon outrun its readers.
        let is_log = writer == Writer::NoCommand
            && !self.head.is_empty()
            && text.len() > self.head.len()
            && text.body().starts_with(self.head.body());
        self.pinned |= self.work.is_some() && !is_log;
        self.push_outside(text.clone(), time);
        self.change_work(|work, event| work.observe(&Author::Outside, text, Event { writer, ..event }));
        self.pinned &= !is_log;
    }

    fn push_outside(&mut self, text: Arc<Text>, time: Time) {
        if text.version() == self.head.version() {
            return;
        }
        let rev = self.rev();
        if self.last_author() == Some(&Author::Outside) {
            self.alignments.get_mut().retain(|&(_, to), _| to != rev);
            if !self.pinned && !self.is_worth_keeping(&text) {
                self.head = self.text(rev.previous());
                self.steps_weight -= self.steps.pop_back().map_or(0, |step| step.weight());
                self.pinned = true;
            }
        }
        if text.version() != self.head.version() {
            let before = Before::Whole(self.head.clone());
            self.push(Step { author: Author::Outside, time, before, hunks: Vec::new() }, text);
            self.pinned = false;
        }
    }

    pub(crate) fn record(&mut self, agent: Arc<str>, time: Time, text: Arc<Text>, hunks: Vec<Hunk>, making: Making) {
        let old = self.head.clone();
        let before = if old.round_trips() {
            let pieces: Vec<(&Lines, Span)> = hunks.iter().map(|hunk| (&**old, hunk.old)).collect();
            Before::Removed { lines: Lines::assemble(&pieces), form: old.form(), version: old.version() }
        } else {
            Before::Whole(old.clone())
        };
        self.push(Step { author: Author::Agent(agent.clone()), time, before, hunks: hunks.clone() }, text);
        self.pinned = true;
        self.weave_own(agent, &old, &hunks, making);
    }

    fn push(&mut self, step: Step, text: Arc<Text>) {
        self.steps_weight += step.weight();
        let cap = MAX_BYTES.0.max(MAX_BYTES.1 * text.weight().max(step.weight()));
        self.steps.push_back(step);
        self.head = text;
        self.trim(cap);
    }

    /// Drops the oldest steps until the rest weigh no more than `bytes`. Whoever still refers to them is unread.
    pub fn trim(&mut self, bytes: usize) {
        let before = self.oldest;
        while self.steps_weight > bytes || self.steps.len() > MAX_STEPS {
            let Some(step) = self.steps.pop_front() else { break };
            self.steps_weight -= step.weight();
            (self.oldest, self.oldest_time) = (self.oldest.next(), Some(step.time));
        }
        if self.oldest != before {
            let oldest = self.oldest;
            self.alignments.get_mut().retain(|&(from, _), _| from >= oldest);
        }
    }

    /// The step that leads from `rev` to the next.
    fn step(&self, rev: Rev) -> Option<&Step> {
        self.steps.get(rev.0.checked_sub(self.oldest.0)? as usize)
    }

    /// `rev` must be kept.
    pub(crate) fn version(&self, rev: Rev) -> Version {
        match self.step(rev).map(|step| &step.before) {
            Some(Before::Whole(text)) => text.version(),
            Some(Before::Removed { version, .. }) => *version,
            None => self.head.version(),
        }
    }

    /// `rev` must be kept.
    pub(crate) fn text(&self, rev: Rev) -> Arc<Text> {
        let (mut later, mut undone) = (&self.head, Vec::new());
        for step in self.steps.range((rev.0 - self.oldest.0) as usize..) {
            match &step.before {
                Before::Removed { lines, form, version } => undone.push((&step.hunks, lines, *form, *version)),
                Before::Whole(text) => {
                    later = text;
                    break;
                }
            }
        }
        let Some(&(.., form, version)) = undone.first() else { return later.clone() };
        let mut pieces: Vec<(&Lines, Span)> = vec![(later, later.span())];
        for (hunks, removed, ..) in undone.into_iter().rev() {
            pieces = unsplice(pieces, hunks, removed);
        }
        Arc::new(Text::known(Lines::assemble(&pieces), form, version))
    }

    /// Aligns any two versions of this file, and parses neither if that has been done already.
    pub(crate) fn align(&self, old: &Text, new: &Text) -> Alignment {
        self.parser.align(old, new)
    }

    pub(crate) fn alignment(&self, from: Rev, to: Rev) -> Arc<Alignment> {
        let diff = || self.align(&self.text(from), &self.text(to)).into();
        self.alignments.borrow_mut().entry((from, to)).or_insert_with(diff).clone()
    }

    pub(crate) fn remember(&mut self, text: &str) -> Arc<str> {
        if let Some(known) = self.remembered.get(text) {
            return known.clone();
        }
        if self.remembered.len() == self.remembered.capacity() || self.remembered_weight > MAX_BYTES.0 {
            self.tidy();
        }
        let text: Arc<str> = text.into();
        self.remembered_weight += text.len();
        self.remembered.insert(text.clone());
        text
    }

    /// Frees remembered text that no ledger holds any more, and diffs that can be made again.
    pub fn tidy(&mut self) {
        if self.alignments_weight() > MAX_ALIGNMENT_BYTES {
            *self.alignments.get_mut() = Alignments::default();
        }
        self.parser.tidy();
        self.remembered.retain(|text| Arc::strong_count(text) > 1);
        // Room to grow keeps the cost of tidying constant for each text.
        self.remembered.reserve(self.remembered.len());
        self.remembered_weight = 0;
    }

    /// Whether any version that it keeps holds `needle`, which must be part of one line.
    pub fn has_ever_held(&self, needle: &str) -> bool {
        let earlier = self.steps.iter().map(|step| match &step.before {
            Before::Whole(text) => text.body(),
            Before::Removed { lines, .. } => lines.body(),
        });
        let finder = memchr::memmem::Finder::new(needle);
        let mut all = earlier.chain(self.remembered.iter().map(|text| &**text)).chain([self.head.body()]);
        all.any(|text| finder.find(text.as_bytes()).is_some())
    }

    /// The time of each step, newest first.
    pub fn times(&self) -> impl Iterator<Item = Time> {
        self.steps.iter().rev().map(|step| step.time)
    }

    /// The step that is `back` steps before the last.
    pub fn change(&self, back: usize) -> Option<StepDiff> {
        let from = Rev(self.rev().0.checked_sub(back as u32 + 1)?);
        let author = self.step(from)?.author.clone();
        Some(StepDiff {
            author,
            old: self.text(from),
            new: self.text(from.next()),
            hunks: self.hunks(from, from.next()),
        })
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let remembered: usize = self.remembered.iter().map(|text| text.len() + 32).sum();
        let work = self.work().map_or(0, Work::weight);
        self.head.weight() + work + self.steps_weight + self.alignments_weight() + self.parser.weight() + remembered
    }

    fn alignments_weight(&self) -> usize {
        let weight =
            |alignment: &Arc<Alignment>| (alignment.hunks.len() + alignment.moves.len() + 2) * size_of::<Hunk>();
        self.alignments.borrow().values().map(weight).sum()
    }
}

/// The pieces of the version before a step, from those of the version after it.
fn unsplice<'a>(after: Vec<(&'a Lines, Span)>, hunks: &[Hunk], removed: &'a Lines) -> Vec<(&'a Lines, Span)> {
    let mut before = Vec::with_capacity(after.len() + 2 * hunks.len());
    let mut rest = after.into_iter().peekable();
    let (mut at, mut taken) = (0, 0);
    for hunk in hunks {
        for (until, keep) in [(hunk.new.start, true), (hunk.new.end, false)] {
            while let Some((source, span)) = rest.peek_mut().filter(|_| at < until) {
                let part = Span::sized(span.start, span.len().min(until - at));
                before.extend(keep.then_some((*source, part)));
                (at, span.start) = (at + part.len(), part.end);
                rest.next_if(|(_, span)| span.is_empty());
            }
        }
        before.push((removed, Span::sized(taken, hunk.old.len())));
        taken += hunk.old.len();
    }
    before.extend(rest);
    before
}
