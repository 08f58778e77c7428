//! Gives an agent the changes that its harness's own tools made.

use super::plan::{Intent, Plan};
use crate::align::Hunk;
use crate::history::Author;
use crate::text::with_lf;
use crate::{History, Ledger, Reader, Visit};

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
            Visit { history, ledger: self, reader, is_rehearsal: false, lettered_id: None }.take_in(&plan, &old);
        }
        true
    }
}
