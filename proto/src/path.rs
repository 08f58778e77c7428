use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// A path as bytes, since file names need not be UTF-8.
///
/// It displays on one line, with control characters escaped, so that a name cannot pose as a notice.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bincode::Encode, bincode::Decode)]
pub struct FilePath(Vec<u8>);

plain!(FilePath);

impl FilePath {
    /// The path itself.
    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    fn lossy(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl<P: AsRef<Path>> From<P> for FilePath {
    fn from(path: P) -> Self {
        Self(path.as_ref().as_os_str().as_bytes().to_vec())
    }
}

/// Whether a character is a control, a line or paragraph separator, or one that overrides the direction of text.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

impl fmt::Display for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lossy()
            .chars()
            .try_for_each(|c| if is_unprintable(c) { write!(f, "{}", c.escape_default()) } else { f.write_char(c) })
    }
}

impl fmt::Debug for FilePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().fmt(f)
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for FilePath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.lossy())
    }
}

/// The first component of a path, if it means something only to a shell or a browser: `~`, `~ann`, `$HOME`, `file:`.
#[doc(hidden)]
pub fn unexpanded_start(path: &Path) -> Option<&Path> {
    let mut components = path.iter();
    let first = components.next()?.to_str()?;
    let is_folder = components.next().is_some();
    // Web frameworks have folders like `$lang`, and office programs files like `~$a.docx`.
    let is_variable = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_uppercase())
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || b"_})%".contains(&byte))
    };
    let is_user = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+".contains(&byte));
    let is_unexpanded = match first.split_at_checked(1)? {
        ("~", "") | ("$", "HOME" | "{HOME}") => true,
        ("~", name) => is_folder && is_user(name),
        ("$" | "%", name) => is_folder && is_variable(name.trim_start_matches(['{', '('])),
        _ => first.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")),
    };
    is_unexpanded.then(|| Path::new(first))
}

#[test]
fn only_a_start_that_a_shell_would_expand_is_unexpanded() {
    for path in ["~", "~/a", "~ann/a", "$HOME/a", "${HOME}/a", "$PWD/a", "%USERPROFILE%/a", "file:///a", "FILE:a"] {
        assert!(unexpanded_start(Path::new(path)).is_some(), "{path}");
    }
    for path in ["", "./~/a", "a/~", "/~", "~$a.docx", "~draft", "$lang/a.tsx", "$ID.tsx", "files/a", "é"] {
        assert_eq!(unexpanded_start(Path::new(path)), None, "{path}");
    }
}
