//! `edit` and `write`, each turned into a batch of jobs.

use readledger_engine::{self as engine, Item, Overwrite};
use readledger_proto::request::{Address, Edit, Write};
use readledger_wording::problem;

use super::batch::{Batch, Job};
use super::call::AgentCall;
use super::{Refusable, retry};

const MAX_ITEMS: usize = 10_000;

pub fn check_size(items: usize) -> Refusable<()> {
    match items {
        0 => Err(problem::empty_batch()),
        1..=MAX_ITEMS => Ok(()),
        _ => Err(problem::too_many_edits(MAX_ITEMS)),
    }
}

pub fn edit(call: &mut AgentCall, request: Edit) -> Refusable<Batch> {
    call.is_dry_run = request.dry_run;
    let items = retry::items(call, request.items, request.retry)?;
    check_size(items.len())?;
    let mut batch = Batch::new(None);
    if items.len() > 1 {
        (batch.noun, batch.sent) = (Some("edit"), items.clone());
    }
    for (index, item) in items.into_iter().enumerate() {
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
