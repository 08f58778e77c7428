//! What a release stored opens whole, and what the clients of 0.2.0 say is answered as it was then.
//!
//! `fixtures/record.py` made each folder in `fixtures` with the released binary. Those files never change.
//! `.ci/test-upgrade` runs the last release's binary itself.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use readledger_client::{Edit, Log, Read, State, Undo};
use readledger_proto::frame::{self, Body, Header, Request};
use readledger_proto::refusal::Refusal;
use readledger_proto::reply::{Receipt, Reply};
use readledger_proto::request::{self as wire, Call, GetLog, GetStatus};
use readledger_proto::{Hello, Release};
use rusqlite::Connection;

use crate::relay;
use crate::rig::{DEADLINE, Rig, id};
use crate::scene::*;
use crate::store_format::{padded, padded_rig, relocate, replace_root, reseal};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/e2e/fixtures").join(name)
}

fn recorded_root() -> PathBuf {
    padded(Path::new("/tmp/readledger-fixture"))
}

const RELEASES: [&str; 2] = ["0.1.0", "0.2.0"];

/// A workspace with the files and the state folder that a release left.
fn resume(release: &str, state: &str, second_file: &str) -> Rig {
    let rig = padded_rig();
    rig.save("a.txt", "");
    // Release 0.1.0 knew nothing of git.
    if let Ok(files) = fs::read_dir(fixture(release).join("files")) {
        rig.shell(&format!("sh '{}'", fixture("repository.sh").display()));
        files.map(Result::unwrap).for_each(|file| _ = fs::copy(file.path(), rig.root.join(file.file_name())).unwrap());
    }
    rig.save("a.txt", "zero\nuno\ntwo\nthree\n");
    rig.save("b.txt", second_file);
    let folder = rig.places().state().to_owned();
    fs::create_dir_all(&folder).unwrap();
    for file in fs::read_dir(fixture(release).join(state)).unwrap().map(Result::unwrap) {
        let mut bytes = fs::read(file.path()).unwrap();
        if !file.file_name().to_string_lossy().starts_with("store") {
            // It is a journal, in which each record comes after its length.
            replace_root(&mut bytes, &recorded_root(), &rig.root);
            let mut rest = &mut bytes[..];
            while let Some((length, after)) = rest.split_first_chunk_mut() {
                let record;
                (record, rest) = after.split_at_mut(u32::from_le_bytes(*length) as usize);
                reseal(record);
            }
        }
        fs::write(folder.join(file.file_name()), bytes).unwrap();
    }
    relocate(&Connection::open(rig.store()).unwrap(), &recorded_root(), &rig.root);
    rig
}

/// The id of `three`, from before a line was added above it.
fn old_id(release: &str) -> String {
    id(fs::read_to_string(fixture(release).join("shown.txt")).unwrap(), 3)
}

#[test]
fn work_in_format_2_opens_with_its_authors_and_all_that_was_overwritten() {
    let rig = resume("0.2.0", "stopped", "port\nright\n");
    let blame = rig.prints("readledger blame code.py --json");
    let lines: Vec<serde_json::Value> = serde_json::from_str(&blame).unwrap();
    let author =
        |line: &serde_json::Value| line["by"]["name"].as_str().or(line["by"]["kind"].as_str()).map(str::to_owned);
    let expected = [None, Some("ann"), None, Some("bob"), Some("outside")].map(|name| name.map(str::to_owned));
    assert_eq!(lines.iter().map(author).collect::<Vec<_>>(), expected);
    has(rig.prints("readledger diff --agent ann code.py"), "-    one()\n+    one(\"ann\")\n     two()\n");
    has(rig.prints("readledger diff --agent bob made.txt"), "new file");

    rig.prints("readledger reapply");
    let texts = ["wiped.txt", "cleaned.txt", "reverted.txt"].map(|path| rig.text(path));
    assert_eq!(texts, ["a\nann\nc\nd\nbob\n", "only copy\n", "a\nb\nc\nd\n"]);
    has(rig.prints("readledger diff --agent bob wiped.txt"), " b\n c\n d\n+bob\n");
    done(rig.agent("cy").undo(Undo::last().redo(true)));
    assert_eq!(rig.text("reverted.txt"), "a\ncy\nc\nd\n");
}

#[test]
fn a_client_of_protocol_1_is_told_which_protocol_the_daemon_speaks() {
    let rig = padded_rig();
    rig.client().connect().unwrap();
    let mut daemon = UnixStream::connect(rig.places().socket()).unwrap();
    daemon.set_read_timeout(Some(DEADLINE)).unwrap();
    daemon.write_all(&Hello { versions: 1..=1, release: Release(0, 1, 0), ..Hello::ours(0) }.to_bytes()).unwrap();
    assert_eq!(relay::hello(&mut daemon).unwrap().versions, 2..=2);
    assert!(relay::frame(&mut daemon).is_err(), "the connection ends there");
}

