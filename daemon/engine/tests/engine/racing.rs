//! The soak in miniature: agents edit statements of their own, also in the middle of whatever a formatter and git do.
//!
//! The judge reads the number in each statement, and shares no code with the engine.

use readledger_engine::{HeadMove, Incoming, Order, Time};

use crate::desk::{Desk, Dice, REAPPLY, swap, text};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const STATEMENTS: usize = 6;
const STEPS: usize = 24;

/// The revision of each statement, or nothing if the text is damaged.
fn revisions(text: &str) -> Option<Vec<usize>> {
    let found: Vec<usize> =
        text.split(" rev ").skip(1).filter_map(|rest| rest.split('"').next()?.parse().ok()).collect();
    let bare = |text: &str| text.lines().skip(1).flat_map(str::split_whitespace).collect::<String>().replace(",)", ")");
    (found.len() == STATEMENTS && bare(text) == bare(&laid_out("", &found, false))).then_some(found)
}

/// As rustfmt does it. In a narrow file, the layout of a statement depends on its length.
fn laid_out(heading: &str, revisions: &[usize], is_narrow: bool) -> String {
    let statement = |(n, revision): (usize, &usize)| match (format!("\"item {n} rev {revision}\""), is_narrow) {
        (literal, false) => format!("    let value_{n} = compute(input, {literal});\n"),
        (literal, true) if *revision < 10 => format!("    let value_{n} =\n        compute(input, {literal});\n"),
        (literal, true) => format!("    let value_{n} = compute(\n        input,\n        {literal},\n    );\n"),
    };
    format!("// {heading}\nfn steps() {{\n{}}}\n", revisions.iter().enumerate().map(statement).collect::<String>())
}

struct Race {
    desk: Desk,
    dice: Dice,
    head: String,
    other_branch: String,
    revision: usize,
    /// For each statement, the revision that its agent wrote, while that stands and is not committed.
    standing: [Option<usize>; STATEMENTS],
    log: Vec<String>,
}

impl Race {
    fn check(&self, holds: bool, what: &str) {
        assert!(holds, "{what}\n{}\nHEAD:\n{}file:\n{}", self.log.join("\n"), self.head, self.desk.text());
    }

    #[track_caller]
    fn revisions(&self, text: &str) -> Vec<usize> {
        self.check(revisions(text).is_some(), &format!("this is damaged:\n{text}"));
        revisions(text).unwrap()
    }

    fn edit(&mut self) {
        let n = self.dice.below(STATEMENTS);
        let (agent, old) = (AGENTS[n % AGENTS.len()], self.revisions(&self.desk.text())[n]);
        self.revision += 1;
        self.log.push(format!("{agent} gives item {n} rev {}", self.revision));
        let [old, new] = [old, self.revision].map(|revision| format!("\"item {n} rev {revision}\""));
        self.desk.read(agent);
        self.desk.edit(agent, swap(&old, &new)).done();
        self.standing[n] = Some(self.revision);
    }

    /// Says whether any agent got in between two steps of another program.
    fn meanwhile(&mut self) -> bool {
        let edits = self.dice.below(5).saturating_sub(2);
        (0..edits).for_each(|_| self.edit());
        edits > 0
    }

    fn save(&mut self, why: &str, text: &str) {
        self.log.push(format!("{why}: saves {:?}, {} lines", revisions(text).unwrap(), text.lines().count()));
        self.desk.history.begin_work();
        self.desk.save(text);
        for (standing, now) in self.standing.iter_mut().zip(revisions(text).unwrap()) {
            standing.take_if(|own| *own != now);
        }
    }

    fn move_head(&mut self, to: String, how: &HeadMove) {
        self.log.push(format!("HEAD moves by {how:?} to {:?}, {} lines", revisions(&to).unwrap(), to.lines().count()));
        self.desk.move_head(Some(&to), how);
        for (standing, committed) in self.standing.iter_mut().zip(revisions(&to).unwrap()) {
            standing.take_if(|own| *own == committed);
        }
        self.head = to;
    }

