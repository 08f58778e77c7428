use std::path::PathBuf;

use anyhow::Result;
use readledger_client::work::Adopt;

use super::{Global, whose};
use crate::exit::Exit;
use crate::git::{self, Repository};
use crate::output::{self, BOLD, paint, plain};

#[derive(clap::Args)]
#[command(
    after_help = "A change is on offer if it came while the agent's shell command ran, and the command's text does not account for it."
)]
pub struct Args {
    /// Only in these files and folders; where nothing is on offer, the outside changes there
    paths: Vec<PathBuf>,
    /// Take over this agent's work instead, and without paths its commits and branches too
    #[arg(long, value_name = "NAME")]
    from: Option<String>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    anyhow::ensure!(!global.read_only, "--read-only refuses every change of authors; leave it out");
    let (workspace, agent) = (global.workspace()?, whose::required(global)?);
    let from = args.from.map(|name| whose::completed(&name, global)).transpose()?;
    let nothing = match &from {
        Some(name) => format!("Nothing to adopt: no work of {name} stands here."),
        None if args.paths.is_empty() => "Nothing is on offer. Name a path to take the outside changes there.".into(),
        None => "Nothing to adopt: no outside change stands there.".into(),
    };
    let adopted =
        global.client()?.adopt(Adopt::new(global.scope(&workspace, &args.paths), agent).from(from.clone()))?;
    if let Some(from) = from.filter(|_| args.paths.is_empty())
        && let Some(repo) = Repository::find(workspace.root())?
    {
        git::hand_over(&repo, &from, agent)?;
    }
    if global.json {
        output::done(&adopted)?;
    } else if adopted.files.is_empty() {
        output::line(&plain(nothing))?;
    } else {
        let files: String = adopted.files.iter().map(|path| format!("\n  {path}")).collect();
        output::line(&format!("{}{files}", paint(BOLD, format!("Now the work of {agent}:"))))?;
    }
    Ok(Exit::Done)
}
