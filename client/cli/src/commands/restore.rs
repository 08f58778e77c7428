use std::num::NonZeroU32;
use std::path::PathBuf;

use anyhow::Result;
use readledger_client::{Shown, Transcript};
use serde::Deserialize;

use super::Global;
use crate::exit::{Exit, usage};
use crate::input;

const FORMAT: &str = r#"The transcript is a JSON list of the results that the model still holds:
  {"call": "c1", "text": "..."}                               a reply of readledger's, whole
  {"call": "c2", "text": "...", "path": "a.py", "start": 10}  lines that another tool showed
`call` and `start` may be left out."#;

#[derive(clap::Args)]
#[command(after_help = FORMAT)]
pub struct Args {
    /// The transcript [default: standard input]
    file: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolResult {
    call: Option<String>,
    text: String,
    path: Option<PathBuf>,
    start: Option<NonZeroU32>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let json = input::given_or_piped(None, args.file.as_deref(), "a file")?;
    let results: Vec<ToolResult> = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|cause| usage(format!("the transcript is not a JSON list of results: {cause}")))?;
    let mut transcript = Transcript::new();
    for ToolResult { call, text, path, start } in results {
        let call = call.unwrap_or_default();
        transcript = match (path, start.map(NonZeroU32::get)) {
            (Some(path), start) => transcript.shown(&call, Shown::new(workspace.resolve(path), text).start(start)),
            (None, None) => transcript.result(&call, &text),
            (None, Some(_)) => return Err(usage("a result with `start` needs a `path`")),
        };
    }
    let counted = global.agent(&workspace)?.restore(transcript)?;
    global.answer("counted", counted, &format!("excerpts that still match their files: {counted}"))
}
