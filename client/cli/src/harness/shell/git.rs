//! Which git commands reach uncommitted changes or earlier commits, and which of them.

use std::path::{Path, PathBuf};

use readledger_client::workspace_root;
use readledger_shell::options::Arguments;

use super::pathspec::Pathspec;
use super::script::{Command, Word};

/// What a command does to what others may have made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Harm {
    /// It takes uncommitted changes out of the files.
    Wipes,
    /// It stages or commits them.
    Sweeps,
    /// It commits those that are staged.
    TakesStaged,
    /// It commits an index of its own, which lacks any later commit.
    UsesOwnIndex,
    /// It runs the `pre-commit` hook, which may stash them.
    RunsHook,
    /// It brings other commits into the files, for which it may stash them, or reset them if it fails.
    Updates,
    /// It goes to another branch or commit, which is this one if that is known.
    Switches(Option<String>),
    /// It drops or replaces the commits of this range.
    Rewrites(String),
}

/// What a file is to git.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracking {
    Tracked,
    Untracked,
    Ignored,
}

/// Which of the files that match its pathspecs a command acts on.
type Files = &'static [Tracking];

const TRACKED: Files = &[Tracking::Tracked];
const UNIGNORED: Files = &[Tracking::Tracked, Tracking::Untracked];
const ALL: Files = &[Tracking::Tracked, Tracking::Untracked, Tracking::Ignored];

/// A harm, the files that it is done to, and the pathspecs that narrow those.
type Reach = (Harm, Files, Vec<Word>);

/// One way in which a git command can do harm.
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
    /// None for any other command, and for one whose reach cannot be told.
    pub fn all_of(command: &Command) -> Vec<Self> {
        let Some((folder, verb, words)) = subcommand(command) else { return Vec::new() };
        let arguments = Arguments::parse(words, options_with_values(verb));
        let sets = |name| command.variables.iter().any(|set| set == name);
        if arguments.has("h help dry-run") || sets("GIT_DIR") || sets("GIT_WORK_TREE") {
            return Vec::new();
        } else if sets("GIT_INDEX_FILE") {
            let reach = (verb == "commit").then_some((Harm::UsesOwnIndex, TRACKED, Vec::new()));
            return reach.and_then(|reach| Self::new(verb, reach, &folder)).into_iter().collect();
        }
        let to_checkout = to_checkout(verb, &arguments, &folder).into_iter().map(|harm| (harm, TRACKED, Vec::new()));
        let reaches = to_files(verb, &arguments, &folder).into_iter().chain(to_checkout);
        reaches.filter_map(|reach| Self::new(verb, reach, &folder)).collect()
    }

    fn new(verb: &str, (harm, files, paths): Reach, folder: &Path) -> Option<Self> {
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

/// Where a script commits, and the short ids that `git commit` has printed, as in `[main 1f2e3d4] Subject`.
pub fn commits_made<'a>(commands: &[Command], output: &'a str) -> Option<(PathBuf, Vec<&'a str>)> {
    let commits: Vec<_> = commands.iter().filter_map(subcommand).filter(|(_, verb, _)| *verb == "commit").collect();
    let id_in = |line: &'a str| {
        let id = line.strip_prefix('[')?.split_once("] ")?.0.rsplit_once(' ')?.1;
        (id.len() >= 4 && id.chars().all(|c| c.is_ascii_hexdigit())).then_some(id)
    };
    let ids: Vec<&str> = output.lines().filter_map(id_in).collect();
    // Any more come from something else, such as a log that the script shows.
    (1..=commits.len()).contains(&ids.len()).then(|| (commits[0].0.clone(), ids))
}

/// The folder that git works in, its subcommand, and that one's arguments.
fn subcommand(command: &Command) -> Option<(PathBuf, &str, &[Word])> {
    if let ("gh", [pr, verb, rest @ ..]) = (command.program.as_str(), &command.arguments[..])
        && [pr.text(), verb.text()] == [Some("pr"), Some("checkout")]
    {
        return Some((command.folder.clone(), "switch", rest));
    }
    let (folder, words) = command.git_subcommand()?;
    let (verb, rest) = words.split_first()?;
    Some((folder, verb.text()?, rest))
}

