//! A command for each tool, made from the tool's table.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, value_parser};
use readledger_client::Error;
use readledger_client::tools::ToolCall;
use readledger_client::tools::command_line::{Argument, FileFlag, Given, Kind, Table, tables};
use serde_json::{Map, Value};

use super::Global;
use crate::exit::{Exit, usage};
use crate::input;

/// A tool, and the flags that it was given.
pub struct Args {
    table: &'static Table<ToolCall>,
    matches: ArgMatches,
}

impl Args {
    pub fn is_about_work(&self) -> bool {
        self.table.heading.name == "work"
    }
}

pub fn run(Args { table, matches }: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let (mut values, mut paths) = (Map::new(), Vec::new());
    for argument in &table.arguments {
        if matches!(argument.kind, Kind::Path | Kind::Paths) {
            let typed = matches.get_many::<PathBuf>(argument.name).into_iter().flatten();
            paths.extend(typed.map(|path| (argument.name, path.clone())));
        } else {
            values.insert(argument.name.into(), value(argument, &matches)?);
        }
    }
    let mut given = Given::from_flags(values, paths, workspace.current_folder());
    let call = table.parse(&mut given).map_err(|refusal| match refusal.item {
        Some(_) => Error::Refused(refusal).into(),
        None => usage(refusal.message),
    })?;
    global.call(&workspace, call, given.note())
}

/// What a flag says, as a model would send it.
fn value(argument: &Argument, matches: &ArgMatches) -> Result<Value> {
    let name = argument.name;
    Ok(match argument.kind {
        Kind::Switch => matches.get_flag(name).into(),
        Kind::Number => matches.get_one::<u32>(name).copied().into(),
        Kind::Numbers => matches.get_many::<u32>(name).into_iter().flatten().copied().collect(),
        Kind::Items(_) => text(argument, matches)?.map(|json| batch(&json)).transpose()?.into(),
        _ => text(argument, matches)?.into(),
    })
}

fn text(argument: &Argument, matches: &ArgMatches) -> Result<Option<String>> {
    let text = matches.get_one::<String>(argument.name).cloned();
    let Some(file_flag) = argument.flag.file else { return Ok(text) };
    let file = matches.get_one::<PathBuf>(file_id(file_flag)).map(PathBuf::as_path);
    if argument.required {
        input::given_or_piped(text, file, &format!("a file or --{}", long(argument))).map(Some)
    } else {
        input::given(text, file)
    }
}

fn batch(json: &str) -> Result<Vec<Value>> {
    let json = json.trim_start_matches('\u{feff}');
    let items: Vec<Value> = serde_json::from_str(json).map_err(|cause| {
        let line = json.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
        let from = line.floor_char_boundary(cause.column().saturating_sub(20));
        let near: String = line[from..].trim().chars().take(40).collect();
        let place = if json.trim().is_empty() { "it is empty".into() } else { format!("{cause}, near `{near}`") };
        usage(format!("the batch is not a JSON list of edits: {place}"))
    })?;
    if items.is_empty() {
        return Err(usage("the batch is empty"));
    }
    Ok(items)
}

fn command(table: &Table<ToolCall>) -> Command {
    let mut command = Command::new(table.heading.name).about(table.heading.about);
    if !table.heading.footnote.is_empty() {
        command = command.after_help(table.heading.footnote);
    }
    for argument in &table.arguments {
        let flags = [flag(argument)].into_iter().chain(argument.flag.file.map(|file| file_flag(argument, file)));
        let Some(group) = argument.flag.group else {
            command = command.args(flags);
            continue;
        };
        if command.get_groups().all(|known| known.get_id() != group) {
            command = command.group(ArgGroup::new(group).required(true));
        }
        command = command.args(flags.map(|flag| flag.group(group)));
    }
    command
}

fn flag(argument: &Argument) -> Arg {
    let flag = Arg::new(argument.name).help(argument.flag.help.unwrap_or(argument.help)).short(argument.flag.short);
    let flag = match &argument.kind {
        Kind::Text | Kind::Word if argument.flag.positional => flag.value_name(placeholder(argument)),
        Kind::Text => flag.value_name("TEXT").allow_hyphen_values(true),
        Kind::Word => flag.value_name(placeholder(argument)),
        Kind::Choice(words) => flag.value_name(placeholder(argument)).value_parser(PossibleValuesParser::new(words)),
        Kind::Path => flag.value_name("PATH").value_parser(value_parser!(PathBuf)),
        Kind::Paths => flag.value_name("PATH").value_parser(value_parser!(PathBuf)).action(ArgAction::Append),
        Kind::Line => flag.value_name("LINE"),
        Kind::Number => flag.value_name("N").value_parser(value_parser!(u32)),
        Kind::Numbers => {
            flag.value_name("N,...").value_parser(value_parser!(u32)).value_delimiter(',').action(ArgAction::Append)
        }
        Kind::Switch => flag.action(ArgAction::SetTrue),
        Kind::Items(_) => flag.value_name("JSON"),
    };
    let flag = flag.required(argument.required && argument.flag.file.is_none());
    if argument.flag.positional { flag } else { flag.long(long(argument)) }
}

fn file_flag(argument: &Argument, file: FileFlag) -> Arg {
    let flag = Arg::new(file_id(file)).value_name("FILE").value_parser(value_parser!(PathBuf));
    let flag = flag.help(format!("Take --{} from this file", long(argument))).conflicts_with(argument.name);
    match file {
        FileFlag::Long(name) => flag.long(name),
        FileFlag::Positional => flag,
    }
}

fn file_id(file: FileFlag) -> &'static str {
    match file {
        FileFlag::Long(name) => name,
        FileFlag::Positional => "file",
    }
}

// clap wants its names to last as long as the program, which is short.
fn long(argument: &Argument) -> &'static str {
    argument.name.replace('_', "-").leak()
}

fn placeholder(argument: &Argument) -> &'static str {
    argument.name.to_uppercase().leak()
}

fn find(name: &str) -> Option<&'static Table<ToolCall>> {
    tables().iter().find(|table| table.heading.name == name)
}

impl clap::Subcommand for Args {
    fn augment_subcommands(program: Command) -> Command {
        program.subcommands(tables().iter().map(command))
    }

    fn augment_subcommands_for_update(program: Command) -> Command {
        Self::augment_subcommands(program)
    }

    fn has_subcommand(name: &str) -> bool {
        find(name).is_some()
    }
}

impl clap::FromArgMatches for Args {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let found = matches.subcommand().and_then(|(name, inner)| Some((find(name)?, inner.clone())));
        let (table, matches) = found.ok_or_else(|| clap::Error::new(ErrorKind::InvalidSubcommand))?;
        Ok(Self { table, matches })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|args| *self = args)
    }
}
