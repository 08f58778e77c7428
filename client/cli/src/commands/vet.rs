use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use readledger_client::tools::command_line::FromReply;
use readledger_client::{Replace, Vet};

use super::Global;
use super::global::Answer;
use crate::exit::{Exit, usage};
use crate::input;

const OUTCOME: &str = "\
Exit code 0 and no text: run the tool, and then `wrote`. Exit code 1: give the model the text in its place.
A FILE of `-` is standard input.";

#[derive(clap::Args)]
#[command(after_help = OUTCOME)]
#[command(group = ArgGroup::new("change").required(true))]
#[command(group = ArgGroup::new("old").requires("new"))]
#[command(group = ArgGroup::new("new").requires("old"))]
pub struct Args {
    /// The file
    #[arg(required_unless_present = "patch_file", conflicts_with = "patch_file")]
    path: Option<PathBuf>,
    /// The tool would replace this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, groups = ["change", "old"])]
    old_string: Option<String>,
    /// It would replace the text in this file
    #[arg(long, value_name = "FILE", groups = ["change", "old"])]
    old_file: Option<PathBuf>,
    /// With this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "new")]
    new_string: Option<String>,
    /// With the text in this file
    #[arg(long, value_name = "FILE", group = "new")]
    new_file: Option<PathBuf>,
    /// At every match
    #[arg(long, requires = "old")]
    replace_all: bool,
    /// It would make this the file's whole text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, group = "change")]
    content: Option<String>,
    /// Take the whole text from this file
    #[arg(long, value_name = "FILE", group = "change")]
    content_file: Option<PathBuf>,
    /// It would apply the `*** Begin Patch` patch in this file
    #[arg(long, value_name = "FILE", group = "change")]
    patch_file: Option<PathBuf>,
    /// The tool settles for text that is only like the old text
    #[arg(long)]
    loose: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let old = input::given(args.old_string, args.old_file.as_deref())?;
    let new = input::given(args.new_string, args.new_file.as_deref())?;
    let content = input::given(args.content, args.content_file.as_deref())?;
    let vet = match (args.path, old.zip(new), content, args.patch_file) {
        (Some(path), Some((old, new)), ..) => Vet::edit(path, [Replace::new(old, new).all(args.replace_all)]),
        (Some(path), _, Some(content), _) => Vet::write(path, content),
        (.., Some(file)) => Vet::patch(input::read(&file)?),
        _ => return Err(usage("say what the tool would change")),
    };
    let vet = vet.folder(workspace.resolve("")).loose(args.loose);
    global.deliver(&workspace, |agent| {
        let reply = agent.vet(vet)?;
        let may_go_ahead = reply.outcome.is_ok();
        let mut answer = Answer::from_reply(reply);
        if may_go_ahead {
            answer.text.clear();
        }
        Ok(answer)
    })
}
