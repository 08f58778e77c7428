//! From a tool's name and JSON arguments to a typed request.

use readledger_proto::request::Address;
use serde_json::Value;

use super::arguments::{self, Arguments, Problem, brief, required};
use super::definitions;
use crate::{Claim, Code, Edit, Ids, Patch, Read, Refusal, Search, Undo, Write};

/// A model's tool call, checked and typed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolCall {
    /// `read`
    Read(Read),
    /// `search`
    Search(Search),
    /// `edit`
    Edit(Edit),
    /// `write`
    Write(Write),
    /// `patch`
    Patch(Patch),
    /// `changes`
    Changes,
    /// `undo`
    Undo(Undo),
    /// `claim`
    Claim(Claim),
}

impl ToolCall {
    /// Reads a call. Unknown arguments and nulls are ignored; numbers, booleans and lists may come as strings.
    ///
    /// ```
    /// use readledger_client::{Read, tools::ToolCall};
    /// use serde_json::json;
    ///
    /// let call = ToolCall::parse("read", &json!({"path": "a.rs", "start": "10", "end": null}));
    /// assert_eq!(call, Ok(ToolCall::Read(Read::new("a.rs").start(10))));
    ///
    /// let refusal = ToolCall::parse("write", &json!({"path": "a.rs"})).unwrap_err();
    /// assert_eq!(refusal.to_string(), "[invalid_request] content is missing.");
    /// ```
    pub fn parse(name: &str, arguments: &Value) -> Result<Self, Refusal> {
        let arguments = &Arguments::new(arguments).map_err(invalid)?;
        let call = match name {
            "read" => read(arguments).map(Self::Read),
            "search" => search(arguments).map(Self::Search),
            "edit" => return edit(arguments).map(Self::Edit),
            "write" => write(arguments).map(Self::Write),
            "patch" => patch(arguments).map(Self::Patch),
            "changes" => Ok(Self::Changes),
            "undo" => undo(arguments).map(Self::Undo),
            "claim" => claim(arguments).map(Self::Claim),
            _ => {
                let names: Vec<_> = definitions().iter().map(|tool| tool.name).collect();
                Err(format!("there is no tool {}; the tools are {}", brief(&name.into()), names.join(", ")))
            }
        };
        call.map_err(invalid)
    }
}

fn invalid(problem: Problem) -> Refusal {
    Refusal { code: Code::INVALID_REQUEST, message: format!("{problem}."), item: None, excerpts: Vec::new() }
}

fn read(arguments: &Arguments<'_>) -> Result<Read, Problem> {
    let ids = match arguments.word("ids")?.map(|ids| ids.to_lowercase()).as_deref() {
        None | Some("line") => Ids::Line,
        Some("witness") => Ids::Witness,
        Some("none") => Ids::None,
        Some(other) => return Err(format!("ids must be line, witness or none, not {}", brief(&other.into()))),
    };
    let around: Result<Vec<_>, _> = arguments.list("around").iter().map(|n| arguments::number("around", n)).collect();
    Ok(Read::new(required("path", arguments.word("path")?)?)
        .start(arguments.number("start")?)
        .end(arguments.number("end")?)
        .around(around?)
        .context(arguments.number("context")?)
        .ids(ids)
        .force(arguments.flag("force")?))
}

fn search(arguments: &Arguments<'_>) -> Result<Search, Problem> {
    let mut search = Search::new(required("pattern", arguments.text("pattern")?)?)
        .regex(arguments.flag("regex")?)
        .context(arguments.number("context")?.unwrap_or(0))
        .offset(arguments.number("offset")?.unwrap_or(0));
    search.0.path = arguments.word("path")?.map(Into::into);
    search.0.glob = arguments.word("glob")?;
    Ok(search)
}

fn edit(arguments: &Arguments<'_>) -> Result<Edit, Refusal> {
    let batch = Edit::new().dry_run(arguments.flag("dry_run").map_err(invalid)?);
    let path = arguments.word("path").map_err(invalid)?;
    let items = arguments.list("edits");
    if items.is_empty() {
        return edit_item(batch, arguments, None).map_err(invalid);
    }
    for name in ["old_string", "start", "end", "after", "new_string"] {
        if arguments.word(name) != Ok(None) {
            return Err(invalid(format!("both edits and {name} are given; put every edit in the list")));
        }
    }
    if arguments.flag("replace_all").map_err(invalid)? {
        return Err(invalid("both edits and replace_all are given; set it in each edit that needs it".into()));
    }
    items.iter().zip(0..).try_fold(batch, |batch, (item, n)| {
        let added = Arguments::new(item).and_then(|item| edit_item(batch, &item, path.as_deref()));
        added.map_err(|problem| Refusal { item: Some(n), ..invalid(format!("edit {}: {problem}", n + 1)) })
    })
}

fn edit_item(batch: Edit, item: &Arguments<'_>, outer_path: Option<&str>) -> Result<Edit, Problem> {
    let path = required("path", item.word("path")?.or(outer_path.map(str::to_owned)))?;
    let all = item.flag("replace_all")?;
    let (start, end, after) = (line(item, "start")?, line(item, "end")?, line(item, "after")?);
    let address = match (item.text("old_string")?, start, after) {
        (_, None, _) if end.is_some() => return Err("end is given without start".into()),
        (Some(old), None, None) => Address::Text { old, all },
        (None, None, None) => return Err("no address is given; give one of old_string, start or after".into()),
        (None, _, _) if all => return Err("replace_all goes only with old_string".into()),
        (None, Some(start), None) => Address::Lines { start, end },
        (None, None, Some(after)) => Address::After(after),
        (old, start, after) => {
            let given = [old.map(|_| "old_string"), start.map(|_| "start"), after.map(|_| "after")];
            let given: Vec<_> = given.into_iter().flatten().collect();
            return Err(format!("several addresses are given ({}); give just one", given.join(" and ")));
        }
    };
    let new = item.text("new_string")?.ok_or("new_string is missing; an empty one deletes")?;
    Ok(batch.push(path.into(), address, new))
}

/// A line address. Some providers send every number as a fraction, like `42.0`.
fn line(item: &Arguments<'_>, name: &str) -> Result<Option<String>, Problem> {
    item.word(name).or_else(|_| Ok(item.number(name)?.map(|number| number.to_string())))
}

fn write(arguments: &Arguments<'_>) -> Result<Write, Problem> {
    Ok(Write::new(required("path", arguments.word("path")?)?, required("content", arguments.text("content")?)?)
        .force(arguments.flag("force")?)
        .dry_run(arguments.flag("dry_run")?))
}

fn patch(arguments: &Arguments<'_>) -> Result<Patch, Problem> {
    Ok(Patch::new(required("patch", arguments.text("patch")?)?).dry_run(arguments.flag("dry_run")?))
}

fn undo(arguments: &Arguments<'_>) -> Result<Undo, Problem> {
    let mut undo = Undo::last().redo(arguments.flag("redo")?);
    undo.0.path = arguments.word("path")?.map(Into::into);
    Ok(undo)
}

fn claim(arguments: &Arguments<'_>) -> Result<Claim, Problem> {
    let paths: Result<Vec<_>, _> = arguments.list("paths").iter().map(|path| arguments::text("paths", path)).collect();
    let (paths, release) = (paths?, arguments.flag("release")?);
    if paths.is_empty() && !release {
        return Err("paths is missing".into());
    }
    Ok(Claim::new(paths).note(arguments.text("note")?.unwrap_or_default()).release(release))
}
