//! Poor surroundings, bad neighbours and every limit: the promises hold, and nobody else is harmed.

use std::fs::{self, File};
use std::io::Write as _;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::thread;

use readledger_client::{Agent, Claim, Code, Edit, Error, Read, Search, State, Write};
use readledger_proto::Hello;
use readledger_proto::frame::{Header, MAX_BODY};

use crate::relay;
use crate::rig::{Rig, eventually, id, is_portable, numbered};
use crate::scene::*;

/// Saves of one size in quick succession, each of which the very next request must see.
fn no_save_is_missed(ann: &Agent, save: impl Fn(&str, String)) {
    let big = |n| format!("version {n:03}\n{}", "x\n".repeat(150_000));
    save("other", numbered(3));
    read(ann, "other");
    for n in 0..30 {
        save("f", format!("version {n:03}\n"));
        if n > 0 {
            has(read(ann, "other"), &outside("f"));
        }
        has(done(ann.read(Read::new("f").force(true))), &format!("version {n:03}"));
    }
    for n in 0..5 {
        save("big", big(n));
        has(done(ann.read(Read::new("big").end(1))), &format!("version {n:03}"));
    }
    let page = done(ann.read(Read::new("f").force(true)));
    save("f", "version 999\n".into());
    refused(ann.edit(Edit::new().replace_line("f", id(page, 1), "lost")), Code::STALE_READ);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn without_inotify_files_are_polled_and_status_says_so() {
    for (limit, remedy) in
        [("max_inotify_instances", "max_user_instances"), ("max_inotify_watches", "max_user_watches")]
    {
        let rig = Rig::new();
        let _daemon = rig.start_daemon_in_namespace(&format!("echo 0 > /proc/sys/user/{limit}"));
        no_save_is_missed(&rig.agent("ann"), |path, text| rig.save(path, text));
        let remedy = if is_portable() { "its files are polled" } else { remedy };
        rig.cli(&["status"]).says(remedy).says("3 files cannot be watched");
        let mut feed = rig.feed();
        rig.save("f", "polled\n");
        feed.until("changed f, stale for ann");
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs namespaces")]
fn coarse_timestamps_hide_no_change_even_without_inotify() {
    let rig = Rig::new();
    let script = "mount -t ramfs none \"$PWD\"; echo 0 > /proc/sys/user/max_inotify_instances";
    let daemon = rig.start_daemon_in_namespace(script);
    let inside = format!("/proc/{}/root{}", daemon.child.id(), rig.root.display());
    no_save_is_missed(&rig.agent("ann"), |path, text| fs::write(format!("{inside}/{path}"), text).unwrap());
}

#[test]
fn a_subscriber_that_never_reads_is_told_to_resync() {
    let rig = Rig::new();
    rig.save("f", "a\n");
    let (mut deaf, ann) = (rig.feed(), rig.agent("ann"));
    let paths: Vec<String> = (0..1000).map(|n| format!("claimed{n}")).collect();
    for _ in 0..12 {
        done(ann.claim(Claim::new(&paths).note("x".repeat(200))));
    }
    let mut alert = rig.feed();
    replace(&ann, "f", "a", "b");
    alert.until("changed f by ann");
    assert!(deaf.until("resync").len() < 12_000);
    replace(&ann, "f", "b", "c");
    deaf.until("changed f by ann");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs a limit on memory")]
fn clients_that_stall_or_die_in_a_frame_hold_nothing() {
    let rig = Rig::new();
    rig.save("f", "a\n");
    let _daemon = rig.start_daemon_after("ulimit -d 4000000");
    let begin_frame = |_| {
        let mut stream = UnixStream::connect(rig.places().socket()).unwrap();
        stream.write_all(&Hello::ours(0).to_bytes()).unwrap();
        relay::hello(&mut stream).unwrap();
        stream.write_all(&Header { len: MAX_BODY as u32, kind: 19, id: 1 }.to_bytes()).unwrap();
        stream.write_all(&[0; 50_000]).unwrap();
        stream
    };
    let stalled: Vec<UnixStream> = (0..100).map(begin_frame).collect();
    replace(&rig.agent("ann"), "f", "a", "b");
    drop(stalled);
    eventually("their connections are closed", || (rig.status().connections == 1).then_some(()));
    done(rig.agent("ann").write(Write::new("large", numbered(50_000))));
}

#[test]
#[ignore = "it takes root, so `.ci/run` runs it"]
fn another_user_gets_nothing_even_if_the_socket_is_opened_up() {
    let rig = Rig::new();
    rig.save("f", "private\n");
    read(&rig.agent("ann"), "f");
    rig.shell("chmod 755 .. ../home; chmod 666 ../home/socket");
    let other = rustix::process::geteuid().as_raw() + 1;
    // The build folder may be closed to that user.
    let binary = rig.top.join("readledger");
    std::fs::copy(crate::rig::BINARY, &binary).unwrap();
    let output = rig.program(binary.to_str().unwrap()).args(["read", "f"]).uid(other).gid(other).output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b""[..]), "{output:?}");
    assert!(holds(&rig.agent("ann"), "f"));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs a limit on memory")]
fn each_limit_refuses_under_a_memory_cap() {
    let rig = Rig::new();
    let daemon = rig.start_daemon_after("ulimit -d 4000000");
    let ann = rig.agent("ann");
    File::create(rig.root.join("sparse")).unwrap().set_len(20 << 30).unwrap();
    rig.save("lines", "\n".repeat(4_000_001));
    rig.save("wide", "x".repeat(2_000_000));
    rig.save("f", "a\n".repeat(1000));

    has(refused(ann.read(Read::new("sparse")), Code::OVER_LIMIT), "max_file_mib");
    refused(ann.read(Read::new("lines")), Code::OVER_LIMIT);
    refused(ann.read(Read::new("f").around(1..2000)), Code::OVER_LIMIT);
    refused(ann.edit(Edit::new().replace_all("f", "a", "x".repeat(8 << 20))), Code::OVER_LIMIT);
    refused(ann.edit((0..10_001).fold(Edit::new(), |batch, _| batch.insert_after("f", 0, "x"))), Code::OVER_LIMIT);
    let many_files: Vec<String> = (0..2000).map(|n| format!("*** Add File: new/{n}\n+x")).collect();
    refused(ann.patch(patch(&many_files.join("\n"))), Code::OVER_LIMIT);
    refused(ann.claim(Claim::new((0..20_000).map(|n| n.to_string()))), Code::OVER_LIMIT);
    refused(ann.with_deny((0..300).map(|n| n.to_string())).changes(), Code::OVER_LIMIT);
    refused(ann.search(Search::new("x".repeat(20_000))), Code::INVALID_REQUEST);
    refused(ann.search(Search::new("((x{999}){999}){999}").regex(true)), Code::INVALID_REQUEST);
    refused(rig.agent(&"n".repeat(201)).changes(), Code::INVALID_REQUEST);
    fits(&refused(ann.read(Read::new("p/".repeat(50_000))), Code::IO_ERROR));
    fits(&read(&ann, "wide"));
    assert!(!matches!(ann.write(Write::new("f", "x".repeat(MAX_BODY))), Ok(_) | Err(Error::Disconnected)));

    assert_eq!((rig.text("f").len(), rig.root.join("new").exists()), (2000, false));
    assert_eq!(rig.status().pid, daemon.child.id());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "it needs /proc")]
fn many_large_files_at_once_stay_near_the_memory_cap() {
    let rig = Rig::new();
    rig.configure("memory_mib = 16\ndisk_mib = 1");
    // Or the peak would tell mostly how much each of the allocator's arenas keeps in reserve.
    let daemon = rig.start_daemon_after("export MALLOC_ARENA_MAX=1");
    let filler = format!("{}\n", "x".repeat(65535)).repeat(64);
    (0..32).for_each(|n| rig.save(n.to_string(), format!("{n}\n{filler}")));
    let ann = rig.agent("ann");
    thread::scope(|scope| {
        for (n, ann) in (0..32).zip(std::iter::repeat(&ann)) {
            scope.spawn(move || done(ann.read(Read::new(n.to_string()).end(1))));
        }
    });
    let status = fs::read_to_string(format!("/proc/{}/status", daemon.child.id())).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u32>().ok());
    assert!(peak.unwrap() < 110 << 10, "{peak:?} KiB for 128 MiB of files");
}

#[test]
fn a_daemon_whose_socket_file_is_deleted_makes_it_again() {
    let rig = Rig::new();
    rig.save("f", "a\n");
    read(&rig.agent("ann"), "f");
    let pid = rig.daemon_pid();
    fs::remove_file(rig.places().socket()).unwrap();
    assert!(holds(&rig.agent("ann"), "f"));
    assert_eq!(rig.daemon_pid(), pid);
    rig.stop_daemon();
    assert!(!rig.places().socket().exists());
}

#[test]
fn a_daemon_says_hello_while_its_store_is_still_loading() {
    let rig = Rig::new();
    rig.save("f", "a\n");
    read(&rig.agent("ann"), "f");
    rig.stop_daemon();
    // SQLite waits up to five seconds for this lock.
    let holder = rusqlite::Connection::open(rig.store()).unwrap();
    holder.execute_batch("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE").unwrap();
    let _daemon = rig.start_daemon();
    thread::scope(|scope| {
        let request = scope.spawn(|| rig.agent("ann").check("f").unwrap());
        assert!(rig.daemon_pid().is_some() && !request.is_finished());
        drop(holder);
        assert_eq!(request.join().unwrap(), State::Fresh);
    });
}

#[test]
fn a_write_does_not_make_a_workspace_that_has_gone() {
    let rig = Rig::new();
    let ann = rig.agent("ann");
    rig.save("a", "one\n");
    read(&ann, "a");
    fs::rename(&rig.root, rig.top.join("renamed")).unwrap();
    has(refused(ann.write(Write::new("b", "two\n")), Code::INVALID_REQUEST), "its folder is gone");
    assert!(!rig.root.exists());
}
