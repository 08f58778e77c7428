//! The rows of an agent: its generation, its session and its tombstones.

use std::sync::Arc;

use readledger_engine::{Generation, Time};
use rusqlite::{Connection, OptionalExtension};

use super::Store;
use super::records::{AgentRecord, AgentRow, ForgottenRecord, seal, unseal};

/// The most expired agents whose generation is remembered.
const MAX_RETIRED: u32 = 100_000;
/// The most whose tombstones are.
const MAX_RETIRED_WITH_TOMBSTONES: u32 = 2048;

/// What is known of an earlier agent of the same name.
pub enum Predecessor {
    None,
    Forgot(ForgottenRecord),
    /// There was one, and what it knew has not been kept.
    Unrecorded,
}

fn put_forgotten(store: &Connection, name: &str, record: &ForgottenRecord) -> rusqlite::Result<()> {
    store.prepare_cached("REPLACE INTO forgotten VALUES (?1, ?2)")?.execute((name, seal(record))).map(drop)
}

impl Store {
    /// Records that an agent exists, and returns the generation of its ids.
    pub fn enrol(&self, name: &str, now: Time) -> (Generation, Predecessor) {
        let record = seal(&AgentRecord { context_from: 1, active: now.0, ..AgentRecord::default() });
        let stored = self.write(|store| {
            let sql = "SELECT forgotten.record FROM agents LEFT JOIN forgotten ON agent = name WHERE name = ?1";
            let predecessor = match store.query_row(sql, [name], |row| row.get::<_, Option<Vec<u8>>>(0)).optional()? {
                None => Predecessor::None,
                Some(kept) => kept.and_then(|kept| unseal(&kept)).map_or(Predecessor::Unrecorded, Predecessor::Forgot),
            };
            let sql = "INSERT INTO agents SELECT ?1, floor, ?2 FROM meta WHERE true
                       ON CONFLICT DO UPDATE SET record = excluded.record RETURNING generation";
            Ok((Generation(store.query_row(sql, (name, record), |row| row.get(0))?), predecessor))
        });
        stored.unwrap_or_else(|| match self.fallback.lock().get(name) {
            Some(&generation) => (Generation(generation.max(self.leap)), Predecessor::Unrecorded),
            None => (Generation(self.leap), Predecessor::None),
        })
    }

    /// Records generations before they are used.
    pub fn reserve_generations(&self, raised: &[(Arc<str>, Generation)]) {
        if !raised.is_empty() {
            self.write(|store| {
                let mut update = store.prepare("UPDATE agents SET generation = max(generation, ?2) WHERE name = ?1")?;
                raised.iter().try_for_each(|(name, generation)| update.execute((&**name, generation.0)).map(drop))
            });
        }
    }

    /// Keeps of an agent only the generation that it would come back with, and its tombstones.
    pub fn retire_agent(&self, name: &Arc<str>, generation: Generation, forgotten: &ForgottenRecord) {
        let stored = self.write(|store| {
            store.execute("REPLACE INTO agents VALUES (?1, ?2, NULL)", (&**name, generation.0))?;
            let newest = store.last_insert_rowid();
            store.execute("DELETE FROM ledgers WHERE agent = ?1", [&**name])?;
            store.execute("DELETE FROM unstored WHERE agent = ?1", [&**name])?;
            store.execute(
                "DELETE FROM forgotten WHERE EXISTS
                    (SELECT 1 FROM agents WHERE name = agent AND agents.record IS NULL AND agents.rowid <= ?1 - ?2)",
                (newest, MAX_RETIRED_WITH_TOMBSTONES),
            )?;
            store.execute("DELETE FROM agents WHERE rowid <= ?1 - ?2 AND record IS NULL", (newest, MAX_RETIRED))?;
            put_forgotten(store, name, forgotten)
        });
        if stored.is_none() {
            self.fallback.lock().insert(name.clone(), generation.0);
        }
    }

    pub fn put_agents(&self, rows: &[AgentRow]) {
        if !rows.is_empty() {
            self.write(|store| {
                let sql = "UPDATE agents SET generation = max(generation, ?2), record = ?3 WHERE name = ?1";
                let mut update = store.prepare_cached(sql)?;
                rows.iter()
                    .try_for_each(|row| update.execute((&*row.name, row.generation.0, seal(&row.record))).map(drop))
            });
        }
    }

    pub fn put_forgotten(&self, rows: &[(Arc<str>, ForgottenRecord)]) {
        if !rows.is_empty() {
            self.write(|store| rows.iter().try_for_each(|(name, record)| put_forgotten(store, name, record)));
        }
    }
}
