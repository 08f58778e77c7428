use std::path::{Path, PathBuf};

use readledger_proto::request::Address;

use crate::Edit;
use crate::tools::argument::FileFlag;
use crate::tools::loose::Problem;
use crate::tools::row::Row;
use crate::tools::table::{Heading, Table, WRITES};

/// The arguments of a call, or of one edit in its list.
#[derive(Default)]
struct Draft {
    path: Option<PathBuf>,
    old: Option<String>,
    all: bool,
    start: Option<String>,
    end: Option<String>,
    after: Option<String>,
    new: Option<String>,
    edits: Vec<Draft>,
    retry: bool,
    dry_run: bool,
}

type Arg = Row<Draft>;

const HEADING: Heading = Heading {
    name: "edit",
    annotations: WRITES,
    description: "Put new_string at one address: old_string (exact text), start (with end for a range) or after. \
        Name lines by ID, like 42:c7. IDs survive shifts and results show new ones, so do not re-read. \
        A refusal writes nothing and shows the lines to retry with.",
    about: "Replace, insert or delete text",
    footnote: "A LINE is an id such as 42:c7, a number or a witness. A FILE of `-` is standard input.",
};

const ADDRESS: &str = "address";

pub fn table() -> Table<Edit> {
    let mut item: Vec<Arg> = one_edit().into_iter().map(|row| row.help("")).collect();
    item.iter_mut().for_each(|row| row.argument.required = row.argument.name == "new_string");
    item.push(Arg::no_dry_run("put it beside edits, where it holds for all of them"));
    item.push(Arg::refused(&["edits"], "give one list of edits, each with its path"));

    let mut rows = one_edit();
    rows.push(
        Arg::items("edits", item, |draft, edits| draft.edits = edits)
            .also(&["changes", "replacements", "operations"])
            .help("Several, all or none, on the text before this call. Outer path is the default")
            .flag_help("A batch: a JSON list of edits, with the keys of the edit tool")
            .or_file(FileFlag::Long("edits-file"))
            .group(ADDRESS),
    );
    rows.push(
        Arg::switch("retry", |draft, retry| draft.retry = retry)
            .flag_help("Finish the batch that was just refused, with these edits in place of those that failed"),
    );
    rows.push(Arg::dry_run(|draft, dry_run| draft.dry_run = dry_run));
    Table::new(HEADING, Draft::default, rows).then(batch)
}

fn one_edit() -> Vec<Arg> {
    vec![
        Arg::path("path", |edit, path| edit.path = Some(path))
            .flag_help("The file; in a batch, that of the edits which name none")
            .positional(),
        Arg::text("old_string", |edit, old| edit.old = Some(old))
            .also(&["old_text", "old_str", "old", "old_content", "search", "find"])
            .flag_help("Replace this text")
            .or_file(FileFlag::Long("old-file"))
            .group(ADDRESS),
        Arg::switch("replace_all", |edit, all| edit.all = all)
            .also(&["all", "allow_multiple", "global"])
            .flag_help("Replace every match"),
        Arg::line("start", |edit, line| edit.start = Some(line))
            .also(&["start_line", "line_start", "start_id", "from", "from_line", "line", "line_number"])
            .help("First line to replace")
            .group(ADDRESS),
        Arg::line("end", |edit, line| edit.end = Some(line))
            .also(&["end_line", "line_end", "end_id", "to", "to_line"])
            .help("Last line to replace"),
        Arg::line("after", |edit, line| edit.after = Some(line))
            .also(&["after_line", "insert_after", "insert_line"])
            .help("Insert after this line; 0 is the top")
            .group(ADDRESS),
        Arg::text("new_string", |edit, new| edit.new = Some(new))
            .also(&["new_text", "new_str", "new", "new_content", "content", "replace", "replacement", "insert_text"])
            .help("No IDs. Whole lines for start or after; empty deletes")
            .flag_help("The new text; an empty one deletes")
            .or_file(FileFlag::Long("new-file")),
        Arg::refused(&["before", "before_line", "insert_before", "prepend"], "give after, with the line above"),
        Arg::refused(&["append", "insert"], "give after, with the line to add below"),
        Arg::refused(&["range", "line_range", "lines", "limit"], "give start and end"),
        Arg::refused(&["regex", "is_regex", "use_regex", "ignore_case"], "old_string is exact text"),
        Arg::refused_unless(
            &["expected_replacements", "expected_occurrences", "count", "max_replacements"],
            &["1", "1.0"],
            "set replace_all, or make an edit for each place",
        ),
        Arg::refused(&["occurrence", "nth", "match_index"], "quote more text, or name the line with start"),
        Arg::refused_unless(
            &["mode", "command", "op", "operation", "action", "position"],
            &["replace", "str_replace", "edit", "literal", "exact"],
            "old_string or start replaces, after inserts, and an empty new_string deletes",
        ),
        Arg::no_other_folder(),
    ]
}

