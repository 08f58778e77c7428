//! The ledger follows what a model really holds, and keeps to the paths that it may know.

use std::io::Write as _;
use std::os::unix::net::UnixStream;

use readledger_client::{Code, Edit, Forget, Read, Reading, Shown, State, Transcript, Undo, Write};
use readledger_proto::request::{Call, Caller, Changes};
use readledger_proto::{Hello, frame};

use crate::relay;
use crate::rig::{Rig, eventually, id, numbered};
use crate::scene::*;

#[test]
fn each_kind_of_forgetting_takes_just_what_it_names() {
    let rig = Rig::new();
    let paths = ["a", "d/b", "d/c"];
    paths.iter().for_each(|path| rig.save(path, numbered(9)));
    let ann = rig.agent("ann");
    let (child, namesake) = (ann.sub_agent("scout"), rig.agent("anna"));
    for (forget, kept) in [
        (Forget::all(), [false, false, false, true]),
        (Forget::paths(["d"]), [true, false, false, true]),
        (Forget::paths([rig.root.join("d/../a")]), [false, true, true, true]),
        (Forget::calls(["d/b", "unknown"]), [true, false, true, true]),
        (Forget::conversation(), [false, false, false, false]),
    ] {
        paths.iter().for_each(|path| drop(done(ann.with_call(*path).read(Read::new(path).force(true)))));
        for other in [&child, &namesake] {
            read(other, "a");
        }
        ann.forget(forget.clone()).unwrap();
        rig.stop_daemon();
        let views = [(&ann, "a"), (&ann, "d/b"), (&ann, "d/c"), (&child, "a")];
        assert_eq!(views.map(|(agent, path)| agent.check(path).unwrap() == State::Fresh), kept, "{forget:?}");
        assert_eq!(namesake.check("a").unwrap(), State::Fresh);
    }
}

#[test]
fn a_forgotten_file_keeps_its_ids_and_is_announced_without_its_lines() {
    let rig = Rig::new();
    rig.save("f", numbered(9));
    let ann = rig.agent("ann");
    let page = read(&ann, "f");
    ann.forget(Forget::all()).unwrap();
    rig.shell("sed -i 1d f");
    assert_eq!(done(ann.changes()), outside("f") + "\n(changes: a removal before line 1)");
    done(ann.edit(Edit::new().replace_line("f", id(page, 5), "five")));
    has(rig.text("f"), "line 4\nfive\nline 6");
}

#[test]
fn a_fork_inherits_context_and_pending_news_but_no_undo() {
    let rig = Rig::new();
    rig.save("f", numbered(9));
    let (ann, twin) = (rig.agent("ann"), rig.agent("twin"));
    let page = read(&ann, "f");
    replace(&ann, "f", "line 9", "nine");
    rig.shell("sed -i 1d f");
    twin.fork("ann").unwrap();
    ann.forget(Forget::all()).unwrap();
    has(refused(twin.undo(Undo::last()), Code::NOTHING_TO_UNDO), &outside("f"));
    done(twin.edit(Edit::new().replace_line("f", id(page, 5), "five")));
    assert!(holds(&twin, "f") && !holds(&ann, "f"));
}

#[test]
fn only_text_that_matches_the_disk_is_observed_or_restored() {
    let rig = Rig::new();
    rig.shell("echo a > same; echo b > changed; echo c > dropped");
    let ann = rig.agent("ann");
    assert!(
        !ann.observe(Shown::new("dropped", "not c\n")).unwrap() && ann.observe(Shown::new("dropped", "c\n")).unwrap()
    );
    let shown = ["same", "changed", "missing", "../outside"].map(|path| Shown::new(path, "a\n"));
    assert_eq!(ann.restore(shown.into_iter().fold(Transcript::new(), |all, one| all.shown("call", one))).unwrap(), 1);
    assert_eq!(
        ["same", "changed", "dropped"].map(|path| ann.check(path).unwrap()),
        [State::Fresh, State::Unread, State::Unread]
    );
}

#[test]
fn a_harness_gets_credit_only_for_what_its_tool_wrote() {
    let rig = Rig::new();
    rig.save("f", "a\n");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    read(&bob, "f");
    for (text, reported, notice) in
        [("a\nmine\n", "mine", "[changed] f by ann".to_owned()), ("theirs\n", "else", outside("f"))]
    {
        ann.check("f").unwrap();
        rig.save("f", text);
        ann.wrote("f", [reported]).unwrap();
        assert_eq!(news(&bob), [notice]);
    }
}

