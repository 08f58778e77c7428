//! Child processes, and what they use.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

/// A child that ends with its owner.
pub struct Process(Child);

impl Process {
    #[track_caller]
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}")))
    }

    /// A child that talks in JSON lines on its standard streams.
    pub fn converse(command: &mut Command) -> (Self, JsonLines<ChildStdout, ChildStdin>) {
        let mut process = Self::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
        let lines = JsonLines::new(process.0.stdout.take().unwrap(), process.0.stdin.take().unwrap());
        (process, lines)
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What a command that must succeed prints.
#[track_caller]
pub fn output(command: &mut Command) -> String {
    let ran = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    assert!(ran.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8_lossy(&ran.stdout).into_owned()
}

/// What a command prints for a given input, if it succeeds. It must read all before it writes much.
pub fn filter(command: &mut Command, input: &str) -> Option<String> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = piped.spawn().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let sent = child.stdin.take().unwrap().write_all(input.as_bytes());
    let ran = child.wait_with_output().unwrap();
    (sent.is_ok() && ran.status.success()).then(|| String::from_utf8_lossy(&ran.stdout).into_owned())
}

/// One JSON value a line, each way.
pub struct JsonLines<R, W> {
    from: BufReader<R>,
    to: W,
}

impl<R: Read, W: Write> JsonLines<R, W> {
    pub fn new(from: R, to: W) -> Self {
        Self { from: BufReader::with_capacity(64 << 10, from), to }
    }

    pub fn send(&mut self, message: &Value) {
        self.to.write_all(format!("{message}\n").as_bytes()).expect("the other side should listen");
    }

    /// The next message for which `wanted` holds.
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut line = String::new();
            assert!(self.from.read_line(&mut line).unwrap() > 0, "the other side has gone");
            let message = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            if wanted(&message) {
                return message;
            }
        }
    }
}

/// A process as `/proc` shows it.
#[derive(Clone, Copy)]
pub struct Usage {
    /// Bytes of resident memory, the binary's own pages included.
    pub resident: u64,
    /// The most that has been.
    pub peak: u64,
    pub cpu: Duration,
    pub descriptors: usize,
}

impl Usage {
    pub fn of(pid: u32) -> Self {
        let [status, stat] = ["status", "stat"].map(|name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap());
        let bytes = |key| {
            let value = status.lines().find_map(|line| line.strip_prefix(key)).expect("the process should be alive");
            value.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
        };
        // User and system time, in hundredths of a second, are the 12th and 13th fields after the name.
        let fields = stat.rsplit_once(')').unwrap().1.split_whitespace();
        let ticks: u64 = fields.skip(11).take(2).map(|field| field.parse::<u64>().unwrap()).sum();
        Self {
            resident: bytes("VmRSS:"),
            peak: bytes("VmHWM:"),
            cpu: Duration::from_millis(ticks * 10),
            descriptors: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        }
    }
}
