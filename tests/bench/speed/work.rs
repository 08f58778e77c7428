//! Committing and running one agent's work, in a checkout that holds another's too.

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

pub fn run(report: &mut Report) {
    let tree = Tree::new();
    tree.fill(FILES, LINES);
    tree.commit();
    for setting in [["user.name", "bench"], ["user.email", "bench@localhost"], ["gc.auto", "0"]] {
        process::output(tree.git(&["config"]).args(setting));
    }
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
