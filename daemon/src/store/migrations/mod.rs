//! The store's tables, and how older stores are brought up to them.
//!
//! Each format has a file here, with the step that leads to it from the one before. A new store takes every step. What
//! a released step reads and writes never changes: when a record does, its old shape is kept beside the steps that use it.

mod format1;
mod format2;
mod format3;

use std::path::PathBuf;

use rusqlite::{Connection, Transaction};

/// "RLDG", so that no other SQLite file is mistaken for a store.
const APPLICATION_ID: i32 = 0x524c_4447;

/// The step at index `n` turns format `n` into format `n + 1`. Format 0 is an empty file.
const STEPS: &[fn(&Transaction) -> Migrated] = &[format1::create, format2::upgrade, format3::upgrade];

/// The format that this release writes.
pub const FORMAT: u32 = STEPS.len() as u32;

type Migrated = Result<(), MigrationError>;

#[derive(Debug, thiserror::Error)]
pub enum MigrationError {
    #[error("the record of {} is damaged", .0.display())]
    Damaged(PathBuf),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
}

/// The format named in a store's first bytes. Reading them leaves a newer store untouched, which opening it may not.
pub fn format_in_header(header: &[u8]) -> Option<u32> {
    if !header.starts_with(b"SQLite format 3\0") {
        return None;
    }
    Some(u32::from_be_bytes(header.get(60..64)?.try_into().ok()?))
}

pub fn format_of(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// Whether a database is a store, or holds nothing yet.
pub fn is_ours(connection: &Connection) -> rusqlite::Result<bool> {
    let id: i32 = connection.pragma_query_value(None, "application_id", |row| row.get(0))?;
    let is_empty: bool = connection.query_row("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))?;
    Ok(id == APPLICATION_ID || (id == 0 && is_empty))
}

/// Takes every step after format `from`, or none.
pub fn run(connection: &mut Connection, from: u32) -> Migrated {
    if from == FORMAT {
        return Ok(());
    }
    let transaction = connection.transaction()?;
    for step in &STEPS[from as usize..] {
        step(&transaction)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}
