//! `pull`: the history, the index and the files move together, or not at all.

use std::os::unix::process::CommandExt;

use readledger_client::{Agent, Write};
use rustix::process::{Pid, Signal, kill_process_group};

use crate::commits::STATE;
use crate::rig::{Process, Rig, eventually, run};
use crate::scene::{done, has, replace};

impl Rig {
    #[track_caller]
    fn refuses_pull(&self, more: &[&str], words: &str) {
        let before = self.prints(STATE);
        self.cli(&[&["pull"], more].concat()).exits(1).says(words);
        assert_eq!(self.prints(STATE), before);
    }

    /// Runs a script as a command of an agent's.
    #[track_caller]
    fn shell_of(&self, agent: &str, script: &str) {
        self.cli(&["open-command", "--agent", agent, script]).exits(0);
        self.shell(script);
        self.cli(&["close-command", "--agent", agent, script]).exits(0);
    }

    /// Ann has a commit and more work, Bob has work, and the colleague has pushed a line between theirs.
    fn behind() -> Self {
        let (rig, ann, bob) = Self::with_remote();
        replace(&ann, "f", "line 4.", "committed");
        rig.commit("ann", &[]).exits(0);
        replace(&ann, "f", "line 6.", "ann");
        replace(&bob, "f", "line 7.", "bob");
        rig.colleague("main", "change f 'line 5.' theirs");
        rig
    }

    #[track_caller]
    fn has_caught_up(&self) {
        assert_eq!([self.written("HEAD"), self.written("")], ["committed theirs", "committed theirs ann bob"]);
        assert_eq!(self.prints("git fsck --no-dangling; git status -s"), " M f\n");
        assert_eq!(self.prints("readledger blame f | grep -v '^ ' | cut -d' ' -f1"), "ann\nbob\n");
    }
}

#[test]
fn what_cannot_be_pulled_is_said() {
    let (rig, ..) = Rig::with_remote();
    rig.cli(&["pull"]).exits(0).says("main is up to date with origin/main");
    rig.cli(&["pull", "origin"]).exits(2);
    rig.refuses_pull(&["--read-only"], "--read-only");
    rig.refuses_pull(&["origin", "missing"], "cannot fetch missing from origin");
    rig.refuses_pull(&["origin", "main:other"], "not a valid name");
    rig.shell("git config branch.main.merge refs/heads/gone");
    rig.refuses_pull(&[], "origin has no branch gone");
    rig.shell("mv ../origin ../away");
    rig.refuses_pull(&[], "cannot fetch");
    rig.shell("git branch --unset-upstream");
    rig.refuses_pull(&[], "has no upstream");
    rig.shell("git switch -q --detach");
    rig.refuses_pull(&[], "HEAD is detached");
}

#[test]
fn local_commits_are_replayed_under_everybodys_work() {
    let rig = Rig::behind();
    let before = rig.prints(STATE);
    rig.cli(&["pull", "--dry-run"]).exits(0).says("would pull 1 commit from origin/main, with 1 commit of main on top");
    assert_eq!(rig.prints(STATE), before);
    rig.shell("git config pull.ff only");
    rig.refuses_pull(&[], "fast-forward only");
    rig.shell("git config --unset pull.ff");

    let pulled = rig.cli(&["pull", "--json"]).exits(0).json();
    assert_eq!((&pulled["commits"], &pulled["files"][0]["path"]), (&1.into(), &"f".into()));
    rig.has_caught_up();
    rig.commit("ann", &["--amend"]).exits(0);
    assert_eq!([rig.subjects("HEAD"), rig.written("HEAD")], ["By ann, theirs, first", "committed theirs ann"]);
}

#[test]
fn it_merges_if_git_is_set_to() {
    let rig = Rig::behind();
    rig.shell("git config pull.rebase false");
    rig.cli(&["pull", "origin", "main"]).exits(0);
    rig.has_caught_up();
    assert_eq!(rig.subjects("--no-walk=unsorted HEAD HEAD^1 HEAD^2"), "Merge origin/main into main, By ann, theirs");
}

