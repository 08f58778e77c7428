use std::path::PathBuf;

use anyhow::Result;

use super::Global;
use crate::exit::Exit;
use crate::input;

#[derive(clap::Args)]
#[command(after_help = "Run `vet` or `check` before the tool writes. A FILE of `-` is standard input.")]
pub struct Args {
    /// The file
    path: PathBuf,
    /// New text that the tool was given; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Vec<String>,
    /// Take such a text from this file; may be repeated
    #[arg(long, value_name = "FILE")]
    text_file: Vec<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let mut texts = args.text;
    for file in &args.text_file {
        texts.push(input::read(file)?);
    }
    let credited = global.agent_in_call(&workspace)?.wrote(workspace.resolve(args.path), texts)?;
    let words = if credited { "credited" } else { "not credited: the file has not changed in just that way" };
    global.answer("credited", credited, words)
}
