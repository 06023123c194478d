//! The kit, as its users see it.

mod faults;
mod handlers;
mod loops;
mod properties;

use std::time::Duration;

use mcp_sansio::{Error, Event, Json, Offer, Request, Session, Version};
use mcp_sansio_testkit::{ScriptedServer, Transport};
use serde_json::{Value, json};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);
const OLD: Version = Version::V2025_11_25;
const NEW: Version = Version::V2026_07_28;
const TRANSPORTS: [Transport; 5] = [
    Transport::Stdio,
    Transport::Streams,
    Transport::Messages,
    Transport::Streamable,
    Transport::Sse,
];

/// A server for each revision on each of its transports.
fn servers() -> impl Iterator<Item = ScriptedServer> {
    let versions = [Version::V2024_11_05, Version::V2025_03_26, Version::V2025_06_18, OLD, NEW];
    let pairs = TRANSPORTS.into_iter().flat_map(move |it| versions.map(|version| (it, version)));
    pairs
        .filter(|&pair| pair != (Transport::Sse, NEW))
        .map(|(it, version)| ScriptedServer::new(it, version))
}

fn session_for(server: &ScriptedServer) -> Session {
    Session::new(server.config().offer(Offer::FormElicitation))
}

fn form(message: &str) -> Value {
    json!({"message": message, "requestedSchema": {"type": "object", "properties": {}}})
}

/// Makes a request and waits for its end. Each question is answered with its own message.
fn ask<T>(
    server: &mut ScriptedServer,
    session: &mut Session,
    request: Request<T>,
) -> Result<Value, Error> {
    let call = session.request(server.now(), request);
    loop {
        match server.next_event(session, HOUR).expect("the call ends") {
            Event::Completed(id, outcome) if id == call => return outcome?.decode(),
            Event::Question(question) => {
                let said = question.params().decode::<Value>()?["message"].take();
                let answer = Json::encode(&json!({"action": "accept", "content": {"said": said}}));
                session.answer(server.now(), question.id(), Ok(answer?));
            }
            _ => {}
        }
    }
}

fn call(server: &mut ScriptedServer, session: &mut Session, tool: &str) -> Result<Value, Error> {
    ask(server, session, Request::call_tool(tool, json!({})))
}
