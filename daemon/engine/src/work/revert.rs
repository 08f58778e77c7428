//! Taking back the work of some agents, as far as nobody else's rests on it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::marks::{ChangeId, Loss, LossKind, Maker, reachable};
use super::trial::Trial;
use crate::revision::Rev;

impl Trial<'_> {
    pub fn revert(&mut self, agents: &[Arc<str>], rev: Rev) {
        let (mut theirs, mut formatting, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for id in self.survey.standing() {
            match self.maker(id) {
                Maker::Agent(name) if agents.contains(name) => theirs.push(id),
                Maker::Formatter => formatting.push(id),
                _ => others.push(id),
            }
        }
        let (mut burdens, mut going) = (self.burdens(&others), BTreeSet::new());
        for id in theirs {
            match burdens.remove(&id) {
                Some(above) => self.left.push((id, above)),
                None => going.extend([id]),
            }
        }
        // Formatting goes with the lines that it was done to. Later formatting has a later id.
        for id in formatting {
            if self.survey.supports(id).any(|under| going.contains(&under)) {
                going.insert(id);
            }
        }
        for id in going {
            self.set_marks(id, |mark| mark.lost = Some(Loss { at: rev, kind: LossKind::Reverted }));
        }
    }

    /// For each change, those of `tops` that rest on it, directly or not.
    fn burdens(&self, tops: &[ChangeId]) -> BTreeMap<ChangeId, Vec<ChangeId>> {
        let mut burdens = BTreeMap::<ChangeId, Vec<ChangeId>>::new();
        for &top in tops {
            for under in reachable(top, |id| self.survey.supports(id)) {
                burdens.entry(under).or_default().push(top);
            }
        }
        burdens
    }
}
