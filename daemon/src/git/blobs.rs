//! The files of a commit, as a checkout would write them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::{CommitId, Committed, GitError, plumbing};

/// Keeps a command line well within the kernel's limit.
const PATHS_AT_ONCE: usize = 256;
/// Git converts one file a run. Up to this many, that takes no more runs than finding out which need it.
const FEW: usize = 3;
/// The attributes that make a checkout differ from what git stores.
const CONVERSIONS: [&str; 4] = ["eol", "filter", "ident", "working-tree-encoding"];

/// One line of `git ls-tree --long`.
struct Listed {
    mode: String,
    id: String,
    /// A folder or a submodule has none.
    size: Option<usize>,
}

pub fn read(top: &Path, commit: &CommitId, paths: &[&Path], max_bytes: usize) -> Result<Vec<Committed>, GitError> {
    let mut files = Vec::with_capacity(paths.len());
    for paths in paths.chunks(PATHS_AT_ONCE) {
        let listing = list(top, commit, paths)?;
        let is_file = |listed: &Listed| listed.mode.starts_with("100");
        let wanted = listing.iter().filter(|(_, listed)| is_file(listed) && listed.size <= Some(max_bytes));
        let contents = contents(top, wanted.map(|(path, listed)| (Path::new(path), listed)).collect())?;
        files.extend(paths.iter().map(|path| match (listing.get(path.as_os_str()), contents.get(path)) {
            (None, _) => Committed::Absent,
            (Some(listed), _) if !is_file(listed) => Committed::NotAFile,
            (Some(listed), Some(bytes)) if bytes.len() <= max_bytes => {
                Committed::File { bytes: bytes.clone(), executable: listed.mode == "100755" }
            }
            (Some(_), _) => Committed::TooLarge,
        }));
    }
    Ok(files)
}

fn list(top: &Path, commit: &CommitId, paths: &[&Path]) -> Result<HashMap<OsString, Listed>, GitError> {
    let options = ["-z", "--long", &commit.0, "--"].map(OsStr::new);
    let output =
        plumbing::run(top, "ls-tree", options.into_iter().chain(paths.iter().map(|path| path.as_os_str())), b"")?;
    let parse = |line: &[u8]| {
        let tab = line.iter().position(|&byte| byte == b'\t')?;
        let words: Vec<&str> = str::from_utf8(&line[..tab]).ok()?.split_whitespace().collect();
        let [mode, _, id, size] = words[..] else { return None };
        let listed = Listed { mode: mode.to_owned(), id: id.to_owned(), size: size.parse().ok() };
        Some((OsStr::from_bytes(&line[tab + 1..]).to_owned(), listed))
    };
    Ok(plumbing::fields(&output).filter_map(parse).collect())
}

fn contents<'a>(top: &Path, files: Vec<(&'a Path, &Listed)>) -> Result<HashMap<&'a Path, Vec<u8>>, GitError> {
    let (converted, verbatim) = if files.len() <= FEW || converts_line_endings(top)? {
        (files, Vec::new())
    } else {
        let special = with_conversions(top, files.iter().map(|(path, _)| *path))?;
        files.into_iter().partition(|(path, _)| special.contains(path.as_os_str()))
    };

    let mut contents = HashMap::default();
    // With `--filters`, a batch gives each file's size from before the filter, and so cannot be split.
    for (path, listed) in converted {
        let arguments = ["--filters".as_ref(), "--path".as_ref(), path.as_os_str(), listed.id.as_ref()];
        contents.insert(path, plumbing::run(top, "cat-file", arguments, b"")?);
    }
    if !verbatim.is_empty() {
        let ids: String = verbatim.iter().flat_map(|(_, listed)| [&listed.id, "\n"]).collect();
        let output = plumbing::run(top, "cat-file", ["--batch=%(objectname)"], ids.as_bytes())?;
        let mut rest = &output[..];
        for (path, listed) in verbatim {
            let missing = || GitError::Failed { command: "cat-file", message: format!("{} is missing", listed.id) };
            let body = rest.strip_prefix(format!("{}\n", listed.id).as_bytes()).ok_or_else(missing)?;
            let (bytes, after) = body.split_at_checked(listed.size.unwrap_or(0)).ok_or_else(missing)?;
            contents.insert(path, bytes.to_vec());
            rest = after.get(1..).unwrap_or_default();
        }
    }
    Ok(contents)
}

/// Whether the settings may give any file other line endings than git stores.
fn converts_line_endings(top: &Path) -> Result<bool, GitError> {
    let settings = plumbing::run(top, "config", ["-z", "--list"], b"")?;
    Ok(plumbing::fields(&settings).map(<[u8]>::to_ascii_lowercase).any(|setting| {
        let is_off = setting.ends_with(b"\nfalse") || setting.ends_with(b"\ninput");
        (setting.starts_with(b"core.autocrlf") && !is_off) || setting == b"core.eol\ncrlf"
    }))
}

fn with_conversions<'a>(top: &Path, paths: impl Iterator<Item = &'a Path>) -> Result<HashSet<OsString>, GitError> {
    let names = paths.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect::<Vec<_>>().concat();
    let output = plumbing::run(top, "check-attr", ["-z", "--stdin"].into_iter().chain(CONVERSIONS), &names)?;
    let fields: Vec<&[u8]> = plumbing::fields(&output).collect();
    let converts = |[_, _, value]: &&[&[u8]; 3]| !matches!(*value, b"unspecified" | b"unset" | b"lf");
    Ok(fields.as_chunks().0.iter().filter(converts).map(|[path, ..]| OsStr::from_bytes(path).to_owned()).collect())
}
