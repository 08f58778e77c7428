//! What the daemon holds in memory. Nothing here does I/O or reads a clock.
//!
//! Each file has one lock around its history and ledgers, which may be held across that file's own I/O. Several are
//! taken in path order. Every other lock here is a leaf: nothing is waited for under it.

mod agents;
mod checkouts;
mod claims;
mod commands;
mod commits;
mod expected;
mod file;
mod files;
mod forgotten;
mod moves;
mod offers;
mod path_key;
mod save_timer;
mod secret_paths;
mod session;
mod sweep;
mod tasks;
mod told;
mod tracked;
mod tree;
mod watch_status;
mod wholes;
mod workspaces;
mod writes;

pub use agents::{Agent, Agents, MAX_AGENTS, RefusedBatch};
pub use checkouts::{Answers, Checkout, Checkouts, Footing, KnownHead, Stop};
pub use claims::{Claim, Claims};
pub use commands::{Activity, Command, Commands, Course, Found, OutsideChange};
pub use commits::{Commits, Origin};
pub use expected::Expected;
pub use file::{File, LockedFile};
pub use files::Files;
pub use forgotten::{Forgotten, ForgottenNews, Nameless, Tombstone};
pub use moves::{Listing, Moves, PatchMove, Trail, renamed};
pub use offers::{Occasion, Offers};
pub use path_key::PathKey;
pub use save_timer::{SaveTimer, Urgency};
pub use secret_paths::SecretPaths;
pub use session::Session;
pub use tasks::{Task, Tasks};
pub use told::{Fact, Told};
pub use tracked::{Carried, Departure, LastStamp, Move, Phase, Tracked, Unreadable, Unsaved, Weight};
pub use tree::{Anchor, Suspect};
pub use watch_status::{Destination, Writing};
pub use wholes::{Former, Made, Shape, Whole, Wholes};
pub use workspaces::{Workspace, Workspaces};
pub use writes::WrittenFile;
