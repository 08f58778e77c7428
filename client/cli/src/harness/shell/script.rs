//! The simple commands of a shell script, each with the folder that it runs in.
//!
//! Nothing is run or expanded, so what hides in a variable, an alias or another file stays unseen.

use std::env;
use std::path::{Path, PathBuf};

use tree_sitter::{Node, Parser};

/// Parsing a longer script would keep the harness waiting.
const MAX_BYTES: usize = 256 << 10;
/// Bounds the recursion. A list nests once for each of its commands.
const MAX_DEPTH: usize = 500;

/// One word of a command, without its quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// The program gets exactly this.
    Literal(String),
    /// The shell replaces it with the paths that match.
    Glob(String),
    /// Only running the script would tell.
    Unknown,
}

impl Word {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Literal(text) | Self::Glob(text) => Some(text),
            Self::Unknown => None,
        }
    }
}

/// One run of one program.
#[derive(Debug, PartialEq, Eq)]
pub struct Command {
    pub folder: PathBuf,
    /// The names of the variables that are set for it alone.
    pub variables: Vec<String>,
    /// The program's name, without its folder.
    pub program: String,
    pub arguments: Vec<Word>,
    /// The here-document on its standard input.
    pub input: Option<String>,
    /// Its standard input is the output of the command before it.
    pub is_piped: bool,
}

/// The commands of a script that starts in `folder`, in order: none if it does not parse.
pub fn commands(script: &str, folder: &Path) -> Vec<Command> {
    let mut commands = Vec::new();
    collect(script, folder, 0, &mut commands);
    commands
}

fn collect(script: &str, folder: &Path, depth: usize, commands: &mut Vec<Command>) {
    let mut parser = Parser::new();
    if script.len() > MAX_BYTES || parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_err() {
        return;
    }
    if let Some(tree) = parser.parse(script, None).filter(|tree| !tree.root_node().has_error()) {
        Walk { script, commands }.visit(tree.root_node(), &mut Some(folder.to_owned()), depth);
    }
}

/// The shell's current folder, or nothing after a `cd` to an unknown place.
type Folder = Option<PathBuf>;

struct Walk<'a> {
    script: &'a str,
    commands: &'a mut Vec<Command>,
}

impl Walk<'_> {
    fn visit(&mut self, node: Node, folder: &mut Folder, depth: usize) {
        if depth > MAX_DEPTH || node.kind() == "function_definition" {
            return;
        }
        let is_subshell = matches!(node.kind(), "subshell" | "command_substitution" | "process_substitution");
        let folder = if is_subshell { &mut folder.clone() } else { folder };
        let children: Vec<Node> = node.children(&mut node.walk()).collect();
        for (n, child) in children.iter().enumerate().filter(|(_, child)| child.is_named()) {
            let is_in_background = children.get(n + 1).is_some_and(|next| next.kind() == "&");
            let is_piped = n > 0 && matches!(children[n - 1].kind(), "|" | "|&");
            let first = self.commands.len();
            if is_in_background || node.kind() == "pipeline" {
                self.visit(*child, &mut folder.clone(), depth + 1);
            } else {
                self.visit(*child, folder, depth + 1);
            }
            if is_piped && let Some(command) = self.commands.get_mut(first) {
                command.is_piped = true;
            }
        }
        if node.kind() == "command" {
            self.run(node, folder, depth);
        }
    }

    fn run(&mut self, node: Node, folder: &mut Folder, depth: usize) {
        let mut cursor = node.walk();
        let assignments = node.children(&mut cursor).filter(|child| child.kind() == "variable_assignment");
        let names = assignments.filter_map(|assignment| assignment.child_by_field_name("name"));
        let mut variables: Vec<String> = names.map(|name| self.source(name).to_owned()).collect();
        let name = node.child_by_field_name("name").and_then(|name| name.named_child(0));
        let words = name.into_iter().chain(node.children_by_field_name("argument", &mut cursor));
        let words: Vec<Word> = words.map(|word| self.word(word, folder)).collect();
        let [Word::Literal(program), arguments @ ..] = without_wrappers(&words, &mut variables) else { return };
        let program = program.rsplit('/').next().unwrap_or(program);
        if matches!(program, "cd" | "pushd" | "popd") {
            *folder = destination(program, arguments, folder.take());
            return;
        }
        let Some(folder) = folder else { return };
        let input = self.here_document(node);
        match inner_script(program, arguments, input.as_deref()) {
            Some(script) => collect(script, folder, depth + 1, self.commands),
            None => self.commands.push(Command {
                folder: folder.clone(),
                variables,
                program: program.to_owned(),
                arguments: arguments.to_vec(),
                input,
                is_piped: false,
            }),
        }
    }

    /// The grammar hangs a redirection on the whole list or pipeline that its command ends.
    fn here_document(&self, command: Node) -> Option<String> {
        let mut statement = command.parent()?;
        while matches!(statement.kind(), "list" | "pipeline") && statement.end_byte() == command.end_byte() {
            statement = statement.parent()?;
        }
        if statement.kind() != "redirected_statement" {
            return None;
        }
        let body = child_of_kind(child_of_kind(statement, "heredoc_redirect")?, "heredoc_body")?;
        Some(self.source(body).to_owned())
    }

    fn word(&self, node: Node, folder: &Folder) -> Word {
        let source = self.source(node);
        if source.trim_matches('"') == "$(git rev-parse --show-toplevel)" {
            let root = folder.as_ref().and_then(|folder| readledger_client::workspace_root(folder).ok());
            return root.and_then(|root| Some(Word::Literal(root.to_str()?.to_owned()))).unwrap_or(Word::Unknown);
        }
        let mut cursor = node.walk();
        let parts = if node.kind() == "concatenation" { node.children(&mut cursor).collect() } else { vec![node] };
        let is_fixed = |part: &Node| match part.kind() {
            "word" => !self.source(*part).contains('{'),
            "string" => part.named_children(&mut part.walk()).all(|inner| inner.kind() == "string_content"),
            kind => matches!(kind, "raw_string" | "number"),
        };
        let Some([mut text]) = shlex::split(source).and_then(|words| <[String; 1]>::try_from(words).ok()) else {
            return Word::Unknown;
        };
        if source == "~" || source.starts_with("~/") {
            let Ok(home) = env::var("HOME") else { return Word::Unknown };
            text.replace_range(..1, &home);
        }
        if !parts.iter().all(is_fixed) {
            Word::Unknown
        } else if parts.iter().any(|part| part.kind() == "word" && self.source(*part).contains(['*', '?', '['])) {
            Word::Glob(text)
        } else {
            Word::Literal(text)
        }
    }

    fn source(&self, node: Node) -> &str {
        &self.script[node.byte_range()]
    }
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

fn destination(program: &str, arguments: &[Word], from: Folder) -> Folder {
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
        check(r#"a 'b; c' "d | e" f\ g h"i"'j' "$k" {l,m}"#, &["/p: a <b; c> <d | e> <f g> <hij> <?> <?>"]);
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
    fn a_script_that_does_not_parse_has_no_commands() {
        check("git stash; echo 'open", &[]);
        check(&format!("{}a{}", "( ".repeat(5000), " )".repeat(5000)), &[]);
    }
}
