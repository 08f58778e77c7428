//! Committing and running one agent's work, in a checkout that holds another's too.

use std::process::Command;

use fastrand::Rng;
use readledger_client::{Agent, Edit};

use crate::report::{Figure, Report, Target};
use crate::rig::{Daemon, Tree, granted, process};
use crate::source::{self, Source};
use crate::timing::{median, timed};

const FILES: usize = 5_000;
const LINES: usize = 100;
const CHANGED: usize = 10;
const ROUNDS: usize = 10;
const PACKAGES: usize = 1_000;
const FILES_IN_A_PACKAGE: usize = 30;
const AGENTS: usize = 16;

pub fn run(report: &mut Report) {
    commit_and_run(report);
    with_dependencies(report);
    pull(report);
}

fn project() -> Tree {
    let tree = Tree::new();
    tree.save(".gitignore", "node_modules/\n");
    tree.fill(FILES, LINES);
    tree.commit();
    for setting in [["user.name", "bench"], ["user.email", "bench@localhost"], ["gc.auto", "0"]] {
        process::output(tree.git(&["config"]).args(setting));
    }
    tree
}

fn commit_and_run(report: &mut Report) {
    let tree = project();
    let daemon = Daemon::start(&tree);
    let (ann, bob) = (daemon.agent("ann"), daemon.agent("bob"));
    let mut sources: Vec<_> = (0..CHANGED).map(|n| Source::new(n, LINES)).collect();
    // Returns the new line of the first file.
    let mut revise = |agent: &Agent, line: usize| {
        for (n, source) in sources.iter_mut().enumerate() {
            let change = source.revise(line);
            granted(agent.edit(Edit::new().replace(source::path(n), change.old, change.new)));
        }
        sources[0].line(line)
    };
    let theirs = revise(&bob, LINES - 5);
    let first = source::path(0);

    let (mut diffs, mut runs, mut commits, mut rng) = (Vec::new(), Vec::new(), Vec::new(), Rng::with_seed(1));
    for _ in 0..=ROUNDS {
        let ours = revise(&ann, rng.usize(..5) * 10 + 5);
        let is_hers_alone = |text: &str| text.contains(&ours) && !text.contains(&theirs);
        let (patch, time) = timed(|| process::output(&mut daemon.command(&["diff", "--agent", "ann"])));
        assert!(is_hers_alone(&patch), "{patch}");
        diffs.push(time);
        let (text, time) =
            timed(|| process::output(&mut daemon.command(&["run", "--agent", "ann", "--", "cat", &first])));
        assert!(is_hers_alone(&text), "{text}");
        runs.push(time);
        commits.push(timed(|| process::output(&mut daemon.command(&["commit", "--agent", "ann", "-m", "Revise"]))).1);
        assert!(is_hers_alone(&process::output(&mut tree.git(&["show", &format!("HEAD:{first}")]))));
    }
    let plain_commit = |round: usize| {
        revise(&ann, 5 + round % 3);
        timed(|| process::output(&mut tree.git(&["commit", "-qam", "Revise"]))).1
    };
    let floor = median((0..ROUNDS).map(plain_commit).collect());
    let copy = tree.home.join("worktree");
    let worktree = timed(|| process::output(tree.git(&["worktree", "add", "-q", "--detach"]).arg(&copy))).1;

    report
        .row("`diff` of one agent's lines in 10 of 5,000 files", median(diffs))
        .target(Target::AtMost(Figure::millis(30)));
    report.row("`commit` of them", median(commits)).beside("`git commit -a`", Some(floor)).target(Target::Within(2.0));
    report.row("`run`, the first time, 5,000 files", runs.remove(0)).beside("`git worktree add`", Some(worktree));
    report.row("`run` again, after changes to 10 of them", median(runs)).target(Target::AtMost(Figure::millis(100)));
}

/// Has an agent change one line of a file that nobody has changed yet.
fn touch(agent: &Agent, file: usize) {
    let change = Source::new(file, LINES).revise(5);
    granted(agent.edit(Edit::new().replace(source::path(file), change.old, change.new)));
}

fn with_dependencies(report: &mut Report) {
    let tree = project();
    for n in 0..PACKAGES * FILES_IN_A_PACKAGE {
        tree.save(&format!("node_modules/p{}/lib/{n}.js", n / FILES_IN_A_PACKAGE), &Source::new(n, 30).text());
    }
    let daemon = Daemon::start(&tree);
    let ann = daemon.agent("ann");
    let run = |file: usize| {
        touch(&ann, file);
        tree.flush();
        let mut command = daemon.command(&["run", "--agent", "ann", "--", "test", "-s", "node_modules/p0/lib/0.js"]);
        timed(|| process::output(&mut command)).1
    };
    let (first, again) = (run(0), median((1..=ROUNDS).map(run).collect()));
    let copy = tree.home.join("worktree");
    let by_hand = timed(|| {
        process::output(tree.git(&["worktree", "add", "-q", "--detach"]).arg(&copy));
        process::output(tree.command("cp").args(["-a", "node_modules"]).arg(&copy))
    });
    report
        .row("`run`, the first time, with a `node_modules` of 30,000 files", first)
        .beside("`git worktree add` and `cp -a`", Some(by_hand.1))
        .target(Target::Within(1.0));
    report.row("`run` again, with it", again).target(Target::AtMost(Figure::millis(300)));
}

/// Each round brings one commit in, under one local commit and the work of all agents.
fn pull(report: &mut Report) {
    let tree = project();
    let remote = tree.home.join("remote");
    process::output(tree.git(&["clone", "-q", "-c", "user.name=u", "-c", "user.email=u@localhost", "."]).arg(&remote));
    process::output(tree.git(&["remote", "add", "-f", "origin"]).arg(&remote));
    process::output(&mut tree.git(&["branch", "-q", "--set-upstream-to=origin/main"]));
    let daemon = Daemon::start(&tree);
    touch(&daemon.agent("early"), AGENTS);
    process::output(&mut daemon.command(&["commit", "--agent", "early", "-m", "Early"]));
    (0..AGENTS).for_each(|n| touch(&daemon.agent(n), n));

    let round = |file: usize, mut command: Command| {
        let mut theirs = Source::new(file % AGENTS, LINES);
        let (change, path) = (theirs.revise(55 + file / AGENTS * 10), remote.join(source::path(file % AGENTS)));
        std::fs::write(&path, std::fs::read_to_string(&path).unwrap().replace(&change.old, &change.new)).unwrap();
        process::output(tree.git(&["-C"]).arg(&remote).args(["commit", "-qam", "Theirs"]));
        let time = timed(|| process::output(&mut command)).1;
        assert!(tree.text(&source::path(file % AGENTS)).contains(&change.new));
        time
    };
    let ours = median((0..ROUNDS).map(|n| round(n, daemon.command(&["pull"]))).collect());
    let plain = (ROUNDS..2 * ROUNDS).map(|n| round(n, tree.git(&["pull", "-q", "--rebase", "--autostash"])));
    report
        .row("`pull` under the work of 16 agents, 5,000 files", ours)
        .beside("`git pull --rebase --autostash`", Some(median(plain.collect())))
        .target(Target::Within(2.0));
}
