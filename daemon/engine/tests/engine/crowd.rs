//! A seeded crowd of agents on separate statements, with a person, a formatter and git among them.
//!
//! Agents also write by shell commands, which overlap with all else. Such a write is outside until its command closes,
//! and stays so if it never does.
//!
//! The judge is a list of statements that knows who made each. It shares no code with the engine. Every agent must be
//! able to commit alone at every moment, and get exactly HEAD with its own statements.

use std::collections::BTreeMap;

use readledger_engine::{HeadMove, Labels, Order, Rev, Span};

use crate::desk::{Desk, Dice, REAPPLY, after, put_range};

const AGENTS: [&str; 5] = ["ann", "bob", "cy", "dee", "eve"];
const PERSON: &str = "person";
/// What the judge calls each agent's open command.
const SHELLS: [&str; 5] = ["ann's shell", "bob's shell", "cy's shell", "dee's shell", "eve's shell"];

/// How a change gets into the file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Edit,
    Save,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Language {
    Python,
    Rust,
}

/// One or more whole lines.
#[derive(Clone, Debug)]
struct Piece {
    text: String,
    added_by: Option<&'static str>,
    removed_by: Option<&'static str>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// A statement that nobody removes, so that no block is left empty.
    First,
    Statement,
    /// The end of a function, after which another may be put.
    End,
    Other,
}

/// The formatter: it tidies spaces and quotes, and gives each argument of a long call its own line.
fn formatted(text: &str) -> String {
    let tidy =
        |line: &str| if line.contains("( ") { line.replace("( ", "(").replace(" )", ")") } else { line.to_owned() };
    let wrap = |line: &str| match line.split_once("long(").filter(|_| line.contains(')')) {
        Some((margin, rest)) => {
            let (arguments, end) = rest.rsplit_once(')').unwrap();
            let arguments: String = arguments.split(", ").map(|one| format!("{margin}    {one},\n")).collect();
            format!("{margin}long(\n{arguments}{margin}){end}\n")
        }
        None => format!("{line}\n"),
    };
    text.replace('\'', "\"").lines().map(|line| wrap(&tidy(line))).collect()
}

struct Crowd {
    language: Language,
    pieces: Vec<Piece>,
    desk: Desk,
    /// What an editor has open.
    buffer: Option<String>,
    /// The revision that each open command has written.
    commands: BTreeMap<&'static str, Rev>,
    has_been_formatted: bool,
    log: Vec<String>,
}

impl Crowd {
    fn new(language: Language, dice: &mut Dice) -> Self {
        let mut pieces = Vec::new();
        for n in 0..4 {
            let (heading, end) = Self::function(language, &format!("base_{n}"));
            let mut add = |text, kind| pieces.push(Piece { text, added_by: None, removed_by: None, kind });
            add(heading, Kind::Other);
            add(Self::statement(language, &format!("begin({n})")), Kind::First);
            for m in 0..5 {
                let call = [format!("step({n}, {m})"), format!("rough( {n}, {m} )"), "flush()".to_owned()];
                add(Self::statement(language, &dice.pick(&call)), Kind::Statement);
            }
            add(end, Kind::End);
        }
        let text: String = pieces.iter().map(|piece| &*piece.text).collect();
        let desk = Desk::committed(if language == Language::Python { "m.py" } else { "m.rs" }, &text);
        let (commands, log) = Default::default();
        Self { language, pieces, desk, buffer: None, commands, has_been_formatted: false, log }
    }

    fn function(language: Language, name: &str) -> (String, String) {
        match language {
            Language::Python => (format!("def {name}():\n"), "    return None\n\n".to_owned()),
            Language::Rust => (format!("fn {name}() {{\n"), "    done()\n}\n\n".to_owned()),
        }
    }

    fn statement(language: Language, call: &str) -> String {
        format!("    {call}{}\n", if language == Language::Rust { ";" } else { "" })
    }

    fn block(&self, condition: &str, body: &str) -> String {
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        match self.language {
            Language::Python => format!("    if {condition}:\n{body}"),
            Language::Rust => format!("    if {condition} {{\n{body}    }}\n"),
        }
    }

    fn text_of(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let is_held =
            |piece: &&Piece| piece.added_by.is_none_or(&is_wanted) && !piece.removed_by.is_some_and(&is_wanted);
        self.pieces.iter().filter(is_held).map(|piece| &*piece.text).collect()
    }

    #[track_caller]
    fn expect(&self, got: &str, wanted: &str) {
        let is_same = got == wanted || (self.has_been_formatted && formatted(got) == formatted(wanted));
        assert!(is_same, "{}\n--- wanted\n{wanted}--- got\n{got}", self.log.join("\n"));
    }

    /// The lines of the file that a piece is, in whichever layout it has.
    fn lines_of(&self, index: usize) -> Span {
        let (file, mut span) = (self.desk.text(), Span::default());
        let lines: Vec<&str> = file.split_inclusive('\n').collect();
        for piece in self.pieces[..=index].iter().filter(|piece| piece.removed_by.is_none()) {
            let fits = |end: &usize| formatted(&lines[span.end..*end].concat()) == formatted(&piece.text);
            span = Span::new(span.end, (span.end + 1..=lines.len()).find(fits).expect("the file has each piece"));
        }
        span
    }

