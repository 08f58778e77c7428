//! The wire protocol between readledger's clients and its daemon.
//!
//! A connection opens with a [`Hello`] each way and goes on in [frames](frame). bincode does not describe itself and
//! daemons outlive upgrades, so the bytes of a released message never change. What is added to it later travels
//! behind them, as tagged extensions.
//!
//! Harnesses should depend on `readledger-client`, which wraps this crate.

#[macro_use]
mod declare;
pub mod command;
mod excerpt;
mod extension;
pub mod frame;
pub mod git;
pub mod guard;
mod hello;
pub mod notice;
pub mod oversight;
mod path;
pub mod refusal;
pub mod reply;
pub mod request;
pub mod work;

pub use hello::{Hello, NotReadledger, PROTOCOL, Release};
pub use path::{FilePath, is_unprintable, unexpanded_start};
