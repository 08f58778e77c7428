//! Patches in git's format.

use std::io::{self, IsTerminal, Write};
use std::os::unix::ffi::OsStrExt;

use readledger_client::{Effect, FilePath};

use crate::output::{self, BOLD, CYAN, GREEN, RED, paint, plain};

/// One file's hunks under the header that `git apply` needs.
pub fn of_file(path: &FilePath, effect: &Effect, hunks: &[u8]) -> Vec<u8> {
    let from = if let Effect::Moved(from) = effect { from } else { path };
    let (mut old, mut new) = (quoted("a/", from), quoted("b/", path));
    let mut header = format!("diff --git {old} {new}\n");
    match effect {
        Effect::Created => (header, old) = (header + "new file mode 100644\n", "/dev/null".to_owned()),
        Effect::Deleted => (header, new) = (header + "deleted file mode 100644\n", "/dev/null".to_owned()),
        Effect::Moved(from) => header += &format!("rename from {}\nrename to {}\n", quoted("", from), quoted("", path)),
        _ if hunks.is_empty() => return Vec::new(),
        _ => {}
    }
    if !hunks.is_empty() {
        header += &format!("--- {old}\n+++ {new}\n");
    }
    let ending: &[u8] = if hunks.is_empty() || hunks.ends_with(b"\n") { b"" } else { b"\n" };
    [header.as_bytes(), hunks, ending].concat()
}

/// A path as git spells it: in quotes and with octal escapes, unless it is plain.
fn quoted(prefix: &str, path: &FilePath) -> String {
    let bytes = path.as_path().as_os_str().as_bytes();
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    if bytes.iter().all(|&byte| is_plain(byte)) {
        return format!("{prefix}{path}");
    }
    let spell = |&byte: &u8| {
        if is_plain(byte) || byte == b' ' { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    };
    format!("\"{prefix}{}\"", bytes.iter().map(spell).collect::<String>())
}

/// Prints a patch byte for byte, unless it is for a terminal.
pub fn print(patch: &[u8]) -> io::Result<()> {
    if io::stdout().is_terminal() && !patch.is_empty() {
        return output::line(&painted(patch));
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(patch)?;
    stdout.flush()
}

/// A patch that is safe to show, without its last newline. Git still takes it unless something had to be escaped.
pub fn painted(patch: &[u8]) -> String {
    let mut in_header = false;
    let paint_line = |whole: &str| {
        let line = whole.strip_suffix('\r').unwrap_or(whole);
        in_header = line.starts_with("diff --git ") || (in_header && !line.starts_with("@@"));
        let painted = match line.chars().next() {
            _ if in_header => paint(BOLD, line),
            Some('@') => paint(CYAN, line),
            Some('+') => paint(GREEN, line),
            Some('-') => paint(RED, line),
            _ => plain(line),
        };
        painted + &whole[line.len()..]
    };
    String::from_utf8_lossy(patch).split_terminator('\n').map(paint_line).collect::<Vec<_>>().join("\n")
}
