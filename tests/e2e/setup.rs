//! `readledger setup`, in a scratch project and home folder.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::rig::{BINARY, Rig, run};

const HARNESSES: [&str; 6] = ["claude-code", "codex", "copilot", "gemini", "opencode", "pi"];
const THEIR_HOOKS: &str = r#"{
  // mine
  "permissions": { "allow": ["Bash(ls)"] },
  "hooks": {
    "SessionStart": [
      { "hooks": [{ "type": "command", "command": "say hook codex" }] } /* also mine */
    ]
  }
}
"#;
const THEIR_TOML: &str = "# mine\nmodel = \"m\" # also mine\n\n[mcp_servers.other]\ncommand = \"x\"\n\n[tui]\n# last\n";

/// Every file under the home folder, which holds the project.
fn files(rig: &Rig) -> BTreeMap<PathBuf, String> {
    let (mut folders, mut files) = (vec![rig.top.clone()], BTreeMap::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(path.clone(), fs::read_to_string(path).unwrap());
            }
        }
    }
    files
}

fn parsed(rig: &Rig, path: &str) -> Value {
    serde_json::from_str(&rig.text(path)).unwrap()
}

fn binary() -> String {
    fs::canonicalize(BINARY).unwrap().display().to_string()
}

/// Sets up twice and removes twice, and checks that all is as before.
fn round_trip(rig: &Rig, words: &[&str], inspect: impl Fn()) {
    let setup = |flags: &[&str]| run(rig.command(&["setup"]).args(words).args(flags), "").exits(0);
    let before = files(rig);
    setup(&["--dry-run"]).says("Would ").says("readledger");
    assert_eq!(files(rig), before);

    setup(&[]);
    let after = files(rig);
    assert_ne!(after, before);
    inspect();
    setup(&[]).says("already set up");
    setup(&["--remove", "--dry-run"]).says("Would ");
    assert_eq!(files(rig), after);

    setup(&["--remove"]);
    assert_eq!(files(rig), before, "{words:?}");
    setup(&["--remove"]).says("nothing to do");
}

#[test]
fn removal_leaves_no_file_where_there_was_none() {
    for harness in HARNESSES {
        let rig = Rig::new();
        round_trip(&rig, &[harness], || assert!(!format!("{:?}", files(&rig)).contains("--agent")));
        round_trip(&rig, &[harness, "--user"], || assert!(files(&rig).keys().all(|path| !path.starts_with(&rig.root))));
    }
}

#[test]
fn other_settings_and_comments_stay() {
    let rig = Rig::new();
    rig.save(".mcp.json", "{\r\n\t\"mcpServers\": {\r\n\t\t\"other\": {\"command\": \"x\"}\r\n\t}\r\n}");
    rig.save("opencode.jsonc", "{\n  // mine\n  \"theme\": \"dark\",\n}\n");
    rig.save("../.codex/config.toml", THEIR_TOML);
    for path in [".claude/settings.json", ".gemini/settings.json", "../.codex/hooks.json"] {
        rig.save(path, THEIR_HOOKS);
    }
    let comments = || files(&rig).values().map(|text| text.matches("mine").count()).sum::<usize>();
    for harness in HARNESSES {
        round_trip(&rig, &[harness], || assert_eq!(comments(), 9));
    }
}

#[test]
fn a_comment_that_ends_codexs_config_stays_in_its_place() {
    let rig = Rig::new();
    let theirs = "model = \"m\"\n# effort = \"low\"\n";
    rig.save("../.codex/config.toml", theirs);
    round_trip(&rig, &["codex"], || assert!(rig.text("../.codex/config.toml").starts_with(theirs)));
}

