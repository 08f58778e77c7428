//! A sample of every message, with every variant of every enum.

use std::fmt::Debug;

use readledger_proto::FilePath;
use readledger_proto::command::*;
use readledger_proto::frame::{self, Body, Failure, FrameError, Request};
use readledger_proto::git::*;
use readledger_proto::guard::*;
use readledger_proto::notice::*;
use readledger_proto::oversight::*;
use readledger_proto::refusal::{Code, Refusal};
use readledger_proto::reply::*;
use readledger_proto::request::*;
use readledger_proto::work::*;

pub struct Sample {
    pub name: String,
    pub frame: Vec<u8>,
    /// Decodes a body as the sample's type, and encodes the result again.
    pub recode: fn(&[u8]) -> Result<Vec<u8>, FrameError>,
}

#[derive(Default)]
struct Samples(Vec<Sample>);

impl Samples {
    fn frame<T: Body + PartialEq + Debug>(&mut self, name: String, kind: u16, body: T) {
        let frame = frame::encode(kind, 0x0403_0201, &body).unwrap();
        assert_eq!(frame::decode::<T>(&frame[frame::Header::LEN..]).unwrap(), body, "{name}");
        let recode = |body: &[u8]| Ok(frame::encode(0, 0, &frame::decode::<T>(body)?)?.split_off(frame::Header::LEN));
        self.0.push(Sample { name, frame, recode });
    }

    fn kind<R>(
        &mut self,
        name: &str,
        requests: impl IntoIterator<Item = R>,
        answers: impl IntoIterator<Item = R::Answer>,
    ) where
        R: Request<Answer: PartialEq + Debug> + PartialEq + Debug,
    {
        for (n, request) in requests.into_iter().enumerate() {
            self.frame(format!("{name}.request.{n}"), R::KIND, request);
        }
        for (n, answer) in answers.into_iter().enumerate() {
            self.frame(format!("{name}.answer.{n}"), R::KIND, answer);
        }
    }
}

pub fn all() -> Vec<Sample> {
    let mut samples = Samples::default();
    oversight(&mut samples);
    tools(&mut samples);
    harness(&mut samples);
    work(&mut samples);
    guard(&mut samples);
    commands(&mut samples);
    samples.frame("failure".into(), frame::FAILURE, Failure { code: Failure::UNSUPPORTED.into(), message: "m".into() });
    samples.frame("goodbye".into(), frame::GOODBYE, ());
    samples.0
}

fn guard(samples: &mut Samples) {
    let edit = Proposal::Edit(path(), vec![Replace { old: "a".into(), new: "b".into(), all: true }]);
    let proposals = [edit, Proposal::Write(path(), "c".into()), Proposal::Patch("p".into())];
    let vet = |proposal| call(Vet { proposal, folder: Some("d".into()), loose: true, enforce: false });
    samples.kind("vet", proposals.map(vet), [reply(())]);
    samples.kind("end_turn", [call(EndTurn)], [reply(())]);
    samples.kind("leave", [call(Leave)], [Ok(())]);
}

fn commands(samples: &mut Samples) {
    let open = OpenCommand { script: "rm f".into(), folder: Some("d".into()) };
    samples.kind("open_command", [call(open)], [Ok(Opened::new(text("o")))]);
    let close = |ending| call(CloseCommand { script: "rm f".into(), ending });
    samples.kind("close_command", [Ending::Finished, Ending::RunsOn, Ending::Cancelled].map(close), [Ok(())]);
    let scope = Scope { root: "/w".into(), paths: vec![path()], deny: Vec::new() };
    samples.kind("adopt", [Adopt { scope, agent: "ann".into(), from: text("bob") }], [Ok(Adopted::new(vec![path()]))]);
    let run = Identify { root: "/w".into(), name: text("a"), arguments: vec!["diff".into()], marks: vec!["m".into()] };
    samples.kind("identify", [run], [Ok(text("ann"))]);
}

fn oversight(samples: &mut Samples) {
    samples.kind("stop", [Stop], [()]);

    let agent = AgentStatus::new("ann".into(), 7, vec!["a".into()], vec!["b".into()]);
    let workspace = WorkspaceStatus::new("/w".into(), text("main"), text("nfs"), vec![agent], vec![claimed()]);
    let watcher = WatcherStatus::new(5, 6, text("polled"));
    let store = StoreStatus::new("/s".into(), 70_000, text("full"), text("reset"));
    samples.kind("status", [GetStatus], [Status::new("0.1.0".into(), 1, 2, 3, 4, watcher, store, vec![workspace])]);

    samples.kind("subscribe", [Subscribe { root: "/w".into() }], [Ok(()), Err(refusal())]);
    let file = FileEvent::new(path(), bob(), vec!["ann".into()], 1 << 40);
    let events = [
        Event::Changed(file.clone()),
        Event::Deleted(file),
        Event::Moved(moved()),
        Event::Branch(branch()),
        Event::Claimed(claimed()),
        Event::Resync,
    ];
    for (n, event) in events.into_iter().enumerate() {
        samples.frame(format!("event.{n}"), frame::EVENT, event);
    }

    let hunk = LogHunk::new(1, vec!["old".into()], 2, vec!["new".into()]);
    let entry = LogEntry::new(path(), Author::Outside, 1 << 40, Effect::Edited, vec![hunk], true);
    samples.kind(
        "log",
        [GetLog { root: "/w".into(), path: Some(path()), limit: 20, agent: None, patch_bytes: 0 }],
        [Ok(vec![entry])],
    );
}

