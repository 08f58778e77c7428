//! Keeping each file's work counted from HEAD, and finding the files that have some.
//!
//! An edit runs no program: until the work's base is needed, it is the file as the first agent found it. What git must
//! be asked is fetched before the file is locked, so only a HEAD that moves just then has it run under the lock.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{Encoding, HeadMove, History, Ledger, Text, Work};

use super::daemon::Daemon;
use super::look::Look;
use crate::git::{CommitId, GitError, Head, MoveKind};
use crate::state::{Agent, Checkout, File, Footing, LastStamp, LockedFile, Stop};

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
fn due(
    file: &LockedFile,
    footing: &Footing,
    head: &Head,
    stops: &[Stop],
    need: Need,
) -> Vec<(Option<CommitId>, MoveKind)> {
    let path = footing.checkout.relative(file.path());
    let changed = stops.iter().filter(|stop| stop.changes(path));
    let mut commits: Vec<_> = changed.map(|stop| (stop.commit.clone(), stop.kind)).collect();
    if file.history.work().is_some_and(Work::has_standing_agents) {
        // A branch that HEAD has been at and has left with no commit has taken none of what still stands.
        let runs = commits.chunk_by(|(_, kind), (_, next)| [*kind, *next] == [MoveKind::Checkout; 2]);
        commits = runs.filter_map(<[_]>::last).cloned().collect();
    }
    if !commits.is_empty() && !file.history.work().is_some_and(Work::has_base) {
        commits.insert(0, (footing.head.commit.clone(), MoveKind::Unknown));
    }
    if commits.is_empty() && need == Need::Base && !footing.has_base {
        commits.push((head.commit.clone(), MoveKind::Unknown));
    }
    // An outside write may have come with a switch of branch, and what it replaced is then to be held against the old one.
    let is_first = file.history.work().is_some_and(|work| !work.has_base() && work.agents().is_empty());
    if is_first && file.seen_at.is_some() && commits.first().is_some_and(|(first, _)| *first != file.seen_at) {
        commits.insert(0, (file.seen_at.clone(), MoveKind::Unknown));
    }
    commits
}

