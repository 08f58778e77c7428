//! Two files, of which one may be new, that agents move among four paths: each takes paths which the other has had.

use fastrand::Rng;

use super::shell::bash;
use super::{Talk, repository};
use crate::rig::Rig;

const AGENTS: [&str; 3] = ["ann", "bob", "cy"];
const PATHS: [&str; 4] = ["a", "b", "c", "d"];
const STEPS: usize = 20;

fn body(name: &str) -> String {
    let lines = (0..8).map(|n| format!("{name}{n} is{name}{n}\n"));
    lines.chain(AGENTS.map(|who| format!("[{who}]\n{name}{who}\n"))).collect()
}

/// The lines of all files that begin so.
fn lines(rig: &Rig, start: &str, commit: &str) -> String {
    rig.prints(&format!("git grep -h -e '^{start}' {commit} | sort"))
}

/// A commit may rest on anybody. If it goes through, it has just its agent's lines, and each file once.
fn try_to_commit(rig: &Rig, talk: &Talk) {
    let before = AGENTS.map(|who| lines(rig, &format!("{who} "), "HEAD"));
    let had_second = !lines(rig, "q0 ", "HEAD").is_empty();
    let commit = || talk.attempt("readledger commit -m Change");
    let ran = Some(commit()).filter(|ran| !ran.stderr.contains("[held]")).unwrap_or_else(commit);
    if !["[rests_on]", "nothing to commit"].iter().any(|reason| ran.stderr.contains(reason)) {
        ran.exits(0);
        for (who, before) in AGENTS.into_iter().zip(before) {
            let wanted = if who == talk.session { lines(rig, &format!("{who} "), "--untracked") } else { before };
            assert_eq!(lines(rig, &format!("{who} "), "HEAD"), wanted);
        }
        let has_second = had_second || talk.session == "ann";
        assert_eq!(lines(rig, "[pq]0 ", "HEAD"), if has_second { "p0 isp0\nq0 isq0\n" } else { "p0 isp0\n" });
    }
}

fn trade(seed: u64) {
    println!("seed {seed}");
    let (first, second, is_new) = (body("p"), body("q"), seed % 2 == 1);
    let files = [("a", first.as_str()), ("b", second.as_str())];
    let (rig, mut rng) = (repository(if is_new { &files[..1] } else { &files }), Rng::with_seed(seed));
    let (talks, mut places) = (AGENTS.map(|name| Talk::new(&rig, name)), ["a", "b"]);
    if is_new {
        talks[0].run(&format!("cat > b <<'END'\n{second}END"));
    }
    for step in 0..STEPS {
        let (talk, file) = (&talks[rng.usize(..AGENTS.len())], rng.usize(..places.len()));
        let (who, path) = (talk.session, places[file]);
        let script = match rng.u8(..13) {
            0..5 => {
                places[file] = rng.choice(Vec::from_iter(PATHS.into_iter().filter(|it| !places.contains(it)))).unwrap();
                format!("mv {path} {}", places[file])
            }
            5..9 => format!("perl -pi -e 's/^\\[{who}]$/$&\\n{who} t{step}/' {path}"),
            9 => {
                rig.stop_daemon();
                rig.client().connect().unwrap();
                continue;
            }
            _ => {
                println!("{who}$ readledger commit");
                try_to_commit(&rig, talk);
                continue;
            }
        };
        println!("{who}$ {script}");
        talk.run_while(&script, || ()).or_else(|_| talk.run_while(&script, || ())).unwrap();
        assert!(!rig.cli(&["status"]).exits(0).stdout.contains("overwritten"));
    }
    bash(&rig, "for file in ?; do echo end >> $file; done; git add -A; git commit -qm All").exits(0);
    let left = rig.cli(&["status"]).exits(0).stdout;
    assert!(!left.contains("uncommitted"), "{left}");
}

#[test]
fn each_file_is_committed_once_whichever_paths_it_has_had() {
    super::lives::seeds().for_each(trade);
}
