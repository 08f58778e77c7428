//! What an agent's shell writes is its work, and what merely happens meanwhile is not. Here the commands really run.

use std::path::Path;

use serde_json::json;

use super::{Talk, Told, git, repository};
use crate::mcp::has;
use crate::rig::{BINARY, Ran, Rig, numbered, run};
use crate::scene::GIT_INIT;

pub(super) fn bash(rig: &Rig, script: &str) -> Ran {
    let folder = Path::new(BINARY).parent().unwrap().display();
    run(rig.program("bash").args(["-c", &format!("PATH={folder}:$PATH\n{script}")]), "")
}

impl Talk<'_> {
    /// Runs a command, which must succeed, and does something else before the hook hears of its end.
    #[track_caller]
    pub(super) fn run_while(&self, script: &str, meanwhile: impl FnOnce()) -> Told {
        self.tool("Bash", json!({"command": script}), || {
            let stdout = bash(self.rig, script).exits(0).stdout;
            meanwhile();
            json!({"stdout": stdout})
        })
    }

    /// What the model is told after a command that is not held.
    #[track_caller]
    pub(super) fn run(&self, script: &str) -> String {
        self.run_while(script, || ()).unwrap()
    }

    /// The result of a command, whatever its exit code.
    pub(super) fn attempt(&self, script: &str) -> Ran {
        let mut ran = None;
        self.tool("Bash", json!({"command": script}), || json!(ran.insert(bash(self.rig, script)).stdout)).unwrap();
        ran.unwrap()
    }

    /// One of readledger's commands, which may be held once.
    #[track_caller]
    pub(super) fn order(&self, words: &str) {
        let attempt = || self.attempt(&format!("readledger {words}"));
        let ran = attempt();
        if ran.stderr.contains("[held]") { attempt() } else { ran }.exits(0);
    }

    /// Commits its work, and lists the files of the commit.
    #[track_caller]
    pub(super) fn commit(&self) -> String {
        self.attempt("readledger commit -m Change").exits(0);
        git(self.rig, &["show", "--format=", "--name-status", "--no-renames"])
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }
}

pub(super) fn status(rig: &Rig) -> String {
    git(rig, &["status", "--porcelain", "--untracked-files=all"])
}

/// A letter for each line: `A` for an agent's, `o` for an outside one and `.` for one that is committed.
pub(super) fn authors(rig: &Rig, path: &str) -> String {
    let letter = |line: &serde_json::Value| match line["by"]["kind"].as_str() {
        Some("agent") => 'A',
        Some(_) => 'o',
        None => '.',
    };
    rig.cli(&["blame", path, "--json"]).exits(0).json().as_array().unwrap().iter().map(letter).collect()
}

#[test]
fn the_usual_ways_to_write_are_work() {
    let rig = repository(
        &["sed", "append", "script", "gone", "old", "d/x", "patched", "bobs"].map(|name| (name, "one\ntwo\n")),
    );
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    bob.run("sed -i s/one/bob/ bobs");
    for script in [
        "mkdir -p src/deep && cat > src/deep/new.py <<'EOF'\nn = 1\nEOF",
        "f=sed; sed -i s/two/2/ $f && echo more | tee -a append",
        "python3 - <<'EOF'\nfrom pathlib import Path\np = Path('script')\np.write_text(p.read_text().upper())\nEOF",
        "rm gone && git mv old new && cp -r d e",
        "cd d && for f in *; do perl -pi -e 's/one/1/' \"$f\"; done",
        "git apply <<'EOF'\n--- a/patched\n+++ b/patched\n@@ -1,2 +1,2 @@\n one\n-two\n+zwei\nEOF",
    ] {
        assert_eq!(ann.run(script), "", "{script}");
    }
    assert_eq!(ann.commit(), "M append M d/x A e/x D gone A new D old M patched M script M sed A src/deep/new.py");
    assert_eq!(bob.commit(), "M bobs");
    assert_eq!(status(&rig), "");
}