    /// A piece that is nobody else's.
    fn pick(&self, dice: &mut Dice, who: &str, kinds: &[Kind]) -> usize {
        let is_free = |piece: &Piece| piece.removed_by.is_none() && piece.added_by.is_none_or(|by| by == who);
        let all = (0..self.pieces.len()).filter(|&n| is_free(&self.pieces[n]) && kinds.contains(&self.pieces[n].kind));
        dice.pick(&all.collect::<Vec<_>>())
    }

    fn edit(&mut self, who: &'static str, way: Way, tag: &str, dice: &mut Dice) {
        let quote = if self.language == Language::Python { '\'' } else { '"' };
        let calls = [format!("note({tag})"), format!("note( {quote}{tag}{quote} )"), format!("long({tag}, more)")];
        let call = Self::statement(self.language, &dice.pick(&calls));
        let (choice, mut at) = (dice.below(7), self.pick(dice, who, &[Kind::First, Kind::Statement]));
        // A save does not show which of two equal lines has come or gone.
        let can_go = self.pieces[at].kind == Kind::Statement
            && (way == Way::Edit || self.pieces[at].text != Self::statement(self.language, "flush()"));
        // To remove a line and add its twin nearby may be no change at all.
        let would_return =
            self.pieces.iter().any(|piece| piece.removed_by == Some(who) && piece.text.contains("flush"));
        let (removes, text) = match choice {
            0 if can_go => (true, call),
            1 if can_go => (true, String::new()),
            2 if can_go => (true, self.block(tag, &self.pieces[at].text)),
            3 => (false, self.block(tag, &Self::statement(self.language, "flush()"))),
            4 if way == Way::Edit && !would_return => (false, Self::statement(self.language, "flush()")),
            5 => {
                at = self.pick(dice, who, &[Kind::End]);
                let (heading, end) = Self::function(self.language, tag);
                (false, [heading, call, end].concat())
            }
            _ => (false, call),
        };
        let lines = self.lines_of(at);
        self.log.push(format!("{who} by {way:?} at {lines:?}, removing {removes}: {text:?}"));
        if way == Way::Save {
            let mut file: Vec<String> = self.desk.text().split_inclusive('\n').map(str::to_owned).collect();
            file.splice(if removes { lines.range() } else { lines.end..lines.end }, [text.clone()]);
            self.desk.save(file.concat());
            self.buffer = None;
        } else {
            let view = self.desk.read_as(who, lines, Labels::Ids, true);
            let (first, last) = (view.id(lines.start + 1), view.id(lines.end));
            self.desk.edit(who, if removes { put_range(first, last, &text) } else { after(last, &text) }).done();
        }
        let kind = if self.pieces[at].kind == Kind::End { Kind::End } else { Kind::Statement };
        self.pieces[at].removed_by = removes.then_some(who);
        let piece = Piece { text, added_by: Some(who), removed_by: None, kind };
        self.pieces.splice(at + 1..at + 1, Some(piece).filter(|piece| !piece.text.is_empty()));
    }

    /// A person changes a word that an agent wrote, which is then that agent's to commit.
    fn correct(&mut self, dice: &mut Dice, round: usize) {
        let is_call = |piece: &Piece| piece.text.starts_with("    note(") && piece.text.lines().count() == 1;
        let is_agents =
            |piece: &Piece| piece.removed_by.is_none() && piece.added_by.is_some_and(|by| AGENTS.contains(&by));
        let all: Vec<usize> =
            (0..self.pieces.len()).filter(|&n| is_call(&self.pieces[n]) && is_agents(&self.pieces[n])).collect();
        if !all.is_empty() {
            let (at, name) = (dice.pick(&all), format!("fixed_{round}("));
            let (line, mut file) =
                (self.lines_of(at).start, Vec::from_iter(self.desk.text().split_inclusive('\n').map(str::to_owned)));
            self.log.push(format!("a person corrects {:?}", file[line]));
            (file[line], self.pieces[at].text) =
                (file[line].replace("note(", &name), self.pieces[at].text.replace("note(", &name));
            self.pieces[at].kind = Kind::Other;
            self.desk.save(file.concat());
            self.buffer = None;
        }
    }

    /// Opens an agent's command, which writes, or ends the one that is open.
    fn run_command(&mut self, who: &'static str, round: usize, dice: &mut Dice) {
        let shell = SHELLS[AGENTS.iter().position(|agent| *agent == who).unwrap()];
        let Some(rev) = self.commands.remove(shell) else {
            self.desk.history.begin_work();
            self.edit(shell, Way::Save, &format!("{who}_{round}"), dice);
            self.commands.insert(shell, self.desk.history.rev());
            return;
        };
        let ending = dice.pick(&["closes", "closes", "is adopted", "never closes"]);
        self.log.push(format!("{shell} {ending}"));
        match ending {
            "closes" => self.desk.history.credit(rev..=rev, &who.into(), "sed"),
            "is adopted" => _ = self.desk.history.adopt(&who.into(), |made| made == rev),
            _ => {}
        }
        for by in self.pieces.iter_mut().flat_map(|piece| [&mut piece.added_by, &mut piece.removed_by]) {
            if *by == Some(shell) {
                *by = Some(if ending == "never closes" { PERSON } else { who });
            }
        }
    }

