//! Commits and reapplies the agents' work, and checks what comes of it.

use super::editor::Editor;
use super::{AGENTS, Count, FILES, LINES, Tally};
use crate::rig::{Daemon, Tree, process};
use crate::source::{self, Source};

/// How the first line starts that a pull puts in a file.
pub const UPSTREAM: &str = "// upstream ";
/// A commit is held once for each piece of news, and more may come meanwhile.
const MAX_HOLDS: usize = 5;

pub fn name(agent: usize) -> String {
    format!("agent{agent}")
}

/// Each file as a commit has it.
pub fn texts_at(tree: &Tree, revision: &str) -> Vec<String> {
    let show = |file| process::output(&mut tree.git(&["show", &format!("{revision}:{}", source::path(file))]));
    (0..FILES).map(show).collect()
}

/// Whether anything but layout and revisions differs from the file as it was made.
pub fn is_damaged(file: usize, text: &str) -> bool {
    let skeleton = |text: &str| {
        let text =
            text.split_once('\n').filter(|(first, _)| first.starts_with(UPSTREAM)).map_or(text, |(_, rest)| rest);
        let parts = text.split(" rev ").map(|part| part.trim_start_matches(|c: char| c.is_ascii_digit()));
        parts.flat_map(str::split_whitespace).collect::<String>().replace(",)", ")")
    };
    skeleton(text) != skeleton(&Source::new(file, LINES).text())
}

/// The string literal of each statement, in order.
fn literals(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}

/// Where an agent's work is committed.
#[derive(Clone, Copy, PartialEq)]
pub enum Onto {
    Head,
    /// Its own last commit.
    Amend,
    /// A new branch with this number.
    Branch(u32),
}

/// Commits an agent's work, and looks for anyone else's in it. Says whether HEAD is then meant to hold all of it.
pub fn commit(daemon: &Daemon<'_>, agent: usize, onto: Onto, tally: &Tally) -> bool {
    let (before, name) = (texts_at(daemon.tree, "HEAD"), name(agent));
    let branch = if let Onto::Branch(number) = onto { format!("review-{number}") } else { "HEAD".to_owned() };
    let (flags, count): (&[&str], _) = match onto {
        Onto::Head => (&[], Count::Commits),
        Onto::Amend => (&["--amend"], Count::Amends),
        Onto::Branch(_) => (&["--branch", &branch, "--base", "HEAD"], Count::Branches),
    };
    let words = [&["commit", "--agent", &name, "-m", "Save one agent's work"], flags].concat();
    let ran = std::iter::repeat_with(|| daemon.command(&words).output().unwrap())
        .take(MAX_HOLDS)
        .find(|ran| !String::from_utf8_lossy(&ran.stderr).contains("[held]"));
    let Some(ran) = ran else { return false };
    let complaint = String::from_utf8_lossy(&ran.stderr);
    if !ran.status.success() {
        if complaint.contains("nothing to commit") || complaint.contains("[unknown_agent]") {
            return true;
        }
        // The agent may have no commit to amend, or later ones may have changed the same lines.
        if onto != Onto::Amend || complaint.contains("[rests_on]") {
            eprint!("{complaint}");
            tally.add(if complaint.contains("[rests_on]") { Count::CommitsRefused } else { Count::Failed });
        }
        return false;
    }
    tally.add(count);
    for (file, (before, after)) in before.iter().zip(texts_at(daemon.tree, &branch)).enumerate() {
        if is_damaged(file, &after) {
            eprintln!("{} is damaged in the commit of {}:\n{after}", source::path(file), name);
            tally.add(Count::Damaged);
            continue;
        }
        for (statement, (old, new)) in literals(before).zip(literals(&after)).enumerate() {
            if old != new && statement % AGENTS != agent {
                eprintln!("the commit of {} took {new:?} in {}", name, source::path(file));
                tally.add(Count::Swept);
            }
        }
    }
    true
}

/// The same while all is still, when the commit must hold every edit of the agent's that stands.
pub fn commit_in_full(daemon: &Daemon<'_>, editor: &Editor<'_>, tally: &Tally) {
    if commit(daemon, editor.number, Onto::Head, tally) {
        count_missing(editor, &texts_at(daemon.tree, "HEAD"), Count::Uncommitted, tally);
    }
}

/// It may be refused, when all that is overwritten has been edited again since.
pub fn reapply(daemon: &Daemon<'_>, tally: &Tally) {
    let code = daemon.command(&["reapply"]).output().unwrap().status.code();
    tally.add(if matches!(code, Some(0 | 1)) { Count::Reapplies } else { Count::Failed });
}

/// While all is still, every edit that stood before a wipe must stand after it.
pub fn wipe_and_reapply(daemon: &Daemon<'_>, editors: &[Editor<'_>], tally: &Tally) {
    process::output(&mut daemon.tree.git(&["reset", "--hard"]));
    reapply(daemon, tally);
    let texts: Vec<_> = (0..FILES).map(|file| daemon.tree.text(&source::path(file))).collect();
    for editor in editors {
        count_missing(editor, &texts, Count::NotRestored, tally);
    }
}

fn count_missing(editor: &Editor<'_>, texts: &[String], count: Count, tally: &Tally) {
    for (file, literal) in editor.standing().filter(|(file, literal)| !texts[*file].contains(literal)) {
        tally.add(count);
        if tally.get(count) <= 10 {
            eprintln!("{literal} of {} is missing from {}", name(editor.number), source::path(file));
        }
    }
}
