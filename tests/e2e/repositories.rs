//! Repositories as people configure them, and what the private copy leaves of them.

use readledger_client::Write;
use rustix::process::Signal;

use crate::rig::{Process, Rig, run, signal};
use crate::scene::{done, replace};

#[test]
fn the_index_keeps_its_flags_and_is_fresh() {
    let rig = Rig::repository("for f in skipped assumed plain; do seq 3 > $f; done");
    rig.shell("git update-index --skip-worktree skipped; git update-index --assume-unchanged assumed");
    rig.shell(r"echo secret >> skipped; printf '\0' > image; git add -N image");
    let ann = rig.agent("ann");
    for path in ["skipped", "assumed", "plain"] {
        replace(&ann, path, "1", "one");
    }
    rig.commit("ann", &["--include", "image"]).exits(0);
    assert_eq!(rig.prints("git ls-files -v"), "h assumed\nH image\nH plain\nS skipped\n");
    assert_eq!(rig.prints("git diff-index HEAD; git show :skipped"), "one\n2\n3\n");
}

#[test]
fn staged_lines_stay_beside_committed_ones() {
    // Each letter is a line. In order: HEAD, what is staged, the file before Ann's edit and after it, and the index then.
    for case in [
        "abcd Abcd AbcD ABcD ABcd",
        "abcd aBcd aBCd ABCd ABcd",
        "abcde aBCde abCdE aBCdE aBCde",
        "abcd aXcD abcD aBcD aBcD",
        "abcd acd acd ad ad",
        "ad aXd aXdZ aYXdZ aYXd",
        "ad aXd aXdZ aXYdZ aXYd",
        "a aX Za ZaXY aXY",
    ] {
        let texts: Vec<String> = case.split(' ').map(|it| it.chars().flat_map(|line| [line, '\n']).collect()).collect();
        let rig = Rig::repository(&format!("printf '{}' > f", texts[0]));
        rig.shell(&format!("printf '{}' > f; git add f; printf '{}' > f", texts[1], texts[2]));
        replace(&rig.agent("ann"), "f", &texts[2], &texts[3]);
        assert_eq!(rig.commit("ann", &[]).stderr, "", "{case}");
        assert_eq!(rig.prints("git show :f"), texts[4], "{case}");
    }
}

#[test]
fn a_filter_on_the_callers_path_is_enough_and_its_output_is_not_merged_by_line() {
    let rig = Rig::new();
    rig.save("../bin/pack", "#!/bin/sh\nexec tr '\\n,' ',\\n'\n");
    rig.shell("chmod +x ../bin/pack");
    let with_path = |script: &str| rig.prints(&format!("PATH=$PWD/../bin:$PATH\n{script}"));
    with_path(&format!(
        r"{}; git config filter.p.clean pack; git config filter.p.smudge pack; git config filter.p.required true
        seq 5 > f; echo 'f filter=p' > .gitattributes; git add -A; git commit -qm first
        printf '1\n2\n3\n4\nstaged\n' > f; git add f; echo more >> f",
        crate::scene::GIT_INIT
    ));
    replace(&rig.agent("ann"), "f", "1", "one");
    let stored = with_path("readledger commit --agent ann -m m >&2; git cat-file blob HEAD:f; git cat-file blob :f");
    assert_eq!(stored, "one,2,3,4,5,one,2,3,4,staged,\n");
}

#[test]
fn the_copy_has_the_checkouts_own_settings_and_spares_its_files() {
    let rig = Rig::repository("mkdir in out; seq 3 > in/f; echo 1 > out/g");
    rig.shell(
        "git sparse-checkout set in; git config core.worktree $PWD; git config --worktree my.own yes; echo n > notes",
    );
    replace(&rig.agent("ann"), "in/f", "1", "one");
    replace(&rig.agent("bob"), "in/f", "3", "three");
    assert_eq!(
        rig.prints("readledger run --agent ann sh -c 'ls; git config my.own; cat in/f'"),
        "in\nyes\none\n2\n3\n"
    );
    assert_eq!(rig.prints("cat notes in/f"), "n\none\n2\nthree\n");
    done(rig.agent("ann").write(Write::new("out/g", "new\n")));
    rig.commit("ann", &[]).exits(1).says("out/g");
}

