//! The name by which tables refer to a file.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

/// A resolved path that is cheap to copy. It is compared by its bytes, so a folder's files lie side by side.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathKey(Arc<OsStr>);

impl PathKey {
    pub fn new(path: &Path) -> Self {
        Self(path.as_os_str().into())
    }
}

impl Deref for PathKey {
    type Target = Path;

    fn deref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl Borrow<OsStr> for PathKey {
    fn borrow(&self) -> &OsStr {
        &self.0
    }
}
