//! One request by one agent, from its identity to its reply.

use std::cell::OnceCell;
use std::sync::{Arc, Weak};
use std::time::Duration;

use readledger_engine::{Budget, Call, Checkpoint, Ledger, LineId, Moment, Reader, Rules, Visit};
use readledger_proto::notice::Notice;
use readledger_proto::request::Caller;
use readledger_wording::size::NoticeMeter;
use readledger_wording::{OUTSIDE, problem};

use super::Refusable;
use super::paths::{Guard, Target};
use crate::disk::Stamp;
use crate::server::Link;
use crate::state::{Agent, File, ForgottenNews, LockedFile, MAX_AGENTS, Tombstone, Workspace};
use crate::tracker::{Daemon, Look, Refreshed};

/// Under 24 KB and 2,000 lines, with a margin for a refusal's message and for the one-line notices.
const REPLY: Budget = Budget { bytes: 23_000, lines: 1950 };
/// What that leaves free of 24 KB, and so of any lower limit that a caller sets.
const MARGIN: usize = (24 << 10) - REPLY.bytes;
/// A lower limit would leave no room for a page that starts with a long line.
const LEAST_REPLY_BYTES: usize = 8000;
/// The part of a reply that notices take, when there are any.
const NOTICES: Budget = Budget { bytes: 4000, lines: 300 };
const MAX_NAME_BYTES: usize = 200;
const LARGE_FILE: usize = 4 << 20;
/// How long a read waits for a file that is being rewritten.
const READ_PATIENCE: Duration = Duration::from_millis(600);

pub struct AgentCall<'a> {
    pub daemon: &'a Daemon,
    pub caller: &'a Caller,
    /// The connection that a tool call came on.
    pub link: Option<Link>,
    pub agent: Arc<Agent>,
    pub guard: Guard<'a>,
    /// The room that is left for the outcome.
    pub room: Budget,
    pub(super) notice_room: Budget,
    has_notice_room: bool,
    pub(super) notices: Vec<Notice>,
    /// Their size so far.
    pub(super) meter: NoticeMeter,
    /// The files whose ledger this call has moved, each as it was before.
    pub(super) visited: Vec<(Arc<File>, Checkpoint)>,
    /// The paths that it has touched, for claims.
    pub(super) touched: Vec<std::path::PathBuf>,
    /// The branch that the agent knew, if this reply names another.
    pub(super) switched_from: Option<String>,
    pub(super) told_forgotten: ForgottenNews,
    /// Deliver what earlier notices left out, and wait for files that are busy.
    pub(super) is_sweep: bool,
    /// The first id with letters that it has shown.
    pub(super) lettered_id: Option<LineId>,
    /// A dry run may be for a person, so nothing in it counts as shown.
    pub is_dry_run: bool,
    /// The reply will not reach the model, so notices stay pending.
    pub withholds_notices: bool,
    /// A call that shows nothing does not count as one.
    moment: OnceCell<Moment>,
}

/// Whether a reader would take a name for the words that stand for no agent, or for a list of authors that has them.
fn is_reserved_name(name: &str) -> bool {
    let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>().to_lowercase();
    name.len() >= OUTSIDE.len() && name.contains(char::is_whitespace) && letters(name).contains(&letters(OUTSIDE))
}

