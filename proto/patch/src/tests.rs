use proptest::prelude::*;

use super::*;

const PLAIN: &str =
    "*** Begin Patch\n*** Update File: f\n@@\n one\n-two\n+TWO\n*** Add File: g\n+a\n+\n+b\n*** End Patch\n";

fn wrapped(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch")
}

#[track_caller]
fn hunks(body: &str) -> Vec<Hunk> {
    match parse(&wrapped(&format!("*** Update File: f\n{body}"))).unwrap().remove(0).action {
        Action::Update { hunks, .. } => hunks,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_kind_of_section_parses() {
    let body = "*** Add File: a\n+x\n+\n\n*** Delete File: b\n*** Update File: c\n*** Move to: d\n\
                @@ class A\n@@  def f\n a\n\n-b\n+c\n@@\n+z\n*** End of File\n";
    let anchors = vec!["class A".to_owned(), "def f".to_owned()];
    let hunks = vec![
        Hunk { index: 0, old: "a\n\nb\n".into(), new: "a\n\nc\n".into(), place: Place { anchors, ..Place::default() } },
        Hunk { index: 1, old: String::new(), new: "z\n".into(), place: Place { at_end: true, ..Place::default() } },
    ];
    let sections = parse(&wrapped(body)).unwrap();
    assert_eq!(sections.iter().flat_map(Section::paths).collect::<Vec<_>>(), ["a", "b", "c", "d"]);
    assert_eq!(
        sections.into_iter().map(|section| section.action).collect::<Vec<_>>(),
        [Action::Add("x\n\n".into()), Action::Delete, Action::Update { move_to: Some("d".into()), hunks }]
    );
}

#[test]
fn loose_forms_mean_the_same() {
    for loose in [
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
        format!("apply_patch <<'PATCH'\n{PLAIN}PATCH\n"),
        format!("```sh\napply_patch <<- \"END_1\"\n{PLAIN}\tEND_1\n```"),
        PLAIN.lines().map(|line| format!("    {line}\n")).collect(),
        PLAIN.replace("*** ", " *** "),
        PLAIN.replace("*** End", " *** End"),
        PLAIN.replace("*** End", "+*** End"),
        PLAIN.replace("Patch", "Patch ***").replace(": f", ": f ***"),
        PLAIN.replace("*** Update File: f", "**update file :f  "),
        PLAIN.replace("*** Add", "*** End Patch\n*** Begin Patch\n*** Add") + "*** End Patch",
        PLAIN.replace("@@", "\n@@").replace("*** Add", "\n\n*** Add").replace("+\n", "\n"),
        PLAIN.replace("@@", "diff --git a/f b/f\nindex 1..2 100644\n--- a/f\n+++ b/f\n@@ ... @@"),
        PLAIN.replace("+a", "--- /dev/null\n+++ b/g\n@@ -0,0 +1,3 @@\n+a").replace("+b\n", "+b\n*** End of File\n"),
        PLAIN.replace("+TWO\n", "+TWO\n@@\n"),
        PLAIN.replace("@@\n", ""),
    ] {
        assert_eq!(parse(&loose), parse(PLAIN), "{loose}");
    }
}

#[test]
fn lines_of_a_file_may_look_like_structure() {
    assert_eq!(hunks("@@\n *** End Patch\n *** Add File: x\n-a\n")[0].old, "*** End Patch\n*** Add File: x\na\n");
    assert_eq!(hunks("--- a comment\n+++ count\n@@\n-b\n")[0].new, "++ count\n");
}

#[test]
fn headers_give_a_number_an_anchor_or_both() {
    let place = |header: &str| {
        let Place { line, anchors, .. } = hunks(&format!("{header}\n+x\n")).remove(0).place;
        (line, anchors.join("|"))
    };
    assert_eq!(place("@@ -12,0 +13,2 @@"), (Some(12), String::new()));
    assert_eq!(place("@@ -3 +3,2 @@ def f():"), (Some(3), "def f():".into()));
    assert_eq!(place("@@-3,1 +3,2"), (Some(3), String::new()));
    assert_eq!(place("@@ -a,b +c,d @@"), (None, String::new()));
    assert_eq!(place("@@ class A: @@\n\n@@ - item"), (None, "class A:|- item".into()));
}

#[test]
fn like_hunks_are_counted() {
    let repeats: Vec<usize> = hunks("-a\n\n@@\n-b\n@@\n-a\n+c\n@@ f\n-a\n").iter().map(|h| h.place.repeats).collect();
    assert_eq!(repeats, [1, 0, 0, 0]);
}

#[test]
fn a_change_of_folder_moves_the_paths() {
    let sections = parse(&format!("cd 'my src/' && apply_patch <<EOF\n{PLAIN}EOF")).unwrap();
    assert_eq!(sections.iter().flat_map(Section::paths).collect::<Vec<_>>(), ["my src/f", "my src/g"]);
}

#[test]
fn an_added_file_may_lack_its_last_newline() {
    let sections = parse(&wrapped("*** Add File: a\n+x\n\\ No newline at end of file\n")).unwrap();
    assert_eq!(sections[0].action, Action::Add("x".into()));
}

#[test]
fn a_malformed_patch_names_its_line_and_its_cause() {
    let bodies = [
        "",
        "*** Rename File: a\n",
        "*** Add File:\n",
        "*** Add File: a\nx\n",
        "*** Update File: a\n",
        "*** Update File: a\n@@\n a\né\n",
        "*** Update File: a\n@@ f\n",
        "*** Update File: a\n-x\n--- a/b\n+++ b/b\n@@\n-y\n",
        "*** Update File: a\n-x\n*** Move to: b\n",
        "*** Delete File: a\n-x\n",
        "*** Delete File: a\n*** End Patch\nDone!\n",
    ];
    let others = [
        "--- a/f\n+++ b/f",
        "*** Begin Patch\n*** Delete File: a",
        "*** Begin Patch\\n*** Delete File: a\\n*** End Patch",
        "apply_patch '*** Begin Patch\n",
        "cd $TOP && apply_patch <<EOF\n*** Begin Patch",
    ];
    let patches = bodies.map(wrapped).into_iter().chain(others.map(str::to_owned));
    let messages: String = patches.map(|patch| format!("{}\n", parse(&patch).unwrap_err())).collect();
    insta::assert_snapshot!(messages, @r"
    line 2 of the patch: the patch names no file.
    line 2 of the patch: expected `*** Add File:`, `*** Update File:` or `*** Delete File:`, not `*** Rename File: a`.
    line 2 of the patch: `*** Add File:` needs a path.
    line 3 of the patch: each line of an added file starts with `+`.
    line 3 of the patch: an update needs a hunk or `*** Move to:`.
    line 5 of the patch: a hunk's lines start with a space, `-` or `+`, not `é`.
    line 4 of the patch: the hunk has no lines.
    line 4 of the patch: `---` and `+++` start no file here. Write `*** Update File: PATH` instead.
    line 4 of the patch: `*** Move to:` goes right below `*** Update File:`.
    line 3 of the patch: `*** Delete File:` takes no lines.
    line 4 of the patch: nothing may follow `*** End Patch`.
    line 1 of the patch: this is a unified diff. Put its hunks under `*** Update File: PATH`, between `*** Begin Patch` and `*** End Patch`.
    line 2 of the patch: the patch ends without `*** End Patch`.
    line 1 of the patch: its line breaks are written as `\n`. Send real ones.
    line 1 of the patch: expected `*** Begin Patch` on a line of its own, not `apply_patch '*** Begin Patch`.
    line 1 of the patch: no shell runs this `cd`. Leave it out, and give paths from the project root.
    ");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn no_text_breaks_the_parser(
        body in "((\\*\\*\\* (Add File:|Update File:|Delete File:|Move to:|End of File|End Patch)|@@|[-+ é\\\\\r]|)[ a@-]{0,3}\n){0,10}"
    ) {
        let patch = wrapped(&body);
        match parse(&patch) {
            Ok(sections) => prop_assert!(!sections.is_empty() && sections.iter().all(|section| !section.path.is_empty())),
            Err(malformed) => prop_assert!((1..=patch.lines().count()).contains(&malformed.line)),
        }
    }
}
