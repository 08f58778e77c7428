//! Puts the daemon under the system's service manager, or takes it out again.

pub(super) mod launchd;
pub(super) mod systemd;

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use readledger_client::{Client, Error};

use super::Global;
use crate::exit::Exit;
use crate::output::{self, plain};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Have systemd start the daemon on demand, or launchd at login
    Install,
    /// Stop the service and remove its files
    Uninstall,
}

/// What each system's manager is asked to do. Both actions return the lines of their report.
pub(super) trait Manager {
    /// As in "there is no ...".
    fn name(&self) -> &'static str;

    /// Fails with the reason why it does not answer.
    fn find(&self) -> Result<()>;

    fn install(&self, client: &Client) -> Result<Vec<String>>;

    fn uninstall(&self) -> Result<Vec<String>>;
}

pub(super) fn manager() -> &'static dyn Manager {
    if readledger_daemon::is_portable() { &launchd::Launchd } else { &systemd::Systemd }
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    let manager = manager();
    if let Err(cause) = manager.find() {
        bail!(
            "there is no {} here ({cause}). Nothing was changed, and nothing is needed: \
             clients start the daemon themselves",
            manager.name()
        );
    }
    let client = global.client()?;
    let report = match args.action {
        Action::Install if client.places().home().is_some() => bail!(
            "the service is for the default socket, and READLEDGER_HOME names another; unset it, or rely on autostart"
        ),
        Action::Install => manager.install(&client)?,
        Action::Uninstall => {
            let mut report = manager.uninstall()?;
            report.push("The service is off; clients start the daemon when they need it.".to_owned());
            report
        }
    };
    if !global.json {
        output::line(&report.join("\n"))?;
    }
    global.done()
}

/// The XDG folders that are set, which the manager's environment may lack.
fn xdg_variables() -> impl Iterator<Item = (&'static str, String)> {
    let set = |name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?));
    ["XDG_STATE_HOME", "XDG_CONFIG_HOME"].into_iter().filter_map(set)
}

/// Writes a file and its folders, and says so.
fn write(path: &Path, text: &str) -> Result<String> {
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(format!("Wrote {}", plain(path.display())))
}

/// Removes a file, and says so if there was one.
fn remove(path: &Path) -> Result<Option<String>> {
    match fs::remove_file(path) {
        Ok(()) => Ok(Some(format!("Removed {}", plain(path.display())))),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot remove {}", path.display())),
    }
}

/// Whichever daemon runs saves its ledgers and makes way.
fn stop_daemon(client: &Client) -> Result<()> {
    match client.stop() {
        Ok(()) | Err(Error::NotRunning { .. }) => Ok(()),
        Err(error) => Err(error).context("cannot stop the daemon that is running"),
    }
}

/// What a manager's own program prints.
fn ask(program: &str, arguments: &[&str]) -> Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.with_context(|| format!("cannot run {program}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} {}: {}", arguments[..2].join(" "), said.trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
