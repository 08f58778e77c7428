//! Installs the systemd user units.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use readledger_client::{Client, Error};

use super::Global;
use crate::exit::Exit;
use crate::harness::settings::{binary, folder};
use crate::output::{self, plain};

pub(super) const SOCKET: &str = "readledger.socket";
pub(super) const SERVICE: &str = "readledger.service";
const SOCKET_UNIT: &str = include_str!("../../systemd/readledger.socket");
const SERVICE_UNIT: &str = include_str!("../../systemd/readledger.service");
/// Where the Debian package puts the binary, which is what the unit says as it is shipped, and the units.
const PACKAGED_BINARY: &str = "/usr/bin/readledger";
const PACKAGED_UNITS: &str = "/usr/lib/systemd/user";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the units, and have systemd start the daemon on demand
    Install,
    /// Stop and remove the units
    Uninstall,
}

pub fn run(args: Args, global: &Global) -> Result<Exit> {
    if let Err(cause) = find_manager() {
        bail!(
            "there is no systemd user manager here ({cause}). Nothing was changed, and nothing is needed: \
             clients start the daemon themselves"
        );
    }
    let client = global.client()?;
    let report = match args.action {
        Action::Install => install(&client)?,
        Action::Uninstall => uninstall()?,
    };
    if !global.json {
        output::line(&report.join("\n"))?;
    }
    global.done()
}

fn install(client: &Client) -> Result<Vec<String>> {
    ensure!(
        client.places().home().is_none(),
        "the service is for the default socket, and READLEDGER_HOME names another; unset it, or rely on autostart"
    );
    let folder = unit_folder()?;
    let mut report = Vec::new();
    for (name, text) in [(SOCKET, SOCKET_UNIT.to_owned()), (SERVICE, service_unit(&binary()?)?)] {
        let path = folder.join(name);
        // A copy of the package's own unit would hide its upgrades.
        let current = fs::read_to_string(&path).or_else(|_| fs::read_to_string(Path::new(PACKAGED_UNITS).join(name)));
        if current.is_ok_and(|current| current == text) {
            continue;
        }
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&path, text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        report.push(format!("Wrote {}", plain(path.display())));
    }
    systemctl(&["daemon-reload"])?;
    if !report.is_empty() || systemctl(&["is-active", SOCKET]).is_err() {
        // Whichever daemon runs saves its ledgers and makes way.
        match client.stop() {
            Ok(()) | Err(Error::NotRunning { .. }) => {}
            Err(error) => return Err(error).context("cannot stop the daemon that is running"),
        }
    }
    systemctl(&["enable", "--now", SOCKET])?;
    report.push(format!("{SOCKET} is listening; the first request starts the daemon."));
    Ok(report)
}

fn uninstall() -> Result<Vec<String>> {
    let mut report = Vec::new();
    if is_installed()? {
        systemctl(&["stop", SOCKET, SERVICE])?;
        systemctl(&["disable", SOCKET])?;
    }
    for path in [SOCKET, SERVICE].map(|name| unit_folder().map(|folder| folder.join(name))) {
        let path = path?;
        match fs::remove_file(&path) {
            Ok(()) => report.push(format!("Removed {}", plain(path.display()))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).with_context(|| format!("cannot remove {}", path.display())),
        }
    }
    systemctl(&["daemon-reload"])?;
    report.push("The service is off; clients start the daemon when they need it.".to_owned());
    Ok(report)
}

/// The unit for this binary. It carries the XDG folders that are set, which the manager's environment may lack.
fn service_unit(binary: &str) -> Result<String> {
    ensure!(
        !binary.contains(|c: char| c.is_control() || matches!(c, '"' | '\'' | '\\')),
        "systemd cannot run a program whose path has quotes, backslashes or control characters: {binary}"
    );
    let mut start = String::new();
    for variable in ["XDG_STATE_HOME", "XDG_CONFIG_HOME"] {
        if let Some(value) = env::var(variable).ok().filter(|value| !value.is_empty()) {
            start += &format!("Environment={}\n", word(&format!("{variable}={value}")));
        }
    }
    start += &format!("ExecStart={}", word(binary));
    Ok(SERVICE_UNIT.replace(&format!("ExecStart={PACKAGED_BINARY}"), &start))
}

/// Text as one word of a unit file.
fn word(text: &str) -> String {
    let escaped = text.replace('%', "%%").replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    if text.contains([' ', '\t', '\'']) { format!("\"{escaped}\"") } else { escaped }
}

fn unit_folder() -> Result<PathBuf> {
    Ok(folder("XDG_CONFIG_HOME", ".config")?.join("systemd/user"))
}

/// Fails with the reason why no user manager answers.
pub(super) fn find_manager() -> Result<()> {
    systemctl(&["show", "--property=Version"]).map(drop)
}

pub(super) fn is_installed() -> Result<bool> {
    Ok(property(SOCKET, "LoadState")? != "not-found")
}

pub(super) fn property(unit: &str, name: &str) -> Result<String> {
    systemctl(&["show", "--value", "--property", name, unit])
}

fn systemctl(arguments: &[&str]) -> Result<String> {
    let output = Command::new("systemctl").arg("--user").args(arguments).stdin(Stdio::null()).output();
    let output = output.context("cannot run systemctl")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "systemctl --user {}: {}", arguments[0], said.trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unit_names_the_binary_in_systemds_quoting() {
        assert!(
            service_unit("/opt/my tools/100%/rl").unwrap().contains("\nExecStart=\"/opt/my tools/100%%/rl\" daemon\n")
        );
        assert!(service_unit("/opt/a\nb").is_err());
    }
}
