//! Edits that name lines: by id, by number or by witness.

use super::restyled::{LineEdit, Placement};
use super::{Located, Locator, Remark, Replacement};
use crate::address::LineAddress;
use crate::align::{Edge, Fate, Hunk, Point, fate, project};
use crate::history::{Rev, Traced};
use crate::ledger::{Origin, Unseen};
use crate::refusal::{Cause, Fault, Retry, Showing, echo};
use crate::show::is_long;
use crate::text::is_blank;
use crate::text::line_tag;
use crate::{Span, Witness, digest};

/// How many lines with the right hash a refusal offers for an id that it does not know.
const MAX_LOOKALIKES: usize = 4;
/// How far back a refusal looks for a witness that no line has now.
const MAX_WITNESS_VERSIONS: u32 = 3;

/// The line that an address meant when it was shown.
#[derive(Clone, Copy)]
struct ShownLine {
    address: LineAddress,
    rev: Rev,
    line: usize,
    /// For an id: when the agent first got it.
    issued: Option<Rev>,
}

/// Lines as the agent named them, and as they stand now.
struct AddressedLines {
    ends: [ShownLine; 2],
    start: Traced,
    end: Traced,
}

impl AddressedLines {
    fn span(&self) -> Span {
        Span::new(self.start.point.line, self.end.point.line + 1)
    }
}

