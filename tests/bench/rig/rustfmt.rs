//! The real rustfmt, with no settings but a width.

use std::process::{Command, Stdio};

/// It keeps the caller's environment, in which rustup finds the toolchain.
pub fn rustfmt(width: usize) -> Command {
    let mut command = Command::new("rustfmt");
    command.args(["--edition=2024", "--config-path=/dev/null", &format!("--config=max_width={width}")]);
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}
