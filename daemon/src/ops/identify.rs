//! Which agent a run of the `readledger` program means.

use std::collections::BTreeSet;
use std::sync::Arc;

use readledger_proto::command::Identify;
use readledger_proto::notice::is_within;
use readledger_shell::script::Word;
use readledger_wording::problem;

use super::Refusable;
use super::paths::Guard;
use crate::state::{Command, File};
use crate::tracker::{Credit, Daemon};
use crate::upkeep;

pub fn identify(daemon: &Daemon, request: Identify) -> Refusable<Option<String>> {
    let root = Guard::new(daemon, request.root.as_path(), &[])?.workspace.root.clone();
    let prefix = request.name.as_deref().unwrap_or_default();
    let is_marked = |command: &Arc<Command>| request.marks.iter().any(|mark| command.agent.contains(mark));
    let makes_the_run =
        |command: &Arc<Command>| command.effects.own_calls.iter().any(|words| can_become(words, &request.arguments));
    let mut open = daemon.commands.all();
    open.retain(|command| root.starts_with(&command.workspace.root) && command.agent.starts_with(prefix));
    // A harness that is started in another's shell inherits its marks, so they only choose among commands that fit.
    let (mut shells, rest): (Vec<_>, Vec<_>) = open.into_iter().partition(makes_the_run);
    if shells.iter().any(is_marked) {
        shells.retain(is_marked);
    }
    let in_shell = names(if shells.is_empty() {
        rest.iter().filter(|it| is_marked(it)).collect()
    } else {
        shells.iter().collect::<Vec<_>>()
    });
    if let (Some(command), 1) = (shells.last(), in_shell.len()) {
        upkeep::save_work(daemon, &daemon.settle(command, Credit::Given));
    }

    let mut with_work = BTreeSet::new();
    for file in daemon.files.with_work(&root).iter().filter_map(File::lock) {
        with_work.extend(file.history.work().map(|work| work.agents()).unwrap_or_default());
    }
    let wholes = daemon.wholes.lock();
    with_work
        .extend(wholes.of_agents().filter(|(path, _)| path.starts_with(&root)).filter_map(|(_, it)| it.now.by.clone()));
    drop(wholes);
    let mut present = daemon.agents.all();
    present.retain(|agent| agent.session.lock().works_in(&root));
    let present: BTreeSet<Arc<str>> = present.iter().map(|agent| agent.name.clone()).collect();
    if !prefix.is_empty() && with_work.iter().chain(&present).any(|name| is_within(name, prefix)) {
        return Ok(request.name);
    }
    let by_prefix =
        [&with_work, &present].into_iter().filter(|_| !prefix.is_empty()).map(|names| completions(names, prefix));
    match &[in_shell].into_iter().chain(by_prefix).find(|names| !names.is_empty()).unwrap_or_default()[..] {
        [] => Ok(request.name),
        [only] => Ok(Some(only.clone())),
        several => Err(problem::ambiguous_agent(several)),
    }
}

fn names(commands: Vec<&Arc<Command>>) -> Vec<String> {
    Vec::from_iter(commands.iter().map(|command| command.agent.to_string()).collect::<BTreeSet<_>>())
}

/// The names that start with a prefix. A sub-agent counts as the topmost agent above it that does.
fn completions(names: &BTreeSet<Arc<str>>, prefix: &str) -> Vec<String> {
    let complete = |name: &Arc<str>| Some(format!("{prefix}{}", name.strip_prefix(prefix)?.split('/').next()?));
    Vec::from_iter(names.iter().filter_map(complete).collect::<BTreeSet<_>>())
}

/// Whether the words of a command can be these arguments once the shell has expanded them.
fn can_become(words: &[Word], arguments: &[String]) -> bool {
    let literals: Vec<&String> =
        words.iter().filter_map(|word| if let Word::Literal(text) = word { Some(text) } else { None }).collect();
    let mut rest = arguments.iter();
    !literals.is_empty()
        && (literals.len() < words.len() || literals.len() == arguments.len())
        && literals.iter().all(|literal| rest.any(|argument| argument == *literal))
}
