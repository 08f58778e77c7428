//! Moving a view on to a later revision.

use std::sync::Arc;

use super::view::{PendingNotice, Seen, Standing, UnreadChange, View};
use super::{Ledger, Moment};
use crate::align::{Hunk, Kind, align, carry, knots, project};
use crate::history::{Author, History, Net, Rev};
use crate::{Lines, Span, Version};

/// The most texts that one unread change remembers: the first, and the latest.
const MAX_LAYERS: usize = 8;
/// Stands for a line that the agent never saw. No text holds it.
const UNSEEN_LINE: &str = "\0\n";

impl Ledger {
    /// Brings the view up to `to`, turning others' changes into unread changes and a pending notice.
    pub(crate) fn catch_up(&mut self, history: &mut History, to: Rev) {
        let (from, version) = (self.view.at, history.version(to));
        self.after_dry_refusal = None;
        if !version.is_text() {
            return;
        }
        let returned = self.view.told_gone.take().is_some();
        if from == to && !returned {
            return;
        }
        let changed = self.is_acquainted() && (returned || version != self.view.version);
        let mut pending = if self.is_acquainted() && history.keeps(from) {
            let net = history.net(from, to);
            self.take_in(&net, history, to)
        } else {
            let authors = if changed { history.authors(from, to) } else { Vec::new() };
            self.view.reset(to, version);
            PendingNotice { authors, formatting_only: false, overwritten: false, announced: false }
        };
        if changed {
            // A file that comes back as it was has no net change to take the authors from.
            pending.authors.extend(history.last_author().filter(|_| pending.authors.is_empty()).cloned());
            self.view.add_notice(PendingNotice { formatting_only: pending.formatting_only && !returned, ..pending });
        } else if self.view.pending.is_none() {
            self.view.told_at = to;
        }
    }

    fn take_in(&mut self, net: &Net, history: &mut History, to: Rev) -> PendingNotice {
        self.view.note_changes(net, history, to);
        (self.view.at, self.view.version) = (to, net.new.version());
        let formatting_only = net.hunks.iter().all(|hunk| hunk.kind == Kind::Reformatted);
        PendingNotice { authors: net.authors.clone(), formatting_only, overwritten: false, announced: false }
    }

    /// Takes over what the agent knew of a file that someone moved here, unless it knows this one already.
    pub fn inherit(&mut self, history: &mut History, source: &Self, source_history: &History) {
        if self.is_acquainted() || !source_history.keeps(source.view.at) || !history.head().version().is_text() {
            return;
        }
        let (old, new, rev) = (source_history.text(source.view.at), history.head().clone(), history.pin());
        let hunks = align(&old, &new, history.language()).hunks;
        let same = old.version() == new.version();
        self.ids.inherit(&source.ids, rev, |anchor, span| {
            let intact = source_history.keeps(anchor) && source_history.version(anchor) == new.version();
            intact.then_some(span).into_iter().collect()
        });
        self.view = source.view.transplanted(rev);
        self.view.pending.clone_from(&source.view.pending);
        let authors = vec![source_history.last_author().cloned().unwrap_or(Author::Outside)];
        let pending = self.take_in(&Net { old, new, hunks, authors }, history, rev);
        if !same {
            self.view.add_notice(pending);
        }
    }
}

impl View {
    /// The same lines, in a history in which they only begin at `rev`.
    pub(crate) fn transplanted(&self, rev: Rev) -> Self {
        let mut seen = self.seen.clone();
        seen.map_values(|seen| Seen { rev, ..seen });
        let rebased = |change: &UnreadChange| UnreadChange {
            since: rev,
            held: change.held.map(|(at, _)| (at, rev)),
            ..change.clone()
        };
        let unread = self.unread.iter().map(rebased).collect();
        Self { seen, unread, last_shown: self.last_shown, ..Self::blank(rev, self.version) }
    }

    pub(super) fn add_notice(&mut self, mut pending: PendingNotice) {
        if let Some(earlier) = self.pending.take().filter(|earlier| !earlier.announced) {
            pending.authors.retain(|author| !earlier.authors.contains(author));
            pending.authors.splice(0..0, earlier.authors);
            pending.formatting_only &= earlier.formatting_only;
            pending.overwritten |= earlier.overwritten;
        }
        self.pending = Some(Box::new(pending));
    }

    /// Merges others' hunks with the unread changes that they tangle with.
    fn note_changes(&mut self, net: &Net, history: &mut History, since: Rev) {
        let holes: Vec<Span> = self.unread.iter().map(|change| change.hole).collect();
        let changed: Vec<Span> = net.hunks.iter().map(|hunk| hunk.old).collect();
        let (mut unread, mut emptied) = (Vec::with_capacity(holes.len() + changed.len()), Vec::new());
        for knot in knots(&holes, &changed) {
            let (earlier, hunks) = (&self.unread[knot.left.clone()], &net.hunks[knot.right.clone()]);
            let (old, hole) = (knot.span, knot.through(&net.hunks));
            if hunks.is_empty() {
                unread.extend(earlier.iter().map(|change| UnreadChange { hole, ..change.clone() }));
                continue;
            }
            emptied.push(Hunk { old, new: hole, kind: Kind::Unsure });
            let beside = old.widened(1, net.old.len());
            let nearby = self.seen.within(beside).map(|(_, seen)| seen.moment);
            let nearby = nearby.chain(self.unread_touching(old).iter().map(|change| change.near));
            let Some(near) = nearby.max().or(self.last_shown.filter(|_| net.old.is_empty())) else { continue };
            let formatting = earlier.iter().all(|change| change.formatting)
                && hunks.iter().all(|hunk| hunk.kind == Kind::Reformatted);
            let was =
                self.layers(&net.old, old, earlier, formatting).iter().map(|text| history.remember(text)).collect();
            let untold = old.len() + earlier.iter().filter_map(|change| change.untold).sum::<usize>();
            let held = self.held(old, earlier, near);
            unread.push(UnreadChange { hole, was, since, formatting, near, held, untold: Some(untold) });
        }
        unread.shrink_to_fit();
        self.unread = unread;
        self.carry_seen(&emptied);
    }

