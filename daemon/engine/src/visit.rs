//! One request's dealings with one file.

use crate::ledger::{Seen, Standing};
use crate::{History, Ledger, LineId, Reader};

/// An agent at a file, for the length of one request. Reads, edits and notices are its methods.
pub struct Visit<'a> {
    pub(crate) history: &'a mut History,
    pub(crate) ledger: &'a mut Ledger,
    pub(crate) reader: &'a Reader,
    /// The ledger is a copy that will be thrown away, so no id may be issued from it.
    pub(crate) is_rehearsal: bool,
    pub(crate) lettered_id: Option<LineId>,
}

impl<'a> Visit<'a> {
    /// Brings the ledger up to the head of the history. The reply should then carry its [notice](Visit::notice).
    pub fn begin(history: &'a mut History, ledger: &'a mut Ledger, reader: &'a Reader) -> Self {
        let head = history.pin();
        ledger.view.note_visit(reader.now.call);
        ledger.catch_up(history, head);
        Self { history, ledger, reader, is_rehearsal: false, lettered_id: None }
    }

    /// The same for a dry run, on a copy of the ledger.
    pub fn rehearse(history: &'a mut History, copy: &'a mut Ledger, reader: &'a Reader) -> Self {
        Self { is_rehearsal: true, ..Self::begin(history, copy, reader) }
    }

    /// The first id that it has shown with letters after its hash.
    pub fn lettered_id(&self) -> Option<LineId> {
        self.lettered_id
    }

    pub(crate) fn seen_now(&self, standing: Standing) -> Seen {
        Seen { moment: self.reader.now, rev: self.history.rev(), standing, whole: true, labelled: true, moved: false }
    }
}
