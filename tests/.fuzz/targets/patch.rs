//! Any text is refused on one line that names a line of it, or means the same as its plain spelling.

#![no_main]

use readledger_patch::{Action, Section, parse};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check(text);
    check(&format!("*** Begin Patch\n{text}\n*** End Patch"));
});

fn check(patch: &str) {
    let sections = match parse(patch) {
        Ok(sections) => sections,
        Err(malformed) => {
            assert!((1..=patch.split('\n').count()).contains(&malformed.line));
            assert!(!malformed.to_string().contains(['\n', '\r']));
            return;
        }
    };
    assert!(!sections.is_empty() && sections.iter().flat_map(Section::paths).all(|path| !path.is_empty()));
    if patch.contains('\r') {
        return;
    }
    assert_eq!(parse(&patch.replace('\n', "\r\n")).as_ref(), Ok(&sections));
    assert_eq!(parse(&format!("apply_patch <<'END'\n{patch}\nEND")).ok().as_ref().unwrap_or(&sections), &sections);
    let again = parse(&plainly(&sections)).expect("the plain spelling parses");
    assert_eq!(texts(&again), texts(&sections));
}

fn plainly(sections: &[Section]) -> String {
    let signed = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let mut patch = String::from("*** Begin Patch\n");
    for section in sections {
        match &section.action {
            Action::Add(text) => {
                patch += &format!("*** Add File: f\n{}", signed('+', text));
                if !text.is_empty() && !text.ends_with('\n') {
                    patch += "\\ No newline at end of file\n";
                }
            }
            Action::Delete => patch += "*** Delete File: f\n",
            Action::Update { hunks, .. } => {
                patch += "*** Update File: f\n*** Move to: g\n";
                for hunk in hunks {
                    patch += &format!("@@\n{}{}*** End of File\n", signed('-', &hunk.old), signed('+', &hunk.new));
                }
            }
        }
    }
    patch + "*** End Patch"
}

fn texts(sections: &[Section]) -> Vec<Vec<&str>> {
    fn of(section: &Section) -> Vec<&str> {
        match &section.action {
            Action::Add(text) => vec![text],
            Action::Delete => Vec::new(),
            Action::Update { hunks, .. } => hunks.iter().flat_map(|hunk| [&*hunk.old, &hunk.new]).collect(),
        }
    }
    sections.iter().map(of).collect()
}
