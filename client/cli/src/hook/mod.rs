//! What a hook does with one event: it feeds the ledger, hands over notices and, as a guard, stops harmful calls.

mod crowd;
mod roots;

use std::path::{Path, PathBuf};

use anyhow::Result;
use readledger_client::work::{Scope, Survey, WorkReport};
use readledger_client::{Agent, Client, Code, Error, Forget, Shown};
pub use roots::Roots;
use serde_json::Value;

use crate::harness::adapter::{Adapter, Introduction};
use crate::harness::identity::{Badge, conversation_of};
use crate::harness::notes::{self, CallNote, Notes};
use crate::harness::payload::{Event, Payload};
use crate::harness::shell::git::Hazard;
use crate::harness::shell::reads;
use crate::harness::shell::script::{self, Command};
use crate::harness::shown;
use crate::harness::tool::{Change, Shell, Tool};

/// Harnesses cut what a hook says at 10,000 characters, and a hook adds a few words of its own.
const MAX_REPLY_BYTES: u32 = 9500;

/// One event of one agent.
pub struct Hook {
    pub harness: &'static dyn Adapter,
    pub payload: Payload,
    pub cwd: PathBuf,
    pub roots: Roots,
    pub client: Client,
    pub notes: Notes,
    /// The agent's name.
    pub name: String,
    pub deny: Vec<String>,
    /// Whether it may deny a call or hold a turn.
    pub is_guard: bool,
}

impl Hook {
    /// What to answer the harness, if anything.
    pub fn answer(&self, event: Event) -> Result<Option<Value>> {
        let tool = self.harness.tool(&self.payload, &self.cwd);
        match (event, tool) {
            (Event::Start, _) => {
                self.lose_context(Forget::conversation())?;
                self.notes.tidy();
                return self.greeting();
            }
            (Event::Compaction, _) => self.lose_context(Forget::conversation())?,
            (Event::ContextLost, _) => self.lose_context(Forget::all())?,
            (Event::Prompt, _) => return self.notices(),
            (Event::BeforeTool, Some(Tool::Ours(tool))) => return Ok(self.introduce(&tool)),
            (Event::BeforeTool, Some(Tool::Change(change))) => return self.vet(&change),
            (Event::BeforeTool, Some(Tool::Shell(shell))) => return self.vet_shell(&shell),
            (Event::BeforeTool, _) => {}
            (Event::AfterTool, tool) => {
                self.deliver_reset()?;
                if let Some(tool) = tool {
                    self.record(tool)?;
                }
                return self.notices();
            }
            (Event::TurnEnd, _) => return self.untold_losses(),
            (Event::End, _) => self.agent().leave()?,
        }
        Ok(None)
    }

    fn agent(&self) -> Agent {
        self.agent_in(self.roots.current())
    }

    /// The agent in the checkout that holds a path.
    fn agent_at(&self, path: &Path) -> Agent {
        self.agent_in(self.roots.holding(path))
    }

    fn agent_in(&self, root: &Path) -> Agent {
        let agent = self.client.agent(root, &self.name).with_max_reply_bytes(Some(MAX_REPLY_BYTES));
        let agent = agent.with_dedup(self.harness.reports_losses()).with_deny(&self.deny);
        match &self.payload.tool_use_id {
            Some(call) => agent.with_call(call),
            None => agent,
        }
    }

    /// If the daemon does not answer, the note stays for the next hook or tool call to deliver.
    pub fn lose_context(&self, lost: Forget) -> Result<()> {
        self.deliver_reset()?;
        let noted = self.notes.note_reset(&self.name);
        self.agent().forget(lost)?;
        if noted.is_ok() {
            self.notes.clear_reset(&self.name);
        }
        Ok(())
    }

    fn deliver_reset(&self) -> Result<()> {
        if self.notes.has_reset(&self.name) {
            self.client.agent(self.roots.current(), conversation_of(&self.name)).forget(Forget::conversation())?;
            self.notes.clear_reset(&self.name);
        }
        Ok(())
    }

    fn greeting(&self) -> Result<Option<Value>> {
        if !self.is_guard {
            return Ok(None);
        }
        let greeting = crowd::greeting(&self.name, &self.work_in(self.roots.current())?);
        Ok(greeting.map(|text| self.harness.tell(&self.payload, &signed(&text))))
    }

    fn work_in(&self, root: &Path) -> Result<WorkReport> {
        Ok(self.client.work(self.survey(root))?)
    }

    fn survey(&self, root: &Path) -> Survey {
        Survey::new(Scope::new(root).deny(&self.deny)).definitions(false)
    }

    fn notices(&self) -> Result<Option<Value>> {
        self.deliver_reset()?;
        let reply = self.agent().notices()?;
        Ok((!reply.notices.is_empty()).then(|| self.harness.tell(&self.payload, &signed(&reply.to_string()))))
    }

    /// Lets the MCP server know who is about to call one of its tools.
    fn introduce(&self, tool: &str) -> Option<Value> {
        let Self { harness, payload, roots, .. } = self;
        let badge = Badge {
            agent: self.name.clone(),
            call: payload.tool_use_id.clone(),
            reports_losses: harness.reports_losses(),
            read_only: harness.forbids_writes(payload),
        };
        let mut arguments = payload.tool_input.as_object().cloned().unwrap_or_default();
        arguments.insert(Badge::ARGUMENT.to_owned(), serde_json::to_value(&badge).ok()?);
        let introduction = harness.introduction(payload);
        // A model can write a badge, so only a note may name another root.
        if introduction == Introduction::ByNote || roots.worktree.is_some() {
            let fingerprint = notes::fingerprint(tool, &payload.tool_input);
            let note =
                CallNote { badge, project: roots.project.clone(), worktree: roots.worktree.clone(), fingerprint };
            if self.notes.note_call(&note).is_ok() {
                return None;
            }
        }
        Some(harness.rewrite(payload, arguments.into()))
    }

