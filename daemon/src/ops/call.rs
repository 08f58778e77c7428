//! One request by one agent, from its identity to its reply.

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use readledger_engine::{Budget, Checkpoint, History, Ledger, Moment, Reader, Visit};
use readledger_proto::notice::Notice;
use readledger_proto::refusal::Code;
use readledger_proto::request::Caller;

use super::Refusable;
use super::paths::{Guard, Target};
use super::wire::refuse;
use crate::disk::{self, Stamp};
use crate::state::{Agent, Daemon, FileRef, Held, Look, MAX_AGENTS, Mind, Refreshed, Tracked, now};

/// Under 24 KB and 2,000 lines, with a margin for a refusal's message and for the one-line notices.
const REPLY: Budget = Budget { bytes: 23_000, lines: 1950 };
/// The part of that which notices take, when there are any.
const NOTICES: Budget = Budget { bytes: 4000, lines: 300 };
const MAX_NAME_BYTES: usize = 200;
const LARGE_FILE: usize = 4 << 20;
/// How long a read waits for a file that is being rewritten.
const READ_PATIENCE: Duration = Duration::from_millis(600);

pub struct Turn<'a> {
    pub daemon: &'a Daemon,
    pub caller: &'a Caller,
    pub agent: Arc<Agent>,
    pub guard: Guard<'a>,
    /// The room that is left for the outcome.
    pub room: Budget,
    pub(super) notice_room: Budget,
    has_notice_room: bool,
    pub(super) notices: Vec<Notice>,
    /// The files whose ledger this call has moved, each as it was before.
    pub(super) visited: Vec<(FileRef, Checkpoint)>,
    /// The paths that it has touched, for claims.
    pub(super) touched: Vec<std::path::PathBuf>,
    /// The branch that the agent knew, if this reply names another.
    pub(super) switched_from: Option<String>,
    /// Check every file of the ledger, and deliver what earlier notices left out.
    pub(super) is_sweep: bool,
    /// A dry run is for a person, so nothing in it counts as shown.
    pub is_rehearsal: bool,
    /// A call that shows nothing does not count as one.
    moment: OnceCell<Moment>,
}

impl<'a> Turn<'a> {
    pub fn begin(daemon: &'a Daemon, caller: &'a Caller) -> Refusable<Self> {
        let too_long = |text: &str| text.len() > MAX_NAME_BYTES;
        if caller.agent.is_empty() || too_long(&caller.agent) || caller.call.as_deref().is_some_and(too_long) {
            return Err(refuse(
                Code::INVALID_REQUEST,
                format!("an agent's name and a call's id must have 1 to {MAX_NAME_BYTES} bytes."),
            ));
        }
        let guard = Guard::new(daemon, caller.root.as_path(), &caller.deny)?;
        let agent = daemon.agents.get(&caller.agent).or_else(|| crate::slow(|| admit(daemon, &caller.agent)));
        let agent =
            agent.ok_or_else(|| refuse(Code::OVER_LIMIT, format!("the daemon already serves {MAX_AGENTS} agents.")))?;
        let (mut mind, workspace) = (agent.mind.lock(), &guard.workspace);
        mind.active = now();
        if !mind.roots.iter().any(|(root, _)| root.as_os_str() == workspace.root.as_os_str()) {
            // A switch that came before the agent did is no news to it.
            MutexGuard::unlocked(&mut mind, || crate::slow(|| daemon.check_branch(workspace)));
            mind.branch_in(&workspace.root, || workspace.branch());
        }
        drop(mind);
        Ok(Self {
            daemon,
            caller,
            agent,
            guard,
            room: REPLY,
            notice_room: Budget { bytes: 0, lines: 0 },
            has_notice_room: false,
            notices: Vec::new(),
            visited: Vec::new(),
            touched: Vec::new(),
            switched_from: None,
            is_sweep: false,
            is_rehearsal: false,
            moment: OnceCell::new(),
        })
    }

    pub fn moment(&self) -> Moment {
        *self.moment.get_or_init(|| self.agent.mind.lock().begin_call(self.caller.call.as_deref()))
    }

    /// The agent as the engine sees it, at `moment` or else at its last call.
    pub fn reader(&self, moment: Option<Moment>) -> Reader {
        self.agent.reader(moment, self.caller.dedup.then_some(self.daemon.config.context_kib))
    }

    /// Takes the notices' room out of what the outcome has left, once.
    pub fn make_room_for_notices(&mut self) {
        if !std::mem::replace(&mut self.has_notice_room, true) {
            let Budget { bytes, lines } = self.room;
            self.notice_room = Budget { bytes: bytes.min(NOTICES.bytes), lines: lines.min(NOTICES.lines) };
            self.room = Budget { bytes: bytes - self.notice_room.bytes, lines: lines - self.notice_room.lines };
        }
    }

    /// Locks a file that the request names.
    pub fn lock(&self, target: &Target) -> (FileRef, Held) {
        let workspace = &self.guard.workspace;
        let (file, mut tracked) = self.daemon.files.lock(&target.path, workspace);
        tracked.used = now();
        if tracked.is_new {
            // Saving is also what drops an entry that no ledger came of.
            self.daemon.mark_dirty(&file, &mut tracked);
        }
        if !Arc::ptr_eq(&tracked.workspace, workspace) {
            tracked.workspace = workspace.clone();
            file.armed.store(false, SeqCst);
        }
        (file, tracked)
    }

