//! Calls a tool with the core as WebAssembly. `host.mjs` lends it `fetch` and a clock.
//!
//! ```text
//! cargo build --target wasm32-unknown-unknown
//! node host.mjs target/wasm32-unknown-unknown/debug/client.wasm \
//!     http://127.0.0.1:8000/mcp echo '{"message": "hello"}'
//! ```
//!
//! Only numbers cross the boundary. To pass bytes in, the host copies them to the address that
//! [`reserve`] gives, and then calls the export that takes them.

use std::cell::RefCell;
use std::error::Error;
use std::time::Duration;

use mcp_sansio::model::{CallToolResult, FromResult};
use mcp_sansio::{Action, CallId, Config, Event, HttpRequest, HttpTransport};
use mcp_sansio::{Input, Instant, Json, Request, Session};
use serde_json::json;

/// What the host lends. None of these calls an export before it returns.
mod host {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        /// Milliseconds on a monotonic clock.
        pub safe fn now() -> f64;
        /// Replaces the timer that calls `tick`. A negative time clears it.
        pub safe fn set_timer(milliseconds: f64);
        /// Sends an HTTP request, given as JSON.
        pub safe fn send(channel: u64, request: *const u8, length: usize);
        /// Aborts it, unless it has ended.
        pub safe fn release(channel: u64);
        /// Shows the call's result, or why there is none.
        pub safe fn finish(failed: bool, text: *const u8, length: usize);
        /// Shows something that was skipped or repaired.
        pub safe fn note(text: *const u8, length: usize);
    }
}

thread_local! {
    static INBOX: RefCell<Vec<u8>> = RefCell::default();
    static CLIENT: RefCell<Option<(Session, CallId)>> = RefCell::default();
}

/// Makes room for the bytes that the next export takes.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    INBOX.set(vec![0; length]);
    INBOX.with_borrow_mut(|inbox| inbox.as_mut_ptr())
}

/// Starts the call. Takes the URL, the tool and its arguments, as a JSON list of three strings.
#[unsafe(no_mangle)]
pub extern "C" fn start() {
    let begin = || -> Result<_, Box<dyn Error>> {
        let [url, tool, arguments]: [String; 3] = serde_json::from_slice(&INBOX.take())?;
        let arguments: Json = serde_json::from_str(&arguments)
            .map_err(|cause| format!("the arguments are not JSON: {cause}"))?;
        let mut session = Session::new(Config::http(url.parse()?, HttpTransport::Auto));
        let call = session.request(now(), Request::call_tool(tool, arguments));
        Ok((session, call))
    };
    match begin() {
        Ok(client) => CLIENT.set(Some(client)),
        Err(error) => finish(true, &error.to_string()),
    }
    turn(None);
}

/// A response began. Takes its headers, as the JSON `[[name, value], …]`.
#[unsafe(no_mangle)]
pub extern "C" fn head(channel: u64, status: u16) {
    turn(Some(match serde_json::from_slice::<Vec<(String, String)>>(&INBOX.take()) {
        Ok(headers) => Input::head(channel.into(), status, headers),
        Err(error) => Input::failed(channel.into(), error),
    }));
}

/// Takes a piece of a response's body.
#[unsafe(no_mangle)]
pub extern "C" fn data(channel: u64) {
    turn(Some(Input::data(channel.into(), INBOX.take())));
}

/// A response's body ended.
#[unsafe(no_mangle)]
pub extern "C" fn ended(channel: u64) {
    turn(Some(Input::ended(channel.into())));
}

/// An exchange failed. Takes the cause, as text.
#[unsafe(no_mangle)]
pub extern "C" fn failed(channel: u64) {
    turn(Some(Input::failed(channel.into(), String::from_utf8_lossy(&INBOX.take()))));
}

/// The timer fired.
#[unsafe(no_mangle)]
pub extern "C" fn tick() {
    turn(None);
}

/// Feeds the session, and does all that it then asks.
fn turn(input: Option<Input>) {
    CLIENT.with_borrow_mut(|client| {
        let Some((session, call)) = client else { return };
        if let Some(input) = input {
            session.handle_input(now(), input);
        }
        session.handle_timeout(now());
        loop {
            if let Some(action) = session.poll_action() {
                perform(session, action);
                continue;
            }
            match session.poll_event() {
                Some(Event::Completed(id, result)) if id == *call => {
                    match result.and_then(|json| CallToolResult::from_result(&json, &mut note)) {
                        Ok(result) => finish(result.is_error, &result.text()),
                        Err(error) => finish(true, &error.to_string()),
                    }
                    session.close(now());
                }
                Some(Event::Diagnostic(diagnostic)) => note(diagnostic),
                Some(_) => {}
                None => break,
            }
        }
        host::set_timer(session.poll_timeout().map_or(-1.0, |at| (at - now()).as_secs_f64() * 1e3));
    });
}

fn perform(session: &mut Session, action: Action) {
    match action {
        Action::Http(channel, request) => {
            let request = describe(&request);
            host::send(channel.into(), request.as_ptr(), request.len());
            // `fetch` doesn't say when it has a connection, so from here the call may have run.
            session.handle_input(now(), Input::opened(channel));
        }
        Action::Release(channel) => host::release(channel.into()),
        _ => {}
    }
}

fn describe(request: &HttpRequest) -> String {
    let headers: Vec<_> = request.headers().collect();
    let body = (!request.body().is_empty()).then(|| String::from_utf8_lossy(request.body()));
    let (url, method) = (request.url().as_str(), request.method());
    json!({"url": url, "method": method, "headers": headers, "body": body}).to_string()
}

fn now() -> Instant {
    Instant::ZERO + Duration::from_secs_f64(host::now() / 1e3)
}

fn finish(failed: bool, text: &str) {
    host::finish(failed, text.as_ptr(), text.len());
}

fn note(diagnostic: mcp_sansio::Diagnostic) {
    let text = diagnostic.to_string();
    host::note(text.as_ptr(), text.len());
}
