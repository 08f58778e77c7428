//! Seeded properties of work.

use std::collections::BTreeSet;

use readledger_engine::{Labels, Order, Span};

use crate::desk::{Desk, Dice, Outcome, REAPPLY, after, put};

const AGENTS: [&str; 4] = ["ann", "bob", "cy", "dee"];

/// A line of the base, and what one author put in its place.
struct Slot {
    base: String,
    edit: Option<(&'static str, Vec<String>)>,
}

fn text_of<'a>(slots: impl Iterator<Item = &'a Slot>, is_wanted: impl Fn(&str) -> bool) -> String {
    let lines = slots.flat_map(|slot| match &slot.edit {
        Some((by, lines)) if is_wanted(by) => lines.as_slice(),
        _ => std::slice::from_ref(&slot.base),
    });
    lines.map(|line| format!("{line}\n")).collect()
}

#[test]
fn in_any_order_each_commit_holds_exactly_its_agent_s_lines() {
    const BODY: usize = 5;
    for (seed, mut dice) in Dice::each(60) {
        let line = |function: usize, n: usize, dice: &mut Dice| match n {
            0 => format!("def function_{function}():"),
            1 => format!("    begin_{function}()"),
            _ => format!("    step(\"{}\")", dice.below(3)),
        };
        let function = |f| (0..2 + BODY).map(|n| Slot { base: line(f, n, &mut dice), edit: None }).collect();
        let mut functions: Vec<Vec<Slot>> = (0..4).map(function).collect();
        let mut order: Vec<usize> = (0..functions.len()).collect();
        let present =
            |functions: &[Vec<Slot>], order: &[usize]| text_of(order.iter().flat_map(|&f| &functions[f]), |_| true);
        let mut desk = Desk::committed("m.py", &present(&functions, &order));
        for round in 0..14 {
            let (f, n, name) = (dice.below(4), 2 + dice.below(BODY), dice.pick(&AGENTS));
            match dice.below(8) {
                0 => {
                    let edits = functions.iter_mut().flatten().filter_map(|slot| slot.edit.as_mut());
                    edits.flat_map(|(_, lines)| lines).for_each(|line| *line = line.replace('\'', "\""));
                }
                1 => order.swap(dice.below(4), dice.below(4)),
                2 if functions[f][1].edit.is_none() => {
                    functions[f][1].edit = Some(("outside", vec![format!("    person_{round}()")]));
                }
                _ if functions[f][n].edit.is_none() => {
                    let above = order.iter().take_while(|&&other| other != f).flat_map(|&f| &functions[f]);
                    let number = text_of(above.chain(&functions[f][..n]), |_| true).lines().count() + 1;
                    let view = desk.read_as(name, Span::line(number - 1), Labels::Ids, true);
                    let (id, new) = (view.id(number), format!("    call('{}')", dice.below(2)));
                    let (edit, lines) = match dice.below(3) {
                        0 => (put(id, &new), vec![new]),
                        1 => (after(id, &new), vec![functions[f][n].base.clone(), new]),
                        _ => (put(id, ""), Vec::new()),
                    };
                    desk.edit(name, edit).done();
                    functions[f][n].edit = Some((name, lines));
                }
                _ => {}
            }
            desk.save(present(&functions, &order));
            for name in AGENTS {
                let expected = text_of(functions.iter().flatten(), |by| by == name);
                assert_eq!(
                    desk.export(&[name]),
                    Ok(expected),
                    "seed {seed}, round {round}, {order:?}\n{}",
                    desk.text()
                );
            }
            if dice.below(10) == 0 {
                desk.restart();
            }
        }
        let (mut waiting, mut done) = (AGENTS.to_vec(), Vec::new());
        while !waiting.is_empty() {
            let name = waiting.swap_remove(dice.below(waiting.len()));
            done.push(name);
            let told = desk.changes(name).to_string();
            assert!(!told.contains("[overwritten]"), "seed {seed}: {told}");
            let expected = text_of(functions.iter().flatten(), |by| done.contains(&by));
            assert_eq!(desk.commit_work(&[name]), expected, "seed {seed}, after {done:?}");
        }
        assert!(!desk.has_work(), "seed {seed}");
    }
}

fn lines_of(desk: &Desk) -> Vec<String> {
    desk.text().lines().map(str::to_owned).collect()
}

