//! Bytes to text and back, exactly or not at all.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{EncoderResult, UTF_16BE, UTF_16LE};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";
/// The detector is slow, and learns little after this many bytes.
const DETECTION_SAMPLE: usize = 64 << 10;

/// How a file's text is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8.
    Utf8,
    /// UTF-8 behind a byte order mark.
    Utf8Bom,
    /// Little-endian UTF-16 behind a byte order mark.
    Utf16Le,
    /// Big-endian UTF-16 behind a byte order mark.
    Utf16Be,
    /// An encoding that was guessed.
    Legacy(&'static encoding_rs::Encoding),
}

impl Serialize for Encoding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Encoding {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("an unknown encoding"))
    }
}

/// The bytes hold a NUL character.
#[derive(Debug, PartialEq, Eq)]
pub struct Binary;

pub(super) struct Decoded {
    pub text: String,
    pub encoding: Encoding,
    /// The original bytes, when encoding the text would not give them back.
    pub irreproducible: Option<Vec<u8>>,
}

impl Encoding {
    /// Its usual name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Utf8 => "UTF-8",
            Self::Utf8Bom => "UTF-8 with BOM",
            Self::Utf16Le => "UTF-16LE",
            Self::Utf16Be => "UTF-16BE",
            Self::Legacy(encoding) => encoding.name(),
        }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let unicode = [Self::Utf8, Self::Utf8Bom, Self::Utf16Le, Self::Utf16Be];
        let legacy = || encoding_rs::Encoding::for_label(name.as_bytes()).map(Self::Legacy);
        unicode.into_iter().find(|encoding| encoding.name() == name).or_else(legacy)
    }

    /// The bytes for `text`, or a character that this encoding cannot hold.
    pub(super) fn encode(self, text: Cow<'_, str>) -> Result<Cow<'_, [u8]>, char> {
        let wide = |unit: fn(u16) -> [u8; 2]| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(unit).collect();
        Ok(match self {
            Self::Utf8 => match text {
                Cow::Borrowed(text) => Cow::Borrowed(text.as_bytes()),
                Cow::Owned(text) => Cow::Owned(text.into_bytes()),
            },
            Self::Utf8Bom => Cow::Owned([UTF8_BOM, text.as_bytes()].concat()),
            Self::Utf16Le => Cow::Owned(wide(u16::to_le_bytes)),
            Self::Utf16Be => Cow::Owned(wide(u16::to_be_bytes)),
            Self::Legacy(encoding) => Cow::Owned(encode_legacy(encoding, &text)?),
        })
    }

    fn decode_lossy(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Utf8Bom => String::from_utf8_lossy(&bytes[UTF8_BOM.len()..]),
            Self::Utf16Le => UTF_16LE.decode_without_bom_handling(&bytes[2..]).0,
            Self::Utf16Be => UTF_16BE.decode_without_bom_handling(&bytes[2..]).0,
            Self::Legacy(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
        .into_owned()
    }

    fn reproduces(self, text: &str, bytes: &[u8]) -> bool {
        self.encode(Cow::Borrowed(text)).is_ok_and(|again| again == bytes)
    }
}

fn encode_legacy(encoding: &'static encoding_rs::Encoding, text: &str) -> Result<Vec<u8>, char> {
    let mut encoder = encoding.new_encoder();
    let room = encoder.max_buffer_length_from_utf8_without_replacement(text.len()).unwrap_or(4 * text.len());
    let mut bytes = Vec::with_capacity(room);
    if let (EncoderResult::Unmappable(c), _) =
        encoder.encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true)
    {
        return Err(c);
    }
    // Some encoders write a look-alike without complaint: Shift_JIS turns a yen sign into a backslash.
    let back = encoding.decode_without_bom_handling(&bytes).0;
    match text.chars().zip(back.chars()).find(|(wanted, got)| wanted != got) {
        Some((wanted, _)) => Err(wanted),
        None => Ok(bytes),
    }
}

/// `earlier` is what the file was last found to be. It wins over a fresh guess, which one edit could tip.
pub(super) fn decode(bytes: Vec<u8>, earlier: Encoding) -> Result<Decoded, Binary> {
    let marked = match bytes[..] {
        [0xff, 0xfe, ..] => Some(Encoding::Utf16Le),
        [0xfe, 0xff, ..] => Some(Encoding::Utf16Be),
        _ if memchr::memchr(0, &bytes).is_some() => return Err(Binary),
        _ => bytes.starts_with(UTF8_BOM).then_some(Encoding::Utf8Bom),
    };
    let (encoding, bytes) = match marked {
        Some(encoding) => (encoding, bytes),
        None => match String::from_utf8(bytes) {
            Ok(text) => return Ok(Decoded { text, encoding: Encoding::Utf8, irreproducible: None }),
            Err(error) => (guess(error.as_bytes(), earlier), error.into_bytes()),
        },
    };
    let text = encoding.decode_lossy(&bytes);
    if text.contains('\0') {
        return Err(Binary);
    }
    let irreproducible = (!encoding.reproduces(&text, &bytes)).then_some(bytes);
    Ok(Decoded { text, encoding, irreproducible })
}

fn guess(bytes: &[u8], earlier: Encoding) -> Encoding {
    if matches!(earlier, Encoding::Legacy(_)) && earlier.reproduces(&earlier.decode_lossy(bytes), bytes) {
        return earlier;
    }
    // UTF-8 with a stray byte would round-trip as windows-1252, and new text would then be written as mojibake.
    let (valid, invalid) = bytes.utf8_chunks().fold((0, 0), |(valid, invalid), chunk| {
        (valid + chunk.valid().chars().filter(|c| !c.is_ascii()).count(), invalid + chunk.invalid().len().min(1))
    });
    if valid >= invalid {
        return Encoding::Utf8;
    }
    let from = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0).saturating_sub(16);
    let sample = &bytes[from..bytes.len().min(from + DETECTION_SAMPLE)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, from + sample.len() == bytes.len());
    Encoding::Legacy(detector.guess(None, Utf8Detection::Deny))
}
