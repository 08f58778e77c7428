//! A version of a file: its lines, and all it takes to write its exact bytes again.

mod encoding;
mod lines;
mod saved;
mod splice;
mod witness;

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub use encoding::{Binary, Encoding};
pub use lines::Lines;
pub(crate) use lines::{Builder, Ending};
pub use saved::Fetch;
pub(crate) use saved::SavedText;
pub(crate) use splice::spliced;
pub use witness::Witness;
use witness::witnesses;

/// The name of a file's bytes: their blake3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Version(pub [u8; 32]);

impl Version {
    /// Stands for "there is no such file".
    pub const ABSENT: Self = Self([0; 32]);
    /// Stands for anything at the path that is not readable text.
    pub const OPAQUE: Self = Self([1; 32]);

    /// Hashes a file's bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(*blake3::hash(bytes).as_bytes())
    }

    /// Whether it names text at all.
    pub fn is_text(self) -> bool {
        self != Self::ABSENT && self != Self::OPAQUE
    }
}

/// What a file's bytes hold besides its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Form {
    pub encoding: Encoding,
    pub final_newline: bool,
}

/// One version of a file.
#[derive(Clone, Debug)]
pub struct Text {
    lines: Lines,
    form: Form,
    version: Version,
    irreproducible: Option<Vec<u8>>,
    tags: OnceLock<Arc<[u8]>>,
    witnesses: OnceLock<Vec<Witness>>,
}

impl Deref for Text {
    type Target = Lines;

    fn deref(&self) -> &Lines {
        &self.lines
    }
}

impl Text {
    /// Decodes a file's bytes, which `version` must name. `earlier` is the encoding that the file last had.
    pub fn decode(bytes: Vec<u8>, version: Version, earlier: Encoding) -> Result<Self, Binary> {
        let decoded = encoding::decode(bytes, earlier)?;
        let (lines, final_newline) = Lines::split(decoded.text);
        let form = Form { encoding: decoded.encoding, final_newline };
        Ok(Self { irreproducible: decoded.irreproducible, ..Self::known(lines, form, version) })
    }

    /// The stand-in, without lines, for [`Version::ABSENT`] or [`Version::OPAQUE`].
    pub fn placeholder(version: Version) -> Self {
        Self::known(Lines::default(), Form { encoding: Encoding::Utf8, final_newline: true }, version)
    }

    /// A new version, or a character that its encoding cannot hold.
    pub(crate) fn compose(lines: Lines, form: Form) -> Result<Self, char> {
        let version = Version::of(&form.encoding.encode(lines.joined(form.final_newline))?);
        Ok(Self::known(lines, form, version))
    }

    pub(crate) fn known(lines: Lines, form: Form, version: Version) -> Self {
        Self { lines, form, version, irreproducible: None, tags: OnceLock::new(), witnesses: OnceLock::new() }
    }

    /// The name of its bytes.
    pub fn version(&self) -> Version {
        self.version
    }

    /// How it is stored.
    pub fn encoding(&self) -> Encoding {
        self.form.encoding
    }

    pub(crate) fn form(&self) -> Form {
        self.form
    }

    /// Whether its text encodes back to its bytes, without which no part of it can be edited.
    pub fn round_trips(&self) -> bool {
        self.irreproducible.is_none()
    }

    /// Whether these are its bytes. For most files that is a comparison, which is quicker than a hash.
    pub fn has_bytes(&self, bytes: &[u8]) -> bool {
        if self.form.encoding == Encoding::Utf8 && self.lines.is_all_lf() {
            self.bytes().is_some_and(|own| own == bytes)
        } else {
            Version::of(bytes) == self.version
        }
    }

