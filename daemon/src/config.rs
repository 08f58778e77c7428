//! The config file. `docs/configuration.md` describes each key.

use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use readledger_engine::Language;
use serde::Deserialize;

/// Offsets in a file are 32 bits, and decoding can treble its size.
const LARGEST_FILE_MIB: u32 = 1024;
/// A parse takes up to half of this many bytes for each of its text, for as long as it runs.
const MEMORY_PER_PARSED_BYTE: usize = 128;

const SECRETS: &[&str] = &[
    ".env",
    ".env.*",
    ".env~",
    ".env-*",
    ".env_*",
    "\\#.env*",
    ".dev.vars*",
    "*.env",
    ".envrc",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "*.tfvars",
    "*.tfstate",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    ".secrets",
    ".ssh/",
    ".gnupg/",
    ".aws/",
    "**/.kube/config",
    "**/.docker/config.json",
    "**/.git/config",
];

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read the config file {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("the config file {} is not valid: {problem}", path.display())]
    Invalid { path: PathBuf, problem: String },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    read_only: bool,
    deny: Vec<String>,
    secrets: Vec<String>,
    spread_long_strings: Option<bool>,
    max_file_mib: Option<NonZeroU32>,
    max_parse_kib: Option<u32>,
    memory_mib: Option<NonZeroU32>,
    disk_mib: Option<NonZeroU32>,
    context_kib: Option<u32>,
    watched_folders: Option<u32>,
    agent_idle_secs: Option<NonZeroU32>,
    workspace_idle_secs: Option<NonZeroU32>,
    claim_secs: Option<NonZeroU32>,
}

#[derive(Debug)]
pub struct Config {
    pub read_only: bool,
    pub deny: Globs,
    pub secrets: Globs,
    pub spread_long_strings: bool,
    pub max_file_bytes: usize,
    max_parse_bytes: usize,
    pub memory_bytes: usize,
    pub disk_bytes: usize,
    pub context_kib: u32,
    pub watched_folders: usize,
    pub agent_idle: Duration,
    pub workspace_idle: Duration,
    pub claim: Duration,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let text = match std::fs::read_to_string(path) {
            Ok(text) => text,
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                String::new()
            }
            Err(source) => return Err(ConfigError::Unreadable { path: path.to_owned(), source }),
        };
        Self::parse(&text).map_err(|problem| ConfigError::Invalid { path: path.to_owned(), problem })
    }

    /// How the file at `path` is read for its formatting and its definitions.
    pub fn language(&self, path: &Path) -> Language {
        Language::of(path).with_grammar(readledger_grammar::of(path)).up_to(self.max_parse_bytes)
    }

    /// The part of the memory cap that is set aside for the answers to writes, which a retry is given again.
    pub fn kept_answer_bytes(&self) -> usize {
        self.memory_bytes / 32
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let keys: Keys = toml::from_str(text).map_err(|error| {
            let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count();
            format!("line {}, `{}`: {}", line + 1, text.lines().nth(line).unwrap_or_default().trim(), error.message())
        })?;
        let number = |key: Option<NonZeroU32>, default| key.map_or(default, NonZeroU32::get);
        let mib = |key, default| number(key, default) as usize * (1 << 20);
        let seconds = |key, default| Duration::from_secs(number(key, default).into());
        if number(keys.max_file_mib, 1) > LARGEST_FILE_MIB {
            return Err(format!("max_file_mib can be at most {LARGEST_FILE_MIB}"));
        }
        let memory_bytes = mib(keys.memory_mib, 256);
        let affordable_parse = Language::DEFAULT_MAX_BYTES.min(memory_bytes / MEMORY_PER_PARSED_BYTE);
        let secrets = SECRETS.iter().copied().chain(keys.secrets.iter().map(String::as_str));
        Ok(Self {
            read_only: keys.read_only,
            deny: Globs::new(keys.deny.iter().map(String::as_str)).map_err(|problem| format!("deny: {problem}"))?,
            secrets: Globs::new(secrets).map_err(|problem| format!("secrets: {problem}"))?,
            spread_long_strings: keys.spread_long_strings.unwrap_or(false),
            max_file_bytes: mib(keys.max_file_mib, 64),
            max_parse_bytes: keys.max_parse_kib.map_or(affordable_parse, |kib| kib as usize * 1024),
            memory_bytes,
            disk_bytes: mib(keys.disk_mib, 512),
            context_kib: keys.context_kib.unwrap_or(512),
            watched_folders: keys.watched_folders.unwrap_or(65_536) as usize,
            agent_idle: seconds(keys.agent_idle_secs, 3 * 24 * 3600),
            workspace_idle: seconds(keys.workspace_idle_secs, 3 * 24 * 3600),
            claim: seconds(keys.claim_secs, 30 * 60),
        })
    }
}

/// Patterns in the syntax of `.gitignore`.
#[derive(Debug)]
pub struct Globs {
    patterns: Vec<String>,
    exact: Gitignore,
    /// Few workspaces need it.
    any_case: OnceLock<Gitignore>,
}

impl Globs {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let patterns: Vec<_> = patterns.into_iter().map(str::to_owned).collect();
        let exact = compile(&patterns, false).map_err(|error| error.to_string())?;
        Ok(Self { patterns, exact, any_case: OnceLock::new() })
    }

    /// Whether the path or a folder above it matches. An absolute path is taken as relative to `/`.
    pub fn matches(&self, path: &Path) -> bool {
        is_matched(&self.exact, path)
    }

    /// The same for a file system on which every spelling of a name is one file.
    pub fn matches_in_any_case(&self, path: &Path) -> bool {
        let any_case =
            self.any_case.get_or_init(|| compile(&self.patterns, true).unwrap_or_else(|_| self.exact.clone()));
        is_matched(any_case, path)
    }
}

fn compile(patterns: &[String], any_case: bool) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new("");
    builder.allow_unclosed_class(false).case_insensitive(any_case)?;
    for pattern in patterns {
        builder.add_line(None, pattern.strip_prefix("./").unwrap_or(pattern))?;
    }
    builder.build()
}

fn is_matched(rules: &Gitignore, path: &Path) -> bool {
    !rules.is_empty() && rules.matched_path_or_any_parents(path.strip_prefix("/").unwrap_or(path), false).is_ignore()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_key_or_value_is_named() {
        for (text, named) in [
            ("read_only = true\nmemory_mb = 3", "line 2, `memory_mb = 3`: unknown field"),
            ("claim_secs = 0", "claim_secs"),
            ("deny = \"*.pem\"", "deny"),
            ("deny = [\"a{b\"]", "a{b"),
            ("max_file_mib = 5000", "at most 1024"),
        ] {
            let problem = Config::parse(text).unwrap_err();
            assert!(problem.contains(named), "{problem}");
        }
    }

    #[test]
    fn backups_and_the_settings_of_common_tools_are_secrets() {
        let config = Config::parse("").unwrap();
        for name in [".env~", "#.env#", ".dev.vars", ".kube/config", ".docker/config.json", "sub/.git/config"] {
            assert!(config.secrets.matches(&Path::new("/p").join(name)), "{name}");
        }
    }

    #[test]
    fn secrets_add_to_the_usual_ones() {
        let config = Config::parse("secrets = [\"vault/\"]").unwrap();
        let paths = ["/p/.env.local", "/p/vault/a.txt", "/home/u/.ssh/config", "/p/src/env.rs"];
        assert_eq!(paths.map(|path| config.secrets.matches(Path::new(path))), [true, true, true, false]);
    }
}
