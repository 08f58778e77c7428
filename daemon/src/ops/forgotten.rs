//! `[forgotten]`: telling an agent which files are not followed for it, and checking its edits there.

use std::time::Duration;

use readledger_engine::{Address, Item};
use readledger_proto::FilePath;
use readledger_proto::notice::{Forgotten, Notice};
use readledger_wording::size;

use super::call::AgentCall;
use crate::state::{LockedFile, PathKey, Unreadable};

/// The most that the names in one notice take, unless the first alone takes more.
const NAMES_BYTES: usize = 800;

impl AgentCall<'_> {
    /// Whether a batch quotes text that the agent may remember from a version which no ledger has followed.
    pub(super) fn may_quote_forgotten(&self, file: &LockedFile, items: &[Item]) -> bool {
        self.daemon.note_if_outrun(file, &self.agent);
        let quotes = |item: &Item| matches!(item.address, Address::Text { .. } | Address::Hunk { .. });
        !self.agent.forgotten.lock().allows(file.path(), file.history.head().version()) && items.iter().any(quotes)
    }

    /// Ask for them after looking for news, so that a file which is dropped meanwhile is in one or the other.
    pub(super) fn forgotten_notices(&mut self) -> Vec<Notice> {
        let news = self.agent.forgotten.lock().take_news(|path| self.guard.workspace.holds(path));
        let lost = news.paths.iter().filter(|path| !self.is_followed_again(path));
        let mut paths: Vec<FilePath> = lost.filter_map(|path| Some(self.guard.admit(path)?.shown)).collect();
        let mut notices = Vec::new();
        if !paths.is_empty() {
            let mut bytes = 0;
            let fit = paths.iter().take_while(|path| {
                bytes += size::path(path);
                bytes <= NAMES_BYTES
            });
            let others = paths.split_off(fit.count().max(1)).len();
            notices.push(Notice::Forgotten(Forgotten::new(paths, others as u32)));
        }
        if news.has_nameless {
            notices.push(Notice::Forgotten(Forgotten::new(Vec::new(), 0)));
        }
        if !news.is_empty() {
            self.notice_room.bytes = self.notice_room.bytes.saturating_sub(size::notices(&notices));
            self.told_forgotten = news;
        }
        notices
    }

    /// Whether the agent is back at a file, and has missed nothing there.
    fn is_followed_again(&self, path: &PathKey) -> bool {
        let Some(file) = self.daemon.files.get(path).and_then(|entry| entry.try_lock(Duration::ZERO)) else {
            return false;
        };
        let Some(ledger) = file.ledgers.get(&self.agent.name).filter(|ledger| ledger.is_acquainted()) else {
            return false;
        };
        if let Some(Unreadable::Io(_)) = file.unreadable {
            return false;
        }
        if self.daemon.files.lost_work().contains(path) {
            return false;
        }
        // With no version to go by, its work there may have been lost sight of too.
        let Some(seen) = self.agent.forgotten.lock().seen(path) else { return false };
        seen == file.history.head().version() || ledger.has_shown_all(&file.history)
    }
}
