//! A newer client replaces an older daemon, and never the other way round.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, fs};

use readledger_proto::{Hello, Release};
use rustix::process::Signal;

use crate::relay::{self, Fate};
use crate::rig::{Process, Rig, eventually};

const OLDER: Release = Release(0, 0, 1);

#[test]
fn an_older_daemon_is_replaced_and_its_ledger_kept() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let mut old = rig.start_daemon();
    rig.cli(&["read", "f", "--agent", "ann"]).exits(0);
    relay::interpose(&rig, OLDER, || Fate::Delivered);

    rig.cli(&["read", "f", "--agent", "ann"]).exits(0).says("[unchanged]");
    assert!(old.wait().success());
}

#[test]
fn a_newer_daemon_is_left_alone() {
    let rig = Rig::new();
    let daemon = rig.start_daemon();
    relay::interpose(&rig, Release(99, 0, 0), || Fate::Delivered);
    rig.cli(&["changes"]).exits(0);
    assert_eq!(rig.daemon_pid(), Some(daemon.child.id()));
}

#[test]
fn an_older_daemon_stays_if_its_successor_is_no_newer() {
    let rig = Rig::new();
    let daemon = rig.start_daemon();
    relay::interpose(&rig, OLDER, || Fate::Delivered);
    let old_binary = rig.top.join("old");
    fs::write(&old_binary, format!("#!/bin/sh\necho readledger {OLDER}\n")).unwrap();
    fs::set_permissions(&old_binary, fs::Permissions::from_mode(0o755)).unwrap();

    for binary in [old_binary, rig.top.join("absent")] {
        let found = rig.builder().binary(binary).build().unwrap().connect().unwrap();
        assert_eq!((found.release, found.pid), (OLDER, daemon.child.id()));
    }
}

/// The old daemon has to be a process of its own, so this test runs itself again to play that part.
#[test]
fn an_older_daemon_with_another_protocol_is_signalled() {
    if let Some(socket) = env::var_os("OLD_DAEMON_SOCKET") {
        for mut client in UnixListener::bind(socket).unwrap().incoming().flatten() {
            let hello = Hello { versions: 0..=0, release: OLDER, ..Hello::ours(1) };
            let _ = relay::hello(&mut client).and_then(|_| client.write_all(&hello.to_bytes()));
        }
    }
    let rig = Rig::new();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", "upgrade::an_older_daemon_with_another_protocol_is_signalled"]);
    let mut old = Process::spawn(command.env("OLD_DAEMON_SOCKET", rig.places().socket()));
    eventually("it answers", || rig.cli(&["status"]).stderr.contains("another protocol version").then_some(()));

    rig.cli(&["changes"]).exits(0);
    assert_eq!(old.wait().signal(), Some(Signal::TERM.as_raw()));
}
