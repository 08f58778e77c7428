//! What readledger knows of the agent programs that it plugs into.

pub mod builtin;
pub mod identity;
pub mod payload;
pub mod settings;
mod shell;

use std::fmt;

/// The MCP server's name in every harness's settings, which also starts the names of its tools.
const SERVER: &str = "readledger";

/// An agent program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Harness {
    /// Claude Code
    ClaudeCode,
    /// Codex CLI
    Codex,
    /// Gemini CLI
    Gemini,
    /// opencode 1.x
    Opencode,
}

impl Harness {
    /// The name of its executable, which also starts the names of its agents.
    pub fn program(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    /// Whether its hooks tell sub-agents apart and report compaction, which short answers to reads depend on.
    pub fn reports_losses(self) -> bool {
        self != Self::Gemini
    }

    /// The events to hook, each with the pattern of the tools that matter if not all do.
    fn hooks(self) -> &'static [(&'static str, Option<&'static str>)] {
        match self {
            Self::ClaudeCode => &[
                ("SessionStart", None),
                ("UserPromptSubmit", None),
                ("PreToolUse", Some("^(Edit|MultiEdit|Write|mcp__readledger__.*)$")),
                ("PostToolUse", None),
                ("PostToolUseFailure", None),
                ("PreCompact", None),
            ],
            Self::Codex => &[
                ("SessionStart", None),
                ("UserPromptSubmit", None),
                ("PreToolUse", Some("^apply_patch$")),
                ("PostToolUse", None),
                ("PreCompact", None),
            ],
            Self::Gemini => &[
                ("SessionStart", None),
                ("BeforeAgent", None),
                ("BeforeTool", Some("^(replace|write_file|mcp_readledger_.*)$")),
                ("AfterTool", None),
            ],
            Self::Opencode => &[],
        }
    }
}

/// Its name on the command line.
impl fmt::Display for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::ClaudeCode { "claude-code" } else { self.program() })
    }
}

/// Whether Codex made this call from a script, which may keep the result from the model.
pub fn is_script_call(id: &str) -> bool {
    id.starts_with("exec-")
}
