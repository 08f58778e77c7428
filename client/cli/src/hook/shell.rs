//! What a hook does before and after a shell command.

use std::fs;

use anyhow::Result;
use readledger_client::work::Scope;
use readledger_client::{Ending, Forget, ShellCommand};

use super::{Hook, crowd, git_guard, signed, unless_refused};
use crate::git::{Agents, Repository};
use crate::harness::event::Answer;
use crate::harness::shell::git::{self, Harm, Hazard};
use crate::harness::shell::reads;
use crate::harness::shell::script::{self, Command};
use crate::harness::tool::{EditorCall, Shell};

impl Hook {
    /// Opens the command, unless it is held.
    pub(super) fn before_command(&self, shell: &Shell) -> Result<Option<Answer>> {
        let commands = script::commands(&shell.script, &shell.folder);
        if let Some(patch) = commands.first().and_then(patch_in)
            && let Some(denial) = self.vet(&patch)?
        {
            return Ok(Some(denial));
        }
        let Some(reasons) = self.open_unless_held(shell, &commands)? else { return Ok(None) };
        let reason =
            format!("Nothing was run. {}\nTo go ahead anyway, run the same command again.", reasons.join("\n"));
        Ok(Some(Answer::Deny(signed(&reason))))
    }

    /// The reasons for which the command is held, if it is.
    fn open_unless_held(&self, shell: &Shell, commands: &[Command]) -> Result<Option<Vec<String>>> {
        let key = format!("{}\0{}", shell.folder.display(), shell.script.trim());
        let holds = |reasons: &[String]| self.is_guard && !reasons.is_empty() && self.notes.hold_once(&self.name, &key);

        // Opening may have to wait for git, which must not keep the guard from answering.
        let mut hazards: Vec<Hazard> = commands.iter().filter(|_| self.is_guard).flat_map(Hazard::all_of).collect();
        let reasons = git_guard::objections(self, &hazards)?;
        if holds(&reasons) {
            return Ok(Some(reasons));
        }
        let command = ShellCommand::new(&shell.script).folder(&shell.folder);
        let opened = self.agent_at(&shell.folder).open_command(&command)?;
        if !reasons.is_empty() {
            // It has been held before, and the agent insists.
            return Ok(None);
        }

        // By now the daemon has also seen a person's changes to the files that no agent has read.
        hazards.retain(|hazard| hazard.harm == Harm::Wipes);
        let mut reasons = git_guard::objections(self, &hazards)?;
        reasons.extend(opened.objection.as_deref().map(runnable));
        if !holds(&reasons) {
            return Ok(None);
        }
        // The command now counts as held, so no failure may let it run. Left open, it ends with the turn.
        drop(self.close_command(shell, Ending::Cancelled));
        Ok(Some(reasons))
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
        self.record_commits(&commands, &shell.output)?;
        let shown = reads::shown(&commands, &shell.output);
        self.record_shown(&shown)?;
        // The agent still hears when those files change, but is never told that it holds them.
        if shell.is_cut && !shown.is_empty() {
            unless_refused(self.agent().forget(Forget::paths(shown.iter().map(|lines| &lines.path))))?;
        }
        Ok(())
    }

    /// Gives the agent's name to the commits that git has said it made.
    fn record_commits(&self, commands: &[Command], output: &str) -> Result<()> {
        let Some((folder, ids)) = git::commits_made(commands, output) else { return Ok(()) };
        let Some(repo) = Repository::find(&folder)? else { return Ok(()) };
        let known = Agents::by_id(&repo.git_dir);
        for id in ids {
            let Some(commit) = repo.resolve(id)?.filter(|commit| !known.contains_key(commit)) else { continue };
            fs::create_dir_all(repo.own_folder())?;
            Agents::note(&repo, &commit, &self.name)?;
            self.client.record_commit(Scope::new(self.roots.holding(&folder)), &commit, Some(&self.name), None)?;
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
fn patch_in(command: &Command) -> Option<EditorCall> {
    let patch = command.input.clone().filter(|_| command.program == "apply_patch")?;
    Some(EditorCall::Patch(command.folder.clone(), patch))
}
