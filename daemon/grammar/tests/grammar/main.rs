//! The rules of every language, through the crate's one entry point.

mod definitions;
mod formatting;
mod limits;
mod mutants;

use readledger_syntax::Parsed;

fn try_parse(name: &str, text: &str) -> Option<Parsed> {
    readledger_grammar::of(name.as_ref()).expect("it has a grammar").parse(text)
}

fn parse(name: &str, text: &str) -> Parsed {
    try_parse(name, text).expect("it is within the limits")
}

/// What two versions share if they differ only in formatting.
fn meaning(name: &str, text: &str) -> (bool, Vec<u64>) {
    let parsed = parse(name, text);
    (parsed.errors == 0, parsed.tokens.iter().map(|token| token.key).collect())
}
