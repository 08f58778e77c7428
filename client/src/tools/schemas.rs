//! What a model is told of the tools.
//!
//! The schemas keep to the keywords that every provider accepts, and allow extra properties, since hooks add the
//! caller's identity to the arguments.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Map, Value, json};

/// One tool. It serializes as an entry of MCP's `tools/list`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What it does, for the model.
    pub description: &'static str,
    /// The JSON Schema of its arguments.
    pub input_schema: Map<String, Value>,
    /// What it may do, for the harness.
    pub annotations: Annotations,
}

/// MCP's hints about a tool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Annotations {
    /// It changes no file and no claim.
    pub read_only_hint: bool,
    /// It can replace or remove text.
    pub destructive_hint: bool,
    /// It reaches beyond the workspace, which none does.
    pub open_world_hint: bool,
}

const READS: Annotations = Annotations { read_only_hint: true, destructive_hint: false, open_world_hint: false };
const ADVISES: Annotations = Annotations { read_only_hint: false, ..READS };
const WRITES: Annotations = Annotations { destructive_hint: true, ..ADVISES };

/// The tools `read`, `search`, `edit`, `write`, `patch`, `changes`, `undo` and `claim`.
///
/// ```
/// let tools = readledger_client::tools::definitions();
/// assert_eq!(tools.len(), 8);
/// assert!(serde_json::to_string(tools).unwrap().len() < 5500);
/// ```
pub fn definitions() -> &'static [Tool] {
    static TOOLS: LazyLock<[Tool; 8]> =
        LazyLock::new(|| [read(), search(), edit(), write(), patch(), changes(), undo(), claim()]);
    &*TOOLS
}

fn read() -> Tool {
    let description = "Read a file, or list a folder. Lines come as `ID|text`; an ID such as 42:c7 addresses that \
        line in edit, and is not part of the text. Lines you already hold come back as [unchanged], or as only their \
        changes.";
    let properties = json!({
        "path": {"type": "string", "description": "Relative to the project root, or absolute"},
        "start": {"type": "integer", "description": "First line, from 1"},
        "end": {"type": "integer", "description": "Last line, inclusive"},
        "around": {"type": "array", "items": {"type": "integer"}, "description": "Show only blocks around these lines"},
        "context": {"type": "integer", "description": "Lines on each side, for around"},
        "ids": {"type": "string", "enum": ["line", "witness", "none"]},
        "force": {"type": "boolean", "description": "Send the text even if you hold it"},
    });
    tool("read", description, READS, properties, &["path"])
}

fn search() -> Tool {
    let description =
        "Find lines in files that git does not ignore. Hits carry IDs, so edit can use them with no read.";
    let properties = json!({
        "pattern": {"type": "string", "description": "Literal text, unless regex is true"},
        "path": {"type": "string", "description": "Only this file or folder"},
        "glob": {"type": "string", "description": "Only matching files, e.g. *.rs"},
        "regex": {"type": "boolean"},
        "context": {"type": "integer", "description": "Lines on each side of a hit"},
        "offset": {"type": "integer", "description": "Hits to skip"},
    });
    tool("search", description, READS, properties, &["pattern"])
}

fn edit() -> Tool {
    let description = "Put new_string at one address: old_string (exact text), start (with end for a range) or after. \
        Lines are named by ID, e.g. 42:c7. IDs stay valid when lines shift, and each result shows fresh ones, so chain \
        edits without re-reading. A refusal writes nothing and shows the current lines to retry with.";
    let line = json!([{"type": "string"}, {"type": "integer"}]);
    let item = json!({
        "path": {"type": "string"},
        "old_string": {"type": "string"},
        "replace_all": {"type": "boolean"},
        "start": {"anyOf": line},
        "end": {"anyOf": line},
        "after": {"anyOf": line},
        "new_string": {"type": "string"},
    });
    let properties = json!({
        "path": {"type": "string"},
        "old_string": {"type": "string"},
        "replace_all": {"type": "boolean", "description": "Every match of old_string"},
        "start": {"anyOf": line, "description": "First line to replace"},
        "end": {"anyOf": line, "description": "Last line to replace, inclusive"},
        "after": {"anyOf": line, "description": "Insert after this line; 0 is the top"},
        "new_string": {"type": "string", "description": "Without IDs. Whole lines for start or after; empty deletes"},
        "edits": {
            "type": "array",
            "description": "Several edits instead, applied all or none, each addressing the text before this call. \
                path defaults to the outer one",
            "items": {"type": "object", "properties": item, "required": ["new_string"]},
        },
        "dry_run": {"type": "boolean"},
    });
    tool("edit", description, WRITES, properties, &[])
}

fn write() -> Tool {
    let description = "Create a file and its folders, or replace a file that you have read in full.";
    let properties = json!({
        "path": {"type": "string"},
        "content": {"type": "string"},
        "force": {"type": "boolean", "description": "Replace it even if unread or changed"},
        "dry_run": {"type": "boolean"},
    });
    tool("write", description, WRITES, properties, &["path", "content"])
}

fn patch() -> Tool {
    let description = "Apply a patch to several files, all or none:\n*** Begin Patch\n*** Add File: a\n+line\n\
        *** Update File: b\n*** Move to: c\n@@\n context\n-old\n+new\n*** Delete File: d\n*** End Patch";
    tool("patch", description, WRITES, json!({"patch": {"type": "string"}, "dry_run": {"type": "boolean"}}), &["patch"])
}

fn changes() -> Tool {
    let description = "List what others changed in files you have seen. Every result of these tools also starts with \
        such notices, like [changed], so there is no need to poll.";
    tool("changes", description, READS, json!({}), &[])
}

fn undo() -> Tool {
    let description = "Revert your own last edit, write or patch, leaving others' work alone.";
    let properties = json!({
        "path": {"type": "string", "description": "Only in this file"},
        "redo": {"type": "boolean", "description": "Reapply one that was undone or [overwritten]"},
    });
    tool("undo", description, WRITES, properties, &[])
}

fn claim() -> Tool {
    let description =
        "Tell other agents that you are working on files or folders. Advisory: it expires and never blocks.";
    let properties = json!({
        "paths": {"type": "array", "items": {"type": "string"}},
        "note": {"type": "string", "description": "What you are doing"},
        "release": {"type": "boolean", "description": "End these claims, or all of yours without paths"},
    });
    tool("claim", description, ADVISES, properties, &[])
}

fn tool(
    name: &'static str,
    description: &'static str,
    annotations: Annotations,
    properties: Value,
    required: &[&str],
) -> Tool {
    let mut input_schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
    if !required.is_empty() {
        input_schema.insert("required".into(), required.into());
    }
    Tool { name, description, input_schema, annotations }
}
