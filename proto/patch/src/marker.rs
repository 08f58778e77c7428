//! The lines that give a patch its structure: `*** ...` and `@@ ...`.

/// A line that starts with stars.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Marker<'a> {
    Begin,
    End,
    EndOfFile,
    Add(&'a str),
    Delete(&'a str),
    Update(&'a str),
    MoveTo(&'a str),
}

impl<'a> Marker<'a> {
    /// Reads a line, whatever its padding, its case and its number of stars.
    pub fn parse(line: &'a str) -> Option<Self> {
        let text = line.trim().strip_prefix("**")?.trim_start_matches('*');
        let (words, path) = text.split_once(':').unwrap_or((text, ""));
        let path = path.trim();
        // Stars that close the line are parted from the path, since a name may end with one.
        let path = path.trim_end_matches('*').strip_suffix(' ').map_or(path, str::trim_end);
        let words: Vec<&str> = words.trim_end_matches('*').split_whitespace().take(4).collect();
        match words.join(" ").to_ascii_lowercase().as_str() {
            "begin patch" if path.is_empty() => Some(Self::Begin),
            "end patch" | "end of patch" if path.is_empty() => Some(Self::End),
            "end of file" if path.is_empty() => Some(Self::EndOfFile),
            "add file" => Some(Self::Add(path)),
            "delete file" => Some(Self::Delete(path)),
            "update file" => Some(Self::Update(path)),
            "move to" => Some(Self::MoveTo(path)),
            _ => None,
        }
    }
}

/// Whether a line would be a marker, such as `*** Update File: a`, if it stood at the margin.
pub fn is_marker(line: &str) -> bool {
    Marker::parse(line).is_some()
}

/// An `@@` line.
pub(crate) struct HunkHeader<'a> {
    /// The first number of a unified diff's `@@ -12,3 +12,4 @@`.
    pub line: Option<u32>,
    pub anchor: Option<&'a str>,
}

impl<'a> HunkHeader<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let text = line.strip_prefix("@@")?.trim();
        let (numbers, rest) = text.split_once("@@").unwrap_or((text, ""));
        let line = first_number(numbers);
        // Models that cannot count write `@@ -a,b +c,d @@` or `@@ ... @@`.
        let has_numbers = line.is_some() || (text.contains("@@") && (text.starts_with('-') || is_filler(numbers)));
        let anchor = if has_numbers { rest } else { text.strip_suffix(" @@").unwrap_or(text) };
        Some(Self { line, anchor: Some(anchor.trim()).filter(|anchor| !is_filler(anchor)) })
    }
}

fn is_filler(text: &str) -> bool {
    matches!(text.trim(), "" | "@" | "..." | "…")
}

/// The 12 of `-12,3 +12,4`.
fn first_number(ranges: &str) -> Option<u32> {
    let start = |range: &str| {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        count.parse::<u32>().and(start.parse::<u32>()).ok()
    };
    let (old, new) = ranges.trim().strip_prefix('-')?.split_once(" +")?;
    start(new).and(start(old.trim_end()))
}
