use crate::tools::table::{Heading, READS, Table};

const HEADING: Heading = Heading {
    name: "changes",
    annotations: READS,
    description: "List what others changed in files you saw. Every result starts with such notices, so do not poll.",
    about: "Show what changed under the agent",
    footnote: "",
};

pub fn table() -> Table<()> {
    Table::new(HEADING, || (), Vec::new())
}
