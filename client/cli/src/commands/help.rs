//! The help: commands grouped by who uses them, each with examples and with only the shared flags that apply to it.

use std::fmt::Write;

use clap::Command;

use super::global;

/// What the help says of a command, beyond what its arguments say.
struct Entry {
    name: &'static str,
    /// The ids of the [shared flags](super::Global) that it obeys.
    flags: &'static [&'static str],
    /// Each without the leading `readledger NAME`.
    examples: &'static [&'static str],
}

const TOOL: &[&str] = &["root", "agent", "call", "json", "dedup", "brief", "max_reply_bytes", "read_only", "deny"];
const REPORT: &[&str] = &["root", "agent", "json", "deny"];
const IN_CALL: &[&str] = &["root", "agent", "call", "json", "deny"];
const REWORK: &[&str] = &["root", "json", "read_only", "deny"];
const OF_AGENT: &[&str] = &["root", "agent", "json"];
const OF_WORKSPACE: &[&str] = &["root", "json"];

const fn entry(name: &'static str, flags: &'static [&'static str], examples: &'static [&'static str]) -> Entry {
    Entry { name, flags, examples }
}

const GROUPS: &[(&str, &[Entry])] = &[
    (
        "Set up",
        &[
            entry("setup", OF_WORKSPACE, &["codex", "claude-code --dry-run"]),
            entry("doctor", OF_WORKSPACE, &[]),
            entry("service", &["json"], &["install"]),
            entry("completions", &[], &["fish"]),
        ],
    ),
    (
        "Lead a team of agents",
        &[
            entry("status", OF_AGENT, &["--agent ann"]),
            entry("watch", OF_AGENT, &["--json"]),
            entry("log", OF_AGENT, &["src/main.rs", "--agent ann -n 5"]),
            entry("blame", &["root", "json", "deny"], &["src/main.rs"]),
            entry("diff", REPORT, &["--agent ann", "--agent bob --with ann src"]),
            entry("run", &["root", "agent", "deny"], &["--agent ann -- cargo test"]),
            entry(
                "commit",
                &["root", "agent", "json", "read_only", "deny"],
                &[
                    "--agent ann -m 'Retry failed uploads'",
                    "--agent ann -m Draft --branch draft",
                    "--agent ann --amend",
                ],
            ),
            entry("pull", REWORK, &["--dry-run", "origin main"]),
            entry(
                "adopt",
                &["root", "agent", "json", "read_only", "deny"],
                &["--agent ann", "--agent ann Cargo.lock", "--agent ann --from bob"],
            ),
            entry("revert", REWORK, &["ann --dry-run"]),
            entry("reapply", REWORK, &["--dry-run"]),
        ],
    ),
    (
        "Act as an agent",
        &[
            entry("read", TOOL, &["--agent ann src/main.rs --start 100 --end 160"]),
            entry("search", TOOL, &["--agent ann retries --glob '*.rs'"]),
            entry(
                "edit",
                TOOL,
                &[
                    "--agent ann app.toml --old-string 'limit = 10' --new-string 'limit = 20'",
                    "--agent ann app.toml --after 3:c7 --new-string 'retries = 5'",
                ],
            ),
            entry("write", TOOL, &["--agent ann notes.txt --content-file draft.txt"]),
            entry("patch", TOOL, &["--agent ann change.patch"]),
            entry("undo", TOOL, &["--agent ann", "--agent ann --redo"]),
            entry("changes", TOOL, &["--agent ann"]),
            entry("work", TOOL, &["--agent ann --diff"]),
            entry("claim", TOOL, &["--agent ann src/net --note 'Adding retries'", "--agent ann --release"]),
        ],
    ),
    (
        "Connect a harness",
        &[
            entry(
                "mcp",
                &["root", "agent", "dedup", "brief", "max_reply_bytes", "read_only", "deny"],
                &["--agent ann --deny 'vault/'"],
            ),
            entry("hook", &["root", "agent", "deny"], &[]),
            entry("observe", IN_CALL, &["--agent ann app.toml --text-file app.toml"]),
            entry("check", REPORT, &["--agent ann app.toml"]),
            entry("vet", IN_CALL, &["--agent ann app.toml --old-string 'limit = 10' --new-string 'limit = 20'"]),
            entry("wrote", REPORT, &["--agent ann app.toml --text 'limit = 20'"]),
            entry("open-command", IN_CALL, &["--agent ann --call call-7 'sed -i s/10/20/ app.toml'"]),
            entry("close-command", IN_CALL, &["--agent ann --call call-7 'sed -i s/10/20/ app.toml'"]),
            entry("forget", OF_AGENT, &["--agent ann", "--agent ann --call call-7"]),
            entry("fork", OF_AGENT, &["--agent ann/scout ann"]),
            entry("restore", REPORT, &["--agent ann transcript.json"]),
        ],
    ),
    ("Run the daemon", &[entry("daemon", &[], &["--detach"]), entry("stop", &["json"], &[])]),
];

const CLOSING: &str = "\
`readledger help COMMAND` has its flags and examples.
Exit codes: 0 done, 1 refused, 2 usage, 3 no daemon";

fn find(name: &str) -> Option<&'static Entry> {
    GROUPS.iter().flat_map(|(_, entries)| *entries).find(|entry| entry.name == name)
}

/// Whether the command of this name obeys the shared flag with this id.
pub fn obeys(command: &str, flag: &str) -> bool {
    find(command).is_some_and(|entry| entry.flags.contains(&flag))
}

/// Writes the help of every command. A shared flag that is hidden from a command is still parsed there.
pub fn describe(program: Command) -> Command {
    let shared: Vec<_> = program.get_arguments().filter(|flag| flag.is_global_set()).cloned().collect();
    let template = format!("{{about}}\n\n{{usage-heading}} {{usage}}\n{}\n{CLOSING}", overview(&program));
    let program = program.help_template(template).override_usage("readledger <COMMAND> [OPTIONS]");
    program.mut_subcommands(|mut command| {
        for flag in shared.iter().cloned().chain([global::deny_flag()]) {
            if command.get_arguments().all(|own| own.get_id() != flag.get_id()) {
                let applies = obeys(command.get_name(), flag.get_id().as_str());
                command = command.arg(flag.hide(!applies));
            }
        }
        add_examples(command)
    })
}

fn overview(program: &Command) -> String {
    let style = program.get_styles();
    let (heading, literal) = (style.get_header(), style.get_literal());
    let mut text = String::new();
    for (title, entries) in GROUPS {
        let _ = writeln!(text, "\n{heading}{title}:{heading:#}");
        for command in entries.iter().filter_map(|entry| program.find_subcommand(entry.name)) {
            let about = command.get_about().unwrap_or_default();
            let _ = writeln!(text, "  {literal}{:<13}{literal:#} {about}", command.get_name());
        }
    }
    text
}

fn add_examples(command: Command) -> Command {
    let Some(entry) = find(command.get_name()).filter(|entry| !entry.examples.is_empty()) else { return command };
    let heading = command.get_styles().get_header();
    let mut text = command.get_after_help().map(|note| format!("{note}\n\n")).unwrap_or_default();
    let _ = write!(text, "{heading}Examples:{heading:#}");
    for example in entry.examples {
        let _ = write!(text, "\n  readledger {} {example}", entry.name);
    }
    command.after_help(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::Cli;

    #[test]
    fn every_command_is_in_a_group_and_its_examples_parse() {
        for command in Cli::described().get_subcommands().filter(|command| !command.is_hide_set()) {
            let name = command.get_name();
            let entry = find(name).unwrap_or_else(|| panic!("{name} is in no group"));
            for example in entry.examples {
                let words = shlex::split(&format!("readledger {name} {example}")).unwrap();
                if let Err(error) = Cli::described().try_get_matches_from(words) {
                    panic!("{name} {example}: {error}");
                }
            }
        }
    }
}
