//! The daemon's log. It goes to standard error, which is a terminal, the journal or a file in the state folder.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::fmt::MakeWriter;

/// The log of a detached daemon, in the state folder. Its older half has `.old` added.
pub const FILE: &str = "daemon.log";
const MAX_FILE: i64 = 1 << 20;

/// Logs at the level in `READLEDGER_LOG`. `file` is the file behind standard error, if it is ours to keep short.
pub fn install(file: Option<PathBuf>) {
    let asked = env::var("READLEDGER_LOG").ok().filter(|level| !level.is_empty());
    let level = asked.as_deref().map_or(Ok(LevelFilter::INFO), str::parse);
    let log =
        tracing_subscriber::fmt().with_max_level(*level.as_ref().unwrap_or(&LevelFilter::INFO)).with_target(false);
    match file {
        Some(path) => log.with_writer(Sink::File(path)).init(),
        None if is_journal() => log.without_time().with_level(false).with_writer(Sink::Journal).init(),
        None => log.with_writer(Sink::Stream).init(),
    }
    if level.is_err() {
        tracing::warn!("READLEDGER_LOG is not one of off, error, warn, info, debug and trace; using info");
    }
}

/// The variable is inherited, so it counts only if it names our own standard error.
fn is_journal() -> bool {
    let stream = rustix::fs::fstat(io::stderr()).map(|stat| format!("{}:{}", stat.st_dev, stat.st_ino));
    stream.is_ok_and(|stream| env::var("JOURNAL_STREAM") == Ok(stream))
}

enum Sink {
    Stream,
    Journal,
    File(PathBuf),
}

impl MakeWriter<'_> for Sink {
    type Writer = Record;

    fn make_writer(&self) -> Record {
        let stderr = io::stderr().lock();
        // Truncating, where renaming would be usual, keeps panics in the current file too.
        if let Self::File(path) = self
            && rustix::fs::fstat(&stderr).is_ok_and(|stat| stat.st_size > MAX_FILE)
        {
            let _ = fs::copy(path, path.with_added_extension("old"));
            let _ = rustix::fs::ftruncate(&stderr, 0);
        }
        Record { stderr, priority: "" }
    }

    fn make_writer_for(&self, event: &Metadata<'_>) -> Record {
        let priority = match (self, *event.level()) {
            (Self::Stream | Self::File(_), _) => "",
            (Self::Journal, Level::ERROR) => "<3>",
            (Self::Journal, Level::WARN) => "<4>",
            (Self::Journal, Level::INFO) => "<6>",
            (Self::Journal, _) => "<7>",
        };
        Record { priority, ..self.make_writer() }
    }
}

struct Record {
    stderr: io::StderrLock<'static>,
    priority: &'static str,
}

impl Write for Record {
    /// Always succeeds: a full disk or a closed pipe must cost the log and not the daemon.
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let _ = self.stderr.write_all(&[std::mem::take(&mut self.priority).as_bytes(), text].concat());
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
