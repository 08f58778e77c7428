//! Writing a set of files, all or none.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::fault::{self, Step};
use super::folder::{self, Folder};
use super::intent::{Intent, Log, Method, Phase, Slot, StoredPath};
use super::recover::recover;
use super::stragglers::Stragglers;
use super::target::{Appends, Halt, Naming, Target};

/// What one file is to become.
#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    /// A resolved path. Missing folders are made.
    pub path: &'a Path,
    /// The bytes planned against, or `None` if nothing may be there.
    pub before: Option<&'a [u8]>,
    /// The new bytes, or `None` to delete. If they equal `before`, the file is neither checked nor touched.
    pub after: Option<&'a [u8]>,
    /// A file whose mode, owner and extended attributes a created file takes, as in a move.
    pub like: Option<&'a Path>,
    /// Failing that, the mode of a created file. Failing both, the umask decides.
    pub mode: Option<u32>,
    /// The blake3 hashes of `before` and `after`, if the caller has them already.
    pub hashes: Option<([u8; 32], [u8; 32])>,
}

impl<'a> Change<'a> {
    pub fn new(path: &'a Path, before: Option<&'a [u8]>, after: Option<&'a [u8]>) -> Self {
        Self { path, before, after, like: None, mode: None, hashes: None }
    }
}

/// Why nothing was written.
#[derive(Debug, thiserror::Error)]
pub enum CommitError {
    /// Worth trying again shortly.
    #[error("another process has {} open for writing", .0.display())]
    Busy(PathBuf),
    /// Worth planning again. It is also the answer when only the mode, owner or times moved during the commit.
    #[error("{} changed during the write", .0.display())]
    Changed(PathBuf),
    /// The file has no write permission bit, which holds for root too.
    #[error("{} is read-only", .0.display())]
    ReadOnly(PathBuf),
    /// The file system refused, or two changes name one file (`InvalidInput`).
    #[error("cannot write {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
}

/// Writes files. Commits may run in parallel as long as they share no path.
///
/// Dropping it passes on any late write to the files that it has just replaced.
#[derive(Debug)]
pub struct Committer {
    log: Log,
    stragglers: Stragglers,
}

/// The change at fault, and what stopped it.
type Failure = (usize, Halt);

impl Committer {
    /// Finishes or rolls back the commits that a crash interrupted. The caller must hold the single-instance lock.
    pub fn open(state_dir: &Path) -> io::Result<Self> {
        Ok(Self { log: Log::open(state_dir, recover)?, stragglers: Stragglers::start()? })
    }

