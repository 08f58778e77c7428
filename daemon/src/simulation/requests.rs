//! Requests with the arguments that the simulation never varies filled in.

use readledger_proto::notice::Notice;
use readledger_proto::request::{Address, Edit, EditItem, Ids, Read, Undo};
use readledger_proto::work::Scope;

use super::ROOT;

/// All of a file, or its lines from one number to another.
pub fn read(name: &str, lines: Option<(u32, u32)>) -> Read {
    let (start, end) = lines.unzip();
    Read {
        path: name.into(),
        start,
        end,
        around: Vec::new(),
        context: None,
        ids: Ids::Line,
        force: false,
        outline: false,
        symbol: None,
    }
}

pub fn replace(name: &str, old: &str, new: &str) -> Edit {
    let address = Address::Text { old: old.to_owned(), all: false };
    Edit { items: vec![EditItem { path: name.into(), address, new: new.to_owned() }], dry_run: false, retry: false }
}

pub fn undo(redo: bool) -> Undo {
    Undo { path: None, redo, dry_run: false }
}

pub fn scope(paths: &[&str]) -> Scope {
    Scope { root: ROOT.into(), paths: paths.iter().map(|&path| path.into()).collect(), deny: Vec::new() }
}

pub fn kind_of(notice: &Notice) -> &'static str {
    match notice {
        Notice::Changed(changed) if changed.overwritten => "[overwritten]",
        Notice::Changed(_) => "[changed]",
        Notice::Deleted(_) => "[deleted]",
        Notice::Moved(_) => "[moved]",
        Notice::Forgotten(_) => "[forgotten]",
        _ => "another notice",
    }
}
