//! The `readledger` binary: the daemon, its command line and its MCP server.

mod commands;
mod exit;
mod git;
mod harness;
mod hook;
mod input;
mod mcp;
mod output;
mod patch;
mod workspace;

use std::process::ExitCode;

use commands::Cli;

fn main() -> ExitCode {
    let Cli { command, mut global } = Cli::from_command_line();
    Cli::run(command, &mut global).unwrap_or_else(|error| exit::report(&error, global.json)).into()
}