fn tools(samples: &mut Samples) {
    let range = LineRange::new(3, 300);
    let read = |ids| Read {
        path: path(),
        start: Some(1),
        end: Some(2),
        around: vec![3],
        context: Some(4),
        ids,
        force: true,
        outline: false,
        symbol: None,
    };
    let readings = [
        Reading::Page(Page::new(excerpt(), 400, Some(range), text("UTF-16LE"))),
        Reading::Unchanged(Unchanged::new(path(), range, text("c0"), 2, true)),
        Reading::Hunks(Hunks::new(excerpt(), range, 400)),
        Reading::Listing(Listing::new(".".into(), vec!["d/".into()], 9, Some(2))),
    ];
    samples.kind("read", [Ids::Line, Ids::Witness, Ids::None].map(read).map(call), readings.map(reply));

    let search =
        Search { pattern: "p".into(), path: Some(path()), glob: text("*"), regex: true, context: 2, offset: 3 };
    samples.kind("search", [call(search)], [reply(Hits::new(vec![excerpt()], 1, Some(4)))]);

    let addresses = [
        Address::Text { old: "o".into(), all: true },
        Address::Lines { start: "1:c7".into(), end: text("2") },
        Address::After("0".into()),
    ];
    let items = addresses.map(|address| EditItem { path: path(), address, new: "n".into() }).into();
    let effects = [Effect::Created, Effect::Edited, Effect::Unaltered, Effect::Deleted, Effect::Moved("from".into())];
    samples.kind("edit", [keyed(Edit { items, dry_run: true, retry: false })], effects.map(receipt));
    let write = |force, dry_run| keyed(Write { path: path(), content: "c".into(), force, dry_run });
    samples.kind("write", [write(true, false)], [receipt(Effect::Created)]);
    samples.kind("patch", [keyed(Patch { text: "p".into(), dry_run: true })], [receipt(Effect::Deleted)]);
    let refused = Reply { notices: vec![], outcome: Err(refusal()) };
    samples.kind("undo", [keyed(Undo { path: Some(path()), redo: true, dry_run: false })], [refused]);

    let notices = vec![
        Notice::Changed(Changed::new(excerpt(), vec![bob(), Author::Outside], true, false, Some(range))),
        Notice::Deleted(Deleted::new(path(), bob())),
        Notice::Moved(moved()),
        Notice::Branch(branch()),
        Notice::Claimed(claimed()),
        Notice::More(More::new(12)),
    ];
    samples.kind("changes", [call(Changes)], [Reply { notices, outcome: Ok(()) }]);
    let claim = Claim { paths: vec![path()], note: "n".into(), release: true };
    samples.kind("claim", [call(claim)], [reply(Claims::new(vec![path()], Some(600)))]);
}

fn harness(samples: &mut Samples) {
    let forgets = [Forget::All, Forget::Conversation, Forget::Paths(vec![path()]), Forget::Calls(vec!["c0".into()])];
    samples.kind("forget", forgets.map(call), [Ok(())]);
    let observe = Observe { path: path(), start: Some(2), text: "t".into() };
    samples.kind("observe", [call(observe.clone())], [Ok(true)]);
    samples.kind("check", [call(Check { path: path() })], [State::Unread, State::Fresh, State::Stale].map(Ok));
    samples.kind("wrote", [call(Wrote { path: path(), texts: vec!["t".into()] })], [Ok(false)]);
    samples.kind("fork", [call(Fork { from: "bob".into() })], [Ok(())]);
    samples.kind("restore", [call(Restore { shown: vec![(text("c0"), observe)] })], [Ok(1)]);
}

