//! One file's way through a commit. [`super::commit`] takes all the files through each step together.

use std::cell::OnceCell;
use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::commit::Change;
use super::fault::{self, Step};
use super::folder::{self, Folder, PRIVATE, READ, REWRITE};
use super::intent::{Content, Entry, Method, StoredPath};
use super::load::{Stamp, holds, read_all};
use super::stragglers::Displaced;
use super::{Exclude, Lease, attributes, is_open_for_writing, linux};

/// How often a rewrite in place asks for the file to itself, [`READER_PAUSE`] apart, before it goes on among readers.
const READER_TRIES: u32 = 10;
const READER_PAUSE: Duration = Duration::from_micros(200);
/// The most appended bytes that a change takes along.
const MAX_TAIL: u64 = 1 << 20;

/// Why a file cannot go on.
#[derive(Debug)]
pub enum Halt {
    Busy,
    Changed,
    ReadOnly,
    /// A new file cannot stand in for this one, so the commit must start again and rewrite it in place.
    Irreplaceable,
    /// Unnamed files do not work here, so the commit must start again with named ones.
    NeedsName,
    Io(io::Error),
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        // Opens do not wait for a lease, which someone holds in order to write.
        if error.kind() == ErrorKind::WouldBlock { Self::Busy } else { Self::Io(error) }
    }
}

/// When temp files get their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Once they are complete, so that a crash while writing leaves nothing.
    Late,
    AtCreation,
}

/// What becomes of a change whose file has only grown since it was planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appends {
    /// It goes ahead and takes the new bytes along. Planning again would never catch up with a steady appender.
    Keep,
    Refuse,
}

/// The file that a change replaces or deletes.
struct Old {
    file: File,
    found: Metadata,
    lease: Lease,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Untouched,
    Applied,
    Undone,
}

pub struct Target<'a> {
    pub change: &'a Change<'a>,
    pub method: Method,
    name: &'a OsStr,
    /// The temp file's folder: the file's own, unless that is closed to us. Unopened while it does not exist.
    home: &'a Path,
    folder: OnceCell<Folder>,
    temp: OsString,
    old: Option<Old>,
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

