//! A store that a released version wrote must open whole in every later one.
//!
//! `fixtures/store-1.sql` is a dump of the store that [`play`] left in format 1. It never changes: a new format adds a
//! dump of its own.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use readledger_client::{Agent, Claim, Code, Edit, Forget, Log, Read, State, Undo};
use rusqlite::Connection;

use crate::rig::{Rig, numbered};
use crate::scene::*;

/// Roots are padded to this length, so that one can take another's place inside a record.
const ROOT_BYTES: usize = 200;
const FOR_EVER: &str = "agent_idle_secs = 4000000000\nworkspace_idle_secs = 4000000000\nclaim_secs = 4000000000";

pub fn padded(top: &Path) -> PathBuf {
    top.join("w".repeat(ROOT_BYTES - top.as_os_str().len() - 1))
}

/// A workspace with a padded root, where nothing expires.
pub fn padded_rig() -> Rig {
    let mut rig = Rig::new();
    rig.root = padded(&rig.top);
    rig.configure(FOR_EVER);
    rig
}

fn rig() -> (Rig, Agent, Agent) {
    let rig = padded_rig();
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    (rig, ann, bob)
}

fn wide(mark: &str) -> String {
    (1..=60).map(|n| format!("{n} {}\n", mark.repeat(100))).collect()
}

/// The files as [`play`] leaves them.
fn save_final_files(rig: &Rig) {
    let text = numbered(30).replace("line 2\n", "two\n").replace("line 5\n", "five\n").replace("line 20\n", "");
    rig.save("a.txt", text);
    rig.save("wide.txt", wide("y"));
    rig.save("win.txt", utf16("één\r\ndrie"));
    rig.save("new.txt", "moving\n");
    rig.save("lib.rs", "fn f() {\n    g(1, 2);\n}\n");
    rig.save("lost.txt", "theirs\n");
    rig.save(".git/HEAD", "ref: refs/heads/main\n");
}

/// Leaves something in every field that is stored.
fn play(rig: &Rig, ann: &Agent, bob: &Agent) {
    rig.save(".git/HEAD", "ref: refs/heads/main\n");
    rig.save("a.txt", numbered(30));
    rig.save("wide.txt", wide("x"));
    rig.save("win.txt", utf16("één\r\ntwee"));
    rig.save("lib.rs", "fn f() {\n  g(1,2);\n}\n");
    rig.shell("echo moving > old.txt; echo true > run.sh; chmod 750 run.sh; echo theirs > lost.txt");
    for path in ["a.txt", "win.txt", "lib.rs", "run.sh", "lost.txt"] {
        read(&ann.with_call(path), path);
    }
    done(bob.read(Read::new("a.txt").end(10)));
    for path in ["wide.txt", "old.txt", "run.sh"] {
        read(bob, path);
    }
    replace(ann, "a.txt", "line 5\n", "five\n");
    replace(ann, "a.txt", "line 20\n", "");
    replace(ann, "a.txt", "line 25\n", "undone\n");
    done(ann.undo(Undo::last()));
    replace(ann, "win.txt", "twee", "drie");
    replace(ann, "lost.txt", "theirs", "mine");
    done(ann.patch(patch("*** Delete File: run.sh")));
    done(ann.claim(Claim::new(["a.txt"]).note("busy")));
    rig.shell("sed -i 's/^line 2$/two/' a.txt; echo theirs > lost.txt");
    rig.save("lib.rs", "fn f() {\n    g(1, 2);\n}\n");
    rig.save("wide.txt", wide("y"));
    refused(ann.edit(Edit::new().replace_lines("a.txt", 1, 3, "")), Code::STALE_READ);
    refused(ann.edit(Edit::new().replace_line("a.txt", "9:00", "")), Code::UNKNOWN_ID);
    has(done(bob.changes()), "further changes");
    rig.shell("mv old.txt new.txt");
    rig.status();
    rig.stop_daemon();
}

