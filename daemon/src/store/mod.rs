//! SQLite in the state folder, written behind the request path.
//!
//! A store that was not closed cleanly may lack anything that happened last, a `forget` and issued ids included. So
//! after a crash nothing counts as in context, and every agent's generation rises. Only two things are written before
//! a request goes on: that an agent exists, and that its generation has risen.
//!
//! No failure here fails a request. The daemon goes on in memory, and says so in `status`.

mod agents;
mod files;
mod journal;
mod migrations;
mod opening;
mod records;
mod wholes;

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

pub use agents::Predecessor;
use foldhash::HashMap;
use journal::Journal;
use opening::OpenError;
pub use opening::{Contents, Ending};
use parking_lot::Mutex;
pub use records::{
    AgentRecord, AgentRow, AuthorsRecord, FileRecord, FileUpdate, ForgottenRecord, Sighting, StoredFile, WorkRecord,
    Written, Written1, bytes_of, path_of,
};
use rusqlite::{Connection, Transaction};

/// The name of the store in the state folder.
pub const FILE_NAME: &str = "store.sqlite";
/// An empty file, which a full disk still allows. It says that a daemon ran without recording what it did.
const UNRECORDED: &str = "store.unrecorded";

/// The free space that a new store needs for its tables and its first files.
const ROOM_TO_START: usize = 1 << 20;

pub struct Store {
    pub path: PathBuf,
    pub journal: Journal<Written>,
    /// The same notes, from before each write was tried.
    pub plans: Journal<Written>,
    /// It is only read, after a crash of release 0.1.
    pub journal_1: Journal<Written1>,
    pub sightings: Journal<Sighting>,
    /// What happened to it at start-up.
    pub warning: Option<String>,
    /// What the daemon before this one knew of authors may be missing from it.
    pub has_lost_authors: bool,
    /// It is held from reading a file to storing it, so that an older state never follows a newer one.
    pub saving: Mutex<()>,
    /// It holds nothing that this daemon has not read, and so can be started again.
    knows_all: bool,
    /// Or why there is none.
    connection: Mutex<Result<Connection, String>>,
    /// The generations that agents start from while there is no connection.
    fallback: Mutex<HashMap<Arc<str>, u32>>,
    leap: u32,
}

