//! The preamble, which is laid out by hand because it is frozen across every protocol version.

use std::fmt;
use std::ops::RangeInclusive;

/// The protocol versions that this build speaks.
pub const PROTOCOL: RangeInclusive<u16> = 2..=2;

/// A release of readledger: major, minor and patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u16, pub u16, pub u16);

impl Release {
    /// The release that this crate belongs to.
    pub const THIS: Self = Self(
        number(env!("CARGO_PKG_VERSION_MAJOR")),
        number(env!("CARGO_PKG_VERSION_MINOR")),
        number(env!("CARGO_PKG_VERSION_PATCH")),
    );
}

const fn number(digits: &str) -> u16 {
    match u16::from_str_radix(digits, 10) {
        Ok(number) => number,
        Err(_) => panic!("a version part must fit 16 bits"),
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

/// What each side sends first. The client speaks first; the daemon always answers, and then closes the connection if
/// they share no version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hello {
    /// The protocol versions that the sender speaks.
    pub versions: RangeInclusive<u16>,
    /// The sender's release.
    pub release: Release,
    /// The sender's process id.
    pub pid: u32,
    /// Names one run of a daemon. Clients send 0.
    pub instance: u64,
}

/// The peer's first bytes were not a [`Hello`].
#[derive(Debug, thiserror::Error)]
#[error("the peer does not speak the readledger protocol")]
pub struct NotReadledger;

impl Hello {
    /// The size on the wire.
    pub const LEN: usize = 26;
    /// The first bytes on every connection.
    pub const MAGIC: [u8; 4] = *b"RLDG";

    /// This process's own preamble.
    pub fn ours(instance: u64) -> Self {
        Self { versions: PROTOCOL, release: Release::THIS, pid: std::process::id(), instance }
    }

    /// The newest version that both this build and the sender speak.
    pub fn shared_version(&self) -> Option<u16> {
        let newest = *self.versions.end().min(PROTOCOL.end());
        (self.versions.contains(&newest) && PROTOCOL.contains(&newest)).then_some(newest)
    }

    /// The magic, then each number in little-endian order.
    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let Release(major, minor, patch) = self.release;
        let mut bytes = [0; Self::LEN];
        bytes[..4].copy_from_slice(&Self::MAGIC);
        for (n, word) in [*self.versions.start(), *self.versions.end(), major, minor, patch].iter().enumerate() {
            bytes[4 + 2 * n..][..2].copy_from_slice(&word.to_le_bytes());
        }
        bytes[14..18].copy_from_slice(&self.pid.to_le_bytes());
        bytes[18..].copy_from_slice(&self.instance.to_le_bytes());
        bytes
    }

    /// The reverse of [`Hello::to_bytes`].
    pub fn from_bytes(bytes: &[u8; Self::LEN]) -> Result<Self, NotReadledger> {
        if bytes[..4] != Self::MAGIC {
            return Err(NotReadledger);
        }
        let word = |n: usize| u16::from_le_bytes([bytes[4 + 2 * n], bytes[5 + 2 * n]]);
        Ok(Self {
            versions: word(0)..=word(1),
            release: Release(word(2), word(3), word(4)),
            pid: u32::from_le_bytes(std::array::from_fn(|n| bytes[14 + n])),
            instance: u64::from_le_bytes(std::array::from_fn(|n| bytes[18 + n])),
        })
    }
}
