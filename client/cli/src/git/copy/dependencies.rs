//! Gives a private copy dependency folders of its own, and an environment that leads to them.
//!
//! Such a folder may lead back to the project's own code: a Python install in editable mode, or a package of an npm
//! workspace. Left so, tests in the copy would load everyone's work from the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::mirror::{Listing, Moves, remove_any};
use super::slot::entries;
use crate::git::Repository;

/// The key of `git config` that adds to the usual names. An empty value drops those before it.
const SETTING: &str = "readledger.link";
const USUAL: [&str; 3] = ["node_modules", ".venv", "venv"];
/// The variables that name a Python environment.
const ENVIRONMENTS: [&str; 3] = ["VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT"];
/// The variables whose folder a tool fills for one checkout. Two that share it get each other's results.
const OUTPUTS: [(&str, &str); 2] = [("CARGO_TARGET_DIR", "target"), ("UV_PROJECT_ENVIRONMENT", "environment")];

/// One dependency folder of the checkout, as it is now.
pub struct Dependency {
    pub path: PathBuf,
    /// Where it really is. It may be a link.
    source: PathBuf,
    listing: Listing,
}

/// What a folder was when it was last copied.
#[derive(Serialize, Deserialize)]
struct Copied {
    digest: String,
    unix_time: i64,
}

/// Those of the checkout's ignored folders and files that end with one of the names, or are a Python environment.
pub fn among(repo: &Repository, ignored: &[PathBuf]) -> Vec<Dependency> {
    let names: Vec<&str> = USUAL.into_iter().chain(repo.settings.all(SETTING)).collect();
    let names = names.rsplit(|name| name.is_empty()).next().unwrap_or_default();
    let is_environment = |path: &Path| names.contains(&".venv") && repo.top.join(path).join("pyvenv.cfg").is_file();
    let is_wanted = |path: &&PathBuf| names.iter().any(|name| path.ends_with(name)) || is_environment(path);
    let mut paths: Vec<_> = ignored.iter().filter(is_wanted).collect();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    let look = |path: &PathBuf| {
        let source = repo.top.join(path).canonicalize().ok()?;
        Some(Dependency { path: path.clone(), listing: Listing::of(&source).ok()?, source })
    };
    paths.into_iter().filter_map(look).collect()
}

/// Copies those that have changed in the checkout since the last time. Until then, what a run installs stays.
pub fn keep_in_step(checkout: &Path, slot: &Path, copy: &Path, dependencies: &[Dependency]) -> Result<()> {
    let record = slot.join("dependencies.json");
    let read = fs::read(&record).ok().and_then(|text| serde_json::from_slice(&text).ok());
    let mut copied: BTreeMap<String, Copied> = read.unwrap_or_default();
    let key = |dependency: &Dependency| dependency.path.to_string_lossy().into_owned();
    let gone: Vec<_> = copied.extract_if(.., |path, _| !checkout.join(path).exists()).collect();
    for (path, _) in &gone {
        remove_any(&copy.join(path))?;
    }
    if !gone.is_empty() {
        fs::write(&record, serde_json::to_vec(&copied)?)?;
    }

    let own = dependencies.iter().map(|dependency| (dependency.source.clone(), copy.join(&dependency.path)));
    // The copy may lie inside the checkout, and a path in it stays.
    let moves = Moves(own.chain([copy, checkout].map(|top| (top.to_owned(), copy.to_owned()))).collect());
    for dependency in dependencies {
        let (to, digest) = (copy.join(&dependency.path), dependency.listing.digest());
        let last = copied.get(&key(dependency));
        if !to.parent().is_some_and(Path::is_dir) || (to.exists() && last.is_some_and(|last| last.digest == digest)) {
            continue;
        }
        let (since, unix_time) = (last.map_or(0, |last| last.unix_time), UNIX_EPOCH.elapsed()?.as_secs() as i64);
        // Half of a folder must not pass for the whole after a kill.
        copied.insert(key(dependency), Copied { digest: String::new(), unix_time: since });
        fs::write(&record, serde_json::to_vec(&copied)?)?;
        let mirrored = dependency.listing.mirror(&to, &moves, since);
        mirrored.with_context(|| format!("cannot copy {}", dependency.path.display()))?;
        copied.insert(key(dependency), Copied { digest, unix_time });
        fs::write(&record, serde_json::to_vec(&copied)?)?;
    }
    Ok(())
}

/// The caller's variables that must differ in the copy.
pub fn variables(checkout: &Path, slot: &Path, copy: &Path) -> BTreeMap<OsString, OsString> {
    let moves = Moves(vec![(checkout.to_owned(), copy.to_owned())]);
    let in_copy = |path: &Path| {
        let moved =
            moves.of_path(path).or_else(|| moves.of_path(&path.canonicalize().ok().filter(|_| path.is_absolute())?));
        moved.filter(|moved| moved.exists())
    };
    let mut changed = BTreeMap::new();
    for (name, folder) in OUTPUTS {
        if env::var_os(name).is_some_and(|value| Path::new(&value).is_absolute()) {
            changed.insert(name.into(), slot.join(folder).into());
        }
    }
    for (name, value) in env::vars_os() {
        if name.as_encoded_bytes().ends_with(b"PATH") || ENVIRONMENTS.iter().any(|known| name == *known) {
            let moved = env::join_paths(env::split_paths(&value).map(|path| in_copy(&path).unwrap_or(path)));
            changed.extend(moved.ok().filter(|moved| *moved != value).map(|moved| (name, moved)));
        }
    }

    // An environment outside the checkout is shared, so the copy's code has to be found before its editable install.
    let shared = ENVIRONMENTS.into_iter().filter_map(env::var_os).filter(|path| in_copy(path.as_ref()).is_none());
    let installed = shared.flat_map(|environment| editable_sources(environment.as_ref()));
    let sources: BTreeSet<_> = installed.filter_map(|source| in_copy(&source)).collect();
    if !sources.is_empty() {
        let name = OsString::from("PYTHONPATH");
        let given = changed.get(&name).cloned().or_else(|| env::var_os(&name));
        let search = env::join_paths(given.iter().flat_map(env::split_paths).chain(sources));
        changed.extend(search.map(|search| (name, search)));
    }
    changed
}

/// The folders from which a Python environment imports, apart from its own.
fn editable_sources(environment: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for file in entries(&environment.join("lib")).flat_map(|python| entries(&python.join("site-packages"))) {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let text = || fs::read_to_string(&file).unwrap_or_default();
        if name.ends_with(".pth") {
            sources.extend(text().lines().map(PathBuf::from));
        } else if name.starts_with("__editable__") && name.ends_with("_finder.py") {
            // Setuptools lists each package: `MAPPING = {'name': '/path/to/name'}`.
            let text = text();
            let quoted = text.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\''));
            sources.extend(quoted.filter_map(|package| Path::new(package).parent()).map(Path::to_owned));
        }
    }
    sources
}
