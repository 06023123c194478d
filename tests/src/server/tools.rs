//! The test server's well-behaved tools.
//!
//! They are async, so each runs up to its first wait before the next message is looked at.

use std::future::pending;
use std::process;
use std::sync::Arc;
use std::time::Duration;

use mcp_sansio_server::model::Progress;
use mcp_sansio_server::{Context, Error, Halt, Json, Outcome, Questions, Service, Topic, Value};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, from_value};

use super::faults;
use super::tap::Tap;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    #[serde(default)]
    message: String,
}

#[derive(Deserialize, JsonSchema)]
struct Notify {
    method: String,
    #[serde(default)]
    params: Map<String, Value>,
    times: Option<u32>,
    #[serde(default)]
    hang: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Update {
    uri: String,
    times: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Ask {
    method: String,
    #[serde(default)]
    params: Map<String, Value>,
}

pub(super) fn add(service: &Service, tap: &Arc<Tap>) -> Result<(), Error> {
    service.tool("echo", "Returns the message", async |Echo { message }| message)?;
    service.tool("slow", "Returns the message soon", async |Echo { message }| {
        smol::Timer::after(Duration::from_millis(100)).await;
        message
    })?;
    service.tool("pid", "Returns the process id", async || process::id())?;
    service.tool("hang", "Never answers", pending::<()>)?;
    service.tool("notify", "Notifies as part of the call", notify)?;
    service.tool("update", "Changes a resource", async |it: Update, context: Context| {
        (0..it.times).for_each(|_| context.announce(Topic::Resource(it.uri.clone())));
    })?;
    let tap = tap.clone();
    service
        .tool("ask", "Asks a question", move |it: Ask, context: Context| ask(it, context, tap))?;
    service.method("example/policy", async || ())?;
    Ok(())
}

async fn notify(notify: Notify, context: Context) -> Result<&'static str, Halt> {
    let params = Json::encode(&notify.params)?;
    for count in 1..=notify.times.unwrap_or(1) {
        match &*notify.method {
            "notifications/progress" => context.progress(Progress::new(count.into())),
            method => context.notify(method, &params),
        };
    }
    if notify.hang { pending().await } else { Ok("notified") }
}

async fn ask(Ask { method, params }: Ask, context: Context, tap: Arc<Tap>) -> Result<String, Halt> {
    const KEY: &str = "question";
    if let Some(answer) = context.answer(KEY) {
        return Ok(answer.to_string());
    }
    let params = Value::Object(params);
    let question = match &*method {
        "elicitation/create" => Some(Questions::new().elicit(KEY, &from_value(params.clone())?)),
        "sampling/createMessage" => {
            Some(Questions::new().sample(KEY, &from_value(params.clone())?))
        }
        "roots/list" => Some(Questions::new().roots(KEY)),
        _ => None,
    };
    match question.filter(|question| context.can_ask(question)) {
        Some(question) => Err(Halt(Outcome::Ask(question))),
        None => faults::ask_regardless(KEY, &method, &params, &context, &tap).await,
    }
}
