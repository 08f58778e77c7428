//! Text that stands for something else, and would do harm if it were written as it is.

use std::collections::BTreeSet;

use readledger_wording::escape::is_unruly;

use super::plan::Plan;
use super::{Address, Item, Located};
use crate::refusal::{Cause, Retry, Showing, echo};
use crate::text::is_blank;
use crate::{Text, Visit, digest};

pub(super) const BOM: char = '\u{feff}';

/// The lines that a plan takes out and puts in.
struct Difference<'a> {
    head: &'a Text,
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

impl Visit<'_> {
    /// Refuses a plan that writes a stand-in, once. The agent may mean it literally, and can then send it again.
    pub(super) fn without_stand_ins(&self, plan: Plan, items: &[Item]) -> Located<Plan> {
        let head = self.history.head();
        let removed = plan.hunks.iter().flat_map(|hunk| hunk.old.range()).map(|line| head.line(line)).collect();
        let added = plan.hunks.iter().flat_map(|hunk| hunk.new.range()).map(|line| plan.text.line(line)).collect();
        let difference = Difference { head, removed, added };
        let is_prose = self.history.language().is_prose();
        let found =
            difference.placeholder(&plan, is_prose).or_else(|| difference.escape(items)).or_else(|| difference.bom());
        let Some((cause, text)) = found else { return Ok(plan) };
        let address = digest(&format!("\0stand-in {:?}", plan.text.version().0));
        if self.ledger.view.retry_permit(address).is_some() {
            return Ok(plan);
        }
        let mut fault = cause.showing([]).retry(Retry::Allowed(address));
        fault.item = items.iter().find(|item| item.new.contains(&text)).map(|item| item.index);
        Err(fault)
    }
}

/// Each gives the cause, and the text at fault.
impl Difference<'_> {
    /// A comment like `// ... existing code ...`, where code goes. In prose, a comment of code is an example.
    fn placeholder(&self, plan: &Plan, is_prose: bool) -> Option<(Cause, String)> {
        let shrinks = self.removed.len() > self.added.len();
        let mut moved: Vec<&str> = self.removed.iter().map(|line| line.trim()).collect();
        moved.retain(|line| Placeholder::of(line).is_some());
        for hunk in &plan.hunks {
            let replaced = hunk.old.range().filter(|&line| !is_blank(self.head.line(line))).count();
            for line in hunk.new.range().map(|line| plan.text.line(line).trim()) {
                let deletes = match Placeholder::of(line) {
                    Some(_) if is_prose && !line.starts_with(['<', '[', '(']) => continue,
                    Some(Placeholder::Worded) => replaced > 0 || shrinks,
                    Some(Placeholder::Dots) => replaced > hunk.new.len(),
                    None => continue,
                };
                match moved.iter().position(|old| *old == line) {
                    Some(index) => drop(moved.swap_remove(index)),
                    None if deletes => return Some((Cause::Placeholder(echo(line)), line.to_owned())),
                    None => {}
                }
            }
        }
        None
    }

    /// The escape that a reply showed for a character of the file. An agent that quotes the character knows better.
    fn escape(&self, items: &[Item]) -> Option<(Cause, String)> {
        if !self.added.iter().any(|line| line.contains("\\u{") || line.contains("\\r")) {
            return None;
        }
        let is_quoted = |c: char| {
            items.iter().any(|item| match &item.address {
                Address::Text { old, .. } | Address::Hunk { old, .. } => old.replace("\r\n", "\n").contains(c),
                _ => false,
            })
        };
        let count = |lines: &[&str], text: &str| lines.iter().map(|line| line.matches(text).count()).sum::<usize>();
        escaped_in(self.head).into_iter().filter(|&c| !is_quoted(c)).find_map(|c| {
            let (character, escape) = (c.to_string(), c.escape_default().to_string());
            let takes_its_place = count(&self.removed, &character) > count(&self.added, &character);
            // Plenty of code has a `\r` of its own.
            let is_copied = c != '\r' && !self.head.body().contains(&escape);
            let is_new = count(&self.added, &escape) > count(&self.removed, &escape);
            (is_new && (takes_its_place || is_copied)).then_some((Cause::EscapeWritten(c), escape))
        })
    }

    /// The start of one file, in the middle of another.
    fn bom(&self) -> Option<(Cause, String)> {
        let count = |lines: &[&str]| lines.iter().filter(|line| line.starts_with(BOM)).count();
        (count(&self.added) > count(&self.removed)).then(|| (Cause::ByteOrderMark, BOM.to_string()))
    }
}