#[test]
fn a_commit_in_conflict_is_named_and_can_be_set_aside() {
    let (rig, ann, _) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "five");
    replace(&ann, "f", "line 20.", "twenty");
    rig.commit("ann", &[]).exits(0);
    rig.colleague("main", "change f 'line 5.' theirs");
    rig.refuses_pull(&[], "f:5  commit ");
    rig.refuses_pull(&[], "by ann: By ann");
    rig.cli(&["pull", "--set-aside"]).exits(0).says("Set aside");
    assert_eq!([rig.written("HEAD"), rig.prints("git status -s")], ["theirs twenty", ""]);
    let told = done(ann.changes()).to_string();
    assert!(told.contains("set it aside\n  +five\n") && !told.contains("+twenty"), "{told}");
    assert_eq!(told.matches("by ann: By ann").count(), 2, "the replayed commit keeps its agent: {told}");
    rig.cli(&["reapply"]).exits(0).says("Set aside by a pull");
    rig.cli(&["reapply", "f"]).exits(1).says("+five");
}

#[test]
fn commits_and_work_follow_a_rename_and_what_is_staged_stays() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "ann");
    rig.commit("ann", &[]).exits(0);
    replace(&bob, "f", "line 20.", "bob");
    rig.shell("echo staged | tee -a log >> f; git update-index --cacheinfo 100644,$({ git show :f; echo staged; } | git hash-object -w --stdin),f; git add log");
    rig.colleague("main", r"git mv f moved; change moved 'line 6.' theirs; printf 'top\nold\n' > log; printf '\0' > image; chmod +x image");
    rig.cli(&["pull"]).exits(0);
    assert_eq!(
        rig.prints("git status -s; git show :log; git show :moved | grep -v line; grep -v line moved"),
        "M  log\nMM moved\ntop\nold\nstaged\nann\ntheirs\nstaged\nann\ntheirs\nbob\nstaged\n"
    );
}

/// Ann has moved `f` to `moved` in her shell, with Bob's line in it.
fn moved_by_ann() -> (Rig, Agent) {
    let (rig, _, bob) = Rig::with_remote();
    replace(&bob, "f", "line 20.", "bob");
    rig.shell_of("ann", "git mv f moved");
    (rig, bob)
}

#[test]
fn incoming_changes_follow_a_move_that_is_not_committed() {
    let (rig, _) = moved_by_ann();
    for script in ["change f 'line 5.' theirs", "echo more >> f; chmod +x f"] {
        rig.colleague("main", script);
        rig.cli(&["pull"]).exits(0);
    }
    assert_eq!(rig.prints("git status -s; grep -v line moved"), "RM f -> moved\ntheirs\nbob\nmore\n");
    let renamed = "R100\tf\tmoved\n";
    assert_eq!(rig.prints("git diff --cached -M --name-status"), renamed);
    rig.commit("ann", &[]).exits(0);
    assert_eq!(
        rig.prints("git show --format= -M --name-status; git ls-tree HEAD moved | cut -c-6"),
        renamed.to_owned() + "100755\n"
    );
    rig.commit("bob", &[]).exits(0).says("moved  +1 -1");
    assert_eq!(rig.prints("git status -s"), "");
}

#[test]
fn a_move_keeps_what_git_itself_has_pulled_into_the_file() {
    for pull in ["git pull -q --rebase --autostash", "git stash -q; readledger status; git pull -q; git stash pop -q"] {
        let rig = Rig::repository("seq 20 > f");
        rig.shell(
            "git clone -q . ../theirs; git remote add origin ../theirs; git fetch -q; git branch -qu origin/main
             cd ../theirs; perl -pi -e 's/^15$/up/' f; git -c user.name=t -c user.email=t@invalid commit -qam Up",
        );
        rig.shell_of("bob", "perl -pi -e 's/^3$/bob/' f");
        rig.shell_of("ann", "git mv f g");
        rig.prints(pull);
        rig.cli(&["commit", "--agent", "ann", "-m", "Move"]).exits(0);
        assert_eq!(rig.prints("git show HEAD:g"), rig.text("../theirs/f"), "{pull}");
        rig.cli(&["commit", "--agent", "bob", "-m", "Change"]).exits(0);
        assert_eq!(rig.prints("git status -s"), "", "{pull}");
    }
}

