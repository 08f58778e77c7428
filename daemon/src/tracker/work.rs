//! Keeping each file's work counted from HEAD, and finding the files that have some.
//!
//! An edit runs no program: until the work's base is needed, it is the file as the first agent found it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_engine::{Author, Encoding, Share, Text, Work};

use super::daemon::Daemon;
use super::look::{Look, Refreshed};
use crate::git::{CommitId, GitError, Head};
use crate::state::{Agent, Checkout, File, Footing, LockedFile, Stop};

/// How long work waits for the file that it has been moved to. It is tried again with the next request.
const PATIENCE: Duration = Duration::from_millis(100);
/// An agent that has not said that it left is at work for this long after its last call.
const AT_WORK_FOR: Duration = Duration::from_secs(30 * 60);

/// How much of HEAD a file's work has to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Only whether a commit has taken some of it.
    Commits,
    /// The file at HEAD too, which tells what was there uncommitted before the work began.
    Base,
}

/// The commits whose version of a file its work has yet to be counted from, in order, on the way to `head`.
fn due(file: &LockedFile, footing: &Footing, head: &Head, stops: &[Stop], need: Need) -> Vec<Option<CommitId>> {
    let path = footing.checkout.relative(file.path());
    let changed = stops.iter().filter(|stop| stop.changed.as_ref().is_none_or(|changed| changed.contains(path)));
    let mut commits: Vec<_> = changed.map(|stop| stop.commit.clone()).collect();
    if !commits.is_empty() && !file.history.work().is_some_and(Work::has_base) {
        commits.insert(0, footing.head.commit.clone());
    }
    if commits.is_empty() && need == Need::Base && footing.base.is_none() {
        commits.push(head.commit.clone());
    }
    commits
}

impl Daemon {
    /// Brings a file's work up to HEAD. Call it before the file changes, or what was committed would count as lost.
    pub fn follow_head(&self, file: &mut LockedFile, need: Need) -> Result<(), GitError> {
        if need == Need::Base {
            self.note_work(file);
        }
        let Some(footing) = &file.footing else { return Ok(()) };
        let (head, stops) = footing.checkout.route(&footing.head)?;
        self.follow_route(file, head, &stops, need)
    }

    /// Brings it up to `head` by way of `stops`.
    pub fn follow_route(&self, file: &mut LockedFile, head: Head, stops: &[Stop], need: Need) -> Result<(), GitError> {
        let Some(footing) = &file.footing else { return Ok(()) };
        let (checkout, mut base) = (footing.checkout.clone(), footing.base.clone());
        let commits = due(file, footing, &head, stops, need);
        if head == footing.head && commits.is_empty() {
            return Ok(());
        }
        for commit in commits {
            let text = self.committed(&checkout, commit.as_ref(), file.path(), file.history.head().encoding())?;
            self.rebase(file, &text);
            base = Some(text);
        }
        file.footing = Some(Footing { checkout, head, base });
        self.note_work(file);
        self.mark_unsaved(file);
        Ok(())
    }

    /// Follows HEAD where a failure of git must not keep the file from changing.
    pub fn try_to_follow_head(&self, file: &mut LockedFile, need: Need) {
        if let Err(error) = self.follow_head(file, need) {
            tracing::warn!("the work in {} is not counted from HEAD: {error}", file.path().display());
        }
    }

    fn rebase(&self, file: &mut LockedFile, base: &Text) {
        let shares = |file: &LockedFile| file.history.work().map(Work::shares).unwrap_or_default();
        let before = shares(file);
        file.history.rebase_work(base);
        let (after, size) = (shares(file), |share: &Share| share.added + share.removed + usize::from(share.creates));
        for share in &before {
            let left = after.iter().find(|left| left.by == share.by).map_or(0, size);
            if let Author::Agent(name) = &share.by
                && let Some(agent) = self.agents.get(name).filter(|_| left < size(share))
            {
                agent.committed.lock().insert(file.path().to_path_buf());
            }
        }
    }

    /// Lists a file among those with work, and notes where HEAD is as its work begins. Or the reverse.
    pub fn note_work(&self, file: &mut LockedFile) {
        let has_work = file.history.work().is_some();
        self.files.set_has_work(file, has_work);
        if !has_work {
            file.footing = None;
        } else if file.footing.is_none() {
            file.footing = self.checkout(file.path()).and_then(|checkout| {
                let head = checkout.head().ok()?;
                Some(Footing { checkout, head, base: None })
            });
        }
    }

