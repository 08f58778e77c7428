use insta::assert_snapshot;
use serde_json::{Value, json};

use super::{ToolCall, definitions};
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
    [invalid_request] there is no tool "fly"; the tools are read, search, edit, write, patch, changes, undo, claim.
    [invalid_request] the arguments must be a JSON object, not [1].
    [invalid_request] path is missing.
    [invalid_request] start must be a whole number from 0 up, not -1.
    [invalid_request] end must be a whole number from 0 up, not "ten".
    [invalid_request] ids must be line, witness or none, not "hash".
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
fn schemas_keep_to_what_every_provider_accepts() {
    fn walk(schema: &Value) {
        for (keyword, value) in schema.as_object().unwrap() {
            match keyword.as_str() {
                "type" | "description" => assert!(value.is_string()),
                "properties" => value.as_object().unwrap().values().for_each(walk),
                "anyOf" => value.as_array().unwrap().iter().for_each(walk),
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
