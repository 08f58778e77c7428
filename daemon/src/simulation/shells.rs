//! One run in which agents write through shell commands that overlap or never close, while a person saves.
//!
//! No text of a line is ever written twice, so the files alone say who wrote each.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use readledger_proto::command::{Adopt, CloseCommand, Ending, OpenCommand};
use readledger_proto::guard::EndTurn;
use readledger_proto::notice::Author;
use readledger_proto::work::Blame;

use super::process::{Process, ROOMY};
use super::record::{Record, Story};
use super::requests::{read, replace, scope};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const NAMES: [&str; 6] = ["a.txt", "b.txt", "c.txt", "d/e.txt", "d/f.txt", "d/g.txt"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Sed,
    Append,
    /// The command's text does not name the file.
    Generator,
}

/// An open command, which puts one new line into one file.
struct Running {
    script: String,
    way: Way,
    name: &'static str,
    old: String,
    line: String,
    has_run: bool,
    /// Something else has touched its file, or could have.
    is_disturbed: bool,
}

pub struct Shells {
    rng: Rng,
    process: Process,
    serial: u32,
    running: BTreeMap<&'static str, Running>,
    /// The files of the commands that were left open, until their agents' turns end.
    abandoned: BTreeSet<(&'static str, &'static str)>,
    /// The agent that wrote each line, by its text.
    authors: BTreeMap<String, &'static str>,
    record: Record,
}

impl Story for Shells {
    fn new(seed: u64) -> Self {
        let (running, abandoned, authors, record) = Default::default();
        let (rng, process) = (Rng::with_seed(seed), Process::start(ROOMY));
        let mut this = Self { rng, process, serial: 0, running, abandoned, authors, record };
        for name in NAMES {
            let text = (0..12).map(|_| this.new_line() + "\n").collect();
            this.process.world.machine().save(name, text);
        }
        this.commit_all();
        let mut machine = this.process.world.machine();
        (machine.is_watcher_late, machine.cannot_watch) = (seed % 4 == 2, seed % 4 == 3);
        drop(machine);
        this
    }

    fn step(&mut self) {
        let (agent, name) = (self.rng.choice(AGENTS).unwrap(), self.rng.choice(NAMES).unwrap());
        self.process.world.machine().pass(Duration::from_millis(self.rng.u64(..50)));
        match self.rng.u8(..100) {
            0..60 => self.go_on(agent, name),
            60..68 => self.save(name, None),
            68..72 => self.save(name, Some(agent)),
            72..75 => self.abandon(agent),
            75..80 => self.end_turn(agent),
            80..88 => drop(self.blame(name)),
            88..90 => self.commit_all(),
            90..95 => self.process.follow_up(),
            95..99 => self.process.round(),
            _ => {
                self.record.note("crash", ());
                self.disturb(|_| true);
                self.process.crash();
            }
        }
    }

    fn finish(&mut self) {
        for name in NAMES {
            self.blame(name);
        }
    }