    fn carry_seen(&mut self, hunks: &[Hunk]) {
        let mut kept = Vec::with_capacity(self.seen.runs().len() + hunks.len());
        for &(span, seen) in self.seen.runs() {
            carry(hunks, span, |span, shift| kept.push((span, Seen { moved: seen.moved || shift != 0, ..seen })));
        }
        self.seen = kept.into_iter().collect();
    }

    fn held(&self, span: Span, earlier: &[UnreadChange], near: Moment) -> Option<(Moment, Rev)> {
        if !self.never_shown(span).is_empty() {
            return None;
        }
        let seen = self.seen.within(span).map(|(_, seen)| (seen.moment, seen.rev));
        let all = seen.chain(earlier.iter().filter_map(|change| change.held));
        Some(all.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((near, self.at)))
    }

    /// Each text that the agent has had for `span`, which takes in the `earlier` unread changes.
    fn layers(&self, old: &Lines, span: Span, earlier: &[UnreadChange], formatting: bool) -> Vec<String> {
        let as_seen = |span: Span, out: &mut String| {
            // A reformatted block can only be followed if all of its tokens are there.
            let (gaps, mut at) = (if formatting { Vec::new() } else { self.seen.gaps(span, |_| true) }, span.start);
            for gap in gaps {
                out.extend([old.slice(Span::new(at, gap.start)), UNSEEN_LINE]);
                at = gap.end;
            }
            out.push_str(old.slice(Span::new(at, span.end)));
        };
        let depth = earlier.iter().map(|change| change.was.len()).max().unwrap_or(0);
        let layer = |layer: usize| {
            let (mut out, mut at) = (String::new(), span.start);
            for change in earlier.iter().filter(|_| layer < depth) {
                as_seen(Span::new(at, change.hole.start), &mut out);
                out.push_str(change.layer(layer));
                at = change.hole.end;
            }
            as_seen(Span::new(at, span.end), &mut out);
            out
        };
        let glimpsed =
            earlier.is_empty() || earlier.iter().any(|change| self.seen.within(change.hole).next().is_some());
        let mut layers: Vec<String> = (0..depth + usize::from(glimpsed)).map(layer).collect();
        layers.dedup();
        if layers.len() > MAX_LAYERS {
            layers.remove(1);
        }
        layers
    }

    /// Moves on through the agent's own write. `known` says for each hunk whether it knows the whole of the new lines.
    pub(crate) fn absorb(&mut self, hunks: &[Hunk], known: &[bool], now: Seen, version: Version) {
        let holes: Vec<Span> = self.unread.iter().map(|change| change.hole).collect();
        let changed: Vec<Span> = hunks.iter().map(|hunk| hunk.old).collect();
        let mut unread = Vec::with_capacity(holes.len());
        for knot in knots(&holes, &changed) {
            let mine = &changed[knot.right.clone()];
            let open =
                self.unread[knot.left.clone()].iter().filter(|change| !mine.iter().any(|old| replaces(*old, change)));
            let open: Vec<&UnreadChange> = open.collect();
            let Some(&first) = open.first() else { continue };
            let hole = open.iter().map(|change| project(hunks, change.hole)).reduce(Span::hull).unwrap_or_default();
            unread.push(
                open[1..].iter().fold(UnreadChange { hole, ..first.clone() }, |joined, next| joined.joined(next)),
            );
        }
        self.unread = unread;

        self.carry_seen(hunks);
        let mut seen = self.seen.runs().to_vec();
        for (hunk, &known) in hunks.iter().zip(known) {
            seen.push((hunk.new, Seen { whole: known, standing: Standing::Read, ..now }));
        }
        // They are two ordered runs, which this sort merges in one pass.
        seen.sort_by_key(|&(span, _)| span);
        self.seen = seen.into_iter().collect();
        if self.told_at == self.at {
            self.told_at = now.rev;
        }
        (self.at, self.version, self.last_shown) = (now.rev, version, Some(now.moment));
        for hunk in hunks {
            self.retire(hunk.new);
        }
    }
}

/// Whether the agent's own hunk takes the place of all that an unread change is about.
fn replaces(old: Span, change: &UnreadChange) -> bool {
    old.covers(change.hole) && old.overlaps(change.hole)
}

impl UnreadChange {
    /// Whether later changes have made the place again what the agent read there.
    pub(crate) fn is_as_read(&self, head: &Lines) -> bool {
        self.was.first().is_some_and(|read| **read == *head.slice(self.hole))
    }

    /// The lines that the agent last saw there.
    pub(crate) fn last_seen_lines(&self) -> impl Iterator<Item = &str> {
        self.layer(usize::MAX).split_inclusive('\n').filter(|&line| line != UNSEEN_LINE)
    }

    pub(super) fn layer(&self, layer: usize) -> &str {
        self.was.get(layer).or(self.was.last()).map_or("", |text| text)
    }

    /// One unread change for two that the agent's own edit ran together.
    fn joined(self, next: &Self) -> Self {
        let layers = 0..self.was.len().max(next.was.len());
        let was = layers.map(|layer| Arc::from([self.layer(layer), UNSEEN_LINE, next.layer(layer)].concat())).collect();
        let (since, near) = (self.since.max(next.since), self.near.max(next.near));
        Self { was, since, near, formatting: self.formatting && next.formatting, held: None, ..self }
    }
}
