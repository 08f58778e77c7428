//! What readledger knows of the agent programs that it plugs into, with a file for each.

pub mod adapter;
mod claude_code;
pub mod codex;
mod copilot;
pub mod event;
mod gemini;
pub mod identity;
pub mod notes;
mod opencode;
mod payload;
mod pi;
pub mod settings;
pub mod shell;
pub mod shown;
pub mod tool;

use std::fmt;

use adapter::Adapter;

/// An agent program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    /// Claude Code
    ClaudeCode,
    /// Codex CLI
    Codex,
    /// GitHub Copilot CLI
    Copilot,
    /// Gemini CLI
    Gemini,
    /// opencode 1 and 2
    Opencode,
    /// pi
    Pi,
}

impl Harness {
    pub fn adapter(self) -> &'static dyn Adapter {
        match self {
            Self::ClaudeCode => &claude_code::ClaudeCode,
            Self::Codex => &codex::Codex,
            Self::Copilot => &copilot::Copilot,
            Self::Gemini => &gemini::Gemini,
            Self::Opencode => &opencode::Opencode,
            Self::Pi => &pi::Pi,
        }
    }
}

/// Its name on the command line.
impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::ClaudeCode { "claude-code" } else { self.adapter().program() })
    }
}
