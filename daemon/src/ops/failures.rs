//! One refusal for everything in a batch that cannot be done.

use readledger_engine::{self as engine, Cause, Span};
use readledger_proto::FilePath;
use readledger_proto::refusal::Refusal;
use readledger_proto::reply::Excerpt;
use readledger_wording::batch::{self, Failure};

use super::wire;

#[derive(Clone, Default)]
pub struct Failures {
    failures: Vec<Failure>,
    excerpts: Vec<Excerpt>,
}

impl Failures {
    /// Adds a refusal of a path or a whole file, for each of the items that it stops.
    pub fn add(&mut self, refusal: &Refusal, items: &[usize]) {
        let failure = |item| Failure { item, code: refusal.code.clone(), message: refusal.message.clone() };
        if items.is_empty() {
            self.failures.push(failure(None));
        }
        self.failures.extend(items.iter().map(|&item| failure(Some(item))));
    }

    /// Adds what the engine refused in one file.
    pub fn add_in(&mut self, path: &FilePath, refusal: &engine::Refusal) {
        let failure = |cause: &Cause, item, must_read: Option<Span>| {
            let message = format!("{path}: {}", cause.message(must_read.map(Span::range)));
            Failure { item, code: cause.class().code(), message }
        };
        self.failures.push(failure(&refusal.cause, refusal.item, refusal.must_read));
        self.failures.extend(refusal.others.iter().map(|other| failure(&other.cause, other.item, other.must_read)));
        if !refusal.excerpt.lines.is_empty() || !refusal.excerpt.cuts.is_empty() {
            self.excerpts.push(wire::excerpt(path, &refusal.excerpt));
        }
    }

    /// The items at fault, or none if some failure is of no item in particular.
    pub fn items(&self) -> Vec<usize> {
        self.failures.iter().map(|failure| failure.item).collect::<Option<_>>().unwrap_or_default()
    }

    /// The refusal, if anything failed. It has the code of the first item at fault, and calls items by `noun`.
    pub fn into_refusal(mut self, noun: Option<&str>) -> Option<Box<Refusal>> {
        self.failures.sort_by_key(|failure| failure.item.unwrap_or(usize::MAX));
        let first = self.failures.first()?;
        let (message, item) = (batch::message(noun, &self.failures), first.item.map(|item| item as u32));
        Some(Box::new(Refusal::new(first.code.clone(), message, item, self.excerpts)))
    }
}
