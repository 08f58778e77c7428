//! Shell commands that a harness runs for its model.

use std::path::Path;

use readledger_proto::command::{CloseCommand, OpenCommand};
pub use readledger_proto::command::{Ending, Opened};

use crate::FilePath;

/// A shell command. What it writes between being opened and being closed becomes the agent's work, as far as its text
/// accounts for that. Other changes meanwhile are [on offer](crate::notice::Offered).
///
/// ```no_run
/// use readledger_client::{Client, Ending, ShellCommand};
///
/// let ann = Client::new()?.agent("/home/me/project", "ann").with_call("call-3");
/// let command = ShellCommand::new("sed -i s/10/20/ app.toml");
/// if let Some(objection) = ann.open_command(&command)?.objection {
///     ann.close_command(&command, Ending::Cancelled)?;
///     println!("{objection}"); // for the model, which may then insist
/// } else {
///     // The harness runs the command here.
///     ann.close_command(&command, Ending::Finished)?;
///     println!("{}", ann.notices()?);
/// }
/// # Ok::<(), readledger_client::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ShellCommand {
    script: String,
    folder: Option<FilePath>,
}

impl ShellCommand {
    /// The text that is given to `sh` or `bash`.
    pub fn new(script: impl Into<String>) -> Self {
        Self { script: script.into(), folder: None }
    }

    /// The folder that it starts in. The default is the root.
    pub fn folder(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    pub(crate) fn opening(&self) -> OpenCommand {
        OpenCommand { script: self.script.clone(), folder: self.folder.clone() }
    }

    pub(crate) fn closing(&self, ending: Ending) -> CloseCommand {
        CloseCommand { script: self.script.clone(), ending }
    }
}
