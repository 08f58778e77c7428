//! The client against a scripted daemon, for what the real one cannot be made to do on cue.

mod daemon;

use std::io::Write as _;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use daemon::{DEADLINE, Daemon};
use readledger_client::oversight::Event;
use readledger_client::{Autostart, Client, Error, Places, Receipt, State, Undo, Write};
use readledger_proto::frame::{self, Failure, Request};
use readledger_proto::notice::Branch;
use readledger_proto::reply::Reply;
use readledger_proto::request::{self as wire, Call, Check, Subscribe};

fn receipt() -> Reply<Receipt> {
    Reply { notices: Vec::new(), outcome: Ok(Receipt::new(Vec::new(), false)) }
}

fn undo(client: &Client) -> readledger_client::Result<()> {
    client.agent("/ws", "ann").undo(Undo::last()).map(drop)
}

/// Says goodbye to a write, loses it twice and then answers, checking its key each time.
fn lose_a_write(daemon: &Daemon) {
    let (mut link, first) = daemon.request::<Call<wire::Undo>>(1);
    let id = first.caller.key.unwrap().id;
    link.send(frame::GOODBYE, &());
    for (instance, sent_to) in [(2, None), (3, Some(2)), (4, Some(2))] {
        let (mut link, call) = daemon.request::<Call<wire::Undo>>(instance);
        assert_eq!(call.caller.key, Some(wire::RequestKey { id, sent_to }));
        if instance == 4 {
            link.answer(&call, receipt());
        }
    }
}

#[test]
fn a_resent_write_names_the_first_daemon_that_may_have_run_it() {
    Daemon::new().play(lose_a_write, |client| undo(&client)).unwrap();
}

#[cfg(feature = "async")]
#[test]
fn the_async_client_resends_alike() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let reply = Daemon::new().play(lose_a_write, |client| {
        let ann = readledger_client::AsyncClient::from(client).agent("/ws", "ann");
        runtime.block_on(runtime.spawn(async move { ann.undo(Undo::last()).await }))
    });
    assert!(reply.unwrap().unwrap().outcome.is_ok());
}

#[test]
fn a_write_that_could_not_be_sent_goes_as_new() {
    let (closed, is_closed) = mpsc::channel();
    let script = move |daemon: &Daemon| {
        let (mut link, first) = daemon.request::<Call<wire::Undo>>(1);
        link.answer(&first, receipt());
        link.stream.shutdown(std::net::Shutdown::Both).unwrap();
        closed.send(()).unwrap();
        let (mut link, second) = daemon.request::<Call<wire::Undo>>(2);
        assert_eq!(second.caller.key.unwrap().sent_to, None);
        assert_ne!(second.caller.key, first.caller.key);
        link.answer(&second, receipt());
    };
    Daemon::new().play(script, |client| {
        undo(&client).unwrap();
        is_closed.recv().unwrap();
        undo(&client).unwrap();
    });
}

#[test]
fn retries_end() {
    let script = |daemon: &Daemon| (0..5).for_each(|n| drop(daemon.request::<Call<wire::Undo>>(n)));
    assert!(matches!(Daemon::new().play(script, |client| undo(&client)), Err(Error::Disconnected)));
}

#[test]
fn a_slow_call_delays_no_other() {
    let (held, is_held) = mpsc::channel();
    let script = move |daemon: &Daemon| {
        let (mut slow_link, slow) = daemon.request::<Call<Check>>(1);
        held.send(()).unwrap();
        let (mut quick_link, quick) = daemon.request::<Call<Check>>(1);
        quick_link.answer(&quick, Ok(State::Fresh));
        slow_link.answer(&slow, Ok(State::Stale));
    };
    Daemon::new().play(script, |client| {
        let ann = client.agent("/ws", "ann");
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(ann.check("slow").unwrap(), State::Stale));
            is_held.recv().unwrap();
            assert_eq!(ann.check("quick").unwrap(), State::Fresh);
        });
    });
}

