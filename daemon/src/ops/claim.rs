//! `claim`.

use readledger_engine::Time;
use readledger_proto::oversight::Event;
use readledger_proto::reply::Claims;
use readledger_proto::request;
use readledger_wording::{problem, size};

use super::Refusable;
use super::call::AgentCall;
use crate::state::{Claim, Fact};

const MAX_NOTE_CHARS: usize = 200;

pub fn claim(call: &mut AgentCall, request: request::Claim) -> Refusable<Claims> {
    let (daemon, name, root) = (call.daemon, call.agent.name.clone(), call.guard.workspace.root.clone());
    let (now, mut paths) = (daemon.clock.now(), Vec::new());
    for path in &request.paths {
        let target = call.guard.readable(path)?;
        if !call.room.take(size::path(&target.shown)) {
            return Err(problem::claim_too_wide());
        }
        paths.push(target.path);
    }
    paths.sort_unstable();
    paths.dedup();
    daemon.save_timer.note_work();
    let listed = |claims: &[Claim]| {
        claims.iter().filter_map(|claim| Some(claim.seen_from(&root, now)?.path)).collect::<Vec<_>>()
    };
    if request.release {
        paths.extend(paths.is_empty().then(|| root.clone()));
        let released =
            daemon.claims.release(|claim| claim.agent == name && paths.iter().any(|path| claim.path.starts_with(path)));
        let shown = listed(&released).into_iter().take_while(|path| call.room.take(size::path(path)));
        return Ok(Claims::new(shown.collect(), None));
    }
    if paths.is_empty() {
        return Err(problem::claim_without_paths());
    }
    let (note, expires) = (
        request.note.chars().take(MAX_NOTE_CHARS).collect::<String>(),
        Time(now.0 + daemon.config.claim.as_millis() as u64),
    );
    let claims: Vec<Claim> = paths
        .iter()
        .map(|path| Claim { path: path.clone(), agent: name.clone(), note: note.clone(), expires })
        .collect();
    // A renewal is no news. A claim that had ended is, when it is made again.
    let standing = daemon.claims.in_force(now, |claim| claim.agent == name);
    let standing: foldhash::HashSet<_> = standing.iter().map(|claim| &claim.path).collect();
    let has_ended =
        |fact: &Fact| matches!(fact, Fact::Claim { path, by, .. } if *by == name && !standing.contains(path));
    for agent in daemon.agents.all() {
        agent.session.lock().told.forget(|fact, _| has_ended(fact));
    }
    if !daemon.claims.add(&claims, now) {
        return Err(problem::too_many_claims());
    }
    for claim in &claims {
        daemon.feed.publish(|root| claim.seen_from(root, now).map(Event::Claimed));
    }
    // Claiming a folder touches the claims that others hold inside it.
    let inside = daemon.claims.in_force(now, |claim| paths.iter().any(|path| claim.path.starts_with(path)));
    call.touched.extend(inside.into_iter().map(|claim| claim.path));
    Ok(Claims::new(listed(&claims), Some(daemon.config.claim.as_secs() as u32)))
}
