//! The test server's tools.

use std::fmt::Display;
use std::process;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Era, Outcome, Server, Sink, later, notification};

const NAMES: [&str; 11] = [
    "echo",
    "pid",
    "journal",
    "hang",
    "exit",
    "pause",
    "notify",
    "broadcast",
    "ask",
    "reply",
    "set_schema",
];

pub(super) fn text(text: impl Display) -> Value {
    json!({"content": [{"type": "text", "text": text.to_string()}]})
}

impl Server {
    pub(super) fn list_tools(&self) -> Value {
        let tools = NAMES.map(|name| {
            let mut tool = json!({"name": name, "inputSchema": {"type": "object"}});
            if let ("reply", Some(schema)) = (name, &self.output_schema) {
                tool["outputSchema"] = schema.clone();
            }
            tool
        });
        match self.era {
            Era::Legacy => json!({"tools": tools}),
            Era::Modern => json!({"tools": tools, "ttlMs": 0, "cacheScope": "private"}),
        }
    }

    pub(super) fn call_tool(&mut self, id: &Value, call: &Value, sink: &Sink) -> Option<Outcome> {
        let arguments = &call["arguments"];
        let method = arguments["method"].as_str().unwrap_or_default();
        let mut params = arguments.get("params").cloned().unwrap_or_else(|| json!({}));
        let times = 1..=arguments["times"].as_u64().unwrap_or(1);
        let message = arguments["message"].as_str().unwrap_or_default();
        let echo = || self.response(id, Ok(text(message)));
        Some(Ok(match call["name"].as_str().unwrap_or_default() {
            "echo" => text(message),
            "pid" => text(process::id()),
            "journal" => text(json!(self.journal)),
            "hang" => return None,
            "exit" => process::exit(3),
            "pause" => text("paused"),
            "notify" => {
                for count in times {
                    if method == "notifications/progress" {
                        params["progressToken"] = call["_meta"]["progressToken"].clone();
                        params["progress"] = count.into();
                    }
                    sink(&notification(method, &params));
                }
                if arguments["hang"] == true {
                    return None;
                }
                text("notified")
            }
            "broadcast" => {
                times.for_each(|_| self.broadcast(method, &params));
                text(self.listeners.len())
            }
            "ask" if self.era == Era::Legacy => {
                let question = format!("question-{}", self.journal.len());
                sink(
                    &json!({"jsonrpc": "2.0", "id": question, "method": method, "params": params}),
                );
                self.asked.insert(question, (id.clone(), Arc::clone(sink)));
                return None;
            }
            "ask" => match call["inputResponses"].get("question") {
                Some(answer) => text(answer),
                None => json!({
                    "resultType": "input_required",
                    "inputRequests": {"question": {"method": method, "params": params}},
                }),
            },
            "reply" => {
                self.stopped_listing |= arguments["stop_listing"] == true;
                arguments["result"].clone()
            }
            "set_schema" => {
                self.output_schema = arguments.get("schema").cloned();
                self.broadcast("notifications/tools/list_changed", &params);
                text("set")
            }
            "slow" => {
                later::slowly(echo(), sink);
                return None;
            }
            "gather" => {
                self.later.gather(arguments, echo(), sink);
                return None;
            }
            "nudge" => {
                let listeners = self.listeners.iter().map(|(_, sink)| Arc::clone(sink));
                self.later.nudge(arguments, listeners.collect());
                text("soon")
            }
            unknown => return Some(Err((-32602, format!("Unknown tool: {unknown}")))),
        }))
    }
}
