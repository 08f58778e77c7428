//! Clients ride through restarts, and no write applies twice.

use readledger_client::oversight::Event;
use readledger_client::{Code, Edit, Read, Release, Subscription};
use rustix::process::Signal;

use crate::relay::{self, Fate};
use crate::rig::{DEADLINE, Rig, id, signal};

/// Applying this twice would show.
fn insertion() -> Edit {
    Edit::new().replace("f", "one", "one more")
}

#[test]
fn a_client_outlives_a_stop_and_a_crash() {
    let rig = Rig::new();
    rig.save("f", "one\ntwo\n");
    let ann = rig.agent("ann");
    let view = ann.read(Read::new("f")).unwrap();

    rig.cli(&["stop"]).exits(0);
    ann.edit(Edit::new().replace_line("f", id(&view, 2), "2")).unwrap().outcome.unwrap();
    rig.crash_daemon();
    ann.edit(insertion()).unwrap().outcome.unwrap();
    assert_eq!(rig.text("f"), "one more\n2\n");
}

#[test]
fn a_lost_receipt_is_replayed() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let _daemon = rig.start_daemon();
    let mut fates = [Fate::Lost].into_iter();
    relay::interpose(&rig, Release::THIS, move || fates.next().unwrap_or(Fate::Delivered));

    let reply = rig.agent("ann").edit(insertion()).unwrap();
    assert!(reply.to_string().ends_with("|one more"), "{reply}");
    assert_eq!(rig.text("f"), "one more\n");
}

#[test]
fn a_lost_page_is_sent_again_in_full() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let _daemon = rig.start_daemon();
    let mut fates = [Fate::Lost].into_iter();
    relay::interpose(&rig, Release::THIS, move || fates.next().unwrap_or(Fate::Delivered));

    let reply = rig.agent("ann").read(Read::new("f")).unwrap();
    assert!(reply.to_string().ends_with("|one"), "{reply}");
}

#[test]
fn a_crash_before_the_receipt_leaves_the_outcome_unknown() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let mut daemon = rig.start_daemon();
    relay::interpose(&rig, Release::THIS, move || {
        signal(daemon.child.id(), Signal::KILL);
        daemon.wait();
        Fate::Lost
    });

    let refusal = rig.agent("ann").edit(insertion()).unwrap().outcome.unwrap_err();
    assert_eq!(refusal.code, Code::OUTCOME_UNKNOWN);
    assert!(refusal.to_string().contains("|one more"), "{refusal}");
    assert_eq!(rig.text("f"), "one more\n");
}

#[track_caller]
fn next(events: &mut Subscription) -> Event {
    events.next_timeout(DEADLINE).unwrap().expect("an event")
}

#[test]
fn a_subscription_resyncs_after_a_crash() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let mut events = rig.client().subscribe(&rig.root).unwrap();
    rig.crash_daemon();
    assert_eq!(next(&mut events), Event::Resync);

    rig.agent("ann").edit(insertion()).unwrap().outcome.unwrap();
    assert!(matches!(next(&mut events), Event::Changed(file) if file.path == "f".into()));
}

#[test]
fn a_subscription_does_not_undo_a_stop() {
    let rig = Rig::new();
    let mut events = rig.client().subscribe(&rig.root).unwrap();
    rig.cli(&["stop"]).exits(0);
    assert_eq!(events.next_timeout(DEADLINE / 100).unwrap(), None);
    assert_eq!(rig.daemon_pid(), None);

    rig.cli(&["changes"]).exits(0);
    assert_eq!(next(&mut events), Event::Resync);
}