#[test]
fn a_command_can_commit_what_it_has_just_written() {
    let rig = repository(&[("f", "1\n")]);
    Talk::new(&rig, "ann")
        .run("sed -i s/1/2/ f && echo n > new && readledger commit -m \"$(echo Both)\" && echo 3 > g");
    assert_eq!((status(&rig).as_str(), authors(&rig, "g").as_str()), ("?? g\n", "A"));
}

#[test]
fn a_command_that_fails_has_still_written() {
    let rig = repository(&[("f", "1\n")]);
    let ann = Talk::new(&rig, "ann");
    let call = ann.call("Bash", &json!({"command": "echo 2 > f; false"}));
    ann.hook("PreToolUse", call.clone());
    rig.save("f", "2\n");
    ann.hook("PostToolUseFailure", call);
    assert_eq!(authors(&rig, "f"), "A");
}

#[test]
fn a_persons_save_never_becomes_work_unasked() {
    for script in [
        "cat f; python3 -c \"print(len('f'))\"",
        "perl -pi -e s/one/1/ f",
        "test -e missing && sed -i s/one/1/ f; true",
        "test -e missing && echo three > f; true",
        "sed -i s/nothing/else/ *",
        "git restore .",
        "touch f; chmod +x f",
        "(test -e missing && cp g f) & wait; true",
    ] {
        let rig = repository(&[("f", "one\ntwo\n"), ("g", "g\n")]);
        let save = || {
            // A watcher that cannot count writes has to have seen the first.
            authors(&rig, "f");
            rig.save("f", rig.text("f") + "mine\n");
        };
        Talk::new(&rig, "ann").run_while(script, save).unwrap();
        assert!(authors(&rig, "f").ends_with('o'), "{script}");
    }
}

