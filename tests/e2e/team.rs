//! Many agents and other processes in one checkout lose nothing.

use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::fs::{MetadataExt, chown};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use readledger_client::{Claim, Code, Edit, Read, Undo, Write};
use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::rig::{Rig, eventually, id, numbered};
use crate::scene::*;

#[test]
fn eight_agents_chain_edits_in_one_file() {
    let rig = Rig::new();
    rig.save("f", numbered(80));
    thread::scope(|scope| {
        for n in 1..=8 {
            let agent = rig.agent(&format!("agent{n}"));
            scope.spawn(move || {
                let page = done(agent.read(Read::new("f")))
                    .lines()
                    .find(|line| line.ends_with(&format!("|line {n}0")))
                    .map(String::from);
                let anchor = page.as_ref().unwrap().split('|').next().unwrap();
                (0..25).for_each(|round| {
                    drop(done(agent.edit(Edit::new().insert_after("f", anchor, format!("{n}.{round}")))))
                });
            });
        }
    });
    let added = |n| (0..25).rev().map(|round| format!("{n}.{round}\n")).collect::<String>();
    let expected = (1..=8)
        .fold(numbered(80), |text, n| text.replace(&format!("line {n}0\n"), &format!("line {n}0\n{}", added(n))));
    assert_eq!(rig.text("f"), expected);
    assert_eq!(fs::read_dir(&rig.root).unwrap().count(), 1);
}

