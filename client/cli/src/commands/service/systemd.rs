//! The systemd user units.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use readledger_client::Client;

use super::Manager;
use crate::harness::settings::{binary, folder};

pub const SOCKET: &str = "readledger.socket";
pub const SERVICE: &str = "readledger.service";
const SOCKET_UNIT: &str = include_str!("../../../systemd/readledger.socket");
const SERVICE_UNIT: &str = include_str!("../../../systemd/readledger.service");
/// Where the Debian package puts the binary, which is what the unit says as it is shipped, and the units.
const PACKAGED_BINARY: &str = "/usr/bin/readledger";
const PACKAGED_UNITS: &str = "/usr/lib/systemd/user";

pub struct Systemd;

impl Manager for Systemd {
    fn name(&self) -> &'static str {
        "systemd user manager"
    }

    fn find(&self) -> Result<()> {
        systemctl(&["show", "--property=Version"]).map(drop)
    }

    fn install(&self, client: &Client) -> Result<Vec<String>> {
        let mut report = Vec::new();
        for (name, text) in [(SOCKET, SOCKET_UNIT.to_owned()), (SERVICE, service_unit(&binary()?)?)] {
            let (path, packaged) = (unit_folder()?.join(name), Path::new(PACKAGED_UNITS).join(name));
            // A copy of the package's own unit would hide its upgrades.
            let current = fs::read_to_string(&path).or_else(|_| fs::read_to_string(packaged));
            if !current.is_ok_and(|current| current == text) {
                report.push(super::write(&path, &text)?);
            }
        }
        systemctl(&["daemon-reload"])?;
        if !report.is_empty() || systemctl(&["is-active", SOCKET]).is_err() {
            super::stop_daemon(client)?;
        }
        systemctl(&["enable", "--now", SOCKET])?;
        report.push(format!("{SOCKET} is listening; the first request starts the daemon."));
        Ok(report)
    }

    fn uninstall(&self) -> Result<Vec<String>> {
        let mut report = Vec::new();
        if is_installed()? {
            systemctl(&["stop", SOCKET, SERVICE])?;
            systemctl(&["disable", SOCKET])?;
        }
        for name in [SOCKET, SERVICE] {
            report.extend(super::remove(&unit_folder()?.join(name))?);
        }
        systemctl(&["daemon-reload"])?;
        Ok(report)
    }
}

fn service_unit(binary: &str) -> Result<String> {
    ensure!(
        !binary.contains(|c: char| c.is_control() || matches!(c, '"' | '\'' | '\\')),
        "systemd cannot run a program whose path has quotes, backslashes or control characters: {binary}"
    );
    let mut start = String::new();
    for (name, value) in super::xdg_variables() {
        start += &format!("Environment={}\n", word(&format!("{name}={value}")));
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

pub fn is_installed() -> Result<bool> {
    Ok(property(SOCKET, "LoadState")? != "not-found")
}

pub fn property(unit: &str, name: &str) -> Result<String> {
    systemctl(&["show", "--value", "--property", name, unit])
}

fn systemctl(arguments: &[&str]) -> Result<String> {
    super::ask("systemctl", &[&["--user"], arguments].concat())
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
