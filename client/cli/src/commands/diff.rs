use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Client;
use readledger_client::work::Survey;
use serde_json::json;

use super::{Global, selection};
use crate::exit::{Exit, usage};
use crate::git::{Repository, Selection, Snapshot, both};
use crate::{output, patch};

#[derive(clap::Args)]
pub struct Args {
    /// Only in these files and folders
    paths: Vec<PathBuf>,
    #[command(flatten)]
    selection: selection::Args,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let selection = args.selection.select(&args.paths, &workspace, global)?;
    let client = global.client_in(&workspace)?;
    let (repo, export) = both(|| Repository::find(workspace.root()), || client.export(selection.export()));
    let Some(repo) = repo? else { return without_git(&client, &selection, global) };

    let repo = repo.read_only()?;
    let snapshot = Snapshot::build(&repo, &selection, export?)?;
    let patch = snapshot.patch(&repo)?;
    if global.json {
        let (files, patch) = (snapshot.stats(&repo)?, String::from_utf8_lossy(&patch));
        let Snapshot { head, omitted, .. } = snapshot;
        output::json(&json!({"ok": true, "head": head, "files": files, "patch": patch, "left_out": omitted}))?;
    } else {
        patch::print(&patch)?;
        selection::warn(&snapshot.omitted, &selection);
    }
    Ok(Exit::Done)
}

/// The agent's changes since it began.
fn without_git(client: &Client, selection: &Selection, global: &Global) -> Result<Exit> {
    if !selection.with.is_empty() || !selection.include.is_empty() {
        return Err(usage("--with and --include need a git repository"));
    }
    let report = client.work(Survey::new(selection.scope()).agent(&selection.agent).diff(true))?;
    let files = report.agents.first().map_or(&[][..], |agent| &agent.files);
    let mut patch = Vec::new();
    for file in files {
        if let Some(hunks) = &file.diff {
            patch.extend(patch::of_file(&file.path, &file.effect, hunks.as_bytes()));
        }
    }
    if global.json {
        output::json(&json!({"ok": true, "head": null, "files": files, "patch": String::from_utf8_lossy(&patch)}))?;
    } else {
        patch::print(&patch)?;
        selection::note(&report.remarks);
    }
    Ok(Exit::Done)
}