#[test]
fn an_ignored_secret_is_in_the_copy_only_during_a_run() {
    let rig = Rig::repository("echo '.env*' > .gitignore; echo K=person > .env");
    done(rig.agent("ann").write(Write::new(".env.test", "K=agent\n")));
    let top = rig.prints("readledger run --agent ann pwd");
    let left = format!("ls -A {}", top.trim());
    assert_eq!(
        rig.prints(&format!("readledger run --agent ann cat .env .env.test; {left}")),
        "K=person\nK=agent\n.git\n.gitignore\n"
    );
    assert!(!rig.prints("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'").contains("K="));
    rig.cli(&["run", "--agent", "ann", "--deny", ".env", "test", "-e", ".env"]).exits(1);

    let script = "trap 'exit 9' TERM; echo ready; while :; do sleep 0.01; done";
    let mut running = Process::spawn(&mut rig.command(&["run", "--agent", "ann", "sh", "-c", script]));
    running.line();
    signal(running.child.id(), Signal::TERM);
    assert_eq!(running.wait().code(), Some(9));
    assert_eq!(rig.prints(&left), ".git\n.gitignore\n");
}

#[test]
fn the_callers_paths_lead_to_the_copy() {
    let rig = Rig::repository("seq 3 > f; echo .venv > .gitignore");
    rig.shell(
        r#"mkdir -p .venv/bin; echo "echo $PWD/.venv \$VIRTUAL_ENV" > .venv/bin/where; chmod +x .venv/bin/where"#,
    );
    replace(&rig.agent("ann"), "f", "1", "one");
    let top = rig.prints("readledger run --agent ann pwd");
    let found =
        rig.prints("export VIRTUAL_ENV=$PWD/.venv PATH=$PWD/.venv/bin:$PATH; readledger run --agent ann sh -c where");
    assert_eq!(found, format!("{0}/.venv {0}/.venv\n", top.trim()));
}

#[test]
fn copies_that_expire_or_are_deleted_leave_nothing_in_git() {
    let (rig, ..) = Rig::two_at_work();
    rig.shell("git worktree add -q ../readledger-mine; mv ../readledger-mine ../unmounted");
    let [ann, bob] =
        ["ann", "bob"].map(|name| rig.prints(&format!("readledger run --agent {name} sh -c 'cd ../..; pwd'")));
    assert_eq!(rig.prints("git fsck --no-dangling; ls .git/worktrees | wc -l").trim(), "3");
    rig.shell(&format!("rm -r {}; touch -t 200001010000 {}/lock", ann.trim(), bob.trim()));
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints(&format!("test ! -e {}; ls .git/worktrees", bob.trim())), "readledger-mine\n");
}

#[test]
fn a_submodules_new_commit_can_be_included() {
    let (rig, ..) = Rig::two_at_work();
    let commit = "git -C sub -c user.name=t -c user.email=t@invalid commit -q --allow-empty -m more";
    rig.shell(&format!("git init -q sub; {commit}; git add sub 2>&1; git commit -qm sub; {commit}"));
    rig.commit("ann", &["--include", "sub"]).exits(0);
    assert_eq!(rig.prints("git rev-parse HEAD:sub"), rig.prints("git -C sub rev-parse HEAD"));
}

#[test]
fn a_git_that_is_too_old_is_named() {
    let (rig, ..) = Rig::two_at_work();
    rig.save("../bin/git", "#!/bin/sh\necho git version 2.34.1\n");
    rig.shell("chmod +x ../bin/git");
    for words in [&["diff", "--agent", "ann"][..], &["pull"], &["doctor"]] {
        let ran = run(rig.command(words).env("PATH", rig.top.join("bin")), "");
        ran.exits(1).says("git 2.34.1 is too old; readledger needs 2.38 or later");
    }
}

#[test]
fn a_failing_filter_blocks_only_its_own_file() {
    let rig = Rig::repository("seq 3 > f; seq 3 > g; echo 'f filter=broken' > .gitattributes");
    rig.shell(
        "for key in clean smudge; do git config filter.broken.$key false; done; git config filter.broken.required true",
    );
    replace(&rig.agent("ann"), "f", "1", "one");
    replace(&rig.agent("bob"), "g", "1", "one");
    rig.commit("bob", &[]).exits(0);
    rig.commit("ann", &[]).exits(1).says("filter broken failed");
    assert_eq!(rig.prints("git show HEAD:g :g"), "one\n2\n3\n".repeat(2));
}
