//! Which git commands take uncommitted changes out of files or into a commit, and which files they reach.

use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use readledger_client::workspace_root;

use super::script::{Command, Word};
use crate::git::Tracking;

/// What a command does to uncommitted changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Harm {
    /// It takes them out of the files.
    Wipes,
    /// It stages or commits them.
    Sweeps,
}

/// Which of the files that match its pathspecs a command acts on.
type Files = &'static [Tracking];

const TRACKED: Files = &[Tracking::Tracked];
const UNIGNORED: Files = &[Tracking::Tracked, Tracking::Untracked];
const ALL: Files = &[Tracking::Tracked, Tracking::Untracked, Tracking::Ignored];

/// A git command that can harm uncommitted changes.
#[derive(Debug)]
pub struct Hazard {
    pub harm: Harm,
    /// git's subcommand.
    pub verb: String,
    /// The checkout.
    pub root: PathBuf,
    files: Files,
    /// None stand for the whole checkout.
    pathspecs: Vec<Pathspec>,
}

impl Hazard {
    /// Nothing for any other command, and for one whose reach cannot be told.
    pub fn of(command: &Command) -> Option<Self> {
        const REDIRECTING: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
        if command.program != "git" || command.variables.iter().any(|name| REDIRECTING.contains(&name.as_str())) {
            return None;
        }
        let (folder, verb, words) = subcommand(command)?;
        let (harm, files, paths) = classify(verb, words, &folder)?;
        let folder = folder.canonicalize().ok()?;
        let root = workspace_root(&folder).ok().filter(|root| root.join(".git").exists())?;
        let pathspecs: Vec<Pathspec> = paths.iter().filter_map(|word| Pathspec::new(word, &folder, &root)).collect();
        if pathspecs.len() < paths.len() && pathspecs.iter().all(|pathspec| pathspec.excludes) {
            return None;
        }
        Some(Self { harm, verb: verb.to_owned(), root, files, pathspecs })
    }

    /// Whether it acts on the files of this kind that it names.
    pub fn acts_on(&self, tracking: Tracking) -> bool {
        self.files.contains(&tracking)
    }

    /// Whether its pathspecs take in a file, which is named from the root.
    pub fn names(&self, path: &Path) -> bool {
        let (excluded, included): (Vec<_>, Vec<_>) = self.pathspecs.iter().partition(|pathspec| pathspec.excludes);
        (included.is_empty() || included.iter().any(|pathspec| pathspec.matches(path)))
            && !excluded.iter().any(|pathspec| pathspec.matches(path))
    }
}

/// The folder that git works in, its subcommand, and that one's arguments.
fn subcommand(command: &Command) -> Option<(PathBuf, &str, &[Word])> {
    let (mut folder, mut words) = (command.folder.clone(), &command.arguments[..]);
    loop {
        let (first, rest) = words.split_first()?;
        words = match first.text()? {
            "-C" => {
                folder.push(rest.first()?.text()?);
                &rest[1..]
            }
            "-c" => rest.get(1..)?,
            "--help" | "-h" => return None,
            option if option.starts_with("--git-dir") || option.starts_with("--work-tree") => return None,
            option if option.starts_with('-') => rest,
            verb => return Some((folder, verb, rest)),
        };
    }
}

/// What a subcommand does, to which files, and under which pathspecs.
fn classify(verb: &str, words: &[Word], folder: &Path) -> Option<(Harm, Files, Vec<Word>)> {
    let arguments = Arguments::parse(words, options_with_values(verb));
    let has = |names: &[&str]| arguments.options.iter().any(|option| names.contains(&option.as_str()));
    if has(&["h", "help", "p", "patch", "interactive", "dry-run", "pathspec-from-file"]) {
        return None;
    }
    let paths = arguments.paths();
    let is_forced = has(&["f", "force", "discard-changes"]);
    let (harm, files, paths) = match verb {
        "stash" if !has(&["S", "staged"]) => {
            let files = if has(&["u", "include-untracked"]) { UNIGNORED } else { TRACKED };
            let files = if has(&["a", "all"]) { ALL } else { files };
            match arguments.operands.first().map(Word::text) {
                None => (Harm::Wipes, files, paths),
                Some(Some("push")) => (Harm::Wipes, files, paths[1..].to_vec()),
                Some(Some("save")) => (Harm::Wipes, files, Vec::new()),
                Some(_) => return None,
            }
        }
        "reset" if has(&["hard"]) => (Harm::Wipes, TRACKED, Vec::new()),
        "checkout" if !arguments.after_dashes.is_empty() => (Harm::Wipes, TRACKED, arguments.after_dashes),
        // A revision before the paths matches no file.
        "checkout" if !has(&["b", "B", "orphan"]) && are_paths(&paths, folder) => (Harm::Wipes, TRACKED, paths),
        "checkout" | "switch" if is_forced => (Harm::Wipes, TRACKED, Vec::new()),
        "restore" if !paths.is_empty() && (has(&["W", "worktree"]) || !has(&["S", "staged"])) => {
            (Harm::Wipes, TRACKED, paths)
        }
        "clean" if is_forced && !has(&["n", "i"]) => {
            let files: Files = match (has(&["X"]), has(&["x"])) {
                (true, _) => &[Tracking::Ignored],
                (_, true) => &[Tracking::Untracked, Tracking::Ignored],
                _ => &[Tracking::Untracked],
            };
            (Harm::Wipes, files, if paths.is_empty() { vec![Word::Literal(".".into())] } else { paths })
        }
        "add" | "stage" if has(&["n", "i", "e", "N", "intent-to-add"]) => return None,
        "add" | "stage" if has(&["u", "update"]) => (Harm::Sweeps, TRACKED, paths),
        "add" | "stage" if has(&["A", "all"]) || !paths.is_empty() => {
            (Harm::Sweeps, if is_forced { ALL } else { UNIGNORED }, paths)
        }
        "commit" if has(&["a", "all"]) || !paths.is_empty() => (Harm::Sweeps, TRACKED, paths),
        _ => return None,
    };
    Some((harm, files, paths))
}

