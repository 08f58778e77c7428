use anyhow::Result;
use readledger_client::work::Obstacle;
use readledger_wording::Count;
use serde_json::json;

use super::{Global, reworked};
use crate::exit::Exit;
use crate::git::Repository;
use crate::git::pull::{Pulled, Request, pull};
use crate::output::{self, BOLD, YELLOW, agent, at_most, paint, plain};

/// The most files to name. `--json` has them all.
const MAX_FILES: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// Pull from this remote, and not from the current branch's upstream
    #[arg(requires = "branch")]
    remote: Option<String>,
    /// Its branch
    branch: Option<String>,
    /// Go ahead in spite of conflicts; the changes in conflict leave the files, and their agents are told
    #[arg(long)]
    set_aside: bool,
    /// Fetch, and show what would change; change neither the branch nor a file
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    if !args.dry_run {
        global.require_writable()?;
    }
    let workspace = global.workspace()?;
    let mut repo = Repository::require(workspace.root())?;
    repo.is_dry_run = args.dry_run;
    let request =
        Request { source: args.remote.zip(args.branch), sets_aside: args.set_aside, deny: global.deny.clone() };
    let pulled = pull(&repo, &global.client_in(&workspace)?, &request)?;
    if global.json {
        let mut object = serde_json::to_value(&pulled)?;
        (object["ok"], object["dry_run"]) = (json!(!pulled.is_stopped), json!(args.dry_run));
        output::json(&object)?;
    } else {
        output::line(&describe(&pulled, args.dry_run).join("\n"))?;
    }
    Ok(if pulled.is_stopped { Exit::Refused } else { Exit::Done })
}

fn describe(pulled: &Pulled, is_dry_run: bool) -> Vec<String> {
    let (branch, upstream) = (plain(&pulled.branch), plain(&pulled.upstream));
    if pulled.is_stopped {
        let mut lines = vec![paint(YELLOW, format!("Nothing was changed, because these conflict with {upstream}:"))];
        lines.extend(conflicts(pulled));
        if pulled.skipped.iter().any(|left| matches!(left.obstacle, Obstacle::Unwritable(_))) {
            lines.push("Clear the way, and pull again.".to_owned());
        } else {
            lines.push(format!(
                "`git diff HEAD...{upstream}` shows its side. `readledger pull --set-aside` goes ahead without the \
                 changes in conflict, and their agents are told."
            ));
        }
        return lines;
    }
    if pulled.from == pulled.to {
        return vec![format!("{branch} is up to date with {upstream}.")];
    }
    let commits = |count: usize| Count(count as u32, "commit");
    let start = if is_dry_run {
        "Dry run. This would pull".into()
    } else {
        paint(BOLD, format!("[{branch} {:.8}]", pulled.to)) + " Pulled"
    };
    let replayed = if pulled.replayed == 0 {
        String::new()
    } else {
        format!(", with {} of {branch} on top", commits(pulled.replayed))
    };
    let mut lines = vec![format!("{start} {} from {upstream}{replayed}.", commits(pulled.commits))];

    let files = pulled.files.iter().map(super::commit::describe_file);
    lines.extend(at_most(files, MAX_FILES, |more| format!("  and {more} more")));
    lines.extend(pulled.merged_branches.iter().map(|name| format!("{} is merged, so its work is done.", plain(name))));
    let set_aside = conflicts(pulled);
    if !set_aside.is_empty() {
        lines.push(paint(YELLOW, "Set aside (`readledger reapply PATH` shows it again):"));
        lines.extend(set_aside);
    }
    for hook in &pulled.skipped_hooks {
        lines.push(format!("Note: The {hook} hook did not run, since it would act on everybody's work."));
    }
    lines
}

fn conflicts(pulled: &Pulled) -> Vec<String> {
    let mut lines = Vec::new();
    for conflict in &pulled.conflicts {
        let by = conflict.agent.as_ref().map(|name| format!(" by {}", agent(name))).unwrap_or_default();
        lines.push(format!("  {}  commit {:.8}{by}: {}", conflict.files, conflict.commit, plain(&conflict.subject)));
    }
    for skipped in &pulled.skipped {
        let why = if let Obstacle::Unwritable(cause) = &skipped.obstacle { Some(plain(cause)) } else { None };
        lines.extend(reworked::describe_skipped(skipped, why));
    }
    lines
}
