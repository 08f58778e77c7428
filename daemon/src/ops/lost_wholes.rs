//! Telling an agent of the binary files, modes and links that it has lost.

use std::path::Path;

use readledger_proto::FilePath;
use readledger_proto::notice::{Author, Changed, Deleted, Loss, Notice, TakenBy};
use readledger_proto::reply::Excerpt;
use readledger_wording::command::MAX_NAMED;

use super::call::AgentCall;
use super::paths::Target;
use crate::state::{Shape, Whole};
use crate::watch::Reach;

impl AgentCall<'_> {
    /// Those of which it has not been told.
    pub(super) fn lost_wholes(&self) -> Vec<Target> {
        let (daemon, name) = (self.daemon, Some(&self.agent.name));
        let is_own = |whole: &Whole| whole.now.by.as_ref() == name;
        if daemon.wholes.lock().of_agents().any(|(_, whole)| is_own(whole)) {
            let holds_own = |path: &Path| daemon.wholes.lock().get(path).is_some_and(is_own);
            daemon.catch_up(&self.guard.workspace, Reach::Signalled, holds_own);
        }
        let is_untold =
            |whole: &Whole| whole.accident().is_some_and(|lost| !lost.is_told && lost.made.by.as_ref() == name);
        let wholes = daemon.wholes.lock();
        wholes
            .of_agents()
            .filter(|(_, whole)| is_untold(whole))
            .filter_map(|(path, _)| self.guard.admit(path))
            .collect()
    }

    /// Tells of the first of them.
    pub(super) fn lost_whole_notices(&self) -> Vec<Notice> {
        let take =
            |Target { path, shown }| self.daemon.wholes.lock().change(&path, |whole| take_notice(shown, whole))?;
        self.lost_wholes().into_iter().take(MAX_NAMED).filter_map(take).collect()
    }
}

/// The notice of a file's loss, which then counts as told.
fn take_notice(path: FilePath, whole: &mut Whole) -> Option<Notice> {
    let lost = whole.lost.as_mut()?;
    lost.is_told = true;
    let by = lost.culprit.as_ref().map_or(Author::Outside, |(agent, _)| Author::Agent(agent.to_string()));
    let taken_by = lost.culprit.clone().map(|(agent, command)| TakenBy::Command { agent: agent.to_string(), command });
    let loss = Some(Loss::new(0, false));
    if whole.now.shape == Shape::Absent {
        let mut gone = Deleted::new(path, by);
        (gone.loss, gone.taken_by) = (loss, taken_by);
        return Some(Notice::Deleted(gone));
    }
    let mut changed = Changed::new(Excerpt::new(path, Vec::new(), Vec::new()), vec![by], false, true, None);
    (changed.loss, changed.taken_by) = (loss, taken_by);
    Some(Notice::Changed(changed))
}
