//! Every line has a hidden identity. No accepted edit may land on another line, or touch a byte that it did not name.

use std::collections::{HashMap, HashSet};

use readledger_engine::{Labels, Span};

use crate::desk::{Desk, Dice, Outcome, Reply, after, put_range, swap};

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const COMMON: [&str; 6] = ["}", "}", "", "x();", "x(); y();", "end"];

#[derive(Clone, Debug, PartialEq)]
struct Line {
    identity: usize,
    text: String,
    ending: &'static str,
}

#[derive(Default)]
struct Memory {
    /// Each id that it was shown, and the identity of the line.
    ids: Vec<(String, usize)>,
    /// The lines that it was shown or wrote.
    known: HashSet<usize>,
    /// The file at its last read, and what it read, if it has not edited since.
    last_read: Option<(Vec<Line>, Span)>,
}

struct World {
    dice: Dice,
    desk: Desk,
    lines: Vec<Line>,
    /// The versions since the last edit by an agent, and all versions ever.
    outside_run: Vec<Vec<Line>>,
    past: HashSet<Vec<String>>,
    memories: HashMap<&'static str, Memory>,
    born: usize,
    log: String,
}

fn bytes(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| [&line.text, line.ending]).collect()
}

fn texts(lines: &[Line]) -> Vec<String> {
    lines.iter().map(|line| line.text.clone()).collect()
}

fn body(lines: &[Line]) -> String {
    lines.iter().flat_map(|line| [&line.text, "\n"]).collect()
}

/// Whether a line with words went, and the only one like it came, which nobody could tell from a move.
fn feigns_a_move(old: &[Line], new: &[Line]) -> bool {
    let sole = |lines: &[Line], text: &str| {
        let mut alike = lines.iter().filter(|line| line.text == text).map(|line| line.identity);
        alike.next().filter(|_| alike.next().is_none())
    };
    let worded = old.iter().filter(|line| line.text.contains(char::is_alphanumeric));
    worded.filter_map(|line| sole(old, &line.text).zip(sole(new, &line.text))).any(|(then, now)| then != now)
}

/// Whether no alignment keeps more lines than really stayed. Otherwise the bytes tell a story that is not the true one.
fn is_plainest_story(old: &[Line], new: &[Line]) -> bool {
    if feigns_a_move(old, new) {
        return false;
    }
    let mut row = vec![0; new.len() + 1];
    for a in old {
        let above = row.clone();
        for (j, b) in new.iter().enumerate() {
            row[j + 1] = (above[j] + usize::from(a.text == b.text)).max(above[j + 1]).max(row[j]);
        }
    }
    row[new.len()] == old.iter().filter(|a| new.iter().any(|b| b.identity == a.identity)).count()
}

/// A quote names text, so it still means its place if someone replaced lines there by the very same ones. This gives
/// the identities at the ends of such a place: the one match between the nearest lines that stayed.
fn rewritten_in_place(then: &[Line], quoted: Span, now: &[Line]) -> Option<(usize, usize)> {
    let place = |line: &Line| now.iter().position(|other| other.identity == line.identity);
    let from = then[..quoted.start].iter().rev().find_map(place).map_or(0, |above| above + 1);
    let until = then[quoted.end..].iter().find_map(place).unwrap_or(now.len());
    let quoted = &then[quoted.range()];
    let fits =
        |(old, new): (&Line, &Line)| old.identity == new.identity || (old.text == new.text && place(old).is_none());
    let found = now[from..until].windows(quoted.len()).find(|lines| quoted.iter().zip(*lines).all(fits))?;
    Some((found[0].identity, found[found.len() - 1].identity))
}

impl World {
    fn fresh_lines(&mut self, count: usize) -> Vec<Line> {
        let lines = (0..count).map(|_| {
            self.born += 1;
            let text =
                if self.dice.below(4) == 0 { format!("f{}();", self.born) } else { self.dice.pick(&COMMON).into() };
            Line { identity: self.born, text, ending: self.dice.pick(&["\n", "\n", "\r\n"]) }
        });
        lines.collect()
    }

    fn outside(&mut self) {
        let (span, mut next) = (self.dice.span(self.lines.len(), 3), self.lines.clone());
        let count = self.dice.below(5);
        let (mut added, copied) = (self.fresh_lines(count), self.dice.below(self.lines.len()));
        if self.dice.below(3) == 0 {
            added
                .iter_mut()
                .zip(&self.lines[copied..])
                .for_each(|(line, original)| line.text.clone_from(&original.text));
        }
        next.splice(span.range(), added);
        if self.outside_run.iter().all(|earlier| is_plainest_story(earlier, &next)) && self.past.insert(texts(&next)) {
            self.log += &format!("outside: {:?}\n", bytes(&next));
            self.desk.save(bytes(&next));
            self.outside_run.push(next.clone());
            self.lines = next;
        }
    }

    fn hear(&mut self, name: &'static str, reply: &Reply) {
        self.log += &format!("{name} hears:\n{reply}");
        let memory = self.memories.entry(name).or_default();
        for (line, id, _) in reply.lines() {
            let identity = self.lines[line].identity;
            let earlier = memory.ids.iter().find(|(known, _)| *known == id);
            assert!(earlier.is_none_or(|&(_, other)| other == identity), "{id} was issued for two lines\n{}", self.log);
            memory.ids.push((id, identity));
            memory.known.insert(identity);
        }
    }

