//! Telling an agent what changed under it.

use crate::ledger::{Doubt, Standing};
use crate::show::Layout;
use crate::{Author, Budget, Excerpt, Span, Version, Visit};

/// The lines shown on each side of a change.
const CONTEXT: usize = 1;
/// If more lines than this do not fit, a read serves the agent better than a string of notices.
const MAX_OWED_LINES: usize = 400;

/// What became of a file.
#[derive(Debug)]
pub enum Notice {
    /// Its text changed.
    Changed(Changed),
    /// It is no longer at its path.
    Gone(Author),
}

/// The net effect of the changes since the agent last heard of a file.
#[derive(Debug)]
pub struct Changed {
    /// Who made them.
    pub authors: Vec<Author>,
    /// The tokens are the same.
    pub formatting_only: bool,
    /// Some of the agent's own work is gone.
    pub overwritten: bool,
    /// The changed lines in and beside what the agent holds, except those that this reply shows anyway.
    pub excerpt: Excerpt,
    /// The span of those that did not fit.
    pub rest: Option<Span>,
}

impl Visit<'_> {
    /// The notice that is due, if any. Ask for it after the rest of the reply is made.
    pub fn notice(&mut self, budget: &mut Budget) -> Option<Notice> {
        let version = self.history.head().version();
        if !version.is_text() {
            return self.notice_of_loss(version, budget);
        }
        let mut headline = self.ledger.view.headline.take()?;
        self.ledger.view.told_at = self.ledger.view.at;
        let total = self.history.head().len();
        let wanted: Vec<Span> = self.untold().map(|span| span.widened(CONTEXT, total)).collect();
        if wanted.is_empty() && headline.announced {
            return None;
        }
        let excerpt = self.show(&wanted, Standing::Told, &[], budget);
        let rest = self.untold().reduce(Span::hull).map(|rest| rest.widened(usize::from(rest.is_empty()), total));
        let changed = Changed {
            authors: headline.authors.clone(),
            formatting_only: headline.formatting_only,
            overwritten: std::mem::take(&mut headline.overwritten),
            excerpt,
            rest,
        };
        let is_stuck = headline.announced && changed.excerpt.lines.is_empty();
        if rest.is_some() && !is_stuck && self.untold().map(|span| span.len().max(1)).sum::<usize>() <= MAX_OWED_LINES {
            headline.announced = true;
            self.ledger.view.headline = Some(headline);
        } else {
            self.ledger
                .view
                .doubts
                .iter_mut()
                .filter(|doubt| !doubt.hole.is_empty())
                .for_each(|doubt| doubt.untold = None);
        }
        Some(Notice::Changed(changed))
    }

    /// The changed lines that the agent should hear of and has not.
    fn untold(&self) -> impl Iterator<Item = Span> {
        let view = &self.ledger.view;
        let due = view.doubts.iter().filter(|doubt| doubt.untold.is_some() && self.reader.holds(doubt.near));
        due.flat_map(|&Doubt { hole, .. }| if hole.is_empty() { vec![hole] } else { view.seen.gaps(hole, |_| true) })
    }

    fn notice_of_loss(&mut self, version: Version, budget: &mut Budget) -> Option<Notice> {
        self.ledger.view.headline = None;
        if !self.ledger.has_news(self.history) {
            return None;
        }
        self.ledger.view.told_gone = Some(version);
        let author = self.history.last_author().cloned().unwrap_or(Author::Outside);
        if version == Version::ABSENT {
            return Some(Notice::Gone(author));
        }
        let excerpt = Excerpt::fit(self.history.head(), &[], Layout::BARE, budget);
        let (formatting_only, overwritten) = (false, !self.ledger.view.own.runs().is_empty());
        Some(Notice::Changed(Changed { authors: vec![author], formatting_only, overwritten, excerpt, rest: None }))
    }
}