/// Every line is unique, and an agent's has its name in it, so the file alone says what is lost.
#[test]
fn under_wipes_and_old_buffers_every_loss_is_told_and_nothing_comes_back_twice() {
    for (seed, mut dice) in Dice::each(120) {
        let base: String = (0..12).map(|n| format!("base_{n}\n")).collect();
        let mut desk = Desk::committed("f", &base);
        let (mut buffers, mut log) = (vec![base.clone()], Vec::new());
        // When an agent's edit comes back, the lines that it had replaced are under it again, and are no loss.
        let mut replaced = BTreeSet::new();
        // A lost line that an old buffer brings back is the person's, if its agent has given it up or it no longer merges.
        let mut disowned = BTreeSet::new();
        for round in 0..30 {
            let (name, before) = (dice.pick(&AGENTS), lines_of(&desk));
            let (at, choice) = (dice.below(before.len()), dice.below(14));
            log.push(format!("{choice} {name} {at}: {before:?}"));
            let context = format!("seed {seed}\n{}", log.join("\n"));
            let mut is_seen = true;
            match choice {
                0..=5 if before.len() > 3 => {
                    let id = desk.read_as(name, Span::line(at), Labels::Ids, true).id(at + 1);
                    let new = format!("{name}_{round}\n{name}_{round}_b");
                    desk.edit(name, dice.pick(&[put(&id, &new), after(&id, &new), put(&id, "")])).done();
                    replaced.extend(before.iter().filter(|line| !lines_of(&desk).contains(line)).cloned());
                }
                6 | 7 => {
                    let mut lines = before.clone();
                    lines.splice(at..at + dice.below(2).min(lines.len() - at), [format!("person_{round}")]);
                    desk.save(lines.join("\n") + "\n");
                    is_seen = false;
                }
                8 => {
                    desk.save(dice.pick(&buffers));
                    let blamed =
                        lines_of(&desk).into_iter().zip(desk.blame().split(' ').map(str::to_owned).collect::<Vec<_>>());
                    disowned.extend(
                        blamed
                            .filter(|(line, by)| !before.contains(line) && !line.starts_with(by))
                            .map(|(line, _)| line),
                    );
                    is_seen = false;
                }
                9 if desk.history.work().is_some() => {
                    let stood: Vec<_> = before.iter().filter(|line| !line.starts_with("person")).collect();
                    let had_no_losses = desk.history.work().unwrap().losses().is_empty();
                    desk.save(&base);
                    desk.restart();
                    if desk.history.work().is_some() {
                        desk.rework(REAPPLY);
                    }
                    let after = lines_of(&desk);
                    let is_back = |line: &&String| line.starts_with("base") || after.contains(line);
                    assert!(!had_no_losses || stood.iter().all(is_back), "{context}\n{after:?}");
                    AGENTS.iter().for_each(|name| drop(desk.changes(name)));
                    continue;
                }
                10 => _ = desk.redo(name),
                11 if desk.history.work().is_some() => {
                    desk.rework(Order::Revert(vec![name.into()]));
                    is_seen = false;
                }
                12 => buffers.push(desk.text()),
                _ => {}
            }
            let now = lines_of(&desk);
            assert_eq!(now.iter().collect::<BTreeSet<_>>().len(), now.len(), "{context}\n{now:?}");
            for agent in AGENTS {
                let is_lost = |line: &String| {
                    line.starts_with(agent)
                        && !now.contains(line)
                        && !replaced.contains(line)
                        && !disowned.contains(line)
                };
                let told = desk.changes(agent).is(Outcome::Done).to_string().contains("[overwritten]");
                let authors = desk.history.work().map(|work| work.agents()).unwrap_or_default();
                assert!(
                    told || is_seen || !before.iter().any(is_lost) || !authors.contains(agent),
                    "{agent}, {context}\n{now:?}"
                );
                assert!(!told || !is_seen, "{agent}, {context}\n{now:?}");
            }
            if desk.history.work().is_some() {
                assert_eq!(desk.export(&["ann", "bob", "cy", "dee", "outside"]), Ok(desk.text()), "{context}");
                for (line, author) in now.iter().zip(desk.blame().split(' ')) {
                    assert!(line.starts_with(author) || !AGENTS.contains(&author), "{line} by {author}, {context}");
                }
            }
        }
    }
}
