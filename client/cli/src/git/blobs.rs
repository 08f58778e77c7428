//! Stores the bytes of files as `git add` would: through their filters, and with their line endings converted.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use readledger_git::{Attributes, Entry, Runner};

use super::repository::{Repository, scratch_folder};

/// The bytes for one path.
pub struct Blob<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// They are as git stores them already.
    pub is_filtered: bool,
    /// What HEAD has there.
    pub old: Option<&'a Entry>,
}

/// The ids of the blobs, in order.
pub fn store(repo: &Repository, blobs: &[Blob], attributes: &HashMap<PathBuf, Attributes>) -> Result<Vec<String>> {
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    // Git converts one file a run, but stores any number as they are.
    let (scratch, mut verbatim) = (scratch_folder()?, Vec::new());
    let mut converted = Vec::with_capacity(blobs.len());
    for (index, blob) in blobs.iter().enumerate() {
        if may_convert(repo, blob, attributes.get(blob.path).unwrap_or(&Attributes::default()))? {
            converted.push(Some(clean(repo, blob.path, blob.bytes)?));
        } else {
            let file = scratch.path().join(index.to_string());
            fs::write(&file, blob.bytes)?;
            verbatim.extend([file.as_os_str().as_bytes(), b"\n"].concat());
            converted.push(None);
        }
    }
    let ids = repo.git("hash-object").args(["-w", "--no-filters", "--stdin-paths"]).input(verbatim).line()?;
    let mut ids = ids.lines().map(str::to_owned);
    Ok(converted.into_iter().filter_map(|id| id.or_else(|| ids.next())).collect())
}

fn may_convert(repo: &Repository, blob: &Blob, attributes: &Attributes) -> Result<bool> {
    if blob.is_filtered {
        return Ok(false);
    }
    if attributes.is_filtered() {
        return Ok(true);
    }
    if !has_crlf(blob.bytes) {
        return Ok(false);
    }
    // Where it has to guess what is text, `git add` leaves alone a file that was committed with CRLF. `hash-object`
    // does not look, and would change every line.
    let is_guessed =
        attributes.get("text") == Some("auto") || !["text", "eol", "crlf"].iter().any(|it| attributes.has(it));
    match blob.old {
        Some(old) if is_guessed => Ok(!has_crlf(&read(repo, old)?)),
        _ => Ok(true),
    }
}

fn has_crlf(bytes: &[u8]) -> bool {
    bytes.windows(2).any(|pair| pair == b"\r\n")
}

/// The bytes that git stores for an entry.
pub fn read(repo: &impl Runner, entry: &Entry) -> Result<Vec<u8>> {
    Ok(repo.git("cat-file").args(["blob", &entry.id]).run()?)
}

/// Stores bytes that are as in a checkout, and gives their id.
pub fn clean(repo: &impl Runner, path: &Path, bytes: &[u8]) -> Result<String> {
    Ok(repo.git("hash-object").args(["-w", "--stdin", "--path"]).arg(path).input(bytes).line()?)
}
