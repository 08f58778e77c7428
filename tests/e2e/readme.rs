//! The README's transcript is what really happens.

use std::path::Path;
use std::process::Command;

use crate::rig::{BINARY, Rig, run};

#[test]
fn the_transcript_replays() {
    let readme = include_str!("../../README.md");
    let transcript = readme.split_once("```console\n").and_then(|(_, rest)| rest.split_once("```")).unwrap().0;
    let (rig, mut replayed) = (Rig::new(), String::new());
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    for line in transcript.lines().filter_map(|line| line.strip_prefix("$ ")) {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(&rig.root).env_clear();
        let ran = run(shell.env("PATH", &path).env("HOME", &rig.top).env("READLEDGER_HOME", &rig.home), "");
        replayed += &format!("$ {line}\n{}{}", ran.stdout, ran.stderr);
    }
    assert_eq!(replayed, transcript);
}