#[test]
fn the_store_of_a_stopped_daemon_keeps_ids_undo_news_and_claims() {
    for release in RELEASES {
        let rig = resume(release, "stopped", "port\nright\n");
        let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
        assert_eq!(ann.check("a.txt").unwrap(), State::Fresh);
        let store = rig.status().store;
        assert_eq!((store.degraded, store.warning), (None, None));
        assert_eq!(rig.client().log(Log::new(&rig.root).path("a.txt")).unwrap().len(), 1);
        has(done(bob.changes()), "[changed] b.txt by ann");
        has(done(bob.read(Read::new("a.txt"))), "[claimed] a.txt by ann: busy");

        done(ann.undo(Undo::last()));
        assert_eq!(rig.text("b.txt"), "left\nright\n");
        done(ann.edit(Edit::new().replace_line("a.txt", old_id(release), "tres")));
        assert_eq!(rig.text("a.txt"), "zero\nuno\ntwo\ntres\n");
    }
}

#[test]
fn the_undo_history_of_a_store_becomes_work() {
    for release in RELEASES {
        let rig = resume(release, "stopped", "port\nright\n");
        let diff = rig.prints("readledger diff --agent ann");
        has(&diff, "-one\n+zero\n+uno\n two\n");
        has(&diff, "-left\n+port\n");
    }
}

#[test]
fn the_journal_of_a_killed_daemon_still_tells_of_a_lost_write() {
    for release in RELEASES {
        let rig = resume(release, "killed", "port\nstarboard\n");
        let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
        assert!(!done(bob.changes()).contains("[overwritten]"));
        rig.save("b.txt", "port\nright\n");
        has(done(bob.changes()), "[overwritten] b.txt");

        has(done(bob.read(Read::new("a.txt"))), "[claimed] a.txt by ann: busy");
        done(ann.edit(Edit::new().replace_line("a.txt", old_id(release), "tres")));
        assert_eq!(rig.text("a.txt"), "zero\nuno\ntwo\ntres\n");
    }
}

#[test]
fn the_released_clients_get_the_answers_that_the_released_daemon_gave() {
    let rig = padded_rig();
    fs::create_dir(&rig.root).unwrap();
    rig.client().connect().unwrap();
    let bytes = |hex: &str| {
        let pairs = (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        let mut bytes: Vec<u8> = pairs.collect();
        replace_root(&mut bytes, &recorded_root(), &rig.root);
        bytes
    };
    for (line, step) in (1..).zip(fs::read_to_string(fixture("0.2.0/wire.txt")).unwrap().lines()) {
        match step.split(' ').collect::<Vec<_>>()[..] {
            ["save", path, text] => rig.save(path, bytes(text)),
            ["call", hello, request, recorded] => {
                let mut daemon = UnixStream::connect(rig.places().socket()).unwrap();
                daemon.set_read_timeout(Some(DEADLINE)).unwrap();
                daemon.write_all(&[bytes(hello), bytes(request)].concat()).unwrap();
                assert!(relay::hello(&mut daemon).unwrap().versions.contains(&2));
                let (kind, answer) = relay::frame(&mut daemon).unwrap();
                let recorded = bytes(recorded);
                assert_eq!(answer[4..Header::LEN], recorded[4..Header::LEN], "line {line}: the kind or the id");
                assert_eq!(gist(kind, &answer), gist(kind, &recorded), "line {line}");
            }
            _ => panic!("line {line} is no step"),
        }
    }
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|path| rig.text(path)), ["one\ndos\nthree\n", "wiped\n", "green\n"]);
}

/// What a program can rely on in an answer: all of it, but for times, sizes and the wording of a refusal.
fn gist(kind: u16, frame: &[u8]) -> String {
    if kind == GetStatus::KIND {
        let status = decode::<<GetStatus as Request>::Answer>(frame);
        format!("{:?}", Vec::from_iter(status.workspaces.iter().map(|workspace| &workspace.root)))
    } else if kind == GetLog::KIND {
        let log = decode::<<GetLog as Request>::Answer>(frame).unwrap();
        // Steps of one millisecond come in any order.
        let mut steps: Vec<_> = log.iter().map(|step| format!("{:?}", (&step.path, &step.by))).collect();
        steps.sort();
        steps.dedup();
        steps.concat()
    } else if [Call::<wire::Edit>::KIND, Call::<wire::Undo>::KIND].contains(&kind) {
        let Reply { notices, outcome } = decode::<Reply<Receipt>>(frame);
        format!("{notices:?} {:?}", outcome.map_err(|Refusal { code, excerpts, .. }| (code, excerpts)))
    } else {
        frame.escape_ascii().to_string()
    }
}

fn decode<T: Body>(bytes: &[u8]) -> T {
    frame::decode(&bytes[Header::LEN..]).unwrap()
}
