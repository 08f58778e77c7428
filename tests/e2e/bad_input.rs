//! Each mistake gets a message that names its cause, and harms nobody else.

use std::fs;
use std::io::Write;
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use readledger_client::Read;
use readledger_proto::frame::{self, Failure, Header, Request};
use readledger_proto::request::{self, Call};
use readledger_proto::{Hello, Release};
use rustix::process::Signal;

use crate::relay;
use crate::rig::{Rig, run, signal};

#[test]
fn a_missing_file_and_a_path_outside() {
    let rig = Rig::new();
    rig.save("../private", "mine\n");
    rig.cli(&["read", "absent.rs"]).exits(1).says("[file_not_found]").says("absent.rs");
    let outside = rig.cli(&["read", "../private"]).exits(1).says("[path_denied]");
    assert!(!outside.stdout.contains("mine"));
}

#[test]
fn a_root_that_is_no_folder() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.cli(&["read", "f", "--root", "absent"]).exits(2).says("cannot use --root absent");
    rig.cli(&["read", "f", "--root", "f"]).exits(2).says("is not a folder");
}

#[test]
fn a_malformed_frame() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let ann = rig.agent("ann");
    ann.read(Read::new("f")).unwrap();

    let mut stream = UnixStream::connect(rig.places().socket()).unwrap();
    stream.write_all(&Hello::ours(0).to_bytes()).unwrap();
    relay::hello(&mut stream).unwrap();
    for (kind, code) in [(0x7777, Failure::UNSUPPORTED), (<Call<request::Read>>::KIND, Failure::MALFORMED)] {
        stream.write_all(&[&Header { len: 3, kind, id: 1 }.to_bytes()[..], b"\xff\xff\xff"].concat()).unwrap();
        let (kind, bytes) = relay::frame(&mut stream).unwrap();
        assert_eq!(kind, frame::FAILURE);
        assert_eq!(frame::decode::<Failure>(&bytes[Header::LEN..]).unwrap().code, code);
    }
    assert!(ann.read(Read::new("f")).unwrap().to_string().starts_with("[unchanged]"));
}

#[test]
fn an_unknown_option_is_skipped_or_refused_by_name() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.agent("ann").read(Read::new("f")).unwrap();
    let mut stream = UnixStream::connect(rig.places().socket()).unwrap();
    stream.write_all(&Hello::ours(0).to_bytes()).unwrap();
    relay::hello(&mut stream).unwrap();
    let mut ask = |is_required: bool| {
        let trailer = [&b"\x01\x0eGetStatus.deep\x00"[..], &[u8::from(is_required), 1, 1]].concat();
        let header = Header { len: trailer.len() as u32, kind: request::GetStatus::KIND, id: 1 };
        stream.write_all(&[&header.to_bytes()[..], &trailer].concat()).unwrap();
        relay::frame(&mut stream).unwrap()
    };
    assert_eq!(ask(false).0, request::GetStatus::KIND);
    let Failure { code, message } = frame::decode(&ask(true).1[Header::LEN..]).unwrap();
    assert!(code == Failure::UNSUPPORTED && message.contains("GetStatus.deep"), "{code}: {message}");
}

#[test]
fn a_dead_socket_is_replaced() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    drop(UnixListener::bind(rig.places().socket()).unwrap());
    rig.cli(&["status"]).exits(3).says("no daemon is running");
    rig.cli(&["read", "f"]).exits(0).says("|one");
}

#[test]
fn a_suspended_daemon() {
    let rig = Rig::new();
    let daemon = rig.start_daemon();
    let ann = rig.agent("ann");
    ann.changes().unwrap();

    signal(daemon.child.id(), Signal::STOP);
    rig.cli(&["changes"]).exits(3).says("does not answer");
    assert!(ann.changes().unwrap_err().to_string().contains("does not answer"));
    signal(daemon.child.id(), Signal::CONT);
    assert_eq!(ann.changes().unwrap().to_string(), "No changes.");
}

#[test]
fn a_socket_path_that_is_too_long() {
    let rig = Rig::new();
    let home = rig.top.join("h".repeat(120));
    for words in [&["changes"][..], &["daemon"], &["daemon", "--detach"]] {
        run(rig.command(words).env("READLEDGER_HOME", &home), "").exits(3).says("too long");
    }
}

#[test]
fn an_unwritable_state_folder() {
    let rig = Rig::new();
    // Permissions would not stop root.
    fs::write(rig.home.join("state"), "").unwrap();
    for command in ["changes", "daemon"] {
        rig.cli(&[command]).exits(3).says(rig.places().state().to_str().unwrap());
    }
}

#[test]
fn a_bad_config_key() {
    let rig = Rig::new();
    fs::write(rig.places().config(), "no_such_key = 1\n").unwrap();
    rig.cli(&["changes"]).exits(3).says("cannot start the daemon").says("no_such_key");
}

#[test]
fn a_newer_daemon_with_another_protocol() {
    let rig = Rig::new();
    let listener = UnixListener::bind(rig.places().socket()).unwrap();
    let daemon = thread::spawn(move || {
        let mut client = listener.accept().unwrap().0;
        relay::hello(&mut client).unwrap();
        client
            .write_all(&Hello { versions: 90..=91, release: Release(99, 0, 0), pid: 0, instance: 1 }.to_bytes())
            .unwrap();
    });
    rig.cli(&["changes"]).exits(3).says("another protocol version").says("99.0.0");
    daemon.join().unwrap();
    assert!(!rig.places().state().exists(), "another daemon was started");
}