    /// Applies every change or none, without waiting for other processes.
    ///
    /// Lines that were appended to a lone file meanwhile stay at its end, as if they had come just after the change.
    pub fn commit(&self, changes: &[Change<'_>]) -> Result<(), CommitError> {
        let changes: Vec<_> = changes.iter().filter(|change| change.before != change.after).collect();
        let mut methods = vec![Method::Rename; changes.len()];
        let mut naming = Naming::Late;
        let mut may_free_space = true;
        loop {
            let Err((index, halt)) = self.attempt(&changes, &methods, naming) else { return Ok(()) };
            let path = changes[index].path.to_owned();
            // No fallback is asked for once it is in use, so this ends.
            match halt {
                Halt::Irreplaceable => methods[index] = Method::InPlace,
                Halt::NeedsName => naming = Naming::AtCreation,
                Halt::Io(error) if error.kind() == ErrorKind::StorageFull && may_free_space => {
                    self.stragglers.flush();
                    may_free_space = false;
                }
                Halt::Busy => return Err(CommitError::Busy(path)),
                Halt::Changed => return Err(CommitError::Changed(path)),
                Halt::ReadOnly => return Err(CommitError::ReadOnly(path)),
                Halt::Io(source) => return Err(CommitError::Io { path, source }),
            }
        }
    }

    fn attempt(&self, changes: &[&Change<'_>], methods: &[Method], naming: Naming) -> Result<(), Failure> {
        if changes.is_empty() {
            return Ok(());
        }
        // The record of a larger commit must name the very bytes that each file ends up with.
        let appends = if changes.len() == 1 { Appends::Keep } else { Appends::Refuse };
        let inspect = |(index, change)| Target::inspect(change, methods[index], appends).map_err(|halt| (index, halt));
        let targets = changes.iter().copied().enumerate().map(inspect).collect::<Result<Vec<_>, _>>()?;
        refuse_duplicates(&targets)?;
        let mut transaction = Transaction::new(&self.log, targets);
        let result = transaction.run(naming);
        if let Err((index, _)) = result
            && let Err(error) = transaction.undo()
        {
            // The record and the temp files stay, which is all that the next start needs.
            let message = format!("the write failed half-way, and is recovered when the daemon restarts: {error}");
            tracing::error!("{}: {message}", changes[index].path.display());
            return Err((index, Halt::Io(io::Error::other(message))));
        }
        transaction.tidy(&self.stragglers);
        result
    }
}

fn refuse_duplicates(targets: &[Target<'_>]) -> Result<(), Failure> {
    if targets.len() == 1 {
        return Ok(());
    }
    let mut seen = HashMap::new();
    for (index, target) in targets.iter().enumerate() {
        let path = target.change.path;
        if let Some(first) = seen.insert(target.identity().ok_or(path), path) {
            let message = format!("it is the same file as {}, which this call also changes", first.display());
            return Err((index, Halt::Io(io::Error::new(ErrorKind::InvalidInput, message))));
        }
    }
    Ok(())
}

/// One attempt at a commit. It has no `Drop`: what a panic leaves is what a crash leaves, and is recovered likewise.
struct Transaction<'a> {
    log: &'a Log,
    slot: Option<Slot>,
    targets: Vec<Target<'a>>,
    /// Missing folders, parents first, each with a change that needs it.
    missing: BTreeMap<&'a Path, usize>,
    made: Vec<&'a Path>,
    /// One rename is whole by itself. Anything more depends on the log, which must then reach the disk first.
    depends_on_log: bool,
}

impl<'a> Transaction<'a> {
    fn new(log: &'a Log, targets: Vec<Target<'a>>) -> Self {
        let mut missing = BTreeMap::new();
        for (index, target) in targets.iter().enumerate().filter(|(_, target)| target.lacks_folder()) {
            missing.extend(target.home().ancestors().take_while(|path| !path.exists()).map(|path| (path, index)));
        }
        let depends_on_log = targets.len() > 1 || targets[0].method == Method::InPlace;
        Self { log, slot: None, targets, missing, made: Vec::new(), depends_on_log }
    }

    fn each(&mut self, step: impl Fn(&mut Target<'a>) -> Result<(), Halt>) -> Result<(), Failure> {
        self.targets.iter_mut().enumerate().try_for_each(|(index, target)| step(target).map_err(|halt| (index, halt)))
    }

    fn run(&mut self, naming: Naming) -> Result<(), Failure> {
        // The record precedes the first new name. Where it can, it waits, so that writing it overlaps the disk's work.
        let log_first = naming == Naming::AtCreation || !self.missing.is_empty();
        if log_first {
            self.begin()?;
        }
        self.make_folders()?;
        self.each(|target| target.stage(naming))?;
        if !log_first {
            self.begin()?;
        }
        self.each(|target| target.finish_staging(naming))?;
        if self.depends_on_log {
            self.sync_folders()?;
        }
        self.each(Target::guard)?;
        self.each(Target::apply)?;
        self.each(Target::confirm)?;
        if self.depends_on_log {
            self.each(Target::flush)?;
            self.sync_folders()?;
            fault::reach(Step::Seal).and_then(|()| self.mark(Phase::Sealed)).map_err(log_failure)?;
        }
        self.made.clear();
        Ok(())
    }

    fn begin(&mut self) -> Result<(), Failure> {
        let intent = Intent {
            entries: self.targets.iter().map(Target::entry).collect(),
            folders: self.missing.keys().map(|path| StoredPath::new(path)).collect(),
        };
        let logged = fault::reach(Step::Log).and_then(|()| {
            let slot = self.slot.insert(self.log.take()?);
            slot.begin(&intent)?;
            if self.depends_on_log { slot.sync() } else { Ok(()) }
        });
        // Without its record a lone rename risks a stray temp file at worst, which is no reason to refuse it.
        if self.depends_on_log { logged.map_err(log_failure) } else { Ok(()) }
    }

    fn mark(&self, phase: Phase) -> io::Result<()> {
        self.slot.as_ref().map_or(Ok(()), |slot| slot.mark(phase).and_then(|()| slot.sync()))
    }

    fn make_folders(&mut self) -> Result<(), Failure> {
        for (&path, &index) in &self.missing {
            let made = fault::reach(Step::MakeFolder).and_then(|()| folder::make(path));
            if made.map_err(|error| (index, error.into()))? {
                self.made.push(path);
            }
        }
        Ok(())
    }

    fn sync_folders(&self) -> Result<(), Failure> {
        let mut synced = BTreeSet::new();
        for (index, target) in self.targets.iter().enumerate() {
            if synced.insert(target.home()) {
                target.folder().and_then(Folder::sync).map_err(|error| (index, error.into()))?;
            }
        }
        for (parent, &index) in self.missing.iter().filter_map(|(path, index)| Some((path.parent()?, index))) {
            if synced.insert(parent) {
                Folder::open(parent).and_then(|parent| parent.sync()).map_err(|error| (index, error.into()))?;
            }
        }
        Ok(())
    }

    /// Undoes as many files as it can.
    fn undo(&mut self) -> io::Result<()> {
        // A seal whose sync failed may be in the log all the same.
        if let Some(slot) = &self.slot {
            let _ = slot.mark(Phase::Begun);
        }
        let mut result = Ok(());
        for target in self.targets.iter_mut().rev() {
            result = result.and(target.undo());
        }
        result
    }

    fn tidy(mut self, stragglers: &Stragglers) {
        self.targets.iter_mut().for_each(Target::release);
        let mut is_clean = true;
        for target in self.targets {
            if let Err(error) = target.tidy() {
                tracing::warn!("a temp file stays in {} until the next start: {error}", target.home().display());
                is_clean = false;
            }
            if let Some(displaced) = target.into_displaced() {
                stragglers.keep(displaced);
            }
        }
        self.made.iter().rev().for_each(|path| folder::remove_if_empty(path));
        match self.slot {
            Some(slot) if is_clean => self.log.give_back(slot),
            // Sealed, it makes the next start remove the temp files and touch nothing else.
            Some(slot) => drop(slot.mark(Phase::Sealed)),
            None => {}
        }
    }
}

fn log_failure(error: io::Error) -> Failure {
    (0, Halt::Io(io::Error::new(error.kind(), format!("the intent log in the state folder failed: {error}"))))
}
