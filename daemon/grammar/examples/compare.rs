//! Says which files of two folders differ in more than formatting, and where they first do.
//!
//! To try the rules on a formatter, copy some code, format the copy, and run
//! `cargo run -p readledger-grammar --example compare -- BEFORE AFTER`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use readledger_syntax::{Grammar, Parsed};

fn main() -> Result<(), Box<dyn Error>> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [before, after] = &folders[..] else { return Err("usage: compare BEFORE AFTER".into()) };
    let (mut equal, mut total) = (0, 0);
    for entry in fs::read_dir(after)? {
        let name = PathBuf::from(entry?.file_name());
        let Some(grammar) = readledger_grammar::of(&name) else { continue };
        let (old, new) = (fs::read_to_string(before.join(&name))?, fs::read_to_string(after.join(&name))?);
        match difference(grammar, &old, &new) {
            Some(difference) => println!("{}: {difference}", name.display()),
            None => equal += 1,
        }
        total += 1;
    }
    println!("{equal} of {total} files differ at most in formatting");
    Ok(())
}

fn difference(grammar: &dyn Grammar, old: &str, new: &str) -> Option<String> {
    let (Some(before), Some(after)) = (grammar.parse(old), grammar.parse(new)) else {
        return Some("the grammar gave up".into());
    };
    if (before.errors == 0) != (after.errors == 0) {
        return Some(format!("only one parses ({} and {} errors)", before.errors, after.errors));
    }
    let key = |parsed: &Parsed, index: usize| parsed.tokens.get(index).map(|token| token.key);
    let index = (0..=before.tokens.len()).find(|&index| key(&before, index) != key(&after, index))?;
    let place = |text: &str, parsed: &Parsed| match parsed.tokens.get(index) {
        Some(token) => {
            let line = text.lines().nth(token.line()).unwrap_or_default().trim();
            format!("{:?} in line {}, {line:?}", &text[token.bytes()], token.line() + 1)
        }
        None => "the end".into(),
    };
    Some(format!("{} became {}", place(old, &before), place(new, &after)))
}
