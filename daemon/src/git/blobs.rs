//! The files of a commit, as a checkout would write them.

use std::path::Path;

use foldhash::HashMap;
use readledger_git::{Attributes, Listed, Mode, Runner, Settings};

use super::{CommitId, Committed, GitError};

/// Git converts one file a run. Up to this many, that takes no more runs than finding out which need it.
const FEW: usize = 3;

pub fn read(
    checkout: &impl Runner,
    commit: &CommitId,
    paths: &[&Path],
    max_bytes: usize,
) -> Result<Vec<Committed>, GitError> {
    let listing = readledger_git::list(checkout, &["--long"], &commit.0, paths)?;
    let wanted = listing.iter().filter(|(_, listed)| listed.size.is_some_and(|size| size <= max_bytes));
    let contents = contents(checkout, wanted.map(|(path, listed)| (path.as_path(), listed)).collect())?;
    let committed = |path: &&Path| match (listing.get(*path), contents.get(path)) {
        (None, _) => Committed::Absent,
        (Some(listed), Some(target)) if listed.entry.mode == Mode::Link => Committed::Link(target.clone()),
        (Some(listed), _) if !listed.entry.is_file() => Committed::NotAFile,
        (Some(listed), Some(bytes)) if bytes.len() <= max_bytes => {
            Committed::File { bytes: bytes.clone(), executable: listed.entry.mode == Mode::Executable }
        }
        (Some(_), _) => Committed::TooLarge,
    };
    Ok(paths.iter().map(committed).collect())
}

fn contents<'a>(
    checkout: &impl Runner,
    files: Vec<(&'a Path, &Listed)>,
) -> Result<HashMap<&'a Path, Vec<u8>>, GitError> {
    let (converted, verbatim) = if files.len() <= FEW || converts_line_endings(&Settings::read(checkout)?) {
        (files, Vec::new())
    } else {
        let attributes = Attributes::read(checkout, files.iter().map(|(path, _)| *path))?;
        let converts = |attributes: &Attributes| attributes.is_filtered() || attributes.get("eol") == Some("crlf");
        files.into_iter().partition(|(path, _)| attributes.get(*path).is_some_and(converts))
    };

    let mut contents = HashMap::default();
    // With `--filters`, a batch gives each file's size from before the filter, and so cannot be split.
    for (path, Listed { entry, .. }) in converted {
        contents.insert(path, entry.checked_out(checkout, path)?);
    }
    if !verbatim.is_empty() {
        let ids: String = verbatim.iter().flat_map(|(_, listed)| [&listed.entry.id, "\n"]).collect();
        let output = checkout.git("cat-file").arg("--batch=%(objectname)").input(ids).run()?;
        let mut rest = &output[..];
        for (path, Listed { entry, size }) in verbatim {
            let missing = || GitError::Failed { command: "cat-file", message: format!("{} is missing", entry.id) };
            let body = rest.strip_prefix(format!("{}\n", entry.id).as_bytes()).ok_or_else(missing)?;
            let (bytes, after) = body.split_at_checked(size.unwrap_or(0)).ok_or_else(missing)?;
            contents.insert(path, bytes.to_vec());
            rest = after.get(1..).unwrap_or_default();
        }
    }
    Ok(contents)
}

/// Whether any file may get other line endings than git stores.
fn converts_line_endings(settings: &Settings) -> bool {
    let is = |key, word: &str| settings.get(key).is_some_and(|value| value.eq_ignore_ascii_case(word));
    (settings.switch("core.autocrlf") == Some(true) && !is("core.autocrlf", "input")) || is("core.eol", "crlf")
}
