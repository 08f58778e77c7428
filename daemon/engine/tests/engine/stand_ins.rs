//! Text that stands for something else is not written as it is.

use readledger_engine::Class;

use crate::desk::*;

const FUNCTION: &str = "def f():\n    one()\n    two()\n\n    three()\n    return 0\n";

#[test]
fn a_placeholder_deletes_no_code() {
    let (mut desk, _) = Desk::seen("a.py", FUNCTION);
    let lazy = "def f(k):\n    # ... existing code ...\n    return k\n";
    desk.force_write("ann", lazy).refused(Class::InvalidRequest).has("existing code");
    desk.edit("ann", swap("    one()\n    two()\n", "    # rest of it unchanged\n")).refused(Class::InvalidRequest);
    desk.edit("ann", swap(FUNCTION, "def f():\n    # ...\n    return 0\n")).refused(Class::InvalidRequest);
    desk.patch("ann", "-    one()\n+    zero()\n+    # … same as before\n").refused(Class::InvalidRequest);
    assert_eq!(desk.text(), FUNCTION);
}

#[test]
fn a_placeholder_that_is_meant_can_be_written() {
    let (mut desk, _) = Desk::seen("a.txt", "Write\n");
    desk.write("ann", "Write\n# ... existing code ...\n").done();
    desk.write("ann", "Never write\n  # ... existing code ...\n").done();
    desk.write("ann", "// ... rest of it\n").refused(Class::InvalidRequest).has("send the same call again");
    desk.write("ann", "// ... rest of it\n").done();
    assert_eq!(desk.text(), "// ... rest of it\n");
}

#[test]
fn an_escape_that_was_shown_is_not_written_back() {
    for (c, escape) in [('\u{c}', r"\u{c}"), ('\r', r"\r"), ('\u{2028}', r"\u{2028}"), ('\u{1b}', r"\u{1b}")] {
        let (mut desk, _) = Desk::seen("f", format!("a\nb{c}c\n"));
        desk.write("ann", &format!("A\nb{escape}c\n")).refused(Class::InvalidRequest).has(escape);
        desk.edit("ann", swap(&format!("b{escape}"), "x")).refused(Class::InvalidRequest).has("the old text has");
        desk.edit("ann", swap(&c.to_string(), escape)).done();
        assert_eq!(desk.text(), format!("a\nb{escape}c\n"));
    }
    let (mut desk, _) = Desk::seen("f", "a\r\nb\r\n");
    desk.edit("ann", swap("a", r"'\r' '\u{c}'")).done();
}

#[test]
fn a_byte_order_mark_stays_out_of_the_middle() {
    let (mut desk, _) = Desk::seen("f", "a\nb\n");
    desk.edit("ann", swap("\u{feff}b\n", "\u{feff}B\n")).done();
    desk.edit("ann", swap("B\n", "B\n\u{feff}c\n")).refused(Class::InvalidRequest).has("U+FEFF");
    assert_eq!(desk.text(), "a\nB\n");
}

#[test]
fn an_accent_that_is_composed_otherwise_is_named() {
    let mut desk = Desk::new("f", "name = 'caf\u{e9}'\n");
    desk.edit("ann", swap("cafe\u{301}", "x")).refused(Class::FileNotRead).has("Your text has letters in decomposed");
}
