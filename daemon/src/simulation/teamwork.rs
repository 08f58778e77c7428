//! One run in a git checkout, which judges that an agent's work stays its own through commits, wipes and crashes.
//!
//! No text of a line is ever written twice, so the files alone say who wrote each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use readledger_proto::notice::{Author, Notice};
use readledger_proto::refusal::Code;
use readledger_proto::request::Changes;
use readledger_proto::work::{Blame, Export, Reapply};

use super::Texts;
use super::judge::has_line;
use super::process::{Process, ROOMY};
use super::record::{Record, Story};
use super::requests::{read, replace, scope};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const NAMES: [&str; 3] = ["a.txt", "b.txt", "d/c.txt"];

pub struct Teamwork {
    rng: Rng,
    process: Process,
    serial: u32,
    /// The agent that wrote each line, by its text.
    authors: BTreeMap<String, &'static str>,
    /// The agents and files that have had an edit since all was last committed.
    edited: BTreeSet<(&'static str, &'static str)>,
    record: Record,
}

impl Story for Teamwork {
    fn new(seed: u64) -> Self {
        let (authors, edited, record) = Default::default();
        let mut this =
            Self { rng: Rng::with_seed(seed), process: Process::start(ROOMY), serial: 0, authors, edited, record };
        this.process.world.machine().is_watcher_late = seed % 3 == 2;
        for name in NAMES {
            let text = (0..20).map(|_| this.new_line() + "\n").collect();
            this.process.world.machine().save(name, text);
        }
        this.commit_all();
        this
    }

    fn step(&mut self) {
        let (agent, name) = (self.rng.choice(AGENTS).unwrap(), self.rng.choice(NAMES).unwrap());
        self.process.world.machine().pass(Duration::from_millis(self.rng.u64(..50)));
        match self.rng.u8(..100) {
            0..45 => self.edit(agent, name),
            45..52 => self.change_outside(name),
            52..64 => self.blame(name),
            64..74 => self.commit_work_of(agent),
            74..77 => self.commit_all(),
            77..82 => self.wipe_and_reapply(),
            _ => self.mishap(),
        }
    }

    fn finish(&mut self) {
        self.wipe_and_reapply();
        for name in NAMES {
            self.blame(name);
        }
    }

