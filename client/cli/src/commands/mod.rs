//! The command line, with a file for each command, and one for all the tools.

mod adopt;
mod blame;
mod check;
mod commit;
mod completions;
mod daemon;
mod diff;
mod doctor;
mod forget;
mod fork;
mod global;
mod help;
mod hook;
mod log;
mod man;
mod mcp;
mod observe;
mod pull;
mod reapply;
mod restore;
mod revert;
mod reworked;
mod run;
mod selection;
mod service;
mod setup;
mod shell;
mod status;
mod stop;
mod tool;
mod vet;
mod watch;
mod whose;
mod wrote;

use anyhow::Result;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use global::Global;

use crate::exit::Exit;
use crate::git::publish;

/// Keeps what coding agents know of files coherent with the disk
#[derive(Parser)]
#[command(name = "readledger", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

impl Cli {
    /// The parser, with its help.
    pub fn described() -> clap::Command {
        help::describe(Self::command())
    }

    pub fn from_command_line() -> Self {
        let matches = Self::described().get_matches();
        let mut cli = Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
        if let Some((name, inner)) = matches.subcommand() {
            cli.global.deny.extend(inner.get_many(global::DENY).into_iter().flatten().cloned());
            // The variable is set for a whole shell, and so says nothing of this command.
            cli.global.is_agent_typed = matches.value_source("agent") == Some(ValueSource::CommandLine);
            if cli.global.is_agent_typed && !help::obeys(name, "agent") {
                let message = format!("`{name}` does not act for one agent, so it takes no --agent\n");
                clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
            }
        }
        cli
    }

    /// Runs the command, once it is clear which agent it means.
    pub fn run(command: Command, global: &mut Global) -> Result<Exit> {
        let is_about_work = match &command {
            Command::Diff(_) | Command::Run(_) | Command::Commit(_) | Command::Adopt(_) => true,
            Command::Tool(args) => args.is_about_work(),
            Command::Status | Command::Log(_) => global.agent_filter().is_some(),
            _ => false,
        };
        if is_about_work {
            global.agent = whose::acting(global.agent_name(), global)?;
        } else if matches!(command, Command::Tool(_))
            && !global.is_agent_typed
            && let Some(name) = whose::in_shell(global)?
        {
            (global.agent, global.is_in_agents_shell) = (Some(name), true);
        }
        command.run(global)
    }
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Tool(tool::Args),
    /// Report that the harness's own tool showed lines of a file
    Observe(observe::Args),
    /// Say whether the agent's copy of a file is current
    Check(check::Args),
    /// Ask whether the harness's own tool would replace something that the agent has not seen
    Vet(vet::Args),
    /// Report that the harness's own tool changed a file for the agent
    Wrote(wrote::Args),
    /// Report that a shell command is about to run for the agent
    #[command(name = "open-command")]
    Open(shell::OpenArgs),
    /// Report that it has ended, which makes what it wrote the agent's work
    #[command(name = "close-command")]
    Close(shell::CloseArgs),
    /// Start an agent with a copy of another's context
    Fork(fork::Args),
    /// Replace the agent's context with what a transcript showed
    Restore(restore::Args),
    /// Report that text has left the agent's context
    Forget(forget::Args),
    /// Show the daemon, its workspaces, and each agent's work
    Status,
    /// Follow who changes what, live
    Watch,
    /// Show who changed what, with diffs
    Log(log::Args),
    /// Show who wrote each uncommitted line of a file
    Blame(blame::Args),
    /// Print one agent's work as a patch against HEAD
    Diff(diff::Args),
    /// Run a command on HEAD plus one agent's work
    Run(run::Args),
    /// Commit one agent's work, and nobody else's
    Commit(commit::Args),
    /// Bring in the upstream's commits, under everybody's work
    Pull(pull::Args),
    /// The last step of `commit` and `pull`
    #[command(name = publish::COMMAND, hide = true)]
    PublishCommit(publish::Worktree),
    /// Make changes on offer, outside changes or another agent's work one agent's own
    Adopt(adopt::Args),
    /// Take back one agent's work
    Revert(revert::Args),
    /// Bring back everyone's overwritten work
    Reapply(reapply::Args),
    /// Serve the tools over MCP, on standard input and output
    Mcp,
    /// Register the MCP server and the hooks with an agent harness
    Setup(setup::Args),
    /// Handle one event of a harness, given as JSON on standard input
    Hook(hook::Args),
    /// Install or remove the systemd units or the launchd agent
    Service(service::Args),
    /// Check the installation, and say how to mend it
    Doctor,
    /// Run the daemon in the foreground
    Daemon(daemon::Args),
    /// Stop the daemon
    Stop,
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Write the man pages to a folder
    #[command(hide = true)]
    Man(man::Args),
}

impl Command {
    fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Tool(args) => tool::run(args, global),
            Self::Observe(args) => observe::run(args, global),
            Self::Check(args) => check::run(args, global),
            Self::Vet(args) => vet::run(args, global),
            Self::Wrote(args) => wrote::run(args, global),
            Self::Open(args) => shell::open(args, global),
            Self::Close(args) => shell::close(args, global),
            Self::Fork(args) => fork::run(args, global),
            Self::Restore(args) => restore::run(args, global),
            Self::Forget(args) => forget::run(args, global),
            Self::Status => status::run(global),
            Self::Watch => watch::run(global),
            Self::Log(args) => log::run(args, global),
            Self::Blame(args) => blame::run(args, global),
            Self::Diff(args) => diff::run(args, global),
            Self::Run(args) => run::run(args, global),
            Self::Commit(args) => commit::run(args, global),
            Self::Pull(args) => pull::run(args, global),
            Self::PublishCommit(checkout) => publish::serve(&checkout, &global.client()?).map(|()| Exit::Done),
            Self::Adopt(args) => adopt::run(args, global),
            Self::Revert(args) => revert::run(args, global),
            Self::Reapply(args) => reapply::run(args, global),
            Self::Mcp => mcp::run(global),
            Self::Setup(args) => setup::run(args, global),
            Self::Hook(args) => Ok(hook::run(args, global)),
            Self::Service(args) => service::run(args, global),
            Self::Doctor => doctor::run(global),
            Self::Daemon(args) => daemon::run(args),
            Self::Stop => stop::run(global),
            Self::Completions(args) => completions::run(args),
            Self::Man(args) => man::run(args),
        }
    }
}

#[test]
fn the_command_line_is_consistent() {
    Cli::described().debug_assert();
}
