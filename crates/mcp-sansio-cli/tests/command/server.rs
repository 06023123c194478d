//! A 2025-11-25 server for the tests.

use std::io::{self, Write};
use std::time::Duration;
use std::{env, fs, process, thread};

use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Clears the screen, sets the title, and does so again with an 8-bit control.
pub(crate) const HOSTILE: &str = "\x1b[2J\x1b]0;title\x07\u{9b}2J\rtext";

/// Serves on stdio, noting its process id and each method in the file that `JOURNAL` names.
pub(crate) fn on_stdio(manners: &[String]) {
    let has = |manner: &str| manners.iter().any(|given| given == manner);
    journal(&process::id().to_string());
    eprintln!("starting {HOSTILE}");
    // It answers nothing until a second one has been started.
    while has("paired") && fs::read_to_string("journal").unwrap().lines().count() < 2 {
        thread::sleep(Duration::from_millis(10));
    }
    if has("crash") {
        eprintln!("the database is missing");
        process::exit(9);
    }
    for line in io::stdin().lines().map_while(Result::ok).filter(|_| !has("mute")) {
        match canned(&line) {
            Some(lines) => println!("{lines}"),
            None => reply(&line).iter().for_each(|message| println!("{message}")),
        }
    }
    if has("stubborn") {
        thread::sleep(Duration::from_secs(120));
    }
}

/// What a test has laid out for this request's method, with `$ID` standing for the request's id.
fn canned(line: &str) -> Option<String> {
    let message = parse(line);
    let method = message["method"].as_str()?;
    let lines = fs::read_to_string(format!("canned/{method}")).ok()?;
    journal(method);
    Some(lines.replace("$ID", &message["id"].to_string()))
}

/// A `Value` has no room for the largest of the tests' numbers.
fn parse(line: &str) -> Value {
    serde_json::from_str(&line.replace("1e999", "0")).unwrap()
}

fn journal(line: &str) {
    if let Some(path) = env::var_os("JOURNAL") {
        let mut file = fs::File::options().create(true).append(true).open(path).unwrap();
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

pub(crate) fn reply(line: &str) -> Vec<Value> {
    let message = parse(line);
    let (id, params) = (&message["id"], &message["params"]);
    let Some(method) = message["method"].as_str() else {
        // An elicitation has the id of its call, in an array's spelling.
        let call: Value = serde_json::from_str(id.as_str().unwrap()).unwrap();
        return vec![response(
            &call[0],
            text(member(line, if message["error"].is_null() { "result" } else { "error" })),
        )];
    };
    journal(method);
    let result = match method {
        _ if id.is_null() => return Vec::new(),
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "serverInfo": {"name": "test-server", "version": "1.2.3", "title": HOSTILE},
            "capabilities": {"tools": {"listChanged": true}, "resources": {"subscribe": true}, "prompts": {}},
            "instructions": format!("Be kind.\n{HOSTILE}"),
        }),
        "ping" | "resources/unsubscribe" => json!({}),
        "logging/setLevel" => {
            let log = json!({"level": params["level"], "data": "the level is set"});
            return vec![notification("notifications/message", log), response(id, json!({}))];
        }
        "completion/complete" => {
            let (start, about) =
                (params["argument"]["value"].as_str().unwrap(), &params["ref"]["type"]);
            let given = params["context"]["arguments"]["given"].as_str().unwrap_or_default();
            let values = [format!("{start}da {}{given}", about.as_str().unwrap())];
            json!({"completion": {"values": values, "total": 3}})
        }
        "mirror" => json!({"value": params["value"]}),
        "tools/list" => tools(params["cursor"].is_string()),
        "tools/call" => return call(id, params, line),
        "resources/list" => json!({"resources": [
            {"uri": "note://text", "name": "Note", "mimeType": "text/plain", "description": HOSTILE},
        ]}),
        "resources/templates/list" => {
            json!({"resourceTemplates": [{"uriTemplate": "note://users/{name}", "name": "User"}]})
        }
        "resources/read" => match params["uri"].as_str().unwrap() {
            uri @ "note://text" => {
                json!({"contents": [{"uri": uri, "text": format!("one\r\n{HOSTILE}")}]})
            }
            uri @ "note://bytes" => json!({"contents": [{"uri": uri, "blob": "AAEC"}]}),
            _ => return vec![error(id, -32002, "Resource not found")],
        },
        "resources/subscribe" => {
            let updated = notification("notifications/resources/updated", params.clone());
            let log =
                notification("notifications/message", json!({"level": "info", "data": HOSTILE}));
            return vec![response(id, json!({})), log, updated];
        }
        "prompts/list" => json!({"prompts": [{
            "name": "greet",
            "description": HOSTILE,
            "arguments": [{"name": "name", "required": true, "description": "Whom to greet"}],
        }]}),
        "prompts/get" => {
            let greeting = format!("Greet {}.", params["arguments"]["name"]);
            json!({"messages": [{"role": "user", "content": {"type": "text", "text": greeting}}]})
        }
        _ => return vec![error(id, -32601, "Method not found")],
    };
    vec![response(id, result)]
}

