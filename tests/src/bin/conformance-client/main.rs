//! The client that the official conformance suite drives: `conformance-client ADAPTER URL`.
//!
//! The suite names its scenario in the environment. That chooses which calls are made, and nothing
//! about how: every scenario gets the library's defaults, and finds the era for itself.

mod auth;
mod calls;

use std::env;
use std::error::Error;

use mcp_sansio_client::model::{CreateMessageResult, ElicitResult, ListRootsResult};
use mcp_sansio_client::{Blocking, Builder, Server, Value, json};
use mcp_sansio_tests::Adapter;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// What the suite says of the run.
struct Scenario {
    name: String,
    /// Arguments or credentials to use, or `null`.
    context: Value,
}

impl Scenario {
    fn from_env() -> Outcome<Self> {
        let name = env::var("MCP_CONFORMANCE_SCENARIO")
            .map_err(|_| "MCP_CONFORMANCE_SCENARIO is not set; run this through the suite")?;
        let context = env::var("MCP_CONFORMANCE_CONTEXT").unwrap_or_else(|_| "null".into());
        Ok(Self { name, context: serde_json::from_str(&context)? })
    }
}

fn main() -> Outcome {
    let [adapter, url] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: conformance-client tokio|smol|blocking URL".into());
    };
    let scenario = Scenario::from_env()?;
    let mut builder = adapter.parse::<Adapter>()?.builder(Server::url(url));
    if scenario.name.starts_with("auth/") {
        builder = builder.oauth(auth::oauth(&scenario)?);
    }
    let client = with_handlers(builder, &scenario).build()?;

    let outcome = calls::make(&client, &scenario);
    client.close();
    outcome
}

/// Sets all three handlers, so that the suite checks all three capabilities.
fn with_handlers(builder: Builder<Blocking>, scenario: &Scenario) -> Builder<Blocking> {
    // This scenario wants to see another call while one waits for its answer.
    let call_meanwhile = scenario.name == "sep-2322-client-request-state";
    builder
        .on_elicitation(move |_, asking| {
            if call_meanwhile {
                asking.client().call_tool("test_mrtr_unrelated", ())?;
            }
            Ok(ElicitResult::accept(json!({})))
        })
        .on_sampling(|_, _| Ok(CreateMessageResult::new("none", "")))
        .on_roots(|_| Ok(ListRootsResult::new([])))
}
