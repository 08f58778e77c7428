//! Applies the [table of programs](crate::programs) to a script.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::mentions;
use crate::options::Arguments;
use crate::paths::{is_backup, top_of, without_dots};
use crate::programs::{PROGRAMS, Program, Rule};
use crate::script::{Command, Manner, Script, Word};
use crate::substitutions::Substitutions;
use crate::writer::{Action, Target, Writer};

/// What a longer command does past this many writers is not accounted for.
const MAX_WRITERS: usize = 4096;

/// The files as they are before the command runs.
pub trait Disk {
    /// An absolute path, with the links that it goes through followed as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf;
    /// Whether there is a folder at a resolved path.
    fn is_folder(&self, path: &Path) -> bool;
    /// The text of a patch.
    fn read(&self, path: &Path) -> Option<String>;
}

/// What a command does to files.
#[derive(Debug, Default)]
pub struct Effects {
    /// The writes that it accounts for.
    pub writers: Vec<Writer>,
    /// The folders that its programs run in, and that its patterns start from.
    pub folders: BTreeSet<PathBuf>,
    /// Whether it could write at all.
    pub may_write: bool,
    /// The arguments of each run of readledger in it.
    pub own_calls: Vec<Vec<Word>>,
    /// The first words of each command that writes. They may be shown to others, as the rest of the script may not.
    pub outline: Vec<String>,
}

impl Effects {
    /// Of a script that starts in `folder`. One that does not parse accounts for nothing, and could write anything.
    pub fn of(script: &str, folder: &Path, disk: &dyn Disk) -> Self {
        let Script { commands, redirects, has_gaps, .. } = Script::parse(script, folder);
        let effects = Self { may_write: has_gaps, ..Self::default() };
        let mut reader =
            Reader { disk, effects, changed_folders: Vec::new(), folder: PathBuf::new(), manner: Manner::default() };
        for redirect in redirects {
            if redirect.target.text().is_none_or(|path| !path.starts_with("/dev/")) {
                (reader.folder, reader.manner) = (redirect.folder, redirect.manner);
                let text = redirect.from.and_then(|index| output_of(&commands[index]));
                reader.add_output(&redirect.target, redirect.appends, text);
                let program = redirect.from.map_or("…", |index| &commands[index].program);
                let sign = if redirect.appends { ">>" } else { ">" };
                reader.effects.outline.extend(redirect.target.text().map(|file| format!("{program} {sign} {file}")));
            }
        }
        for command in &commands {
            let before = reader.effects.writers.len();
            reader.read(command);
            if reader.effects.writers.len() > before {
                reader.effects.outline.push(first_words(command));
            }
            reader.effects.folders.insert(reader.place("."));
        }
        let patterns = reader.effects.writers.iter().filter(|writer| writer.target.pattern.is_some());
        reader.effects.folders.extend(patterns.map(|writer| writer.target.path.clone()));
        reader.effects
    }

    /// Those of its writers that reach a file.
    pub fn writers_of(&self, path: &Path) -> Vec<&Writer> {
        self.writers.iter().filter(|writer| writer.target.holds(path)).collect()
    }

    /// Where its moves take a file in the end, if elsewhere. To copy a file and then remove it is to move it, and so is
    /// to put it aside as a backup and then copy that.
    pub fn destination_of(&self, path: &Path) -> Option<PathBuf> {
        // The file itself, and then its copies from the newest on.
        let mut places = vec![path.to_owned()];
        for writer in &self.writers {
            match writer.action {
                Action::Moves => {
                    places = places.into_iter().map(|it| writer.destination_of(&it).unwrap_or(it)).collect()
                }
                Action::Copies => {
                    if let Some(copy) = places.iter().find_map(|place| writer.destination_of(place)) {
                        places.insert(1, copy);
                    }
                }
                Action::Removes => places.retain(|place| !writer.target.holds(place)),
                _ => {}
            }
        }
        places.into_iter().min_by_key(|place| place != path && is_backup(place)).filter(|place| place != path)
    }
}

/// Up to the first that is more than a name, a path or an option, and so might hold a password.
fn first_words(command: &Command) -> String {
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "./*_-~^".contains(c));
    let words: Vec<&str> = command.arguments.iter().map_while(|word| word.text().filter(is_plain)).collect();
    let rest = (words.len() < command.arguments.len()).then_some("…");
    [command.program.as_str()].into_iter().chain(words).chain(rest).collect::<Vec<_>>().join(" ")
}

