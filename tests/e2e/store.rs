//! What outlives the daemon, what must not, and what a damaged or full store leads to.

use std::fs;

use readledger_client::{Code, Edit, Forget, Read, State, Write};

use crate::rig::{Rig, eventually, id, numbered};
use crate::scene::*;

/// Asserts that the id which an agent was given for the blank line 2 of `f` cannot come to name another blank line.
#[track_caller]
fn is_never_reissued(rig: &Rig, old: &str) {
    rig.save("f", "other\n\nfile\n");
    let ann = rig.agent("ann");
    assert_ne!(id(done(ann.read(Read::new("f").force(true))), 2), old);
    assert!(ann.edit(Edit::new().replace_line("f", old, "wrong")).unwrap().outcome.is_err());
}

fn blank_line_id(rig: &Rig) -> String {
    rig.save("f", "a\n\nb\n");
    id(read(&rig.agent("ann"), "f"), 2)
}

#[test]
fn what_changed_while_no_daemon_ran_is_in_the_first_reply() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    for name in ["changed", "deleted", "same"] {
        rig.save(name, numbered(9));
        read(&ann, name);
    }
    rig.stop_daemon();
    rig.shell("sed -i s/5/five/ changed; rm deleted; touch same");
    let first = read(&ann, "same");
    for part in [&*outside("changed"), "|line five", "[deleted] deleted", "[unchanged] same"] {
        has(&first, part);
    }
}

#[test]
fn a_crash_errs_toward_unread() {
    let rig = Rig::new();
    rig.save("g", numbered(9));
    let ann = rig.agent("ann");
    let page = read(&ann, "g");
    rig.stop_daemon();
    ann.forget(Forget::all()).unwrap();
    rig.crash_daemon();
    assert_eq!(ann.check("g").unwrap(), State::Unread);
    refused(ann.write(Write::new("g", "")), Code::FILE_NOT_READ);
    done(ann.edit(Edit::new().replace_line("g", id(page, 5), "five")));
}

#[test]
fn ids_of_an_agent_first_seen_just_before_a_crash_are_not_reissued() {
    let rig = Rig::new();
    let mut issued = Vec::new();
    for _ in 0..3 {
        issued.push(blank_line_id(&rig));
        rig.crash_daemon();
    }
    issued.iter().for_each(|old| is_never_reissued(&rig, old));
}

#[test]
fn a_corrupt_store_is_set_aside() {
    fn flip(bytes: &mut [u8], text: &[u8]) {
        bytes[bytes.windows(text.len()).position(|window| window == text).unwrap()] ^= 1;
    }
    let damages: [fn(&mut Vec<u8>); 6] = [
        |bytes| *bytes = b"garbage".repeat(999),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.clear(),
        |bytes| flip(bytes, b"a\n\nb\n"),
        |bytes| flip(bytes, b"ws/f"),
        |bytes| flip(bytes, b"ann"),
    ];
    for (n, damage) in damages.into_iter().enumerate() {
        let rig = Rig::new();
        let old = blank_line_id(&rig);
        rig.stop_daemon();
        let mut bytes = fs::read(rig.store()).unwrap();
        damage(&mut bytes);
        fs::write(rig.store(), &bytes).unwrap();

        assert_eq!(rig.agent("ann").check("f").unwrap(), State::Unread, "damage {n}");
        let store = rig.status().store;
        assert!(store.degraded.is_none() && store.warning.is_some_and(|text| text.contains("set aside")), "damage {n}");
        assert_eq!(fs::read(rig.store().with_extension("corrupt")).unwrap().len(), bytes.len(), "damage {n}");
        is_never_reissued(&rig, &old);
        rig.stop_daemon();
        assert!(holds(&rig.agent("ann"), "f"), "damage {n}");
    }
}

