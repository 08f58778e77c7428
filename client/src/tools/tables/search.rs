use serde_json::Value;

use crate::Search;
use crate::tools::argument::Kind;
use crate::tools::loose::{self, Problem};
use crate::tools::row::Row;
use crate::tools::table::{Heading, READS, Table};

type Arg = Row<Search>;

const HEADING: Heading = Heading {
    name: "search",
    annotations: READS,
    description: "Find lines in files that git does not ignore. Hits carry IDs for edit.",
    about: "Find lines in the files that git does not ignore",
    footnote: "",
};

const ANY_CASE: &str = "set regex and start the pattern with (?i)";

pub fn table() -> Table<Search> {
    let rows = vec![
        Arg::text("pattern", |search, pattern| search.0.pattern = pattern)
            .also(&["query", "search_term", "substring_pattern"])
            .help("Literal unless regex")
            .flag_help("Literal text, unless --regex is given; put `--` before one that starts with a dash")
            .required()
            .positional(),
        Arg::path("path", |search, path| search.0.path = Some(path.into()))
            .also(&["file_path", "file", "dir_path", "dir", "directory", "folder", "search_path", "paths", "cwd"])
            .help("File or folder")
            .flag_help("Only in this file or folder [default: the whole workspace]")
            .positional(),
        Arg::parsed("glob", Kind::Word, globs, add_globs)
            .also(&["globs", "include", "includes", "include_pattern", "file_pattern", "file_glob"])
            .help("E.g. *.rs")
            .flag_help("Only in files that match; commas part several globs, and a leading ! excludes")
            .short('g'),
        Arg::switch("regex", |search, regex| search.0.regex = regex)
            .also(&["is_regex", "is_regexp", "use_regex", "regexp"])
            .flag_help("The pattern is a regular expression"),
        Arg::number("context", add_context)
            .also(&["context_lines", "-C"])
            .help("Lines on each side of a hit")
            .short('C'),
        Arg::number("offset", |search, hits| search.0.offset = hits).also(&["skip"]).help("Hits to skip"),
        Arg::number("after", add_context).also(&["-A", "after_context"]).not_offered(),
        Arg::number("before", add_context).also(&["-B", "before_context"]).not_offered(),
        Arg::switch("literal", |search, literal| search.0.regex = !literal).also(&["fixed_strings"]).not_offered(),
        Arg::parsed("exclude", Kind::Word, globs, |search, globs| {
            add_globs(search, globs.iter().filter(|glob| !glob.is_empty()).map(|glob| exclusion(glob)).collect());
        })
        .also(&["excludes", "exclude_pattern", "exclude_patterns", "exclude_glob"])
        .not_offered(),
        Arg::refused(&["ignore_case", "case_insensitive", "-i"], ANY_CASE),
        Arg::refused_unless(&["case_sensitive", "match_case"], &["true", "1"], ANY_CASE),
        Arg::refused(&["whole_word", "word", "-w"], "set regex and put \\b on each side"),
        Arg::refused(&["invert", "invert_match", "-v"], "search shows the lines that match"),
        Arg::refused(&["multiline"], "a pattern is matched against one line at a time"),
        Arg::refused(&["type", "file_type"], "give a glob such as *.rs"),
        Arg::refused(&["no_ignore", "include_ignored"], "give the ignored file or folder as path"),
    ];
    Table::new(HEADING, || Search::new(""), rows)
}

/// One glob, or a list of them.
fn globs(key: &str, value: &Value) -> Result<Vec<String>, Problem> {
    // `[12]` is a glob, though it reads as JSON too.
    let list = loose::list(value);
    let values = if list.iter().all(Value::is_string) { &list[..] } else { std::slice::from_ref(value) };
    values.iter().map(|glob| loose::text(key, glob)).collect()
}

/// Puts a `!` before each glob of a list. A comma between braces belongs to its glob.
fn exclusion(globs: &str) -> String {
    let (mut excluded, mut depth) = (String::new(), 0);
    for part in globs.split_inclusive(',') {
        if depth == 0 {
            excluded.push('!');
        }
        excluded.push_str(part.trim_start().trim_start_matches('!'));
        depth = (depth + part.matches('{').count()).saturating_sub(part.matches('}').count());
    }
    excluded
}

fn add_globs(search: &mut Search, globs: Vec<String>) {
    let all: Vec<String> = search.0.glob.take().into_iter().chain(globs).filter(|glob| !glob.is_empty()).collect();
    search.0.glob = (!all.is_empty()).then(|| all.join(","));
}

fn add_context(search: &mut Search, lines: u32) {
    search.0.context = search.0.context.max(lines);
}
