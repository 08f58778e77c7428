//! The engine through its public interface, with the daemon's part played in memory.

mod addresses;
mod context;
mod crowd;
mod desk;
mod fidelity;
mod formatting;
mod hunks;
mod identity;
mod identity_of_blocks;
mod losses;
mod messages;
mod moves;
mod parsing;
mod quotes;
mod racing;
mod restyling;
mod rewrapped;
mod round_trips;
mod selections;
mod shuffles;
mod stand_ins;
mod undo;
mod vet;
mod weave;
mod work;