/// What a command prints, if its text shows that.
fn output_of(command: &Command) -> Option<String> {
    match command.program.as_str() {
        "cat" if command.arguments.is_empty() => exact_input(command),
        "echo" => {
            let words = command.arguments.iter().map(|word| word.literal().filter(|text| !text.contains('\\')));
            Some(words.collect::<Option<Vec<_>>>()?.join(" ") + "\n").filter(|line| !line.starts_with('-'))
        }
        _ => None,
    }
}

fn exact_input(command: &Command) -> Option<String> {
    command.input.clone().filter(|_| command.is_input_exact)
}

/// The folder that a command works in, and its words without git's own options.
fn invocation(command: &Command) -> (PathBuf, &[Word]) {
    match command.program.as_str() {
        "git" => command.git_subcommand().unwrap_or((command.folder.clone(), &[])),
        _ => (command.folder.clone(), &command.arguments),
    }
}

/// A program's row, and its arguments without the subcommand.
fn row_of(program: &str, words: &[Word]) -> Option<(&'static Program, Arguments)> {
    // As in `python3.13`.
    let name = program.split('.').next()?;
    let lists = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    PROGRAMS.iter().filter(|row| lists(row.names, name)).find_map(|row| {
        let mut arguments = Arguments::parse(words, row.valued);
        let fits = row.verbs.is_empty() || lists(row.verbs, arguments.take_verb()?.text()?);
        fits.then_some((row, arguments))
    })
}

struct Reader<'a> {
    disk: &'a dyn Disk,
    effects: Effects,
    /// Each path at which the script has made a folder or taken one away, in order, with whether there is one then.
    changed_folders: Vec<(PathBuf, bool)>,
    /// Of the command at hand.
    folder: PathBuf,
    manner: Manner,
}

