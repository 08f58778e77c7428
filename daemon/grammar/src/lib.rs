//! What readledger knows of programming languages, from their tree-sitter grammars.

mod language;

pub use language::Language;
