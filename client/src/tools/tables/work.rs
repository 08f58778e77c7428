use crate::tools::row::Row;
use crate::tools::table::{Heading, READS, Table};
use crate::work::Work;

type Arg = Row<Work>;

const HEADING: Heading = Heading {
    name: "work",
    annotations: READS,
    description: "Your uncommitted changes, apart from other agents', and the commands that test and commit only them.",
    about: "Show the agent's uncommitted work",
    footnote: "",
};

pub fn table() -> Table<Work> {
    let rows = vec![
        Arg::path("path", |work, path| work.0.path = Some(path.into()))
            .help("Only in this file or folder")
            .positional(),
        Arg::switch("diff", |work, diff| work.0.diff = diff).help("Show the changed lines"),
        Arg::switch("all", |work, all| work.0.all = all).help("Show the other agents' work too"),
        Arg::refused(&["agent", "author"], "all=true shows the other agents' work"),
        Arg::refused(&["commit", "message", "run", "command"], "this tool only shows work; it ends with the commands"),
        Arg::no_other_folder(),
    ];
    Table::new(HEADING, Work::own, rows)
}
