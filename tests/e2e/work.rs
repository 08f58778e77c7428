//! Each agent's work in one checkout: shown, run, taken back and brought back.

use readledger_client::{Agent, Write};
use serde_json::json;

use crate::rig::{Process, Ran, Rig, numbered, run};
use crate::scene::{GIT_INIT, done, has, patch, read, replace};

impl Rig {
    /// A repository whose first commit holds what the script leaves.
    pub fn repository(script: &str) -> Self {
        let rig = Self::new();
        rig.shell(&format!("{GIT_INIT}\n{script}\ngit add -A; git commit -qm first"));
        rig
    }

    /// Ann and Bob on neighbouring lines of `f`, and a person on the next.
    pub fn two_at_work() -> (Self, Agent, Agent) {
        let rig = Self::repository(r"printf 'a\nb\nc\nd\n' > f");
        let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
        replace(&ann, "f", "a", "A");
        replace(&bob, "f", "b", "B");
        rig.save("f", "A\nB\nC\nd\n");
        (rig, ann, bob)
    }

    /// What a script prints. It can call the binary as `readledger`.
    #[track_caller]
    pub fn prints(&self, script: &str) -> String {
        let script = format!("readledger() {{ \"$0\" \"$@\"; }}\n{script}");
        run(self.program("sh").args(["-ec", &script, crate::rig::BINARY]), "").exits(0).stdout
    }

    pub fn commit(&self, agent: &str, more: &[&str]) -> Ran {
        self.cli(&[&["commit", "--agent", agent, "-m", &format!("By {agent}")], more].concat())
    }
}

#[test]
fn a_diff_applies_at_head_and_adds_nothing_to_the_repository() {
    let (rig, ann, _) = Rig::two_at_work();
    done(ann.write(Write::new("d/new file", "crlf\r\nand no end")));
    let objects = rig.prints("git count-objects");
    rig.prints("cd d; readledger diff --agent ann > ../../patch");
    assert_eq!(rig.prints("git count-objects"), objects);
    assert_eq!(
        rig.prints("git apply --cached ../patch; git show :f ':d/new file'"),
        "A\nb\nc\nd\ncrlf\r\nand no end\n"
    );

    let only = rig.cli(&["diff", "--agent", "ann", "--with", "bob", "f", "--json"]).exits(0).json();
    assert_eq!(
        only["files"],
        json!([{"path": "f", "effect": {"kind": "edited"}, "lines_added": 2, "lines_removed": 2}])
    );
    has(only["patch"].as_str().unwrap(), "-a\n-b\n+A\n+B\n c\n");
}

#[test]
fn without_git_there_is_a_diff_and_nothing_else() {
    let rig = Rig::new();
    rig.save("f", "a\nb\n");
    replace(&rig.agent("ann"), "f", "a", "A");
    assert_eq!(rig.prints("readledger diff --agent ann | git apply -R; cat f"), "a\nb\n");
    rig.commit("ann", &[]).exits(1).says("git init");
    rig.cli(&["run", "--agent", "ann", "true"]).exits(1).says("git init");
}

#[test]
fn a_mistyped_name_is_refused_and_makes_no_agent() {
    let (rig, ann, _) = Rig::two_at_work();
    for words in [&["diff", "--agent", "anne"][..], &["diff", "--agent", "bob", "--with", "anne"], &["revert", "anne"]]
    {
        rig.cli(words).exits(1).says("anne").says("ann, bob");
    }
    rig.cli(&["diff"]).exits(2).says("--agent");
    rig.cli(&["status", "--agent", "anne"]).exits(1);
    rig.cli(&["diff", "--agent", "ann"]).exits(0);
    has(done(ann.changes()), "[changed] f");
}

#[test]
fn blame_and_the_tool_name_each_author() {
    let (rig, ..) = Rig::two_at_work();
    assert_eq!(rig.prints("readledger blame f"), "ann       1 A\nbob       2 B\n(outside) 3 C\n          4 d\n");
    assert_eq!(rig.cli(&["blame", "f", "--json"]).json()[3], json!({"number": 4, "text": "d", "by": null}));
    let report = rig.cli(&["work", "--agent", "ann", "--all", "--diff"]).exits(0);
    report.says("Your work, 1 file (+1 -1):\nf +1 -1\n").says("Work of bob").says("readledger commit --agent ann -m");
}

#[test]
fn a_run_is_its_command_on_head_and_the_work() {
    let (rig, ann, _) = Rig::two_at_work();
    done(ann.write(Write::new("d/new", "n\n")));
    rig.save("stray", "s\n");
    assert_eq!(rig.prints("readledger run --agent ann -- sh -c 'cat f; ls; echo spoilt > f'"), "A\nb\nc\nd\nd\nf\n");
    assert_eq!(
        rig.prints("cd d; echo in | readledger run --agent ann --include ../f cat - new ../f"),
        "in\nn\nA\nb\nC\nd\n"
    );
    assert_eq!(rig.text("f"), "A\nB\nC\nd\n");
    rig.cli(&["run", "--agent", "ann", "--", "sh", "-c", "exit 7"]).exits(7);
    rig.cli(&["run", "--agent", "ann", "--", "no-such-program"]).exits(127).says("no-such-program");

    // A second run at the same time must not change the files under the first.
    let place = rig.prints("readledger run --agent ann pwd");
    let first = Process::spawn(&mut rig.command(&["run", "--agent", "ann", "--", "sh", "-c", "pwd; read go || cat f"]));
    assert_eq!(first.line(), place.trim());
    assert_ne!(rig.prints("readledger run --agent ann --with bob pwd"), place);
    assert_eq!(first.finish().stdout, "A\nb\nc\nd\n");
}

