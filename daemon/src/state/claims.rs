//! Advisory claims. They never block anything.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::RwLock;
use readledger_engine::Time;
use readledger_proto::notice::Claimed;

use super::told::Fact;

/// The most claims in force at once.
const MAX_CLAIMS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Claim {
    /// A resolved file or folder.
    pub path: PathBuf,
    pub agent: Arc<str>,
    pub note: String,
    pub expires: Time,
}

impl Claim {
    /// What there is to tell of it. A renewal with the same note adds nothing.
    pub fn fact(&self) -> Fact {
        Fact::Claim { path: self.path.clone(), by: self.agent.clone(), note: self.note.clone() }
    }

    /// The claim as someone who works in `root` is told of it. One on a folder above the root is on all of it.
    pub fn seen_from(&self, root: &Path, now: Time) -> Option<Claimed> {
        let whole = root.starts_with(&self.path).then_some(Path::new("."));
        let path = whole.or(self.path.strip_prefix(root).ok())?;
        let seconds = self.expires.0.saturating_sub(now.0).div_ceil(1000);
        Some(Claimed::new(path.into(), self.agent.to_string(), self.note.clone(), seconds as u32))
    }
}

#[derive(Default)]
pub struct Claims(RwLock<Vec<Claim>>);

impl Claims {
    /// Adds or renews claims, unless there would be too many.
    pub fn add(&self, new: &[Claim], now: Time) -> bool {
        let mut claims = self.0.write();
        let renewed: foldhash::HashSet<_> = new.iter().map(|claim| (&*claim.agent, &*claim.path)).collect();
        let is_renewed = |old: &Claim| renewed.contains(&(&*old.agent, &*old.path));
        claims.retain(|claim| claim.expires > now);
        let has_room = claims.iter().filter(|claim| !is_renewed(claim)).count() + new.len() <= MAX_CLAIMS;
        if has_room {
            claims.retain(|claim| !is_renewed(claim));
            claims.extend_from_slice(new);
        }
        has_room
    }

    pub fn release(&self, chosen: impl Fn(&Claim) -> bool) -> Vec<Claim> {
        self.0.write().extract_if(.., |claim| chosen(claim)).collect()
    }

    pub fn any(&self, now: Time, chosen: impl Fn(&Claim) -> bool) -> bool {
        self.0.read().iter().any(|claim| chosen(claim) && claim.expires > now)
    }

    pub fn in_force(&self, now: Time, chosen: impl Fn(&Claim) -> bool) -> Vec<Claim> {
        self.0.read().iter().filter(|claim| chosen(claim) && claim.expires > now).cloned().collect()
    }
}
