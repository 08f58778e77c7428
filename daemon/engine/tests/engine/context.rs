//! Short answers, notices and the agent's context.

use readledger_engine::{Budget, Call, Class, Labels, Span, State};

use crate::desk::{Desk, Dice, Outcome, Reply, after, numbered, put, put_range, swap};

/// Consecutive lines that one call put in the agent's context. Every line in the file is distinct.
type Block = (Call, Vec<String>);

fn blocks(reply: &Reply) -> Vec<Block> {
    let mut lines: Vec<_> = reply.lines().map(|(line, _, text)| (line, text.to_owned())).collect();
    lines.sort();
    lines.dedup();
    let runs = lines.chunk_by(|a, b| a.0 + 1 == b.0);
    runs.map(|run| (reply.call, run.iter().map(|(_, text)| text.clone()).collect())).collect()
}

/// What an agent that holds only `context` would have wrong or missing about these lines, if anything.
fn mistake(context: &[Block], lines: &[String]) -> Option<String> {
    let latest = |line: &String| {
        context.iter().rev().find_map(|(_, block)| Some((block, block.iter().position(|held| held == line)?)))
    };
    if let Some(line) = lines.iter().find(|line| latest(line).is_none()) {
        return Some(format!("{line} is not in context"));
    }
    lines.windows(2).find_map(|two| {
        let ((above, i), (below, j)) = (latest(&two[0])?, latest(&two[1])?);
        let (next, previous) = (above.get(i + 1), j.checked_sub(1).map(|j| &below[j]));
        // It takes two lines to be parted if the last word on each puts another line on that side of it.
        (next.is_some_and(|next| *next != two[1]) && previous.is_some_and(|previous| *previous != two[0]))
            .then(|| format!("{} and {} are believed to be apart", two[0], two[1]))
    })
}

#[test]
fn a_short_answer_is_never_false() {
    let mut short = 0;
    for (seed, mut dice) in Dice::each(300) {
        let (mut desk, mut context, mut log) =
            (Desk::new("f", numbered(40)), Vec::<Block>::new(), format!("seed {seed}\n"));
        for step in 0..80 {
            let lines: Vec<String> = desk.text().lines().map(str::to_owned).collect();
            let (span, count) = (dice.span(lines.len(), 3), dice.below(4));
            let new: Vec<String> = (0..count).map(|n| format!("new {step}.{n}")).collect();
            let ended = |lines: &[String]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
            // Small budgets cut pages, notices and receipts short.
            desk.budget = Budget { bytes: dice.pick(&[150, 400, 20_000, 20_000]), lines: 1900 };
            let wanted = if dice.below(3) == 0 { Span::new(0, lines.len()) } else { dice.span(lines.len(), 20) };
            let action = dice.below(24);
            log += &format!("action {action} on {span:?} with {count} lines, or {wanted:?}\n");
            let reply = match action {
                0..3 => {
                    desk.save(ended(&[&lines[..span.start], &new, &lines[span.end..]].concat()));
                    continue;
                }
                3..5 => {
                    desk.edit("bob", swap(&ended(&lines[span.range()]), &ended(&new)));
                    continue;
                }
                5..8 => {
                    let reply = desk.edit("ann", swap(&ended(&lines[span.range()]), &ended(&new)));
                    context.extend((reply.outcome == Outcome::Done).then_some((reply.call, new)));
                    reply
                }
                8 if dice.below(3) == 0 => {
                    desk.forget_all("ann");
                    context.clear();
                    continue;
                }
                8 | 9 if !context.is_empty() => {
                    let (call, _) = dice.pick(&context);
                    log += &format!("forgets {call:?}\n");
                    desk.forget_call("ann", call);
                    context.retain(|(shown_by, _)| *shown_by != call);
                    continue;
                }
                10 => {
                    desk.restart();
                    continue;
                }
                11 => {
                    desk.undelivered("ann", |desk| desk.read_as("ann", wanted, Labels::Ids, false));
                    continue;
                }
                12 | 13 => desk.changes("ann"),
                _ => desk.read_as("ann", wanted, Labels::Ids, false),
            };
            log += &format!("{:?}:\n{reply}", reply.call);
            context.extend(blocks(&reply));
            if matches!(reply.outcome, Outcome::Unchanged | Outcome::Hunks) {
                short += 1;
                assert_eq!(mistake(&context, &lines[wanted.range()]), None, "\n{log}");
            }
        }
    }
    assert!(short > 1000, "{short} short answers prove little");
}

