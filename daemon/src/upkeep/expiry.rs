//! Lets go of idle agents and workspaces.

use std::sync::Arc;
use std::time::Duration;

use readledger_engine::Time;

use super::eviction;
use crate::state::{Agent, MAX_AGENTS, Workspace};
use crate::tracker::Daemon;

/// Past this many, the workspaces that were used longest ago expire early.
const MAX_WORKSPACES: usize = 1024;

/// Returns how long it is until something next expires.
pub fn run(daemon: &Daemon) -> Option<Duration> {
    [expire_agents(daemon), expire_workspaces(daemon)].into_iter().flatten().min()
}

fn expire_agents(daemon: &Daemon) -> Option<Duration> {
    let (clock, limit) = (&daemon.clock, daemon.config.agent_idle);
    let activity = |agent: Arc<Agent>| (agent.session.lock().active, agent.name.clone());
    let mut agents: Vec<(Time, Arc<str>)> = daemon.agents.all().into_iter().map(activity).collect();
    agents.sort_unstable();
    let idle = agents.iter().take_while(|(active, _)| clock.since(*active) >= limit).count();
    for (_, name) in agents.drain(..idle.max(agents.len().saturating_sub(MAX_AGENTS * 3 / 4))) {
        daemon.retire(&name);
    }
    if idle > 0 {
        daemon.forget_outside_losses(limit);
    }
    agents.first().map(|(active, _)| limit.saturating_sub(clock.since(*active)))
}

fn expire_workspaces(daemon: &Daemon) -> Option<Duration> {
    let (clock, limit) = (&daemon.clock, daemon.config.workspace_idle);
    for workspace in daemon.feed.roots().iter().filter_map(|root| daemon.workspaces.get(root)) {
        workspace.note_use(clock.now());
    }
    let mut workspaces = daemon.workspaces.all();
    workspaces.sort_by_cached_key(|workspace| workspace.used());
    let idle = workspaces.iter().take_while(|workspace| clock.since(workspace.used()) >= limit).count();
    for workspace in workspaces.drain(..idle.max(workspaces.len().saturating_sub(MAX_WORKSPACES))) {
        release(daemon, &workspace);
    }
    workspaces.first().map(|workspace| limit.saturating_sub(clock.since(workspace.used())))
}

/// Lets go of a workspace, its watches, and the files that no agent knows through another workspace.
fn release(daemon: &Daemon, workspace: &Arc<Workspace>) {
    daemon.workspaces.remove(&workspace.root);
    for agent in daemon.agents.all() {
        agent.session.lock().roots.retain(|(root, _)| *root != workspace.root);
    }
    let mut orphans = Vec::new();
    for entry in daemon.files.under(&workspace.root) {
        if let Some(mut file) = entry.lock().filter(|file| Arc::ptr_eq(&file.workspace, workspace)) {
            let roots = entry.readers().into_iter().flat_map(|agent| agent.session.lock().roots.clone());
            let mut others = roots.filter_map(|(root, _)| daemon.workspaces.get(&root));
            let Some(heir) = others.find(|other| other.holds(&entry.path)) else {
                daemon.release_work(&mut file, |_| true);
                orphans.push(entry.clone());
                continue;
            };
            file.workspace = heir;
            daemon.mark_unsaved(&mut file);
        }
    }
    eviction::drop_files(daemon, orphans);
    daemon.unwatch_if_unused(&workspace.root);
}
