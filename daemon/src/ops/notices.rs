//! Gathering what an agent is told at the head of its reply.

use std::sync::Arc;
use std::time::Duration;

use readledger_engine::{self as engine, Author, Budget, LossNotice};
use readledger_proto::notice::{Branch, Changed, Deleted, More, Moved, NoLines, Notice};
use readledger_proto::reply::Excerpt;
use readledger_wording::size;

use super::call::AgentCall;
use super::paths::Target;
use super::{Refusable, wire};
use crate::state::{Claim, File, LockedFile, PathKey, Tracked, Unreadable};
use crate::tracker::{Look, Need, Refreshed, wire_author};

/// How long a reply waits for a file that another request is using. If that is too short, the news comes next time.
const PATIENCE: Duration = Duration::from_millis(20);
const PATIENCE_OF_SWEEP: Duration = Duration::from_secs(1);
/// A notice has lines only if at least this much room is left.
const LEAST_ROOM_FOR_LINES: usize = 500;
/// However many files are waiting, each that has lines may take this much.
const FAIR_SHARE: usize = 1000;
/// With news of more files than this, lines that do not fit are left to a read and not to later notices.
const CROWD: usize = 8;

/// What a file's news matters to the agent. The greatest comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    has_loss: bool,
    /// It is more than lines left over from an earlier notice.
    is_new: bool,
    /// The file has work of the agent's own.
    has_own_work: bool,
    last_used: engine::Call,
}

