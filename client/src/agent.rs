//! Calls on behalf of one model context.

use std::path::Path;

use readledger_proto::guard;
use readledger_proto::request::{self as wire, Call, Caller};

use crate::exchange::fresh_key;
use crate::places::absolute;
use crate::work::{Work, WorkReport};
use crate::{
    Claim, Claims, Client, Edit, Ending, Error, Forget, Hits, Opened, Patch, Read, Reading, Receipt, Reply, Result,
    Search, ShellCommand, Shown, State, Transcript, Undo, Vet, Write,
};

/// One model context in one workspace. It is only a name and some settings, so make as many as is convenient.
///
/// Paths in its calls are relative to the root, or absolute.
///
/// ```
/// # use readledger_client::{Client, Places};
/// # let client = Client::builder().places(Places::under("/srv/ledger")).build()?;
/// let lead = client.agent("/home/me/project", "lead").with_deny(["secrets/**"]);
/// let scout = lead.sub_agent("scout").with_read_only(true);
/// assert_eq!(scout.name(), "lead/scout");
/// # Ok::<(), readledger_client::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Agent<C = Client> {
    client: C,
    caller: Caller,
}

impl<C: Clone> Agent<C> {
    pub(crate) fn new(client: C, root: &Path, agent: String) -> Self {
        let root = absolute(root).into();
        let caller = Caller {
            root,
            agent,
            call: None,
            dedup: true,
            read_only: false,
            deny: Vec::new(),
            key: None,
            brief: false,
            max_reply_bytes: None,
        };
        Self { client, caller }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.caller.agent
    }

    /// The root of its workspace.
    pub fn root(&self) -> &Path {
        self.caller.root.as_path()
    }

    /// The client that it speaks through.
    pub fn client(&self) -> &C {
        &self.client
    }

    /// The same agent in the tool call with this id, by which the result can later be [forgotten](Forget::calls).
    pub fn with_call(&self, id: impl Into<String>) -> Self {
        self.with(|caller| caller.call = Some(id.into()))
    }

    /// Whether a read of text that the agent holds gets a short answer, as it does by default. Turn this off if the
    /// name may stand for several contexts, or if the harness drops text without [reporting it](Forget).
    pub fn with_dedup(&self, dedup: bool) -> Self {
        self.with(|caller| caller.dedup = dedup)
    }

    /// Whether every write is refused.
    pub fn with_read_only(&self, read_only: bool) -> Self {
        self.with(|caller| caller.read_only = read_only)
    }

    /// Whether a receipt shows only the first and last line of each change, and not all that was just written.
    pub fn with_brief(&self, brief: bool) -> Self {
        self.with(|caller| caller.brief = brief)
    }

    /// Keeps the text of each reply within this many bytes, for a harness that cuts longer results. The daemon's own
    /// limit of 24 KB still holds, and less than 8,000 counts as that much.
    pub fn with_max_reply_bytes(&self, bytes: Option<u32>) -> Self {
        self.with(|caller| caller.max_reply_bytes = bytes)
    }

    /// Adds globs, relative to the root, that may be neither read nor written.
    pub fn with_deny(&self, globs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|caller| caller.deny.extend(globs.into_iter().map(Into::into)))
    }

    /// The agent `parent/name`, with the same settings and a context of its own.
    pub fn sub_agent(&self, name: impl AsRef<str>) -> Self {
        self.with(|caller| {
            caller.agent = format!("{}/{}", caller.agent, name.as_ref());
            caller.call = None;
        })
    }

    fn with(&self, change: impl FnOnce(&mut Caller)) -> Self {
        let mut agent = self.clone();
        change(&mut agent.caller);
        agent
    }

    fn call<T>(&self, action: T) -> Call<T> {
        Call { caller: self.caller.clone(), action }
    }

    fn keyed_call<T>(&self, action: T) -> Call<T> {
        Call { caller: Caller { key: Some(fresh_key()), ..self.caller.clone() }, action }
    }
}

/// An answer as it comes over the wire, and as the caller gets it.
trait Answer<T> {
    fn open(self) -> Result<T>;
}

impl<T> Answer<Reply<T>> for readledger_proto::reply::Reply<T> {
    fn open(self) -> Result<Reply<T>> {
        Ok(Reply { notices: self.notices, outcome: self.outcome.map_err(Into::into) })
    }
}

impl<T> Answer<T> for Result<T, readledger_proto::refusal::Refusal> {
    fn open(self) -> Result<T> {
        self.map_err(Error::refused)
    }
}

