//! End-to-end tests: the real binary, socket and watcher, each test in a home of its own.

mod autostart;
mod bad_input;
mod cli;
mod doctor;
mod hooks;
mod library;
mod mcp;
mod readme;
mod reconnect;
mod relay;
mod rig;
mod setup;
mod upgrade;
