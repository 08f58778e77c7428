//! What a shell command does, as far as its text tells.
//!
//! Nothing is run, so what hides in an alias, another file or a program's output stays unseen. [`script`] finds the
//! simple commands, and [`Effects`] says which files they write.
//!
//! This crate serves readledger's other crates, and its interface may change in any release.

mod effects;
mod mentions;
pub mod options;
mod paths;
mod programs;
pub mod script;
mod substitutions;
#[cfg(test)]
mod tests;
mod words;
mod writer;

pub use effects::{Disk, Effects};
pub use paths::{is_backup, original_of, without_dots};
pub use writer::{Action, Content, Target, Writer};
