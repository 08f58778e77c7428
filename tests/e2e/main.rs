//! End-to-end tests: the real binary, socket and watcher, each test in a home of its own.

mod autostart;
mod bad_input;
mod cli;
mod context;
mod definitions;
mod doctor;
mod hardening;
mod hooks;
mod library;
mod mcp;
mod moves;
mod own_harness;
mod readme;
mod reconnect;
mod relay;
mod released;
mod replies;
mod rig;
mod scene;
mod search;
mod setup;
mod store;
mod store_format;
mod team;
mod upgrade;
mod watching;
