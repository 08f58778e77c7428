//! A private watchman, in the foreground.

use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::{Value, json};

use super::Tree;
use super::peers::Peer;
use super::process::{JsonLines, Process, Usage};
use crate::timing::{PATIENCE, wait_for};

pub struct Watchman {
    lines: JsonLines<UnixStream, UnixStream>,
    process: Process,
}

impl Watchman {
    /// One that has crawled the tree and has a subscriber, if it is installed. Its `settle` is 1 ms, the least at
    /// which it does not spin.
    pub fn watch(tree: &Tree) -> Option<Self> {
        let mut command = tree.command(Peer::Watchman.find()?);
        tree.save(".watchmanconfig", r#"{"settle": 1}"#);
        command.args(["--foreground", "--no-save-state"]).stdout(Stdio::null()).stderr(Stdio::null());
        for file in ["sockname", "logfile", "statefile", "pidfile"] {
            command.arg(format!("--{file}={}", tree.home.join(file).display()));
        }
        let process = Process::spawn(command.env("USER", "bench"));
        let socket = wait_for("watchman", || UnixStream::connect(tree.home.join("sockname")).ok());
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut watchman = Self { lines: JsonLines::new(socket.try_clone().unwrap(), socket), process };
        watchman.ask(json!(["watch", tree.root]));
        let clock = watchman.ask(json!(["query", tree.root, {"expression": "false"}]))["clock"].take();
        let query = json!({"since": clock, "fields": ["name"], "defer_vcs": false});
        watchman.ask(json!(["subscribe", tree.root, "bench", query]));
        Some(watchman)
    }

    fn ask(&mut self, command: Value) -> Value {
        self.lines.send(&command);
        let answer = self.lines.receive(|message| message["unilateral"].is_null());
        assert!(answer["error"].is_null(), "watchman refused {command}: {answer}");
        answer
    }

    /// Returns when the subscriber hears of this file.
    pub fn hear_of(&mut self, path: &str) {
        self.lines.receive(|message| message["files"].as_array().is_some_and(|files| files.contains(&path.into())));
    }

    pub fn usage(&self) -> Usage {
        Usage::of(self.process.id())
    }
}
