//! The hooks of a commit: where they run, what they are told, and what becomes of their changes.

use std::os::unix::process::CommandExt;

use readledger_client::Write;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::rig::{Process, Rig, eventually};
use crate::scene::{done, has, replace};

impl Rig {
    pub fn hook(&self, name: &str, script: &str) {
        self.save(format!(".git/hooks/{name}"), script);
        self.shell(&format!("chmod +x .git/hooks/{name}"));
    }
}

#[test]
fn hooks_see_only_the_commit_and_can_stop_it() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook("pre-commit", "git branch --show-current; git diff --cached; git diff; cat f; echo by $GIT_AUTHOR_EMAIL");
    rig.hook("commit-msg", "echo no good; exit 1");
    rig.refuses_commit(&[], "no good");
    rig.hook("commit-msg", "echo >> $1; echo Checked: yes >> $1");
    rig.hook("post-commit", "echo after $(git log -1 --format=%s)");

    let ran = rig.commit("ann", &[]).exits(0).says("main\ndiff").says("+A\n b\n c\n d\nA\nb\nc\nd\nby t@invalid");
    ran.says("after By ann");
    assert_eq!(rig.prints("git log -1 --format=%b; cat f"), "Checked: yes\n\nA\nB\nC\nd\n");
    rig.hook("pre-commit", "exit 1");
    rig.commit("bob", &["--no-verify"]).exits(0);
}

#[test]
fn what_a_hook_fixes_comes_back_round_the_work_of_others() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.hook(
        "pre-commit",
        r"sed 's/^A/fixed/' f > ../f; cat ../f > f; printf '\0' > made; chmod +x made; git add f made",
    );
    rig.commit("ann", &[]).exits(0).says("A hook changed f, made, in the checkout too");
    assert_eq!(rig.prints("git show HEAD:f; cat f; git status -s"), "fixed\nb\nc\nd\nfixed\nB\nC\nd\n M f\n");

    done(ann.write(Write::new("g", "g\n")));
    assert_eq!(rig.prints("readledger diff --agent ann | grep '^[-+][a-zA-Z]'"), "+g\n");
}

#[test]
fn what_a_failing_hook_adds_is_the_agents_work() {
    let (rig, ann, _) = Rig::two_at_work();
    rig.hook("pre-commit", "grep -q licence f || { echo licence >> f; echo 1 > cache; exit 1; }");
    rig.commit("ann", &[]).exits(1).says("A hook changed f, in the checkout too. A hook made cache and");
    assert_eq!(rig.text("f"), "A\nB\nC\nd\nlicence\n");
    has(crate::scene::read(&ann, "f"), "licence");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git show HEAD:f; git status -s"), "A\nb\nc\nd\nlicence\n M f\n?? cache\n");
}

#[test]
fn a_mode_or_a_binary_file_that_a_hook_changes_is_the_agents_work() {
    let (rig, ..) = Rig::two_at_work();
    rig.prints(r"printf 'large\0' > image; readledger adopt --agent ann image");
    rig.hook("pre-commit", r"[ -x f ] || { chmod +x f; printf 'small\0' > image; exit 1; }");
    rig.commit("ann", &[]).exits(1).says("A hook changed f, image");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git ls-tree HEAD f | cut -c-6; git show HEAD:image | cut -c-5"), "100755\nsmall\n");
}

#[test]
fn what_a_hook_unstages_stays_in_the_checkout() {
    let (rig, ann, _) = Rig::two_at_work();
    done(ann.write(Write::new("g", "g\n")));
    rig.hook("pre-commit", "git reset -q -- f");
    rig.commit("ann", &[]).exits(0);
    assert_eq!(rig.prints("git show --format= --name-only; cat f"), "g\nA\nB\nC\nd\n");
    assert_eq!(rig.prints("readledger diff --agent ann | grep '^[-+][a-zA-Z]'"), "-a\n+A\n");
}

#[test]
fn a_hooks_change_to_anothers_line_stays_out_of_the_checkout() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook("pre-commit", "sed 's/^b/hook/' f > ../f; cat ../f > f; exit 1");
    rig.refuses_commit(&[], "A hook changed f, but not in the checkout");
}

#[test]
fn a_hook_that_reaches_into_the_checkout_commits_nothing_of_anothers() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook("pre-commit", r#"cd "$(dirname "$0")/../.."; git add f"#);
    rig.refuses_commit(&[], "staged what");
    rig.hook("pre-commit", &format!("cp {}/f f; git add f", rig.root.display()));
    rig.refuses_commit(&[], "staged what bob changed in f");
}

#[test]
fn ignored_helpers_come_along_and_are_not_committed() {
    let rig = Rig::repository(
        r#"seq 3 > f; printf 'node_modules/\n.env\n' > .gitignore; mkdir -p .husky/_ node_modules
        echo '*' > .husky/_/.gitignore; echo 'echo helped' > .husky/_/h; echo tool > node_modules/tool; echo K=1 > .env
        echo '. "$(dirname "$0")/_/h"; cat node_modules/tool .env; git add -A' > .husky/pre-commit"#,
    );
    rig.shell("chmod +x .husky/pre-commit; git commit -qam hook; git config core.hooksPath .husky");
    replace(&rig.agent("ann"), "f", "1", "one");
    rig.commit("ann", &[]).exits(0).says("helped\ntool\nK=1\n");
    assert_eq!(rig.prints("git show --format= --name-only; git status -s"), "f\n");
}

#[test]
fn the_index_and_the_files_follow_a_post_commit_hook_that_amends() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook(
        "post-commit",
        "[ -e version ] || { echo 2 > version; git add version; git commit -q --amend --no-edit; }",
    );
    let committed = rig.commit("ann", &["--json"]).exits(0).json();
    assert_eq!(committed["commit"], rig.prints("git rev-parse HEAD").trim());
    assert_eq!(rig.prints("git show HEAD:version; cat version; git status -s"), "2\n2\n M f\n");
}

#[test]
fn hooks_run_on_a_new_branch_which_a_failure_does_not_leave() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook("commit-msg", "echo on $(git branch --show-current); exit 1");
    rig.refuses_commit(&["--branch", "topic"], "on topic");
    assert_eq!(rig.prints("git branch"), "* main\n");
}

#[test]
fn a_commit_that_is_killed_in_a_hook_leaves_the_branch_free() {
    let (rig, ..) = Rig::two_at_work();
    rig.hook("pre-commit", &format!("cd {}; mkfifo never; : > reached; read go < never", rig.top.display()));
    let mut commit = Process::spawn(rig.command(&["commit", "--agent", "ann", "-m", "m"]).process_group(0));
    eventually("the hook runs", || rig.top.join("reached").exists().then_some(()));
    kill_process_group(Pid::from_child(&commit.child), Signal::KILL).unwrap();
    commit.wait();
    eventually("the copy is detached", || rig.prints("git worktree list").contains("detached").then_some(()));
    rig.shell("git switch -q --detach; git switch -q main");
}
