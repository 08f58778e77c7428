//! A daemon that follows a script.

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;
use std::time::Duration;

use readledger_client::{Autostart, Client, ClientBuilder, Places};
use readledger_proto::Hello;
use readledger_proto::frame::{self, Body, Header, Request};
use tempfile::TempDir;

pub const DEADLINE: Duration = Duration::from_secs(20);

pub struct Daemon {
    listener: UnixListener,
    home: TempDir,
}

impl Daemon {
    pub fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        Self { listener: UnixListener::bind(Places::under(home.path()).socket()).unwrap(), home }
    }

    pub fn builder(&self) -> ClientBuilder {
        Client::builder().places(Places::under(self.home.path())).autostart(Autostart::Off).timeout(DEADLINE)
    }

    /// Runs the daemon's script beside the client's.
    pub fn play<T>(&self, script: impl FnOnce(&Self) + Send, user: impl FnOnce(Client) -> T) -> T {
        thread::scope(|scope| {
            scope.spawn(|| script(self));
            user(self.builder().build().unwrap())
        })
    }

    pub fn accept_raw(&self) -> UnixStream {
        rustix::net::sockopt::set_socket_timeout(&self.listener, rustix::net::sockopt::Timeout::Recv, Some(DEADLINE))
            .unwrap();
        let mut stream = self.listener.accept().unwrap().0;
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.read_exact(&mut [0; Hello::LEN]).unwrap();
        stream
    }

    /// The next connection, greeted as this instance.
    pub fn accept(&self, instance: u64) -> Link {
        let mut stream = self.accept_raw();
        stream.write_all(&Hello::ours(instance).to_bytes()).unwrap();
        Link { stream, id: 0 }
    }

    /// The next connection that carries a request, passing over a client's checks that the daemon is alive.
    pub fn request<R: Request>(&self, instance: u64) -> (Link, R) {
        loop {
            let mut link = self.accept(instance);
            if let Some(request) = link.next() {
                return (link, request);
            }
        }
    }
}

pub struct Link {
    pub stream: UnixStream,
    /// That of the last request.
    pub id: u32,
}

impl Link {
    pub fn next<R: Request>(&mut self) -> Option<R> {
        let mut head = [0; Header::LEN];
        self.stream.read_exact(&mut head).ok()?;
        let header = Header::from_bytes(&head).unwrap();
        let mut body = vec![0; header.len as usize];
        self.stream.read_exact(&mut body).unwrap();
        assert_eq!(header.kind, R::KIND);
        self.id = header.id;
        Some(frame::decode(&body).unwrap())
    }

    pub fn answer<R: Request>(&mut self, _request: &R, answer: R::Answer) {
        self.send(R::KIND, &answer);
    }

    pub fn send(&mut self, kind: u16, body: &impl Body) {
        self.stream.write_all(&frame::encode(kind, self.id, body).unwrap()).unwrap();
    }
}
