//! Replies display as the text that a model is given, which `readledger-wording` owns.

use std::fmt::{self, Display, Formatter};

use readledger_proto::refusal;
use readledger_wording::Outcome;
#[cfg(feature = "tools")]
pub(crate) use readledger_wording::escape::OneLine;

use crate::{Refusal, Reply};

impl<T: Outcome> Display for Reply<T> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Ok(done) => readledger_wording::reply(f, &self.notices, Ok(done)),
            Err(refusal) => readledger_wording::reply::<T>(f, &self.notices, Err(&as_sent(refusal))),
        }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        readledger_wording::reply::<()>(f, &[], Err(&as_sent(self)))
    }
}

fn as_sent(refusal: &Refusal) -> refusal::Refusal {
    refusal::Refusal::new(refusal.code.clone(), refusal.message.clone(), refusal.item, refusal.excerpts.clone())
}
