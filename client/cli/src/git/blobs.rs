//! Stores the bytes of files as `git add` would: through their filters, and with their line endings converted.

use std::collections::HashMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;

use super::repository::{Repository, fields, path, scratch_folder};
use super::tree::Entry;

/// The bytes for one path.
pub struct Blob<'a> {
    pub path: &'a Path,
    pub bytes: &'a [u8],
    /// They are as git stores them already.
    pub is_filtered: bool,
    /// What HEAD has there.
    pub old: Option<&'a Entry>,
}

/// The attributes that are set for one path, with their values.
type Attributes<'a> = HashMap<&'a [u8], &'a [u8]>;

/// The ids of the blobs, in order.
pub fn store(repo: &Repository, blobs: &[Blob]) -> Result<Vec<String>> {
    if blobs.is_empty() {
        return Ok(Vec::new());
    }
    let listing = repo.git("check-attr").args(["-z", "--stdin", "--all"]);
    let listing = listing.input_paths(blobs.iter().map(|blob| blob.path)).run()?;
    let mut attributes: HashMap<&Path, Attributes> = HashMap::new();
    for [name, attribute, value] in fields(&listing).collect::<Vec<_>>().as_chunks().0 {
        attributes.entry(path(name)).or_default().insert(attribute, value);
    }

    // Git converts one file a run, but stores any number as they are.
    let (scratch, mut verbatim) = (scratch_folder()?, Vec::new());
    let mut converted = Vec::with_capacity(blobs.len());
    for (index, blob) in blobs.iter().enumerate() {
        if may_convert(repo, blob, &attributes.remove(blob.path).unwrap_or_default())? {
            let hash = repo.git("hash-object").args(["-w", "--stdin", "--path"]).arg(blob.path);
            converted.push(Some(hash.input(blob.bytes).line()?));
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
    let value = |name: &str| attributes.get(name.as_bytes()).copied();
    let is_set = |name: &str| value(name).is_some_and(|value| value != b"unset");
    if blob.is_filtered {
        return Ok(false);
    }
    if ["filter", "ident", "working-tree-encoding"].into_iter().any(is_set) {
        return Ok(true);
    }
    if !has_crlf(blob.bytes) {
        return Ok(false);
    }
    // Where it has to guess what is text, `git add` leaves alone a file that was committed with CRLF. `hash-object`
    // does not look, and would change every line.
    let is_guessed = value("text") == Some(b"auto") || !["text", "eol", "crlf"].into_iter().any(is_set);
    match blob.old {
        Some(old) if is_guessed => Ok(!has_crlf(&read(repo, old)?)),
        _ => Ok(true),
    }
}

fn has_crlf(bytes: &[u8]) -> bool {
    bytes.windows(2).any(|pair| pair == b"\r\n")
}

/// The bytes that git stores for an entry.
pub fn read(repo: &Repository, entry: &Entry) -> Result<Vec<u8>> {
    repo.git("cat-file").args(["blob", &entry.id]).run()
}
