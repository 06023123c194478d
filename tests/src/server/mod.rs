//! A small MCP server whose tools do as a test tells them. `test-server` is its binary.
//!
//! | Tool | Arguments | What it does |
//! |---|---|---|
//! | `echo` | `message` | Returns it. |
//! | `pid` | | Returns the process id. |
//! | `journal` | | Returns every message received so far, as a JSON array in text. A `DELETE` is there as a method. |
//! | `hang` | | Never answers. |
//! | `exit` | | Exits the process with status 3. |
//! | `pause` | `until` | On stdio, answers and then reads nothing until that file exists. |
//! | `notify` | `method`, `params`, `times`, `hang` | Notifies as part of the call, and may then never answer. Progress counts from 1. |
//! | `broadcast` | `method`, `params`, `times` | Notifies the client's listening streams. |
//! | `ask` | `method`, `params` | Asks a question and returns the answer, as JSON in text. |
//! | `reply` | `result`, `stop_listing` | Returns that as its whole result, and may leave `tools/list` unanswered from then on. |
//! | `set_schema` | `schema` | Makes that the output schema of `reply`, and says the tools changed. |
//!
//! Three more are not listed. Two of them keep in step with the test by files in the directory `cues`.
//!
//! | Tool | Arguments | What it does |
//! |---|---|---|
//! | `slow` | `message` | Returns it after a tenth of a second. |
//! | `gather` | `message`, `count`, `cues` | With `count` such calls in hand, makes `gathered`, waits for `go`, answers them all, and makes `answered`. |
//! | `nudge` | `cues` | Answers. After `go`, tells the listening streams that the tools changed, and pings. Makes `answered` if the client answers. |

mod http;
mod later;
mod tools;

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

pub use http::serve_http;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

/// Which family of revisions the server speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    /// 2025-11-25.
    Legacy,
    /// 2026-07-28.
    Modern,
}

impl Era {
    /// As it is written on the server's command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Legacy => "legacy",
            Self::Modern => "modern",
        }
    }
}

/// Sends messages to the client. Failures are ignored, since a test's client may go at any time.
type Sink = Arc<dyn Fn(&Value) + Send + Sync>;

/// Serves one client, a message a line, until `input` ends.
///
/// # Errors
/// If reading fails, or a line is not JSON.
pub fn serve_lines(
    era: Era,
    input: impl BufRead,
    output: impl Write + Send + 'static,
) -> io::Result<()> {
    let output = Mutex::new(output);
    let sink: Sink = Arc::new(move |message| {
        let mut output = lock(&output);
        let _ = output.write_all(format!("{message}\n").as_bytes()).and_then(|()| output.flush());
    });
    let mut server = Server::new(era);
    if era == Era::Legacy {
        server.listeners.push((Value::Null, Arc::clone(&sink)));
    }
    for line in input.lines() {
        let message: Value = serde_json::from_str(&line?)?;
        server.receive(&message, &sink);
        if let Some(gate) = message["params"]["arguments"]["until"].as_str() {
            later::wait_for(Path::new(gate));
        }
    }
    Ok(())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("the server does not panic")
}

/// The server's state, on any transport. It never waits: a call that does is kept for later.
struct Server {
    era: Era,
    journal: Vec<Value>,
    /// Each stream that listens, with the request that began it in the modern era.
    listeners: Vec<(Value, Sink)>,
    /// For each question asked as a request, the call that waits for the answer.
    asked: HashMap<String, (Value, Sink)>,
    later: later::Later,
    output_schema: Option<Value>,
    stopped_listing: bool,
}

impl Server {
    fn new(era: Era) -> Self {
        let (journal, listeners) = (Vec::new(), Vec::new());
        Self {
            era,
            journal,
            listeners,
            asked: HashMap::new(),
            later: later::Later::default(),
            output_schema: None,
            stopped_listing: false,
        }
    }

    fn receive(&mut self, message: &Value, sink: &Sink) {
        self.journal.push(message.clone());
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            Some("notifications/cancelled") => self.cancel(&params["requestId"]),
            Some(_) if id.is_null() => {}
            Some(method) => {
                if let Some(outcome) = self.serve(method, id, params, sink) {
                    sink(&self.response(id, outcome));
                }
            }
            None if id == later::PING => self.later.ping_answered(),
            None => {
                if let Some((call, sink)) = id.as_str().and_then(|id| self.asked.remove(id)) {
                    let answer = message.get("result").unwrap_or(message);
                    sink(&self.response(&call, Ok(tools::text(answer))));
                }
            }
        }
    }

    /// `None` leaves the request unanswered.
    fn serve(&mut self, method: &str, id: &Value, params: &Value, sink: &Sink) -> Option<Outcome> {
        let capabilities = json!({
            "tools": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "logging": {},
            "experimental": {"example/policy": {}},
        });
        let info = json!({"name": "test-server", "version": "1.0.0"});
        Some(Ok(match (self.era, method) {
            (Era::Legacy, "initialize") => {
                json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "serverInfo": info})
            }
            (
                Era::Legacy,
                "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe",
            ) => json!({}),
            (Era::Modern, "server/discover") => json!({
                "supportedVersions": ["2026-07-28"],
                "capabilities": capabilities,
                "_meta": {"io.modelcontextprotocol/serverInfo": info},
            }),
            (Era::Modern, "subscriptions/listen") => {
                let agreed = json!({"notifications": params["notifications"], "_meta": {SUBSCRIPTION_ID: id}});
                sink(&notification("notifications/subscriptions/acknowledged", &agreed));
                let listen = json!({"id": id, "filter": params["notifications"]});
                self.listeners.push((listen, Arc::clone(sink)));
                return None;
            }
            // A task's id is the JSON of its result.
            (Era::Modern, "tasks/get") => {
                let result: Value = serde_json::from_str(params["taskId"].as_str()?).ok()?;
                json!({"taskId": params["taskId"], "status": "completed", "result": result})
            }
            (_, "example/policy") => json!({}),
            (_, "tools/list") if self.stopped_listing => return None,
            (_, "tools/list") => self.list_tools(),
            (_, "tools/call") => return self.call_tool(id, params, sink),
            _ => return Some(Err((-32601, format!("Method not found: {method}")))),
        }))
    }

    fn cancel(&mut self, request: &Value) {
        self.listeners.retain(|(listen, _)| listen["id"] != *request);
        for (question, (_, sink)) in self.asked.extract_if(|_, (call, _)| call == request) {
            sink(&notification("notifications/cancelled", &json!({"requestId": question})));
        }
    }

    fn broadcast(&self, method: &str, params: &Value) {
        let wanted_as = match method {
            "notifications/resources/updated" => "resourceSubscriptions",
            "notifications/resources/list_changed" => "resourcesListChanged",
            _ => "toolsListChanged",
        };
        for (listen, sink) in &self.listeners {
            if listen.is_null() {
                sink(&notification(method, params));
            } else if !listen["filter"][wanted_as].is_null() {
                let mut params = params.clone();
                params["_meta"] = json!({SUBSCRIPTION_ID: listen["id"]});
                sink(&notification(method, &params));
            }
        }
    }

    fn response(&self, id: &Value, outcome: Outcome) -> Value {
        match outcome {
            Ok(mut result) => {
                if self.era == Era::Modern && result["resultType"].is_null() {
                    result["resultType"] = "complete".into();
                }
                json!({"jsonrpc": "2.0", "id": id, "result": result})
            }
            Err((code, message)) => {
                json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
            }
        }
    }
}

/// A result, or an error's code and message.
type Outcome = Result<Value, (i32, String)>;

fn notification(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}
