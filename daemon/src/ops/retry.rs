//! Finishing a refused batch with only the replacements for its failed items.

use readledger_proto::refusal::Refusal;
use readledger_proto::request::EditItem;
use readledger_wording::{batch, problem};

use super::Refusable;
use super::call::AgentCall;
use crate::state::RefusedBatch;

/// Keeps the items of a batch that did not fail, and says so in its refusal.
pub fn offer(call: &AgentCall, items: &[EditItem], failed: &[usize], refusal: &mut Refusal) {
    let slots: Vec<_> = (0..).zip(items).map(|(n, item)| (!failed.contains(&n)).then(|| item.clone())).collect();
    if call.is_dry_run || failed.is_empty() || slots.iter().all(Option::is_none) {
        return;
    }
    refusal.message.push_str(batch::RETRY);
    let (root, refused_in) = (call.guard.workspace.root.clone(), call.moment().call);
    *call.agent.refused_batch.lock() = Some(RefusedBatch { root, refused_in, slots });
}

/// The items that an edit stands for. With `is_retry` the given ones fill the gaps of the refused batch, in order.
///
/// Any edit ends the offer, since the agent may have made those changes in another way.
pub fn items(call: &AgentCall, given: Vec<EditItem>, is_retry: bool) -> Refusable<Vec<EditItem>> {
    let kept = &call.agent.refused_batch;
    let refused = if call.is_dry_run { kept.lock().clone() } else { kept.lock().take() };
    if !is_retry {
        return Ok(given);
    }
    let context_from = call.agent.session.lock().context_from;
    let is_known = |batch: &RefusedBatch| batch.root == call.guard.workspace.root && batch.refused_in >= context_from;
    let RefusedBatch { slots, .. } = refused.filter(is_known).ok_or_else(problem::nothing_to_retry)?;
    // An item that is sent again must not land twice.
    let new: Vec<EditItem> =
        given.into_iter().filter(|item| !slots.iter().flatten().any(|kept| kept == item)).collect();
    let mut new = new.into_iter();
    let filled: Vec<EditItem> = slots.into_iter().filter_map(|slot| slot.or_else(|| new.next())).collect();
    Ok(filled.into_iter().chain(new).collect())
}
