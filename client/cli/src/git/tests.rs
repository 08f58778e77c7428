//! Snapshots and private copies of made-up exports, in real repositories. Commits are tested from end to end.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use readledger_client::notice::Author;
use readledger_client::work::{Exported, ExportedFile, LeftOut};
use readledger_client::{FilePath, Places};
use readledger_git::command_in;
use tempfile::TempDir;

use super::*;

struct Project {
    folder: TempDir,
    top: PathBuf,
}

impl Project {
    /// A repository whose first commit holds what the script leaves.
    fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { top: folder.path().canonicalize().unwrap().join("project"), folder };
        fs::create_dir(&project.top).unwrap();
        project.sh("git init -q -b main; git config user.name t; git config user.email t@invalid");
        project.sh(&format!("{script}\ngit add -A; git commit -qm first"));
        project
    }

    fn sh(&self, script: &str) -> String {
        let output = command_in(&self.top, "sh").args(["-ec", script]).env("GIT_CONFIG_GLOBAL", "/dev/null").output();
        let output = output.unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn repo(&self) -> Repository {
        Repository::require(&self.top).unwrap()
    }

    fn selection(&self, include: &[&str]) -> Selection {
        let (root, include) = (self.top.clone(), include.iter().map(PathBuf::from).collect());
        Selection { root, agent: "ann".into(), with: vec![], paths: vec![], include, deny: vec![] }
    }

    fn try_snapshot(&self, files: Vec<ExportedFile>, left_out: Vec<LeftOut>, include: &[&str]) -> Result<Snapshot> {
        let export = Exported::new(self.repo().resolve("HEAD")?, files, left_out, Vec::new());
        Snapshot::build(&self.repo(), &self.selection(include), export)
    }

    fn snapshot(&self, files: Vec<ExportedFile>) -> Snapshot {
        self.try_snapshot(files, Vec::new(), &[]).unwrap()
    }

    /// The tree that `git add` makes of the checkout.
    fn added(&self) -> String {
        self.sh("git add -A; git write-tree").trim().to_owned()
    }

    fn copy(&self, snapshot: &Snapshot) -> PrivateCopy {
        let mut copy = PrivateCopy::open(&self.repo(), &Places::under(self.folder.path()), "ann/scout").unwrap();
        copy.detach(snapshot.head.as_deref()).unwrap();
        copy.check_out(&self.repo(), &snapshot.tree, &self.selection(&[])).unwrap();
        copy
    }
}

fn file(path: &str, text: &str) -> ExportedFile {
    ExportedFile::new(path.into(), Some(text.into()), false, None, None)
}

fn deleted(path: &str) -> ExportedFile {
    ExportedFile::new(path.into(), None, false, None, None)
}

fn run(copy: &PrivateCopy, script: &str) -> String {
    String::from_utf8(copy.command(Path::new(""), "sh").args(["-ec", script]).output().unwrap().stdout).unwrap()
}

