//! One file that keeps being moved, while all write lines in it that begin with their names, and git goes on under it.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::shell::{bash, status};
use super::{Talk, git, repository};
use crate::rig::{Rig, numbered};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const PATHS: [&str; 3] = ["f", "g", "in/h"];
const PULLS: [&str; 3] = [
    "readledger pull",
    "git add -A; git pull -q --rebase --autostash; git reset -q",
    "git add -A; git stash -q; readledger status; git pull -q --rebase; [ -z \"$(git stash list)\" ] || git stash pop -q; git reset -q",
];
const STEPS: usize = 30;

fn lines_of(who: &str, text: &str) -> Vec<String> {
    text.lines().filter(|line| line.starts_with(&format!("{who} "))).map(str::to_owned).collect()
}

/// A command that adds a line of an author's, or replaces one.
fn write_line(who: &str, path: &str, step: usize, rng: &mut Rng) -> String {
    match rng.bool() {
        true => format!("perl -pi -e 's/^\\[{who}]$/$&\\n{who} t{step}/' {path}"),
        false => format!("perl -0pi -e 's/^{who} .*/{who} t{step}/m' {path}"),
    }
}

struct Wandering<'a> {
    rig: &'a Rig,
    talks: [Talk<'a>; 3],
    path: &'static str,
}

impl Wandering<'_> {
    fn person(&self, script: &str) {
        println!("$ {script}");
        bash(self.rig, &format!("set -e; {script}; readledger status")).exits(0);
    }

    /// The command may be held once, and the daemon may be asked something before it hears of the end.
    fn agent(&self, agent: usize, script: &str, rng: &mut Rng) {
        let (talk, is_asked) = (&self.talks[agent], rng.bool());
        println!("{}$ {script} # {is_asked}", AGENTS[agent]);
        let ask = || drop(is_asked.then(|| self.rig.cli(&["status"]).exits(0)));
        talk.run_while(script, ask).or_else(|_| talk.run_while(script, ask)).unwrap();
    }

    /// The file at HEAD, and its path there.
    fn committed(&self) -> (String, String) {
        let path = git(self.rig, &["ls-tree", "-r", "--name-only", "HEAD"]).trim().to_owned();
        (self.rig.prints(&format!("git show HEAD:{path}")), path)
    }

    /// Says whether there was anything to commit. The others wait for Ann's move.
    fn commit(&self, agent: usize) -> bool {
        let (who, (before, path), disk) = (AGENTS[agent], self.committed(), self.rig.text(self.path));
        let is_moved = path != self.path;
        if if is_moved { who != "ann" } else { lines_of(who, &before) == lines_of(who, &disk) } {
            return false;
        }
        println!("{who}$ readledger commit");
        self.talks[agent].order("commit -m Change");
        let (after, path) = self.committed();
        assert_eq!(path, self.path);
        for author in AGENTS.into_iter().chain(["me", "up"]) {
            assert_eq!(lines_of(author, &after), lines_of(author, if author == who { &disk } else { &before }));
        }
        true
    }

    fn move_file(&mut self, agent: usize, rng: &mut Rng) {
        let to = rng.choice(PATHS).unwrap();
        let from = std::mem::replace(&mut self.path, to);
        let ways = [
            format!("mv {from} {to}"),
            format!("mv {from} t; mv t {to}"),
            format!("mv {from} a; readledger status >&2; mv a {to}"),
            format!("cp {from} {to} && rm {from}"),
            format!("mv {from} {to}; echo see {to} > {from}"),
        ];
        if from != to {
            self.agent(agent, &format!("mkdir -p in; {}", rng.choice(ways).unwrap()), rng);
            self.agent(agent, &format!("rm -f {from}"), rng);
        }
    }

    fn pull(&self, step: usize, rng: &mut Rng) {
        let (line, pull) = (write_line("up", "f", step, rng), rng.choice(PULLS).unwrap());
        self.person(&format!("(cd ../theirs; {line}; git commit -qam Up); {pull}"));
        assert_eq!(lines_of("up", &self.rig.text(self.path)), lines_of("up", &self.rig.text("../theirs/f")));
    }

    /// The name that `blame` has for each author of an uncommitted line.
    fn blame(&self) -> BTreeSet<(String, String)> {
        let (committed, blamed) = (self.committed().0, self.rig.cli(&["blame", self.path, "--json"]).exits(0).json());
        let lines = blamed.as_array().unwrap().iter().map(|line| (line["text"].as_str().unwrap(), &line["by"]));
        let new = lines.filter(|(text, _)| !committed.lines().any(|old| old == *text));
        new.map(|(text, by)| (text.split(' ').next().unwrap().to_owned(), by["name"].as_str().unwrap_or("").to_owned()))
            .collect()
    }

    /// With several movers a commit may rest on anybody. If it goes through, it has just its agent's lines.
    fn try_to_commit(&self, agent: usize) -> bool {
        let (who, before, disk) = (AGENTS[agent], self.committed().0, self.rig.text(self.path));
        println!("{who}$ readledger commit");
        let commit = || self.talks[agent].attempt("readledger commit -m Change");
        // A mover is told once when an author rewrites a line that the move had taken along.
        let ran = Some(commit()).filter(|ran| !ran.stderr.contains("[held]")).unwrap_or_else(commit);
        if ["[rests_on]", "nothing to commit"].iter().any(|reason| ran.stderr.contains(reason)) {
            return false;
        }
        ran.exits(0);
        for author in AGENTS.into_iter().chain(["me", "up"]) {
            let wanted = lines_of(author, if author == who { &disk } else { &before });
            assert_eq!(lines_of(author, &self.committed().0), wanted);
        }
        true
    }

    fn take_step(&mut self, step: usize, rng: &mut Rng) {
        let (agent, disk) = (rng.usize(..AGENTS.len()), self.rig.text(self.path));
        let has_work =
            self.committed().1 != self.path || lines_of("bob", &self.committed().0) != lines_of("bob", &disk);
        match rng.u8(..19) {
            0..4 => self.move_file(0, rng),
            4 | 5 => _ = self.commit(agent),
            6 if self.commit(agent) => self.person("git reset -q HEAD~"),
            7 if has_work => self.person("git reset -q --hard; git clean -qfd; readledger reapply"),
            8 if has_work => self.person("git stash -qu; readledger status; git stash pop -q; git reset -q"),
            9 => self.person("readledger stop"),
            10..13 => return self.pull(step, rng),
            13 => return self.person(&write_line("me", self.path, step, rng)),
            14 => {
                let (path, line) = (self.path, write_line("me", self.path, step, rng));
                return self
                    .person(&format!("mv {path} {path}~; readledger status; cp {path}~ {path}; {line}; rm {path}~"));
            }
            _ => return self.agent(agent, &write_line(AGENTS[agent], self.path, step, rng), rng),
        }
        assert_eq!(self.rig.text(self.path), disk);
    }
}

