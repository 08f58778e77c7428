//! The tokens and definitions of a file's versions, each worked out once.

use std::cell::RefCell;
use std::sync::Arc;

use super::History;
use crate::syntax::{Definitions, Syntax};
use crate::{Span, Text, Version};

/// Following an edit takes the versions on both sides of a change, and an agent can be a few changes behind.
const MAX_VERSIONS: usize = 6;
/// Beyond the two that were used last, versions are dropped once all take more than this.
const MAX_BYTES: usize = 8 << 20;

#[derive(Debug, Default)]
pub(super) struct Parses {
    /// The last used at the end.
    versions: RefCell<Vec<(Version, Arc<Syntax>)>>,
    /// The last version that was parsed only for its names. Its tokens would take many times the room of its text.
    named: Option<(Version, Arc<Definitions>)>,
}

impl Parses {
    pub fn weight(&self) -> usize {
        let named = self.named.as_ref().map_or(0, |(_, definitions)| definitions.weight());
        named + self.versions.borrow().iter().map(|(_, syntax)| syntax.weight()).sum::<usize>()
    }

    fn trim(&self, spared: usize) {
        let count = || self.versions.borrow().len();
        while count() > MAX_VERSIONS || (count() > spared && self.weight() > MAX_BYTES) {
            self.versions.borrow_mut().remove(0);
        }
    }

    fn definitions(&self, of: Version) -> Option<Arc<Definitions>> {
        let versions = self.versions.borrow();
        let parsed = versions.iter().map(|(version, syntax)| (version, &syntax.definitions));
        let mut known = parsed.chain(self.named.iter().map(|(version, definitions)| (version, definitions)));
        known.find(|(version, _)| **version == of).map(|(_, definitions)| definitions.clone())
    }

    /// Keeps no more than is worth its memory between requests.
    pub fn tidy(&mut self) {
        self.trim(0);
    }
}

impl History {
    /// The tokens and definitions of one of its versions.
    pub(crate) fn syntax(&self, text: &Text) -> Arc<Syntax> {
        let mut parses = self.parses.versions.borrow_mut();
        let syntax = match parses.iter().position(|&(version, _)| version == text.version()) {
            Some(index) => parses.remove(index).1,
            None => Arc::new(Syntax::of(text, self.language)),
        };
        parses.push((text.version(), syntax.clone()));
        drop(parses);
        self.parses.trim(2);
        syntax
    }

    /// The definitions of the present version, if they are known or `allowance` covers the bytes to parse.
    pub(crate) fn cheap_definitions(&mut self, allowance: &mut usize) -> Option<Arc<Definitions>> {
        let version = self.may_have_outline().then(|| self.head.version())?;
        if self.parses.definitions(version).is_none() {
            *allowance = allowance.checked_sub(self.head.body().len())?;
            self.parses.named = Some((version, Syntax::of(&self.head, self.language).definitions));
        }
        self.parses.definitions(version)
    }

    /// The definitions, such as `Box.area`, that some lines of the present version stand in.
    pub fn definitions_at(&self, spans: &[Span]) -> Vec<String> {
        if !self.language.has_definitions() || !self.language.reads(&self.head) {
            return Vec::new();
        }
        self.syntax(&self.head).definitions.around(spans)
    }
}
