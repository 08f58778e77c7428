//! Reading a file, and knowing how far to trust what was read.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use rustix::buffer::spare_capacity;
use rustix::io::Errno;

use super::folder::{self, Folder, READ};
use super::system::{self, is_open_for_writing, system};

const SECOND: i128 = 1_000_000_000;
/// Over twice the longest timer tick, within which two writes can get one timestamp.
const TICK: i128 = SECOND / 40;
/// The same for file systems that keep whole seconds, or every other one.
const COARSE_TICK: i128 = 3 * SECOND;
/// How long a read waits for a lease that keeps everyone out, as a rewrite in place takes.
const LEASE_WAIT: Duration = Duration::from_secs(2);
/// How long after it was emptied a file may be taken to be in the middle of a save.
const EMPTY_WAIT: Duration = Duration::from_millis(50);

/// What the file system says of a file without reading it. Times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub dev: u64,
    pub inode: u64,
    pub size: u64,
    pub mtime: i128,
    pub ctime: i128,
    pub nlink: u64,
    /// With the bits for its type.
    pub mode: u32,
}

impl Stamp {
    /// Whether a settled stamp rules out stores through a mapping, well enough to spare a request its read.
    pub fn sees_mappings(&self) -> bool {
        system().sees_mappings(self.dev, self.size)
    }

    pub fn of(found: &Metadata) -> Self {
        Self {
            dev: found.dev(),
            inode: found.ino(),
            size: found.size(),
            mtime: i128::from(found.mtime()) * SECOND + i128::from(found.mtime_nsec()),
            ctime: i128::from(found.ctime()) * SECOND + i128::from(found.ctime_nsec()),
            nlink: found.nlink(),
            mode: found.mode(),
        }
    }

    /// When the file or its attributes last changed.
    pub fn changed_at(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.ctime.max(0) as u64)
    }

    /// Whether any write at or after `moment` must give a different stamp.
    pub fn predates(&self, moment: SystemTime) -> bool {
        let now = moment.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128);
        let tick = |time: i128| if time % SECOND == 0 { COARSE_TICK } else { TICK };
        // An mtime can be set to the future, and a write then changes it as surely as one in the past.
        now - self.ctime > tick(self.ctime) && (now - self.mtime).abs() > tick(self.mtime)
    }
}

/// The stamp of whatever is at `path`, or `None` if nothing is.
pub fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
    match fs::symlink_metadata(path) {
        Ok(found) => Ok(Some(Stamp::of(&found))),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

pub(super) fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Why a file was not read.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("there is no such file")]
    Missing,
    #[error("it is a folder")]
    Folder,
    #[error("it is a pipe, a socket or a device")]
    Special,
    #[error("it holds {0} bytes, which is over the limit")]
    TooLarge(u64),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for LoadError {
    fn from(error: io::Error) -> Self {
        if is_absence(&error) { Self::Missing } else { Self::Io(error) }
    }
}

/// A file's bytes. It keeps the file open, so it is not for storing.
#[derive(Debug)]
pub struct Loaded {
    /// Take these after asking [`Loaded::has_writer`], which compares them where the stamp is too young to tell.
    pub bytes: Vec<u8>,
    /// From just before the read.
    pub stamp: Stamp,
    /// The permission bits, for [`FileChange::mode`](super::FileChange::mode).
    pub mode: u32,
    file: File,
    began: SystemTime,
}

impl Loaded {
    /// Whether the bytes may be half-written: the file is open for writing, or has changed since the read began.
    pub fn has_writer(&self) -> bool {
        if is_open_for_writing(&self.file) || !self.file.metadata().is_ok_and(|now| Stamp::of(&now) == self.stamp) {
            return true;
        }
        let comparable = self.bytes.len() as u64 == self.stamp.size;
        comparable && !self.stamp.predates(self.began) && !holds(&self.file, &self.bytes).unwrap_or(false)
    }

    /// Whether an equal [`stamp`] will prove from now on that the bytes are equal. Never on a network file system.
    pub fn settled(&self) -> bool {
        self.stamp.predates(self.began) && !system::is_remote_file(&self.file) && !self.has_writer()
    }
}

/// Reads the regular file at a resolved `path`.
pub fn load(path: &Path, max_bytes: u64) -> Result<Loaded, LoadError> {
    // Merely opening a pipe wakes its writer, and opening a device can do anything.
    admit(&fs::symlink_metadata(path)?, u64::MAX)?;
    let file = open_past_lease(path)?;
    let (mut began, mut found) = (SystemTime::now(), file.metadata()?);
    // Most saves begin by emptying the file. Where no lease tells of the writer, it is given a moment to go on.
    let patience = Instant::now() + EMPTY_WAIT;
    while is_just_emptied(&found, began) && system::has_writer(&file).is_none() && Instant::now() < patience {
        std::thread::sleep(Duration::from_millis(1));
        (began, found) = (SystemTime::now(), file.metadata()?);
    }
    admit(&found, max_bytes)?;
    let bytes = read_all(&file, found.len(), max_bytes)?;
    Ok(Loaded { bytes, stamp: Stamp::of(&found), mode: found.mode() & 0o7777, file, began })
}

fn is_just_emptied(found: &Metadata, now: SystemTime) -> bool {
    let age = found.modified().ok().and_then(|modified| now.duration_since(modified).ok());
    found.len() == 0 && age.is_some_and(|age| age < EMPTY_WAIT)
}

/// The target of the symlink at `path`, whose folder is resolved. Nothing if something else is there.
pub fn read_link(path: &Path) -> Option<Vec<u8>> {
    let (parent, name) = folder::split(path).ok()?;
    Folder::open(parent).ok()?.read_link(name)
}

fn admit(found: &Metadata, max_bytes: u64) -> Result<(), LoadError> {
    match found.file_type() {
        kind if kind.is_dir() => Err(LoadError::Folder),
        kind if kind.is_symlink() => Err(LoadError::Io(Errno::LOOP.into())),
        kind if !kind.is_file() => Err(LoadError::Special),
        _ if found.len() > max_bytes => Err(LoadError::TooLarge(found.len())),
        _ => Ok(()),
    }
}

fn open_past_lease(path: &Path) -> io::Result<File> {
    let started = Instant::now();
    loop {
        match folder::open(path, READ) {
            Err(error) if error.kind() == ErrorKind::WouldBlock && started.elapsed() < LEASE_WAIT => {
                std::thread::sleep(Duration::from_micros(200));
            }
            result => return result.map(File::from),
        }
    }
}

/// Reads from the start, in one call if the file still has the `expected` size.
pub(super) fn read_all(file: &File, expected: u64, max_bytes: u64) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    let mut room = expected as usize + 1;
    loop {
        bytes.try_reserve(room).map_err(io::Error::from)?;
        let offset = bytes.len() as u64;
        let count = rustix::io::retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut bytes), offset))
            .map_err(io::Error::from)?;
        let len = bytes.len() as u64;
        if len > max_bytes {
            return Err(LoadError::TooLarge(len));
        }
        if count == 0 || (len == expected && bytes.len() < bytes.capacity()) {
            return Ok(bytes);
        }
        room = 8 << 10;
    }
}

/// Whether `file` consists of exactly `expected`.
pub(super) fn holds(file: &File, expected: &[u8]) -> io::Result<bool> {
    let mut buffer = [0; 32 << 10];
    let mut offset = 0;
    loop {
        let count = file.read_at(&mut buffer, offset as u64)?;
        if count == 0 {
            return Ok(offset == expected.len());
        }
        if expected.get(offset..offset + count) != Some(&buffer[..count]) {
            return Ok(false);
        }
        offset += count;
    }
}