/// The options whose value may be the next word, which is then no path.
fn options_with_values(verb: &str) -> &'static str {
    match verb {
        "stash" => "m message",
        "checkout" => "b B orphan",
        "switch" => "c C",
        "restore" => "s source",
        "rebase" => "onto x exec s strategy X strategy-option",
        "clean" => "e exclude",
        "commit" => {
            "m message F file c reedit-message C reuse-message t template author date cleanup fixup squash trailer"
        }
        _ => "",
    }
}

/// What a subcommand does to the changes in the files that it names.
fn to_files(verb: &str, arguments: &Arguments, folder: &Path) -> Option<Reach> {
    let has = |names| arguments.has(names);
    if has("p patch interactive pathspec-from-file") {
        return None;
    }
    let (paths, after_dashes) = (arguments.operands.clone(), arguments.after_dashes().unwrap_or_default());
    let is_forced = has("f force discard-changes");
    let (harm, files, paths) = match verb {
        "stash" if !has("S staged") => {
            let files = if has("u include-untracked") { UNIGNORED } else { TRACKED };
            let files = if has("a all") { ALL } else { files };
            match arguments.before_dashes().first().map(Word::text) {
                None => (Harm::Wipes, files, paths),
                Some(Some("push")) => (Harm::Wipes, files, paths[1..].to_vec()),
                Some(Some("save")) => (Harm::Wipes, files, Vec::new()),
                Some(_) => return None,
            }
        }
        "reset" if has("hard") => (Harm::Wipes, TRACKED, Vec::new()),
        "checkout" if !after_dashes.is_empty() => (Harm::Wipes, TRACKED, after_dashes.to_vec()),
        // A revision before the paths matches no file.
        "checkout" if !has("b B orphan") && are_paths(&paths, folder) => (Harm::Wipes, TRACKED, paths),
        "checkout" | "switch" if is_forced => (Harm::Wipes, TRACKED, Vec::new()),
        "checkout-index" if is_forced && (has("a all") || !paths.is_empty()) => (Harm::Wipes, TRACKED, paths),
        "read-tree" if has("u") && has("reset") => (Harm::Wipes, TRACKED, Vec::new()),
        "restore" if !paths.is_empty() && (has("W worktree") || !has("S staged")) => (Harm::Wipes, TRACKED, paths),
        "clean" if is_forced && !has("n i") => {
            let files: Files = match (has("X"), has("x")) {
                (true, _) => &[Tracking::Ignored],
                (_, true) => &[Tracking::Untracked, Tracking::Ignored],
                _ => &[Tracking::Untracked],
            };
            (Harm::Wipes, files, if paths.is_empty() { vec![Word::Literal(".".into())] } else { paths })
        }
        "add" | "stage" if has("n i e N intent-to-add") => return None,
        "add" | "stage" if has("u update") => (Harm::Sweeps, TRACKED, paths),
        "add" | "stage" if has("A all") || !paths.is_empty() => {
            (Harm::Sweeps, if is_forced { ALL } else { UNIGNORED }, paths)
        }
        "commit" if has("a all") || !paths.is_empty() => (Harm::Sweeps, TRACKED, paths),
        _ => return None,
    };
    Some((harm, files, paths))
}

