//! Gives an agent the changes that its harness's own tools made.

use std::sync::Arc;

use foldhash::HashSet;

use super::find::{self, Starts};
use super::plan::{Intent, Plan, compose};
use super::proposal::Proposal;
use crate::align::{Hunk, Kind};
use crate::history::Author;
use crate::text::with_lf;
use crate::work::Sight;
use crate::{History, Ledger, Lines, Reader, Span, Text, Version, Visit};

impl Visit<'_> {
    /// The agent's part of the way from the head to the text that was `found` on disk: the proposed change, if that
    /// text holds all of it, formatting aside. What else differs is somebody else's.
    pub fn plan_found(&self, proposal: &Proposal, found: &Arc<Text>) -> Option<Plan> {
        let head = self.history.head();
        let (is_deletion, is_gone) = (*proposal == Proposal::Delete, found.version() == Version::ABSENT);
        if is_deletion != is_gone
            || [head, found].iter().any(|text| text.version() == Version::OPAQUE || !text.round_trips())
        {
            return None;
        }
        let foreseen = proposal.foresee(head)?;
        let is_exact = foreseen.lines.body() == found.body();
        let text = if is_gone || (is_exact && head.is_empty()) {
            found.clone()
        } else {
            let added = foreseen.hunks.iter().flat_map(|hunk| hunk.new.range()).map(|line| foreseen.lines.line(line));
            compose(head, &foreseen.hunks, added.collect(), found.form()).ok()?
        };
        if !is_exact && !self.holds_change(found, &text, &foreseen.hunks) || text.version() == head.version() {
            return None;
        }
        Some(self.plan_made(text, foreseen.hunks, matches!(proposal, Proposal::Write(_))))
    }

    /// Whether `found` differs from the head at each of the hunks, and is there as they would leave it in `proposed`.
    fn holds_change(&self, found: &Text, proposed: &Text, hunks: &[Hunk]) -> bool {
        let [made, further] = [self.history.head(), proposed].map(|old| self.history.align(old, found).hunks);
        let undoes = |later: &Hunk, own: &Hunk| {
            let meets = if own.new.is_empty() { later.old.touches(own.new) } else { later.old.overlaps(own.new) };
            meets && later.kind != Kind::Reformatted
        };
        let stands = |own: &Hunk| {
            made.iter().any(|hunk| hunk.old.tangles(own.old)) && !further.iter().any(|later| undoes(later, own))
        };
        !hunks.is_empty() && hunks.iter().all(stands)
    }

    /// The plan of a change that has been made already.
    fn plan_made(&self, text: Arc<Text>, hunks: Vec<Hunk>, is_whole: bool) -> Plan {
        let is_known = |hunk: &Hunk| self.ledger.view.holds_exactly(hunk.old, self.reader);
        let known: Vec<bool> = hunks.iter().map(is_known).collect();
        let sight = if known.contains(&false) { Sight::Unseen } else { Sight::Seen };
        let intent = if is_whole { Intent::Whole(sight) } else { Intent::Edit };
        Plan { known, ..Plan::new(text, hunks, intent) }
    }
}

impl Ledger {
    /// Gives the last change to an agent whose own tool made it with these texts, where an empty one stands for a
    /// removal. It stays an outside change if it came before the tool's check, or if the texts do not account for
    /// all that it adds and removes.
    pub fn wrote(&mut self, history: &mut History, reader: &Reader, texts: &[String]) -> bool {
        let (rev, new) = (history.rev(), history.head().clone());
        if history.last_author() != Some(&Author::Outside) || self.checked.take() == Some(rev) {
            return false;
        }
        let (old, hunks) = (history.text(rev.previous()), history.alignment(rev.previous(), rev).hunks.clone());
        let texts: Vec<String> = texts.iter().map(|text| with_lf(text).into_owned()).collect();
        let is_whole = texts.iter().any(|text| text.trim_end_matches('\n') == new.body().trim_end_matches('\n'));
        let step = ReportedChange { old: &old, new: &new, hunks: &hunks, texts: &texts };
        let is_accounted_for = is_whole || (step.additions_are_given() && step.removals_are_given());
        if !is_accounted_for {
            return false;
        }
        if self.view.at() == rev {
            history.attribute(reader.name.clone());
            return true;
        }
        self.catch_up(history, rev.previous());
        let mut visit = Visit { history, ledger: self, reader, is_rehearsal: false, lettered_id: None };
        let plan = visit.plan_made(new, hunks, is_whole);
        visit.history.attribute(reader.name.clone());
        visit.take_in(&plan, &old);
        true
    }
}

/// A change, and the new texts of the tool that may have made it.
struct ReportedChange<'a> {
    old: &'a Lines,
    new: &'a Lines,
    hunks: &'a [Hunk],
    texts: &'a [String],
}

impl ReportedChange<'_> {
    fn additions_are_given(&self) -> bool {
        let given: HashSet<&str> = self.texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
        // The first and last line of a text may be parts of longer lines.
        let edges = self.texts.iter().flat_map(|text| [text.lines().next(), text.lines().next_back()]);
        let edges: Vec<&str> = edges.map(|line| line.unwrap_or_default().trim()).collect();
        self.hunks.iter().all(|hunk| {
            let is_cut = |line: &str| hunk.new.len() <= hunk.old.len() && line.len() < self.old.slice(hunk.old).len();
            let has_edge =
                |line: &str| edges.iter().any(|edge| if edge.is_empty() { is_cut(line) } else { line.contains(edge) });
            self.added_lines(hunk).all(|line| given.contains(line) || has_edge(line))
        })
    }

    /// Lines may go where one of the texts now stands, and each empty text may take one piece of text away.
    fn removals_are_given(&self) -> bool {
        let (adding, removing): (Vec<&Hunk>, Vec<&Hunk>) =
            self.hunks.iter().partition(|hunk| self.added_lines(hunk).next().is_some());
        let (blank, filled): (Vec<&String>, Vec<&String>) = self.texts.iter().partition(|text| text.trim().is_empty());
        let mut places: Vec<Span> = Vec::new();
        for text in filled {
            let found = find::exactly(self.new, text.trim(), Starts::Apart);
            let (written, others): (Vec<Span>, Vec<Span>) = found
                .iter()
                .map(|bytes| self.new.span_of(bytes))
                .partition(|place| adding.iter().any(|hunk| hunk.new.overlaps(*place)));
            places.extend(if written.is_empty() { others } else { written });
        }
        let elsewhere = removing.iter().filter(|hunk| !places.iter().any(|place| place.touches(hunk.new)));
        let removed: HashSet<&str> = elsewhere.map(|hunk| self.old.slice(hunk.old).trim()).collect();
        self.texts.is_empty() || removed.iter().filter(|text| !text.is_empty()).count() <= blank.len()
    }

    /// The lines of a hunk that were not there before, without the space at their ends.
    fn added_lines(&self, hunk: &Hunk) -> impl Iterator<Item = &str> {
        let before: HashSet<&str> = self.old.slice(hunk.old).lines().map(str::trim).collect();
        self.new.slice(hunk.new).lines().map(str::trim).filter(move |line| !line.is_empty() && !before.contains(line))
    }
}
