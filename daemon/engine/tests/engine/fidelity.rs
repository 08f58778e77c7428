//! Bytes that an edit did not name stay as they were.

use proptest::prelude::*;
use readledger_engine::Class;

use crate::desk::{Desk, after, put, swap, swap_all};

#[test]
fn an_edit_keeps_endings_marks_and_encodings() {
    let cases: [(&[u8], _, &[u8]); 16] = [
        (b"a\r\nb\r\n", swap("a\nb", "a\r\nx\nb"), b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\nc\r\nd\n", swap("a\nb\nc\nd", "A\nb\nc\nD"), b"A\r\nb\nc\r\nD\n"),
        (b"a\rb\r", after(1, "x"), b"a\rx\rb\r"),
        (b"a\r\nb", after(2, "c\n"), b"a\r\nb\r\nc"),
        (b"a\nb", put(2, ""), b"a"),
        (b"a\n\nb", put(3, ""), b"a\n\n"),
        (b"a\nb", swap("b", "b\n"), b"a\nb\n"),
        (b"a\nb", swap("b", ""), b"a\n"),
        (b"a\nb", swap("b\n", "c\n"), b"a\nc"),
        (b"a\nb\n", swap("b\n", "b"), b"a\nb"),
        (b"", after(0, "a"), b"a\n"),
        (b"a\nb\n", put(1, "\n"), b"\nb\n"),
        (b"\xef\xbb\xbfa\n", after(0, "x"), b"\xef\xbb\xbfx\na\n"),
        (b"se\xf1or\nn\n", put(2, "año"), b"se\xf1or\na\xf1o\n"),
        (b"\xfe\xff\0a\0\r\0\n", after(1, "😀"), b"\xfe\xff\0a\0\r\0\n\xd8\x3d\xde\x00\0\r\0\n"),
        (
            b"\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x95\xb6\n1\n",
            put(2, "本"),
            b"\x93\xfa\x96\x7b\x8c\xea\x82\xcc\x95\xb6\n\x96\x7b\n",
        ),
    ];
    for (before, edit, expected) in cases {
        let (mut desk, _) = Desk::seen("f", before);
        desk.edit("ann", edit).done();
        assert_eq!(desk.bytes().unwrap().escape_ascii().to_string(), expected.escape_ascii().to_string());
        desk.restart();
        desk.undo("ann").done();
        assert_eq!(desk.bytes().unwrap(), before);
    }
}

#[test]
fn a_write_keeps_them_too() {
    let cases: [(&[u8], _, &[u8]); 5] = [
        (b"\xef\xbb\xbfa\r\nb\nc", "a\nb\nx\nc\n", b"\xef\xbb\xbfa\r\nb\nx\nc"),
        (b"a\nb", "a\nb\n", b"a\nb\n"),
        (b"a\n", "b", b"b"),
        (b"se\xf1or\r\n", "señora\n", b"se\xf1ora\r\n"),
        (b"", "a\r\nb", b"a\r\nb"),
    ];
    for (before, content, expected) in cases {
        let (mut desk, _) = Desk::seen("f", before);
        desk.write("ann", content).done();
        assert_eq!(desk.bytes().unwrap().escape_ascii().to_string(), expected.escape_ascii().to_string());
    }
}

#[test]
fn a_file_that_does_not_round_trip_is_only_replaced_by_force_and_that_can_be_undone() {
    let damaged = b"caf\xc3\xa9 \xff\nn=1\n";
    let (mut desk, _) = Desk::seen("f", damaged);
    desk.edit("ann", swap("n=1", "n=2")).refused(Class::Encoding);
    desk.write("ann", "x\n").refused(Class::Encoding);
    desk.force_write("ann", "x\n").done();
    desk.undo("ann").done();
    assert_eq!(desk.bytes().unwrap(), damaged);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn replace_all_is_plain_replacement(file in "[ab\n]{0,12}\n", old in "[ab\n]{1,3}", new in "[ab\n]{0,3}") {
        let file = format!("{old}{file}");
        let (mut desk, _) = Desk::seen("f", &file);
        desk.edit("ann", swap_all(&old, &new)).done();
        prop_assert_eq!(desk.text(), file.replace(&old, &new));
        desk.undo("ann");
        prop_assert_eq!(desk.text(), file);
    }

    #[test]
    fn no_quote_breaks_the_engine_or_survives_an_undo(
        name in "a\\.(rs|py|md|txt)",
        [before, now, old, new] in prop::array::uniform4("([aé,(){}\t \n\n\n]|// \\.\\.\\.\n){0,14}"),
    ) {
        let (mut desk, view) = Desk::seen(&name, &before);
        let reformatted = before.replace(' ', "").replace(',', ", ").replace("(\n", "(").replace('{', "{\n");
        let current = if now.len() % 2 == 0 { now } else { reformatted };
        desk.save(&current);
        let part: String = before.chars().skip(old.len() % 5).take(1 + new.len() % 9).collect();
        let id = view.lines().nth(old.len() % 3).map_or("1".to_owned(), |(_, id, _)| id);
        for edit in [swap(&old, &new), swap(&part, &new), swap(&part.replace(' ', "  "), &new), put(&id, &new), after(&id, &new)] {
            desk.edit("ann", edit);
            if desk.text() != current {
                desk.undo("ann").done();
            }
            prop_assert_eq!(desk.text(), current.as_str());
        }
    }
}
