//! Three tools, as a state machine of their own. They do no I/O, so the WebAssembly example has them too.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use mcp_sansio::model::{CallToolResult, Content, ElicitAction, ElicitRequest, ElicitResult};
use mcp_sansio::model::{Progress, Tool};
use mcp_sansio::server::{Endpoint, EndpointEvent, Incoming, Outcome, Questions, Ticket};
use mcp_sansio::{Error, Instant, Json};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) struct Tools {
    waits: BTreeMap<Ticket, Waiting>,
    log: fn(&str),
}

#[derive(Deserialize)]
struct Echo {
    text: String,
}

#[derive(Deserialize)]
struct Ask {
    topic: String,
}

#[derive(Deserialize)]
struct Form {
    answer: String,
}

#[derive(Deserialize)]
struct Wait {
    tag: String,
    ms: u32,
    report: Report,
}

#[derive(Deserialize)]
struct Report {
    every_ms: NonZeroU32,
    pad: u16,
}

/// A call of `wait` that has not ended.
struct Waiting {
    wait: Wait,
    reports: f64,
    next_report: Instant,
    end: Instant,
}

impl Tools {
    pub(crate) fn new(endpoint: &mut Endpoint, now: Instant, log: fn(&str)) -> Result<Self, Error> {
        let (string, integer) = (json!({"type": "string"}), json!({"type": "integer"}));
        let report = object([("every_ms", &integer), ("pad", &integer)]);
        let wait = object([("tag", &string), ("ms", &integer), ("report", &report)]);
        endpoint.add_tool(now, Tool::new("echo", object([("text", &string)])))?;
        endpoint.add_tool(now, Tool::new("ask", object([("topic", &string)])))?;
        endpoint.add_tool(now, Tool::new("wait", wait))?;
        Ok(Self { waits: BTreeMap::new(), log })
    }

    pub(crate) fn handle_event(
        &mut self,
        endpoint: &mut Endpoint,
        now: Instant,
        event: EndpointEvent,
    ) {
        match event {
            EndpointEvent::Request(request) => {
                let refuse =
                    |error: serde_json::Error| Some(Outcome::InvalidArguments(error.to_string()));
                if let Some(outcome) = self.call(now, &request).unwrap_or_else(refuse) {
                    endpoint.respond(now, request.ticket(), outcome);
                }
            }
            EndpointEvent::Cancelled(ticket) => {
                if let Some(Waiting { wait, .. }) = self.waits.remove(&ticket) {
                    (self.log)(&format!("stopped {:?}", wait.tag));
                }
            }
            EndpointEvent::Diagnostic(diagnostic) => (self.log)(&diagnostic.to_string()),
            _ => {}
        }
    }

    pub(crate) fn handle_timeout(&mut self, endpoint: &mut Endpoint, now: Instant) {
        self.waits.retain(|&ticket, waiting| {
            let Wait { tag, report, .. } = &waiting.wait;
            if waiting.end <= now {
                endpoint.respond(now, ticket, text(tag.clone()));
            } else if waiting.next_report <= now {
                waiting.reports += 1.0;
                waiting.next_report = after(now, report.every_ms.get());
                let message = ".".repeat(report.pad.into());
                endpoint.progress(
                    now,
                    ticket,
                    Progress::new(waiting.reports).with_message(message),
                );
            }
            now < waiting.end
        });
    }

    pub(crate) fn poll_timeout(&self) -> Option<Instant> {
        self.waits.values().map(|waiting| waiting.end.min(waiting.next_report)).min()
    }

    /// Gives `None` if the outcome comes later.
    fn call(&mut self, now: Instant, request: &Incoming) -> serde_json::Result<Option<Outcome>> {
        Ok(match request.name() {
            Some("echo") => Some(text(read::<Echo>(request.arguments())?.text)),
            Some("ask") => Some(ask(request)?),
            Some("wait") => {
                let wait: Wait = read(request.arguments())?;
                let (next_report, end) =
                    (after(now, wait.report.every_ms.get()), after(now, wait.ms));
                self.waits
                    .insert(request.ticket(), Waiting { wait, reports: 0.0, next_report, end });
                None
            }
            _ => Some(Outcome::NotFound),
        })
    }
}

/// It is entered twice, in any revision: first to ask, and then with the answer.
fn ask(request: &Incoming) -> serde_json::Result<Outcome> {
    let Ask { topic } = read(request.arguments())?;
    let Some(reply) = request.answer("form") else {
        let form = ElicitRequest::form(topic, object([("answer", &json!({"type": "string"}))]));
        return Ok(Outcome::Ask(Questions::new().elicit("form", &form)));
    };
    Ok(match read(reply)? {
        ElicitResult { action: ElicitAction::Accept, content: Some(content), .. } => {
            text(format!("{topic} {}", read::<Form>(&content)?.answer))
        }
        _ => Outcome::Failed("the user gave no answer".into()),
    })
}

/// The schema of an object that needs all of these.
fn object<const N: usize>(properties: [(&str, &Value); N]) -> Value {
    let required = properties.map(|(name, _)| name).to_vec();
    json!({"type": "object", "properties": BTreeMap::from(properties), "required": required})
}

fn read<'a, T: Deserialize<'a>>(json: &'a Json) -> serde_json::Result<T> {
    serde_json::from_slice(json.as_bytes())
}

fn text(text: String) -> Outcome {
    Outcome::result(&CallToolResult::new([Content::text(text)]))
}

fn after(now: Instant, milliseconds: u32) -> Instant {
    now + Duration::from_millis(milliseconds.into())
}
