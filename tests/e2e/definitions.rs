//! Reads by outline and by symbol, and the names of definitions on hits and notices.

use readledger_client::{Code, Edit, Read, Reading, Search, Write};

use crate::rig::{Rig, id};
use crate::scene::*;

const SHAPES: &str = "\
class Box:
    @property
    def area(self):
        return self.w * self.h

    def grow(self, by): self.w += by


class Disc:
    def area(self):
        return PI * self.r**2
";

fn shapes() -> Rig {
    let rig = Rig::new();
    rig.save("m.py", SHAPES);
    rig
}

#[test]
fn an_outline_shows_headings_and_only_they_count_as_shown() {
    let rig = shapes();
    let outline = rig.cli(&["read", "m.py", "--outline", "--ids", "none"]).exits(0);
    outline.says(
        "m.py (11 lines; outline)\n1\tclass Box:\n(lines 1-6)\n3\t    def area(self):\n(lines 2-4)\n\
         6\t    def grow(self, by): self.w += by\n9\tclass Disc:\n(lines 9-11)\n10\t    def area(self):\n(lines 10-11)\n",
    );
    let ann = rig.agent("ann");
    let outline = done(ann.read(Read::new("m.py").outline(true)));
    done(ann.edit(Edit::new().replace_line("m.py", id(&outline, 9), "class Circle:")));
    has(done(ann.read(Read::new("m.py").symbol("Box"))), "return self.w * self.h");
    let bob = rig.agent("bob");
    done(bob.read(Read::new("m.py").outline(true)));
    refused(bob.write(Write::new("m.py", "pass\n")), Code::FILE_NOT_READ);
}

#[test]
fn a_symbol_is_read_with_its_decorators_and_can_be_edited() {
    let rig = shapes();
    let ann = rig.agent("ann");
    let area = done(ann.read(Read::new("m.py").symbol("Box.area")));
    assert!(area.contains("@property") && area.lines().count() == 4, "{area}");
    has(done(ann.read(Read::new("m.py").symbol("Box.area"))), "[unchanged] m.py lines 2-4");
    done(ann.edit(Edit::new().replace_line("m.py", id(&area, 4), "        return 0")));
    let inside = done(ann.read(Read::new("m.py").symbol("Disc").outline(true)));
    assert!(inside.contains("def area") && !inside.contains("Box"), "{inside}");
}

#[test]
fn what_cannot_be_read_by_definition_is_named() {
    let rig = shapes();
    rig.configure("max_parse_kib = 4");
    rig.save("notes.txt", "text\n");
    rig.save("large.py", SHAPES.repeat(50));
    rig.save("deep.json", format!("{}{}", "[".repeat(1000), "]".repeat(1000)));
    let ann = rig.agent("ann");
    let symbol = |name| Read::new("m.py").symbol(name);
    has(refused(ann.read(symbol("Box.aera")), Code::STRING_NOT_FOUND), "Nearest: Box.area");
    has(refused(ann.read(symbol("area")), Code::AMBIGUOUS_MATCH), "Box.area (lines 2-4), Disc.area (lines 10-11)");
    has(refused(ann.read(symbol("Disc").end(3)), Code::INVALID_REQUEST), "lines 9-11");
    for (path, code, why) in [
        ("notes.txt", Code::INVALID_REQUEST, "no grammar"),
        (".", Code::INVALID_REQUEST, "for a file"),
        ("large.py", Code::OVER_LIMIT, "max_parse_kib"),
        ("deep.json", Code::OVER_LIMIT, "too deeply nested"),
    ] {
        has(refused(ann.read(Read::new(path).outline(true)), code), why);
    }
}

#[test]
fn a_long_file_offers_its_outline_whose_pages_hold_every_heading_once() {
    let rig = Rig::new();
    rig.save("long.md", (0..3000).map(|n| format!("## Part {n}\ntext\n")).collect::<String>());
    let ann = rig.agent("ann");
    has(read(&ann, "long.md"), "get the outline and read one symbol");
    let (mut names, mut start) = (Vec::new(), Some(1));
    while start.is_some() {
        let reply = ann.read(Read::new("long.md").outline(true).start(start)).unwrap();
        fits(&reply.to_string());
        let Ok(Reading::Outline(outline)) = reply.outcome else { panic!("{reply}") };
        names.extend(outline.definitions.into_iter().map(|definition| definition.name));
        start = outline.next;
    }
    assert_eq!(names, (0..3000).map(|n| format!("Part {n}")).collect::<Vec<_>>());
}

#[test]
fn hits_and_notices_name_the_definition_that_they_stand_in() {
    let rig = shapes();
    let ann = rig.agent("ann");
    has(done(ann.search(Search::new("PI"))), "(in Disc.area)\n11:");
    has(done(ann.search(Search::new("def grow"))), "(in Box)\n6:");
    read(&ann, "m.py");
    rig.save("m.py", SHAPES.replace("self.w * self.h", "0"));
    has(ann.changes().unwrap(), "(in Box.area)\n4:");
    done(rig.agent("bob").edit(Edit::new().replace("m.py", "return 0", "return 1")));
    has(ann.changes().unwrap(), "(in Box.area)\n4:");
}
