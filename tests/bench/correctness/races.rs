//! Edits that race other agents, and edits that race rustfmt.

use std::collections::HashSet;
use std::iter::repeat_n;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::{Outcome, contenders, record};
use crate::report::Report;
use crate::rig::mcp::{Address, Mcp, Server};
use crate::rig::rustfmt::rustfmt;
use crate::rig::{Daemon, Tree, process};
use crate::source::{Change, Source};
use crate::speed::team::{self, Shared};
use crate::timing::{median, timed};

const TRIALS: usize = 100;
const LINES: usize = 500;

pub fn run(report: &mut Report) {
    for (server, address) in contenders() {
        record(report, "8 agents on one file", (server, address), &judge(&team::share(server, address)));
    }

    let tree = Tree::new();
    let daemon = Daemon::start(&tree);
    let format = |_| {
        tree.save("timed.rs", &untidy(&Source::new(0, LINES).text()));
        timed(|| process::output(rustfmt(100).arg(tree.root.join("timed.rs")))).1
    };
    // Edits fall all over the formatter's run, and a little after it.
    let span = median((0..5).map(format).collect()).mul_f64(1.2);
    for (n, (server, address)) in contenders().enumerate() {
        let (mut mcp, mut rng) = (Mcp::start(server, &daemon, &format!("agent{n}")), Rng::with_seed(1));
        let race = |trial| {
            let delay = span.mul_f64(rng.f64());
            race_rustfmt(&tree, &mut mcp, address, &format!("f{n}_{trial}.rs"), delay, &mut rng)
        };
        record(report, "Racing rustfmt", (server, address), &(0..TRIALS).map(race).collect::<Vec<_>>());
    }
}

/// An outcome for each edit, and a wrong one for each line that went missing or came from nowhere.
fn judge(Shared { acknowledged, refused, before, after, .. }: &Shared) -> Vec<Outcome> {
    let present: HashSet<_> = after.lines().collect();
    let fate = |change: &Change| if present.contains(&*change.new) { Outcome::Landed } else { Outcome::Lost };
    let reverted = acknowledged.iter().fold(after.clone(), |text, change| text.replacen(&change.new, &change.old, 1));
    let damaged = before.lines().zip(reverted.lines()).filter(|(meant, found)| meant != found).count()
        + before.lines().count().abs_diff(reverted.lines().count());
    let others = repeat_n(Outcome::Refused, *refused).chain(repeat_n(Outcome::Wrong, damaged));
    acknowledged.iter().map(fate).chain(others).collect()
}

/// Gives rustfmt work in every function, and leaves the statements alone.
fn untidy(text: &str) -> String {
    text.replace("() {", "( )  {")
}

fn race_rustfmt(tree: &Tree, mcp: &mut Mcp, address: Address, path: &str, delay: Duration, rng: &mut Rng) -> Outcome {
    let mut source = Source::new(0, LINES);
    let unedited = source.text();
    tree.save(path, &untidy(&unedited));
    let change = source.revise_any(rng);
    let edit = mcp.prepare(path, change.line..=change.line, address, change);

    let mut formatter = rustfmt(100).arg(tree.root.join(path)).spawn().unwrap();
    thread::sleep(delay);
    let answer = mcp.apply(&edit);
    let has_formatted = formatter.wait().unwrap().success();
    let news = if mcp.server == Server::Readledger { mcp.call("changes", json!({})).unwrap() } else { String::new() };
    let is_told = news.contains(&format!("[overwritten] {path}"));

    let (result, edited) = (tree.text(path), source.text());
    match answer {
        Err(_) if result == unedited => Outcome::Refused,
        Ok(_) if result == edited => Outcome::Landed,
        Ok(_) if result == unedited && is_told => Outcome::Reported,
        Ok(_) if result == unedited => Outcome::Lost,
        // Here it is the formatter's work that is missing.
        Ok(_) if result == untidy(&edited) && has_formatted => Outcome::Lost,
        Ok(_) if result == untidy(&edited) => Outcome::Reported,
        _ => Outcome::Wrong,
    }
}
