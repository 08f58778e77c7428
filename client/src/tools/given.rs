//! The arguments of one call, looked up under any of their spellings.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::argument::{Argument, Kind, is_private};
use super::loose::{self, Problem, is_blank};

/// The arguments that a call came with.
#[derive(Debug)]
pub struct Given<'a> {
    values: Cow<'a, Map<String, Value>>,
    /// Paths from a command line, which JSON could not hold unless they were UTF-8.
    paths: Vec<(&'static str, PathBuf)>,
    /// The folder, relative to the root, that relative paths start from.
    folder: &'a Path,
    /// The keys that no argument answers to.
    pub(super) ignored: Vec<String>,
}

impl<'a> Given<'a> {
    /// From a command line that was typed in `folder`.
    pub fn from_flags(values: Map<String, Value>, paths: Vec<(&'static str, PathBuf)>, folder: &'a Path) -> Self {
        Self { values: Cow::Owned(values), paths, folder, ignored: Vec::new() }
    }

    pub(super) fn from_json(arguments: &'a Value) -> Result<Self, Problem> {
        Ok(Self { values: loose::object(arguments)?, paths: Vec::new(), folder: Path::new(""), ignored: Vec::new() })
    }

    /// The arguments of one item of a batch.
    pub(super) fn item<'b>(&self, item: &'b Value) -> Result<Given<'b>, Problem>
    where
        'a: 'b,
    {
        Ok(Given { folder: self.folder, ..Given::from_json(item)? })
    }

    /// Each key that names the argument, with its value. A null is as good as absent, and so is an empty string where
    /// that means nothing.
    pub(super) fn entries(&self, argument: &Argument) -> impl Iterator<Item = (&str, &Value)> {
        let is_absent = |value: &Value| value.is_null() || (value == "" && !matches!(argument.kind, Kind::Text));
        let entries = self.values.iter().filter(move |(key, value)| argument.answers_to(key) && !is_absent(value));
        entries.map(|(key, value)| (key.as_str(), value))
    }

    /// The argument's value, and the key that it came under. Of several, the one that is not blank counts.
    pub(super) fn get(&self, argument: &Argument) -> Result<Option<(&str, &Value)>, Problem> {
        let mut entries: Vec<_> = self.entries(argument).collect();
        entries.sort_by_key(|(key, value)| (is_blank(value), *key != argument.name));
        let Some((&(key, value), others)) = entries.split_first() else { return Ok(None) };
        match others.iter().find(|(_, other)| !is_blank(other) && *other != value) {
            Some((other, _)) => Err(format!("{key} and {other} are one argument, and differ; give just one").into()),
            None => Ok(Some((key, value))),
        }
    }

    /// The argument's paths, as the daemon takes them.
    pub(super) fn paths(&self, argument: &Argument) -> Result<Vec<PathBuf>, Problem> {
        let typed = self.paths.iter().filter(|(name, _)| *name == argument.name);
        let mut paths: Vec<PathBuf> = typed.map(|(_, path)| self.resolve(path)).collect();
        if let Some((key, value)) = self.get(argument)? {
            let values = match argument.kind {
                // A file may be called `[1]`.
                Kind::Path if value.is_string() => Cow::Borrowed(std::slice::from_ref(value)),
                _ => loose::list(value),
            };
            for value in values.iter().filter(|value| *value != "") {
                paths.push(self.resolve(Path::new(&loose::text(key, value)?)));
            }
        }
        Ok(paths)
    }

    /// A start like `~` stays in front, where the daemon refuses it.
    fn resolve(&self, path: &Path) -> PathBuf {
        if readledger_proto::unexpanded_start(path).is_some() { path.to_owned() } else { self.folder.join(path) }
    }

    pub(super) fn has(&self, argument: &Argument) -> bool {
        self.entries(argument).any(|(_, value)| value.as_array().is_none_or(|list| list.iter().any(|one| one != "")))
            || self.paths.iter().any(|(name, _)| *name == argument.name)
    }

    /// Notes the keys that say something, and that nothing has a use for.
    pub(super) fn note_ignored(&mut self, is_known: impl Fn(&str) -> bool) {
        for (key, value) in self.values.iter() {
            if !is_private(key) && !is_blank(value) && !is_known(key) {
                self.ignored.push(key.clone());
            }
        }
    }

    /// A line that names the arguments that were ignored, if any were.
    pub fn note(&self) -> Option<String> {
        let keys: BTreeSet<&str> = self.ignored.iter().map(String::as_str).collect();
        (!keys.is_empty()).then(|| readledger_wording::ignored(&keys))
    }
}
