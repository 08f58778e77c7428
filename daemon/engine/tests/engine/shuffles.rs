//! A person keeps moving the functions that agents work in, among commits, reverts, pulls and wipes. The judge knows only
//! which functions there are, and which lines each has.

use readledger_engine::{HeadMove, Order};

use crate::desk::{Desk, Dice, REAPPLY};

const AGENTS: [&str; 2] = ["ann", "bob"];

/// Who has yet to commit something.
type Owner = Option<&'static str>;

#[derive(Clone)]
struct Function {
    name: usize,
    creator: Owner,
    remover: Owner,
    /// What has been added at each of three places: by each agent, and upstream.
    lines: [Vec<(usize, Owner)>; 3],
}

impl Function {
    fn new(name: usize, creator: Owner) -> Self {
        Self { name, creator, remover: None, lines: Default::default() }
    }

    /// As HEAD and the work of some agents would have it.
    fn text(&self, agents: &[&str]) -> Option<String> {
        let is_held = |owner: &Owner| owner.is_none_or(|name| agents.contains(&name));
        let mut text = format!("func f{}() {{\n", self.name);
        for (place, lines) in self.lines.iter().enumerate() {
            text += &format!("\tbefore{place}_{}()\n", self.name);
            text.extend(lines.iter().filter(|(_, owner)| is_held(owner)).map(|(line, _)| format!("\tline{line}()\n")));
            text += "\tsame()\n";
        }
        (is_held(&self.creator) && !(self.remover.is_some() && is_held(&self.remover))).then(|| text + "}\n")
    }
}

struct Shuffle {
    desk: Desk,
    dice: Dice,
    gap: &'static str,
    /// In the order of the file.
    functions: Vec<Function>,
    /// The names in the order of HEAD.
    committed: Vec<usize>,
    count: usize,
    log: String,
}

impl Shuffle {
    fn file(&self) -> String {
        Vec::from_iter(self.functions.iter().filter_map(|function| function.text(&AGENTS))).join(self.gap)
    }

    fn in_order(&self, names: &[usize], agents: &[&str]) -> String {
        let find = |name: &usize| self.functions.iter().find(|function| function.name == *name)?.text(agents);
        Vec::from_iter(names.iter().filter_map(find)).join(self.gap)
    }

    /// Asserts that a text has just the functions that these agents' work gives, and returns their order.
    fn judge(&self, text: &str, agents: &[&str]) -> Vec<usize> {
        let mut names = Vec::from_iter(self.functions.iter().map(|function| function.name));
        names.sort_by_key(|name| text.find(&format!("func f{name}(")));
        assert_eq!(text, self.in_order(&names, agents), "{}", self.log);
        names
    }

    /// A function that HEAD and the file both have.
    fn pick(&mut self) -> usize {
        let is_common = |n: &usize| self.functions[*n].creator.or(self.functions[*n].remover).is_none();
        self.dice.pick(&Vec::from_iter((0..self.functions.len()).filter(is_common)))
    }

    fn add_line(&mut self, place: usize) {
        let at = self.pick();
        self.log += &format!(" line{place}:{}", self.functions[at].name);
        self.count += 1;
        self.functions[at].lines[place].push((self.count, AGENTS.get(place).copied()));
    }

    fn write(&mut self, agent: &'static str, text: &str) {
        self.desk.read(agent);
        self.desk.write(agent, text).done();
    }

    /// At a place where no lines are lost.
    fn edit_wiped_file(&mut self, place: usize) {
        let at = self.pick();
        let Function { name, lines, .. } = &mut self.functions[at];
        if lines[place].is_empty() {
            self.count += 1;
            lines[place].push((self.count, Some(AGENTS[place])));
            let above = format!("\tbefore{place}_{name}()\n");
            self.write(AGENTS[place], &self.desk.text().replace(&above, &format!("{above}\tline{}()\n", self.count)));
        }
    }

    fn pull(&mut self) {
        self.add_line(2);
        assert_eq!(self.desk.pull(&self.in_order(&self.committed, &[])), [], "{}", self.log);
    }

