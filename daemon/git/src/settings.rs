//! What `git config` says of a checkout, and `.gitattributes` of its files.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Result, Runner, fields, path};

/// All keys of `git config`, in the order in which they were set. Sections and names are in lower case.
#[derive(Debug)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    /// Runs git.
    pub fn read(checkout: &impl Runner) -> Result<Self> {
        let listing = checkout.git("config").args(["-z", "--list"]).run()?;
        let parse = |setting| {
            let setting = String::from_utf8_lossy(setting);
            let (key, value) = setting.split_once('\n').unwrap_or((&setting, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(Self(fields(&listing).map(parse).collect()))
    }

    /// Each key with a value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Every value of a key.
    pub fn all(&self, key: &str) -> Vec<&str> {
        self.iter().filter(|(name, _)| *name == key).map(|(_, value)| value).collect()
    }

    /// The one that counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).pop()
    }

    /// A setting that is on or off, unless it is not set.
    pub fn switch(&self, key: &str) -> Option<bool> {
        self.get(key).map(|value| !matches!(&*value.to_lowercase(), "false" | "no" | "off" | "0" | ""))
    }
}

/// The attributes of one file.
#[derive(Debug, Default)]
pub struct Attributes(HashMap<String, String>);

impl Attributes {
    /// Those of each of these files that has any. Runs git.
    pub fn read<'a>(checkout: &impl Runner, paths: impl Iterator<Item = &'a Path>) -> Result<HashMap<PathBuf, Self>> {
        let listing = checkout.git("check-attr").args(["-z", "--stdin", "--all"]).input_paths(paths).run()?;
        let mut all = HashMap::<PathBuf, Self>::new();
        for [file, name, value] in fields(&listing).collect::<Vec<_>>().as_chunks().0 {
            let [name, value] = [name, value].map(|text| String::from_utf8_lossy(text).into_owned());
            all.entry(path(file).to_owned()).or_default().0.insert(name, value);
        }
        Ok(all)
    }

    /// The value of one, which is `set` or `unset` if it was given none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether it is set, or has a value.
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "unset")
    }

    /// Whether the file differs from what git stores by more than its line endings.
    pub fn is_filtered(&self) -> bool {
        ["filter", "ident", "working-tree-encoding"].into_iter().any(|name| self.has(name))
    }
}
