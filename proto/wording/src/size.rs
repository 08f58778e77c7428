//! How many bytes the parts of a reply take, measured by writing them.
//!
//! A size counts the newline after each line, and every escape that the command line adds. Where a number is not known
//! yet, it is measured at its longest.

use std::fmt::{self, Display, Formatter, Write};
use std::ops::Range;

use readledger_proto::FilePath;
use readledger_proto::notice::Notice;
use readledger_proto::reply::{
    Clip, Cut, Effect, Excerpt, FileReceipt, Hits, Line, LineRange, Outline, Page, Reading, Receipt,
};

use crate::escape::{is_surely_tame, is_unruly};
use crate::sheet::{GAP, Gist, Leading, Sheet, Text};
use crate::{Outcome, notices, outcomes, outline};

/// A line number or a count at its longest.
const MOST: u32 = u32::MAX;

/// What stands before the text of a line.
#[derive(Clone, Copy, Debug)]
pub enum Prefix {
    /// A line id, with at most this many letters after its hash.
    Id(usize),
    /// The number and a witness.
    Witness,
    /// The number alone.
    Number,
}

/// The text of one line, without its prefix or its newline.
pub fn text(text: &str) -> usize {
    if is_surely_tame(text) {
        return text.len();
    }
    text.chars().map(|c| if is_unruly(c) { c.escape_default().len() } else { c.len_utf8() }).sum()
}

/// All that a line takes beside its text.
pub fn prefix(prefix: Prefix, number: usize) -> usize {
    let id = match prefix {
        Prefix::Id(letters) => Some(format!("{number}:c7{}", "k".repeat(letters))),
        // One witness in many is longer than this, and most are shorter.
        Prefix::Witness => Some("h9f7fe00".to_owned()),
        Prefix::Number => None,
    };
    of_lines(|sheet| sheet.numbered(&Line::new(number as u32, id.clone(), String::new(), None)))
}

/// The marks on both sides of a clipped line.
pub fn clip_marks() -> usize {
    of(Text(&Line::new(0, None, String::new(), Some(Clip::new(MOST, MOST)))))
}

/// The line between two blocks.
pub fn gap() -> usize {
    GAP.len() + 1
}

/// The mark of a removal that stands beside a shown line.
pub fn cut(count: usize) -> usize {
    of_lines(|sheet| sheet.cut(&Cut::new(1, count as u32), &mut Some(1), None))
}

/// What a removal's mark says of the lines that went.
pub fn gist(gist: &str) -> usize {
    of(Gist(gist))
}

/// Measures the notices of a reply one by one, though those that are only names come to share a line.
#[derive(Clone, Default)]
pub struct NoticeMeter {
    /// The first of each kind that can share a line, and how many there have been.
    lists: Vec<(Notice, usize)>,
}

impl NoticeMeter {
    /// The most that one more notice adds.
    pub fn add(&mut self, notice: &Notice) -> usize {
        let alone = || self::notices(std::slice::from_ref(notice));
        let Some(name) = notices::only_name(notice) else { return alone() };
        let Some((_, count)) = self.lists.iter_mut().find(|(first, _)| notices::is_same_news(first, notice)) else {
            self.lists.push((notice.clone(), 1));
            return alone();
        };
        *count += 1;
        if *count < notices::LIST_FROM { alone() } else { path(name) }
    }
}

/// Some notices, with their lines.
pub fn notices(notices: &[Notice]) -> usize {
    of_lines(|sheet| notices::all(sheet, notices))
}

/// What came of a call, with its lines.
pub fn outcome(outcome: &impl Outcome) -> usize {
    of_lines(|sheet| outcome.write(sheet))
}

/// A path on a line of its own, or in a list.
pub fn path(path: &FilePath) -> usize {
    of(Leading(path)) + ", ".len()
}

/// All that the answer to a read takes beside the lines of the file.
pub fn around_page(path: &FilePath, encoding: &str) -> usize {
    let rest = LineRange::new(MOST - 2, MOST - 1);
    let mut page = Page::new(no_lines(path), MOST, Some(rest), Some(encoding.to_owned()));
    page.offers_outline = true;
    outcome(&Reading::Page(page))
}

/// All that an outline takes beside its definitions.
pub fn around_outline(path: &FilePath) -> usize {
    outcome(&Reading::Outline(Outline::new(no_lines(path), Vec::new(), MOST, Some(MOST), true)))
}

/// The extent below a heading in an outline.
pub fn extent(lines: Range<usize>) -> usize {
    of_lines(|sheet| outline::extent(sheet, outline::numbers(&lines)))
}

/// The line that names the definition that others stand in.
pub fn in_definition(name: &str) -> usize {
    of_lines(|sheet| sheet.in_definition(name))
}

/// The heading of one file's search hits.
pub fn above_hits(path: &FilePath) -> usize {
    outcome(&Hits::new(vec![no_lines(path)], 0, None))
}

/// The heading of one file's receipt, whatever becomes of the file. A move takes that of both of its paths.
pub fn above_receipt(path: &FilePath) -> usize {
    let heading = |effect| {
        let file = FileReceipt::new(effect, no_lines(path), Vec::new(), MOST, MOST, Vec::new());
        outcome(&Receipt::new(vec![file], false))
    };
    heading(Effect::Unaltered).max(heading(Effect::Created))
}

/// One remark in a receipt.
pub fn remark(remark: &str) -> usize {
    of_lines(|sheet| outcomes::note(sheet, remark))
}

fn no_lines(path: &FilePath) -> Excerpt {
    Excerpt::new(path.clone(), Vec::new(), Vec::new())
}

fn of_lines(write: impl Fn(&mut Sheet<'_, '_>) -> fmt::Result) -> usize {
    struct Lines<F>(F);

    impl<F: Fn(&mut Sheet<'_, '_>) -> fmt::Result> Display for Lines<F> {
        fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
            self.0(&mut Sheet::new(f))
        }
    }

    match of(Lines(write)) {
        0 => 0,
        bytes => bytes + 1,
    }
}

fn of(words: impl Display) -> usize {
    struct Counter(usize);

    impl Write for Counter {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            self.0 += if piece == "\n" { 1 } else { text(piece) };
            Ok(())
        }
    }

    let mut counter = Counter(0);
    write!(counter, "{words}").expect("counting cannot fail");
    counter.0
}

/// The notes below a page of hits.
pub fn search_notes() -> usize {
    remark(&crate::search::longest().to_string())
}
