//! A deadline for calls that have none.
//!
//! notify sets a watch only once its queue is empty, and a process that writes without pause can keep it from ever
//! being so. Requests therefore leave that wait to a thread of its own, and fall back on polling if it is long.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

const PATIENCE: Duration = Duration::from_millis(500);

type Task = Box<dyn FnOnce() + Send>;

pub struct Worker {
    queue: mpsc::Sender<Task>,
    /// How many tasks were given up on and have yet to finish.
    overdue: Arc<AtomicUsize>,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (queue, tasks) = mpsc::channel::<Task>();
        std::thread::Builder::new().name("arm".into()).spawn(move || tasks.into_iter().for_each(|task| task()))?;
        Ok(Self { queue, overdue: Arc::default() })
    }

    /// The task's result, or `None` if it takes too long. While one is overdue, no other is even started.
    pub fn run<T: Send + 'static>(&self, task: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        if self.overdue.load(Ordering::Relaxed) > 0 {
            return None;
        }
        let (reply, result) = mpsc::sync_channel(1);
        self.queue.send(Box::new(move || drop(reply.send(task())))).ok()?;
        let result = result.recv_timeout(PATIENCE).ok();
        if result.is_none() {
            let overdue = Arc::clone(&self.overdue);
            overdue.fetch_add(1, Ordering::Relaxed);
            let _ = self.queue.send(Box::new(move || _ = overdue.fetch_sub(1, Ordering::Relaxed)));
        }
        result
    }
}
