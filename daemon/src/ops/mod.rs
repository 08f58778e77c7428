//! Requests: from frames to the engine, and back.

mod batch;
mod binary;
mod call;
mod claim;
mod commands;
mod context;
mod failures;
mod forgotten;
mod git;
mod guard;
mod head;
mod identify;
mod keys;
mod log;
mod lost_wholes;
mod moved;
mod notices;
mod oversight;
mod patch;
mod paths;
mod read;
mod reminders;
mod retry;
mod search;
mod stakes;
mod transact;
mod undo;
mod unified;
mod wire;
mod work;
mod write;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use readledger_proto::frame::{self, Body, Failure, FrameError, Header, Request};
use readledger_proto::refusal::Refusal;
use readledger_proto::reply::{Receipt, Reply};
use readledger_proto::request::{self as wanted, Call, GetStatus, Subscribe};
use tracing::field::Empty;

use self::batch::Batch;
use self::call::AgentCall;
use self::keys::{Earlier, Keys};
use crate::server::{Link, Response};
use crate::tracker::Daemon;

type Refusable<T> = Result<T, Box<Refusal>>;

pub struct Ops {
    pub daemon: Arc<Daemon>,
    keys: Keys,
}

/// One request's frame.
struct Frame<'a> {
    header: Header,
    body: &'a [u8],
    link: Link,
}