#[test]
fn repeating_a_read_straight_after_a_short_answer_gets_the_text() {
    let (mut desk, _) = Desk::seen("f", numbered(30));
    desk.read("ann").is(Outcome::Unchanged);
    desk.read("ann").is(Outcome::Page);
    desk.read_lines("ann", 3, 9).is(Outcome::Unchanged);
    desk.read_lines("ann", 4, 9).is(Outcome::Unchanged);
    desk.read("anonymous");
    desk.read("anonymous").is(Outcome::Page);
}

#[test]
fn a_small_change_is_read_as_hunks_and_a_large_one_as_text() {
    let (mut desk, _) = Desk::seen("f", numbered(30));
    desk.save(numbered(30).replace("line 9\n", "nine\n").replace("line 20\n", ""));
    insta::assert_snapshot!(desk.read("ann"));
    desk.save(numbered(30).replace("line", "row"));
    desk.read("ann").is(Outcome::Page);
}

#[test]
fn lines_without_ids_do_not_answer_a_read_for_ids() {
    let mut desk = Desk::new("f", numbered(5));
    desk.read_as("ann", Span::new(0, 5), Labels::None, false);
    desk.read("ann").is(Outcome::Page);
}

#[test]
fn a_notice_is_the_net_effect_and_comes_once() {
    let (mut desk, _) = Desk::seen("f", numbered(9));
    desk.edit("bob", swap("line 2", "two")).done();
    desk.edit("bob", swap("line 8", "eight")).done();
    desk.edit("bob", swap("two", "line 2")).done();
    desk.save(desk.text() + "line 10\n");
    assert_eq!(desk.state("ann"), State::Stale);
    desk.changes("ann").has("[changed] by bob, outside").has("|eight").has("|line 10").lacks("|line 2");
    desk.changes("ann").lacks("[changed]");
    assert_eq!(desk.state("ann"), State::Fresh);
}

#[test]
fn a_change_that_is_taken_back_is_none() {
    let (mut desk, view) = Desk::seen("f", "a\nb\n");
    desk.edit("bob", swap("a", "x")).done();
    desk.undo("bob").done();
    desk.remove();
    desk.save("a\nb\n");
    desk.edit("ann", put(view.id(1), "c")).done().lacks("[changed]");
}

#[test]
fn a_notice_shows_only_what_is_in_or_beside_the_context() {
    let mut desk = Desk::new("f", numbered(30));
    desk.read_lines("ann", 1, 10);
    desk.save(numbered(30).replace("line 11\n", "eleven\n").replace("line 20", "twenty"));
    desk.changes("ann").has("|eleven").lacks("twenty");
    desk.forget_all("ann");
    desk.save(desk.text().replace("line 5", "five"));
    assert_eq!(desk.changes("ann").to_string(), "[changed] by outside {5-5 outside}\n");
    assert_eq!(desk.state("ann"), State::Unread);
}

#[test]
fn lines_that_do_not_fit_a_notice_stay_stale_and_come_next() {
    let (mut desk, _) = Desk::seen("f", numbered(30));
    desk.save(numbered(30).replace("line", "row"));
    desk.budget.bytes = 300;
    desk.changes("ann").has("|row 1\n").has("[more in").lacks("|row 30");
    assert_eq!(desk.state("ann"), State::Stale);
    desk.changes("ann").has("|row 30").lacks("|row 1\n");
    desk.changes("ann").lacks("[changed]");
}

#[test]
fn a_file_that_comes_back_is_compared_with_what_was_seen() {
    let (mut desk, view) = Desk::seen("f", numbered(9));
    desk.remove();
    desk.changes("ann").has("[deleted]");
    desk.changes("ann").lacks("[deleted]");
    desk.save(numbered(9).replace("line 8", "eight"));
    desk.changes("ann").has("|eight").lacks("|line 1");
    desk.edit("ann", put(view.id(2), "two")).done();
}

