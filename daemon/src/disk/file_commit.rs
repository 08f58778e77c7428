//! One file's way through a commit. [`super::commit`] takes all the files through each step together.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::attributes::{self, MODE_BITS};
use super::change::{FileChange, Form, StepError};
use super::fault::{self, FaultPoint};
use super::folder::{self, Folder, PRIVATE, READ, REWRITE};
use super::intent::{Content, Entry, Method, StoredPath};
use super::load::{Stamp, holds, read_all};
use super::old_file::{Appends, OldFile, overwrite};
use super::stragglers::Displaced;
use super::system::{self, Exclude, Lease, system};

/// The most appended bytes that a change takes along.
const MAX_TAIL: u64 = 1 << 20;

/// When temp files get their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Once they are complete, so that a crash while writing leaves nothing.
    Late,
    AtCreation,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Untouched,
    Applied,
    Undone,
}

/// One file's part of a commit. Its steps are the methods from [`FileCommit::stage`] on, in order.
pub struct FileCommit<'a> {
    pub change: &'a FileChange<'a>,
    pub method: Method,
    name: &'a OsStr,
    /// The temp file's folder: the file's own, unless that is closed to us. Unopened while it does not exist.
    home: &'a Path,
    folder: OnceCell<Folder>,
    temp: OsString,
    /// Nothing for a symlink, which cannot be held open or leased.
    old: Option<OldFile>,
    /// The temp file while it is open for writing.
    staged: Option<File>,
    staged_inode: Option<u64>,
    /// The new file after an undo took its name away.
    withdrawn: Option<File>,
    progress: Progress,
    appends: Appends,
    /// What was appended to the old file, and so to the new one, with the new one to sync.
    tail: Option<(Vec<u8>, File)>,
}

impl<'a> FileCommit<'a> {
    /// Opens what is there, and turns away early what is bound to fail, before anything is written.
    pub fn inspect(change: &'a FileChange<'a>, mut method: Method, appends: Appends) -> Result<Self, StepError> {
        let ends_line = |bytes: Option<&[u8]>| bytes.is_some_and(|bytes| bytes.ends_with(b"\n"));
        let is_among_files = change.forms == (Form::File, Form::File);
        let is_text = is_among_files && ends_line(change.before) && ends_line(change.after);
        let appends = if is_text { appends } else { Appends::Refuse };
        let (mut home, name) = folder::split(change.path)?;
        let mut folder = match Folder::open(home) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let old = match (change.before, &folder) {
            (None, Some(folder)) if folder.inode(name)?.is_some() => return Err(StepError::Changed),
            (None, _) => None,
            (Some(_), None) => return Err(StepError::Changed),
            (Some(_), Some(folder)) if change.old_link().is_some() => {
                require_link(folder, name, change)?;
                None
            }
            (Some(before), Some(folder)) => Some(OldFile::open(folder, name, before, appends)?),
        };
        if let Some(old) = &old {
            if let Some(after) = change.new_mode().filter(|_| change.keeps_content()) {
                method = Method::Chmod { before: old.found.mode() & MODE_BITS, after };
            } else if old.found.mode() & 0o222 == 0 {
                return Err(StepError::ReadOnly);
            } else if old.found.nlink() > 1 && change.after.is_some() && is_among_files {
                method = Method::InPlace;
            }
        }
        if method == Method::InPlace {
            let writable = |path| Some((path, Folder::open(path).ok().filter(Folder::is_writable)?));
            let nearest = home.ancestors().find_map(writable).ok_or(io::Error::from(Errno::ACCESS))?;
            (home, folder) = (nearest.0, Some(nearest.1));
        }
        Ok(Self {
            change,
            method,
            name,
            home,
            folder: folder.map_or_else(OnceCell::new, OnceCell::from),
            temp: folder::temp_name(),
            old,
            staged: None,
            staged_inode: None,
            withdrawn: None,
            progress: Progress::Untouched,
            appends,
            tail: None,
        })
    }

    /// The device and inode of the file that is there.
    pub fn identity(&self) -> Option<(u64, u64)> {
        self.old.as_ref().map(|old| (old.found.dev(), old.found.ino()))
    }

