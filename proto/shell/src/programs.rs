//! The table of what programs write. Any program that is not here may write anything, and accounts for nothing.

use crate::writer::Action;

/// Which files a program writes.
pub enum Rule {
    /// None.
    Reads,
    /// Its operands. With one of these options, also all that is beneath them.
    Operands(Action, &'static str),
    /// Its operands, with what it reads.
    Tee,
    /// With `-i`, the operands after its script. Otherwise as the rule says.
    InPlace(&'static Rule),
    /// Each operand but the last, under the last one's name or inside it.
    Places(Action),
    /// The files of the patch that it is given.
    Patches,
    /// The paths that its script names, if that is given with one of these options or as a here-document.
    Inline(&'static str),
    /// The tracked files that its operands take in.
    Restores,
    /// With one of these options, the files that its operands take in, or else all.
    Wipes(&'static str),
    /// A manifest in its folder, this many times, and lock files there or above.
    Packages { manifest: &'static str, times: u32, locks: &'static str },
}

/// One program, or one family. Each field is a list with spaces between.
pub struct Program {
    pub names: &'static str,
    /// If any, the row is only for these subcommands.
    pub verbs: &'static str,
    /// The options that take a value, as [`Arguments::parse`](crate::options::Arguments::parse) wants them.
    pub valued: &'static str,
    /// The options that name the folder to work in.
    pub folders: &'static str,
    /// The options with which it writes no file of the checkout.
    pub harmless: &'static str,
    pub rule: Rule,
}

const fn row(names: &'static str, valued: &'static str, rule: Rule) -> Program {
    Program { names, verbs: "", valued, folders: "", harmless: "help version dry-run", rule }
}

const fn git(verbs: &'static str, valued: &'static str, harmless: &'static str, rule: Rule) -> Program {
    Program { names: "git", verbs, valued, folders: "", harmless, rule }
}

const fn packages(
    names: &'static str,
    verbs: &'static str,
    manifest: (&'static str, u32),
    locks: &'static str,
) -> Program {
    let folders = "C prefix cwd dir directory project";
    let (valued, harmless) = (folders, "help dry-run g global");
    Program {
        names,
        verbs,
        valued,
        folders,
        harmless,
        rule: Rule::Packages { manifest: manifest.0, times: manifest.1, locks },
    }
}

const NODE_VERBS: &str = "add i install remove rm uninstall un update up upgrade dedupe";

pub const PROGRAMS: &[Program] = &[
    row("cat head tail nl wc cut tr grep rg ls tree stat file du diff cmp jq which readledger", "", Rule::Reads),
    row("echo printf pwd date basename dirname realpath true false : test set sleep exit mkdir", "", Rule::Reads),
    git("status diff log show blame grep ls-files rev-parse branch add push fetch remote", "", "", Rule::Reads),
    row("tee", "", Rule::Tee),
    row("sed gsed", "e f l expression file i?", Rule::InPlace(&Rule::Reads)),
    row("perl ruby", "e E i? I? M? m? F? r", Rule::InPlace(&Rule::Inline("e E"))),
    row("rm unlink", "", Rule::Operands(Action::Removes, "r R recursive")),
    row("touch", "d r t date reference", Rule::Operands(Action::Touches, "")),
    row("chmod", "", Rule::Operands(Action::SetsMode, "R recursive")),
    row("cp", "t S target-directory suffix", Rule::Places(Action::Copies)),
    row("mv", "t S target-directory suffix", Rule::Places(Action::Moves)),
    row("ln", "t S target-directory suffix", Rule::Places(Action::Links)),
    git("mv", "", "n dry-run", Rule::Places(Action::Moves)),
    git("rm", "", "n dry-run cached", Rule::Operands(Action::Removes, "r")),
    git("restore checkout", "s source", "b B orphan", Rule::Restores),
    git("clean", "e exclude", "n dry-run", Rule::Wipes("f force")),
    git("reset", "", "", Rule::Wipes("hard")),
    git("apply", "p C directory exclude include", "check cached stat numstat summary", Rule::Patches),
    Program { folders: "d directory", ..row("patch", "p i d F o r strip input directory", Rule::Patches) },
    row("python python2 python3", "c m W X", Rule::Inline("c")),
    row("node", "e p r eval print require", Rule::Inline("e p eval print")),
    packages("npm", NODE_VERBS, ("package.json", 1), "package-lock.json npm-shrinkwrap.json"),
    packages("pnpm", NODE_VERBS, ("package.json", 1), "pnpm-lock.yaml"),
    packages("yarn", NODE_VERBS, ("package.json", 1), "yarn.lock"),
    packages("bun", NODE_VERBS, ("package.json", 1), "bun.lock bun.lockb"),
    packages("cargo", "remove rm", ("Cargo.toml", 2), "Cargo.lock"),
    packages("cargo", "add update generate-lockfile", ("Cargo.toml", 1), "Cargo.lock"),
    packages("go", "get mod", ("go.mod", 1), "go.sum go.work.sum"),
    packages("uv", "add", ("pyproject.toml", 2), "uv.lock"),
    packages("uv", "remove lock sync", ("pyproject.toml", 1), "uv.lock"),
    packages("poetry", "add remove update lock", ("pyproject.toml", 1), "poetry.lock"),
    packages("pdm", "add remove update lock", ("pyproject.toml", 1), "pdm.lock"),
    packages("pipenv", "install uninstall update lock", ("Pipfile", 1), "Pipfile.lock"),
    packages("bundle", "add remove update install", ("Gemfile", 1), "Gemfile.lock"),
    packages("composer", "require remove update", ("composer.json", 1), "composer.lock"),
];
