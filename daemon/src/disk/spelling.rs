//! One spelling for each file on a file system that ignores case, or how accents are composed, as those of macOS do.
//!
//! No call says whether a folder ignores case, and the kernel may report a name as it was first asked for. So a name
//! is tried in another spelling, and only if that exists too is the folder listed.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// `path`, with the names beneath `root` spelt as their folders list them. Names that do not exist stay as they are.
pub fn as_listed(root: &Path, path: PathBuf) -> PathBuf {
    let Ok(relative) = path.strip_prefix(root) else { return path };
    let mut spelt = root.to_owned();
    for name in relative {
        let mut others = other_case(name).into_iter().chain(other_composition(name));
        let has_twin = others.any(|other| fs::symlink_metadata(spelt.join(other)).is_ok());
        let listed = if has_twin { listed_name(&spelt, name) } else { None };
        spelt.push(listed.as_deref().unwrap_or(name));
    }
    spelt
}

/// Whether a folder ignores case. One with no name to try is taken to be like its parent.
pub fn ignores_case(folder: &Path) -> bool {
    let tried = folder.ancestors().find_map(|folder| {
        let mut names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
        Some(folder.join(names.find_map(|name| other_case(&name))?))
    });
    tried.is_some_and(|path| {
        path.parent().zip(path.file_name()).and_then(|(folder, name)| listed_name(folder, name)).is_some()
    })
}

/// The name with the case of one letter changed, if it has a letter. One in ASCII is known to every file system.
fn other_case(name: &OsStr) -> Option<String> {
    let name = name.to_str()?;
    let in_ascii = name.char_indices().filter(|(_, letter)| letter.is_ascii_alphabetic());
    in_ascii.chain(name.char_indices()).find_map(|(at, letter)| {
        let other: String =
            if letter.is_lowercase() { letter.to_uppercase().collect() } else { letter.to_lowercase().collect() };
        let is_pair = other.chars().count() == 1 && !other.starts_with(letter);
        is_pair.then(|| format!("{}{other}{}", &name[..at], &name[at + letter.len_utf8()..]))
    })
}

/// The name with its accents joined to their letters or parted from them, if that makes a difference.
fn other_composition(name: &OsStr) -> Option<String> {
    let name = name.to_str().filter(|name| !name.is_ascii())?;
    [name.nfc().collect::<String>(), name.nfd().collect()].into_iter().find(|other| other != name)
}

/// The entry that `name` leads to, if that is spelt otherwise.
fn listed_name(folder: &Path, name: &OsStr) -> Option<OsString> {
    fs::symlink_metadata(folder.join(name)).ok()?;
    let folded = |name: &OsStr| name.to_string_lossy().nfc().collect::<String>().to_uppercase();
    let wanted = folded(name);
    let names = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.file_name());
    let alike: Vec<_> = names.filter(|listed| folded(listed) == wanted).collect();
    if alike.iter().any(|listed| listed == name) { None } else { alike.into_iter().next() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_another_case_if_it_has_a_letter() {
        let names = ["1.txt", "ÄBC", "ж", "ß", "12"].map(|name| other_case(name.as_ref()));
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("1.Txt"), Some("ÄbC"), Some("Ж"), None, None]);
    }

    #[test]
    fn a_name_has_another_composition_if_it_has_an_accent() {
        let names = ["\u{e9}", "e\u{301}", "e", "ж"].map(|name| other_composition(name.as_ref()));
        assert_eq!(names.each_ref().map(Option::as_deref), [Some("e\u{301}"), Some("\u{e9}"), None, None]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn names_that_differ_in_case_stay_apart_where_case_counts() {
        let root = tempfile::tempdir().unwrap();
        for name in ["readme", "Readme", "notes"] {
            fs::write(root.path().join(name), "").unwrap();
        }
        for path in ["readme", "Readme", "Notes", "new/file"].map(|name| root.path().join(name)) {
            assert_eq!(as_listed(root.path(), path.clone()), path);
        }
        assert!(!ignores_case(root.path()));
    }
}
