//! The MCP server: the client crate's tools, over standard input and output.
//!
//! One thread waits on the pipes and on the daemon alike, so a call crosses no thread and a slow one delays no other.

mod callers;

use std::sync::Arc;

use anyhow::Result;
use readledger_client::tools::{self, ToolOutput};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

pub use callers::{Callers, Policy};

/// Room for the largest request that the daemon takes. A longer line is answered with an error.
const LONGEST_LINE: usize = 160 << 20;

/// Serves until standard input ends.
pub fn serve(callers: Callers) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        let transport = AsyncRwTransport::new(input, output).with_max_line_length(LONGEST_LINE);
        match (Server { callers }).serve(transport).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // Where standard input is no pipe, a thread may still be blocked on it.
    runtime.shutdown_background();
    served
}

struct Server {
    callers: Callers,
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = format!(
            "These tools read and edit files under {}, and keep track of what you have seen. Other agents, people \
             and formatters may work there too: a reply starts with what changed under you, and an edit lands where \
             you meant or is refused with the current text. Prefer them to your built-in tools for reading, searching \
             and editing these files.",
            self.callers.root().display()
        );
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    async fn list_tools(
        &self,
        _page: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // `claim` is not marked read-only, but it writes no file.
        let is_usable = |tool: &&tools::Tool| !(self.callers.is_read_only() && tool.annotations.destructive_hint);
        Ok(ListToolsResult::with_all_items(tools::definitions().iter().filter(is_usable).map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if !tools::definitions().iter().any(|tool| tool.name == request.name) {
            let names: Vec<&str> = tools::definitions().iter().map(|tool| tool.name).collect();
            let message = format!("there is no tool {:?}. The tools are {}.", request.name, names.join(", "));
            return Err(ErrorData::invalid_params(message, None));
        }
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let output = match self.callers.admit(&context.meta, &request.name, &arguments).await {
            Ok(agent) => {
                let output = agent.call_tool(&request.name, &arguments).await;
                // A cancelled call runs to its end and stands, but its answer is never sent.
                if context.ct.is_cancelled() {
                    self.callers.missed_answer(&agent).await;
                }
                output
            }
            Err(error) => ToolOutput::from(error),
        };
        let content = vec![ContentBlock::text(output.text)];
        Ok(if output.is_error { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}

fn describe(tool: &tools::Tool) -> Tool {
    let hints = ToolAnnotations::new()
        .read_only(tool.annotations.read_only_hint)
        .destructive(tool.annotations.destructive_hint)
        .open_world(tool.annotations.open_world_hint);
    Tool::new(tool.name, tool.description, Arc::new(tool.input_schema.clone())).with_annotations(hints)
}
