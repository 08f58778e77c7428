//! Seeded lives of files under real shells and real git. Each author keeps to a folder of its own and to its own lines
//! of one shared file, so the files alone say what each commit, revert and reapply must give.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use fastrand::Rng;

use super::shell::bash;
use super::{Talk, git, repository};
use crate::rig::Rig;

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const PERSON: &str = "me";
const UPSTREAM: &str = "up";
const STEPS: usize = 36;
const LINK: &str = "120000";

/// Each path with git's mode for it, and its content.
type Tree = BTreeMap<String, (String, String)>;

fn on_disk(root: &Path, folder: &Path) -> Tree {
    let mut tree = Tree::new();
    for entry in fs::read_dir(folder).unwrap().flatten().filter(|entry| entry.file_name() != ".git") {
        let (path, about) = (entry.path(), entry.metadata().unwrap());
        let (mode, content) = match about.permissions().mode() & 0o100 {
            _ if about.is_dir() => {
                tree.extend(on_disk(root, &path));
                continue;
            }
            _ if about.is_symlink() => (LINK, fs::read_link(&path).unwrap().display().to_string()),
            0 => ("100644", fs::read_to_string(&path).unwrap()),
            _ => ("100755", fs::read_to_string(&path).unwrap()),
        };
        tree.insert(path.strip_prefix(root).unwrap().display().to_string(), (mode.to_owned(), content));
    }
    tree
}

/// `base` with an author's part of `other`.
fn mix(base: &Tree, other: &Tree, who: &str) -> Tree {
    let is_own = |path: &str| path.starts_with(&format!("{who}/"));
    let mut tree: Tree = base.clone().into_iter().filter(|(path, _)| !is_own(path)).collect();
    tree.extend(other.clone().into_iter().filter(|(path, _)| is_own(path)));
    let lines = |tree: &Tree| Vec::from_iter(tree["shared"].1.split_inclusive('\n').map(str::to_owned));
    let is_theirs = |line: &String| line.starts_with(&format!("{who} "));
    let own: String = lines(other).into_iter().filter(is_theirs).collect();
    let rest: String = lines(base).into_iter().filter(|line| !is_theirs(line)).collect();
    tree.get_mut("shared").unwrap().1 = rest.replace(&format!("[{who}]\n"), &format!("[{who}]\n{own}"));
    tree
}

#[track_caller]
fn assert_same(mut got: Tree, mut wanted: Tree) {
    got.retain(|path, file| wanted.get(path) != Some(file) || wanted.remove(path).is_none());
    assert_eq!(got, wanted);
}

struct Life<'a> {
    rig: &'a Rig,
    talks: [Talk<'a>; 3],
    rng: Rng,
    step: usize,
}

