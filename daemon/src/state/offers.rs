//! The outside changes that are on offer to each agent. They are not stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use readledger_proto::notice::is_within;

use super::commands::OutsideChange;

/// The changes to one file that came during an agent's commands, and that those did not account for.
#[derive(Default)]
struct Offer {
    changes: Vec<OutsideChange>,
    /// Those on which it has been named since it last grew.
    named_on: Vec<Occasion>,
    /// The agent has adopted earlier ones, so its commands are known to write the file.
    was_adopted: bool,
}

/// When an agent hears of an offer. It does so once on each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Notice,
    HeldCommit,
}

/// By agent and path.
#[derive(Default)]
pub struct Offers(Mutex<BTreeMap<Arc<str>, BTreeMap<PathBuf, Offer>>>);

impl Offers {
    pub fn add(&self, agent: &Arc<str>, path: &Path, changes: impl Iterator<Item = OutsideChange>) {
        let mut all = self.0.lock();
        let offer = all.entry(agent.clone()).or_default().entry(path.to_owned()).or_default();
        for change in changes {
            if !offer.changes.contains(&change) {
                offer.changes.push(change);
                offer.named_on.clear();
            }
        }
    }

    /// Those that `is_wanted` picks and that have not been named on this occasion. From here on they have.
    pub fn take_news(
        &self,
        agent: &str,
        occasion: Occasion,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Vec<(PathBuf, Vec<OutsideChange>)> {
        let mut news = Vec::new();
        for (path, offer) in self.0.lock().get_mut(agent).into_iter().flatten() {
            if !offer.changes.is_empty() && !offer.named_on.contains(&occasion) && is_wanted(path) {
                offer.named_on.push(occasion);
                news.push((path.clone(), offer.changes.clone()));
            }
        }
        news
    }

    /// The changes to a file that are on offer to an agent or to one of its sub-agents.
    pub fn within(&self, agent: &str, path: &Path) -> Vec<OutsideChange> {
        let all = self.0.lock();
        let offers = all.iter().filter(|(name, _)| is_within(name, agent)).filter_map(|(_, offers)| offers.get(path));
        offers.flat_map(|offer| offer.changes.clone()).collect()
    }

    pub fn take(&self, agent: &str, path: &Path) -> Vec<OutsideChange> {
        let mut all = self.0.lock();
        let Some(offers) = all.get_mut(agent) else { return Vec::new() };
        let offer = offers.remove(path).unwrap_or_default();
        if offer.was_adopted {
            offers.insert(path.to_owned(), Offer { was_adopted: true, ..Offer::default() });
        }
        offer.changes
    }

    pub fn note_adoption(&self, agent: &Arc<str>, path: &Path) {
        self.0.lock().entry(agent.clone()).or_default().entry(path.to_owned()).or_default().was_adopted = true;
    }

    /// The agents that have adopted what was on offer in a file.
    pub fn adopters(&self, path: &Path) -> Vec<Arc<str>> {
        let all = self.0.lock();
        let adopters = all.iter().filter(|(_, offers)| offers.get(path).is_some_and(|offer| offer.was_adopted));
        adopters.map(|(name, _)| name.clone()).collect()
    }

    pub fn withdraw_all(&self, agent: &str) {
        self.0.lock().remove(agent);
    }
}