#[test]
fn a_wipe_raises_the_alarm_and_one_command_undoes_it() {
    let (rig, ann, _) = Rig::two_at_work();
    done(ann.changes());
    let watch = Process::spawn(&mut rig.command(&["watch", "--agent", "bob"]));
    watch.line();
    done(ann.write(Write::new("new", "n\n")));
    rig.shell("git checkout -q .; git clean -qf");
    has(watch.line(), " f by an outside process");
    has(watch.line(), "work of ann, bob in f is overwritten; to bring it back: readledger reapply");

    rig.cli(&["status"])
        .exits(0)
        .says("work of ann, work of bob, outside changes in 2 files; to bring it back: readledger reapply");
    rig.commit("ann", &[]).exits(1).says("overwritten").says("readledger reapply");
    rig.cli(&["reapply", "--dry-run"]).exits(0).says("Would bring back");
    rig.cli(&["reapply", "--read-only"]).exits(1);
    assert_eq!(rig.text("f"), "a\nb\nc\nd\n");
    rig.cli(&["reapply"]).exits(0).says("new (new)");
    assert_eq!([rig.text("f"), rig.text("new")], ["A\nB\nC\nd\n", "n\n"]);
    rig.cli(&["reapply"]).exits(0).says("Nothing to bring back");
}

#[test]
fn a_revert_leaves_no_empty_folder_and_a_redo_makes_it_again() {
    let (rig, ann, _) = Rig::two_at_work();
    done(ann.write(Write::new("crates/new/src/lib.rs", "n\n")));
    rig.save("crates/other", "o\n");
    assert_eq!(rig.prints("readledger revert ann > /dev/null; find crates"), "crates\ncrates/other\n");
    rig.cli(&["undo", "--redo", "--agent", "ann"]).exits(0);
    assert_eq!(rig.text("crates/new/src/lib.rs"), "n\n");
}

#[test]
fn a_revert_keeps_what_anothers_work_rests_on() {
    let rig = Rig::repository("seq -f 'line %g' 30 > f");
    let (bob, cy) = (rig.agent("bob"), rig.agent("cy"));
    replace(&bob, "f", "line 5\n", "five\n");
    replace(&bob, "f", "line 25\n", "by bob\n");
    read(&cy, "f");
    replace(&cy, "f", "by bob", "by cy");
    rig.cli(&["revert", "bob"]).exits(0).says("Took back").says("the work of cy rests on it");
    assert_eq!(rig.text("f"), numbered(30).replace("line 25", "by cy"));
    assert_eq!(
        rig.cli(&["revert", "bob", "--json"]).exits(1).json()["skipped"][0]["obstacle"]["detail"],
        json!(["cy"])
    );
}

#[test]
fn status_shows_where_agents_meet() {
    let rig = Rig::repository(r"printf 'def f():\n    a = 1\n    b = 2\n\ndef g():\n    c = 3\n' > m.py");
    replace(&rig.agent("ann"), "m.py", "a = 1", "a = 10");
    replace(&rig.agent("bob"), "m.py", "b = 2", "b = 20");
    replace(&rig.agent("bob/scout"), "m.py", "c = 3", "c = 30");
    rig.cli(&["status"]).exits(0).says("      m.py  +1 -1  in g\n").says("overlap  m.py: ann, bob, bob/scout, in f\n");
    let only = rig.cli(&["status", "--agent", "bob", "--json"]).exits(0).json();
    let names = only["workspaces"][0]["work"]["agents"].as_array().unwrap().iter().map(|agent| &agent["name"]);
    assert_eq!(names.collect::<Vec<_>>(), ["bob", "bob/scout"]);
}

#[test]
fn git_takes_the_patches_of_the_log() {
    let rig = Rig::repository(r"printf 'a\r\nb\r\nc' > 'dos é'; seq 9 > old; echo x > gone");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    replace(&bob, "dos é", "c", "C");
    read(&ann, "old");
    read(&ann, "gone");
    done(ann.patch(patch(
        "*** Add File: new\n+n\n*** Update File: old\n*** Move to: moved\n@@\n-5\n+five\n*** Delete File: gone",
    )));
    assert_eq!(rig.prints("readledger log --agent ann | git apply -R; git status -s -uall | cut -c-2"), " M\n");
    assert_eq!(rig.prints("readledger log --agent bob | git apply -R; git status -s"), "");
    rig.cli(&["log", "--agent", "cy"]).exits(0).says("No changes by cy");
}

#[test]
fn the_log_keeps_a_persons_edit_that_git_threw_away() {
    let rig = Rig::repository("seq 9 > f");
    read(&rig.agent("ann"), "f");
    rig.shell("echo mine >> f");
    rig.cli(&["log"]).says("+mine");
    rig.shell("git checkout -q f");
    rig.cli(&["log"]).says("+mine").says("-mine");
    has(rig.prints("readledger log f -n 1 --full | git apply -R; cat f"), "9\nmine\n");
}
