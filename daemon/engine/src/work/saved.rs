//! The stored form of work.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Work;
use super::weave::Weave;
use crate::{Encoding, Text, Version};

/// A [`Work`] without its head, as it is stored.
#[derive(Serialize, Deserialize)]
pub struct SavedWork {
    weave: Weave,
    base: Option<[u8; 32]>,
    /// The state before the file was emptied or removed, which may have been on the way to writing it.
    earlier: Option<Box<SavedState>>,
}

#[derive(Serialize, Deserialize)]
struct SavedState {
    bytes: Vec<u8>,
    encoding: String,
    weave: Weave,
}

impl SavedState {
    fn of((text, weave): &(Arc<Text>, Weave)) -> Option<Self> {
        Some(Self { bytes: text.bytes()?.into(), encoding: text.encoding().name().to_owned(), weave: weave.clone() })
    }

    fn restore(self) -> Option<(Arc<Text>, Weave)> {
        let version = Version::of(&self.bytes);
        let text = Text::decode(self.bytes, version, Encoding::named(&self.encoding)?).ok()?;
        self.weave.fits(&text).then(|| (Arc::new(text), self.weave))
    }
}

impl Work {
    pub(crate) fn restore(saved: SavedWork, head: Arc<Text>) -> Option<Self> {
        let SavedWork { weave, base, earlier } = saved;
        let earlier = earlier.and_then(|state| state.restore()).map(Box::new);
        weave.fits(&head).then(|| Self { weave, base: base.map(Version), earlier, ..Self::new(head) })
    }

    /// Its stored form.
    pub fn save(&self) -> SavedWork {
        let earlier = self.earlier.as_deref().filter(|_| self.head.is_empty()).and_then(SavedState::of);
        SavedWork {
            weave: self.weave.clone(),
            base: self.base.map(|version| version.0),
            earlier: earlier.map(Box::new),
        }
    }
}
