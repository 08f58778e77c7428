//! What the rows hold: a checksum, then postcard. These types are part of format 1.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use readledger_engine::{Call, Generation, SavedHistory, SavedLedger, Text, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::state::{Claim, Mind, Move, Tracked};

const CHECKSUM: usize = 8;

#[derive(Serialize, Deserialize)]
struct AgentRecord {
    last_call: u32,
    served: u64,
    context_from: u32,
    labels: Vec<(u32, String)>,
    roots: Vec<(Vec<u8>, Option<String>)>,
    active: u64,
    /// Path, note and time of expiry.
    claims: Vec<(Vec<u8>, String, u64)>,
}

#[derive(Serialize, Deserialize)]
struct FileRecord {
    root: Vec<u8>,
    used: u64,
    mode: Option<u32>,
    /// The time of the step, and the new path.
    moves: Vec<(u64, Vec<u8>)>,
    history: SavedHistory,
    ledgers: Vec<(String, SavedLedger)>,
}

/// One note of the journal: an agent added and removed the lines with these digests.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Written {
    pub agent: String,
    pub root: Vec<u8>,
    pub path: Vec<u8>,
    pub added: Vec<u64>,
    pub removed: Vec<u64>,
}

pub type AgentRow = (Arc<str>, Mind, Vec<Claim>);

/// A file on its way into the store. Its history and ledgers are one record, so they always fit together.
pub struct FileRow {
    pub(super) record: Vec<u8>,
    pub(super) versions: Vec<Arc<Text>>,
}

/// A file on its way out.
pub struct StoredFile {
    pub path: PathBuf,
    pub root: PathBuf,
    pub used: Time,
    pub mode: Option<u32>,
    pub moves: Vec<Move>,
    pub history: SavedHistory,
    pub ledgers: Vec<(String, SavedLedger)>,
    /// With its versions.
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

impl FileRow {
    pub fn of(tracked: &Tracked) -> Self {
        let (history, versions) = tracked.history.save();
        let ledgers = tracked.ledgers.iter().map(|(name, ledger)| (name.to_string(), ledger.save(&tracked.history)));
        let (root, used) = (bytes_of(&tracked.workspace.root).to_vec(), tracked.used.0);
        let moves = tracked.moves.iter().map(|step| (step.time.0, bytes_of(&step.to).to_vec())).collect();
        Self {
            record: seal(&FileRecord { root, used, mode: tracked.mode, moves, history, ledgers: ledgers.collect() }),
            versions,
        }
    }

    pub fn size(&self) -> usize {
        self.record.len() + self.versions.iter().map(|text| text.body().len()).sum::<usize>()
    }
}

pub(super) fn read_file(path: Vec<u8>, record: &[u8], versions_size: usize) -> Option<StoredFile> {
    let FileRecord { root, used, mode, moves, history, ledgers } = unseal(record)?;
    let moves = moves.into_iter().map(|(time, to)| Move { time: Time(time), to: path_of(to) }).collect();
    let size = record.len() + versions_size;
    Some(StoredFile { path: path_of(path), root: path_of(root), used: Time(used), mode, moves, history, ledgers, size })
}

pub(super) fn write_agent(mind: &Mind, claims: &[Claim]) -> Vec<u8> {
    seal(&AgentRecord {
        last_call: mind.last_call.0,
        served: mind.served,
        context_from: mind.context_from.0,
        labels: mind.labels.iter().map(|(call, label)| (call.0, label.to_string())).collect(),
        roots: mind.roots.iter().map(|(root, branch)| (bytes_of(root).to_vec(), branch.clone())).collect(),
        active: mind.active.0,
        claims: claims
            .iter()
            .map(|claim| (bytes_of(&claim.path).to_vec(), claim.note.clone(), claim.expires.0))
            .collect(),
    })
}

pub(super) fn read_agent(name: Arc<str>, generation: u32, record: &[u8]) -> Option<AgentRow> {
    let record: AgentRecord = unseal(record)?;
    let mind = Mind {
        last_call: Call(record.last_call),
        served: record.served,
        context_from: Call(record.context_from),
        generation: Generation(generation),
        labels: record.labels.into_iter().map(|(call, label)| (Call(call), label.into())).collect(),
        roots: record.roots.into_iter().map(|(root, branch)| (path_of(root), branch)).collect(),
        active: Time(record.active),
    };
    let claim =
        |(path, note, expires)| Claim { path: path_of(path), agent: name.clone(), note, expires: Time(expires) };
    let claims = record.claims.into_iter().map(claim).collect();
    Some((name, mind, claims))
}