#[test]
fn claude_code_gets_a_server_and_hooks_and_no_permission() {
    let rig = Rig::new();
    rig.cli(&["setup", "claude-code"]).exits(0).says(".mcp.json").says("settings.json");
    assert_eq!(
        parsed(&rig, ".mcp.json"),
        json!({"mcpServers": {"readledger": {"command": binary(), "args": ["mcp", "--brief"], "alwaysLoad": true}}})
    );

    let settings = parsed(&rig, ".claude/settings.json");
    assert_eq!(Vec::from_iter(settings.as_object().unwrap().keys()), ["hooks"]);
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PreCompact", "Stop", "SessionEnd"] {
        let handler = &settings["hooks"][event][0]["hooks"][0];
        assert_eq!(handler["type"], "command");
        assert_eq!(
            shlex::split(handler["command"].as_str().unwrap()).unwrap(),
            [&binary(), "hook", "claude-code", "--guard", "2>/dev/null", "||", "true"]
        );
    }
}

#[test]
fn a_projects_settings_name_no_path_if_the_binary_is_on_the_path() {
    let rig = Rig::new();
    run(rig.command(&["setup", "gemini"]).env("PATH", Path::new(BINARY).parent().unwrap()), "").exits(0);
    assert_eq!(parsed(&rig, ".gemini/settings.json")["mcpServers"]["readledger"]["command"], "readledger");
}

#[test]
fn a_moved_binary_is_updated_and_the_users_flags_stay() {
    let rig = Rig::new();
    let hook = json!({"type": "command", "command": "'/old place/readledger' hook gemini --agent me"});
    let server = json!({"command": "/old place/readledger", "args": ["mcp", "--read-only"]});
    let old = json!({"mcpServers": {"readledger": server}, "hooks": {"AfterTool": [{"hooks": [hook]}]}});
    rig.save(".gemini/settings.json", old.to_string());
    rig.cli(&["setup", "gemini"]).exits(0);

    let new = parsed(&rig, ".gemini/settings.json");
    assert_eq!(
        new["mcpServers"]["readledger"],
        json!({"command": binary(), "args": ["mcp", "--read-only", "--brief"]})
    );
    let command =
        format!("{} hook gemini --guard --agent me 2>/dev/null || true", shlex::try_quote(&binary()).unwrap());
    for event in ["AfterTool", "AfterAgent"] {
        assert_eq!(new["hooks"][event], json!([{"hooks": [{"type": "command", "command": command}]}]));
    }
}

#[test]
fn a_set_up_from_before_guards_is_noticed_and_upgraded() {
    let (rig, fresh) = (Rig::new(), Rig::new());
    let hooks = json!([{"type": "command", "command": format!("{} hook claude-code", binary())}]);
    let mut events = json!({});
    for event in ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure", "PreCompact"] {
        events[event] = json!([{"hooks": hooks}]);
    }
    events["PreToolUse"][0]["matcher"] = "^(Edit|MultiEdit|Write|mcp__readledger__.*)$".into();
    rig.save(".claude/settings.json", json!({"hooks": events}).to_string());
    rig.save(".mcp.json", json!({"mcpServers": {"readledger": {"command": binary(), "args": ["mcp"]}}}).to_string());
    rig.cli(&["doctor"]).says("older release").says("run `readledger setup claude-code`");

    for rig in [&rig, &fresh] {
        rig.cli(&["setup", "claude-code"]).exits(0);
    }
    for path in [".claude/settings.json", ".mcp.json"] {
        assert_eq!(parsed(&rig, path), parsed(&fresh, path));
    }
    rig.cli(&["doctor"]).says("set up for this project, with guards");
}

#[test]
fn guards_can_be_turned_off_and_on() {
    for (harness, path, guard) in [
        ("claude-code", ".claude/settings.json", "--guard"),
        ("codex", "../.codex/hooks.json", "--guard"),
        ("gemini", ".gemini/settings.json", "--guard"),
        ("opencode", ".opencode/plugins/readledger.js", "GUARD = true"),
        ("copilot", ".github/hooks/readledger.json", "--guard"),
        ("pi", ".pi/extensions/readledger.js", "GUARD = true"),
    ] {
        let rig = Rig::new();
        rig.cli(&["setup", harness]).exits(0);
        let guarded = rig.text(path);
        rig.cli(&["setup", harness, "--no-guard"]).exits(0);
        assert!(guarded.contains(guard) && !rig.text(path).contains(guard), "{harness}");
        if harness != "codex" {
            rig.cli(&["doctor"]).says("without guards");
        }
        rig.cli(&["setup", harness]).exits(0);
        assert_eq!(rig.text(path), guarded);
    }
}