    fn record(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Teamwork {
    fn files(&self) -> Texts {
        self.process.world.machine().texts()
    }

    fn head(&self) -> Texts {
        self.process.world.commits.latest().unwrap()
    }

    fn new_line(&mut self) -> String {
        self.serial += 1;
        format!("k{0:04} = {0:04}", self.serial)
    }

    /// The lines of a text that agents wrote and HEAD lacks, each with its author.
    fn work_in(&self, name: &str, text: &str) -> Vec<(String, &'static str)> {
        let head = self.head();
        let new = text.lines().filter(|line| !has_line(&head, name, line));
        new.filter_map(|line| Some((line.to_owned(), *self.authors.get(line)?))).collect()
    }

    fn edit(&mut self, agent: &'static str, name: &'static str) {
        let old = self.rng.choice(self.files()[name].lines().map(str::to_owned).collect::<Vec<_>>()).unwrap();
        let line = self.new_line();
        let new = if self.rng.u8(..4) == 0 { format!("{old}\n{line}") } else { line.clone() };
        self.record.note("edit", (agent, name, &old, &new));
        let reading = self.process.ask(agent, read(name, None));
        let receipt = self.process.ask(agent, replace(name, &old, &new));
        reading.outcome.and(receipt.outcome).unwrap();
        self.authors.insert(line, agent);
        self.edited.insert((agent, name));
    }

    /// It leaves the agents' lines alone, so that only a wipe loses any.
    fn change_outside(&mut self, name: &str) {
        let (text, head) = (self.files()[name].clone(), self.head());
        let committed: Vec<&str> = text.lines().filter(|line| has_line(&head, name, line)).collect();
        let Some(old) = self.rng.choice(committed).filter(|old| !self.authors.contains_key(*old)) else { return };
        let new = self.new_line();
        self.record.note("outside change", (name, old, &new));
        self.process.world.machine().save(name, text.replace(old, &new));
    }

    fn mishap(&mut self) {
        let kind = self.rng.choice(["crash", "crash", "restart", "round", "round", "follow-up", "expiry"]).unwrap();
        self.record.note(kind, ());
        match kind {
            "crash" => self.process.crash(),
            "restart" => self.process.restart(),
            "round" => self.process.round(),
            "follow-up" => self.process.follow_up(),
            _ => {
                self.process.world.machine().pass(Duration::from_secs(self.rng.u64(1..=2) * 3600));
                self.process.round();
            }
        }
    }

    fn blame(&mut self, name: &str) {
        self.record.note("blame", name);
        let work: BTreeMap<_, _> = self.work_in(name, &self.files()[name]).into_iter().collect();
        for line in self.process.send(&Blame { scope: scope(&[name]) }).unwrap().0.unwrap().lines {
            let named = if let Some(Author::Agent(agent)) = &line.by { Some(agent.as_str()) } else { None };
            assert_eq!(named, work.get(&line.text).copied(), "the author of {:?} in {name}", line.text);
        }
    }

    fn commit_all(&mut self) {
        self.record.note("commit of all", ());
        self.process.world.commits.commit(self.files());
        self.edited.clear();
    }

    fn commit_work_of(&mut self, agent: &'static str) {
        let export = Export {
            scope: scope(&[]),
            agent: agent.to_owned(),
            with: Vec::new(),
            include: Vec::new(),
            for_commit: false,
        };
        let exported = match self.process.send(&export).unwrap().0 {
            Ok(exported) => exported,
            Err(refusal) => {
                assert!([Code::RESTS_ON, Code::UNKNOWN_AGENT].contains(&refusal.code), "{}", refusal.message);
                return self.record.note("refused commit", (agent, refusal.message));
            }
        };
        self.record.note("commit of work", agent);
        let (head, files) = (self.head(), self.files());
        let mut tree = head.clone();
        for file in exported.files {
            tree.insert(file.path.to_string(), String::from_utf8(file.bytes.unwrap()).unwrap());
        }
        for name in NAMES {
            for line in tree[name].lines().filter(|line| !has_line(&head, name, line)) {
                assert_eq!(self.authors.get(line), Some(&agent), "{line:?} in {name} went into the commit of {agent}");
            }
            for (line, _) in self.work_in(name, &files[name]).into_iter().filter(|(_, by)| *by == agent) {
                assert!(has_line(&tree, name, &line), "{line:?} in {name} was left out of the commit of {agent}");
            }
        }
        self.process.world.commits.commit(tree);
    }

    /// The files in which an agent hears that it has lost work.
    fn losses_of(&mut self, agent: &str) -> BTreeSet<String> {
        let notices = self.process.ask(agent, Changes).notices.into_iter();
        let lost = notices.filter_map(|notice| match notice {
            Notice::Changed(changed) if changed.overwritten => Some(changed.excerpt.path.to_string()),
            _ => None,
        });
        lost.collect()
    }

    fn wipe_and_reapply(&mut self) {
        let before = self.files();
        self.record.note("wipe", (&before, self.head()));
        for (name, text) in self.head() {
            self.process.world.machine().save(&name, text);
        }
        if self.rng.bool() {
            self.record.note("crash after a wipe", ());
            self.process.crash();
        }
        for agent in AGENTS {
            let told = self.losses_of(agent);
            for name in NAMES {
                let has_lost = self.work_in(name, &before[name]).iter().any(|(_, by)| *by == agent);
                assert!(told.contains(name) || !has_lost, "{agent} lost work in {name} silently");
                assert!(!told.contains(name) || self.edited.contains(&(agent, name)), "{agent} lost nothing in {name}");
            }
        }
        if self.rng.bool() {
            self.record.note("crash before a reapply", ());
            self.process.crash();
        }
        let done = self.process.send(&Reapply { scope: scope(&[]), dry_run: false }).unwrap().0.unwrap();
        let after = self.files();
        self.record.note("reapply", (&done.skipped, &after));
        for name in NAMES {
            assert_eq!(self.work_in(name, &after[name]), self.work_in(name, &before[name]), "the work in {name}");
        }
        for agent in AGENTS {
            assert_eq!(self.losses_of(agent), BTreeSet::new(), "{agent} heard of a loss after a reapply");
        }
    }
}
