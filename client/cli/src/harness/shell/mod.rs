//! What a shell command does, as far as its text tells.

pub mod git;
mod pathspec;
pub mod reads;

pub use readledger_shell::script;
