//! Clients that behave, and clients that do not.

use std::io::Read;
use std::sync::atomic::Ordering;
use std::time::Duration;

use readledger_proto::Hello;
use readledger_proto::frame::{EVENT, Failure, Header, Request};
use readledger_proto::request::Stop;

use super::{COUNT, Daemon, ECHO, FEED, GATED, PANIC, framed};
use crate::disk::tests::eventually;
use crate::server::shared::Limits;

#[test]
fn frames_of_any_size_and_in_any_pieces_are_answered_in_order() {
    let daemon = Daemon::start(Limits::default());
    let sizes = [0, 1, 2037, 2038, 2039, 32_758, 32_759, 5, 3_000_000, 5];
    let frames = sizes.map(|size| framed(ECHO, size, &(0..size).map(|n| n as u8).collect::<Vec<_>>())).concat();
    for piece in [usize::MAX, 1021] {
        let mut client = daemon.client();
        let mut reader = client.0.try_clone().unwrap();
        let mut answers = vec![0; frames.len()];
        std::thread::scope(|scope| {
            scope.spawn(|| frames.chunks(piece).for_each(|piece| client.write(piece)));
            reader.read_exact(&mut answers).unwrap();
        });
        assert!(answers == frames);
    }
}

#[test]
fn a_wrong_handshake_ends_the_connection() {
    let daemon = Daemon::start(Limits { handshake: Duration::from_secs(60), ..Limits::default() });
    let mut stranger = daemon.connect();
    stranger.write(b"RX");
    stranger.is_closed();
    let mut newer = daemon.connect();
    let mut hello = Hello::ours(0);
    hello.versions = 900..=901;
    newer.write(&hello.to_bytes());
    assert!(newer.hello().shared_version().is_some());
    newer.is_closed();
}

#[test]
fn only_what_has_begun_has_a_deadline() {
    let short = Duration::from_millis(300);
    let daemon = Daemon::start(Limits { handshake: short, frame: short, ..Limits::default() });
    let (mut idle, mut silent, mut half_header, mut half_body) =
        (daemon.client(), daemon.connect(), daemon.client(), daemon.client());
    half_header.write(&[1, 0]);
    half_body.write(&framed(ECHO, 7, b"body")[..12]);
    silent.is_closed();
    half_header.is_closed();
    half_body.fails(7, Failure::MALFORMED);
    half_body.is_closed();
    assert_eq!(idle.call(ECHO, b"here"), b"here");
}

#[test]
fn a_bad_request_fails_alone() {
    let daemon = Daemon::start(Limits::default());
    let mut client = daemon.client();
    client.write(&framed(PANIC, 2, b""));
    client.fails(2, Failure::INTERNAL);
    client.write(&framed(Stop::KIND, 3, b"junk"));
    client.fails(3, Failure::MALFORMED);
    assert_eq!(client.call(ECHO, b"fine"), b"fine");
    client.write(&Header { len: u32::MAX, kind: ECHO, id: 4 }.to_bytes());
    client.fails(4, Failure::MALFORMED);
    client.is_closed();
}

#[test]
fn a_connection_over_the_limit_is_told_so_and_can_still_stop_the_daemon() {
    let mut daemon = Daemon::start(Limits { connections: 2, ..Limits::default() });
    let (mut first, second, mut third) = (daemon.client(), daemon.client(), daemon.client());
    third.write(&framed(ECHO, 5, b""));
    third.fails(5, Failure::OVERLOADED);
    third.is_closed();
    drop(second);
    eventually("the seats are free", || first.call(COUNT, b"") == [1]);
    let mut fourth = daemon.client();
    assert_eq!(fourth.call(COUNT, b""), [2]);
    daemon.ask_to_stop().is_closed();
    daemon.join();
}

