//! Any arguments are refused on one line, or parse; and what must not change their meaning does not.

#![no_main]

use readledger_client::tools::{ToolCall, Writes, definitions};
use serde_json::{Map, Value};

// Each line is a key, a space and a value. Unlike JSON, that stays well-formed under most mutations.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut arguments = Map::new();
    for (key, value) in text.lines().filter_map(|line| line.split_once(' ')) {
        arguments.insert(key.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into()));
    }
    for tool in definitions() {
        check(tool.name, &arguments);
    }
});

fn check(tool: &str, arguments: &Map<String, Value>) {
    let parse = |arguments: Map<String, Value>| ToolCall::parse(tool, &arguments.into());
    let with = |key: &str, value: Value| {
        let mut arguments = arguments.clone();
        arguments.entry(key).or_insert(value);
        parse(arguments)
    };
    let call = match parse(arguments.clone()) {
        Ok(call) => call,
        Err(refusal) => return assert!(!refusal.message.contains(['\n', '\r']) && refusal.message.len() < 600),
    };
    for (key, blank) in [("_path", "x".into()), ("file_path", "".into()), ("endLine", 0.into()), ("edits", Value::Null)]
    {
        assert_eq!(with(key, blank).as_ref(), Ok(&call), "{key}");
    }
    if !arguments.contains_key("dryRun") {
        assert!(!with("dryRun", true.into()).is_ok_and(|call| call.writes() != Writes::Nothing));
    }
    let shouted: Map<_, _> = arguments.iter().map(|(key, value)| (key.to_ascii_uppercase(), value.clone())).collect();
    if let (true, Ok(other)) = (shouted.len() == arguments.len(), parse(shouted)) {
        assert_eq!(other.writes(), call.writes());
    }
}
