//! The identity of lines in blocks with like bodies, which are moved, swapped, copied, dropped and restyled.

use crate::desk::{Desk, Dice, Outcome, put, swap};

/// How a block is written: `#` stands for its name.
struct Dialect {
    file: &'static str,
    heading: &'static [&'static str],
    statements: [&'static str; 3],
    closer: &'static [&'static str],
    /// The least share of edits to surviving lines that must land, in percent.
    least: usize,
}

const DIALECTS: [Dialect; 5] = [
    Dialect {
        file: "a.py",
        heading: &["@timed", "def #(a,b):"],
        statements: ["    run('x',a)", "    stop(a,b)", "    log('#',b)"],
        closer: &[],
        least: 95,
    },
    Dialect {
        file: "a.rs",
        heading: &["#[test]", "fn #(a:A,b:B) {"],
        statements: ["    run(x,a);", "    stop(a,b);", "    log(#,b);"],
        closer: &["}"],
        least: 95,
    },
    Dialect {
        file: "a.js",
        heading: &["on('#',() => {"],
        statements: ["  run('x',a);", "  stop(a,b);", "  log('#',b);"],
        closer: &["});"],
        least: 90,
    },
    Dialect {
        file: "a.kt",
        heading: &["fun #(a:A,b:B) {"],
        statements: ["    run(x,a)", "    stop(a,b)", "    log(#,b)"],
        closer: &["}"],
        least: 40,
    },
    Dialect { file: "a", heading: &["[#]"], statements: ["run=1", "stop=1", "log=#"], closer: &["end"], least: 40 },
];

#[derive(Clone)]
struct Block {
    name: String,
    /// Each line's hidden identity, and its text with `#` for the name.
    lines: Vec<(usize, &'static str)>,
}

struct World {
    dice: Dice,
    dialect: &'static Dialect,
    blocks: Vec<Block>,
    born: usize,
    is_restyled: bool,
}

impl World {
    fn block(&mut self, texts: Vec<&'static str>) -> Block {
        let first = self.born;
        self.born += texts.len();
        Block { name: format!("job{first}"), lines: (first..).zip(texts).collect() }
    }

    fn fresh_block(&mut self) -> Block {
        let Dialect { heading, statements, closer, .. } = self.dialect;
        let body = (0..=self.dice.below(4)).map(|_| self.dice.pick(statements)).collect::<Vec<_>>();
        self.block([heading, &body[..], closer].concat())
    }

    /// Every line with its identity. Those that part the blocks have none.
    fn lines(&self) -> Vec<(Option<usize>, String)> {
        let mut lines = Vec::new();
        for block in &self.blocks {
            for &(identity, text) in &block.lines {
                let text = if text.starts_with("#[") { text.to_owned() } else { text.replace('#', &block.name) };
                lines.push((
                    Some(identity),
                    if self.is_restyled { text.replace(',', ", ").replace('\'', "\"") } else { text },
                ));
            }
            lines.push((None, String::new()));
        }
        lines
    }

    /// Changes which blocks there are or their order, but never both drops one and adds one, as renaming it would.
    fn rearrange(&mut self, may_add: bool) {
        let (one, other) = (self.dice.below(self.blocks.len()), self.dice.below(self.blocks.len()));
        match self.dice.below(6) {
            0 | 1 => self.blocks.swap(one, other),
            2 => {
                let block = self.blocks.remove(one);
                self.blocks.insert(other, block);
            }
            3 if may_add => {
                let copy = self.block(self.blocks[one].lines.iter().map(|&(_, text)| text).collect());
                self.blocks.insert(other, copy);
            }
            3 => drop(self.blocks.remove(one)),
            4 => self.blocks.reverse(),
            _ => self.is_restyled = !self.is_restyled,
        }
    }
}

fn text(lines: &[(Option<usize>, String)]) -> String {
    lines.iter().flat_map(|(_, line)| [line, "\n"]).collect()
}

#[test]
fn no_edit_lands_in_a_like_block() {
    for dialect in &DIALECTS {
        let (mut landed, mut possible) = (0, 0);
        for (seed, dice) in Dice::each(200) {
            let mut world = World { dice, dialect, blocks: Vec::new(), born: 0, is_restyled: false };
            world.blocks = (0..5).map(|_| world.fresh_block()).collect();
            let before = world.lines();
            let (mut desk, view) = Desk::seen(dialect.file, text(&before));
            let may_add = world.dice.below(2) == 0;
            for _ in 0..=world.dice.below(3) {
                world.rearrange(may_add);
                desk.save(text(&world.lines()));
                if world.dice.below(3) == 0 {
                    desk.changes(world.dice.pick(&["ann", "bob"]));
                }
            }

            let (target, mut now) = (world.dice.below(before.len()), world.lines());
            let (identity @ Some(_), old) = &before[target] else { continue };
            let (new, is_quotable) = (format!("{old} edited"), text(&before).matches(old.as_str()).count() == 1);
            let edit =
                if is_quotable && world.dice.below(2) == 0 { swap(old, &new) } else { put(view.id(target + 1), &new) };
            let (reply, place) = (desk.edit("ann", edit), now.iter().position(|(other, _)| other == identity));
            let story = format!("{} with seed {seed}, line {}\n{}\n{reply}", dialect.file, target + 1, text(&before));
            if reply.outcome == Outcome::Done {
                now[place.unwrap_or_else(|| panic!("its line was gone: {story}"))].1 = new;
                landed += 1;
            }
            assert_eq!(desk.text(), text(&now), "{story}");
            possible += usize::from(place.is_some());
        }
        assert!(100 * landed >= dialect.least * possible, "{}: {landed} of {possible} landed", dialect.file);
    }
}
