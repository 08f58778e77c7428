//! What the tests of the daemon's behaviour share: outside processes, settings, namespaces and short ways to ask.

use std::fmt::Display;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use readledger_client::notice::Author;
use readledger_client::oversight::{Event, Status};
use readledger_client::{Agent, Code, Edit, Read, Reading, Reply, Result, Subscription};
use rustix::process::Signal;

use crate::rig::{BINARY, DEADLINE, Process, Rig, eventually, run, signal};

pub const GIT_INIT: &str = "git init -q -b main && git config user.name t && git config user.email t@invalid";

impl Rig {
    /// Writes the config file, which the next daemon reads.
    pub fn configure(&self, text: &str) {
        fs::write(self.places().config(), text).unwrap();
    }

    /// Runs a script in the workspace, as an outside process.
    #[track_caller]
    pub fn shell(&self, script: &str) {
        run(self.program("sh").args(["-ec", script]), "").exits(0);
    }

    /// Another program, in the surroundings that [`Rig::command`] gives the binary.
    pub fn program(&self, name: &str) -> Command {
        let (mut command, model) = (Command::new(name), self.command(&[]));
        command
            .current_dir(&self.root)
            .env_clear()
            .envs(model.get_envs().filter_map(|(key, value)| Some((key, value?))));
        command
    }

    /// Runs something while the daemon is suspended, so that it finds all of the events queued.
    pub fn unwatched(&self, act: impl FnOnce()) {
        let pid = self.daemon_pid().expect("a daemon runs");
        suspend(pid);
        let acted = std::panic::catch_unwind(std::panic::AssertUnwindSafe(act));
        signal(pid, Signal::CONT);
        acted.unwrap();
    }

    /// Stops the daemon cleanly. The next call starts another.
    pub fn stop_daemon(&self) {
        self.client().stop().unwrap();
    }

    pub fn status(&self) -> Status {
        self.client().status().unwrap()
    }

    pub fn store(&self) -> PathBuf {
        self.places().state().join("store.sqlite")
    }

    /// Whether any file in the state folder holds this text.
    pub fn state_holds(&self, text: &str) -> bool {
        let files = fs::read_dir(self.places().state()).unwrap().flatten().filter(|entry| entry.path().is_file());
        files
            .filter_map(|entry| fs::read(entry.path()).ok())
            .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    /// Runs the daemon in the foreground after a script, which can set limits for it.
    pub fn start_daemon_after(&self, script: &str) -> Process {
        self.start(self.program("sh").args(["-ec", &format!("{script}\nexec \"$0\" daemon"), BINARY]))
    }

    /// The same in user and mount namespaces of its own.
    pub fn start_daemon_in_namespace(&self, script: &str) -> Process {
        let unshared = |script: &str| {
            let mut command = self.program("unshare");
            command.args(["-Urm", "sh", "-ec", script, BINARY]);
            command
        };
        // This names the cause if the system allows no such namespace.
        run(&mut unshared(script), "").exits(0);
        self.start(&mut unshared(&format!("{script}\nexec \"$0\" daemon")))
    }

    fn start(&self, command: &mut Command) -> Process {
        let daemon = Process::spawn(command);
        eventually("the daemon answers", || self.daemon_pid());
        daemon
    }

    pub fn feed(&self) -> Feed<'_> {
        Feed { rig: self, events: self.client().subscribe(&self.root).unwrap(), fences: 0 }
    }
}

/// Suspends a process that the test started, until it gets `CONT`.
pub fn suspend(pid: u32) {
    signal(pid, Signal::STOP);
    // Linux stops each thread when it next runs. macOS has no such folder to ask.
    let threads = || fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let is_stopped =
        |task: fs::DirEntry| fs::read_to_string(task.path().join("stat")).map_or(true, |stat| stat.contains(") T "));
    eventually("it is suspended", || threads().all(is_stopped).then_some(()));
}

/// A subscription whose events are short sentences.
pub struct Feed<'a> {
    rig: &'a Rig,
    events: Subscription,
    fences: u32,
}

