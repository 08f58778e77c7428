//! Gathering what an agent is told at the head of its reply.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{self as engine, Author, Budget};
use readledger_proto::notice::{Branch, Changed, Deleted, More, Moved, Notice};

use super::call::AgentCall;
use super::paths::Target;
use super::{Refusable, wire};
use crate::state::{Claim, File, LockedFile, PathKey, Tracked};
use crate::tracker::{Look, Refreshed, wire_author};

/// How long a reply waits for a file that another request is using. If that is too short, the news comes next time.
const PATIENCE: Duration = Duration::from_millis(20);
const PATIENCE_OF_SWEEP: Duration = Duration::from_secs(1);
/// A file is announced only if at least this much room is left.
const LEAST_ROOM: usize = 500;
/// However many files are waiting, each may take this much.
const FAIR_SHARE: usize = 1000;
/// The words around the path and authors in the first line of a notice.
const HEADING: usize = 14;
/// The most that the words of any other line take.
const WORDING: usize = 50;
const MAX_AUTHORS: usize = 4;
/// This many files always fit.
const FEW: usize = 3;

/// Whether a file has only lines left over from an earlier notice, and when the agent last heard of it.
type Rank = (bool, engine::Call);

impl AgentCall<'_> {
    /// All that `changes` does. Its answer may be "No changes", so it takes no file on the watcher's word.
    pub fn sweep(&mut self) -> Refusable<()> {
        self.is_sweep = true;
        self.check_too(self.agent.all_files());
        Ok(())
    }

    /// The same for a hook, which says nothing if it finds nothing. Its cost does not grow with the ledger.
    pub fn quick_sweep(&mut self) -> Refusable<()> {
        self.is_sweep = true;
        self.sweep_on();
        Ok(())
    }

    fn sweep_on(&self) {
        let next = self.agent.sweep.lock().advance(&self.agent.files.lock(), self.daemon.clock.now());
        self.check_too(next);
    }

    fn check_too(&self, paths: Vec<PathKey>) {
        self.agent.pending.lock().extend(paths.into_iter().filter(|path| self.guard.workspace.holds(path)));
    }

    /// Lets go of a file that the request names, taking its notice.
    pub fn close(&mut self, target: &Target, mut file: LockedFile) {
        self.touched.push(target.path.clone());
        if !self.is_dry_run && self.has_news(&file) && self.notice_room.bytes >= LEAST_ROOM {
            self.announce(target, &mut file, usize::MAX);
        }
    }

    fn has_news(&self, file: &Tracked) -> bool {
        let ledger = file.ledgers.get(&self.agent.name);
        ledger.is_some_and(|ledger| ledger.has_news(&file.history) || (self.is_sweep && ledger.is_owed_lines()))
    }

    /// For an outcome that could fill the reply: sets room aside if other files have news, or a claim may be touched.
    pub fn expect_notices(&mut self) {
        let root = &self.guard.workspace.root;
        let is_near = |claim: &Claim| claim.path.starts_with(root) || root.starts_with(&claim.path);
        if self.daemon.claims.any(self.daemon.clock.now(), |claim| claim.agent != self.agent.name && is_near(claim))
            || self.agent.forgotten.lock().may_have_news()
            || !self.waiting().is_empty()
        {
            self.make_room_for_notices();
        }
    }

    /// Every notice of the reply.
    pub fn notices(&mut self) -> Vec<Notice> {
        if self.is_dry_run {
            return Vec::new();
        }
        if !self.is_sweep && self.agent.sweep.lock().is_due(self.daemon.clock.now()) {
            self.sweep_on();
        }
        let (claims, waiting, mut left_out) = (self.claims(), self.waiting(), 0);
        self.make_room_for_notices();
        let forgotten = self.forgotten_notices();
        for (n, (target, file)) in waiting.iter().enumerate() {
            let share = FAIR_SHARE.max(self.notice_room.bytes / (waiting.len() - n));
            let may_announce = !self.has_visited(file) && self.notice_room.bytes >= LEAST_ROOM;
            match may_announce.then(|| file.try_lock(PATIENCE)).flatten() {
                Some(mut file) => self.announce(target, &mut file, share),
                None => left_out += 1,
            }
        }
        // A file's new name comes before any news under that name.
        self.notices.sort_by_key(|notice| !matches!(notice, Notice::Moved(_)));
        let branch = self.branch().map(Notice::Branch);
        let more = (left_out > 0).then(|| Notice::More(More::new(left_out)));
        branch.into_iter().chain(std::mem::take(&mut self.notices)).chain(forgotten).chain(more).chain(claims).collect()
    }

    /// The files that have news, in order. They stay pending until they have none.
    fn waiting(&self) -> Vec<(Target, Arc<File>)> {
        let paths = self.agent.pending.lock().extract_if(.., |path| self.guard.workspace.holds(path)).collect();
        let mut waiting = self.with_news(paths);
        // If not all can fit, no busy file may keep another waiting for ever.
        let is_crowded = waiting.len() > FEW;
        waiting.sort_by_cached_key(|(rank, target, _)| (rank.0, is_crowded.then_some(rank.1), target.path.clone()));
        waiting.into_iter().map(|(_, target, file)| (target, file)).collect()
    }

    fn with_news(&self, paths: Vec<PathKey>) -> Vec<(Rank, Target, Arc<File>)> {
        let mut waiting = Vec::new();
        let mut patience = if self.is_sweep { PATIENCE_OF_SWEEP } else { PATIENCE };
        for entry in paths.iter().filter_map(|path| self.daemon.files.get(path)) {
            let Some(mut file) = entry.try_lock(patience) else {
                patience /= 2;
                self.agent.alert(&entry.path);
                continue;
            };
            // What the outcome shows of a file must not be older than the notice above it.
            let is_current =
                self.has_visited(&entry) || self.daemon.refresh(&mut file, Look::ForNews) == Refreshed::Current;
            let Some(ledger) = file.ledgers.get(&self.agent.name) else { continue };
            let has_news = self.has_news(&file);
            if has_news && is_current {
                let rank = (!ledger.has_news(&file.history), ledger.last_visit());
                waiting.extend(self.guard.admit(&entry.path).map(|target| (rank, target, entry.clone())));
            }
            if has_news || ledger.is_owed_lines() || entry.watch.needs_look() {
                self.agent.alert(&entry.path);
            }
        }
        waiting
    }

    fn announce(&mut self, target: &Target, file: &mut LockedFile, share: usize) {
        let mut room = self.notice_room;
        // Some of the wording is only known afterwards, and may overdraw the room by a few hundred bytes once.
        let path = wire::path_bytes(&target.shown);
        room.bytes = room.bytes.saturating_sub(path + HEADING);
        let name = |author: &Author| if let Author::Agent(name) = author { wire::text_bytes(name) + 5 } else { 20 };
        let (notice, words) = match self.visit(file, |visit, _| room.share(share, |room| visit.notice(room))) {
            None => return,
            Some(engine::Notice::Gone(author)) => {
                let notice = self.departure(target, file, &author);
                let to = if let Notice::Moved(moved) = &notice { wire::path_bytes(&moved.to) } else { 0 };
                (notice, name(&author) + to)
            }
            Some(engine::Notice::Changed(engine::Changed {
                authors,
                formatting_only,
                overwritten,
                excerpt,
                rest,
                ..
            })) => {
                let authors = &authors[authors.len().saturating_sub(MAX_AUTHORS)..];
                let words = authors.iter().map(name).sum::<usize>()
                    + usize::from(formatting_only) * " (formatting only)".len()
                    + usize::from(overwritten) * (path + 2 * WORDING)
                    + usize::from(rest.is_some()) * 2 * WORDING;
                let (excerpt, by) = (wire::excerpt(&target.shown, &excerpt), authors.iter().map(wire_author).collect());
                (Notice::Changed(Changed::new(excerpt, by, formatting_only, overwritten, rest.map(wire::range))), words)
            }
        };
        self.notice_room = Budget { bytes: room.bytes.saturating_sub(words), lines: room.lines.saturating_sub(3) };
        self.notices.push(notice);
    }

    fn departure(&self, target: &Target, file: &LockedFile, author: &Author) -> Notice {
        let (from, by) = (target.shown.clone(), wire_author(author));
        match self.carry_ledger(file) {
            Some(to) => Notice::Moved(Moved::new(from, to.shown, by)),
            None => Notice::Deleted(Deleted::new(from, by)),
        }
    }

    /// Carries ledgers over to where their files were moved, ahead of the call: the agent may have moved them itself,
    /// and now use its ids under the new name.
    pub fn follow_moves(&self) {
        let pending: Vec<PathKey> =
            self.agent.pending.lock().iter().filter(|path| self.guard.workspace.holds(path)).cloned().collect();
        for entry in pending.iter().filter_map(|path| self.daemon.files.get(path)) {
            let was_renamed = entry.watch.rename().is_some();
            let Some(mut file) = entry.try_lock(if was_renamed { PATIENCE } else { Duration::ZERO }) else { continue };
            if was_renamed {
                // One that is being written has not gone anywhere.
                let _ = self.daemon.refresh(&mut file, Look::ForNews);
            }
            if file.moved_to().is_some() && self.has_news(&file) && self.guard.admit(&entry.path).is_some() {
                self.carry_ledger(&file);
            }
        }
    }

    /// Where a file that is gone is now, if it was moved. The agent's ledger goes with it.
    fn carry_ledger(&self, file: &LockedFile) -> Option<Target> {
        let to = self.guard.admit(&self.daemon.follow_move(file.moved_to()?)?)?;
        // Waiting for a second lock out of path order could deadlock, and the agent can do without its old ledger.
        let arrival = self.daemon.files.entry(&to.path, &self.guard.workspace);
        if let Some(mut there) = arrival.try_lock(PATIENCE)
            && !there.ledgers.get(&self.agent.name).is_some_and(|ledger| ledger.is_acquainted())
            && let Some(source) = file.ledgers.get(&self.agent.name)
            && self.daemon.refresh(&mut there, Look::ForNews) == Refreshed::Current
        {
            let reader = self.reader(None);
            self.daemon.with_ledger(&mut there, &self.agent, |history, ledger| {
                ledger.inherit(history, source, &file.history, &reader);
            });
            self.agent.forgotten.lock().follow_move(file.path(), &to.path);
            self.agent.alert(&arrival.path);
        }
        Some(to)
    }

    fn branch(&mut self) -> Option<Branch> {
        let workspace = &self.guard.workspace;
        // The head of a linked worktree lies outside the root, where it is not watched.
        if self.is_sweep || !self.notices.is_empty() || workspace.may_have_switched() {
            self.daemon.check_branch(workspace);
        }
        let now = workspace.branch()?;
        let before = self.agent.session.lock().branch_in(&workspace.root, || None).replace(now.clone())?;
        self.switched_from = Some(before).filter(|before| *before != now);
        self.switched_from.clone().map(|before| Branch::new(before, now))
    }

    fn claims(&mut self) -> Vec<Notice> {
        let touches = |claimed: &Path| self.touched.iter().any(|path| path.starts_with(claimed));
        let now = self.daemon.clock.now();
        let claims = self.daemon.claims.in_force(now, |claim| claim.agent != self.agent.name && touches(&claim.path));
        let claims = claims.iter().filter_map(|claim| claim.seen_from(&self.guard.workspace.root, now));
        // They come out of whatever the outcome left over, or else out of the room for notices.
        let fit = claims.filter(|claim| {
            let bytes =
                wire::path_bytes(&claim.path) + wire::text_bytes(&claim.by) + wire::text_bytes(&claim.note) + WORDING;
            self.room.take(bytes) || self.notice_room.take(bytes)
        });
        fit.map(Notice::Claimed).collect()
    }
}
