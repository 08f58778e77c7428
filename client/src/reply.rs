//! What a tool call comes back with. Their text is in `render`.

use crate::notice::Notice;
use crate::{Code, Excerpt};

/// The answer to a tool call. It displays as the text for the model, and the ledger counts all of that as shown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply<T> {
    /// What changed under the agent since its last reply.
    pub notices: Vec<Notice>,
    /// What came of the call.
    pub outcome: Result<T, Refusal>,
}

/// Why nothing was done, with what the agent needs to try again. It displays as the text for the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Refusal {
    /// The kind of cause.
    pub code: Code,
    /// The cause and the next step, on one line.
    pub message: String,
    /// The batch item at fault, from 0. The message counts from 1.
    pub item: Option<u32>,
    /// Current text, with ids that can be used at once.
    pub excerpts: Vec<Excerpt>,
}

impl std::error::Error for Refusal {}

#[doc(hidden)]
impl From<readledger_proto::refusal::Refusal> for Refusal {
    fn from(wire: readledger_proto::refusal::Refusal) -> Self {
        Self { code: wire.code, message: wire.message, item: wire.item, excerpts: wire.excerpts }
    }
}

/// An object with `ok`, `notices`, and either `result` or `refusal`.
#[cfg(feature = "serde")]
impl<T: serde::Serialize> serde::Serialize for Reply<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("ok", &self.outcome.is_ok())?;
        map.serialize_entry("notices", &self.notices)?;
        match &self.outcome {
            Ok(result) => map.serialize_entry("result", result)?,
            Err(refusal) => map.serialize_entry("refusal", refusal)?,
        }
        map.end()
    }
}
