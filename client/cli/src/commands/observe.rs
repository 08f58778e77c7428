use std::path::PathBuf;

use anyhow::Result;
use readledger_client::Shown;

use super::Global;
use crate::exit::Exit;
use crate::input;

#[derive(clap::Args)]
pub struct Args {
    /// The file
    path: PathBuf,
    /// The whole lines that were shown, without numbers [default: standard input]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
    /// Take them from this file
    #[arg(long, value_name = "FILE", conflicts_with = "text")]
    text_file: Option<PathBuf>,
    /// The number of the first line, from 1 [default: the one place where the text stands]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    start: Option<u32>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let text = input::given_or_piped(args.text, args.text_file.as_deref(), "--text")?;
    let shown = Shown::new(workspace.resolve(args.path), text).start(args.start);
    let counted = global.agent_in_call(&workspace)?.observe(shown)?;
    let words = if counted { "counted" } else { "not counted: that text is not at one known place in the file" };
    global.answer("counted", counted, words)
}
