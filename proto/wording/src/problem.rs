//! The refusals that are not about the text of a file: of a caller, a path, an argument, a limit or the disk.
//!
//! Each is a function that makes the whole refusal. Its message says what it is for.

use std::fmt::{self, Display, Formatter};
use std::path::Path;

use readledger_proto::FilePath;
use readledger_proto::notice::Author;
use readledger_proto::refusal::{Code, Refusal};

use crate::escape::shell_flag;
use crate::outline::NoDefinition;
use crate::{Cause, OUTSIDE};

/// The most characters of a path that a refusal repeats.
const MAX_PATH_CHARS: usize = 300;
/// The same for a pattern.
const MAX_PATTERN_CHARS: usize = 80;

/// A path as a refusal repeats it: on one line, and cut short.
struct Short<'a>(&'a Path);

impl Display for Short<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&FilePath::from(self.0).to_string().chars().take(MAX_PATH_CHARS).collect::<String>())
    }
}

fn refuse(code: Code, message: String) -> Box<Refusal> {
    Box::new(Refusal::new(code, message, None, Vec::new()))
}

macro_rules! problems {
    ($($name:ident($($argument:ident: $type:ty),*) => $code:ident, $message:literal $(, $value:expr)*;)*) => {$(
        #[doc = $message]
        pub fn $name($($argument: $type),*) -> Box<Refusal> {
            refuse(Code::$code, format!($message $(, $value)*))
        }
    )*};
}

// The caller.
problems! {
    bad_name(limit: usize) => INVALID_REQUEST, "an agent's name and a call's id must have 1 to {limit} bytes.";
    reserved_name() => INVALID_REQUEST,
        "an agent cannot be named `{OUTSIDE}`, which stands for changes that no agent made.";
    too_many_agents(limit: usize) => OVER_LIMIT, "the daemon already serves {limit} agents.";
    ambiguous_agent(names: &[String]) => UNKNOWN_AGENT, "that could be {}. Name one in full.", names.join(" or ");
    adopts_from_itself() => INVALID_REQUEST, "an agent cannot take over its own work.";
    forked_from_itself() => INVALID_REQUEST, "an agent cannot be forked from itself.";
    bad_root(root: &Path, error: impl Display) => INVALID_REQUEST, "{} cannot be a workspace: {error}.", Short(root);
    too_many_globs(limit: usize) => OVER_LIMIT, "a caller can have at most {limit} deny globs.";
    bad_deny_glob(error: impl Display) => INVALID_REQUEST, "deny: {error}";
    read_only_client() => READ_ONLY, "this client is set to be read-only.";
    read_only_daemon() => READ_ONLY, "the daemon is set to be read-only.";
}

// A path, or what is there.
problems! {
    unexpanded(path: &Path, start: &Path, root: &Path) => INVALID_REQUEST,
        "{0}: {1} is not expanded here. Give a path under {2}, or ./{1} for a folder of that very name.",
        Short(path), Short(start), Short(root);
    outside(path: &Path, root: &Path) => PATH_DENIED, "{} is outside the workspace {}.", Short(path), Short(root);
    own_store(path: &Path) => PATH_DENIED, "{} is the daemon's own store.", Short(path);
    denied(path: &Path) => PATH_DENIED, "{} matches a deny glob.", Short(path);
    inside_git(path: &Path) => PATH_DENIED, "{} is inside .git, where nothing is written.", Short(path);
    names_a_folder(path: &Path) => NOT_TEXT, "{} names a folder.", Short(path);
    folder(path: &Path) => NOT_TEXT, "{}: it is a folder.", Short(path);
    special(path: &Path) => NOT_TEXT, "{}: it is a pipe, a socket or a device.", Short(path);
    binary(path: &Path) => NOT_TEXT, "{}: it is a binary file.", Short(path);
    stray_nul(path: &Path, line: usize) => NOT_TEXT,
        "{}: line {line} holds a NUL character, so it counts as binary. \
         If it is source, write that as an escape with another tool.",
        Short(path);
    too_large(path: &Path, size: u64, mib: usize) => OVER_LIMIT,
        "{}: its {size} bytes are over the limit of {mib} MiB (max_file_mib).", Short(path);
    too_many_lines(path: &Path, limit: usize) => OVER_LIMIT, "{}: it has over {limit} lines.", Short(path);
    io(path: &Path, error: impl Display) => IO_ERROR, "{}: {error}.", Short(path);
}