    fn commit(&mut self, who: &'static str) {
        let how = HeadMove::Commit(Some(who.into()));
        let text = self.desk.export(&[who]).unwrap();
        self.desk.move_head(Some(&text), &how);
        self.pieces.retain(|piece| piece.removed_by != Some(who));
        self.pieces.iter_mut().for_each(|piece| _ = piece.added_by.take_if(|by| *by == who));
        self.buffer = None;
    }

    /// Once such a removal is committed, nothing says any more on which side of it the other's lines stood.
    fn has_removed_above_others(&self, who: &str) -> bool {
        let is_others = |piece: &Piece| piece.added_by.is_some_and(|by| by != who);
        self.pieces.windows(2).any(|pair| pair[0].removed_by == Some(who) && is_others(&pair[1]))
    }

    fn take_turn(&mut self, round: usize, dice: &mut Dice) {
        let (who, head, choice) = (dice.pick(&AGENTS), self.desk.export(&["nobody"]).unwrap(), dice.below(36));
        let has_work = self.text_of(|by| by == who) != self.text_of(|_| false);
        let is_corrected = self.pieces.iter().any(|piece| piece.added_by == Some(who) && piece.kind == Kind::Other);
        self.log.push(format!("round {round}: choice {choice} for {who}"));
        match choice {
            0 => self.edit(PERSON, Way::Save, &format!("person_{round}"), dice),
            1 => self.correct(dice, round),
            2 | 3 => {
                self.desk.save(formatted(&self.desk.text()));
                self.has_been_formatted = true;
            }
            4 if has_work => self.commit(who),
            5 if has_work && !is_corrected => {
                assert_eq!(self.desk.rework(Order::Revert(vec![who.into()])), [], "{}", self.log.join("\n"));
                self.pieces.retain(|piece| piece.added_by != Some(who));
                self.pieces.iter_mut().for_each(|piece| _ = piece.removed_by.take_if(|by| *by == who));
                self.buffer = None;
            }
            6 if has_work => {
                self.desk.save(&head);
                self.desk.rework(REAPPLY);
            }
            7 if has_work => {
                let stashed = self.desk.text();
                self.desk.save(&head);
                self.desk.save(stashed);
            }
            8 | 9 => self.buffer = Some(self.desk.text()),
            10 | 11 if self.buffer.is_some() && self.desk.has_work() => {
                let stale = self.buffer.clone().unwrap();
                self.has_been_formatted |= choice == 11;
                self.desk.save(if choice == 11 { formatted(&stale) } else { stale });
                self.desk.rework(REAPPLY);
            }
            12 => {
                let (heading, end) = Self::function(self.language, &format!("upstream_{round}"));
                let text = heading + &end;
                assert_eq!(self.desk.pull(&format!("{text}{head}")), []);
                self.pieces.insert(0, Piece { text, added_by: None, removed_by: None, kind: Kind::Other });
                self.buffer = None;
            }
            13 if has_work && !self.has_removed_above_others(who) => {
                let text = self.desk.export(&[who]).unwrap();
                self.desk.move_head(Some(&text), &HeadMove::Commit(Some(who.into())));
                self.desk.move_head(Some(&head), &HeadMove::Reset);
                self.buffer = None;
            }
            14 => self.desk.restart(),
            15..22 => self.run_command(who, round, dice),
            22..25 => {
                self.desk.history.begin_work();
                self.edit(who, Way::Save, &format!("{who}_{round}"), dice);
                self.desk.credit_last_save(who);
                assert!(!self.desk.history.overwritten_agents().contains(&who.into()), "{}", self.log.join("\n"));
            }
            _ => self.edit(who, Way::Edit, &format!("{who}_{round}"), dice),
        }
    }
}

#[test]
fn agents_on_separate_statements_can_always_commit_and_get_exactly_their_own() {
    for (seed, mut dice) in Dice::each(24) {
        let mut crowd = Crowd::new([Language::Python, Language::Rust][seed as usize % 2], &mut dice);
        crowd.log.push(format!("seed {seed}"));
        for round in 0..40 {
            crowd.take_turn(round, &mut dice);
            crowd.expect(&crowd.desk.text(), &crowd.text_of(|_| true));
            for who in AGENTS {
                let export = crowd.desk.export(&[who]);
                assert!(export.is_ok(), "{who} lacks {export:?}\n{}\n{}", crowd.log.join("\n"), crowd.desk.text());
                crowd.log.push(format!("export for {who}"));
                crowd.expect(&export.unwrap(), &crowd.text_of(|by| by == who));
                crowd.log.pop();
            }
        }
    }
}
