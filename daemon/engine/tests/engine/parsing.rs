//! When a file is parsed, and how often.

use std::sync::Mutex;

use readledger_engine::Language;
use readledger_syntax::{Grammar, Parsed};

use crate::desk::*;

/// Python's grammar, which notes each text that it is given.
#[derive(Debug)]
struct Watched(Mutex<Vec<String>>);

impl Grammar for Watched {
    fn parse(&self, text: &str) -> Option<Parsed> {
        self.0.lock().unwrap().push(text.to_owned());
        readledger_grammar::of("a.py".as_ref())?.parse(text)
    }

    fn indentation_is_syntax(&self) -> bool {
        true
    }
}

#[test]
fn a_plain_read_or_edit_parses_nothing_and_a_reformat_parses_each_version_once() {
    static GRAMMAR: Watched = Watched(Mutex::new(Vec::new()));
    let parsed = || GRAMMAR.0.lock().unwrap().clone();
    let mut desk = Desk::in_language(Language::of("a.py".as_ref()).with_grammar(Some(&GRAMMAR)), "a = 'x'\nb = 1\n");
    desk.read("ann");
    desk.edit("ann", swap("b = 1", "b = 2")).done();
    desk.read("bob");
    assert!(parsed().is_empty(), "{:?}", parsed());

    desk.save("a = \"x\"\nb = 2\n");
    desk.changes("ann");
    desk.changes("bob");
    assert_eq!(parsed(), ["a = 'x'\nb = 2\n", "a = \"x\"\nb = 2\n"]);
}
