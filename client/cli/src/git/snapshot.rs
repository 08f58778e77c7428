//! HEAD plus the selected work, as a git tree.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};
use readledger_client::FilePath;
use readledger_client::notice::Author;
use readledger_client::work::{Exported, LeftOut};
use readledger_git::{Attributes, Entry, Mode, Runner, fields, is_nested, path};
use serde::Serialize;

use super::blobs::{self, Blob};
use super::repository::{Folder, Repository, both};
use super::selection::Selection;
use super::tree::{self, FileStat, Folders};

pub struct Snapshot {
    /// The commit that it is built on, unless there is none yet.
    pub head: Option<String>,
    pub tree: String,
    /// The paths at which it differs from that commit.
    pub changes: BTreeMap<PathBuf, Option<Entry>>,
    pub omitted: Omitted,
    /// The selected files that git ignores. They are in no object, since they may be secrets.
    pub ignored: Vec<Ignored>,
}

pub struct Ignored {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

/// The changes in the checkout that a snapshot does not hold. Paths are relative to the top.
#[derive(Default, Serialize)]
pub struct Omitted {
    /// In the files that hold work.
    pub changes: Vec<LeftOut>,
    /// Changed files that hold nobody's work. Only a commit looks for them.
    pub outside: Vec<FilePath>,
    /// Selected files that git ignores.
    pub ignored: Vec<FilePath>,
    /// Selected files of a submodule, or of another repository inside this one.
    pub nested: Vec<FilePath>,
    pub remarks: Vec<String>,
}

/// A file as the snapshot should have it.
struct Wanted {
    /// For a submodule, the id of its commit.
    bytes: Vec<u8>,
    is_filtered: bool,
    /// Without one, it keeps the mode of `origin` at HEAD.
    mode: Option<Mode>,
    origin: PathBuf,
}

/// By path. Nothing means that the file is deleted.
type Files = BTreeMap<PathBuf, Option<Wanted>>;

impl Snapshot {
    pub fn build(repo: &Repository, selection: &Selection, export: Exported) -> Result<Self> {
        let Exported { head, files: exported, left_out, remarks, .. } = export;
        let prefix = selection.root.strip_prefix(&repo.top).context("the workspace is outside git's work tree")?;
        let mut omitted = Omitted { changes: left_out, remarks, ..Omitted::default() };
        for change in &mut omitted.changes {
            change.path = prefix.join(change.path.as_path()).into();
        }

        let mut files = Files::new();
        for file in exported {
            let origin = prefix.join(file.moved_from.as_ref().unwrap_or(&file.path).as_path());
            let executable = file.executable.filter(|_| repo.trusts_modes());
            let mode = executable.map(|executable| if executable { Mode::Executable } else { Mode::File });
            let mode = if file.is_link { Some(Mode::Link) } else { mode };
            let wanted = file.bytes.map(|bytes| Wanted { bytes, is_filtered: file.is_filtered, mode, origin });
            files.insert(prefix.join(file.path.as_path()), wanted);
        }
        include_outside(repo, selection, &omitted.changes, &mut files)?;

        omitted.nested.extend(files.extract_if(.., |path, _| is_nested(&repo.top, path)).map(|(path, _)| path.into()));

        let origins = files.values().flatten().map(|wanted| &wanted.origin);
        let (attributes, folders) = both(
            || Attributes::read(repo, files.keys().map(PathBuf::as_path)),
            || Folders::read(repo, head.as_deref(), files.keys().chain(origins).map(PathBuf::as_path)),
        );
        let (attributes, folders, mut ignored) = (attributes?, folders?, Vec::new());
        let new = files.iter().filter(|(path, wanted)| wanted.is_some() && folders.file(path).is_none());
        for path in ignored_among(repo, new.map(|(path, _)| path).collect())? {
            let Some(Some(Wanted { bytes, mode, .. })) = files.remove(&path) else { continue };
            omitted.ignored.push(FilePath::from(&path));
            ignored.push(Ignored { path, bytes, is_executable: mode == Some(Mode::Executable) });
        }

        let mut changes = store(repo, &folders, &files, &attributes)?;
        changes.retain(|path, entry| entry.as_ref() != folders.file(path));
        let tree = folders.write(repo, &changes)?;
        Ok(Self { head, tree, changes, omitted, ignored })
    }

    /// What it omits, with those of the checkout's [changed files](changed_files) that hold nobody's work.
    pub(super) fn omitted_among(self, changed: Vec<PathBuf>) -> Omitted {
        let changed = BTreeSet::from_iter(changed);
        let Omitted { changes, ignored, nested, .. } = &self.omitted;
        let named = changes.iter().map(|change| &change.path).chain(ignored).chain(nested).map(FilePath::as_path);
        let named: BTreeSet<_> = named.chain(self.changes.keys().map(PathBuf::as_path)).collect();
        let outside = changed.iter().filter(|path| !named.contains(path.as_path())).map(FilePath::from).collect();
        Omitted { outside, ..self.omitted }
    }

    /// A patch that `git apply` takes at HEAD.
    pub fn patch(&self, repo: &Repository) -> Result<Vec<u8>> {
        let head = tree::or_empty(repo, self.head.as_deref())?;
        Ok(tree::diff_tree(repo).args(["-p", "-M", "--binary", &head, &self.tree, "--"]).run()?)
    }

