//! The sections of a Markdown file.

use readledger_syntax::Definition;

use crate::Lines;
use crate::text::{indentation, is_blank};

/// A section runs from its heading to the next one of its level or above.
pub(super) fn sections(lines: &Lines) -> Vec<Definition> {
    let (mut sections, mut open) = (Vec::<Definition>::new(), Vec::<(usize, usize)>::new());
    let (mut fence, start) = (None, front_matter_len(lines));
    for (number, line) in lines.iter().enumerate().skip(start) {
        let text = line.trim_ascii();
        if let Some(opener) = fence {
            fence = fence.filter(|_| !closes_fence(opener, text));
        } else if let Some(opener) = fence_of(text) {
            fence = Some(opener);
        } else if let Some((level, name)) = heading(lines, number, start) {
            open.truncate(open.partition_point(|&(outer, _)| outer < level));
            let parent = open.last().map(|&(_, index)| index);
            open.push((level, sections.len()));
            let (name, lines) = (name.to_owned(), number..number + 1);
            sections.push(Definition { name, kind: "section", parent, heading: number, lines });
        }
        if !text.is_empty() {
            for &(_, index) in &open {
                sections[index].lines.end = number + 1;
            }
        }
    }
    sections
}

/// The backticks or tildes with which a trimmed line opens a block of code.
pub(super) fn fence_of(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

pub(super) fn closes_fence(opener: &str, text: &str) -> bool {
    text.starts_with(opener) && fence_of(text) == Some(text)
}

/// How many lines of YAML or TOML come before the text.
pub(super) fn front_matter_len(lines: &Lines) -> usize {
    let opener = lines.iter().next().filter(|first| matches!(*first, "---" | "+++"));
    opener.and_then(|opener| lines.iter().skip(1).position(|line| line == opener)).map_or(0, |inside| inside + 2)
}

/// The level and the title, if the line is a heading. The text begins at line `start`.
fn heading(lines: &Lines, number: usize, start: usize) -> Option<(usize, &str)> {
    let text = Some(lines.line(number)).filter(|line| indentation(line).len() < 4 && !is_blank(line))?.trim_ascii();
    let title = text.trim_start_matches('#');
    let level = text.len() - title.len();
    if (1..=6).contains(&level) && title.starts_with([' ', '\t']) {
        let unclosed = title.trim_end_matches('#');
        return Some((level, if unclosed.ends_with(' ') { unclosed } else { title }.trim_ascii()));
    }
    let stands_alone = number == start || is_blank(lines.line(number - 1));
    if !stands_alone || number + 1 == lines.len() || text.starts_with(['-', '*', '>', '|', '<']) {
        return None;
    }
    let rule = lines.line(number + 1).trim_ascii_end();
    let level = ['=', '-'].iter().position(|&mark| rule.len() > 1 && rule.trim_start_matches(mark).is_empty())?;
    Some((level + 1, text))
}
