//! Clients start the daemon, find it again, and end up sharing one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, getsid};

use crate::rig::{BINARY, Process, Rig, run};

#[test]
fn status_and_stop_start_nothing() {
    let rig = Rig::new();
    rig.cli(&["status"]).exits(3).says("no daemon is running");
    rig.cli(&["stop"]).exits(3).says("no daemon is running");
    assert_eq!(fs::read_dir(&rig.home).unwrap().count(), 0);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn the_daemon_keeps_nothing_of_its_starter() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let mut shell = Command::new("sh");
    shell.args(["-c", "exec \"$0\" read f 7<f", BINARY]).current_dir(&rig.root).env("READLEDGER_HOME", &rig.home);
    run(&mut shell, "").exits(0).says("|one");

    let pid = rig.daemon_pid().unwrap();
    let process = Pid::from_raw(pid as i32).unwrap();
    assert_eq!(getsid(Some(process)).unwrap(), process);
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap(), Path::new("/"));
    assert_eq!(fs::read_link(format!("/proc/{pid}/fd/2")).unwrap(), rig.home.join("state/daemon.log"));
    assert_ne!(fs::read_link(format!("/proc/{pid}/fd/7")).ok(), Some(rig.root.join("f")));
}

#[test]
fn many_clients_at_once_share_one_daemon() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let readers = (0..12).map(|n| Process::spawn(&mut rig.command(&["read", "f", "--agent", &format!("r{n}")])));
    for reader in readers.collect::<Vec<_>>() {
        reader.finish().exits(0).says("|one");
    }
    let status = rig.cli(&["status", "--json"]).exits(0).json();
    assert_eq!(status["workspaces"][0]["agents"].as_array().unwrap().len(), 12);

    rig.cli(&["stop"]).exits(0);
    assert_eq!(rig.daemon_pid(), None);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs pidfds")]
fn stop_returns_when_the_next_daemon_can_start() {
    let rig = Rig::new();
    let mut first = rig.start_daemon();
    rig.cli(&["daemon"]).exits(1).says("already running");
    rig.cli(&["stop"]).exits(0);
    assert!(first.child.try_wait().unwrap().is_some_and(|status| status.success()));
    let second = rig.start_daemon();
    assert_eq!(rig.daemon_pid(), Some(second.child.id()));
}

#[test]
fn a_long_log_is_cut() {
    let rig = Rig::new();
    let log = rig.home.join("state/daemon.log");
    fs::create_dir(rig.home.join("state")).unwrap();
    fs::write(&log, "old\n".repeat(1 << 19)).unwrap();
    run(rig.command(&["daemon", "--detach"]).env("READLEDGER_LOG", "loud"), "").exits(0);
    assert!(fs::metadata(&log).unwrap().len() < 1 << 16);
    assert!(fs::read_to_string(&log).unwrap().contains("READLEDGER_LOG is not one of"));
}

/// The XDG places inside the rig, with this runtime folder.
fn with_xdg(rig: &Rig, runtime: &str, words: &[&str]) -> Command {
    let runtime = rig.top.join(runtime);
    fs::create_dir_all(&runtime).unwrap();
    let mut command = rig.command(words);
    command.env_remove("READLEDGER_HOME").env("XDG_RUNTIME_DIR", runtime);
    command
}

#[test]
fn clients_with_different_runtime_folders_meet() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let first = run(&mut with_xdg(&rig, "a", &["read", "f", "--agent", "ann"]), "");
    let second = run(&mut with_xdg(&rig, "b", &["read", "f", "--agent", "ann"]), "");
    let socket_exists = rig.top.join("a/readledger/socket").exists();
    run(&mut with_xdg(&rig, "b", &["stop"]), "").exits(0);

    first.exits(0).says("|one");
    second.exits(0).says("[unchanged]");
    assert!(socket_exists);
}

#[test]
fn an_installed_unit_is_asked_first_and_may_fail() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("../.config/systemd/user/readledger.socket", "[Socket]\n");
    rig.save("../bin/systemctl", "#!/bin/sh\necho \"$@\" >> \"$HOME/asked\"\nexit 1\n");
    fs::set_permissions(rig.top.join("bin/systemctl"), fs::Permissions::from_mode(0o755)).unwrap();

    let read = run(with_xdg(&rig, "run", &["read", "f"]).env("PATH", rig.top.join("bin")), "");
    let asked = fs::read_to_string(rig.top.join("asked"));
    run(with_xdg(&rig, "run", &["stop"]).env("PATH", rig.top.join("bin")), "").exits(0);

    read.exits(0).says("|one");
    assert_eq!(asked.unwrap(), "--user start readledger.socket\n");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn a_new_file_gets_the_umask_of_its_caller_and_not_of_whoever_started_the_daemon() {
    let rig = Rig::new();
    for (umask, modes) in [("077", "700 600"), ("002", "775 664"), ("027", "750 640")] {
        let write = format!("umask {umask}; '{}' write {umask}/new --content x", crate::rig::BINARY);
        rig.shell(&format!("{write}; test \"$(stat -c %a {umask} {umask}/new | xargs)\" = '{modes}'"));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_daemon_starts_on_a_read_only_state_folder_and_works_from_memory() {
    for was_used in [false, true] {
        let rig = Rig::new();
        rig.save("f", "one\n");
        std::fs::create_dir(rig.places().state()).unwrap();
        if was_used {
            rig.cli(&["read", "f"]).exits(0);
            rig.stop_daemon();
        }
        let script = r#"cd "$READLEDGER_HOME"; mount --bind -o ro state state; "$0" daemon --detach"#;
        crate::rig::run(rig.program("unshare").args(["-Urm", "sh", "-ec", script, crate::rig::BINARY]), "").exits(0);
        rig.cli(&["edit", "f", "--old-string", "one", "--new-string", "two"]).exits(0);
        assert_eq!(rig.text("f"), "two\n");
        assert!(rig.status().store.degraded.is_some());
    }
}

#[test]
fn the_log_says_who_was_refused_what_and_why() {
    let rig = Rig::new();
    run(rig.command(&["daemon", "--detach"]).env("READLEDGER_LOG", "debug"), "").exits(0);
    rig.cli(&["read", "missing", "--agent", "ann"]);
    let log = fs::read_to_string(rig.places().state().join("daemon.log")).unwrap();
    let line = log.lines().find(|line| line.contains("refused")).expect(&log);
    assert!(["Read", "ann", "file_not_found", "no such file"].iter().all(|part| line.contains(part)), "{line}");
}