    pub fn stats(&self, repo: &Repository) -> Result<Vec<FileStat>> {
        tree::stats(repo, self.head.as_deref(), &self.tree)
    }
}

/// The files at or beneath these paths of a folder that `git status` lists, relative to the top.
pub fn changed_files(repo: &Repository, folder: &Path, paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(readledger_git::uncommitted(repo.git_in(folder, "status").arg("--ignore-submodules=dirty"), paths)?)
}

/// Adds the included files that hold nobody's work, as they stand on the disk. The daemon has answered for the others.
fn include_outside(repo: &Repository, selection: &Selection, left_out: &[LeftOut], files: &mut Files) -> Result<()> {
    let is_denied = selection.denied()?;
    let is_stranger = |path: &Path| -> Result<bool> {
        let is_repository = repo.top.join(path).join(".git").exists();
        Ok(is_repository && repo.git("ls-files").arg("--").arg(path).run()?.is_empty())
    };
    let holds_work = |path: &Path| {
        left_out.iter().any(|left| left.path.as_path() == path && left.by != Author::Outside && !left.overwritten)
    };

    for included in &selection.include {
        let mut changed = changed_files(repo, &selection.root, std::slice::from_ref(included))?;
        // Git lists an ignored file only if `git rm --cached` has staged its removal.
        let untracked = ignored_among(repo, changed.iter().filter(|path| repo.top.join(path).is_file()).collect())?;
        if changed.is_empty() {
            let place = selection.root.join(included).canonicalize();
            let place = place.with_context(|| format!("cannot include {}", included.display()))?;
            // It may be ignored.
            changed.extend(place.strip_prefix(&repo.top).ok().filter(|_| place.is_file()).map(Path::to_owned));
        }
        for path in changed {
            let place = repo.top.join(&path);
            let Ok(shown) = place.strip_prefix(&selection.root) else {
                bail!("cannot include {}: it is outside the workspace", place.display());
            };
            if is_denied(&place) {
                bail!("cannot include {}: --deny forbids it", shown.display());
            }
            if untracked.contains(&path) && !holds_work(&path) {
                files.insert(path, None);
            } else if let Some(exported) = files.get_mut(&path) {
                if let Some(wanted) = exported {
                    wanted.mode = mode_on_disk(repo, &path).or(wanted.mode);
                }
            } else if !holds_work(&path) && !is_stranger(&path)? {
                let wanted = from_disk(repo, &path).with_context(|| format!("cannot include {}", shown.display()))?;
                files.insert(path, wanted);
            }
        }
    }
    Ok(())
}

fn from_disk(repo: &Repository, path: &Path) -> Result<Option<Wanted>> {
    let (place, origin) = (repo.top.join(path), path.to_owned());
    match fs::symlink_metadata(&place) {
        Ok(found) if found.is_symlink() => {
            let bytes = fs::read_link(&place)?.into_os_string().into_vec();
            Ok(Some(Wanted { bytes, is_filtered: true, mode: Some(Mode::Link), origin }))
        }
        Ok(found) if found.is_file() => {
            Ok(Some(Wanted { bytes: fs::read(&place)?, is_filtered: false, mode: mode_on_disk(repo, path), origin }))
        }
        Ok(_) if place.join(".git").exists() => {
            let commit = Folder(&place).git("rev-parse").args(["-q", "--verify", "HEAD"]).answer()?;
            let wanted =
                |id: String| Wanted { bytes: id.into(), is_filtered: true, mode: Some(Mode::Submodule), origin };
            Ok(commit.map(wanted))
        }
        Ok(_) => Ok(None),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// Nothing if there is no file, or git is set to distrust modes here.
fn mode_on_disk(repo: &Repository, path: &Path) -> Option<Mode> {
    let found =
        fs::symlink_metadata(repo.top.join(path)).ok().filter(|found| found.is_file() && repo.trusts_modes())?;
    Some(if found.permissions().mode() & 0o100 == 0 { Mode::File } else { Mode::Executable })
}

fn ignored_among(repo: &Repository, paths: Vec<&PathBuf>) -> Result<Vec<PathBuf>> {
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    // This command refuses literal paths, so `./` keeps a leading colon from meaning anything.
    let check = repo.git("check-ignore").args(["-z", "--stdin"]).env("GIT_LITERAL_PATHSPECS", "0");
    let ignored = check.input_paths(paths.iter().map(|path| Path::new(".").join(path))).ask()?.unwrap_or_default();
    Ok(fields(&ignored).filter_map(|name| name.strip_prefix(b"./")).map(|name| path(name).to_owned()).collect())
}

fn store(
    repo: &Repository,
    folders: &Folders,
    files: &Files,
    attributes: &HashMap<PathBuf, Attributes>,
) -> Result<BTreeMap<PathBuf, Option<Entry>>> {
    let mut blobs = Vec::new();
    for (path, wanted) in files {
        if let Some(Wanted { bytes, is_filtered, origin, mode }) = wanted
            && *mode != Some(Mode::Submodule)
        {
            blobs.push(Blob { path, bytes, is_filtered: *is_filtered, old: folders.file(origin) });
        }
    }
    let mut ids = blobs::store(repo, &blobs, attributes)?.into_iter();

    let mut entries = BTreeMap::new();
    for (path, wanted) in files {
        let mut entry = None;
        if let Some(wanted) = wanted {
            let old = folders.file(&wanted.origin).map(|old| old.mode);
            let mode = match wanted.mode.or(old.filter(|mode| matches!(mode, Mode::File | Mode::Executable))) {
                Some(mode) => mode,
                None => mode_on_disk(repo, path).unwrap_or(Mode::File),
            };
            let id = match mode {
                Mode::Submodule => String::from_utf8_lossy(&wanted.bytes).into_owned(),
                _ => ids.next().context("git hash-object gave too few ids")?,
            };
            entry = Some(Entry { mode, id });
        }
        entries.insert(path.clone(), entry);
    }
    Ok(entries)
}