    /// The folder of the temp file.
    pub fn home(&self) -> &'a Path {
        self.home
    }

    pub fn lacks_folder(&self) -> bool {
        self.folder.get().is_none()
    }

    pub fn folder(&self) -> io::Result<&Folder> {
        if let Some(folder) = self.folder.get() {
            return Ok(folder);
        }
        let opened = Folder::open(self.home)?;
        Ok(self.folder.get_or_init(|| opened))
    }

    pub fn entry(&self) -> Entry {
        let (before, after) = self.change.contents();
        let (path, temp) = (StoredPath::new(self.change.path), StoredPath::new(&self.home.join(&self.temp)));
        Entry { path, temp, method: self.method, before, after }
    }

    /// Whether a new file is to be renamed over an old one.
    fn is_replacing(&self) -> bool {
        self.method == Method::Rename
            && self.old.is_some()
            && self.change.after.is_some()
            && self.change.new_link().is_none()
    }

    /// Whether `error` is one that rewriting in place avoids: a closed or sticky folder, or a mount on the file.
    fn step_error(&self, error: io::Error) -> StepError {
        let avoidable = [Errno::ACCESS, Errno::PERM, Errno::ROFS, Errno::BUSY, Errno::XDEV];
        if self.is_replacing() && Errno::from_io_error(&error).is_some_and(|errno| avoidable.contains(&errno)) {
            StepError::Irreplaceable
        } else {
            error.into()
        }
    }

    /// Writes the temp file.
    pub fn stage(&mut self, naming: Naming) -> Result<(), StepError> {
        let FileChange { before, after: Some(after), like, mode, umask, .. } = *self.change else { return Ok(()) };
        if self.change.keeps_content() || self.change.new_link().is_some() {
            return Ok(());
        }
        let (before, mode) = (before.filter(|_| self.old.is_some()), self.change.new_mode().or(mode));
        // A brand-new file gets what the umask and the folder's default ACL give it.
        let is_plain = before.is_none() && like.is_none() && mode.is_none();
        let first_mode = if is_plain { Mode::from_raw_mode(0o666) } else { PRIVATE };
        let folder = self.folder()?;
        let mut file = match naming {
            Naming::Late => system().create_unnamed(folder.as_fd(), first_mode).map_err(|_| StepError::NeedsName)?,
            Naming::AtCreation => folder.create(&self.temp, first_mode).map_err(|error| self.step_error(error))?,
        };
        if let (Some(old), Method::Rename) = (&self.old, self.method) {
            system::copy_flags(&old.file, &file).map_err(|_| StepError::Irreplaceable)?;
        } else if let Some(like) = like {
            let _ = system::copy_flags(&folder::open(like, READ)?.into(), &file);
        }
        fault::reach(FaultPoint::Write)?;
        if self.method == Method::InPlace {
            file.write_all(before.unwrap_or_default())?;
        }
        file.write_all(after)?;
        system().start_writeback(&file);
        let present = file.metadata()?;
        match (&self.old, like, mode) {
            _ if self.method == Method::InPlace => {}
            (Some(old), ..) => {
                attributes::copy(&old.file, &old.found, &file, &present).map_err(|_| StepError::Irreplaceable)?;
            }
            (None, Some(like), _) => {
                let like = File::from(folder::open(like, READ)?);
                // As with `mv` between file systems, what cannot be kept does not stop the move.
                if let Err(error) = attributes::copy(&like, &like.metadata()?, &file, &present) {
                    tracing::warn!("{} did not keep all its attributes: {error}", self.change.path.display());
                }
            }
            (None, None, Some(mode)) => attributes::set_mode(&file, &present, mode)?,
            (None, None, None) => attributes::apply_umask(&file, folder, umask)?,
        }
        if let (Some(mode), Method::Rename) = (self.change.new_mode(), self.method) {
            attributes::chmod(&file, mode)?;
        }
        (self.staged, self.staged_inode) = (Some(file), Some(present.ino()));
        Ok(())
    }

    /// Makes the temp file durable, names it and closes it. A symlink is made only now, since it is born with a name.
    pub fn finish_staging(&mut self, naming: Naming) -> Result<(), StepError> {
        if let Some(target) = self.change.new_link() {
            fault::reach(FaultPoint::Name)?;
            self.folder()?.symlink(&self.temp, target)?;
            self.staged_inode = self.folder()?.inode(&self.temp)?;
        }
        let Some(file) = self.staged.take() else { return Ok(()) };
        fault::reach(FaultPoint::Sync)?;
        system::sync(&file)?;
        fault::reach(FaultPoint::Name)?;
        if naming == Naming::Late {
            system().give_name(&file, self.folder()?.as_fd(), &self.temp).map_err(|_| StepError::NeedsName)?;
        }
        Ok(())
    }

    /// Holds writers off, and then checks that the file is the one planned against.
    pub fn guard(&mut self) -> Result<(), StepError> {
        fault::reach(FaultPoint::Guard)?;
        let (Some(old), Some(before)) = (&mut self.old, self.change.before) else { return Ok(()) };
        match self.method {
            Method::Rename | Method::Chmod { .. } => old.lease = system().lease(&old.file, Exclude::Writers),
            Method::InPlace => old.reopen_alone(self.change.path)?,
        }
        if old.lease == Lease::Refused {
            return Err(StepError::Busy);
        }
        let (found, may_grow) = (old.file.metadata()?, self.appends == Appends::Keep && self.method == Method::Rename);
        if may_grow && old.lease == Lease::Held && found.len() > before.len() as u64 {
            return self.take_tail_along(before, found);
        }
        // The stamp also moves with the mode, owner and links, which were copied or counted earlier.
        if Stamp::of(&found) != Stamp::of(&old.found) || !holds(&old.file, before)? {
            return Err(StepError::Changed);
        }
        if self.method == Method::Rename && old.lease == Lease::Held && system().is_awaited(&old.file) {
            return Err(StepError::Busy);
        }
        Ok(())
    }

    /// The rest of [`FileCommit::guard`] for a leased file that has grown.
    fn take_tail_along(&mut self, before: &[u8], found: Metadata) -> Result<(), StepError> {
        let Some(old) = &mut self.old else { return Ok(()) };
        let attributes = |of: &Metadata| (of.mode(), of.uid(), of.gid(), of.nlink());
        let limit = before.len() as u64 + MAX_TAIL;
        let bytes = read_all(&old.file, found.len().min(limit), limit).map_err(|_| StepError::Changed)?;
        // Any write would clear a set-id bit of the new file.
        let is_same = attributes(&found) == attributes(&old.found) && found.mode() & 0o6000 == 0;
        let tail = bytes.strip_prefix(before).filter(|_| is_same).ok_or(StepError::Changed)?.to_vec();
        if system().is_awaited(&old.file) {
            return Err(StepError::Busy);
        }
        old.found = found;
        let reopen = |flags| self.folder()?.file(&self.temp, flags);
        reopen(REWRITE | OFlags::APPEND).map_err(|_| StepError::Changed)?.write_all(&tail)?;
        self.tail = Some((tail, reopen(READ)?));
        Ok(())
    }

    /// Puts the change where others see it.
    pub fn apply(&mut self) -> Result<(), StepError> {
        fault::reach(FaultPoint::Apply)?;
        let renamed = match (&self.old, self.change.before, self.change.after) {
            (Some(old), Some(before), Some(after)) if self.method == Method::InPlace => {
                self.progress = Progress::Applied;
                return Ok(overwrite(&old.file, before, after)?);
            }
            (Some(_), ..) if self.method != Method::Rename => Ok(()),
            (_, Some(_), Some(_)) => self.folder()?.exchange(&self.temp, self.name),
            (_, Some(_), None) => self.folder()?.rename(self.name, &self.temp),
            (_, None, _) => self.folder()?.rename_new(&self.temp, self.name),
        };
        renamed.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::AlreadyExists => StepError::Changed,
            _ => self.step_error(error),
        })?;
        self.progress = Progress::Applied;
        Ok(())
    }

    /// Checks that nobody's work was displaced between [`FileCommit::guard`] and [`FileCommit::apply`].
    pub fn confirm(&mut self) -> Result<(), StepError> {
        fault::reach(FaultPoint::Confirm)?;
        if self.change.old_link().is_some() {
            return require_link(self.folder()?, &self.temp, self.change);
        }
        let (Some(old), Some(before)) = (&self.old, self.change.before) else { return Ok(()) };
        if self.method != Method::Rename {
            return Ok(());
        }
        let folder = self.folder()?;
        if old.lease == Lease::Held && folder.inode(&self.temp)? == Some(old.found.ino()) {
            return if system().is_awaited(&old.file) { Err(StepError::Busy) } else { Ok(()) };
        }
        match OldFile::open(folder, &self.temp, before, Appends::Refuse) {
            Ok(displaced) if self.tail.is_none() && holds(&displaced.file, before)? => Ok(()),
            Ok(_) => Err(StepError::Changed),
            Err(error) => Err(error),
        }
    }

    /// Lets others at the file again.
    pub fn release(&mut self) {
        if let Some(old) = self.old.as_mut().filter(|old| old.lease == Lease::Held) {
            system().release(&old.file);
            old.lease = Lease::Unavailable;
        }
    }

    /// Gives a file that stays in place its mode, and makes it durable.
    pub fn flush(&mut self) -> Result<(), StepError> {
        fault::reach(FaultPoint::Flush)?;
        match &self.old {
            Some(old) if self.method != Method::Rename => Ok(old.finish(self.change.new_mode())?),
            _ => Ok(()),
        }
    }

    /// Takes back [`FileCommit::apply`], unless someone has put a file of their own there since.
    pub fn undo(&mut self) -> io::Result<()> {
        if self.progress != Progress::Applied {
            return Ok(());
        }
        let folder = self.folder()?;
        match (&self.old, self.change.before, self.change.after) {
            (Some(old), Some(before), Some(_)) if self.method == Method::InPlace => {
                old.file.write_all_at(before, 0)?;
                old.file.set_len(before.len() as u64)?;
                old.finish(None)?;
            }
            (Some(old), ..) if self.method != Method::Rename => old.finish(None)?,
            (_, _, None) => match folder.rename_new(&self.temp, self.name) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result?,
            },
            (_, before, Some(after)) => {
                let new = folder.file(self.name, READ).ok();
                let is_ours = folder.inode(self.name)? == self.staged_inode
                    || new.as_ref().is_some_and(|new| holds(new, after).unwrap_or(false));
                if is_ours {
                    match before {
                        Some(_) => folder.exchange(&self.temp, self.name)?,
                        None => folder.rename(self.name, &self.temp)?,
                    }
                    self.withdrawn = new;
                }
            }
        }
        self.progress = Progress::Undone;
        Ok(())
    }

    /// Removes the temp file.
    pub fn tidy(&self) -> io::Result<()> {
        fault::reach(FaultPoint::Tidy)?;
        // Not earlier, or the appender would be waiting at the lease by the time that it is done.
        if let (Some((_, file)), Progress::Applied) = (&self.tail, self.progress) {
            let _ = file.sync_data();
        }
        let Some(folder) = self.folder.get() else { return Ok(()) };
        // Unlinking in a read-only folder fails even when there is nothing to unlink.
        folder.remove(&self.temp).or_else(|error| folder.inode(&self.temp)?.map_or(Ok(()), |_| Err(error)))
    }

    /// The file that lost its name for good, which a late writer may yet reach.
    pub fn into_displaced(self) -> Option<Displaced> {
        if self.progress == Progress::Untouched || self.method != Method::Rename {
            return None;
        }
        let (before, after) = match &self.tail {
            Some((tail, _)) => {
                let grown = |bytes: &[u8]| Content::of(&[bytes, tail].concat());
                (self.change.before.map(grown), self.change.after.map(grown))
            }
            None => self.change.contents(),
        };
        let path = self.change.path.to_owned();
        if self.progress == Progress::Undone {
            return Some(Displaced { file: self.withdrawn?, path, known: after?, mtime: None, successor: before });
        }
        let old = self.old.filter(|old| old.found.nlink() == 1)?;
        let mtime = Some(Stamp::of(&old.found).mtime);
        Some(Displaced { file: old.file, path, known: before?, mtime, successor: after })
    }
}

fn require_link(folder: &Folder, name: &OsStr, change: &FileChange<'_>) -> Result<(), StepError> {
    if folder.read_link(name).as_deref() == change.old_link() { Ok(()) } else { Err(StepError::Changed) }
}
