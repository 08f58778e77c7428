//! Checks each part of the installation, and gives a remedy for what is amiss.

use std::fmt::Display;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use clap::ValueEnum;
use readledger_client::oversight::{Status, StoreStatus};
use readledger_client::{Autostart, DaemonInfo, Error, Places, Release};
use serde::Serialize;
use serde_json::json;

use super::Global;
use super::service::systemd::{self, SERVICE, SOCKET};
use super::service::{self, launchd};
use crate::exit::Exit;
use crate::harness::settings::{self, Goal, Owner};
use crate::harness::{Harness, codex};
use crate::output::{self, DIM, GREEN, RED, YELLOW, paint, plain};

const INSTALL: &str = "run `readledger service install`";
const RAISE_WATCHES: &str = "raise fs.inotify.max_user_watches and fs.inotify.max_user_instances with sysctl, then \
    run `readledger stop`";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    /// An optional part that is not in use.
    Off,
    /// Works, but not as well as it could.
    Warn,
    Fail,
}

#[derive(Serialize)]
struct Finding {
    level: Level,
    detail: String,
    remedy: Option<String>,
}

impl Level {
    fn with(self, detail: impl Display, remedy: impl Display) -> Finding {
        Finding { level: self, detail: format!("{detail:#}"), remedy: Some(remedy.to_string()) }
    }
}

fn ok(detail: impl Display) -> Finding {
    Finding { level: Level::Ok, detail: detail.to_string(), remedy: None }
}

#[derive(Serialize)]
struct Check {
    name: String,
    #[serde(flatten)]
    finding: Finding,
}

