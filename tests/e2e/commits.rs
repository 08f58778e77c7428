//! `commit`: one agent's work and nothing else, whatever state git is in.

use std::os::unix::process::CommandExt;
use std::thread;

use readledger_client::Write;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::rig::{Process, Rig, eventually, numbered, run};
use crate::scene::{GIT_INIT, done, has, patch, read, replace};

/// HEAD, the index and the files.
pub const STATE: &str = "git rev-parse HEAD; git ls-files -s; cat f";

impl Rig {
    /// Ann's commit is refused with these words, and changes nothing.
    #[track_caller]
    pub fn refuses_commit(&self, more: &[&str], words: &str) {
        let before = self.prints(STATE);
        self.commit("ann", more).exits(1).says(words);
        assert_eq!(self.prints(STATE), before);
    }

    fn commit_with_git_doing(&self, step: &str, script: &str) -> std::process::Command {
        self.with_git_doing(&["commit", "--agent", "ann", "-m", "By ann"], step, script)
    }

    /// A command, with a `git` that runs the script before one of its own.
    pub fn with_git_doing(&self, words: &[&str], step: &str, script: &str) -> std::process::Command {
        let git = self.prints("command -v git");
        self.save(
            "../bin/git",
            format!("#!/bin/sh\ngit={git}\nif [ $1 = {step} ]; then {script}; fi\nexec $git \"$@\"\n"),
        );
        self.shell("chmod +x ../bin/git");
        let mut command = self.command(words);
        command.env("PATH", format!("{}/bin:{}", self.top.display(), std::env::var("PATH").unwrap()));
        command
    }
}

#[test]
fn neighbours_commit_apart_and_what_is_staged_stays() {
    let (rig, ..) = Rig::two_at_work();
    rig.shell(
        r"echo s > staged; git add staged; echo u > untracked
        git update-index --cacheinfo 100644,$(printf 'a\nb\nC\nd\n' | git hash-object -w --stdin),f",
    );
    let before = rig.prints(STATE);
    rig.cli(&["commit", "--agent", "bob", "--dry-run"]).exits(0).says("on main:\n  f  +1 -1\nLeft out:\n");
    assert_eq!(rig.prints(STATE), before);

    rig.commit("bob", &["-m", "Why.  "])
        .exits(0)
        .says("f  +1 -1 by ann")
        .says("untracked  changed by an outside process");
    assert_eq!(
        rig.prints("git log -1 --format='%an %B'; git show HEAD:f :f"),
        "t By bob\n\nWhy.\n\na\nB\nc\nd\na\nB\nC\nd\n"
    );
    assert_eq!(rig.prints("git status -s; cat f"), "MM f\nA  staged\n?? untracked\nA\nB\nC\nd\n");
    let committed = rig.commit("ann", &["--include", "f", "--json"]).exits(0).json();
    assert_eq!(committed["commit"], rig.prints("git rev-parse HEAD").trim());
    assert_eq!(rig.prints("git diff --quiet; git status -s"), "A  staged\n?? untracked\n");
    rig.refuses_commit(&[], "nothing to commit");
}

#[test]
fn new_moved_and_deleted_files_keep_their_modes_filters_and_endings() {
    let rig = Rig::repository(
        r"git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        printf '*.rot filter=rot\n*.bat eol=crlf\n' > .gitattributes; echo '*.log' > .gitignore
        printf 'one\ntwo\n' > f.rot; printf 'one\r\ntwo\r\n' > f.bat; seq 9 > tool; chmod +x tool; echo x > gone",
    );
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    for path in ["f.rot", "f.bat"] {
        replace(&ann, path, "one", "ann");
        replace(&bob, path, "two", "bob");
    }
    read(&ann, "tool");
    read(&ann, "gone");
    done(ann.patch(patch(
        "*** Add File: a.log\n+l\n*** Update File: tool\n*** Move to: bin/tool\n@@\n-5\n+five\n*** Delete File: gone",
    )));
    done(ann.write(Write::new("new.sh", "n\n")));
    rig.shell("chmod +x new.sh");
    rig.commit("ann", &[]).exits(0).says("bin/tool (moved from tool)").says("a.log  ignored by git");
    assert_eq!(rig.prints("git cat-file blob HEAD:f.rot; git cat-file blob HEAD:f.bat"), "naa\ngjb\nann\ntwo\n");
    assert_eq!(rig.prints("git ls-tree -r HEAD | grep ^100755 | cut -f2"), "bin/tool\nnew.sh\n");
    rig.commit("bob", &[]).exits(0);
    assert_eq!(rig.prints("git status -s"), "");
}

