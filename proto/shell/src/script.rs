//! The simple commands and the redirections of a shell script, each with the folder that it runs in.

use std::env;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

use crate::words::Shell;
pub use crate::words::Word;

/// Parsing a longer script would keep the harness waiting.
const MAX_BYTES: usize = 256 << 10;
/// Bounds the recursion. A list nests once for each of its commands.
const MAX_DEPTH: usize = 500;
/// Bounds the time, since a loop is walked once for each word of its list. A node costs its bytes.
const MAX_EFFORT: usize = 8 * MAX_BYTES;

/// One run of one program.
#[derive(Debug, PartialEq, Eq)]
pub struct Command {
    /// Where it runs.
    pub folder: PathBuf,
    /// The names of the variables that are set for it alone, and of git's that the script has set before.
    pub variables: Vec<String>,
    /// The program's name, without its folder.
    pub program: String,
    /// The words after that.
    pub arguments: Vec<Word>,
    /// The here-document on its standard input, as it is written.
    pub input: Option<String>,
    /// The shell hands that on as it is.
    pub is_input_exact: bool,
    /// The file on its standard input.
    pub input_file: Option<Word>,
    /// Its standard input is the output of the command before it.
    pub is_piped: bool,
    /// How it is run.
    pub manner: Manner,
}

impl Command {
    /// For a run of git: the folder that it works in, and its words from the subcommand on. Nothing if an option aims
    /// it at a place that is not known.
    pub fn git_subcommand(&self) -> Option<(PathBuf, &[Word])> {
        if self.program != "git" {
            return None;
        }
        let (mut folder, mut words) = (self.folder.clone(), &self.arguments[..]);
        loop {
            let (first, rest) = words.split_first()?;
            words = match first.text()? {
                "-C" => {
                    folder.push(rest.first()?.literal()?);
                    &rest[1..]
                }
                "-c" => rest.get(1..)?,
                "--help" | "-h" => return None,
                option if option.starts_with("--git-dir") || option.starts_with("--work-tree") => return None,
                option if option.starts_with('-') => rest,
                _ => return Some((folder, words)),
            };
        }
    }
}

/// How a part of a script is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Manner {
    /// It is in a loop whose length is not known.
    pub repeats: bool,
    /// The script does not wait for it.
    pub is_in_background: bool,
}

/// Output that is sent to a file.
#[derive(Debug)]
pub(crate) struct Redirect {
    pub folder: PathBuf,
    pub target: Word,
    pub appends: bool,
    /// The index of the one command whose standard output this is.
    pub from: Option<usize>,
    pub manner: Manner,
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub commands: Vec<Command>,
    pub redirects: Vec<Redirect>,
    /// It does more than that: a part does not parse, or runs an unknown program or in an unknown folder.
    pub has_gaps: bool,
    effort: usize,
}

/// The commands of a script that starts in `folder`, in order: none if it does not parse.
pub fn commands(script: &str, folder: &Path) -> Vec<Command> {
    Script::parse(script, folder).commands
}

impl Script {
    pub fn parse(source: &str, folder: &Path) -> Self {
        let mut script = Self::default();
        script.add(source, folder, Manner::default(), 0);
        script
    }

    fn add(&mut self, source: &str, folder: &Path, manner: Manner, depth: usize) {
        let mut parser = Parser::new();
        let can_parse = source.len() <= MAX_BYTES && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        match can_parse.then(|| parser.parse(source, None)).flatten().filter(|tree| !tree.root_node().has_error()) {
            Some(tree) => {
                let mut walk = Walk { source, script: self, manner, last: None };
                walk.visit(tree.root_node(), &mut Shell::at(folder), depth);
            }
            None => self.has_gaps = true,
        }
    }
}

struct Walk<'a> {
    source: &'a str,
    script: &'a mut Script,
    manner: Manner,
    /// Where the latest command ends, and its index.
    last: Option<(usize, usize)>,
}

