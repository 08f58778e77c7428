use std::path::PathBuf;

use anyhow::Result;

use super::{Global, selection};
use crate::exit::{Exit, usage};
use crate::git::commit::{Committed, FileStat, Request, Verify, commit};
use crate::git::{Repository, Selection};
use crate::input;
use crate::output::{self, BOLD, counts, file_and_effect, paint, plain};

#[derive(clap::Args)]
pub struct Args {
    /// Only the work in these files and folders
    paths: Vec<PathBuf>,
    /// The message; each further one is another paragraph
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    message: Vec<String>,
    /// Take the message from this file, or from standard input for `-`
    #[arg(long, short = 'F', value_name = "FILE", conflicts_with = "message")]
    file: Option<PathBuf>,
    #[command(flatten)]
    selection: selection::Args,
    /// Commit to this branch, and leave HEAD and the work as they are
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Start a new branch here, and not at the current branch's upstream
    #[arg(long, value_name = "REF", requires = "branch")]
    base: Option<String>,
    /// Fold the work into the agent's latest commit, even under the commits of others
    #[arg(long)]
    amend: bool,
    /// Skip the pre-commit and commit-msg hooks
    #[arg(long)]
    no_verify: bool,
    /// Show what would be committed and left out; change nothing, and run no hook
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let selection = args.selection.select(&args.paths, &workspace, global)?;
    let paragraphs = (!args.message.is_empty()).then(|| args.message.join("\n\n"));
    let message = input::given(paragraphs, args.file.as_deref())?;
    if !args.dry_run {
        global.require_writable()?;
        if message.is_none() && !args.amend {
            return Err(usage("give the commit message with -m TEXT or -F FILE"));
        }
    }
    let mut repo = Repository::require(workspace.root())?;
    if args.dry_run {
        repo = repo.read_only()?;
    }
    let verify = if args.no_verify { Verify::No } else { Verify::Yes };
    let request = Request { selection, message, branch: args.branch, base: args.base, amends: args.amend, verify };

    let committed = commit(&repo, &global.client_in(&workspace)?, &request)?;
    if global.json {
        output::done(&committed)?;
    } else {
        output::line(&describe(&committed, &request.selection).join("\n"))?;
    }
    Ok(Exit::Done)
}

fn describe(committed: &Committed, selection: &Selection) -> Vec<String> {
    let branch = committed.branch.as_deref().unwrap_or("detached HEAD");
    let mut lines = vec![match committed.commit.as_ref().zip(committed.subject.as_ref()) {
        Some((id, subject)) => format!("{} {}", paint(BOLD, format!("[{branch} {id:.8}]")), plain(subject)),
        None => format!("Dry run. This would be committed on {}:", plain(branch)),
    }];
    if let Some(amended) = &committed.amended {
        let later = match committed.replayed {
            0 => String::new(),
            1 => ", with 1 later commit on top".to_owned(),
            count => format!(", with {count} later commits on top"),
        };
        lines.push(format!("In place of {amended:.8}{later}."));
    } else if let Some((name, parent)) = committed.onto.as_ref().zip(committed.parents.first()) {
        lines.push(format!("On top of {} ({parent:.8}). The work stays in the checkout too.", plain(name)));
    }
    lines.extend(committed.files.iter().map(describe_file));
    let left_out = selection::left_out(&committed.left_out, selection);
    if !left_out.is_empty() {
        lines.push("Left out:".to_owned());
        lines.extend(left_out.iter().map(|line| format!("  {line}")));
    }
    let notes = committed.hook_changes.sentences().into_iter().chain(committed.left_out.remarks.iter().cloned());
    lines.extend(notes.map(|note| format!("Note: {}", plain(note))));
    lines
}

pub(super) fn describe_file(file: &FileStat) -> String {
    let size = file.lines_added.zip(file.lines_removed).map(|(added, removed)| counts(added, removed));
    format!("  {}  {}", file_and_effect(&file.path, &file.effect), size.as_deref().unwrap_or("binary"))
}
