//! The launchd agent, which starts the daemon at login and again after a crash.

use std::env;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use readledger_client::{Client, Places};

use super::Manager;
use crate::harness::settings::binary;

const LABEL: &str = "readledger";

pub struct Launchd;

impl Manager for Launchd {
    fn name(&self) -> &'static str {
        "launchd login session"
    }

    fn find(&self) -> Result<()> {
        launchctl(&["print", &domain()]).map(drop)
    }

    fn install(&self, client: &Client) -> Result<Vec<String>> {
        let (path, text, state) = (file()?, property_list(client.places())?, client.places().state());
        let mut report = Vec::new();
        if !fs::read_to_string(&path).is_ok_and(|current| current == text) {
            report.push(super::write(&path, &text)?);
        }
        if !report.is_empty() || !is_loaded() {
            // launchd opens the log before the daemon could make its folder.
            let made = DirBuilder::new().recursive(true).mode(0o700).create(state);
            made.with_context(|| format!("cannot make {}", state.display()))?;
            super::stop_daemon(client)?;
            unload()?;
            launchctl(&["bootstrap", &domain(), &path.to_string_lossy()])?;
        }
        report.push(format!("The agent {LABEL} is loaded; it starts the daemon at each login."));
        Ok(report)
    }

    fn uninstall(&self) -> Result<Vec<String>> {
        unload()?;
        Ok(Vec::from_iter(super::remove(&file()?)?))
    }
}

pub fn file() -> Result<PathBuf> {
    Ok(env::home_dir().context("there is no home folder")?.join(format!("Library/LaunchAgents/{LABEL}.plist")))
}

pub fn is_loaded() -> bool {
    launchctl(&["print", &format!("{}/{LABEL}", domain())]).is_ok()
}

/// Whether an agent's file runs this binary.
pub fn runs_this_binary(text: &str) -> Result<bool> {
    Ok(text.contains(&string(&binary()?)?))
}

fn unload() -> Result<()> {
    if is_loaded() {
        launchctl(&["bootout", &format!("{}/{LABEL}", domain())])?;
    }
    Ok(())
}

/// Only a crash brings a restart. A daemon that finds another running, or a bad config, would otherwise be started
/// every ten seconds. Without `Interactive`, launchd throttles its disk and processor.
fn property_list(places: &Places) -> Result<String> {
    // launchd's own PATH would miss a git from Homebrew.
    let path = env::var("PATH").ok().map(|path| ("PATH", path));
    let mut environment = String::new();
    for (name, value) in super::xdg_variables().chain(path) {
        environment += &format!("\n    <key>{name}</key>{}", string(&value)?);
    }
    let (binary, log) = (string(&binary()?)?, string(&places.state().join("daemon.log").to_string_lossy())?);
    Ok(format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key><array>{binary}<string>daemon</string></array>
  <key>EnvironmentVariables</key>
  <dict>{environment}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    ))
}

fn string(text: &str) -> Result<String> {
    ensure!(!text.contains(char::is_control), "a launchd agent cannot hold control characters: {text:?}");
    Ok(format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")))
}

fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn launchctl(arguments: &[&str]) -> Result<String> {
    super::ask("launchctl", arguments)
}
