//! What the commands that run git tell the daemon.

use crate::FilePath;

requests! {
    /// Has the daemon run git in a checkout as the sender would, with its filters and settings, until another says so.
    pub struct UseEnvironment {
        /// A folder of the checkout, as an absolute path.
        pub root: FilePath,
        /// Each name and value. They are kept in memory only.
        pub variables: Vec<(Vec<u8>, Vec<u8>)>,
    }

    /// Makes a change in a file that was made in a copy of it, round everybody else's changes.
    ///
    /// It is refused if the same lines have been changed here. A repeat changes nothing more.
    pub struct MergeIn {
        /// The workspace, as an absolute path.
        pub root: FilePath,
        /// Globs, relative to the root, that may be neither read nor written.
        pub deny: Vec<String>,
        /// Whose change it is. Without one, it is an outside change.
        pub agent: Option<String>,
        /// The file.
        pub path: FilePath,
        /// The bytes of the copy before the change, if it existed.
        pub before: Option<Vec<u8>>,
        /// And after it.
        pub after: Option<Vec<u8>>,
        /// Whether it is executable now, if that has changed.
        pub executable: Option<bool>,
    }
}
