//! Starting and stopping.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::Ordering;

use readledger_proto::frame::{EVENT, GOODBYE};

use super::{Daemon, ECHO, FEED, GATED, framed};
use crate::disk::tests::eventually;
use crate::server::shared::Limits;
use crate::server::{Instance, StartError};

#[test]
fn the_socket_is_private_and_has_one_daemon() {
    let daemon = Daemon::start(Limits::default());
    let mode = |path| fs::metadata(daemon.home.path().join(path)).unwrap().mode() & 0o777;
    assert_eq!(["run", "run/socket", "state"].map(mode), [0o700, 0o600, 0o700]);
    for state in ["state", "another state"] {
        let second = Instance::acquire(&daemon.socket, &daemon.home.path().join(state));
        assert!(matches!(second, Err(StartError::AlreadyRunning)), "{second:?}");
    }
    assert_eq!(daemon.client().call(ECHO, b"alive"), b"alive");
}

#[test]
fn a_dead_socket_is_replaced() {
    let home = tempfile::tempdir().unwrap();
    let socket = home.path().join("socket");
    drop(UnixListener::bind(&socket).unwrap());
    eventually("the socket is dead", || UnixStream::connect(&socket).is_err());
    let instance = Instance::acquire(&socket, home.path()).unwrap();
    UnixStream::connect(&socket).unwrap();
    drop(instance);
    assert!(!socket.exists());
}

#[test]
fn each_obstacle_is_named() {
    let home = tempfile::tempdir().unwrap();
    let [file, state, socket, theirs] = ["file", "state", "socket", "theirs"].map(|name| home.path().join(name));
    let refused = |socket: &Path, state: &Path, at: &Path, cause: &str| {
        let message = Instance::acquire(socket, state).unwrap_err().to_string();
        assert!(message.contains(at.to_str().unwrap()) && message.contains(cause), "{message}");
    };
    fs::write(&file, "kept").unwrap();
    let long = home.path().join("s".repeat(120));
    refused(&long, &state, &long, "too long");
    refused(&socket, &file.join("state"), &file, "state folder");
    refused(&file, &state, &file, "not a socket");
    assert_eq!(fs::read(&file).unwrap(), b"kept");
    fs::create_dir(&theirs).unwrap();
    // Only root can give a folder away.
    if chown(&theirs, Some(4242), None).is_ok() {
        refused(&theirs.join("socket"), &state, &theirs, "another user");
    }
}

#[test]
fn a_stop_answers_what_runs_and_closes_its_own_connection_last() {
    let mut daemon = Daemon::start(Limits::default());
    let service = std::sync::Arc::clone(&daemon.service);
    let (gate, saving) = (service.gate.lock(), service.saving.lock());
    let (mut greeting, mut idle, mut busy, mut feed) =
        (daemon.connect(), daemon.client(), daemon.client(), daemon.client());
    feed.call(FEED, b"");
    busy.write(&[framed(GATED, 1, b"running"), framed(GATED, 2, b"queued")].concat());
    eventually("the request runs", || service.at_gate.load(Ordering::SeqCst) == 1);

    let mut stopper = daemon.ask_to_stop();
    greeting.hello();
    for client in [&mut greeting, &mut idle, &mut feed] {
        assert_eq!(client.frame().0.kind, GOODBYE);
        client.is_closed();
    }
    assert_eq!(service.shutdowns.load(Ordering::SeqCst), 0);
    drop(gate);
    assert_eq!(busy.frame().1, b"running");
    assert_eq!(busy.frame().0.kind, GOODBYE);
    eventually("the store is being saved", || service.shutdowns.load(Ordering::SeqCst) == 1);
    assert_eq!(service.at_gate.load(Ordering::SeqCst), 1);

    let (socket, state) = (daemon.socket.clone(), daemon.home.path().join("state"));
    let successor = std::thread::spawn(move || Instance::acquire(&socket, &state));
    stopper.0.set_read_timeout(Some(std::time::Duration::from_millis(400))).unwrap();
    std::io::Read::read(&mut stopper.0, &mut [0]).expect_err("closed before the store was saved");
    assert!(!successor.is_finished(), "a new daemon did not wait for the old one");
    drop(saving);
    daemon.join();
    stopper.is_closed();
    let _successor = successor.join().unwrap().unwrap();
    UnixStream::connect(&daemon.socket).unwrap();
}

#[test]
fn peers_that_never_read_do_not_block_others_or_the_stop() {
    let mut daemon = Daemon::start(Limits { drain: std::time::Duration::MAX, ..Limits::default() });
    let (mut subscriber, mut caller) = (daemon.client(), daemon.client());
    subscriber.call(FEED, b"");
    let sender = daemon.service.feeds.lock().pop().unwrap();
    (0..5).for_each(|_| sender.send(framed(EVENT, 1, &vec![0; 4 << 20])));
    caller.write(&framed(ECHO, 9, &vec![0; 4 << 20]));
    caller.read::<1>();
    assert_eq!(daemon.client().call(ECHO, b"fine"), b"fine");
    daemon.ask_to_stop().is_closed();
    daemon.join();
    assert_eq!(*daemon.service.undelivered.lock(), [9]);
    assert!(!daemon.socket.exists());
}
