//! What a hook does before and after a shell command.

use anyhow::Result;
use readledger_client::{Ending, Forget, ShellCommand};

use super::{Hook, crowd, git_guard, signed, unless_refused};
use crate::harness::event::Answer;
use crate::harness::shell::reads;
use crate::harness::shell::script::{self, Command};
use crate::harness::tool::{Change, Shell};

impl Hook {
    /// Opens the command, unless it is held.
    pub(super) fn before_command(&self, shell: &Shell) -> Result<Option<Answer>> {
        let commands = script::commands(&shell.script, &shell.folder);
        if let Some(patch) = commands.first().and_then(patch_in)
            && let Some(denial) = self.vet(&patch)?
        {
            return Ok(Some(denial));
        }
        let key = format!("{}\0{}", shell.folder.display(), shell.script.trim());
        // Opening may have to wait for git, which must not keep the guard from answering.
        let mut reasons = if self.is_guard { git_guard::objections(self, &commands)? } else { Vec::new() };
        if reasons.is_empty() || !self.notes.hold_once(&self.name, &key) {
            let opened =
                self.agent_at(&shell.folder).open_command(&ShellCommand::new(&shell.script).folder(&shell.folder))?;
            let is_held = |_: &String| self.is_guard && self.notes.hold_once(&self.name, &key);
            let Some(objection) = opened.objection.filter(is_held) else { return Ok(None) };
            // The command now counts as held, so no failure may let it run. Left open, it ends with the turn.
            drop(self.close_command(shell, Ending::Cancelled));
            reasons = vec![runnable(&objection)];
        }
        let reason =
            format!("Nothing was run. {}\nTo go ahead anyway, run the same command again.", reasons.join("\n"));
        Ok(Some(Answer::Deny(signed(&reason))))
    }

    pub(super) fn close_command(&self, shell: &Shell, ending: Ending) -> Result<()> {
        Ok(self.agent().close_command(&ShellCommand::new(&shell.script), ending)?)
    }

    /// Closes a command that has succeeded, and reports what it showed.
    pub(super) fn after_command(&self, shell: &Shell) -> Result<()> {
        let commands = script::commands(&shell.script, &shell.folder);
        if let Some(patch) = commands.first().and_then(patch_in) {
            self.record_change(&patch)?;
        }
        self.close_command(shell, if shell.is_in_background { Ending::RunsOn } else { Ending::Finished })?;
        let shown = reads::shown(&commands, &shell.output);
        self.record_shown(&shown)?;
        // The agent still hears when those files change, but is never told that it holds them.
        if shell.is_cut && !shown.is_empty() {
            unless_refused(self.agent().forget(Forget::paths(shown.iter().map(|lines| &lines.path))))?;
        }
        Ok(())
    }
}

/// The daemon's text, with its advice as the agent's shell can follow it.
pub(super) fn runnable(text: &str) -> String {
    const ADVICE: &str = ": `readledger ";
    if text.contains(ADVICE) { text.replace(ADVICE, &format!(": `{} ", crowd::program())) } else { text.to_owned() }
}

/// Models that learnt Codex's editor also call it from the shell, with the patch in a here-document.
fn patch_in(command: &Command) -> Option<Change> {
    let patch = command.input.clone().filter(|_| command.program == "apply_patch")?;
    Some(Change::Patch(command.folder.clone(), patch))
}