impl Locator<'_> {
    pub(super) fn replace_lines(&mut self, start: &str, end: Option<&str>, new: &str) -> Located<Vec<Replacement>> {
        let address = digest(&format!("lines {start} {}", end.unwrap_or(start)));
        let named = self.resolve([start, end.unwrap_or(start)], address)?;
        let span = named.span();
        if let Some(line) = span.range().find(|&line| is_long(self.head.line(line))) {
            return Err(Cause::ClippedLine(line).into());
        }
        let by_witness = matches!(named.ends[0].address, LineAddress::Witness(_));
        let is_known = (by_witness && span.len() == 1) || self.moved_as_seen(&named)?;
        if !is_known {
            let proofs = named.ends.iter().zip([span.start, span.end - 1]);
            let proofs: Vec<(Rev, usize)> = proofs.filter_map(|(shown, line)| Some((shown.issued?, line))).collect();
            self.check_range(span, &proofs, address)?;
        }
        let lines: Vec<&str> = new.split_terminator('\n').collect();
        let repeats =
            |last: &&str| !is_blank(last) && *last != self.head.line(span.end - 1) && *last == self.head.line(span.end);
        if span.end < self.head.len() && lines.last().is_some_and(repeats) {
            self.remarks.push(Remark::RepeatsNextLine);
        }
        self.place(&named, Placement::Over, new)
    }

    pub(super) fn insert_after(&mut self, line: &str, new: &str) -> Located<Vec<Replacement>> {
        if line.trim() == "0" {
            return Ok(vec![Replacement { by_line: true, ..Replacement::new(0..0, ended(new)) }]);
        }
        let named = self.resolve([line, line], digest(&format!("after {line}")))?;
        self.place(&named, Placement::Below, new)
    }

    /// Puts new text over or below the named lines. If formatting bears on it, that is left until the batch is known.
    fn place(&mut self, named: &AddressedLines, placement: Placement, new: &str) -> Located<Vec<Replacement>> {
        let (span, new) = (named.span(), ended(new));
        let bytes = self.head.bytes_of(placement.of(span));
        let plain = vec![Replacement { by_line: true, ..Replacement::new(bytes, &new) }];
        let was_reformatted = named.start.was_reformatted || named.end.was_reformatted;
        if !was_reformatted && !self.borders_on_formatting(span) {
            return Ok(plain);
        }
        let restyled = self.as_seen(named).and_then(|(rev, lines)| {
            let (copy, head) = (self.follower.parsed(rev), self.follower.parsed(self.history.rev()));
            let now = named.start.point.offset(self.head)..named.end.point.offset(self.head);
            let edit = LineEdit { lines, now, placement, new: &new };
            if was_reformatted {
                edit.follow(copy, head, !self.ledger.has_news(self.history))
            } else {
                edit.guard(copy, head)
            }
        });
        match restyled {
            Some(restyled) => self.restyled.push(restyled.in_item(self.item)),
            None if was_reformatted => return Err(Cause::Restyled.showing([span])),
            None => return Ok(plain),
        }
        Ok(Vec::new())
    }

    /// Whether formatting that the agent has not read reaches the lines, or the nearest filled line on either side.
    fn borders_on_formatting(&self, span: Span) -> bool {
        let is_empty = |line: &usize| is_blank(self.head.line(*line));
        let above = (0..span.start).rev().take_while(is_empty).count();
        let below = (span.end..self.head.len()).take_while(is_empty).count();
        self.view
            .unread_touching(Span::new(span.start - above, span.end + below))
            .iter()
            .any(|change| change.formatting)
    }

    /// The named lines in the earlier of the revisions that their two ends come from, if both ends stood there.
    fn as_seen(&self, named: &AddressedLines) -> Option<(Rev, Span)> {
        let rev = named.ends[0].rev.min(named.ends[1].rev);
        let [first, last] = named.ends.map(|shown| {
            let back: Vec<Hunk> = self.history.hunks(rev, shown.rev).into_iter().map(Hunk::inverse).collect();
            match fate(&back, shown.line) {
                Fate::Kept(line) => Some(line),
                Fate::Within(_) => None,
            }
        });
        (first? <= last?).then_some((rev, Span::new(first?, last? + 1)))
    }

    /// Whether the named lines have moved, and the agent saw all of them in their old place. A range that a move has
    /// torn apart is refused.
    fn moved_as_seen(&self, named: &AddressedLines) -> Located<bool> {
        if !named.start.has_moved && !named.end.has_moved {
            return Ok(false);
        }
        let now = named.start.point.offset(self.head)..named.end.point.offset(self.head);
        let intact = self.as_seen(named).and_then(|(rev, lines)| {
            let copy = self.history.text(rev);
            self.is_intact(rev, &copy, &copy.bytes_of(lines), &now).then_some((rev, copy, lines))
        });
        let Some((rev, copy, lines)) = intact else { return Err(Cause::RangeMoved.showing([named.span()])) };
        let former = project(&self.history.hunks(rev, self.history.rev()), lines);
        let mut remembered = self.view.unread_touching(former).iter().flat_map(|change| change.was.iter());
        Ok(remembered.any(|text| text.contains(copy.slice(lines))))
    }

    /// Requires that the agent was shown all of `span`, and that it has seen whatever others changed in it. Each proof
    /// is the revision at which it was given an id that it used, and the line that the id names.
    pub(super) fn check_range(&self, span: Span, proofs: &[(Rev, usize)], address: u64) -> Located<()> {
        let Unseen { changes, lines: unshown } = self.view.unseen_in_range(self.history, span, proofs, address);
        let cause = match (changes.is_empty(), unshown.iter().copied().reduce(Span::hull)) {
            (false, _) => Cause::RangeChanged,
            (true, Some(lines)) => Cause::NotShown(lines.range()),
            (true, None) => return Ok(()),
        };
        Err(cause.showing(changes.into_iter().chain(unshown)).retry(Retry::IfAllShown(address)))
    }

    fn resolve(&mut self, texts: [&str; 2], address: u64) -> Located<AddressedLines> {
        let parse = |text| LineAddress::parse(text).ok_or_else(|| Cause::NotAnAddress(echo(text)));
        let addresses = [parse(texts[0])?, parse(texts[1])?];
        let numbers = match addresses {
            [LineAddress::Number(first), LineAddress::Number(last)] if last < first => {
                return Err(Cause::Reversed.into());
            }
            [LineAddress::Number(first), LineAddress::Number(last)] => Some(Span::new(first, last + 1)),
            _ => None,
        };
        let ends =
            [self.shown_line(addresses[0], texts[0], numbers)?, self.shown_line(addresses[1], texts[1], numbers)?];
        let head = self.history.rev();
        let trace = |n: usize, edge| {
            let traced = self.follower.trace(ends[n].rev, head, Point::edge_of(ends[n].line, edge), edge);
            traced.ok_or_else(|| self.cannot_follow(ends[n], texts[n], numbers, address))
        };
        let named = AddressedLines { ends, start: trace(0, Edge::Start)?, end: trace(1, Edge::End)? };
        let points = [named.start.point, named.end.point];
        // The other end of a range may come from a later version than the agent has been told of.
        let revealed = self.view.told_at().max(ends[0].rev).max(ends[1].rev);
        for shown in ends.iter().filter(|shown| matches!(shown.address, LineAddress::Number(_))) {
            let known = if numbers.is_some() { revealed } else { self.view.told_at() }.max(shown.rev);
            if self.follower.follow(shown.rev, known, shown.line, Edge::Start).is_none_or(|to| to.line != shown.line) {
                let written = numbers.unwrap_or(Span::line(shown.line));
                let now = Span::line(points[0].line).hull(Span::line(points[1].line));
                let edges = [now, written].into_iter().flat_map(|span| [span.start, span.end - 1]).map(Span::line);
                return Err(Cause::Renumbered { named: written.range(), now: now.range() }.showing(edges));
            }
        }
        if points[0] <= points[1] {
            Ok(named)
        } else if named.start.has_moved || named.end.has_moved {
            Err(Cause::RangeMoved.showing(points.map(|point| Span::line(point.line))))
        } else if ends[0].rev == ends[1].rev && ends[0].line <= ends[1].line {
            // It named only punctuation, which a formatter has dropped.
            Err(Cause::Restyled.showing([Span::line(points[1].line)]))
        } else {
            Err(Cause::Reversed.into())
        }
    }

    fn shown_line(&self, address: LineAddress, text: &str, numbers: Option<Span>) -> Located<ShownLine> {
        let (rev, line, issued) = match address {
            LineAddress::Id(id) => match self.ledger.ids.origin(id) {
                Some(Origin { anchor, issued }) if self.history.keeps(anchor) => (anchor, id.line, Some(issued)),
                Some(_) => return Err(self.around(Cause::ExpiredId(id.to_string()), id.line, id.tag)),
                None => {
                    let mut fault = self.around(Cause::UnknownId(id.to_string()), id.line, id.tag);
                    fault.bar = Some(id);
                    return Err(fault);
                }
            },
            LineAddress::Invented { line, tag } => return Err(self.around(Cause::UnknownId(echo(text)), line, tag)),
            LineAddress::Number(line) => match self.view.meaning_of(line).filter(|&rev| self.history.keeps(rev)) {
                Some(rev) => (rev, line, None),
                None if line >= self.head.len() => {
                    let cause = Cause::PastEnd { line, total: self.head.len() };
                    return Err(cause.showing([Span::sized(self.head.len(), 0)]));
                }
                None => {
                    let lines = numbers.unwrap_or(Span::line(line)).clamp_to(self.head.span());
                    return Err(Cause::NumberNotShown(lines.range()).showing([lines]).retry(Retry::IfAllShown(0)));
                }
            },
            LineAddress::Witness(witness) => match witness.find(self.head.witnesses()) {
                Some(line) => (self.history.rev(), line, None),
                None => return Err(Cause::WitnessGone(witness.to_string()).showing(self.former_place(witness))),
            },
        };
        Ok(ShownLine { address, rev, line, issued })
    }

    /// What stands where a witness did, if it is from the agent's last read or from one of the last few versions.
    fn former_place(&self, witness: Witness) -> Option<Span> {
        let (history, head) = (self.history, self.history.rev());
        let recent = (head.0.saturating_sub(MAX_WITNESS_VERSIONS)..head.0).rev().map(Rev);
        self.view.last_read().into_iter().chain(recent).filter(|&rev| history.keeps(rev)).find_map(|rev| {
            let line = witness.find(history.text(rev).witnesses())?;
            Some(project(&history.hunks(rev, head), Span::line(line)))
        })
    }

    /// Shows the lines around a number, and the nearest lines that have a tag.
    fn around(&self, cause: Cause, line: usize, tag: u8) -> Box<Fault> {
        let here = line.min(self.head.len().saturating_sub(1));
        let outwards = (0..self.head.len()).flat_map(|away| [here.checked_sub(away), Some(here + away + 1)]).flatten();
        let alike = outwards.filter(|&n| n < self.head.len() && line_tag(self.head.line(n)) == tag);
        let alike: Vec<usize> = alike.take(MAX_LOOKALIKES).collect();
        let cause = match cause {
            Cause::UnknownId(id) if !alike.is_empty() => Cause::MisplacedId(id, alike.clone()),
            cause => cause,
        };
        cause.showing([here].into_iter().chain(alike).map(|line| Span::line(line).clamp_to(self.head.span())))
    }

    /// The refusal for a line that cannot be followed.
    fn cannot_follow(&self, shown: ShownLine, text: &str, numbers: Option<Span>, address: u64) -> Box<Fault> {
        let hunks = self.history.hunks(shown.rev, self.history.rev());
        if !matches!(shown.address, LineAddress::Number(_)) {
            let id = echo(text.split('|').next().unwrap_or(text));
            // It may only have moved.
            let then = self.history.text(shown.rev);
            let same: Vec<usize> =
                (0..self.head.len()).filter(|&n| self.head.line(n) == then.line(shown.line)).take(2).collect();
            let moved = same.first().filter(|_| same.len() == 1).map(|&line| Span::line(line));
            return Cause::LineChanged(id).showing([project(&hunks, Span::line(shown.line))].into_iter().chain(moved));
        }
        // The numbers may mean the new lines only if those stand exactly where the old ones did.
        let named = numbers.unwrap_or(Span::line(shown.line));
        let now = project(&hunks, named);
        let inside = |hunk: &&Hunk| hunk.old.overlaps(named);
        let renewed = now.covers(named) && hunks.iter().filter(inside).all(|hunk| hunk.old == hunk.new);
        let cause = Cause::NumberChanged { named: named.range(), renewed };
        if renewed { cause.showing([named]).retry(Retry::IfAllShown(address)) } else { cause.showing([now]) }
    }
}

/// Whole lines, with the final newline that the agent may have left out.
fn ended(new: &str) -> String {
    if new.is_empty() || new.ends_with('\n') { new.to_owned() } else { format!("{new}\n") }
}
