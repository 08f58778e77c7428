//! Work in statements that a formatter keeps splitting and joining, through commits, wipes and reapplying.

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
    /// The same, which is only noticed after a statement has been edited.
    CommitAllBefore(usize),
    /// Everything is committed, and the other branch checked out.
    Switch,
    /// The same as git does it, with the files written before HEAD moves. A statement may be edited in between.
    SwitchAround(Option<usize>),
    /// The other branch is checked out by force, with nothing committed. The file is seen empty, and then only after
    /// so many switches.
    ForceSwitch(usize),
    /// The formatter saves what it read before a statement was edited.
    FormatOver(usize, usize),
    /// The formatter has emptied the file to write it when the daemon restarts.
    RestartInFormat(usize),
    Restart,
    Stash,
    /// A statement is edited after git has read the file for a stash, and before it wipes the file.
    StashOver(usize),
    /// The same after git has wiped the file, and before it brings the stash back.
    PopOver(usize),
    Wipe,
    Reapply,
    WipeAndReapply,
}

impl Step {
    /// A stale save is nobody's work, so after one the texts need only be whole.
    fn is_stale(&self) -> bool {
        matches!(self, Self::FormatOver(..) | Self::StashOver(_) | Self::PopOver(_) | Self::ForceSwitch(_))
    }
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

fn edit(desk: &mut Desk, n: usize, revision: usize) -> Result<(), String> {
    let (before, literal) = (revisions(&desk.text())?, |revision| format!("\"item {n} rev {revision}\""));
    desk.read(AGENTS[n % 2]);
    desk.edit(AGENTS[n % 2], swap(&literal(before[n]), &literal(revision))).done();
    Ok(())
}

fn play(steps: &[Step]) -> Result<(), String> {
    let mut head = source(&[0; STATEMENTS], 0);
    let mut other = head.clone();
    let mut desk = Desk::new("f.rs", &head);
    let is_exact = !steps.iter().any(Step::is_stale);
    for (count, step) in (1..).zip(steps) {
        let (text, before, committed) = (desk.text(), revisions(&desk.text())?, revisions(&head)?);
        let has_work = desk.history.work().is_some() && AGENTS.iter().any(|name| desk.blame().contains(name));
        match *step {
            Step::Edit(n) => edit(&mut desk, n, count)?,
            Step::Format(layout) => desk.save(source(&before, layout)),
            Step::Commit(_) if desk.history.work().is_none() => {}
            Step::Commit(agent) => {
                match desk.export(&[AGENTS[agent]]) {
                    Ok(exported) => head = exported,
                    Err(lacks) if is_exact => return Err(format!("rests on {lacks:?}")),
                    Err(_) => {}
                }
                let wanted = (0..STATEMENTS).map(|n| if n % 2 == agent { before[n] } else { committed[n] });
                if !revisions(&head)?.into_iter().eq(wanted) && is_exact {
                    return Err(format!("wrong commit:\n{head}"));
                }
            }
            Step::CommitAll => head = text,
            Step::CommitAllBefore(n) => {
                head = text;
                edit(&mut desk, n, count)?;
            }
            Step::Switch => {
                desk.set_head(Some(&text));
                head = std::mem::replace(&mut other, text);
                desk.set_head(Some(&head));
                desk.save(&head);
            }
            Step::SwitchAround(n) => {
                desk.set_head(Some(&text));
                head = std::mem::replace(&mut other, text);
                desk.save(&head);
                if let Some(n) = n {
                    edit(&mut desk, n, count)?;
                }
            }
            Step::ForceSwitch(times) => {
                desk.save("");
                for _ in 0..times {
                    std::mem::swap(&mut head, &mut other);
                    desk.set_head(Some(&head));
                }
                desk.save(&head);
            }
            Step::FormatOver(n, layout) => {
                edit(&mut desk, n, count)?;
                desk.save(source(&before, layout));
            }
            Step::RestartInFormat(layout) => {
                desk.save("");
                desk.restart();
                desk.save(source(&before, layout));
            }
            Step::Restart => desk.restart(),
            Step::Stash => {
                desk.save(&head);
                desk.save(text);
            }
            Step::StashOver(n) => {
                edit(&mut desk, n, count)?;
                desk.save(&head);
                desk.save(text);
            }
            Step::PopOver(n) => {
                desk.save(&head);
                desk.set_head(Some(&head));
                edit(&mut desk, n, count)?;
                desk.save(text);
            }
            Step::Wipe | Step::WipeAndReapply => desk.save(&head),
            Step::Reapply => {}
        }
        desk.set_head(Some(&head));
        if matches!(step, Step::Reapply | Step::WipeAndReapply) && desk.history.work().is_some() {
            desk.rework(crate::desk::REAPPLY);
        }
        let after = revisions(&desk.text())?;
        // After a stale save, a later revision that it had overwritten may come back instead.
        let is_back = |n: usize| after[n] == before[n] || (!is_exact && after[n] > before[n].max(committed[n]));
        let must_restore = match step {
            Step::Reapply => is_exact,
            Step::WipeAndReapply => is_exact || has_work,
            _ => false,
        };
        if must_restore && (0..STATEMENTS).any(|n| before[n] != committed[n] && !is_back(n)) {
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
fn a_stale_save_and_the_work_that_it_overwrote_do_not_both_come_back() {
    use Step::*;
    assert_eq!(play(&[FormatOver(2, 2), WipeAndReapply]), Ok(()));
    assert_eq!(play(&[FormatOver(3, 2), Edit(3), SwitchAround(None), Reapply]), Ok(()));
    assert_eq!(play(&[Edit(2), Format(1), FormatOver(2, 1), Format(0), Commit(0)]), Ok(()));
}

#[test]
fn work_outlasts_a_restart_while_its_file_is_being_written() {
    use Step::*;
    assert_eq!(play(&[Format(2), Edit(3), RestartInFormat(1), Commit(1)]), Ok(()));
}

#[test]
fn a_line_of_an_old_layout_is_not_known_again_by_chance() {
    use Step::*;
    assert_eq!(play(&[Edit(1), RestartInFormat(2), Edit(3), Format(0), FormatOver(0, 2), Commit(1)]), Ok(()));
    assert_eq!(play(&[Edit(2), Format(1), WipeAndReapply, Format(2), Edit(0), FormatOver(0, 1), Reapply]), Ok(()));
}

#[test]
fn the_latest_wipe_is_undone_whole_before_an_earlier_loss_is_tried() {
    use Step::*;
    assert_eq!(play(&[Edit(2), Format(2), Format(1), FormatOver(0, 2), WipeAndReapply]), Ok(()));
    assert_eq!(play(&[Format(2), FormatOver(0, 1), StashOver(2), SwitchAround(None), WipeAndReapply]), Ok(()));
}

#[test]
fn formatting_after_a_wipe_is_not_taken_for_a_stash_that_has_come_back() {
    use Step::*;
    let wiped = [Format(2), Switch, SwitchAround(Some(1)), Format(0), Edit(1), Wipe];
    assert_eq!(play(&[&wiped[..], &[RestartInFormat(1), Commit(1)]].concat()), Ok(()));
}

#[test]
fn a_commit_that_is_noticed_only_after_the_next_edit_leaves_that_edit_whole() {
    use Step::*;
    let formatted = [Format(2), CommitAllBefore(2), RestartInFormat(0), Edit(1), Format(2), Edit(0)];
    assert_eq!(play(&[&formatted[..], &[CommitAllBefore(2), Commit(0)]].concat()), Ok(()));
}

#[test]
fn a_line_that_equals_a_committed_one_beside_it_is_not_taken_for_an_outside_change() {
    use Step::*;
    let switched = [Format(1), Switch, CommitAllBefore(1), Format(1), Wipe, Switch];
    assert_eq!(play(&[&switched[..], &[Edit(3), WipeAndReapply, CommitAllBefore(3), Commit(1)]].concat()), Ok(()));
}

#[test]
fn work_that_stale_saves_and_formatting_have_buried_comes_back_whole_or_not_at_all() {
    use Step::*;
    let buried = [Edit(2), Edit(1), Format(2), ForceSwitch(1), Format(2), PopOver(2), FormatOver(3, 0)];
    assert_eq!(play(&[&buried[..], &[PopOver(2), Reapply]].concat()), Ok(()));
    let buried = [Commit(1), SwitchAround(None), PopOver(2), WipeAndReapply, Format(1), FormatOver(2, 2), Edit(1)];
    assert_eq!(play(&[&buried[..], &[PopOver(2), Reapply]].concat()), Ok(()));
}

#[test]
fn work_does_not_come_back_beside_what_has_taken_its_place() {
    use Step::*;
    let replaced = [StashOver(0), WipeAndReapply, FormatOver(3, 0), StashOver(0), Format(1), PopOver(0)];
    assert_eq!(play(&[&replaced[..], &[SwitchAround(Some(0)), Switch, WipeAndReapply]].concat()), Ok(()));
}

#[test]
fn a_branch_that_holds_the_first_line_of_a_change_does_not_hold_the_change() {
    use Step::*;
    assert_eq!(play(&[Format(2), Switch, Edit(3), FormatOver(2, 2), ForceSwitch(1), Reapply, Commit(1)]), Ok(()));
}

#[test]
fn work_whose_place_a_switch_has_taken_is_not_committed_beside_the_old_statement() {
    use Step::*;
    let switched = [Edit(3), Format(1), ForceSwitch(2), Format(1), SwitchAround(Some(0))];
    assert_eq!(play(&[&switched[..], &[FormatOver(3, 1), Commit(1)]].concat()), Ok(()));
}

#[test]
fn a_reapply_does_not_go_back_to_a_text_that_the_file_never_had() {
    use Step::*;
    let branched = [Edit(2), Format(2), SwitchAround(None), Format(0), SwitchAround(None), PopOver(2), WipeAndReapply];
    assert_eq!(play(&[&branched[..], &[ForceSwitch(1), Edit(0), Format(2), ForceSwitch(1), Reapply]].concat()), Ok(()));
}

#[test]
fn a_lost_line_that_a_reformatted_branch_happens_to_have_is_not_taken_for_committed() {
    use Step::*;
    let wiped = [Format(0), SwitchAround(Some(1)), Wipe, RestartInFormat(2)];
    assert_eq!(play(&[&wiped[..], &[Switch, Format(2), Edit(1), Commit(1)]].concat()), Ok(()));
}

#[test]
fn a_wipe_is_taken_back_whole_whatever_came_before_it() {
    use Step::*;
    let mixed = [FormatOver(0, 2), Wipe, Format(1), CommitAllBefore(2), FormatOver(0, 0), Edit(0)];
    assert_eq!(play(&[&mixed[..], &[WipeAndReapply]].concat()), Ok(()));
}

#[test]
fn commits_are_exact_and_a_reapply_brings_back_what_stood() {
    let mut failures = std::collections::BTreeMap::new();
    for (seed, mut dice) in Dice::each(150) {
        let mut pick = |_| match dice.below(32) {
            0..5 => Step::Edit(dice.below(STATEMENTS)),
            5..10 => Step::Format(dice.below(3)),
            10..12 => Step::Commit(dice.below(AGENTS.len())),
            12 => Step::CommitAll,
            13 => Step::Stash,
            14 => Step::Wipe,
            15 => Step::Reapply,
            16..18 => Step::Switch,
            18 => Step::Restart,
            19 => Step::SwitchAround(None),
            20 => Step::SwitchAround(Some(dice.below(STATEMENTS))),
            22 => Step::RestartInFormat(dice.below(3)),
            23 => Step::StashOver(dice.below(STATEMENTS)),
            21 => Step::FormatOver(dice.below(STATEMENTS), dice.below(3)),
            24..26 => Step::ForceSwitch(1 + dice.below(2)),
            26..28 => Step::CommitAllBefore(dice.below(STATEMENTS)),
            28..30 => Step::PopOver(dice.below(STATEMENTS)),
            _ => Step::WipeAndReapply,
        };
        let mut steps: Vec<Step> = (0..40).map(&mut pick).collect();
        if seed % 4 < 2 {
            steps.retain(|step| !step.is_stale());
        }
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
