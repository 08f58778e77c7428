//! End-to-end tests: the real binary, socket and watcher, each test in a home of its own.

mod autostart;
mod bad_input;
mod cli;
mod library;
mod reconnect;
mod relay;
mod rig;
mod upgrade;
