//! The one way in which a file's history moves on.

use std::path::Path;
use std::sync::Arc;

use readledger_engine::{Author, Plan, SavedStep, Text, Version};

use super::daemon::Daemon;
use super::secrets::holds_private_key;
use crate::state::{Agent, LastStamp, LockedFile, Phase, Unreadable, WrittenFile};
use crate::store::{Written, bytes_of};

/// What is behind a step of a file's history.
#[derive(Clone, Copy)]
pub enum Cause<'a> {
    /// A look at the disk, which is the first if the file is [unloaded](Phase::Unloaded).
    Disk,
    /// The daemon has just committed an agent's write, which may be the old end of a move.
    Write { agent: &'a Arc<Agent>, moved_to: Option<&'a Path> },
    /// A harness's own tool made the step, which is on disk already and may have been taken for an outside one.
    Report { agent: &'a Arc<Agent> },
    /// An agent's shell command made the step, which was taken for an outside one. The file is saved next.
    Command { agent: &'a Arc<Agent> },
    /// The daemon has just committed a revert, a reapply or a pull.
    Order,
}

impl Daemon {
    /// Runs `step`. If that gives the history a new head, or the head a new author, everything follows that must: the
    /// file is marked for saving, its readers are alerted, subscribers hear of it, and an agent's write is journalled.
    pub fn advance<T>(&self, file: &mut LockedFile, cause: Cause, step: impl FnOnce(&mut LockedFile) -> T) -> T {
        let (before, author_before) = (file.history.head().clone(), file.history.last_author().cloned());
        let result = step(file);
        self.note_work(file);
        if file.phase == Phase::Unloaded {
            file.phase = Phase::Loaded;
            self.mark_unsaved(file);
            return result;
        }
        if file.unreadable == Some(Unreadable::Missing) && matches!(cause, Cause::Disk) {
            // The watcher's word of a rename can come after the look that missed the file.
            self.trace_move(file);
        }
        if let Cause::Report { .. } | Cause::Command { .. } = cause {
            file.self_made = Some(file.history.rev());
        }
        let after = file.history.head().clone();
        if after.version() == before.version() && file.history.last_author() == author_before.as_ref() {
            return result;
        }

        if let Cause::Write { .. } | Cause::Order = cause {
            file.unreadable = (after.version() == Version::ABSENT).then_some(Unreadable::Missing);
            file.stamp = self.disk.stamp(file.path()).map(LastStamp::Racy);
        }
        if !matches!(cause, Cause::Disk | Cause::Command { .. }) && after.version().is_text() {
            self.watch.note_write(&file.workspace.root, file.path());
        }
        if let Cause::Write { agent, moved_to } = cause {
            if let Some(to) = moved_to {
                file.note_move(to.to_owned());
                agent.forgotten.lock().follow_move(file.path(), to);
            }
            agent.forgotten.lock().follow_write(file.path(), before.version(), after.version());
            self.save_timer.note_growth(after.weight().saturating_sub(before.weight()), self.config.memory_bytes);
        }
        self.mark_unsaved(file);
        let author = match cause {
            Cause::Disk | Cause::Order => Author::Outside,
            Cause::Command { agent } => Author::Agent(agent.name.clone()),
            Cause::Write { agent, .. } | Cause::Report { agent } => {
                note_write(agent, file);
                self.journal_write(agent, file, &before);
                Author::Agent(agent.name.clone())
            }
        };
        file.entry.alert_readers();
        // A person who orders a revert needs no alarm.
        let is_watched = self.feed.has_subscribers() && !matches!(cause, Cause::Order);
        let overwritten = if is_watched { file.history.overwritten_agents() } else { Vec::new() };
        self.feed.file_changed(file, &author, &overwritten, self.clock.now());
        result
    }

    /// Notes an agent's write before it is made, since the daemon may die between the write and its own note.
    pub fn journal_plan(&self, agent: &Agent, file: &LockedFile, plan: &Plan) {
        if self.may_journal(file, file.history.head(), plan.text()) {
            let step = plan.save_step(&file.history, file.journalled, self.clock.now());
            self.store.plans.append(&self.note_of(agent, file, step));
        }
    }

    fn journal_write(&self, agent: &Agent, file: &mut LockedFile, before: &Text) {
        let head = file.history.head().clone();
        if let Some(step) =
            self.may_journal(file, before, &head).then(|| file.history.save_last_step(file.journalled)).flatten()
        {
            self.store.journal.append(&self.note_of(agent, file, step));
            file.journalled = Some(head.version());
        }
    }

    fn may_journal(&self, file: &LockedFile, before: &Text, after: &Text) -> bool {
        !self.has_secret_name(file) && !holds_private_key(before) && !holds_private_key(after)
    }

    fn note_of(&self, agent: &Agent, file: &LockedFile, step: SavedStep) -> Written {
        let (root, path) = (bytes_of(&file.workspace.root).to_vec(), bytes_of(file.path()).to_vec());
        let head = file.footing.as_ref().map(|footing| footing.head.clone());
        Written { agent: agent.name.to_string(), root, path, head, step }
    }
}

/// Adds the file to the record of the call that wrote it.
fn note_write(agent: &Agent, file: &LockedFile) {
    if let Some((call, undone_by)) = file.ledgers.get(&agent.name).and_then(|ledger| ledger.last_write()) {
        let (path, moved_to) = (file.path().to_path_buf(), file.moved_to().map(Path::to_owned));
        agent.writes.lock().note(call, WrittenFile { path, moved_to, undone_by });
    }
}
