//! A version as a stored record names it. It is part of the store's format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Encoding, Text, Version};

/// Gives a stored version, which last had this encoding.
pub type Fetch<'a> = dyn FnMut(Version, Encoding) -> Option<Arc<Text>> + 'a;

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedText {
    version: [u8; 32],
    encoding: String,
    lines: usize,
}

impl SavedText {
    /// Names a version, and adds it to those that must be stored.
    pub fn of(text: &Arc<Text>, texts: &mut Vec<Arc<Text>>) -> Self {
        texts.extend(text.version().is_text().then(|| text.clone()));
        Self { version: text.version().0, encoding: text.encoding().name().to_owned(), lines: text.len() }
    }

    pub fn load(self, fetch: &mut Fetch) -> Option<Arc<Text>> {
        match Version(self.version) {
            version if !version.is_text() => Some(Arc::new(Text::placeholder(version))),
            version => fetch(version, Encoding::named(&self.encoding)?).filter(|text| text.len() == self.lines),
        }
    }
}
