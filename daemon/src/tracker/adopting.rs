//! Work that changes hands on request: what is on offer, other outside changes, and another agent's.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{Rev, Version};
use readledger_proto::notice::is_within;

use super::daemon::Daemon;
use crate::state::{Agent, File, Occasion, OutsideChange};

impl Daemon {
    /// The files that `is_wanted` picks in which something is on offer to an agent. Each is given once for an occasion.
    pub fn new_offers(&self, agent: &str, occasion: Occasion, is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let news = self.offers.take_news(agent, occasion, is_wanted);
        self.count_all_from_head(news.iter().map(|(path, _)| path.as_path()));
        let mut standing = Vec::new();
        for (path, changes) in news {
            if changes.iter().any(|change| self.is_on_offer(&path, change)) {
                standing.push(path);
            } else {
                self.offers.take(agent, &path);
            }
        }
        standing
    }

    /// Whether a change still stands, is nobody's, and is neither formatting nor a correction.
    fn is_on_offer(&self, path: &Path, change: &OutsideChange) -> bool {
        match change {
            OutsideChange::Lines(entry, rev) => {
                let file = entry.upgrade().as_ref().and_then(File::lock);
                file.is_some_and(|file| file.history.work().is_some_and(|work| work.has_outside_change(*rev)))
            }
            OutsideChange::Whole(shape) => {
                self.wholes.lock().get(path).is_some_and(|whole| whole.is_outside() && whole.now.shape == *shape)
            }
        }
    }

    /// The agents that are probably running a generator over its earlier output in a file, which they have adopted. What
    /// changes there is still not theirs unasked, but is no cause for alarm.
    pub(super) fn regenerating(&self, path: &Path) -> Vec<Arc<str>> {
        let mut agents = self.offers.adopters(path);
        if !agents.is_empty() {
            let open = self.commands.all();
            agents.retain(|name| open.iter().any(|it| it.effects.may_write && is_within(&it.agent, name)));
        }
        agents
    }

    /// Gives an agent these outside changes to a file, or else all of them. Says whether there were any.
    pub fn adopt(&self, path: &Path, changes: Option<&[OutsideChange]>, agent: &Arc<Agent>) -> bool {
        let is_wanted = |change: OutsideChange| changes.is_none_or(|changes| changes.contains(&change));
        let has_lines = self.files.lock(path).is_some_and(|mut file| {
            let (entry, is_text) = (Arc::downgrade(&file.entry), file.history.head().version() != Version::OPAQUE);
            let has_any = is_text
                && file.history.adopt(&agent.name, |rev: Rev| is_wanted(OutsideChange::Lines(entry.clone(), rev)));
            if has_any {
                self.entrust(&mut file, agent);
            }
            has_any
        });
        let has_whole = self.wholes.lock().change(path, |whole| {
            let is_taken = whole.is_outside() && is_wanted(OutsideChange::Whole(whole.now.shape.clone()));
            if is_taken {
                whole.credit(&agent.name, None);
            }
            is_taken
        });
        has_lines || has_whole == Some(true)
    }

    /// Gives an agent the work of others in a file, lost work included. Says whether they had any.
    pub fn hand_over(&self, path: &Path, givers: &[Arc<str>], heir: &Arc<Agent>) -> bool {
        let is_giver = |name: &str| givers.iter().any(|giver| **giver == *name);
        let mut has_any = false;
        if let Some(mut file) = self.files.lock(path)
            && file.history.hand_over(is_giver, &heir.name)
        {
            self.entrust(&mut file, heir);
            has_any = true;
        }
        self.wholes.lock().change(path, |whole| {
            let both = [&mut whole.now].into_iter().chain(whole.lost.as_mut().map(|lost| &mut lost.made));
            for made in both.filter(|made| made.by.as_deref().is_some_and(is_giver)) {
                (made.by, has_any) = (Some(heir.name.clone()), true);
            }
        });
        has_any
    }
}
