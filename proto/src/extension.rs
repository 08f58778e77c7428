//! Extensions: what a message has gained since its first release.
//!
//! A body holds the released fields only. Each added field that is not at its default follows in a trailer, under its
//! name (`Changed.loss`) and an ordinal that says which `Changed` of the message it belongs to. Sender and receiver
//! count by [walking](Walk) the message in the order of its bytes. A message without extensions has no trailer.

use std::collections::BTreeMap;

use bincode::{Decode, Encode, config};

/// Why a frame could not be made or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// The body is over [`MAX_BODY`].
    #[error("a message of {0} bytes is over the limit of {MAX_BODY}")]
    TooLarge(usize),
    /// The body is not the message that its kind names.
    #[error("malformed message: {0}")]
    Malformed(String),
    /// The receiver does not know this extension, and the message would mean something else without it.
    #[error("the option {0:?} is not supported")]
    Unsupported(String),
}

/// The largest body: a file of the largest default size, with room to spare.
pub const MAX_BODY: usize = 128 << 20;

/// Anything that can be a frame's body. It lets other crates name the bound without knowing bincode.
pub trait Body: Encode + Decode<()> + Walk {}

impl<T: Encode + Decode<()> + Walk> Body for T {}

/// Visits the extensible parts of a value. The macros that declare messages implement it.
pub trait Walk {
    /// Adds its extensions to a trailer.
    fn write_extensions(&self, _trailer: &mut Trailer) -> Result<(), FrameError> {
        Ok(())
    }

    /// Fills in its added fields from a trailer.
    fn read_extensions(&mut self, _trailer: &mut Trailer) -> Result<(), FrameError> {
        Ok(())
    }
}

/// What a receiver does with an extension that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub(crate) enum Need {
    /// It skips the extension.
    Optional,
    /// It refuses the message.
    Required,
}

#[derive(Debug, Encode, Decode)]
struct Extension {
    need: Need,
    /// A body with a trailer of its own.
    value: Vec<u8>,
}

/// The extensions of one message.
#[derive(Debug, Default)]
pub struct Trailer {
    extensions: BTreeMap<(String, u32), Extension>,
    /// How often the walk has passed each added field.
    passed: BTreeMap<&'static str, u32>,
}

impl Trailer {
    fn next_ordinal(&mut self, name: &'static str) -> u32 {
        let passed = self.passed.entry(name).or_default();
        *passed += 1;
        *passed - 1
    }

    /// Passes an added field, and sends it unless it is at its default.
    pub(crate) fn write_field<T>(&mut self, name: &'static str, need: Need, field: &T) -> Result<(), FrameError>
    where
        T: Body + Default + PartialEq,
    {
        let ordinal = self.next_ordinal(name);
        if is_default(field) { Ok(()) } else { self.insert(name, ordinal, need, field) }
    }

    /// Passes an added field, and sets it if it was sent.
    pub(crate) fn read_field<T: Body>(&mut self, name: &'static str, field: &mut T) -> Result<(), FrameError> {
        let ordinal = self.next_ordinal(name);
        if let Some(extension) = self.extensions.remove(&(name.to_owned(), ordinal)) {
            *field = decode(&extension.value)?;
        }
        Ok(())
    }

    pub(crate) fn insert(&mut self, name: &str, ordinal: u32, need: Need, body: &impl Body) -> Result<(), FrameError> {
        let mut value = Vec::new();
        encode(body, &mut value)?;
        self.extensions.insert((name.to_owned(), ordinal), Extension { need, value });
        Ok(())
    }

    /// Takes every extension of a name, with its ordinal.
    pub(crate) fn take_all<T: Body>(&mut self, name: &str) -> Result<Vec<(u32, T)>, FrameError> {
        let named = self.extensions.extract_if(.., |(key, _), _| key == name);
        named.map(|((_, ordinal), extension)| Ok((ordinal, decode(&extension.value)?))).collect()
    }

    /// Gives up the extensions that are left, which is an error if one is required.
    fn discard(self) -> Result<(), FrameError> {
        match self.extensions.into_iter().find(|(_, extension)| extension.need == Need::Required) {
            Some(((name, _), _)) => Err(FrameError::Unsupported(name)),
            None => Ok(()),
        }
    }
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Appends a body and its extensions.
pub(crate) fn encode(body: &impl Body, out: &mut Vec<u8>) -> Result<(), FrameError> {
    bincode::encode_into_std_write(body, out, config::standard()).map_err(malformed)?;
    let mut trailer = Trailer::default();
    body.write_extensions(&mut trailer)?;
    if !trailer.extensions.is_empty() {
        bincode::encode_into_std_write(&trailer.extensions, out, config::standard()).map_err(malformed)?;
    }
    Ok(())
}

/// Decodes a whole body, with its extensions.
pub fn decode<T: Body>(bytes: &[u8]) -> Result<T, FrameError> {
    let (mut body, rest): (T, _) = decode_start(bytes)?;
    if rest.is_empty() {
        return Ok(body);
    }
    let (extensions, beyond) = decode_start(rest)?;
    let mut trailer = Trailer { extensions, ..Trailer::default() };
    if trailer.extensions.is_empty() || !beyond.is_empty() {
        return Err(FrameError::Malformed(format!("{} bytes follow its end", rest.len())));
    }
    body.read_extensions(&mut trailer)?;
    trailer.discard()?;
    Ok(body)
}

/// The value that the bytes start with, and the bytes after it.
fn decode_start<T: Decode<()>>(bytes: &[u8]) -> Result<(T, &[u8]), FrameError> {
    // bincode allocates whatever a length claims, up to a limit that is fixed at compile time. Two tiers keep a few
    // bytes from claiming hundreds of megabytes. No byte decodes to more than 128 bytes of memory.
    const SMALL_BODY: usize = 64 << 10;
    let decoded = if bytes.len() <= SMALL_BODY {
        bincode::decode_from_slice(bytes, config::standard().with_limit::<{ 128 * SMALL_BODY }>())
    } else {
        bincode::decode_from_slice(bytes, config::standard().with_limit::<{ 2 * MAX_BODY }>())
    };
    let (value, used) = decoded.map_err(malformed)?;
    Ok((value, &bytes[used..]))
}

fn malformed(error: impl ToString) -> FrameError {
    FrameError::Malformed(error.to_string())
}

plain!((), bool, u8, u16, u32, u64, u128, i32, i64, String);
walk_items!(Vec, Option);
walk_variants!(Result<T, E> { Ok, Err });
walk_fields!([A, B] (A, B) { 0, 1 });
