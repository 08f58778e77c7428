//! The store's tables, and how older stores are brought up to them.

use rusqlite::Connection;

/// "RLDG", so that no other SQLite file is mistaken for a store.
const APPLICATION_ID: i32 = 0x524c_4447;

/// The step at index `n` turns format `n` into format `n + 1`. Format 0 is an empty file. A released step never changes.
const MIGRATIONS: &[&str] = &["
    -- running: 1 unless the last daemon closed the store. floor: the generation of a new agent.
    CREATE TABLE meta (running INTEGER NOT NULL, floor INTEGER NOT NULL);
    INSERT INTO meta VALUES (0, 0);
    -- An agent that has expired keeps its row, with no record, for the sake of its generation.
    CREATE TABLE agents (name TEXT PRIMARY KEY, generation INTEGER NOT NULL, record BLOB);
    CREATE TABLE files (path BLOB PRIMARY KEY, record BLOB NOT NULL);
    CREATE TABLE versions (hash BLOB PRIMARY KEY, bytes BLOB NOT NULL);
    CREATE TABLE uses (path BLOB, hash BLOB, PRIMARY KEY (path, hash)) WITHOUT ROWID;
    CREATE INDEX uses_by_hash ON uses (hash);
    CREATE TRIGGER last_use AFTER DELETE ON uses WHEN NOT EXISTS (SELECT 1 FROM uses WHERE hash = OLD.hash)
    BEGIN DELETE FROM versions WHERE hash = OLD.hash; END;
"];

/// The format that this release writes.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

/// The format named in a database's first bytes. Reading them leaves a newer store untouched, which opening it may not.
pub fn format_in_header(header: &[u8]) -> Option<u32> {
    header.starts_with(b"SQLite format 3\0").then_some(())?;
    Some(u32::from_be_bytes(header.get(60..64)?.try_into().ok()?))
}

pub fn format_of(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

pub fn migrate(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 4194304;
         PRAGMA cache_size = -1024;",
    )?;
    for (step, next) in MIGRATIONS.iter().zip(1_u32..).skip(format_of(connection)? as usize) {
        let transaction = connection.transaction()?;
        transaction.execute_batch(step)?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", next)?;
        transaction.commit()?;
    }
    Ok(())
}
