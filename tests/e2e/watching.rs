//! Outside changes, in every way that tools make them, reach subscribers and the agent's next reply.

use std::fs::{self, File};
use std::io::Write as _;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use readledger_client::{Claim, Code, Edit, Read, Search, State};

use crate::rig::{Process, Rig, eventually, id, is_portable, numbered};
use crate::scene::*;

#[test]
fn every_kind_of_save_is_pushed_and_announced_once() {
    let rig = Rig::new();
    rig.save("d/e/f", "v0\n");
    let ann = rig.agent("ann");
    read(&ann, "d/e/f");
    let mut feed = rig.feed();
    let saves = [
        "echo v1 > d/e/f",
        "echo v2 > d/e/new && mv d/e/new d/e/f",
        "sed -i s/v2/v3/ d/e/f",
        "mv d/e/f d/e/f~ && echo v4 > d/e/f && rm d/e/f~",
        "cp -p d/e/f ../times && echo v5 > d/e/f && touch -r ../times d/e/f",
        "rm -r d && mkdir -p d/e && echo v6 > d/e/f",
        "echo v7 > d/e/f",
        "mkdir -p ../other/e && echo v8 > ../other/e/f && mv d ../old && mv ../other d",
        "echo stray > ../old/e/f && echo v9 > d/e/f",
    ];
    for (save, version) in saves.into_iter().zip(1..) {
        rig.unwatched(|| rig.shell(save));
        feed.until("changed d/e/f, stale for ann");
        let told = done(ann.changes());
        assert!(told.starts_with(&outside("d/e/f")) && told.ends_with(&format!("|v{version}")), "{save}: {told}");
        assert!(news(&ann).is_empty(), "{save}");
    }
}

#[test]
fn equal_bytes_are_no_change() {
    let rig = Rig::new();
    rig.save("f", "same\n");
    let ann = rig.agent("ann");
    read(&ann, "f");
    let mut feed = rig.feed();
    rig.unwatched(|| rig.shell("touch f; chmod +x f; echo other > f; echo same > f; sed -i s/x/y/ f"));
    assert!(holds(&ann, "f") && news(&ann).is_empty());
    feed.brings(&[]);
}

#[test]
fn temp_files_and_ignored_ones_stay_out_of_the_feed() {
    let rig = Rig::new();
    rig.shell("echo a > read; echo a > unread; echo a > doomed; echo '*.o' > .gitignore");
    read(&rig.agent("ann"), "read");
    let mut feed = rig.feed();
    rig.unwatched(|| rig.shell("sed -i s/a/b/ read unread; echo > brief; rm brief doomed; echo > a.o; echo > new"));
    feed.brings(&["changed read, stale for ann", "changed unread", "deleted doomed", "changed new"]);
    rig.unwatched(|| rig.shell("mv unread unread~; echo c > unread; rm unread~ new"));
    feed.brings(&["changed unread", "deleted new"]);
}

#[test]
fn writes_through_links_are_seen() {
    let rig = Rig::new();
    rig.shell("mkdir build; echo build > .gitignore; echo a > build/real; ln -s build/real soft; echo a > hard; ln hard ../far");
    let ann = rig.agent("ann");
    for path in ["soft", "hard"] {
        read(&ann, path);
    }
    assert!(holds(&ann, "./build/../build/real"));
    let mut feed = rig.feed();
    rig.unwatched(|| rig.shell("echo b > build/real; echo b > ../far"));
    feed.brings(&["changed build/real, stale for ann", "changed hard, stale for ann"]);
    assert_eq!(news(&ann), [outside("build/real"), outside("hard")]);

    // A link that is made after the read leaves no event, and a sweep finds the write all the same.
    rig.shell("ln build/real ../late; echo c > ../late");
    assert_eq!(news(&ann), [outside("build/real")]);
}

#[test]
fn whatever_takes_the_place_of_a_file_is_a_change() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    for (path, script) in [("a", "mkdir a"), ("b", "mkfifo b"), ("c", "ln -s other c"), ("d", "printf '\\0' > d")] {
        rig.save(path, "text\n");
        read(&ann, path);
        rig.shell(&format!("rm {path}; {script}"));
        // As for git, a file that has given way to a folder is gone.
        let unreadable = outside(path) + " (it can no longer be read as text)";
        assert_eq!(news(&ann), [if path == "a" { "[deleted] a by an outside process".into() } else { unreadable }]);
    }
}

