//! Makes one folder equal to another, with its paths pointed elsewhere.
//!
//! Files are cloned where the file system can, and are never linked: an installer would write through a link.

use std::collections::HashSet;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{num, thread};

use readledger_shell::without_dots;

use super::slot::entries;

/// What tools keep beside the packages. It changes with every test, and is about the code of one checkout.
const CACHES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".vitest"];
/// Worth copying, since it saves a compile, but no sign that a package has changed.
const BYTECODE: &str = "__pycache__";
/// The ends of the paths at which installers record where they are, beside the scripts in `bin` and `.bin`.
const RECORDS: [&str; 7] = [
    ".pth",
    ".egg-link",
    "_finder.py",
    "/direct_url.json",
    "/pyvenv.cfg",
    "/.modules.yaml",
    "-workspace-state-v1.json",
];
/// A larger file in `bin` is a program, not a script.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

/// Each folder whose path is to be replaced, and by which. The first that fits counts.
pub struct Moves(pub Vec<(PathBuf, PathBuf)>);

impl Moves {
    pub fn of_path(&self, path: &Path) -> Option<PathBuf> {
        self.0.iter().find_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?).components().collect()))
    }

    fn in_text(&self, mut text: &[u8]) -> Vec<u8> {
        let goes_on =
            |rest: &[u8]| rest.first().is_some_and(|next| next.is_ascii_alphanumeric() || b"-_.".contains(next));
        let mut moved = Vec::with_capacity(text.len());
        while let [first, tail @ ..] = text {
            let found = self.0.iter().find_map(|(from, to)| {
                let rest = text.strip_prefix(from.as_os_str().as_bytes()).filter(|rest| !goes_on(rest))?;
                Some((to.as_os_str().as_bytes(), rest))
            });
            let (piece, rest) = found.unwrap_or((std::slice::from_ref(first), tail));
            moved.extend(piece);
            text = rest;
        }
        moved
    }
}

/// All that is in a folder, each folder before what it holds. A file lists only itself, under an empty path.
pub struct Listing {
    root: PathBuf,
    items: Vec<(PathBuf, Metadata)>,
}

impl Listing {
    pub fn of(root: &Path) -> io::Result<Self> {
        let (mut items, mut next) = (vec![(PathBuf::new(), fs::metadata(root)?)], 0);
        while let Some((folder, found)) = items.get(next) {
            next += 1;
            if found.is_dir() {
                let folder = folder.clone();
                let is_packages = root.join(&folder).ends_with("node_modules");
                // An installer may be at work there.
                for entry in fs::read_dir(root.join(&folder)).into_iter().flatten().flatten() {
                    let name = entry.file_name();
                    if !(is_packages && CACHES.iter().any(|cache| name == *cache)) {
                        items.extend(entry.metadata().map(|found| (folder.join(name), found)));
                    }
                }
            }
        }
        Ok(Self { root: root.to_owned(), items })
    }

    /// Changes when a package does.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let is_compiled = |path: &Path| path.parent().is_some_and(|folder| folder.ends_with(BYTECODE));
        for (path, found) in self.items.iter().filter(|(path, found)| !found.is_dir() && !is_compiled(path)) {
            let stamp =
                [found.ino(), found.len(), found.mtime() as u64, found.mtime_nsec() as u64, found.mode().into()];
            hasher.update(path.as_os_str().as_bytes()).update(stamp.map(u64::to_le_bytes).as_flattened());
        }
        hasher.finalize().to_string()
    }

    /// Makes `to` the same. Files are spared if they look right and have not been touched `since` that Unix time.
    pub fn mirror(&self, to: &Path, moves: &Moves, since: i64) -> io::Result<()> {
        let (folders, files): (Vec<_>, Vec<_>) = self.items.iter().partition(|(_, found)| found.is_dir());
        let is_new = fs::symlink_metadata(to).is_err();
        let known: HashSet<_> = self.items.iter().filter(|_| !is_new).map(|(path, _)| at(to, path)).collect();
        for folder in folders.iter().map(|(path, _)| at(to, path)) {
            if fs::symlink_metadata(&folder).is_ok_and(|found| found.is_dir()) {
                entries(&folder).filter(|path| !known.contains(path)).try_for_each(|extra| remove_any(&extra))?;
            } else {
                remove_any(&folder)?;
                fs::create_dir_all(&folder)?;
            }
        }

        let copy = |(path, found): &&(PathBuf, Metadata)| {
            let (from, to) = (at(&self.root, path), at(to, path));
            if !is_new {
                if found.ctime() < since && fs::symlink_metadata(&to).is_ok_and(|there| looks_same(found, &there)) {
                    return Ok(());
                }
                remove_any(&to)?;
            }
            match copy_item(&from, found, &to, moves) {
                Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
                copied => copied.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", from.display()))),
            }
        };
        let workers = thread::available_parallelism().map_or(1, num::NonZero::get).min(8);
        thread::scope(|scope| {
            let shares = files.chunks(files.len().div_ceil(workers).max(64));
            let workers: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(copy))).collect();
            workers.into_iter().try_for_each(|worker| worker.join().expect("copying does not panic"))
        })
    }
}

/// Unlike `join`, it adds no slash for an empty path.
fn at(root: &Path, path: &Path) -> PathBuf {
    if path.as_os_str().is_empty() { root.to_owned() } else { root.join(path) }
}

fn looks_same(one: &Metadata, other: &Metadata) -> bool {
    let stamp = |found: &Metadata| (found.len(), found.mtime(), found.mtime_nsec(), found.mode());
    stamp(one) == stamp(other)
}

fn copy_item(from: &Path, found: &Metadata, to: &Path, moves: &Moves) -> io::Result<()> {
    if found.is_symlink() {
        let target = fs::read_link(from)?;
        let place = beside(from, &target);
        return match moves.of_path(&place) {
            Some(moved) if target.is_relative() && beside(to, &target) == moved => symlink(target, to),
            moved => symlink(moved.unwrap_or(place), to),
        };
    }
    if !found.is_file() {
        return Ok(());
    }
    let is_script = from.parent().and_then(Path::file_name).is_some_and(|name| name == "bin" || name == ".bin");
    let is_record = RECORDS.iter().any(|end| from.as_os_str().as_bytes().ends_with(end.as_bytes()));
    if (is_script || is_record) && found.len() <= MAX_SCRIPT_BYTES {
        let text = fs::read(from)?;
        if let Some(moved) = (!text.contains(&0)).then(|| moves.in_text(&text)).filter(|moved| *moved != text) {
            fs::write(to, moved)?;
            return fs::set_permissions(to, found.permissions());
        }
    }
    fs::copy(from, to)?;
    // Python and build tools know their caches by it.
    File::open(to)?.set_modified(found.modified()?)
}

/// Where a link's target is, going by the names alone.
fn beside(link: &Path, target: &Path) -> PathBuf {
    without_dots(&link.parent().unwrap_or(Path::new("/")).join(target))
}

/// Removes a file, a link or a folder, if there is one.
pub fn remove_any(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