/// Whether the operands of a `checkout` without `--` are more than a branch.
fn are_paths(operands: &[Word], folder: &Path) -> bool {
    let [only] = operands else { return !operands.is_empty() };
    let Some(name) = only.text() else { return false };
    let is_branch = || workspace_root(folder).is_ok_and(|root| root.join(".git/refs/heads").join(name).is_file());
    name.contains(['*', ':']) || (folder.join(name).exists() && !is_branch())
}

/// The options whose value may be the next word, which is then no path.
fn options_with_values(verb: &str) -> &'static [&'static str] {
    match verb {
        "stash" => &["m", "message"],
        "checkout" => &["b", "B", "orphan"],
        "switch" => &["c", "C"],
        "restore" => &["s", "source"],
        "clean" => &["e", "exclude"],
        "commit" => &[
            "m",
            "message",
            "F",
            "file",
            "c",
            "reedit-message",
            "C",
            "reuse-message",
            "t",
            "template",
            "author",
            "date",
            "cleanup",
            "fixup",
            "squash",
            "trailer",
        ],
        _ => &[],
    }
}

/// A subcommand's arguments, sorted as git's option parser does.
#[derive(Default)]
struct Arguments {
    /// Without their dashes and values.
    options: Vec<String>,
    operands: Vec<Word>,
    after_dashes: Vec<Word>,
}

impl Arguments {
    fn parse(words: &[Word], with_values: &[&str]) -> Self {
        let (mut arguments, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let text = word.text().unwrap_or_default();
            if text == "--" {
                arguments.after_dashes.extend(words.by_ref().cloned());
            } else if let Some(long) = text.strip_prefix("--") {
                arguments.options.push(long.split_once('=').map_or(long, |(name, _)| name).to_owned());
                if with_values.contains(&long) {
                    words.next();
                }
            } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                let valued = letters.find(|letter: char| with_values.contains(&letter.to_string().as_str()));
                arguments
                    .options
                    .extend(letters[..valued.map_or(letters.len(), |at| at + 1)].chars().map(String::from));
                if valued == Some(letters.len() - 1) {
                    words.next();
                }
            } else {
                arguments.operands.push(word.clone());
            }
        }
        arguments
    }

    fn paths(&self) -> Vec<Word> {
        [&self.operands[..], &self.after_dashes[..]].concat()
    }
}

#[derive(Debug)]
struct Pathspec {
    /// From the root.
    pattern: PathBuf,
    /// The shell expands it, so a `*` stays within one folder. In git's own patterns it does not.
    is_shell_glob: bool,
    excludes: bool,
}

impl Pathspec {
    fn new(word: &Word, folder: &Path, root: &Path) -> Option<Self> {
        let text = word.text()?;
        let (magic, pattern) = match text.strip_prefix(':') {
            Some(long) if long.starts_with('(') => long.split_once(')')?,
            Some(short) => short.split_at(short.find(|c| !"/!^".contains(c)).unwrap_or(short.len())),
            None => ("", text),
        };
        let from_top = magic.contains('/') || magic.contains("top");
        let mut path = PathBuf::new();
        for part in if from_top { root } else { folder }.join(pattern).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        Some(Self {
            pattern: path.strip_prefix(root).ok()?.to_owned(),
            is_shell_glob: matches!(word, Word::Glob(_)) && magic.is_empty(),
            excludes: magic.contains(['!', '^']) || magic.contains("exclude"),
        })
    }