#[test]
fn a_notice_does_not_authorise_but_its_ids_and_a_read_do() {
    let changed = || {
        let (mut desk, view) = Desk::seen("f", "top\nmid\nend\n");
        desk.edit("bob", swap("mid", "mid by bob")).done();
        let notice = desk.changes("ann");
        (desk, view, notice)
    };
    let (mut desk, view, _) = changed();
    desk.edit("ann", put_range(view.id(1), view.id(3), "x")).refused(Class::StaleRead);
    desk.edit("ann", put(2, "x")).refused(Class::StaleRead);
    desk.write("ann", "x\n").refused(Class::StaleRead);
    desk.edit("ann", put_range(view.id(1), view.id(3), "y")).done();

    let (mut desk, view, notice) = changed();
    desk.edit("ann", put_range(view.id(1), notice.id(2), "x")).done();
    let (mut desk, ..) = changed();
    desk.edit("ann", swap("by bob", "by both")).done();
    let (mut desk, ..) = changed();
    desk.read("ann").is(Outcome::Unchanged);
    desk.write("ann", "x\n").done();
}

#[test]
fn a_refusal_or_a_receipt_does_not_authorise_the_call_beside_it() {
    let (mut desk, view) = Desk::seen("f", "a = 1\nb = 1\nc\nd\n");
    desk.save("a = 10\nb = 10\nc\nd\n");
    desk.edit("ann", swap("a = 1", "a = 2")).refused(Class::StaleRead).has("|b = 10");
    desk.edit("ann", after(view.id(3), "new")).done().has("|b = 10");
    desk.edit("ann", swap("b = 1", "b = 2")).refused(Class::StaleRead);
    desk.edit("ann", swap("a = 1", "a = 2")).done();
}

#[test]
fn a_range_over_lines_that_were_added_or_removed_is_stale() {
    for now in ["a\nb\nnew\nc\n", "a\nc\n"] {
        let (mut desk, view) = Desk::seen("f", "a\nb\nc\n");
        desk.save(now);
        desk.edit("ann", put_range(view.id(1), view.id(3), "x")).refused(Class::StaleRead);
        desk.edit("ann", put_range(view.id(1), view.id(3), "x")).done();
        assert_eq!(desk.text(), "x\n");
    }
}

#[test]
fn a_write_needs_all_of_the_file_in_context() {
    let mut desk = Desk::new("a.rs", "let a=1;\nb();\n");
    desk.read_lines("ann", 1, 1);
    desk.write("ann", "x\n").refused(Class::FileNotRead).has("|b();");
    desk.save("let a = 1;\nb();\n");
    desk.write("ann", "x\n").done();
    desk.write("ann", "y\n").done();
    desk.forget_all("ann");
    desk.write("ann", "z\n").refused(Class::FileNotRead);
}

#[test]
fn an_anonymous_write_needs_a_read_since_the_last_change() {
    let mut desk = Desk::new("f", "a\n");
    desk.read("anonymous");
    desk.edit("anonymous", swap("a", "b")).done();
    desk.write("anonymous", "c\n").refused(Class::StaleRead).has("|b");
    desk.read("anonymous");
    desk.write("anonymous", "c\n").done();
}

#[test]
fn a_refusal_that_cannot_show_everything_names_the_read_that_will_do() {
    let mut desk = Desk::new("f", numbered(900));
    desk.write("ann", "x\n").refused(Class::FileNotRead).has("read lines 1-900");
    desk.read("ann");
    desk.write("ann", "x\n").done();
}

#[test]
fn a_change_by_the_harness_s_own_tool_gets_its_name_only_if_the_text_accounts_for_it() {
    let (mut desk, _) = Desk::seen("f", "a = 1\nb = 2\n");
    desk.read("bob");
    assert!(desk.own_tool("bob", "= 5", "a = 5\nb = 2\n"));
    desk.changes("ann").has("[changed] by bob\n");
    desk.changes("bob").lacks("[changed]");
    assert!(!desk.own_tool("bob", "= 6", "a = 6\nb = 2\nfrom a person\n"));
    desk.changes("ann").has("[changed] by outside\n");
}
