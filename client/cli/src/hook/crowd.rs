//! What an agent is told of the others who have work in its checkout.

use std::path::Path;

use anyhow::Result;
use readledger_client::notice::is_within;
use readledger_client::work::{AgentWork, WorkReport};
use readledger_client::{Effect, FilePath};

use super::Hook;
use crate::git;
use crate::harness::identity::conversation_of;
use crate::harness::settings;
use crate::harness::shell::git::{Harm, Hazard};
use crate::harness::shell::script::Command;
use crate::output::plain;

/// The most agents that are named, and the most files of each.
const MAX_AGENTS: usize = 6;
const MAX_FILES: usize = 5;

/// For the start of a conversation, if others are at work.
pub fn greeting(agent: &str, work: &WorkReport) -> Option<String> {
    let list = list(work, |other| other.active && !is_within(&other.name, conversation_of(agent)), |_| true)?;
    let (program, agent) = (program(), quoted(agent));
    Some(format!(
        "Other agents have uncommitted work in this checkout:\n{list}\n\
         git stash, reset --hard, add -A and commit -a would take theirs too. To test only your own work: \
         `{program} run --agent {agent} -- COMMAND`. To commit only that: `{program} commit --agent {agent} -m MESSAGE`."
    ))
}

/// Why the agent should think again about the git commands of a script.
pub fn objections(hook: &Hook, commands: &[Command]) -> Result<Vec<String>> {
    let mut reasons = Vec::new();
    let hazards: Vec<Hazard> = commands.iter().filter_map(Hazard::of).collect();
    for alike in hazards.chunk_by(|one, next| (&one.root, one.harm) == (&next.root, next.harm)) {
        reasons.extend(objection(&hook.name, alike, &hook.work_in(&alike[0].root)?)?);
    }
    Ok(reasons)
}

/// Why the agent should think again about git commands that do one harm in one checkout, if they reach another's work.
fn objection(agent: &str, hazards: &[Hazard], work: &WorkReport) -> Result<Option<String>> {
    let [Hazard { harm, root, .. }, ..] = hazards else { return Ok(None) };
    let is_another = |other: &AgentWork| match harm {
        Harm::Wipes => !is_within(&other.name, agent),
        // A conversation may well have one of its agents commit for all, or commit what an earlier one left.
        Harm::Sweeps => other.active && !is_within(&other.name, conversation_of(agent)),
    };
    let others = work.agents.iter().filter(|other| is_another(other));
    let named: Vec<&Path> = others.flat_map(paths).filter(|path| hazards.iter().any(|one| one.names(path))).collect();
    let tracking = git::tracking(root, &named)?;
    let reaches = |hazard: &Hazard, path: &Path| {
        hazard.names(path) && tracking.get(path).is_some_and(|tracking| hazard.acts_on(*tracking))
    };
    let Some((first, list)) = hazards.iter().find(|hazard| named.iter().any(|path| reaches(hazard, path))).zip(list(
        work,
        is_another,
        |path| hazards.iter().any(|hazard| reaches(hazard, path)),
    )) else {
        return Ok(None);
    };
    let (program, agent, verb) = (program(), quoted(agent), &first.verb);
    let revert = format!("To take back only your own work: `{program} revert {agent}`, with paths if not all of it.");
    Ok(Some(match harm {
        Harm::Sweeps => format!(
            "`git {verb}` would take in the unfinished work of other agents:\n{list}\n\
             To commit only your own work, with no need to add it: `{program} commit --agent {agent} -m MESSAGE`."
        ),
        Harm::Wipes if verb == "stash" => format!(
            "`git stash` would take away the uncommitted work of other agents:\n{list}\n\
             To run a command on HEAD with only your own work: `{program} run --agent {agent} -- COMMAND`. {revert}"
        ),
        Harm::Wipes => format!("`git {verb}` would wipe the uncommitted work of other agents:\n{list}\n{revert}"),
    }))
}

/// The overwritten work of the agent's sub-agents, as far as `is_news` says so of a text that stands for each loss.
pub fn sub_agents_losses(agent: &str, work: &WorkReport, is_news: impl Fn(&str) -> bool) -> Option<String> {
    let (own, others): (Vec<&AgentWork>, Vec<&AgentWork>) = work.agents.iter().partition(|each| each.name == agent);
    // There the agent has either replaced that work itself, or has notices of its own.
    let works_in = |path: &FilePath| own.iter().any(|own| own.files.iter().any(|file| file.path == *path));
    let mut lines = Vec::new();
    for other in others {
        for file in other.files.iter().filter(|file| file.lines_overwritten > 0 && !works_in(&file.path)) {
            let line = format!("[overwritten] {}: work by your sub-agent {}", file.path, plain(&other.name));
            if is_news(&format!("{line} {}", file.lines_overwritten)) {
                lines.push(line);
            }
        }
    }
    let remedy = format!("To bring it back: `{} reapply PATH`.", program());
    (!lines.is_empty()).then(|| format!("{}\n{remedy}", abridged(lines, MAX_FILES, "\n")))
}

/// A line for each agent that counts and has standing work in files that count, unless there is none.
fn list(
    work: &WorkReport,
    agent_counts: impl Fn(&AgentWork) -> bool,
    path_counts: impl Fn(&Path) -> bool,
) -> Option<String> {
    let mut lines = Vec::new();
    for agent in work.agents.iter().filter(|agent| agent_counts(agent)) {
        let paths: Vec<String> =
            paths(agent).filter(|path| path_counts(path)).map(|path| plain(path.display())).collect();
        if !paths.is_empty() {
            lines.push(format!("  {}: {}", plain(&agent.name), abridged(paths, MAX_FILES, ", ")));
        }
    }
    (!lines.is_empty()).then(|| abridged(lines, MAX_AGENTS, "\n"))
}

/// The paths at which an agent's work stands, with both ends of a move.
fn paths(agent: &AgentWork) -> impl Iterator<Item = &Path> {
    agent.files.iter().filter(|file| file.effect != Effect::Unaltered).flat_map(|file| {
        let from = if let Effect::Moved(from) = &file.effect { Some(from.as_path()) } else { None };
        from.into_iter().chain([file.path.as_path()])
    })
}

fn abridged(mut items: Vec<String>, most: usize, separator: &str) -> String {
    if items.len() > most + 1 {
        let rest = items.split_off(most);
        items.push(format!("and {} more", rest.len()));
    }
    items.join(separator)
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