/// The characters of a text that a reply or the command line shows as escapes.
fn escaped_in(text: &Text) -> BTreeSet<char> {
    text.body().chars().filter(|&c| c != '\n' && is_unruly(c)).collect()
}

/// Names the cause when a quote was not found because it was copied with such an escape.
pub(super) fn check_quote(old: &str, head: &Text) -> Located<()> {
    if !old.contains('\\') {
        return Ok(());
    }
    let is_it = |&c: &char| {
        let escape = c.escape_default().to_string();
        old.contains(&escape) && !head.body().contains(&escape)
    };
    escaped_in(head).into_iter().find(is_it).map_or(Ok(()), |c| Err(Cause::EscapeQuoted(c).into()))
}

/// How surely a line stands for lines that were left out.
#[derive(Debug, PartialEq, Eq)]
enum Placeholder {
    /// It says so.
    Worded,
    /// It is a comment of dots, as examples have too.
    Dots,
}

impl Placeholder {
    fn of(line: &str) -> Option<Self> {
        const OPENERS: [&str; 9] = ["//", "#", "/*", "{/*", "<!--", "--", ";", "%", "(*"];
        const KEPT: [&str; 12] = [
            "existing",
            "unchanged",
            "rest",
            "remaining",
            "remainder",
            "same",
            "previous",
            "original",
            "omitted",
            "other",
            "before",
            "keep",
        ];
        const PHRASES: [&str; 6] =
            ["existing code", "keep existing", "rest of ", "remaining code", "previous code", "other methods"];
        const ENDINGS: [&str; 6] = ["unchanged", "the same", " here", "as before", "omitted", "for brevity"];
        const MAX_BYTES: usize = 120;

        let is_comment = OPENERS.iter().any(|opener| line.starts_with(opener));
        if line.len() > MAX_BYTES || !(is_comment || line.starts_with(['.', '…', '[', '('])) {
            return None;
        }
        let text = line.trim_matches(|c: char| c.is_whitespace() || "/#*{}<>!-;%()[]".contains(c));
        let text = text.to_lowercase().replace('…', "...");
        let bare = text.trim_matches(['.', ' ', '(', ')']);
        let says_kept = bare.split(|c: char| !c.is_alphabetic()).any(|word| KEPT.contains(&word));
        // `...rest` and `[...existing]` are JavaScript.
        let has_dots = if is_comment { text.starts_with("...") } else { text.starts_with("... ") };
        let is_phrase = PHRASES.iter().any(|phrase| bare.starts_with(phrase))
            && (text.ends_with("...") || bare == "existing code" || ENDINGS.iter().any(|end| bare.ends_with(end)));
        if (has_dots && says_kept) || (is_phrase && (is_comment || bare.contains(' '))) {
            Some(Self::Worded)
        } else if is_comment && text.starts_with("...") && text.ends_with("...") {
            Some(Self::Dots)
        } else {
            None
        }
    }
}

#[test]
fn placeholders_are_told_from_code_and_comments() {
    for line in [
        "# ... existing code ...",
        "// ...rest of the function",
        "/* … unchanged … */",
        "{/* ... other props ... */}",
        "<!-- ... (previous content) -->",
        "-- rest of the query remains the same",
        "// Existing code...",
        "[... rest of the file ...]",
        "... existing code ...",
    ] {
        assert_eq!(Placeholder::of(line), Some(Placeholder::Worded), "{line}");
    }
    for line in ["// ...", "# ... and more ..."] {
        assert_eq!(Placeholder::of(line), Some(Placeholder::Dots), "{line}");
    }
    for line in ["...", "...rest,", "[...existing]", "// ...and so on", "// Existing code relies on this.", "# Rest"] {
        assert_eq!(Placeholder::of(line), None, "{line}");
    }
}
