//! Text from an argument, a file or standard input.

use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::exit::usage;

const STDIN: &str = "-";

/// The text of an argument, or else of the file that its twin names.
pub fn given(text: Option<String>, file: Option<&Path>) -> Result<Option<String>> {
    text.map(Ok).or_else(|| file.map(read)).transpose()
}

/// As [`given`], and with neither, standard input if something is piped to it.
pub fn given_or_piped(text: Option<String>, file: Option<&Path>, flag: &str) -> Result<String> {
    match given(text, file)? {
        Some(text) => Ok(text),
        None if io::stdin().is_terminal() => Err(usage(format!("give {flag}, or pipe the text to standard input"))),
        None => read(Path::new(STDIN)),
    }
}

/// The text of a file, or of standard input for `-`.
pub fn read(file: &Path) -> Result<String> {
    static STDIN_TAKEN: AtomicBool = AtomicBool::new(false);
    if file != Path::new(STDIN) {
        return std::fs::read_to_string(file)
            .map_err(|cause| usage(format!("cannot read {}: {cause}", file.display())));
    }
    // A second reader would get an empty text, and an empty text deletes.
    if STDIN_TAKEN.swap(true, Ordering::Relaxed) {
        return Err(usage("only one text can come from standard input"));
    }
    let mut text = String::new();
    io::stdin().read_to_string(&mut text).map_err(|cause| usage(format!("cannot read standard input: {cause}")))?;
    Ok(text)
}
