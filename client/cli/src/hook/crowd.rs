//! What an agent is told of the others who have work in its checkout.

use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use readledger_client::FilePath;
use readledger_client::notice::is_within;
use readledger_client::work::{AgentWork, Scope, Stake, Stakes, WorkReport};
use readledger_wording::escape::shell_word;

use super::Hook;
use crate::harness::identity::conversation_of;
use crate::harness::settings;
use crate::output::plain;

/// How long the daemon may take to catch up with git and the disk. After that its memory has to do.
const PATIENCE: Duration = Duration::from_millis(300);
/// The most agents that are named, and the most files of each.
const MAX_AGENTS: usize = 6;
const MAX_FILES: usize = 5;

/// Somebody, and the files or commits of theirs that are in question.
pub type Party = (String, Vec<String>);

/// Who has what to lose in a checkout.
pub fn stakes(hook: &Hook, root: &Path) -> Result<Stakes> {
    let ask = || hook.client.stakes(Scope::new(root).deny(&hook.deny), &hook.name);
    let remembered = ask()?;
    if remembered.is_current {
        return Ok(remembered);
    }
    let (client, survey, (done, wait)) = (hook.client.clone(), hook.survey(root), mpsc::channel());
    thread::Builder::new().spawn(move || done.send(client.work(survey).is_ok()))?;
    Ok(if wait.recv_timeout(PATIENCE).is_ok() { ask()? } else { remembered })
}

/// For the start of a conversation, if others are at work.
pub fn greeting(agent: &str, stakes: &Stakes) -> Option<String> {
    let counts =
        |other: &&Stake| other.active && !other.paths.is_empty() && !is_within(&other.name, conversation_of(agent));
    let party = |other: &Stake| (other.name.clone(), other.paths.iter().map(plain).collect());
    let list = list(stakes.agents.iter().filter(counts).map(party).collect())?;
    let (program, agent) = (program(), shell_word(agent));
    Some(format!(
        "Other agents have uncommitted work in this checkout:\n{list}\n\
         git stash, reset, add -A, commit -a, pull and switch would reach theirs too. To test only your own work: \
         `{program} run --agent {agent} -- COMMAND`. To commit only that: `{program} commit --agent {agent} -m MESSAGE`, \
         which also takes --amend, or --branch NAME for a pull request. To update from upstream: `{program} pull`."
    ))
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

/// A line for each party, unless there is none.
pub fn list(parties: Vec<Party>) -> Option<String> {
    let line = |(name, items): Party| format!("  {}: {}", plain(name), abridged(items, MAX_FILES, ", "));
    (!parties.is_empty()).then(|| abridged(parties.into_iter().map(line).collect(), MAX_AGENTS, "\n"))
}

fn abridged(mut items: Vec<String>, most: usize, separator: &str) -> String {
    if items.len() > most + 1 {
        let rest = items.split_off(most);
        items.push(format!("and {} more", rest.len()));
    }
    items.join(separator)
}

/// How the agent's shell can run readledger, which need not be on its `PATH`.
pub fn program() -> String {
    const NAME: &str = "readledger";
    let is_needed = |path: &String| Path::new(path).ends_with(NAME) && settings::find_program(NAME).is_none();
    settings::binary().ok().filter(is_needed).map_or_else(|| NAME.to_owned(), |path| shell_word(&path).into_owned())
}