    fn read(&mut self, name: &'static str) {
        let span =
            if self.dice.below(2) == 0 { Span::new(0, self.lines.len()) } else { self.dice.span(self.lines.len(), 12) };
        let reply = self.desk.read_as(name, span, Labels::Ids, true);
        self.hear(name, &reply);
        self.memories.entry(name).or_default().last_read = Some((self.lines.clone(), span));
    }

    /// Whether the edit was accepted, if the agent had anything to aim at.
    fn edit(&mut self, name: &'static str) -> Option<bool> {
        let count = self.dice.below(3);
        let mut new = self.fresh_lines(count);
        // A line that was never there keeps the file from coming back to earlier bytes, which would be no change.
        self.born += 1;
        new.insert(
            self.dice.below(count + 1),
            Line { identity: self.born, text: format!("by {name} {}", self.born), ending: "\n" },
        );
        let (memory, dice) = (self.memories.get_mut(name)?, &mut self.dice);
        let style = dice.below(5);
        let (edit, first, last) = if style < 3 {
            let from = memory.ids.len().checked_sub(1 + dice.below(memory.ids.len().min(60)))?;
            let (start, end) = (&memory.ids[from], memory.ids.get(from + dice.below(4) * usize::from(style == 0))?);
            (
                if style == 2 { after(&start.0, &body(&new)) } else { put_range(&start.0, &end.0, &body(&new)) },
                start.1,
                end.1,
            )
        } else {
            let (then, read) = memory.last_read.take()?;
            let span = Some(dice.span(read.len(), 3)).filter(|span| !span.is_empty())?;
            let (span, whole) = (Span::sized(read.start + span.start, span.len()), body(&then));
            let quote = body(&then[span.range()]);
            (style == 3 || whole.find(&quote) == whole.rfind(&quote)).then_some(())?;
            // Lines that a quote repeats would keep their identity, so the new ones are made distinct.
            new.iter_mut()
                .filter(|_| style == 4)
                .for_each(|line| line.text = format!("{} {}", line.text, line.identity));
            let edit =
                if style == 3 { put_range(span.start + 1, span.end, &body(&new)) } else { swap(&quote, &body(&new)) };
            let ends = if style == 4 { rewritten_in_place(&then, span, &self.lines) } else { None };
            let (first, last) = ends.unwrap_or((then[span.start].identity, then[span.end - 1].identity));
            (edit, first, last)
        };
        self.log += &format!("{name} edits: {edit:?}\n");
        let reply = self.desk.edit(name, edit);
        if reply.outcome == Outcome::Done {
            let place = |identity| self.lines.iter().position(|line| line.identity == identity);
            let (Some(start), Some(end)) = (place(first), place(last)) else {
                panic!("its line was gone\n{}{reply}", self.log)
            };
            let span = if style == 2 { Span::sized(start + 1, 0) } else { Span::new(start, end + 1) };
            let unseen =
                self.lines[span.range()].iter().find(|line| style != 4 && !memory.known.contains(&line.identity));
            assert_eq!(unseen, None, "it replaced a line that it never saw\n{}{reply}", self.log);

            let (before, behind, written) =
                (bytes(&self.lines[..span.start]), bytes(&self.lines[span.end..]), self.desk.text());
            let middle = written.strip_prefix(&before).and_then(|rest| rest.strip_suffix(&behind));
            assert_eq!(middle.map(|middle| middle.replace('\r', "")), Some(body(&new)), "\n{}{reply}", self.log);
            for (line, real) in new.iter_mut().zip(middle.unwrap_or_default().split_inclusive('\n')) {
                line.ending = if real.ends_with("\r\n") { "\r\n" } else { "\n" };
            }
            memory.known.extend(new.iter().map(|line| line.identity));
            memory.last_read = None;
            self.lines.splice(span.range(), new);
            self.past.insert(texts(&self.lines));
            self.outside_run = vec![self.lines.clone()];
        }
        assert_eq!(self.desk.text(), bytes(&self.lines), "\n{}", self.log);
        self.hear(name, &reply);
        Some(reply.outcome == Outcome::Done)
    }
}

#[test]
fn no_edit_lands_on_another_line() {
    let (mut accepted, mut refused) = (0, 0);
    for (seed, dice) in Dice::each(300) {
        let (desk, log) = (Desk::new("f", ""), format!("seed {seed}\n"));
        let (lines, outside_run, past, memories) = Default::default();
        let mut world = World { dice, desk, lines, outside_run, past, memories, born: 0, log };
        world.lines = world.fresh_lines(24);
        world.desk.save(bytes(&world.lines));
        world.outside_run.push(world.lines.clone());
        world.past.insert(texts(&world.lines));
        for _ in 0..80 {
            let name = world.dice.pick(&AGENTS);
            match world.dice.below(20) {
                0..5 => world.outside(),
                5..9 => world.read(name),
                9 => {
                    let reply = world.desk.changes(name);
                    world.hear(name, &reply);
                }
                10 => world.desk.restart(),
                _ => match world.edit(name) {
                    Some(true) => accepted += 1,
                    Some(false) => refused += 1,
                    None => {}
                },
            }
        }
    }
    assert!(accepted > refused && refused > accepted / 20, "{accepted} accepted and {refused} refused prove little");
}
