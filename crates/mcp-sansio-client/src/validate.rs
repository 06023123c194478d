//! Checking a tool's structured result against its output schema.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use jsonschema::Validator;
use mcp_sansio::model::{FromResult, ListToolsResult, TaskOutcome};
use mcp_sansio::{Change, Delivery, Error, ErrorKind, Event, Instant, Json, Request, State};
use serde_json::Value;

use crate::io::BoxFuture;
use crate::shared::{Hold, lock};
use crate::{Async, Client};

/// How long a listing is trusted when the server doesn't say.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(60);

/// The longest that the server's part of a message gets, in characters.
const MAX_EXCERPT: usize = 300;

/// Counts the signs that the list of tools may have changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Edition(u64);

impl Edition {
    pub(crate) fn observe(&mut self, event: &Event) {
        self.0 += u64::from(match event {
            Event::Notification(note) => note.change() == Some(Change::Tools),
            Event::Changed(_, Change::Missed) | Event::State(State::Connected) => true,
            _ => false,
        });
    }
}

/// The latest listing's output schemas.
#[derive(Default)]
pub(crate) struct Schemas(Mutex<Option<Arc<Listing>>>);

struct Listing {
    edition: Edition,
    expires: Instant,
    tools: HashMap<String, Option<Schema>>,
}

struct Schema {
    text: Json,
    compiled: OnceLock<Result<Validator, String>>,
}

/// How far one call's check has got.
pub(crate) enum Check {
    None,
    Due(String),
    Running(BoxFuture<'static, Result<Json, Error>>),
}

impl Check {
    pub(crate) fn of<T>(request: &Request<T>, hold: &Hold) -> Self {
        let Some(schemas) = &hold.shared.schemas else { return Self::None };
        if request.method() == Request::list_tools().method() {
            // The host is about to see newer schemas, and will expect those.
            lock(&schemas.0).take();
        }
        request.tool_name().map_or(Self::None, Self::Due)
    }

    /// Gives the call's result, which `poll_result` yields, once it has passed the check.
    pub(crate) fn poll(
        &mut self,
        hold: &Arc<Hold>,
        cx: &mut Context<'_>,
        poll_result: impl FnOnce(&Context<'_>) -> Poll<Result<Json, Error>>,
    ) -> Poll<Result<Json, Error>> {
        let mut running = match self {
            Self::None => return poll_result(cx),
            Self::Running(running) => return running.as_mut().poll(cx),
            Self::Due(tool) => {
                let result = ready!(poll_result(cx))?;
                Box::pin(check(Client::new(Arc::clone(hold)), std::mem::take(tool), result))
            }
        };
        let outcome = running.as_mut().poll(cx);
        *self = Self::Running(running);
        outcome
    }
}

async fn check(client: Client<Async>, tool: String, result: Json) -> Result<Json, Error> {
    let (shared, decoded) = (client.shared(), TaskOutcome::from_result(&result, &mut drop));
    let (Some(schemas), Ok(TaskOutcome::Done(done))) = (&shared.schemas, decoded) else {
        return Ok(result);
    };
    if done.is_error {
        return Ok(result);
    }
    let output: Option<Value> = done.structured_content.map(|json| json.decode()).transpose()?;

    // Only a pass is taken from a kept listing. A failure may mean that the schema has changed.
    let edition = shared.lock().tools_edition;
    let kept = lock(&schemas.0).clone();
    if kept.is_some_and(|kept| {
        (kept.edition == edition && shared.now() < kept.expires && kept.tools.contains_key(&tool))
            && kept.judge(&tool, output.as_ref()).is_ok()
    }) {
        return Ok(result);
    }

    let listed = client.list_tools().await.map_err(|cause| {
        let message = format!("{tool:?} ran, but its output schema can't be had: {cause}");
        Error::new(cause.kind(), message).with_delivery(Delivery::Answered)
    })?;
    let listing = Arc::new(Listing::new(listed, edition, shared.now()));
    *lock(&schemas.0) = Some(Arc::clone(&listing));
    listing.judge(&tool, output.as_ref()).map(|()| result).map_err(|flaw| {
        let message = format!("the result of {tool:?} {flaw}");
        Error::new(ErrorKind::InvalidReply, message).with_delivery(Delivery::Answered)
    })
}

impl Listing {
    fn new(listed: ListToolsResult, edition: Edition, now: Instant) -> Self {
        let schema = |text| Schema { text, compiled: OnceLock::new() };
        let tools =
            listed.tools.into_iter().map(|tool| (tool.name, tool.output_schema.map(schema)));
        let lifetime = listed.ttl_ms.map_or(DEFAULT_LIFETIME, Duration::from_millis);
        Self { edition, expires: now + lifetime, tools: tools.collect() }
    }

    /// An error says what is wrong, and shows none of the output's values.
    fn judge(&self, tool: &str, output: Option<&Value>) -> Result<(), String> {
        let Some(Some(schema)) = self.tools.get(tool) else { return Ok(()) };
        let output = output.ok_or("has no structured content, though it has an outputSchema")?;
        let validator =
            (schema.compiled.get_or_init(|| compile(&schema.text)).as_ref()).map_err(|cause| {
                format!("can't be checked, as its outputSchema is unusable: {cause}")
            })?;
        validator.validate(output).map_err(|flaw| {
            let (path, flaw) = (excerpt(flaw.instance_path()), excerpt(flaw.masked()));
            format!("breaks its outputSchema at structuredContent{path}: {flaw}")
        })
    }
}

fn compile(schema: &Json) -> Result<Validator, String> {
    // Offline even if another crate in the build turns on the features that fetch a `$ref`.
    jsonschema::options().offline().build(&schema.decode().map_err(excerpt)?).map_err(excerpt)
}

/// Makes text that the server has a say in fit for a one-line message.
fn excerpt(text: impl Display) -> String {
    let printable = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    text.to_string().chars().take(MAX_EXCERPT).map(printable).collect()
}
