//! Who changed which of the present lines.

use super::{Author, History, Rev};
use crate::Span;
use crate::align::project;

/// Past this many changes of author, places are left without their authors.
const MAX_RUNS: usize = 128;

/// Lines of the head that differ from an earlier version. A removal has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The lines.
    pub span: Span,
    /// Who had a hand in them, in order. It is empty if that is not known.
    pub authors: Vec<Author>,
}

impl History {
    /// The places that differ from `from`, which must be kept.
    pub(crate) fn places(&self, from: Rev) -> Vec<Place> {
        let marks = self.marks(from);
        let place = |span: Span| {
            let mut authors: Vec<Author> = Vec::new();
            for (author, spans) in &marks {
                let near = &spans[spans.partition_point(|mark| mark.end < span.start)..];
                let had_a_hand = near.iter().take_while(|mark| mark.start <= span.end).any(|mark| mark.tangles(span));
                if had_a_hand && !authors.contains(author) {
                    authors.push((*author).clone());
                }
            }
            Place { span, authors }
        };
        self.net(from, self.rev()).hunks.iter().map(|hunk| place(hunk.new)).collect()
    }

    /// For each run of steps by one author, the lines of the head that stand where it made changes.
    fn marks(&self, from: Rev) -> Vec<(&Author, Vec<Span>)> {
        let (mut marks, mut start): (Vec<(&Author, Vec<Span>)>, _) = (Vec::new(), from);
        while let Some(step) = self.step(start) {
            if marks.len() == MAX_RUNS {
                return Vec::new();
            }
            let mut end = start.next();
            while self.step(end).is_some_and(|next| next.author == step.author) {
                end = end.next();
            }
            let hunks = self.hunks(start, end);
            for span in marks.iter_mut().flat_map(|(_, spans)| spans) {
                *span = project(&hunks, *span);
            }
            marks.push((&step.author, hunks.iter().map(|hunk| hunk.new).collect()));
            start = end;
        }
        marks
    }
}
