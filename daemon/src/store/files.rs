//! The rows of a file: its history, the versions that the history names, and its ledgers.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use readledger_engine::{SavedLedger, Text, Time};
use rusqlite::{Connection, Result};

use super::records::{FileUpdate, StoredFile, path_of, seal, unseal};

/// Returns the bytes that the file then takes.
pub fn put(store: &Connection, path: &[u8], update: &FileUpdate) -> Result<usize> {
    match update {
        FileUpdate::Replace { record, versions, used, ledgers } => {
            put_versions(store, path, versions)?;
            remove_ledgers(store, path)?;
            store.prepare_cached("REPLACE INTO files VALUES (?1, ?2)")?.execute((path, seal(record)))?;
            for (agent, ledger) in ledgers {
                put_ledger(store, path, agent, *used, Some(ledger))?;
            }
        }
        FileUpdate::Ledgers { used, ledgers } => {
            for (agent, ledger) in ledgers {
                put_ledger(store, path, agent, *used, ledger.as_ref())?;
            }
        }
        FileUpdate::Unstored(agents, authors) => {
            remove(store, path)?;
            if let Some(authors) = authors {
                store.prepare_cached("INSERT INTO authors VALUES (?1, ?2)")?.execute((path, seal(authors)))?;
            }
            for agent in agents {
                store.prepare_cached("INSERT INTO unstored VALUES (?1, ?2)")?.execute((path, &**agent))?;
            }
        }
        FileUpdate::Remove => remove(store, path)?,
    }
    size(store, path)
}

fn remove(store: &Connection, path: &[u8]) -> Result<()> {
    put_versions(store, path, &[])?;
    store.prepare_cached("DELETE FROM files WHERE path = ?1")?.execute([path])?;
    remove_ledgers(store, path)
}

fn remove_ledgers(store: &Connection, path: &[u8]) -> Result<()> {
    store.prepare_cached("DELETE FROM ledgers WHERE path = ?1")?.execute([path])?;
    store.prepare_cached("DELETE FROM authors WHERE path = ?1")?.execute([path])?;
    store.prepare_cached("DELETE FROM unstored WHERE path = ?1")?.execute([path]).map(drop)
}

fn put_ledger(store: &Connection, path: &[u8], agent: &str, used: Time, ledger: Option<&SavedLedger>) -> Result<usize> {
    match ledger {
        Some(ledger) => {
            let row = (path, agent, used.0 as i64, seal(ledger));
            store.prepare_cached("REPLACE INTO ledgers VALUES (?1, ?2, ?3, ?4)")?.execute(row)
        }
        None => store.prepare_cached("DELETE FROM ledgers WHERE path = ?1 AND agent = ?2")?.execute((path, agent)),
    }
}

/// A version is stored once, and goes with its last use.
fn put_versions(store: &Connection, path: &[u8], versions: &[Arc<Text>]) -> Result<()> {
    let mut query = store.prepare_cached("SELECT hash FROM uses WHERE path = ?1")?;
    let stored: HashSet<[u8; 32]> = query.query_map([path], |found| found.get(0))?.collect::<Result<_>>()?;
    let wanted: HashMap<[u8; 32], _> = versions.iter().map(|text| (text.version().0, text)).collect();
    for (hash, text) in wanted.iter().filter(|(hash, _)| !stored.contains(*hash)) {
        store
            .prepare_cached("INSERT OR IGNORE INTO versions VALUES (?1, ?2)")?
            .execute((hash, text.bytes().as_deref()))?;
        store.prepare_cached("INSERT INTO uses VALUES (?1, ?2)")?.execute((path, hash))?;
    }
    for hash in stored.iter().filter(|hash| !wanted.contains_key(*hash)) {
        store.prepare_cached("DELETE FROM uses WHERE path = ?1 AND hash = ?2")?.execute((path, hash))?;
    }
    Ok(())
}

fn size(store: &Connection, path: &[u8]) -> Result<usize> {
    let sql = "SELECT (SELECT total(length(record)) FROM files WHERE path = ?1)
                    + (SELECT total(length(record)) FROM ledgers WHERE path = ?1)
                    + (SELECT total(length(bytes)) FROM uses JOIN versions USING (hash) WHERE path = ?1)";
    store.prepare_cached(sql)?.query_row([path], |row| Ok(row.get::<_, f64>(0)? as usize))
}

/// Nothing if a record is damaged.
pub fn read_all(store: &Connection) -> Result<Option<Vec<StoredFile>>> {
    let mut files = Vec::new();
    let mut all = store.prepare("SELECT path, record FROM files ORDER BY path")?;
    let mut its_ledgers = store.prepare("SELECT agent, used, record FROM ledgers WHERE path = ?1")?;
    for row in all.query_map([], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))? {
        let (path, record) = row?;
        let Some(record) = unseal(&record) else { return Ok(None) };
        let (mut last_used, mut ledgers) = (Time::default(), Vec::new());
        for row in its_ledgers.query_map([&path], |row| <(String, i64, Vec<u8>)>::try_from(row))? {
            let (agent, used, ledger) = row?;
            let Some(ledger) = unseal(&ledger) else { return Ok(None) };
            ledgers.push((agent, ledger));
            last_used = last_used.max(Time(used as u64));
        }
        files.push(StoredFile { size: size(store, &path)?, path: path_of(path), record, used: last_used, ledgers });
    }
    Ok(Some(files))
}