    fn has_work(&self, agent: &str) -> bool {
        self.functions.iter().any(|function| function.text(&[agent]) != function.text(&[]))
    }

    fn commit(&mut self, agent: &'static str) {
        assert_eq!(self.desk.export(&[agent]).err(), None, "{}", self.log);
        let text = self.desk.commit_work(&[agent]);
        self.committed = self.judge(&text, &[agent]);
        self.functions.retain(|function| function.remover != Some(agent));
        for function in &mut self.functions {
            let owners = function.lines.iter_mut().flatten().map(|(_, owner)| owner).chain([&mut function.creator]);
            owners.for_each(|owner| _ = owner.take_if(|name| *name == agent));
        }
    }

    fn revert(&mut self, agent: &'static str) {
        self.desk.rework(Order::Revert(vec![agent.into()]));
        self.functions.retain(|function| function.creator != Some(agent));
        for function in &mut self.functions {
            function.remover.take_if(|name| *name == agent);
            function.lines.iter_mut().for_each(|lines| lines.retain(|(_, owner)| *owner != Some(agent)));
        }
        let names = self.judge(&self.desk.text(), &AGENTS);
        self.functions.sort_by_key(|function| names.iter().position(|name| *name == function.name));
    }

    fn step(&mut self) {
        let place = self.dice.below(2);
        let (agent, kind) = (AGENTS[place], self.dice.below(14));
        let common = self.functions.iter().filter(|function| function.creator.or(function.remover).is_none()).count();
        self.log += &format!("\n{agent} {kind}");
        match kind {
            0..3 => {
                let moved = self.functions.remove(self.dice.below(self.functions.len()));
                self.functions.insert(self.dice.below(self.functions.len() + 1), moved);
                self.desk.save(self.file());
            }
            3 => {
                self.count += 1;
                self.functions
                    .insert(self.dice.below(self.functions.len() + 1), Function::new(self.count, Some(agent)));
                self.write(agent, &self.file());
            }
            4 if common > 3 => {
                let at = self.pick();
                if self.functions[at].text(&AGENTS) == self.functions[at].text(&[]) {
                    self.functions[at].remover = Some(agent);
                    self.write(agent, &self.file());
                }
            }
            5 | 6 if self.has_work(agent) => self.commit(agent),
            7 if self.has_work(agent) => self.revert(agent),
            8 => self.pull(),
            9 | 10 if self.has_work(agent) => {
                self.desk.save(self.in_order(&self.committed, &[]));
                self.pull();
                if kind == 9 {
                    self.edit_wiped_file(place);
                    self.desk.rework(REAPPLY);
                } else {
                    self.desk.save(self.file());
                }
            }
            11 if self.has_work(agent) => {
                let before = (self.functions.clone(), self.committed.clone());
                self.commit(agent);
                (self.functions, self.committed) = before;
                self.desk.move_head(Some(&self.in_order(&self.committed, &[])), &HeadMove::Reset);
            }
            _ => {
                self.add_line(place);
                self.write(agent, &self.file());
            }
        }
        self.log +=
            &format!(" {:?}", Vec::from_iter(self.functions.iter().filter(|f| f.remover.is_none()).map(|f| f.name)));
        assert_eq!(self.desk.text(), self.file(), "{}", self.log);
    }
}

#[test]
fn every_line_stays_in_its_function_and_every_function_keeps_its_blank_lines() {
    for (seed, mut dice) in Dice::each(40) {
        let (gap, functions) =
            (dice.pick(&["\n", "\n\n"]), Vec::from_iter((0..6).map(|name| Function::new(name, None))));
        let base = Vec::from_iter(functions.iter().filter_map(|function| function.text(&[]))).join(gap);
        let desk = Desk::committed("m.go", &base);
        let (committed, log) = (Vec::from_iter(0..6), format!("seed {seed}"));
        let mut shuffle = Shuffle { desk, dice, gap, functions, committed, count: 5, log };
        shuffle.desk.history.begin_work();
        (0..10).for_each(|_| shuffle.step());
        for agent in AGENTS {
            if shuffle.has_work(agent) {
                shuffle.log += &format!("\n{agent} commits");
                shuffle.commit(agent);
            }
        }
    }
}