impl Store {
    /// Whether a resolved path is one of the database's files. Nothing else in this process may open those, since
    /// closing any descriptor of a file drops SQLite's lock on it.
    pub fn is_at(&self, path: &Path) -> bool {
        let folder = || self.path.parent().and_then(|folder| folder.canonicalize().ok());
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(FILE_NAME.as_bytes()))
            && path.parent() == folder().as_deref()
    }

    /// A store that was set aside as corrupt is deleted once it is older than `keep`, as its text would have expired.
    /// `entropy` must differ from one start to the next.
    pub fn open(state: &Path, keep: Duration, entropy: u64) -> (Self, Contents) {
        let (path, marker) = (state.join(FILE_NAME), state.join(UNRECORDED));
        let aside = path.with_extension("corrupt");
        if aside
            .metadata()
            .and_then(|found| found.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > keep))
        {
            drop(fs::remove_file(&aside));
        }
        // Where generations are lost, new ones are picked from far enough away that a clash is unlikely.
        let leap = 1000 + (entropy % 9000) as u32;
        let (mut opened, mut warning) = (opening::open(&path, marker.exists().then_some(leap)), None);
        if let Err(OpenError::Corrupt(problem)) = &opened
            && fs::rename(&path, &aside).is_ok()
        {
            let text = format!("the store was corrupt ({problem}) and was set aside as {}", aside.display());
            tracing::warn!("{text}");
            warning = Some(text);
            for log in ["sqlite-wal", "sqlite-shm"] {
                drop(fs::remove_file(path.with_extension(log)));
            }
            opened = opening::open(&path, Some(leap));
        }
        let is_empty = path.metadata().map_or(true, |found| found.len() == 0);
        let mut store = Self {
            // The numbers are those of the formats that brought them in.
            journal: Journal::new(state.join("writes-2")),
            plans: Journal::new(state.join("plans-3")),
            journal_1: Journal::new(state.join("writes-1")),
            sightings: Journal::new(state.join("sightings-2")),
            path,
            has_lost_authors: warning.is_some() || marker.exists(),
            saving: Mutex::default(),
            knows_all: opened.is_ok() || is_empty,
            warning,
            connection: Mutex::new(Err(String::new())),
            fallback: Mutex::default(),
            leap,
        };
        let (connection, contents) = match opened {
            Ok((connection, contents)) => {
                drop(fs::remove_file(marker));
                (Ok(connection), contents)
            }
            Err(error) => (Err(store.give_up(&error)), Contents::default()),
        };
        *store.connection.get_mut() = connection;
        (store, contents)
    }

    fn give_up(&self, error: &dyn std::fmt::Display) -> String {
        let reason =
            format!("ledgers are kept in memory only, because {} cannot be used: {error}", self.path.display());
        tracing::warn!("{reason}");
        drop(fs::File::create(self.path.with_file_name(UNRECORDED)));
        reason
    }

    /// Starts an empty store in place of one that was deleted or could not be written, and says whether it did. All must
    /// then be saved again, and [`Store::note_complete`] called.
    pub fn start_again(&self) -> bool {
        let mut connection = self.connection.lock();
        if !self.knows_all || (connection.is_ok() && self.path.exists()) {
            return false;
        }
        drop(self.path.parent().map(|state| fs::DirBuilder::new().recursive(true).mode(0o700).create(state)));
        *connection = Err(self.give_up(&"it has been deleted or could not be written"));
        // While the disk is full the old one stays, since it still has the earlier work.
        let fresh = self.path.with_extension("new");
        let has_room = fs::write(&fresh, vec![0; ROOM_TO_START]).is_ok();
        drop(fs::remove_file(fresh));
        if !has_room {
            return false;
        }
        for part in ["sqlite", "sqlite-wal", "sqlite-shm"] {
            drop(fs::remove_file(self.path.with_extension(part)));
        }
        *connection =
            opening::open(&self.path, Some(self.leap)).map(|(opened, _)| opened).map_err(|error| self.give_up(&error));
        connection.is_ok()
    }

    /// Says that the store has all that the daemon knows again.
    pub fn note_complete(&self) {
        if self.is_working() {
            drop(fs::remove_file(self.path.with_file_name(UNRECORDED)));
        }
    }

    /// Whether it is worth trying to [start again](Store::start_again) later.
    pub fn may_recover(&self) -> bool {
        self.knows_all && !self.is_working()
    }

    /// Why nothing is being saved, if nothing is.
    pub fn degraded(&self) -> Option<String> {
        self.connection.lock().as_ref().err().cloned()
    }

    pub fn is_working(&self) -> bool {
        self.connection.lock().is_ok()
    }

    pub fn size(&self) -> u64 {
        [self.path.clone(), self.path.with_extension("sqlite-wal")]
            .iter()
            .filter_map(|path| Some(path.metadata().ok()?.len()))
            .sum()
    }

    /// Runs one durable transaction. After a failure the store lacks something, so it is not written to until it has been started again.
    fn write<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Option<T> {
        let mut connection = self.connection.lock();
        let done = connection.as_mut().ok()?.transaction().and_then(|transaction| {
            let result = work(&transaction)?;
            transaction.commit().map(|()| result)
        });
        done.map_err(|error| *connection = Err(self.give_up(&error))).ok()
    }

    /// Applies updates in one transaction, and returns the bytes that each file then takes.
    pub fn put_files(&self, updates: &[(&Path, FileUpdate)]) -> Option<Vec<usize>> {
        if updates.is_empty() {
            return Some(Vec::new());
        }
        self.write(|transaction| {
            updates.iter().map(|(path, update)| files::put(transaction, bytes_of(path), update)).collect()
        })
    }

    /// Adds and removes paths that are secret by another name.
    pub fn put_secret_paths(&self, added: &[&Path], removed: &[&Path]) {
        if !added.is_empty() || !removed.is_empty() {
            self.write(|store| {
                for path in added {
                    store.prepare_cached("INSERT OR IGNORE INTO secrets VALUES (?1)")?.execute([bytes_of(path)])?;
                }
                for path in removed {
                    store.prepare_cached("DELETE FROM secrets WHERE path = ?1")?.execute([bytes_of(path)])?;
                }
                Ok(())
            });
        }
    }

    /// Marks the store as complete, and folds its log into it.
    pub fn close(&self) {
        self.write(|transaction| transaction.execute("UPDATE meta SET running = 0", []));
        *self.connection.lock() = Err("the daemon is stopping".to_owned());
    }
}
