//! Telling an agent what changed under it.

use crate::history::Rev;
use crate::ledger::{LossNotice, Standing};
use crate::show::Layout;
use crate::work::LossCause;
use crate::{Author, Budget, Excerpt, Place, Span, Version, Visit, Work};

/// The lines shown on each side of a change.
const CONTEXT: usize = 1;
/// If more lines than this do not fit, a read serves the agent better than a string of notices.
const MAX_OWED_LINES: usize = 400;
/// The largest file that is parsed only to name the definitions that changed.
const MAX_PARSED_BYTES: usize = 16 << 10;
/// The same where those names are all that the agent will hear of some changes.
const MAX_PARSED_BYTES_OF_UNSHOWN: usize = 512 << 10;
/// More places than this, or more lines in one, are summed up: their numbers would tell the agent nothing.
const MAX_LISTED_PLACES: usize = 12;
const MAX_LISTED_LINES: usize = 100;

/// What became of a file.
#[derive(Debug)]
pub enum Notice {
    /// Its text changed.
    Changed(Box<Changed>),
    /// It is no longer at its path.
    Gone(Author, Option<LossNotice>),
}

/// The net effect of the changes since the agent last heard of a file.
#[derive(Debug)]
pub struct Changed {
    /// Who made them.
    pub authors: Vec<Author>,
    /// The tokens are the same.
    pub formatting_only: bool,
    /// What is gone of the agent's own work.
    pub loss: Option<LossNotice>,
    /// The agents that changed its lines, having seen them.
    pub rewriters: Vec<std::sync::Arc<str>>,
    /// The changed lines in and beside what the agent holds, except those that this reply shows anyway.
    pub excerpt: Excerpt,
    /// The span of those that did not fit.
    pub rest: Option<Span>,
    /// Where others changed it, unless the excerpt and a single author say that already.
    pub places: Vec<Place>,
    /// Why it has no lines, if `places` and `rest` do not say.
    pub no_lines: Option<NoLines>,
    /// The changes that are too many or too long to show, or to list in `places`.
    pub unshown: Option<Unshown>,
}

/// What a notice says of changes in place of their lines.
#[derive(Debug)]
pub struct Unshown {
    /// Where they are.
    pub places: Vec<Place>,
    /// The definitions that they are in.
    pub definitions: Vec<String>,
    /// Whether any change stands among lines that the agent wrote.
    pub touches_own: bool,
}

/// Why the notice of a change has no lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoLines {
    /// The rest of the reply shows them.
    InOutcome,
    /// The file's lines are as the agent last heard of them.
    SameLines,
    /// The file does not hold text that can be read.
    NotText,
}

