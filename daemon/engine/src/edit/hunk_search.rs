//! Which of the matches of a patch's hunk it may mean.

use super::anchors::AnchoredBlock;
use crate::text::is_blank;
use crate::{Lines, Span};

/// Where the hunk before this one was found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Previous {
    pub lines: Span,
    /// It changed nothing, and so was written only to lead to the next.
    pub is_landmark: bool,
}

impl Previous {
    /// The first line at which the next hunk is expected.
    fn next_line(self) -> usize {
        self.lines.start + usize::from(!self.is_landmark && !self.lines.is_empty())
    }

    /// Keeps the scopes that a hunk may mean after this one. A landmark is a scope itself.
    pub fn lead_to(self, mut scopes: Vec<AnchoredBlock>) -> Vec<AnchoredBlock> {
        if self.is_landmark && scopes.is_empty() {
            return vec![AnchoredBlock { anchor: self.lines.end.saturating_sub(1), end: None }];
        }
        // Each hunk in one function repeats its `@@` line, which is then above the hunk before.
        let is_ahead = |scope: &AnchoredBlock| scope.end.unwrap_or(scope.anchor + 1) > self.lines.start;
        if scopes.iter().any(is_ahead) {
            scopes.retain(is_ahead);
            scopes.truncate(if self.is_landmark { 1 } else { scopes.len() });
        }
        scopes
    }
}

/// All that says where a hunk goes, beside its lines.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct HunkSearch {
    /// None for a hunk without anchors.
    pub scopes: Vec<AnchoredBlock>,
    pub previous: Previous,
    /// Where the line now stands that a numbered header names.
    pub line: Option<usize>,
    pub at_end: bool,
    /// How many later hunks have the same lines.
    pub repeats: usize,
}

impl HunkSearch {
    /// The indices of the matches that it may mean. `is_as_seen` tells whether nobody has changed some lines.
    pub fn narrow(&self, head: &Lines, matches: &[Span], is_as_seen: impl Fn(Span) -> bool) -> Vec<usize> {
        let mut open: Vec<usize> = (0..matches.len()).collect();
        if self.at_end {
            let ends_file = |&n: &usize| (matches[n].end..head.len()).all(|line| is_blank(head.line(line)));
            return open.pop().filter(ends_file).into_iter().collect();
        }
        if !self.scopes.is_empty() {
            // The hunk's context may take in its `@@` line. Where git wrote that, the hunk may start at the next heading.
            let reaches = |scope: &AnchoredBlock, span: Span, slack| {
                span.end > scope.anchor && scope.end.is_none_or(|end| span.start < end + slack)
            };
            open.retain(|&n| self.scopes.iter().any(|scope| reaches(scope, matches[n], 1)));
            prefer(&mut open, |n| self.scopes.iter().any(|scope| reaches(scope, matches[n], 0)));
        }
        prefer(&mut open, |n| Some(matches[n].start) == self.line);
        let is_in_order = prefer(&mut open, |n| matches[n].start >= self.previous.next_line());
        let Some(first) = open.first().map(|&n| matches[n]) else { return open };
        let first_is_meant = match self.scopes[..] {
            [scope] => is_as_seen(first.hull(Span::line(scope.anchor.max(self.previous.lines.start)))),
            // As many like hunks as like places can be paired in just one way.
            _ => self.repeats + 1 == open.len() && open.iter().all(|&n| is_as_seen(matches[n])),
        };
        if is_in_order && first_is_meant {
            open.truncate(1);
        }
        open
    }
}

/// Keeps only the preferred ones, if there are any, and says whether there were.
fn prefer(open: &mut Vec<usize>, is_preferred: impl Fn(usize) -> bool) -> bool {
    let any = open.iter().any(|&n| is_preferred(n));
    if any {
        open.retain(|&n| is_preferred(n));
    }
    any
}
