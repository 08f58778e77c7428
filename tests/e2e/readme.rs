//! The README's transcript is what really happens.

use std::path::Path;

use crate::rig::{BINARY, Rig, run};
use crate::scene::GIT_INIT;

/// It makes the ids of commits the same in every run.
const DATES: &str = "export GIT_AUTHOR_DATE=2026-01-01T00:00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00:00Z";

#[test]
fn the_transcript_replays() {
    let readme = include_str!("../../README.md");
    let transcript = readme.split_once("```console\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    let (rig, mut replayed) = (Rig::new(), String::new());
    rig.save("retry.rs", "fn retry() {\n    let tries = 3;\n    delay(10);\n}\n");
    rig.shell(&format!("{DATES}; {GIT_INIT}; git add .; git commit -qm Start"));
    // The rustfmt on the path may be rustup's, which finds nothing under another home folder.
    let folders = [BINARY, env!("CARGO")].map(|program| Path::new(program).parent().unwrap().display().to_string());
    let path = format!("{}:{}", folders.join(":"), std::env::var("PATH").unwrap());
    for line in transcript.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let ran = run(rig.program("sh").args(["-c", &format!("{DATES}; {line}")]).env("PATH", &path), "");
        replayed += &format!("$ {line}\n{}{}", ran.stdout, ran.stderr);
    }
    assert_eq!(replayed, transcript);
}
