//! The workloads through rmcp, at the settings that suit them best.

use std::sync::LazyLock;

use bench_harness::{Client, Era, Job, Outcome, Server, canned, measure, on_tokio};
use rmcp::RoleClient;
use rmcp::model::{CallToolRequestParams, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};

/// rmcp's own HTTP client opens a connection per request. This one keeps them, for all sessions.
static POOL: LazyLock<reqwest::Client> = LazyLock::new(|| {
    reqwest::Client::builder().no_proxy().build().expect("a client without TLS always builds")
});

fn main() -> Outcome {
    let job = Job::from_args()?;
    on_tokio(&job, measure::<Rmcp>(&job))
}

struct Rmcp(RunningService<RoleClient, ()>);

impl Client for Rmcp {
    async fn connect(job: &Job, server: &Server) -> Outcome<Self> {
        let lifecycle = match job.era {
            Era::Legacy => ClientLifecycleMode::Initialize,
            Era::Modern => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        Ok(Self(match server {
            Server::Command { program, argument } => {
                let mut command = tokio::process::Command::new(program);
                command.arg(argument);
                ().serve_with_lifecycle(TokioChildProcess::new(command)?, lifecycle).await?
            }
            Server::Http { address, .. } => {
                let config = StreamableHttpClientTransportConfig::with_uri(Server::url(address))
                    .max_concurrent_requests(job.in_flight.max(16));
                let transport = StreamableHttpClientTransport::with_client(POOL.clone(), config);
                ().serve_with_lifecycle(transport, lifecycle).await?
            }
        }))
    }

    async fn call(&self, text_bytes: usize) -> Outcome {
        let arguments = canned::ARGUMENTS.to_map();
        let params = CallToolRequestParams::new(canned::TOOL).with_arguments(arguments);
        // The peer's own method doesn't keep a copy of the parameters for input rounds.
        let result = self.0.peer().call_tool(params).await?;
        let text = result.content.first().and_then(|content| content.as_text());
        canned::check_text(text.map(|content| &*content.text), text_bytes)
    }

    async fn list(&self) -> Outcome {
        let result = self.0.list_tools(None).await?;
        canned::check_tools(result.tools.iter().map(|tool| &*tool.name))
    }
}
