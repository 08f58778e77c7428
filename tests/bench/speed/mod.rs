//! The sections that measure time and memory.

pub mod checkout;
pub mod edit;
pub mod footprint;
pub mod hook;
pub mod load;
pub mod read;
pub mod scale;
pub mod search;
pub mod shell;
pub mod team;
pub mod watch;
pub mod work;
