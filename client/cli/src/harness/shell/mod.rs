//! What a shell command does, as far as its text tells.

pub mod git;
mod git_words;
pub mod reads;

pub use readledger_shell::script;
