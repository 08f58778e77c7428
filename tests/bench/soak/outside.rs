//! The person at the keyboard: rustfmt, git and readledger, one command at a time.

use std::io::Write;
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::work::{Onto, UPSTREAM};
use super::{AGENTS, Count, FILES, Tally, work};
use crate::rig::rustfmt::rustfmt;
use crate::rig::{Daemon, Tree, process};
use crate::source;

pub const BRANCHES: [&str; 2] = ["main", "other"];

pub struct Outside<'a> {
    daemon: &'a Daemon<'a>,
    tree: &'a Tree,
    tally: &'a Tally,
    branch: usize,
    rng: Rng,
}

impl<'a> Outside<'a> {
    pub fn new(daemon: &'a Daemon<'a>, tally: &'a Tally) -> Self {
        let tree = daemon.tree;
        process::output(&mut tree.git(&["config", "user.name", "bench"]));
        process::output(&mut tree.git(&["config", "user.email", "bench@localhost"]));
        tree.commit();
        process::output(&mut tree.git(&["branch", BRANCHES[1]]));
        Self { daemon, tree, tally, branch: 0, rng: Rng::with_seed(2) }
    }

    pub fn work_until(&mut self, end: Instant) {
        while Instant::now() < end {
            // git is rare enough that many edits live through several rounds.
            match self.rng.u8(..40) {
                0 => self.stash(),
                1 => self.checkout(),
                2 => work::reapply(self.daemon, self.tally),
                3..6 => self.commit(Onto::Head),
                6 => self.commit(Onto::Amend),
                7 => self.commit(Onto::Branch(self.tally.get(Count::Branches))),
                8 => self.pull(),
                _ => self.format(),
            }
            self.pause();
        }
    }

    fn commit(&mut self, onto: Onto) {
        work::commit(self.daemon, self.rng.usize(..AGENTS), onto, self.tally);
    }

    /// Somebody elsewhere changes the first line of a file, in which the agents have work.
    fn pull(&mut self) {
        let path = source::path(self.rng.usize(..FILES));
        let committed = process::output(&mut self.tree.git(&["show", &format!("HEAD:{path}")]));
        let rest = committed
            .split_once('\n')
            .filter(|(first, _)| first.starts_with(UPSTREAM))
            .map_or(&*committed, |(_, rest)| rest);
        let text = format!("{UPSTREAM}{}\n{rest}", self.rng.u32(..));
        let stream = format!(
            "commit refs/heads/upstream\ncommitter bench <bench@localhost> 0 +0000\ndata 8\nUpstream\nfrom HEAD^0\n\
             M 100644 inline {path}\ndata {}\n{text}\n",
            text.len()
        );
        let mut import = self.tree.git(&["fast-import", "--force", "--quiet"]).stdin(Stdio::piped()).spawn().unwrap();
        import.stdin.take().unwrap().write_all(stream.as_bytes()).unwrap();
        assert!(import.wait().unwrap().success());
        let ran = self.daemon.command(&["pull", ".", "upstream"]).output().unwrap();
        eprint!("{}", String::from_utf8_lossy(&ran.stderr));
        self.tally.add(if ran.status.success() { Count::Pulls } else { Count::Failed });
    }

    fn pause(&mut self) {
        thread::sleep(Duration::from_millis(self.rng.u64(..200)));
    }

    /// At the narrow width, each statement takes several lines.
    fn format(&mut self) {
        let files = self.rng.choose_multiple(0..FILES, 3).into_iter().map(|n| self.tree.root.join(source::path(n)));
        process::output(rustfmt(if self.rng.bool() { 44 } else { 100 }).args(files));
        self.tally.add(Count::Formats);
    }

    fn stash(&mut self) {
        if self.git(&["stash"]) {
            self.tally.add(Count::Stashes);
            // This fails when an agent has edited in between, and the stashed edits are then gone until a reapply.
            self.git(&["stash", "pop"]);
            self.git(&["stash", "clear"]);
        }
    }

    fn checkout(&mut self) {
        self.git(&["commit", "-am", "Save the work"]);
        if self.git(&["checkout", "--force", BRANCHES[1 - self.branch]]) {
            self.branch = 1 - self.branch;
            self.tally.add(Count::Checkouts);
        }
    }

    /// Whether it succeeded. git gives up when files change under it.
    fn git(&self, arguments: &[&str]) -> bool {
        self.tree.git(arguments).output().unwrap().status.success()
    }
}
