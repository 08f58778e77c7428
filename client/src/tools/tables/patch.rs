use crate::Patch;
use crate::tools::argument::FileFlag;
use crate::tools::row::Row;
use crate::tools::table::{Heading, Table, WRITES};

type Arg = Row<Patch>;

const HEADING: Heading = Heading {
    name: "patch",
    annotations: WRITES,
    description: "Patch several files, all or none:\n*** Begin Patch\n*** Add File: a\n+line\n*** Update File: b\n\
        *** Move to: c\n@@\n context\n-old\n+new\n*** Delete File: d\n*** End Patch",
    about: "Apply a patch in the `*** Begin Patch` format",
    footnote: "The paths inside a patch are relative to the root of the workspace.",
};

pub fn table() -> Table<Patch> {
    let rows = vec![
        Arg::text("patch", |patch, text| patch.0.text = text)
            .also(&["patch_text", "input", "diff"])
            .flag_help("The patch itself [default: standard input]")
            .or_file(FileFlag::Positional)
            .required(),
        Arg::dry_run(|patch, dry_run| patch.0.dry_run = dry_run),
        Arg::refused(&["check"], "set dry_run"),
        Arg::refused(&["reverse", "revert"], "use the undo tool, or swap the - and + lines"),
        Arg::no_other_folder(),
    ];
    Table::new(HEADING, || Patch::new(""), rows)
}
