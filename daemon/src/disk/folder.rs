//! Names within a folder that is held open, so that no symlink can redirect a commit once it has begun.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{self, Access, AtFlags, CWD, Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::fault::{self, FaultPoint, Feature};
use super::system::{self, system};

/// Opens for reading without ever waiting.
pub const READ: OFlags = OFlags::RDONLY.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
/// Opens for rewriting without ever waiting.
pub const REWRITE: OFlags = OFlags::RDWR.union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
/// Files that hold a copy of someone's text are for the owner alone until they get their final mode.
pub const PRIVATE: Mode = Mode::RUSR.union(Mode::WUSR);

const TEMP_PREFIX: &str = ".readledger-";
const TEMP_SUFFIX: &str = ".tmp";
const ASIDE_SUFFIX: &str = "~";

/// Whether `name` is one that commits use for their temp files.
pub fn is_temp_name(name: &OsStr) -> bool {
    let Some(rest) = name.as_encoded_bytes().strip_prefix(TEMP_PREFIX.as_bytes()) else { return false };
    let rest = rest.strip_suffix(ASIDE_SUFFIX.as_bytes()).unwrap_or(rest);
    rest.strip_suffix(TEMP_SUFFIX.as_bytes()).is_some_and(|id| id.len() == 16 && id.iter().all(u8::is_ascii_hexdigit))
}

/// Sixteen hex digits that nobody can predict.
pub fn random_id() -> String {
    format!("{:016x}", RandomState::new().hash_one(()))
}

/// A fresh temp name. It leaves out the target's name, which may be as long as a name can be.
pub fn temp_name() -> OsString {
    format!("{TEMP_PREFIX}{}{TEMP_SUFFIX}", random_id()).into()
}

/// The second name that [`Folder::exchange`] needs where it cannot swap in one call.
pub fn aside_name(temp: &OsStr) -> OsString {
    let mut name = temp.to_owned();
    name.push(ASIDE_SUFFIX);
    name
}

/// The folder and the name of a resolved path.
pub fn split(path: &Path) -> io::Result<(&Path, &OsStr)> {
    path.parent().zip(path.file_name()).ok_or_else(|| Errno::ISDIR.into())
}

