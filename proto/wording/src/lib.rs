//! The text that a model is given. It is terse, since every token is paid for on each later turn.
//!
//! The daemon words its refusals and remarks here, and [measures](size) what will fit in a reply. The client turns a
//! reply into [text](reply), and [reads it back](parse) from a transcript.
//!
//! Only this crate starts a line with `[`: whatever comes from a file, a name or a note is kept to one line, and never
//! stands first on it unguarded.
//!
//! This crate serves readledger's other crates, and its interface may change in any release.

pub mod batch;
mod cause;
pub mod command;
pub mod escape;
mod list;
mod notices;
mod outcomes;
mod outline;
pub mod parse;
pub mod problem;
mod remark;
pub mod search;
mod sheet;
pub mod size;
#[cfg(test)]
mod tests;
mod work;

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

pub use cause::{Cause, Class, MAX_LINE_CHARS};
pub use list::first_few;
pub use outcomes::Outcome;
pub use outline::NoDefinition;
use readledger_proto::notice::Notice;
use readledger_proto::refusal::Refusal;
pub use remark::{BINARY_IS_FINAL, Remark, WorkRemark};
use sheet::Sheet;
pub use sheet::{Count, OUTSIDE, gist};
pub use work::some_definitions;

/// Writes a whole reply: its notices, and then what came of the call.
pub fn reply<T: Outcome>(f: &mut Formatter<'_>, notices: &[Notice], outcome: Result<&T, &Refusal>) -> fmt::Result {
    let sheet = &mut Sheet::new(f);
    notices::all(sheet, notices)?;
    match outcome {
        Ok(done) => done.write(sheet),
        Err(refusal) => refusal.write(sheet),
    }
}

/// The line that ends a reply to a call with arguments that its tool has no use for.
pub fn ignored(names: &BTreeSet<&str>) -> String {
    const MAX_NAMED: usize = 3;
    let mut list: Vec<String> = names.iter().take(MAX_NAMED).map(|name| format!("`{}`", escape::echo(name))).collect();
    if names.len() > MAX_NAMED {
        list.push(format!("{} more", names.len() - MAX_NAMED));
    }
    format!("[ignored] This tool does not take {}.", list.join(", "))
}
