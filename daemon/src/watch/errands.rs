//! A deadline for calls that have none.
//!
//! notify sets a watch only once its queue is empty, and a process that writes without pause can keep it from ever
//! being so. Requests therefore leave that wait to a thread of its own, and fall back on polling if it is long.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_millis(500);

type Errand = Box<dyn FnOnce() + Send>;

pub struct Errands {
    queue: mpsc::Sender<Errand>,
    /// How many errands were given up on and have yet to finish.
    overdue: Arc<AtomicUsize>,
}

impl Errands {
    pub fn start() -> io::Result<Self> {
        let (queue, errands) = mpsc::channel::<Errand>();
        std::thread::Builder::new()
            .name("arm".into())
            .spawn(move || errands.into_iter().for_each(|errand| errand()))?;
        Ok(Self { queue, overdue: Arc::default() })
    }

    /// The errand's result, or `None` if it takes too long. While one is overdue, no other is even started.
    pub fn run<T: Send + 'static>(&self, errand: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        if self.overdue.load(Ordering::Relaxed) > 0 {
            return None;
        }
        let (reply, result) = mpsc::sync_channel(1);
        self.queue.send(Box::new(move || drop(reply.send(errand())))).ok()?;
        let result = result.recv_timeout(PATIENCE).ok();
        if result.is_none() {
            let overdue = Arc::clone(&self.overdue);
            overdue.fetch_add(1, Ordering::Relaxed);
            let _ = self.queue.send(Box::new(move || _ = overdue.fetch_sub(1, Ordering::Relaxed)));
        }
        result
    }
}
