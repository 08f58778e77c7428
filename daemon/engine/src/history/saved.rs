//! A history as it is stored.
//!
//! These types are part of the store's format. They are apart from the working types so that those can change; a change
//! here needs a new format and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Author, Before, History, Rev, Step, Time};
use crate::align::{Hunk, Kind};
use crate::text::{Builder, Ending, Fetch, Form, SavedText};
use crate::{Encoding, Language, Lines, Span, Text, Version};

/// A [`History`] without its whole versions, which it names.
#[derive(Serialize, Deserialize)]
pub struct SavedHistory {
    head: SavedText,
    oldest: u32,
    steps: Vec<StoredStep>,
}

#[derive(Serialize, Deserialize)]
struct StoredStep {
    agent: Option<String>,
    time: u64,
    before: SavedBefore,
    /// Old start and end, new start and end, and the kind's place in `KINDS`.
    hunks: Vec<[usize; 5]>,
}

#[derive(Serialize, Deserialize)]
enum SavedBefore {
    Whole(SavedText),
    Removed { lines: SavedLines, encoding: String, final_newline: bool, version: [u8; 32] },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedLines {
    body: String,
    /// Each is its place in `ENDINGS`.
    endings: Vec<u8>,
}

const KINDS: [Kind; 3] = [Kind::Exact, Kind::Unsure, Kind::Reformatted];
const ENDINGS: [Ending; 3] = [Ending::Lf, Ending::CrLf, Ending::Cr];

fn place_in<T: PartialEq>(all: &[T], one: T) -> usize {
    all.iter().position(|each| *each == one).expect("the list has every variant")
}

impl History {
    /// Its stored form, and the versions that must be stored with it.
    pub fn save(&self) -> (SavedHistory, Vec<Arc<Text>>) {
        let mut texts = Vec::new();
        let mut name = |text: &Arc<Text>| SavedText::of(text, &mut texts);
        let head = name(&self.head);
        let steps = self.steps.iter().map(|step| StoredStep {
            agent: match &step.author {
                Author::Agent(name) => Some(name.to_string()),
                Author::Outside => None,
            },
            time: step.time.0,
            before: match &step.before {
                Before::Whole(text) => SavedBefore::Whole(name(text)),
                Before::Removed { lines, form, version } => SavedBefore::Removed {
                    lines: SavedLines::of(lines),
                    encoding: form.encoding.name().to_owned(),
                    final_newline: form.final_newline,
                    version: version.0,
                },
            },
            hunks: step.hunks.iter().map(save_hunk).collect(),
        });
        (SavedHistory { head, oldest: self.oldest.0, steps: steps.collect() }, texts)
    }

    /// The reverse of [`History::save`]. It gives nothing if `fetch` lacks a version.
    pub fn load(saved: SavedHistory, language: Language, fetch: &mut Fetch) -> Option<Self> {
        let mut text = |saved: SavedText| saved.load(fetch);
        let mut history = Self::new(language, text(saved.head)?);
        (history.oldest, history.pinned) = (Rev(saved.oldest), true);
        for step in saved.steps {
            let before = match step.before {
                SavedBefore::Whole(saved) => Before::Whole(text(saved)?),
                SavedBefore::Removed { lines, encoding, final_newline, version } => Before::Removed {
                    lines: lines.load()?,
                    form: Form { encoding: Encoding::named(&encoding)?, final_newline },
                    version: Version(version),
                },
            };
            let hunks = step.hunks.into_iter().map(load_hunk);
            let author = step.agent.map_or(Author::Outside, |name| Author::Agent(name.into()));
            let step = Step { author, time: Time(step.time), before, hunks: hunks.collect::<Option<_>>()? };
            history.steps_weight += step.weight();
            history.steps.push_back(step);
        }
        Some(history)
    }
}

pub(super) fn save_hunk(hunk: &Hunk) -> [usize; 5] {
    [hunk.old.start, hunk.old.end, hunk.new.start, hunk.new.end, place_in(&KINDS, hunk.kind)]
}

pub(super) fn load_hunk([a, b, c, d, kind]: [usize; 5]) -> Option<Hunk> {
    Some(Hunk { old: Span::new(a, b), new: Span::new(c, d), kind: *KINDS.get(kind)? })
}

impl SavedLines {
    pub fn of(lines: &Lines) -> Self {
        let endings = (0..lines.len()).map(|line| place_in(&ENDINGS, lines.ending(line)) as u8).collect();
        Self { body: lines.body().to_owned(), endings }
    }

    pub fn load(&self) -> Option<Lines> {
        let mut builder = Builder::with_capacity(self.body.len(), self.endings.len());
        for (line, &ending) in self.body.split('\n').zip(&self.endings) {
            builder.push(line, *ENDINGS.get(usize::from(ending))?);
        }
        Some(builder.finish())
    }
}