impl Walk<'_> {
    fn visit(&mut self, node: Node, shell: &mut Shell, depth: usize) {
        self.script.effort += if node.child_count() == 0 { node.byte_range().len() + 8 } else { 8 };
        if depth > MAX_DEPTH || self.script.effort > MAX_EFFORT {
            self.script.has_gaps = true;
            return;
        }
        match node.kind() {
            "function_definition" => {}
            "subshell" | "command_substitution" | "process_substitution" => {
                self.visit_children(node, &mut shell.clone(), depth);
            }
            "for_statement" => self.visit_for(node, shell, depth),
            "while_statement" | "c_style_for_statement" | "if_statement" | "case_statement" => {
                let (before, outer) = (shell.variables.clone(), self.manner);
                self.manner.repeats |= matches!(node.kind(), "while_statement" | "c_style_for_statement");
                self.visit_children(node, shell, depth);
                // Which branch has set a variable is not known.
                shell.variables.retain(|name, value| before.get(name) == Some(value));
                self.manner = outer;
            }
            kind => {
                self.visit_children(node, shell, depth);
                match kind {
                    "command" => self.run(node, shell, depth),
                    "variable_assignment" => self.assign(node, shell),
                    "unset_command" => shell.variables.clear(),
                    "file_redirect" => self.redirect(node, shell),
                    _ => {}
                }
            }
        }
    }

    fn visit_children(&mut self, node: Node, shell: &mut Shell, depth: usize) {
        let mut children: Vec<Node> = node.children(&mut node.walk()).collect();
        if node.kind() == "redirected_statement" && children.first().is_some_and(is_compound) {
            // Its files are opened before any `cd` inside it.
            children.rotate_left(1);
        }
        for (n, child) in children.iter().enumerate().filter(|(_, child)| child.is_named()) {
            let is_in_background = children.get(n + 1).is_some_and(|next| next.kind() == "&");
            let is_piped = n > 0 && matches!(children[n - 1].kind(), "|" | "|&");
            let (first, outer) = (self.script.commands.len(), self.manner);
            self.manner.is_in_background |= is_in_background;
            if is_in_background || node.kind() == "pipeline" {
                self.visit(*child, &mut shell.clone(), depth + 1);
            } else {
                self.visit(*child, shell, depth + 1);
            }
            self.manner = outer;
            if is_piped && let Some(command) = self.script.commands.get_mut(first) {
                command.is_piped = true;
            }
        }
    }

    fn visit_for(&mut self, node: Node, shell: &mut Shell, depth: usize) {
        let (Some(name), Some(body)) = (node.child_by_field_name("variable"), node.child_by_field_name("body")) else {
            return;
        };
        let (name, outer, mut values) = (self.text(name).to_owned(), self.manner, Vec::new());
        for value in node.children_by_field_name("value", &mut node.walk()) {
            self.visit(value, shell, depth + 1);
            values.extend(shell.words(value, self.source));
        }
        values.extend(values.is_empty().then_some(Word::Unknown));
        for value in values {
            self.manner.repeats = outer.repeats || !matches!(value, Word::Literal(_));
            shell.variables.insert(name.clone(), value);
            self.visit(body, shell, depth + 1);
        }
        shell.variables.remove(&name);
        self.manner = outer;
    }

    fn assign(&self, node: Node, shell: &mut Shell) {
        let is_for_one_command = node.parent().is_some_and(|parent| parent.kind() == "command");
        let Some(name) = node.child_by_field_name("name").filter(|_| !is_for_one_command) else { return };
        let value = node.child_by_field_name("value").filter(|_| child_of_kind(node, "=").is_some());
        let value = value.map_or(Word::Unknown, |value| shell.value(value, self.source));
        shell.variables.insert(self.text(name).to_owned(), value);
    }

    fn redirect(&mut self, node: Node, shell: &Shell) {
        let Some(target) = self.destination(node, shell, &[">", ">>", ">|", "&>", "&>>"]) else { return };
        let Some(folder) = shell.folder.clone() else {
            self.script.has_gaps = true;
            return;
        };
        let appends = child_of_kind(node, ">>").or(child_of_kind(node, "&>>")).is_some();
        let statement =
            node.parent().and_then(|up| if up.kind() == "heredoc_redirect" { up.parent() } else { Some(up) });
        let body = statement.and_then(|statement| statement.child_by_field_name("body"));
        let is_its_output = |(end, _): &(usize, usize)| {
            node.child_by_field_name("descriptor").is_none() && body.is_some_and(|body| body.end_byte() == *end)
        };
        let from = self.last.filter(is_its_output).map(|(_, index)| index);
        self.script.redirects.push(Redirect { folder, target, appends, from, manner: self.manner });
    }

    /// The file of a redirection that has one of these operators.
    fn destination(&self, node: Node, shell: &Shell, operators: &[&str]) -> Option<Word> {
        operators.iter().find_map(|operator| child_of_kind(node, operator))?;
        shell.words(node.child_by_field_name("destination")?, self.source).into_iter().next()
    }

    fn run(&mut self, node: Node, shell: &mut Shell, depth: usize) {
        let mut cursor = node.walk();
        let assignments = node.children(&mut cursor).filter(|child| child.kind() == "variable_assignment");
        let names = assignments.filter_map(|assignment| assignment.child_by_field_name("name"));
        let mut variables: Vec<String> = names.map(|name| self.text(name).to_owned()).collect();
        variables.extend(shell.variables.keys().filter(|name| name.starts_with("GIT_")).cloned());
        let name = node.child_by_field_name("name").and_then(|name| name.named_child(0));
        let words = name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
        let words: Vec<Word> = words.flat_map(|word| shell.words(word, self.source)).collect();
        self.script.effort += words.iter().filter_map(Word::text).map(str::len).sum::<usize>();
        let [Word::Literal(program), arguments @ ..] = without_wrappers(&words, &mut variables) else {
            self.script.has_gaps = true;
            return;
        };
        let program = program.rsplit('/').next().unwrap_or(program);
        match program {
            "cd" | "pushd" | "popd" => {
                shell.folder = destination(program, arguments, shell.folder.take());
                return;
            }
            "read" | "source" | "." | "eval" => shell.variables.clear(),
            _ => {}
        }
        let Some(folder) = shell.folder.clone() else {
            self.script.has_gaps = true;
            return;
        };
        let redirects = redirects_of(node);
        let document = redirects.iter().find_map(|redirect| self.here_document(*redirect));
        let (input, is_input_exact) = (document.map(|(text, _)| text), document.is_some_and(|(_, is_exact)| is_exact));
        if let Some(inner) = inner_script(program, arguments, input) {
            self.script.effort += inner.len();
            return self.script.add(inner, &folder, self.manner, depth + 1);
        }
        let command = Command {
            folder,
            variables,
            program: program.to_owned(),
            arguments: arguments.to_vec(),
            input: input.map(str::to_owned),
            is_input_exact,
            input_file: redirects.iter().find_map(|redirect| self.destination(*redirect, shell, &["<"])),
            is_piped: false,
            manner: self.manner,
        };
        self.last = Some((node.end_byte(), self.script.commands.len()));
        self.script.commands.push(command);
    }
}

