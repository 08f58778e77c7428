//! What is said of one argument: to a model in the schema, to a person in the help, and to the parser.

/// The type of an argument.
#[derive(Clone, Debug)]
pub enum Kind {
    /// Text that is taken literally, and may be empty.
    Text,
    /// A name or a glob, which is absent if it is empty.
    Word,
    /// One of these words.
    Choice(Vec<&'static str>),
    /// A file or folder.
    Path,
    /// Several.
    Paths,
    /// An id, a number or a witness.
    Line,
    /// A whole number.
    Number,
    /// Several.
    Numbers,
    /// True or false.
    Switch,
    /// A list of objects with these arguments.
    Items(Vec<Argument>),
}

/// One argument of a tool.
#[derive(Clone, Debug)]
pub struct Argument {
    /// Its name in JSON. The flag has dashes in place of the underscores.
    pub name: &'static str,
    /// What other tools call it.
    pub spellings: &'static [&'static str],
    /// Its type.
    pub kind: Kind,
    /// What a model is told. Every byte is paid for in each request, so it is empty where the name says it all.
    pub help: &'static str,
    /// A call without it is refused.
    pub required: bool,
    /// It is in the schema and on the command line. The others are only understood.
    pub offered: bool,
    /// Its form on the command line.
    pub flag: Flag,
}

/// How an argument is given on the command line, where that is more than `--name VALUE`.
#[derive(Clone, Debug, Default)]
pub struct Flag {
    /// What a person is told, if not what a model is.
    pub help: Option<&'static str>,
    /// It goes by its place, and has no flag.
    pub positional: bool,
    /// Its one-letter flag.
    pub short: Option<char>,
    /// Just one of the arguments in this group may be given.
    pub group: Option<&'static str>,
    /// Another way to give its text. A required text that is given in neither way is read from standard input.
    pub file: Option<FileFlag>,
}

/// How the file that holds an argument's text is named.
#[derive(Clone, Copy, Debug)]
pub enum FileFlag {
    /// With this flag.
    Long(&'static str),
    /// By its place.
    Positional,
}

impl Argument {
    /// Whether a key names it, whatever its case, underscores and dashes.
    pub(super) fn answers_to(&self, key: &str) -> bool {
        fn letters(name: &str) -> impl Iterator<Item = u8> {
            name.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
        }
        !is_private(key) && [self.name].iter().chain(self.spellings).any(|name| letters(name).eq(letters(key)))
    }
}

/// Whether a key is a harness's own, and none of the model's business.
pub(super) fn is_private(key: &str) -> bool {
    // Gemini CLI offers this one with every tool, and passes it on.
    key.starts_with('_') || key == "wait_for_previous"
}
