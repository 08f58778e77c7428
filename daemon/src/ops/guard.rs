//! What a harness asks when its model uses the harness's own editors.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::patch::{self, Action};
use readledger_engine::{Address, Author, Item, Matching, OthersWork, Proposal, Work};
use readledger_proto::guard::{self as wanted, EndTurn, Leave, Vet};
use readledger_proto::notice::is_within;
use readledger_proto::request::Call;
use readledger_wording::problem;

use super::Refusable;
use super::call::AgentCall;
use super::failures::Failures;
use super::paths::Target;
use crate::state::{Expected, LockedFile, PatchMove};
use crate::tracker::{Daemon, Look, Need};

/// The room for a refusal's lines. With the notices it stays under the 10,000 characters at which hooks are cut.
const REFUSAL_BYTES: usize = 4500;

/// What a change does to one file.
struct Part {
    target: Target,
    /// What is held against the agent's view.
    vetted: Proposal,
    /// What the file will then undergo.
    expected: Proposal,
    moved: Option<PatchMove>,
}

pub fn vet(call: &mut AgentCall, request: Vet) -> Refusable<()> {
    call.withholds_notices = true;
    let folder = request.folder.as_ref().map_or(Path::new(""), |folder| folder.as_path());
    let parts = parts(call, request.proposal, folder)?;
    if request.enforce {
        check(call, &parts, if request.loose { Matching::Loose } else { Matching::Exact })?;
    }
    for Part { target, expected, moved, .. } in parts {
        let mut file = call.open(&target);
        let (history, ledger) = file.ledger_of(&call.agent);
        ledger.mark_checked(history);
        file.expected.add(Expected {
            agent: call.agent.name.clone(),
            label: call.caller.call.clone(),
            moment: call.moment(),
            turn: { call.agent.presence.lock().turn },
            since: call.daemon.clock.now(),
            proposal: Some(Arc::new(expected)),
            moved,
        });
    }
    Ok(())
}

/// One refusal covers every file, so that one retry is enough.
fn check(call: &mut AgentCall, parts: &[Part], matching: Matching) -> Refusable<()> {
    call.make_room_for_notices();
    call.room.bytes = call.room.bytes.min(REFUSAL_BYTES);
    let mut failures = Failures::default();
    for Part { target, vetted, .. } in parts {
        let mut file = call.open(target);
        let work = others_work(call, &mut file, vetted);
        let Err(refusal) = call.visit(&mut file, |visit, room| visit.vet(vetted, matching, &work, room)) else {
            continue;
        };
        call.withholds_notices = false;
        call.close(target, file);
        failures.add_in(&target.shown, &refusal);
    }
    failures.into_refusal(None).map_or(Ok(()), Err)
}

/// The places in a file where the work of other agents stands. The caller's parents and sub-agents are not others.
fn others_work(call: &AgentCall, file: &mut LockedFile, proposal: &Proposal) -> Vec<OthersWork> {
    call.daemon.try_to_follow_head(file, Need::Commits);
    let (own, mut places) = (&call.agent.name, Vec::new());
    for share in file.history.work().map(Work::shares).unwrap_or_default() {
        // To quote what an earlier conversation left, the agent must have seen it, if only through `grep`.
        if let Author::Agent(name) = share.by
            && !is_within(&name, own)
            && !is_within(own, &name)
            && (proposal.is_whole() || call.daemon.is_at_work(&name))
        {
            places.extend(share.places.into_iter().map(|place| (place, name.clone())));
        }
    }
    places
}

fn parts(call: &AgentCall, proposal: wanted::Proposal, folder: &Path) -> Refusable<Vec<Part>> {
    let target = |path: &Path| call.guard.readable(&folder.join(path).into());
    let part = |target, proposal: Proposal| Part { target, vetted: proposal.clone(), expected: proposal, moved: None };
    let text = match proposal {
        wanted::Proposal::Write(path, content) => {
            return Ok(vec![part(target(path.as_path())?, Proposal::Write(content))]);
        }
        wanted::Proposal::Edit(path, edits) => {
            let item =
                |(index, wanted::Replace { old, new, all })| Item { index, address: Address::Text { old, all }, new };
            let items = edits.into_iter().enumerate().map(item).collect();
            return Ok(vec![part(target(path.as_path())?, Proposal::Edits(items))]);
        }
        wanted::Proposal::Patch(text) => text,
    };
    let mut parts = Vec::new();
    for section in patch::parse(&text).map_err(problem::malformed_patch)? {
        let Ok(file) = target(Path::new(&section.path)) else { continue };
        match section.action {
            Action::Add(content) => parts.push(part(file, Proposal::Write(content))),
            Action::Delete => parts.push(part(file, Proposal::Delete)),
            Action::Update { move_to, hunks } => {
                let (edit, to) = (Proposal::Patch(hunks), move_to.map(|to| target(&PathBuf::from(to))));
                if to.as_ref().is_none_or(|to| to.as_ref().is_ok_and(|to| to.path == file.path)) {
                    parts.push(part(file, edit));
                    continue;
                }
                let source = call.open(&file);
                let (content, moved) = (edit.result(source.history.head()), source.leave_by_patch(&file.path));
                drop(source);
                let from = file.path.clone();
                parts.push(Part { target: file, vetted: edit, expected: Proposal::Delete, moved: None });
                if let (Some(Ok(to)), Some(content)) = (to, content) {
                    call.daemon.note_alias(&to.path, &from, &call.guard.workspace);
                    parts.push(Part { moved: Some(moved), ..part(to, Proposal::Write(content)) });
                }
            }
        }
    }
    Ok(parts)
}

pub fn end_turn(call: &mut AgentCall, _: EndTurn) -> Refusable<()> {
    call.daemon.commands.end(|command| command.agent == call.agent.name);
    call.withholds_notices = !has_untold_loss(call) && call.lost_wholes().is_empty();
    let mut presence = call.agent.presence.lock();
    (presence.turn, presence.is_resting) = (presence.turn + 1, call.withholds_notices);
    Ok(())
}

fn has_untold_loss(call: &AgentCall) -> bool {
    let (daemon, name) = (call.daemon, &call.agent.name);
    let pending: Vec<_> = call.agent.pending.lock().iter().cloned().collect();
    let mut files =
        pending.iter().filter(|path| call.guard.admit(path).is_some()).filter_map(|path| daemon.files.lock(path));
    files.any(|mut file| {
        // A file that is half-written stays as it was last seen whole.
        let _ = daemon.refresh(&mut file, Look::ForNews);
        file.ledgers.get(name).is_some_and(|ledger| ledger.has_untold_loss(&file.history, name))
    })
}

/// It never admits an agent: one that is unknown is not at work.
pub fn leave(daemon: &Daemon, Call { caller, .. }: &Call<Leave>) -> Refusable<()> {
    daemon.commands.end(|command| is_within(&command.agent, &caller.agent));
    for agent in daemon.agents.all() {
        if is_within(&agent.name, &caller.agent) {
            let mut presence = agent.presence.lock();
            presence.turn += 1;
            presence.has_left = true;
        }
    }
    Ok(())
}
