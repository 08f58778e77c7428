//! What the settings should say, in whatever format.

use std::{env, fs};

use anyhow::{Context, Result};

/// The flag of the MCP server that `setup` adds.
pub const BRIEF: &str = "--brief";
/// The flag that lets a hook deny a call.
pub const GUARD: &str = "--guard";

/// The flag of the MCP server for a harness that cuts a tool's result at 20 KB.
pub const UNDER_20_KB: &str = "--max-reply-bytes=19000";
/// What ends a hook's command in settings that a team shares. Where readledger is missing, or too old for its flags,
/// a harness would show the failure at each call, or take it for a veto.
pub const NEVER_FAIL: &str = " 2>/dev/null || true";

/// What the settings should say afterwards.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// To run readledger by this name or path, with or without guards.
    Run { program: &'a str, guard: bool },
    /// Nothing of readledger.
    Absent,
}

/// This binary's real path.
pub fn binary() -> Result<String> {
    let path = env::current_exe().and_then(fs::canonicalize).context("cannot find the readledger binary")?;
    path.into_os_string().into_string().ok().context("the path of the readledger binary is not UTF-8")
}
