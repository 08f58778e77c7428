use std::process::Command;

use tempfile::TempDir;

use super::*;

struct Project(TempDir);

impl Project {
    fn new(init_flags: &str) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.sh(&format!("git init -q -b main {init_flags}; git config user.name Ann; git config user.email a@b"));
        project
    }

    fn sh(&self, script: &str) {
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]).current_dir(self.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn repository(&self, path: &str) -> Arc<dyn Repository> {
        SystemGit::default().repository(&self.0.path().join(path)).unwrap()
    }
}

fn commit_of(repository: &dyn Repository) -> CommitId {
    repository.head(None).unwrap().0.commit.unwrap()
}

fn file(bytes: &str) -> Committed {
    Committed::File { bytes: bytes.into(), executable: false }
}

fn follows_a_round_trip(project: &Project) {
    let repository = project.repository("no/such/file");
    let (unborn, _) = repository.head(None).unwrap();
    assert_eq!((&unborn.commit, repository.branch().as_deref()), (&None, Some("main")));

    project.sh("echo a > f; git add f; git commit -qm first; git pack-refs --all");
    let stamp = repository.stamp();
    let (first, moves) = repository.head(Some(&unborn)).unwrap();
    assert_eq!(moves, [HeadMove { to: first.commit.clone().unwrap(), kind: MoveKind::Commit }]);
    assert_eq!((repository.stamp(), repository.head(Some(&first)).unwrap().1), (stamp, vec![]));

    project.sh("git switch -qc topic; echo b > g; git add g; git commit -qm second -m body; git switch -q main");
    assert_ne!(repository.stamp(), stamp);
    let (back, moves) = repository.head(Some(&first)).unwrap();
    assert_eq!(back.commit, first.commit);
    let kinds: Vec<_> = moves.iter().map(|step| step.kind).collect();
    assert_eq!(kinds, [MoveKind::Checkout, MoveKind::Commit, MoveKind::Checkout]);
    let second = &moves[1].to;
    assert_eq!(repository.summary(second).unwrap(), Summary { subject: "second".into(), author: "Ann".into() });
    assert_eq!(repository.changed_paths(first.commit.as_ref(), second).unwrap(), [Path::new("g")]);
    assert_eq!(repository.changed_paths(None, second).unwrap(), ["f", "g"].map(Path::new));
}

#[test]
fn a_trip_that_ends_where_it_began_is_seen() {
    follows_a_round_trip(&Project::new(""));
}

#[test]
#[ignore = "needs git 2.45"]
fn references_may_be_in_tables() {
    follows_a_round_trip(&Project::new("--ref-format=reftable"));
}

#[test]
fn a_move_is_seen_when_the_reflog_is_cut_or_off() {
    let project = Project::new("");
    project.sh("for n in 1 2 3; do git commit -q --allow-empty -m $n; done");
    let repository = project.repository("");
    let (third, _) = repository.head(None).unwrap();
    project.sh("git reflog delete --rewrite HEAD@{1}; git reset -q HEAD~");
    let (second, moves) = repository.head(Some(&third)).unwrap();
    assert_eq!(moves, [HeadMove { to: commit_of(&*repository), kind: MoveKind::Reset }]);

    project.sh("git config core.logAllRefUpdates false; rm -r .git/logs");
    let stamp = repository.stamp();
    project.sh("git commit -q --allow-empty -m 4");
    assert_ne!(repository.stamp(), stamp);
    let moves = repository.head(Some(&second)).unwrap().1;
    assert_eq!(moves, [HeadMove { to: commit_of(&*repository), kind: MoveKind::Unknown }]);
}

#[test]
fn a_linked_worktree_has_a_head_of_its_own() {
    let project = Project::new("");
    project.sh("git commit -q --allow-empty -m first; git worktree add -q side");
    let (main, side) = (project.repository("f"), project.repository("side/f"));
    let stamps = (main.stamp(), side.stamp());
    project.sh("cd side; git commit -q --allow-empty -m second");
    assert_eq!((main.stamp() == stamps.0, side.stamp() == stamps.1), (true, false));
    assert_eq!((side.top(), side.branch().as_deref()), (&*project.0.path().join("side"), Some("side")));
    project.sh("cd side; git switch -q --detach");
    assert_eq!(side.branch().as_deref(), Some(commit_of(&*side).short()));
}

#[test]
fn files_come_as_a_checkout_has_them_however_many_are_asked_for() {
    let project = Project::new("");
    project.sh(
        r"git config filter.shout.smudge 'sed s/$/!/'; printf '*.bat eol=crlf\n*.up filter=shout\n' > .gitattributes
        mkdir d; echo a > a.bat; echo b > b.up; echo c > 'd/[c]*'; echo e > e; chmod +x e; seq 99 > big; : > empty
        ln -s e link; git add -A; git commit -qm first",
    );
    let repository = project.repository("");
    let expected = [
        ("a.bat", file("a\r\n")),
        ("b.up", file("b!\n")),
        ("d/[c]*", file("c\n")),
        ("empty", file("")),
        ("e", Committed::File { bytes: b"e\n".into(), executable: true }),
        ("big", Committed::TooLarge),
        ("link", Committed::Link(b"e".into())),
        ("d/none", Committed::Absent),
    ];
    let commit = commit_of(&*repository);
    for count in [1, expected.len()] {
        for some in expected.chunks(count) {
            let (paths, files): (Vec<_>, Vec<_>) =
                some.iter().map(|(path, file)| (Path::new(path), file.clone())).unzip();
            assert_eq!(repository.files(&commit, &paths, 100).unwrap(), files);
        }
    }
    assert!(repository.files(&CommitId("1".repeat(40)), &[Path::new("e")], 100).is_err());
}

#[test]
fn an_unfinished_rebase_is_named_with_its_autostash() {
    let project = Project::new("");
    project.sh("echo a > f; echo a > g; git add .; git commit -qm a; git branch other; echo b > f; git commit -qam b
        git switch -q other; echo c > f; git commit -qam c");
    let repository = project.repository("");
    assert_eq!(repository.operation(), None);
    project.sh("git merge main || true");
    assert_eq!(repository.operation(), Some(Operation::Merge));
    project.sh("git merge --abort; echo mine > g; git rebase --autostash main || true");
    assert_eq!(repository.operation(), Some(Operation::Autostash));
}