    /// The files with work beneath a folder. What they need of git has been fetched in as few runs as can be.
    pub fn files_with_work(&self, folder: &Path, need: Need) -> Vec<Arc<File>> {
        for mut file in self.files.with_work(folder).iter().filter_map(File::lock) {
            if file.entry.watch.rename().is_some() {
                // One that is being written has not gone anywhere.
                let _ = self.refresh(&mut file, Look::ForNews);
            }
            self.carry_work(&mut file);
        }
        let files = self.files.with_work(folder);
        let mut wanted = BTreeMap::<(PathBuf, String), (Arc<Checkout>, Vec<(PathBuf, Encoding)>)>::new();
        for file in files.iter().filter_map(File::lock) {
            let Some(footing) = &file.footing else { continue };
            let Ok((head, stops)) = footing.checkout.route(&footing.head) else { continue };
            let commits = due(&file, footing, &head, &stops, need);
            for commit in commits.into_iter().flatten() {
                let key = (footing.checkout.repository.top().to_owned(), commit.0);
                let (_, paths) = wanted.entry(key).or_insert_with(|| (footing.checkout.clone(), Vec::new()));
                paths.push((file.path().to_path_buf(), file.history.head().encoding()));
            }
        }
        for ((_, commit), (checkout, paths)) in wanted {
            // Each file asks again for what it lacks, and reports the failure.
            drop(self.fetch_committed(&checkout, &CommitId(commit), &paths));
        }
        files
    }

    /// Takes work along to where an outside process has moved its file. It waits for a request, since an editor's
    /// backup is a move too, for a moment.
    pub fn carry_work(&self, file: &mut LockedFile) {
        let is_moved_outside = file.history.work().is_some() && file.history.last_author() == Some(&Author::Outside);
        let Some(to) = self.follow_move(file).filter(|_| is_moved_outside) else { return };
        // Waiting long for a second lock out of path order could deadlock.
        if file.workspace.holds(&to)
            && let Some(mut there) = self.files.entry(&to, &file.workspace).try_lock(PATIENCE)
            && self.refresh(&mut there, Look::ForNews) == Refreshed::Current
        {
            there.history.inherit_work(&mut file.history);
            let names = there.history.work().into_iter().flat_map(|work| work.agents());
            for agent in names.filter_map(|name| self.agents.get(&name)) {
                agent.has_moved_work.store(true, Ordering::Relaxed);
            }
            for file in [file, &mut there] {
                self.note_work(file);
                self.mark_unsaved(file);
            }
        }
    }

    /// Lets go of the work that is committed, and of the lost work of the agents that `is_over` picks.
    pub fn release_work(&self, file: &mut LockedFile, is_over: impl Fn(&str) -> bool) {
        if file.history.work().is_some() {
            // A file that is half-written stays as it was last seen whole.
            let _ = self.refresh(file, Look::ForNews);
            self.try_to_follow_head(file, Need::Commits);
            file.history.drop_lost_work(is_over);
            self.note_work(file);
            self.mark_unsaved(file);
        }
    }

    /// A file as HEAD has it, if it is in a git checkout.
    pub fn at_head(&self, file: &LockedFile) -> Result<Option<Arc<Text>>, GitError> {
        let Some(checkout) = self.checkout(file.path()) else { return Ok(None) };
        let commit = checkout.head()?.commit;
        self.committed(&checkout, commit.as_ref(), file.path(), file.history.head().encoding()).map(Some)
    }

    pub fn is_at_work(&self, name: &str) -> bool {
        self.agents.get(name).is_some_and(|agent| {
            !agent.presence.lock().has_left && self.clock.since(agent.session.lock().active) < AT_WORK_FOR
        })
    }

    /// Has an agent that returns follow the files in which it left work, so that it hears if that is lost.
    pub fn resume_work(&self, agent: &Arc<Agent>, root: &Path) {
        for mut file in self.files.with_work(root).iter().filter_map(File::lock) {
            let has_work = file.history.work().is_some_and(|work| work.has_agent(&agent.name));
            if has_work && !file.ledgers.contains_key(&agent.name) {
                self.with_ledger(&mut file, agent, |history, ledger| ledger.resume(history, &agent.name));
                agent.alert(file.path());
            }
        }
    }
}