impl<'a> Target<'a> {
    /// Opens what is there, and turns away early what is bound to fail, before anything is written.
    pub fn inspect(change: &'a Change<'a>, mut method: Method, appends: Appends) -> Result<Self, Halt> {
        let ends_line = |bytes: Option<&[u8]>| bytes.is_some_and(|bytes| bytes.ends_with(b"\n"));
        let appends = if ends_line(change.before) && ends_line(change.after) { appends } else { Appends::Refuse };
        let (mut home, name) = folder::split(change.path)?;
        let mut folder = match Folder::open(home) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let old = match (change.before, &folder) {
            (None, Some(folder)) if folder.inode(name)?.is_some() => return Err(Halt::Changed),
            (None, _) => None,
            (Some(_), None) => return Err(Halt::Changed),
            (Some(before), Some(folder)) => Some(Old::open(folder, name, before, appends)?),
        };
        if let Some(old) = &old {
            if old.found.mode() & 0o222 == 0 {
                return Err(Halt::ReadOnly);
            }
            if old.found.nlink() > 1 && change.after.is_some() {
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

    fn contents(&self) -> (Option<Content>, Option<Content>) {
        let (old, new) = self.change.hashes.unzip();
        let content = |bytes: Option<&[u8]>, hash| bytes.map(|bytes| Content::with_hash(bytes, hash));
        (content(self.change.before, old), content(self.change.after, new))
    }

    pub fn entry(&self) -> Entry {
        let (before, after) = self.contents();
        let (path, temp) = (StoredPath::new(self.change.path), StoredPath::new(&self.home.join(&self.temp)));
        Entry { path, temp, method: self.method, before, after }
    }

    /// Whether a new file is to be renamed over an old one.
    fn is_replacing(&self) -> bool {
        self.method == Method::Rename && self.old.is_some() && self.change.after.is_some()
    }

    /// Whether `error` is one that rewriting in place avoids: a closed or sticky folder, or a mount on the file.
    fn halt_for(&self, error: io::Error) -> Halt {
        let avoidable = [Errno::ACCESS, Errno::PERM, Errno::ROFS, Errno::BUSY, Errno::XDEV];
        if self.is_replacing() && Errno::from_io_error(&error).is_some_and(|errno| avoidable.contains(&errno)) {
            Halt::Irreplaceable
        } else {
            error.into()
        }
    }

    /// Writes the temp file.
    pub fn stage(&mut self, naming: Naming) -> Result<(), Halt> {
        let Change { before, after: Some(after), like, mode, .. } = *self.change else { return Ok(()) };
        // A brand-new file gets what the umask and the folder's default ACL give it.
        let is_plain = before.is_none() && like.is_none() && mode.is_none();
        let first_mode = if is_plain { Mode::from_raw_mode(0o666) } else { PRIVATE };
        let folder = self.folder()?;
        let mut file = match naming {
            Naming::Late => linux::create_unnamed(folder.as_fd(), first_mode).map_err(|_| Halt::NeedsName)?,
            Naming::AtCreation => folder.create(&self.temp, first_mode).map_err(|error| self.halt_for(error))?,
        };
        fault::reach(Step::Write)?;
        if self.method == Method::InPlace {
            file.write_all(before.unwrap_or_default())?;
        }
        file.write_all(after)?;
        linux::start_writeback(&file);
        let present = file.metadata()?;
        match (&self.old, like, mode) {
            _ if self.method == Method::InPlace => {}
            (Some(old), ..) => {
                attributes::copy(&old.file, &old.found, &file, &present).map_err(|_| Halt::Irreplaceable)?;
            }
            (None, Some(like), _) => {
                let like = File::from(folder::open(like, READ)?);
                // As with `mv` between file systems, what cannot be kept does not stop the move.
                if let Err(error) = attributes::copy(&like, &like.metadata()?, &file, &present) {
                    tracing::warn!("{} did not keep all its attributes: {error}", self.change.path.display());
                }
            }
            (None, None, Some(mode)) => attributes::set_mode(&file, &present, mode)?,
            (None, None, None) => {}
        }
        (self.staged, self.staged_inode) = (Some(file), Some(present.ino()));
        Ok(())
    }

    /// Makes the temp file durable, names it and closes it.
    pub fn finish_staging(&mut self, naming: Naming) -> Result<(), Halt> {
        let Some(file) = self.staged.take() else { return Ok(()) };
        fault::reach(Step::Sync)?;
        file.sync_all()?;
        fault::reach(Step::Name)?;
        if naming == Naming::Late {
            linux::give_name(&file, self.folder()?.as_fd(), &self.temp).map_err(|_| Halt::NeedsName)?;
        }
        Ok(())
    }

    /// Holds writers off, and then checks that the file is the one planned against.
    pub fn guard(&mut self) -> Result<(), Halt> {
        fault::reach(Step::Guard)?;
        let (Some(old), Some(before)) = (&mut self.old, self.change.before) else { return Ok(()) };
        match self.method {
            Method::Rename => old.lease = linux::lease(&old.file, Exclude::Writers),
            Method::InPlace => old.reopen_alone(self.change.path)?,
        }
        if old.lease == Lease::Refused {
            return Err(Halt::Busy);
        }
        let (found, may_grow) = (old.file.metadata()?, self.appends == Appends::Keep && self.method == Method::Rename);
        if may_grow && old.lease == Lease::Held && found.len() > before.len() as u64 {
            return self.take_tail_along(before, found);
        }
        // The stamp also moves with the mode, owner and links, which were copied or counted earlier.
        if Stamp::of(&found) != Stamp::of(&old.found) || !holds(&old.file, before)? {
            return Err(Halt::Changed);
        }
        if self.method == Method::Rename && old.lease == Lease::Held && linux::is_awaited(&old.file) {
            return Err(Halt::Busy);
        }
        Ok(())
    }

    /// The rest of [`Target::guard`] for a leased file that has grown.
    fn take_tail_along(&mut self, before: &[u8], found: Metadata) -> Result<(), Halt> {
        let Some(old) = &mut self.old else { return Ok(()) };
        let attributes = |of: &Metadata| (of.mode(), of.uid(), of.gid(), of.nlink());
        let limit = before.len() as u64 + MAX_TAIL;
        let bytes = read_all(&old.file, found.len().min(limit), limit).map_err(|_| Halt::Changed)?;
        // Any write would clear a set-id bit of the new file.
        let is_same = attributes(&found) == attributes(&old.found) && found.mode() & 0o6000 == 0;
        let tail = bytes.strip_prefix(before).filter(|_| is_same).ok_or(Halt::Changed)?.to_vec();
        if linux::is_awaited(&old.file) {
            return Err(Halt::Busy);
        }
        old.found = found;
        let reopen = |flags| self.folder()?.file(&self.temp, flags);
        reopen(REWRITE | OFlags::APPEND).map_err(|_| Halt::Changed)?.write_all(&tail)?;
        self.tail = Some((tail, reopen(READ)?));
        Ok(())
    }

    /// Puts the change where others see it.
    pub fn apply(&mut self) -> Result<(), Halt> {
        fault::reach(Step::Apply)?;
        let renamed = match (&self.old, self.change.before, self.change.after) {
            (Some(old), Some(before), Some(after)) if self.method == Method::InPlace => {
                self.progress = Progress::Applied;
                return Ok(overwrite(&old.file, before, after)?);
            }
            (Some(_), _, Some(_)) => self.folder()?.exchange(&self.temp, self.name),
            (Some(_), _, None) => self.folder()?.rename(self.name, &self.temp),
            (None, ..) => self.folder()?.rename_new(&self.temp, self.name),
        };
        renamed.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::AlreadyExists => Halt::Changed,
            _ => self.halt_for(error),
        })?;
        self.progress = Progress::Applied;
        Ok(())
    }

    /// Checks that nobody's work was displaced between [`Target::guard`] and [`Target::apply`].
    pub fn confirm(&mut self) -> Result<(), Halt> {
        fault::reach(Step::Confirm)?;
        let (Some(old), Some(before)) = (&self.old, self.change.before) else { return Ok(()) };
        if self.method == Method::InPlace {
            return Ok(());
        }
        let folder = self.folder()?;
        if old.lease == Lease::Held && folder.inode(&self.temp)? == Some(old.found.ino()) {
            return if linux::is_awaited(&old.file) { Err(Halt::Busy) } else { Ok(()) };
        }
        match Old::open(folder, &self.temp, before, Appends::Refuse) {
            Ok(displaced) if self.tail.is_none() && holds(&displaced.file, before)? => Ok(()),
            Ok(_) => Err(Halt::Changed),
            Err(halt) => Err(halt),
        }
    }

    /// Lets others at the file again.
    pub fn release(&mut self) {
        if let Some(old) = self.old.as_mut().filter(|old| old.lease == Lease::Held) {
            linux::release(&old.file);
            old.lease = Lease::Unavailable;
        }
    }

    /// Makes a rewrite in place durable.
    pub fn flush(&mut self) -> Result<(), Halt> {
        fault::reach(Step::Flush)?;
        match &self.old {
            Some(old) if self.method == Method::InPlace => Ok(old.sync()?),
            _ => Ok(()),
        }
    }

    /// Takes back [`Target::apply`], unless someone has put a file of their own there since.
    pub fn undo(&mut self) -> io::Result<()> {
        if self.progress != Progress::Applied {
            return Ok(());
        }
        let folder = self.folder()?;
        match (&self.old, self.change.before, self.change.after) {
            (Some(old), Some(before), Some(_)) if self.method == Method::InPlace => {
                old.file.write_all_at(before, 0)?;
                old.file.set_len(before.len() as u64)?;
                old.sync()?;
            }
            (_, _, None) => match folder.rename_new(&self.temp, self.name) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result?,
            },
            (old, _, Some(after)) => {
                let new = folder.file(self.name, READ).ok();
                let is_ours = folder.inode(self.name)? == self.staged_inode
                    || new.as_ref().is_some_and(|new| holds(new, after).unwrap_or(false));
                if is_ours {
                    match old {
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
        fault::reach(Step::Tidy)?;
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
        if self.progress == Progress::Untouched || self.method == Method::InPlace {
            return None;
        }
        let (before, after) = match &self.tail {
            Some((tail, _)) => {
                let grown = |bytes: &[u8]| Content::of(&[bytes, tail].concat());
                (self.change.before.map(grown), self.change.after.map(grown))
            }
            None => self.contents(),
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

impl Old {
    fn open(folder: &Folder, name: &OsStr, before: &[u8], appends: Appends) -> Result<Self, Halt> {
        let file = folder.file(name, READ).map_err(changed_if_gone)?;
        let found = file.metadata()?;
        if found.is_file() && is_open_for_writing(&file) {
            return Err(Halt::Busy);
        }
        let may_differ = appends == Appends::Keep && found.len() > before.len() as u64;
        if !found.is_file() || (found.len() != before.len() as u64 && !may_differ) {
            return Err(Halt::Changed);
        }
        Ok(Self { file, found, lease: Lease::Unavailable })
    }

    /// Ends a rewrite in place, which cleared any set-id bit. Only the file's owner can set that again.
    fn sync(&self) -> io::Result<()> {
        if self.found.mode() & 0o6000 != 0 {
            let _ = self.file.set_permissions(self.found.permissions());
        }
        self.file.sync_all()
    }

    /// Opens the file for writing, with a lease against everyone if no reader is in the way.
    fn reopen_alone(&mut self, path: &Path) -> Result<(), Halt> {
        for tries_left in (0..READER_TRIES).rev() {
            if is_open_for_writing(&self.file) {
                return Err(Halt::Busy);
            }
            self.file = folder::open(path, REWRITE).map_err(changed_if_gone)?.into();
            match linux::lease(&self.file, Exclude::Everyone) {
                Lease::Refused if tries_left > 0 => {}
                Lease::Held => {
                    self.lease = Lease::Held;
                    break;
                }
                _ => break,
            }
            // Only a read-only descriptor can tell whether it was a reader or a writer.
            self.file = folder::open(path, READ).map_err(changed_if_gone)?.into();
            std::thread::sleep(READER_PAUSE);
        }
        Ok(())
    }
}

fn changed_if_gone(error: io::Error) -> Halt {
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::LOOP | Errno::NXIO | Errno::ISDIR) => Halt::Changed,
        _ => error.into(),
    }
}

/// Turns `before` into `after`. Growth comes first, so that a full disk stops it before any old byte is touched.
fn overwrite(file: &File, before: &[u8], after: &[u8]) -> io::Result<()> {
    let shared = before.len().min(after.len());
    let same = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    file.write_all_at(&after[shared..], shared as u64)?;
    fault::reach(Step::Overwrite)?;
    file.write_all_at(&after[same..shared], same as u64)?;
    fault::reach(Step::Overwrite)?;
    if after.len() < before.len() { file.set_len(after.len() as u64) } else { Ok(()) }
}
