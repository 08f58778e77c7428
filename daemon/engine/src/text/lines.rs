//! Lines with their endings set aside, so that all matching and diffing sees LF only.

use std::borrow::Cow;
use std::ops::Range;

use crate::Span;

/// How a line ends on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Ending {
    Lf,
    CrLf,
    /// Only in a file that has no LF at all. Elsewhere a lone CR is part of its line.
    Cr,
}

impl Ending {
    pub(crate) const fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::CrLf => "\r\n",
            Self::Cr => "\r",
        }
    }
}

#[derive(Clone, Debug)]
enum Endings {
    All(Ending),
    Each(Vec<Ending>),
}

/// A sequence of whole lines.
#[derive(Clone, Debug)]
pub struct Lines {
    /// Every line, the last included, followed by LF.
    body: String,
    /// Where each line starts in `body`, and then its length.
    starts: Vec<u32>,
    endings: Endings,
}

impl Default for Lines {
    fn default() -> Self {
        Self::from_body(String::new())
    }
}

impl Lines {
    /// Takes LF-separated text as it is, and ends its last line if need be.
    pub(crate) fn from_body(mut body: String) -> Self {
        if !body.is_empty() && !body.ends_with('\n') {
            body.reserve_exact(1);
            body.push('\n');
        }
        let mut starts = Vec::with_capacity(memchr::memchr_iter(b'\n', body.as_bytes()).count() + 1);
        starts.push(0);
        starts.extend(memchr::memchr_iter(b'\n', body.as_bytes()).map(|at| at as u32 + 1));
        Self { body, starts, endings: Endings::All(Ending::Lf) }
    }

    /// Splits text as it stands in a file, and says whether its last line is ended.
    pub(crate) fn split(text: String) -> (Self, bool) {
        let holds = |byte| memchr::memchr(byte, text.as_bytes()).is_some();
        let ended = text.is_empty() || text.ends_with('\n');
        if !holds(b'\r') {
            return (Self::from_body(text), ended);
        }
        if !holds(b'\n') {
            let lines = Self { endings: Endings::All(Ending::Cr), ..Self::from_body(text.replace('\r', "\n")) };
            return (lines, text.ends_with('\r'));
        }
        let (mut builder, mut ending) = (Builder::with_capacity(text.len(), 0), Ending::Lf);
        for line in text.split_inclusive('\n') {
            let bare;
            (bare, ending) = match (line.strip_suffix("\r\n"), line.strip_suffix('\n')) {
                (Some(bare), _) => (bare, Ending::CrLf),
                (_, Some(bare)) => (bare, Ending::Lf),
                _ => (line, ending),
            };
            builder.push(bare, ending);
        }
        (builder.finish(), ended)
    }

