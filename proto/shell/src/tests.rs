use std::path::{Path, PathBuf};

use proptest::prelude::*;

use crate::{Content, Disk, Effects};

/// The files that a command is asked about, beneath `/p`.
const FILES: [&str; 12] = [
    "a",
    "a.bak",
    "b.py",
    ".hidden.py",
    "d/a",
    "d/x.py",
    "d/e/y",
    "new/x.py",
    "package.json",
    "package-lock.json",
    "d/Cargo.toml",
    "Cargo.lock",
];

struct Project;

impl Disk for Project {
    fn resolve(&self, path: &Path) -> PathBuf {
        path.strip_prefix("/p/link").map_or(path.to_owned(), |rest| Path::new("/p/d").iter().chain(rest).collect())
    }

    fn is_folder(&self, path: &Path) -> bool {
        ["/p", "/p/d", "/p/d/e"].iter().any(|folder| path == Path::new(folder))
    }

    fn read(&self, path: &Path) -> Option<String> {
        path.ends_with("fix.diff").then(|| "--- a/d/a\n+++ b/d/a\n@@ -1 +1 @@\n-x\n+y\n".to_owned())
    }
}

fn effects(script: &str) -> Effects {
    Effects::of(script, Path::new("/p"), &Project)
}

/// Each script accounts for just these files.
#[track_caller]
fn check(expected: &str, scripts: &[&str]) {
    for script in scripts {
        let effects = effects(script);
        let reached = FILES.into_iter().filter(|name| !effects.writers_of(&Path::new("/p").join(name)).is_empty());
        assert_eq!(reached.collect::<Vec<_>>().join(" "), expected, "{script}");
    }
}

#[test]
fn redirects_and_editors_account_for_their_targets() {
    check(
        "a",
        &["echo x > a", "x >> ./d/../a 2>&1", "x &>a", "> a", "x | tee -a a", "cat <<E > a\nb.py\nE", "$CC >| /p/a"],
    );
    check("a", &["{ cd d; x; } > a", "(cd d; x) > a", "cat <<E | tee a\nx\nE", "bash -c 'x > a'", "f=a; touch \"$f\""]);
    check("a", &["sed -i s/x/b.py/ a", "sed -Ei -e x -e y a", "sed -i '' x a", "sed -E -i x a", "perl -0pi -e x a"]);
    check("a a.bak", &["sed -i.bak x a", "perl -pi.bak -e x a", "rm a{,.bak}", "for f in a a.bak; do : > $f; done"]);
    check("d/a", &["cd d && cat > a <<'E' && ls\nx\nE", "cd link; rm a", "git -C d rm -q a", "chmod -x d/a"]);
    check("b.py", &["sed -i x *.py", "for f in *.py; do sed -i x \"$f\"; done", "rm ?.py"]);
    check(
        "d/a d/x.py d/e/y d/Cargo.toml",
        &["rm -rf d/", "rm -r d/*", "git restore d", "git clean -fd d", "git -C d clean -f", "git checkout a -- d"],
    );
}

#[test]
fn copies_and_moves_account_for_where_they_land() {
    check("d/a", &["cp a d", "cp a d/", "cp -t d a", "cp b.py d/a", "ln -s ../a d/a", "cd d; ln -s ../a"]);
    check("a d/a", &["mv a d", "git mv a link/a"]);
    check("new/x.py", &["cp -r d new", "mkdir new && cp d/*.py new"]);
    let source = |script| effects(script).writers.last().unwrap().source_of(Path::new("/p/new/x.py"));
    for script in ["mv d new", "cp d/x.py new/x.py", "mkdir -p new; mv d/*.py new/", "mkdir new; cp -a d/. new"] {
        assert_eq!(source(script), Some("/p/d/x.py".into()), "{script}");
    }
}

#[test]
fn patches_scripts_and_package_managers_account_for_what_they_name() {
    check("d/a", &["git apply fix.diff", "patch -p1 < fix.diff", "patch -d d -p2 -i fix.diff", "patch d/a fix.diff"]);
    check("a", &["cat > /tmp/fix.diff <<'E'\n--- a/a\n+++ /dev/null\nE\ngit apply /tmp/fix.diff"]);
    check("a b.py", &["git apply <<'E'\ndiff --git a/a b/b.py\nrename from a\nrename to b.py\nE"]);
    check("a", &["python3.13 -c \"open('a', 'w').write(open('b.py').read())\"", "node -e 'fs.rmSync(\"a\")'"]);
    check("a", &["python3 - <<E\nPath('a').write_text(Path('b.py').read_text())\nE"]);
    check("package.json package-lock.json", &["npm install left-pad", "cd d && npm --prefix .. rm x"]);
    check("package-lock.json", &["npm install"]);
    check("d/Cargo.toml Cargo.lock", &["cd d; cargo add serde", "cargo add -p d serde"]);
}

