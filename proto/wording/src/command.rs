//! What is said of an agent's shell commands.

use std::collections::BTreeMap;

use readledger_proto::FilePath;

use crate::escape::{OneLine, shell_flag, shell_word};
use crate::first_few;

/// The most files that are named in one list, and the most agents.
pub const MAX_NAMED: usize = 8;

/// Says that changes are on offer to an agent, and how it takes them.
pub fn on_offer(agent: &str, paths: &[FilePath], others: usize) -> String {
    format!(
        "{}: changed while your command ran, and not counted as your work. If the changes are yours: \
         `readledger adopt {}`, with paths if not all of them.",
        first_few(paths, MAX_NAMED, others),
        OneLine(&shell_flag("--agent", agent))
    )
}

/// Why an agent should think again about a command that removes or replaces these files, which are listed by author.
pub fn objection(agent: &str, work: &BTreeMap<String, Vec<FilePath>>) -> String {
    let line =
        |(name, paths): (&String, &Vec<FilePath>)| format!("  {}: {}\n", OneLine(name), first_few(paths, MAX_NAMED, 0));
    format!(
        "The command would remove or replace files that hold the uncommitted work of other agents:\n{}\
         To take back only your own work there: `readledger revert {} PATH`.",
        work.iter().take(MAX_NAMED).map(line).collect::<String>(),
        OneLine(&shell_word(agent))
    )
}

/// Says that files differ from HEAD and are not followed.
pub fn not_kept(paths: &[FilePath], others: usize) -> String {
    format!(
        "Too large or too many to keep, so their changes are nobody's work and cannot be brought back: {}.",
        first_few(paths, MAX_NAMED, others)
    )
}
