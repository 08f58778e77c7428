use crate::Claim;
use crate::tools::row::Row;
use crate::tools::table::{ADVISES, Heading, Table};

type Arg = Row<Claim>;

const HEADING: Heading = Heading {
    name: "claim",
    annotations: ADVISES,
    description: "Tell other agents that you work on files or folders. It expires and never blocks.",
    about: "Tell other agents which paths this one is working on",
    footnote: "",
};

pub fn table() -> Table<Claim> {
    let rows = vec![
        Arg::paths("paths", |claim, paths| claim.0.paths = paths.into_iter().map(Into::into).collect())
            .flag_help("The files and folders")
            .positional(),
        Arg::text("note", |claim, note| claim.0.note = note)
            .also(&["reason", "message"])
            .flag_help("What the others are told"),
        Arg::switch("release", |claim, release| claim.0.release = release)
            .also(&["unclaim", "unlock"])
            .help("End these claims, or all without paths"),
        Arg::refused_unless(&["action", "mode"], &["claim", "acquire"], "set release to end a claim"),
        Arg::refused(&["exclusive", "lock"], "a claim blocks nobody"),
        Arg::no_dry_run("a claim changes no file, and release ends it"),
    ];
    Table::new(HEADING, || Claim::new([""; 0]), rows).then(|claim| {
        if claim.0.paths.is_empty() && !claim.0.release { Err("paths is missing".into()) } else { Ok(claim) }
    })
}
