//! A whole harness loop: offer the tools, run the model's calls, compact its context, and resume from a transcript.
//!
//! The model is a script, so this needs no key. It works in a scratch folder, with a daemon of its own:
//!
//! ```sh
//! cargo build
//! cargo run -p readledger-client --features tools --example harness -- target/debug/readledger
//! ```

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use readledger_client::{Agent, Client, Forget, Places, Transcript, tools};
use serde_json::{Value, json};

/// How many tool results the context holds before the oldest are dropped.
const WINDOW: usize = 3;

/// A call's id, and the text that the model was given.
type ToolResult = (String, String);

fn main() -> Result<(), Box<dyn Error>> {
    let (home, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
    fs::write(project.path().join("retry.rs"), "const RETRIES: u32 = 3;\nconst DELAY_MS: u64 = 100;\n")?;

    // A real harness wants `Client::new()`, which shares the user's daemon with every other agent.
    let binary = env::args_os().nth(1).unwrap_or_else(|| "readledger".into());
    let client = Client::builder().places(Places::under(home.path())).binary(binary).build()?;
    let outcome = converse(&client.agent(project.path(), "ann"));
    client.stop()?;
    outcome
}

fn converse(agent: &Agent) -> Result<(), Box<dyn Error>> {
    let offered = serde_json::to_value(tools::definitions())?;
    let mut context: Vec<ToolResult> = Vec::new();

    for turn in 1.. {
        let Some((name, arguments)) = model(turn, &offered, &context) else { break };
        let id = format!("call-{turn}");
        let output = agent.with_call(&id).call_tool(name, &arguments);
        println!("> {name} {arguments}\n{}\n", output.text);
        context.push((id, output.text));

        // Whatever leaves the context must leave the ledger too, or `[unchanged]` would point at nothing.
        if context.len() > WINDOW {
            let kept = context[context.len() - WINDOW..].to_vec();
            agent.forget(Forget::compacted(context, kept.clone()))?;
            context = kept;
        }
        if turn == 2 {
            a_person_edits(agent.root())?;
        }
    }

    // A later process would do this to take up the conversation.
    let transcript = context.iter().fold(Transcript::new(), |transcript, (id, text)| transcript.result(id, text));
    println!("On resuming, {} of the transcript's texts still match the disk.", agent.restore(transcript)?);
    Ok(())
}

/// Stands for a request to a model, which is sent the tools and the context and answers with a call.
fn model(turn: u32, _tools: &Value, context: &[ToolResult]) -> Option<(&'static str, Value)> {
    let id_of = |text: &str| {
        let mut shown = context.iter().rev().flat_map(|(_, result)| result.lines().filter_map(|l| l.split_once('|')));
        shown.find(|(_, line)| line.contains(text)).map(|(id, _)| id)
    };
    Some(match turn {
        1 | 2 => ("read", json!({"path": "retry.rs"})),
        3 => ("edit", json!({"path": "retry.rs", "start": id_of("RETRIES")?, "new_string": "const RETRIES: u32 = 5;"})),
        4 => ("search", json!({"pattern": "const"})),
        _ => return None,
    })
}

fn a_person_edits(project: &Path) -> std::io::Result<()> {
    let path = project.join("retry.rs");
    fs::write(&path, format!("//! Retry policy.\n{}", fs::read_to_string(&path)?))
}
