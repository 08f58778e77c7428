//! What the rows hold: a checksum, then postcard.
//!
//! Postcard has no field names, so any change to a record, or to the engine's saved types in one, needs a migration.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{
    Authorship, Generation, Rev, SavedHistory, SavedLedger, SavedStep, SavedWork, SavedWork2, Text, Time,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::git::{CommitId, Head};

const CHECKSUM: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct AgentRecord {
    pub last_call: u32,
    pub served: u64,
    pub context_from: u32,
    pub labels: Vec<(u32, String)>,
    pub roots: Vec<(Vec<u8>, Option<String>)>,
    pub active: u64,
    /// Path, note and time of expiry.
    pub claims: Vec<(Vec<u8>, String, u64)>,
    /// Each file of each recent write: the call, the path, where it was moved to, and the call that undid it.
    pub writes: Vec<WriteRecord>,
}

pub type WriteRecord = (u32, Vec<u8>, Option<Vec<u8>>, Option<u32>);

#[derive(Serialize, Deserialize)]
pub struct FileRecord {
    pub root: Vec<u8>,
    pub mode: Option<u32>,
    /// The time of the step, and the new path.
    pub moves: Vec<(u64, Vec<u8>)>,
    pub history: SavedHistory,
    pub work: WorkRecord,
}

#[derive(Serialize, Deserialize)]
pub enum WorkRecord {
    None,
    /// As format 2 has it, with the place of HEAD that it is counted from.
    Format2(SavedWork2, Option<Head>),
    /// The file was stored before there was work, which is to be had from its history. These agents had lost some.
    InHistory(Vec<String>),
    Some {
        work: SavedWork,
        /// The place of HEAD that it is counted from.
        head: Option<Head>,
        /// The branch on which each agent began.
        branches: BTreeMap<Arc<str>, Option<String>>,
        seen_at: Option<CommitId>,
        /// The revision, time and new path of a move that it has yet to follow.
        departure: Option<(Rev, u64, Vec<u8>)>,
        /// The path from which the file was moved.
        origin: Option<Vec<u8>>,
        /// That of the oldest version in the history.
        oldest_time: Option<u64>,
    },
    /// It has none, and HEAD was here when it was last seen.
    SeenAt(CommitId),
}

/// The work in a secret.
#[derive(Serialize, Deserialize)]
pub struct AuthorsRecord {
    pub root: Vec<u8>,
    /// The place of HEAD that it is counted from.
    pub head: Head,
    pub authorship: Authorship,
}

/// One note of the journal: an agent's step.
#[derive(Serialize, Deserialize)]
pub struct Written {
    pub agent: String,
    pub root: Vec<u8>,
    pub path: Vec<u8>,
    /// Where HEAD was.
    pub head: Option<Head>,
    pub step: SavedStep,
}

/// The same in format 1: an agent added and removed the lines with these digests.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Written1 {
    pub agent: String,
    pub root: Vec<u8>,
    pub path: Vec<u8>,
    pub added: Vec<u64>,
    pub removed: Vec<u64>,
}

/// One note of the other journal: an agent's ledger for a file has been followed to another version.
#[derive(Serialize, Deserialize)]
pub struct Sighting {
    pub agent: String,
    pub path: Vec<u8>,
    /// Nothing for a secret.
    pub version: Option<[u8; 32]>,
    /// Every line that the agent saw stands so in that version.
    pub is_exact: bool,
}

/// Path, the version last seen, the last call there, and whether the agent has been told.
pub type TombstoneRecord = (Vec<u8>, Option<[u8; 32]>, u32, bool);

#[derive(Serialize, Deserialize)]
pub struct ForgottenRecord {
    pub tombstones: Vec<TombstoneRecord>,
    /// Files whose names were not kept: 0 for none, 1 until the agent is told, and then 2.
    pub nameless: u8,
}

pub struct AgentRow {
    pub name: Arc<str>,
    pub generation: Generation,
    pub record: AgentRecord,
}

/// A file on its way into the store. A saved ledger refers to the head, so a new history brings every ledger with it.
pub enum FileUpdate {
    Replace {
        record: Box<FileRecord>,
        versions: Vec<Arc<Text>>,
        used: Time,
        ledgers: Vec<(Arc<str>, SavedLedger)>,
    },
    /// The history is as it was stored. An agent with no ledger has lost it.
    Ledgers {
        used: Time,
        ledgers: Vec<(Arc<str>, Option<SavedLedger>)>,
    },
    /// It is secret or too large, so all that is stored is which agents know it, and who wrote which lines.
    Unstored(Vec<Arc<str>>, Option<Box<AuthorsRecord>>),
    Remove,
}

/// A file on its way out.
pub struct StoredFile {
    pub path: PathBuf,
    pub record: FileRecord,
    pub used: Time,
    pub ledgers: Vec<(String, SavedLedger)>,
    /// With its versions and ledgers.
    pub size: usize,
}

pub fn bytes_of(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

pub fn path_of(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

pub(super) fn seal(record: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(record, vec![0; CHECKSUM]).expect("records hold only what postcard can write");
    let checksum = blake3::hash(&bytes[CHECKSUM..]);
    bytes[..CHECKSUM].copy_from_slice(&checksum.as_bytes()[..CHECKSUM]);
    bytes
}

pub(super) fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (checksum, body) = bytes.split_at_checked(CHECKSUM)?;
    blake3::hash(body).as_bytes().starts_with(checksum).then(|| postcard::from_bytes(body).ok())?
}
