//! A few threads for the requests of a crowd.
//!
//! They go from one request to the next without sleeping, which a thread for each connection cannot. Any request may
//! block, so their number doubles whenever the queue stands still.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, oneshot};

/// How many threads work while none is stuck.
const WIDTH: usize = 4;
/// How long the queue may stand still.
const STALL: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    workers: usize,
    /// How many jobs have ever been begun.
    begun: u64,
}

#[derive(Default)]
pub struct Pool {
    queue: Mutex<Queue>,
    /// A job has been queued.
    queued: Notify,
}

impl Pool {
    pub async fn run<T: Send + 'static>(self: &Arc<Self>, job: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, result) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            queue.jobs.push_back(Box::new(move || drop(sender.send(job()))));
            if queue.workers < WIDTH {
                self.add_worker(&mut queue);
            }
            self.queued.notify_one();
        }
        result.await.ok()
    }

    /// Keeps the queue moving. It never ends, and sleeps while no job waits.
    pub async fn supervise(self: Arc<Self>) {
        loop {
            self.queued.notified().await;
            loop {
                let begun = self.queue.lock().begun;
                tokio::time::sleep(STALL).await;
                let mut queue = self.queue.lock();
                if queue.jobs.is_empty() {
                    break;
                }
                if queue.begun == begun {
                    for _ in 0..queue.workers.min(queue.jobs.len()) {
                        self.add_worker(&mut queue);
                    }
                }
            }
        }
    }

    fn add_worker(self: &Arc<Self>, queue: &mut Queue) {
        queue.workers += 1;
        let this = Arc::clone(self);
        tokio::task::spawn_blocking(move || this.work());
    }

    fn work(&self) {
        let mut queue = self.queue.lock();
        while let Some(job) = queue.jobs.pop_front() {
            queue.begun += 1;
            let begun = queue.begun;
            MutexGuard::unlocked(&mut queue, job);
            // A spare thread leaves once it has seen another take a job.
            if queue.workers > WIDTH && queue.begun > begun {
                break;
            }
        }
        queue.workers -= 1;
    }
}