impl<'a> AgentCall<'a> {
    pub fn begin(daemon: &'a Daemon, caller: &'a Caller) -> Refusable<Self> {
        tracing::Span::current().record("agent", &caller.agent);
        let too_long = |text: &str| text.len() > MAX_NAME_BYTES;
        if caller.agent.is_empty() || too_long(&caller.agent) || caller.call.as_deref().is_some_and(too_long) {
            return Err(problem::bad_name(MAX_NAME_BYTES));
        }
        if is_reserved_name(&caller.agent) {
            return Err(problem::reserved_name());
        }
        let guard = Guard::new(daemon, caller.root.as_path(), &caller.deny)?;
        let too_many = || problem::too_many_agents(MAX_AGENTS);
        let (agent, workspace) = (daemon.admit(&caller.agent).ok_or_else(too_many)?, &guard.workspace);
        agent.session.lock().active = daemon.clock.now();
        agent.presence.lock().note_call();
        if !agent.session.lock().works_in(&workspace.root) {
            // A switch that came before the agent did is no news to it.
            daemon.check_branch(workspace);
            agent.session.lock().branch_in(&workspace.root, || workspace.branch());
            daemon.resume_work(&agent, &workspace.root, Ledger::resume);
        }
        let is_new_here = !agent.heads.lock().contains_key(&workspace.root);
        let call = Self {
            daemon,
            caller,
            link: None,
            agent,
            guard,
            room: reply_room(caller),
            notice_room: Budget { bytes: 0, lines: 0 },
            has_notice_room: false,
            notices: Vec::new(),
            meter: NoticeMeter::default(),
            visited: Vec::new(),
            touched: Vec::new(),
            switched_from: None,
            told_forgotten: ForgottenNews::default(),
            is_sweep: false,
            lettered_id: None,
            is_dry_run: false,
            withholds_notices: false,
            moment: OnceCell::new(),
        };
        if is_new_here {
            call.note_head();
        }
        Ok(call)
    }

    pub fn moment(&self) -> Moment {
        *self.moment.get_or_init(|| self.agent.session.lock().begin_call(self.caller.call.as_deref()))
    }

    /// The agent as the engine sees it, at `moment` or else at its last call.
    pub fn reader(&self, moment: Option<Moment>) -> Reader {
        self.agent.reader(moment, self.caller.dedup.then_some(self.daemon.config.context_kib))
    }

