//! The records of binary files, modes and symlinks.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use super::records::{bytes_of, path_of, seal, unseal};

impl Store {
    /// A damaged record is passed over, and its file's change is then nobody's.
    pub fn wholes<T: DeserializeOwned>(&self) -> Vec<(PathBuf, T)> {
        let rows = self.write(|store| {
            let mut query = store.prepare("SELECT path, record FROM wholes")?;
            query.query_map([], |row| <(Vec<u8>, Vec<u8>)>::try_from(row))?.collect::<Result<Vec<_>, _>>()
        });
        rows.into_iter().flatten().filter_map(|(path, record)| Some((path_of(path), unseal(&record)?))).collect()
    }

    pub fn put_wholes(&self, updates: &[(PathBuf, Option<impl Serialize>)]) {
        if !updates.is_empty() {
            self.write(|store| {
                for (path, whole) in updates {
                    store.prepare_cached("DELETE FROM wholes WHERE path = ?1")?.execute([bytes_of(path)])?;
                    if let Some(record) = whole.as_ref().map(seal) {
                        store
                            .prepare_cached("INSERT INTO wholes VALUES (?1, ?2)")?
                            .execute([bytes_of(path), &record])?;
                    }
                }
                Ok(())
            });
        }
    }
}