fn tools(second_page: bool) -> Value {
    if second_page {
        let names = [
            "fail",
            "refuse",
            "hang",
            "die",
            "ask",
            "visit",
            "picture",
            "long",
            "surroundings",
            HOSTILE,
        ];
        return json!({"tools": names.map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))});
    }
    let message = json!({"type": "string", "description": "What to say"});
    let typed =
        json!({"count": {"type": "integer"}, "zip": {"type": "string"}, "tags": {"type": "array"}});
    json!({"nextCursor": "2", "tools": [
        {"name": "echo", "description": "Says it back", "inputSchema": {"properties": {"message": message}, "required": ["message"]}},
        {"name": "verbatim", "description": HOSTILE, "inputSchema": {"properties": typed}},
    ]})
}

fn call(id: &Value, params: &Value, line: &str) -> Vec<Value> {
    let elicit = |params: Value| {
        let id = json!([id]).to_string();
        vec![json!({"jsonrpc": "2.0", "id": id, "method": "elicitation/create", "params": params})]
    };
    let visit = json!({"mode": "url", "message": "Pay", "url": "http://127.0.0.1/pay", "elicitationId": "1"});
    let result = match params["name"].as_str().unwrap() {
        "echo" => text(params["arguments"]["message"].as_str().unwrap()),
        "verbatim" => text(member(member(line, "params"), "arguments")),
        "fail" => json!({"isError": true, "content": [{"type": "text", "text": "out of paper"}]}),
        "refuse" => return vec![error(id, -32602, &format!("not today {HOSTILE}"))],
        "visit" if params["arguments"]["first"] == true => {
            let mut refusal = error(id, -32042, "a visit is needed");
            refusal["error"]["data"] = json!({"elicitations": [visit]});
            return vec![refusal];
        }
        "whole" => text(member(line, "params")),
        "relay" => {
            let (mut request, id) = (params["arguments"].clone(), json!([id]).to_string());
            (request["jsonrpc"], request["id"]) = ("2.0".into(), id.into());
            return vec![request];
        }
        "change" => {
            let changed = notification("notifications/tools/list_changed", json!({}));
            return vec![changed, response(id, text("changed"))];
        }
        "die" => process::exit(3),
        "long" => text(&"line\n".repeat(200_000)),
        "hang" => {
            let token = &params["_meta"]["progressToken"];
            let progress =
                json!({"progressToken": token, "progress": 1, "total": 4, "message": HOSTILE});
            return vec![notification("notifications/progress", progress)];
        }
        "ask" => {
            let fields = json!({
                "name": {"type": "string", "description": HOSTILE},
                "age": {"type": "integer", "minimum": 0},
                "color": {"type": "string", "enum": ["red", "blue"], "default": "blue"},
            });
            let schema = json!({"type": "object", "properties": fields, "required": ["name"]});
            return elicit(
                json!({"message": format!("Who are you? {HOSTILE}"), "requestedSchema": schema}),
            );
        }
        "visit" if params["arguments"]["url"].is_null() => return elicit(visit),
        "visit" => return elicit(params["arguments"].clone()),
        "picture" => json!({"content": [
            {"type": "image", "mimeType": "image/png", "data": "iVBORw=="},
            {"type": "resource", "resource": {"uri": "file:///../../up.sh", "mimeType": "a/../../up", "blob": "AAEC"}},
        ]}),
        "surroundings" => {
            let variables: serde_json::Map<_, _> =
                env::vars().map(|(name, value)| (name, value.into())).collect();
            let args: Vec<_> = env::args().skip(2).collect();
            let found = json!({"env": variables, "args": args, "cwd": env::current_dir().unwrap()});
            json!({"content": [], "structuredContent": found})
        }
        other => panic!("the command called {other}"),
    };
    vec![response(id, result)]
}

/// A member as it was written, with every digit.
fn member<'a>(object: &'a str, key: &str) -> &'a str {
    serde_json::from_str::<std::collections::HashMap<&str, &RawValue>>(object).unwrap()[key].get()
}

fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

fn response(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

fn error(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}
