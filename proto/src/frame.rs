//! Frames: a [`Header`], then a bincode body, then any extensions.
//!
//! A client sends [requests](Request). The daemon answers each in order, with a frame of the same kind and id or with
//! a [`Failure`]. On a subscribed connection it also pushes [`EVENT`] frames.

use bincode::{Decode, Encode};

use crate::extension;
pub use crate::extension::{Body, FrameError, MAX_BODY, decode};

/// The kind of a [`Failure`].
pub const FAILURE: u16 = 0xff00;
/// The kind of a pushed [`Event`](crate::oversight::Event). Its id is that of the subscription.
pub const EVENT: u16 = 0xff01;
/// An empty frame from a daemon that is stopping: it ran no request that it has not answered.
pub const GOODBYE: u16 = 0xff02;

/// What precedes every body, as little-endian numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The size of the body.
    pub len: u32,
    /// Which message the body holds.
    pub kind: u16,
    /// Chosen by the client, and repeated in the answer.
    pub id: u32,
}

impl Header {
    /// The size on the wire.
    pub const LEN: usize = 10;

    /// Reads a header, refusing a body that is too large before anything is allocated for it.
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Result<Self, FrameError> {
        let [l0, l1, l2, l3, k0, k1, id @ ..] = *bytes;
        let len = u32::from_le_bytes([l0, l1, l2, l3]);
        if len as usize > MAX_BODY {
            return Err(FrameError::TooLarge(len as usize));
        }
        Ok(Self { len, kind: u16::from_le_bytes([k0, k1]), id: u32::from_le_bytes(id) })
    }

    /// The reverse of [`Header::from_bytes`].
    pub fn to_bytes(self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..4].copy_from_slice(&self.len.to_le_bytes());
        bytes[4..6].copy_from_slice(&self.kind.to_le_bytes());
        bytes[6..].copy_from_slice(&self.id.to_le_bytes());
        bytes
    }
}

/// A message that a client sends.
pub trait Request: Body {
    /// The kind of its frame, and of its answer's.
    const KIND: u16;
    /// The body of the answer.
    type Answer: Body;
}

/// The daemon could not run a request at all.
#[derive(Clone, Debug, PartialEq, Eq, Encode, Decode)]
pub struct Failure {
    /// One of this type's constants, or a code from a later release.
    pub code: String,
    /// The cause, for a person.
    pub message: String,
}

impl Failure {
    /// The daemon does not know the request's kind, or an option that it cannot do without.
    pub const UNSUPPORTED: &str = "unsupported";
    /// The frame did not decode.
    pub const MALFORMED: &str = "malformed";
    /// The daemon is at one of its limits.
    pub const OVERLOADED: &str = "overloaded";
    /// A bug in the daemon failed this one request.
    pub const INTERNAL: &str = "internal";
    /// The daemon listens, but something such as a bad config keeps it from serving.
    pub const NOT_STARTED: &str = "not_started";
}

plain!(Failure);

/// A whole frame, ready to write.
pub fn encode(kind: u16, id: u32, body: &impl Body) -> Result<Vec<u8>, FrameError> {
    let mut frame = Vec::with_capacity(256);
    frame.extend([0; Header::LEN]);
    extension::encode(body, &mut frame)?;
    let len = frame.len() - Header::LEN;
    if len > MAX_BODY {
        return Err(FrameError::TooLarge(len));
    }
    frame[..Header::LEN].copy_from_slice(&Header { len: len as u32, kind, id }.to_bytes());
    Ok(frame)
}
