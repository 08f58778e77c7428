//! Work in statements that a formatter keeps splitting and joining, through commits, wipes and reapplying.

use readledger_engine::Order;

use crate::desk::{Desk, Dice, swap};

const STATEMENTS: usize = 4;
const AGENTS: [&str; 2] = ["ann", "bob"];

#[derive(Clone, Copy, Debug)]
enum Step {
    /// A statement's agent gives it a new revision.
    Edit(usize),
    Format(usize),
    Commit(usize),
    CommitAll,
    /// Everything is committed, and the other branch checked out.
    Switch,
    Restart,
    Stash,
    Wipe,
    Reapply,
    WipeAndReapply,
}

fn source(revisions: &[usize], layout: usize) -> String {
    let statement = |(n, revision)| match layout {
        0 => format!("    let v{n} = compute(input, \"item {n} rev {revision}\");\n"),
        1 => format!("    let v{n} =\n        compute(input, \"item {n} rev {revision}\");\n"),
        _ => format!("    let v{n} = compute(\n        input,\n        \"item {n} rev {revision}\",\n    );\n"),
    };
    format!("fn f() {{\n{}}}\n", revisions.iter().enumerate().map(statement).collect::<String>())
}

/// The revision of each statement, if the text is whole.
fn revisions(text: &str) -> Result<Vec<usize>, String> {
    let numbers = text.split(" rev ").skip(1).filter_map(|rest| rest.split('"').next()?.parse().ok());
    let found: Vec<usize> = numbers.collect();
    let bare = |text: &str| text.split_whitespace().collect::<String>().replace(",)", ")");
    let is_whole = found.len() == STATEMENTS && bare(text) == bare(&source(&found, 0));
    if is_whole { Ok(found) } else { Err(format!("damaged:\n{text}")) }
}

fn play(steps: &[Step]) -> Result<(), String> {
    let mut head = source(&[0; STATEMENTS], 0);
    let mut other = head.clone();
    let mut desk = Desk::new("f.rs", &head);
    for (count, step) in (1..).zip(steps) {
        let (text, before, committed) = (desk.text(), revisions(&desk.text())?, revisions(&head)?);
        match *step {
            Step::Edit(n) => {
                desk.read(AGENTS[n % 2]);
                let literal = |revision| format!("\"item {n} rev {revision}\"");
                desk.edit(AGENTS[n % 2], swap(&literal(before[n]), &literal(count))).done();
            }
            Step::Format(layout) => desk.save(source(&before, layout)),
            Step::Commit(_) if desk.history.work().is_none() => {}
            Step::Commit(agent) => {
                head = desk.export(&[AGENTS[agent]]).map_err(|lacks| format!("rests on {lacks:?}"))?;
                let wanted = (0..STATEMENTS).map(|n| if n % 2 == agent { before[n] } else { committed[n] });
                if !revisions(&head)?.into_iter().eq(wanted) {
                    return Err(format!("wrong commit:\n{head}"));
                }
            }
            Step::CommitAll => head = text,
            Step::Switch => {
                desk.set_head(Some(&text));
                head = std::mem::replace(&mut other, text);
                desk.set_head(Some(&head));
                desk.save(&head);
            }
            Step::Restart => desk.restart(),
            Step::Stash => {
                desk.save(&head);
                desk.save(text);
            }
            Step::Wipe | Step::WipeAndReapply => desk.save(&head),
            Step::Reapply => {}
        }
        desk.set_head(Some(&head));
        if matches!(step, Step::Reapply | Step::WipeAndReapply) && desk.history.work().is_some() {
            desk.rework(Order::Reapply);
        }
        let after = revisions(&desk.text())?;
        let is_lost = |n: usize| before[n] != committed[n] && after[n] != before[n];
        if matches!(step, Step::Reapply | Step::WipeAndReapply) && (0..STATEMENTS).any(is_lost) {
            return Err(format!("not restored:\n{}", desk.text()));
        }
    }
    Ok(())
}

#[test]
fn formatting_that_another_branch_holds_a_part_of_is_not_reapplied() {
    use Step::*;
    assert_eq!(play(&[Format(1), Edit(3), Switch, Format(1), Edit(1), Wipe, Switch, Switch, Reapply]), Ok(()));
}

#[test]
fn commits_are_exact_and_a_reapply_brings_back_what_stood() {
    let mut failures = std::collections::BTreeMap::new();
    for (seed, mut dice) in Dice::each(150) {
        let mut pick = |_| match dice.below(21) {
            0..5 => Step::Edit(dice.below(STATEMENTS)),
            5..10 => Step::Format(dice.below(3)),
            10..12 => Step::Commit(dice.below(AGENTS.len())),
            12 => Step::CommitAll,
            13 => Step::Stash,
            14 => Step::Wipe,
            15 => Step::Reapply,
            16..18 => Step::Switch,
            18 => Step::Restart,
            _ => Step::WipeAndReapply,
        };
        let mut steps: Vec<Step> = (0..20).map(&mut pick).collect();
        if play(&steps).is_ok() {
            continue;
        }
        for n in (0..steps.len()).rev() {
            let fewer = [&steps[..n], &steps[n + 1..]].concat();
            if play(&fewer).is_err() {
                steps = fewer;
            }
        }
        failures.insert((steps.len(), seed), format!("seed {seed}, {steps:?}: {}", play(&steps).unwrap_err()));
    }
    assert!(failures.is_empty(), "{} fail:\n{}", failures.len(), Vec::from_iter(failures.into_values()).join("\n"));
}
