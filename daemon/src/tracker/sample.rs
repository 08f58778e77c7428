//! What is at a path, be it text or not, without a history being kept of it.

use std::path::Path;
use std::sync::Arc;

use readledger_engine::{Encoding, Text, Version};

use super::daemon::Daemon;
use crate::disk::{LoadError, is_executable};
use crate::git::{Committed, GitError, Head};
use crate::host::Kind;
use crate::state::{Checkout, Made, Shape};

/// What is at a path, on the disk or in a commit.
pub struct Sample {
    pub made: Made,
    /// A placeholder, unless it is a text file.
    pub text: Arc<Text>,
    /// A process is at work on it.
    pub(super) is_unfinished: bool,
}

impl Sample {
    fn bare(shape: Shape, bytes: Option<Arc<[u8]>>) -> Self {
        let text = Arc::new(Text::placeholder(if shape == Shape::Absent { Version::ABSENT } else { Version::OPAQUE }));
        Self { made: Made { shape, by: None, bytes }, text, is_unfinished: false }
    }
}

impl Daemon {
    /// What is on the disk, unless that is too large or cannot be read.
    pub fn sample(&self, path: &Path) -> Option<Sample> {
        match self.disk.kind(path) {
            Some(Kind::Symlink) => Some(Sample::bare(Shape::Link { target: self.disk.read_link(path)? }, None)),
            Some(Kind::File) => match self.disk.load(path, self.config.max_file_bytes as u64) {
                Ok(opened) => {
                    let is_unfinished = self.is_recent(opened.stamp().changed_at()) && opened.has_writer();
                    Some(Sample { is_unfinished, ..self.sample_of(is_executable(opened.mode()), opened.into_bytes()) })
                }
                Err(LoadError::Missing) => Some(Sample::bare(Shape::Absent, None)),
                Err(_) => None,
            },
            _ => Some(Sample::bare(Shape::Absent, None)),
        }
    }

    /// What the commit at a place of HEAD holds at some absolute paths.
    pub fn samples_at(&self, checkout: &Checkout, head: &Head, paths: &[&Path]) -> Result<Vec<Sample>, GitError> {
        let names: Vec<&Path> = paths.iter().map(|path| checkout.relative(path)).collect();
        let found = match &head.commit {
            Some(commit) => checkout.repository.files(commit, &names, self.config.max_file_bytes)?,
            None => vec![Committed::Absent; paths.len()],
        };
        let sample = |committed| match committed {
            Committed::Absent | Committed::NotAFile => Sample::bare(Shape::Absent, None),
            Committed::Link(target) => Sample::bare(Shape::Link { target }, None),
            Committed::TooLarge => Sample::bare(Shape::Binary { executable: false, version: Version::OPAQUE.0 }, None),
            Committed::File { bytes, executable } => self.sample_of(executable, bytes),
        };
        Ok(found.into_iter().map(sample).collect())
    }

    fn sample_of(&self, executable: bool, bytes: Vec<u8>) -> Sample {
        let version = Version::of(&bytes);
        match self.files.version(version, || Text::decode(bytes.clone(), version, Encoding::Utf8)) {
            Ok(text) => Sample {
                made: Made { shape: Shape::Text { executable }, by: None, bytes: None },
                text,
                is_unfinished: false,
            },
            Err(_) => Sample::bare(Shape::Binary { executable, version: version.0 }, Some(bytes.into())),
        }
    }
}
