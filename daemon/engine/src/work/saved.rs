//! The stored forms of work. A change here needs a new store format and a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::packed::{Packed, Runs};
use super::weave::{Changes, Line, Row, Weave};
use super::{Culprit, Loss, LossCause, Work};
use crate::revision::{Author, Rev, Time};
use crate::text::{Fetch, Form, SavedText};
use crate::{Encoding, Text, Version};

/// A [`Work`] without its head and its bases, which it names.
#[derive(Serialize, Deserialize)]
pub struct SavedWork {
    weave: SavedWeave,
    found_at: Option<Rev>,
    losses: Vec<SavedLoss>,
    commits: Vec<SavedWeave>,
    is_emptying_meant: bool,
}

#[derive(Serialize, Deserialize)]
struct SavedWeave {
    base: SavedText,
    encoding: Encoding,
    final_newline: bool,
    runs: Arc<Runs>,
}

#[derive(Serialize, Deserialize)]
struct SavedLoss {
    time: u64,
    cause: LossCause,
    culprit: Option<Culprit>,
    is_old: bool,
    /// Without a name for outside changes.
    lines: Vec<(Option<Arc<str>>, usize, usize)>,
    rev: Rev,
    before: SavedWeave,
    changes: Changes,
}

/// Who wrote which lines of a secret. It has no text, and so only fits the very version that it was made of.
#[derive(Serialize, Deserialize)]
pub struct Authorship {
    head: [u8; 32],
    base: [u8; 32],
    runs: Runs,
}

impl SavedWeave {
    fn of(packed: &Packed, texts: &mut Vec<Arc<Text>>) -> Self {
        let Form { encoding, final_newline } = packed.form;
        Self { base: SavedText::of(&packed.base, texts), encoding, final_newline, runs: packed.runs.clone() }
    }

    fn load(self, fetch: &mut Fetch) -> Option<Packed> {
        let base = self.base.load(fetch)?;
        let form = Form { encoding: self.encoding, final_newline: self.final_newline };
        self.runs.is_sound(base.len()).then_some(Packed { base, form, runs: self.runs })
    }
}

impl Work {
    /// Its stored form. The versions that must be stored with it are added to `texts`.
    pub fn save(&self, texts: &mut Vec<Arc<Text>>) -> SavedWork {
        let name = |author: &Author| if let Author::Agent(name) = author { Some(name.clone()) } else { None };
        let losses = self.losses.iter().map(|loss| SavedLoss {
            time: loss.time.0,
            cause: loss.cause,
            culprit: loss.culprit.clone(),
            is_old: loss.is_old,
            lines: loss.lines.iter().map(|(author, &(added, removed))| (name(author), added, removed)).collect(),
            rev: loss.rev,
            before: SavedWeave::of(&loss.before, texts),
            changes: loss.changes.clone(),
        });
        SavedWork {
            losses: losses.collect(),
            weave: SavedWeave::of(&Packed::of(&self.weave), texts),
            found_at: self.found_at,
            commits: self.commits.iter().map(|commit| SavedWeave::of(commit, texts)).collect(),
            is_emptying_meant: self.is_emptying_meant,
        }
    }

    pub(crate) fn load(saved: SavedWork, head: Arc<Text>, fetch: &mut Fetch) -> Option<Self> {
        let losses =
            saved.losses.into_iter().map(|SavedLoss { time, cause, culprit, is_old, lines, rev, before, changes }| {
                let lines = lines
                    .into_iter()
                    .map(|(name, added, removed)| (name.map_or(Author::Outside, Author::Agent), (added, removed)));
                let (time, before) = (Time(time), before.load(fetch)?);
                Some(Loss { time, cause, culprit, is_old, lines: lines.collect(), rev, before, changes, checked: None })
            });
        let losses = losses.collect::<Option<_>>()?;
        let commits = saved.commits.into_iter().map(|commit| commit.load(fetch)).collect::<Option<_>>()?;
        let weave = saved.weave.load(fetch)?.unpack();
        (weave.present().len() == head.len()).then(|| Self {
            weave,
            found_at: saved.found_at,
            losses,
            commits,
            is_emptying_meant: saved.is_emptying_meant,
            ..Self::new(head)
        })
    }

    /// What can be stored of work in a secret.
    pub fn authorship(&self) -> Authorship {
        let mut runs = Runs::of(&self.weave);
        for (row, _) in &mut runs.rows {
            if let Line::Added { text, .. } = &mut row.line {
                *text = "".into();
            }
        }
        Authorship { head: self.head.version().0, base: self.weave.base.version().0, runs }
    }

    /// The lines come from the file and from `committed`, its version at HEAD. Nothing if either has changed, or if one
    /// author has replaced a line of another's, which is in neither.
    pub(crate) fn from_authorship(saved: Authorship, head: Arc<Text>, committed: Arc<Text>) -> Option<Self> {
        let is_unchanged = (Version(saved.head), Version(saved.base)) == (head.version(), committed.version());
        if !is_unchanged || !saved.runs.is_sound(committed.len()) {
            return None;
        }
        let Runs { changes, issued, .. } = saved.runs.clone();
        let mut weave = Weave { base: committed, rows: Vec::new(), changes, issued, form: head.form() };
        let mut lines = 0..head.len();
        for row in saved.runs.unpack() {
            let line = if row.is_present() { lines.next()? } else { 0 };
            match (row.adder(), row.removed) {
                (None, _) => weave.rows.push(row),
                (Some(by), None) => weave.rows.push(Row::added(by, &head, line)),
                (Some(by), Some(remover)) if weave.maker(by) == weave.maker(remover) => {}
                (Some(_), Some(_)) => return None,
            }
        }
        weave.tidy();
        lines.is_empty().then(|| Self { weave, found_at: None, ..Self::new(head) })
    }
}
