use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{ToolCall, Writes, definitions};
use crate::{Claim, Edit, Ids, Patch, Read, Search, Undo, Write};

#[track_caller]
fn check(name: &str, arguments: Value, expected: ToolCall) {
    assert_eq!(ToolCall::parse(name, &arguments), Ok(expected));
}

#[test]
fn loose_forms_mean_the_same() {
    let read = ToolCall::Read(Read::new("f").start(3).end(9).ids(Ids::None).force(true));
    check("read", json!({"path": "f", "start": 3, "end": 9, "ids": "none", "force": true}), read.clone());
    check(
        "read",
        json!({"path": "f", "start": "3:c7", "end": 9.0, "ids": "None", "force": "True", "x": 1}),
        read.clone(),
    );
    check(
        "read",
        json!(r#"{"path": "f", "start": " 3", "end": "9", "around": null, "ids": "none", "force": 1}"#),
        read,
    );
    for around in [json!([7]), json!(["7"]), json!("[7]"), json!("7"), json!(7)] {
        check("read", json!({"path": "f", "around": around}), ToolCall::Read(Read::new("f").around([7])));
    }
    for paths in [json!(["[id]"]), json!("[\"[id]\"]"), json!("[id]")] {
        check("claim", json!({"paths": paths, "note": "n"}), ToolCall::Claim(Claim::new(["[id]"]).note("n")));
    }
    check("read", json!({"path": "f", "end": 1u64 << 40}), ToolCall::Read(Read::new("f").end(u32::MAX)));
    check("changes", Value::Null, ToolCall::Changes);
}

#[test]
fn every_argument_arrives() {
    let search = Search::new("p").path("d").glob("*.rs").regex(true).context(2).offset(5);
    let arguments = json!({"pattern": "p", "path": "d", "glob": "*.rs", "regex": true, "context": 2, "offset": 5});
    check("search", arguments, ToolCall::Search(search));
    let write = Write::new("f", "").force(true).dry_run(true);
    check("write", json!({"path": "f", "content": "", "force": true, "dry_run": true}), ToolCall::Write(write));
    check("patch", json!({"patch": "p", "dry_run": true}), ToolCall::Patch(Patch::new("p").dry_run(true)));
    check("undo", json!({"path": "f", "redo": true}), ToolCall::Undo(Undo::last().path("f").redo(true)));
    check("claim", json!({"release": true}), ToolCall::Claim(Claim::new([""; 0]).release(true)));
}

#[test]
fn edits_take_each_address() {
    let items = json!([
        {"old_string": "", "new_string": "a", "start": "", "after": null},
        {"old_string": "o", "new_string": "b", "replace_all": "true", "path": "g"},
        {"start": 4, "new_string": ""},
        {"start": "5:c7", "end": 6.0, "new_string": "c", "replace_all": false},
        {"after": 0, "new_string": "d"},
    ]);
    let edit = Edit::new().replace("f", "", "a").replace_all("g", "o", "b").replace_line("f", 4, "");
    let edit = ToolCall::Edit(edit.replace_lines("f", "5:c7", 6, "c").insert_after("f", 0, "d").dry_run(true));
    check("edit", json!({"path": "f", "edits": items, "dry_run": true}), edit.clone());
    check("edit", json!({"path": "f", "edits": items.to_string(), "dry_run": "true", "new_string": ""}), edit);

    let single = ToolCall::Edit(Edit::new().insert_after("f", 1, "x"));
    check("edit", json!({"path": "f", "after": 1, "new_string": "x", "edits": []}), single.clone());
    check("edit", json!({"edits": {"path": "f", "after": 1, "new_string": "x"}}), single);
}

#[test]
fn mistakes_are_named() {
    let good = json!({"after": 0, "new_string": "x"});
    let calls = [
        ("fly", json!({})),
        ("read", json!([1])),
        ("read", json!({})),
        ("read", json!({"path": "f", "start": -1})),
        ("read", json!({"path": "f", "end": "ten"})),
        ("read", json!({"path": "f", "ids": "hash"})),
        ("read", json!({"path": "f", "force": "maybe"})),
        ("write", json!({"path": "f", "content": {"a": 1}})),
        ("claim", json!({"note": "n"})),
        ("edit", good.clone()),
        ("edit", json!({"path": "f", "new_string": "x"})),
        ("edit", json!({"path": "f", "old_string": "o"})),
        ("edit", json!({"path": "f", "old_string": "o", "end": 2, "new_string": "x"})),
        ("edit", json!({"path": "f", "start": 1, "replace_all": true, "new_string": "x"})),
        ("edit", json!({"path": "f", "old_string": "o", "edits": [good]})),
        ("edit", json!({"path": "f", "edits": [good, {"old_string": "o", "start": 1, "new_string": "x"}]})),
        ("edit", json!({"path": "f", "edits": "[{\"after\": 0,"})),
    ];
    let refusals = calls.map(|(name, arguments)| ToolCall::parse(name, &arguments).unwrap_err());
    assert_eq!(refusals[15].item, Some(1));
    assert_snapshot!(refusals.map(|refusal| refusal.to_string()).join("\n"), @r#"
    [invalid_request] there is no tool "fly"; the tools are read, search, edit, write, patch, changes, undo, claim, work.
    [invalid_request] the arguments must be a JSON object, not [1].
    [invalid_request] path is missing.
    [invalid_request] start must be a whole number from 0 up, not -1.
    [invalid_request] end must be a whole number from 0 up, not "ten".
    [invalid_request] ids must be one of line, witness, none, not "hash".
    [invalid_request] force must be true or false, not "maybe".
    [invalid_request] content must be a string, not {"a":1}.
    [invalid_request] paths is missing.
    [invalid_request] path is missing.
    [invalid_request] no address is given; give one of old_string, start or after.
    [invalid_request] new_string is missing; an empty one deletes.
    [invalid_request] end is given without start.
    [invalid_request] replace_all goes only with old_string.
    [invalid_request] both edits and old_string are given; put every edit in the list.
    [invalid_request] edit 2: several addresses are given (old_string and start); give just one.
    [invalid_request] edit 1: the arguments must be a JSON object, not "[{\"after\": 0,".
    "#);
}

#[test]
fn other_tools_spellings_are_understood() {
    let window = ToolCall::Read(Read::new("f").start(2500).end(2519));
    for arguments in [
        json!({"file_path": "f", "offset": 2500, "limit": 20}),
        json!({"filePath": "f", "startLine": "2500", "end_line": 2519, "path": ""}),
        json!({"path": "f", "file_path": "f", "view_range": [2500, 2519], "start": 0, "limit": 0}),
        json!({"target_file": "f", "lines": "2500-2519", "limit": 100}),
    ] {
        check("read", arguments, window.clone());
    }
    check("read", json!({"path": "f", "view_range": [3, -1]}), ToolCall::Read(Read::new("f").start(3)));
    check("read", json!({"path": "f", "head": 5}), ToolCall::Read(Read::new("f").end(5)));

    let edit = ToolCall::Edit(Edit::new().replace("f", "a", "b").dry_run(true));
    check("edit", json!({"path": "f", "edits": [{"oldText": "a", "newText": "b"}], "dryRun": true}), edit.clone());
    check("edit", json!({"path": "f", "command": "str_replace", "old_str": "a", "new_str": "b", "preview": 1}), edit);
    let range = ToolCall::Edit(Edit::new().replace_lines("f", 2, 3, "x"));
    check("edit", json!({"path": "f", "start": 2, "end_line": 3, "new_string": "x"}), range);

    let search = Search::new("p").glob("*.rs,*.py,!a,!*.{b,c}").context(3);
    let arguments = json!({"query": "p", "include": ["*.rs", "*.py"], "exclude": "a, *.{b,c}", "-A": 3, "-B": 1});
    check("search", arguments, ToolCall::Search(search));
    check("search", json!({"pattern": "p", "glob": "[12]"}), ToolCall::Search(Search::new("p").glob("[12]")));
    check("undo", json!({"file_path": "f"}), ToolCall::Undo(Undo::last().path("f")));
    check("patch", json!({"input": "p"}), ToolCall::Patch(Patch::new("p")));
}

#[test]
fn blanks_in_unused_fields_are_absent() {
    for line in [json!(""), json!(0), Value::Null] {
        let filled = |given: Value| {
            let mut all = json!({
                "path": "f", "old_string": "", "replace_all": false, "start": line, "end": line, "after": line,
                "new_string": "x", "edits": [{"path": "", "new_string": "", "start": line}], "dry_run": false,
            });
            all.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
            all
        };
        check("edit", filled(json!({"start": "2:c7"})), ToolCall::Edit(Edit::new().replace_line("f", "2:c7", "x")));
        check("edit", filled(json!({"old_string": "o"})), ToolCall::Edit(Edit::new().replace("f", "o", "x")));
        check("edit", filled(json!({"after": 0})), ToolCall::Edit(Edit::new().insert_after("f", 0, "x")));
        let read = json!({"path": "f", "start": line, "end": line, "around": [0], "ids": "", "force": false});
        check("read", read, ToolCall::Read(Read::new("f")));
    }
    let write = json!({"path": "f", "content": "", "append": false, "mode": "", "overwrite": true});
    check("write", write, ToolCall::Write(Write::new("f", "")));
}

#[test]
fn what_a_tool_does_not_do_is_refused() {
    let calls = [
        ("write", json!({"path": "f", "content": "x", "append": true})),
        ("write", json!({"path": "f", "content": "x", "mode": "append"})),
        ("write", json!({"path": "f", "content": "x", "overwrite": false})),
        ("write", json!({"path": "f", "content": "eA==", "encoding": "base64"})),
        ("write", json!({"path": "f", "file_path": "g", "content": "x"})),
        ("edit", json!({"path": "f", "edits": [{"after": 1, "new_string": "x", "dryRun": true}]})),
        ("edit", json!({"path": "f", "old_string": "a", "new_string": "b", "expected_replacements": 2})),
        ("edit", json!({"path": "f", "start": 3, "new_string": "b", "mode": "insert"})),
        ("search", json!({"pattern": "p", "caseSensitive": false})),
        ("undo", json!({"paths": ["f", "g"]})),
        ("patch", json!({"patch": "p", "workdir": "sub"})),
    ];
    let refusals = calls.map(|(name, arguments)| ToolCall::parse(name, &arguments).unwrap_err().message);
    assert_snapshot!(refusals.join("\n"), @r#"
    append: true is not supported; write replaces the whole file, so add lines with edit and after.
    mode: "append" is not supported; write replaces the whole file, so add lines with edit and after.
    overwrite: false is not supported; leave it out, since write replaces no file that you have not read.
    encoding: "base64" is not supported; content is plain text, and a file keeps its encoding.
    path and file_path are one argument, and differ; give just one.
    edit 1: dryRun: true is not supported; put it beside edits, where it holds for all of them.
    expected_replacements: 2 is not supported; set replace_all, or make an edit for each place.
    mode: "insert" is not supported; old_string or start replaces, after inserts, and an empty new_string deletes.
    caseSensitive: false is not supported; set regex and start the pattern with (?i).
    path takes one file or folder; make a call for each.
    workdir: "sub" is not supported; give paths from the project root, or absolute ones.
    "#);
}

#[test]
fn any_other_argument_is_ignored_with_a_note() {
    let note = |name, arguments| ToolCall::parse_with_note(name, &arguments).unwrap().1;
    assert_eq!(note("changes", json!({"_readledger": {"agent": "a"}, "wait_for_previous": true, "why": ""})), None);
    let item = json!({"after": 0, "new_string": "x", "why": "tidy"});
    let noted = note("edit", json!({"path": "f", "edits": [item, item], "instruction": "do it"}));
    assert_eq!(noted.unwrap(), "[ignored] This tool does not take `instruction`, `why`.");
}

#[test]
fn a_call_says_what_it_writes() {
    let paths = |paths: &[&str]| Writes::Paths(paths.iter().map(Into::into).collect());
    let patch = "cd d && apply_patch <<E\n*** Begin Patch\n*** Delete File: a\n*** Update File: b\n \
                 *** Add File: quoted\n-x\n*** End Patch\nE";
    let edit = Edit::new().replace("f", "a", "b").insert_after("g", 0, "x").replace_line("f", 9, "");
    assert_eq!(ToolCall::Patch(Patch::new(patch)).writes(), paths(&["d/a", "d/b"]));
    assert_eq!(ToolCall::Edit(edit.clone()).writes(), paths(&["f", "g"]));
    assert_eq!(ToolCall::Write(Write::new("f", "")).writes(), paths(&["f"]));
    assert_eq!(ToolCall::Undo(Undo::last()).writes(), Writes::EarlierPaths);
    assert_eq!(ToolCall::Undo(Undo::last().dry_run(true)).writes(), Writes::Nothing);
    for call in [ToolCall::Edit(edit.dry_run(true)), ToolCall::Patch(Patch::new("nonsense")), ToolCall::Changes] {
        assert_eq!(call.writes(), Writes::Nothing);
    }
}

#[test]
fn all_schemas_fit_in_6_kib() {
    let bytes = serde_json::to_string(definitions()).unwrap().len();
    println!("{bytes} bytes");
    assert!(bytes < 6 * 1024 - 64, "{bytes} bytes");
}

#[test]
fn schemas_keep_to_what_every_provider_accepts() {
    fn walk(schema: &Value) {
        for (keyword, value) in schema.as_object().unwrap() {
            match keyword.as_str() {
                "type" | "description" => assert!(value.is_string()),
                "properties" => value.as_object().unwrap().values().for_each(walk),
                "anyOf" if schema.as_object().unwrap().len() == 1 => value.as_array().unwrap().iter().for_each(walk),
                "items" => walk(value),
                "required" | "enum" => assert!(value.as_array().unwrap().iter().all(Value::is_string)),
                _ => panic!("the keyword {keyword} is not portable"),
            }
        }
    }
    for tool in definitions() {
        assert_eq!(tool.input_schema["type"], "object");
        walk(&tool.input_schema.clone().into());
    }
}
