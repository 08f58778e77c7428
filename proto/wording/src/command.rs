//! What is said of an agent's shell commands.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use readledger_proto::FilePath;

use crate::escape::OneLine;

/// The most files that are named in one list, and the most agents.
pub const MAX_NAMED: usize = 8;

/// A name as a shell takes it.
struct Quoted<'a>(&'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c)) {
            f.write_str(self.0)
        } else {
            write!(f, "'{}'", OneLine(&self.0.replace('\'', r"'\''")))
        }
    }
}

/// The first of some files, and how many more there are beside `others`.
pub fn some_files(paths: &[FilePath], others: usize) -> String {
    let named = paths.iter().take(MAX_NAMED).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(MAX_NAMED) + others {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

/// Says that changes are on offer to an agent, and how it takes them.
pub fn on_offer(agent: &str, paths: &[FilePath], others: usize) -> String {
    format!(
        "{}: changed while your command ran, and not counted as your work. If the changes are yours: \
         `readledger adopt --agent {}`, with paths if not all of them.",
        some_files(paths, others),
        Quoted(agent)
    )
}

/// Why an agent should think again about a command that removes or replaces these files, which are listed by author.
pub fn objection(agent: &str, work: &BTreeMap<String, Vec<FilePath>>) -> String {
    let line = |(name, paths): (&String, &Vec<FilePath>)| format!("  {}: {}\n", OneLine(name), some_files(paths, 0));
    format!(
        "The command would remove or replace files that hold the uncommitted work of other agents:\n{}\
         To take back only your own work there: `readledger revert {} PATH`.",
        work.iter().take(MAX_NAMED).map(line).collect::<String>(),
        Quoted(agent)
    )
}

/// Says that files differ from HEAD and are not followed.
pub fn not_kept(paths: &[FilePath], others: usize) -> String {
    format!(
        "Too large or too many to keep, so their changes are nobody's work and cannot be brought back: {}.",
        some_files(paths, others)
    )
}
