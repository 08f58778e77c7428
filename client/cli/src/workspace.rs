//! The workspace that a command works in, and the paths on its command line.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::exit::usage;

pub struct Workspace {
    root: PathBuf,
    /// The current folder relative to the root, or empty if it lies elsewhere.
    prefix: PathBuf,
}

impl Workspace {
    /// The workspace at `root`, or else the one that holds the current folder.
    pub fn find(root: Option<&Path>) -> Result<Self> {
        let root = match root {
            Some(root) => {
                root.canonicalize().map_err(|cause| usage(format!("cannot use --root {}: {cause}", root.display())))?
            }
            None => readledger_client::workspace_root(".")
                .map_err(|cause| usage(format!("cannot use the current folder: {cause}")))?,
        };
        if !root.is_dir() {
            return Err(usage(format!("--root {} is not a folder", root.display())));
        }
        let here = env::current_dir().unwrap_or_default();
        let prefix = here.strip_prefix(&root).map(Path::to_owned).unwrap_or_default();
        Ok(Self { root, prefix })
    }

    /// The start of a command line that works in the workspace at `root`, from the current folder.
    pub fn command(root: &Path, name: &str) -> String {
        if Self::find(None).is_ok_and(|here| here.root == root) {
            return format!("readledger {name}");
        }
        format!("readledger {name} --root {}", crate::output::quoted(root.display()))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The current folder relative to the root, or an empty path if it lies elsewhere.
    pub fn current_folder(&self) -> &Path {
        &self.prefix
    }

    /// A path from the command line, as the daemon takes it: absolute, or relative to the root.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.prefix.join(path)
    }

    pub fn resolve_all(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.resolve(path)).collect()
    }
}
