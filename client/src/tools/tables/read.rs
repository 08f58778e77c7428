use serde_json::Value;

use crate::tools::argument::Kind;
use crate::tools::loose::{self, Problem};
use crate::tools::row::Row;
use crate::tools::table::{Heading, READS, Table};
use crate::{Ids, Read};

type Arg = Row<Read>;

const HEADING: Heading = Heading {
    name: "read",
    annotations: READS,
    description: "Read a file or list a folder. Lines come as `ID|text`; an ID like 42:c7 names the line in edit and \
        is not part of it. Lines you hold come back as [unchanged], or as their changes.",
    about: "Show a file with line ids, or list a folder",
    footnote: "",
};

const IDS: &[(&str, Ids)] = &[("line", Ids::Line), ("witness", Ids::Witness), ("none", Ids::None)];

pub fn table() -> Table<Read> {
    let rows = vec![
        Arg::path("path", |read, path| read.0.path = path.into())
            .help("From the project root, or absolute")
            .flag_help("The file or folder")
            .required()
            .positional(),
        Arg::number("start", |read, line| read.0.start = unless_zero(line))
            .also(&["offset", "start_line", "line_start", "from", "from_line", "first_line", "start_line_one_indexed"])
            .help("First line, from 1"),
        Arg::number("end", |read, line| read.0.end = unless_zero(line))
            .also(&["end_line", "line_end", "to", "to_line", "last_line", "end_line_one_indexed_inclusive"])
            .help("Last line, inclusive"),
        Arg::numbers("around", |read, lines| read.0.around = if lines == [0] { Vec::new() } else { lines })
            .also(&["line", "line_number"])
            .help("Only blocks around these lines"),
        Arg::number("context", |read, lines| read.0.context = Some(lines))
            .also(&["context_lines"])
            .help("Lines on each side, for around")
            .short('C'),
        Arg::switch("outline", |read, outline| read.0.outline = outline).help("Only definitions' headings"),
        Arg::parsed("symbol", Kind::Word, loose::text, |read, name| {
            read.0.symbol = Some(name).filter(|name| !name.trim().is_empty())
        })
        .also(&["symbol_name", "definition", "function", "section"])
        .help("One definition, like Box.area"),
        Arg::choice("ids", IDS, |read, ids| read.0.ids = ids).flag_help("What to put before each line [default: line]"),
        Arg::switch("force", |read, force| read.0.force = force)
            .help("Send text that you hold")
            .flag_help("Show the text even if the agent holds it"),
        Arg::parsed("range", Kind::Word, range, |read, (start, end)| {
            (read.0.start, read.0.end) = (start.or(read.0.start), end.or(read.0.end));
        })
        .also(&["view_range", "line_range", "lines"])
        .not_offered(),
        Arg::number("limit", limit).also(&["head", "length", "count", "max_lines", "num_lines"]).not_offered(),
        Arg::refused(&["tail"], "give start; the first line of a read says how long the file is"),
        Arg::refused(&["pattern", "query", "grep"], "use the search tool"),
        Arg::refused(&["ref", "rev", "revision", "commit", "branch"], "read shows the file as it is on disk"),
        Arg::no_other_folder(),
    ];
    Table::new(HEADING, || Read::new(""), rows)
}

fn unless_zero(number: u32) -> Option<u32> {
    (number > 0).then_some(number)
}

/// Keeps a read to so many lines.
fn limit(read: &mut Read, lines: u32) {
    let read = &mut read.0;
    if lines == 0 {
        return;
    }
    if read.around.is_empty() || read.start.is_some() {
        let last = read.start.unwrap_or(1).saturating_add(lines - 1);
        read.end = Some(read.end.map_or(last, |end| end.min(last)));
    } else {
        read.context.get_or_insert(lines / 2);
    }
}

/// `[10, 20]` or `"10-20"`, where -1 is the end of the file.
fn range(key: &str, value: &Value) -> Result<(Option<u32>, Option<u32>), Problem> {
    let bounds = match value.as_str().filter(|text| !text.starts_with('[')).and_then(|text| text.split_once('-')) {
        Some((start, end)) => vec![start.into(), end.into()],
        None => loose::list(value).into_owned(),
    };
    match &bounds[..] {
        _ if loose::is_blank(value) => Ok((None, None)),
        [start, end] if end == -1 || end == "" => Ok((unless_zero(loose::number(key, start)?), None)),
        [start, end] => Ok((unless_zero(loose::number(key, start)?), unless_zero(loose::number(key, end)?))),
        _ => Err(format!("{key}: {} is not a range; give start and end", loose::brief(value)).into()),
    }
}