#[test]
fn batches_in_opposite_orders_neither_deadlock_nor_split() {
    let rig = Rig::new();
    rig.shell("echo end > a; echo end > b");
    thread::scope(|scope| {
        for (name, [first, second]) in [("ann", ["a", "b"]), ("bob", ["b", "a"])] {
            let agent = rig.agent(name);
            let batch = move |n| {
                Edit::new().insert_after(first, 0, format!("{name} {n}")).insert_after(second, 0, format!("{name} {n}"))
            };
            scope.spawn(move || (0..20).for_each(|n| drop(done(agent.edit(batch(n))))));
        }
    });
    let before = rig.text("a");
    assert_eq!((before.lines().count(), &before), (41, &rig.text("b")));
    let bad = Edit::new().replace("a", "end", "x").replace("b", "absent", "x");
    assert_eq!(rig.agent("ann").edit(bad).unwrap().outcome.unwrap_err().item, Some(1));
    assert_eq!(rig.text("a"), before);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn edits_land_beside_a_steady_appender_and_no_append_is_lost() {
    let rig = Rig::new();
    rig.save("f", format!("count 0\n{}", numbered(3000)));
    let (ann, stop) = (rig.agent("ann"), AtomicBool::new(false));
    let appended = thread::scope(|scope| {
        let appender = scope.spawn(|| {
            let append = |n: &usize| {
                let line = format!("append {n}\n");
                File::options().append(true).open(rig.root.join("f")).unwrap().write_all(line.as_bytes()).unwrap();
                thread::sleep(Duration::from_micros(500));
            };
            (0..).take_while(|_| !stop.load(Ordering::Relaxed)).inspect(append).count()
        });
        let edit = |n| drop(replace(&ann, "f", &format!("count {n}\n"), &format!("count {}\n", n + 1)));
        let edited = scope.spawn(move || (0..40).for_each(edit)).join();
        stop.store(true, Ordering::Relaxed);
        edited.unwrap();
        appender.join().unwrap()
    });
    // A late append is carried over a moment after the commit, and at the latest when the daemon stops.
    rig.stop_daemon();
    let text = rig.text("f");
    let tail = text.strip_prefix(&format!("count 40\n{}", numbered(3000))).unwrap();
    let mut numbers: Vec<usize> = tail.lines().map(|line| line["append ".len()..].parse().unwrap()).collect();
    numbers.sort_unstable();
    assert!(numbers.iter().copied().eq(0..appended), "{} of {appended} appends", numbers.len());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn an_edit_that_waits_for_a_writer_delays_nothing_else() {
    let rig = Rig::new();
    rig.shell("echo a > held; echo a > free");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    read(&bob, "held");
    let writer = File::options().append(true).open(rig.root.join("held")).unwrap();
    thread::scope(|scope| {
        // More than the daemon has workers.
        let waiting = [(); 6]
            .map(|()| scope.spawn(|| refused(ann.edit(Edit::new().insert_after("held", 0, "x")), Code::FILE_BUSY)));
        eventually("they are connected", || (rig.status().connections > 7).then_some(()));
        replace(&bob, "free", "a", "b");
        assert!(holds(&bob, "held") && !waiting.iter().any(|edit| edit.is_finished()));
    });
    drop(writer);
    replace(&ann, "held", "a", "b");
    assert_eq!(rig.text("held"), "b\n");
}

#[test]
fn an_overwritten_edit_is_reported_and_can_be_redone() {
    let rig = Rig::new();
    rig.save("f", numbered(20));
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    replace(&ann, "f", "line 5\n", "five\n");
    rig.save("f", numbered(21));
    has(done(ann.changes()), "[overwritten] f");
    replace(&bob, "f", "line 15", "fifteen");
    done(ann.undo(Undo::last().redo(true)));
    done(bob.undo(Undo::last()));
    assert_eq!(rig.text("f"), numbered(21).replace("line 5\n", "five\n"));
    replace(&bob, "f", "five", "FIVE");
    has(refused(ann.undo(Undo::last()), Code::UNDO_CONFLICT), "|FIVE");
}

#[test]
fn a_claim_informs_never_blocks_and_ends() {
    let rig = Rig::new();
    rig.save("src/big", numbered(9000));
    let (ann, bob, mut feed) = (rig.agent("ann"), rig.agent("bob"), rig.feed());
    let note = "🦀".repeat(200);
    done(ann.claim(Claim::new(["src", "./src"]).note(&note)));
    feed.until("claimed src by ann");
    let page = read(&bob, "src/big");
    fits(&page);
    assert_eq!(page.matches(&format!("[claimed] src by ann: {note}\n")).count(), 1);
    assert!(!done(bob.edit(Edit::new().replace_line("src/big", id(page, 1), "one"))).contains("[claimed]"));
    assert!(!read(&ann, "src/big").contains("[claimed]"));

    (0..40).for_each(|n| drop(done(rig.agent(&format!("crowd{n}")).claim(Claim::new(["src/big"]).note(&note)))));
    fits(&done(bob.read(Read::new("src/big").force(true))));
    done(ann.claim(Claim::new([""; 0]).release(true)));
    assert_eq!(rig.status().workspaces[0].claims.len(), 40);
}

#[test]
fn a_claim_expires() {
    let rig = Rig::new();
    rig.configure("claim_secs = 1");
    rig.save("f", "a\n");
    has(done(rig.agent("ann").claim(Claim::new(["f"]))), "Claimed f");
    eventually("it has expired", || rig.status().workspaces[0].claims.is_empty().then_some(()));
    assert!(!read(&rig.agent("bob"), "f").contains("[claimed]"));
}

#[test]
fn a_file_stays_itself() {
    let rig = Rig::new();
    rig.shell("echo a > plain; echo a > linked; ln linked twin; ln -s plain soft; chmod 751 plain linked");
    let ann = rig.agent("ann");
    for (name, real) in [("soft", "plain"), ("linked", "twin")] {
        let path = rig.root.join(real);
        // Only root can give a file away, and not every file system has attributes.
        let _ = (chown(&path, Some(1234), Some(1234)), setxattr(&path, "user.note", b"kept", XattrFlags::empty()));
        let identity = || {
            let (found, mut value) = (fs::metadata(&path).unwrap(), [0; 4]);
            (found.mode(), found.uid(), found.gid(), found.nlink(), getxattr(&path, "user.note", &mut value), value)
        };
        let before = identity();
        replace(&ann, name, "a", "b");
        done(ann.write(Write::new(name, "c\n")));
        done(ann.undo(Undo::last()));
        assert_eq!((rig.text(real), identity()), ("b\n".into(), before));
    }
    assert!(rig.root.join("soft").is_symlink());
    rig.shell("chmod 444 plain");
    refused(ann.write(Write::new("plain", "x").force(true)), Code::READ_ONLY);
    refused(ann.patch(patch("*** Delete File: plain")), Code::READ_ONLY);
    refused(ann.write(Write::new(".git/hooks/pre-commit", "x")), Code::PATH_DENIED);
}