    fn matches(&self, path: &Path) -> bool {
        let pattern = self.pattern.to_string_lossy();
        if path.starts_with(&self.pattern) {
            return true;
        }
        if !pattern.contains(['*', '?', '[']) {
            return false;
        }
        let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(self.is_shell_glob).build() else { return false };
        let glob = glob.compile_matcher();
        path.ancestors().any(|ancestor| glob.is_match(ancestor))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::Tracking::{Ignored, Tracked, Untracked};
    use crate::harness::shell::script;

    /// Checks what each command does to the changed files `a.rs` and `sub/b.rs`, the new `sub/new` and the ignored `.env`.
    #[track_caller]
    fn check(expected: &str, scripts: &[&str]) {
        let checkout = tempfile::tempdir().unwrap();
        for folder in [".git", "sub"] {
            std::fs::create_dir(checkout.path().join(folder)).unwrap();
        }
        for script in scripts {
            let mut found = Vec::new();
            for hazard in script::commands(script, checkout.path()).iter().filter_map(Hazard::of) {
                let files =
                    [("a.rs", Tracked), ("sub/b.rs", Tracked), ("sub/new", Untracked), (".env", Ignored)].into_iter();
                let reached =
                    files.filter(|(path, tracking)| hazard.names(Path::new(path)) && hazard.acts_on(*tracking));
                let reached: Vec<&str> = reached.map(|(path, _)| path).collect();
                if !reached.is_empty() {
                    found.push(format!("{:?} {}", hazard.harm, reached.join(" ")));
                }
            }
            assert_eq!(found.join("; "), expected, "{script}");
        }
    }

    #[test]
    fn commands_that_wipe() {
        check("Wipes a.rs sub/b.rs", &["git stash", "git stash push -m pop", "git stash save a.rs", "git stash -q"]);
        check("Wipes a.rs sub/b.rs", &["git -C sub reset --hard HEAD~1", "git checkout -f main", "git checkout ."]);
        check(
            "Wipes a.rs sub/b.rs",
            &["git switch --discard-changes x", "cd sub; git restore :/", "git restore '*.rs'"],
        );
        check("Wipes a.rs sub/b.rs", &["cd sub && cd \"$(git rev-parse --show-toplevel)\" && git checkout -- ."]);
        check("Wipes a.rs sub/b.rs sub/new", &["git stash -u", "git -c a=b --no-pager stash push --include-untracked"]);
        check("Wipes a.rs", &["git checkout HEAD a.rs", "git checkout -f main -- a.rs", "git restore -s sub -SW a.rs"]);
        check("Wipes a.rs", &["git stash -- a.rs", "git -C sub restore ../a.rs", "git restore *.rs"]);
        check("Wipes sub/new .env", &["git clean -fdx"]);
        check("Wipes sub/new", &["git clean -fd", "git clean -f -e a.rs sub"]);
    }

    #[test]
    fn commands_that_sweep() {
        check("Sweeps a.rs sub/b.rs sub/new", &["git add -A", "git add .", "git add *", "cd sub && git add --all"]);
        check("Sweeps a.rs sub/b.rs", &["git add -u", "git commit -am x", "git commit -a -m \"$(cat <<E\nx\nE\n)\""]);
        check("Sweeps a.rs", &["git commit -m sub a.rs", "git add -A -- . ':!sub'", "git add a.rs \"$MORE\""]);
        check("Sweeps sub/b.rs sub/new", &["(cd sub && git add .)", "git add sub/"]);
    }

    #[test]
    fn commands_as_models_write_them() {
        check(
            "Wipes a.rs sub/b.rs",
            &["git stash 2>&1 | tail -1 && cargo test; git stash pop", "! time git stash &>x"],
        );
        check(
            "Wipes a.rs sub/b.rs",
            &["git stash \\\n  --quiet >/dev/null", "x=$(git stash)", "[ -d sub ] && git stash"],
        );
        check("Wipes a.rs sub/b.rs", &["python3 - <<'E'\nprint('it\\'s')\nE\ngit reset --hard 'HEAD@{1}' # é"]);
        check("Wipes a.rs sub/b.rs", &["git reset --hard HEAD@{1}", "git reset --hard HEAD^", "git stash -m \"$X\""]);
        check("Sweeps a.rs", &["git add a.rs && git commit -m \"$(cat <<'E'\nDon't (yet) `git add -A`\nE\n)\""]);
        check("Sweeps a.rs sub/b.rs", &["git commit -aF - <<E\nx\nE", "git commit --all --message=x\r\n"]);
    }

    #[test]
    fn commands_that_do_neither() {
        check("", &["git stash list", "git stash pop", "git stash show -p", "git stash --help", "git stash --staged"]);
        check("", &["git reset HEAD~1", "git reset --soft x", "git restore --staged .", "git clean -nfd", "git clean"]);
        check("", &["git checkout main", "git checkout -b sub", "git switch -c new", "git switch sub"]);
        check("", &["git commit -m -a", "git commit -mall", "git commit --amend --no-edit", "git add -N .", "git add"]);
        check("", &["git add $FILES", "git add -A ../far", "GIT_INDEX_FILE=x git add -A", "cd missing; git stash"]);
        check("", &["echo git stash", "cat <<E\ngit stash\nE", "git log --grep 'reset --hard'", "git", "git -C"]);
    }
}
