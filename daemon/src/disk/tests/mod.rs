//! The disk layer against real files.

mod commits;
mod faults;
mod forms;
mod races;
mod reads;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use parking_lot::{RwLock, RwLockReadGuard};
use tempfile::TempDir;

use super::fault::Feature;
use super::{CommitError, Committer, FileChange};

/// Until it execs, a child holds copies of every descriptor, and other tests would take it for a writer.
static SPAWNING: RwLock<()> = RwLock::new(());
/// Set in a test that was started by another, to whatever that one passed.
const INNER: &str = "READLEDGER_INNER_TEST";

/// File systems from the best equipped to the poorest.
const PLATFORMS: [&[Feature]; 4] = [
    &[],
    &[Feature::Leases],
    &[Feature::Openat2, Feature::UnnamedFiles, Feature::RenameFlags],
    &[Feature::RenameFlags, Feature::Leases, Feature::Links],
];

/// Runs something that starts a process, while no test has a file open that it could be taken to write.
pub fn while_spawning<T>(run: impl FnOnce() -> T) -> T {
    let _alone = SPAWNING.write();
    run()
}

/// Starts the calling test again in a process of its own, by way of `wrapper`.
fn respawn(wrapper: &[&str], argument: &str) -> Child {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = Command::new("env");
    command.args(wrapper).arg(std::env::current_exe().unwrap()).args(["--exact", &test, "--nocapture"]);
    let _alone = SPAWNING.write();
    let child = command.env(INNER, argument).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // `spawn` returns early in the exec, before the copies are closed.
    let program = format!("/proc/{}/cmdline", child.id());
    let started = Instant::now();
    while fs::read(&program).is_ok_and(|line| line.is_empty()) && started.elapsed() < Duration::from_secs(1) {
        std::thread::yield_now();
    }
    child
}

/// Runs `test` in its own user and mount namespaces after the shell commands in `setup`, passing it the scratch
/// folder that they know as `$0`. It fails where namespaces are not allowed.
pub fn in_namespace(setup: &str, test: impl FnOnce(&Path)) {
    if let Some(scratch) = std::env::var_os(INNER) {
        eprintln!("inside");
        return test(Path::new(&scratch));
    }
    let scratch = TempDir::new().unwrap();
    let scratch = scratch.path().canonicalize().unwrap();
    let (scratch, script) = (scratch.to_str().unwrap(), format!("{setup} && exec \"$@\""));
    let output = respawn(&["unshare", "-Urm", "sh", "-c", &script, scratch], scratch).wait_with_output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.starts_with("inside"), "this test needs a user namespace: {errors}");
    assert!(output.status.success(), "{errors}");
}

/// Polls until `done`, and fails after ten seconds.
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed() < Duration::from_secs(10), "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Paths and their text. A folder's path ends in a slash.
type Tree = BTreeMap<String, String>;

/// A path, its text before and its text after.
type Edit<'a> = (&'a str, Option<&'a str>, Option<&'a str>);

fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|&(path, text)| (path.to_owned(), text.to_owned())).collect()
}

fn list(root: &Path) -> Tree {
    let mut found = Tree::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if entry.file_type().unwrap().is_dir() {
            found.extend(list(&entry.path()).into_iter().map(|(path, text)| (format!("{name}/{path}"), text)));
            found.insert(format!("{name}/"), String::new());
        } else {
            found.insert(name, String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned());
        }
    }
    found
}

fn commit(committer: &Committer, root: &Path, edits: &[Edit<'_>]) -> Result<(), CommitError> {
    let paths: Vec<_> = edits.iter().map(|(path, ..)| root.join(path)).collect();
    let changes = paths
        .iter()
        .zip(edits)
        .map(|(path, (_, before, after))| FileChange::new(path, before.map(str::as_bytes), after.map(str::as_bytes)));
    committer.commit(&changes.collect::<Vec<_>>())
}

/// A workspace and a state folder.
struct Scene {
    committer: Committer,
    root: PathBuf,
    state: PathBuf,
    _scratch: TempDir,
    _no_spawning: RwLockReadGuard<'static, ()>,
}

impl Scene {
    fn new(files: &[(&str, &str)]) -> Self {
        let _no_spawning = SPAWNING.read_recursive();
        let _scratch = TempDir::new().unwrap();
        let [root, state] = ["root", "state"].map(|name| _scratch.path().canonicalize().unwrap().join(name));
        fs::create_dir(&root).unwrap();
        for (path, text) in files {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        }
        Self { committer: Committer::open(&state).unwrap(), root, state, _scratch, _no_spawning }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    fn commit(&self, edits: &[Edit<'_>]) -> Result<(), CommitError> {
        commit(&self.committer, &self.root, edits)
    }

    fn restart(&mut self) {
        self.committer = Committer::open(&self.state).unwrap();
    }

    fn tree(&self) -> Tree {
        list(&self.root)
    }

    #[track_caller]
    fn holds(&self, files: &[(&str, &str)]) {
        assert_eq!(self.tree(), tree(files));
    }
}
