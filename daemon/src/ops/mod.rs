//! Requests: from frames to the engine, and back.

mod call;
mod claim;
mod context;
mod keys;
mod log;
mod notices;
mod oversight;
mod paths;
mod read;
mod search;
mod transact;
mod wire;
mod write;

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use readledger_proto::frame::{self, Body, Failure, FrameError, Header, Request};
use readledger_proto::refusal::Refusal;
use readledger_proto::reply::{Receipt, Reply};
use readledger_proto::request::{self as wanted, Call, GetLog, GetStatus, Subscribe};

use self::call::Turn;
use self::keys::{Earlier, Keys};
use self::transact::Batch;
use crate::server::{Link, Response, Service};
use crate::state::Daemon;
use crate::upkeep::Upkeep;

/// A request this large takes a while even to decode.
const LARGE_BODY: usize = 256 << 10;

type Refusable<T> = Result<T, Box<Refusal>>;

/// Lets the socket be served while the store loads, so that clients can tell a slow start from a stuck daemon.
#[derive(Default)]
pub struct Loading(pub OnceLock<Result<Ops, String>>);

impl Service for Loading {
    fn handle(&self, header: Header, body: &[u8], link: Link) -> Response {
        match self.0.get().unwrap_or_else(|| crate::slow(|| self.0.wait())) {
            Ok(ops) => ops.handle(header, body, link),
            Err(problem) => Frame { header, body, protocol: link.protocol }.fail(Failure::INTERNAL, problem.clone()),
        }
    }

    fn shut_down(&self) {
        self.0.wait().iter().for_each(Ops::shut_down);
    }
}

pub struct Ops {
    daemon: Arc<Daemon>,
    upkeep: Mutex<Option<Upkeep>>,
    keys: Keys,
}

/// One request's frame.
struct Frame<'a> {
    header: Header,
    body: &'a [u8],
    protocol: u16,
}

impl Frame<'_> {
    fn answer(&self, answer: &impl Body) -> Response {
        match frame::encode_for(self.protocol, self.header.kind, self.header.id, answer) {
            Ok(bytes) => Response::Frame { bytes, undelivered: None },
            Err(error) => self.fail(Failure::OVERLOADED, error.to_string()),
        }
    }

    fn fail(&self, code: &str, message: String) -> Response {
        let bytes = frame::encode(frame::FAILURE, self.header.id, &Failure { code: code.to_owned(), message });
        Response::Frame { bytes: bytes.unwrap_or_default(), undelivered: None }
    }

    /// Runs `handle` if the frame is of its kind.
    fn of<R: Request>(&self, handle: impl FnOnce(R) -> Response) -> Option<Response> {
        (self.header.kind == R::KIND).then(|| match frame::decode(self.body) {
            Ok(request) => handle(request),
            Err(FrameError::Unsupported(option)) => {
                let release = readledger_proto::Release::THIS;
                self.fail(Failure::UNSUPPORTED, format!("daemon {release} does not know the option {option:?}"))
            }
            Err(error) => self.fail(Failure::MALFORMED, error.to_string()),
        })
    }

    /// The same for a request that only needs an answer.
    fn plain<R: Request>(&self, handle: impl FnOnce(R) -> R::Answer) -> Option<Response> {
        self.of(|request| self.answer(&handle(request)))
    }
}

impl Service for Ops {
    fn handle(&self, header: Header, body: &[u8], link: Link) -> Response {
        let frame = Frame { header, body, protocol: link.protocol };
        let response = crate::slow_if(body.len() > LARGE_BODY, || self.dispatch(&frame, link.connections));
        response.unwrap_or_else(|| {
            let release = readledger_proto::Release::THIS;
            frame.fail(Failure::UNSUPPORTED, format!("daemon {release} does not know requests of kind {}", header.kind))
        })
    }

    fn shut_down(&self) {
        if let Some(upkeep) = self.upkeep.lock().take() {
            upkeep.stop(&self.daemon);
        }
    }
}

impl Ops {
    pub fn new(daemon: Arc<Daemon>, upkeep: Upkeep) -> Self {
        Self { daemon, upkeep: Mutex::new(Some(upkeep)), keys: Keys::default() }
    }

