//! Read and edit files through the readledger daemon, from an agent harness.
//!
//! The daemon records what each agent was shown, tells it what changed since, and applies its edits against what it
//! saw. A [`Client`] reaches the daemon, and starts it if need be. An [`Agent`] speaks for one model context. Every
//! [`Reply`] is typed, and displays as the text to give the model.
//!
//! ```no_run
//! use readledger_client::{Client, Edit, Read};
//!
//! let client = Client::new()?;
//! let ann = client.agent("/home/me/project", "ann");
//!
//! println!("{}", ann.with_call("call-1").read(Read::new("src/main.rs"))?);
//!
//! let reply = ann.with_call("call-2").edit(Edit::new().replace("src/main.rs", "retries = 3", "retries = 5"))?;
//! if let Err(refusal) = &reply.outcome {
//!     eprintln!("nothing was written: {}", refusal.code);
//! }
//! println!("{reply}");
//! # Ok::<(), readledger_client::Error>(())
//! ```
//!
//! A [`Refusal`] is an answer for the model, and carries what it needs to try again. An [`Error`] is for the harness.
//!
//! The ledger is only as true as the harness's reports: when text leaves the model's context, or a reply never
//! reaches it, call [`Agent::forget`].
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `tools` | The `tools` module, with the schemas to offer a model, and `Agent::call_tool` |
//! | `async` | `AsyncClient`, on tokio |
//! | `serde` | `Serialize` for replies and events |

mod agent;
#[cfg(feature = "async")]
mod asynchronous;
mod autostart;
mod client;
mod command;
mod connection;
mod context;
mod error;
mod exchange;
#[doc(hidden)]
pub mod git;
mod places;
mod render;
mod reply;
mod request;
mod subscription;
#[cfg(feature = "tools")]
pub mod tools;
mod vet;
pub mod work;

pub use agent::Agent;
#[cfg(feature = "async")]
pub use asynchronous::{AsyncClient, AsyncSubscription};
pub use client::{Autostart, Client, ClientBuilder, DaemonInfo};
pub use command::{Ending, Opened, ShellCommand};
pub use context::{Forget, Shown, Transcript};
pub use error::{Error, Result};
pub use places::{Places, workspace_root};
pub use readledger_proto::refusal::Code;
pub use readledger_proto::reply::{
    Claims, Clip, Cut, Definition, Effect, Excerpt, FileReceipt, Hits, Hunks, InDefinition, Line, LineRange, Listing,
    Outline, Page, Reading, Receipt, Removed, State, Unchanged,
};
pub use readledger_proto::request::Ids;
pub use readledger_proto::{FilePath, Release, notice, oversight};
pub use reply::{Refusal, Reply};
pub use request::*;
pub use subscription::Subscription;
pub use vet::{Replace, Vet};
