//! The blocking feed of events.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use readledger_proto::frame;
use readledger_proto::request::Subscribe;

use crate::connection::{Arrival, Connection};
use crate::exchange::Frame;
use crate::oversight::Event;
use crate::places::absolute;
use crate::{Autostart, Client, Error, Result};

/// How often a subscriber looks for a daemon while there is none.
pub(crate) const RETRY_EVERY: Duration = Duration::from_millis(100);

/// The events in one workspace. The iterator blocks and never ends.
///
/// It rides through a restart of the daemon, and then yields [`Event::Resync`]. It starts a new daemon after a crash;
/// after a deliberate stop it waits for someone else to.
///
/// ```no_run
/// use readledger_client::{Client, oversight::Event};
///
/// for event in Client::new()?.subscribe("/home/me/project")? {
///     if let Event::Changed(change) = event? {
///         println!("{} went stale for {:?}", change.path, change.stale);
///     }
/// }
/// # Ok::<(), readledger_client::Error>(())
/// ```
#[derive(Debug)]
pub struct Subscription {
    feed: Feed,
    connection: Option<Connection>,
}

impl Subscription {
    pub(crate) fn new(client: Client, root: &Path) -> Result<Self> {
        let feed = Feed::new(client, root);
        Ok(Self { connection: Some(feed.open()?), feed })
    }

    /// The next event, or nothing if none comes in time.
    pub fn next_timeout(&mut self, timeout: Duration) -> Result<Option<Event>> {
        let began = Instant::now();
        loop {
            let left = timeout.saturating_sub(began.elapsed());
            if let Some(mut connection) = self.connection.take() {
                let event = match connection.wait(left)? {
                    Arrival::Frame => connection.received.take()?.map_or(Ok(None), |frame| self.feed.hear(&frame))?,
                    Arrival::Closed => continue,
                    Arrival::Nothing => None,
                };
                self.connection = Some(connection);
                if event.is_some() {
                    return Ok(event);
                }
            } else if let Some(connection) = self.feed.reopen()? {
                self.feed.rearm();
                self.connection = Some(connection);
                return Ok(Some(Event::Resync));
            } else {
                thread::sleep(left.min(RETRY_EVERY));
            }
            if began.elapsed() >= timeout {
                return Ok(None);
            }
        }
    }
}

impl Iterator for Subscription {
    type Item = Result<Event>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(event) = self.next_timeout(Duration::from_secs(24 * 60 * 60)).transpose() {
                return Some(event);
            }
        }
    }
}

/// What a subscription knows apart from its connection.
#[derive(Clone, Debug)]
pub(crate) struct Feed {
    client: Client,
    request: Subscribe,
    /// Off once the daemon has said goodbye, so that a subscriber does not undo `readledger stop`.
    autostart: Autostart,
}

impl Feed {
    pub fn new(client: Client, root: &Path) -> Self {
        Self { request: Subscribe { root: absolute(root).into() }, autostart: client.autostart(), client }
    }

    pub fn open(&self) -> Result<Connection> {
        let (answer, connection) = self.client.exchange(self.autostart, self.request.clone())?;
        answer.map_err(Error::refused)?;
        Ok(connection)
    }

    /// A new connection, or nothing while there is no daemon to be had.
    pub fn reopen(&self) -> Result<Option<Connection>> {
        match self.open() {
            Ok(connection) => Ok(Some(connection)),
            Err(Error::NotRunning { .. } | Error::Disconnected | Error::Silent { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Notes that a daemon is back.
    pub fn rearm(&mut self) {
        self.autostart = self.client.autostart();
    }

    /// The event that a frame holds. Kinds from later releases are passed over.
    pub fn hear(&mut self, frame: &Frame<'_>) -> Result<Option<Event>> {
        match frame.header.kind {
            frame::EVENT => return frame.decode().map(Some),
            frame::GOODBYE => self.autostart = Autostart::Off,
            _ => {}
        }
        Ok(None)
    }
}
