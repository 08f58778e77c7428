//! The list of tools, and the way from a name and JSON arguments to a typed request and its reply.

use std::fmt::Display;
use std::sync::LazyLock;

use serde::Serialize;
use serde_json::Value;

use super::given::Given;
use super::loose::brief;
use super::table::{Table, Tool, invalid};
use super::tables;
use crate::{Agent, Client, Refusal, Reply, Result};

/// A model's tool call, checked and typed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolCall {
    /// `read`
    Read(crate::Read),
    /// `search`
    Search(crate::Search),
    /// `edit`
    Edit(crate::Edit),
    /// `write`
    Write(crate::Write),
    /// `patch`
    Patch(crate::Patch),
    /// `changes`
    Changes,
    /// `undo`
    Undo(crate::Undo),
    /// `claim`
    Claim(crate::Claim),
    /// `work`
    Work(crate::work::Work),
}

/// Every tool, in the order in which they are offered.
pub fn tables() -> &'static [Table<ToolCall>] {
    static TABLES: LazyLock<Vec<Table<ToolCall>>> = LazyLock::new(|| {
        vec![
            tables::read::table().then(|read| Ok(ToolCall::Read(read))),
            tables::search::table().then(|search| Ok(ToolCall::Search(search))),
            tables::edit::table().then(|edit| Ok(ToolCall::Edit(edit))),
            tables::write::table().then(|write| Ok(ToolCall::Write(write))),
            tables::patch::table().then(|patch| Ok(ToolCall::Patch(patch))),
            tables::changes::table().then(|()| Ok(ToolCall::Changes)),
            tables::undo::table().then(|undo| Ok(ToolCall::Undo(undo))),
            tables::claim::table().then(|claim| Ok(ToolCall::Claim(claim))),
            tables::work::table().then(|work| Ok(ToolCall::Work(work))),
        ]
    });
    &TABLES
}

/// Something that the reply of any tool can be turned into.
pub trait FromReply {
    /// Turns it.
    fn from_reply<T>(reply: Reply<T>) -> Self
    where
        Reply<T>: Display + Serialize;
}

/// Declares the dispatcher for the blocking agent and, given `async` and `.await`, for the async one.
macro_rules! dispatcher {
    ($client:ty $(, $async:ident . $await:ident)?) => {
        impl Agent<$client> {
            #[doc(hidden)]
            pub $($async)? fn dispatch<O: FromReply>(&self, call: ToolCall) -> Result<O> {
                Ok(match call {
                    ToolCall::Read(read) => O::from_reply(self.read(read)$(.$await)??),
                    ToolCall::Search(search) => O::from_reply(self.search(search)$(.$await)??),
                    ToolCall::Edit(edit) => O::from_reply(self.edit(edit)$(.$await)??),
                    ToolCall::Write(write) => O::from_reply(self.write(write)$(.$await)??),
                    ToolCall::Patch(patch) => O::from_reply(self.patch(patch)$(.$await)??),
                    ToolCall::Changes => O::from_reply(self.changes()$(.$await)??),
                    ToolCall::Undo(undo) => O::from_reply(self.undo(undo)$(.$await)??),
                    ToolCall::Claim(claim) => O::from_reply(self.claim(claim)$(.$await)??),
                    ToolCall::Work(work) => O::from_reply(self.work(work)$(.$await)??),
                })
            }
        }
    };
}

dispatcher!(Client);
#[cfg(feature = "async")]
dispatcher!(crate::AsyncClient, async.await);

/// The tools to offer a model.
///
/// ```
/// let tools = readledger_client::tools::definitions();
/// assert_eq!(tools[0].name, "read");
/// assert!(serde_json::to_string(tools).unwrap().len() < 6 * 1024);
/// ```
pub fn definitions() -> &'static [Tool] {
    static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| tables().iter().map(Table::tool).collect());
    &TOOLS
}

impl ToolCall {
    /// Reads a call. Numbers, booleans and lists may come as strings, and arguments under the names that other tools
    /// give them. One that asks for what the tool does not do is refused; any other that is unknown is ignored.
    ///
    /// ```
    /// use readledger_client::{Read, tools::ToolCall};
    /// use serde_json::json;
    ///
    /// let call = ToolCall::parse("read", &json!({"file_path": "a.rs", "start": "10", "end": null}));
    /// assert_eq!(call, Ok(ToolCall::Read(Read::new("a.rs").start(10))));
    ///
    /// let refusal = ToolCall::parse("write", &json!({"path": "a.rs"})).unwrap_err();
    /// assert_eq!(refusal.to_string(), "[invalid_request] content is missing.");
    /// ```
    pub fn parse(name: &str, arguments: &Value) -> Result<Self, Refusal> {
        Self::parse_with_note(name, arguments).map(|(call, _)| call)
    }

    /// Also gives the line that tells the model which arguments were ignored.
    pub(super) fn parse_with_note(name: &str, arguments: &Value) -> Result<(Self, Option<String>), Refusal> {
        let Some(table) = tables().iter().find(|table| table.heading.name == name) else {
            let names: Vec<_> = tables().iter().map(|table| table.heading.name).collect();
            let problem = format!("there is no tool {}; the tools are {}", brief(&name.into()), names.join(", "));
            return Err(invalid(problem.into()));
        };
        let mut given = Given::from_json(arguments).map_err(invalid)?;
        Ok((table.parse(&mut given)?, given.note()))
    }
}