#[test]
fn naming_a_file_is_not_writing_it() {
    check("", &["pytest b.py", "python3 b.py a", "sed -n 1p a", "cat a < b.py", "python3 -c \"print(len('a'))\""]);
    check(
        "",
        &[
            "git rm --cached a",
            "git restore --staged a",
            "git apply --check fix.diff",
            "git reset a",
            "npm test",
            "npm i -g x",
        ],
    );
    check(
        "",
        &["sed -i x a &", "ls | xargs sed -i x", "cd $X; rm a", "rm $(echo a)", "rm a; echo 'open", "f() { rm a; }"],
    );
    check("", &["echo 'x > a'", "cat <<E\nrm a\nE", "rm d", "rm '*.py'", "python3 b.py <<E\nwrite('a')\nE"]);
}

#[test]
fn only_a_command_that_is_understood_cannot_write() {
    for script in ["ls -l 2>/dev/null | grep a", "cd d && git status; sed -n 1p a", "readledger diff"] {
        assert!(!effects(script).may_write, "{script}");
    }
    for script in ["make", "$X", "echo 'open", "ls > $X", "sed -i x $X", "cd $X; ls", "git stash", "perl x.pl"] {
        assert!(effects(script).may_write, "{script}");
    }
}

#[test]
fn a_writer_knows_what_cannot_be_its_doing() {
    let can_make = |script, before: Option<&str>, after: Option<&str>| {
        let [before, after] =
            [before, after].map(|text| text.map_or(Content::Absent, |text| Content::Bytes(text.as_bytes())));
        effects(script).writers[0].can_make(before, after)
    };
    assert!(can_make("cat > a <<'E'\n\n  $x\nE", None, Some("\n  $x\n")));
    assert!(!can_make("cat > a <<'E'\nx\nE", None, Some("x\ny\n")));
    assert!(can_make("cat > a <<E\n$x\nE", None, Some("y\n")) && can_make("cat > a <<-E\n\tx\n\tE", None, Some("x\n")));
    assert!(can_make("echo y z >> a", Some("x\n"), Some("x\ny z\n")));
    assert!(!can_make("echo y >> a", Some("x\n"), Some("x\nw\ny\n")) && !can_make("x >> a", Some("x\n"), Some("y\n")));
    assert!(can_make("echo y 2> a", None, Some("")) && can_make("{ x; echo y; } > a", None, Some("x\ny\n")));
    assert!(!can_make("sed -i x a", None, Some("x")) && !can_make("rm a", Some("x"), Some("y")));
    let sed = |script, after| can_make(script, Some("one\ntwo\n"), Some(after));
    assert!(
        sed("sed -i 's/o/0/g; 2s|\\(w\\)|<\\1/>|' a", "0ne\nt<w/>0\n")
            && sed("sed -i -e s/e// -e s/t/T/ a", "on\nTwo\n")
    );
    assert!(!sed("sed -i s/one/1/ a", "1\ntwo\nthree\n") && !sed("sed -i s/one/x/ a", "x\nzwei\n"));
    assert!(
        sed("sed -i 's/n/\\n/' a", "o\ne\ntwo\n")
            && sed("sed -i '/one/d' a", "two\n")
            && sed("sed -i \"s/o/$X/\" a", "")
    );
    assert!(!can_make("touch a", Some("x"), Some("y")) && !can_make("chmod +x a", Some("x"), Some("y")));
}

#[test]
fn loops_and_variables_cannot_run_away() {
    effects(&format!("{} rm $a {}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(30), "; done".repeat(30)));
    effects(&format!("a=xx; {} rm $a {}", "a=$a$a$a$a; ".repeat(60), "{a,b}".repeat(60)));
}

proptest! {
    #[test]
    fn any_text_is_taken(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..14)) {
        for writer in effects(&pieces.concat()).writers {
            prop_assert!(writer.target.path.is_absolute());
        }
    }
}

const PIECES: &[&str] = &[
    "rm ",
    "cp ",
    "mv ",
    "sed -i",
    "git ",
    "-C ",
    "apply ",
    "python -c ",
    "cd ",
    "for a in ",
    "; do ",
    "; done",
    "a=",
    "$a",
    "${a}",
    " ",
    "é",
    "a",
    "/",
    "..",
    "*",
    "[",
    "{",
    ",",
    "}",
    "'",
    "\"",
    "\\",
    ">",
    "<<E\n",
    "\nE\n",
    "-",
    "--",
    "&&",
    "|",
];

#[test]
fn a_file_is_followed_through_the_moves_of_a_script() {
    let ends = [
        ("mv d/a a.bak; mv a.bak b.py", Some("b.py")),
        ("mv d t; mv new d; mv t new", Some("new/a")),
        ("mv d/e t; rm -r d/e; mv d/a d/e", Some("d/e")),
        ("cp -r d new && rm -r d", Some("new/a")),
        ("mkdir new; mv d/* new", Some("new/a")),
        ("mv d/a d/a~; cp d/a~ d/a; mv d/a a", Some("a")),
        ("mv d/a a.bak; cp a.bak d/a", None),
        ("cp d/a t; mv t a; rm d/a", Some("a")),
        ("cp d/a t; rm t d/a", None),
        ("cp d/a a", None),
        ("mv d/*.py .", None),
        ("mv d/a a; rm a", None),
        ("mv d t; mv t d", None),
    ];
    for (script, end) in ends {
        assert_eq!(
            effects(script).destination_of(Path::new("/p/d/a")),
            end.map(|end| Path::new("/p").join(end)),
            "{script}"
        );
    }
}
