//! Opening an agent's shell command, and giving the agent what the command accounts for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use readledger_engine::Version;
use readledger_shell::{Action, Effects, Writer};

use super::accounts;
use super::daemon::Daemon;
use super::look::Look;
use crate::host::Kind;
use crate::state::{Activity, Agent, Carried, Command, Course, Found, Workspace};
use crate::watch::Reach;

/// A command that has been open for this long is taken never to close.
const LONGEST_RUN: Duration = Duration::from_secs(2 * 60 * 60);
const MAX_START_CHARS: usize = 80;
const MAX_PATCH_BYTES: u64 = 8 << 20;

impl readledger_shell::Disk for Daemon {
    fn resolve(&self, path: &Path) -> PathBuf {
        self.disk.resolve(Path::new("/"), path).unwrap_or_else(|_| path.to_owned())
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.disk.kind(path) == Some(Kind::Folder)
    }

    fn read(&self, path: &Path) -> Option<String> {
        let patch = (!self.store.is_at(path)).then(|| self.disk.load(path, MAX_PATCH_BYTES).ok())??;
        Some(String::from_utf8_lossy(patch.bytes()).into_owned())
    }
}

/// Whether an agent is given what its command accounts for, or only offered it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Credit {
    Given,
    /// The command runs on, so nothing shows that a change so far is its doing.
    Withheld,
}

impl Daemon {
    /// Every change before this is taken in first, so that none can count as the command's.
    pub fn open_command(
        &self,
        agent: &Agent,
        workspace: &Arc<Workspace>,
        label: Option<String>,
        script: String,
        folder: &Path,
    ) -> Arc<Command> {
        self.commands.end(|old| {
            let is_repeat = old.agent == agent.name && label.is_some() && old.label == label;
            is_repeat || self.clock.since(old.opened) > LONGEST_RUN
        });
        let (effects, opened) = (Effects::of(&script, folder, self), self.clock.now());
        let command =
            Command { agent: agent.name.clone(), label, script, workspace: workspace.clone(), effects, opened };
        let (command, mut course) = (Arc::new(command), Course::default());
        // The watcher says nothing of a tracked file that git's rules ignore.
        let (ignored, named): (Vec<&Path>, Vec<&Path>) =
            self.named_by(&command).into_iter().partition(|path| self.watch.is_ignored(&workspace.root, path));
        self.survey(workspace, named.iter().copied().chain(command.effects.folders.iter().map(PathBuf::as_path)));
        self.suspect_all(workspace, ignored.into_iter().filter(|path| self.disk.kind(path).is_some()));
        self.catch_up_for(&command);
        self.carry_departed_work(&workspace.root);
        for path in named.into_iter().filter(|path| self.disk.kind(path).is_none_or(|kind| kind == Kind::File)) {
            // One that is being written is found later, as one write too many.
            let _ = self.refresh(&mut self.lock_file(path, workspace), Look::ForNews);
            course.files.insert(path.to_owned(), Activity::default());
        }
        self.commands.open(&command, course);
        command
    }

