//! Format 2, in which a ledger has a row of its own, so that a read does not write its file's history again.

use readledger_engine::{SavedHistory, SavedLedger};
use rusqlite::Transaction;
use serde::Deserialize;

use super::{Migrated, MigrationError};
use crate::store::records::{FileRecord, path_of, seal, unseal};

const TABLES: &str = "
    -- used: when the file was last named, as of this row's save.
    CREATE TABLE ledgers (path BLOB, agent TEXT, used INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (path, agent));
    CREATE INDEX ledgers_by_agent ON ledgers (agent);
    -- The ledgers that are held in memory only.
    CREATE TABLE unstored (path BLOB, agent TEXT, PRIMARY KEY (path, agent)) WITHOUT ROWID;
    -- An agent's tombstones, which outlast its expiry.
    CREATE TABLE forgotten (agent TEXT PRIMARY KEY, record BLOB NOT NULL);
    -- What is secret because of another name.
    CREATE TABLE secrets (path BLOB PRIMARY KEY) WITHOUT ROWID;
";

/// A file's record in format 1.
#[derive(Deserialize)]
struct OldFile {
    root: Vec<u8>,
    used: u64,
    mode: Option<u32>,
    moves: Vec<(u64, Vec<u8>)>,
    history: SavedHistory,
    ledgers: Vec<(String, SavedLedger)>,
}

pub fn upgrade(transaction: &Transaction) -> Migrated {
    transaction.execute_batch(TABLES)?;
    let mut query = transaction.prepare("SELECT path FROM files")?;
    let paths: Vec<Vec<u8>> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for path in paths {
        let old: Vec<u8> =
            transaction.query_row("SELECT record FROM files WHERE path = ?1", [&path], |row| row.get(0))?;
        let OldFile { root, used, mode, moves, history, ledgers } =
            unseal(&old).ok_or_else(|| MigrationError::Damaged(path_of(path.clone())))?;
        let record = seal(&FileRecord { root, mode, moves, history });
        transaction.execute("UPDATE files SET record = ?2 WHERE path = ?1", (&path, record))?;
        for (agent, ledger) in ledgers {
            transaction
                .execute("INSERT INTO ledgers VALUES (?1, ?2, ?3, ?4)", (&path, agent, used as i64, seal(&ledger)))?;
        }
    }
    Ok(())
}
