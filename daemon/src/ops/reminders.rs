//! The notices that stay true from call to call, and so are told only once.

use std::path::Path;

use readledger_proto::notice::{IdLetters, Notice};
use readledger_wording::size;

use super::call::AgentCall;
use crate::state::Fact;

impl AgentCall<'_> {
    /// Other agents' claims on what this call touched.
    pub(super) fn claims(&mut self) -> Vec<Notice> {
        let touches = |claimed: &Path| self.touched.iter().any(|path| path.starts_with(claimed));
        let (now, root) = (self.daemon.clock.now(), self.guard.workspace.root.clone());
        let claims = self.daemon.claims.in_force(now, |claim| claim.agent != self.agent.name && touches(&claim.path));
        let told = claims
            .iter()
            .filter_map(|claim| self.tell_once(claim.fact(), Notice::Claimed(claim.seen_from(&root, now)?)));
        told.collect()
    }

    /// Why an id of this reply has letters, if one has.
    pub(super) fn id_letters(&mut self) -> Option<Notice> {
        let notice = Notice::IdLetters(IdLetters::new(self.lettered_id?.to_string()));
        self.tell_once(Fact::WhyIdsHaveLetters, notice)
    }

    /// The notice, unless the agent knows the fact or there is no room. In that case it waits for a later call.
    fn tell_once(&mut self, fact: Fact, notice: Notice) -> Option<Notice> {
        if self.agent.session.lock().knows(&fact) {
            return None;
        }
        // It comes out of whatever the outcome left over, or else out of the room for notices.
        let bytes = size::notices(std::slice::from_ref(&notice));
        if !self.room.take(bytes) && !self.notice_room.take(bytes) {
            return None;
        }
        let call = self.moment().call;
        self.agent.session.lock().told.add(fact, call);
        Some(notice)
    }
}
