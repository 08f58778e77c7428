use anyhow::Result;
use readledger_client::FilePath;
use readledger_client::oversight::{AgentStatus, Status, WorkspaceStatus};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, BOLD, CYAN, DIM, GREEN, YELLOW, paint, plain, span};

/// The most files of one state to name for an agent. `--json` has them all.
const MAX_FILES: usize = 8;

pub fn run(global: &Global) -> Result<Exit> {
    let mut status = global.client()?.status()?;
    if global.root.is_some() {
        let only = global.workspace()?;
        status.workspaces.retain(|workspace| workspace.root.as_path() == only.root());
    }
    if global.json {
        output::json(&status)?;
    } else {
        output::line(&describe(&status).join("\n"))?;
    }
    Ok(Exit::Done)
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
        format!(
            "  watcher  {}, {} watches, {} overflows",
            health(watcher.degraded.as_deref()),
            watcher.watches,
            watcher.overflows
        ),
        format!("  store    {}, {} in {}", health(store.degraded.as_deref()), size(store.bytes), store.path),
    ];
    lines.extend(store.warning.iter().map(|warning| format!("  warning  {}", paint(YELLOW, warning))));
    for workspace in &status.workspaces {
        describe_workspace(workspace, &mut lines);
    }
    lines
}

fn describe_workspace(workspace: &WorkspaceStatus, lines: &mut Vec<String>) {
    let branch = workspace.branch.as_ref().map(|branch| format!(" on {}", plain(branch))).unwrap_or_default();
    lines.push(format!("\n{}{branch}", paint(BOLD, &workspace.root)));
    lines.extend(workspace.degraded.iter().map(|cause| format!("  {}", health(Some(cause)))));
    for AgentStatus { name, idle, fresh, stale, .. } in &workspace.agents {
        let idle = paint(DIM, format!("idle {}", span(*idle)));
        lines.push(format!("  {}  {} fresh, {} stale  {idle}", paint(CYAN, name), fresh.len(), stale.len()));
        for (label, files) in [(paint(YELLOW, "stale"), stale), (paint(GREEN, "fresh"), fresh)] {
            if !files.is_empty() {
                lines.push(format!("    {label}  {}", some_of(files)));
            }
        }
    }
    for claim in &workspace.claims {
        let note = if claim.note.is_empty() { String::new() } else { format!(": {}", plain(&claim.note)) };
        let left = paint(DIM, format!("{} left", span(claim.expires_in.into())));
        lines.push(format!("  {} claims {}{note}  {left}", paint(CYAN, &claim.by), claim.path));
    }
}

fn health(degraded: Option<&str>) -> String {
    degraded.map_or_else(|| paint(GREEN, "ok"), |cause| paint(YELLOW, format!("degraded ({cause})")))
}

fn some_of(files: &[FilePath]) -> String {
    let named = files.iter().take(MAX_FILES).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match files.len().saturating_sub(MAX_FILES) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}

fn size(bytes: u64) -> String {
    if bytes < 1 << 20 {
        format!("{} KiB", bytes.div_ceil(1 << 10))
    } else {
        format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
    }
}
