//! A scratch workspace with a private daemon, and the ways to reach it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use readledger_client::{Agent, Autostart, Client, ClientBuilder, Places};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_readledger");
/// How long anything may take before a test gives up on it.
pub const DEADLINE: Duration = Duration::from_secs(20);

/// Whether the daemon runs on the portable back end: on macOS, or under `.ci/test-portable`.
pub fn is_portable() -> bool {
    cfg!(target_os = "macos") || std::env::var_os("READLEDGER_BACKEND").is_some_and(|name| name == "portable")
}

/// Dropping it stops its daemon and removes its folders.
pub struct Rig {
    /// Holds `root` and `home`, and is the commands' `HOME`.
    pub top: PathBuf,
    /// The workspace.
    pub root: PathBuf,
    /// `READLEDGER_HOME`.
    pub home: PathBuf,
    _folder: TempDir,
}

impl Rig {
    /// An empty workspace. The first call starts the daemon.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("rl-").tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let (root, home) = (top.join("ws"), top.join("home"));
        fs::create_dir(&root).unwrap();
        fs::create_dir(&home).unwrap();
        fs::set_permissions(&home, fs::Permissions::from_mode(0o700)).unwrap();
        Self { top, root, home, _folder: folder }
    }

    pub fn places(&self) -> Places {
        Places::under(&self.home)
    }

    pub fn builder(&self) -> ClientBuilder {
        Client::builder().places(self.places()).binary(BINARY).timeout(DEADLINE)
    }

    pub fn client(&self) -> Client {
        self.builder().build().unwrap()
    }

    /// An agent with a client of its own.
    pub fn agent(&self, name: &str) -> Agent {
        self.client().agent(&self.root, name)
    }

    /// The process id of the daemon, if one answers. This starts none.
    pub fn daemon_pid(&self) -> Option<u32> {
        self.builder().autostart(Autostart::Off).build().unwrap().connect().ok().map(|daemon| daemon.pid)
    }

    /// Runs `readledger daemon` in the foreground, and waits until it answers.
    pub fn start_daemon(&self) -> Process {
        let daemon = Process::spawn(&mut self.command(&["daemon"]));
        eventually("the daemon answers", || self.daemon_pid());
        daemon
    }

    /// Kills the daemon with no warning, and waits until it no longer answers.
    pub fn crash_daemon(&self) {
        let pid = self.daemon_pid().expect("a daemon runs");
        signal(pid, Signal::KILL);
        eventually("the daemon is gone", || (self.daemon_pid() != Some(pid)).then_some(()));
    }

    /// The binary in the workspace, cut off from the settings of whoever runs the tests.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(words)
            .current_dir(&self.root)
            .env_clear()
            .envs(["PATH", "READLEDGER_BACKEND"].iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env("HOME", &self.top).env("XDG_RUNTIME_DIR", &self.top).env("READLEDGER_HOME", &self.home);
        command
    }

    /// Runs the binary to its end, with nothing on standard input.
    pub fn cli(&self, words: &[&str]) -> Ran {
        run(&mut self.command(words), "")
    }

    /// Writes a file in place, as an outside process.
    pub fn save(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn text(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let _ = self.builder().timeout(Duration::from_secs(5)).build().and_then(|client| client.stop());
    }
}

/// A child with its streams piped. Dropping it kills it.
pub struct Process {
    pub child: Child,
    lines: Receiver<String>,
    errors: Receiver<String>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { lines: lines_of(child.stdout.take().unwrap()), errors: lines_of(child.stderr.take().unwrap()), child }
    }

    /// The next line of its standard output.
    #[track_caller]
    pub fn line(&self) -> String {
        match self.lines.recv_timeout(DEADLINE) {
            Ok(line) => line,
            Err(cause) => panic!("no line came ({cause}); its errors: {:?}", Vec::from_iter(self.errors.try_iter())),
        }
    }

    /// The next line, as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.line()).unwrap()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually("the process ends", || self.child.try_wait().unwrap())
    }

    /// Closes its input, and collects the rest of its output. That fails if it left a process that holds its streams.
    #[track_caller]
    pub fn finish(mut self) -> Ran {
        drop(self.child.stdin.take());
        let code = self.wait().code();
        let rest = |lines: &Receiver<String>| {
            let next = || match lines.recv_timeout(DEADLINE) {
                Err(mpsc::RecvTimeoutError::Timeout) => panic!("a stream stays open after the process has ended"),
                line => line.ok().map(|line| line + "\n"),
            };
            std::iter::from_fn(next).collect()
        };
        Ran { code, stdout: rest(&self.lines), stderr: rest(&self.errors) }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn lines_of(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let lines = BufReader::new(stream).split(b'\n').map_while(Result::ok);
    thread::spawn(move || {
        lines.map(|line| String::from_utf8_lossy(&line).into()).try_for_each(|line| sender.send(line))
    });
    receiver
}

/// What a command did.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Asserts that one of its streams holds this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "{text:?} is missing from {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause} in {self:#?}"))
    }
}

/// Runs a command to its end, with this on standard input.
#[track_caller]
pub fn run(command: &mut Command, input: &str) -> Ran {
    let mut process = Process::spawn(command);
    // A command need not read its input.
    let _ = process.child.stdin.as_mut().unwrap().write_all(input.as_bytes());
    process.finish()
}

/// Polls until there is an answer, and fails the test at the [`DEADLINE`].
#[track_caller]
pub fn eventually<T>(what: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(answer) = poll() {
            return answer;
        }
        assert!(began.elapsed() < DEADLINE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(2));
    }
}

/// Signals a process that the test started.
pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).unwrap();
}

/// The id last shown for this line number in the text of a reply.
#[track_caller]
pub fn id(reply: impl ToString, number: u32) -> String {
    let (reply, prefix) = (reply.to_string(), format!("{number}:"));
    let line = reply.lines().rfind(|line| line.starts_with(&prefix)).and_then(|line| line.split_once('|'));
    line.unwrap_or_else(|| panic!("no id for line {number} in {reply:?}")).0.to_owned()
}

/// A file of distinct lines: `line 1`, `line 2` and so on.
pub fn numbered(count: u32) -> String {
    (1..=count).map(|n| format!("line {n}\n")).collect()
}
