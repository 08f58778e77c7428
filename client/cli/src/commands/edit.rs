use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::ArgGroup;
use readledger_client::Edit;
use readledger_client::tools::ToolCall;
use serde_json::{Value, json};

use super::Global;
use crate::exit::{Exit, usage};
use crate::input;
use crate::workspace::Workspace;

#[derive(clap::Args)]
#[command(after_help = "A LINE is an id such as 42:c7, a number or a witness. A FILE of `-` is standard input.")]
#[command(group = ArgGroup::new("address").required(true))]
#[command(group = ArgGroup::new("new").conflicts_with_all(["edits", "edits_file"]))]
pub struct Args {
    /// The file; in a batch, that of the edits which name none
    #[arg(required_unless_present_any = ["edits", "edits_file"])]
    path: Option<PathBuf>,
    /// Replace this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "address", requires = "new")]
    old_string: Option<String>,
    /// Replace the text in this file
    #[arg(long, value_name = "FILE", group = "address", requires = "new")]
    old_file: Option<PathBuf>,
    /// Replace every match
    #[arg(long, conflicts_with_all = ["start", "after", "edits", "edits_file"])]
    replace_all: bool,
    /// Replace this line
    #[arg(long, value_name = "LINE", group = "address", requires = "new")]
    start: Option<String>,
    /// And those up to this one, inclusive
    #[arg(long, value_name = "LINE", conflicts_with_all = ["old_string", "old_file", "after", "edits", "edits_file"])]
    end: Option<String>,
    /// Insert after this line; 0 is the top
    #[arg(long, value_name = "LINE", group = "address", requires = "new")]
    after: Option<String>,
    /// The new text; an empty one deletes
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "new")]
    new_string: Option<String>,
    /// Take the new text from this file
    #[arg(long, value_name = "FILE", group = "new")]
    new_file: Option<PathBuf>,
    /// A batch: a JSON list of edits, with the keys of the edit tool
    #[arg(long, value_name = "JSON", group = "address")]
    edits: Option<String>,
    /// Take the batch from this file
    #[arg(long, value_name = "FILE", group = "address")]
    edits_file: Option<PathBuf>,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let dry_run = args.dry_run;
    let edit = match input::given(args.edits.clone(), args.edits_file.as_deref())? {
        Some(json) => batch(&json, args.path, &workspace)?,
        None => single(args, &workspace)?,
    };
    global.call(&workspace, |agent| agent.edit(edit.dry_run(dry_run)))
}

fn single(args: Args, workspace: &Workspace) -> Result<Edit> {
    let old = input::given(args.old_string, args.old_file.as_deref())?;
    let (Some(path), Some(new)) = (args.path, input::given(args.new_string, args.new_file.as_deref())?) else {
        return Err(usage("an edit needs a path and new text"));
    };
    let (edit, path) = (Edit::new(), workspace.resolve(path));
    Ok(match (old, args.start, args.end, args.after) {
        (Some(old), ..) if args.replace_all => edit.replace_all(path, old, new),
        (Some(old), ..) => edit.replace(path, old, new),
        (_, Some(start), Some(end), _) => edit.replace_lines(path, start, end, new),
        (_, Some(line), None, _) => edit.replace_line(path, line, new),
        (.., Some(line)) => edit.insert_after(path, line, new),
        _ => return Err(usage("an edit needs an address")),
    })
}

fn batch(json: &str, path: Option<PathBuf>, workspace: &Workspace) -> Result<Edit> {
    let mut items: Vec<Value> =
        serde_json::from_str(json).map_err(|cause| usage(format!("the batch is not a JSON list of edits: {cause}")))?;
    if items.is_empty() {
        return Err(usage("the batch is empty"));
    }
    for item in items.iter_mut().filter_map(Value::as_object_mut) {
        let own = item.get("path").and_then(Value::as_str).filter(|path| !path.is_empty()).map(PathBuf::from);
        if let Some(path) = own.as_ref().or(path.as_ref()).map(|path| workspace.resolve(path)) {
            let text = path.to_str().ok_or_else(|| usage(format!("a batch cannot name {path:?}: it is not UTF-8")))?;
            item.insert("path".into(), text.into());
        }
    }
    match ToolCall::parse("edit", &json!({"edits": items})).map_err(readledger_client::Error::Refused)? {
        ToolCall::Edit(edit) => Ok(edit),
        _ => bail!("the batch is not an edit"),
    }
}
