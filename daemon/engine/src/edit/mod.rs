//! From what an agent asks for to a plan: every address is resolved against the one head, or the batch is refused.

mod anchors;
mod by_hunk;
mod by_line;
mod by_text;
mod credit;
mod elision;
mod find;
mod hunk_search;
mod indent;
mod loose;
mod pasted;
pub mod patch;
mod plan;
mod proposal;
mod reapply;
mod recall;
mod receipt;
mod restyled;
mod stand_in;
mod take_back;
mod undo;
mod unfollowed;
mod vet;
mod whole;

use std::cell::OnceCell;
use std::ops::Range;

use by_text::Wanted;
use hunk_search::Previous;
pub use plan::Plan;
pub use proposal::Proposal;
use readledger_patch::Place;
pub use receipt::Receipt;
use restyled::RestyledEdit;
pub use undo::Direction;
pub use vet::{Matching, OthersWork};
pub use whole::Overwrite;

use crate::history::Follower;
use crate::ledger::{Belief, View};
use crate::refusal::{Cause, Fault, Showing};
use crate::text::with_lf;
use crate::{Budget, History, Ledger, Reader, Refusal, Remark, Text, Visit};

/// Finding out why an item fails takes a search of the file, so a batch is checked only until this many have.
const MAX_FAULTS: usize = 50;

/// A place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// Where this text stands.
    Text {
        /// The text.
        old: String,
        /// Every match.
        all: bool,
    },
    /// Whole lines, from one line address to another.
    Lines(String, Option<String>),
    /// After a line address, or at the top for `0`.
    After(String),
    /// A hunk of a patch, which comes after the hunk before it if it can.
    Hunk {
        /// Whole lines, each with its newline. Empty to add lines below the scope, or at the end.
        old: String,
        /// What else says where.
        place: Place,
    },
}

/// One edit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// Its place in the whole batch, which may span files.
    pub index: usize,
    /// Where.
    pub address: Address,
    /// What goes there.
    pub new: String,
}

/// The settings that bear on edits.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// A long string with a few matches, all shown, changes them all.
    pub spread_long_strings: bool,
    /// The most bytes that a batch may add to a file.
    pub max_bytes: usize,
}

type Located<T> = Result<T, Box<Fault>>;

/// Bytes of the head's body, and the LF-separated text that takes their place.
#[derive(Clone, Debug, PartialEq)]
struct Replacement {
    bytes: Range<usize>,
    text: String,
    /// The agent named these lines, so they are all its own even where it repeats their text.
    by_line: bool,
    /// Whether it puts a line break in place of the space before it, and of that after it.
    splits: [bool; 2],
    item: usize,
}

impl Replacement {
    fn new(bytes: Range<usize>, text: impl Into<String>) -> Self {
        Self { bytes, text: text.into(), by_line: false, splits: [false; 2], item: 0 }
    }
}

/// Resolves the addresses of one batch in one file.
struct Locator<'a> {
    history: &'a History,
    head: &'a Text,
    ledger: &'a Ledger,
    view: &'a View,
    reader: &'a Reader,
    rules: Rules,
    follower: Follower<'a>,
    /// Made when a quote first needs them.
    beliefs: OnceCell<Vec<Belief<'a>>>,
    recent_beliefs: OnceCell<Vec<Belief<'a>>>,
    previous: Previous,
    /// How many bytes the replacements so far take.
    planned: usize,
    remarks: Vec<Remark>,
    /// The index of the item at hand.
    item: usize,
    /// Edits to reformatted lines, which get their replacements once the whole batch is known.
    restyled: Vec<RestyledEdit>,
}

impl<'a> Locator<'a> {
    fn new(history: &'a History, ledger: &'a Ledger, reader: &'a Reader, rules: Rules) -> Self {
        let (head, view, follower) = (&**history.head(), &ledger.view, Follower::new(history));
        Self {
            history,
            head,
            ledger,
            view,
            reader,
            rules,
            follower,
            beliefs: OnceCell::new(),
            recent_beliefs: OnceCell::new(),
            previous: Previous::default(),
            planned: 0,
            remarks: Vec::new(),
            item: 0,
            restyled: Vec::new(),
        }
    }

    fn locate(&mut self, item: &Item) -> Located<Vec<Replacement>> {
        self.item = item.index;
        let new = with_lf(self.without_bom(&item.new));
        pasted::check(&new, self.ledger, self.head)?;
        match &item.address {
            Address::Text { old, all } => {
                let wanted = if *all { Wanted::All } else { Wanted::One };
                self.by_text(&with_lf(self.without_bom(old)), &new, wanted)
            }
            Address::Lines(start, end) => self.replace_lines(start, end.as_deref(), &new),
            Address::After(line) => self.insert_after(line, &new),
            Address::Hunk { old, place } => self.by_hunk(self.without_bom(old), &new, place),
        }
    }

    /// Text from a file may start with that file's byte order mark, which is no part of it.
    fn without_bom<'t>(&self, text: &'t str) -> &'t str {
        match text.strip_prefix(stand_in::BOM) {
            Some(rest) if !self.head.body().contains(stand_in::BOM) => rest,
            _ => text,
        }
    }
}

impl Visit<'_> {
    /// Plans a batch against the head, which must be text.
    pub fn plan(&mut self, items: &[Item], rules: Rules, budget: &mut Budget) -> Result<Plan, Box<Refusal>> {
        self.try_plan(items, rules).map_err(|faults| self.refuse_all(faults, budget))
    }

    /// The plan, or the fault of each item that has one.
    pub(crate) fn try_plan(&self, items: &[Item], rules: Rules) -> Result<Plan, Vec<Fault>> {
        let head = self.history.head();
        if !head.round_trips() {
            return Err(vec![*Cause::Irreproducible(head.encoding().name()).showing([])]);
        }
        let mut locator = Locator::new(self.history, self.ledger, self.reader, rules);
        let (mut replacements, mut faults) = (Vec::new(), Vec::new());
        for item in items {
            if faults.len() == MAX_FAULTS {
                faults.push(*Cause::NotChecked.showing([]).in_item(item.index));
                break;
            }
            match locator.locate(item) {
                Ok(found) => replacements.extend(found.into_iter().map(|one| Replacement { item: item.index, ..one })),
                // A hunk is looked for below the one before it, and may fit just once there.
                Err(fault) if !faults.is_empty() && matches!(fault.cause, Cause::Ambiguous { in_patch: true, .. }) => {}
                Err(fault) => faults.push(*fault.in_item(item.index)),
            }
        }
        match restyled::settle(locator.restyled, self.history.language()) {
            Ok(settled) => replacements.extend(settled),
            Err(fault) => faults.push(*fault),
        }
        match self.splice(replacements).and_then(|plan| self.without_stand_ins(plan, items)) {
            Ok(plan) if faults.is_empty() => return Ok(Plan { remarks: locator.remarks, ..plan }),
            Ok(_) => {}
            Err(mut fault) => {
                if let Cause::Unencodable(_, c) = fault.cause {
                    fault.item = items.iter().find(|item| item.new.contains(c)).map(|item| item.index);
                }
                faults.push(*fault);
            }
        }
        Err(faults)
    }
}
