//! What a dry run does to a ledger.
//!
//! Its refusal may go to the model, which needs it to count as shown, or only to a person. So it counts for the next
//! dry run alone. When that one passes because of it, the refusal was acted on, and counts for good: the call that a
//! person then approves will pass too.

use crate::{Budget, History, Ledger, Reader, Visit};

impl Ledger {
    /// Plans a dry run. `plan` may be called twice.
    pub fn dry_run<T, E>(
        &mut self,
        history: &mut History,
        reader: &Reader,
        budget: &mut Budget,
        mut plan: impl FnMut(&mut Visit, &mut Budget) -> Result<T, E>,
    ) -> Result<T, E> {
        let after_refusal = self.after_dry_refusal.take();
        let mut attempt = |mut copy: Self| {
            let mut room = *budget;
            let planned = plan(&mut Visit::begin(history, &mut copy, reader), &mut room);
            (planned, copy, room)
        };
        let (mut planned, mut copy, mut room) = attempt(self.clone());
        match after_refusal {
            Some(earlier) if planned.is_err() => {
                let earlier = Self { ids: self.ids.clone(), checked: self.checked, ..*earlier };
                (planned, copy, room) = attempt(earlier.clone());
                if planned.is_ok() {
                    *self = earlier;
                }
            }
            unused => self.after_dry_refusal = unused,
        }
        if planned.is_err() {
            // An id that was shown to anyone must never name another line.
            self.ids = std::mem::take(&mut copy.ids);
            self.after_dry_refusal = Some(Box::new(copy));
        }
        *budget = room;
        planned
    }
}
