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

mod argument;
mod call;
mod given;
mod loose;
mod row;
mod table;
mod tables;
#[cfg(test)]
mod tests;
mod writes;

use std::fmt::Display;

use call::FromReply;
pub use call::{ToolCall, definitions};
use serde::Serialize;
use serde_json::Value;
pub use table::{Annotations, Tool};
pub use writes::Writes;

use crate::render::OneLine;
use crate::{Agent, Client, Code, Error, Reply, Result};

/// What the `readledger` binary makes its commands from. It may change in any release.
#[doc(hidden)]
pub mod command_line {
    pub use super::argument::{Argument, FileFlag, Kind};
    pub use super::call::{FromReply, tables};
    pub use super::given::Given;
    pub use super::table::Table;
}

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

impl FromReply for ToolOutput {
    fn from_reply<T>(reply: Reply<T>) -> Self
    where
        Reply<T>: Display + Serialize,
    {
        reply.into()
    }
}

/// Declares the methods for the blocking agent and, given `async` and `.await`, for the async one.
macro_rules! tool_methods {
    ($client:ty $(, $async:ident . $await:ident)?) => {
        impl Agent<$client> {
            /// Runs one of the [tools](definitions). Whatever goes wrong is put into words for the model.
            pub $($async)? fn call_tool(&self, name: &str, arguments: &Value) -> ToolOutput {
                let (call, note) = match ToolCall::parse_with_note(name, arguments) {
                    Ok(parsed) => parsed,
                    Err(refusal) => return Error::Refused(refusal).into(),
                };
                let mut output = self.run_tool(call)$(.$await)?.unwrap_or_else(ToolOutput::from);
                if let Some(note) = note {
                    output.text.extend(["\n", &note]);
                }
                output
            }

            /// Runs a call that the harness has parsed, perhaps to ask for approval first.
            pub $($async)? fn run_tool(&self, call: ToolCall) -> Result<ToolOutput> {
                self.dispatch(call)$(.$await)?
            }
        }
    };
}

tool_methods!(Client);
#[cfg(feature = "async")]
tool_methods!(crate::AsyncClient, async.await);
