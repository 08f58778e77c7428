//! Writes of a whole file: creating, replacing, deleting and moving it, and changes that another tool made.

use std::sync::Arc;

use super::plan::{Intent, Plan, compose};
use super::{Located, pasted};
use crate::align::{Hunk, Kind, align};
use crate::history::Author;
use crate::refusal::{Cause, Retry};
use crate::show::is_long;
use crate::text::{Form, with_lf};
use crate::{Budget, Encoding, History, Ledger, Lines, Reader, Refusal, Span, Text, Version, Visit, digest};

/// Whether an agent may replace text that it does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overwrite {
    /// Only if all of the file is in its context, and current but for formatting.
    IfHeld,
    /// In any case.
    Forced,
}

/// The one hunk between two versions that have nothing in common.
fn all_of(old: &Lines, new: &Lines) -> Vec<Hunk> {
    let hunk = Hunk { old: old.span(), new: new.span(), kind: Kind::Exact };
    if old.is_empty() && new.is_empty() { Vec::new() } else { vec![hunk] }
}

impl Visit<'_> {
    /// Plans to create the file or to replace its text.
    pub fn plan_write(
        &mut self,
        content: &str,
        overwrite: Overwrite,
        budget: &mut Budget,
    ) -> Result<Plan, Box<Refusal>> {
        self.try_write(content, overwrite).map_err(|fault| self.refuse(*fault, budget))
    }

    /// Plans to delete the file, which the agent must hold.
    pub fn plan_delete(&mut self, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        self.check_held().map_err(|fault| self.refuse(*fault, budget))?;
        Ok(self.plan_departure().0)
    }

    /// Plans the old path's half of a move. The ledger goes to [`Visit::plan_arrival`].
    pub fn plan_departure(&self) -> (Plan, Ledger) {
        let absent = Arc::new(Text::placeholder(Version::ABSENT));
        (Plan::new(absent.clone(), all_of(self.history.head(), &absent), Intent::Edit), self.ledger.forked())
    }

    /// Plans the new path's half of a move, for a file that was `text` and is changed by `edit` on the way.
    pub fn plan_arrival(
        &mut self,
        ledger: Ledger,
        text: Arc<Text>,
        edit: Plan,
        budget: &mut Budget,
    ) -> Result<Plan, Box<Refusal>> {
        self.check_held().map_err(|fault| self.refuse(*fault, budget))?;
        let (new, hunks) = (edit.text.clone(), all_of(self.history.head(), &edit.text));
        Ok(Plan::new(new, hunks, Intent::Arrival(Box::new((ledger, text, edit)))))
    }

    fn try_write(&self, content: &str, overwrite: Overwrite) -> Located<Plan> {
        let head = self.history.head();
        pasted::check(content, self.ledger, head)?;
        if overwrite == Overwrite::IfHeld {
            self.check_held()?;
        }
        if head.is_empty() && head.encoding() == Encoding::Utf8 || !head.round_trips() {
            let text = Text::decode(content.into(), Version::of(content.as_bytes()), Encoding::Utf8)
                .map_err(|_| Cause::HoldsNul)?;
            let hunks = all_of(head, &text);
            return Ok(Plan::new(Arc::new(text), hunks, Intent::Whole));
        }
        let content = with_lf(content.strip_prefix('\u{feff}').unwrap_or(content));
        let (ended, new) = (content.ends_with('\n'), Lines::from_body(content.into_owned()));
        let hunks = align(head, &new, self.history.language()).hunks;
        // Models end a file with a newline by habit, so one is added only where nothing else is asked for.
        let form = Form { final_newline: ended && (head.form().final_newline || hunks.is_empty()), ..head.form() };
        let added = hunks.iter().flat_map(|hunk| hunk.new.range()).map(|line| new.line(line));
        Ok(Plan::new(compose(head, &hunks, added.collect(), form)?, hunks, Intent::Whole))
    }

    fn check_held(&self) -> Located<()> {
        let (head, view, address) = (self.history.head(), &self.ledger.view, digest("whole file"));
        if !head.version().is_text() {
            return Ok(());
        }
        if !head.round_trips() {
            return Err(Cause::Irreproducible(head.encoding().name()).into());
        }
        let holds = |moment| self.reader.holds(moment);
        let reported = view.pass(address).unwrap_or_default();
        let changes = view.doubts.iter().filter(|doubt| !doubt.formatting && doubt.since > reported);
        let changes: Vec<Span> = changes.map(|doubt| doubt.hole).collect();
        let lacking = view.lacking(head.span(), holds, |doubt| doubt.formatting);
        if lacking.iter().flat_map(|span| span.range()).any(|line| is_long(head.line(line))) {
            return Err(Cause::FileHasClippedLines.into());
        }
        let held_earlier = view.last_shown.is_some_and(holds) && view.lacking(head.span(), holds, |_| true).is_empty();
        // Whoever edited through an anonymous connection may not be the one who now writes.
        let last_read = view.last_read.filter(|&rev| self.history.keeps(rev));
        let is_as_read = last_read.is_some_and(|rev| self.history.version(rev) == head.version());
        if self.reader.dedup_from.is_none() && held_earlier && !is_as_read {
            let hunks = last_read.map(|rev| self.history.hunks(rev, self.history.rev())).unwrap_or_default();
            return Err(Cause::FileChangedSinceAnonymousRead.showing(hunks.iter().map(|hunk| hunk.new)));
        }
        if changes.is_empty() && lacking.is_empty() {
            return Ok(());
        }
        let cause = if held_earlier { Cause::FileChanged } else { Cause::FileNotHeld };
        Err(cause.showing(changes.into_iter().chain(lacking)).retry(Retry::IfAllShown(address)))
    }
}

