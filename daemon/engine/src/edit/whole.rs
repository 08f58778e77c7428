//! Writes of a whole file: creating, replacing, deleting and moving it.

use std::sync::Arc;

use super::plan::{Intent, Plan, compose};
use super::{Located, pasted};
use crate::align::{Hunk, Kind, align};
use crate::ledger::Unseen;
use crate::refusal::{Cause, Retry, Showing};
use crate::show::is_long;
use crate::text::{Form, with_lf};
use crate::work::Sight;
use crate::{Budget, Encoding, Ledger, Lines, Refusal, Text, Version, Visit, digest};

/// The address under which a refused write may be retried. No quote can be the same, since no text holds a NUL.
const WHOLE_FILE: &str = "\0";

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
        let plan = self.try_write(content, overwrite).and_then(|plan| self.without_stand_ins(plan, &[]));
        plan.map_err(|fault| self.refuse(*fault, budget))
    }

    /// Plans to make the file this text, which a program has written for the agent. The agent knows none of the new lines.
    pub fn plan_unseen(&self, text: Arc<Text>) -> Plan {
        let head = self.history.head();
        let is_change = head.version().is_text() && text.version().is_text();
        let hunks = if is_change { self.history.align(head, &text).hunks } else { all_of(head, &text) };
        Plan::new(text, hunks, Intent::Edit)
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

    /// Plans a new file at the old path of a move. The old text lives on, so nobody loses any, seen or not.
    pub fn plan_successor(&mut self, content: &str, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        let plan = self.try_write(content, Overwrite::Forced).map_err(|fault| self.refuse(*fault, budget))?;
        Ok(Plan { intent: Intent::Whole(Sight::Seen), ..plan })
    }

    /// Refuses unless the agent holds whatever text is there, so that another file may take its place.
    pub fn check_replaceable(&mut self, budget: &mut Budget) -> Result<(), Box<Refusal>> {
        self.check_held().map_err(|fault| self.refuse(*fault, budget))
    }

    /// Plans the new path's half of a move, for a file that was `text` and is changed by `edit` on the way. The path
    /// must be [replaceable](Visit::check_replaceable).
    pub fn plan_arrival(&self, ledger: Ledger, text: Arc<Text>, edit: Plan) -> Plan {
        let (new, hunks) = (edit.text.clone(), all_of(self.history.head(), &edit.text));
        Plan::new(new, hunks, Intent::Arrival(Box::new((ledger, text, edit))))
    }

    fn try_write(&self, content: &str, overwrite: Overwrite) -> Located<Plan> {
        let head = self.history.head();
        pasted::check(content, self.ledger, head)?;
        let sight = match self.check_held() {
            Ok(()) => Sight::Seen,
            Err(_) if overwrite == Overwrite::Forced => Sight::Unseen,
            Err(fault) => return Err(fault),
        };
        if head.is_empty() && head.encoding() == Encoding::Utf8 || !head.round_trips() {
            let text = Text::decode(content.into(), Version::of(content.as_bytes()), Encoding::Utf8)
                .map_err(|_| Cause::HoldsNul)?;
            let hunks = all_of(head, &text);
            return Ok(Plan::new(Arc::new(text), hunks, Intent::Whole(sight)));
        }
        let content = with_lf(content.strip_prefix('\u{feff}').unwrap_or(content));
        let (ended, new) = (content.ends_with('\n'), Lines::from_body(content.into_owned()));
        let hunks = align(head, &new, self.history.language()).hunks;
        // Models end a file with a newline by habit, so one is added only where nothing else is asked for.
        let form = Form { final_newline: ended && (head.form().final_newline || hunks.is_empty()), ..head.form() };
        let added = hunks.iter().flat_map(|hunk| hunk.new.range()).map(|line| new.line(line));
        // An agent that lacks some of the file may still have seen all that it changes.
        let has_seen = |hunk: &Hunk| {
            self.ledger.view.holds_exactly(hunk.old.widened(usize::from(hunk.old.is_empty()), head.len()), self.reader)
        };
        let sight = if hunks.iter().all(has_seen) { Sight::Seen } else { sight };
        Ok(Plan::new(compose(head, &hunks, added.collect(), form)?, hunks, Intent::Whole(sight)))
    }

    fn check_held(&self) -> Located<()> {
        let (head, view, address) = (self.history.head(), &self.ledger.view, digest(WHOLE_FILE));
        if !head.version().is_text() {
            return Ok(());
        }
        if !head.round_trips() {
            return Err(Cause::Irreproducible(head.encoding().name()).into());
        }
        let Unseen { changes, lines: lacking } = view.unseen_in_file(head, self.reader, address);
        if lacking.iter().flat_map(|span| span.range()).any(|line| is_long(head.line(line))) {
            return Err(Cause::FileHasClippedLines.into());
        }
        let held_earlier = view.has_held_file(head, self.reader);
        // Whoever edited through an anonymous connection may not be the one who now writes.
        let last_read = view.last_read().filter(|&rev| self.history.keeps(rev));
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