fn verify(rig: &Rig, ann: &Agent, bob: &Agent) {
    rig.save(".git/HEAD", "ref: refs/heads/topic\n");
    let told = news(bob);
    assert_eq!(
        told[..3],
        [
            "[branch] switched from main to topic",
            "[moved] old.txt to new.txt by an outside process",
            &outside("wide.txt")
        ]
    );
    assert!(!told.concat().contains("run.sh"), "{told:?}");
    let store = rig.status().store;
    assert_eq!((store.degraded, store.warning), (None, None));
    assert_eq!(rig.client().log(Log::new(&rig.root).path("a.txt")).unwrap().len(), 5);
    has(done(bob.read(Read::new("a.txt").start(8).end(9))), "[claimed] a.txt by ann: busy\n[unchanged]");
    has(done(bob.read(Read::new("a.txt").start(11).end(11))), "|line 11");

    has(done(ann.read(Read::new("a.txt").start(13).end(14))), "calls ago (a.txt)");
    ann.forget(Forget::calls(["lib.rs"])).unwrap();
    assert_eq!(ann.check("win.txt").unwrap(), State::Fresh);
    // Line 2 was `  g(1,2);` when it was shown under this id.
    done(ann.edit(Edit::new().replace_line("lib.rs", "2:30", "    h();")));
    assert_eq!(rig.text("lib.rs"), "fn f() {\n    h();\n}\n");

    for (path, redo) in [("win.txt", false), ("run.sh", false), ("lost.txt", true), ("a.txt", true)] {
        done(ann.undo(Undo::last().path(path).redo(redo)));
    }
    assert_eq!(fs::read(rig.root.join("win.txt")).unwrap(), utf16("één\r\ntwee"));
    assert_eq!(fs::metadata(rig.root.join("run.sh")).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(rig.text("lost.txt"), "mine\n");
    has(rig.text("a.txt"), "undone");
    rig.shell("sed -i 's/^line 21$/line 20\\nline 21/' a.txt");
    has(done(ann.changes()), "[overwritten] a.txt");
}

#[test]
fn a_restart_keeps_ledgers_ids_undo_and_claims() {
    let (rig, ann, bob) = rig();
    play(&rig, &ann, &bob);
    verify(&rig, &ann, &bob);
}

#[test]
fn format_1_opens_whole() {
    let (rig, ann, bob) = rig();
    save_final_files(&rig);
    fs::create_dir_all(rig.places().state()).unwrap();
    let store = Connection::open(rig.store()).unwrap();
    store.execute_batch(include_str!("fixtures/store-1.sql")).unwrap();
    relocate(&store, &padded(Path::new("/fixture")), &rig.root);
    drop(store);
    verify(&rig, &ann, &bob);
}

#[test]
fn a_store_that_cannot_be_upgraded_or_is_another_programs_is_left_untouched() {
    let damage = "UPDATE files SET record = x'00' WHERE rowid = (SELECT max(rowid) FROM files)";
    for (sql, reason) in
        [(damage, "cannot be upgraded from format 1"), ("PRAGMA application_id = 7", "another program")]
    {
        let (rig, ann, _) = rig();
        fs::create_dir_all(rig.places().state()).unwrap();
        let store = Connection::open(rig.store()).unwrap();
        store.execute_batch(include_str!("fixtures/store-1.sql")).unwrap();
        store.execute_batch(sql).unwrap();
        drop(store);
        let before = fs::read(rig.store()).unwrap();

        rig.save("f", "one\n");
        replace(&ann, "f", "one", "two");
        rig.cli(&["status"]).says("memory only").says(reason);
        rig.stop_daemon();
        assert!(fs::read(rig.store()).unwrap() == before, "{reason}");
    }
}

/// Puts another root into every path of a store.
pub fn relocate(store: &Connection, from: &Path, to: &Path) {
    let columns = [("agents", "record"), ("files", "record"), ("files", "path"), ("uses", "path")];
    let later = [("ledgers", "path"), ("forgotten", "record")];
    let has_table = |(table, _): &(&str, &str)| store.table_exists(None, *table).unwrap();
    for (table, column) in columns.into_iter().chain(later.into_iter().filter(has_table)) {
        let mut query = store.prepare(&format!("SELECT DISTINCT {column} FROM {table}")).unwrap();
        let values: Vec<Vec<u8>> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
        for old in values {
            let mut new = old.clone();
            replace_root(&mut new, from, to);
            if column == "record" {
                reseal(&mut new);
            }
            store.execute(&format!("UPDATE {table} SET {column} = ?2 WHERE {column} = ?1"), (old, new)).unwrap();
        }
    }
}

pub fn replace_root(bytes: &mut [u8], from: &Path, to: &Path) {
    let (from, to) = (from.as_os_str().as_encoded_bytes(), to.as_os_str().as_encoded_bytes());
    while let Some(at) = bytes.windows(ROOT_BYTES).position(|window| window == from) {
        bytes[at..at + ROOT_BYTES].copy_from_slice(to);
    }
}

/// A record begins with 8 bytes of the hash of the rest.
pub fn reseal(record: &mut [u8]) {
    let hash = blake3::hash(&record[8..]);
    record[..8].copy_from_slice(&hash.as_bytes()[..8]);
}