#[test]
fn a_slow_daemon_is_waited_for_while_it_says_hello() {
    let script = |daemon: &Daemon| {
        let (mut link, call) = daemon.request::<Call<wire::Undo>>(1);
        (0..2).for_each(|_| drop(daemon.accept(1)));
        link.answer(&call, receipt());
    };
    Daemon::new().play(script, |client| undo(&client)).unwrap();
}

#[test]
fn large_frames_cross_whole_and_share_a_connection() {
    let big = "x".repeat(3 << 20);
    let script = |daemon: &Daemon| {
        let (mut link, write) = daemon.request::<Call<wire::Write>>(1);
        assert_eq!(write.action.content, big);
        let refusal =
            readledger_proto::refusal::Refusal::new(readledger_client::Code::IO_ERROR, big.clone(), None, vec![]);
        link.answer(&write, Reply { notices: vec![], outcome: Err(refusal) });
        let check = link.next::<Call<Check>>().unwrap();
        for byte in frame::encode(<Call<Check>>::KIND, link.id, &Ok::<_, ()>(State::Fresh)).unwrap() {
            link.stream.write_all(&[byte]).unwrap();
        }
        assert_eq!(check.caller.key, None);
    };
    Daemon::new().play(script, |client| {
        let ann = client.agent("/ws", "ann");
        assert_eq!(ann.write(Write::new("f", &big)).unwrap().outcome.unwrap_err().message, big);
        assert_eq!(ann.check("f").unwrap(), State::Fresh);
    });
}

#[test]
fn bad_answers_are_errors() {
    let script = |daemon: &Daemon| {
        let request = || daemon.request::<Call<wire::Undo>>(1).0;
        request().send(frame::FAILURE, &Failure { code: Failure::OVERLOADED.into(), message: "too many".into() });
        request().send(<Call<wire::Undo>>::KIND, &u64::MAX);
        request().send(999, &());
        request().stream.write_all(&[0xff; 10]).unwrap();
        daemon.accept_raw().write_all(b"HTTP").unwrap();
    };
    Daemon::new().play(script, |client| {
        for cause in ["(overloaded): too many", "malformed", "of kind 999", "over the limit", "does not speak"] {
            let error = undo(&client).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    });
}

#[test]
fn a_silent_socket_and_a_timeout_are_told_apart() {
    let daemon = Daemon::new();
    let hasty = daemon.builder().timeout(Duration::from_millis(20)).build().unwrap();
    assert!(matches!(undo(&hasty), Err(Error::TimedOut(_))));
    assert!(matches!(undo(&daemon.builder().build().unwrap()), Err(Error::Silent { .. })));
}

#[test]
fn a_binary_that_cannot_start_is_named() {
    let home = tempfile::tempdir().unwrap();
    let builder = Client::builder().places(Places::under(home.path())).autostart(Autostart::On);
    for (binary, cause) in [("/absent/readledger", "cannot run /absent/readledger"), ("false", "false ended with")] {
        let error = undo(&builder.clone().binary(binary).build().unwrap()).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_subscription_skips_unknown_kinds_and_resyncs() {
    let event = |to: &str| Event::Branch(Branch::new("main".into(), to.into()));
    let script = |daemon: &Daemon| {
        for (instance, to) in [(1, "a"), (2, "b")] {
            let (mut link, subscribe) = daemon.request::<Subscribe>(instance);
            link.answer(&subscribe, Ok(()));
            link.send(0xff7f, &"from a later release".to_owned());
            link.send(frame::EVENT, &event(to));
        }
    };
    Daemon::new().play(script, |client| {
        let mut events = client.subscribe("/ws").unwrap();
        for expected in [event("a"), Event::Resync, event("b")] {
            assert_eq!(events.next_timeout(DEADLINE).unwrap(), Some(expected));
        }
    });
}