/// Opens an absolute path, failing if any part of it is a symlink.
pub fn open(path: &Path, flags: OFlags) -> io::Result<OwnedFd> {
    match system().open_without_symlinks(path, flags) {
        Err(Errno::NOSYS) => {}
        result => return Ok(result?),
    }
    let mut reached: Option<OwnedFd> = None;
    let mut names = path.iter().peekable();
    while let Some(name) = names.next() {
        let flags = if names.peek().is_some() { system().name_only() | OFlags::DIRECTORY } else { flags };
        let from = reached.as_ref().map_or(CWD, AsFd::as_fd);
        reached = Some(fs::openat(from, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?);
    }
    reached.ok_or_else(|| Errno::NOENT.into())
}

fn is_unsupported(error: Errno) -> bool {
    [Errno::NOSYS, Errno::INVAL, Errno::NOTSUP].contains(&error)
}

/// An open folder.
#[derive(Debug)]
pub struct Folder(OwnedFd);

impl AsFd for Folder {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        open(path, system().name_only() | OFlags::DIRECTORY).map(Self)
    }

    pub fn is_writable(&self) -> bool {
        fs::accessat(self, c".", Access::WRITE_OK, AtFlags::empty()).is_ok()
    }

    pub fn file(&self, name: &OsStr, flags: OFlags) -> io::Result<File> {
        Ok(fs::openat(self, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?.into())
    }

    pub fn create(&self, name: &OsStr, mode: Mode) -> io::Result<File> {
        Ok(fs::openat(self, name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC, mode)?.into())
    }

    /// The inode number of whatever has this name.
    pub fn inode(&self, name: &OsStr) -> io::Result<Option<u64>> {
        match fs::statat(self, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(found) => Ok(Some(found.st_ino)),
            Err(Errno::NOENT) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Removes a file, if it is there.
    pub fn remove(&self, name: &OsStr) -> io::Result<()> {
        match fs::unlinkat(self, name, AtFlags::empty()) {
            Ok(()) | Err(Errno::NOENT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        Ok(fs::renameat(self, from, self, to)?)
    }

    fn rename_with(&self, from: &OsStr, to: &OsStr, flags: RenameFlags) -> rustix::io::Result<()> {
        fault::require(Feature::RenameFlags)?;
        fs::renameat_with(self, from, self, to, flags)
    }

    pub fn symlink(&self, name: &OsStr, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(target, self, name)?)
    }

    /// The target of the symlink with this name, if there is one.
    pub fn read_link(&self, name: &OsStr) -> Option<Vec<u8>> {
        fs::readlinkat(self, name, Vec::new()).ok().map(CString::into_bytes)
    }

    fn link(&self, from: &OsStr, to: &OsStr) -> rustix::io::Result<()> {
        fault::require(Feature::Links)?;
        fs::linkat(self, from, self, to, AtFlags::empty())
    }

    /// Renames, or fails with `AlreadyExists`.
    pub fn rename_new(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        match self.rename_with(from, to, RenameFlags::NOREPLACE) {
            Err(error) if is_unsupported(error) => {}
            result => return Ok(result?),
        }
        if self.link(from, to).is_ok() {
            // The file is in place, so this is no time to fail. Tidying up tries again.
            let _ = self.remove(from);
            Ok(())
        } else if self.inode(to)?.is_some() {
            Err(ErrorKind::AlreadyExists.into())
        } else {
            self.rename(from, to)
        }
    }

    /// Swaps the files named `temp` and `name`. At every moment `name` is one of the two, whole.
    pub fn exchange(&self, temp: &OsStr, name: &OsStr) -> io::Result<()> {
        match self.rename_with(temp, name, RenameFlags::EXCHANGE) {
            Err(error) if is_unsupported(error) => {}
            result => return Ok(result?),
        }
        let aside = aside_name(temp);
        let replaced = self
            .link(name, &aside)
            .or_else(|_| self.copy(name, &aside))
            .and_then(|()| fault::reach(FaultPoint::Shuffle))
            .and_then(|()| self.rename(temp, name));
        if let Err(error) = replaced {
            let _ = self.remove(&aside);
            return Err(error);
        }
        fault::reach(FaultPoint::Shuffle).and_then(|()| self.rename(&aside, temp)).inspect_err(|_| {
            let _ = self.rename(&aside, name);
        })
    }

    fn copy(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        if let Some(target) = self.read_link(from) {
            return self.symlink(to, &target);
        }
        let mut source = self.file(from, READ)?;
        let mut copy = self.create(to, PRIVATE)?;
        io::copy(&mut source, &mut copy)?;
        // A file system without links may have no modes either.
        let _ = fs::fchmod(&copy, Mode::from_raw_mode(source.metadata()?.mode() as _));
        system::sync(&copy)
    }

    /// Makes the folder's names survive a power cut, where the file system offers that.
    pub fn sync(&self) -> io::Result<()> {
        let synced = self.file(".".as_ref(), OFlags::RDONLY | OFlags::DIRECTORY).and_then(|this| system::sync(&this));
        match synced.as_ref().err().and_then(Errno::from_io_error) {
            Some(error) if is_unsupported(error) || error == Errno::ACCESS => Ok(()),
            _ => synced,
        }
    }
}

/// Makes one folder, and says whether it was this call that made it.
pub fn make(path: &Path) -> io::Result<bool> {
    let (parent, name) = split(path)?;
    match fs::mkdirat(Folder::open(parent)?, name, Mode::RWXU | Mode::RWXG | Mode::RWXO) {
        Ok(()) => Ok(true),
        Err(Errno::EXIST) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Removes a folder, unless someone has put something in it.
pub fn remove_if_empty(path: &Path) {
    if let Ok((parent, name)) = split(path)
        && let Ok(parent) = Folder::open(parent)
    {
        let _ = fs::unlinkat(parent, name, AtFlags::REMOVEDIR);
    }
}
