//! The workloads through rust-mcp-sdk, which speaks 2026-07-28 only.

use std::sync::Arc;

use bench_harness::{Client, Job, Outcome, Server, canned, measure, on_tokio};
use rust_mcp_sdk::mcp_client::{
    ClientHandler, ClientRuntime, McpClientOptions, ToMcpClientHandler, client_runtime,
};
use rust_mcp_sdk::schema::{CallToolRequestParams, Implementation};
use rust_mcp_sdk::{
    ClientDetails, McpClient, RequestOptions, StdioTransport, StreamableTransportOptions,
    TransportOptions,
};

fn main() -> Outcome {
    let job = Job::from_args()?;
    on_tokio(&job, measure::<Sdk>(&job))
}

struct Sdk(Arc<ClientRuntime>);

struct Handler;

impl ClientHandler for Handler {}

/// The SDK's errors are not `Sync`, so only their text is passed on.
fn message(error: impl ToString) -> String {
    error.to_string()
}

fn details() -> ClientDetails {
    let client_info = Implementation {
        name: "rust-mcp-sdk".into(),
        version: "2.0.0".into(),
        description: None,
        icons: Vec::new(),
        title: None,
        website_url: None,
    };
    ClientDetails { client_info, capabilities: Default::default() }
}

impl Client for Sdk {
    async fn connect(job: &Job, server: &Server) -> Outcome<Self> {
        let client = match server {
            Server::Command { program, argument } => {
                let mut options = TransportOptions::default();
                options.channel_capacity = options.channel_capacity.max(job.in_flight);
                let arguments = vec![argument.clone()];
                let transport =
                    StdioTransport::create_with_server_launch(program, arguments, None, options)
                        .map_err(message)?;
                let handler = Handler.to_mcp_client_handler();
                client_runtime::create_client(McpClientOptions::new(details(), transport, handler))
            }
            Server::Http { address, .. } => {
                let options = StreamableTransportOptions {
                    mcp_url: Server::url(address),
                    request_options: RequestOptions::default(),
                };
                client_runtime::with_transport_options(details(), options, Handler, None)
            }
        };
        client.clone().start().await.map_err(message)?;
        client.request_discover(Default::default()).await.map_err(message)?;
        Ok(Self(client))
    }

    async fn call(&self, text_bytes: usize) -> Outcome {
        let params = CallToolRequestParams {
            name: canned::TOOL.into(),
            arguments: Some(canned::ARGUMENTS.to_map()),
            meta: Default::default(),
            input_responses: None,
            request_state: None,
        };
        let result = self.0.request_tool_call(params).await.map_err(message)?;
        let text = result.content.first().and_then(|content| content.as_text_content().ok());
        canned::check_text(text.map(|content| &*content.text), text_bytes)
    }

    async fn list(&self) -> Outcome {
        let result = self.0.request_tool_list(None).await.map_err(message)?;
        canned::check_tools(result.tools.iter().map(|tool| &*tool.name))
    }
}
