//! What a harness reports of its model's shell commands, and what the agent is told of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use readledger_proto::FilePath;
use readledger_proto::command::{CloseCommand, Ending, OpenCommand, Opened};
use readledger_proto::notice::{Author, Notice, Offered, is_within};
use readledger_shell::{Action, Disk};
use readledger_wording::command::{MAX_NAMED, objection};

use super::Refusable;
use super::call::AgentCall;
use crate::state::{Command, Occasion};
use crate::tracker::Credit;
use crate::upkeep;

pub fn open(call: &mut AgentCall, request: OpenCommand) -> Refusable<Opened> {
    let (daemon, workspace) = (call.daemon, &call.guard.workspace);
    let folder = daemon.resolve(&workspace.root.join(request.folder.as_ref().map_or(Path::new(""), FilePath::as_path)));
    let command = daemon.open_command(&call.agent, workspace, call.caller.call.clone(), request.script, &folder);
    let endangered = endangered(call, &command);
    Ok(Opened::new((!endangered.is_empty()).then(|| objection(&call.agent.name, &endangered))))
}

/// The files that a command would remove or replace, by the other agents whose work stands in them.
///
/// What git restores is left to the guard on git commands.
fn endangered(call: &AgentCall, command: &Command) -> BTreeMap<String, Vec<FilePath>> {
    let does = |path: &Path, actions: &[Action]| {
        command.effects.writers_of(path).iter().any(|writer| actions.contains(&writer.action))
    };
    let destroys = [Action::Replaces, Action::Removes, Action::Copies, Action::Moves, Action::Links];
    let mut by_agent = BTreeMap::<String, Vec<FilePath>>::new();
    if !command.effects.writers.iter().any(|writer| destroys.contains(&writer.action)) {
        return by_agent;
    }
    let root = &call.guard.workspace.root;
    let mut paths: BTreeSet<_> = call.daemon.files.with_work(root).iter().map(|file| file.path.to_path_buf()).collect();
    paths.extend(call.daemon.wholes.lock().of_agents().map(|(path, _)| path.clone()));
    // A file that is moved away first takes its work along.
    let reached = paths.iter().filter(|path| does(path, &destroys) && !does(path, &[Action::Departs]));
    for target in reached.filter(|path| call.daemon.disk.kind(path).is_some()).filter_map(|path| call.guard.admit(path))
    {
        for name in call.daemon.authors_of(&target.path).iter().filter(|name| !is_within(name, &call.agent.name)) {
            by_agent.entry(name.to_string()).or_default().push(target.shown.clone());
        }
    }
    by_agent
}

pub fn close(call: &mut AgentCall, request: CloseCommand) -> Refusable<()> {
    let (daemon, label) = (call.daemon, &call.caller.call);
    let is_it = |command: &Arc<Command>| {
        command.agent == call.agent.name
            && command.label == *label
            && (label.is_some() || command.script == request.script)
    };
    let Some(command) = daemon.commands.all().into_iter().rfind(is_it) else { return Ok(()) };
    match request.ending {
        Ending::Finished => upkeep::save_work(daemon, &daemon.settle(&command, Credit::Given)),
        Ending::RunsOn => drop(daemon.settle(&command, Credit::Withheld)),
        _ => daemon.commands.cancel(&command),
    }
    daemon.commands.end(|open| Arc::ptr_eq(open, &command));
    Ok(())
}

impl AgentCall<'_> {
    /// Whether a notice would say no more than that the agent's own command has changed or removed a file.
    pub(super) fn only_repeats_own_command(&self, notice: &Notice) -> bool {
        let own = Author::Agent(self.agent.name.to_string());
        match notice {
            Notice::Deleted(gone) => gone.by == own && gone.loss.is_none(),
            Notice::Changed(changed) => {
                let has_lines =
                    !changed.excerpt.lines.is_empty() || !changed.excerpt.cuts.is_empty() || changed.rest.is_some();
                changed.by == [own] && !changed.overwritten && !has_lines
            }
            _ => false,
        }
    }

    /// Tells of what has newly been put on offer.
    pub(super) fn offer_notice(&self) -> Option<Notice> {
        let is_here = |path: &Path| self.guard.admit(path).is_some();
        let untold = self.daemon.new_offers(&self.agent.name, Occasion::Notice, is_here);
        let paths: Vec<FilePath> =
            untold.iter().take(MAX_NAMED).filter_map(|path| Some(self.guard.admit(path)?.shown)).collect();
        let others = (untold.len() - paths.len()) as u32;
        (!paths.is_empty()).then(|| Notice::Offered(Offered::new(self.agent.name.to_string(), paths, others)))
    }
}
