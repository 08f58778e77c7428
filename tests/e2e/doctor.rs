//! `readledger doctor`, and `service` where there is no systemd. `.ci/test-systemd` covers it under a real manager.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::rig::{Rig, is_portable, run};

/// Checks the level of one finding, and that its detail or remedy holds some text.
#[track_caller]
fn finds(rig: &Rig, name: &str, level: &str, text: &str) {
    let report = rig.cli(&["doctor", "--json"]).exits(i32::from(level == "fail")).json();
    let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
    assert!(check["level"] == level && check.to_string().contains(text), "{check}");
}

#[test]
fn a_sound_installation_passes() {
    let rig = Rig::new();
    let ran = rig.cli(&["doctor"]).exits(0).says("ok    daemon").says("ok    socket").says("ok    store");
    let (watcher, service) = if is_portable() { ("watcher", "off   launchd") } else { ("inotify", "off   units") };
    ran.says("versions").says(watcher).says(service).says("-> run `readledger setup opencode`");
}

#[test]
fn a_daemon_that_cannot_start_fails_with_the_cause() {
    let rig = Rig::new();
    fs::write(rig.places().config(), "no_such_key = 1\n").unwrap();
    finds(&rig, "daemon", "fail", "no_such_key");
}

#[test]
fn an_open_socket_folder_draws_a_warning() {
    let rig = Rig::new();
    rig.client().connect().unwrap();
    fs::set_permissions(&rig.home, Permissions::from_mode(0o755)).unwrap();
    finds(&rig, "socket", "warn", "chmod");
}

#[test]
fn each_state_of_a_harness_has_its_remedy() {
    let rig = Rig::new();
    finds(&rig, "claude-code", "off", "readledger setup claude-code");
    rig.cli(&["setup", "claude-code"]).exits(0);
    finds(&rig, "claude-code", "ok", "this project");
    fs::remove_file(rig.root.join(".claude/settings.json")).unwrap();
    finds(&rig, "claude-code", "warn", "settings.json is incomplete");

    rig.cli(&["setup", "codex"]).exits(0);
    finds(&rig, "codex", "warn", "/hooks");
    rig.save(".gemini/settings.json", "{");
    finds(&rig, "gemini", "fail", ".gemini/settings.json");
}

#[test]
fn without_a_manager_service_says_so_and_autostart_goes_on() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    for action in ["install", "uninstall"] {
        let mut command = rig.command(&["service", action]);
        run(command.env("PATH", &rig.root).env_remove("READLEDGER_HOME"), "").exits(1).says(if is_portable() {
            "no launchd"
        } else {
            "no systemd user manager"
        });
    }
    assert!(!rig.top.join(".config").exists());
    rig.cli(&["read", "f"]).exits(0).says("|one");
}

#[cfg(any(feature = "portable", target_os = "macos"))]
#[test]
fn the_launchd_agent_is_written_loaded_examined_and_removed() {
    const LAUNCHCTL: &str = r#"#!/bin/sh
case $1 in
print) [ "${2##*/}" != readledger ] || [ -e "$HOME/loaded" ] ;;
bootstrap) [ ! -e "$HOME/loaded" ] && cp "$3" "$HOME/loaded" ;;
bootout) rm "$HOME/loaded" ;;
esac
"#;
    const PARSE: &str = "import json, plistlib; print(json.dumps(plistlib.load(open('../loaded', 'rb'))))";
    let rig = Rig::new();
    rig.save("../bin/launchctl", LAUNCHCTL);
    rig.shell("chmod +x ../bin/launchctl");
    let (path, state) = (format!("{}/bin:/usr/bin:/bin", rig.top.display()), rig.top.join("<state> & more"));
    let cli = |words: &[&str]| {
        let mut command = rig.command(words);
        command.env_remove("READLEDGER_HOME").env("READLEDGER_BACKEND", "portable");
        run(command.env("PATH", &path).env("XDG_STATE_HOME", &state), "")
    };
    // `doctor` starts a daemon, which the rig does not know of.
    let doctor = || (cli(&["doctor"]), cli(&["stop"])).0;

    doctor().says("off   launchd").says("service install");
    cli(&["service", "install"]).exits(0).says("Library/LaunchAgents/readledger.plist");
    let agent = run(rig.program("python3").args(["-c", PARSE]), "").json();
    let binary = fs::canonicalize(crate::rig::BINARY).unwrap();
    assert_eq!(agent["ProgramArguments"], serde_json::json!([binary, "daemon"]));
    assert_eq!(agent["EnvironmentVariables"], serde_json::json!({"PATH": path, "XDG_STATE_HOME": state}));
    assert!(!cli(&["service", "install"]).exits(0).stdout.contains("Wrote"));
    doctor().says("ok    launchd");

    fs::remove_file(rig.top.join("loaded")).unwrap();
    doctor().says("warn  launchd").says("not loaded");
    cli(&["service", "install"]).exits(0);
    cli(&["service", "uninstall"]).exits(0).says("Removed");
    assert!(!rig.top.join("loaded").exists() && !rig.top.join("Library/LaunchAgents/readledger.plist").exists());
}