    fn dispatch(&self, frame: &Frame, connections: u32) -> Option<Response> {
        let daemon = &*self.daemon;
        (self.tool(frame, read::read))
            .or_else(|| self.report(frame, context::check))
            .or_else(|| self.tool(frame, search::search))
            .or_else(|| self.tool(frame, |turn, wanted::Changes| turn.sweep()))
            .or_else(|| self.tool(frame, claim::claim))
            .or_else(|| self.writing(frame, write::edit))
            .or_else(|| self.writing(frame, write::write))
            .or_else(|| self.writing(frame, write::patch))
            .or_else(|| self.writing(frame, write::undo))
            .or_else(|| self.report(frame, context::observe))
            .or_else(|| self.report(frame, context::wrote))
            .or_else(|| self.report(frame, context::fork))
            .or_else(|| self.report(frame, context::restore))
            .or_else(|| {
                frame.plain(|call: Call<wanted::Forget>| context::forget(daemon, call).map_err(|refusal| *refusal))
            })
            .or_else(|| frame.plain(|GetStatus| crate::slow(|| oversight::status(daemon, connections))))
            .or_else(|| {
                frame.plain(|wanted: GetLog| crate::slow(|| log::log(daemon, &wanted)).map_err(|refusal| *refusal))
            })
            .or_else(|| frame.of(|subscribe: Subscribe| self.subscribe(frame, &subscribe)))
    }

    /// A request from the harness, which leaves notices pending.
    fn report<A, T>(&self, frame: &Frame, run: fn(&mut Turn, A) -> Refusable<T>) -> Option<Response>
    where
        Call<A>: Request<Answer = Result<T, Refusal>>,
    {
        frame.plain(|Call { caller, action }| {
            Turn::begin(&self.daemon, &caller).and_then(|mut turn| run(&mut turn, action)).map_err(|refusal| *refusal)
        })
    }

    fn tool<A, T>(&self, frame: &Frame, run: impl FnOnce(&mut Turn, A) -> Refusable<T>) -> Option<Response>
    where
        Call<A>: Request<Answer = Reply<T>>,
        Reply<T>: Body,
    {
        frame.of(|Call { caller, action }| self.reply(frame, &caller, |turn| run(turn, action)))
    }

    fn reply<T>(&self, frame: &Frame, caller: &wanted::Caller, run: impl FnOnce(&mut Turn) -> Refusable<T>) -> Response
    where
        Reply<T>: Body,
    {
        let mut turn = match Turn::begin(&self.daemon, caller) {
            Ok(turn) => turn,
            Err(refusal) => return frame.answer(&Reply { notices: Vec::new(), outcome: Err(*refusal) }),
        };
        turn.follow_moves();
        let outcome = run(&mut turn).map_err(|refusal| *refusal);
        let notices = turn.notices().into_iter().flat_map(|notice| notice.for_protocol(frame.protocol)).collect();
        match frame.answer(&Reply { notices, outcome }) {
            Response::Frame { bytes, .. } => {
                Response::Frame { undelivered: turn.end(frame.body.len() + bytes.len()), bytes }
            }
            feed => feed,
        }
    }

    fn writing<A>(&self, frame: &Frame, prepare: fn(&mut Turn, A) -> Refusable<Batch>) -> Option<Response>
    where
        Call<A>: Request<Answer = Reply<Receipt>>,
    {
        frame.of(|Call { caller, action }| {
            crate::slow(|| {
                self.keys.once(caller.key, self.daemon.instance, frame.header.id, |earlier| {
                    self.reply(frame, &caller, |turn| match (prepare(turn, action), earlier) {
                        (Ok(batch), Earlier::NotRun) => transact::run(turn, &batch),
                        (Err(refusal), Earlier::NotRun) => Err(refusal),
                        (batch, Earlier::Unknown) => Err(transact::outcome_unknown(turn, batch.ok().as_ref())),
                    })
                })
            })
        })
    }

    fn subscribe(&self, frame: &Frame, request: &Subscribe) -> Response {
        match crate::slow(|| oversight::subscribe(&self.daemon, request, frame.header.id, frame.protocol)) {
            Ok(backlog) => match frame.answer(&Ok::<(), Refusal>(())) {
                Response::Frame { bytes: first, .. } => Response::Feed { first, backlog },
                feed => feed,
            },
            Err(refusal) => frame.answer(&Err::<(), Refusal>(*refusal)),
        }
    }
}
