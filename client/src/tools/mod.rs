//! The whole tool set for a model: [`definitions`] to offer it, and [`Agent::call_tool`] to run what it calls.
//!
//! ```no_run
//! use readledger_client::{Client, tools};
//! use serde_json::json;
//!
//! let offered = serde_json::to_value(tools::definitions())?;
//!
//! let ann = Client::new()?.agent("/home/me/project", "ann");
//! let output = ann.with_call("call-1").call_tool("read", &json!({"path": "README.md"}));
//! println!("{}", output.text);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod call;
mod schemas;
#[cfg(test)]
mod tests;

use std::fmt::Display;

pub use call::ToolCall;
pub use schemas::{Annotations, Tool, definitions};
use serde_json::Value;

use crate::render::OneLine;
use crate::{Agent, Client, Code, Error, Reply, Result};

/// The result of a tool call, for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// The text.
    pub text: String,
    /// Whether the call was refused or failed. The text then holds a `[code]`.
    pub is_error: bool,
}

impl<T> From<Reply<T>> for ToolOutput
where
    Reply<T>: Display,
{
    fn from(reply: Reply<T>) -> Self {
        Self { text: reply.to_string(), is_error: reply.outcome.is_err() }
    }
}

impl From<Error> for ToolOutput {
    fn from(error: Error) -> Self {
        let cause = error.to_string();
        let text = match error {
            Error::Refused(_) => cause,
            Error::TooLarge(_) => format!("[{}] {cause}", Code::OVER_LIMIT),
            Error::TimedOut(_) | Error::Disconnected | Error::Silent { .. } => {
                format!("[unavailable] {}. If this call was a write, it may have been applied.", OneLine(&cause))
            }
            _ => format!("[unavailable] {}", OneLine(&cause)),
        };
        Self { text, is_error: true }
    }
}

/// Declares the dispatcher for the blocking agent and, given `async` and `.await`, for the async one.
macro_rules! dispatcher {
    ($client:ty $(, $async:ident . $await:ident)?) => {
        impl Agent<$client> {
            /// Runs one of the [tools](definitions). Whatever goes wrong is put into words for the model.
            pub $($async)? fn call_tool(&self, name: &str, arguments: &Value) -> ToolOutput {
                match ToolCall::parse(name, arguments) {
                    Ok(call) => self.run_tool(call)$(.$await)?.unwrap_or_else(ToolOutput::from),
                    Err(refusal) => Error::Refused(refusal).into(),
                }
            }

            /// Runs a call that the harness has parsed, perhaps to ask for approval first.
            pub $($async)? fn run_tool(&self, call: ToolCall) -> Result<ToolOutput> {
                Ok(match call {
                    ToolCall::Read(read) => self.read(read)$(.$await)??.into(),
                    ToolCall::Search(search) => self.search(search)$(.$await)??.into(),
                    ToolCall::Edit(edit) => self.edit(edit)$(.$await)??.into(),
                    ToolCall::Write(write) => self.write(write)$(.$await)??.into(),
                    ToolCall::Patch(patch) => self.patch(patch)$(.$await)??.into(),
                    ToolCall::Changes => self.changes()$(.$await)??.into(),
                    ToolCall::Undo(undo) => self.undo(undo)$(.$await)??.into(),
                    ToolCall::Claim(claim) => self.claim(claim)$(.$await)??.into(),
                })
            }
        }
    };
}

dispatcher!(Client);
#[cfg(feature = "async")]
dispatcher!(crate::AsyncClient, async.await);