    /// Its exact bytes, unless it is a placeholder.
    pub fn bytes(&self) -> Option<Cow<'_, [u8]>> {
        match &self.irreproducible {
            _ if !self.version.is_text() => None,
            Some(bytes) => Some(Cow::Borrowed(bytes)),
            None => self.form.encoding.encode(self.lines.joined(self.form.final_newline)).ok(),
        }
    }

    /// The tag of every line, shared by all agents that were shown the whole file.
    pub(crate) fn tags(&self) -> &Arc<[u8]> {
        self.tags.get_or_init(|| self.lines.iter().map(line_tag).collect())
    }

    pub(crate) fn witnesses(&self) -> &[Witness] {
        self.witnesses.get_or_init(|| witnesses(&self.lines))
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let witnesses = self.witnesses.get().map_or(0, |all| size_of_val(all.as_slice()));
        size_of::<Self>() + self.lines.weight() + witnesses + self.irreproducible.as_ref().map_or(0, Vec::len)
    }
}

/// Text from an agent, with LF for CRLF.
pub(crate) fn with_lf(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") { Cow::Owned(text.replace("\r\n", "\n")) } else { Cow::Borrowed(text) }
}

pub(crate) const BLANKS: [char; 2] = [' ', '\t'];

pub(crate) fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

pub(crate) fn depth(line: &str) -> usize {
    indentation(line).len()
}

pub(crate) fn is_blank(line: &str) -> bool {
    line.bytes().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// How many more round, square and curly brackets a text opens than it closes, strings and comments included.
pub(crate) fn open_brackets(text: &str) -> [isize; 3] {
    let count = |bracket| memchr::memchr_iter(bracket, text.as_bytes()).count() as isize;
    [b"()", b"[]", b"{}"].map(|&[opener, closer]| count(opener) - count(closer))
}

/// Whether a byte can be part of an identifier or a number. Everything outside ASCII counts.
pub(crate) const fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The two hex digits of a line id: FNV-1a-32 of the line, with its four bytes XORed.
pub(crate) fn line_tag(line: &str) -> u8 {
    let hash = line.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    hash.to_le_bytes().into_iter().fold(0, |tag, byte| tag ^ byte)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn decoded(bytes: &[u8]) -> Result<Text, Binary> {
        Text::decode(bytes.to_vec(), Version::of(bytes), Encoding::Utf8)
    }

    #[test]
    fn lines_are_the_same_however_a_file_was_saved() {
        let saved: [(&[u8], &str); 8] = [
            (b"se\xc3\xb1or\nb\n", "UTF-8"),
            (b"se\xc3\xb1or\r\nb", "UTF-8"),
            (b"se\xc3\xb1or\rb\r", "UTF-8"),
            (b"se\xc3\xb1or\nb\r\n", "UTF-8"),
            (b"\xef\xbb\xbfse\xc3\xb1or\nb\n", "UTF-8 with BOM"),
            (b"se\xf1or\nb\n", "windows-1252"),
            (b"\xff\xfes\0e\0\xf1\0o\0r\0\r\0\n\0b\0", "UTF-16LE"),
            (b"\xfe\xff\0s\0e\0\xf1\0o\0r\0\n\0b", "UTF-16BE"),
        ];
        for (bytes, name) in saved {
            let text = decoded(bytes).unwrap();
            assert_eq!((text.body(), text.encoding().name(), text.round_trips()), ("señor\nb\n", name, true));
            assert_eq!(Encoding::named(name), Some(text.encoding()));
        }
    }

    #[test]
    fn utf8_with_a_stray_byte_is_not_taken_for_a_legacy_encoding() {
        let text = decoded(b"caf\xc3\xa9 \xff\n").unwrap();
        assert_eq!((text.line(0), text.round_trips()), ("café \u{fffd}", false));
    }

    #[test]
    fn a_nul_means_binary() {
        assert!(decoded(b"a\0b").is_err());
        assert!(decoded(b"\xff\xfe\0\0a\0\0\0").is_err(), "UTF-32");
    }

    proptest! {
        #[test]
        fn any_text_gives_its_bytes_back(
            bytes in prop::collection::vec(prop::sample::select(b"a\r\n\xef\xbb\xbf\xff\xfe\xc3\xa9\0".to_vec()), 0..12)
        ) {
            if let Ok(text) = decoded(&bytes) {
                prop_assert_eq!(text.bytes().unwrap(), bytes);
            }
        }
    }
}