#[test]
fn a_line_that_a_person_wrote_before_a_move_stays_outside_through_a_pull() {
    let (rig, ..) = Rig::with_remote();
    rig.shell("echo mine >> f");
    rig.colleague("main", "change f 'line 5.' five");
    rig.cli(&["pull"]).exits(0);
    rig.shell_of("ann", "mv f moved");
    rig.colleague("main", "change f 'line 9.' nine");
    rig.cli(&["pull"]).exits(0);
    rig.commit("ann", &[]).exits(0).says("moved (moved from f)  +0 -0");
}

#[test]
fn a_conflict_in_a_moved_file_is_with_the_line_and_not_with_the_move() {
    let (rig, bob) = moved_by_ann();
    rig.colleague("main", "change f 'line 20.' theirs");
    rig.cli(&["pull"]).exits(1).says("moved:20  a change by bob");
    rig.cli(&["pull", "--set-aside"]).exits(0);
    has(done(bob.changes()), "+bob");
    rig.commit("ann", &[]).exits(0).says("moved (moved from f)  +0 -0");
    assert_eq!(rig.prints("git status -s; grep -v line moved"), "theirs\n");
}

#[test]
fn a_move_that_the_upstream_has_made_too_is_done() {
    let (rig, _) = moved_by_ann();
    rig.colleague("main", "git mv f moved; change moved 'line 5.' theirs");
    rig.cli(&["pull"]).exits(0);
    assert_eq!(rig.prints("git status -s; grep -v line moved"), " M moved\ntheirs\nbob\n");
    rig.commit("ann", &[]).exits(1).says("nothing to commit");
    rig.commit("bob", &[]).exits(0).says("moved  +1 -1");
}

#[test]
fn a_move_whose_branch_was_squashed_is_done() {
    let (rig, _) = moved_by_ann();
    rig.commit("ann", &["--branch", "ann"]).exits(0);
    rig.shell("git push -q origin ann");
    rig.colleague("main", "git merge -q --squash origin/ann; change moved 'line 5.' theirs");
    rig.cli(&["pull"]).exits(0).says("ann is merged");
    assert_eq!(rig.prints("git status -s; grep -v line moved"), " M moved\ntheirs\nbob\n");
}

#[test]
fn a_sparse_checkout_stays_sparse_and_a_submodule_moves_in_the_index() {
    let (rig, ..) = Rig::with_remote();
    rig.shell("git sparse-checkout set in");
    let submodule = "mkdir in/sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),in/sub";
    rig.colleague("main", &format!("mkdir in out; echo 1 > in/new; echo 2 > out/new; {submodule}"));
    rig.cli(&["pull"]).exits(0);
    assert_eq!(
        rig.prints("git status -s; ls . in; git ls-files -t out"),
        ".:\nf\nin\nlog\n\nin:\nnew\nsub\nS out/new\n"
    );
}

#[test]
fn work_whose_branch_was_squashed_is_done() {
    let (rig, ann, bob) = Rig::with_remote();
    replace(&ann, "f", "line 5.", "ann");
    done(ann.write(Write::new("new", "n\n")));
    replace(&bob, "f", "line 6.", "bob");
    for agent in ["ann", "bob"] {
        rig.commit(agent, &["--branch", agent]).exits(0);
    }
    rig.shell("git push -q origin ann bob");
    replace(&ann, "f", "line 20.", "later");
    rig.colleague("ann", "change f ann reviewed");
    rig.colleague("main", "git merge -q --squash origin/ann");
    rig.colleague("main", "change f reviewed polished");
    rig.cli(&["pull"]).exits(0).says("ann is merged");
    assert_eq!([rig.written(""), rig.prints("git status -s")], ["polished bob later", " M f\n"]);
    let status = rig.cli(&["status"]).says("work of bob to bob").stdout;
    assert!(!status.contains("work of ann to") && !done(ann.changes()).contains("[overwritten]"), "{status}");
}

#[test]
fn a_pull_that_is_killed_is_made_whole_or_not_at_all() {
    for (step, is_made) in [("merge-tree", false), ("commit-tree", false), ("update-index", true), ("update-ref", true)]
    {
        let rig = Rig::behind();
        let before = rig.prints(STATE);
        rig.shell("mkfifo ../go");
        let waits_once = "[ -e ../reached ] || { : > ../reached; read go < ../go; }";
        let mut command = rig.with_git_doing(&["pull"], step, waits_once);
        let mut pull = Process::spawn(command.process_group(0));
        eventually("the step is reached", || rig.top.join("reached").exists().then_some(()));
        kill_process_group(Pid::from_child(&pull.child), Signal::KILL).unwrap();
        pull.wait();
        if is_made {
            rig.save("../go", "go\n");
            eventually("the job is done", || (!rig.root.join(".git/readledger/job").exists()).then_some(()));
        } else {
            assert_eq!(rig.prints(STATE), before, "{step}");
            rig.cli(&["pull"]).exits(0);
        }
        rig.has_caught_up();
    }
}