impl<'a> Walk<'a> {
    /// Its text, and whether the shell leaves that as it is.
    fn here_document(&self, redirect: Node) -> Option<(&'a str, bool)> {
        let body = child_of_kind(redirect, "heredoc_body")?;
        // The grammar leaves out the blanks that the body starts with.
        let blanks = self.source[..body.start_byte()].trim_end().len();
        let start = self.source[blanks..body.start_byte()].find('\n').map_or(body.start_byte(), |at| blanks + at + 1);
        let text = &self.source[start..body.end_byte()];
        let is_quoted = self.text(child_of_kind(redirect, "heredoc_start")?).contains(['\'', '"', '\\']);
        Some((text, child_of_kind(redirect, "<<").is_some() && (is_quoted || !text.contains(['$', '`', '\\']))))
    }

    fn text(&self, node: Node) -> &'a str {
        &self.source[node.byte_range()]
    }
}

/// The grammar hangs a redirection on the whole list or pipeline that its command ends.
fn redirects_of(command: Node) -> Vec<Node> {
    let mut statement = command.parent();
    while let Some(list) = statement.filter(|up| matches!(up.kind(), "list" | "pipeline"))
        && list.end_byte() == command.end_byte()
    {
        statement = list.parent();
    }
    let statement = statement.filter(|statement| statement.kind() == "redirected_statement");
    statement.map_or_else(Vec::new, |found| found.children_by_field_name("redirect", &mut found.walk()).collect())
}

fn is_compound(node: &Node) -> bool {
    node.kind().ends_with("_statement") && node.kind() != "redirected_statement"
}

fn child_of_kind<'tree>(node: Node<'tree>, kind: &str) -> Option<Node<'tree>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

/// The command that `env`, `timeout` and their like run. The variables that they set are added to `variables`.
fn without_wrappers<'a>(mut words: &'a [Word], variables: &mut Vec<String>) -> &'a [Word] {
    const WRAPPERS: [&str; 8] = ["command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout"];
    let mut is_wrapped = false;
    while let [Word::Literal(word), rest @ ..] = words {
        if WRAPPERS.contains(&word.as_str()) {
            is_wrapped = true;
        } else if is_wrapped && let Some((name, _)) = word.split_once('=') {
            variables.push(name.to_owned());
        } else if !is_wrapped || !word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            break;
        }
        words = rest;
    }
    words
}

