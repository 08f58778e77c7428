use crate::Undo;
use crate::tools::row::Row;
use crate::tools::table::{Heading, Table, WRITES};

type Arg = Row<Undo>;

const HEADING: Heading = Heading {
    name: "undo",
    annotations: WRITES,
    description: "Revert your own last edit, write or patch.",
    about: "Revert or reapply the agent's last write",
    footnote: "",
};

pub fn table() -> Table<Undo> {
    let rows = vec![
        Arg::path("path", |undo, path| undo.0.path = Some(path.into()))
            .help("Only in this file")
            .flag_help("Only in this file [default: every file of that write]")
            .positional(),
        Arg::switch("redo", |undo, redo| undo.0.redo = redo).help("Reapply what was undone or [overwritten]"),
        Arg::dry_run(|undo, dry_run| undo.0.dry_run = dry_run),
        Arg::refused_unless(&["count", "steps", "n", "times"], &["1", "1.0"], "each call takes back one write"),
        Arg::refused(&["all", "id", "call", "call_id", "edit_id", "to"], "each call takes back your last write"),
        Arg::refused(&["agent", "author"], "undo takes back only your own writes"),
        Arg::no_other_folder(),
    ];
    Table::new(HEADING, Undo::last, rows)
}
