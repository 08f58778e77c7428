//! Gathering what an agent is told at the head of its reply.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use readledger_engine::{self as engine, Author};
use readledger_proto::notice::{Branch, Changed, Deleted, More, Moved, Notice};

use super::call::Turn;
use super::paths::Target;
use super::{Refusable, wire};
use crate::state::{FileRef, Look, Refreshed, Tracked, wire_author};

/// How often all of an agent's files are checked against their stamps, for what the watcher cannot see.
const SWEEP_EVERY: Duration = Duration::from_secs(30);
/// How long a reply waits for a file that another request is using. If that is too short, the news comes next time.
const PATIENCE: Duration = Duration::from_millis(20);
const PATIENCE_OF_SWEEP: Duration = Duration::from_secs(1);
/// A file is announced only if at least this much room is left.
const LEAST_ROOM: usize = 500;
/// However many files are waiting, each may take this much.
const FAIR_SHARE: usize = 1000;
/// The words of a notice around its path and authors, and of each line that may follow it.
const WORDING: usize = 50;
const MAX_AUTHORS: usize = 4;
/// Looking at more files than this is slow.
const MANY: usize = 8;
/// How many entries of new folders are looked through for a file that went missing.
const MAX_ENTRIES: usize = 2000;

impl Turn<'_> {
    /// All that `changes` does.
    pub fn sweep(&mut self) -> Refusable<()> {
        self.is_sweep = true;
        Ok(())
    }

    /// Notes that the request names a file, and takes its notice. Call it last, before letting go of the lock.
    pub fn leave(&mut self, target: &Target, file: &FileRef, tracked: &mut Tracked) {
        self.touched.push(target.path.clone());
        if !self.is_rehearsal && self.has_news(tracked) && self.notice_room.bytes >= LEAST_ROOM {
            self.announce(target, file, tracked, usize::MAX);
        }
    }

    fn has_news(&self, tracked: &Tracked) -> bool {
        let ledger = tracked.ledgers.get(&self.agent.name);
        ledger.is_some_and(|ledger| ledger.has_news(&tracked.history) || (self.is_sweep && ledger.is_owed_lines()))
    }

    /// For an outcome that could fill the reply: sets room aside if other files have news.
    pub fn expect_notices(&mut self) {
        if !self.waiting().is_empty() {
            self.make_room_for_notices();
        }
    }

    /// Every notice of the reply.
    pub fn notices(&mut self) -> Vec<Notice> {
        if self.is_rehearsal {
            return Vec::new();
        }
        let (claims, waiting, mut left_out) = (self.claims(), self.waiting(), 0);
        self.make_room_for_notices();
        for (n, (target, file)) in waiting.iter().enumerate() {
            let share = FAIR_SHARE.max(self.notice_room.bytes / (waiting.len() - n));
            let may_announce = !self.has_visited(file) && self.notice_room.bytes >= LEAST_ROOM;
            match may_announce.then(|| file.try_lock(PATIENCE)).flatten() {
                Some(mut tracked) => self.announce(target, file, &mut tracked, share),
                None => left_out += 1,
            }
        }
        let branch = self.branch().map(Notice::Branch);
        let more = (left_out > 0).then(|| Notice::More(More::new(left_out)));
        branch.into_iter().chain(std::mem::take(&mut self.notices)).chain(more).chain(claims).collect()
    }

    /// The files that have news, in order. They stay pending until they have none.
    fn waiting(&self) -> Vec<(Target, FileRef)> {
        let mut files: Vec<FileRef> = std::mem::take(&mut *self.agent.pending.lock()).into_iter().collect();
        if self.is_sweep || self.agent.swept.lock().elapsed() > SWEEP_EVERY {
            *self.agent.swept.lock() = Instant::now();
            files = self.agent.all_files();
        }
        if files.is_empty() {
            return Vec::new();
        }
        files.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        crate::slow_if(files.len() > MANY || self.guard.workspace.is_remote, || self.with_news(files))
    }

    fn with_news(&self, files: Vec<FileRef>) -> Vec<(Target, FileRef)> {
        let (mut waiting, mut again) = (Vec::new(), Vec::new());
        let mut patience = if self.is_sweep { PATIENCE_OF_SWEEP } else { PATIENCE };
        for file in files {
            let Some(target) = self.guard.admit(&file.path) else {
                again.push(file);
                continue;
            };
            let Some(mut tracked) = file.try_lock(patience) else {
                patience /= 2;
                again.extend((self.daemon.files.get(&file.path).as_ref() == Some(&file)).then_some(file));
                continue;
            };
            // What the outcome shows of a file must not be older than the notice above it.
            let is_slow = self.daemon.is_slow(&tracked) && file.suspect.load(SeqCst);
            let refresh = || self.daemon.refresh(&file, &mut tracked, Look::Passing);
            let is_current = self.has_visited(&file) || crate::slow_if(is_slow, refresh) == Refreshed::Current;
            let has_news = self.has_news(&tracked);
            if has_news && is_current {
                waiting.push((target, file.clone()));
            }
            again.extend((has_news || file.suspect.load(SeqCst) || !file.armed.load(SeqCst)).then_some(file));
        }
        self.agent.pending.lock().extend(again);
        waiting
    }

    fn announce(&mut self, target: &Target, file: &FileRef, tracked: &mut Tracked, share: usize) {
        let mut room = self.notice_room;
        // Some of the wording is only known afterwards, and may overdraw the room by a few hundred bytes once.
        room.bytes = room.bytes.saturating_sub(wire::path_bytes(&target.shown) + WORDING);
        let notice = self.visit(file, tracked, |visit, _| room.share(share, |room| visit.notice(room)));
        let notice = match notice {
            None => return,
            Some(engine::Notice::Gone(author)) => self.departure(target, file, tracked, &author),
            Some(engine::Notice::Changed(changed)) => {
                let authors = &changed.authors[changed.authors.len().saturating_sub(MAX_AUTHORS)..];
                let names =
                    authors.iter().map(|author| if let Author::Agent(name) = author { name.len() + 5 } else { 20 });
                let extra = usize::from(changed.rest.is_some()) + usize::from(changed.overwritten) * 3;
                room.bytes = room
                    .bytes
                    .saturating_sub(names.sum::<usize>() + extra * (WORDING + wire::path_bytes(&target.shown) / 3));
                let (excerpt, by) =
                    (wire::excerpt(&target.shown, &changed.excerpt), authors.iter().map(wire_author).collect());
                Notice::Changed(Changed::new(
                    excerpt,
                    by,
                    changed.formatting_only,
                    changed.overwritten,
                    changed.rest.map(wire::range),
                ))
            }
        };
        room.lines = room.lines.saturating_sub(3);
        self.notice_room = room;
        if let Notice::Moved(moved) = &notice {
            self.notice_room.bytes = room.bytes.saturating_sub(wire::path_bytes(&moved.to));
        }
        self.notices.push(notice);
    }

    fn departure(&mut self, target: &Target, file: &FileRef, tracked: &Tracked, author: &Author) -> Notice {
        let hint = file.moved.lock().clone().filter(|to| to.is_file());
        let arrived =
            hint.or_else(|| crate::slow(|| self.find_in_new_folders(tracked))).and_then(|to| self.guard.admit(&to));
        let Some(to) = arrived else { return Notice::Deleted(Deleted::new(target.shown.clone(), wire_author(author))) };
        // Waiting for a second lock out of path order could deadlock, and the agent can do without its old ledger.
        let arrival = self.daemon.files.entry(&to.path, &self.guard.workspace);
        if let Some(mut there) = arrival.try_lock(PATIENCE)
            && let Some(source) = tracked.ledgers.get(&self.agent.name)
            && crate::slow(|| self.daemon.refresh(&arrival, &mut there, Look::Passing)) == Refreshed::Current
        {
            let reader = self.reader(Some(self.moment()));
            let (history, ledger) = self.ledger(&arrival, &mut there);
            crate::slow(|| ledger.inherit(history, source, &tracked.history, &reader));
            self.agent.pending.lock().insert(arrival);
        }
        Notice::Moved(Moved::new(target.shown.clone(), to.shown, wire_author(author)))
    }

    /// Looks for the inode of a missing file. Its size and time must match too, since inodes are reused at once.
    fn find_in_new_folders(&self, tracked: &Tracked) -> Option<PathBuf> {
        let (stamp, _) = tracked.stamp?;
        let is_it = |path: &Path| {
            let same = |found: std::fs::Metadata| {
                i128::from(found.mtime()) * 1_000_000_000 + i128::from(found.mtime_nsec()) == stamp.mtime
                    && found.len() == stamp.size
            };
            path.symlink_metadata().is_ok_and(same)
        };
        let folders =
            self.daemon.inbox.new_folders().into_iter().filter(|folder| folder.starts_with(&self.guard.workspace.root));
        let entries = folders.flat_map(|folder| super::search::walker(&folder).build().flatten()).take(MAX_ENTRIES);
        entries
            .filter(|entry| entry.ino() == Some(stamp.inode))
            .map(ignore::DirEntry::into_path)
            .find(|path| is_it(path))
    }

    fn branch(&self) -> Option<Branch> {
        let workspace = &self.guard.workspace;
        // The head of a linked worktree lies outside the root, where it is not watched.
        if self.is_sweep || !self.notices.is_empty() || workspace.may_have_switched.load(SeqCst) {
            self.daemon.check_branch(workspace);
        }
        let now = workspace.branch()?;
        let before = self.agent.mind.lock().branch_in(&workspace.root, || None).replace(now.clone())?;
        (before != now).then(|| Branch::new(before, now))
    }

    fn claims(&mut self) -> Vec<Notice> {
        let touches = |claimed: &Path| self.touched.iter().any(|path| path.starts_with(claimed));
        let claims = self.daemon.claims.in_force(|claim| claim.agent != self.agent.name && touches(&claim.path));
        let claims = claims.iter().filter_map(|claim| claim.seen_from(&self.guard.workspace.root));
        // They come out of whatever the outcome left over, or else out of the room for notices.
        let fit = claims.filter(|claim| {
            let bytes = wire::path_bytes(&claim.path) + claim.by.len() + claim.note.escape_debug().count() + WORDING;
            self.room.take(bytes) || self.notice_room.take(bytes)
        });
        fit.map(Notice::Claimed).collect()
    }
}
