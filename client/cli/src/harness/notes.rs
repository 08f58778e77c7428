//! Small files by which a hook tells something to a later hook or to the MCP server.
//!
//! They lie in the state folder, so they arrive whether or not a daemon answers.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use readledger_client::Places;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::identity::{Badge, conversation_of};

/// How long a held command may be repeated, and a call be recognised by its arguments alone.
const RECENT: Duration = Duration::from_secs(10 * 60);
/// When a note that nobody took is thrown away.
const ABANDONED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The subfolders.
const RESETS: &str = "resets";
const SCRIPTED: &str = "scripted";
const HELD: &str = "held";
const TOLD: &str = "told";
const CALLS: &str = "calls";

/// Who is about to call one of readledger's tools.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallNote {
    pub badge: Badge,
    /// The root that the harness's MCP server has by default.
    pub project: PathBuf,
    /// The project's worktree that the agent is in.
    pub worktree: Option<PathBuf>,
    /// The [`fingerprint`] of the call.
    pub fingerprint: String,
}

/// Stands for a tool's name and its arguments, in whatever order.
pub fn fingerprint(tool: &str, arguments: &Value) -> String {
    let mut arguments = arguments.clone();
    arguments.sort_all_objects();
    digest(&format!("{tool} {arguments}"))
}

pub struct Notes {
    folder: PathBuf,
}

impl Notes {
    pub fn new(places: &Places) -> Self {
        Self { folder: places.state().join("hooks") }
    }

    /// Notes that the agent's conversation lost context, until [`Notes::clear_reset`] says that the daemon knows.
    pub fn note_reset(&self, agent: &str) -> io::Result<()> {
        write(&self.path(RESETS, conversation_of(agent)), "")
    }

    pub fn has_reset(&self, agent: &str) -> bool {
        self.path(RESETS, conversation_of(agent)).exists()
    }

    pub fn clear_reset(&self, agent: &str) {
        remove(&self.path(RESETS, conversation_of(agent)));
    }

    /// Notes that the agent's ledger holds lines that went to a script, and perhaps no further.
    pub fn note_scripted(&self, agent: &str) -> io::Result<()> {
        write(&self.path(SCRIPTED, agent), "")
    }

    pub fn take_scripted(&self, agent: &str) -> bool {
        remove(&self.path(SCRIPTED, agent))
    }

    /// Whether to hold the agent's command: only if it was not held a moment ago, and a repeat will be recognised.
    pub fn hold_once(&self, agent: &str, command: &str) -> bool {
        let path = self.path(HELD, &format!("{agent}\0{command}"));
        age(&path).is_none_or(|age| age > RECENT) && write(&path, "held").is_ok()
    }

    /// Whether to tell some news: only if it has not been told, and will not be again.
    pub fn tell_once(&self, news: &str) -> bool {
        let path = self.path(TOLD, news);
        !path.exists() && write(&path, "").is_ok()
    }

    pub fn note_call(&self, note: &CallNote) -> io::Result<()> {
        let key = note.badge.call.as_ref().unwrap_or(&note.fingerprint);
        write(&self.path(CALLS, key), &serde_json::to_string(note)?)
    }

    /// The note for the call with this id.
    pub fn take_call(&self, id: &str) -> Option<CallNote> {
        let path = self.path(CALLS, id);
        read_call(&path).filter(|_| remove(&path))
    }

    /// The latest note for a call in `project` that looks like this one, where the harness gives the server no id.
    pub fn take_call_like(&self, project: &Path, fingerprint: impl Fn() -> String) -> Option<CallNote> {
        let mut alike = Vec::new();
        for path in self.all(CALLS) {
            if let Some(age) = age(&path).filter(|age| *age < RECENT)
                && let Some(note) = read_call(&path).filter(|note| note.project == project)
                && note.fingerprint == fingerprint()
            {
                alike.push((age, path, note));
            }
        }
        let is_certain = alike.len() == 1;
        let (_, path, mut note) = alike.into_iter().min_by_key(|(age, ..)| *age)?;
        note.badge.reports_losses &= is_certain;
        remove(&path).then_some(note)
    }

    /// Throws away the notes that nobody will come for.
    pub fn tidy(&self) {
        for (kind, life) in
            [(RESETS, ABANDONED), (SCRIPTED, ABANDONED), (CALLS, ABANDONED), (TOLD, ABANDONED), (HELD, RECENT)]
        {
            for path in self.all(kind).filter(|path| age(path).is_some_and(|age| age > life)) {
                remove(&path);
            }
        }
    }

    fn path(&self, kind: &str, key: &str) -> PathBuf {
        self.folder.join(kind).join(digest(key))
    }

    fn all(&self, kind: &str) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.folder.join(kind)).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..32].to_owned()
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().ok_or(ErrorKind::InvalidInput)?)?;
    fs::write(path, text)
}

fn read_call(path: &Path) -> Option<CallNote> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// Whether the note was there. Of two that take one note, only one gets it.
fn remove(path: &Path) -> bool {
    fs::remove_file(path).is_ok()
}

fn age(path: &Path) -> Option<Duration> {
    Some(path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
