//! What the callers, notify's thread and the background thread share.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::{Condvar, Mutex};

use super::sentinel::Sentinel;
use super::table::Table;
use crate::watch::ignored::IgnoreRules;
use crate::watch::signal::Sink;

pub struct Shared {
    /// Never held while waiting for notify's thread or calling the sink.
    pub table: Mutex<Table>,
    /// Wakes the background thread.
    pub work: Condvar,
    /// Wakes those who wait for a root's first scan.
    pub scanned: Condvar,
    pub rules: Arc<IgnoreRules>,
    pub sentinel: Sentinel,
    /// The latest rename of a temp file, by which its other end is known to be a commit.
    pub own_rename: AtomicUsize,
    pub sink: Sink,
}