/// What a subcommand does to the checkout as a whole: to its branch, its index and its commits.
fn to_checkout(verb: &str, arguments: &Arguments, folder: &Path) -> Vec<Harm> {
    let has = |names| arguments.has(names);
    let first = arguments.before_dashes().first().and_then(Word::text);
    let is_new_branch = has("b B c C create force-create orphan d detach");
    let names_files =
        arguments.after_dashes().is_some_and(|paths| !paths.is_empty()) || has("p patch pathspec-from-file");
    let since = |base: Option<&str>| Harm::Rewrites(format!("{}..HEAD", base.unwrap_or("@{upstream}")));
    let is_under_way = has("abort skip");
    match verb {
        "commit" => {
            let takes_staged = has("i include") || (arguments.operands.is_empty() && !has("o only"));
            let harms = [
                has("amend").then(|| Harm::Rewrites("HEAD^!".to_owned())),
                takes_staged.then_some(Harm::TakesStaged),
                (!has("n no-verify")).then_some(Harm::RunsHook),
            ];
            harms.into_iter().flatten().collect()
        }
        "reset" if !names_files && arguments.operands.len() == 1 && first.is_some() => {
            [since(first)].into_iter().chain(has("keep merge").then_some(Harm::Updates)).collect()
        }
        "reset" if has("merge") => vec![Harm::Updates],
        "checkout" | "switch" if is_new_branch => vec![Harm::Switches(None)],
        "switch" => vec![Harm::Switches(first.map(str::to_owned))],
        "checkout" if !names_files && first.is_some() && !are_paths(&arguments.operands, folder) => {
            vec![Harm::Switches(first.map(str::to_owned))]
        }
        "bisect" if first == Some("start") => vec![Harm::Switches(None)],
        _ if has("continue quit edit-todo show-current-patch") => Vec::new(),
        "rebase" if !is_under_way => vec![Harm::Updates, since(first)],
        "pull" if has("r rebase") => vec![Harm::Updates, since(None)],
        "pull" | "merge" | "rebase" | "cherry-pick" | "revert" | "am" => vec![Harm::Updates],
        _ => Vec::new(),
    }
}

/// Whether the operands of a `checkout` without `--` are more than a branch.
fn are_paths(operands: &[Word], folder: &Path) -> bool {
    let [only] = operands else { return !operands.is_empty() };
    let Some(name) = only.text() else { return false };
    let is_branch = || workspace_root(folder).is_ok_and(|root| root.join(".git/refs/heads").join(name).is_file());
    // A file that has been deleted is known only by its extension. A version such as `v1.2` has digits there.
    let has_extension =
        name.rsplit_once('.').is_some_and(|(_, end)| end.len() > 1 && end.chars().all(char::is_alphabetic));
    name.contains(['*', ':']) || ((has_extension || folder.join(name).exists()) && !is_branch())
}

#[cfg(test)]
mod tests {
    use super::Tracking::{Ignored, Tracked, Untracked};
    use super::*;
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
            let hazards = script::commands(script, checkout.path()).iter().flat_map(Hazard::all_of).collect::<Vec<_>>();
            for hazard in hazards.iter().filter(|hazard| matches!(hazard.harm, Harm::Wipes | Harm::Sweeps)) {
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
    fn commands_that_reach_the_whole_checkout() {
        let checkout = tempfile::tempdir().unwrap();
        std::fs::create_dir(checkout.path().join(".git")).unwrap();
        for (expected, scripts) in [
            ("Updates", &["git pull", "git merge --no-edit x", "git cherry-pick a b", "git rebase --abort"][..]),
            (r#"Updates Rewrites("@{upstream}..HEAD")"#, &["git rebase", "git pull --rebase --autostash origin x"]),
            (r#"Updates Rewrites("a..HEAD")"#, &["git rebase -i --onto b a"]),
            ("Switches(None)", &["git checkout -b x", "git switch -c x y", "git switch $X", "git bisect start"]),
            (r#"Switches(Some("v1.2"))"#, &["git checkout v1.2", "git switch v1.2", "gh pr checkout v1.2"]),
            (r#"Rewrites("HEAD~2..HEAD")"#, &["git reset --soft HEAD~2", "git reset HEAD~2"]),
            (r#"Rewrites("HEAD^!") TakesStaged"#, &["git commit --amend -n -m x"]),
            ("UsesOwnIndex", &["export GIT_INDEX_FILE=x; git add -A && git commit -m x"]),
            ("TakesStaged RunsHook", &["git commit -m x"]),
            ("Sweeps RunsHook", &["git commit -m x f"]),
            ("Wipes", &["git checkout gone.rs", "git checkout x -- f", "git checkout-index -af"]),
            ("", &["git fetch", "git push", "git branch x", "git merge-base a b", "git rebase --continue"]),
            ("", &["git reset", "git reset HEAD f", "git reset -- f", "git pull --dry-run", "git checkout"]),
        ] {
            for script in scripts {
                let commands = script::commands(script, checkout.path());
                let harms = commands.iter().flat_map(Hazard::all_of).map(|hazard| format!("{:?}", hazard.harm));
                assert_eq!(harms.collect::<Vec<_>>().join(" "), expected, "{script}");
            }
        }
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
