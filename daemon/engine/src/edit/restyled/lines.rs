//! The ways to make an edit that names whole lines.

use std::ops::Range;

use super::RestyledEdit;
use super::cuts::Ends;
use crate::Span;
use crate::align::ParsedText;
use crate::edit::Replacement;
use crate::edit::indent::{Flush, Reindent};
use crate::text::indentation;

/// Where new text goes, seen from the lines that an edit names.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::edit) enum Placement {
    Over,
    Below,
}

impl Placement {
    /// The lines that the new text replaces.
    pub fn of(self, named: Span) -> Span {
        if self == Self::Over { named } else { Span::sized(named.end, 0) }
    }
}

pub(in crate::edit) struct LineEdit<'a> {
    /// The named lines of the agent's copy.
    pub lines: Span,
    /// The bytes of the head that they have become.
    pub now: Range<usize>,
    pub placement: Placement,
    /// Whole lines, each with its newline.
    pub new: &'a str,
}

impl LineEdit<'_> {
    /// For lines that were reformatted. An agent that `is_told` of it may already write the new indentation.
    pub fn follow(&self, copy: ParsedText, head: ParsedText, is_told: bool) -> Option<RestyledEdit> {
        let (old, new) = (copy.text.clone(), head.text.clone());
        let ends = self.ends(&copy, &head);
        let (then, now) = (indentation(old.line(self.lines.start)), indentation(new.line(new.line_at(self.now.start))));
        let margins = ends.spot([0, 0]).starts_line(&new).then_some((then, now));
        let is_adapted = is_told && margins.is_some() && indentation(self.new) == now && then != now;
        let (text, indent) = if is_adapted {
            let back = Reindent::new([(now, then)], new.iter(), &old, Flush::Stays);
            let text = self.new.split_terminator('\n').map(|line| back.apply(line) + "\n").collect();
            (text, Reindent::none())
        } else {
            (self.new.to_owned(), Reindent::new(margins, old.iter(), &new, Flush::Stays))
        };
        let mut edit = self.start(copy, head, text);
        self.offer_cuts(&mut edit, &ends, &indent);
        edit.if_possible()
    }

    /// For lines that are as they were. It gives nothing unless the punctuation beside them has changed, as when the
    /// line above has gained a trailing comma.
    pub fn guard(&self, copy: ParsedText, head: ParsedText) -> Option<RestyledEdit> {
        let ends = self.ends(&copy, &head);
        if ends.is_as_seen([0, 0]) {
            return None;
        }
        let lines = Span::new(head.text.line_at(self.now.start), head.text.line_at(self.now.end) + 1);
        let plain =
            Replacement { by_line: true, ..Replacement::new(head.text.bytes_of(self.placement.of(lines)), self.new) };
        let mut edit = self.start(copy, head, self.new.to_owned());
        edit.offer(vec![plain], true);
        self.offer_cuts(&mut edit, &ends, &Reindent::none());
        edit.if_possible()
    }

    /// The bytes of the named lines, without the last newline.
    fn then(&self, copy: &ParsedText) -> Range<usize> {
        copy.text.offset(self.lines.start)..copy.text.offset(self.lines.end) - 1
    }

    fn ends(&self, copy: &ParsedText, head: &ParsedText) -> Ends {
        Ends::new(copy, head, &self.then(copy), &self.now)
    }

    fn start(&self, copy: ParsedText, head: ParsedText, text: String) -> RestyledEdit {
        let meant = Replacement::new(copy.text.bytes_of(self.placement.of(self.lines)), text);
        let named = [self.then(&copy), self.now.clone()];
        RestyledEdit::new(copy, head, meant, named)
    }

    fn offer_cuts(&self, edit: &mut RestyledEdit, ends: &Ends, indent: &Reindent) {
        let (head, lines) = (edit.head.text.clone(), self.new.split_terminator('\n').collect::<Vec<_>>());
        for choice in Ends::choices() {
            let replacement = match self.placement {
                Placement::Over => ends.spot(choice).replace(&head, &lines, indent),
                Placement::Below => ends.spot(choice).insert_after(&head, &lines, indent),
            };
            edit.offer(vec![Replacement { by_line: true, ..replacement }], ends.is_as_seen(choice));
            if choice == [0, 0] {
                edit.offer_words_alone();
            }
        }
    }
}
