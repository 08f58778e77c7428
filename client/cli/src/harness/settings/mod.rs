//! Registers readledger in a harness's settings files, or takes it out again.
//!
//! Every file is read and edited in memory before the first one is written, so one that does not parse changes nothing.

mod goal;
mod json;
mod toml;

use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use goal::{GUARD, NEVER_FAIL};
pub use goal::{Goal, UNDER_20_KB, binary};
pub use json::{Hook, Hooks, Section, Server, Setting};
pub use toml::table;

/// The start of every plugin, which runs the hook for it.
const BRIDGE: &str = include_str!("../plugins/bridge.js");

/// Whose settings to edit.
#[derive(Clone, Copy, Debug)]
pub enum Owner<'a> {
    /// Those of the project with this root.
    Project(&'a Path),
    /// Those that hold for all of the user's projects.
    User,
}

/// What happens to one file. `None` stands for no file.
#[derive(Debug)]
pub struct Revision {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// A file that holds a part of the set-up.
pub struct SettingsFile {
    pub path: PathBuf,
    pub format: Format,
}

/// What a [`SettingsFile`] holds, and how.
#[derive(Clone, Copy)]
pub enum Format {
    /// JSON with comments.
    Json { sections: &'static [Section], trailing_commas: bool },
    /// TOML with the MCP server, whose table this function completes.
    Toml(toml::Complete),
    /// A script that is ours alone: [`BRIDGE`], and then this.
    Plugin(&'static str),
    /// A JSON file that is ours alone, which `layout` makes round the command of this harness's hook.
    HookFile { harness: &'static str, layout: fn(&str) -> serde_json::Value },
}

impl SettingsFile {
    pub fn json(path: PathBuf, sections: &'static [Section]) -> Self {
        Self { path, format: Format::Json { sections, trailing_commas: false } }
    }
}

/// The revisions that would bring the files to the goal: none if they are there already.
pub fn plan(files: &[SettingsFile], goal: Goal) -> Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    for SettingsFile { path, format } in files {
        let before = match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("cannot read {}", path.display()))?),
        };
        let old = before.as_deref().unwrap_or_default();
        let new = revise(*format, old, goal).with_context(|| format!("{} was left untouched", path.display()))?;
        if new != old {
            let after = Some(new).filter(|text| !text.trim().is_empty());
            revisions.push(Revision { path: path.clone(), before, after });
        }
    }
    Ok(revisions)
}

/// The new text of a file, which is blank if nothing is left in it.
fn revise(format: Format, text: &str, goal: Goal) -> Result<String> {
    match format {
        Format::Json { sections, trailing_commas } => json::revise(text, sections, trailing_commas, goal),
        Format::Toml(complete) => toml::revise(text, complete, goal),
        Format::Plugin(script) => {
            let is_ours = text.lines().next().is_none_or(|first| first.contains("`readledger setup"));
            ensure!(is_ours, "`setup` did not write it");
            let Goal::Run { program, guard } = goal else { return Ok(String::new()) };
            let program = format!("const PROGRAM = {};", serde_json::json!(program));
            let bridge = BRIDGE.replace(r#"const PROGRAM = "readledger";"#, &program);
            Ok(bridge.replace("const GUARD = true;", &format!("const GUARD = {guard};")) + script)
        }
        Format::HookFile { harness, layout } => {
            let verb = format!(" hook {harness}");
            ensure!(text.is_empty() || text.contains(&verb), "`setup` did not write it");
            let Goal::Run { program, guard } = goal else { return Ok(String::new()) };
            let flag = if guard { format!(" {GUARD}") } else { String::new() };
            let hooks = layout(&format!("{}{verb}{flag}{NEVER_FAIL}", shlex::try_quote(program)?));
            // A project's formatter may have laid it out afresh.
            let is_current = serde_json::from_str::<serde_json::Value>(text).is_ok_and(|old| old == hooks);
            Ok(if is_current { text.to_owned() } else { format!("{hooks:#}\n") })
        }
    }
}

/// The folder that a variable names, or else its default under the home folder.
pub fn folder(variable: &str, default: &str) -> Result<PathBuf> {
    match env::var_os(variable).filter(|value| !value.is_empty()) {
        Some(value) => Ok(value.into()),
        None => Ok(env::home_dir().context("there is no home folder; set HOME")?.join(default)),
    }
}

impl Revision {
    /// Replaces the file in one step, keeping its mode and any symlink to it.
    pub fn apply(&self) -> Result<()> {
        let written = match &self.after {
            Some(text) => self.replace(text),
            // A link into someone's dotfiles stays, so its target must still parse.
            None if self.path.is_symlink() && self.path.extension().is_some_and(|e| e == "json" || e == "jsonc") => {
                self.replace("{}\n")
            }
            None if self.path.is_symlink() => self.replace(""),
            None => fs::remove_file(&self.path),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn replace(&self, text: &str) -> io::Result<()> {
        if self.before.is_none() {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            return fs::write(&self.path, text);
        }
        let target = self.path.canonicalize()?;
        let permissions = fs::metadata(&target)?.permissions();
        if permissions.readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
        }
        let mut temporary = tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?;
        temporary.write_all(text.as_bytes())?;
        temporary.as_file().set_permissions(permissions)?;
        temporary.as_file().sync_all()?;
        temporary.persist(target)?;
        Ok(())
    }
}

/// The ways in which settings can name this binary, the best first.
///
/// A project's settings get committed, so they name no path of this machine if `PATH` leads here anyway.
pub fn spellings(owner: Owner) -> Result<Vec<String>> {
    let binary = binary()?;
    let on_path = find_program("readledger").is_some_and(|found| found == Path::new(&binary));
    let mut spellings = vec![binary];
    if on_path {
        let shared = matches!(owner, Owner::Project(_));
        spellings.insert(usize::from(!shared), "readledger".to_owned());
    }
    Ok(spellings)
}

/// The real path of a program on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join(name).canonicalize().ok())
}
