//! One run from an empty store: agents, other processes and mishaps take turns as a seed decides.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::time::Duration;

use fastrand::Rng;
use readledger_proto::frame::Request;
use readledger_proto::reply::{Effect, Receipt, Reply};
use readledger_proto::request::{Address, Call, Changes, Edit, EditItem, Forget, Notices, Patch, Undo, Write};

use super::Texts;
use super::judge::{Judge, key_of};
use super::process::{Process, ROOMY, call};
use super::record::{Record, Story};
use super::requests;
use super::world::Fault;

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
/// The last is a secret, and so is never stored.
const NAMES: [&str; 7] = ["a.txt", "b.txt", "c.txt", "d/e.txt", "d/f.txt", "g.txt", ".env"];
/// From room for about two files to room for all.
const CAPS: [usize; 4] = [6 << 10, 16 << 10, 40 << 10, ROOMY];

pub struct Episode {
    rng: Rng,
    process: Process,
    judges: [Judge; AGENTS.len()],
    /// Makes keys and values that have never been used.
    serial: u32,
    /// What a wipe puts back.
    backup: Texts,
    record: Record,
}

/// A request that has been made.
struct Exchange<T> {
    /// Nothing if it never reached the agent.
    reply: Option<Reply<T>>,
    /// The files before its commit, if it made one.
    before: Option<Texts>,
    after: Texts,
}

impl Story for Episode {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let process = Process::start(CAPS[rng.usize(..CAPS.len())]);
        process.world.machine().cannot_watch = rng.u8(..8) == 0;
        process.world.machine().is_watcher_late = seed % 3 == 2;
        let (judges, backup, record) = Default::default();
        let mut episode = Self { rng, process, judges, serial: 0, backup, record };
        for name in [NAMES[0], NAMES[1], NAMES[3], NAMES[6]] {
            let text = episode.new_text();
            episode.process.world.machine().save(name, text);
        }
        episode.backup = episode.files();
        episode
    }

    fn step(&mut self) {
        let (agent, name) = (self.rng.usize(..AGENTS.len()), self.pick_name());
        let pause = Duration::from_millis(1 << self.rng.u8(..9)) / 4;
        self.process.world.machine().pass(pause);
        if self.rng.bool() {
            self.outside(|this| this.process.world.machine().finish_saving());
        }
        match self.rng.u8(..100) {
            0..18 => self.read(agent, name),
            18..42 => self.edit(agent, name),
            42..45 => self.write(agent, name),
            45..47 => self.patch(agent, name),
            47..51 => self.undo(agent),
            51..60 => self.ask_for_changes(agent),
            60..62 => {
                let exchange = self.exchange(agent, Notices);
                self.hear(agent, &exchange);
            }
            62..64 => {
                self.record.note("forget", AGENTS[agent]);
                self.process.send(&call(AGENTS[agent], Forget::All));
                self.judges[agent].lose_context();
            }
            64..78 => self.outside(|this| this.change_outside(name)),
            78..84 => {
                self.record.note("follow-up", ());
                self.process.follow_up();
            }
            84..93 => self.round(),
            _ => self.mishap(name),
        }
    }

    /// Has every agent ask until there is no more news, which is when the most can be judged.
    fn finish(&mut self) {
        self.outside(|this| this.process.world.machine().finish_saving());
        for agent in 0..AGENTS.len() {
            for _ in 0..3 {
                self.ask_for_changes(agent);
            }
        }
    }

    fn record(&mut self) -> &mut Record {
        &mut self.record
    }
}

impl Episode {
    fn files(&self) -> Texts {
        self.process.world.machine().texts()
    }

