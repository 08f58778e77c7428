//! Notes of what has happened since the last save, from which a start after a crash makes up for it.
//!
//! A journal is appended to on the request path and never synced: it outlives the daemon, though not always a power cut.

use std::fs::{self, File};
use std::io::Write;
use std::marker::PhantomData;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::records;

pub struct Journal<Note> {
    path: PathBuf,
    /// The notes that the save in progress will make needless.
    older: PathBuf,
    file: Mutex<Option<File>>,
    note: PhantomData<Note>,
}

impl<Note: Serialize + DeserializeOwned> Journal<Note> {
    pub fn new(path: PathBuf) -> Self {
        Self { older: path.with_extension("old"), path, file: Mutex::default(), note: PhantomData }
    }

    /// Call it once the file is marked unsaved. A note that cannot be written is done without.
    pub fn append(&self, note: &Note) {
        let record = records::seal(note);
        let mut file = self.file.lock();
        if file.is_none() {
            *file = File::options().append(true).create(true).mode(0o600).open(&self.path).ok();
        }
        if let Some(file) = &mut *file {
            drop(file.write_all(&[&(record.len() as u32).to_le_bytes()[..], &record].concat()));
        }
    }

    /// Runs a save, and then drops the notes from before it.
    pub fn around_save(&self, save: impl FnOnce()) {
        if !self.older.exists() {
            let mut file = self.file.lock();
            *file = None;
            drop(fs::rename(&self.path, &self.older));
        }
        save();
        drop(fs::remove_file(&self.older));
    }

    /// Deletes a journal that nothing is appended to.
    pub fn discard(&self) {
        for path in [&self.path, &self.older] {
            drop(fs::remove_file(path));
        }
    }

    /// The notes in order, each file's up to its first damaged one.
    pub fn read(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        for bytes in [&self.older, &self.path].into_iter().filter_map(|path| fs::read(path).ok()) {
            let mut rest = &bytes[..];
            notes.extend(std::iter::from_fn(|| {
                let (len, after) = rest.split_first_chunk()?;
                let record;
                (record, rest) = after.split_at_checked(u32::from_le_bytes(*len) as usize)?;
                records::unseal::<Note>(record)
            }));
        }
        notes
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Written1;

    #[test]
    fn a_format_1_journal_reads_whole() {
        let state = tempfile::tempdir().unwrap();
        let (root, path) = (b"/w".to_vec(), b"/w/f".to_vec());
        let note = Written1 { agent: "ann".into(), root, path, added: vec![1, 300], removed: vec![2] };
        let journal = Journal::new(state.path().join("writes-1"));
        journal.append(&note);
        let bytes = fs::read(&journal.path).unwrap();
        assert_eq!(
            (&bytes[..4], &bytes[12..]),
            (&[26, 0, 0, 0][..], &b"\x03ann\x02/w\x04/w/f\x02\x01\xac\x02\x01\x02"[..])
        );

        journal.around_save(|| {
            journal.append(&note);
            assert_eq!(journal.read().len(), 2);
        });
        assert_eq!(journal.read(), [note]);
    }
}