#[test]
fn a_file_that_git_is_to_ignore_from_now_on_leaves_the_commit_and_stays_on_disk() {
    let rig = Rig::repository("echo shared > settings");
    rig.shell("echo private >> settings; git rm -q --cached settings");
    done(rig.agent("ann").write(Write::new(".gitignore", "settings\n")));
    rig.commit("ann", &["--include", "settings"]).exits(0).says("settings (deleted)");
    assert_eq!(
        rig.prints("git ls-tree --name-only HEAD; git status -s; cat settings"),
        ".gitignore\nshared\nprivate\n"
    );
}

#[test]
fn the_first_commit_a_detached_head_and_a_linked_worktree_are_as_for_git() {
    let rig = Rig::new();
    rig.shell(GIT_INIT);
    done(rig.agent("ann").write(Write::new("d/f", "1\n")));
    assert_eq!(rig.prints("readledger run --agent ann cat d/f"), "1\n");
    rig.commit("ann", &[]).exits(0).says("[main ");
    rig.shell("git worktree add -q ../side; git switch -q --detach");
    replace(&rig.agent("ann"), "d/f", "1", "2");
    rig.commit("ann", &[]).exits(0).says("[detached HEAD ");

    replace(&rig.client().agent(rig.top.join("side/d"), "ann"), "f", "1", "3");
    rig.commit("ann", &["--root", "../side/d"]).exits(0).says("[side ");
    assert_eq!(rig.prints("git show main:d/f HEAD:d/f side:d/f; git status -s; git -C ../side status -s"), "1\n2\n3\n");
}

#[test]
fn what_git_would_refuse_is_refused_with_its_remedy() {
    let (rig, _, bob) = Rig::two_at_work();
    rig.cli(&["commit", "--agent", "ann"]).exits(2).says("-m");
    rig.cli(&["commit", "--agent", "ann", "-m", " "]).exits(1).says("message is empty");
    rig.refuses_commit(&["--read-only"], "--read-only");
    rig.refuses_commit(&["elsewhere"], "no work in those paths");
    rig.refuses_commit(&["--include", "missing"], "cannot include missing");

    rig.save(".git/index.lock", "");
    rig.refuses_commit(&[], "index.lock");
    rig.shell("rm .git/index.lock; git rev-parse HEAD > .git/MERGE_HEAD");
    rig.refuses_commit(&[], "git merge --abort");
    rig.shell("rm .git/MERGE_HEAD; mkdir .git/rebase-merge");
    rig.refuses_commit(&[], "git rebase --continue");
    rig.shell("rmdir .git/rebase-merge; git config user.useConfigOnly true; git config --unset user.email");
    rig.refuses_commit(&[], "user.email");
    rig.shell("git config user.email t@invalid; git config commit.gpgSign true; git config gpg.program false");
    rig.refuses_commit(&[], "sign");
    rig.shell("git config commit.gpgSign false");

    read(&bob, "f");
    replace(&bob, "f", "A", "A and more");
    rig.commit("bob", &[]).exits(1).says("--with ann");
    rig.commit("bob", &["--with", "ann"]).exits(0);
}

#[test]
fn a_commit_is_signed_if_git_is_set_to() {
    let (rig, ..) = Rig::two_at_work();
    rig.save("../sign", "#!/bin/sh\ncat > /dev/null; echo signature; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2\n");
    rig.shell("chmod +x ../sign; git config commit.gpgSign yes; git config gpg.program $PWD/../sign");
    rig.commit("ann", &[]).exits(0);
    has(rig.prints("git cat-file commit HEAD"), "gpgsig signature");
}

#[test]
fn a_commit_is_built_again_when_a_person_commits_first() {
    let (rig, ..) = Rig::two_at_work();
    let person = "[ -e g ] || { echo g > g; $git add g; $git commit -qm 'By a person'; }";
    run(&mut rig.commit_with_git_doing("commit-tree", person), "").exits(0);
    assert_eq!(
        rig.prints("git log --format=%s; git show HEAD:f HEAD:g"),
        "By ann\nBy a person\nfirst\nA\nb\nc\nd\ng\n"
    );
}