    /// The reverse of [`Lines::split`].
    pub(crate) fn joined(&self, final_newline: bool) -> Cow<'_, str> {
        let cut = if final_newline || self.is_empty() { 0 } else { self.ending(self.len() - 1).as_str().len() };
        if self.is_all_lf() {
            return Cow::Borrowed(&self.body[..self.body.len() - cut]);
        }
        let mut text = String::with_capacity(self.body.len() + self.len());
        for (n, line) in self.iter().enumerate() {
            text.push_str(line);
            text.push_str(self.ending(n).as_str());
        }
        text.truncate(text.len() - cut);
        Cow::Owned(text)
    }

    pub(crate) fn is_all_lf(&self) -> bool {
        matches!(self.endings, Endings::All(Ending::Lf))
    }

    /// The ending that all of them have, if they have the same.
    pub(crate) fn only_ending(&self) -> Option<Ending> {
        if let Endings::All(ending) = self.endings { Some(ending) } else { None }
    }

    pub(crate) fn with_ending(&self, ending: Ending) -> Self {
        Self { endings: Endings::All(ending), ..self.clone() }
    }

    /// How many lines there are.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.body.is_empty()
    }

    /// All of them.
    pub fn span(&self) -> Span {
        Span::new(0, self.len())
    }

    /// Every line, each followed by LF.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// One line, without its ending.
    pub fn line(&self, line: usize) -> &str {
        &self.body[self.offset(line)..self.offset(line + 1) - 1]
    }

    /// Each line, without its ending.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|line| self.line(line))
    }

    /// False if one of the first words of `quote` stands nowhere, which rules out a loose match far more quickly than
    /// looking for one.
    pub(crate) fn has_words_of(&self, quote: &str) -> bool {
        let words = quote.as_bytes().split(|&byte| !super::is_word(byte)).filter(|word| !word.is_empty());
        words.take(48).all(|word| memchr::memmem::find(self.body.as_bytes(), word).is_some())
    }

    pub(crate) fn offset(&self, line: usize) -> usize {
        self.starts[line] as usize
    }

    pub(crate) fn bytes_of(&self, span: Span) -> Range<usize> {
        self.offset(span.start)..self.offset(span.end)
    }

    pub(crate) fn slice(&self, span: Span) -> &str {
        &self.body[self.bytes_of(span)]
    }

    /// The line that holds an offset of the body. The body's end is the line after the last.
    pub(crate) fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start as usize <= offset) - 1
    }

    /// The lines that hold some bytes of the body.
    pub(crate) fn span_of(&self, bytes: &Range<usize>) -> Span {
        let last = self.line_at(bytes.end.saturating_sub(1).max(bytes.start));
        Span::new(self.line_at(bytes.start), last + 1).clamp_to(self.span())
    }

    /// The ending of a line, or of the last line for a place past it.
    pub(crate) fn ending(&self, line: usize) -> Ending {
        match &self.endings {
            Endings::All(ending) => *ending,
            Endings::Each(endings) => endings[line.min(endings.len() - 1)],
        }
    }

    pub(crate) fn assemble(pieces: &[(&Self, Span)]) -> Self {
        let bytes = pieces.iter().map(|(source, span)| source.bytes_of(*span).len()).sum();
        let mut builder = Builder::with_capacity(bytes, pieces.iter().map(|(_, span)| span.len()).sum());
        pieces.iter().for_each(|(source, span)| builder.copy(source, *span));
        builder.finish()
    }

    /// Roughly the memory that they take.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + self.body.capacity() + 4 * self.starts.capacity()
    }
}

/// Makes [`Lines`] from new lines and pieces of others.
pub(crate) struct Builder {
    body: String,
    starts: Vec<u32>,
    endings: Vec<Ending>,
}

impl Builder {
    pub fn with_capacity(bytes: usize, lines: usize) -> Self {
        let mut starts = Vec::with_capacity(lines + 1);
        starts.push(0);
        Self { body: String::with_capacity(bytes), starts, endings: Vec::with_capacity(lines) }
    }

    pub fn len(&self) -> usize {
        self.endings.len()
    }

    pub fn push(&mut self, line: &str, ending: Ending) {
        self.body.push_str(line);
        self.body.push('\n');
        self.starts.push(self.body.len() as u32);
        self.endings.push(ending);
    }

    pub fn copy(&mut self, source: &Lines, span: Span) {
        let shift = (self.body.len() as u32).wrapping_sub(source.starts[span.start]);
        self.body.push_str(source.slice(span));
        self.starts.extend(source.starts[span.start + 1..span.end + 1].iter().map(|start| start.wrapping_add(shift)));
        match &source.endings {
            Endings::All(ending) => self.endings.resize(self.endings.len() + span.len(), *ending),
            Endings::Each(endings) => self.endings.extend(&endings[span.range()]),
        }
    }

    pub fn finish(self) -> Lines {
        let first = self.endings.first().copied().unwrap_or(Ending::Lf);
        // Counting, unlike stopping at the first difference, is vectorised.
        let uniform = self.endings.iter().filter(|&&ending| ending != first).count() == 0;
        let endings = if uniform { Endings::All(first) } else { Endings::Each(self.endings) };
        Lines { body: self.body, starts: self.starts, endings }
    }
}
