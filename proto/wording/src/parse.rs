//! Reads our own text back, to learn from a transcript what it showed, and to keep it out of files.
//!
//! The daemon counts only what matches the disk, so a block that was cut or misread costs one more read and no more.

use crate::sheet::CLIPPED;

/// Consecutive whole lines of one file.
#[derive(Debug, PartialEq, Eq)]
pub struct Block<'a> {
    /// The file, as the reply spelt it.
    pub path: &'a str,
    /// The number of the first line.
    pub start: u32,
    /// The lines, each with a newline.
    pub text: String,
}

/// The blocks of whole lines in a reply, as far as a heading names their file.
pub fn blocks(reply: &str) -> Vec<Block<'_>> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut path = None;
    // The number that would continue the last block.
    let mut next = None;
    for line in reply.split('\n') {
        match (numbered(line), path) {
            (Some((number, text)), Some(path)) if !text.contains(CLIPPED) => {
                match blocks.last_mut() {
                    Some(block) if next == Some(number) => block.text.extend([text, "\n"]),
                    _ => blocks.push(Block { path, start: number, text: format!("{text}\n") }),
                }
                next = number.checked_add(1);
            }
            (Some(_), _) => next = None,
            (None, _) if ["...", "(", "Note: ", "[overwritten] "].iter().any(|mark| line.starts_with(mark)) => {}
            (None, _) => (path, next) = (heading(line), None),
        }
    }
    blocks
}

/// The number and the text of `42:c7|text`, `42<TAB>h9f7fe0<TAB>text` or `42<TAB>text`.
fn numbered(line: &str) -> Option<(u32, &str)> {
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit())?);
    let number = digits.parse().ok()?;
    if let Some(rest) = rest.strip_prefix(':') {
        return rest.split_once('|').map(|(_, text)| (number, text));
    }
    let rest = rest.strip_prefix('\t')?;
    let is_witness = |word: &str| {
        word.strip_prefix('h').is_some_and(|hex| hex.len() >= 6 && hex.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    Some((number, rest.split_once('\t').filter(|(word, _)| is_witness(word)).map_or(rest, |(_, text)| text)))
}

/// The file whose lines follow this one.
fn heading(line: &str) -> Option<&str> {
    if let Some(rest) = line.strip_prefix("[changed] ") {
        return rest.split_once(" by ").map(|(path, _)| path);
    }
    if line.starts_with('[') {
        return None;
    }
    if let Some(path) = line.strip_suffix(':') {
        return Some(path);
    }
    let (subject, detail) = line.strip_suffix(')')?.rsplit_once(" (")?;
    if detail.starts_with(|c: char| c.is_ascii_digit()) {
        return Some(subject);
    }
    match subject.split_once(' ')? {
        ("Edited" | "Created" | "Kept", path) => Some(path),
        ("Moved", paths) => paths.rsplit_once(" to ").map(|(_, path)| path),
        _ => None,
    }
}

/// Whether a line is one that a reply has in place of a file's text, so that writing it back would lose that text.
pub fn is_from_reply(line: &str) -> bool {
    let pages = [" on with start=", " on with offset=", " are not shown", " the changes tool "];
    let clips =
        |(_, rest): (&str, &str)| rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" more character");
    (line.starts_with("[unchanged] ") && line.contains(": as shown "))
        || (line.starts_with("[more] ") && pages.iter().any(|words| line.contains(words)))
        || line.split_once(CLIPPED).is_some_and(clips)
}
