//! One agent of the soak, and its own account of what it wrote and what it was told.

use std::collections::HashMap;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use readledger_client::notice::Notice;
use readledger_client::{Agent, Code, Edit, FilePath, Read, Reading, Refusal, Reply};

use super::{AGENTS, Count, FILES, LINES, Tally};
use crate::source::{self, Source};

const MAX_CALLS: u32 = 1000;

/// An acknowledged edit that has not been found gone.
struct Written {
    /// The string literal that it put in, which no other edit does and rustfmt leaves whole.
    literal: String,
    /// How many times the daemon had been killed before the edit was sent.
    kills: u32,
    /// The strongest notice for its file since it was last seen on disk.
    told: Told,
    /// The strongest before that. `git stash pop` brings back edits whose loss has been told.
    told_earlier: Told,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Told {
    Nothing,
    Changed,
    Deleted,
    Overwritten,
}

pub struct Editor<'a> {
    pub number: usize,
    agent: Agent,
    tally: &'a Tally,
    /// The statements, in every file, that only this agent edits.
    statements: Vec<usize>,
    /// By file and statement.
    written: HashMap<(usize, usize), Written>,
    revision: u32,
    rng: Rng,
}

impl<'a> Editor<'a> {
    pub fn new(n: usize, agent: Agent, tally: &'a Tally) -> Self {
        let statements = Source::new(0, LINES).statements().skip(n).step_by(AGENTS).collect();
        Self {
            number: n,
            agent,
            tally,
            statements,
            written: HashMap::new(),
            revision: 0,
            rng: Rng::with_seed(n as u64),
        }
    }

    pub fn work_until(&mut self, end: Instant) {
        while Instant::now() < end {
            self.edit();
        }
    }

    /// Reads a file, thinks, and gives one statement a new revision, by id or by string.
    fn edit(&mut self) {
        let place @ (file, statement) = (self.rng.usize(..FILES), *self.rng.choice(&self.statements).unwrap());
        let (path, prefix) = (source::path(file), format!("\"item {statement} rev "));
        let reading = self.hear(self.agent.read(Read::new(&path).force(true)));
        thread::sleep(Duration::from_millis(self.rng.u64(..150)));
        // git and rustfmt leave a file missing or empty for a moment.
        let Some(Ok(Reading::Page(page))) = reading else { return };
        let Some(line) = page.excerpt.lines.iter().find(|line| line.text.contains(&prefix)) else { return };
        let old = &line.text[line.text.find('"').unwrap()..=line.text.rfind('"').unwrap()];
        if self.written.get(&place).is_some_and(|earlier| earlier.literal != old) {
            // A new edit here would hide that loss from the audit.
            return;
        }

        self.revision += 1;
        let (literal, kills) = (format!("{prefix}{}\"", self.revision), self.tally.get(Count::Kills));
        let edit = if self.rng.bool() {
            Edit::new().replace(&path, old, &literal)
        } else {
            Edit::new().replace_line(&path, line.id.as_ref().unwrap(), line.text.replace(old, &literal))
        };
        match self.hear(self.agent.edit(edit)) {
            Some(Ok(_)) => {
                self.tally.add(Count::Acknowledged);
                self.written
                    .insert(place, Written { literal, kills, told: Told::Nothing, told_earlier: Told::Nothing });
            }
            Some(Err(refusal)) if refusal.code != Code::OUTCOME_UNKNOWN => self.tally.add(Count::Refused),
            _ => {
                self.tally.add(Count::Unknown);
                self.written.remove(&place);
            }
        }
    }

    /// Takes note of a reply's notices, and returns the rest.
    fn hear<T>(&mut self, reply: readledger_client::Result<Reply<T>>) -> Option<Result<T, Refusal>> {
        let reply = reply.inspect_err(|error| eprintln!("{}: {error}", self.agent.name()));
        let reply = reply.inspect_err(|_| self.tally.add(Count::Failed)).ok()?;
        for notice in &reply.notices {
            match notice {
                Notice::Changed(change) if change.overwritten => self.note(&change.excerpt.path, Told::Overwritten),
                Notice::Changed(change) => self.note(&change.excerpt.path, Told::Changed),
                Notice::Deleted(gone) => self.note(&gone.path, Told::Deleted),
                _ => {}
            }
        }
        Some(reply.outcome)
    }

    fn note(&mut self, path: &FilePath, told: Told) {
        let file = (0..FILES).find(|&file| *path == source::path(file).into()).expect("a notice names a known file");
        for (_, written) in self.written.iter_mut().filter(|((of, _), _)| *of == file) {
            written.told = written.told.max(told);
        }
    }

    /// The file and the literal of each edit that was neither committed nor gone at the last audit.
    pub fn standing(&self) -> impl Iterator<Item = (usize, &str)> {
        self.written.iter().map(|(&(file, _), written)| (file, written.literal.as_str()))
    }

    /// Calls `changes` until it leaves out no file.
    fn catch_up(&mut self) {
        let is_more = |reply: &Reply<()>| reply.notices.iter().any(|notice| matches!(notice, Notice::More(_)));
        for calls in 1..=MAX_CALLS {
            let reply = self.agent.changes();
            let has_more = reply.as_ref().is_ok_and(is_more);
            self.hear(reply);
            if !has_more {
                return self.tally.raise(Count::CatchUp, calls);
            }
        }
        panic!("{} still has notices waiting after {MAX_CALLS} calls", self.agent.name());
    }

    /// Counts each edit that the files no longer hold by what the agent was told. One that a branch holds is done.
    pub fn audit(&mut self, texts: &[String], branches: &[Vec<String>]) {
        self.catch_up();
        self.written.retain(|&(file, _), written| {
            let told = std::mem::replace(&mut written.told, Told::Nothing);
            if branches.iter().any(|texts| texts[file].contains(&written.literal)) {
                self.tally.add(Count::Committed);
                return false;
            }
            if texts[file].contains(&written.literal) {
                written.told_earlier = written.told_earlier.max(told);
                return true;
            }
            let has_crashed = written.kills < self.tally.get(Count::Kills);
            let count = match told {
                Told::Overwritten => Count::Overwritten,
                Told::Deleted => Count::Deleted,
                Told::Changed if has_crashed => Count::NoticedAfterCrash,
                Told::Changed if written.told_earlier == Told::Overwritten => Count::OverwrittenEarlier,
                Told::Changed => Count::OnlyChanged,
                Told::Nothing if has_crashed => Count::SilentAfterCrash,
                Told::Nothing => Count::Silent,
            };
            self.tally.add(count);
            if matches!(count, Count::OnlyChanged | Count::SilentAfterCrash | Count::Silent)
                && self.tally.get(count) <= 10
            {
                eprintln!("{} lost {} in {} unawares", self.agent.name(), written.literal, source::path(file));
            }
            false
        });
    }
}