#[test]
fn large_requests_share_a_budget_that_claims_do_not_touch() {
    let daemon = Daemon::start(Limits { buffered: 1 << 20, ..Limits::default() });
    let (mut boaster, mut hog, mut client) = (daemon.client(), daemon.client(), daemon.client());
    boaster.write(&Header { len: 100 << 20, kind: ECHO, id: 1 }.to_bytes());
    let large = vec![7; 900 << 10];
    assert!(client.call(ECHO, &large) == large);

    let gate = daemon.service.gate.lock();
    hog.write(&framed(GATED, 1, &large));
    eventually("the hog is running", || daemon.service.at_gate.load(Ordering::SeqCst) == 1);
    client.write(&framed(ECHO, 6, &large));
    client.fails(6, Failure::OVERLOADED);
    assert_eq!(client.call(ECHO, b"small"), b"small");
    drop(gate);
    hog.frame();
    assert!(client.call(ECHO, &large) == large);
}

#[test]
fn slow_requests_do_not_hold_up_others() {
    for count in [8, 100] {
        let daemon = Daemon::start(Limits::default());
        let gate = daemon.service.gate.lock();
        let mut slow: Vec<_> = (0..count).map(|_| daemon.client()).collect();
        slow.iter_mut().for_each(|client| client.write(&framed(GATED, 1, b"slow")));
        eventually("all are running", || daemon.service.at_gate.load(Ordering::SeqCst) == count);
        assert_eq!(daemon.client().call(ECHO, b"quick"), b"quick");
        drop(gate);
        slow.iter_mut().for_each(|client| assert_eq!(client.frame().1, b"slow"));
    }
}

#[test]
fn a_crowd_is_served_whether_or_not_its_connections_keep_their_threads() {
    let daemon = Daemon::start(Limits::default());
    let mut crowd: Vec<_> = (0..600).map(|_| daemon.client()).collect();
    for size in [600, 10] {
        crowd.truncate(size);
        for round in 0..3 {
            crowd
                .iter_mut()
                .for_each(|client| client.write(&[framed(ECHO, 1, &[round]), framed(ECHO, 2, b"")].concat()));
            for client in &mut crowd {
                assert_eq!((client.frame().1, client.frame().0.id), (vec![round], 2));
            }
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs a reset for unread bytes")]
fn only_answers_that_were_not_read_are_undelivered() {
    let daemon = Daemon::start(Limits::default());
    let (mut reader, mut gone, mut careless, mut observer) =
        (daemon.client(), daemon.client(), daemon.client(), daemon.client());
    reader.call(ECHO, b"read");
    let gate = daemon.service.gate.lock();
    gone.write(&framed(GATED, 2, b"never written"));
    careless.write(&framed(ECHO, 3, b"half read"));
    careless.read::<4>();
    drop((reader, gone, careless, gate));
    eventually("they have gone", || observer.call(COUNT, b"") == [1]);
    let mut undelivered = daemon.service.undelivered.lock().clone();
    undelivered.sort_unstable();
    assert_eq!(undelivered, [2, 3]);
}

#[test]
fn a_feed_runs_until_either_side_closes() {
    let daemon = Daemon::start(Limits::default());
    let mut client = daemon.client();
    assert_eq!(client.call(FEED, b"first"), b"first");
    let sender = daemon.service.feeds.lock().pop().unwrap();
    // The socket takes some frames whole and others in part, and the subscriber catches up between the bursts.
    let body = |n: usize| vec![n as u8; [1, 70_000, 5, 300_000, 9][n % 5]];
    for burst in (0..20).map(|size| 0..size) {
        burst.clone().for_each(|n| sender.send(framed(EVENT, 1, &body(n))));
        burst.for_each(|n| assert!(client.frame().1 == body(n), "frame {n} differs"));
    }
    (0..100).for_each(|n| sender.send(framed(EVENT, 1, &[n])));
    drop(sender);
    (0..100).for_each(|n| assert_eq!(client.frame().1, [n]));
    client.is_closed();

    daemon.client().call(FEED, b"");
    eventually("the feed is dropped", || daemon.service.feeds.lock()[0].is_closed());
}