#[test]
fn a_command_that_is_never_closed_accounts_for_nothing_and_ends_with_the_turn() {
    let rig = repository(&[("f", "1\n2\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.hook("PreToolUse", ann.call("Bash", &json!({"command": "sed -i s/1/one/ f"})));
    rig.save("f", "one\n2\n");
    ann.hook("Stop", json!({}));
    assert_eq!(bob.run("sed -i s/2/two/ f"), "");
    assert_eq!(authors(&rig, "f"), "oA");
}

#[test]
fn a_file_that_two_open_commands_account_for_is_offered_to_both() {
    let rig = repository(&[("f", "1\n2\n"), ("a", "1\n"), ("b", "1\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    let told =
        ann.run_while("sed -i s/1/one/ a f", || drop(has(bob.run("sed -i s/2/two/ b f; echo 2 >> b"), "[offered] f:")));
    has(told.unwrap(), "[offered] f:");
    assert_eq!(["a", "b", "f"].map(|path| authors(&rig, path)), ["A", ".A", "oo"]);
}

#[test]
fn what_is_on_offer_is_told_once_holds_a_commit_once_and_is_adopted_alone() {
    let rig = repository(&[("make.sh", "echo made > out; echo 3 >> list; printf 'a\\0' > blob\n"), ("list", "1\n2\n")]);
    let ann = Talk::new(&rig, "ann");
    rig.save("list", "mine\n1\n2\n");
    let told = has(ann.run("sh make.sh; echo 1 > own"), "[offered] blob, list, out:");
    assert_eq!(ann.run("make --version"), "");
    ann.attempt("readledger commit -m Change").exits(1).says("[held]").says("out");
    bash(&rig, told.split('`').nth(1).unwrap()).exits(0);
    assert_eq!(ann.commit(), "A blob M list A out A own");
    assert_eq!(git(&rig, &["show", "HEAD:list"]), "1\n2\n3\n");
    ann.run("readledger adopt list");
    assert_eq!(ann.commit(), "M list");
}

#[test]
fn a_generator_that_runs_again_over_its_adopted_output_raises_no_alarm() {
    let rig = repository(&[("make.sh", "printf \"$1\\nend\\n\" > out; printf \"$1\\0\" > blob\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("sh make.sh one");
    ann.run("readledger adopt");
    let told = has(ann.run("sh make.sh two"), "[offered] blob");
    assert!(!told.contains("[overwritten]"), "{told}");
    assert_eq!(authors(&rig, "out"), "oA");
    ann.run("readledger adopt blob out");
    assert_eq!(authors(&rig, "out"), "AA");
    rig.save("out", "the person's\nend\n");
    rig.cli(&["blame", "out"]).exits(0);
    has(ann.run("true"), "[overwritten] out");
    assert_eq!(ann.commit(), "A blob A out");
}

#[test]
fn a_generator_whose_output_keeps_no_word_raises_none_either() {
    let rig = repository(&[("make.sh", "echo $1 > digest\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("sh make.sh one");
    ann.run("readledger adopt");
    assert!(!ann.run("sh make.sh two").contains("[overwritten]"));
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("A digest", ""));
}

#[test]
fn a_command_owns_its_lines_whatever_reverted_ones_they_equal() {
    let rig = repository(&[("f", "limit = 1\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("sed -i s/1/2/ f");
    ann.run("readledger revert");
    bob.run("sed -i s/1/2/ f");
    assert_eq!(bob.commit(), "M f");
}

#[test]
fn what_was_wiped_and_then_reverted_is_not_reapplied() {
    let rig = repository(&[("f", "1\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("echo 2 >> f; printf 'a\\0' > blob");
    bob.run("echo bob > own");
    rig.shell("git reset -q --hard; git clean -qf");
    ann.attempt("readledger revert").exits(0).says("blob  no line differs").says("f  no line differs");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(status(&rig), "?? own\n");
}

#[test]
fn a_formatter_in_the_same_command_changes_no_author() {
    let rig = repository(&[("fmt.sh", "sed -i 's/=\\([0-9]\\)/ = \\1/' *.py\n"), ("b.py", "b=1\n")]);
    let ann = Talk::new(&rig, "ann");
    assert_eq!(ann.run("echo a=1 > a.py && readledger blame a.py && sh fmt.sh"), "");
    assert_eq!(ann.commit(), "A a.py");
    assert_eq!(git(&rig, &["show", "HEAD:a.py"]), "a = 1\n");
}

#[test]
fn authors_return_through_a_reset_that_head_has_moved_on_from() {
    let rig = repository(&[("f", "1\n"), ("g", "1\n")]);
    let ann = Talk::new(&rig, "ann");
    rig.shell("git switch -qc up && echo 2 > g && git commit -qam Theirs && git switch -q -");
    ann.run("echo 2 >> f");
    ann.commit();
    rig.shell("git reset -q HEAD~ && git merge -q up");
    assert_eq!(authors(&rig, "f"), ".A");
}

#[test]
fn a_file_can_be_moved_to_where_a_commit_has_deleted_one() {
    let rig = repository(&[("old", "1\n"), ("new", "2\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("rm old");
    ann.commit();
    ann.run("git mv new old");
    rig.shell("git reset -q --hard");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!((ann.commit().as_str(), rig.text("old").as_str()), ("D new A old", "2\n"));
}

#[test]
fn work_that_is_stashed_for_a_look_at_its_own_branch_is_still_its_author_s() {
    for look in ["true", "readledger status"] {
        let rig = repository(&[("f", "1\n"), ("gone", "1\n"), ("go.sh", "true\n")]);
        let ann = Talk::new(&rig, "ann");
        ann.run("echo 2 >> f; rm gone; chmod +x go.sh");
        ann.run("readledger commit -m Change --branch topic");
        let steps = ["git stash -q", "git switch -q topic", "git switch -q -", "git stash pop -q"];
        bash(&rig, &steps.join(&format!(" && {look} && "))).exits(0);
        assert_eq!(ann.commit(), "M f M go.sh D gone", "{look}");
    }
}

#[test]
fn a_command_that_would_destroy_anothers_file_is_held_once_and_is_then_a_loss() {
    let rig = repository(&[("d/f", "1\n"), ("g", "1\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("sed -i s/1/2/ d/f; echo scratch > own");
    assert_eq!(ann.run("rm own"), "");
    for script in ["echo 3 > d/f", "cp g d/f", "mv g d/f", "git rm -f d/*", "rm -r d"] {
        has(bob.run_while(script, || ()).unwrap_err(), ": d/f\n");
    }
    bob.run("rm -r d");
    has(has(ann.run("true"), "[overwritten] d/f"), "rm -r d");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!((status(&rig).as_str(), rig.text("d/f").as_str()), (" M d/f\n", "2\n"));
}

#[test]
fn work_goes_along_with_a_folder_that_another_agent_moves() {
    let rig = repository(&[("lib/m", &numbered(5)), ("lib/n", "n\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("echo ann >> lib/m; printf '\\0' > lib/b");
    assert_eq!(bob.run("git mv lib core"), "");
    assert!(!ann.run("true").contains("[overwritten]"));
    assert_eq!(bob.commit(), "A core/m A core/n D lib/m D lib/n");
    assert_eq!(git(&rig, &["show", "HEAD:core/m"]), numbered(5));
    assert_eq!(ann.commit(), "A core/b M core/m");
}

#[test]
fn the_tools_in_an_agents_shell_act_for_it() {
    let rig = repository(&[("f", "a\nb\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("readledger read f > /dev/null; readledger edit f --old-string b --new-string B");
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("M f", ""));
}

#[test]
fn an_adopted_rename_rests_on_the_work_that_it_changed() {
    let rig = repository(&[("f", "use old\n\nend\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("echo 'more old' >> f");
    has(bob.run("echo f | xargs sed -i s/old/new/"), "adopt");
    bob.attempt("readledger adopt").exits(0);
    bob.attempt("readledger commit -m Rename").exits(1).says("--with");
}

#[test]
fn a_loss_names_its_command_without_what_else_the_script_holds() {
    let rig = repository(&[("f", "a\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("echo ann >> f");
    let wipe = "export TOKEN=hush; KEY=hush git checkout -q f; echo 'Bearer hush' > /dev/null";
    bob.run_while(wipe, || ()).unwrap_err();
    bob.run(wipe);
    let told = ann.run("true");
    assert!(told.contains("ran `git checkout -q f`") && !told.contains("hush"), "{told}");
}

#[test]
fn a_revert_takes_a_move_out_of_the_index_too() {
    let rig = repository(&[("m", &numbered(5)), ("n", "n\n"), ("notes", "a\n")]);
    rig.shell("echo mine >> notes; git add notes");
    let ann = Talk::new(&rig, "ann");
    ann.run("git mv m moved; echo more >> moved; echo more >> n; git add n");
    ann.attempt("readledger revert").exits(0);
    assert_eq!(status(&rig), "M  notes\n");
}

#[test]
fn conversions_and_adopted_formatting_are_committed() {
    let rig = repository(&[("dos", "a\r\nb\r\n"), ("open", "a"), ("m.py", "x=[1,\n 2]\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run(r"sed -i 's/\r$//' dos; echo >> open");
    assert_eq!(ann.commit(), "M dos M open");
    rig.save("m.py", "x = [1, 2]\n");
    ann.attempt("readledger adopt m.py").exits(0);
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("M m.py", ""));
}

#[test]
fn a_persons_changes_to_files_that_no_agent_read_survive_a_wipe() {
    let rig = repository(&[("notes", "a\n"), ("early", "a\n"), (".gitignore", "out/\n")]);
    rig.save("early", "before the daemon\n");
    let ann = Talk::new(&rig, "ann");
    for (path, text) in
        [("notes", "a\nmine\n"), ("draft/plan", "my only copy\n"), ("out/x", "built\n"), (".env", "KEY=hush\n")]
    {
        rig.save(path, text);
    }
    let before = status(&rig);
    let wipe = "git reset -q --hard; git clean -qfd";
    ann.run_while(wipe, || ()).or_else(|_| ann.run_while(wipe, || ())).unwrap();
    rig.cli(&["reapply"]).exits(0);
    assert_eq!((status(&rig), rig.text("draft/plan")), (before, "my only copy\n".to_owned()));
    rig.stop_daemon();
    assert!(rig.state_holds("my only copy") && !rig.state_holds("hush") && !rig.state_holds("built"));
}

#[test]
fn a_wipe_of_only_a_persons_changes_is_listed_and_comes_back_by_name() {
    let rig = repository(&[("notes", "a\n"), ("logo", "\0old")]);
    Talk::new(&rig, "ann").run("true");
    let scripts = [
        "echo undone >> notes",
        "echo a > notes",
        "echo mine >> notes; printf '\\0new' > logo; echo draft > plan",
        "git reset -q --hard; git clean -qfd",
    ];
    for script in scripts {
        rig.shell(script);
        rig.cli(&["status"]).exits(0);
    }
    let listed = rig.cli(&["reapply"]).exits(0).says("\n  notes").says("\n  logo").says("\n  plan").stdout.clone();
    assert!(!listed.contains("Nothing to bring back"), "{listed}");
    assert_eq!(status(&rig), "");
    rig.cli(&["reapply", "notes", "logo", "plan"]).exits(0);
    assert_eq!(["notes", "logo", "plan"].map(|path| rig.text(path)), ["a\nmine\n", "\0new", "draft\n"]);
}

#[test]
fn a_file_that_a_person_deleted_moved_or_emptied_is_so_again_after_a_wipe() {
    let files = ["own", "gone", "old", "full", "dropped", "linked"].map(|path| (path, "1\n"));
    let rig = repository(&[&files[..], &[("blank", "")]].concat());
    Talk::new(&rig, "ann").run("echo 2 >> own");
    rig.shell("rm gone blank; mv old new; : > full; git rm -q dropped; git reset -q; ln -sf own linked");
    rig.cli(&["status"]).exits(0);
    let before = status(&rig);
    rig.stop_daemon();
    rig.shell("git reset -q --hard; git clean -qf");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!((status(&rig), rig.text("full")), (before, String::new()));
}

#[test]
fn a_file_that_git_or_an_editor_removed_on_the_way_to_writing_it_stays() {
    for (remove, put_back) in
        [("touch .git/index.lock; rm f", "rm .git/index.lock; git checkout -q f"), ("rm f", "echo 1 > f")]
    {
        let rig = repository(&[("own", "1\n"), ("f", "1\n")]);
        Talk::new(&rig, "ann").run("echo 2 >> own");
        rig.shell(remove);
        rig.cli(&["status"]).exits(0);
        rig.stop_daemon();
        rig.shell(&format!("git show HEAD:own > own; {put_back}"));
        rig.cli(&["reapply"]).exits(0);
        assert_eq!(status(&rig), " M own\n", "{remove}");
    }
}

#[test]
fn the_deletion_of_an_empty_file_keeps_its_author_through_a_branch_that_has_lines_there() {
    let rig = repository(&[("blank", "")]);
    let ann = Talk::new(&rig, "ann");
    rig.shell("git switch -qc other && echo 1 > blank && git commit -qam Other && git switch -q -");
    ann.run("rm blank");
    let steps = ["git stash -q", "git switch -q other", "git switch -q -", "git stash pop -q"];
    bash(&rig, &steps.join(" && readledger status && ")).exits(0);
    assert_eq!(ann.commit(), "D blank");
}

#[test]
fn a_file_that_is_too_large_to_keep_is_named() {
    let rig = repository(&[("f", "1\n")]);
    rig.configure("max_file_mib = 1");
    let ann = Talk::new(&rig, "ann");
    ann.run("head -c 2000000 /dev/zero > big; echo 2 > f");
    ann.attempt("readledger commit -m Change").exits(0).says("Too large or too many to keep").says("big");
}

#[test]
fn the_results_stay_right_where_watches_run_out() {
    let rig = repository(&[("a/b/f", "1\n"), ("a/c/g", "1\n"), ("make.sh", "echo 2 > a/c/g\n")]);
    rig.configure("watched_folders = 1");
    let ann = Talk::new(&rig, "ann");
    ann.run("true");
    rig.save("a/b/f", "1\nmine\n");
    has(ann.run("sed -i s/1/2/ a/b/*; sh make.sh"), "[offered] a/c/g:");
    assert_eq!(authors(&rig, "a/b/f"), "Ao");
}

#[test]
fn work_is_taken_over_and_a_prefix_names_an_agent() {
    let rig = repository(&[("f", "1\n")]);
    for (agent, script) in [("anna", "echo 2 > f"), ("anne/scout", "printf '\\0' > g")] {
        rig.cli(&["open-command", "--agent", agent, script]).exits(0);
        rig.shell(script);
        rig.cli(&["close-command", "--agent", agent, script]).exits(0);
    }
    rig.cli(&["open-command", "--agent", "bob", "rm f"]).exits(1).says("anna: f");
    rig.cli(&["diff", "--agent", "ann"]).exits(1).says("anna or anne");
    rig.cli(&["diff"]).exits(2);
    rig.cli(&["adopt", "--agent", "nobody"]).exits(1).says("no agent");
    rig.cli(&["adopt", "--agent", "b", "--from", "anne"]).exits(0).says("g");
    rig.cli(&["adopt", "--agent", "b", "--from", "an"]).exits(0).says("f");
    rig.cli(&["commit", "--agent", "b", "-m", "Take over"]).exits(0);
    assert_eq!(status(&rig), "");
}

#[test]
fn what_a_command_wrote_outlasts_a_crash_and_its_secrets_are_not_stored() {
    let rig = repository(&[("f", "1\n"), ("g", "1\n")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    bob.run("echo 2 > g");
    let script = "echo KEY=hush > .env; printf '\\0hush' > a.key; sed -i s/1/2/ f; ln -s f link; rm g";
    ann.run_while(script, || ()).unwrap_err();
    ann.run(script);
    rig.crash_daemon();
    assert!(!rig.state_holds("hush"));
    assert_eq!(ann.commit(), "A .env A a.key M f D g A link");
}

#[test]
fn a_file_that_is_renamed_into_place_before_it_is_closed_is_written_once() {
    let rig = repository(&[("f", "1\n")]);
    let script = "import os, tempfile\nnew = tempfile.NamedTemporaryFile(dir='.', delete=False)\nnew.write(b'2')\nnew.flush()\nos.rename(new.name, 'f')\nnew.close()";
    assert_eq!(Talk::new(&rig, "ann").run(&format!("python3 <<'END'\n{script}\nEND")), "");
    assert_eq!(authors(&rig, "f"), "A");
}

#[test]
fn a_repository_below_the_start_is_followed_from_before_the_command() {
    let rig = Rig::new();
    rig.shell(&format!("mkdir api; cd api; {GIT_INIT}; seq 2 > f; git add f; git commit -qm Begin; echo mine >> f"));
    assert_eq!(Talk::new(&rig, "ann").run("cd api && sed -i s/1/one/ *"), "");
    assert_eq!(authors(&rig, "api/f"), "A.o");
}

#[test]
fn a_file_can_give_way_to_a_folder() {
    let rig = repository(&[("d", "1\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("rm d && mkdir d && echo 2 > d/f");
    assert_eq!(ann.commit(), "D d A d/f");
}

#[test]
fn work_that_a_command_edits_and_then_moves_or_stashes_is_its_own() {
    let rig = repository(&[("f", "1\n2\n"), ("g", "1\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("sed -i s/2/two/ f && readledger blame f && mv f moved");
    assert_eq!(ann.commit(), "D f A moved");
    assert_eq!(status(&rig), "");
    ann.run("rm g");
    ann.run("git stash");
    assert!(!ann.run("git stash pop").contains("[offered]"));
    assert_eq!(ann.commit(), "D g");
}
