//! `adopt`: making changes on offer, outside changes or another agent's work an agent's own.

use std::path::Path;
use std::sync::Arc;

use readledger_proto::command::{Adopt, Adopted};
use readledger_wording::problem;

use super::scope::{self, Paths};
use crate::ops::Refusable;
use crate::ops::paths::{Guard, Target};
use crate::state::{Agent, MAX_AGENTS};
use crate::tracker::Daemon;
use crate::upkeep;

pub fn adopt(daemon: &Daemon, request: &Adopt) -> Refusable<Adopted> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let (paths, files) = (Paths::new(daemon, &guard, &request.scope.paths)?, scope::files(daemon, &guard));
    let family = scope::families(daemon, &guard, [&*request.agent])?;
    let agent = daemon.admit(&request.agent).ok_or_else(|| problem::too_many_agents(MAX_AGENTS))?;
    let mut targets: Vec<Target> = files.iter().map(|(target, _)| target.clone()).collect();
    targets.extend(super::wholes::all(daemon, &guard).into_iter().map(|(target, _)| target));
    targets.retain(|target| paths.admit(target));
    targets.sort_by(|one, other| one.path.cmp(&other.path));
    targets.dedup_by(|one, other| one.path == other.path);
    daemon.count_all_from_head(targets.iter().map(|target| target.path.as_path()));

    if let Some(from) = &request.from {
        if *from == request.agent {
            return Err(problem::adopts_from_itself());
        }
        let mut givers = scope::families(daemon, &guard, [from.as_str()])?;
        givers.retain(|name| *name != agent.name);
        targets.retain(|target| daemon.hand_over(&target.path, &givers, &agent));
    } else {
        let offered: Vec<Target> =
            targets.extract_if(.., |target| take_offer(daemon, &target.path, &family, &agent)).collect();
        let has_no_offer = |named: &&Path| !offered.iter().any(|target| target.path.starts_with(named));
        let bare: Vec<&Path> = paths.iter().filter(has_no_offer).collect();
        targets.retain(|target| {
            bare.iter().any(|named| target.path.starts_with(named)) && daemon.adopt(&target.path, None, &agent)
        });
        targets.extend(offered);
    }
    upkeep::save_work(daemon, targets.iter().map(|target| &target.path));
    Ok(Adopted::new(targets.into_iter().map(|target| target.shown).collect()))
}

/// What is on offer to an agent's sub-agents is on offer to it too.
fn take_offer(daemon: &Daemon, path: &Path, family: &[Arc<str>], agent: &Arc<Agent>) -> bool {
    let changes: Vec<_> = family.iter().flat_map(|member| daemon.offers.take(member, path)).collect();
    let is_adopted = !changes.is_empty() && daemon.adopt(path, Some(&changes), agent);
    if is_adopted {
        daemon.offers.note_adoption(&agent.name, path);
    }
    is_adopted
}
