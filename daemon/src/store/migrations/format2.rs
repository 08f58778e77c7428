//! Format 2, in which a ledger has a row of its own, so that a read does not write its file's history again. A
//! file has its work, and an agent the record of its writes.

use readledger_engine::{SavedHistory, SavedLedger, SavedLedger1};
use rusqlite::Transaction;
use serde::Deserialize;

use super::{Migrated, MigrationError};
use crate::store::records::{AgentRecord, FileRecord, WorkRecord, path_of, seal, unseal};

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
    ledgers: Vec<(String, SavedLedger1)>,
}

/// An agent's record in format 1.
#[derive(Deserialize)]
struct OldAgent {
    last_call: u32,
    served: u64,
    context_from: u32,
    labels: Vec<(u32, String)>,
    roots: Vec<(Vec<u8>, Option<String>)>,
    active: u64,
    claims: Vec<(Vec<u8>, String, u64)>,
}

pub fn upgrade(transaction: &Transaction) -> Migrated {
    transaction.execute_batch(TABLES)?;
    upgrade_agents(transaction)?;
    upgrade_files(transaction)
}

fn upgrade_agents(transaction: &Transaction) -> Migrated {
    let mut query = transaction.prepare("SELECT name, record FROM agents WHERE record IS NOT NULL")?;
    let rows: Vec<(String, Vec<u8>)> = query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (name, old) in rows {
        let OldAgent { last_call, served, context_from, labels, roots, active, claims } =
            unseal(&old).ok_or_else(|| MigrationError::Damaged(name.clone().into()))?;
        let record = AgentRecord { last_call, served, context_from, labels, roots, active, claims, writes: Vec::new() };
        transaction.execute("UPDATE agents SET record = ?2 WHERE name = ?1", (name, seal(&record)))?;
    }
    Ok(())
}

fn upgrade_files(transaction: &Transaction) -> Migrated {
    let mut query = transaction.prepare("SELECT path FROM files")?;
    let paths: Vec<Vec<u8>> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
    for path in paths {
        let old: Vec<u8> =
            transaction.query_row("SELECT record FROM files WHERE path = ?1", [&path], |row| row.get(0))?;
        let OldFile { root, used, mode, moves, history, ledgers } =
            unseal(&old).ok_or_else(|| MigrationError::Damaged(path_of(path.clone())))?;
        let losers = ledgers.iter().filter(|(_, ledger)| ledger.has_lost_work()).map(|(agent, _)| agent.clone());
        let record = seal(&FileRecord { root, mode, moves, history, work: WorkRecord::InHistory(losers.collect()) });
        transaction.execute("UPDATE files SET record = ?2 WHERE path = ?1", (&path, record))?;
        for (agent, ledger) in ledgers {
            transaction.execute(
                "INSERT INTO ledgers VALUES (?1, ?2, ?3, ?4)",
                (&path, agent, used as i64, seal(&SavedLedger::from(ledger))),
            )?;
        }
    }
    Ok(())
}