    fn format(&mut self) {
        let text = self.desk.text();
        let formatted = laid_out(&text.lines().next().unwrap()[3..], &self.revisions(&text), self.dice.below(2) == 0);
        if formatted != text {
            self.meanwhile();
            self.save("rustfmt", &formatted);
        }
    }

    fn commit(&mut self) {
        let agent = self.dice.pick(&AGENTS);
        self.log.push(format!("{agent} commits"));
        let exported = self.desk.export(&[agent]);
        self.check(exported.is_ok(), &format!("refused: {exported:?}"));
        let commit = exported.unwrap();
        for (n, (before, after)) in self.revisions(&self.head).into_iter().zip(self.revisions(&commit)).enumerate() {
            let is_own = AGENTS[n % AGENTS.len()] == agent;
            let is_right = if is_own { self.standing[n].is_none_or(|own| own == after) } else { before == after };
            self.check(is_right, &format!("item {n} is wrong in:\n{commit}"));
        }
        if commit != self.head {
            self.meanwhile();
            self.move_head(commit, &HeadMove::Commit(Some(agent.into())));
        }
    }

    fn stash(&mut self) {
        let stashed = self.desk.text();
        self.meanwhile();
        self.save("stash", &self.head.clone());
        if !self.meanwhile() {
            self.save("stash pop", &stashed);
        }
    }

    fn switch_branch(&mut self) {
        let all = self.desk.text();
        self.meanwhile();
        self.move_head(all, &HeadMove::Commit(None));
        self.meanwhile();
        let to = std::mem::replace(&mut self.other_branch, self.head.clone());
        self.save("checkout", &to);
        self.meanwhile();
        self.move_head(to, &HeadMove::Other);
    }

    fn pull(&mut self) {
        let to = format!("// upstream {}\n{}", self.log.len(), self.head.split_once('\n').unwrap().1);
        self.log.push("pull".into());
        self.desk.history.begin_work();
        self.desk.count_from_base();
        let rework = self
            .desk
            .history
            .plan_rework(&Order::Pull(Incoming { to: text(&to), merged: None }), Time(0))
            .unwrap()
            .unwrap();
        if rework.skipped.is_empty() {
            self.desk.history.record_rework(&rework, Time(0));
            self.meanwhile();
            self.move_head(to, &HeadMove::Other);
        }
    }

    fn reapply(&mut self) {
        self.log.push("reapply".into());
        let standing = self.standing;
        if self.desk.history.work().is_some() {
            self.desk.count_from_base();
            self.desk.rework(REAPPLY);
        }
        self.expect(standing);
    }

    fn wipe_and_reapply(&mut self) {
        let standing = self.standing;
        self.save("reset", &self.head.clone());
        self.standing = standing;
        self.reapply();
    }

    fn expect(&self, standing: [Option<usize>; STATEMENTS]) {
        let now = self.revisions(&self.desk.text());
        self.check(standing.iter().zip(now).all(|(own, now)| own.is_none_or(|own| own == now)), "work is missing");
    }
}

#[test]
fn agents_on_their_own_statements_commit_alone_whatever_races_with_them() {
    for (seed, dice) in Dice::each(100) {
        let head = laid_out("first", &[0; STATEMENTS], false);
        let desk = Desk::committed("f.rs", &head);
        let (other_branch, log) = (head.clone(), vec![format!("seed {seed}")]);
        let mut race = Race { desk, dice, head, other_branch, revision: 0, standing: [None; STATEMENTS], log };
        for _ in 0..STEPS {
            match race.dice.below(20) {
                0..6 => race.edit(),
                6..12 => race.format(),
                12..15 => race.commit(),
                15 => race.stash(),
                16 => race.switch_branch(),
                17 => race.pull(),
                18 => race.reapply(),
                _ => race.wipe_and_reapply(),
            }
        }
    }
}