#[test]
fn stores_through_a_mapping_are_never_unchanged() {
    const STORER: &str = "import mmap, sys\nf = open('f', 'r+b')\nm = mmap.mmap(f.fileno(), 0)\n\
        for line in sys.stdin:\n m[0:1] = line[:1].encode()\n print(flush=True)";
    let rig = Rig::new();
    rig.save("f", numbered(40_000));
    let (ann, top) = (rig.agent("ann"), Read::new("f").end(3));
    done(ann.read(top.clone()));
    let mut storer = Process::spawn(rig.program("python3").args(["-c", STORER]));
    for letter in ["A", "B", "C"] {
        writeln!(storer.child.stdin.as_mut().unwrap(), "{letter}").unwrap();
        storer.line();
        has(done(ann.read(top.clone())), &format!("|{letter}ine 1"));
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs leases")]
fn a_half_written_file_is_no_news() {
    let rig = Rig::new();
    rig.save("f", numbered(9));
    let ann = rig.agent("ann");
    let page = read(&ann, "f");
    let mut saving = File::create(rig.root.join("f")).unwrap();
    saving.write_all(b"line 1\nli").unwrap();
    let began = std::time::Instant::now();
    let early = news(&ann);
    // A file that stays open and quiet for a second is taken as it is.
    assert!(early.is_empty() || began.elapsed().as_millis() > 900, "{early:?}");
    saving.write_all(&numbered(10).as_bytes()[9..]).unwrap();
    drop(saving);
    has(done(ann.edit(Edit::new().replace_line("f", id(page, 5), "five"))), &outside("f"));
    assert_eq!(rig.text("f"), numbered(10).replace("line 5", "five"));
}

#[test]
fn a_checkout_names_the_branch_once() {
    let rig = Rig::new();
    rig.shell(&format!(
        "{GIT_INIT}; mkdir d; echo a > d/only; echo a > f; echo a > same; git add .; git commit -qm a
         git checkout -qb topic; git rm -qr d; echo b > f; git commit -qam b; git checkout -q main"
    ));
    let ann = rig.agent("ann");
    for path in ["d/only", "f", "same"] {
        read(&ann, path);
    }
    let mut feed = rig.feed();
    rig.shell("git checkout -q topic");
    feed.until("branch main to topic");
    let gone = "[deleted] d/only by an outside process";
    assert_eq!(news(&ann), ["[branch] switched from main to topic", &outside("f"), gone]);
    assert!(news(&ann).is_empty());
    rig.shell("git checkout -q main");
    let back = outside("d/only") + " (its lines are as they were)";
    assert_eq!(news(&ann), ["[branch] switched from topic to main", &back, &outside("f")]);
    rig.shell("echo c > d/only");
    feed.until("changed d/only, stale for ann");
}

#[test]
fn a_switch_from_before_an_agent_came_is_no_news_to_it() {
    let rig = Rig::new();
    rig.shell(&format!("{GIT_INIT}; echo a > f; git add .; git commit -qm a; git worktree add -q -b one ../tree"));
    let agent = |name| rig.client().agent(rig.top.join("tree"), name);
    read(&agent("ann"), "f");
    rig.shell("git -C ../tree checkout -qb two");
    assert!(news(&agent("bob")).is_empty());
    assert_eq!(news(&agent("ann")), ["[branch] switched from one to two"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs inotify")]
fn an_overflow_loses_no_change() {
    let queue: usize = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap().trim().parse().unwrap();
    assert!(queue <= 1 << 20, "fs.inotify.max_queued_events is too large for this test to fill the queue");
    let rig = Rig::new();
    rig.save("d/f", "a\n");
    let ann = rig.agent("ann");
    read(&ann, "d/f");
    let mut feed = rig.feed();
    rig.unwatched(|| {
        let mut noise = ["x", "y"].map(|name| File::create(rig.root.join(name)).unwrap());
        (0..queue + 10).for_each(|n| noise[n % 2].write_all(b".").unwrap());
        rig.shell("rm -r d; mkdir d; echo b > d/f");
    });
    // The portable watcher finds by stamps what it did not hear of.
    feed.until(if is_portable() { "changed d/f, stale for ann" } else { "resync" });
    has(read(&ann, "."), &outside("d/f"));
    eventually("it is counted", || (rig.status().watcher.overflows > 0).then_some(()));
    let mut feed = rig.feed();
    rig.save("d/f", "c\n");
    feed.until("changed d/f, stale for ann");
}

#[test]
fn nested_workspaces_share_their_files() {
    let rig = Rig::new();
    rig.save("inner/f", numbered(9));
    let (outer, inner) = (rig.agent("outer"), rig.client().agent(rig.root.join("inner"), "inner"));
    let page = read(&outer, "inner/f");
    done(inner.claim(Claim::new(["."]).note("mine")));
    replace(&inner, "f", "line 1\n", "");
    let receipt = done(outer.edit(Edit::new().replace_line("inner/f", id(page, 5), "five")));
    has(&receipt, "[changed] inner/f by inner");
    has(&receipt, "[claimed] inner by inner: mine");
    assert_eq!(news(&inner), ["[changed] f by outer"]);

    // News of a file outside the root waits until the agent is back where it can be named.
    rig.save("g", "a\n");
    read(&outer, "g");
    rig.save("g", "b\n");
    assert!(news(&rig.client().agent(rig.root.join("inner"), "outer")).is_empty());
    has(read(&outer, "."), &outside("g"));
}

#[test]
fn a_workspace_can_be_deleted_and_come_back() {
    let rig = Rig::new();
    rig.save("d/f", "a\n");
    let ann = rig.agent("ann");
    read(&ann, "d/f");
    let mut feed = rig.feed();
    fs::remove_dir_all(&rig.root).unwrap();
    feed.until("deleted d/f, stale for ann");
    has(refused(ann.read(Read::new("d/f")), Code::FILE_NOT_FOUND), "[deleted] d/f");
    refused(ann.search(Search::new("a")), Code::FILE_NOT_FOUND);
    has(rig.status().workspaces[0].degraded.as_ref().unwrap(), "gone");
    rig.save("d/f", "b\n");
    feed.until("changed d/f, stale for ann");
    assert_eq!(news(&ann), [outside("d/f")]);
    assert_eq!(rig.status().workspaces[0].degraded, None);
}

#[test]
fn a_log_that_grows_all_the_time_harms_nobody() {
    let rig = Rig::new();
    rig.configure("memory_mib = 8");
    rig.save("log", numbered(60_000));
    rig.save("f", "0\n");
    let (ann, bob, stop) = (rig.agent("ann"), rig.agent("bob"), AtomicBool::new(false));
    read(&bob, "f");
    let mut log = File::options().append(true).open(rig.root.join("log")).unwrap();
    thread::scope(|scope| {
        let reader = scope.spawn(|| (0..12).for_each(|_| fits(&done(ann.read(Read::new("log").start(59_990))))));
        scope.spawn(|| {
            while !stop.load(Ordering::Relaxed) && log.write_all(b"more\n").is_ok() {
                thread::sleep(std::time::Duration::from_millis(1));
            }
        });
        let read = reader.join();
        stop.store(true, Ordering::Relaxed);
        read.unwrap();
    });
    rig.stop_daemon();
    assert_eq!(bob.check("f").unwrap(), State::Fresh);
    if !is_portable() {
        // A lease tells that the log is still open.
        refused(ann.edit(Edit::new().replace("log", "line 7\n", "")), Code::FILE_BUSY);
    }
}

#[test]
fn files_that_went_together_share_a_line() {
    let rig = Rig::new();
    let (ann, other) = (rig.agent("ann"), rig.agent(&"n".repeat(200)));
    let sections =
        |kind: &str, body: &str| (0..100).map(|n| format!("*** {kind} File: {n}{body}")).collect::<Vec<_>>().join("\n");
    fits(&done(other.patch(patch(&sections("Add", "\n+x")))));
    done(ann.search(Search::new("x")));
    fits(&done(other.patch(patch(&sections("Delete", "")))));
    let told = done(ann.changes());
    assert!(told.len() < 700 && told.starts_with("[deleted] 100 files by nnn"), "{told}");
}

#[test]
fn notices_share_a_budget_and_the_rest_are_named() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    let names: Vec<String> = (0..120).map(|n| format!("src/file{n:03}")).collect();
    rig.save("big", "x\n".repeat(5000));
    for name in &names {
        rig.save(name, numbered(4));
        read(&ann, name);
    }
    names.iter().for_each(|name| rig.save(name, numbered(4).replace("line 2", "another second line")));

    let first = read(&ann, "big");
    fits(&first);
    let notices = first.split("big (5000 lines)").next().unwrap();
    assert!((2500..4500).contains(&notices.len()), "{} bytes", notices.len());
    assert!(notices.starts_with(&format!("{}\n1:", outside(&names[119]))), "{notices}");
    assert!(names.iter().all(|name| notices.contains(name)), "{notices}");
    assert_eq!([&names[0], &names[119]].map(|name| ann.check(name).unwrap()), [State::Stale, State::Fresh]);
    assert_eq!(done(ann.changes()), "No changes.");
}
