//! Which files `search` looks at, and that its hits are handles.

use readledger_client::{Agent, Code, Edit, Search};

use crate::rig::{Rig, id};
use crate::scene::*;

#[track_caller]
fn files(agent: &Agent, search: Search) -> Vec<String> {
    agent.search(search).unwrap().outcome.unwrap().files.iter().map(|file| file.path.to_string()).collect()
}

#[test]
fn it_looks_at_the_text_that_git_keeps_and_the_caller_may_see() {
    for in_repository in [false, true] {
        let rig = Rig::new();
        for path in [".hidden", "a.rs", "src/b.rs", "src/c.py", "src/d.o", "build/e.rs", "vault/f.rs"] {
            rig.save(path, "a needle\n");
        }
        rig.save("binary", "needle\0");
        rig.shell("echo '*' > ../.gitignore; printf 'build/\\n*.o\\n' > .gitignore; mkfifo pipe; echo needle > ../far; ln -s ../far link");
        if in_repository {
            rig.save(".git/needle", "needle\n");
        }
        let (ann, needle) = (rig.agent("ann").with_deny(["vault/"]), || Search::new("needle"));
        assert_eq!(files(&ann, needle()), [".hidden", "a.rs", "src/b.rs", "src/c.py"]);
        assert_eq!(files(&ann, needle().glob("*.rs")), ["a.rs", "src/b.rs"]);
        assert_eq!(files(&ann, needle().glob("src/*.{py,js}")), ["src/c.py"]);
        assert_eq!(files(&ann, needle().glob("!*.rs").path("src")), ["src/c.py"]);
        assert_eq!(files(&ann, needle().path("build")), ["build/e.rs"]);
        assert_eq!(files(&ann, needle().path("src/d.o")), ["src/d.o"]);
        refused(ann.search(needle().path("binary")), Code::NOT_TEXT);
        refused(ann.search(needle().path("pipe")), Code::NOT_TEXT);
        refused(ann.search(needle().path("link")), Code::PATH_DENIED);
    }
}

#[test]
fn a_pattern_is_literal_unless_asked_and_a_bad_one_is_named() {
    let rig = Rig::new();
    rig.save("dot", "a.c(\n");
    rig.save("crlf", "abc\r\nx\r\n");
    let ann = rig.agent("ann");
    assert_eq!(files(&ann, Search::new("a.c(")), ["dot"]);
    assert_eq!(files(&ann, Search::new("^a.c$").regex(true)), ["crlf"]);
    has(refused(ann.search(Search::new("a.c(").regex(true)), Code::INVALID_REQUEST), "unclosed group");
    has(refused(ann.search(Search::new("a").glob("{a")), Code::INVALID_REQUEST), "glob");
}

#[test]
fn hits_in_any_encoding_are_handles() {
    let rig = Rig::new();
    let latin1 = |text: &str| text.chars().map(|letter| letter as u8).collect::<Vec<u8>>();
    let text = "Le résumé a été envoyé à l'école hier.\ncafé\n";
    rig.save("latin1", latin1(text));
    rig.save("utf16", utf16(text));
    let ann = rig.agent("ann");
    assert_eq!(files(&ann, Search::new("café")), ["latin1", "utf16"]);
    for (path, after) in
        [("latin1", latin1(&text.replace("café", "thé"))), ("utf16", utf16(&text.replace("café", "thé")))]
    {
        let hits = done(ann.search(Search::new("caf").path(path)));
        done(ann.edit(Edit::new().replace_line(path, id(hits, 2), "thé")));
        assert_eq!(std::fs::read(rig.root.join(path)).unwrap(), after);
    }
}

#[test]
fn pages_hold_every_hit_once_however_long_the_lines() {
    let rig = Rig::new();
    rig.save("a", "needle\nhay\n".repeat(450));
    rig.save("b", format!("{0} needle {0}\n", "é".repeat(5000)).repeat(100));
    (0..300).for_each(|n| rig.save(format!("c/{n:03}"), "needle\n"));
    let (ann, mut hits, mut offset) = (rig.agent("ann"), Vec::new(), Some(0));
    while let Some(skipped) = offset {
        let reply = ann.search(Search::new("needle").offset(skipped)).unwrap();
        fits(&reply.to_string());
        let page = reply.outcome.unwrap();
        for (file, line) in page.files.iter().flat_map(|file| file.lines.iter().map(move |line| (file, line))) {
            has(&line.text, "needle");
            hits.push((file.path.clone(), line.number));
        }
        offset = page.next;
    }
    assert!(hits.len() == 850 && hits.is_sorted_by(|a, b| a < b), "{} hits", hits.len());
}

#[test]
fn git_alone_says_what_is_ignored() {
    let rig = Rig::new();
    for path in ["api.gen.ts", "other.gen.ts", "build/kept.rs", "build/made.rs", "vendor/a.rs", "gone.gen.ts"] {
        rig.save(path, "needle\n");
    }
    rig.save(".gitignore", "*.gen.ts\nbuild/\n");
    rig.save(".ignore", "vendor/\n");
    rig.shell("git init -q .; git add -f api.gen.ts gone.gen.ts build/kept.rs vendor; rm gone.gen.ts");
    let (ann, needle) = (rig.agent("ann"), || Search::new("needle"));
    assert_eq!(files(&ann, needle()), ["api.gen.ts", "build/kept.rs", "vendor/a.rs"]);
    assert_eq!(files(&ann, needle().glob("*.ts, *.rs, !vendor/")), ["api.gen.ts", "build/kept.rs"]);
    assert_eq!(files(&ann, needle().glob("*.py *.ts")), ["api.gen.ts"]);
}

#[test]
fn an_answer_says_what_it_may_have_missed() {
    let rig = Rig::new();
    rig.save("f", "alpha(1)\nbeta\n");
    rig.save("k.js", "const alpha = 1;\nconst sep = '\0';\n");
    let ann = rig.agent("ann");
    let notes = |search| ann.search(search).unwrap().outcome.unwrap().notes.join(" ");
    assert_eq!(notes(Search::new("gamma")), "");
    assert_eq!(notes(Search::new("alpha")), "Left out: k.js: it matches, but holds a NUL.");
    assert!(notes(Search::new("alpha|beta")).contains("Set regex"));
    assert!(notes(Search::new("alpha(1)").regex(true)).contains("Unset regex"));
    assert!(notes(Search::new("beta").glob("*.rs")).contains("matches no file"));
    assert!(notes(Search::new("beta").offset(1)).contains("skips all"));
    assert!(ann.search(Search::new("alpha").path("k.js")).unwrap().to_string().contains("line 2 holds a NUL"));

    // Unlike a mode, a path that is too long stops root too.
    rig.shell("mkdir deep; for n in $(seq 17); do mkdir new; mv deep new/$(printf %0250d 0); mv new deep; done");
    assert!(notes(Search::new("gamma")).contains("File name too long"));
}

#[test]
fn the_store_is_never_opened_as_a_file_of_a_workspace() {
    let rig = Rig::new();
    rig.save("f", "one\n");
    read(&rig.agent("ann"), "f");
    let store = rig.client().status().unwrap().store.path;
    let above = rig.client().agent(&rig.top, "bob");
    refused(above.search(Search::new("SQLite").path(store.as_path())), Code::PATH_DENIED);
    assert_eq!(files(&above, Search::new("one")), ["ws/f"]);
    let other = rusqlite::Connection::open(store.as_path()).unwrap();
    other.busy_timeout(std::time::Duration::ZERO).unwrap();
    assert!(other.execute_batch("BEGIN EXCLUSIVE").is_err(), "the daemon has lost its lock");
}
