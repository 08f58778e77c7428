//! Lends a private copy the dependency folders of the checkout.
//!
//! Such a folder may lead back to the project's own code: a Python install in editable mode, or a package of an npm
//! workspace. Left so, tests in the copy would load everyone's work from the checkout.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Result;

use super::repository::{Repository, fields, path};

/// The key of `git config` that adds to the usual names. An empty value drops those before it.
const SETTING: &str = "readledger.link";
const USUAL: [&str; 3] = ["node_modules", ".venv", "venv"];

/// The ignored folders and files whose paths end with one of the names, at any depth.
pub fn find(repo: &Repository) -> Result<Vec<PathBuf>> {
    let names: Vec<&str> = USUAL.into_iter().chain(repo.settings(SETTING)?).collect();
    let names = names.rsplit(|name| name.is_empty()).next().unwrap_or_default();
    let options = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    let ignored = repo.git("ls-files").args(options).run()?;
    let wanted = fields(&ignored).map(path).filter(|path| names.iter().any(|name| path.ends_with(name)));
    let mut found: Vec<PathBuf> = wanted.map(|path| path.components().collect()).collect();
    found.dedup_by(|inner, outer| inner.starts_with(outer));
    Ok(found)
}

/// Links them into the copy, wherever it has the folder above.
pub fn link(checkout: &Path, copy: &Path, folders: &[PathBuf]) -> io::Result<()> {
    let own_code = |link: &Path| {
        let target = link.canonicalize().ok()?.strip_prefix(checkout).ok()?.to_owned();
        (!folders.iter().any(|folder| target.starts_with(folder))).then(|| copy.join(target))
    };
    for folder in folders {
        let (from, to) = (checkout.join(folder), copy.join(folder));
        if !to.parent().is_some_and(Path::is_dir) {
            continue;
        }
        if folder.ends_with("node_modules") && from.is_dir() {
            link_packages(&from, &to, &own_code)?;
        } else if !to.is_dir() || to.is_symlink() {
            set_link(&from, &to)?;
        }
    }
    Ok(())
}

/// Links a folder of packages whole, or one by one if some are links to the project's own code.
fn link_packages(from: &Path, to: &Path, own_code: &impl Fn(&Path) -> Option<PathBuf>) -> io::Result<()> {
    if !leads_back(from, own_code)? {
        return set_link(from, to);
    }
    if to.is_symlink() {
        fs::remove_file(to)?;
    }
    fs::create_dir_all(to)?;
    for stale in fs::read_dir(to)? {
        let stale = stale?.path();
        if stale.is_symlink() && !stale.exists() {
            fs::remove_file(stale)?;
        }
    }
    for package in fs::read_dir(from)? {
        let package = package?;
        let (from, to) = (package.path(), to.join(package.file_name()));
        if is_scope(&package)? {
            link_packages(&from, &to, own_code)?;
        } else if package.file_type()?.is_symlink() {
            set_link(&own_code(&from).unwrap_or(from), &to)?;
        } else {
            set_link(&from, &to)?;
        }
    }
    Ok(())
}

fn leads_back(packages: &Path, own_code: &impl Fn(&Path) -> Option<PathBuf>) -> io::Result<bool> {
    for package in fs::read_dir(packages)? {
        let package = package?;
        let is_own = package.file_type()?.is_symlink() && own_code(&package.path()).is_some();
        if is_own || (is_scope(&package)? && leads_back(&package.path(), own_code)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether it is a folder of packages, such as `@types`.
fn is_scope(entry: &fs::DirEntry) -> io::Result<bool> {
    Ok(entry.file_name().as_encoded_bytes().starts_with(b"@") && entry.file_type()?.is_dir())
}

fn set_link(target: &Path, link: &Path) -> io::Result<()> {
    match fs::symlink_metadata(link) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(link)?,
        Ok(found) if found.is_symlink() && fs::read_link(link)? == target => return Ok(()),
        Ok(_) => fs::remove_file(link)?,
        Err(_) => {}
    }
    symlink(target, link)
}

/// A `PYTHONPATH` that finds the copy's code first, if the present one or an editable install leads to the checkout's.
pub fn python_path(checkout: &Path, copy: &Path, folders: &[PathBuf]) -> Option<OsString> {
    let active = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os).map(PathBuf::from);
    let environments: BTreeSet<_> = folders.iter().map(|folder| checkout.join(folder)).chain(active).collect();
    let in_copy = |source: &Path| source.strip_prefix(checkout).ok().map(|inside| copy.join(inside));

    let given: Vec<_> = env::var_os("PYTHONPATH").iter().flat_map(env::split_paths).collect();
    let mut search: Vec<_> = given.iter().map(|folder| in_copy(folder).unwrap_or_else(|| folder.clone())).collect();
    let installed = environments.iter().flat_map(|environment| editable_sources(environment));
    search.extend(installed.filter_map(|source| in_copy(&source)).collect::<BTreeSet<_>>());
    if search == given { None } else { env::join_paths(search).ok() }
}

/// The folders from which a Python environment imports, apart from its own.
fn editable_sources(environment: &Path) -> Vec<PathBuf> {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut sources = Vec::new();
    for file in entries(environment.join("lib")).flat_map(|python| entries(python.join("site-packages"))) {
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