fn work(samples: &mut Samples) {
    let scope = || Scope { root: "/w".into(), paths: vec![path()], deny: vec!["*.k".into()] };
    let file = FileWork::new(path(), Effect::Edited, 1, 2, vec!["f".into()], 3, vec![bob()], text("@@"));
    let agents = vec![AgentWork::new("ann".into(), true, vec![file])];
    let report = WorkReport::new(text("ann"), text("1f"), agents, vec![path()], vec!["r".into()]);
    samples.kind("work", [call(Work { path: Some(path()), diff: true, all: false })], [reply(report.clone())]);
    samples.kind(
        "get_work",
        [GetWork { scope: scope(), agent: text("ann"), diff: true, skip_definitions: false }],
        [Ok(report)],
    );

    let export = Export {
        scope: scope(),
        agent: "ann".into(),
        with: vec!["bob".into()],
        include: vec![path()],
        for_commit: false,
    };
    let file = ExportedFile::new(path(), Some(b"b".into()), false, Some(true), Some("from".into()));
    let left_out = LeftOut::new(path(), bob(), 1, 2, true);
    samples.kind("export", [export], [Ok(Exported::new(text("1f"), vec![file], vec![left_out], vec!["r".into()]))]);

    let line = BlamedLine::new(1, "t".into(), Some(bob()));
    samples.kind("blame", [Blame { scope: scope() }], [Ok(Blamed::new(vec![line], vec!["r".into()]))]);

    let obstacles =
        [Obstacle::RestedOn(vec!["cy".into()]), Obstacle::Conflict(vec![bob()]), Obstacle::Unwritable("u".into())];
    let skipped = obstacles.map(|obstacle| Skipped::new(path(), Some(1), bob(), vec!["t".into()], obstacle));
    let reworked =
        Reworked::new(vec![ReworkedFile::new(path(), Effect::Edited, 1, 2, vec![bob()])], skipped.into(), true);
    samples.kind("revert", [Revert { scope: scope(), agent: "bob".into(), dry_run: true }], [Ok(reworked)]);
    let record =
        RecordCommit { root: path(), commit: "1f".into(), by: Some("bob".into()), exporter: Some("ann".into()) };
    samples.kind(
        "use_environment",
        [UseEnvironment { root: path(), variables: vec![(b"N".into(), b"v".into())] }],
        [()],
    );
    let (deny, agent, before) = (vec!["*.key".into()], text("ann"), Some(b"b".into()));
    let merge_in = MergeIn { root: path(), deny, agent, path: path(), before, after: None, executable: Some(true) };
    samples.kind("merge_in", [merge_in], [Ok(())]);
    let stakes = Stakes::new(vec![Stake::new("bob".into(), true, false, vec![path()])], vec![path()], true);
    samples.kind("stakes", [GetStakes { scope: scope(), agent: "ann".into() }], [Ok(stakes)]);
    samples.kind("record_commit", [record], [Ok(())]);
    let files = vec![Incoming { path: path(), renamed_from: Some("from".into()), old_mode: 1, new_mode: 2 }];
    let (from, to) = ("1f".into(), "2e".into());
    let dropped = vec![Dropped { path: path(), commit: "4c".into(), agent: text("ann") }];
    let move_files =
        MoveFiles { scope: scope(), from, to, merged: text("3d"), files, set_aside: true, dropped, dry_run: false };
    samples.kind("move_files", [move_files], [Err(refusal())]);
    samples.kind("reapply", [Reapply { scope: scope(), dry_run: true }], [Err(refusal())]);
}

fn call<T>(action: T) -> Call<T> {
    let (root, agent, deny) = ("/w".into(), "ann".into(), vec!["*.k".into()]);
    Call {
        caller: Caller {
            root,
            agent,
            call: text("c1"),
            dedup: true,
            read_only: false,
            deny,
            key: None,
            brief: false,
            max_reply_bytes: None,
        },
        action,
    }
}

fn keyed<T>(action: T) -> Call<T> {
    let mut call = call(action);
    call.caller.key = Some(RequestKey { id: 1 << 100, sent_to: Some(9) });
    call
}

fn reply<T>(outcome: T) -> Reply<T> {
    Reply { notices: vec![], outcome: Ok(outcome) }
}

fn receipt(effect: Effect) -> Reply<Receipt> {
    let removed = vec![Line::new(5, None, "gone".into(), None)];
    reply(Receipt::new(vec![FileReceipt::new(effect, excerpt(), removed, 1, 2, vec!["r".into()])], true))
}

fn refusal() -> Refusal {
    Refusal::new(Code::STALE_READ, "m".into(), Some(1), vec![excerpt()])
}

fn excerpt() -> Excerpt {
    Excerpt::new(path(), vec![Line::new(1, text("1:c7"), "é".into(), Some(Clip::new(2, 3)))], vec![Cut::new(4, 5)])
}

/// A name that is not UTF-8.
fn path() -> FilePath {
    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"f\xff").into()
}

fn text(text: &str) -> Option<String> {
    Some(text.into())
}

fn bob() -> Author {
    Author::Agent("bob".into())
}

fn moved() -> Moved {
    Moved::new("a".into(), "b".into(), Author::Outside)
}

fn branch() -> Branch {
    Branch::new("main".into(), "fix".into())
}

fn claimed() -> Claimed {
    Claimed::new(path(), "bob".into(), "n".into(), 600)
}