pub fn run(global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    // A daemon that runs is examined as it is. Otherwise the test of the installation is whether one starts.
    let client = global.client_builder().autostart(Autostart::Off).build()?;
    let connected = match client.connect() {
        Err(Error::NotRunning { .. }) => global.client()?.connect(),
        connected => connected,
    };
    let reached = connected.and_then(|info| Ok((info, client.status()?)));
    let (info, status) = reached.as_ref().ok().map(|(info, status)| (info, status)).unzip();

    let mut checks = Vec::new();
    let mut check = |name: &str, finding| checks.push(Check { name: name.to_owned(), finding });
    check("daemon", daemon(reached.as_ref().map(|(info, _)| info), client.places()));
    check("versions", versions(info)?);
    check("git", git());
    if let Some((info, status)) = info.zip(status) {
        check("socket", socket(&info.socket));
        check("store", store(&status.store));
    }
    if readledger_daemon::is_portable() {
        check("watcher", fs_events(status));
        check("launchd", service(client.places(), launchd_agent, "see `launchctl print gui/$(id -u)/readledger`"));
    } else {
        check("inotify", inotify(status, workspace.root()));
        check("units", service(client.places(), units, "see `systemctl --user status readledger.socket`"));
    }
    for &harness in Harness::value_variants() {
        let unreadable =
            |error| Level::Fail.with(error, format!("mend the file, then run `readledger setup {harness}`"));
        check(&harness.to_string(), set_up(harness, workspace.root()).unwrap_or_else(unreadable));
    }

    let healthy = checks.iter().all(|check| check.finding.level != Level::Fail);
    if global.json {
        output::json(&json!({"ok": healthy, "checks": checks}))?;
    } else {
        output::line(&checks.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    }
    Ok(if healthy { Exit::Done } else { Exit::Refused })
}

fn describe(Check { name, finding }: &Check) -> String {
    let level = match finding.level {
        Level::Ok => paint(GREEN, "ok  "),
        Level::Off => paint(DIM, "off "),
        Level::Warn => paint(YELLOW, "warn"),
        Level::Fail => paint(RED, "fail"),
    };
    let remedy = finding.remedy.as_ref().map(|remedy| format!("\n{:19}-> {}", "", plain(remedy)));
    let detail = finding.detail.split_whitespace().collect::<Vec<_>>().join(" ");
    format!("{level}  {name:<11}  {}{}", plain(detail), remedy.unwrap_or_default())
}

fn daemon(reached: Result<&DaemonInfo, &Error>, places: &Places) -> Finding {
    let error = match reached {
        Ok(info) => return ok(format!("process {} answers", info.pid)),
        Err(error) => error,
    };
    let remedy = match error {
        Error::Incompatible { .. } => "run `readledger stop`; the next request starts this release".to_owned(),
        Error::Silent { .. } => "resume or kill the `readledger daemon` process".to_owned(),
        Error::Socket { .. } => "remove what is in the socket's place, or set READLEDGER_HOME to another folder".into(),
        _ => format!(
            "check that {} is writable and {} is valid; `readledger daemon` shows its log",
            places.state().display(),
            places.config().display()
        ),
    };
    Level::Fail.with(error, remedy)
}

fn versions(daemon: Option<&DaemonInfo>) -> Result<Finding> {
    let (this, binary) = (Release::THIS, settings::binary()?);
    let other = settings::find_program("readledger").filter(|found| found != Path::new(&binary));
    Ok(match (daemon.map(|info| info.release).filter(|release| *release != this), other) {
        (Some(theirs), _) if theirs < this => {
            Level::Warn.with(format!("this is {this} and the daemon is {theirs}"), "run `readledger stop`")
        }
        (Some(theirs), _) => {
            Level::Warn.with(format!("this is {this} and the daemon is {theirs}"), format!("upgrade {binary}"))
        }
        (None, Some(other)) => Level::Warn.with(
            format!("this is {binary}, and PATH leads to {}", other.display()),
            "remove the copy that you do not use",
        ),
        (None, None) => ok(format!("{this} at {binary}")),
    })
}

fn git() -> Finding {
    match readledger_git::require_version() {
        Ok(version) => ok(version),
        Err(error @ readledger_git::Error::TooOld(_)) => Level::Fail.with(error, "install a later git"),
        Err(error) => Level::Warn.with(error, "install git, without which work cannot be committed or run"),
    }
}

fn socket(socket: &Path) -> Finding {
    let is_open = |path: &&Path| fs::metadata(path).is_ok_and(|found| found.permissions().mode() & 0o077 != 0);
    match socket.ancestors().take(2).find(is_open).map(Path::display) {
        Some(path) => Level::Warn.with(format!("other users have access to {path}"), format!("chmod go-rwx {path}")),
        None => ok(socket.display()),
    }
}

fn store(store: &StoreStatus) -> Finding {
    match (&store.degraded, &store.warning) {
        (Some(cause), _) => Level::Warn.with(
            format!("ledgers are kept in memory only: {cause}"),
            format!("make sure that this release can write {}, then run `readledger stop`", store.path),
        ),
        (None, Some(warning)) => {
            Level::Warn.with(warning, "agents read their files again; `readledger stop` clears this")
        }
        (None, None) => ok(&store.path),
    }
}

fn inotify(status: Option<&Status>, root: &Path) -> Finding {
    /// Editors and build tools draw on the same allowance.
    const COMFORTABLE_WATCHES: u64 = 16_384;
    let limit = |name| fs::read_to_string(format!("/proc/sys/fs/inotify/{name}")).ok()?.trim().parse::<u64>().ok();
    let (Some(watches), Some(instances)) = (limit("max_user_watches"), limit("max_user_instances")) else {
        return Level::Warn.with("its limits cannot be read", "without inotify, notices come later; edits are as safe");
    };
    let used = status.map_or(0, |status| u64::from(status.watcher.watches));
    let usage = format!("{used} of {watches} watches in use; the limit on instances is {instances}");
    let here = status.and_then(|status| status.workspaces.iter().find(|workspace| workspace.root.as_path() == root));
    if let Some(cause) = status.and_then(|status| status.watcher.degraded.as_ref()) {
        Level::Warn.with(format!("{cause}; {usage}"), RAISE_WATCHES)
    } else if let Some(cause) = here.and_then(|workspace| workspace.degraded.as_ref()) {
        Level::Warn.with(format!("in this workspace, {cause}"), "edits are as safe; a local disk gives earlier notices")
    } else if watches < COMFORTABLE_WATCHES.max(2 * used) {
        Level::Warn.with(usage, RAISE_WATCHES)
    } else {
        ok(usage)
    }
}

fn fs_events(status: Option<&Status>) -> Finding {
    match status.and_then(|status| status.watcher.degraded.as_ref()) {
        Some(cause) => {
            Level::Warn.with(cause, "edits are as safe; a project folder on a local disk gives earlier notices")
        }
        None => ok("the portable back end, which compares stamps and has no leases"),
    }
}

/// What `examine` finds of an installed service, if there can be one.
fn service(places: &Places, examine: fn() -> Result<Option<Finding>>, remedy: &str) -> Finding {
    let off = |why: &str| Finding { level: Level::Off, ..ok(format!("{why}; clients start the daemon themselves")) };
    if places.home().is_some() {
        return off("READLEDGER_HOME is set");
    }
    if service::manager().find().is_err() {
        return off(&format!("there is no {}", service::manager().name()));
    }
    match examine() {
        Ok(Some(finding)) => finding,
        Ok(None) => Finding { remedy: Some(INSTALL.to_owned()), ..off("not installed") },
        Err(error) => Level::Warn.with(error, remedy),
    }
}

fn launchd_agent() -> Result<Option<Finding>> {
    let Ok(text) = fs::read_to_string(launchd::file()?) else { return Ok(None) };
    Ok(Some(if !launchd::runs_this_binary(&text)? {
        Level::Warn.with(format!("the agent runs another binary than {}", settings::binary()?), INSTALL)
    } else if !launchd::is_loaded() {
        Level::Warn.with("the agent is not loaded", INSTALL)
    } else {
        ok("the agent is loaded")
    }))
}

fn units() -> Result<Option<Finding>> {
    if !systemd::is_installed()? {
        return Ok(None);
    }
    let (state, binary) = (systemd::property(SOCKET, "ActiveState")?, settings::binary()?);
    Ok(Some(if state == "failed" || systemd::property(SERVICE, "ActiveState")? == "failed" {
        let remedy = "read `journalctl --user -u readledger`, then run `systemctl --user reset-failed 'readledger.*'`";
        Level::Fail.with("the service has failed", remedy)
    } else if !systemd::property(SERVICE, "ExecStart")?.contains(&format!("path={binary} ;")) {
        Level::Warn.with(format!("{SERVICE} runs another binary than {binary}"), INSTALL)
    } else if state != "active" {
        Level::Warn.with(format!("{SOCKET} is {state}"), INSTALL)
    } else {
        ok(format!("{SOCKET} is listening"))
    }))
}

fn set_up(harness: Harness, root: &Path) -> Result<Finding> {
    let (adapter, mut found) = (harness.adapter(), None);
    for (owner, place, flag) in [(Owner::User, "all projects", " --user"), (Owner::Project(root), "this project", "")] {
        let (files, has_own_files) =
            (adapter.settings(owner)?, adapter.has_project_settings() || matches!(owner, Owner::User));
        if !has_own_files || settings::plan(&files, Goal::Absent)?.is_empty() {
            continue;
        }
        let mut plans = Vec::new();
        for program in &settings::spellings(owner)? {
            for guard in [true, false] {
                plans.push((guard, settings::plan(&files, Goal::Run { program, guard })?));
            }
        }
        let (guard, nearest) = plans.into_iter().min_by_key(|(_, plan)| plan.len()).unwrap_or_default();
        if let Some(file) = nearest.first() {
            let path = file.path.display();
            let detail = format!("{path} is incomplete, is from an older release, or names another readledger binary");
            return Ok(Level::Warn.with(detail, format!("run `readledger setup {harness}{flag}`")));
        }
        found = found.or(Some(format!("{place}, {} guards", if guard { "with" } else { "without" })));
    }
    Ok(match found {
        Some(_) if harness == Harness::Codex && !codex::trusts_hooks()? => {
            Level::Warn.with("Codex skips the hooks, as it does not trust them yet", "trust them under /hooks in Codex")
        }
        Some(place) => ok(format!("set up for {place}")),
        None => Level::Off.with("not set up", format!("run `readledger setup {harness}`")),
    })
}