impl Reader<'_> {
    fn read(&mut self, command: &Command) {
        let (folder, words) = invocation(command);
        (self.folder, self.manner) = (folder, command.manner);
        let Some((row, arguments)) = row_of(&command.program, words) else {
            self.effects.may_write = true;
            return;
        };
        match command.program.as_str() {
            "readledger" => self.effects.own_calls.push(command.arguments.clone()),
            "mkdir" => {
                for path in arguments.operands.iter().filter_map(Word::literal) {
                    self.changed_folders.push((self.place(path), true));
                }
            }
            _ => {}
        }
        match arguments.value(row.folders).map(Word::literal) {
            Some(None) => {
                self.effects.may_write = true;
                return;
            }
            folder => self.folder.extend(folder.flatten()),
        }
        if !arguments.has(row.harmless) {
            self.apply(&row.rule, command, &arguments);
        }
    }

    fn apply(&mut self, rule: &Rule, command: &Command, arguments: &Arguments) {
        let operands = &arguments.operands[..];
        self.effects.may_write |= !matches!(rule, Rule::Reads | Rule::InPlace(_));
        match rule {
            Rule::Reads => {}
            Rule::Operands(action, recursive) => {
                for operand in operands {
                    self.add(operand, *action, arguments.has(recursive));
                }
            }
            Rule::Tee => {
                for operand in operands {
                    self.add_output(operand, arguments.has("a append"), exact_input(command));
                }
            }
            Rule::InPlace(_) if arguments.has("i in-place") => self.edit_in_place(command, arguments),
            Rule::InPlace(otherwise) => self.apply(otherwise, command, arguments),
            Rule::Places(action) => self.place_all(*action, arguments),
            Rule::Patches => self.patch(command, arguments),
            Rule::Inline(options) => {
                let reads_input = !arguments.has("m") && operands.first().is_none_or(|word| word.text() == Some("-"));
                let script = arguments.value(options).and_then(Word::text);
                let Some(script) = script.or(command.input.as_deref().filter(|_| reads_input)) else { return };
                for path in mentions::in_script(script) {
                    self.add(&Word::Literal(path.to_owned()), Action::Anything, false);
                }
            }
            Rule::Restores if arguments.has("S staged") && !arguments.has("W worktree") => {}
            Rule::Restores => {
                for operand in arguments.after_dashes().unwrap_or(operands) {
                    self.add(operand, Action::Restores, true);
                }
            }
            Rule::Wipes(options) if arguments.has(options) => {
                // The operand of a reset is a commit, and it reaches past its folder.
                let is_reset = arguments.has("hard");
                let top = top_of(&self.folder).filter(|_| is_reset).unwrap_or(&self.folder);
                let all = [Word::Literal(top.to_string_lossy().into_owned())];
                for operand in if is_reset || operands.is_empty() { &all } else { operands } {
                    self.add(operand, Action::Restores, true);
                }
            }
            Rule::Wipes(_) => {}
            Rule::Packages { manifest, times, locks } => self.manage_packages(manifest, *times, locks, arguments),
        }
    }

    fn add_output(&mut self, file: &Word, appends: bool, text: Option<String>) {
        if let Some(writer) = self.add(file, if appends { Action::Appends } else { Action::Replaces }, false) {
            writer.text = text;
        }
    }

    fn edit_in_place(&mut self, command: &Command, arguments: &Arguments) {
        self.effects.may_write = true;
        // To sed, `-E` only picks a syntax. The empty word is the suffix in BSD's `-i ''`.
        let is_sed = command.program.ends_with("sed");
        let has_script = arguments.has(if is_sed { "e f expression file" } else { "e E" });
        let mut operands = arguments.operands.iter().filter(|word| word.text() != Some(""));
        let scripts =
            if has_script { arguments.values("e expression").collect() } else { Vec::from_iter(operands.next()) };
        let script = scripts.into_iter().map(Word::literal).collect::<Option<Vec<_>>>().map(|parts| parts.join("\n"));
        let is_by_line = is_sed && !arguments.has("f file n quiet silent z null-data");
        let substitutions = script.filter(|_| is_by_line).and_then(|script| Substitutions::parse(&script));
        let suffix = arguments.value("i in-place").and_then(Word::literal).filter(|suffix| !suffix.is_empty());
        for file in operands {
            if let Some(writer) = self.add(file, Action::Edits, false) {
                writer.substitutions = substitutions.clone();
            }
            if let Some(suffix) = suffix {
                self.add(&respelt(file, |name| format!("{name}{suffix}")), Action::Anything, false);
            }
        }
    }

    /// For `cp`, `mv` and `ln`.
    fn place_all(&mut self, action: Action, arguments: &Arguments) {
        let (here, folder) = (Word::Literal(".".to_owned()), arguments.value("t target-directory"));
        let (destination, sources) = match (folder, &arguments.operands[..]) {
            (Some(folder), sources) => (folder, sources),
            (None, sources @ [_]) if action == Action::Links => (&here, sources),
            (None, [sources @ .., last]) => (last, sources),
            (None, []) => return,
        };
        let Some(name) = destination.literal() else { return };
        let path = self.disk.resolve(&self.place(name));
        let goes_inside = (self.is_folder(&path) || sources.len() > 1) && !arguments.has("T n no-target-directory");
        let is_recursive = action == Action::Moves || arguments.has("r R a recursive archive");
        for source in sources {
            if !goes_inside && source.literal().is_some_and(|name| self.is_folder(&self.place(name))) {
                self.changed_folders.push((path.clone(), true));
            }
            if action == Action::Moves {
                self.add(source, Action::Departs, true);
            }
            let from = source.text().unwrap_or_default().trim_end_matches('/');
            let (above, last) = from.rsplit_once('/').map_or((".", from), |(above, last)| (above, last));
            let (word, from) = if goes_inside {
                (respelt(source, |_| format!("{name}/{last}")), format!("{above}/"))
            } else {
                (destination.clone(), from.to_owned())
            };
            let is_known =
                source.literal().is_some() || (source.text().is_some() && !from.contains(['*', '?', '[', '\\']));
            let route = is_known.then(|| (self.disk.resolve(&self.place(&from)), path.clone()));
            if let Some(writer) = self.add(&word, action, is_recursive) {
                writer.route = route;
            }
        }
    }

    fn patch(&mut self, command: &Command, arguments: &Arguments) {
        let is_git = command.program == "git";
        let (file, patches) = arguments.operands.split_at(if is_git { 0 } else { arguments.operands.len().min(1) });
        if let [file] = file {
            self.add(file, Action::Anything, false);
            return;
        }
        let patches = patches.iter().chain(arguments.value("i input")).chain(&command.input_file);
        let texts: Vec<String> = patches.filter_map(|word| self.text_of(word.literal()?)).collect();
        let strip = arguments.value("p strip").and_then(|count| count.text()?.parse().ok()).or(is_git.then_some(1));
        for text in texts.iter().chain(&command.input) {
            let top = top_of(&self.folder).filter(|_| is_git && text.contains("diff --git ")).map(Path::to_owned);
            for name in mentions::in_patch(text, strip) {
                let path = top.as_ref().unwrap_or(&self.folder).join(name).to_string_lossy().into_owned();
                self.add(&Word::Literal(path), Action::Anything, false);
            }
        }
    }

    /// What a file holds when it is read, which the script itself may have seen to.
    fn text_of(&self, name: &str) -> Option<String> {
        let path = self.disk.resolve(&self.place(name));
        let replaced =
            self.effects.writers.iter().rfind(|writer| writer.action == Action::Replaces && writer.target.holds(&path));
        replaced.map_or_else(|| self.disk.read(&path), |writer| writer.text.clone())
    }

    fn manage_packages(&mut self, manifest: &str, times: u32, locks: &str, arguments: &Arguments) {
        let names_a_member = arguments.has("p w package workspace filter manifest-path");
        let manifest =
            if names_a_member { Word::Glob(format!("**/{manifest}")) } else { Word::Literal(manifest.into()) };
        // With no package named, it installs what the manifest says already.
        if !arguments.operands.is_empty()
            && let Some(writer) = self.add(&manifest, Action::Anything, false)
        {
            writer.times = writer.times.max(times);
        }
        for folder in self.place(".").ancestors() {
            for lock in locks.split(' ') {
                let path = Word::Literal(folder.join(lock).to_string_lossy().into_owned());
                if let Some(writer) = self.add(&path, Action::Anything, false) {
                    writer.times = u32::MAX;
                }
            }
        }
    }

    fn add(&mut self, word: &Word, action: Action, is_recursive: bool) -> Option<&mut Writer> {
        self.effects.may_write = true;
        if self.manner.is_in_background || self.effects.writers.len() >= MAX_WRITERS {
            return None;
        }
        let target = Target { is_recursive, ..self.target(word, action)? };
        if matches!(action, Action::Removes | Action::Departs) {
            self.changed_folders.extend(target.named().map(|path| (path.to_owned(), false)));
        }
        // A pattern in a loop is the loop's variable, and so is another file each time.
        let times = if self.manner.repeats && target.pattern.is_none() { u32::MAX } else { 1 };
        self.effects.writers.push(Writer { target, action, times, text: None, substitutions: None, route: None });
        self.effects.writers.last_mut()
    }

    fn target(&self, word: &Word, action: Action) -> Option<Target> {
        let text = word.text().filter(|text| !text.is_empty())?;
        if let Word::Glob(_) = word {
            let fixed = text[..text.find(['*', '?', '[', '\\'])?].rfind('/').map_or(0, |slash| slash + 1);
            let folder = self.disk.resolve(&self.place(&text[..fixed]));
            return Target::matching(folder, text[fixed..].trim_end_matches('/'));
        }
        let path = self.place(text);
        let spares_links =
            [Action::Removes, Action::Departs, Action::Moves, Action::Links, Action::Edits, Action::Restores];
        let path = match path.parent().zip(path.file_name()) {
            Some((folder, name)) if spares_links.contains(&action) => self.disk.resolve(folder).join(name),
            _ => self.disk.resolve(&path),
        };
        Some(Target { path, pattern: None, is_recursive: false })
    }

    /// Whether there is one by this point of the script.
    fn is_folder(&self, path: &Path) -> bool {
        let bears_on_it = |(other, is_made): &&(PathBuf, bool)| {
            if *is_made { other.starts_with(path) } else { path.starts_with(other) }
        };
        self.changed_folders
            .iter()
            .rfind(bears_on_it)
            .map_or_else(|| self.disk.is_folder(path), |(_, is_made)| *is_made)
    }

    /// The absolute path of a name, without `.` and `..`.
    fn place(&self, name: &str) -> PathBuf {
        without_dots(&self.folder.join(name))
    }
}

/// A word of the same kind with another text.
fn respelt(word: &Word, change: impl FnOnce(&str) -> String) -> Word {
    match word {
        Word::Literal(text) => Word::Literal(change(text)),
        Word::Glob(text) => Word::Glob(change(text)),
        Word::Unknown => Word::Unknown,
    }
}
