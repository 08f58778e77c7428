//! The wire protocol between readledger's clients and its daemon.
//!
//! A connection opens with a [`Hello`] each way and goes on in [frames](frame). bincode does not describe itself and
//! daemons outlive upgrades, so the bytes of a released message never change: a new kind replaces it.
//!
//! Harnesses should depend on `readledger-client`, which wraps this crate.

/// Declares records that the daemon sends and the client crate hands on to its users.
///
/// They are `non_exhaustive` so that a later kind can carry more, which leaves the daemon in need of a constructor.
macro_rules! records {
    ($($(#[$meta:meta])* pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, bincode::Encode, bincode::Decode)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $name {
            #[doc(hidden)]
            #[allow(clippy::too_many_arguments)]
            pub fn new($($field: $type),*) -> Self {
                Self { $($field),* }
            }
        }
    )*};
}

pub mod frame;
mod hello;
pub mod notice;
pub mod oversight;
mod path;
pub mod refusal;
pub mod reply;
pub mod request;

pub use hello::{Hello, NotReadledger, PROTOCOL, Release};
pub use path::FilePath;