#[test]
fn a_newer_store_is_left_untouched() {
    // The newer daemon may have been killed with its format still in the write-ahead log.
    for is_in_log in [false, true] {
        let rig = Rig::new();
        let old = blank_line_id(&rig);
        rig.stop_daemon();
        let newer = rusqlite::Connection::open(rig.store()).unwrap();
        newer.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_in_log).unwrap();
        newer.pragma_update(None, "user_version", 999).unwrap();
        drop(newer);
        let files = || ["sqlite", "sqlite-wal"].map(|kind| fs::read(rig.store().with_extension(kind)).ok());
        let before = files();

        is_never_reissued(&rig, &old);
        replace(&rig.agent("ann"), "f", "other", "edited");
        rig.cli(&["status"]).says("memory only").says("newer readledger");
        rig.stop_daemon();
        assert!(files() == before, "in the log: {is_in_log}");
    }
}

#[test]
fn a_store_that_cannot_grow_leaves_ledgers_in_memory() {
    let rig = Rig::new();
    rig.save("big", numbered(100_000));
    let mut daemon = rig.start_daemon_after("ulimit -f 600");
    let ann = rig.agent("ann");
    done(ann.read(Read::new("big").end(1)));
    has(eventually("the store gives up", || rig.status().store.degraded), "memory only");
    let old = blank_line_id(&rig);
    assert!(holds(&ann, "f"));
    replace(&ann, "f", "a", "edited");
    rig.stop_daemon();
    assert!(daemon.wait().success());

    is_never_reissued(&rig, &old);
    assert_eq!(rig.status().store.degraded, None);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn a_full_state_disk_stops_no_edit() {
    let rig = Rig::new();
    let state = rig.places().state().display().to_string();
    let fill = format!("mkdir -p '{state}'; mount -t tmpfs -o size=16k,mode=700 none '{state}'");
    let _daemon = rig.start_daemon_in_namespace(&fill);
    blank_line_id(&rig);
    replace(&rig.agent("ann"), "f", "a", "edited");
    assert!(holds(&rig.agent("ann"), "f"));
    rig.cli(&["status"]).says("memory only");
}

#[test]
fn secrets_never_reach_the_state_folder() {
    let rig = Rig::new();
    rig.configure("secrets = [\"conf/prod.yml\"]");
    let ann = rig.agent("ann");
    let key = "-----BEGIN OPENSSH PRIVATE KEY-----\n";
    for (path, head) in [(".env", ""), ("a/.env.local", ""), ("tls.pem", ""), ("conf/prod.yml", ""), ("f", key)] {
        rig.save(path, format!("{head}\nhunter2\n"));
        read(&ann, path);
        replace(&ann, path, "hunter2", "hunter3");
    }
    let old = id(done(ann.read(Read::new("f").force(true))), 2);
    done(ann.patch(patch("*** Update File: .env\n*** Move to: .env.old")));
    rig.save("plain", "ordinary text\n");
    read(&ann, "plain");
    assert!(!rig.cli(&["log"]).exits(0).says("prod.yml").stdout.contains("hunter"));
    rig.stop_daemon();
    assert!(rig.state_holds("ordinary text") && !rig.state_holds("hunter"));
    is_never_reissued(&rig, &old);
}

/// A file of about 100 KB that shares no text with the others.
/// Enough to be dropped before the files of [`save_and_read`], and little enough for two such heads to be kept.
fn padding() -> String {
    format!("{}\n", "-".repeat(999)).repeat(50)
}

fn blank_line_id_in_large_file(rig: &Rig) -> String {
    rig.save("f", format!("a\n\nb\n{}", padding()));
    id(done(rig.agent("ann").read(Read::new("f").end(3))), 2)
}

fn save_and_read(rig: &Rig, n: usize) {
    rig.save(format!("big{n}"), format!("file {n} {}\n", "x".repeat(90)).repeat(400));
    done(rig.agent("ann").read(Read::new(format!("big{n}")).end(1)));
}

#[test]
fn the_memory_cap_drops_large_files_that_were_used_long_ago() {
    let rig = Rig::new();
    rig.configure("memory_mib = 1");
    let (old, ann) = (blank_line_id_in_large_file(&rig), rig.agent("ann"));
    (0..40).for_each(|n| save_and_read(&rig, n));
    let fresh = || rig.status().workspaces[0].agents[0].fresh.clone();
    eventually("most are dropped", || (fresh().len() <= 25).then_some(()));
    assert!(fresh().contains(&"big39".into()) && rig.status().memory_bytes <= 1 << 20);
    assert_eq!(ann.check("f").unwrap(), State::Unread);
    is_never_reissued(&rig, &old);
}

#[test]
fn an_edit_whose_ledger_was_dropped_is_still_watched_over() {
    let rig = Rig::new();
    rig.configure("memory_mib = 1");
    let (old, ann) = (blank_line_id_in_large_file(&rig), rig.agent("ann"));
    rig.save("kept", numbered(9) + &padding());
    replace(&ann, "f", "b", "mine");
    replace(&ann, "kept", "line 5", "mine");
    (0..40).for_each(|n| save_and_read(&rig, n));
    let is_unread = |path| ann.check(path).unwrap() == State::Unread;
    eventually("both are dropped", || (rig.status().workspaces[0].agents[0].fresh.len() <= 25).then_some(()));
    assert!(is_unread("f") && is_unread("kept"));
    rig.stop_daemon();

    rig.shell("sed -i s/mine/b/ f; sed -i 1d kept");
    let news = done(ann.changes());
    has(&news, "[overwritten] f");
    assert!(news.contains(&outside("kept")) && !news.contains("[overwritten] kept"), "{news}");
    is_never_reissued(&rig, &old);
}

#[test]
fn the_disk_cap_holds_and_one_large_file_does_not_take_it_all() {
    let rig = Rig::new();
    rig.configure("disk_mib = 1");
    (0..40).for_each(|n| save_and_read(&rig, n));
    rig.save("huge", numbered(200_000));
    done(rig.agent("ann").read(Read::new("huge").end(1)));
    rig.stop_daemon();
    assert!(fs::metadata(rig.store()).unwrap().len() < 5 << 18);
    let states = ["big0", "big39", "huge"].map(|path| rig.agent("ann").check(path).unwrap());
    assert_eq!(states, [State::Unread, State::Fresh, State::Unread]);
}

#[test]
fn an_idle_agent_expires_with_its_text() {
    let rig = Rig::new();
    rig.configure("agent_idle_secs = 1");
    let old = blank_line_id(&rig);
    rig.save("g", "ordinary text\n");
    read(&rig.agent("ann"), "g");
    eventually("the agent is gone", || rig.status().workspaces[0].agents.is_empty().then_some(()));
    rig.stop_daemon();
    assert!(!rig.state_holds("ordinary text"));
    is_never_reissued(&rig, &old);
}

#[test]
fn an_idle_workspace_expires_with_its_watches() {
    let rig = Rig::new();
    rig.configure("workspace_idle_secs = 1");
    let old = blank_line_id(&rig);
    assert!(rig.status().watcher.watches > 0);
    let is_empty =
        |status: readledger_client::oversight::Status| status.workspaces.is_empty() && status.watcher.watches == 0;
    eventually("the workspace is gone", || is_empty(rig.status()).then_some(()));
    is_never_reissued(&rig, &old);
}

#[test]
fn a_nested_workspace_expires_without_the_ledgers_of_the_outer_one() {
    let rig = Rig::new();
    rig.configure("workspace_idle_secs = 1");
    rig.save("inner/f", "a\n");
    let (mut feed, ann) = (rig.feed(), rig.agent("ann"));
    read(&ann, "inner/f");
    read(&rig.client().agent(rig.root.join("inner"), "bob"), "f");
    eventually("the inner one is gone", || (rig.status().workspaces.len() == 1).then_some(()));
    rig.save("inner/f", "b\n");
    feed.until("changed inner/f, stale for ann, stale for bob");
    assert_eq!(news(&ann), [outside("inner/f")]);
}

#[test]
fn a_write_that_was_not_saved_before_a_crash_is_still_watched_over() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    for name in ["early", "late", "kept"] {
        rig.save(name, numbered(9));
        done(ann.edit(Edit::new().replace(name, "line 5", "first try")));
        done(ann.edit(Edit::new().replace(name, "first try", "mine")));
    }
    rig.crash_daemon();
    rig.save("early", numbered(9));
    let first = ann.changes().unwrap().to_string();
    assert_eq!(
        Vec::from_iter(first.match_indices("[overwritten] ").map(|(at, _)| &first[at..at + 19])),
        ["[overwritten] early"]
    );
    rig.save("late", numbered(9));
    has(ann.changes().unwrap(), "[overwritten] late");
}