    fn named_by<'a>(&self, command: &'a Command) -> BTreeSet<&'a Path> {
        let named = command.effects.writers.iter().filter_map(|writer| writer.target.named());
        named
            .filter(|path| self.may_follow(&command.workspace, path) && !path.iter().any(|name| name == ".git"))
            .collect()
    }

    /// What only another open command accounts for is left to that one, however many files it has rewritten.
    fn catch_up_for(&self, command: &Arc<Command>) {
        let others = self.commands.all();
        let is_wanted =
            |path: &Path| command.accounts_for(path) || !others.iter().any(|other| other.accounts_for(path));
        let reach = if command.effects.may_write { Reach::Everything } else { Reach::Signalled };
        self.catch_up(&command.workspace, reach, is_wanted);
    }

    /// Gives the agent the changes so far that its open command accounts for, and offers it the rest.
    /// Returns the files that it has been given work in, which are yet to be saved.
    pub fn settle(&self, command: &Arc<Command>, credit: Credit) -> Vec<PathBuf> {
        let Some(agent) = self.agents.get(&command.agent).filter(|_| command.effects.may_write) else {
            return Vec::new();
        };
        let is_there = |path: &&Path| self.disk.kind(path).is_some() || self.files.get(path).is_some();
        self.suspect_all(&command.workspace, self.named_by(command).into_iter().filter(is_there));
        self.catch_up_for(command);
        let course = self.commands.course(command).unwrap_or_default();
        let changed = || course.files.iter().filter(|(_, activity)| !activity.found.is_empty());
        let is_restored =
            |path: &&Path| command.effects.writers_of(path).iter().any(|it| it.action == Action::Restores);
        self.count_all_from_head(changed().map(|(path, _)| path.as_path()).filter(is_restored));

        let arrivals: BTreeSet<PathBuf> =
            changed().filter_map(|(path, _)| command.effects.destination_of(path)).collect();
        let mut own = BTreeMap::new();
        for (path, activity) in changed() {
            let writers = command.effects.writers_of(path);
            let is_contested = course.is_contested(path);
            let may_be_its = credit == Credit::Given && !is_contested && !activity.is_unclear && !writers.is_empty();
            let mut explained = Vec::new();
            if may_be_its && (arrivals.contains(path) || self.has_its_origin(command, &course, path, &writers)) {
                explained = accounts::explained(&writers, activity, |found| self.is_formatting(found));
            }
            let is_anothers = is_contested && writers.is_empty();
            let is_old = activity.is_unclear && activity.writes == 0;
            if explained.len() < activity.found.len() && !is_anothers && !is_old {
                self.offers.add(&agent.name, path, activity.found.iter().map(Found::change));
            }
            own.extend((!explained.is_empty()).then_some((path.as_path(), explained)));
        }
        let start = self.start_of(command);
        self.carry_moved_work(command, &own);
        for (path, changes) in &own {
            self.credit_command(path, changes, &agent, &start);
        }
        own.into_keys().map(Path::to_owned).collect()
    }

    /// What is stored of a command, and told to those whose work it takes. One that writes a secret may spell it out.
    fn start_of(&self, command: &Command) -> String {
        let has_secret = self.named_by(command).iter().any(|path| self.is_secret_path(path, &command.workspace));
        let outline = command.effects.outline.join("; ");
        let start = outline.split(|c: char| has_secret && !c.is_alphanumeric()).next();
        start.unwrap_or_default().chars().take(MAX_START_CHARS).collect()
    }

    /// Others' lines in a file that the command has moved stay theirs. Only the move itself is the command's.
    fn carry_moved_work(&self, command: &Command, own: &BTreeMap<&Path, Vec<&Found>>) {
        let mut moves = Vec::new();
        for (&from, changes) in own {
            let named = command.effects.destination_of(from).filter(|to| own.contains_key(to.as_path()));
            if let Some(to) = self.note_command_move(from, changes, named) {
                self.carry_whole(from, &to);
                moves.push((from, to));
            }
        }
        if moves.is_empty() {
            return;
        }
        self.carry_all_work(&command.workspace.root);
        moves.iter().for_each(|(from, _)| self.carry_work_now(from));
        let named = self.named_by(command);
        for (from, to) in moves.iter().filter(|(from, _)| named.contains(from)) {
            if !moves.iter().any(|(_, other)| other == from) {
                self.leave_creators_work(from, to, &command.agent);
            }
        }
        self.count_all_from_head(own.keys().copied());
    }

    /// Where a command with these changes to a file has moved it. Its text has `named` the place, unless it is a script.
    /// The watcher knows best by which step the file left, and which file that was if several have had the name.
    fn note_command_move(&self, from: &Path, changes: &[&Found], named: Option<PathBuf>) -> Option<PathBuf> {
        let Some(mut file) = self.files.lock(from) else { return named };
        let seen = file.departure.clone().filter(|seen| changes.iter().any(|found| found.rev() == Some(seen.rev)));
        let found = seen.as_ref().and_then(|_| self.next_place(&file));
        let to = found.or(named).or_else(|| Some(seen.as_ref()?.to.clone()))?;
        let removals = changes.iter().filter(|found| found.is_removal());
        let likely = removals.chain(changes).find_map(|found| found.rev());
        if let Some(rev) = seen.map_or(likely, |seen| (seen.work == Carried::NotYet).then_some(seen.rev)) {
            file.note_departure(rev, to.clone());
        }
        if file.history.head().version() == Version::ABSENT && file.moved_to().is_none() {
            file.note_move(to.clone());
        }
        Some(to)
    }

    /// For a file that is only copied, moved or restored: whether it now is what that would make it.
    fn has_its_origin(&self, command: &Command, course: &Course, path: &Path, writers: &[&Writer]) -> bool {
        let [writer] = writers else { return true };
        let is_named = writer.target.named() == Some(path);
        match (writer.action, writer.source_of(path)) {
            (Action::Restores, _) => is_named || self.is_as_committed(path),
            (Action::Copies | Action::Moves, None) => is_named,
            (Action::Moves, Some(source)) => is_named || course.files.contains_key(&source),
            (Action::Copies, Some(source)) if command.accounts_for(&source) => is_named,
            (Action::Copies, Some(source)) => self.have_same_content(path, &source),
            _ => true,
        }
    }

    fn have_same_content(&self, one: &Path, other: &Path) -> bool {
        let sample = |path: &Path| if self.store.is_at(path) { None } else { self.sample(path) };
        let (Some(one), Some(other)) = (sample(one), sample(other)) else { return false };
        one.text.version() == other.text.version() && one.made.shape.has_content_of(&other.made.shape)
    }
}
