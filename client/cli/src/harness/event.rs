//! What a harness reports to a hook, and what the hook answers, in the same terms for every harness.

use std::path::PathBuf;

use super::tool::Tool;

/// One thing that happened to one agent.
pub struct Event {
    /// The harness's id for the conversation.
    pub conversation: String,
    /// Its id for the sub-agent, if it is one.
    pub sub_agent: Option<String>,
    pub cwd: PathBuf,
    /// The id that the start and the end of a tool call share. Not every harness has one.
    pub call: Option<String>,
    /// Whether an [`Answer::Tell`] would reach the model. Notices are given once, so they must wait if not.
    pub can_tell: bool,
    /// The model made the call from a script, which may keep the result from it.
    pub is_scripted: bool,
    pub moment: Moment,
}

/// What happened. A tool is `None` if it is of no interest.
pub enum Moment {
    /// The conversation starts, or starts again with a new context.
    Start,
    /// The conversation or one of its sub-agents has lost context.
    Compaction,
    /// This one agent has lost context.
    ContextLost,
    /// The model is about to be called.
    Prompt,
    /// A tool is about to run, unless the user or a hook denies it. Then no end is reported.
    BeforeTool(Option<Tool>),
    /// A tool has succeeded. Some harnesses say so of a shell command whatever its exit code.
    AfterTool(Option<Tool>),
    /// A tool has run and failed. A shell command may have written files before it did.
    ToolFailed(Option<Tool>),
    /// The model has finished its turn.
    TurnEnd {
        /// A hook has already held the end of this turn.
        was_held: bool,
    },
    /// The conversation is closed.
    End,
}

/// What a hook asks of the harness. It never approves a call.
pub enum Answer {
    /// Run the call with these arguments, and ask the user as before.
    Rewrite(serde_json::Value),
    /// Put this text before the model.
    Tell(String),
    /// Stop the call, and give the model this reason.
    Deny(String),
    /// Have the model go on with its turn, for this reason.
    Hold(String),
}
