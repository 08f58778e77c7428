use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Cli;
use crate::exit::Exit;

#[derive(clap::Args)]
pub struct Args {
    /// The folder, which must exist
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<Exit> {
    clap_mangen::generate_to(Cli::described(), &folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(Exit::Done)
}
