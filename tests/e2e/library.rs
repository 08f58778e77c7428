//! The client crate against the real daemon.

use std::pin::Pin;

use futures_core::Stream;
use readledger_client::oversight::Event;
use readledger_client::{AsyncClient, Edit, Forget, Ids, Read, Reading, Search, Shown, State, Transcript};
use serde_json::json;

use crate::rig::{Rig, numbered};

#[test]
fn a_transcript_of_our_own_text_restores_the_context() {
    let rig = Rig::new();
    for name in ["page", "[odd] (name)", "edited", "stale"] {
        rig.save(name, numbered(9));
    }
    rig.save("hit", "needle\n");
    let ann = rig.agent("ann");
    let results = [
        ann.read(Read::new("page").start(3).end(6)).unwrap().to_string(),
        ann.read(Read::new("[odd] (name)").ids(Ids::Witness)).unwrap().to_string(),
        ann.read(Read::new("stale")).unwrap().to_string(),
        ann.search(Search::new("needle")).unwrap().to_string(),
        ann.edit(Edit::new().replace("edited", "line 5", "five")).unwrap().to_string(),
    ];
    rig.save("stale", "other\n");

    let resumed = rig.agent("resumed");
    let transcript = results.iter().fold(Transcript::new(), |transcript, text| transcript.result("old", text));
    assert_eq!(resumed.restore(transcript).unwrap(), 4);
    for name in ["page", "[odd] (name)", "edited", "hit"] {
        assert_eq!(resumed.check(name).unwrap(), State::Fresh, "{name}");
    }
    assert_eq!(resumed.check("stale").unwrap(), State::Unread);
    assert!(matches!(
        resumed.read(Read::new("page").start(2).end(6)).unwrap().outcome,
        Ok(Reading::Page(_) | Reading::Hunks(_))
    ));
}

#[test]
fn compaction_forks_and_sub_agents_shape_the_context() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("g", "two\n");
    let ann = rig.agent("ann");
    let before = ["f", "g"].map(|path| (path, ann.with_call(path).read(Read::new(path)).unwrap().to_string()));
    ann.forget(Forget::compacted(before.clone(), before[1..].to_vec())).unwrap();
    assert_eq!([ann.check("f").unwrap(), ann.check("g").unwrap()], [State::Unread, State::Fresh]);

    let child = ann.sub_agent("child");
    assert_eq!(child.check("g").unwrap(), State::Unread);
    child.fork(ann.name()).unwrap();
    assert_eq!(child.check("g").unwrap(), State::Fresh);
    ann.forget(Forget::conversation()).unwrap();
    assert_eq!(child.check("g").unwrap(), State::Unread);
}

#[test]
fn a_harness_with_its_own_tools_feeds_the_ledger() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    assert!(!ann.observe(Shown::new("f", "other\n")).unwrap());
    assert!(ann.observe(Shown::new("f", "one\n").start(1)).unwrap());

    bob.check("f").unwrap();
    rig.save("f", "two\n");
    assert!(bob.wrote("f", ["two"]).unwrap());
    assert_eq!(ann.check("f").unwrap(), State::Stale);
    assert!(ann.changes().unwrap().to_string().starts_with("[changed] f by bob"));
}

#[test]
fn no_reply_outgrows_what_harnesses_pass_on() {
    let rig = Rig::new();
    let files = [
        ("short", "x\n".repeat(20_000)),
        ("medium", numbered(20_000)),
        ("gaps", "x\n\n".repeat(10_000)),
        ("controls", "x\u{c}\u{85}\n".repeat(9000)),
        ("separators", format!("x{}\n", "\u{2028}".repeat(30)).repeat(2000)),
        ("long", format!("{}\n", "x".repeat(3000)).repeat(100)),
    ];
    let ann = rig.agent("ann").with_dedup(false);
    let mut oversized = Vec::new();
    for (path, text) in files {
        rig.save(path, text);
        let reads = ["line", "witness", "none"].map(|ids| ("read", json!({"path": path, "ids": ids})));
        for (tool, arguments) in reads.into_iter().chain([("search", json!({"path": path, "pattern": "x"}))]) {
            let output = ann.call_tool(tool, &arguments);
            assert!(!output.is_error, "{}", output.text);
            let (bytes, lines) = (output.text.len(), output.text.lines().count());
            if bytes > 24 * 1024 || lines >= 2000 {
                oversized.push(format!("{tool} {arguments}: {bytes} bytes, {lines} lines"));
            }
        }
    }
    assert!(oversized.is_empty(), "{oversized:#?}");
}

#[test]
fn the_async_client_edits_and_hears_of_it() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    let client = AsyncClient::from(rig.client());
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let mut events = client.subscribe(&rig.root).await.unwrap();
        let ann = client.agent(&rig.root, "ann");
        let output = ann.call_tool("edit", &json!({"path": "f", "old_string": "one", "new_string": "two"})).await;
        assert!(!output.is_error, "{}", output.text);
        let event = tokio::time::timeout(crate::rig::DEADLINE, events.next()).await.unwrap().unwrap();
        assert!(matches!(event, Event::Changed(file) if file.path == "f".into()));

        rig.save("g", "new\n");
        let streamed = std::future::poll_fn(|context| Pin::new(&mut events).poll_next(context));
        let event = tokio::time::timeout(crate::rig::DEADLINE, streamed).await.unwrap().unwrap().unwrap();
        assert!(matches!(event, Event::Changed(file) if file.path == "g".into()));

        client.stop().await.unwrap();
        assert_eq!(ann.check("f").await.unwrap(), State::Fresh);
    });
    assert_eq!(rig.text("f"), "two\n");
}

#[test]
fn a_dry_run_of_undo_or_redo_shows_its_files_and_uses_nothing_up() {
    use crate::scene::{done, has};
    let rig = Rig::new();
    rig.save("f", "one\n");
    rig.save("g", "two\n");
    let (ann, undo) = (rig.agent("ann"), readledger_client::Undo::last());
    done(ann.edit(Edit::new().replace("f", "one", "uno").replace("g", "two", "dos")));
    let receipt = ann.undo(undo.clone().dry_run(true)).unwrap().outcome.unwrap();
    assert!(receipt.dry_run && receipt.files.len() == 2, "{receipt:?}");
    assert_eq!([rig.text("f"), rig.text("g")], ["uno\n", "dos\n"]);

    rig.save("f", "one\n");
    has(done(ann.undo(undo.clone().redo(true).dry_run(true))), "uno");
    assert_eq!(rig.text("f"), "one\n");
    has(done(ann.changes()), "[overwritten] f");
    done(ann.undo(undo.redo(true)));
    assert_eq!(rig.text("f"), "uno\n");
}
