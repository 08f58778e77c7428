//! Stands between clients and the real daemon, to lose an answer or to misreport the daemon's release.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::thread;

use readledger_proto::frame::{Header, Request};
use readledger_proto::request::Stop;
use readledger_proto::{Hello, Release};

use crate::rig::Rig;

/// What becomes of an answer.
pub enum Fate {
    Delivered,
    Lost,
}

/// Takes the place of the rig's running daemon at its socket. It serves one connection at a time, and gives the
/// socket up when the daemon is gone.
pub fn interpose(rig: &Rig, release: Release, mut fate: impl FnMut() -> Fate + Send + 'static) {
    // A slow first answer would make the client probe with a second connection.
    rig.status();
    let (front, back) = (rig.home.join("socket"), rig.home.join("behind"));
    fs::rename(&front, &back).unwrap();
    let listener = UnixListener::bind(&front).unwrap();
    thread::spawn(move || {
        for client in listener.incoming() {
            let _ = relay(client.unwrap(), &back, release, &mut fate);
            if UnixStream::connect(&back).is_err() {
                return;
            }
        }
    });
}

fn relay(mut client: UnixStream, back: &Path, release: Release, fate: &mut impl FnMut() -> Fate) -> io::Result<()> {
    let mut daemon = UnixStream::connect(back)?;
    daemon.write_all(&hello(&mut client)?.to_bytes())?;
    client.write_all(&Hello { release, ..hello(&mut daemon)? }.to_bytes())?;
    loop {
        let (kind, request) = frame(&mut client)?;
        daemon.write_all(&request)?;
        let (_, answer) = frame(&mut daemon)?;
        if kind == Stop::KIND {
            client.write_all(&answer)?;
            return io::copy(&mut daemon, &mut client).map(drop);
        }
        match fate() {
            Fate::Delivered => client.write_all(&answer)?,
            Fate::Lost => return Ok(()),
        }
    }
}

pub fn hello(stream: &mut UnixStream) -> io::Result<Hello> {
    let mut bytes = [0; Hello::LEN];
    stream.read_exact(&mut bytes)?;
    Ok(Hello::from_bytes(&bytes).unwrap())
}

/// The kind of the next frame, and all of its bytes.
pub fn frame(stream: &mut UnixStream) -> io::Result<(u16, Vec<u8>)> {
    let mut head = [0; Header::LEN];
    stream.read_exact(&mut head)?;
    let header = Header::from_bytes(&head).unwrap();
    let mut body = vec![0; header.len as usize];
    stream.read_exact(&mut body)?;
    Ok((header.kind, [&head[..], &body].concat()))
}
