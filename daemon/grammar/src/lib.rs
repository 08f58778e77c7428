//! What readledger knows of programming languages, from their tree-sitter grammars.
//!
//! A text is parsed, its tree is written out as normalised tokens and as definitions, and the tree is dropped. Two
//! texts with the same tokens differ only in formatting:
//!
//! ```
//! let python = readledger_grammar::of("shapes.py".as_ref()).unwrap();
//! let keys = |text| python.parse(text).unwrap().tokens.iter().map(|token| token.key).collect::<Vec<_>>();
//! assert_eq!(keys("area = (w*h)\n"), keys("area = w * h\n"));
//! assert_ne!(keys("area = (w, )\n"), keys("area = (w)\n"));
//! ```
//!
//! A rule may drop or rewrite text only where it knows that the meaning stays. All other text becomes a token as it
//! stands, so what a rule does not know counts as a real change.

mod comments;
mod definitions;
mod languages;
mod literals;
mod parse;
mod tree;
mod writer;

use std::path::Path;

use languages::{c, css, go, html, java, javascript, json, python, rust, shell, yaml};
use readledger_syntax::Grammar;

/// The grammar for the file at `path`, by its name.
pub fn of(path: &Path) -> Option<&'static dyn Grammar> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    Some(match name.rsplit_once('.')?.1 {
        "sh" | "bash" | "zsh" | "bashrc" | "zshrc" => &shell::SHELL,
        "profile" if name == ".profile" => &shell::SHELL,
        "c" => &c::C,
        "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" => &c::CPP,
        "css" => &css::CSS,
        "go" => &go::GO,
        "html" | "htm" => &html::HTML,
        "java" => &java::JAVA,
        "js" | "jsx" | "mjs" | "cjs" => &javascript::JAVASCRIPT,
        "json" | "jsonc" => &json::JSON,
        "py" | "pyi" | "pyw" => &python::PYTHON,
        "rs" => &rust::RUST,
        "tsx" => &javascript::TSX,
        "ts" | "mts" | "cts" => &javascript::TYPESCRIPT,
        "yaml" | "yml" => &yaml::YAML,
        _ => return None,
    })
}
