//! Which agent a run of the `readledger` program means.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use readledger_proto::command::Identify;
use readledger_proto::notice::is_within;
use readledger_shell::script::Word;
use readledger_wording::problem;

use super::Refusable;
use super::paths::Guard;
use crate::state::Command;
use crate::tracker::{Credit, Daemon};
use crate::upkeep;

/// A whole name counts first, then the shell that the run is in, then a prefix.
pub fn identify(daemon: &Daemon, request: &Identify) -> Refusable<Option<String>> {
    let root = Guard::new(daemon, request.root.as_path(), &[])?.workspace.root.clone();
    let prefix = request.name.as_deref().unwrap_or_default();
    let (shells, has_run) = shells_of(daemon, request, &root);
    let mut candidates: BTreeSet<String> = shells.iter().map(|command| command.agent.to_string()).collect();
    if let Some(command) = shells.last().filter(|_| has_run && candidates.len() == 1) {
        // What the command has written so far is work already, as in `sed -i ... && readledger commit`.
        upkeep::save_work(daemon, &daemon.settle(command, Credit::Given));
    }
    if !prefix.is_empty() {
        let here = daemon.agents.all().into_iter().filter(|agent| agent.session.lock().works_in(&root));
        let here: BTreeSet<Arc<str>> = here.map(|agent| agent.name.clone()).collect();
        let with_work = daemon.agents_with_work(&root);
        if with_work.iter().chain(&here).any(|name| is_within(name, prefix)) {
            return Ok(request.name.clone());
        }
        for names in [with_work, here] {
            if candidates.is_empty() {
                candidates = completions(&names, prefix);
            }
        }
    }
    match &Vec::from_iter(candidates)[..] {
        [] => Ok(request.name.clone()),
        [only] => Ok(Some(only.clone())),
        several => Err(problem::ambiguous_agent(several)),
    }
}

/// The open commands that the run may be part of, and whether their text has it. If none has, its marks decide.
fn shells_of(daemon: &Daemon, request: &Identify, root: &Path) -> (Vec<Arc<Command>>, bool) {
    let prefix = request.name.as_deref().unwrap_or_default();
    let is_marked = |command: &Arc<Command>| request.marks.iter().any(|mark| command.agent.contains(mark));
    let has_run =
        |command: &Arc<Command>| command.effects.own_calls.iter().any(|words| can_become(words, &request.arguments));
    let mut open = daemon.commands.all();
    open.retain(|command| root.starts_with(&command.workspace.root) && command.agent.starts_with(prefix));
    if !open.iter().any(has_run) {
        open.retain(is_marked);
        return (open, false);
    }
    open.retain(has_run);
    // A harness that is started in another's shell inherits its marks, so they only choose among commands that fit.
    if open.iter().any(is_marked) {
        open.retain(is_marked);
    }
    (open, true)
}

/// The names that start with a prefix. A sub-agent counts as the topmost agent above it that does.
fn completions(names: &BTreeSet<Arc<str>>, prefix: &str) -> BTreeSet<String> {
    let complete = |name: &Arc<str>| Some(format!("{prefix}{}", name.strip_prefix(prefix)?.split('/').next()?));
    names.iter().filter_map(complete).collect()
}

/// Whether the words of a command can be these arguments once the shell has expanded them.
fn can_become(words: &[Word], arguments: &[String]) -> bool {
    let literals: Vec<&str> = words.iter().filter_map(Word::literal).collect();
    let mut rest = arguments.iter();
    !literals.is_empty()
        && (literals.len() < words.len() || literals.len() == arguments.len())
        && literals.iter().all(|literal| rest.any(|argument| argument == literal))
}