    pub fn rules(&self) -> Rules {
        let config = &self.daemon.config;
        Rules { spread_long_strings: config.spread_long_strings, max_bytes: config.max_file_bytes }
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
    pub fn lock(&self, target: &Target) -> LockedFile {
        let workspace = &self.guard.workspace;
        let mut file = self.daemon.lock_file(&target.path, workspace);
        file.used = self.daemon.clock.now();
        if !Arc::ptr_eq(&file.workspace, workspace) {
            file.workspace = workspace.clone();
            file.entry.watch.disarm();
            self.daemon.mark_unsaved(&mut file);
        }
        file
    }

    /// Holds back a large file that is not in memory yet, while eviction catches up. Call it with no file locked.
    pub fn await_memory(&self, target: &Target) {
        if self.daemon.files.get(&target.path).is_none()
            && let Some(Stamp { size, .. }) = self.daemon.disk.stamp(&target.path)
            && (LARGE_FILE..=self.daemon.config.max_file_bytes).contains(&(size as usize))
        {
            self.daemon.save_timer.await_room(size as usize, self.daemon.config.memory_bytes);
        }
    }

    /// Locks a file and brings it up to what is on disk, waiting a little if it is being rewritten.
    pub fn open(&self, target: &Target) -> LockedFile {
        self.await_memory(target);
        self.daemon.prepare_at(&target.path, Look::ToRead);
        let clock = &self.daemon.clock;
        let (began, mut look) = (clock.instant(), Look::ToRead);
        loop {
            let mut file = self.lock(target);
            if self.daemon.refresh(&mut file, look) == Refreshed::Current {
                return file;
            }
            drop(file);
            clock.back_off(began);
            if clock.elapsed(began) >= READ_PATIENCE {
                look = Look::AsItIs;
            }
        }
    }

    pub(super) fn has_visited(&self, file: &Arc<File>) -> bool {
        self.visited.iter().any(|(visited, _)| Arc::ptr_eq(visited, file))
    }

    /// Runs `act` on the agent's view of a file, with the room that is left for the outcome.
    pub fn visit<T>(&mut self, file: &mut LockedFile, act: impl FnOnce(&mut Visit, &mut Budget) -> T) -> T {
        if self.is_dry_run {
            let own = file.ledgers.get(&self.agent.name).map(|ledger| (**ledger).clone());
            let mut copy = own.unwrap_or_else(|| Ledger::new(&mut file.history));
            let reader = self.reader(None);
            return act(&mut Visit::rehearse(&mut file.history, &mut copy, &reader), &mut self.room);
        }
        let (reader, entry) = (self.reader(Some(self.moment())), file.entry.clone());
        self.daemon.with_ledger(file, &self.agent.clone(), |history, ledger| {
            if !self.has_visited(&entry) {
                self.visited.push((entry, ledger.checkpoint()));
            }
            if ledger.has_news(history) {
                self.make_room_for_notices();
            }
            let mut visit = Visit::begin(history, ledger, &reader);
            let result = act(&mut visit, &mut self.room);
            self.lettered_id = self.lettered_id.or(visit.lettered_id());
            result
        })
    }

    /// The same for planning a write. In a dry run `plan` may be called twice: see [`Ledger::dry_run`].
    pub fn plan<T, E>(
        &mut self,
        file: &mut LockedFile,
        plan: impl FnMut(&mut Visit, &mut Budget) -> Result<T, E>,
    ) -> Result<T, E> {
        if !self.is_dry_run {
            return self.visit(file, plan);
        }
        let (reader, entry) = (self.reader(Some(self.moment())), file.entry.clone());
        self.daemon.with_ledger(file, &self.agent.clone(), |history, ledger| {
            if !self.has_visited(&entry) {
                self.visited.push((entry, ledger.checkpoint()));
            }
            ledger.dry_run(history, &reader, &mut self.room, plan)
        })
    }

    /// Counts the bytes that went through the agent's context. Nothing if the reply showed it nothing.
    pub fn end(self, bytes: usize) -> Option<Delivery> {
        if self.moment.get().is_none() && self.switched_from.is_none() && self.told_forgotten.is_empty() {
            return None;
        }
        let call = self.moment().call;
        self.agent.session.lock().served += bytes as u64;
        self.daemon.save_timer.note_work();
        let switch = self.switched_from.map(|branch| (self.guard.workspace, branch));
        Some(Delivery {
            agent: Arc::downgrade(&self.agent),
            call,
            visited: self.visited,
            switch,
            forgotten: self.told_forgotten,
        })
    }
}

fn reply_room(caller: &Caller) -> Budget {
    let limit = caller.max_reply_bytes.map_or(usize::MAX, |bytes| LEAST_REPLY_BYTES.max(bytes as usize));
    Budget { bytes: REPLY.bytes.min(limit - MARGIN), ..REPLY }
}

/// What a reply counts as having shown, in case it never arrives.
pub struct Delivery {
    agent: Weak<Agent>,
    call: Call,
    visited: Vec<(Arc<File>, Checkpoint)>,
    /// The branch that the agent knew before.
    switch: Option<(Arc<Workspace>, String)>,
    forgotten: ForgottenNews,
}

impl Delivery {
    pub fn take_back(self, daemon: &Daemon) {
        let Some(agent) = self.agent.upgrade() else { return };
        agent.session.lock().told.forget(|_, call| call == self.call);
        if let Some((workspace, branch)) = self.switch {
            *agent.session.lock().branch_in(&workspace.root, || None) = Some(branch);
        }
        for known in agent.heads.lock().values_mut() {
            if let Some((_, earlier)) = known.earlier.take_if(|(call, _)| *call == self.call) {
                known.commit = earlier;
            }
        }
        agent.forgotten.lock().put_back(self.forgotten);
        for (entry, checkpoint) in self.visited {
            match entry.lock().filter(|file| file.ledgers.contains_key(&agent.name)) {
                Some(mut file) => {
                    daemon.with_ledger(&mut file, &agent, |_, ledger| ledger.roll_back(checkpoint, self.call));
                    agent.forgotten.lock().distrust(&entry.path);
                    agent.alert(&entry.path);
                }
                // The ledger has been dropped since, as if the agent had had this reply.
                None => agent.forgotten.lock().replace(&entry.path, Tombstone::unknown(self.call)),
            }
        }
        // The store may already have them as told.
        daemon.save_tombstones(&[agent]);
    }
}
