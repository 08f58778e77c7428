//! The intent log: what each running commit is about to do, so that start-up can clear up after a crash.
//!
//! The log is a folder of slot files, each used by one commit at a time and then again by the next, so a commit
//! allocates nothing there. A slot holds paths and hashes, never text:
//!
//! | Bytes | |
//! |---|---|
//! | 4 | `RLIN` |
//! | 2 | the format's version, little-endian |
//! | 1 | the [`Phase`], or 0 in a free slot |
//! | 4 | the length of the body, little-endian |
//! | 32 | blake3 of the body, which exposes a torn record |
//! | | the body: an [`LoggedCommit`], in postcard |

use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::folder::random_id;

const MAGIC: &[u8; 4] = b"RLIN";
const VERSION: u16 = 1;
const PHASE_OFFSET: u64 = 6;
const FREE: u8 = 0;
/// The room that a slot takes when it is made, so that it still works once the disk is full.
const RESERVED: usize = 4096;

/// How far a logged commit has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Any number of its files may have changed.
    Begun = 1,
    /// All have, and only its temp files remain.
    Sealed = 2,
}

/// One commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoggedCommit {
    pub entries: Vec<Entry>,
    /// The folders that it makes, parents first.
    pub folders: Vec<StoredPath>,
}

/// One file of a commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: StoredPath,
    pub temp: StoredPath,
    pub method: Method,
    pub before: Option<Content>,
    pub after: Option<Content>,
}

/// How a file is changed, and so what its temp file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// By renaming. The temp file is the new file at first, and the old one afterwards.
    Rename,
    /// By writing into it. The temp file holds the old bytes followed by the new.
    InPlace,
    /// By setting its mode alone, with no temp file.
    Chmod { before: u32, after: u32 },
}

/// Recognises some bytes without holding them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub len: u64,
    hash: [u8; 32],
}

impl Content {
    pub fn of(bytes: &[u8]) -> Self {
        Self { len: bytes.len() as u64, hash: blake3::hash(bytes).into() }
    }

    /// For a symlink, which no file equals.
    pub fn of_link(target: &[u8]) -> Self {
        Self { len: target.len() as u64, hash: blake3::derive_key("readledger intent log: symlink", target) }
    }

    /// [`Content::of`], without hashing them again if their hash is known.
    pub fn with_hash(bytes: &[u8], known: Option<[u8; 32]>) -> Self {
        let content = known.map_or_else(|| Self::of(bytes), |hash| Self { len: bytes.len() as u64, hash });
        debug_assert_eq!(content, Self::of(bytes));
        content
    }
}

/// A path as bytes, since it need not be UTF-8.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredPath(Vec<u8>);

impl StoredPath {
    pub fn new(path: &Path) -> Self {
        Self(path.as_os_str().as_bytes().to_vec())
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }
}

/// What a slot was found to hold.
#[derive(Debug, PartialEq, Eq)]
pub enum Record {
    /// Nothing, or a record that was never completed and so never acted on.
    Free,
    Logged(Phase, LoggedCommit),
    /// A record in a format from a later release.
    Newer(u16),
}

impl Record {
    pub fn encode(intent: &LoggedCommit) -> io::Result<Vec<u8>> {
        let body = postcard::to_stdvec(intent).map_err(io::Error::other)?;
        let len = u32::try_from(body.len()).map_err(io::Error::other)?;
        let hash = blake3::hash(&body);
        Ok([&MAGIC[..], &VERSION.to_le_bytes(), &[Phase::Begun as u8], &len.to_le_bytes(), hash.as_bytes(), &body]
            .concat())
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let decoded = || {
            let (version, rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
            let version = u16::from_le_bytes(*version);
            if version > VERSION {
                return Some(Self::Newer(version));
            }
            let (phase, rest) = rest.split_first()?;
            let phase = [Phase::Begun, Phase::Sealed].into_iter().find(|&known| known as u8 == *phase)?;
            let (len, rest) = rest.split_first_chunk()?;
            let (hash, rest) = rest.split_first_chunk::<32>()?;
            let body = rest.get(..u32::from_le_bytes(*len) as usize).filter(|body| blake3::hash(body) == *hash)?;
            Some(Self::Logged(phase, postcard::from_bytes(body).ok()?))
        };
        decoded().unwrap_or(Self::Free)
    }
}

/// The folder of slots.
#[derive(Debug)]
pub struct Log {
    folder: PathBuf,
    free: Mutex<Vec<Slot>>,
}

/// One commit's place in the log. Dropping it leaves its record for the next start.
#[derive(Debug)]
pub struct Slot(File);

impl Log {
    /// Opens the log, passing each record that a crash left to `recover`. A record stays until that succeeds.
    pub fn open(state_dir: &Path, recover: impl Fn(Phase, &LoggedCommit) -> io::Result<()>) -> io::Result<Self> {
        let log = Self { folder: state_dir.join("intents"), free: Mutex::default() };
        let slots = match fs::read_dir(&log.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            slots => slots?.collect::<io::Result<_>>()?,
        };
        for path in slots.iter().map(fs::DirEntry::path) {
            if let Err(error) = log.reclaim(&path, &recover) {
                tracing::warn!("left the interrupted commit in {} as it is: {error}", path.display());
            }
        }
        match log.take() {
            Ok(slot) => log.free.lock().push(slot),
            Err(error) => tracing::warn!("cannot write the intent log in {}: {error}", log.folder.display()),
        }
        Ok(log)
    }

    fn reclaim(&self, path: &Path, recover: impl Fn(Phase, &LoggedCommit) -> io::Result<()>) -> io::Result<()> {
        let bytes = fs::read(path)?;
        match Record::decode(&bytes) {
            Record::Free => {}
            Record::Logged(phase, intent) => recover(phase, &intent)?,
            Record::Newer(version) => {
                return Err(io::Error::other(format!("its format {version} is from a newer release")));
            }
        }
        // One slot is kept, in case there is no room for a new one.
        if bytes.len() == RESERVED && self.free.lock().is_empty() {
            self.give_back(Slot(File::options().write(true).open(path)?));
            Ok(())
        } else {
            fs::remove_file(path)
        }
    }

    /// A free slot.
    pub fn take(&self) -> io::Result<Slot> {
        if let Some(slot) = self.free.lock().pop() {
            return Ok(slot);
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let path = self.folder.join(random_id());
        let file = File::options().write(true).create_new(true).mode(0o600).open(&path)?;
        let made = file.write_all_at(&[0; RESERVED], 0).and_then(|()| File::open(&self.folder)?.sync_all());
        made.map(|()| Slot(file)).inspect_err(|_| {
            let _ = fs::remove_file(&path);
        })
    }

    /// Frees the slot of a commit that has left nothing behind.
    pub fn give_back(&self, slot: Slot) {
        if slot.0.write_all_at(&[FREE], PHASE_OFFSET).is_ok() {
            self.free.lock().push(slot);
        }
    }
}

impl Slot {
    /// Records an intent. That outlives the process at once, and the machine after [`Slot::sync`].
    pub fn begin(&self, intent: &LoggedCommit) -> io::Result<()> {
        self.0.write_all_at(&Record::encode(intent)?, 0)
    }

    pub fn mark(&self, phase: Phase) -> io::Result<()> {
        self.0.write_all_at(&[phase as u8], PHASE_OFFSET)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.0.sync_data()
    }
}