impl Life<'_> {
    fn disk(&self) -> Tree {
        on_disk(&self.rig.root, &self.rig.root)
    }

    fn at(&self, commit: &str) -> Tree {
        let file = |line: &str| {
            let [mode, _, blob, path] = Vec::from_iter(line.split_whitespace())[..] else { panic!("{line}") };
            let content = self.rig.program("git").args(["cat-file", "blob", blob]).output().unwrap().stdout;
            (path.to_owned(), (mode.to_owned(), String::from_utf8(content).unwrap()))
        };
        git(self.rig, &["ls-tree", "-r", commit]).lines().map(file).collect()
    }

    /// Runs scripts as a person would, with a look by the daemon after some and at the end.
    fn person(&mut self, scripts: &[&str]) {
        for (n, script) in scripts.iter().enumerate() {
            println!("$ {script}");
            bash(self.rig, script).exits(0);
            if n + 1 == scripts.len() || self.rng.bool() {
                self.rig.cli(&["status"]).exits(0);
            }
        }
    }

    fn order(&self, agent: usize, words: &str) {
        println!("{}$ readledger {words}", AGENTS[agent]);
        self.talks[agent].order(words);
    }

    /// A command that changes something of an author's.
    fn change(&mut self, who: &str) -> String {
        let (tag, disk) = (format!("t{}", self.step), self.disk());
        let reused = format!("{who}/f{}", self.rng.u8(..5));
        let new = if disk.contains_key(&reused) { format!("{who}/{tag}") } else { reused };
        let mut scripts = vec![
            format!("cat > {new} <<'END'\nnew {tag}\nsecond {tag}\nEND"),
            format!("printf 'b\\0{tag}' > {new}"),
            format!("touch {new}"),
            format!("ln -s {tag} {new}"),
            format!("perl -pi -e 's/^\\[{who}]$/$&\\n{who} {tag}/' shared"),
            format!("perl -0pi -e 's/^{who} .*/{who} {tag}/m' shared"),
        ];
        let own = Vec::from_iter(disk.iter().filter(|(path, _)| path.starts_with(&format!("{who}/"))));
        if let Some((old, (mode, content))) = self.rng.choice(own) {
            // At this pace, a new file that a person removes cannot be told from one that the next wipe has taken.
            if who != PERSON || self.at("HEAD").contains_key(old) {
                scripts.extend([format!("rm {old}"), format!("mv {old} {new}")]);
            }
            if mode != LINK {
                let sign = if mode == "100755" { '-' } else { '+' };
                scripts.extend([format!("chmod {sign}x {old}"), format!("cp {old} {new}"), format!(": > {old}")]);
                scripts.push(format!("echo over {tag} > {old}"));
            }
            if mode != LINK && !content.contains('\0') {
                scripts.extend([format!("echo more {tag} >> {old}"), format!("perl -pi -e 's/$/ {tag}/' {old}")]);
            }
        }
        format!("mkdir -p {who} && {}", self.rng.choice(scripts).unwrap())
    }

    fn commit(&self, agent: usize) {
        let (head, disk) = (self.at("HEAD"), self.disk());
        let wanted = mix(&head, &disk, AGENTS[agent]);
        if wanted != head {
            self.order(agent, "commit -m Change");
        }
        assert_same(self.at("HEAD"), wanted);
        assert_same(self.disk(), disk);
    }

    fn take_step(&mut self) {
        let (agent, head, disk) = (self.rng.usize(..AGENTS.len()), self.at("HEAD"), self.disk());
        let who = AGENTS[agent];
        let has_work = mix(&head, &disk, who) != head;
        match self.rng.u8(..26) {
            0 | 1 => return self.commit(agent),
            2 if has_work => {
                self.order(agent, "revert");
                return assert_same(self.disk(), mix(&disk, &head, who));
            }
            3 if has_work => {
                self.commit(agent);
                self.person(&["git reset -q HEAD~"]);
            }
            4 | 5 if has_work => self.person(&["git reset -q --hard; git clean -qfd", "readledger reapply"]),
            6 if has_work => self.person(&["git stash -qu", "git stash pop -q; git reset -q"]),
            7 if has_work => self.person(&[
                "git stash -qu",
                "git switch -qd first",
                "git switch -q -",
                "git stash pop -q; git reset -q",
            ]),
            8 => self.person(&["readledger stop"]),
            9 => {
                let line = format!("perl -pi -e 's/^\\[{UPSTREAM}]$/$&\\n{UPSTREAM} t{}/' shared", self.step);
                self.person(&[&format!("cd ../theirs && {line} && git commit -qam Up"), "readledger pull"]);
                let theirs = self.at("@{upstream}");
                assert_same(self.at("HEAD"), mix(&head, &theirs, UPSTREAM));
                return assert_same(self.disk(), mix(&disk, &theirs, UPSTREAM));
            }
            10..13 => {
                let script = self.change(PERSON);
                return self.person(&[&script]);
            }
            _ => {
                let script = self.change(who);
                println!("{who}$ {script}");
                let told = self.talks[agent].run(&script);
                return assert!(!told.contains("[offered]"), "{told}");
            }
        }
        assert_same(self.disk(), disk);
    }
}

fn live(seed: u64) {
    println!("seed {seed}");
    let authors = [&AGENTS[..], &[PERSON, UPSTREAM]].concat();
    let shared = authors.iter().map(|who| format!("[{who}]\n{who} zero\n\nfixed {who}\nmore {who}\n")).collect();
    let own = |who| (0..3).map(move |n| (format!("{who}/f{n}"), format!("{who} file {n}\nends {who} {n}\n")));
    let files = Vec::from_iter(authors.iter().flat_map(own).chain([("shared".to_owned(), shared)]));
    let rig = repository(&Vec::from_iter(files.iter().map(|(path, text)| (path.as_str(), text.as_str()))));
    rig.shell(
        "git tag first; git clone -q -c user.name=t -c user.email=t@invalid . ../theirs
         git remote add origin ../theirs; git fetch -q; git branch -qu origin/$(git branch --show-current)",
    );
    let mut life =
        Life { rig: &rig, talks: AGENTS.map(|name| Talk::new(&rig, name)), rng: Rng::with_seed(seed), step: 0 };
    life.talks.iter().for_each(|talk| drop(talk.run("true")));
    for step in 0..STEPS {
        life.step = step;
        life.take_step();
    }
    (0..AGENTS.len()).for_each(|agent| life.commit(agent));
}

/// `LIFE_SEEDS`, such as `100..200`, asks for others.
pub(super) fn seeds() -> Range<u64> {
    let seeds = std::env::var("LIFE_SEEDS").unwrap_or("0..3".to_owned());
    let (first, end) = seeds.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn each_file_keeps_its_author_whatever_becomes_of_it() {
    seeds().for_each(live);
}
