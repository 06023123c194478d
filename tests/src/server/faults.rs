//! For faults: the test server's tools that misbehave, or that need the tap.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, mem, process};

use futures_channel::oneshot;
use mcp_sansio_server::model::Tool;
use mcp_sansio_server::{
    Context, Error, Halt, Json, Outcome, Service, Topic, Value, Version, json,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::tap::{Tap, lock};

/// The service's name for `tasks/get`, which it would otherwise answer by itself.
pub(super) const GET_TASK: &str = "test/task";

#[derive(Deserialize)]
struct Reply {
    result: Value,
    #[serde(default)]
    stop_listing: bool,
}

#[derive(Deserialize, JsonSchema)]
struct SetSchema {
    schema: Option<Value>,
}

#[derive(Deserialize)]
struct GetTask {
    #[serde(rename = "taskId")]
    id: String,
}

#[derive(Deserialize, JsonSchema)]
struct Gather {
    message: String,
    count: usize,
    cues: PathBuf,
}

#[derive(Deserialize, JsonSchema)]
struct Nudge {
    cues: PathBuf,
}

pub(super) fn add(service: &Service, tap: &Arc<Tap>) -> Result<(), Error> {
    service.tool("exit", "Exits", async || -> () { process::exit(3) })?;
    service.tool("pause", "Stops reading", async || "paused")?;
    let own = tap.clone();
    service.tool("journal", "Returns what was received", move || async move { own.journal() })?;

    add_reply(service, tap, None)?;
    let (this, own) = (service.clone(), tap.clone());
    service.tool("set_schema", "Changes `reply`", move |SetSchema { schema }| async move {
        add_reply(&this, &own, schema)
    })?;
    // A task's id is the JSON of its result.
    service.method(GET_TASK, async |GetTask { id }| {
        let result = id.parse::<Value>();
        result.map(|result| json!({"taskId": id, "status": "completed", "result": result}))
    })?;

    let (held, own) = (Arc::default(), tap.clone());
    service.tool("gather", "Answers on cue", move |it: Gather| gather(it, held, own))?;
    let own = tap.clone();
    service.tool("nudge", "Pings on cue", move |Nudge { cues }, context: Context| async move {
        smol::spawn(nudge(cues, context, own)).detach();
    })?;
    Ok(())
}

/// The service keeps a schema or a result from a 2025 client unless it is an object.
fn add_reply(service: &Service, tap: &Arc<Tap>, schema: Option<Value>) -> Result<(), Error> {
    let tool = Tool::new("reply", json!({"type": "object"}));
    let tool = schema.iter().map(|it| tap.stand_in(it)).fold(tool, Tool::with_output_schema);
    let tap = tap.clone();
    let reply = move |Reply { mut result, stop_listing }| async move {
        tap.stopped_listing.fetch_or(stop_listing, SeqCst);
        if let Some(content) = result.get_mut("structuredContent").filter(|it| !it.is_object()) {
            *content = tap.stand_in(content);
        }
        Outcome::result(&result)
    };
    service.tool_with(tool, reply).map(drop)
}

/// Asks what the service would not. From a 2025 client, an error is an answer too.
pub(super) async fn ask_regardless(
    key: &str,
    method: &str,
    params: &Value,
    context: &Context,
    tap: &Tap,
) -> Result<String, Halt> {
    if context.version() >= Version::V2026_07_28 {
        let requests = json!({key: {"method": method, "params": params}});
        let result = json!({"resultType": "input_required", "inputRequests": requests});
        return Err(Halt(Outcome::result(&result)));
    }
    let carrier = tap.unused();
    let id = tap.request(&carrier, method);
    context.notify(&carrier, &Json::encode(params)?);
    until(|| tap.response(&id).is_some()).await;
    let response = tap.response(&id).unwrap_or_default();
    Ok(response.get("result").unwrap_or(&response).to_string())
}

async fn gather(call: Gather, held: Arc<Mutex<Vec<oneshot::Sender<()>>>>, tap: Arc<Tap>) -> String {
    let (Gather { message, count, cues }, (hold, released)) = (call, oneshot::channel());
    lock(&held).push(hold);
    if lock(&held).len() == count {
        let holds = mem::take(&mut *lock(&held));
        let conduct = async move {
            make(&cues.join("gathered"));
            until(|| cues.join("go").exists()).await;
            let all = tap.written.load(SeqCst) + count;
            drop(holds);
            until(|| tap.written.load(SeqCst) >= all).await;
            make(&cues.join("answered"));
        };
        smol::spawn(conduct).detach();
    }
    let _ = released.await;
    message
}

async fn nudge(cues: PathBuf, context: Context, tap: Arc<Tap>) {
    until(|| cues.join("go").exists()).await;
    // News is all that the service sends outside a call.
    let ping = tap.request("notifications/resources/list_changed", "ping");
    context.announce(Topic::Tools);
    context.announce(Topic::Resources);
    until(|| tap.response(&ping).is_some()).await;
    make(&cues.join("answered"));
}

pub(super) async fn until(holds: impl Fn() -> bool) {
    while !holds() {
        smol::Timer::after(Duration::from_millis(5)).await;
    }
}

/// The test may have ended, and taken the directory with it.
fn make(file: &Path) {
    let _ = fs::write(file, "");
}
