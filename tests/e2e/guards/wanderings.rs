//! One file that Ann keeps moving, while all write lines in it that begin with their names, and git goes on under it.

use fastrand::Rng;

use super::shell::{bash, status};
use super::{Talk, git, repository};
use crate::rig::{Rig, numbered};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const PATHS: [&str; 3] = ["f", "g", "in/h"];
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

    fn take_step(&mut self, step: usize, rng: &mut Rng) {
        let (agent, disk) = (rng.usize(..AGENTS.len()), self.rig.text(self.path));
        let has_work =
            self.committed().1 != self.path || lines_of("bob", &self.committed().0) != lines_of("bob", &disk);
        match rng.u8(..18) {
            0..4 => {
                let to = rng.choice(PATHS).filter(|to| *to != self.path).unwrap_or(self.path);
                let script = format!("mkdir -p in; mv {} {to}", std::mem::replace(&mut self.path, to));
                println!("ann$ {script}");
                self.talks[0].attempt(&script);
            }
            4 | 5 => _ = self.commit(agent),
            6 if self.commit(agent) => self.person("git reset -q HEAD~"),
            7 if has_work => self.person("git reset -q --hard; git clean -qfd; readledger reapply"),
            8 if has_work => self.person("git stash -qu; readledger status; git stash pop -q; git reset -q"),
            9 => self.person("readledger stop"),
            10..13 => {
                let line = write_line("up", "f", step, rng);
                self.person(&format!("(cd ../theirs; {line}; git commit -qam Up); readledger pull"));
                assert_eq!(lines_of("up", &self.rig.text(self.path)), lines_of("up", &self.rig.text("../theirs/f")));
                return;
            }
            13 => return self.person(&write_line("me", self.path, step, rng)),
            _ => {
                let script = write_line(AGENTS[agent], self.path, step, rng);
                println!("{}$ {script}", AGENTS[agent]);
                return drop(self.talks[agent].run(&script));
            }
        }
        assert_eq!(self.rig.text(self.path), disk);
    }
}

fn wander(seed: u64) {
    println!("seed {seed}");
    let sections = AGENTS.iter().chain(&["me", "up"]).map(|who| format!("[{who}]\n{who} zero\n\nfixed {who}\n"));
    let rig = repository(&[("f", &(numbered(40) + &String::from_iter(sections)))]);
    rig.shell(
        "git clone -q -c user.name=t -c user.email=t@invalid . ../theirs
         git remote add origin ../theirs; git fetch -q; git branch -qu origin/$(git branch --show-current)",
    );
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
