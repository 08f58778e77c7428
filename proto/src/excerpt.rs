//! The lines of a file, as replies, notices and refusals all carry them.

use crate::FilePath;

records! {
    /// One line of a file, without its ending.
    pub struct Line {
        /// Its number now, from 1.
        pub number: u32,
        /// Its line id or witness, if it was given one.
        pub id: Option<String>,
        /// Its text, or the part of it that fits.
        pub text: String,
        /// Set if `text` is only a part.
        pub clipped: Option<Clip>,
    }

    /// How many characters of a long line are left out.
    #[derive(Copy)]
    pub struct Clip {
        /// Before the part that is shown.
        pub before: u32,
        /// After it.
        pub after: u32,
    }

    /// A place where lines were removed and nothing took their place.
    #[derive(Copy)]
    pub struct Cut {
        /// The number of the line that now precedes the place, or 0 at the top.
        pub after: u32,
        /// How many lines went.
        pub count: u32,
    }

    /// Some lines of one file.
    pub struct Excerpt {
        /// The file.
        pub path: FilePath,
        /// The lines, in blocks of consecutive numbers.
        pub lines: Vec<Line>,
        /// Removals among them.
        pub cuts: Vec<Cut>,
    } added {
        /// The definitions that the lines stand in, in the order of the lines.
        optional definitions: Vec<InDefinition>,
        /// What went at those of the cuts whose lines the agent had seen.
        optional removed: Vec<Removed>,
    }

    /// What went at a [`Cut`].
    pub struct Removed {
        /// As in the cut.
        pub after: u32,
        /// The start of its first and last lines.
        pub gist: String,
    }

    /// The definition that a changed place or a hit stands in.
    pub struct InDefinition {
        /// The number of the first line of the excerpt that it is named for.
        pub line: u32,
        /// Its name, after those of the definitions around it: `Group.format_commands`.
        pub name: String,
    }

    /// Line numbers, both inclusive.
    #[derive(Copy)]
    pub struct LineRange {
        /// The first line.
        pub start: u32,
        /// The last line.
        pub end: u32,
    }
}