    fn record(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Shells {
    fn text(&self, name: &str) -> String {
        self.process.world.machine().texts().remove(name).unwrap()
    }

    /// Lines have no word in common, so that none passes for another one restyled.
    fn new_line(&mut self) -> String {
        self.serial += 1;
        format!("k{0:04} v{0:04}", self.serial)
    }

    fn some_line(&mut self, name: &str) -> String {
        self.rng.choice(self.text(name).lines().map(str::to_owned).collect::<Vec<_>>()).unwrap()
    }

    fn disturb(&mut self, is_hit: impl Fn(&Running) -> bool) {
        for running in self.running.values_mut().filter(|running| is_hit(running)) {
            running.is_disturbed = true;
        }
    }

    fn commit_all(&mut self) {
        self.record.note("commit of all", ());
        self.disturb(|_| true);
        let files = self.process.world.machine().texts();
        self.process.world.commits.commit(files);
    }

    /// Replaces or adds a line, with an agent's edit or as the person.
    fn save(&mut self, name: &'static str, by: Option<&'static str>) {
        let (old, line) = (self.some_line(name), self.new_line());
        let new = if self.rng.bool() { format!("{old}\n{line}") } else { line.clone() };
        self.record.note("save", (by, name, &old, &new));
        self.disturb(|running| running.name == name);
        let Some(agent) = by else {
            let text = self.text(name).replace(&old, &new);
            return self.process.world.machine().save(name, text);
        };
        self.process.ask(agent, read(name, None)).outcome.unwrap();
        self.process.ask(agent, replace(name, &old, &new)).outcome.unwrap();
        self.authors.insert(line, agent);
    }

    fn go_on(&mut self, agent: &'static str, name: &'static str) {
        match self.running.remove(agent) {
            None => self.open(agent, name),
            Some(command) if command.has_run => self.close(agent, &command),
            Some(command) => self.write(agent, command),
        }
    }

    fn open(&mut self, agent: &'static str, name: &'static str) {
        let way = self.rng.choice([Way::Sed, Way::Sed, Way::Append, Way::Generator]).unwrap();
        let (old, line) = (self.some_line(name), self.new_line());
        let script = match way {
            Way::Sed => format!("sed -i 's/{old}/{line}/' {name} && make"),
            Way::Append => format!("cat >> {name} <<'END'\n{line}\nEND"),
            Way::Generator => "make".to_owned(),
        };
        self.record.note("open", (agent, &script));
        self.process.ask(agent, OpenCommand { script: script.clone(), folder: None }).unwrap();
        let is_disturbed = self.running.values().any(|other| other.name == name)
            || self.abandoned.iter().any(|(_, file)| *file == name);
        self.disturb(|other| other.name == name);
        self.running.insert(agent, Running { script, way, name, old, line, has_run: false, is_disturbed });
    }

    fn write(&mut self, agent: &'static str, command: Running) {
        let Running { name, old, line, .. } = &command;
        self.record.note("shell write", (agent, name, line));
        let text = self.text(name);
        let text = if command.way == Way::Sed { text.replace(old, line) } else { format!("{text}{line}\n") };
        self.process.world.machine().save(name, text);
        self.authors.insert(line.clone(), agent);
        self.running.insert(agent, Running { has_run: true, ..command });
    }

    fn close(&mut self, agent: &'static str, command: &Running) {
        self.record.note("close", (agent, &command.script));
        self.process.ask(agent, CloseCommand { script: command.script.clone(), ending: Ending::Finished }).unwrap();
        if command.is_disturbed {
            return self.record.note("disturbed command", ());
        }
        if command.way == Way::Generator {
            assert_eq!(self.blame(command.name).get(&command.line), None, "nothing accounted for {}", command.line);
            // Whatever else is on offer in that file would come along.
            let is_new_work = |line: &str| !self.process.world.commits.latest().unwrap()[command.name].contains(line);
            let strays: Vec<String> =
                self.text(command.name).lines().filter(|line| is_new_work(line)).map(Into::into).collect();
            let named = self.blame(command.name);
            if strays.iter().any(|line| *line != command.line && !named.contains_key(line)) {
                return;
            }
            self.record.note("adoption", agent);
            let adopt = Adopt { scope: scope(&[command.name]), agent: agent.to_owned(), from: None };
            self.process.send(&adopt).unwrap().0.unwrap();
        }
        self.record.note("credit", agent);
        assert_eq!(self.blame(command.name).get(&command.line).map(String::as_str), Some(agent), "{}", command.line);
    }

    fn abandon(&mut self, agent: &'static str) {
        if let Some(command) = self.running.remove(agent) {
            self.record.note("command that never closes", agent);
            self.abandoned.insert((agent, command.name));
        }
    }

    fn end_turn(&mut self, agent: &'static str) {
        if !self.running.contains_key(agent) {
            self.record.note("end of turn", agent);
            self.process.ask(agent, EndTurn);
            self.abandoned.retain(|(its, _)| *its != agent);
        }
    }

    /// The lines of a file that have an agent's name. None may have a wrong one.
    fn blame(&mut self, name: &str) -> BTreeMap<String, String> {
        self.record.note("blame", name);
        let mut named = BTreeMap::new();
        for line in self.process.send(&Blame { scope: scope(&[name]) }).unwrap().0.unwrap().lines {
            if let Some(Author::Agent(agent)) = line.by {
                assert_eq!(
                    Some(&agent.as_str()),
                    self.authors.get(&line.text),
                    "the author of {:?} in {name}",
                    line.text
                );
                named.insert(line.text, agent);
            }
        }
        named
    }
}