/// There is no such file, though there may be others with a name like it.
pub fn missing(path: &Path, nearest: &[FilePath]) -> Box<Refusal> {
    let names: Vec<String> = nearest.iter().map(|path| Short(path.as_path()).to_string()).collect();
    let hint = if names.is_empty() { String::new() } else { format!(" Nearest: {}.", names.join(", ")) };
    refuse(Code::FILE_NOT_FOUND, format!("{}: there is no such file.{hint}", Short(path)))
}

// Reads, searches and claims.
problems! {
    too_many_around(limit: usize) => OVER_LIMIT, "around can hold at most {limit} lines.";
    end_before_start(path: &FilePath, start: usize, end: usize) => INVALID_REQUEST,
        "{path}: end {end} comes before start {start}.";
    past_the_end(path: &FilePath, number: usize, total: usize) => INVALID_REQUEST,
        "{path}: {number} is past the end, which is at {total}.";
    bad_glob(error: impl Display) => INVALID_REQUEST, "glob: {error}.";
    pattern_size(limit: usize) => INVALID_REQUEST, "pattern: it must have 1 to {limit} bytes.";
    pattern_has_break() => INVALID_REQUEST,
        "pattern: it is matched against one line at a time, so it cannot hold a line break.";
    bad_regex(pattern: &str, error: &str) => INVALID_REQUEST,
        "pattern: `{}` is not a valid regular expression: {error}.",
        pattern.chars().take(MAX_PATTERN_CHARS).collect::<String>().escape_debug();
    claim_without_paths() => INVALID_REQUEST, "a claim needs at least one path.";
    claim_too_wide() => OVER_LIMIT, "that is too many paths for one call. Claim their folder.";
    too_many_claims() => OVER_LIMIT, "too many claims are in force.";
}

/// A read of definitions cannot be answered.
pub fn no_definition(path: &FilePath, why: &NoDefinition) -> Box<Refusal> {
    refuse(why.code(), format!("{path}: {why}"))
}

// Writes.
problems! {
    empty_batch() => INVALID_REQUEST, "the batch has no edits.";
    nothing_to_retry() => INVALID_REQUEST, "no refused batch is waiting. Send all of the edits, without retry.";
    too_many_edits(limit: usize) => OVER_LIMIT, "a batch can have at most {limit} edits.";
    too_many_files(files: usize) => OVER_LIMIT, "a batch of {files} files is too large for its receipt. Split it.";
    malformed_patch(error: impl Display) => INVALID_PATCH, "{error}";
    two_things(path: &FilePath) => INVALID_PATCH, "the patch does two different things to {path}. Make it two patches.";
    not_in_added_file(path: &FilePath) => INVALID_PATCH,
        "{path}: the hunk has no one place in the text that this patch adds. \
         Put the final text under `*** Add File:`.";
    binary_over_file(path: &FilePath) => NOT_TEXT, "{path} exists. Delete it in a patch of its own first.";
    just_changed(path: &FilePath) => FILE_BUSY, "{path} has just changed. Nothing was written; try again.";
    symlink_in_patch(path: &Path) => NOT_TEXT, "{} is a symlink, which a patch cannot delete or move.", Short(path);
    busy(path: &FilePath) => FILE_BUSY,
        "{path}: another process keeps it open for writing, or keeps changing it. \
         Nothing was written; try again later.";
    read_only_file(path: &FilePath) => READ_ONLY, "{path}: the file is read-only.";
    write_failed(path: &FilePath, error: impl Display) => IO_ERROR, "{path}: {error}. Nothing was written.";
    changed_in_both(path: &FilePath) => STALE_READ, "{path}: somebody else has changed the same lines there.";
    outcome_unknown() => OUTCOME_UNKNOWN,
        "the daemon restarted during this call, which may or may not have been applied. \
         Check the current text before you repeat it.";
}

/// A cause that is about no one file.
pub fn of_call(cause: &Cause) -> Box<Refusal> {
    refuse(cause.class().code(), cause.to_string())
}

