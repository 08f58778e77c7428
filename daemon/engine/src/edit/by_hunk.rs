//! The hunks of a patch: quotes of whole lines, with hints at where they stand.

use readledger_patch::{Place, is_marker};

use super::by_text::Wanted;
use super::hunk_search::HunkSearch;
use super::{Located, Locator, Replacement, anchors};
use crate::Span;
use crate::align::Edge;
use crate::refusal::{Cause, Showing, echo};

const MAX_LISTED: usize = 20;

impl Locator<'_> {
    pub(super) fn by_hunk(&mut self, old: &str, new: &str, place: &Place) -> Located<Vec<Replacement>> {
        if let Some(marker) = old.lines().find(|line| is_marker(line) && !self.head.body().contains(line.trim())) {
            return Err(Cause::IndentedMarker(echo(marker.trim())).into());
        }
        let search = self.search_for(place)?;
        self.previous.is_landmark = false;
        if old.is_empty() {
            return self.insertion(new, &search);
        }
        let followed = self.restyled.len();
        let replacements = self.by_text(old, new, Wanted::Hunk(&search))?;
        if old != new {
            return Ok(replacements);
        }
        self.previous.is_landmark = true;
        self.restyled.truncate(followed);
        Ok(Vec::new())
    }

    fn search_for(&self, place: &Place) -> Located<HunkSearch> {
        let scopes = anchors::scopes(self.head, &place.anchors).map_err(|missing| {
            let wanted = echo(&place.anchors[missing]);
            let Some(outer) = missing.checked_sub(1) else { return Cause::ScopeNotFound(wanted).showing([]) };
            let around = anchors::scopes(self.head, &place.anchors[..missing]).unwrap_or_default();
            let shown = around.into_iter().take(MAX_LISTED).map(|scope| Span::line(scope.anchor));
            Cause::ScopeNotInside { inner: wanted, outer: echo(&place.anchors[outer]) }.showing(shown)
        })?;
        Ok(HunkSearch {
            scopes: self.previous.lead_to(scopes),
            previous: self.previous,
            line: place.line.and_then(|number| self.line_read_as(number)),
            at_end: place.at_end,
            repeats: place.repeats,
        })
    }

    /// Where the line now stands that the agent read under a number.
    fn line_read_as(&self, number: u32) -> Option<usize> {
        let line = (number as usize).checked_sub(1)?;
        let rev = self.view.meaning_of(line).filter(|&rev| self.history.keeps(rev))?;
        // After a shift that the agent was told of, the number has two readings.
        let told = self.follower.follow(rev, self.view.told_at().max(rev), line, Edge::Start)?;
        let now = self.follower.follow(rev, self.history.rev(), line, Edge::Start)?;
        (told.line == line).then_some(now.line)
    }

    /// A hunk with nothing but new lines goes below its anchor, or else at the end.
    fn insertion(&self, new: &str, search: &HunkSearch) -> Located<Vec<Replacement>> {
        let line = match &search.scopes[..] {
            _ if search.at_end => self.head.len(),
            [] => self.head.len(),
            [scope] => scope.anchor + 1,
            scopes => {
                let or_more = scopes.iter().all(|scope| scope.end.is_none());
                let shown = scopes.iter().take(MAX_LISTED).map(|scope| Span::line(scope.anchor));
                return Err(Cause::Ambiguous { matches: scopes.len(), or_more, in_patch: true }.showing(shown));
            }
        };
        Ok(vec![Replacement::new(self.head.bytes_of(Span::sized(line, 0)), new)])
    }
}
