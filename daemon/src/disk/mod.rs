//! Paths, reads and writes, in a tree that other processes change at the same time.
//!
//! - [`resolve`] turns what a client named into the one spelling that everything else here takes. Nothing else follows
//!   a symlink, so one that is swapped in afterwards is an error and never a way out of the workspace.
//! - [`load`] reads a file, and [`stamp`] says cheaply whether a [settled](Loaded::settled) read is still current.
//! - [`Committer`] writes a set of [`Change`]s, all or none. `docs/guarantees.md` describes the protocol.
//!
//! Drop a file's [`Loaded`] before committing to it. A hard-linked file is rewritten in place, and other processes can
//! be held off meanwhile only if nobody has it open, this process included.
//!
//! Nothing here knows of agents, versions or the wire.

mod attributes;
mod commit;
mod fault;
mod folder;
mod intent;
mod linux;
mod load;
mod recover;
mod resolve;
mod stragglers;
mod target;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

pub use commit::{Change, CommitError, Committer};
pub use folder::is_temp_name;
pub use linux::{is_remote, return_free_memory};
pub use load::{LoadError, Loaded, Stamp, load, stamp};
pub use resolve::{ResolveError, resolve};
pub use walk::walker;

/// The outcome of asking for a lease. While one is held, a conflicting `open` by anyone waits for its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Lease {
    Held,
    /// Someone has the file open in a way that conflicts.
    Refused,
    /// The file is another user's, or the file system has no leases.
    Unavailable,
}

/// Whom a lease keeps out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exclude {
    Writers,
    Everyone,
}

/// Whether anyone is known to have `file` open for writing. It must itself be open only for reading.
fn is_open_for_writing(file: &std::fs::File) -> bool {
    let lease = linux::lease(file, Exclude::Writers);
    if lease == Lease::Held {
        linux::release(file);
    }
    lease == Lease::Refused
}
