//! Opening the store, whatever state it is in, and reading all of it.

use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use readledger_engine::{Generation, Version};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode};

use super::records::{self, AgentRow, AuthorsRecord, ForgottenRecord, StoredFile, path_of};
use super::{files, migrations};

/// How the daemon that last had the store ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    #[default]
    Clean,
    /// What it did last may not have been saved.
    Crash,
    /// It went on without the store, so that not even the journals tell what it did.
    Unrecorded,
}

#[derive(Default)]
pub struct Contents {
    pub ending: Ending,
    pub agents: Vec<(AgentRow, Option<ForgottenRecord>)>,
    pub files: Vec<StoredFile>,
    /// The ledgers that were held in memory only, by path and agent.
    pub unstored: Vec<(PathBuf, String)>,
    pub secret_paths: Vec<PathBuf>,
    pub authors: Vec<(PathBuf, AuthorsRecord)>,
    pub versions: HashMap<Version, Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("it has format {0}, from a newer readledger, and is left untouched; upgrade to use it")]
    Newer(u32),
    #[error("it belongs to another program, and is left untouched; move it away to have a store made")]
    Foreign,
    #[error(
        "it cannot be upgraded from format {from} ({problem}), and is left untouched; move it away to start afresh"
    )]
    Migration { from: u32, problem: String },
    #[error("{0}")]
    Corrupt(String),
    #[error("{0}")]
    Unusable(String),
}

impl From<rusqlite::Error> for OpenError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            None | Some(DatabaseCorrupt | NotADatabase | Unknown | TypeMismatch | ConstraintViolation | ReadOnly) => {
                Self::Corrupt(error.to_string())
            }
            Some(_) => Self::Unusable(error.to_string()),
        }
    }
}

/// Marks the store as in use. With `unrecorded`, ids may have been issued that it knows nothing of, even to agents
/// that it knows nothing of, so every generation moves up to that one.
pub fn open(path: &Path, unrecorded: Option<u32>) -> Result<(Connection, Contents), OpenError> {
    if unrecorded.is_none() && path.metadata().is_ok_and(|found| found.len() == 0) {
        return Err(OpenError::Corrupt("it is empty".to_owned()));
    }
    let mut header = Vec::new();
    let file = fs::File::options().read(true).append(true).create(true).mode(0o600).open(path);
    file.and_then(|file| file.take(100).read_to_end(&mut header))
        .map_err(|error| OpenError::Unusable(error.to_string()))?;
    let refuse_newer = |format: Option<u32>| {
        format.filter(|&format| format > migrations::FORMAT).map(OpenError::Newer).map_or(Ok(()), Err)
    };
    refuse_newer(migrations::format_in_header(&header))?;
    let mut connection = Connection::open(path)?;
    // A newer format may stand only in the log so far, and closing would then fold that into the store.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.pragma_update(None, "locking_mode", "EXCLUSIVE")?;
    let format = migrations::format_of(&connection)?;
    refuse_newer(Some(format))?;
    if !migrations::is_ours(&connection)? {
        return Err(OpenError::Foreign);
    }
    // Checksums cover the records, but not the keys and indexes, whose damage would otherwise fail every later write.
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(OpenError::Corrupt(verdict.lines().last().unwrap_or_default().to_owned()));
    }
    if format == 0 {
        connection.execute_batch("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;")?;
    }
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 4194304;
         PRAGMA cache_size = -1024;",
    )?;
    migrations::run(&mut connection, format).map_err(|error| match format {
        0 => OpenError::Unusable(error.to_string()),
        from => OpenError::Migration { from, problem: error.to_string() },
    })?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    let transaction = connection.transaction()?;
    let was_running: bool = transaction.query_row("SELECT running FROM meta", [], |row| row.get(0))?;
    transaction
        .execute("UPDATE agents SET generation = generation + 1 WHERE ?1 AND record IS NOT NULL", [was_running])?;
    transaction.execute("UPDATE meta SET running = 1, floor = floor + ?1", [unrecorded.unwrap_or(0)])?;
    transaction.execute("UPDATE agents SET generation = generation + ?1 WHERE ?1 > 0", [unrecorded.unwrap_or(0)])?;
    let ending = match unrecorded {
        Some(_) => Ending::Unrecorded,
        None if was_running => Ending::Crash,
        None => Ending::Clean,
    };
    let contents = read(&transaction, ending)?;
    transaction.commit()?;
    Ok((connection, contents))
}

fn read(connection: &Connection, ending: Ending) -> Result<Contents, OpenError> {
    let damaged = |what: &str| OpenError::Corrupt(format!("{what} is damaged"));
    let mut contents = Contents { ending, ..Contents::default() };

    let mut query = connection.prepare(
        "SELECT name, generation, agents.record, forgotten.record FROM agents LEFT JOIN forgotten ON agent = name
         WHERE agents.record IS NOT NULL",
    )?;
    for row in query.query_map([], |row| <(String, u32, Vec<u8>, Option<Vec<u8>>)>::try_from(row))? {
        let (name, generation, record, forgotten) = row?;
        let record = records::unseal(&record).ok_or_else(|| damaged("an agent's record"))?;
        let forgotten = forgotten.map(|bytes| records::unseal(&bytes).ok_or_else(|| damaged("an agent's record")));
        let agent = AgentRow { name: name.into(), generation: Generation(generation), record };
        contents.agents.push((agent, forgotten.transpose()?));
    }
    let mut query = connection.prepare("SELECT path, agent FROM unstored")?;
    contents.unstored =
        query.query_map([], |row| Ok((path_of(row.get(0)?), row.get(1)?)))?.collect::<Result<_, _>>()?;
    let mut query = connection.prepare("SELECT path FROM secrets")?;
    contents.secret_paths = query.query_map([], |row| row.get(0).map(path_of))?.collect::<Result<_, _>>()?;
    let mut query = connection.prepare("SELECT path, record FROM authors")?;
    for row in query.query_map([], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))? {
        let (path, record) = row?;
        contents.authors.push((path_of(path), records::unseal(&record).ok_or_else(|| damaged("a secret's record"))?));
    }
    contents.files = files::read_all(connection)?.ok_or_else(|| damaged("a file's record"))?;
    let mut query = connection.prepare("SELECT hash, bytes FROM versions")?;
    for row in query.query_map([], |row| <([u8; 32], Vec<u8>)>::try_from(row))? {
        let (hash, bytes) = row?;
        if Version::of(&bytes) != Version(hash) {
            return Err(damaged("a version"));
        }
        contents.versions.insert(Version(hash), bytes);
    }
    Ok(contents)
}
