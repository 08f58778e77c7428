//! What a hook does with one event: it feeds the ledger, hands over notices and, as a guard, stops harmful calls.

mod crowd;
mod git_guard;
mod glance;
mod roots;
mod shell;

use std::path::Path;

use anyhow::Result;
use readledger_client::work::{Scope, Survey};
use readledger_client::{Agent, Client, Code, Ending, Error, Forget, Shown};
pub use roots::Roots;

use crate::harness::adapter::Adapter;
use crate::harness::event::{Answer, Event, Moment};
use crate::harness::identity::{Badge, conversation_of};
use crate::harness::notes::{self, CallNote, Notes};
use crate::harness::shown;
use crate::harness::tool::{EditorCall, OurCall, Tool};

/// Harnesses cut what a hook says at 10,000 characters, and a hook adds a few words of its own.
const MAX_REPLY_BYTES: u32 = 9500;

/// One event of one agent.
pub struct Hook {
    pub harness: &'static dyn Adapter,
    pub event: Event,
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
    pub fn answer(&self) -> Result<Option<Answer>> {
        match &self.event.moment {
            Moment::Start => {
                self.lose_context(Forget::conversation())?;
                self.notes.tidy();
                // Without it, the daemon runs git with its own.
                let _ = self.client.share_environment(self.roots.current());
                return self.greeting();
            }
            Moment::Compaction => self.lose_context(Forget::conversation())?,
            Moment::ContextLost => self.lose_context(Forget::all())?,
            Moment::ToolFailed(Some(Tool::Shell(shell))) => {
                self.close_command(shell, Ending::Finished)?;
                return self.notices();
            }
            Moment::Prompt | Moment::ToolFailed(_) => return self.notices(),
            Moment::BeforeTool(Some(Tool::Ours(call))) => return Ok(self.introduce(call)),
            Moment::BeforeTool(Some(Tool::Editor(change))) => return self.vet(change),
            Moment::BeforeTool(Some(Tool::Shell(shell))) => return self.before_command(shell),
            Moment::BeforeTool(_) | Moment::TurnEnd { was_held: true } => {}
            Moment::AfterTool(tool) => {
                self.deliver_reset()?;
                if let Some(tool) = tool {
                    self.record(tool)?;
                }
                return self.notices();
            }
            Moment::TurnEnd { was_held: false } => return self.untold_losses(),
            Moment::End => self.agent().leave()?,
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
        match &self.event.call {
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

    fn greeting(&self) -> Result<Option<Answer>> {
        if !self.is_guard || !self.event.can_tell {
            return Ok(None);
        }
        let greeting = crowd::greeting(&self.name, &crowd::stakes(self, self.roots.current())?);
        Ok(greeting.map(|text| Answer::Tell(signed(&text))))
    }

    fn survey(&self, root: &Path) -> Survey {
        Survey::new(Scope::new(root).deny(&self.deny)).definitions(false)
    }

    fn notices(&self) -> Result<Option<Answer>> {
        if !self.event.can_tell {
            return Ok(None);
        }
        self.deliver_reset()?;
        let reply = self.agent().notices()?;
        Ok((!reply.notices.is_empty()).then(|| Answer::Tell(signed(&shell::runnable(&reply.to_string())))))
    }

    /// Lets the MCP server know who is about to call one of its tools.
    fn introduce(&self, call: &OurCall) -> Option<Answer> {
        let roots = &self.roots;
        let badge = Badge {
            agent: self.name.clone(),
            call: self.event.call.clone(),
            reports_losses: self.harness.reports_losses(),
            read_only: call.read_only,
        };
        let mut arguments = call.arguments.as_object().cloned().unwrap_or_default();
        arguments.insert(Badge::ARGUMENT.to_owned(), serde_json::to_value(&badge).ok()?);
        // A model can write a badge, so only a note may name another root.
        if !call.takes_badge || roots.worktree.is_some() {
            let fingerprint = notes::fingerprint(&call.tool, &call.arguments);
            let note =
                CallNote { badge, project: roots.project.clone(), worktree: roots.worktree.clone(), fingerprint };
            if self.notes.note_call(&note).is_ok() {
                return None;
            }
        }
        Some(Answer::Rewrite(arguments.into()))
    }

    /// Without guards this still runs, since it is also how the change will get the agent's name.
    fn vet(&self, change: &EditorCall) -> Result<Option<Answer>> {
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
                Ok(Some(Answer::Deny(reason)))
            }
            _ => Ok(None),
        }
    }

    fn untold_losses(&self) -> Result<Option<Answer>> {
        if !self.is_guard {
            return Ok(None);
        }
        self.deliver_reset()?;
        let reply = self.agent().end_turn()?;
        let own = (!reply.notices.is_empty()).then(|| reply.to_string().trim_end().to_owned());
        // The notices are used up, so no later failure may keep them from the model.
        let losses: Vec<String> = own.into_iter().chain(self.sub_agents_losses().ok().flatten()).collect();
        let reason = signed(&format!("Before you finish: some of your work is gone.\n{}", losses.join("\n")));
        Ok((!losses.is_empty()).then_some(Answer::Hold(reason)))
    }

    /// A sub-agent's work is its parent's too, and a sub-agent that has ended hears no notice.
    fn sub_agents_losses(&self) -> Result<Option<String>> {
        if conversation_of(&self.name) != self.name {
            return Ok(None);
        }
        let work = self.client.work(self.survey(self.roots.current()).agent(&self.name))?;
        Ok(crowd::sub_agents_losses(&self.name, &work, |loss| self.notes.tell_once(loss)))
    }

    fn record(&self, tool: &Tool) -> Result<()> {
        match tool {
            Tool::Ours(_) => Ok(()),
            Tool::Editor(change) => self.record_change(change),
            Tool::Read(shown) => self.record_shown(shown),
            Tool::Shell(shell) => self.after_command(shell),
        }
    }

    fn record_change(&self, change: &EditorCall) -> Result<()> {
        for file in change.written() {
            unless_refused(self.agent_at(&file.path).wrote(&file.path, file.texts))?;
        }
        Ok(())
    }

    fn record_shown(&self, shown: &[shown::ReadLines]) -> Result<()> {
        if !shown.is_empty() && self.event.is_scripted {
            self.notes.note_scripted(&self.name)?;
        }
        for shown::ReadLines { path, start, text } in shown {
            unless_refused(self.agent_at(path).observe(Shown::new(path, text).start(*start)))?;
        }
        Ok(())
    }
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
