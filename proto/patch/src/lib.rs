//! The `*** Begin Patch` format, as models really write it.
//!
//! The daemon applies what this parser reads, and a harness asks it which paths a call would write, so the two cannot
//! disagree.
//!
//! ```
//! use readledger_patch::{Action, parse};
//!
//! let sections = parse("*** Begin Patch\n*** Add File: a.txt\n+hello\n*** End Patch").unwrap();
//! assert_eq!(sections[0].path, "a.txt");
//! assert_eq!(sections[0].action, Action::Add("hello\n".into()));
//! ```

mod envelope;
mod marker;
mod parser;
mod section;
#[cfg(test)]
mod tests;

pub use marker::is_marker;
pub use parser::parse;
pub use section::{Action, Hunk, Malformed, Place, Section};
