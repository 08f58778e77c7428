//! `edit`, `write` and `patch`, each turned into a batch of jobs.

use readledger_engine::patch::{self, Action};
use readledger_engine::{self as engine, Item, Overwrite};
use readledger_proto::refusal::Code;
use readledger_proto::request::{Address, Edit, Patch, Write};

use super::Refusable;
use super::call::AgentCall;
use super::transact::{Batch, Job};
use super::wire::refuse;
use crate::host::Kind;

const MAX_ITEMS: usize = 10_000;

fn check_size(items: usize) -> Refusable<()> {
    match items {
        0 => Err(refuse(Code::INVALID_REQUEST, "the batch has no edits.")),
        1..=MAX_ITEMS => Ok(()),
        _ => Err(refuse(Code::OVER_LIMIT, format!("a batch can have at most {MAX_ITEMS} edits."))),
    }
}

pub fn edit(call: &mut AgentCall, request: Edit) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    check_size(request.items.len())?;
    let mut batch = Batch::new((request.items.len() > 1).then_some("edit"));
    for (index, item) in request.items.into_iter().enumerate() {
        let target = match call.guard.writable(&item.path) {
            Ok(target) => target,
            Err(refusal) => {
                batch.failures.add(&refusal, &[index]);
                continue;
            }
        };
        let address = match item.address {
            Address::Text { old, all } => engine::Address::Text { old, all },
            Address::Lines { start, end } => engine::Address::Lines(start, end),
            Address::After(line) => engine::Address::After(line),
        };
        batch.add(target, Job::Edit(vec![Item { index, address, new: item.new }]))?;
    }
    Ok(batch)
}

pub fn write(call: &mut AgentCall, request: Write) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    let (mut batch, overwrite) = (Batch::new(None), if request.force { Overwrite::Forced } else { Overwrite::IfHeld });
    batch.add(call.guard.writable(&request.path)?, Job::Write(request.content, overwrite))?;
    Ok(batch)
}

pub fn patch(call: &mut AgentCall, request: Patch) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    let sections =
        patch::parse(&request.text).map_err(|malformed| refuse(Code::INVALID_PATCH, malformed.to_string()))?;
    check_size(
        sections
            .iter()
            .map(|section| if let Action::Update { hunks, .. } = &section.action { hunks.len().max(1) } else { 1 })
            .sum(),
    )?;
    let mut batch = Batch::new(Some("hunk"));
    for section in sections {
        let target = call.guard.writable(&section.path.as_str().into())?;
        let takes_away = |job| refuse_link(call, &section.path).map(|()| job);
        match section.action {
            Action::Add(content) => batch.add(target, Job::Write(content, Overwrite::IfHeld))?,
            Action::Delete => batch.add(target, takes_away(Job::Delete)?)?,
            Action::Update { move_to, hunks } => match move_to.map(|to| call.guard.writable(&to.into())).transpose()? {
                Some(to) if to.path != target.path => {
                    batch.add(target.clone(), takes_away(Job::Depart(patch::items(hunks), to.path.clone()))?)?;
                    batch.add(to, Job::Arrive((*target).clone()))?;
                }
                _ => batch.add(target, Job::Edit(patch::items(hunks)))?,
            },
        }
    }
    Ok(batch)
}

/// Every other operation goes through a symlink, but deleting or moving what it points to is never what was meant.
fn refuse_link(call: &AgentCall, path: &str) -> Refusable<()> {
    if call.daemon.disk.kind(&call.guard.workspace.root.join(path)) == Some(Kind::Symlink) {
        let problem = format!("{} is a symlink, which a patch cannot delete or move.", path.escape_debug());
        return Err(refuse(Code::NOT_TEXT, problem));
    }
    Ok(())
}
