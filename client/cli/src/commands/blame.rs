use std::path::PathBuf;

use anyhow::Result;
use readledger_client::notice::Author;
use readledger_client::work::BlamedLine;

use super::{Global, selection};
use crate::exit::Exit;
use crate::output::{self, DIM, paint, plain, style_of};

#[derive(clap::Args)]
pub struct Args {
    /// The file
    path: PathBuf,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let blamed = global.client_in(&workspace)?.blame(global.scope(&workspace, &[]), workspace.resolve(args.path))?;
    if global.json {
        output::json(&blamed.lines)?;
    } else if !blamed.lines.is_empty() {
        output::line(&describe(&blamed.lines).join("\n"))?;
    }
    selection::note(&blamed.remarks);
    Ok(Exit::Done)
}

fn describe(lines: &[BlamedLine]) -> Vec<String> {
    let width = lines.iter().map(|line| name(line).chars().count()).max().unwrap_or(0);
    let digits = lines.len().to_string().len();
    let describe = |line: &BlamedLine| {
        let who = paint(line.by.as_ref().map_or(DIM, style_of), format!("{:width$}", name(line)));
        format!("{who} {} {}", paint(DIM, format!("{:digits$}", line.number)), plain(&line.text))
    };
    lines.iter().map(describe).collect()
}

fn name(line: &BlamedLine) -> &str {
    match &line.by {
        Some(Author::Agent(name)) => name,
        Some(_) => "(outside)",
        None => "",
    }
}
