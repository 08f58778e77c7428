//! What a history knows of its versions' syntax.

use std::sync::Arc;

use super::History;
use crate::syntax::{Definitions, Syntax};
use crate::{Span, Text};

impl History {
    /// The tokens and definitions of one of its versions.
    pub(crate) fn syntax(&self, text: &Text) -> Arc<Syntax> {
        self.parser.syntax(text)
    }

    /// The definitions of the present version, if they are known or `allowance` covers the bytes to parse.
    pub(crate) fn cheap_definitions(&mut self, allowance: &mut usize) -> Option<Arc<Definitions>> {
        self.may_have_outline().then(|| self.parser.cheap_definitions(&self.head, allowance))?
    }

    /// The definitions, such as `Box.area`, that some lines of the present version stand in.
    pub fn definitions_at(&self, spans: &[Span]) -> Vec<String> {
        if !self.language.has_definitions() || !self.language.reads(&self.head) {
            return Vec::new();
        }
        self.syntax(&self.head).definitions.around(spans)
    }
}
