//! What an agent is told of the others who have work in its checkout.

use std::path::Path;

use readledger_client::Effect;
use readledger_client::work::{FileWork, WorkReport};

use crate::harness::identity::conversation_of;
use crate::harness::settings;
use crate::harness::shell::git::{Harm, Hazard};
use crate::output::plain;

/// The most agents that are named, and the most files of each.
const MAX_AGENTS: usize = 6;
const MAX_FILES: usize = 5;

/// For the start of a conversation, if others are at work.
pub fn greeting(agent: &str, work: &WorkReport) -> Option<String> {
    let list = list(work, |name, is_active| is_active && !is_in_conversation(name, agent), |_| true)?;
    let (program, agent) = (program(), quoted(agent));
    Some(format!(
        "Other agents have uncommitted work in this checkout:\n{list}\n\
         git stash, reset --hard, add -A and commit -a would take theirs too. To test only your own work: \
         `{program} run --agent {agent} -- COMMAND`. To commit only that: `{program} commit --agent {agent} -m MESSAGE`."
    ))
}

/// Why the agent should think again about a git command, if it reaches another's work.
pub fn objection(agent: &str, hazard: &Hazard, work: &WorkReport) -> Option<String> {
    let is_another = |name: &str, is_active: bool| match hazard.harm {
        Harm::Wipes => !is_or_works_for(name, agent),
        // A conversation may well have one of its agents commit for all, or commit what an earlier one left.
        Harm::Sweeps => is_active && !is_in_conversation(name, agent),
    };
    let is_reached = |file: &FileWork| {
        let is_tracked = !matches!(file.effect, Effect::Created | Effect::Moved(_));
        let left = if let Effect::Moved(from) = &file.effect { Some(from.as_path()) } else { None };
        hazard.reaches(file.path.as_path(), is_tracked) || left.is_some_and(|path| hazard.reaches(path, true))
    };
    let list = list(work, is_another, is_reached)?;
    let (program, agent, verb) = (program(), quoted(agent), &hazard.verb);
    let revert = format!("To take back only your own work: `{program} revert {agent}`, with paths if not all of it.");
    Some(match hazard.harm {
        Harm::Sweeps => format!(
            "`git {verb}` would take in the unfinished work of other agents:\n{list}\n\
             To commit only your own work, with no need to add it: `{program} commit --agent {agent} -m MESSAGE`."
        ),
        Harm::Wipes if verb == "stash" => format!(
            "`git stash` would take away the uncommitted work of other agents:\n{list}\n\
             To run a command on HEAD with only your own work: `{program} run --agent {agent} -- COMMAND`. {revert}"
        ),
        Harm::Wipes => format!("`git {verb}` would wipe the uncommitted work of other agents:\n{list}\n{revert}"),
    })
}

/// A line for each agent that counts and has standing work in files that count, unless there is none.
fn list(
    work: &WorkReport,
    agent_counts: impl Fn(&str, bool) -> bool,
    file_counts: impl Fn(&FileWork) -> bool,
) -> Option<String> {
    let mut lines = Vec::new();
    for agent in work.agents.iter().filter(|agent| agent_counts(&agent.name, agent.active)) {
        let files = agent.files.iter().filter(|file| file.effect != Effect::Unaltered && file_counts(file));
        let paths: Vec<String> = files.map(|file| file.path.to_string()).collect();
        if !paths.is_empty() {
            lines.push(format!("  {}: {}", plain(&agent.name), abridged(paths, MAX_FILES, ", ")));
        }
    }
    (!lines.is_empty()).then(|| abridged(lines, MAX_AGENTS, "\n"))
}

fn abridged(mut items: Vec<String>, most: usize, separator: &str) -> String {
    if items.len() > most + 1 {
        let rest = items.split_off(most);
        items.push(format!("and {} more", rest.len()));
    }
    items.join(separator)
}

fn is_or_works_for(name: &str, agent: &str) -> bool {
    name.strip_prefix(agent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_in_conversation(name: &str, agent: &str) -> bool {
    is_or_works_for(name, conversation_of(agent))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.to_owned(), Into::into)
}

/// How the agent's shell can run readledger, which need not be on its `PATH`.
fn program() -> String {
    const NAME: &str = "readledger";
    let is_needed = |path: &String| Path::new(path).ends_with(NAME) && settings::find_program(NAME).is_none();
    settings::binary().ok().filter(is_needed).map_or_else(|| NAME.to_owned(), |path| quoted(&path))
}
