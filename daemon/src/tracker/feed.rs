//! Subscribers, and the events that are pushed to them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use readledger_engine::{Author, Time, Version};
use readledger_proto::frame;
use readledger_proto::notice::{self, Moved};
use readledger_proto::oversight::{Event, FileEvent};
use slab::Slab;

use crate::server::{Backlog, Outbox};
use crate::state::LockedFile;

/// The most events that wait for one subscriber.
const QUEUE: usize = 8192;

struct Subscriber {
    root: PathBuf,
    /// Of its request.
    id: u32,
    outbox: Outbox,
    /// The last thing in its queue is a resync, which covers whatever is dropped meanwhile.
    is_behind: bool,
}

impl Subscriber {
    fn send(&mut self, event: &Event) {
        let room = self.outbox.room();
        self.is_behind &= room < QUEUE / 2;
        if !self.is_behind {
            self.is_behind = room <= 1;
            let event = if self.is_behind { &Event::Resync } else { event };
            if let Ok(frame) = frame::encode(frame::EVENT, self.id, event) {
                self.outbox.send(frame);
            }
        }
    }
}

#[derive(Default)]
pub struct Feed {
    subscribers: Mutex<Slab<Subscriber>>,
    any: AtomicBool,
}

pub fn wire_author(author: &Author) -> notice::Author {
    match author {
        Author::Agent(name) => notice::Author::Agent(name.to_string()),
        Author::Outside => notice::Author::Outside,
    }
}

impl Feed {
    pub fn subscribe(&self, root: PathBuf, id: u32) -> Backlog {
        let (outbox, backlog) = Outbox::new(QUEUE);
        let mut subscribers = self.subscribers.lock();
        subscribers.retain(|_, subscriber| !subscriber.outbox.is_closed());
        subscribers.insert(Subscriber { root, id, outbox, is_behind: false });
        self.any.store(true, Ordering::SeqCst);
        backlog
    }

    /// It stays true after the last has gone, until the next event.
    pub fn has_subscribers(&self) -> bool {
        self.any.load(Ordering::SeqCst)
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        let mut roots = Vec::new();
        self.each(|subscriber| roots.push(subscriber.root.clone()));
        roots
    }

    fn each(&self, mut act: impl FnMut(&mut Subscriber)) {
        if self.has_subscribers() {
            let mut subscribers = self.subscribers.lock();
            subscribers.retain(|_, subscriber| !subscriber.outbox.is_closed());
            subscribers.iter_mut().for_each(|(_, subscriber)| act(subscriber));
            self.any.store(!subscribers.is_empty(), Ordering::SeqCst);
        }
    }

    /// Sends each subscriber what `event` makes of its root.
    pub fn publish(&self, event: impl Fn(&Path) -> Option<Event>) {
        self.each(|subscriber| event(&subscriber.root).iter().for_each(|event| subscriber.send(event)));
    }

    pub fn resync(&self) {
        self.publish(|_| Some(Event::Resync));
    }

    pub fn file_changed(&self, file: &LockedFile, author: &Author, overwritten: &[Arc<str>], now: Time) {
        if !self.has_subscribers() {
            return;
        }
        let stale = file.ledgers.iter().filter(|(_, ledger)| ledger.has_news(&file.history));
        let mut stale: Vec<String> = stale.map(|(name, _)| name.to_string()).collect();
        stale.sort_unstable();
        let is_gone = file.history.head().version() == Version::ABSENT;
        let moved = file.moved_to();
        self.publish(|root| {
            let path = file.path().strip_prefix(root).ok()?.into();
            let event = |path| {
                let mut event = FileEvent::new(path, wire_author(author), stale.clone(), now.0);
                event.overwritten = overwritten.iter().map(ToString::to_string).collect();
                event
            };
            Some(match moved.and_then(|to| to.strip_prefix(root).ok()) {
                Some(to) => Event::Moved(Moved::new(path, to.into(), wire_author(author))),
                None if is_gone => Event::Deleted(event(path)),
                None => Event::Changed(event(path)),
            })
        });
    }
}
