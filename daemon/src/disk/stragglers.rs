//! Writers that reach a file just after it was replaced.
//!
//! `open` looks a name up and only then takes write access, and no lease can see a process that is preempted between
//! the two. It goes on to write into a file that no longer has a name. So every displaced file stays open here for a
//! moment, and whatever arrives in it is carried over to its successor. Closing it here also takes the cost of freeing
//! its blocks off the request.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rustix::fs::OFlags;

use super::folder::{self, Folder, PRIVATE};
use super::intent::Content;
use super::load::{Stamp, holds, read_all};
use super::system::is_open_for_writing;

/// How long a displaced file is kept if nobody turns up.
const GRACE: Duration = Duration::from_millis(250);
/// How often the kept files are looked at.
const ROUND: Duration = Duration::from_millis(25);
/// Bounds the descriptors held. Past it, the oldest file has its last look early.
const MAX_KEPT: usize = 512;
/// The most that is carried over from one file.
const MAX_BYTES: u64 = 1 << 30;

/// A file that a commit took the name from.
#[derive(Debug)]
pub struct Displaced {
    /// Open for reading, with no lease.
    pub file: File,
    pub path: PathBuf,
    /// Its bytes as far as they are accounted for.
    pub known: Content,
    /// Its mtime when it held just those, if that is known.
    pub mtime: Option<i128>,
    /// What the commit left at `path`.
    pub successor: Option<Content>,
}

#[derive(Debug, Default)]
struct Arrivals {
    files: Vec<(Instant, Displaced)>,
    closing: bool,
}

#[derive(Debug, Default)]
struct Shared {
    /// Apart from `kept`, so that a commit never waits for a round to finish.
    arrivals: Mutex<Arrivals>,
    arrived: Condvar,
    kept: Mutex<VecDeque<(Instant, Displaced)>>,
}

/// The displaced files, and a thread that looks after them and sleeps while there are none.
#[derive(Debug)]
pub struct Stragglers(Arc<Shared>);

impl Stragglers {
    pub fn start() -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let theirs = Arc::clone(&shared);
        thread::Builder::new().name("stragglers".into()).spawn(move || theirs.run())?;
        Ok(Self(shared))
    }

    pub fn keep(&self, displaced: Displaced) {
        self.0.arrivals.lock().files.push((Instant::now(), displaced));
        self.0.arrived.notify_one();
    }

    /// Gives every file its last look now, which frees its space.
    pub fn flush(&self) {
        self.0.round(0);
    }
}

impl Drop for Stragglers {
    fn drop(&mut self) {
        self.0.arrivals.lock().closing = true;
        self.0.arrived.notify_one();
        self.flush();
    }
}

impl Shared {
    fn run(&self) {
        let mut left = 0;
        loop {
            let mut arrivals = self.arrivals.lock();
            self.arrived.wait_while(&mut arrivals, |new| left == 0 && new.files.is_empty() && !new.closing);
            if arrivals.closing {
                return;
            }
            drop(arrivals);
            // Not a timed wait on the condition, or each commit would pay for waking this thread.
            thread::sleep(ROUND);
            left = self.round(MAX_KEPT);
        }
    }

    /// Looks at each file, and keeps at most `limit`. Says how many it kept.
    fn round(&self, limit: usize) -> usize {
        let mut kept = self.kept.lock();
        kept.extend(self.arrivals.lock().files.drain(..));
        let mut surplus = kept.len().saturating_sub(limit);
        kept.retain_mut(|(since, displaced)| {
            // Asked first: a writer that closes after the look below must get another one.
            let is_awaited = since.elapsed() < GRACE || is_open_for_writing(&displaced.file);
            let (has_room, known) = (surplus == 0, displaced.known);
            let stays = has_room && is_awaited;
            surplus = surplus.saturating_sub(1);
            if let Err(error) = displaced.carry_over(stays) {
                tracing::error!("a late write to {} was lost: {error}", displaced.path.display());
                return false;
            }
            // Where no lease says that a writer is still there, its writes do.
            if has_room && displaced.known != known {
                *since = Instant::now();
                return true;
            }
            stays
        });
        kept.len()
    }
}

impl Displaced {
    /// Passes on what has been written since the last look. If it `stays` for another, a half-done save can wait.
    fn carry_over(&mut self, stays: bool) -> io::Result<()> {
        let stamp = Stamp::of(&self.file.metadata()?);
        if stamp.size == self.known.len && Some(stamp.mtime) == self.mtime {
            return Ok(());
        }
        let unfinished = stays && (stamp.size == 0 || is_open_for_writing(&self.file));
        let bytes = read_all(&self.file, stamp.size.min(MAX_BYTES), MAX_BYTES).map_err(io::Error::other)?;
        match bytes.split_at_checked(self.known.len as usize) {
            Some((old, tail)) if Content::of(old) == self.known => self.append(tail, &bytes)?,
            _ if unfinished => return Ok(()),
            _ => self.overwrite(&bytes)?,
        }
        (self.known, self.mtime) = (Content::of(&bytes), Some(stamp.mtime));
        Ok(())
    }

    fn append(&self, tail: &[u8], whole: &[u8]) -> io::Result<()> {
        if tail.is_empty() {
            return Ok(());
        }
        match self.open_successor(OFlags::APPEND) {
            Some(mut successor) => successor.write_all(tail),
            None => self.rescue(whole),
        }
    }

    /// Lets a late save win, as it would have a moment later, unless there is newer work at the path by now.
    fn overwrite(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let (Some(file), Some(left)) = (self.open_successor(OFlags::empty()), self.successor) {
            if holds(&file, bytes)? {
                return Ok(());
            }
            if read_all(&file, left.len, left.len).is_ok_and(|present| Content::of(&present) == left) {
                self.successor = Some(Content::of(bytes));
                file.write_all_at(bytes, 0)?;
                return file.set_len(bytes.len() as u64);
            }
        }
        self.rescue(bytes)
    }

    fn open_successor(&self, flags: OFlags) -> Option<File> {
        // This open waits for a running commit's lease, like any other writer's.
        let file = File::from(folder::open(&self.path, OFlags::RDWR | OFlags::NOCTTY | flags).ok()?);
        file.metadata().ok()?.is_file().then_some(file)
    }

    fn rescue(&self, bytes: &[u8]) -> io::Result<()> {
        let (parent, name) = folder::split(&self.path)?;
        let mut name = name.to_owned();
        name.push(format!(".rescued-{}", &folder::random_id()[..6]));
        Folder::open(parent)?.create(&name, PRIVATE)?.write_all(bytes)?;
        tracing::warn!("a late write to {} is saved as {}", self.path.display(), name.display());
        Ok(())
    }
}
