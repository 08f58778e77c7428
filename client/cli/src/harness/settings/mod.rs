//! Registers readledger in a harness's settings files, or takes it out again.
//!
//! Every file is read and edited in memory before the first one is written, so one that does not parse changes nothing.

mod json;
mod toml;

use std::env;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Harness;

const PLUGIN: &str = include_str!("../opencode.js");
/// The plugin's own spelling of the binary, which set-up replaces.
const PLUGIN_PROGRAM: &str = r#"const PROGRAM = "readledger";"#;

/// Whose settings to edit.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// Those of the project with this root.
    Project(&'a Path),
    /// Those that hold for all of the user's projects.
    User,
}

/// What the settings should say afterwards.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// To run readledger by this name or path.
    Run(&'a str),
    /// Nothing of readledger.
    Absent,
}

/// What happens to one file. `None` stands for no file.
#[derive(Debug)]
pub struct Revision {
    pub path: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// What one file holds of the set-up.
#[derive(Clone, Copy)]
enum Part {
    Server,
    Hooks,
    ServerAndHooks,
    CodexConfig,
    Plugin,
}

/// The revisions that would reach the goal: none if it is reached already.
pub fn plan(harness: Harness, scope: Scope, goal: Goal) -> Result<Vec<Revision>> {
    let mut revisions = Vec::new();
    for (path, part) in files(harness, scope)? {
        let before = match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            text => Some(text.with_context(|| format!("cannot read {}", path.display()))?),
        };
        let old = before.as_deref().unwrap_or_default();
        let new = revise(harness, part, old, goal).with_context(|| format!("{} was left untouched", path.display()))?;
        if new != old {
            revisions.push(Revision { path, before, after: Some(new).filter(|text| !text.trim().is_empty()) });
        }
    }
    Ok(revisions)
}

/// The new text of a file, which is blank if nothing is left in it.
fn revise(harness: Harness, part: Part, text: &str, goal: Goal) -> Result<String> {
    match part {
        Part::Server => json::revise(harness, text, goal, &[json::server]),
        Part::Hooks => json::revise(harness, text, goal, &[json::hooks]),
        Part::ServerAndHooks => json::revise(harness, text, goal, &[json::server, json::hooks]),
        Part::CodexConfig => toml::revise(text, goal),
        Part::Plugin => {
            ensure!(text.is_empty() || text.lines().next() == PLUGIN.lines().next(), "`setup` did not write it");
            Ok(match goal {
                Goal::Run(program) => {
                    PLUGIN.replace(PLUGIN_PROGRAM, &format!("const PROGRAM = {};", serde_json::json!(program)))
                }
                Goal::Absent => String::new(),
            })
        }
    }
}

fn files(harness: Harness, scope: Scope) -> Result<Vec<(PathBuf, Part)>> {
    Ok(match (harness, scope) {
        (Harness::ClaudeCode, Scope::Project(root)) => {
            vec![(root.join(".mcp.json"), Part::Server), (root.join(".claude/settings.json"), Part::Hooks)]
        }
        (Harness::ClaudeCode, Scope::User) => vec![
            (folder("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"), Part::Server),
            (folder("CLAUDE_CONFIG_DIR", ".claude")?.join("settings.json"), Part::Hooks),
        ],
        (Harness::Codex, _) => {
            let home = codex_home()?;
            vec![(home.join("config.toml"), Part::CodexConfig), (home.join("hooks.json"), Part::Hooks)]
        }
        (Harness::Gemini, Scope::Project(root)) => vec![(root.join(".gemini/settings.json"), Part::ServerAndHooks)],
        (Harness::Gemini, Scope::User) => {
            vec![(folder("GEMINI_CLI_HOME", "")?.join(".gemini/settings.json"), Part::ServerAndHooks)]
        }
        (Harness::Opencode, Scope::Project(root)) => opencode_files(root, &root.join(".opencode")),
        (Harness::Opencode, Scope::User) => {
            let config = folder("XDG_CONFIG_HOME", ".config")?.join("opencode");
            opencode_files(&config, &config)
        }
    })
}

fn opencode_files(config: &Path, extensions: &Path) -> Vec<(PathBuf, Part)> {
    let commented = Some(config.join("opencode.jsonc")).filter(|path| path.exists());
    vec![
        (commented.unwrap_or_else(|| config.join("opencode.json")), Part::Server),
        (extensions.join("plugins/readledger.js"), Part::Plugin),
    ]
}

fn codex_home() -> Result<PathBuf> {
    folder("CODEX_HOME", ".codex")
}

/// Whether Codex has been told to trust any hook in its user-level hooks file. It skips the others in silence.
pub fn codex_trusts_hooks() -> Result<bool> {
    let home = codex_home()?;
    toml::trusts_hooks_in(&fs::read_to_string(home.join("config.toml"))?, &home.join("hooks.json"))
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

/// This binary's real path.
pub fn binary() -> Result<String> {
    let path = env::current_exe().and_then(fs::canonicalize).context("cannot find the readledger binary")?;
    path.into_os_string().into_string().ok().context("the path of the readledger binary is not UTF-8")
}

/// The ways in which settings can name this binary, the best first.
///
/// A project's settings get committed, so they name no path of this machine if `PATH` leads here anyway.
pub fn spellings(harness: Harness, scope: Scope) -> Result<Vec<String>> {
    let binary = binary()?;
    let on_path = find_program("readledger").is_some_and(|found| found == Path::new(&binary));
    let mut spellings = vec![binary];
    if on_path {
        let shared = matches!(scope, Scope::Project(_)) && harness != Harness::Codex;
        spellings.insert(usize::from(!shared), "readledger".to_owned());
    }
    Ok(spellings)
}

/// The real path of a program on `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| folder.join(name).canonicalize().ok())
}