// Work.
problems! {
    git_failed(error: impl Display) => IO_ERROR, "{error}. Work is counted from HEAD, so git must be able to read it.";
    unencodable(path: &FilePath, character: char) => NOT_TEXT, "{path}: its encoding cannot hold {character:?}.";
    export_too_large(mib: usize) => OVER_LIMIT, "the files come to over {mib} MiB. Name fewer paths at a time.";
    export_not_text(path: &FilePath) => NOT_TEXT,
        "{path} is not text any more, so its lines have no authors. Commit it with git.";
    blame_needs_one_file() => INVALID_REQUEST, "blame takes one file.";
}

/// There is no agent of that name. These others have work.
pub fn unknown_agent(name: &str, others: &[&str]) -> Box<Refusal> {
    let hint = match others {
        [] => "No agent has work here".to_owned(),
        _ => format!("These have work here: {}", others.join(", ")),
    };
    refuse(Code::UNKNOWN_AGENT, format!("there is no agent {name:?}. {hint}."))
}

/// An agent's work cannot be had without the changes of these authors in these files.
pub fn rests_on(agent: &str, lacking: &[(FilePath, Author)], is_mutual: bool) -> Box<Refusal> {
    let (mut places, mut flags) = (Vec::new(), Vec::new());
    for (path, author) in lacking {
        let (whose, flag) = match author {
            Author::Agent(name) => (format!("the work of {name}"), shell_flag("--with", name)),
            _ => ("outside changes".to_owned(), shell_flag("--include", &path.to_string())),
        };
        places.push(format!("{whose} in {path}"));
        if !flags.contains(&flag) {
            flags.push(flag);
        }
    }
    let (places, flags) = (places.join(", "), flags.join(" "));
    let advice = if is_mutual {
        "That rests on this work too, so commit them together: add"
    } else {
        "Commit that first, or add"
    };
    refuse(Code::RESTS_ON, format!("the work of {agent} rests on {places}. {advice} {flags}."))
}

/// News that bears on a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hold {
    /// Work in these files is overwritten, and can be brought back.
    Overwritten(Vec<FilePath>),
    /// Somebody has changed it or taken it back on purpose.
    Changed(Vec<FilePath>),
    /// Changes to these files are on offer to it.
    Offered(Vec<FilePath>),
    /// It began on the first branch, and HEAD is on the second. A detached HEAD has none.
    Branch(Option<String>, Option<String>),
    /// Who wrote what has been lost in these files, or with none in any.
    AuthorsLost(Vec<FilePath>),
}

/// A commit is held once.
pub fn held(agent: &str, holds: &[Hold]) -> Box<Refusal> {
    let list = |paths: &[FilePath]| {
        let more = paths.len().checked_sub(10).filter(|&more| more > 0).map(|more| format!("{more} more files"));
        paths.iter().take(10).map(ToString::to_string).chain(more).collect::<Vec<_>>().join(", ")
    };
    let on = |branch: &Option<String>| branch.clone().unwrap_or_else(|| "a detached HEAD".to_owned());
    let reasons = holds.iter().map(|hold| match hold {
        Hold::Overwritten(paths) => {
            format!("Work of {agent} in {} is overwritten, and would be left out; `readledger reapply` brings it back.", list(paths))
        }
        Hold::Changed(paths) => {
            format!("Somebody has changed work of {agent} in {}; `readledger diff` shows what would be committed.", list(paths))
        }
        Hold::Offered(paths) => crate::command::on_offer(agent, paths, 0),
        Hold::Branch(then, now) => {
            format!("The work began on {}, and this would commit to {}; --branch NAME commits elsewhere.", on(then), on(now))
        }
        Hold::AuthorsLost(paths) => {
            let place = if paths.is_empty() { "when the daemon's store failed".to_owned() } else { format!("in {}", list(paths)) };
            format!("Who wrote what was lost {place}, so earlier work of {agent} would be left out; --include PATH adds a file's outside changes.")
        }
    });
    let reasons = reasons.collect::<Vec<_>>().join(" ");
    refuse(Code::HELD, format!("nothing was committed. {reasons} The same command again goes through."))
}
