//! One spelling for each file, and none outside the workspace.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use rustix::io::Errno;

use super::spelling;
use super::system::system;

/// The kernel's own limits.
const MAX_SYMLINKS: usize = 40;
const MAX_NAME: usize = 255;
const MAX_PATH: usize = 4095;

/// Why a path names nothing that may be used.
#[derive(Debug, thiserror::Error)]
pub enum ResolveError {
    /// It leads out of the root.
    #[error("it is outside the workspace")]
    Outside,
    /// It holds a loop, a NUL or too long a name, or passes through a file or a closed folder.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// The absolute path, free of symlinks and dots, that `path` leads to from the canonical `root`. It need not exist.
pub fn resolve(root: &Path, path: &Path) -> Result<PathBuf, ResolveError> {
    if path.as_os_str().as_encoded_bytes().contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "the path holds a NUL byte").into());
    }
    let joined = root.join(path);
    let resolved = match already_canonical(&joined) {
        Some(resolved) => resolved,
        None => walk(root, &joined)?,
    };
    if !resolved.starts_with(root) {
        return Err(ResolveError::Outside);
    }
    // The kernel has not looked at the names after a missing folder.
    if resolved.as_os_str().len() > MAX_PATH || resolved.iter().any(|name| name.len() > MAX_NAME) {
        return Err(io::Error::from(Errno::NAMETOOLONG).into());
    }
    Ok(spelling::as_listed(root, resolved))
}

/// The common case, in one `open`: no `..`, and no symlink in the part that exists.
fn already_canonical(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        if component == Component::ParentDir {
            return None;
        }
        plain.push(component);
    }
    matches!(system().open_without_symlinks(&plain, system().name_only()), Ok(_) | Err(Errno::NOENT)).then_some(plain)
}

fn walk(root: &Path, path: &Path) -> Result<PathBuf, ResolveError> {
    let backwards = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
    let mut ahead = backwards(path);
    let mut reached = PathBuf::new();
    let mut symlinks = 0;
    // An error must not tell a client what exists outside its workspace.
    let failed = |at: &Path, error: io::Error| if at.starts_with(root) { error.into() } else { ResolveError::Outside };
    while let Some(name) = ahead.pop() {
        if name == "." {
            continue;
        }
        if name == ".." {
            reached.pop();
            continue;
        }
        reached.push(name);
        match fs::symlink_metadata(&reached) {
            Ok(found) if found.is_symlink() => {
                symlinks += 1;
                if symlinks > MAX_SYMLINKS {
                    return Err(failed(&reached, Errno::LOOP.into()));
                }
                ahead.extend(backwards(&fs::read_link(&reached).map_err(|error| failed(&reached, error))?));
                reached.pop();
            }
            Ok(found) if !found.is_dir() && !ahead.is_empty() => return Err(failed(&reached, Errno::NOTDIR.into())),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(&reached, error)),
            _ => {}
        }
    }
    Ok(reached)
}
