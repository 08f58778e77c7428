//! The tokens and definitions of a file's versions, each worked out once.

use std::cell::RefCell;
use std::sync::Arc;

use super::History;
use crate::syntax::Syntax;
use crate::{Span, Text, Version};

/// Following an edit takes the versions on both sides of a change, and an agent can be a few changes behind.
const MAX_VERSIONS: usize = 6;
/// Beyond the two that were used last, versions are dropped once all take more than this.
const MAX_BYTES: usize = 8 << 20;

/// The versions that were parsed, the last used at the end.
#[derive(Debug, Default)]
pub(super) struct Parses(RefCell<Vec<(Version, Arc<Syntax>)>>);

impl Parses {
    pub fn weight(&self) -> usize {
        self.0.borrow().iter().map(|(_, syntax)| syntax.weight()).sum()
    }

    fn trim(&self, spared: usize) {
        while self.0.borrow().len() > MAX_VERSIONS || (self.0.borrow().len() > spared && self.weight() > MAX_BYTES) {
            self.0.borrow_mut().remove(0);
        }
    }

    /// Keeps no more than is worth its memory between requests.
    pub fn tidy(&mut self) {
        self.trim(0);
    }
}

impl History {
    /// The tokens and definitions of one of its versions.
    pub(crate) fn syntax(&self, text: &Text) -> Arc<Syntax> {
        let mut parses = self.parses.0.borrow_mut();
        let syntax = match parses.iter().position(|&(version, _)| version == text.version()) {
            Some(index) => parses.remove(index).1,
            None => Arc::new(Syntax::of(text, self.language)),
        };
        parses.push((text.version(), syntax.clone()));
        drop(parses);
        self.parses.trim(2);
        syntax
    }

    /// The same, only if that takes no parsing.
    pub(crate) fn known_syntax(&self, text: &Text) -> Option<Arc<Syntax>> {
        let parses = self.parses.0.borrow();
        parses.iter().find(|(version, _)| *version == text.version()).map(|(_, syntax)| syntax.clone())
    }

    /// The definitions, such as `Box.area`, that some lines of the present version stand in.
    pub fn definitions_at(&self, spans: &[Span]) -> Vec<String> {
        if !self.language.has_definitions() || !self.language.reads(&self.head) {
            return Vec::new();
        }
        self.syntax(&self.head).definitions.around(spans)
    }
}
