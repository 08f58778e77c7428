//! Telling a file that somebody deleted or emptied from one that is being saved.
//!
//! Git and some editors remove a file on the way to writing it, and how long that seems to last proves nothing, since the
//! next look may come late. But an emptying that was seen with no git at work, and that git then undid, had two authors.

use std::time::Duration;

use readledger_engine::{AT_ONCE, Text, Version, Work};

use super::daemon::Daemon;
use crate::host::Kind;
use crate::state::{LastStamp, LockedFile, Task};

/// How soon a file that went while git was at work, as in `git rm`, is looked at again.
const AFTER_GIT: Duration = Duration::from_millis(50);

impl Daemon {
    /// Call it after each look.
    pub(super) fn confirm_emptying(&self, file: &mut LockedFile) {
        let is_in_doubt = file.history.work().is_some_and(Work::has_doubtful_emptying);
        let Some(footing) = file.footing.as_ref().filter(|_| is_in_doubt) else { return };
        if footing.checkout.repository.is_writing() {
            if file.history.times().next().is_some_and(|time| self.clock.since(time) < Duration::from_millis(AT_ONCE)) {
                self.schedule(Task::Look(file.entry.path.clone()), AFTER_GIT);
            }
            return;
        }
        // Git may have finished since the look.
        let is_still_so = match file.history.head().version() {
            Version::ABSENT => self.disk.kind(file.path()) != Some(Kind::File),
            Version::OPAQUE => true,
            _ => self.disk.stamp(file.path()) == file.stamp.map(LastStamp::stamp),
        };
        if is_still_so {
            file.history.set_emptying_meant(true);
            self.mark_unsaved(file);
        }
    }

    /// Call it before the history takes `next` from the disk.
    pub(super) fn doubt_emptying(&self, file: &mut LockedFile, next: &Text) {
        if !file.history.head().is_empty() || !next.version().is_text() {
            return;
        }
        let is_by_git = file.footing.as_ref().zip(file.stamp).is_some_and(|(footing, last)| {
            let repository = &footing.checkout.repository;
            repository.is_writing() || repository.wrote_at().is_some_and(|time| time >= last.stamp().changed_at())
        });
        if !is_by_git {
            file.history.set_emptying_meant(false);
        }
    }
}