#[test]
fn notices_that_were_not_delivered_come_again() {
    let rig = Rig::new();
    rig.shell("mkdir .git; echo 'ref: refs/heads/main' > .git/HEAD; echo a > f");
    let ann = rig.agent("ann");
    read(&ann, "f");
    rig.shell("echo 'ref: refs/heads/topic' > .git/HEAD; echo b > f");
    let (root, agent) = ((&rig.root).into(), "ann".to_owned());
    let caller = Caller {
        root,
        agent,
        call: None,
        dedup: true,
        read_only: false,
        deny: Vec::new(),
        key: None,
        brief: false,
        max_reply_bytes: None,
    };
    let mut stream = UnixStream::connect(rig.places().socket()).unwrap();
    stream.write_all(&Hello::ours(0).to_bytes()).unwrap();
    relay::hello(&mut stream).unwrap();
    let kind = <Call<Changes> as frame::Request>::KIND;
    stream.write_all(&frame::encode(kind, 1, &Call { caller, action: Changes }).unwrap()).unwrap();
    std::io::Read::read_exact(&mut stream, &mut [0]).unwrap();
    drop(stream);
    eventually("the reply is taken back", || (ann.check("f").unwrap() == State::Stale).then_some(()));
    assert_eq!(news(&ann), ["[branch] switched from main to topic", &outside("f")]);
}

#[test]
fn short_answers_end_once_much_else_has_gone_through_the_context() {
    let rig = Rig::new();
    rig.configure("context_kib = 32");
    rig.save("f", numbered(9));
    rig.save("big", numbered(9000));
    let ann = rig.agent("ann");
    read(&ann, "f");
    read(&ann, "big");
    assert!(holds(&ann, "f"));
    done(ann.read(Read::new("big").start(4000)));
    assert!(!holds(&ann, "f") && holds(&ann, "f"));
}

#[test]
fn a_listing_is_paged_and_a_missing_path_gets_the_nearest_names() {
    let rig = Rig::new();
    (0..2500).for_each(|n| rig.save(format!("many/{n:04}"), ""));
    rig.save("src/config.rs", "");
    let ann = rig.agent("ann");
    let (mut names, mut start) = (Vec::new(), Some(1));
    while start.is_some() {
        let reply = ann.read(Read::new("many").start(start)).unwrap();
        fits(&reply.to_string());
        let Ok(Reading::Listing(page)) = reply.outcome else { panic!("{reply}") };
        names.extend(page.entries.iter().map(ToString::to_string));
        start = page.next;
    }
    assert_eq!(names, (0..2500).map(|n| format!("{n:04}")).collect::<Vec<_>>());
    assert_eq!(read(&ann, "."), "./ (2 entries)\nmany/\nsrc/");
    has(refused(ann.read(Read::new("src/confg.rs")), Code::FILE_NOT_FOUND), "Nearest: src/config.rs");
}

#[test]
fn a_dry_run_changes_neither_disk_nor_ledger() {
    let rig = Rig::new();
    rig.shell("echo a > f; echo a > g");
    let ann = rig.agent("ann");
    read(&ann, "g");
    rig.save("g", "b\n");
    let viewer = ann.with_read_only(true);
    has(done(viewer.edit(Edit::new().replace("f", "a", "b").dry_run(true))), "Would edit f");
    done(viewer.write(Write::new("new/file", "x").dry_run(true)));
    done(viewer.patch(patch("*** Update File: f\n*** Move to: h").dry_run(true)));
    assert_eq!(read(&rig.agent("bob"), "."), "./ (2 entries)\nf\ng");
    assert_eq!((rig.text("f"), ann.check("f").unwrap()), ("a\n".into(), State::Unread));
    assert_eq!(news(&ann), [outside("g")]);
}

#[test]
fn the_config_can_deny_paths_and_all_writes() {
    let rig = Rig::new();
    rig.configure("deny = [\"vault/\", \".env\"]\nread_only = true");
    rig.shell("mkdir vault; echo s > vault/k; ln -s vault/k alias; echo s > shared; ln -s shared .env; ln -s .. up");
    let ann = rig.agent("ann");
    for path in ["vault/k", "x/../vault/k", "alias", ".env", "./.env", "up/home/config.toml"] {
        refused(ann.read(Read::new(path)), Code::PATH_DENIED);
    }
    assert!(!read(&ann, ".").contains("vault") && !read(&ann, "vault").contains("\nk"));
    refused(ann.write(Write::new("new", "")), Code::READ_ONLY);
    refused(ann.patch(patch("*** Add File: new\n+a")), Code::READ_ONLY);
    refused(ann.edit(Edit::new().replace("shared", "s", "t")), Code::READ_ONLY);
}