fn repository_with_upstream() -> Rig {
    let sections = AGENTS.iter().chain(&["me", "up"]).map(|who| format!("[{who}]\n{who} zero\n\nfixed {who}\n"));
    let rig = repository(&[("f", &(numbered(40) + &String::from_iter(sections)))]);
    rig.shell(
        "git clone -q -c user.name=t -c user.email=t@invalid . ../theirs
         git remote add origin ../theirs; git fetch -q; git branch -qu origin/$(git branch --show-current)
         mkdir -p .git/info; echo '*~' >> .git/info/exclude",
    );
    rig
}

/// Ann is the only mover.
fn wander(seed: u64) {
    println!("seed {seed}");
    let rig = repository_with_upstream();
    let (talks, mut rng) = (AGENTS.map(|name| Talk::new(&rig, name)), Rng::with_seed(seed));
    let mut wandering = Wandering { rig: &rig, talks, path: "f" };
    (0..STEPS).for_each(|step| wandering.take_step(step, &mut rng));
    (0..AGENTS.len()).for_each(|agent| _ = wandering.commit(agent));
    let is_mine_alone = lines_of("me", &wandering.committed().0) == lines_of("me", &rig.text(wandering.path));
    assert_eq!(status(&rig).is_empty(), is_mine_alone);
}

#[test]
fn lines_keep_their_authors_wherever_their_file_goes() {
    super::lives::seeds().for_each(wander);
}

fn relay(seed: u64) {
    println!("seed {seed}");
    let rig = repository_with_upstream();
    let (talks, rng) = (AGENTS.map(|name| Talk::new(&rig, name)), &mut Rng::with_seed(seed));
    let mut wandering = Wandering { rig: &rig, talks, path: "f" };
    (0..AGENTS.len()).for_each(|agent| wandering.agent(agent, &write_line(AGENTS[agent], "f", 0, rng), rng));
    let mut names = wandering.blame();
    let with: String = names.iter().map(|(_, name)| format!(" --with {name}")).collect();
    names.insert(("me".to_owned(), String::new()));
    for step in 1..STEPS / 2 {
        let (agent, path) = (rng.usize(..AGENTS.len()), wandering.path);
        match rng.u8(..14) {
            0..4 => wandering.move_file(agent, rng),
            4..7 => {
                if wandering.try_to_commit(agent) && rng.bool() {
                    wandering.person("git reset -q HEAD~");
                }
            }
            7 => wandering.person(&write_line("me", path, step, rng)),
            8 => wandering
                .person("git stash -qu; readledger status; git stash pop -q || true; git reset -q; readledger stop"),
            12.. => wandering.pull(step, rng),
            9..12 => wandering.agent(agent, &write_line(AGENTS[agent], path, step, rng), rng),
        }
        assert!(wandering.blame().is_subset(&names), "{:?}", wandering.blame());
    }
    wandering.agent(0, &write_line("ann", wandering.path, STEPS, rng), rng);
    wandering.talks[0].order(&format!("commit -m Change --include .{with}"));
    assert_eq!(status(&rig), "");
}

#[test]
fn lines_keep_their_authors_whoever_moves_their_file() {
    super::lives::seeds().for_each(relay);
}
