use crate::Write;
use crate::tools::argument::FileFlag;
use crate::tools::row::Row;
use crate::tools::table::{Heading, Table, WRITES};

type Arg = Row<Write>;

const HEADING: Heading = Heading {
    name: "write",
    annotations: WRITES,
    description: "Create a file and its folders, or replace one that you read in full.",
    about: "Create or replace a whole file",
    footnote: "",
};

const TO_ADD: &str = "write replaces the whole file, so add lines with edit and after";
const NEVER_UNREAD: &str = "leave it out, since write replaces no file that you have not read";

pub fn table() -> Table<Write> {
    let rows = vec![
        Arg::path("path", |write, path| write.0.path = path.into()).flag_help("The file").required().positional(),
        Arg::text("content", |write, content| write.0.content = content)
            .also(&["contents", "file_text", "text", "new_content"])
            .flag_help("Its new text [default: standard input]")
            .or_file(FileFlag::Long("content-file"))
            .required(),
        Arg::switch("force", |write, force| write.0.force = force)
            .help("Even if unread or changed")
            .flag_help("Replace the file even if the agent has not seen all of it"),
        Arg::dry_run(|write, dry_run| write.0.dry_run = dry_run),
        Arg::refused(&["append", "prepend", "insert", "after", "insert_line", "position"], TO_ADD),
        Arg::refused_unless(
            &["mode", "command", "op", "operation", "action", "flag"],
            &["w", "write", "rewrite", "overwrite", "replace", "create"],
            TO_ADD,
        ),
        Arg::refused(
            &["start", "end", "start_line", "end_line", "line", "offset", "range", "old_string", "old_text", "old_str"],
            "write replaces the whole file, so change a part with edit",
        ),
        Arg::refused(&["create_only", "if_not_exists", "exclusive", "no_clobber"], NEVER_UNREAD),
        Arg::refused_unless(&["overwrite"], &["true", "1"], NEVER_UNREAD),
        Arg::refused_unless(
            &["encoding", "base64"],
            &["utf-8", "utf8", "text", "false"],
            "content is plain text, and a file keeps its encoding",
        ),
        Arg::refused(&["executable", "permissions", "chmod"], "run chmod afterwards"),
        Arg::no_other_folder(),
    ];
    Table::new(HEADING, || Write::new("", ""), rows)
}