impl Visit<'_> {
    /// The notice that is due, if any. Ask for it after the rest of the reply is made. `is_wanted` says that the call is
    /// for news, and not a read or an edit that it rides on.
    pub fn notice(&mut self, is_wanted: bool, budget: &mut Budget) -> Option<Notice> {
        let version = self.history.head().version();
        if !version.is_text() {
            return self.notice_without_text(version, budget);
        }
        let (mut pending, told_at) = self.ledger.view.take_notice()?;
        let total = self.history.head().len();
        let wanted: Vec<Span> = self.untold().map(|span| span.widened(CONTEXT, total)).collect();
        if wanted.is_empty() && pending.announced {
            return None;
        }
        let changed_at: Vec<usize> =
            self.untold().map(|span| span.start - usize::from(span.is_empty() && span.start > 0)).collect();
        let mut excerpt = self.show(&wanted, Standing::Told, &[], budget);
        let by_others = (!pending.formatting_only).then(|| self.changed_by_others(told_at)).flatten();
        let unshown = by_others.as_ref().and_then(|places| self.sum_up(places, &excerpt));
        // Among agents, reads and edits wait for no parser but that of a summary.
        let may_parse = !excerpt.lines.is_empty() && (is_wanted || pending.authors.contains(&Author::Outside));
        let mut allowance = if may_parse { MAX_PARSED_BYTES } else { 0 };
        if let Some(definitions) = self.history.cheap_definitions(&mut allowance) {
            excerpt.name_definitions(&definitions, changed_at, budget);
        }
        let rest = self.untold().reduce(Span::hull).map(|rest| rest.widened(usize::from(rest.is_empty()), total));
        let is_clear = pending.formatting_only || (pending.authors.len() == 1 && !excerpt.lines.is_empty());
        let (places, no_lines) = match by_others.filter(|_| !is_clear) {
            None => (Vec::new(), None),
            // News that came along with a moved file is older than this history.
            Some(_) if told_at == self.history.rev() => (Vec::new(), None),
            Some(places) if places.is_empty() => (places, Some(NoLines::SameLines)),
            Some(places) if pending.authors.len() == 1 && places.iter().all(|place| self.has_shown(place.span)) => {
                (Vec::new(), Some(NoLines::InOutcome))
            }
            Some(places) => (places, None),
        };
        let changed = Changed {
            places,
            no_lines,
            unshown,
            authors: pending.authors.clone(),
            formatting_only: pending.formatting_only,
            loss: self.take_loss(std::mem::take(&mut pending.overwritten)),
            rewriters: self.history.work().map(|work| work.rewriters(&self.reader.name, told_at)).unwrap_or_default(),
            excerpt,
            rest,
        };
        let is_stuck = pending.announced && changed.excerpt.lines.is_empty();
        if rest.is_some() && !is_stuck && self.untold().map(|span| span.len().max(1)).sum::<usize>() <= MAX_OWED_LINES {
            self.ledger.view.owe_lines(*pending);
        } else {
            self.owe_no_lines();
        }
        Some(Notice::Changed(Box::new(changed)))
    }

    /// What the agent has lost and not been told of, which counts as told from here on.
    fn take_loss(&mut self, is_unrecorded: bool) -> Option<LossNotice> {
        self.ledger.take_losses(self.history, &self.reader.name).or_else(|| {
            let can_redo = is_unrecorded.then(|| self.history.can_redo(&self.reader.name, None))?;
            Some(LossNotice { lines: 0, can_redo, cause: LossCause::Overwritten, culprit: None, text: Vec::new() })
        })
    }

    /// Leaves the lines that the last notice had no room for to a read, in place of a later notice.
    pub fn owe_no_lines(&mut self) {
        self.ledger.view.owe_no_lines();
    }

    /// The changes that the excerpt leaves out, if they are too many or too long to list.
    fn sum_up(&mut self, all: &[Place], excerpt: &Excerpt) -> Option<Unshown> {
        let is_long = |place: &Place| place.span.len() > MAX_LISTED_LINES;
        if all.len() <= MAX_LISTED_PLACES && !all.iter().any(is_long) {
            return None;
        }
        let is_shown = |span: Span| if span.is_empty() { excerpt.shows(span) } else { self.has_shown(span) };
        let places: Vec<Place> = all.iter().filter(|place| !is_shown(place.span)).cloned().collect();
        if places.is_empty() {
            return None;
        }
        let spans: Vec<Span> = places.iter().map(|place| place.span).collect();
        let mut allowance = MAX_PARSED_BYTES_OF_UNSHOWN;
        let definitions = self.history.cheap_definitions(&mut allowance);
        let definitions = definitions.map(|definitions| definitions.around(&spans)).unwrap_or_default();
        let own = Author::Agent(self.reader.name.clone());
        let shares = self.history.work().map(Work::shares).unwrap_or_default();
        let mut own_places = shares.iter().filter(|share| share.by == own).flat_map(|share| &share.places);
        let touches_own = own_places.any(|own| all.iter().any(|place| place.span.overlaps(*own)));
        Some(Unshown { places, definitions, touches_own })
    }

    /// Whether this reply shows some lines, or those around a removal.
    fn has_shown(&self, span: Span) -> bool {
        let lines = span.widened(usize::from(span.is_empty()), self.history.head().len());
        self.ledger.view.unshown_by(lines, self.reader).is_empty()
    }

    /// The places that others have changed since a revision, if that is known.
    fn changed_by_others(&self, since: Rev) -> Option<Vec<Place>> {
        // A ledger that came with a moved file starts at the head, whatever changed on the way.
        if !self.history.keeps(since) || since == self.history.rev() {
            return None;
        }
        let (mut places, own) = (self.history.places(since), Author::Agent(self.reader.name.clone()));
        let has_any = !places.is_empty();
        places.retain(|place| place.authors != std::slice::from_ref(&own));
        places.iter_mut().for_each(|place| place.authors.retain(|author| *author != own));
        (!has_any || !places.is_empty()).then_some(places)
    }

    /// The changed lines that the agent should hear of and has not.
    fn untold(&self) -> impl Iterator<Item = Span> {
        self.ledger.view.untold(self.reader)
    }

    fn notice_without_text(&mut self, version: Version, budget: &mut Budget) -> Option<Notice> {
        let overwritten = self.ledger.view.drop_notice();
        let loss = self.take_loss(overwritten);
        if loss.is_none() && !self.ledger.has_news(self.history) {
            return None;
        }
        self.ledger.view.note_told_gone(version);
        let author = self.history.last_author().cloned().unwrap_or(Author::Outside);
        if version == Version::ABSENT {
            return Some(Notice::Gone(author, loss));
        }
        let excerpt = Excerpt::fit(self.history.head(), &[], Layout::BARE, budget);
        Some(Notice::Changed(Box::new(Changed {
            authors: vec![author],
            formatting_only: false,
            loss,
            rewriters: Vec::new(),
            excerpt,
            rest: None,
            places: Vec::new(),
            no_lines: Some(NoLines::NotText),
            unshown: None,
        })))
    }
}
