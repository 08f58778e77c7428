//! The file that a commit finds in its way: opening it, and rewriting it in place.

use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::Duration;

use rustix::io::Errno;

use super::attributes;
use super::change::StepError;
use super::fault::{self, FaultPoint};
use super::folder::{self, Folder, READ, REWRITE};
use super::system::{self, Exclude, Lease, is_open_for_writing, system};

/// How often a rewrite in place asks for the file to itself, [`READER_PAUSE`] apart, before it goes on among readers.
const READER_TRIES: u32 = 10;
const READER_PAUSE: Duration = Duration::from_micros(200);

/// What becomes of a change whose file has only grown since it was planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appends {
    /// It goes ahead and takes the new bytes along. Planning again would never catch up with a steady appender.
    Keep,
    Refuse,
}

/// The file that a change replaces or deletes.
pub struct OldFile {
    pub file: File,
    pub found: Metadata,
    pub lease: Lease,
}

impl OldFile {
    pub fn open(folder: &Folder, name: &OsStr, before: &[u8], appends: Appends) -> Result<Self, StepError> {
        let file = folder.file(name, READ).map_err(changed_if_gone)?;
        let found = file.metadata()?;
        if found.is_file() && is_open_for_writing(&file) {
            return Err(StepError::Busy);
        }
        let may_differ = appends == Appends::Keep && found.len() > before.len() as u64;
        if !found.is_file() || (found.len() != before.len() as u64 && !may_differ) {
            return Err(StepError::Changed);
        }
        Ok(Self { file, found, lease: Lease::Unavailable })
    }

    /// Ends a change in place, giving the file `mode` or else the one that it had.
    pub fn finish(&self, mode: Option<u32>) -> io::Result<()> {
        match mode {
            Some(mode) => attributes::chmod(&self.file, mode)?,
            // A write clears any set-id bit, and only the file's owner can set that again.
            None => drop(attributes::chmod(&self.file, self.found.mode())),
        }
        system::sync(&self.file)
    }

    /// Opens the file for writing, with a lease against everyone if no reader is in the way.
    pub fn reopen_alone(&mut self, path: &Path) -> Result<(), StepError> {
        for tries_left in (0..READER_TRIES).rev() {
            if is_open_for_writing(&self.file) {
                return Err(StepError::Busy);
            }
            self.file = folder::open(path, REWRITE).map_err(changed_if_gone)?.into();
            match system().lease(&self.file, Exclude::Everyone) {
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

fn changed_if_gone(error: io::Error) -> StepError {
    match Errno::from_io_error(&error) {
        Some(Errno::NOENT | Errno::LOOP | Errno::NXIO | Errno::ISDIR) => StepError::Changed,
        _ => error.into(),
    }
}

/// Turns `before` into `after`. Growth comes first, so that a full disk stops it before any old byte is touched.
pub fn overwrite(file: &File, before: &[u8], after: &[u8]) -> io::Result<()> {
    let shared = before.len().min(after.len());
    let same = before.iter().zip(after).take_while(|(old, new)| old == new).count();
    file.write_all_at(&after[shared..], shared as u64)?;
    fault::reach(FaultPoint::Overwrite)?;
    file.write_all_at(&after[same..shared], same as u64)?;
    fault::reach(FaultPoint::Overwrite)?;
    if after.len() < before.len() { file.set_len(after.len() as u64) } else { Ok(()) }
}
