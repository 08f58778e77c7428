//! `status`: the daemon, and for each workspace what its agents have read and written.

mod roster;
mod work;

use anyhow::{Result, bail};
use readledger_client::Client;
use readledger_client::notice::is_within;
use readledger_client::oversight::{Status, WorkspaceStatus};
use readledger_client::work::{Scope, Survey, WorkReport};
use serde::Serialize;

use self::work::Overlap;
use super::Global;
use crate::exit::Exit;
use crate::git::Sent;
use crate::output::{self, BOLD, DIM, GREEN, YELLOW, agent, agents, paint, plain, span};
use crate::workspace::Workspace;

/// The most claims to list. `--json` has them all.
const MAX_CLAIMS: usize = 8;

/// The work in one workspace.
#[derive(Serialize)]
struct Work {
    #[serde(flatten)]
    report: WorkReport,
    overlaps: Vec<Overlap>,
    /// What `commit --branch` has taken of it.
    sent: Vec<Sending>,
}

#[derive(Serialize)]
struct Sending {
    agents: Vec<String>,
    branch: String,
    commit: String,
}

pub fn run(global: &Global) -> Result<Exit> {
    let client = global.client()?;
    // Only a daemon can read the work that an earlier one stored.
    if client.places().state().join(readledger_daemon::STORE_FILE).exists() {
        client.connect()?;
    }
    let mut status = client.status()?;
    if global.root.is_some() {
        let only = global.workspace()?;
        status.workspaces.retain(|workspace| workspace.root.as_path() == only.root());
    }
    let workspaces = std::mem::take(&mut status.workspaces).into_iter();
    let mut workspaces: Vec<_> = workspaces.map(|workspace| (survey(&client, &workspace), workspace)).collect();
    if let Some(agent) = global.agent_filter() {
        workspaces.retain_mut(|(work, workspace)| narrow(workspace, work.as_mut().ok(), agent));
        if workspaces.is_empty() {
            bail!("there is no agent {agent:?}; `readledger status` lists them all");
        }
    }

    if global.json {
        status.workspaces = workspaces.iter().map(|(_, workspace)| workspace.clone()).collect();
        let mut object = serde_json::to_value(&status)?;
        for (index, (work, _)) in workspaces.iter().enumerate() {
            object["workspaces"][index]["work"] = serde_json::to_value(work.as_ref().ok())?;
        }
        output::json(&object)?;
    } else {
        let mut lines = describe(&status);
        for (work, workspace) in &workspaces {
            describe_workspace(workspace, work, &mut lines);
        }
        output::line(&lines.join("\n"))?;
    }
    Ok(Exit::Done)
}

fn survey(client: &Client, workspace: &WorkspaceStatus) -> readledger_client::Result<Work> {
    let report = client.work(Survey::new(Scope::new(workspace.root.as_path())))?;
    let has_work =
        |name: &String| report.agents.iter().any(|each| is_within(&each.name, name) && !each.files.is_empty());
    let top = readledger_git::top_of(workspace.root.as_path());
    let sent = top.filter(|_| !report.agents.is_empty()).and_then(|top| Sent::open(top).ok()).into_iter().flatten();
    let sent = sent.filter(|sent| sent.agents.iter().any(has_work));
    let sent = sent.map(|Sent { agents, branch, commit, .. }| Sending { agents, branch, commit }).collect();
    Ok(Work { overlaps: work::overlaps(&report), report, sent })
}

/// Keeps what is about an agent and its sub-agents, and says whether there is any.
fn narrow(workspace: &mut WorkspaceStatus, work: Option<&mut Work>, agent: &str) -> bool {
    workspace.agents.retain(|each| is_within(&each.name, agent));
    workspace.claims.retain(|claim| is_within(&claim.by, agent));
    let Some(Work { report, overlaps, sent }) = work else { return !workspace.agents.is_empty() };
    report.agents.retain(|each| is_within(&each.name, agent));
    report.wiped.clear();
    sent.retain(|sent| sent.agents.iter().any(|name| is_within(name, agent)));
    overlaps.retain(|overlap| overlap.agents.iter().any(|name| is_within(name, agent)));
    !workspace.agents.is_empty() || !report.agents.is_empty()
}

fn describe(status: &Status) -> Vec<String> {
    let Status { watcher, store, .. } = status;
    let mut lines = vec![
        format!(
            "{}, process {}, up {}",
            paint(BOLD, format!("readledger {}", status.version)),
            status.pid,
            span(status.uptime)
        ),
        format!("  clients  {}", status.connections),
        format!("  memory   {}", size(status.memory_bytes)),
        format!("  watcher  {}, {} folders", health(watcher.degraded.as_deref()), watcher.watches),
        format!("  store    {}, {} in {}", health(store.degraded.as_deref()), size(store.bytes), store.path),
    ];
    lines.extend(store.warning.iter().map(|warning| format!("  warning  {}", paint(YELLOW, warning))));
    lines
}

fn describe_workspace(workspace: &WorkspaceStatus, work: &readledger_client::Result<Work>, lines: &mut Vec<String>) {
    let branch = workspace.branch.as_ref().map(|branch| format!(" on {}", plain(branch))).unwrap_or_default();
    lines.push(format!("\n{}{branch}", paint(BOLD, &workspace.root)));
    lines.extend(workspace.degraded.iter().map(|cause| format!("  {}", health(Some(cause)))));
    let with_work = work.as_ref().map_or(&[][..], |work| &work.report.agents);
    lines.extend(roster::describe(&workspace.agents, with_work));
    for claim in workspace.claims.iter().take(MAX_CLAIMS) {
        let note = if claim.note.is_empty() { String::new() } else { format!(": {}", plain(&claim.note)) };
        let left = paint(DIM, format!("{} left", span(claim.expires_in.into())));
        lines.push(format!("  {} claims {}{note}  {left}", agent(&claim.by), claim.path));
    }
    if workspace.claims.len() > MAX_CLAIMS {
        lines.push(paint(DIM, format!("  and {} more claims", workspace.claims.len() - MAX_CLAIMS)));
    }
    match work {
        Ok(Work { report, overlaps, sent }) => {
            for Sending { agents: names, branch, commit } in sent {
                lines.push(format!("  sent  work of {} to {}, as {commit:.8}", agents(names), plain(branch)));
            }
            lines.extend(work::describe_overlaps(overlaps));
            lines.extend(report.remarks.iter().map(|remark| format!("  note  {}", plain(remark))));
            lines.extend(work::describe_losses(report, &Workspace::command(workspace.root.as_path(), "reapply")));
        }
        Err(error) => lines.push(format!("  {}", paint(YELLOW, format!("work cannot be shown: {error}")))),
    }
}

fn health(degraded: Option<&str>) -> String {
    degraded.map_or_else(|| paint(GREEN, "ok"), |cause| paint(YELLOW, format!("degraded ({cause})")))
}

fn size(bytes: u64) -> String {
    if bytes < 1 << 20 {
        format!("{} KiB", bytes.div_ceil(1 << 10))
    } else {
        format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
    }
}
