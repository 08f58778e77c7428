//! Calls for the `readledger` commands that run git. They may change in any release.

use std::env;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

pub use readledger_proto::git::MergeIn;
use readledger_proto::git::UseEnvironment;

use crate::exchange::Resend;
use crate::places::absolute;
use crate::{Client, Error, Result};

impl Resend for UseEnvironment {}
impl Resend for MergeIn {}

impl Client {
    /// Has the daemon run git in the checkout that holds `root` with the environment of this process.
    #[doc(hidden)]
    pub fn share_environment(&self, root: &Path) -> Result<()> {
        let variables = env::vars_os().map(|(name, value)| (name.into_vec(), value.into_vec())).collect();
        self.request(UseEnvironment { root: absolute(root).into(), variables })
    }

    /// Makes a change in a file that was made in a copy of it.
    #[doc(hidden)]
    pub fn merge_in(&self, request: MergeIn) -> Result<()> {
        self.request(request)?.map_err(Error::refused)
    }
}
