//! `commit --branch` and `commit --amend`, among other agents and a colleague with a clone.

use readledger_client::{Agent, Write};

use crate::rig::Rig;
use crate::scene::{GIT_INIT, done, replace};

impl Rig {
    /// Ann and Bob in a checkout of 30 lines in `f`, and a colleague with a clone of the same remote.
    pub fn with_remote() -> (Self, Agent, Agent) {
        let rig = Self::repository("seq -f 'line %g.' 30 > f; echo old > log");
        rig.shell(
            "git init -q --bare -b main ../origin; git remote add origin ../origin; git push -qu origin main
            git clone -q -c user.name=c -c user.email=c@invalid ../origin ../theirs",
        );
        let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
        (rig, ann, bob)
    }

    /// The colleague pushes a commit. Its script can call `change FILE OLD NEW`.
    pub fn colleague(&self, branch: &str, script: &str) {
        self.shell(&format!(
            r#"change() {{ sed "s/$2/$3/" $1 > ../changed; cat ../changed > $1; }}
            cd ../theirs; git fetch -q; git switch -qC {branch} origin/{branch}
            {script}
            git add -A; git commit -qm theirs; git push -q origin HEAD"#
        ));
    }

    /// The lines of a revision's `f` that somebody has written, on one line.
    pub fn written(&self, revision: &str) -> String {
        let text = if revision.is_empty() { self.text("f") } else { self.prints(&format!("git show {revision}:f")) };
        text.lines().filter(|line| !line.starts_with("line ")).collect::<Vec<_>>().join(" ")
    }

    pub fn subjects(&self, revision: &str) -> String {
        self.prints(&format!("git log --format=%s {revision}")).trim().replace('\n', ", ")
    }
}

#[test]
fn a_new_branch_starts_at_the_upstream_and_status_shows_it() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&bob, "log", "old", "bob\nold");
    rig.commit("bob", &[]).exits(0);
    replace(&ann, "log", "bob", "ann\nbob");
    let before = rig.prints(crate::commits::STATE);
    rig.commit("ann", &["--branch", "topic", "--dry-run"]).exits(0).says("On top of origin/main");
    assert_eq!(rig.prints("git branch"), "* main\n");
    rig.commit("ann", &["--branch", "topic"]).exits(0).says("On top of origin/main").says("topic lacks 1 of HEAD's");
    assert_eq!(rig.prints(crate::commits::STATE), before);
    assert_eq!([rig.subjects("topic"), rig.prints("git show topic:log")], ["By ann, first", "ann\nold\n"]);
    rig.cli(&["status"]).says("work of ann to topic");

    rig.refuses_commit(&["--branch", "topic"], "holds this work already");
    rig.refuses_commit(&["--branch", "main"], "current branch");
    rig.refuses_commit(&["--branch", "a..b"], "not a valid name");
    rig.refuses_commit(&["--branch", "other", "--base", "nowhere"], "names no commit");
    rig.refuses_commit(&["--branch", "topic", "--base", "HEAD"], "does not start at HEAD");
    rig.cli(&["commit", "--agent", "ann", "-m", "m", "--base", "HEAD"]).exits(2);
}

#[test]
fn a_branch_can_come_before_the_first_commit() {
    let rig = Rig::new();
    rig.shell(GIT_INIT);
    done(rig.agent("ann").write(Write::new("f", "1\n")));
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    assert_eq!(rig.prints("git fsck --no-dangling; git show topic:f"), "1\n");
}

#[test]
fn work_that_rests_on_an_unpushed_commit_needs_its_base() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&bob, "f", "line 5.", "bob");
    rig.commit("bob", &[]).exits(0);
    replace(&ann, "f", "bob", "ann");
    rig.refuses_commit(&["--branch", "topic"], "--base HEAD");
    rig.commit("ann", &["--branch", "topic", "--base", "HEAD"]).exits(0);
    assert_eq!(rig.subjects("topic"), "By ann, By bob, first");
}

#[test]
fn a_branch_gets_only_what_has_changed_since_it_was_last_sent() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "five");
    replace(&ann, "f", "line 9.", "nine");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    rig.shell("git push -q origin topic");
    rig.colleague("topic", "change f five reviewed");
    replace(&ann, "f", "nine", "line 9.");
    rig.commit("ann", &["--branch", "topic"]).exits(0);

    // Now both tips have moved on, and so has HEAD.
    rig.shell("git fetch -q");
    replace(&bob, "f", "line 6.", "bob");
    rig.commit("bob", &[]).exits(0);
    replace(&ann, "f", "line 20.", "twenty");
    done(ann.write(Write::new("g", "g\n")));
    rig.commit("ann", &["--branch", "topic", "g"]).exits(0);
    assert_eq!(rig.written("topic"), "reviewed");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    assert_eq!(rig.written("topic"), "reviewed twenty");
    assert_eq!(rig.prints("git push -q origin topic; git show topic:g"), "g\n");

    replace(&ann, "f", "five", "rewritten");
    rig.refuses_commit(&["--branch", "topic"], "other changes at the same place in f:5");
}