#[test]
fn a_file_that_does_not_parse_is_named_and_nothing_is_written() {
    for (harness, path, text) in [
        ("claude-code", ".claude/settings.json", "{\"hooks\": "),
        ("claude-code", ".mcp.json", "[]"),
        ("codex", "../.codex/config.toml", "model = "),
        ("codex", "../.codex/config.toml", "mcp_servers = 3"),
        ("codex", "../.codex/hooks.json", "{\"hooks\": {\"PostToolUse\": {}}}"),
        ("gemini", ".gemini/settings.json", "{\"a\": 1,}"),
        ("opencode", "opencode.json", "{a: 1}"),
        ("opencode", ".opencode/plugins/readledger.js", "// someone's own\n"),
        ("copilot", ".github/hooks/readledger.json", "{\"version\": 1}"),
    ] {
        let rig = Rig::new();
        rig.save(path, text);
        let before = files(&rig);
        rig.cli(&["setup", harness]).exits(1).says(&format!("{} was left untouched", path.trim_start_matches('.')));
        assert_eq!(files(&rig), before);
    }
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let rig = Rig::new();
    rig.save("dotfiles/mcp", "{}\n");
    fs::set_permissions(rig.root.join("dotfiles/mcp"), Permissions::from_mode(0o640)).unwrap();
    let link = rig.root.join(".mcp.json");
    symlink("dotfiles/mcp", &link).unwrap();
    round_trip(&rig, &["claude-code"], || assert!(rig.text("dotfiles/mcp").contains("readledger")));
    assert!(link.is_symlink());
    assert_eq!(link.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_projects_hooks_fail_nobody_who_lacks_readledger() {
    for (harness, path, command) in [
        ("claude-code", ".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        ("gemini", ".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
        ("copilot", ".github/hooks/readledger.json", "/hooks/preToolUse/0/bash"),
    ] {
        let rig = Rig::new();
        run(rig.command(&["setup", harness]).env("PATH", Path::new(BINARY).parent().unwrap()), "").exits(0);
        let settings = parsed(&rig, path);
        let command = settings.pointer(command).unwrap().as_str().unwrap();
        let ran = run(rig.program("/bin/sh").args(["-c", command]).env("PATH", &rig.root), "").exits(0);
        assert_eq!((ran.stdout, ran.stderr), Default::default(), "{harness}");
    }
}

/// After a change to Claude Code's set-up, run this with `UPDATE_PLUGIN=1`.
#[test]
fn the_claude_code_plugin_is_what_setup_writes() {
    let (rig, top) = (Rig::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."));
    let json = |path: PathBuf| serde_json::from_str::<Value>(&fs::read_to_string(path).unwrap()).unwrap();
    let plugin = top.join(json(top.join(".claude-plugin/marketplace.json"))["plugins"][0]["source"].as_str().unwrap());
    assert_eq!(json(plugin.join(".claude-plugin/plugin.json"))["version"], env!("CARGO_PKG_VERSION"));

    run(rig.command(&["setup", "claude-code"]).env("PATH", Path::new(BINARY).parent().unwrap()), "").exits(0);
    for (written, shipped) in [(".mcp.json", ".mcp.json"), (".claude/settings.json", "hooks/hooks.json")] {
        if std::env::var_os("UPDATE_PLUGIN").is_some() {
            fs::write(plugin.join(shipped), rig.text(written)).unwrap();
        }
        assert_eq!(json(plugin.join(shipped)), parsed(&rig, written), "{shipped}");
    }
}