impl Ledger {
    /// Gives the last change to an agent whose own tool made it with these texts. It stays an outside change if it
    /// came before the tool's check, or if it adds lines that the texts do not account for.
    pub fn wrote(&mut self, history: &mut History, reader: &Reader, texts: &[String]) -> bool {
        let (rev, new) = (history.rev(), history.head().clone());
        if history.last_author() != Some(&Author::Outside) || self.checked.take() == Some(rev) {
            return false;
        }
        let (old, hunks) = (history.text(rev.previous()), history.alignment(rev.previous(), rev).hunks.clone());
        let texts: Vec<_> = texts.iter().map(|text| with_lf(text)).collect();
        let given: foldhash::HashSet<&str> = texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        // The first and last line of a text may be parts of longer lines.
        let edges = texts.iter().flat_map(|text| [text.lines().next(), text.lines().next_back()]);
        let edges: Vec<&str> = edges.map(|line| line.unwrap_or_default().trim()).collect();
        let accounted = |hunk: &Hunk| {
            let before: foldhash::HashSet<&str> = old.slice(hunk.old).lines().map(str::trim).collect();
            let is_cut = |line: &str, edge: &str| {
                edge.is_empty() && hunk.new.len() <= hunk.old.len() && line.len() < old.slice(hunk.old).len()
            };
            new.slice(hunk.new).lines().map(str::trim).all(|line| {
                let partly = |&edge: &&str| is_cut(line, edge) || (!edge.is_empty() && line.contains(edge));
                line.is_empty() || given.contains(line) || before.contains(line) || edges.iter().any(partly)
            })
        };
        if !hunks.iter().all(accounted) {
            return false;
        }
        history.attribute(reader.name.clone(), hunks.clone());
        if self.view.at < rev {
            self.catch_up(history, rev.previous(), reader.now.call);
            let is_whole = texts.iter().any(|text| text.trim_end_matches('\n') == new.body().trim_end_matches('\n'));
            let known = |hunk: &Hunk| self.view.lacking(hunk.old, |at| reader.holds(at), |_| false).is_empty();
            let known = hunks.iter().map(known).collect();
            let plan = Plan { known, ..Plan::new(new, hunks, if is_whole { Intent::Whole } else { Intent::Edit }) };
            Visit { history, ledger: self, reader, is_rehearsal: false }.take_in(&plan, &old);
        }
        true
    }
}
