//! The flags that commands share, and what they make: a client, a workspace and an agent.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, io, process};

use anyhow::{Context, Result};
use clap::{Arg, ArgAction, ValueEnum, ValueHint};
use readledger_client::tools::ToolCall;
use readledger_client::tools::command_line::FromReply;
use readledger_client::work::Scope;
use readledger_client::{Agent, Client, ClientBuilder, Forget, Reply};
use serde::Serialize;

use crate::exit::Exit;
use crate::output;
use crate::workspace::Workspace;

/// The agent of a command line without `--agent`. A fixed name lets one invocation use the ids of the last.
const DEFAULT_AGENT: &str = "cli";
const HEADING: &str = "Shared options";
const DENY_HELP: &str = "Neither read nor write paths that match; may be repeated";
pub(super) const DENY: &str = "deny";

#[derive(clap::Args)]
#[command(next_help_heading = HEADING)]
pub struct Global {
    /// The workspace [default: the nearest folder with .git, else the current one]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub root: Option<PathBuf>,
    /// The agent to act for, or to look at
    #[arg(long, global = true, value_name = "NAME", env = "READLEDGER_AGENT")]
    pub(super) agent: Option<String>,
    /// The id of this call, by which `forget` can name it
    #[arg(long, global = true, value_name = "ID")]
    call: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Answer reads of text that the agent holds in short [default: on with --agent]
    #[arg(long, global = true)]
    dedup: Option<Switch>,
    /// Show only the first and last line of each change in a receipt
    #[arg(long, global = true)]
    pub brief: bool,
    /// Keep each reply within this size, for a harness that cuts longer ones [default: 24 KB]
    #[arg(long, global = true, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(8000..))]
    pub max_reply_bytes: Option<u32>,
    /// Refuse every write
    #[arg(long, global = true)]
    pub read_only: bool,
    #[arg(id = DENY, long = DENY, value_name = "GLOB", help = DENY_HELP)]
    pub deny: Vec<String>,
    /// The agent was named by the flag, and not by the variable.
    #[arg(skip)]
    pub(super) is_agent_typed: bool,
    /// The agent is the one whose shell this is, where the output may go anywhere.
    #[arg(skip)]
    pub(super) is_in_agents_shell: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Switch {
    On,
    Off,
}

/// A reply as JSON, with the text to give the model.
#[derive(Serialize)]
pub(super) struct Answer {
    #[serde(flatten)]
    reply: serde_json::Value,
    pub text: String,
    #[serde(skip)]
    is_ok: bool,
}

impl FromReply for Answer {
    fn from_reply<T>(reply: Reply<T>) -> Self
    where
        Reply<T>: Display + Serialize,
    {
        Self { reply: serde_json::json!(reply), text: reply.to_string(), is_ok: reply.outcome.is_ok() }
    }
}

/// `--deny` after the command. As a global flag, it would replace the globs before the command and not add to them.
pub(super) fn deny_flag() -> Arg {
    Arg::new(DENY).long(DENY).value_name("GLOB").action(ArgAction::Append).help(DENY_HELP).help_heading(HEADING)
}

impl Global {
    /// The name from `--agent` or `READLEDGER_AGENT`.
    pub fn agent_name(&self) -> Option<&str> {
        self.agent.as_deref().filter(|name| !name.is_empty())
    }

    /// The only agent that an overview is to show. The variable is set for a whole shell, and so narrows nothing.
    pub fn agent_filter(&self) -> Option<&str> {
        self.agent_name().filter(|_| self.is_agent_typed)
    }

    /// What `--dedup` says, if it is given.
    pub fn dedup(&self) -> Option<bool> {
        self.dedup.map(|switch| switch == Switch::On)
    }

    /// A client that starts this very binary as its daemon.
    pub fn client_builder(&self) -> ClientBuilder {
        env::current_exe().map_or_else(|_| Client::builder(), |binary| Client::builder().binary(binary))
    }

