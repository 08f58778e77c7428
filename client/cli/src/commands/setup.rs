use anyhow::Result;
use serde_json::json;

use super::Global;
use crate::exit::Exit;
use crate::harness::Harness;
use crate::harness::settings::{self, Goal, Owner, Revision};
use crate::output::{self, DIM, GREEN, RED, paint, plain};

#[derive(clap::Args)]
pub struct Args {
    /// The harness
    harness: Harness,
    /// Edit the settings for all of your projects, not this one's; Codex's always are
    #[arg(long)]
    user: bool,
    /// Take readledger out of the settings
    #[arg(long)]
    remove: bool,
    /// Have the hooks only watch, and never stop a call or hold a turn
    #[arg(long, conflicts_with = "remove")]
    no_guard: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let harness = args.harness.adapter();
    let owner =
        if args.user || !harness.has_project_settings() { Owner::User } else { Owner::Project(workspace.root()) };
    let spellings = settings::spellings(owner)?;
    let goal = if args.remove { Goal::Absent } else { Goal::Run { program: &spellings[0], guard: !args.no_guard } };
    let revisions = settings::plan(&harness.settings(owner)?, goal)?;
    if !args.dry_run {
        revisions.iter().try_for_each(Revision::apply)?;
    }

    if global.json {
        let files = revisions.iter().map(|file| json!({"path": file.path.to_string_lossy(), "action": action(file).0}));
        output::json(&json!({"ok": true, "dry_run": args.dry_run, "files": files.collect::<Vec<_>>()}))?;
    } else {
        output::line(&describe(&args, &revisions).join("\n"))?;
    }
    Ok(Exit::Done)
}

fn describe(args: &Args, revisions: &[Revision]) -> Vec<String> {
    if revisions.is_empty() {
        return vec![format!(
            "{} is {} set up; nothing to do.",
            args.harness,
            if args.remove { "not" } else { "already" }
        )];
    }
    let mut lines = Vec::new();
    for revision in revisions {
        let ((verb, past), path) = (action(revision), plain(revision.path.display()));
        if args.dry_run {
            lines.push(format!("Would {verb} {path}"));
            lines.extend(difference(revision));
        } else {
            lines.push(format!("{past} {path}"));
        }
    }
    if !args.dry_run && !args.remove {
        lines.push(args.harness.adapter().next_step().to_owned());
    }
    lines
}

fn action(revision: &Revision) -> (&'static str, &'static str) {
    match (&revision.before, &revision.after) {
        (None, _) => ("create", "Created"),
        (_, None) => ("remove", "Removed"),
        _ => ("update", "Updated"),
    }
}

/// Only the changed lines, since the rest of a settings file may hold keys.
fn difference(revision: &Revision) -> Vec<String> {
    let [before, after] = [&revision.before, &revision.after].map(|text| text.as_deref().unwrap_or_default());
    let mut lines = Vec::new();
    let diff = similar::TextDiff::from_lines(before, after);
    for hunk in diff.unified_diff().context_radius(0).iter_hunks() {
        lines.push(paint(DIM, hunk.header()));
        lines.extend(hunk.iter_changes().map(|change| {
            let style = if change.tag() == similar::ChangeTag::Delete { RED } else { GREEN };
            paint(style, format!("{}{}", change.tag(), change.value().trim_end()))
        }));
    }
    lines
}
