//! Format 1, which 0.1.0 wrote.

use rusqlite::Transaction;

use super::Migrated;

pub fn create(transaction: &Transaction) -> Migrated {
    Ok(transaction.execute_batch(
        "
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
        BEGIN DELETE FROM versions WHERE hash = OLD.hash; END;",
    )?)
}
