//! Paths, reads and writes, in a tree that other processes change at the same time.
//!
//! - [`resolve`] turns what a client named into the one spelling that everything else here takes. Nothing else follows
//!   a symlink, so one that is swapped in afterwards is an error and never a way out of the workspace.
//! - [`load`] reads a file, and [`stamp`] says cheaply whether a [settled](Loaded::settled) read is still current.
//! - [`Committer`] writes a set of [`FileChange`]s, all or none. `docs/guarantees.md` describes the protocol.
//!
//! Drop a file's [`Loaded`] before committing to it. A hard-linked file is rewritten in place, and other processes can
//! be held off meanwhile only if nobody has it open, this process included.
//!
//! Nothing here knows of agents, versions or the wire.

mod attributes;
mod change;
mod commit;
mod fault;
mod file_commit;
mod folder;
mod intent;
mod load;
mod mode;
mod old_file;
mod recover;
mod resolve;
mod spelling;
mod stragglers;
mod system;
#[cfg(test)]
pub(crate) mod tests;
mod walk;

pub use change::{CommitError, FileChange, Form};
pub use commit::{Committer, sync_folder};
pub use folder::is_temp_name;
pub use load::{LoadError, Loaded, Stamp, load, read_link, stamp};
pub use mode::{PLAIN_MODE, is_executable, with_executable};
pub use resolve::{ResolveError, resolve};
pub use spelling::{as_listed, ignores_case};
pub use system::{is_remote, make_pipe, return_free_memory};
pub use walk::walker;
