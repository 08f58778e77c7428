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

fn main() -> ExitCode {
    let cli = commands::Cli::from_command_line();
    cli.command.run(&cli.global).unwrap_or_else(|error| exit::report(&error, cli.global.json)).into()
}
