use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

use super::Cli;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(args: Args) -> Result<Exit> {
    // The generator panics on a closed pipe, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::described(), "readledger", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Exit::Done)
}
