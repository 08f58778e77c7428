//! The socket: one daemon per user, its connections, and a clean stop.
//!
//! [`Instance::acquire`] comes first, before any thread is started (it edits the environment) and before the store or
//! the intent log is opened (its lock guards them). [`serve`] then hands each request to a [`Service`].
//!
//! Threading is decided here and nowhere else. One thread runs tokio, which accepts, shakes hands, and waits on idle
//! connections and feeds. A busy connection has a thread of its own, or in a crowd a turn in a small pool that grows when
//! it is stuck. So no code above need ask whether it may block.
//!
//! This layer knows frames, and of their kinds only [`Stop`](readledger_proto::request::Stop).

mod buffer;
mod connection;
mod instance;
mod listen;
mod outbox;
mod pool;
mod requests;
mod service;
mod shared;
#[cfg(test)]
mod tests;

pub use instance::{Instance, StartError};
pub use listen::serve;
pub use outbox::{Backlog, Outbox};
pub use service::{Link, Response, Service};
