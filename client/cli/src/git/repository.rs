//! A checkout, and the way to run git in it.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail};
use tempfile::TempDir;

/// Set by a git that called us, as in a hook. They would aim every command at its repository and index.
const LOCATING_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"];

/// What git leaves in its folder while something is unfinished, and the command that ends it.
const UNFINISHED: [(&str, &str); 6] = [
    ("rebase-apply/applying", "am"),
    ("rebase-apply", "rebase"),
    ("rebase-merge", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
];

pub struct Repository {
    /// The top of the checkout. Paths are relative to it unless they say otherwise.
    pub top: PathBuf,
    /// Git's folder for this worktree, with its HEAD and index.
    pub git_dir: PathBuf,
    /// The one that all worktrees share.
    pub common_dir: PathBuf,
    pub hooks_dir: PathBuf,
    /// Takes new objects in place of the repository.
    scratch_objects: Option<TempDir>,
    settings: OnceLock<Vec<(String, String)>>,
}

impl Repository {
    /// The checkout that holds a folder, if there is one.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        if !folder.ancestors().any(|ancestor| ancestor.join(".git").exists()) {
            return Ok(None);
        }
        let wanted = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--git-path", "hooks"];
        let output = Git::new(folder, "rev-parse").args(wanted).run()?;
        let paths: Vec<_> = output.split(|&byte| byte == b'\n').map(|line| folder.join(path(line))).collect();
        let Ok([top, git_dir, common_dir, hooks_dir, _]) = <[PathBuf; 5]>::try_from(paths) else {
            bail!("cannot use the repository at {}: a line break is in its path", folder.display());
        };
        Ok(Some(Self { top, git_dir, common_dir, hooks_dir, scratch_objects: None, settings: OnceLock::new() }))
    }

    /// As [`find`](Self::find), for a command that cannot do without one.
    pub fn require(folder: &Path) -> Result<Self> {
        Self::find(folder)?.ok_or_else(|| {
            anyhow!("{} is not in a git repository; `git init` makes one, and `diff` works without", folder.display())
        })
    }

    /// The same repository, to which nothing is added: new objects last as long as the value.
    pub fn read_only(self) -> Result<Self> {
        let scratch = scratch_folder()?;
        fs::create_dir(scratch.path().join("info"))?;
        fs::write(scratch.path().join("info/alternates"), self.common_dir.join("objects").as_os_str().as_bytes())?;
        Ok(Self { scratch_objects: Some(scratch), ..self })
    }

    /// A command at the top of the checkout.
    pub fn git(&self, name: &'static str) -> Git {
        self.git_in(&self.top, name)
    }

    /// A command in one of its folders.
    pub fn git_in(&self, folder: &Path, name: &'static str) -> Git {
        match &self.scratch_objects {
            Some(scratch) => Git::new(folder, name).env("GIT_OBJECT_DIRECTORY", scratch.path()),
            None => Git::new(folder, name),
        }
    }

    /// Every value of a key of `git config`, which is given in lower case.
    pub fn settings(&self, key: &str) -> Result<Vec<&str>> {
        if self.settings.get().is_none() {
            let listing = self.git("config").args(["-z", "--list"]).run()?;
            let parse = |setting| {
                let setting = String::from_utf8_lossy(setting);
                let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
                (key.to_owned(), value.to_owned())
            };
            self.settings.get_or_init(|| fields(&listing).map(parse).collect());
        }
        let all = self.settings.get().into_iter().flatten();
        Ok(all.filter(|(name, _)| name == key).map(|(_, value)| value.as_str()).collect())
    }

    /// A setting that is on or off, unless it is not set.
    pub fn switch(&self, key: &str) -> Result<Option<bool>> {
        let is_on = |value: &&str| !matches!(&*value.to_lowercase(), "false" | "no" | "off" | "0" | "");
        Ok(self.settings(key)?.last().map(is_on))
    }

    /// The full name of the current branch, unless HEAD is detached.
    pub fn branch(&self) -> Result<Option<String>> {
        self.git("symbolic-ref").args(["-q", "HEAD"]).answer()
    }

    /// The id of a revision, if there is such a thing.
    pub fn resolve(&self, revision: &str) -> Result<Option<String>> {
        self.git("rev-parse").args(["-q", "--verify", revision]).answer()
    }

    /// A commit in the middle of a merge or a rebase would become part of it.
    pub fn require_settled(&self) -> Result<()> {
        if let Some((_, command)) = UNFINISHED.iter().find(|(marker, _)| self.git_dir.join(marker).exists()) {
            bail!(
                "a git {command} is in progress; end it with `git {command} --continue` or `git {command} --abort`, \
                 or commit to another branch with --branch NAME"
            );
        }
        Ok(())
    }
}

/// One git command. Its paths are literal, not patterns.
#[must_use]
pub struct Git {
    name: &'static str,
    command: Command,
    input: Option<Vec<u8>>,
}

impl Git {
    pub fn new(folder: &Path, name: &'static str) -> Self {
        let mut command = command_in(folder, "git");
        command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1").arg(name);
        Self { name, command, input: None }
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Lets it finish if this process is killed along with its group, so that it leaves no lock behind.
    pub fn uninterrupted(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: Some(input.into()), ..self }
    }

    /// Paths on standard input, for a command with `-z --stdin`.
    pub fn input_paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let mut input = OsString::new();
        for path in paths {
            input.extend([path.as_ref().as_os_str(), OsStr::new("\0")]);
        }
        self.input(input.into_encoded_bytes())
    }

    /// What it prints. A failure is an error with git's own words.
    pub fn run(self) -> Result<Vec<u8>> {
        let name = self.name;
        succeeded(name, self.output()?)
    }

    /// The one line that it prints.
    pub fn line(self) -> Result<String> {
        Ok(line(&self.run()?))
    }

    /// What it prints, for a command that exits with 1 to say no.
    pub fn ask(self) -> Result<Option<Vec<u8>>> {
        let name = self.name;
        let output = self.output()?;
        if output.status.code() == Some(1) { Ok(None) } else { succeeded(name, output).map(Some) }
    }

    /// As [`ask`](Self::ask), for one line.
    pub fn answer(self) -> Result<Option<String>> {
        Ok(self.ask()?.map(|output| line(&output)))
    }

    /// Starts it with all of its streams piped.
    pub fn spawn(mut self) -> Result<Child> {
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().context("cannot run git; is it installed, and on the PATH?")
    }

    fn output(mut self) -> Result<Output> {
        let input = self.input.take();
        let mut child = self.spawn()?;
        let stdin = child.stdin.take();
        thread::scope(|scope| {
            if let Some((mut stdin, input)) = stdin.zip(input) {
                // A git that stops reading says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            Ok(child.wait_with_output()?)
        })
    }
}

pub fn succeeded(name: &str, output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        bail!("git {name} failed ({}): {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(output.stdout)
}

/// A program that will find the repository of its folder, and no other.
pub fn command_in(folder: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).env("PWD", folder);
    for name in LOCATING_VARIABLES {
        command.env_remove(name);
    }
    command
}

pub fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("readledger-").context("cannot make a temporary folder")
}

/// The fields of output in which a NUL ends each.
pub fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split_inclusive(|&byte| byte == 0).map(|field| field.strip_suffix(b"\0").unwrap_or(field))
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output).trim_end().to_owned()
}
