//! One MCP client for all three servers, and each one's way to read and edit.

use std::fmt::{self, Display, Formatter};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout};

use serde_json::{Value, json};

use super::Daemon;
use super::peers::Peer;
use super::process::{JsonLines, Process};
use crate::source::Change;

/// Some inputs make octofs allocate without bound.
const OCTOFS_MEMORY: &str = "--data=2147483648";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Server {
    Readledger,
    Octofs,
    Filesystem,
}

/// How an edit names its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Address {
    Id,
    String,
}

impl Server {
    /// Ours, then the installed peers that take this address.
    pub fn taking(address: Address) -> Vec<Self> {
        let octofs = Peer::Octofs.find().map(|_| Self::Octofs);
        let filesystem = Peer::Filesystem.find().filter(|_| address == Address::String).map(|_| Self::Filesystem);
        [Some(Self::Readledger), octofs, filesystem].into_iter().flatten().collect()
    }
}

impl Display for Server {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Readledger => "readledger",
            Self::Octofs => "octofs",
            Self::Filesystem => "filesystem server",
        })
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Id => "by id",
            Self::String => "by string",
        })
    }
}

/// The text of a tool's result, or of its refusal.
pub type Answer = Result<String, String>;

/// A server process, and so one agent.
pub struct Mcp {
    pub server: Server,
    root: PathBuf,
    lines: JsonLines<ChildStdout, ChildStdin>,
    last_id: u64,
    _process: Process,
}

impl Mcp {
    /// Starts a server on the daemon's workspace. The peers know nothing of the daemon, or of the agent's name.
    pub fn start(server: Server, daemon: &Daemon<'_>, agent: &str) -> Self {
        let (tree, root) = (daemon.tree, daemon.tree.root.clone());
        let installed = |peer: Peer| peer.find().expect("the peer should be installed");
        let (process, lines) = match server {
            Server::Readledger => Process::converse(&mut daemon.command(&["mcp", "--agent", agent])),
            Server::Octofs => {
                Process::converse(tree.command("prlimit").arg(OCTOFS_MEMORY).arg(installed(Peer::Octofs)).arg("mcp"))
            }
            Server::Filesystem => Process::converse(tree.command(installed(Peer::Filesystem)).arg(&root)),
        };
        let mut mcp = Self { server, root, lines, last_id: 0, _process: process };
        let client = json!({"name": "bench", "version": "1"});
        mcp.request("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
        mcp.lines.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        mcp
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.lines.send(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let mut answer = self.lines.receive(|message| message["id"] == id && message["method"].is_null());
        assert!(answer["error"].is_null(), "{} failed {method}: {answer}", self.server);
        answer["result"].take()
    }

    pub fn call(&mut self, tool: &str, arguments: Value) -> Answer {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().expect("a result should hold text").to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    /// The text of these lines. The filesystem server has no ranges, and gives all from the top.
    pub fn read(&mut self, path: &str, lines: RangeInclusive<usize>) -> String {
        let (start, end) = lines.into_inner();
        let answer = match self.server {
            Server::Readledger => self.call("read", json!({"path": path, "start": start, "end": end, "force": true})),
            Server::Octofs => self.call("view", json!({"path": path, "start": start, "end": end})),
            Server::Filesystem => self.call("read_text_file", json!({"path": self.root.join(path), "head": end})),
        };
        answer.expect("a read should not be refused")
    }

    pub fn replace(&mut self, path: &str, old: &str, new: &str) -> Answer {
        assert!(!old.is_empty());
        let (tool, arguments) = match self.server {
            Server::Readledger => ("edit", json!({"path": path, "old_string": old, "new_string": new})),
            Server::Octofs => {
                ("text_editor", json!({"command": "str_replace", "path": path, "old_text": old, "new_text": new}))
            }
            Server::Filesystem => {
                ("edit_file", json!({"path": self.root.join(path), "edits": [{"oldText": old, "newText": new}]}))
            }
        };
        self.call(tool, arguments)
    }

    fn replace_line(&mut self, path: &str, id: &str, new: &str) -> Answer {
        match self.server {
            Server::Readledger => self.call("edit", json!({"path": path, "start": id, "new_string": new})),
            Server::Octofs => {
                let operation = json!({"operation": "replace", "start": id, "end": id, "content": new});
                self.call("batch_edit", json!({"path": path, "operations": [operation]}))
            }
            Server::Filesystem => unreachable!("the filesystem server has no line ids"),
        }
    }

    /// Reads the lines that an edit will name, as a model does first, and returns that edit.
    pub fn prepare(&mut self, path: &str, shown: RangeInclusive<usize>, address: Address, change: Change) -> Prepared {
        let view = self.read(path, shown);
        let id = (address == Address::Id).then(|| {
            let prefix = format!("{}:", change.line);
            let found = view.lines().find(|line| line.starts_with(&prefix)).and_then(|line| line.split_once('|'));
            found.unwrap_or_else(|| panic!("no id for line {} in {view}", change.line)).0.to_owned()
        });
        Prepared { path: path.to_owned(), id, change }
    }

    pub fn apply(&mut self, Prepared { path, id, change }: &Prepared) -> Answer {
        match id {
            Some(id) => self.replace_line(path, id, &change.new),
            None => self.replace(path, &change.old, &change.new),
        }
    }
}

/// An edit whose address the agent has in hand.
pub struct Prepared {
    path: String,
    id: Option<String>,
    pub change: Change,
}