fn batch(draft: Draft) -> Result<Edit, Problem> {
    let mut batch = Edit::new().dry_run(draft.dry_run).retry(draft.retry);
    let is_blank = [&draft.old, &draft.new].into_iter().all(|text| !is_text(text))
        && [&draft.start, &draft.end, &draft.after].into_iter().all(|line| !is_line(line));
    if draft.retry && is_blank && draft.edits.is_empty() {
        return Ok(batch);
    }
    if draft.edits.is_empty() {
        return add(&mut batch, draft, None).map(|()| batch);
    }
    let beside = [
        ("old_string", is_text(&draft.old)),
        ("start", is_line(&draft.start)),
        ("end", is_line(&draft.end)),
        ("after", is_line(&draft.after)),
        ("new_string", is_text(&draft.new)),
    ];
    if let Some((name, _)) = beside.iter().find(|(_, is_given)| *is_given) {
        return Err(format!("both edits and {name} are given; put every edit in the list").into());
    }
    if draft.all {
        return Err("both edits and replace_all are given; set it in each edit that needs it".into());
    }
    Problem::each_item(draft.edits, |edit| add(&mut batch, edit, draft.path.as_deref()))?;
    Ok(batch)
}

fn add(batch: &mut Edit, mut edit: Draft, outer_path: Option<&Path>) -> Result<(), Problem> {
    let path = edit.path.as_deref().or(outer_path).ok_or("path is missing")?.into();
    let new = edit.new.take();
    let address = address(edit)?;
    let new = new.ok_or("new_string is missing; an empty one deletes")?;
    *batch = std::mem::take(batch).push(path, address, new);
    Ok(())
}

fn is_text(text: &Option<String>) -> bool {
    text.as_ref().is_some_and(|text| !text.is_empty())
}

fn is_line(line: &Option<String>) -> bool {
    line.as_ref().is_some_and(|line| line != "0")
}

/// The one address that is given. An empty string or a 0 is an address only where there is no other.
fn address(Draft { old, all, start, end, after, .. }: Draft) -> Result<Address, Problem> {
    let given = [("old_string", is_text(&old)), ("start", is_line(&start)), ("after", is_line(&after))];
    let given: Vec<&str> = given.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| *name).collect();
    if given.len() > 1 {
        return Err(format!("several addresses are given ({}); give just one", given.join(" and ")).into());
    }
    if is_line(&end) && !is_line(&start) {
        return Err(if start.is_some() { "start counts from 1" } else { "end is given without start" }.into());
    }
    let end = end.filter(|line| line != "0");
    let address = match (old, start, after) {
        (Some(old), ..) if !old.is_empty() => return Ok(Address::Text { old, all }),
        (_, Some(start), _) if start != "0" => Address::Lines { start, end },
        (.., Some(after)) => Address::After(after),
        (Some(old), ..) => return Ok(Address::Text { old, all }),
        (_, Some(start), _) => Address::Lines { start, end },
        (None, None, None) => return Err("no address is given; give one of old_string, start or after".into()),
    };
    if all { Err("replace_all goes only with old_string".into()) } else { Ok(address) }
}
