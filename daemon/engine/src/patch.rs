//! The `*** Begin Patch` format.

use std::fmt;

use crate::refusal::echo;
use crate::text::with_lf;
use crate::{Address, Item};

/// What a patch does to one path.
#[derive(Debug, PartialEq, Eq)]
pub struct Section {
    /// The path, as written.
    pub path: String,
    /// What it does.
    pub action: Action,
}

/// What a [`Section`] does.
#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    /// Writes the file with this text.
    Add(String),
    /// Deletes it.
    Delete,
    /// Edits it, and may move it. Hunks are numbered through the whole patch.
    Update {
        /// The new path.
        move_to: Option<String>,
        /// The edits.
        hunks: Vec<Item>,
    },
}

/// Where and why a patch does not parse.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed {
    /// The line of the patch, from 1.
    pub line: usize,
    problem: String,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {} of the patch: {}", self.line, self.problem)
    }
}

struct Parser<'a> {
    lines: Vec<&'a str>,
    at: usize,
    hunks: usize,
}

/// The sections of a patch, in order.
pub fn parse(patch: &str) -> Result<Vec<Section>, Malformed> {
    let patch = with_lf(patch.trim_end());
    let mut parser = Parser { lines: patch.split('\n').collect(), at: 0, hunks: 0 };
    // Models that learnt the format in a shell wrap it in a here-document.
    let is_wrapper = |line: &str| line.trim().is_empty() || line.contains("<<") || line.starts_with("```");
    parser.at = parser.lines.iter().take_while(|line| is_wrapper(line)).count();
    if parser.peek().map(str::trim) != Some("*** Begin Patch") {
        return Err(parser.malformed("expected `*** Begin Patch`."));
    }
    parser.at += 1;
    let mut sections = Vec::new();
    loop {
        match parser.peek().map(str::trim) {
            None => return Err(parser.malformed("the patch ends without `*** End Patch`.")),
            Some("") => parser.at += 1,
            Some("*** End Patch") if sections.is_empty() => return Err(parser.malformed("the patch names no file.")),
            Some("*** End Patch") => break,
            Some(_) => sections.push(parser.section()?),
        }
    }
    parser.at += 1;
    parser.at += parser.lines[parser.at..].iter().take_while(|line| matches!(line.trim(), "" | "EOF" | "```")).count();
    match parser.peek() {
        Some(_) => Err(parser.malformed("nothing may follow `*** End Patch`.")),
        None => Ok(sections),
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.lines.get(self.at).copied()
    }

    /// The next line, unless it starts another section or ends the patch.
    fn peek_body(&self) -> Option<&'a str> {
        self.peek().filter(|line| !line.starts_with("*** "))
    }

    fn malformed(&self, problem: impl Into<String>) -> Malformed {
        Malformed { line: (self.at + 1).min(self.lines.len()), problem: problem.into() }
    }

    fn path_after(&mut self, marker: &str) -> Result<Option<String>, Malformed> {
        let Some(path) = self.peek().and_then(|line| line.trim().strip_prefix(marker)).map(str::trim) else {
            return Ok(None);
        };
        if path.is_empty() {
            return Err(self.malformed(format!("`{marker}` needs a path.")));
        }
        self.at += 1;
        Ok(Some(path.to_owned()))
    }

    fn section(&mut self) -> Result<Section, Malformed> {
        if let Some(path) = self.path_after("*** Add File:")? {
            return Ok(Section { path, action: Action::Add(self.added()?) });
        }
        if let Some(path) = self.path_after("*** Delete File:")? {
            return Ok(Section { path, action: Action::Delete });
        }
        let Some(path) = self.path_after("*** Update File:")? else {
            let found = echo(self.peek().unwrap_or_default());
            return Err(self.malformed(format!(
                "expected `*** Add File:`, `*** Update File:` or `*** Delete File:`, not `{found}`."
            )));
        };
        let (move_to, mut hunks) = (self.path_after("*** Move to:")?, Vec::new());
        while self.peek_body().is_some() && !self.only_blanks_remain() {
            hunks.push(self.hunk()?);
        }
        if hunks.is_empty() && move_to.is_none() {
            return Err(self.malformed("an update needs a hunk or `*** Move to:`."));
        }
        Ok(Section { path, action: Action::Update { move_to, hunks } })
    }

    /// Whether the section has nothing left but empty lines, which only part it from what follows.
    fn only_blanks_remain(&self) -> bool {
        let next = self.lines[self.at..].iter().find(|line| !line.is_empty());
        next.is_none_or(|line| line.starts_with("*** ") && line.trim() != "*** End of File")
    }

    fn added(&mut self) -> Result<String, Malformed> {
        let mut text = String::new();
        while let Some(line) = self.peek_body().filter(|line| !line.is_empty() || !self.only_blanks_remain()) {
            let line =
                line.strip_prefix('+').ok_or_else(|| self.malformed("each line of an added file starts with `+`."))?;
            text.extend([line, "\n"]);
            self.at += 1;
        }
        Ok(text)
    }

    fn hunk(&mut self) -> Result<Item, Malformed> {
        let (mut scope, mut old, mut new) = (Vec::new(), String::new(), String::new());
        while let Some(header) = self.peek().and_then(|line| line.strip_prefix("@@")) {
            // A unified diff's `@@ -1,2 +1,3 @@` says nothing that the context does not.
            let header = header.split_once("@@").filter(|_| header.starts_with(" -")).map_or(header, |(_, rest)| rest);
            scope.extend((!header.trim().is_empty()).then(|| header.trim().to_owned()));
            self.at += 1;
        }
        while let Some(line) = self.peek_body().filter(|line| !line.starts_with("@@")) {
            let (sign, text) = line.split_at_checked(1).unwrap_or((line, ""));
            match sign {
                "" if self.lines.get(self.at.wrapping_sub(1)) != Some(&"") && self.only_blanks_remain() => break,
                " " | "" => [&mut old, &mut new].into_iter().for_each(|side| side.extend([text, "\n"])),
                "-" => old.extend([text, "\n"]),
                "+" => new.extend([text, "\n"]),
                _ if line == "\\ No newline at end of file" => {}
                _ => {
                    return Err(
                        self.malformed(format!("a hunk's lines start with a space, `-` or `+`, not `{}`.", echo(line)))
                    );
                }
            }
            self.at += 1;
        }
        if old.is_empty() && new.is_empty() {
            return Err(self.malformed("the hunk has no lines."));
        }
        let at_end = self.peek().is_some_and(|line| line.trim() == "*** End of File");
        self.at += usize::from(at_end);
        self.hunks += 1;
        Ok(Item { index: self.hunks - 1, address: Address::Hunk { old, scope, at_end }, new })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_kind_of_section_parses() {
        let patch = "*** Begin Patch\r\n*** Add File: a\n+x\n+\n\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n\
                     @@ class A\n@@  def f\n a\n\n-b\n+c\n@@\n+z\n*** End of File\n*** End Patch\n";
        let hunk = |index, old: &str, scope: &[&str], at_end, new: &str| {
            let scope = scope.iter().map(|line| (*line).to_owned()).collect();
            Item { index, address: Address::Hunk { old: old.into(), scope, at_end }, new: new.into() }
        };
        let hunks = vec![hunk(0, "a\n\nb\n", &["class A", "def f"], false, "a\n\nc\n"), hunk(1, "", &[], true, "z\n")];
        let actions: Vec<Action> = parse(patch).unwrap().into_iter().map(|section| section.action).collect();
        assert_eq!(
            actions,
            [Action::Add("x\n\n".into()), Action::Delete, Action::Update { move_to: Some("d".into()), hunks }]
        );
    }

    #[test]
    fn a_malformed_patch_names_its_line() {
        let bodies = [
            "",
            "*** Rename File: a\n",
            "*** Add File:\n",
            "*** Add File: a\nx\n",
            "*** Update File: a\n",
            "*** Update File: a\n@@\n a\né\n",
            "*** Update File: a\n@@\n",
            "*** Delete File: a\n*** End Patch\n",
        ];
        let patches = bodies.map(|body| format!("*** Begin Patch\n{body}*** End Patch")).into_iter();
        let patches = patches.chain(["--- a".to_owned(), "*** Begin Patch\n*** Delete File: a".to_owned()]);
        insta::assert_snapshot!(patches.map(|patch| format!("{}\n", parse(&patch).unwrap_err())).collect::<String>());
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(3000))]

        #[test]
        fn no_text_breaks_the_parser(
            body in "((\\*\\*\\* (Add File:|Update File:|Delete File:|Move to:|End of File|End Patch)|@@|[-+ é\\\\\r]|)[ a@-]{0,3}\n){0,10}"
        ) {
            let patch = format!("*** Begin Patch\n{body}*** End Patch");
            match parse(&patch) {
                Ok(sections) => prop_assert!(!sections.is_empty() && sections.iter().all(|section| !section.path.is_empty())),
                Err(malformed) => prop_assert!((1..=patch.lines().count()).contains(&malformed.line)),
            }
        }
    }
}