/// How the ledger of an agent that has work in a file begins.
type Resume = fn(&mut Ledger, &mut History, &str);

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
        let (checkout, commits) = (footing.checkout.clone(), due(file, footing, &head, stops, need));
        if head == footing.head && commits.is_empty() {
            return Ok(());
        }
        let (has_base, encoding) = (footing.has_base || !commits.is_empty(), file.history.head().encoding());
        let bases = commits.iter().map(|(commit, _)| self.committed(&checkout, commit.as_ref(), file.path(), encoding));
        let bases = bases.collect::<Result<Vec<_>, _>>()?;
        let is_underway = || checkout.repository.operation().is_some() || checkout.head().is_ok_and(|now| now != head);
        let moves = commits.iter().map(|(commit, kind)| self.head_move(commit.as_ref(), *kind, is_underway));
        let bases = bases.into_iter().zip(moves).collect();
        self.rebase(file, &Vec::from_iter(commits.iter().map(|(commit, _)| commit.clone())), bases);
        file.footing = Some(Footing { checkout, head, has_base });
        self.note_work(file);
        self.mark_unsaved(file);
        Ok(())
    }

    /// What a move of HEAD to a commit means for work. `is_underway` says whether git has further moves to make.
    fn head_move(&self, to: Option<&CommitId>, kind: MoveKind, is_underway: impl Fn() -> bool) -> HeadMove {
        let exporter = to.and_then(|commit| self.commits.origin(commit).exporter);
        match kind {
            MoveKind::Reset => HeadMove::Reset,
            MoveKind::Commit => HeadMove::Commit(exporter),
            MoveKind::Unknown | MoveKind::Rebase if exporter.is_some() => HeadMove::Commit(exporter),
            MoveKind::Rebase if is_underway() => HeadMove::Underway,
            _ => HeadMove::Other,
        }
    }

    /// Follows HEAD where a failure of git must not keep the file from changing.
    pub fn try_to_follow_head(&self, file: &mut LockedFile, need: Need) {
        if let Err(error) = self.follow_head(file, need) {
            tracing::warn!("the work in {} is not counted from HEAD: {error}", file.path().display());
        }
    }

    /// `bases` has the file's version at each of the commits.
    fn rebase(&self, file: &mut LockedFile, commits: &[Option<CommitId>], bases: Vec<(Arc<Text>, HeadMove)>) {
        let has_reset = bases.iter().any(|(_, how)| *how == HeadMove::Reset);
        for (names, commit) in file.history.rebase_work(bases).iter().zip(commits) {
            for agent in names.iter().filter_map(|name| self.agents.get(name)) {
                agent.committed.lock().extend(commit.clone().map(|commit| (file.path().to_path_buf(), commit)));
            }
        }
        if has_reset {
            // The file may have lost the lines of the dropped commit already.
            for agent in file.entry.readers() {
                let (history, ledger) = file.ledger_of(&agent);
                ledger.announce_untold_loss(history, &agent.name);
            }
            file.entry.alert_readers();
        }
    }

    /// Counts a file's work from `base`, which is its version at `head`, without running git.
    pub fn count_from(&self, file: &mut LockedFile, checkout: Arc<Checkout>, head: Head, base: Arc<Text>) {
        file.history.begin_work();
        self.rebase(file, &[], vec![(base, HeadMove::Other)]);
        file.footing = Some(Footing { checkout, head, has_base: true });
        self.note_work(file);
    }

    /// Lists a file among those with work, and notes where HEAD is as its work begins. Or the reverse.
    pub fn note_work(&self, file: &mut LockedFile) {
        let agents = file.history.work().map(Work::agents);
        self.files.set_has_work(file, agents.is_some());
        if agents.is_none() {
            file.seen_at = file.footing.take().map_or(file.seen_at.take(), |footing| footing.head.commit);
        } else if file.footing.is_none() {
            file.footing = self.checkout(file.path()).and_then(|checkout| {
                let head = checkout.head().ok()?;
                Some(Footing { checkout, head, has_base: false })
            });
        }
        let agents = agents.unwrap_or_default();
        file.branches.retain(|name, _| agents.contains(name));
        if let Some(checkout) = file.footing.as_ref().map(|footing| footing.checkout.clone()) {
            for name in agents {
                file.branches.entry(name).or_insert_with(|| checkout.branch());
            }
        }
    }

    /// Fetches what a look at a file will need of git. Call it with no file locked.
    pub fn prepare(&self, entry: &Arc<File>, look: Look) {
        let Some(file) = entry.try_lock(Duration::ZERO) else { return };
        let Some(footing) = &file.footing else { return };
        let has_changed = self.disk.stamp(file.path()) != file.stamp.map(LastStamp::stamp);
        let need = if !footing.has_base && has_changed { Need::Base } else { Need::Commits };
        drop(file);
        if has_changed || look == Look::ToWrite {
            self.fetch_bases(std::slice::from_ref(entry), need);
        }
    }

    /// The same for the file at a path, if it is in the table.
    pub fn prepare_at(&self, path: &Path, look: Look) {
        if let Some(entry) = self.files.get(path) {
            self.prepare(&entry, look);
        }
    }

    /// Fetches what some files need of git, in as few runs as can be.
    pub fn fetch_bases(&self, files: &[Arc<File>], need: Need) {
        let mut wanted = BTreeMap::<(PathBuf, String), (Arc<Checkout>, Vec<(PathBuf, Encoding)>)>::new();
        for entry in files {
            let Some(footing) = entry.lock().and_then(|file| file.footing.clone()) else { continue };
            let Ok((head, stops)) = footing.checkout.route(&footing.head) else { continue };
            let Some(file) = entry.lock() else { continue };
            for commit in due(&file, &footing, &head, &stops, need).into_iter().filter_map(|(commit, _)| commit) {
                let key = (footing.checkout.repository.top().to_owned(), commit.0);
                let (_, paths) = wanted.entry(key).or_insert_with(|| (footing.checkout.clone(), Vec::new()));
                paths.push((file.path().to_path_buf(), file.history.head().encoding()));
            }
        }
        for ((_, commit), (checkout, paths)) in wanted {
            // Each file asks again for what it lacks, and reports the failure.
            drop(self.fetch_committed(&checkout, &CommitId(commit), &paths));
        }
    }

    /// The files with work beneath a folder. What they need of git has been fetched in as few runs as can be.
    pub fn files_with_work(&self, folder: &Path) -> Vec<Arc<File>> {
        let files = self.find_work(folder);
        self.fetch_bases(&files, Need::Base);
        self.follow_origins(&files);
        files
    }

    /// Those that may concern one agent, which need not wait for the thousands that a switch of branch can rewrite.
    pub fn files_concerning(&self, agent: &str, folder: &Path) -> Vec<Arc<File>> {
        let mut files = self.find_work(folder);
        let is_wanted = |file: LockedFile| file.history.work().is_some_and(|work| work.may_concern(agent));
        files.retain(|entry| entry.lock().is_some_and(is_wanted));
        self.fetch_bases(&files, Need::Commits);
        files
    }

    fn find_work(&self, folder: &Path) -> Vec<Arc<File>> {
        self.carry_all_work(folder);
        self.files.with_work(folder)
    }

    /// Lets go of the work that is committed, and of the lost work of the agents that `is_over` picks.
    pub fn release_work(&self, file: &mut LockedFile, is_over: impl Fn(&str) -> bool) {
        if file.history.work().is_some() {
            // A file that is half-written stays as it was last seen whole.
            let _ = self.refresh(file, Look::ForNews);
            self.try_to_follow_head(file, Need::Commits);
            file.history.release_work(is_over);
            if file.history.work().is_none() {
                self.give_up_following(file);
            }
            self.note_work(file);
            self.mark_unsaved(file);
        }
    }

    /// A file as HEAD has it, if it is in a git checkout.
    pub fn at_head(&self, path: &Path, encoding: Encoding) -> Result<Option<Arc<Text>>, GitError> {
        let Some(checkout) = self.checkout(path) else { return Ok(None) };
        self.committed(&checkout, checkout.head()?.commit.as_ref(), path, encoding).map(Some)
    }

    /// The agents that have work beneath a folder.
    pub fn agents_with_work(&self, folder: &Path) -> BTreeSet<Arc<str>> {
        let files = self.files.with_work(folder);
        let mut agents: BTreeSet<_> =
            files.iter().filter_map(File::lock).flat_map(|file| file.history.agents_with_work()).collect();
        agents.extend(self.wholes.lock().under(folder).filter_map(|(_, whole)| whole.now.by.clone()));
        agents
    }

    pub fn is_at_work(&self, name: &str) -> bool {
        self.agents.get(name).is_some_and(|agent| {
            !agent.presence.lock().has_left && self.clock.since(agent.session.lock().active) < AT_WORK_FOR
        })
    }

    /// Has an agent that returns follow the files in which it left work, so that it hears if that is lost.
    pub fn resume_work(&self, agent: &Arc<Agent>, root: &Path, resume: Resume) {
        for mut file in self.files.with_work(root).iter().filter_map(File::lock) {
            self.resume_in(&mut file, agent, resume);
        }
    }

    pub fn resume_in(&self, file: &mut LockedFile, agent: &Arc<Agent>, resume: Resume) {
        if file.history.has_work_of(&agent.name) && !file.ledgers.contains_key(&agent.name) {
            self.with_ledger(file, agent, |history, ledger| resume(ledger, history, &agent.name));
            agent.alert(file.path());
        }
    }
}
