//! A private daemon and workspace, and the programs that run beside them.

pub mod echo;
pub mod mcp;
pub mod peers;
pub mod process;
pub mod rustfmt;
pub mod watchman;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use readledger_client::{Agent, Autostart, Client, Page, Places, Read, Reading, Reply};
use tempfile::TempDir;

use crate::source::{self, Source};
use crate::timing::{PATIENCE, wait_for};
use process::{Process, Usage};

/// The build to measure.
pub fn binary() -> PathBuf {
    let named = std::env::var_os("READLEDGER_BIN").map(PathBuf::from);
    let path = named.unwrap_or_else(|| env!("CARGO_BIN_EXE_readledger").into());
    path.canonicalize().unwrap_or_else(|cause| panic!("cannot use {}: {cause}", path.display()))
}

/// A workspace that is an empty git repository, and a home for whatever runs on it.
pub struct Tree {
    pub root: PathBuf,
    pub home: PathBuf,
    _folder: TempDir,
}

impl Tree {
    pub fn new() -> Self {
        Self::under(&std::env::temp_dir())
    }

    pub fn under(parent: &Path) -> Self {
        let folder = tempfile::Builder::new().prefix("bench").tempdir_in(parent).unwrap();
        let [root, home] = ["root", "home"].map(|name| folder.path().canonicalize().unwrap().join(name));
        fs::create_dir(&root).and_then(|()| fs::create_dir(&home)).unwrap();
        let tree = Self { root, home, _folder: folder };
        process::output(&mut tree.git(&["init", "-q", "-b", "main"]));
        tree
    }

    /// Writes in place, as an outside process.
    pub fn save(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::write(&path, text)
            .or_else(|_| fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(&path, text)))
            .unwrap();
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.root.join(path)).unwrap()).into_owned()
    }

    /// Adds generated files, at the paths that [`source::path`] gives.
    pub fn fill(&self, files: usize, lines: usize) {
        (0..files).for_each(|n| self.save(&source::path(n), &Source::new(n, lines).text()));
        self.flush();
    }

    /// Writes the set-up to disk now, so that the kernel does not do so during a measurement.
    pub fn flush(&self) {
        process::output(self.command("sync").args(["-f", "."]));
    }

    /// A program that runs in the workspace, and sees none of the user's settings.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", &self.home).env("TMPDIR", &self.home).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn git(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("git");
        for setting in ["user.name=bench", "user.email=bench@localhost", "gc.auto=0", "maintenance.auto=false"] {
            command.args(["-c", setting]);
        }
        command.env("GIT_CONFIG_NOSYSTEM", "1").args(arguments);
        command
    }

    pub fn commit(&self) {
        process::output(&mut self.git(&["add", "-A"]));
        process::output(&mut self.git(&["commit", "-qm", "Add files"]));
    }
}

/// A daemon with the default settings and a store of its own.
pub struct Daemon<'a> {
    pub tree: &'a Tree,
    pub client: Client,
    process: Process,
    home: TempDir,
}

impl<'a> Daemon<'a> {
    pub fn start(tree: &'a Tree) -> Self {
        let home = tempfile::tempdir_in(&tree.home).unwrap();
        let client = client(home.path(), Autostart::Off);
        Self { process: launch(tree, home.path(), &client), tree, client, home }
    }

    /// Starts it again on the same store, once it has been stopped.
    pub fn relaunch(&mut self) {
        self.process = launch(self.tree, self.home.path(), &self.client);
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        readledger(self.tree, self.home.path(), arguments)
    }

    /// An agent with a connection of its own.
    pub fn agent(&self, name: impl ToString) -> Agent {
        self.new_client(Autostart::Off).agent(&self.tree.root, name.to_string())
    }

    pub fn new_client(&self, autostart: Autostart) -> Client {
        client(self.home.path(), autostart)
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.process.id())
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        // The one that listens may be a successor that a client started.
        let _ = self.client.stop();
    }
}

fn client(home: &Path, autostart: Autostart) -> Client {
    let builder = Client::builder().places(Places::under(home)).binary(binary());
    builder.autostart(autostart).timeout(PATIENCE).build().unwrap()
}

fn readledger(tree: &Tree, home: &Path, arguments: &[&str]) -> Command {
    let mut command = tree.command(binary());
    command.env("READLEDGER_HOME", home).args(arguments);
    command
}

fn launch(tree: &Tree, home: &Path, client: &Client) -> Process {
    let process = Process::spawn(readledger(tree, home, &["daemon"]).stderr(Stdio::null()));
    wait_for("the daemon", || client.connect().ok());
    process
}

/// What a call came to. A refusal fails the section, so that none is ever timed as a success.
#[track_caller]
pub fn granted<T>(reply: readledger_client::Result<Reply<T>>) -> T {
    reply.expect("the daemon should answer").outcome.expect("the call should not be refused")
}

/// The text of some lines, whether or not the agent holds it.
#[track_caller]
pub fn page(agent: &Agent, read: Read) -> Page {
    match granted(agent.read(read.force(true))) {
        Reading::Page(page) if !page.excerpt.lines.is_empty() => page,
        other => panic!("expected text, got {other:?}"),
    }
}
