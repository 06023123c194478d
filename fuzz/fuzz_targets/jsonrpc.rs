//! Any bytes as a server's output while two calls are under way.
//!
//! They mean the same wherever they are cut, except after a closing bracket. They cost no later
//! message, and both calls end once.
//! Where they are a proper message, the session reads what `serde_json` does.
//!
//! The first byte is the length of the chunks. The rest is the output.
#![no_main]

use mcp_sansio::{Action, Config, Event, Input, Instant, Offer, Request, Session, Version};
use serde_json::{Value, json};

const NOW: Instant = Instant::ZERO;
const GREETING: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"capabilities":{}}}"#;
/// The calls have the wire ids 2 and 3.
const FIRST_ID: u64 = 2;
const LATER_MESSAGE: &str = "\n{\"jsonrpc\":\"2.0\",\"method\":\"later\"}\n";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&length, output)) = bytes.split_first() else { return };
    let events = events_for(output, usize::MAX);
    assert_eq!(events, events_for(output, usize::from(length) + 1), "chunks change the meaning");
    if let Ok(message) = serde_json::from_slice::<Value>(output) {
        compare(&message, &events_for(message.to_string().as_bytes(), usize::MAX));
        // An indented result that doesn't fit its call is taken for a log.
        if message.get("result").is_none_or(|result| !result["content"].is_null()) {
            compare(&message, &events_for(format!("{message:#}").as_bytes(), usize::MAX));
        }
    }
});

fn events_for(output: &[u8], chunk_length: usize) -> Vec<Event> {
    let config = Config::streams().versions(Version::V2026_07_28..=Version::V2026_07_28);
    let mut session = Session::new(config.offer(Offer::FormElicitation).offer(Offer::Roots));
    let calls = [(); 2].map(|()| session.request(NOW, Request::new("tools/call", ())));
    let Some(Action::Open(channel)) = session.poll_action() else { panic!("nothing is opened") };
    feed(&mut session, Input::opened(channel));
    feed(&mut session, Input::data(channel, format!("{GREETING}\n")));
    while session.poll_event().is_some() {}

    let mut pending = Vec::new();
    for chunk in output.chunks(chunk_length) {
        pending.extend_from_slice(chunk);
        if !may_be_whole(&pending) {
            session.handle_input(NOW, Input::data(channel, std::mem::take(&mut pending)));
        }
    }
    pending.push(b'\n');
    session.handle_input(NOW, Input::data(channel, pending));
    feed(&mut session, Input::data(channel, LATER_MESSAGE));
    session.close(NOW);

    let events: Vec<_> = std::iter::from_fn(|| session.poll_event()).collect();
    for call in calls {
        let ends =
            events.iter().filter(|event| matches!(event, Event::Completed(id, _) if *id == call));
        assert_eq!(ends.count(), 1, "{events:?}");
    }
    for event in &events {
        match event {
            Event::Completed(_, Ok(result)) => assert!(str::from_utf8(result.as_bytes()).is_ok()),
            Event::Completed(_, Err(error)) => {
                assert!(!error.to_string().contains(char::is_control))
            }
            Event::Diagnostic(note) => assert!(!note.to_string().contains(char::is_control)),
            _ => {}
        }
    }
    let is_later =
        |event: &Event| matches!(event, Event::Notification(it) if it.method() == "later");
    assert!(events.iter().any(is_later), "the next message is lost: {events:?}");
    events
}

/// Where the output stops after a closing bracket, the session needs no newline. So a cut there has meaning.
fn may_be_whole(bytes: &[u8]) -> bool {
    matches!(bytes.iter().rfind(|&&byte| byte > b' ' || byte == b'\n'), Some(b'}' | b']'))
}

/// Feeds an input in, and takes every write that follows. No id that is echoed may break a line.
fn feed(session: &mut Session, input: Input) {
    session.handle_input(NOW, input);
    while let Some(action) = session.poll_action() {
        if let Action::Write(channel, lines) = action {
            for line in lines.split_inclusive(|byte| b"\r\n".contains(byte)) {
                let is_whole = line.starts_with(b"{\"jsonrpc\":\"2.0\"") && line.ends_with(b"}\n");
                assert!(is_whole, "the client writes {}", line.escape_ascii());
            }
            session.handle_input(NOW, Input::written(channel));
        }
    }
}

fn compare(message: &Value, events: &[Event]) {
    let has_only = |keys: &[&str]| {
        let is_listed = |key: &String| key == "jsonrpc" || keys.contains(&key.as_str());
        message["jsonrpc"] == "2.0"
            && message.as_object().is_some_and(|it| it.keys().all(is_listed))
    };
    let (result, error, params) = (&message["result"], &message["error"], &message["params"]);
    let (expected, found) = match events.first() {
        _ if message["id"] != FIRST_ID && message.get("id").is_some() => return,
        first if has_only(&["id", "result"]) && result.is_object() && message["id"] == FIRST_ID => {
            if result.get("resultType").is_some_and(|kind| kind != "complete")
                || result.get("result").is_some()
            {
                return;
            }
            let Some(Event::Completed(_, Ok(found))) = first else { panic!("{events:?}") };
            (result.clone(), found.decode().expect("the result is JSON"))
        }
        first if has_only(&["id", "error"]) && message["id"] == FIRST_ID => {
            let (Some(code), Some(text)) = (error["code"].as_i64(), error["message"].as_str())
            else {
                return;
            };
            // This one makes the session list the tools and try again.
            if code == -32020 {
                return;
            }
            let Some(Event::Completed(_, Err(found))) = first else { panic!("{events:?}") };
            (json!([code, text]), json!(found.rpc().map(|rpc| (rpc.code(), rpc.message()))))
        }
        first if has_only(&["method", "params"]) && params.is_object() => {
            let is_foreign =
                |method: &&str| !method.is_empty() && !method.starts_with("notifications/");
            let Some(method) = message["method"].as_str().filter(is_foreign) else { return };
            let Some(Event::Notification(found)) = first else { panic!("{events:?}") };
            (
                json!([method, params]),
                json!([found.method(), found.params().decode::<Value>().ok()]),
            )
        }
        _ => return,
    };
    assert_eq!(found, expected);
}
