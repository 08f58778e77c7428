//! From an outside write to a subscriber, and what waiting for one costs.

use std::fs::File;
use std::io::Write;
use std::thread;
use std::time::Duration;

use readledger_client::Read;
use readledger_client::oversight::Event;

use super::footprint::idle_cpu;
use crate::report::{Figure, Report, Target};
use crate::rig::watchman::Watchman;
use crate::rig::{Daemon, Tree, page};
use crate::source::{self, Source};
use crate::timing::{PATIENCE, Trial, interleave, timed};

/// A file for each write, so that a late event of one write cannot pass for the next.
const FILES: usize = 300;
const LINES: usize = 100;

pub fn run(report: &mut Report) {
    let [our_tree, their_tree] = [Tree::new(), Tree::new()];
    our_tree.fill(FILES, LINES);
    their_tree.fill(FILES, LINES);
    let daemon = Daemon::start(&our_tree);
    let ann = daemon.agent("ann");
    (0..FILES).for_each(|n| drop(page(&ann, Read::new(source::path(n)))));
    let mut feed = daemon.client.subscribe(&our_tree.root).unwrap();
    let mut watchman = Watchman::watch(&their_tree);

    let mut rivals = vec![writer(&our_tree, |path| {
        loop {
            match feed.next_timeout(PATIENCE).unwrap().expect("an event should come") {
                Event::Changed(event) if event.path == path.into() => break assert_eq!(event.stale, ["ann"]),
                _ => {}
            }
        }
    })];
    rivals.extend(watchman.as_mut().map(|watchman| writer(&their_tree, |path| watchman.hear_of(path))));
    let medians = interleave(FILES - 1, 1, rivals);
    report
        .row("Outside write to subscriber", medians[0])
        .beside("watchman", medians.get(1).copied())
        .target(Target::Faster(4.0));

    let (ours, theirs) = idle_cpu(&daemon, watchman.as_ref());
    report
        .row("CPU while the subscriber waits", ours)
        .beside("watchman", theirs)
        .target(Target::AtMost(Figure::Percent(0.0)));
}

/// Times from before the file is opened until `hear_of` returns.
fn writer<'a>(tree: &'a Tree, mut hear_of: impl FnMut(&str) + 'a) -> Trial<'a> {
    let mut files = 0..FILES;
    Box::new(move || {
        let n = files.next().unwrap();
        let mut source = Source::new(n, LINES);
        source.revise(55);
        let (path, text) = (source::path(n), source.text());
        // Real writes find the watcher asleep.
        thread::sleep(Duration::from_millis(3));
        let ((), time) = timed(|| {
            // The size stays the same. Truncating would make ext4 flush on close, which takes longer than the event.
            let file = File::options().write(true).open(tree.root.join(&path));
            file.and_then(|mut file| file.write_all(text.as_bytes())).unwrap();
            hear_of(&path);
        });
        time
    })
}