fn destination(program: &str, arguments: &[Word], from: Option<PathBuf>) -> Option<PathBuf> {
    let is_option = |word: &&Word| matches!(word.text(), Some("--" | "-L" | "-P"));
    match arguments.iter().find(|word| !is_option(word)) {
        None if program == "cd" => env::home_dir(),
        Some(Word::Literal(to)) if to.starts_with('/') => Some(to.into()),
        Some(Word::Literal(to)) if to != "-" && program != "popd" => Some(from?.join(to)),
        _ => None,
    }
}

/// The script that a command hands to another shell.
fn inner_script<'a>(program: &str, arguments: &'a [Word], input: Option<&'a str>) -> Option<&'a str> {
    if !matches!(program, "bash" | "dash" | "sh" | "zsh") {
        return None;
    }
    let is_short_options = |text: &str| text.starts_with('-') && !text.starts_with("--");
    let takes_script = |word: &Word| word.text().is_some_and(|text| is_short_options(text) && text.contains('c'));
    match arguments.iter().position(takes_script) {
        Some(option) => arguments.get(option + 1)?.text(),
        None => input.filter(|_| arguments.iter().all(|word| word.text().is_some_and(is_short_options))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(script: &str, expected: &[&str]) {
        let describe = |command: Command| {
            let arguments = command.arguments.iter().map(|word| format!(" <{}>", word.text().unwrap_or("?")));
            let pipe = if command.is_piped { "| " } else { "" };
            format!("{}: {pipe}{}{}", command.folder.display(), command.program, arguments.collect::<String>())
        };
        assert_eq!(commands(script, Path::new("/p")).into_iter().map(describe).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_cd_lasts_as_long_as_its_shell() {
        check("cd a && b; (cd c; d) || e", &["/p/a: b", "/p/a/c: d", "/p/a: e"]);
        check("cd a & b\ncd c | d\n{ cd /e; }; f $(cd g; h)", &["/p: b", "/p: | d", "/e/g: h", "/e: f <?>"]);
        check("cd \"$X\"; a; cd /b; c", &["/b: c"]);
    }

    #[test]
    fn quotes_are_taken_off_and_hide_operators() {
        check(r#"a 'b; c' "d | e" f\ g h"i"'j' "$k" {l,m}"#, &["/p: a <b; c> <d | e> <f g> <hij> <?> <l> <m>"]);
        check("a # b; c", &["/p: a"]);
    }

    #[test]
    fn a_here_document_is_input_unless_a_shell_reads_it() {
        check("cat > f <<'E' && b\ngit stash\nE\nc", &["/p: cat", "/p: b", "/p: c"]);
        check("cd a && bash -e <<E\ngit stash\nE", &["/p/a: git <stash>"]);
        let found = commands("true && apply_patch <<'E'\none\n two\nE\n", Path::new("/p"));
        assert_eq!([&found[0].input, &found[1].input], [&None, &Some("one\n two\n".to_owned())]);
    }

    #[test]
    fn wrappers_and_compound_commands_are_looked_into() {
        check("A=1 timeout 5 env B=2 /bin/a b", &["/p: a <b>"]);
        check("bash -lc 'cd a; b'; c", &["/p/a: b", "/p: c"]);
        check("if a; then b; fi; for x in y; do c; done; f() { d; }", &["/p: a", "/p: b", "/p: c"]);
    }

    #[test]
    fn plain_variables_and_lists_are_expanded() {
        check(r#"a='b c'; export d=$a/e; f $a "$a" "x ${d}" '$a' ''"#, &["/p: f <b> <c> <b c> <x b c/e> <$a> <>"]);
        check(r#"for f in a *.b; do c "$f.d"; done; e $f"#, &["/p: c <a.d>", "/p: c <*.b.d>", "/p: e <?>"]);
        check("a=1; a=2 b; c $a; if d; then a=3; fi; e $a", &["/p: b", "/p: c <1>", "/p: d", "/p: e <?>"]);
        check("a=1; (a=2); b $a ${a%1}; read a; c $a", &["/p: b <1> <?>", "/p: read <a>", "/p: c <?>"]);
    }

    #[test]
    fn a_script_that_does_not_parse_has_no_commands() {
        check("git stash; echo 'open", &[]);
        check(&format!("{}a{}", "( ".repeat(5000), " )".repeat(5000)), &[]);
    }
}
