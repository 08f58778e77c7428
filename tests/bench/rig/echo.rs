//! The floor for any request: a round trip on a Unix socket to a thread that does nothing else.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::thread;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// About the size of a small request.
const MESSAGE: usize = 96;

pub struct Echo(UnixStream);

impl Echo {
    pub fn new() -> Self {
        let (ours, mut theirs) = UnixStream::pair().unwrap();
        thread::spawn(move || {
            let mut message = [0; MESSAGE];
            while theirs.read_exact(&mut message).and_then(|()| theirs.write_all(&message)).is_ok() {}
        });
        Self(ours)
    }

    pub fn round_trip(&mut self) {
        let mut message = [0; MESSAGE];
        self.0.write_all(&message).and_then(|()| self.0.read_exact(&mut message)).unwrap();
    }
}

/// The same on the current tokio runtime.
pub struct AsyncEcho(tokio::net::UnixStream);

impl AsyncEcho {
    pub fn new() -> Self {
        let Echo(stream) = Echo::new();
        stream.set_nonblocking(true).unwrap();
        Self(tokio::net::UnixStream::from_std(stream).unwrap())
    }

    pub async fn round_trip(&mut self) {
        let mut message = [0; MESSAGE];
        self.0.write_all(&message).await.unwrap();
        self.0.read_exact(&mut message).await.unwrap();
    }
}
