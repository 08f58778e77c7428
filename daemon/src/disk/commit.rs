//! Writing a set of files, all or none.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::attributes;
use super::change::{CommitError, FileChange, StepError};
use super::fault::{self, FaultPoint};
use super::file_commit::{FileCommit, Naming};
use super::folder::{self, Folder};
use super::intent::{Log, LoggedCommit, Method, Phase, Slot, StoredPath};
use super::old_file::Appends;
use super::recover::recover;
use super::stragglers::Stragglers;

/// Writes files. Commits may run in parallel as long as they share no path.
///
/// Dropping it passes on any late write to the files that it has just replaced.
#[derive(Debug)]
pub struct Committer {
    log: Log,
    stragglers: Stragglers,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum FolderSync {
    Now,
    Later,
}

/// The change at fault, and what stopped it.
type Failure = (usize, StepError);

impl Committer {
    /// Finishes or rolls back the commits that a crash interrupted. The caller must hold the single-instance lock.
    pub fn open(state_dir: &Path) -> io::Result<Self> {
        Ok(Self { log: Log::open(state_dir, recover)?, stragglers: Stragglers::start()? })
    }

    /// Applies every change or none, without waiting for other processes. What is applied survives a power cut.
    ///
    /// Lines that were appended to a lone file meanwhile stay at its end, as if they had come just after the change.
    pub fn commit(&self, changes: &[FileChange<'_>]) -> Result<(), CommitError> {
        self.apply(changes, FolderSync::Now).map(drop)
    }

    /// [`Committer::commit`], but a lone file's folder is returned for [`sync_folder`]. The caller can let go of the
    /// file first, so that the next write to it overlaps the wait and may share the flush.
    pub fn commit_unsynced(&self, changes: &[FileChange<'_>]) -> Result<Option<PathBuf>, CommitError> {
        self.apply(changes, FolderSync::Later)
    }

    fn apply(&self, changes: &[FileChange<'_>], sync: FolderSync) -> Result<Option<PathBuf>, CommitError> {
        let changes: Vec<_> =
            changes.iter().filter(|change| !change.keeps_content() || change.new_mode().is_some()).collect();
        let mut methods = vec![Method::Rename; changes.len()];
        let mut naming = Naming::Late;
        let mut may_free_space = true;
        loop {
            let (index, error) = match self.attempt(&changes, &methods, naming, sync) {
                Ok(unsynced) => return Ok(unsynced),
                Err(failure) => failure,
            };
            let path = changes[index].path.to_owned();
            // No fallback is asked for once it is in use, so this ends.
            match error {
                StepError::Irreplaceable => methods[index] = Method::InPlace,
                StepError::NeedsName => naming = Naming::AtCreation,
                StepError::Io(error) if error.kind() == ErrorKind::StorageFull && may_free_space => {
                    self.stragglers.flush();
                    may_free_space = false;
                }
                StepError::Busy => return Err(CommitError::Busy(path)),
                StepError::Changed => return Err(CommitError::Changed(path)),
                StepError::ReadOnly => return Err(CommitError::ReadOnly(path)),
                StepError::Io(source) => return Err(CommitError::Io { path, source }),
            }
        }
    }

    fn attempt(
        &self,
        changes: &[&FileChange<'_>],
        methods: &[Method],
        naming: Naming,
        sync: FolderSync,
    ) -> Result<Option<PathBuf>, Failure> {
        if changes.is_empty() {
            return Ok(None);
        }
        // The record of a larger commit must name the very bytes that each file ends up with.
        let appends = if changes.len() == 1 { Appends::Keep } else { Appends::Refuse };
        let inspect =
            |(index, change)| FileCommit::inspect(change, methods[index], appends).map_err(|error| (index, error));
        let files = changes.iter().copied().enumerate().map(inspect).collect::<Result<Vec<_>, _>>()?;
        refuse_duplicates(&files)?;
        let mut transaction = Transaction::new(&self.log, files);
        let result = transaction.run(naming, sync);
        if let Err((index, _)) = result
            && let Err(error) = transaction.undo()
        {
            // The record and the temp files stay, which is all that the next start needs.
            let message = format!("the write failed half-way, and is recovered when the daemon restarts: {error}");
            tracing::error!("{}: {message}", changes[index].path.display());
            return Err((index, StepError::Io(io::Error::other(message))));
        }
        transaction.tidy(&self.stragglers);
        result
    }
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    Folder::open(path)?.sync()
}

fn refuse_duplicates(files: &[FileCommit<'_>]) -> Result<(), Failure> {
    if files.len() == 1 {
        return Ok(());
    }
    let mut seen = HashMap::new();
    for (index, file) in files.iter().enumerate() {
        let path = file.change.path;
        if let Some(first) = seen.insert(file.identity().ok_or(path), path) {
            let message = format!("it is the same file as {}, which this call also changes", first.display());
            return Err((index, StepError::Io(io::Error::new(ErrorKind::InvalidInput, message))));
        }
    }
    Ok(())
}

/// One attempt at a commit. It has no `Drop`: what a panic leaves is what a crash leaves, and is recovered likewise.
struct Transaction<'a> {
    log: &'a Log,
    slot: Option<Slot>,
    files: Vec<FileCommit<'a>>,
    /// Missing folders, parents first, each with a change that needs it.
    missing: BTreeMap<&'a Path, usize>,
    made: Vec<&'a Path>,
    /// One rename is whole by itself. Anything more depends on the log, which must then reach the disk first.
    depends_on_log: bool,
}

impl<'a> Transaction<'a> {
    fn new(log: &'a Log, files: Vec<FileCommit<'a>>) -> Self {
        let mut missing = BTreeMap::new();
        for (index, file) in files.iter().enumerate().filter(|(_, file)| file.lacks_folder()) {
            missing.extend(file.home().ancestors().take_while(|path| !path.exists()).map(|path| (path, index)));
        }
        let depends_on_log = files.len() > 1 || files[0].method == Method::InPlace;
        Self { log, slot: None, files, missing, made: Vec::new(), depends_on_log }
    }

    fn each(&mut self, step: impl Fn(&mut FileCommit<'a>) -> Result<(), StepError>) -> Result<(), Failure> {
        self.files.iter_mut().enumerate().try_for_each(|(index, file)| step(file).map_err(|error| (index, error)))
    }

    /// Returns the folder that it left unsynced, if any.
    fn run(&mut self, naming: Naming, sync: FolderSync) -> Result<Option<PathBuf>, Failure> {
        // The record precedes the first new name. Where it can, it waits, so that writing it overlaps the disk's work.
        let log_first = naming == Naming::AtCreation || !self.missing.is_empty();
        if log_first {
            self.begin()?;
        }
        self.make_folders()?;
        self.each(|file| file.stage(naming))?;
        if !log_first {
            self.begin()?;
        }
        self.each(|file| file.finish_staging(naming))?;
        if self.depends_on_log {
            self.sync_folders()?;
        }
        self.each(FileCommit::guard)?;
        self.each(FileCommit::apply)?;
        self.each(FileCommit::confirm)?;
        self.each(FileCommit::flush)?;
        if sync == FolderSync::Later && !self.depends_on_log && self.missing.is_empty() {
            return Ok(Some(self.files[0].home().to_owned()));
        }
        self.sync_folders()?;
        if self.depends_on_log {
            fault::reach(FaultPoint::Seal).and_then(|()| self.mark(Phase::Sealed)).map_err(log_failure)?;
        }
        self.made.clear();
        Ok(None)
    }

    fn begin(&mut self) -> Result<(), Failure> {
        let intent = LoggedCommit {
            entries: self.files.iter().map(FileCommit::entry).collect(),
            folders: self.missing.keys().map(|path| StoredPath::new(path)).collect(),
        };
        let logged = fault::reach(FaultPoint::Log).and_then(|()| {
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
            let made = fault::reach(FaultPoint::MakeFolder).and_then(|()| folder::make(path));
            if made.map_err(|error| (index, error.into()))? {
                self.made.push(path);
                set_folder_mode(path, self.files[index].change.umask).map_err(|error| (index, error.into()))?;
            }
        }
        Ok(())
    }

    fn sync_folders(&self) -> Result<(), Failure> {
        let mut synced = BTreeSet::new();
        for (index, file) in self.files.iter().enumerate() {
            if synced.insert(file.home()) {
                file.folder().and_then(Folder::sync).map_err(|error| (index, error.into()))?;
            }
        }
        for (parent, &index) in self.missing.iter().filter_map(|(path, index)| Some((path.parent()?, index))) {
            if synced.insert(parent) {
                sync_folder(parent).map_err(|error| (index, error.into()))?;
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
        for file in self.files.iter_mut().rev() {
            result = result.and(file.undo());
        }
        result
    }

    fn tidy(mut self, stragglers: &Stragglers) {
        self.files.iter_mut().for_each(FileCommit::release);
        let mut is_clean = true;
        for file in self.files {
            if let Err(error) = file.tidy() {
                tracing::warn!("a temp file stays in {} until the next start: {error}", file.home().display());
                is_clean = false;
            }
            if let Some(displaced) = file.into_displaced() {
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

fn set_folder_mode(path: &Path, umask: Option<u32>) -> io::Result<()> {
    let (parent, name) = folder::split(path)?;
    let parent = Folder::open(parent)?;
    attributes::apply_umask(&parent.file(name, folder::READ)?, &parent, umask)
}

fn log_failure(error: io::Error) -> Failure {
    (0, StepError::Io(io::Error::new(error.kind(), format!("the intent log in the state folder failed: {error}"))))
}