#[test]
fn agents_that_commit_at_once_each_get_their_own_commit() {
    let rig = Rig::repository("seq -f 'line %g' 6 > f");
    let names: Vec<_> = (1..=6).map(|n| format!("agent {n}")).collect();
    for name in &names {
        replace(&rig.agent(name), "f", &name.replace("agent", "line"), name);
    }
    thread::scope(|scope| names.iter().for_each(|name| drop(scope.spawn(|| rig.commit(name, &[]).exits(0)))));
    for name in &names {
        let added = rig.prints(&format!("git log -p --format= --grep='{name}' | grep '^+[^+]'"));
        assert_eq!(added, format!("+{name}\n"));
    }
    assert_eq!(rig.prints("git status -s; git show HEAD:f"), numbered(6).replace("line", "agent"));
}

#[test]
fn a_commit_that_is_killed_is_made_whole_or_not_at_all() {
    for (step, is_made) in [("mktree", false), ("commit-tree", false), ("update-index", true), ("update-ref", true)] {
        let (rig, ..) = Rig::two_at_work();
        rig.shell("mkfifo ../go");
        let mut command = rig.commit_with_git_doing(step, ": > ../reached; read go < ../go");
        let mut commit = Process::spawn(command.process_group(0));
        eventually("the step is reached", || rig.top.join("reached").exists().then_some(()));
        kill_process_group(Pid::from_child(&commit.child), Signal::KILL).unwrap();
        commit.wait();
        if is_made {
            rig.save("../go", "go\n");
            eventually("the index is unlocked", || (!rig.root.join(".git/index.lock").exists()).then_some(()));
        }
        assert_eq!(rig.prints("git fsck --no-dangling; git status -s; cat f"), " M f\nA\nB\nC\nd\n", "{step}");
        rig.commit("ann", &[]).exits(is_made.into());
        assert_eq!(rig.prints("git log --format=%s"), "By ann\nfirst\n", "{step}");
    }
}

#[test]
fn an_amend_that_is_killed_is_made_whole_or_not_at_all() {
    for (step, is_made) in [("merge-tree", false), ("commit-tree", false), ("update-ref", true)] {
        let (rig, ann, _) = Rig::two_at_work();
        for agent in ["ann", "bob"] {
            rig.commit(agent, &[]).exits(0);
        }
        replace(&ann, "f", "A", "better");
        let script = "[ -e ../once ] || { : > ../once; kill -9 $PPID; exit 1; }";
        let words = ["commit", "--agent", "ann", "--amend"];
        let status = rig.with_git_doing(&words, step, script).output().unwrap().status;
        assert_eq!(status.success(), is_made, "{step}");
        assert_eq!(rig.prints("git fsck --no-dangling; git status -s"), " M f\n", "{step}");
        rig.cli(&words).exits(is_made.into());
        assert_eq!(rig.prints("git log --format=%s; git show HEAD~:f"), "By bob\nBy ann\nfirst\nbetter\nb\nc\nd\n");
    }
}

#[test]
fn the_index_follows_even_if_the_last_step_is_killed() {
    let (rig, ..) = Rig::two_at_work();
    run(&mut rig.commit_with_git_doing("update-ref", "$git \"$@\"; kill -9 $PPID; exit"), "").exits(0);
    assert_eq!(rig.prints("git log --format=%s; git status -s; git add f"), "By ann\nfirst\n M f\n");
}

#[test]
fn work_lasts_through_a_pull_and_a_persons_partial_commit() {
    let rig = Rig::repository("seq -f 'line %g' 30 > f");
    rig.shell("git clone -q . ../upstream; cd ../upstream; sed -i '1i top' f; git -c user.name=u -c user.email=u@invalid commit -qam top");
    let (ann, bob) = (rig.agent("ann"), rig.agent("bob"));
    replace(&ann, "f", "line 10\n", "ten\n");
    replace(&bob, "f", "line 11\n", "eleven\n");
    replace(&ann, "f", "line 25\n", "late\n");
    rig.shell(r"git pull -q --rebase --autostash ../upstream main; printf 'n\ny\n' | git add -p; git commit -qm late");
    assert!(!done(ann.changes()).contains("[overwritten]"));
    assert_eq!(rig.prints("readledger diff --agent ann | grep '^[-+][a-z]'"), "-line 10\n+ten\n");
    rig.commit("bob", &[]).exits(0);
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git status -s"), "");
}