#[test]
fn a_pull_is_finished_if_its_last_process_or_the_daemon_is_killed() {
    for step in ["update-index", "update-ref"] {
        for victim in ["$PPID", "$(cat ../daemon)"] {
            let rig = Rig::behind();
            rig.save("../daemon", rig.daemon_pid().unwrap().to_string());
            let script = format!("[ -e ../once ] || {{ : > ../once; kill -9 {victim}; }}");
            run(&mut rig.with_git_doing(&["pull"], step, &script), "").exits(0);
            rig.has_caught_up();
        }
    }
}

#[test]
fn files_folders_links_and_modes_take_each_others_places() {
    let (rig, ..) = Rig::with_remote();
    rig.colleague("main", "mkdir -p was_folder/in gone/in; for f in was_folder/in/f gone/in/f was_file tool; do echo $f > $f; done; ln -s f link");
    rig.cli(&["pull"]).exits(0);
    rig.colleague("main", "rm -r was_folder gone was_file link; echo 1 > was_folder; mkdir was_file; echo 2 > was_file/f; echo 3 > link; chmod +x tool");
    rig.save("was_folder/mine", "untracked\n");
    rig.refuses_pull(&[], "was_folder/mine away");
    rig.shell("rm was_folder/mine");
    let killed_once = "[ -e ../once ] || { : > ../once; kill -9 $PPID; exit; }";
    run(&mut rig.with_git_doing(&["pull"], "update-ref", killed_once), "").exits(0);
    assert_eq!(
        rig.prints("git status -s; ls; cat was_folder was_file/f link"),
        "f\nlink\nlog\ntool\nwas_file\nwas_folder\n1\n2\n3\n"
    );
}

#[test]
fn uncommitted_changes_in_conflict_stop_it_until_they_are_set_aside() {
    let (rig, _, bob) = Rig::with_remote();
    replace(&bob, "f", "line 5.", "by bob");
    rig.save("notes", "mine\n");
    rig.colleague("main", "echo theirs > notes");
    rig.refuses_pull(&[], "notes");
    rig.refuses_pull(&["--set-aside"], "notes");
    rig.shell("mv notes my-notes");
    rig.colleague("main", "change f 'line 5.' theirs");
    rig.refuses_pull(&[], "f:5  a change by bob");
    rig.cli(&["pull", "--set-aside"]).exits(0).says("+by bob");
    assert_eq!([rig.written(""), rig.prints("git status -s")], ["theirs", "?? my-notes\n"]);
    has(done(bob.changes()), "by bob");
}

#[test]
fn a_partial_clone_gets_the_files_that_it_lacks() {
    let (rig, ann, _) = Rig::with_remote();
    rig.shell("git -C ../origin config uploadpack.allowFilter true; git fetch -q --filter=blob:none origin");
    replace(&ann, "f", "line 5.", "ann");
    rig.colleague("main", "change f 'line 9.' theirs");
    rig.cli(&["pull"]).exits(0);
    assert_eq!(rig.written(""), "ann theirs");
}

#[test]
fn attributes_apply_to_the_files_that_come_with_them() {
    let (rig, ..) = Rig::with_remote();
    rig.colleague("main", "echo '*.bat eol=crlf' > .gitattributes; echo one > new.bat");
    rig.cli(&["pull"]).exits(0);
    assert_eq!([rig.text("new.bat"), rig.prints("git status -s")], ["one\r\n", ""]);
}

#[test]
fn a_persons_line_stays_outside_through_a_rename_and_the_next_command() {
    let (rig, ..) = Rig::with_remote();
    rig.shell_of("bob", "echo bob >> f");
    rig.shell("echo mine >> f");
    rig.colleague("main", "git mv f g");
    rig.cli(&["pull"]).exits(0);
    rig.shell_of("ann", "echo ann >> g");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git show HEAD:g | tail -n 2"), "line 30.\nann\n");
}
