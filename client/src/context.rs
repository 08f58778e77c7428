//! What a harness reports of its model's context.

use std::collections::HashMap;
use std::path::Path;

use readledger_proto::request as wire;
use readledger_wording::parse;

use crate::FilePath;

/// Text that has left an agent's context.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Forget(pub(crate) wire::Forget);

impl Forget {
    /// All of it.
    pub fn all() -> Self {
        Self(wire::Forget::All)
    }

    /// All of it, and all that its sub-agents hold.
    pub fn conversation() -> Self {
        Self(wire::Forget::Conversation)
    }

    /// What it held of these files and folders.
    pub fn paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self(wire::Forget::Paths(paths.into_iter().map(FilePath::from).collect()))
    }

    /// What the calls with these [ids](crate::Agent::with_call) showed.
    pub fn calls(ids: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(wire::Forget::Calls(ids.into_iter().map(Into::into).collect()))
    }

    /// The calls whose results a compaction dropped or cut. Each result is a call id and its text.
    ///
    /// ```
    /// use readledger_client::Forget;
    ///
    /// let before = [("a", "1:c5|"), ("b", "7:14|}\n8:c5|"), ("c", "3:14|}")];
    /// let after = [("b", "7:14|}\n[cut]"), ("c", "3:14|}")];
    /// assert_eq!(Forget::compacted(before, after), Forget::calls(["a", "b"]));
    /// ```
    pub fn compacted(
        before: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
        after: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Self {
        let after: Vec<_> = after.into_iter().collect();
        let kept: HashMap<&str, &str> = after.iter().map(|(call, text)| (call.as_ref(), text.as_ref())).collect();
        let survives = |call: &str, text: &str| kept.get(call).is_some_and(|now| now.contains(text));
        let lost = before.into_iter().filter(|(call, text)| !survives(call.as_ref(), text.as_ref()));
        Self::calls(lost.map(|(call, _)| call.as_ref().to_owned()))
    }
}

/// Lines of a file that the harness's own tool showed to the model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Shown(pub(crate) wire::Observe);

impl Shown {
    /// Whole lines, without numbers or ids.
    pub fn new(path: impl AsRef<Path>, text: impl Into<String>) -> Self {
        Self(wire::Observe { path: path.into(), start: None, text: text.into() })
    }

    /// The number of the first line, from 1. Without it, the text must stand at just one place in the file.
    pub fn start(self, start: impl Into<Option<u32>>) -> Self {
        Self(wire::Observe { start: start.into(), ..self.0 })
    }
}

/// What a resumed conversation holds, for [`Agent::restore`](crate::Agent::restore).
///
/// ```
/// use readledger_client::{Shown, Transcript};
///
/// let parsed = Transcript::new().result("call-1", "src/a.rs (9 lines)\n1:92|fn main() {\n2:c5|");
/// let given = Transcript::new().shown("call-1", Shown::new("src/a.rs", "fn main() {\n\n").start(1));
/// assert_eq!(parsed, given);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Transcript(pub(crate) wire::Restore);

impl Default for Transcript {
    fn default() -> Self {
        Self::new()
    }
}

impl Transcript {
    /// One that showed nothing.
    pub fn new() -> Self {
        Self(wire::Restore { shown: Vec::new() })
    }

    /// Adds the lines in the text of a [`Reply`](crate::Reply). The id of the call is empty if it had none.
    pub fn result(self, call: &str, text: &str) -> Self {
        let blocks = parse::blocks(text).into_iter().map(|block| Shown::new(block.path, block.text).start(block.start));
        blocks.fold(self, |transcript, shown| transcript.shown(call, shown))
    }

    /// Adds lines that the harness's own tool showed. The id of the call is empty if it had none.
    pub fn shown(mut self, call: &str, shown: Shown) -> Self {
        self.0.shown.push(((!call.is_empty()).then(|| call.to_owned()), shown.0));
        self
    }
}
