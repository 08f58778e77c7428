//! The tokens and definitions of a file's versions, each worked out once.

use std::cell::RefCell;
use std::sync::Arc;

use crate::align::{Alignment, align_with};
use crate::syntax::{Definitions, Syntax};
use crate::{Language, Text, Version};

/// Following an edit takes the versions on both sides of a change, and an agent can be a few changes behind.
const MAX_VERSIONS: usize = 6;
/// Beyond the two that were used last, versions are dropped once all take more than this.
const MAX_BYTES: usize = 8 << 20;

/// Reads the versions of one file.
#[derive(Debug)]
pub(crate) struct Parser {
    pub language: Language,
    /// The last used at the end.
    versions: RefCell<Vec<(Version, Arc<Syntax>)>>,
    /// The last version that was parsed only for its names. Its tokens would take many times the room of its text.
    named: Option<(Version, Arc<Definitions>)>,
    /// One outside write is looked at from several sides, by the work and by each reader.
    last_alignment: RefCell<Option<([Version; 2], Alignment)>>,
}

impl Parser {
    pub fn new(language: Language) -> Self {
        Self { language, versions: RefCell::default(), named: None, last_alignment: RefCell::default() }
    }

    pub fn syntax(&self, text: &Text) -> Arc<Syntax> {
        let mut versions = self.versions.borrow_mut();
        let syntax = match versions.iter().position(|&(version, _)| version == text.version()) {
            Some(index) => versions.remove(index).1,
            None => Arc::new(Syntax::of(text, self.language)),
        };
        versions.push((text.version(), syntax.clone()));
        drop(versions);
        self.trim(2);
        syntax
    }

    /// Whether its grammar, if it has one, finds no fault with a version.
    pub fn parses(&self, text: &Text) -> bool {
        !self.language.has_grammar() || self.syntax(text).parses()
    }

    pub fn align(&self, old: &Text, new: &Text) -> Alignment {
        let (versions, mut last) = ([old.version(), new.version()], self.last_alignment.borrow_mut());
        let alignment = last.take().filter(|(of, _)| *of == versions).map(|(_, alignment)| alignment);
        let align = || align_with(old, new, self.language, || [self.syntax(old), self.syntax(new)]);
        last.insert((versions, alignment.unwrap_or_else(align))).1.clone()
    }

    /// A version's definitions, if they are known or `allowance` covers the bytes to parse.
    pub fn cheap_definitions(&mut self, text: &Text, allowance: &mut usize) -> Option<Arc<Definitions>> {
        if self.definitions(text.version()).is_none() {
            *allowance = allowance.checked_sub(text.body().len())?;
            self.named = Some((text.version(), Syntax::of(text, self.language).definitions));
        }
        self.definitions(text.version())
    }

    fn definitions(&self, of: Version) -> Option<Arc<Definitions>> {
        let versions = self.versions.borrow();
        let parsed = versions.iter().map(|(version, syntax)| (version, &syntax.definitions));
        let mut known = parsed.chain(self.named.iter().map(|(version, definitions)| (version, definitions)));
        known.find(|(version, _)| **version == of).map(|(_, definitions)| definitions.clone())
    }

    pub fn weight(&self) -> usize {
        let named = self.named.as_ref().map_or(0, |(_, definitions)| definitions.weight());
        named + self.versions.borrow().iter().map(|(_, syntax)| syntax.weight()).sum::<usize>()
    }

    /// Keeps no more than is worth its memory between requests.
    pub fn tidy(&mut self) {
        self.trim(0);
        self.last_alignment.take();
    }

    fn trim(&self, spared: usize) {
        let count = || self.versions.borrow().len();
        while count() > MAX_VERSIONS || (count() > spared && self.weight() > MAX_BYTES) {
            self.versions.borrow_mut().remove(0);
        }
    }
}