/// Declares each call once, for both the blocking and the async agent.
macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($argument:ident: $type:ty),*) -> $answer:ty = $make:ident($action:expr);
    )*) => {
        impl Agent<Client> {$(
            $(#[$doc])*
            pub fn $name(&self, $($argument: $type),*) -> Result<$answer> {
                self.client.request(self.$make($action))?.open()
            }
        )*}

        #[cfg(feature = "async")]
        impl Agent<crate::AsyncClient> {$(
            $(#[$doc])*
            pub async fn $name(&self, $($argument: $type),*) -> Result<$answer> {
                let call = self.$make($action);
                self.client.request(call).await?.open()
            }
        )*}
    };
}

calls! {
    /// Shows lines of a file, or lists a folder.
    fn read(read: Read) -> Reply<Reading> = call(read.0);

    /// Finds lines in the files that git does not ignore.
    fn search(search: Search) -> Reply<Hits> = call(search.0);

    /// Applies all of a batch of edits, or none.
    fn edit(edit: Edit) -> Reply<Receipt> = keyed_call(edit.0);

    /// Creates a file, or replaces one that the agent holds all of.
    fn write(write: Write) -> Reply<Receipt> = keyed_call(write.0);

    /// Applies all of a `*** Begin Patch` patch, or none.
    fn patch(patch: Patch) -> Reply<Receipt> = keyed_call(patch.0);

    /// Fetches the pending notices, which otherwise come with the next reply.
    fn changes() -> Reply<()> = call(wire::Changes);

    /// The same at a cost that does not grow with the files that the agent has read, for use after every step of a
    /// harness. A change that the watcher cannot see, such as a store through a mapping, may come some calls later.
    fn notices() -> Reply<()> = call(wire::Notices);

    /// Reverts or reapplies the agent's own last write.
    fn undo(undo: Undo) -> Reply<Receipt> = keyed_call(undo.0);

    /// Tells other agents that this one is at work on some paths, or no longer is.
    fn claim(claim: Claim) -> Reply<Claims> = call(claim.0);

    /// Shows what the agent has changed since HEAD, what of that is overwritten, and whose work it rests on.
    fn work(work: Work) -> Reply<WorkReport> = call(work.0);

    /// Reports that text has left the agent's context. Its ids still resolve.
    fn forget(forget: Forget) -> () = call(forget.0);

    /// Reports that the harness's own tool showed text, and says whether that matched the disk and so counted.
    fn observe(shown: Shown) -> bool = call(shown.0);

    /// How the agent's copy of a file stands. Call it before the harness's own tool writes, and `wrote` after.
    fn check(path: impl AsRef<Path>) -> State = call(wire::Check { path: path.into() });

    /// Asks whether a change by the harness's own editor would replace something that the agent has not seen. A
    /// refusal is for the model, and lets a retry pass. Otherwise the reply is empty, and the change gets the agent's
    /// name when it reaches the disk. Call `wrote` once the editor has run.
    fn vet(vet: Vet) -> Reply<()> = call(vet.0);

    /// Reports that the model has finished its turn. The reply has notices only if some of the agent's work is gone and
    /// it has not been told: give them to the model, and let it go on.
    fn end_turn() -> Reply<()> = call(guard::EndTurn);

    /// Reports that the agent and its sub-agents are no longer at work, until they next make a call. Their work stays.
    fn leave() -> () = call(guard::Leave);

    /// Reports that the harness's own tool put these texts into a file, and says whether the change now has the
    /// agent's name. One that adds or removes anything else stays an outside change. An empty text stands for a removal.
    fn wrote(path: impl AsRef<Path>, texts: impl IntoIterator<Item = impl Into<String>>) -> bool =
        call(wire::Wrote { path: path.into(), texts: texts.into_iter().map(Into::into).collect() });

    /// Reports that a shell command is about to run. Give it the id of its [call](Agent::with_call), if it has one.
    fn open_command(command: &ShellCommand) -> Opened = call(command.opening());

    /// Reports that it has ended, in success or failure. A command that is never closed accounts for nothing.
    fn close_command(command: &ShellCommand, ending: Ending) -> () = call(command.closing(ending));

    /// Starts this agent with a copy of the context of the agent named `from`.
    fn fork(from: impl Into<String>) -> () = call(wire::Fork { from: from.into() });

    /// Replaces the agent's context with what a transcript showed, and counts the texts that still match the disk.
    fn restore(transcript: Transcript) -> u32 = call(transcript.0);
}
