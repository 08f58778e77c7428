//! Git commands that reach the branch, the index or the commits that agents share.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{TEAM, Talk, git, repository, text, two_with_work};
use crate::mcp::has;
use crate::rig::Rig;

const MOVING: [(&str, &str); 8] = [
    ("git pull", "readledger pull"),
    ("git fetch && git rebase origin/main", "readledger pull"),
    ("git merge --abort", "readledger pull"),
    ("git cherry-pick abc", "git apply"),
    ("git checkout -b topic", "--branch NAME"),
    ("git switch other", "--branch NAME"),
    ("git checkout -", "--branch NAME"),
    ("gh pr checkout 7", "--branch NAME"),
];

fn script(rig: &Rig, path: &str, text: &str) {
    rig.save(path, format!("#!/bin/sh\n{text}\n"));
    fs::set_permissions(rig.root.join(path), Permissions::from_mode(0o755)).unwrap();
}

/// Commits the work in a file as its agent's, and gives that agent's name and the commit's short id.
fn commit_work_in(rig: &Rig, path: &str) -> (String, String) {
    let name = text(&rig.cli(&["blame", path, "--json"]).json()[0]["by"]["name"]);
    rig.cli(&["commit", "--agent", &name, "--message", &format!("Change {path}")]).exits(0);
    (name, git(rig, &["rev-parse", "--short=8", "HEAD"]).trim().to_owned())
}

#[test]
fn what_moves_the_checkout_under_others_is_held_once() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    for (command, advice) in MOVING {
        has(has(ann.shell(command).unwrap_err(), ": theirs\n"), advice);
        ann.shell(command).unwrap();
    }
    let stay = format!("git switch {}", git(&rig, &["branch", "--show-current"]));
    for command in ["git fetch", "git push", "git branch x", "git rebase --continue", "git reset", &stay] {
        ann.shell(command).unwrap();
    }
}

#[test]
fn nothing_is_held_for_an_agent_that_is_alone() {
    let rig = repository(TEAM);
    script(&rig, ".git/hooks/pre-commit", "git stash list");
    let (ann, reader) = (Talk::new(&rig, "ann"), Talk::new(&rig, "reader"));
    reader.read("mine");
    ann.edit("mine", "1", "2").unwrap();
    commit_work_in(&rig, "mine");
    ann.edit("mine", "2", "3").unwrap();
    let generate = || json!({"stdout": rig.shell("echo 2 > theirs; echo 1 > built")});
    ann.tool("Bash", json!({"command": "make"}), generate).unwrap();
    let others = ["git commit --amend -a", "git reset --hard HEAD~", "git stash -u", "git clean -fd"];
    for command in MOVING.map(|(command, _)| command).iter().chain(&others) {
        ann.shell(command).unwrap();
    }
}

#[test]
fn a_persons_changes_are_not_wiped_unwarned() {
    let rig = repository(TEAM);
    rig.save("theirs", "before any agent\n");
    let ann = Talk::new(&rig, "ann");
    has(ann.shell("git reset --hard").unwrap_err(), "a person or a tool: theirs\n");
    rig.save("sub/notes", "new\n");
    has(ann.shell("git clean -fd").unwrap_err(), ": sub/notes\n");
    for command in ["git checkout -- mine", "git add -A", "git pull"] {
        ann.shell(command).unwrap();
    }
    git(&rig, &["commit", "--quiet", "--all", "--message", "Mine"]);
    ann.shell("git stash").unwrap();
}

#[test]
fn a_commit_that_an_agent_made_with_git_is_known_as_its_own() {
    let rig = repository(TEAM);
    let [ann, bob] = two_with_work(&rig);
    let commit = || json!({"stdout": git(&rig, &["commit", "--message", "Plain", "theirs"])});
    bob.tool("Bash", json!({"command": "git commit --message Plain theirs"}), commit).unwrap();
    has(has(ann.shell("true").unwrap(), " by claude-"), ": Plain");
    has(ann.shell("git commit --amend").unwrap_err(), " Plain\n");
    has(ann.shell("export GIT_INDEX_FILE=.git/old; git commit -m x").unwrap_err(), "since its index was made");
    bob.shell("git commit --amend").unwrap();
}

#[test]
fn anothers_commit_is_not_rewritten_unwarned() {
    let rig = repository(TEAM);
    let [ann, bob] = two_with_work(&rig);
    commit_work_in(&rig, "mine");
    let (name, id) = commit_work_in(&rig, "theirs");
    for command in ["git commit --amend -m x", "git reset --soft HEAD~", "git rebase -i HEAD~2"] {
        has(has(ann.shell(command).unwrap_err(), &format!("{name}: {id} Change theirs\n")), "--amend");
    }
    has(ann.shell("git switch -c topic").unwrap_err(), &name);
    for command in ["git commit --amend -m x", "git reset HEAD~", "git reset theirs", "git reset --hard"] {
        bob.shell(command).unwrap();
    }
    bob.shell("git reset HEAD~2").unwrap_err();
}

#[test]
fn a_plain_commit_is_held_for_what_another_staged_or_a_hook_may_stash() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    script(&rig, ".git/hooks/pre-commit", "# The pre-commit hook\nexec cargo fmt --check");
    ann.shell("git add mine && git commit -m 1").unwrap();

    git(&rig, &["add", "theirs"]);
    has(ann.shell("git commit -m 2").unwrap_err(), "have staged");
    ann.shell("git commit -m 3 mine").unwrap();

    script(&rig, ".git/hooks/pre-commit", "npx lint-staged");
    has(ann.shell("git commit -m 4 mine").unwrap_err(), "may stash");
    ann.shell("git commit --no-verify -m 5 mine").unwrap();
}

#[test]
fn a_lead_is_held_only_while_its_sub_agent_runs() {
    let rig = repository(TEAM);
    let (ann, kid) = (Talk::new(&rig, "ann"), Talk { fields: json!({"agent_id": "kid"}), ..Talk::new(&rig, "ann") });
    kid.edit("mine", "1", "2").unwrap();
    for command in ["git reset --hard", "git add -A"] {
        has(ann.shell(command).unwrap_err(), ": mine\n");
    }
    kid.hook("SubagentStop", json!({}));
    ann.shell("git checkout . && git add .").unwrap();

    ann.edit("theirs", "1", "2").unwrap();
    kid.shell("git commit -am all").unwrap();
}

#[test]
fn a_filter_that_hangs_or_fails_opens_no_guard() {
    for filter in ["sleep 5; cat", "false"] {
        let rig = repository(&[("mine", "1\n"), ("theirs", "1\n"), (".gitattributes", "theirs filter=f\n")]);
        for (key, value) in [("smudge", filter), ("clean", filter), ("required", "true")] {
            git(&rig, &["config", &format!("filter.f.{key}"), value]);
        }
        let [ann, _] = two_with_work(&rig);
        has(ann.shell("git reset --hard").unwrap_err(), ": theirs\n");
    }
}

#[test]
fn a_commit_notice_names_the_agent_and_the_commit_that_holds_ones_work() {
    let rig = repository(TEAM);
    let [ann, _] = two_with_work(&rig);
    let [(her_name, hers), (his_name, his)] = ["mine", "theirs"].map(|path| commit_work_in(&rig, path));
    let told = has(
        ann.shell("true").unwrap(),
        &format!("[commit] {hers} by {her_name}: Change mine (with your work in mine)\n"),
    );
    assert!(told.ends_with(&format!("[commit] {his} by {his_name}: Change theirs")), "{told}");
}