#[test]
fn the_tree_is_the_one_that_git_add_makes() {
    let project = Project::new(
        "mkdir -p a/b/c a-z was_folder keep; for f in a/b/c/f a/g a-z/f was_folder/f was_file keep/f; do echo $f > $f; done
        seq 20 > tool; chmod +x tool; ln -s tool link",
    );
    project
        .sh("rm -r a/b was_folder was_file; mkdir -p was_file 'n w/[x]' bin; echo 1 > was_folder; echo 2 > was_file/f
        echo 3 > 'n w/[x]/*'; echo 4 > a-z/f; echo 5 > :top; chmod +x :top; mv tool bin/tool");
    let mut moved = file("bin/tool", &project.sh("seq 20"));
    moved.moved_from = Some("tool".into());
    let mut files = Vec::from(["a/b/c/f", "was_folder/f", "was_file", "tool", "never/there"].map(deleted));
    files.extend([file("was_folder", "1\n"), file("was_file/f", "2\n"), file("n w/[x]/*", "3\n"), moved]);
    files.extend([file("a-z/f", "4\n"), file(":top", "5\n"), file("keep/f", "keep/f\n")]);
    let snapshot = project.snapshot(files);

    fs::write(project.folder.path().join("patch"), snapshot.patch(&project.repo()).unwrap()).unwrap();
    assert_eq!(project.sh("git apply --cached ../patch; git write-tree").trim(), snapshot.tree);
    assert_eq!(snapshot.tree, project.added());
    assert!(!snapshot.changes.contains_key(Path::new("keep/f")));
    let stats = snapshot.stats(&project.repo()).unwrap();
    let counts = |path: &str| stats.iter().find(|stat| stat.path == path.into()).map(|stat| stat.lines_added);
    assert_eq!((counts("bin/tool"), counts("was_folder"), counts("tool")), (Some(Some(0)), Some(Some(1)), None));
}

#[test]
fn a_file_cannot_take_the_place_of_a_folder_that_stays() {
    let project = Project::new("mkdir d; echo 1 > d/f; echo 2 > g");
    for path in ["d", "g/f"] {
        let error = project.try_snapshot(vec![file(path, "x")], Vec::new(), &[]).err().unwrap();
        assert!(error.to_string().contains("both a file and a folder"), "{error}");
    }
    assert_eq!(project.snapshot(vec![deleted("d/f"), deleted("g")]).tree, project.sh("git mktree < /dev/null").trim());
}

#[test]
fn filters_and_line_endings_apply_as_for_git_add() {
    let project = Project::new(
        r"printf 'a\r\n' > was_crlf; git add was_crlf; printf '#!/bin/sh\ntr a-z A-Z\n' > shout; chmod +x shout
        git config filter.shout.clean ./shout; printf '* text=auto\n*.up filter=shout\n*.bin -text\n' > .gitattributes
        printf 'a\n' > was_lf",
    );
    let texts = ["was_crlf", "was_lf", "new", "f.up", "f.bin"].map(|path| (path, "a\r\nb\r\n"));
    texts.iter().for_each(|(path, text)| fs::write(project.top.join(path), text).unwrap());
    assert_eq!(project.snapshot(texts.map(|(path, text)| file(path, text)).into()).tree, project.added());
}

#[test]
fn included_files_come_from_the_disk_unless_they_hold_work() {
    let project =
        Project::new("mkdir d; for f in d/lock d/gone d/bobs other; do echo 1 > $f; done; echo '*.log' > .gitignore");
    project.sh(r"printf '\0' > d/lock; rm d/gone; ln -s lock d/link; echo 2 > d/bobs; echo 2 > other; echo 2 > a.log
        git init -q inner; echo 1 > inner/f");
    let bobs = LeftOut::new("d/bobs".into(), Author::Agent("bob".into()), 1, 1, false);
    let snapshot = project.try_snapshot(vec![file("inner/f", "1\n")], vec![bobs], &["d", "a.log"]).unwrap();
    assert_eq!(
        (&snapshot.omitted.ignored[..], &snapshot.omitted.nested[..]),
        (&[FilePath::from("a.log")][..], &["inner/f".into()][..])
    );
    project.sh("rm -rf inner; git checkout -q d/bobs other");
    assert_eq!(snapshot.tree, project.added());
    assert!(project.try_snapshot(Vec::new(), Vec::new(), &["missing"]).is_err());
}

#[test]
fn a_copy_is_mended_and_only_changed_files_are_rewritten() {
    let project = Project::new("echo same > same; echo 1 > f; echo 1 > spoilt; echo out > .gitignore");
    let copy = project.copy(&project.snapshot(vec![file("f", "2\n"), file("draft/new", "n\n")]));
    let identity =
        |copy: &PrivateCopy| fs::metadata(copy.top.join("same")).map(|it| (it.ino(), it.mtime_nsec())).unwrap();
    let before = (copy.top.clone(), identity(&copy));
    run(
        &copy,
        "echo 2 > spoilt; echo stray > stray; echo built > out; git commit -qam moved; : > $(git rev-parse --git-dir)/index.lock",
    );
    drop(copy);

    let copy = project.copy(&project.snapshot(vec![file("f", "3\n")]));
    assert_eq!((copy.top.clone(), identity(&copy)), before);
    assert_eq!(run(&copy, "ls; cat f spoilt; git status -s"), "f\nout\nsame\nspoilt\n3\n1\nM  f\n");
    assert_eq!(project.sh("git log --all --format=%s; git status -s; git worktree list | wc -l"), "first\n2\n");
}

#[test]
fn dependencies_are_the_copys_own_and_follow_the_checkouts() {
    let project = Project::new(
        r"mkdir -p src web packages/ui; echo shared > packages/ui/f; touch src/m.py web/f; printf 'node_modules/\ntarget/\ndeps\n' > .gitignore",
    );
    project.sh(r"mkdir -p node_modules/@us node_modules/left web/node_modules target deps env/lib/python3/site-packages env/bin
        echo left > node_modules/left/f; ln -s ../../packages/ui node_modules/@us/ui; ln -s $PWD/packages/ui node_modules/ui
        echo far > ../far; ln -s ../../far node_modules/far; touch web/node_modules/f target/f deps/f env/pyvenv.cfg
        echo '*' > env/.gitignore; echo $PWD/src > env/lib/python3/site-packages/m.pth; git config readledger.link deps
        echo $PWD/env/bin/python $PWD-other > env/bin/tool");
    let snapshot = project.snapshot(vec![file("packages/ui/f", "own\n")]);
    let seen = |script| run(&project.copy(&snapshot), script);
    assert_eq!(seen("cd node_modules; cat left/f @us/ui/f ui/f far"), "left\nown\nown\nfar\n");
    assert_eq!(
        seen("ls web/node_modules/f deps/f; test ! -e target; git status -s"),
        "deps/f\nweb/node_modules/f\nM  packages/ui/f\n"
    );
    let (top, shared) = (seen("pwd"), project.top.display());
    let expected = format!("{0}/src\n{0}/env/bin/python {shared}-other\n", top.trim());
    assert_eq!(seen("cat env/lib/*/*/m.pth env/bin/tool"), expected);

    seen("echo spoilt > node_modules/left/f; echo 1 > node_modules/installed");
    project.sh("mkdir node_modules/.cache; touch node_modules/.cache/f");
    assert_eq!(seen("cat node_modules/installed"), "1\n");
    assert_eq!(project.sh("cat node_modules/left/f node_modules/@us/ui/f"), "left\nshared\n");
    project.sh("rm -r deps node_modules/far; echo new > node_modules/new");
    assert_eq!(
        seen("ls node_modules; cat node_modules/left/f; test ! -e deps; echo ."),
        "@us\nleft\nnew\nui\nleft\n.\n"
    );
}