/// A file with news.
struct Waiting {
    weight: Weight,
    target: Target,
    file: Arc<File>,
}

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
        // Some room stays, for a loss in another file.
        let share = self.notice_room.bytes.saturating_sub(LEAST_ROOM_FOR_LINES);
        if !self.is_dry_run && self.has_news(&file) && share >= LEAST_ROOM_FOR_LINES {
            self.announce(target, &mut file, share, false);
        }
    }

    pub(super) fn has_news(&self, file: &Tracked) -> bool {
        // What could not be read is reported as forgotten, not as it last was.
        if let Some(Unreadable::Io(_)) = file.unreadable {
            return false;
        }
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
        let (claims, waiting) = (self.claims(), self.waiting());
        self.carry_departed_work();
        self.make_room_for_notices();
        let forgotten = self.forgotten_notices();
        let left_out = self.announce_all(&waiting);
        // A file's new name comes before any news under that name.
        self.notices.sort_by_key(|notice| !matches!(notice, Notice::Moved(_)));
        let (branch, commit) = (self.branch().map(Notice::Branch), self.commit_notices().unwrap_or_default());
        let more = (left_out > 0).then(|| Notice::More(More::new(left_out)));
        let letters = self.id_letters();
        let files = std::mem::take(&mut self.notices).into_iter().chain(forgotten).chain(more);
        let files = self.lost_whole_notices().into_iter().chain(files).chain(self.offer_notice());
        branch.into_iter().chain(commit).chain(files).chain(claims).chain(letters).collect()
    }

    /// Gives the first files their lines and the rest their names, and counts those for which even that has no room.
    fn announce_all(&mut self, waiting: &[Waiting]) -> u32 {
        let mut for_lines = self.notice_room.bytes;
        if self.is_sweep {
            // There is no outcome, so names may fill the reply.
            self.notice_room.bytes += std::mem::take(&mut self.room.bytes);
            self.notice_room.lines += std::mem::take(&mut self.room.lines);
        }
        let mut forecast = self.meter.clone();
        let names: Vec<usize> = waiting.iter().map(|one| forecast.add(&bare_notice(&one.target))).collect();
        let (mut for_names, mut left_out) = (names.iter().sum::<usize>(), 0);
        for (n, Waiting { weight, target, file }) in waiting.iter().enumerate() {
            for_names -= names[n];
            let room = self.notice_room.bytes;
            let spare =
                room.saturating_sub(for_names).max(if n == 0 { room.min(FAIR_SHARE) } else { 0 }).min(for_lines);
            let share = match spare {
                LEAST_ROOM_FOR_LINES.. => spare.min(FAIR_SHARE.max(spare / (waiting.len() - n))),
                _ => 0,
            };
            let is_crowd = waiting.len() > CROWD;
            let fits = share > 0 || (room >= names[n] && (weight.is_new || is_crowd));
            match (fits && !self.has_visited(file)).then(|| file.try_lock(PATIENCE)).flatten() {
                Some(mut file) => self.announce(target, &mut file, share, is_crowd),
                None => left_out += 1,
            }
            for_lines = for_lines.saturating_sub(room - self.notice_room.bytes);
        }
        left_out
    }

    /// The files that have news, in order. They stay pending until they have none.
    fn waiting(&self) -> Vec<Waiting> {
        let paths = self.agent.pending.lock().extract_if(.., |path| self.guard.workspace.holds(path)).collect();
        let mut waiting = self.with_news(paths);
        waiting.sort_by(|a, b| b.weight.cmp(&a.weight));
        waiting
    }

    fn with_news(&self, paths: Vec<PathKey>) -> Vec<Waiting> {
        let mut waiting = Vec::new();
        let mut patience = if self.is_sweep { PATIENCE_OF_SWEEP } else { PATIENCE };
        for entry in paths.iter().filter_map(|path| self.daemon.files.get(path)) {
            self.daemon.prepare(&entry, Look::ForNews);
            let Some(mut file) = entry.try_lock(patience) else {
                patience /= 2;
                self.agent.alert(&entry.path);
                continue;
            };
            // What the outcome shows of a file must not be older than the notice above it.
            let is_current =
                self.has_visited(&entry) || self.daemon.refresh(&mut file, Look::ForNews) == Refreshed::Current;
            let has_news = self.has_news(&file);
            if has_news {
                // Git writes the files before it moves HEAD, so only now may a change turn out to be a loss.
                self.daemon.try_to_follow_head(&mut file, Need::Commits);
            }
            let Some(ledger) = file.ledgers.get(&self.agent.name) else { continue };
            if has_news && is_current {
                let (is_new, name) = (ledger.has_news(&file.history), &self.agent.name);
                let has_own_work = file.history.has_work_of(name);
                let has_loss = ledger.has_untold_loss(&file.history, name);
                let weight = Weight { has_loss, is_new, has_own_work, last_used: ledger.last_visit() };
                waiting.extend(self.guard.admit(&entry.path).map(|target| Waiting {
                    weight,
                    target,
                    file: entry.clone(),
                }));
            }
            if has_news || ledger.is_owed_lines() || entry.watch.needs_look() {
                self.agent.alert(&entry.path);
            }
        }
        waiting
    }

    /// Takes a file's notice, with up to `share` bytes of lines.
    fn announce(&mut self, target: &Target, file: &mut LockedFile, share: usize, is_crowd: bool) {
        // Its work may only seem lost, which the next request finds out.
        self.daemon.carry_work(file);
        if self.daemon.is_astray(file) {
            return self.daemon.note_if_vanished(file);
        }
        let heading = size::notices(&[bare_notice(target)]);
        let mut room = Budget { bytes: share.saturating_sub(heading), ..self.notice_room };
        let is_sweep = self.is_sweep;
        let taken = self.visit(file, |visit, _| {
            let notice = visit.notice(is_sweep, &mut room);
            if is_crowd {
                visit.owe_no_lines();
            }
            notice
        });
        let notice = match taken {
            None => return,
            Some(engine::Notice::Gone(author, loss)) => self.departure(target, file, &author, loss),
            Some(engine::Notice::Changed(changed)) => {
                let mut changed = wire::changed(&target.shown, &changed);
                if share == 0 && is_crowd {
                    (changed.rest, changed.places, changed.unshown) = (None, Vec::new(), None);
                    changed.no_lines.take_if(|why| *why != NoLines::NotText);
                }
                // Some wording is only known now. A loss and the authors may overdraw the room, but places may not.
                if size::notices(&[Notice::Changed(changed.clone())]) > self.notice_room.bytes {
                    (changed.places, changed.unshown) = (Vec::new(), None);
                }
                Notice::Changed(changed)
            }
        };
        if file.self_made == Some(file.history.rev()) && self.only_repeats_own_command(&notice) {
            return;
        }
        let bytes = self.notice_room.bytes.saturating_sub(self.meter.add(&notice));
        self.notice_room = Budget { bytes, lines: room.lines.saturating_sub(if share == 0 { 1 } else { 3 }) };
        self.notices.push(notice);
    }

    fn departure(&self, target: &Target, file: &mut LockedFile, author: &Author, loss: Option<LossNotice>) -> Notice {
        let (from, by) = (target.shown.clone(), wire_author(author));
        let has_loss = |file: &Tracked| file.history.has_loss(&self.agent.name, |_| true);
        let (had_loss, to) = (has_loss(file), self.carry_ledger(file));
        // Work that has gone along with the file, or has just come back with it, is not lost.
        let loss = loss.filter(|_| has_loss(file) || (!had_loss && to.is_none()));
        if let (Some(to), None) = (to, &loss) {
            return Notice::Moved(Moved::new(from, to.shown, by));
        }
        let mut deleted = Deleted::new(from, by);
        (deleted.loss, deleted.taken_by) = wire::loss(loss.as_ref());
        Notice::Deleted(deleted)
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
}

/// The least that can be said of a file, to measure it by.
fn bare_notice(target: &Target) -> Notice {
    let nothing = Excerpt::new(target.shown.clone(), Vec::new(), Vec::new());
    Notice::Changed(Changed::new(nothing, vec![wire_author(&Author::Outside)], false, false, None))
}
