//! Which peers are installed, and on what machine they run.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs, thread};

use super::{Tree, binary, process};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Peer {
    Octofs,
    Filesystem,
    Watchman,
    Ripgrep,
    /// No rival, but the formatter of a trial.
    Ruff,
}

impl Peer {
    fn program(self) -> &'static str {
        match self {
            Self::Octofs => "octofs",
            Self::Filesystem => "mcp-server-filesystem",
            Self::Watchman => "watchman",
            Self::Ripgrep => "rg",
            Self::Ruff => "ruff",
        }
    }

    /// Its program, if that is on the `PATH`.
    pub fn find(self) -> Option<PathBuf> {
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(self.program())).find(|path| path.is_file())
    }

    fn version(self, tree: &Tree) -> Option<String> {
        let program = self.find()?;
        let version = if self == Self::Filesystem {
            // It has no flag for this, and npm links to `dist/index.js` in the package.
            let manifest = program.canonicalize().and_then(|script| fs::read(script.with_file_name("../package.json")));
            let manifest: serde_json::Value = serde_json::from_slice(&manifest.unwrap_or_default()).unwrap_or_default();
            manifest["version"].as_str().map(str::to_owned)
        } else {
            let said = process::output(tree.command(program).arg("--version"));
            said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())).map(str::to_owned)
        };
        Some(version.unwrap_or_else(|| "of an unknown version".to_owned()))
    }
}

/// A Markdown list of the machine, the build and the peers.
pub fn setting() -> String {
    let tree = Tree::new();
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or("an unknown processor", |(_, model)| model);
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let kernel = process::output(tree.command("uname").arg("-sr"));
    let disk = process::output(tree.command("df").args(["--output=fstype", "."]));
    let disk = disk.lines().last().unwrap_or_default();
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let load = load.split(' ').next().unwrap_or_default();

    let mut list = format!("- {cores} cores of {model}, {}, {disk}, load {load} at the start\n", kernel.trim());
    if disk == "tmpfs" {
        list += "- fsync costs nothing on tmpfs: set TMPDIR to a folder on a disk\n";
    }
    write!(list, "- {}", process::output(tree.command(binary()).arg("--version"))).unwrap();
    for peer in [Peer::Octofs, Peer::Filesystem, Peer::Watchman, Peer::Ripgrep, Peer::Ruff] {
        let version = peer.version(&tree).unwrap_or_else(|| "is not on the PATH, and is skipped".to_owned());
        writeln!(list, "- {} {version}", peer.program()).unwrap();
    }
    list
}