#[test]
fn agents_share_a_branch_and_take_nothing_back_from_each_other() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "ann");
    replace(&bob, "f", "line 6.", "bob");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    rig.commit("bob", &["--branch", "topic"]).exits(0);
    assert_eq!(rig.written("topic"), "ann bob");
    replace(&bob, "f", "bob", "bob2");
    rig.commit("ann", &["--branch", "topic", "--with", "bob"]).exits(0);
    rig.refuses_commit(&["--branch", "topic"], "add --with bob");

    rig.shell("git branch -f topic main");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    assert_eq!(rig.written("topic"), "ann");
}

#[test]
fn work_that_a_person_has_cleared_away_stays_on_its_branch() {
    let (rig, ann, _) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "ann");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    rig.shell("git checkout -q .");
    done(ann.changes());
    rig.refuses_commit(&["--branch", "topic"], "nothing to commit");
    replace(&ann, "log", "old", "new");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    assert_eq!([rig.written("topic"), rig.prints("git show topic:log")], ["ann", "new\n"]);
}

#[test]
fn an_amend_goes_under_the_commits_of_others() {
    let (rig, ann, bob) = Rig::with_remote();
    let amend = |agent, more: &[&str]| rig.cli(&[&["commit", "--amend", "--agent", agent], more].concat());
    replace(&ann, "f", "line 5.", "ann");
    amend("ann", &[]).exits(1).says("none to amend");
    replace(&bob, "f", "line 6.", "bob");
    rig.commit("ann", &[]).exits(0);
    rig.prints("GIT_AUTHOR_NAME=Bob readledger commit --agent bob -m 'By bob'");
    amend("ann", &[]).exits(1).says("nothing to commit");

    replace(&ann, "f", "ann", "better");
    replace(&bob, "log", "old", "new");
    amend("ann", &["--dry-run"]).exits(0).says("with 1 later commit on top");
    rig.save("../sign", "#!/bin/sh\ncat > /dev/null; echo signature; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n");
    rig.shell("chmod +x ../sign; git config commit.gpgSign yes; git config gpg.program $PWD/../sign");
    amend("ann", &[]).exits(0);
    assert_eq!([rig.written("HEAD~"), rig.written("HEAD")], ["better", "better bob"]);
    assert_eq!(rig.prints("git log -2 --format='%an %s'; git status -s"), "Bob By bob\nt By ann\n M log\n");
    assert_eq!(rig.prints("git log --format=raw | grep -c ^gpgsig"), "2\n");
    assert!(!done(bob.changes()).contains("[overwritten]"));

    amend("bob", &["-m", "Reworded"]).exits(0);
    assert_eq!(rig.subjects("HEAD"), "Reworded, By ann, first");
    replace(&ann, "f", "bob", "over bob");
    rig.refuses_commit(&["--amend"], "rests on a commit that came after");
}

#[test]
fn a_commit_is_still_the_agents_after_git_has_rebased_it() {
    let (rig, ann, _) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "ann");
    rig.commit("ann", &[]).exits(0);
    rig.colleague("main", "echo new > log");
    rig.shell("git pull -q --rebase");
    rig.commit("ann", &["--amend", "-m", "More."]).exits(0);
    assert_eq!(rig.prints("git log --format=%s%b"), "By annMore.\n\ntheirs\nfirst\n");
}

#[test]
fn what_is_pushed_is_amended_only_on_a_branch_of_its_own() {
    let (rig, ann, _) = Rig::with_remote();
    replace(&ann, "log", "old", "new");
    rig.commit("ann", &[]).exits(0);
    rig.shell("git push -q");
    replace(&ann, "f", "line 5.", "one");
    rig.refuses_commit(&["--amend"], "pushed to origin/main");
    rig.refuses_commit(&["--amend", "--branch", "topic"], "none to amend");

    rig.commit("ann", &["--branch", "topic"]).exits(0);
    rig.shell("git push -q origin topic");
    for (old, new) in [("one", "two"), ("two", "three")] {
        replace(&ann, "f", old, new);
        rig.commit("ann", &["--amend", "--branch", "topic"]).exits(0);
        assert_eq!([rig.written("topic"), rig.subjects("topic")], [new, "By ann, By ann, first"]);
    }
}

#[test]
fn a_branch_takes_in_the_upstream_when_the_work_comes_to_rest_on_it() {
    let (rig, ann, _) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "five");
    replace(&ann, "f", "line 20.", "twenty");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    rig.colleague("main", "change f 'line 9.' theirs; change f 'line 20.' rival");
    rig.cli(&["pull", "--set-aside"]).exits(0);
    replace(&ann, "f", "theirs", "better");
    replace(&ann, "f", "rival", "both");
    rig.commit("ann", &["--branch", "topic"]).exits(0).says("newer commits of origin/main");
    assert_eq!(rig.written("topic"), "five better both");
    rig.shell("git merge-base --is-ancestor origin/main topic");
}

#[test]
fn commits_and_branches_are_handed_over_with_the_work() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&ann, "log", "old", "new");
    rig.commit("ann", &[]).exits(0);
    replace(&ann, "f", "line 5.", "five");
    rig.commit("ann", &["--branch", "topic"]).exits(0);
    replace(&bob, "f", "line 9.", "nine");
    rig.cli(&["adopt", "--agent", "bob", "--from", "ann"]).exits(0);
    replace(&bob, "f", "five", "FIVE");
    rig.commit("bob", &["--branch", "topic"]).exits(0);
    assert_eq!(rig.written("topic"), "FIVE nine");
    rig.commit("bob", &["--amend"]).exits(0);
    assert_eq!(rig.subjects("HEAD"), "By bob, first");
}
