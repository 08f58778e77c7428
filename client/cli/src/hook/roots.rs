//! The checkouts that an agent works in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use readledger_client::workspace_root;
use readledger_git::GitFolders;

pub struct Roots {
    /// The root that the MCP server found when the harness started it.
    pub project: PathBuf,
    /// Another checkout of the same repository, if the agent has moved there.
    pub worktree: Option<PathBuf>,
}

impl Roots {
    /// For an agent that is in `cwd`, in a harness that was started in `start`.
    pub fn find(start: &Path, cwd: &Path) -> Result<Self> {
        let project = workspace_root(start).with_context(|| format!("cannot use {}", start.display()))?;
        let is_worktree = |root: &PathBuf| {
            *root != project && repository(root).is_some_and(|theirs| Some(theirs) == repository(&project))
        };
        Ok(Self { worktree: workspace_root(cwd).ok().filter(is_worktree), project })
    }

    /// The one in which the agent's relative paths start.
    pub fn current(&self) -> &Path {
        self.worktree.as_ref().unwrap_or(&self.project)
    }

    /// The one that holds an absolute path.
    pub fn holding(&self, path: &Path) -> &Path {
        if path.starts_with(&self.project) && !path.starts_with(self.current()) {
            &self.project
        } else {
            self.current()
        }
    }
}

/// The git folder that a checkout shares with its worktrees. A submodule has its own.
fn repository(root: &Path) -> Option<PathBuf> {
    GitFolders::of(root)?.common.canonicalize().ok()
}
