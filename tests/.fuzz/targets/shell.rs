//! Any text is taken for a command, and each path that it is said to write is absolute.

#![no_main]

use std::path::{Path, PathBuf};

use readledger_shell::{Disk, Effects};

/// Every file holds the command's own text, which so serves as a patch too.
struct Mirror<'a>(&'a str);

impl Disk for Mirror<'_> {
    fn resolve(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    fn is_folder(&self, path: &Path) -> bool {
        path.extension().is_none()
    }

    fn read(&self, _: &Path) -> Option<String> {
        Some(self.0.to_owned())
    }
}

libfuzzer_sys::fuzz_target!(|script: &str| {
    let effects = Effects::of(script, Path::new("/p"), &Mirror(script));
    assert!(effects.may_write || effects.writers.is_empty());
    for writer in &effects.writers {
        assert!(writer.target.named().is_none_or(|path| path.is_absolute() && writer.target.holds(path)));
    }
});
