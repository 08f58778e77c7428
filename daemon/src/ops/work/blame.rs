//! `blame`: who wrote each line of a file since HEAD.

use std::path::Path;
use std::sync::Arc;

use readledger_engine::{Author, Text};
use readledger_proto::work::{Blame, Blamed, BlamedLine};
use readledger_wording::problem;

use crate::ops::Refusable;
use crate::ops::paths::Guard;
use crate::state::File;
use crate::tracker::{Daemon, Look, Need, wire_author};

pub fn blame(daemon: &Daemon, request: &Blame) -> Refusable<Blamed> {
    let guard = Guard::of_scope(daemon, &request.scope)?;
    let [path] = &request.scope.paths[..] else { return Err(problem::blame_needs_one_file()) };
    let target = guard.readable(path)?;
    daemon.await_files_put_aside(&guard.workspace.root);
    daemon.carry_all_work(&guard.workspace.root);
    let entry = daemon.lock_file(&target.path, &guard.workspace).entry.clone();
    daemon.fetch_bases(std::slice::from_ref(&entry), Need::Base);
    daemon.follow_origins(std::slice::from_ref(&entry));
    let encoding = entry.lock().filter(|file| file.history.work().is_none()).map(|file| file.history.head().encoding());
    let base =
        encoding.map(|encoding| daemon.at_head(&target.path, encoding)).transpose().map_err(problem::git_failed)?;
    let mut file = daemon.lock_file(&target.path, &guard.workspace);
    // This look does not wait for a writer, so it always leaves the history current.
    let _ = daemon.refresh(&mut file, Look::AsItIs);
    guard.require_text(&target, &file)?;
    daemon.follow_head(&mut file, Need::Base).map_err(problem::git_failed)?;
    let (head, mut remarks) = (file.history.head().clone(), Vec::new());
    if base.as_ref().is_some_and(Option::is_none) {
        remarks.push("This is no git checkout, so only work has authors.".to_owned());
    }
    // Work that has just ended leaves the file as HEAD has it.
    let mut authors = file.history.blame(base.flatten().unwrap_or(head.clone()));
    drop(file);
    name_earlier_authors(daemon, &guard.workspace.root, &entry, &head, &mut authors);
    if authors.contains(&Some(Author::Outside)) {
        remarks.push("Outside lines are no agent's: a person or a tool wrote them, or nobody saw who did.".to_owned());
    }
    let lines = head.iter().zip(authors).zip(1..);
    let lines =
        lines.map(|((text, by), number)| BlamedLine::new(number, text.to_owned(), by.as_ref().map(wire_author)));
    Ok(Blamed::new(lines.collect(), remarks))
}

/// Where a move rests on others' work at the old path, their lines are still theirs.
fn name_earlier_authors(daemon: &Daemon, root: &Path, entry: &Arc<File>, lines: &Text, authors: &mut [Option<Author>]) {
    let mut places = daemon.earlier_places(entry);
    // A path knows where only its last file came from, so an earlier one is known by its lines.
    if entry.lock().is_some_and(|file| file.came_from().is_some()) {
        let has_had_it = |other: &Arc<File>| {
            other.lock().is_some_and(|it| it.history.work().is_some_and(|work| work.has_had(lines)))
        };
        let mut others = daemon.files.with_work(root);
        others.retain(|other| has_had_it(other) && places.iter().all(|place| place.path != other.path));
        others.sort_by_key(|other| other.path == entry.path);
        places.extend(others);
    }
    for place in places.iter().filter_map(File::lock) {
        if let Some(work) = place.history.work() {
            work.blame_moved(lines, authors);
        }
    }
}
