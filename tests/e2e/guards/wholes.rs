//! Binary files, modes and links that a shell makes are work, a whole file at a time.

use super::shell::{bash, status};
use super::{Talk, git, repository};
use crate::mcp::has;

#[test]
fn a_revert_brings_deleted_files_back_with_the_modes_that_they_had() {
    let rig = repository(&[("bin/run", "true\n"), ("plain", "1\n")]);
    rig.shell("chmod +x bin/run; git commit -qam Mode");
    let ann = Talk::new(&rig, "ann");
    ann.run("chmod +x plain");
    ann.run("rm -r bin plain");
    ann.run("readledger revert");
    assert_eq!(status(&rig), "");
}

#[test]
fn binary_files_modes_and_links_are_work_that_outlasts_a_restart_and_a_wipe() {
    let rig = repository(&[("go.sh", "true\n"), ("old.bin", "\0old"), ("gone.bin", "\0gone")]);
    let [ann, bob] = ["ann", "bob"].map(|session| Talk::new(&rig, session));
    ann.run("printf '\\0new' | tee new.bin > old.bin; rm gone.bin; chmod +x go.sh; ln -s go.sh link");
    bob.run("echo false >> go.sh");
    let before = status(&rig);
    rig.stop_daemon();
    has(bob.run_while("rm new.bin", || ()).unwrap_err(), "new.bin");
    rig.shell("git reset -q --hard; git clean -qf");
    has(ann.run("true"), "[overwritten] new.bin");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(status(&rig), before);
    assert_eq!(ann.commit(), "M go.sh D gone.bin A link A new.bin M old.bin");
    let listing = git(&rig, &["ls-tree", "--format=%(objectmode)", "HEAD", "go.sh", "link"]);
    assert_eq!((listing.as_str(), git(&rig, &["show", "HEAD:go.sh"]).as_str()), ("100755\n120000\n", "true\n"));

    ann.run("chmod -x go.sh; ln -sf new.bin link; cp go.sh old.bin; mv new.bin moved.bin");
    ann.run("readledger revert");
    assert_eq!((status(&rig).as_str(), bob.commit().as_str()), (" M go.sh\n", "M go.sh"));
}

#[test]
fn binary_files_modes_and_links_get_their_author_back_when_their_commit_is_dropped() {
    for how in ["--soft", "--hard"] {
        let rig = repository(&[("go.sh", "true\n")]);
        let ann = Talk::new(&rig, "ann");
        ann.run("printf '\\0new' > new.bin; chmod +x go.sh; ln -s go.sh link; touch empty");
        let files = ann.commit();
        rig.cli(&["status"]).exits(0);
        rig.stop_daemon();
        rig.cli(&["status"]).exits(0);
        git(&rig, &["reset", "-q", how, "HEAD~"]);
        rig.cli(&["reapply"]).exits(0);
        assert_eq!((ann.commit(), status(&rig)), (files, String::new()), "{how}");
    }
}

#[test]
fn a_switch_to_before_a_binary_file_and_back_is_no_loss() {
    let rig = repository(&[("f", "1\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("printf '\\0' > blob");
    ann.commit();
    let steps =
        ["git commit -q --allow-empty -m Draft", "git reset -q HEAD~", "git switch -qd HEAD~", "git switch -q -"];
    bash(&rig, &steps.join(" && readledger status && ")).exits(0);
    assert!(!ann.run("true").contains("[overwritten]"));
    rig.cli(&["reapply", "blob"]).exits(0).says("Nothing to bring back");
    assert_eq!(status(&rig), "");
}

#[test]
fn a_stashed_binary_file_keeps_its_author_through_a_branch_that_has_another() {
    let rig = repository(&[("blob", "\0first")]);
    let ann = Talk::new(&rig, "ann");
    rig.shell("git switch -qc other && printf '\\0other' > blob && git commit -qam Other && git switch -q -");
    ann.run("printf '\\0own' > blob");
    let steps = ["git stash -q", "git switch -q other", "git switch -q -", "git stash pop -q"];
    bash(&rig, &steps.join(" && readledger status && ")).exits(0);
    assert_eq!(ann.commit(), "M blob");
}

#[test]
fn text_can_give_way_to_a_link_or_a_binary_file_and_the_reverse() {
    let rig = repository(&[("NOTES", "a\nb\n"), ("table", "1\n"), ("blob", "\0")]);
    let ann = Talk::new(&rig, "ann");
    for script in ["mv NOTES GUIDE", "ln -s GUIDE NOTES", "echo 2 >> table", "printf '\\0' > table", "echo text > blob"]
    {
        assert_eq!(ann.run(script), "", "{script}");
    }
    let before = status(&rig);
    rig.shell("git reset -q --hard; git clean -qf");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(status(&rig), before);
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("A GUIDE T NOTES M blob M table", ""));
}

#[test]
fn a_mode_or_a_removal_that_its_agent_has_replaced_with_text_is_no_loss() {
    let rig = repository(&[("tool", "old\n"), ("image", "\0")]);
    let ann = Talk::new(&rig, "ann");
    for script in ["chmod +x tool", "rm tool image", "echo new | tee tool > image"] {
        assert_eq!(ann.run(script), "");
    }
    rig.shell("git reset -q --hard");
    rig.cli(&["reapply"]).exits(0);
    assert_eq!(rig.prints("cat tool image; find tool -perm -u+x"), "new\nnew\n");
}

#[test]
fn a_file_that_was_gone_when_the_daemon_started_comes_back_with_its_new_mode() {
    let rig = repository(&[("tool", "old\n"), ("other", "other\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run("rm tool; chmod +x other");
    rig.stop_daemon();
    ann.run("cp other tool");
    ann.commit();
    assert_eq!(rig.prints("git ls-tree HEAD tool | cut -c-6; git status -s"), "100755\n");
}

#[test]
fn a_file_that_is_made_anew_has_its_mode_from_the_same_command() {
    let rig = repository(&[("tool", "old\n")]);
    let ann = Talk::new(&rig, "ann");
    rig.shell("chmod +x tool; git commit -qam Mode");
    ann.run("rm tool");
    assert_eq!(ann.run("echo new > tool"), "");
    assert_eq!((ann.commit().as_str(), status(&rig).as_str()), ("M tool", ""));
}

#[test]
fn the_removal_of_a_binary_file_keeps_its_author_through_a_branch_that_lacks_it() {
    let rig = repository(&[("f", "a\n")]);
    let ann = Talk::new(&rig, "ann");
    ann.run(r"printf '\0' > image");
    ann.commit();
    ann.run("rm image");
    let (away, back) = ("git stash -q; git switch -qd HEAD~", "git switch -q -");
    for script in [away, &format!("{back}; git stash pop -q"), &format!("{away}; {back}"), "git stash pop -q"] {
        rig.unwatched(|| rig.shell(script));
        rig.cli(&["status"]).exits(0);
    }
    assert_eq!(ann.commit(), "D image");
}
