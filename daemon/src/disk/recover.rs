//! Clearing up after a commit that a crash interrupted.
//!
//! The files themselves say how far it came. If it had changed them all it stands, and otherwise it is rolled back.
//! A file that someone has changed since is left alone. Every step can be repeated, so a crash here is harmless too.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use super::attributes;
use super::folder::{self, Folder, READ, REWRITE};
use super::intent::{Content, Entry, LoggedCommit, Method, Phase};
use super::load::{LoadError, is_absence, load, read_link};

/// What a logged file holds now.
#[derive(Debug, PartialEq, Eq)]
enum Found {
    Before,
    After,
    /// The new bytes, but they displaced someone's save, which the commit had yet to put back.
    AfterOverSave,
    /// Part of a rewrite in place.
    Torn,
    /// Someone else's later work.
    Other,
}

pub fn recover(phase: Phase, intent: &LoggedCommit) -> io::Result<()> {
    let entries = &intent.entries;
    entries.iter().try_for_each(finish_exchange)?;
    let mut stands = true;
    if phase == Phase::Begun {
        let found = entries.iter().map(examine).collect::<io::Result<Vec<_>>>()?;
        stands = found.iter().all(|found| matches!(found, Found::After | Found::Other));
        for (entry, found) in entries.iter().zip(found) {
            if !stands && !matches!(found, Found::Before | Found::Other) {
                roll_back(entry)?;
                tracing::info!("rolled back an interrupted write to {}", entry.path.as_path().display());
            }
        }
    }
    for entry in entries {
        beside_temp(entry, |folder, temp| folder.remove(temp))?;
    }
    if !stands {
        intent.folders.iter().rev().for_each(|made| folder::remove_if_empty(made.as_path()));
    }
    Ok(())
}

/// Runs `action` in the temp file's folder, unless what it needs is gone.
fn beside_temp(entry: &Entry, action: impl FnOnce(&Folder, &OsStr) -> io::Result<()>) -> io::Result<()> {
    let (parent, temp) = folder::split(entry.temp.as_path())?;
    match Folder::open(parent).and_then(|folder| action(&folder, temp)) {
        Err(error) if is_absence(&error) => Ok(()),
        result => result,
    }
}

/// Brings an exchange that was made of several calls to one of its two ends.
fn finish_exchange(entry: &Entry) -> io::Result<()> {
    beside_temp(entry, |folder, temp| {
        let aside = folder::aside_name(temp);
        if folder.inode(temp)?.is_some() { folder.remove(&aside) } else { folder.rename(&aside, temp) }
    })
}

/// What is at a path.
enum OnDisk {
    Nothing,
    Bytes(Vec<u8>),
    /// A symlink, with its target.
    Link(Vec<u8>),
    /// Something that the commit cannot have written.
    Foreign,
}

impl OnDisk {
    fn at(path: &std::path::Path, entry: &Entry) -> io::Result<Self> {
        if let Some(target) = read_link(path) {
            return Ok(Self::Link(target));
        }
        let both = [entry.before, entry.after].iter().flatten().map(|content| content.len).sum();
        match load(path, both) {
            Ok(loaded) => Ok(Self::Bytes(loaded.bytes)),
            Err(LoadError::Missing) => Ok(Self::Nothing),
            Err(LoadError::Io(error)) if error.raw_os_error() != Some(libc::ELOOP) => Err(error),
            Err(_) => Ok(Self::Foreign),
        }
    }

    fn is(&self, content: Option<Content>) -> bool {
        match self {
            Self::Nothing => content.is_none(),
            Self::Bytes(bytes) => content == Some(Content::of(bytes)),
            Self::Link(target) => content == Some(Content::of_link(target)),
            Self::Foreign => false,
        }
    }
}

fn examine(entry: &Entry) -> io::Result<Found> {
    let present = OnDisk::at(entry.path.as_path(), entry)?;
    if let Method::Chmod { before, after } = entry.method {
        let mode = entry.path.as_path().symlink_metadata().map(|found| found.mode() & attributes::MODE_BITS);
        return Ok(match mode.ok().filter(|_| present.is(entry.before)) {
            Some(mode) if mode == after => Found::After,
            Some(mode) if mode == before => Found::Before,
            _ => Found::Other,
        });
    }
    if present.is(entry.before) {
        return Ok(Found::Before);
    }
    if present.is(entry.after) {
        let displaced = OnDisk::at(entry.temp.as_path(), entry)?;
        let expected = [None, entry.before, entry.after].into_iter().any(|content| displaced.is(content));
        return Ok(if expected || entry.method == Method::InPlace { Found::After } else { Found::AfterOverSave });
    }
    Ok(match (present, images(entry)?) {
        (OnDisk::Bytes(bytes), Some((before, after))) if is_mixture(&bytes, &before, &after) => Found::Torn,
        _ => Found::Other,
    })
}

/// The old and new bytes of a rewrite in place, if they were saved whole.
fn images(entry: &Entry) -> io::Result<Option<(Vec<u8>, Vec<u8>)>> {
    let (Method::InPlace, Some(before), Some(after)) = (entry.method, entry.before, entry.after) else {
        return Ok(None);
    };
    let OnDisk::Bytes(mut old) = OnDisk::at(entry.temp.as_path(), entry)? else { return Ok(None) };
    let new = old.split_off(old.len().min(before.len as usize));
    Ok((Content::of(&old) == before && Content::of(&new) == after).then_some((old, new)))
}

/// Whether `bytes` could be one of the two partly overwritten by the other.
fn is_mixture(bytes: &[u8], before: &[u8], after: &[u8]) -> bool {
    bytes.len() >= before.len().min(after.len())
        && bytes.iter().enumerate().all(|(at, byte)| before.get(at) == Some(byte) || after.get(at) == Some(byte))
}

fn roll_back(entry: &Entry) -> io::Result<()> {
    let path = entry.path.as_path();
    if let Method::Chmod { before, .. } = entry.method {
        return attributes::chmod(&folder::open(path, READ)?.into(), before);
    }
    if entry.method == Method::InPlace {
        let Some((before, _)) = images(entry)? else { return Ok(()) };
        let file = std::fs::File::from(folder::open(path, REWRITE)?);
        file.write_all_at(&before, 0)?;
        file.set_len(before.len() as u64)?;
        return super::system::sync(&file);
    }
    let (_, name) = folder::split(path)?;
    let temp_is_new = OnDisk::at(entry.temp.as_path(), entry)?.is(entry.after);
    beside_temp(entry, |folder, temp| {
        match entry.before {
            None => folder.remove(name)?,
            // The commit never swapped these: someone else wrote the very same bytes.
            Some(_) if temp_is_new => {}
            Some(_) => folder.rename(temp, name)?,
        }
        folder.sync()
    })
}