impl Feed<'_> {
    fn next(&mut self) -> Option<String> {
        let by = |author: &Author| if let Author::Agent(name) = author { format!(" by {name}") } else { String::new() };
        let stale = |names: &[String]| names.iter().map(|name| format!(", stale for {name}")).collect::<String>();
        Some(match self.events.next_timeout(DEADLINE).unwrap()? {
            Event::Changed(file) => format!("changed {}{}{}", file.path, by(&file.by), stale(&file.stale)),
            Event::Deleted(file) => format!("deleted {}{}{}", file.path, by(&file.by), stale(&file.stale)),
            Event::Moved(moved) => format!("moved {} to {}{}", moved.from, moved.to, by(&moved.by)),
            Event::Branch(branch) => format!("branch {} to {}", branch.from, branch.to),
            Event::Claimed(claim) => format!("claimed {} by {}", claim.path, claim.by),
            _ => "resync".to_owned(),
        })
    }

    /// Waits for an event, and returns those that came before it.
    #[track_caller]
    pub fn until(&mut self, wanted: &str) -> Vec<String> {
        let mut before = Vec::new();
        loop {
            match self.next() {
                Some(event) if event == wanted => return before,
                Some(event) => before.push(event),
                None => panic!("no `{wanted}` among {before:?}"),
            }
        }
    }

    /// Asserts that these events come, in any order, and that no others do before that of a later write.
    #[track_caller]
    pub fn brings(&mut self, wanted: &[&str]) {
        let mut came: Vec<String> = Vec::new();
        while !wanted.iter().all(|event| came.iter().any(|other| other == event)) {
            came.push(self.next().unwrap_or_else(|| panic!("{wanted:?} are not all among {came:?}")));
        }
        self.fences += 1;
        self.rig.save(format!("fence{}", self.fences), "");
        came.extend(self.until(&format!("changed fence{}", self.fences)));
        assert!(came.iter().all(|event| wanted.contains(&event.as_str())), "wanted {wanted:?}, and got {came:?}");
    }
}

/// The text of a call that must succeed.
#[track_caller]
pub fn done<T>(reply: Result<Reply<T>>) -> String
where
    Reply<T>: Display,
{
    let reply = reply.unwrap();
    assert!(reply.outcome.is_ok(), "{reply}");
    reply.to_string()
}

/// The text of a call that must be refused with this code.
#[track_caller]
pub fn refused<T>(reply: Result<Reply<T>>, code: Code) -> String
where
    Reply<T>: Display,
{
    let reply = reply.unwrap();
    assert_eq!(reply.outcome.as_ref().err().map(|refusal| &refusal.code), Some(&code), "{reply}");
    reply.to_string()
}

#[track_caller]
pub fn read(agent: &Agent, path: &str) -> String {
    done(agent.read(Read::new(path)))
}

/// Whether a read of the whole file is answered with `[unchanged]`.
#[track_caller]
pub fn holds(agent: &Agent, path: &str) -> bool {
    matches!(agent.read(Read::new(path)).unwrap().outcome.unwrap(), Reading::Unchanged(_))
}

#[track_caller]
pub fn replace(agent: &Agent, path: &str, old: &str, new: &str) -> String {
    done(agent.edit(Edit::new().replace(path, old, new)))
}

/// The notices that `changes` brings, without the lines of text under them.
#[track_caller]
pub fn news(agent: &Agent) -> Vec<String> {
    let is_news = |line: &&str| line.starts_with('[') && !line.starts_with("[ids]");
    done(agent.changes()).lines().filter(is_news).map(str::to_owned).collect()
}

/// The notice of a change that no agent made.
pub fn outside(path: &str) -> String {
    format!("[changed] {path} by an outside process")
}

pub fn patch(body: &str) -> readledger_client::Patch {
    readledger_client::Patch::new(format!("*** Begin Patch\n{body}\n*** End Patch\n"))
}

#[track_caller]
pub fn has(text: impl Display, part: &str) {
    assert!(text.to_string().contains(part), "{part:?} is missing from:\n{text}");
}

#[track_caller]
pub fn fits(reply: &str) {
    assert!(
        reply.len() <= 24_000 && reply.lines().count() < 2000,
        "{} bytes, {} lines",
        reply.len(),
        reply.lines().count()
    );
}

pub fn utf16(text: &str) -> Vec<u8> {
    [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
