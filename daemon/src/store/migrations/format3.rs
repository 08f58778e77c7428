//! Format 3, in which losses are apart from the work that stands, and secrets, binary files and links have authors.
//!
//! A file's work in format 2 can only be read with its text at hand, so it stays as it is until the file is loaded.

use rusqlite::Transaction;

use super::Migrated;

pub fn upgrade(transaction: &Transaction) -> Migrated {
    Ok(transaction.execute_batch(
        "CREATE TABLE authors (path BLOB PRIMARY KEY, record BLOB NOT NULL);
         CREATE TABLE wholes (path BLOB PRIMARY KEY, record BLOB NOT NULL);",
    )?)
}