    /// Holds back a large file that is not in memory yet, while eviction catches up. Call it with no file locked.
    pub fn await_memory(&self, target: &Target) {
        if self.daemon.files.get(&target.path).is_none()
            && let Ok(Some(Stamp { size, .. })) = disk::stamp(&target.path)
            && (LARGE_FILE..=self.daemon.config.max_file_bytes).contains(&(size as usize))
        {
            crate::slow(|| self.daemon.alarm.await_room(size as usize, self.daemon.config.memory_bytes));
        }
    }

    /// Locks a file and brings it up to what is on disk, waiting a little if it is being rewritten.
    pub fn open(&self, target: &Target) -> (FileRef, Held) {
        self.await_memory(target);
        let (began, mut look) = (Instant::now(), Look::Read);
        loop {
            let (file, mut tracked) = self.lock(target);
            if crate::slow_if(self.daemon.is_slow(&tracked), || self.daemon.refresh(&file, &mut tracked, look))
                == Refreshed::Current
            {
                return (file, tracked);
            }
            drop(tracked);
            crate::slow(|| pause(began));
            look = if began.elapsed() < READ_PATIENCE { Look::Read } else { Look::Impatient };
        }
    }

    /// The agent's ledger for a file, which will be saved again.
    pub fn ledger<'t>(&self, file: &FileRef, tracked: &'t mut Tracked) -> (&'t mut History, &'t mut Ledger) {
        if !tracked.ledgers.contains_key(&self.agent.name) {
            let ledger = Ledger::new(&mut tracked.history);
            file.add_reader(tracked, &self.agent, ledger);
        }
        self.daemon.mark_dirty(file, tracked);
        (&mut tracked.history, tracked.ledgers.get_mut(&self.agent.name).expect("it was just added"))
    }

    pub(super) fn has_visited(&self, file: &FileRef) -> bool {
        self.visited.iter().any(|(visited, _)| visited == file)
    }

    /// Runs `act` on the agent's view of a file, with the room that is left for the outcome.
    pub fn visit<T>(
        &mut self,
        file: &FileRef,
        tracked: &mut Tracked,
        act: impl FnOnce(&mut Visit, &mut Budget) -> T,
    ) -> T {
        if self.is_rehearsal {
            let own = tracked.ledgers.get(&self.agent.name).map(|ledger| (**ledger).clone());
            let mut copy = own.unwrap_or_else(|| Ledger::new(&mut tracked.history));
            let reader = self.reader(None);
            return act(&mut Visit::rehearse(&mut tracked.history, &mut copy, &reader), &mut self.room);
        }
        let (reader, is_slow) = (self.reader(Some(self.moment())), self.daemon.is_slow(tracked));
        let (history, ledger) = self.ledger(file, tracked);
        if !self.has_visited(file) {
            self.visited.push((file.clone(), ledger.checkpoint()));
        }
        if ledger.has_news(history) {
            self.make_room_for_notices();
        }
        let is_slow =
            (is_slow && (!ledger.is_acquainted() || ledger.has_news(history))) || ledger.may_need_diff(history);
        crate::slow_if(is_slow, || act(&mut Visit::begin(history, ledger, &reader), &mut self.room))
    }

    /// Counts the bytes that went through the agent's context, and returns what takes the reply back.
    pub fn end(self, bytes: usize) -> Option<Box<dyn FnOnce() + Send>> {
        let switch = self.switched_from.clone().map(|branch| (self.guard.workspace.clone(), branch));
        let moment = self.moment.get().copied().or_else(|| switch.is_some().then(|| self.moment()))?;
        let (call, agent, visited) = (moment.call, Arc::downgrade(&self.agent), self.visited);
        self.agent.mind.lock().served += bytes as u64;
        self.daemon.alarm.note_work();
        let (files, alarm) = (self.daemon.files.clone(), self.daemon.alarm.clone());
        Some(Box::new(move || {
            let Some(agent) = agent.upgrade() else { return };
            if let Some((workspace, branch)) = switch {
                *agent.mind.lock().branch_in(&workspace.root, || None) = Some(branch);
            }
            for (file, checkpoint) in visited {
                let Some(mut tracked) = file.lock() else { continue };
                tracked
                    .ledgers
                    .get_mut(&agent.name)
                    .into_iter()
                    .zip([checkpoint])
                    .for_each(|(ledger, before)| ledger.roll_back(before, call));
                files.mark_dirty(&file, &mut tracked, &alarm);
                agent.pending.lock().insert(file);
            }
        }))
    }
}

fn admit(daemon: &Daemon, name: &str) -> Option<Arc<Agent>> {
    let _one_at_a_time = daemon.agents.admission.lock();
    daemon.alarm.note_work();
    daemon.agents.get(name).or_else(|| daemon.agents.add(Agent::new(name.into(), Mind::new(daemon.store.enrol(name)))))
}

/// Sleeps before another try: briefly at first, since most writers are done within a millisecond.
pub fn pause(began: Instant) {
    std::thread::sleep((began.elapsed() / 4).clamp(Duration::from_micros(100), Duration::from_millis(10)));
}