impl Frame<'_> {
    fn answer(&self, answer: &impl Body) -> Response {
        match frame::encode(self.header.kind, self.header.id, answer) {
            Ok(bytes) => Response::Frame { bytes, undelivered: None },
            Err(error) => self.fail(Failure::OVERLOADED, error.to_string()),
        }
    }

    fn fail(&self, code: &str, message: String) -> Response {
        tracing::debug!(code, "failed: {message}");
        let bytes = frame::encode(frame::FAILURE, self.header.id, &Failure { code: code.to_owned(), message });
        Response::Frame { bytes: bytes.unwrap_or_default(), undelivered: None }
    }

    /// Runs `handle` if the frame is of its kind.
    fn of<R: Request>(&self, handle: impl FnOnce(R) -> Response) -> Option<Response> {
        (self.header.kind == R::KIND).then(|| match frame::decode(self.body) {
            Ok(request) => {
                tracing::Span::current().record("kind", name_of::<R>());
                let response = handle(request);
                tracing::debug!("answered");
                response
            }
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

/// The innermost type's name, such as `Edit` for `Call<Edit>`.
fn name_of<R>() -> &'static str {
    std::any::type_name::<R>().rsplit("::").next().unwrap_or_default().trim_end_matches('>')
}

/// Unboxes a refusal for the wire, and logs it in the request's span.
#[allow(clippy::boxed_local, reason = "ops return their refusals boxed")]
fn refused(refusal: Box<Refusal>) -> Refusal {
    tracing::debug!(code = %refusal.code, "refused: {}", refusal.message);
    *refusal
}

impl Ops {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        Self { keys: Keys::new(daemon.config.kept_answer_bytes()), daemon }
    }

    /// Answers one request. A panic is passed on, once the files that it held have been let go.
    pub fn handle(&self, header: Header, body: &[u8], link: Link) -> Response {
        let _span = tracing::debug_span!("request", id = header.id, kind = Empty, agent = Empty).entered();
        let frame = Frame { header, body, link };
        match catch_unwind(AssertUnwindSafe(|| self.dispatch(&frame))) {
            Ok(Some(response)) => response,
            Ok(None) => {
                let (release, kind) = (readledger_proto::Release::THIS, header.kind);
                frame.fail(Failure::UNSUPPORTED, format!("daemon {release} does not know requests of kind {kind}"))
            }
            Err(panic) => {
                self.daemon.discard_broken();
                resume_unwind(panic)
            }
        }
    }

    fn dispatch(&self, frame: &Frame) -> Option<Response> {
        let daemon = &*self.daemon;
        (self.tool(frame, read::read))
            .or_else(|| self.report(frame, context::check))
            .or_else(|| self.tool(frame, search::search))
            .or_else(|| self.tool(frame, |call, wanted::Changes| call.sweep()))
            .or_else(|| self.tool(frame, |call, wanted::Notices| call.quick_sweep()))
            .or_else(|| self.tool(frame, claim::claim))
            .or_else(|| self.writing(frame, write::edit))
            .or_else(|| self.writing(frame, write::write))
            .or_else(|| self.writing(frame, patch::patch))
            .or_else(|| self.writing(frame, undo::undo))
            .or_else(|| self.tool(frame, work::work))
            .or_else(|| self.order(frame, work::get_work))
            .or_else(|| self.order(frame, work::export))
            .or_else(|| self.order(frame, work::record_commit))
            .or_else(|| self.order(frame, work::blame))
            .or_else(|| self.order(frame, work::move_files))
            .or_else(|| self.order(frame, work::revert))
            .or_else(|| self.order(frame, work::reapply))
            .or_else(|| frame.plain(|request| git::use_environment(daemon, request)))
            .or_else(|| self.order(frame, git::merge_in))
            .or_else(|| self.tool(frame, guard::vet))
            .or_else(|| self.tool(frame, guard::end_turn))
            .or_else(|| self.order(frame, guard::leave))
            .or_else(|| self.order(frame, stakes::stakes))
            .or_else(|| self.report(frame, commands::open))
            .or_else(|| self.report(frame, commands::close))
            .or_else(|| self.order(frame, work::adopt))
            .or_else(|| self.order(frame, identify::identify))
            .or_else(|| self.report(frame, context::observe))
            .or_else(|| self.report(frame, context::wrote))
            .or_else(|| self.report(frame, context::fork))
            .or_else(|| self.report(frame, context::restore))
            .or_else(|| self.order(frame, context::forget))
            .or_else(|| frame.plain(|GetStatus| oversight::status(daemon, frame.link.connections)))
            .or_else(|| self.order(frame, log::log))
            .or_else(|| frame.of(|subscribe: Subscribe| self.subscribe(frame, &subscribe)))
    }

    /// A request that is no call of an agent's, and admits none.
    fn order<R, T>(&self, frame: &Frame, run: fn(&Daemon, &R) -> Refusable<T>) -> Option<Response>
    where
        R: Request<Answer = Result<T, Refusal>>,
    {
        frame.plain(|request| run(&self.daemon, &request).map_err(refused))
    }

    /// A request from the harness, which leaves notices pending.
    fn report<A, T>(&self, frame: &Frame, run: fn(&mut AgentCall, A) -> Refusable<T>) -> Option<Response>
    where
        Call<A>: Request<Answer = Result<T, Refusal>>,
    {
        frame.plain(|Call { caller, action }| {
            AgentCall::begin(&self.daemon, &caller).and_then(|mut call| run(&mut call, action)).map_err(refused)
        })
    }

    /// A call whose reply is for the model, and so carries its notices.
    fn tool<A, T>(&self, frame: &Frame, run: impl FnOnce(&mut AgentCall, A) -> Refusable<T>) -> Option<Response>
    where
        Call<A>: Request<Answer = Reply<T>>,
        Reply<T>: Body,
    {
        frame.of(|Call { caller, action }| self.reply(frame, &caller, |call| run(call, action)))
    }

    fn reply<T>(
        &self,
        frame: &Frame,
        caller: &wanted::Caller,
        run: impl FnOnce(&mut AgentCall) -> Refusable<T>,
    ) -> Response
    where
        Reply<T>: Body,
    {
        let mut call = match AgentCall::begin(&self.daemon, caller) {
            Ok(call) => call,
            Err(refusal) => return frame.answer(&Reply { notices: Vec::new(), outcome: Err(refused(refusal)) }),
        };
        call.link = Some(frame.link);
        call.follow_moves();
        let outcome = run(&mut call).map_err(refused);
        let notices = if call.withholds_notices { Vec::new() } else { call.notices() };
        match frame.answer(&Reply { notices, outcome }) {
            Response::Frame { bytes, .. } => {
                let daemon = self.daemon.clone();
                let delivery = call.end(frame.body.len() + bytes.len());
                let undelivered = delivery.map(|delivery| Box::new(move || delivery.take_back(&daemon)) as _);
                Response::Frame { bytes, undelivered }
            }
            feed => feed,
        }
    }

    /// The same for one that writes files. It runs at most once, however often it is sent.
    fn writing<A>(&self, frame: &Frame, prepare: fn(&mut AgentCall, A) -> Refusable<Batch>) -> Option<Response>
    where
        Call<A>: Request<Answer = Reply<Receipt>>,
    {
        frame.of(|Call { caller, action }| {
            self.keys.once(caller.key, self.daemon.instance, frame.header.id, |earlier| {
                self.reply(frame, &caller, |call| match (prepare(call, action), earlier) {
                    (Ok(batch), Earlier::NotRun) => transact::run(call, &batch),
                    (Err(refusal), Earlier::NotRun) => Err(refusal),
                    (batch, Earlier::Unknown) => Err(transact::outcome_unknown(call, batch.ok().as_ref())),
                })
            })
        })
    }

    fn subscribe(&self, frame: &Frame, request: &Subscribe) -> Response {
        match oversight::subscribe(&self.daemon, request, frame.header.id) {
            Ok(backlog) => match frame.answer(&Ok::<(), Refusal>(())) {
                Response::Frame { bytes: first, .. } => Response::Feed { first, backlog },
                feed => feed,
            },
            Err(refusal) => frame.answer(&Err::<(), Refusal>(refused(refusal))),
        }
    }
}