    /// Mostly that of a file which exists.
    fn pick_name(&mut self) -> &'static str {
        let (first, second) = (self.rng.choice(NAMES).unwrap(), self.rng.choice(NAMES).unwrap());
        if self.files().contains_key(first) { first } else { second }
    }

    fn unused_name(&mut self) -> Option<&'static str> {
        let files = self.files();
        self.rng.choice(NAMES).filter(|name| !files.contains_key(*name))
    }

    fn new_line(&mut self, key: Option<&str>) -> String {
        self.serial += 1;
        format!("{} = {:04}\n", key.map_or(format!("k{:04}", self.serial), str::to_owned), self.serial)
    }

    fn new_text(&mut self) -> String {
        (0..self.rng.usize(2..14)).map(|_| self.new_line(None)).collect()
    }

    /// A line with a new value, with a new line after it, or taken out.
    fn replacement(&mut self, line: &str) -> String {
        match self.rng.u8(..6) {
            0 => String::new(),
            1 => self.new_line(Some(key_of(line))) + &self.new_line(None),
            _ => self.new_line(Some(key_of(line))),
        }
    }

    /// A text with one line changed. Often the old line is still a part of the new, to lure a stale edit.
    fn altered(&mut self, text: &str) -> String {
        let Some(line) = self.rng.choice(text.lines().collect::<Vec<_>>()) else { return self.new_text() };
        let new = if self.rng.bool() { format!("{line}0\n") } else { self.replacement(line) };
        text.replace(&format!("{line}\n"), &new)
    }

    fn outside(&mut self, change: impl FnOnce(&mut Self)) {
        let before = self.files();
        change(self);
        let after = self.files();
        for judge in &mut self.judges {
            judge.others_changed(&before, &after, false);
        }
    }

    fn change_outside(&mut self, name: &str) {
        let world = self.process.world.clone();
        world.machine().finish_saving();
        let Some(text) = self.files().remove(name) else {
            let text = self.new_text();
            self.record.note("outside creation", (name, &text));
            return world.machine().save(name, text);
        };
        let altered = self.altered(&text);
        match (self.rng.u8(..16), self.unused_name(), self.backup.get(name).cloned()) {
            (0, ..) => {
                self.record.note("outside deletion", name);
                world.machine().delete(name);
            }
            (1..=3, Some(to), _) => {
                self.record.note("outside move", (name, to));
                world.machine().rename(name, to);
                self.backup.remove(name);
            }
            (4..=5, _, Some(old)) => {
                self.record.note("wipe", (name, &old));
                world.machine().save(name, old);
            }
            (6, ..) => {
                self.record.note("unsignalled change", (name, &altered));
                world.machine().store(name, altered);
            }
            (7, ..) => {
                self.record.note("slow save", (name, &altered));
                world.machine().begin_saving(name, altered);
            }
            _ => {
                self.record.note("outside change", (name, &altered));
                world.machine().save(name, altered);
            }
        }
    }

    fn crash(&mut self) {
        self.process.crash();
        self.judges.iter_mut().for_each(Judge::note_blindness);
    }

    /// An undo can bring a line back beside a later one of the same key.
    fn drop_repeated_keys(&mut self) {
        for (name, text) in self.files() {
            let mut keys = BTreeSet::new();
            let kept: String = text.split_inclusive('\n').filter(|line| keys.insert(key_of(line))).collect();
            if kept != text {
                self.process.world.machine().save(&name, kept);
            }
        }
    }

    fn round(&mut self) {
        self.record.note("round", ());
        self.process.round();
    }

    fn mishap(&mut self, name: &str) {
        let world = self.process.world.clone();
        match self.rng.u8(..7) {
            0 => {
                self.record.note("crash", ());
                self.crash();
            }
            1 => {
                self.record.note("restart", ());
                self.process.restart();
            }
            2 => {
                let hours = self.rng.u64(1..=2);
                self.record.note("hours pass", hours);
                self.outside(|_| world.machine().finish_saving());
                world.machine().pass(Duration::from_secs(hours * 3600));
                self.round();
            }
            3 => {
                self.record.note("overflow", ());
                world.machine().overflow();
            }
            4 => {
                self.record.note("read error", name);
                world.machine().unreadable = Some(name.to_owned());
                self.judges.iter_mut().for_each(Judge::note_blindness);
                self.step();
                world.machine().unreadable = None;
            }
            _ => self.backup = self.files(),
        }
    }

    /// Makes a request, which may meet a fault, and whose reply may be lost.
    fn exchange<A: Debug, T: Debug>(&mut self, agent: usize, action: A) -> Exchange<T>
    where
        Call<A>: Request<Answer = Reply<T>>,
    {
        self.record.note("files", self.files());
        self.record.note("request", (AGENTS[agent], &action));
        let (world, at_first) = (self.process.world.clone(), self.files());
        let answer = self.process.send(&call(AGENTS[agent], action));
        let (after, before) = (self.files(), world.machine().before_commit.take());
        world.machine().fault = None;
        for (n, judge) in self.judges.iter_mut().enumerate() {
            judge.others_changed(&at_first, before.as_ref().unwrap_or(&after), false);
            match &before {
                // A write that the daemon did not live to record has no author.
                Some(before) if answer.is_none() => judge.others_changed(before, &after, false),
                Some(before) if n != agent => judge.others_changed(before, &after, true),
                _ => {}
            }
        }
        let reply = match answer {
            Some((reply, _)) if self.rng.u8(..25) > 0 => {
                self.record.note(if reply.outcome.is_ok() { "done" } else { "refused" }, &reply);
                Some(reply)
            }
            Some((reply, undelivered)) => {
                self.record.note("undelivered", &reply);
                if self.rng.u8(..4) == 0 {
                    self.round();
                }
                undelivered.into_iter().for_each(|take_back| take_back());
                None
            }
            None if self.rng.bool() => {
                self.record.note("crash in a commit", ());
                // The next daemon finds the write's plan, and with it the author.
                let others = self.judges.iter_mut().enumerate().filter(|(n, _)| *n != agent);
                others
                    .for_each(|(_, judge)| before.iter().for_each(|before| judge.others_changed(before, &after, true)));
                self.crash();
                None
            }
            None => {
                self.record.note("panic", ());
                None
            }
        };
        Exchange { reply, before, after }
    }

    /// Takes in the notices and any refusal.
    fn hear<T>(&mut self, agent: usize, exchange: &Exchange<T>) {
        let Some(reply) = &exchange.reply else { return };
        self.judges[agent].hear(&reply.notices, &exchange.after);
        for excerpt in reply.outcome.as_ref().err().iter().flat_map(|refusal| &refusal.excerpts) {
            self.judges[agent].see(excerpt, &exchange.after);
        }
        for notice in &reply.notices {
            self.record.count(requests::kind_of(notice));
        }
    }

    fn read(&mut self, agent: usize, name: &str) {
        let lines = self.rng.bool().then(|| self.rng.u32(1..8)).map(|start| (start, start + self.rng.u32(..4)));
        let exchange = self.exchange(agent, requests::read(name, lines));
        self.hear(agent, &exchange);
        if let Some(Reply { outcome: Ok(reading), .. }) = &exchange.reply {
            self.judges[agent].read(name, reading, &exchange.after);
        }
    }

    fn ask_for_changes(&mut self, agent: usize) {
        let exchange = self.exchange(agent, Changes);
        self.hear(agent, &exchange);
        if exchange.reply.is_some_and(|reply| reply.notices.is_empty()) {
            self.record.note("no changes", AGENTS[agent]);
            let being_saved = self.process.world.machine().being_saved();
            self.judges[agent].check_no_changes(&exchange.after, being_saved.as_deref());
        }
    }

    /// Makes a request that writes. `check` judges its commit, before the agent learns of it.
    fn change<A: Debug>(
        &mut self,
        agent: usize,
        name: &str,
        action: A,
        check: impl FnOnce(&Judge, &Texts, &Texts),
    ) -> bool
    where
        Call<A>: Request<Answer = Reply<Receipt>>,
    {
        let is_idle = self.process.world.machine().being_saved().is_none();
        let fault = match (self.rng.u8(..60), self.files().get(name)) {
            (0, _) => Some(Fault::DiskFull),
            (1, _) => Some(Fault::PanicBefore),
            (2, _) => Some(Fault::PanicAfter),
            (3..=5, Some(text)) if is_idle => Some(Fault::Race(name.to_owned(), self.altered(text))),
            _ => None,
        };
        if let Some(fault) = &fault {
            self.record.note("fault", fault);
        }
        self.process.world.machine().fault = fault;
        let exchange = self.exchange(agent, action);
        let receipt = exchange.reply.as_ref().and_then(|reply| reply.outcome.as_ref().ok());
        let (judge, after) = (&mut self.judges[agent], &exchange.after);
        if let Some(before) = &exchange.before {
            assert!(receipt.is_some() || exchange.reply.is_none(), "a request was refused, and yet wrote");
            check(judge, before, after);
            judge.hear_forgotten(exchange.reply.as_ref().map_or(&[], |reply| &reply.notices));
            for file in receipt.iter().flat_map(|receipt| &receipt.files) {
                if let Effect::Moved(from) = &file.effect {
                    judge.move_file(&from.to_string(), &file.excerpt.path.to_string(), after);
                }
            }
            for name in NAMES.iter().filter(|name| before.get(**name) != after.get(**name)) {
                judge.wrote(name, before, after, receipt.is_some());
            }
        }
        for file in receipt.iter().flat_map(|receipt| &receipt.files) {
            judge.see(&file.excerpt, after);
        }
        self.hear(agent, &exchange);
        receipt.is_some()
    }

    fn edit(&mut self, agent: usize, name: &str) {
        let known = self.judges[agent].known.get(name).map(|known| known.lines.values().cloned().collect::<Vec<_>>());
        let Some(line) = self.rng.choice(known.unwrap_or_default()) else { return self.read(agent, name) };
        let new = self.replacement(&line.text);
        let (address, text) = match line.id.filter(|_| self.rng.bool()) {
            Some(id) => (Address::Lines { start: id, end: None }, new.clone()),
            None if new.is_empty() => (Address::Text { old: format!("{}\n", line.text), all: false }, String::new()),
            None => (Address::Text { old: line.text.clone(), all: false }, new.trim_end().to_owned()),
        };
        let edit =
            Edit { items: vec![EditItem { path: name.into(), address, new: text }], dry_run: false, retry: false };
        if self.change(agent, name, edit, |_, before, after| Judge::check_edit(name, &line.text, &new, before, after)) {
            self.record.note("edit", ());
            for line in new.lines() {
                self.judges[agent].claim_line(name, line);
            }
        }
    }

    fn write(&mut self, agent: usize, name: &str) {
        let content = self.new_text();
        let write = Write { path: name.into(), content: content.clone(), force: false, dry_run: false };
        if self.change(agent, name, write, |judge, before, _| judge.check_overwrite(name, before)) {
            for line in content.lines() {
                self.judges[agent].claim_line(name, line);
            }
        }
    }

    fn patch(&mut self, agent: usize, name: &str) {
        let to = self.unused_name();
        let section = match to {
            Some(to) => format!("*** Update File: {name}\n*** Move to: {to}"),
            None => format!("*** Delete File: {name}"),
        };
        let patch = Patch { text: format!("*** Begin Patch\n{section}\n*** End Patch\n"), dry_run: false };
        self.backup.remove(name);
        self.change(agent, name, patch, |judge, before, after| match to {
            Some(to) => assert_eq!((after.get(name), after.get(to)), (None, before.get(name)), "a move changed lines"),
            None => judge.check_overwrite(name, before),
        });
    }

    fn undo(&mut self, agent: usize) {
        let is_redo = self.rng.u8(..3) == 0;
        let undo: Undo = requests::undo(is_redo);
        if self.change(agent, "", undo, |judge, before, after| judge.check_undo(is_redo, before, after)) {
            self.record.note("undo", ());
        }
        self.outside(Self::drop_repeated_keys);
    }
}