    pub fn client(&self) -> Result<Client> {
        Ok(self.client_builder().build()?)
    }

    /// For a command that has the daemon run git, which it then does with this environment.
    pub(super) fn client_in(&self, workspace: &Workspace) -> Result<Client> {
        let client = self.client()?;
        client.share_environment(workspace.root())?;
        Ok(client)
    }

    pub fn workspace(&self) -> Result<Workspace> {
        Workspace::find(self.root.as_deref())
    }

    /// These paths of the command line, or all of the workspace.
    pub(super) fn scope(&self, workspace: &Workspace, paths: &[PathBuf]) -> Scope {
        Scope::new(workspace.root()).paths(workspace.resolve_all(paths)).deny(&self.deny)
    }

    /// For a command that writes, and has no agent to be refused as.
    pub(super) fn require_writable(&self) -> Result<()> {
        anyhow::ensure!(!self.read_only, "--read-only refuses every write; leave it out, or add --dry-run");
        Ok(())
    }

    pub(super) fn agent(&self, workspace: &Workspace) -> Result<Agent> {
        let agent = self.client()?.agent(workspace.root(), self.agent_name().unwrap_or(DEFAULT_AGENT));
        let dedup = self.dedup().unwrap_or(self.agent_name().is_some() && !self.is_in_agents_shell);
        let agent = agent.with_brief(self.brief).with_max_reply_bytes(self.max_reply_bytes);
        Ok(agent.with_dedup(dedup).with_read_only(self.read_only).with_deny(&self.deny))
    }

    /// The agent, within the call that `--call` names, if it does.
    pub(super) fn agent_in_call(&self, workspace: &Workspace) -> Result<Agent> {
        let agent = self.agent(workspace)?;
        Ok(if let Some(id) = &self.call { agent.with_call(id) } else { agent })
    }

    /// Makes a tool call and prints its reply, with the note after it.
    pub(super) fn call(&self, workspace: &Workspace, call: ToolCall, note: Option<String>) -> Result<Exit> {
        self.deliver(workspace, |agent| {
            let mut answer: Answer = agent.dispatch(call)?;
            if let Some(note) = note {
                answer.text.extend(["\n", &note]);
            }
            Ok(answer)
        })
    }

    /// Prints what `ask` has for the model, refusal or not. What cannot be printed was not shown.
    pub(super) fn deliver(&self, workspace: &Workspace, ask: impl FnOnce(&Agent) -> Result<Answer>) -> Result<Exit> {
        let id = self.call.clone().unwrap_or_else(fresh_call_id);
        let agent = self.agent(workspace)?;
        let answer = ask(&agent.with_call(&id))?;
        let printed = match answer.text.as_str() {
            _ if self.json => output::json(&answer),
            "" => Ok(()),
            text => output::line(&output::tame(text)),
        };
        if printed.is_err() || self.is_in_agents_shell {
            agent.forget(Forget::calls([id]))?;
        }
        if let Some(error) = printed.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            let outcome = if answer.is_ok { "succeeded" } else { "was refused" };
            return Err(error).with_context(|| format!("the call {outcome}, but its reply cannot be printed"));
        }
        Ok(if answer.is_ok { Exit::Done } else { Exit::Refused })
    }

    /// Ends a command whose answer is one value: under `key` in JSON, and otherwise in `words`.
    pub(super) fn answer(&self, key: &str, value: impl Serialize, words: &str) -> Result<Exit> {
        if self.json {
            output::json(&serde_json::json!({"ok": true, key: value}))?;
        } else {
            output::line(words)?;
        }
        Ok(Exit::Done)
    }

    /// Ends a command that has nothing to say to a person.
    pub(super) fn done(&self) -> Result<Exit> {
        if self.json {
            output::json(&serde_json::json!({"ok": true}))?;
        }
        Ok(Exit::Done)
    }
}

fn fresh_call_id() -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    format!("cli-{:x}-{:x}", process::id(), now.subsec_micros())
}
