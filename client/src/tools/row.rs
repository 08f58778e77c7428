//! One row of a tool's table: an argument, and where its value goes.

use std::path::PathBuf;

use serde_json::Value;

use super::argument::{Argument, FileFlag, Flag, Kind};
use super::given::Given;
use super::loose::{self, Problem, brief, is_blank};

type Setter<D> = Box<dyn Fn(&mut D, &Argument, &mut Given<'_>) -> Result<(), Problem> + Send + Sync>;

/// An argument that fills in a part of the draft `D` of a request. Its setter runs only if it is given.
pub(super) struct Row<D> {
    pub argument: Argument,
    set: Setter<D>,
}

/// Runs the rows in order.
pub(super) fn fill<D>(draft: &mut D, rows: &[Row<D>], given: &mut Given<'_>) -> Result<(), Problem> {
    for Row { argument, set } in rows {
        if given.has(argument) {
            set(draft, argument, given)?;
        } else if argument.required {
            return Err(format!("{} is missing", argument.name).into());
        }
    }
    given.note_ignored(|key| rows.iter().any(|row| row.argument.answers_to(key)));
    Ok(())
}

/// One for each type.
impl<D: 'static> Row<D> {
    pub fn text(name: &'static str, set: fn(&mut D, String)) -> Self {
        Self::parsed(name, Kind::Text, loose::text, set)
    }

    pub fn line(name: &'static str, set: fn(&mut D, String)) -> Self {
        Self::parsed(name, Kind::Line, loose::line, set)
    }

    pub fn number(name: &'static str, set: fn(&mut D, u32)) -> Self {
        Self::parsed(name, Kind::Number, loose::number, set)
    }

    pub fn switch(name: &'static str, set: fn(&mut D, bool)) -> Self {
        Self::parsed(name, Kind::Switch, loose::switch, set)
    }

    pub fn numbers(name: &'static str, set: fn(&mut D, Vec<u32>)) -> Self {
        let parse = |key: &str, value: &Value| loose::list(value).iter().map(|one| loose::number(key, one)).collect();
        Self::parsed(name, Kind::Numbers, parse, set)
    }

    pub fn choice<T: Copy + Sync>(
        name: &'static str,
        choices: &'static [(&'static str, T)],
        set: fn(&mut D, T),
    ) -> Self {
        let words = || choices.iter().map(|(word, _)| *word).collect::<Vec<_>>();
        let parse = move |key: &str, value: &Value| {
            let wanted = loose::keyword(value);
            let found = choices.iter().find(|(word, _)| *word == wanted).map(|(_, choice)| *choice);
            found.ok_or_else(|| format!("{key} must be one of {}, not {}", words().join(", "), brief(value)).into())
        };
        Self::parsed(name, Kind::Choice(words()), parse, set)
    }

    pub fn path(name: &'static str, set: fn(&mut D, PathBuf)) -> Self {
        let row = Self::new(name, Kind::Path, move |draft, argument, given| {
            let paths = given.paths(argument)?;
            let [path] = <[PathBuf; 1]>::try_from(paths)
                .map_err(|_| format!("{name} takes one file or folder; make a call for each"))?;
            set(draft, path);
            Ok(())
        });
        row.also(&["file_path", "file", "file_name", "target_file", "absolute_path", "relative_path", "paths", "files"])
    }

    pub fn paths(name: &'static str, set: fn(&mut D, Vec<PathBuf>)) -> Self {
        let row = Self::new(name, Kind::Paths, move |draft, argument, given| {
            given.paths(argument).map(|paths| set(draft, paths))
        });
        row.also(&["path", "file_path", "file_paths", "file", "files"])
    }

    /// A list of objects, each of which fills in a draft of its own.
    pub fn items<I: Default + 'static>(name: &'static str, rows: Vec<Row<I>>, set: fn(&mut D, Vec<I>)) -> Self {
        let kind = Kind::Items(rows.iter().map(|row| row.argument.clone()).collect());
        Self::new(name, kind, move |draft, argument, given| {
            let Some((_, list)) = given.get(argument)?.filter(|(_, list)| !is_blank(list)) else { return Ok(()) };
            let (mut items, mut ignored) = (Vec::new(), Vec::new());
            Problem::each_item(loose::list(list).iter(), |value| {
                let mut item = I::default();
                let mut inner = given.item(value)?;
                fill(&mut item, &rows, &mut inner)?;
                ignored.append(&mut inner.ignored);
                items.push(item);
                Ok(())
            })?;
            given.ignored.append(&mut ignored);
            set(draft, items);
            Ok(())
        })
    }

    /// An argument of other tools that asks for what this one does not do. Unless it is blank, the call is refused.
    pub fn refused(names: &'static [&'static str], advice: &'static str) -> Self {
        Self::refused_unless(names, &["false", "0"], advice)
    }

    /// The same for one that has some values which ask for just what this tool does.
    pub fn refused_unless(
        names: &'static [&'static str],
        harmless: &'static [&'static str],
        advice: &'static str,
    ) -> Self {
        let row = Self::new(names[0], Kind::Word, move |_, argument, given| {
            // `overwrite: false` is no blank.
            let is_filler = |value: &Value| is_blank(value) && !(value == false && harmless.contains(&"true"));
            let asks = |value: &Value| !is_filler(value) && !harmless.contains(&loose::keyword(value).as_str());
            match given.entries(argument).find(|(_, value)| asks(value)) {
                Some((key, value)) => Err(format!("{key}: {} is not supported; {advice}", brief(value)).into()),
                None => Ok(()),
            }
        });
        row.also(&names[1..]).not_offered()
    }

    /// An argument with a parser of its own, which is given the key and the value.
    pub fn parsed<T: 'static>(
        name: &'static str,
        kind: Kind,
        parse: impl Fn(&str, &Value) -> Result<T, Problem> + Send + Sync + 'static,
        set: fn(&mut D, T),
    ) -> Self {
        Self::new(name, kind, move |draft, argument, given| {
            if let Some((key, value)) = given.get(argument)? {
                set(draft, parse(key, value)?);
            }
            Ok(())
        })
    }

    fn new(
        name: &'static str,
        kind: Kind,
        set: impl Fn(&mut D, &Argument, &mut Given<'_>) -> Result<(), Problem> + Send + Sync + 'static,
    ) -> Self {
        let flag = Flag::default();
        let argument = Argument { name, spellings: &[], kind, help: "", required: false, offered: true, flag };
        Self { argument, set: Box::new(set) }
    }
}

