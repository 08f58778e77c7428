//! The server over a real socket, with a service that does what each request's kind says.

mod connections;
mod lifetime;

use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;
use readledger_proto::Hello;
use readledger_proto::frame::{self, FAILURE, Failure, Header, Request};
use readledger_proto::request::Stop;
use tempfile::TempDir;

use super::listen::serve_within;
use super::shared::Limits;
use super::{Instance, Link, Outbox, Response, Service};

const ECHO: u16 = 100;
const PANIC: u16 = 101;
/// An echo that waits for [`Scripted::gate`].
const GATED: u16 = 102;
const FEED: u16 = 103;
const COUNT: u16 = 104;

#[derive(Default)]
struct Scripted {
    gate: Mutex<()>,
    /// Holds `shut_down` up.
    saving: Mutex<()>,
    at_gate: AtomicUsize,
    shutdowns: AtomicUsize,
    undelivered: Arc<Mutex<Vec<u32>>>,
    feeds: Mutex<Vec<Outbox>>,
}

fn framed(kind: u16, id: u32, body: &[u8]) -> Vec<u8> {
    [&Header { len: body.len() as u32, kind, id }.to_bytes()[..], body].concat()
}

impl Service for Scripted {
    fn handle(&self, header: Header, body: &[u8], Link { connections, .. }: Link) -> Response {
        let mut bytes = framed(header.kind, header.id, body);
        match header.kind {
            PANIC => std::panic::resume_unwind(Box::new("on purpose")),
            GATED => {
                self.at_gate.fetch_add(1, Ordering::SeqCst);
                drop(self.gate.lock());
            }
            FEED => {
                let (sender, backlog) = Outbox::new(100);
                self.feeds.lock().push(sender);
                return Response::Feed { first: bytes, backlog };
            }
            COUNT => bytes = framed(COUNT, header.id, &[connections as u8]),
            _ => {}
        }
        let undelivered = Arc::clone(&self.undelivered);
        Response::Frame { bytes, undelivered: Some(Box::new(move || undelivered.lock().push(header.id))) }
    }

    fn shut_down(&self) {
        self.shutdowns.fetch_add(1, Ordering::SeqCst);
        drop(self.saving.lock());
    }
}

struct Daemon {
    service: Arc<Scripted>,
    socket: PathBuf,
    thread: Option<JoinHandle<io::Result<()>>>,
    home: TempDir,
}

impl Daemon {
    fn start(limits: Limits) -> Self {
        let home = TempDir::new().unwrap();
        let socket = home.path().join("run/socket");
        let instance = Instance::acquire(&socket, &home.path().join("state")).unwrap();
        let service = Arc::<Scripted>::default();
        let theirs = Arc::clone(&service);
        let thread = Some(std::thread::spawn(move || serve_within(instance, theirs, limits)));
        Self { service, socket, thread, home }
    }

    fn connect(&self) -> Client {
        let stream = UnixStream::connect(&self.socket).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
        Client(stream)
    }

    fn client(&self) -> Client {
        let mut client = self.connect();
        client.write(&Hello::ours(0).to_bytes());
        assert_ne!(client.hello().instance, 0);
        client
    }

    /// Asks for the stop, and returns the connection that did.
    fn ask_to_stop(&self) -> Client {
        let mut client = self.client();
        assert_eq!(client.call(Stop::KIND, b""), b"");
        client
    }

    fn join(&mut self) {
        self.thread.take().unwrap().join().unwrap().unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if self.thread.is_some() && !std::thread::panicking() {
            self.ask_to_stop();
            self.join();
        }
    }
}

struct Client(UnixStream);

impl Client {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    fn read<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn hello(&mut self) -> Hello {
        Hello::from_bytes(&self.read()).unwrap()
    }

    fn frame(&mut self) -> (Header, Vec<u8>) {
        let header = Header::from_bytes(&self.read()).unwrap();
        let mut body = vec![0; header.len as usize];
        self.0.read_exact(&mut body).unwrap();
        (header, body)
    }

    #[track_caller]
    fn call(&mut self, kind: u16, body: &[u8]) -> Vec<u8> {
        self.write(&framed(kind, 1, body));
        let (header, body) = self.frame();
        assert_eq!((header.kind, header.id), (kind, 1));
        body
    }

    #[track_caller]
    fn fails(&mut self, id: u32, code: &str) {
        let (header, body) = self.frame();
        assert_eq!((header.kind, header.id), (FAILURE, id));
        assert_eq!(frame::decode::<Failure>(&body).unwrap().code, code);
    }

    #[track_caller]
    fn is_closed(&mut self) {
        let result = self.0.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(result, Ok(0) | Err(io::ErrorKind::ConnectionReset)), "{result:?}");
    }
}
