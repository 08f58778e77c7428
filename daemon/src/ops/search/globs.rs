//! Which files the `glob` of a search chooses.

use std::path::Path;

use crate::config::Globs;

/// One glob, or several that commas or spaces part. One with a leading `!` excludes.
pub struct Choice<'a> {
    included: Option<Globs>,
    excluded: Globs,
    /// A glob may be written from the root, or from the folder that is searched.
    bases: [&'a Path; 2],
}

impl<'a> Choice<'a> {
    pub fn new(list: &str, bases: [&'a Path; 2]) -> Result<Self, String> {
        let globs = split(list);
        let (excluded, included): (Vec<&str>, Vec<&str>) = globs.into_iter().partition(|glob| glob.starts_with('!'));
        Ok(Self {
            included: if included.is_empty() { None } else { Some(Globs::new(included)?) },
            excluded: Globs::new(excluded.iter().map(|glob| glob.trim_start_matches('!')))?,
            bases,
        })
    }

    pub fn takes(&self, path: &Path) -> bool {
        let matches = |globs: &Globs| {
            self.bases.iter().any(|base| path.strip_prefix(base).is_ok_and(|inside| globs.matches(inside)))
        };
        self.included.as_ref().is_none_or(matches) && !matches(&self.excluded)
    }
}

/// A space parts globs only where each has a wildcard, since a name may hold one. `\,` is a comma in a name.
fn split(list: &str) -> Vec<&str> {
    let mut globs = Vec::new();
    for part in outside_brackets(list, &[',', ';', '|']) {
        let words = outside_brackets(part, &[' ']);
        if words.iter().all(|word| word.contains(['*', '?', '!'])) {
            globs.extend(words);
        } else {
            globs.push(part);
        }
    }
    globs
}

fn outside_brackets<'a>(text: &'a str, separators: &[char]) -> Vec<&'a str> {
    let (mut depth, mut is_escaped) = (0_usize, false);
    let parts = text.split(|c| {
        match c {
            _ if std::mem::take(&mut is_escaped) => return false,
            '\\' => is_escaped = true,
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separators.contains(&c)
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

#[test]
fn a_list_is_split_where_no_one_glob_could_be_meant() {
    assert_eq!(split("*.rs, *.{c,h};!a|b"), ["*.rs", "*.{c,h}", "!a", "b"]);
    assert_eq!(split("*.rs *.py !tests"), ["*.rs", "*.py", "!tests"]);
    assert_eq!(split("My Notes/*.md"), ["My Notes/*.md"]);
    assert_eq!(split(r"a\,b,[,]c"), [r"a\,b", "[,]c"]);
}