    /// Without guards this still runs, since it is also how the change will get the agent's name.
    fn vet(&self, change: &Change) -> Result<Option<Value>> {
        const HINT: &str = "(Each line starts with an id and `|`, which are not in the file.)";
        let agent = self.agent_at(change.place());
        let Some(vet) = change.vet() else {
            unless_refused(agent.check(change.place()))?;
            return Ok(None);
        };
        self.deliver_reset()?;
        let reply = agent.vet(vet.loose(self.harness.matches_loosely()).enforce(self.is_guard))?;
        match &reply.outcome {
            Err(refusal) if [Code::STALE_READ, Code::FILE_NOT_READ].contains(&refusal.code) => {
                let hint = if refusal.excerpts.is_empty() { "" } else { HINT };
                let reason = signed(&format!("Nothing was written.\n{}\n{hint}", reply.to_string().trim_end()));
                Ok(Some(self.harness.deny(&self.payload, &reason)))
            }
            _ => Ok(None),
        }
    }

    fn vet_shell(&self, shell: &Shell) -> Result<Option<Value>> {
        let commands = script::commands(&shell.script, &shell.folder);
        if let Some(patch) = commands.first().and_then(patch_in)
            && let Some(denial) = self.vet(&patch)?
        {
            return Ok(Some(denial));
        }
        if !self.is_guard {
            return Ok(None);
        }
        let mut reasons = Vec::new();
        let hazards: Vec<Hazard> = commands.iter().filter_map(Hazard::of).collect();
        for alike in hazards.chunk_by(|one, next| (&one.root, one.harm) == (&next.root, next.harm)) {
            reasons.extend(crowd::objection(&self.name, alike, &self.work_in(&alike[0].root)?)?);
        }
        let command = format!("{}\0{}", shell.folder.display(), shell.script.trim());
        if reasons.is_empty() || !self.notes.hold_once(&self.name, &command) {
            return Ok(None);
        }
        let reason =
            format!("Nothing was run. {}\nTo go ahead anyway, run the same command again.", reasons.join("\n"));
        Ok(Some(self.harness.deny(&self.payload, &signed(&reason))))
    }

    fn untold_losses(&self) -> Result<Option<Value>> {
        if !self.is_guard || self.payload.stop_hook_active == Some(true) {
            return Ok(None);
        }
        self.deliver_reset()?;
        let reply = self.agent().end_turn()?;
        let own = (!reply.notices.is_empty()).then(|| reply.to_string().trim_end().to_owned());
        // The notices are used up, so no later failure may keep them from the model.
        let losses: Vec<String> = own.into_iter().chain(self.sub_agents_losses().ok().flatten()).collect();
        let reason = signed(&format!("Before you finish: some of your work is gone.\n{}", losses.join("\n")));
        Ok((!losses.is_empty()).then(|| self.harness.hold(&reason)))
    }

    /// A sub-agent's work is its parent's too, and a sub-agent that has ended hears no notice.
    fn sub_agents_losses(&self) -> Result<Option<String>> {
        if conversation_of(&self.name) != self.name {
            return Ok(None);
        }
        let work = self.client.work(self.survey(self.roots.current()).agent(&self.name))?;
        Ok(crowd::sub_agents_losses(&self.name, &work, |loss| self.notes.tell_once(loss)))
    }

    fn record(&self, tool: Tool) -> Result<()> {
        match tool {
            Tool::Ours(_) => Ok(()),
            Tool::Change(change) => self.record_change(&change),
            Tool::Read(shown) => self.record_shown(&shown),
            Tool::Shell(shell) => {
                let commands = script::commands(&shell.script, &shell.folder);
                if let Some(patch) = commands.first().and_then(patch_in) {
                    self.record_change(&patch)?;
                }
                let shown = reads::shown(&commands, &shell.output);
                self.record_shown(&shown)?;
                // The agent still hears when those files change, but is never told that it holds them.
                if shell.is_cut && !shown.is_empty() {
                    unless_refused(self.agent().forget(Forget::paths(shown.iter().map(|lines| &lines.path))))?;
                }
                Ok(())
            }
        }
    }

    fn record_change(&self, change: &Change) -> Result<()> {
        for file in change.written() {
            unless_refused(self.agent_at(&file.path).wrote(&file.path, file.texts))?;
        }
        Ok(())
    }

    fn record_shown(&self, shown: &[shown::Shown]) -> Result<()> {
        if !shown.is_empty() && self.harness.is_scripted(&self.payload) {
            self.notes.note_scripted(&self.name)?;
        }
        for shown::Shown { path, start, text } in shown {
            unless_refused(self.agent_at(path).observe(Shown::new(path, text).start(*start)))?;
        }
        Ok(())
    }
}

/// Models that learnt Codex's editor also call it from the shell, with the patch in a here-document.
fn patch_in(command: &Command) -> Option<Change> {
    let patch = command.input.clone().filter(|_| command.program == "apply_patch")?;
    Some(Change::Patch(command.folder.clone(), patch))
}

/// Says where a text for the model comes from, since it arrives among the harness's own.
fn signed(text: &str) -> String {
    format!("From readledger:\n{}", text.trim_end())
}

/// The harness's tools also touch files that are none of the ledger's business, such as those outside the workspace.
fn unless_refused<T>(result: Result<T, Error>) -> Result<(), Error> {
    match result {
        Ok(_) | Err(Error::Refused(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