/// One for each field of [`Argument`] and [`Flag`].
impl<D> Row<D> {
    pub fn also(mut self, spellings: &'static [&'static str]) -> Self {
        self.argument.spellings = spellings;
        self
    }

    pub fn help(mut self, help: &'static str) -> Self {
        self.argument.help = help;
        self
    }

    pub fn required(mut self) -> Self {
        self.argument.required = true;
        self
    }

    pub fn not_offered(mut self) -> Self {
        self.argument.offered = false;
        self
    }

    pub fn flag_help(mut self, help: &'static str) -> Self {
        self.argument.flag.help = Some(help);
        self
    }

    pub fn positional(mut self) -> Self {
        self.argument.flag.positional = true;
        self
    }

    pub fn short(mut self, letter: char) -> Self {
        self.argument.flag.short = Some(letter);
        self
    }

    pub fn group(mut self, group: &'static str) -> Self {
        self.argument.flag.group = Some(group);
        self
    }

    pub fn or_file(mut self, file: FileFlag) -> Self {
        self.argument.flag.file = Some(file);
        self
    }
}

const DRY_RUN: &[&str] = &["dry_run", "preview", "simulate", "validate_only", "check_only"];

/// Rows that several tools have.
impl<D: 'static> Row<D> {
    pub fn dry_run(set: fn(&mut D, bool)) -> Self {
        Self::switch(DRY_RUN[0], set).also(&DRY_RUN[1..]).flag_help("Show what would change, and write nothing")
    }

    pub fn no_dry_run(advice: &'static str) -> Self {
        Self::refused(DRY_RUN, advice)
    }

    pub fn no_other_folder() -> Self {
        let names = &["cwd", "workdir", "working_directory", "base_dir", "root"];
        Self::refused_unless(names, &[".", "./"], "give paths from the project root, or absolute ones")
    }
}
