//! Serves three tools over HTTP with the core as WebAssembly. `handler.mjs` makes a `fetch` handler of
//! it, and `serve.cjs` has Node listen with that.
//!
//! ```text
//! cargo build --target wasm32-unknown-unknown
//! npm install @hono/node-server
//! node serve.cjs ../target/wasm32-unknown-unknown/debug/server.wasm 8000
//! ```
//!
//! Only numbers cross the boundary. To pass bytes in, the host copies them to the address that
//! [`reserve`] gives, and then calls the export that takes them.

#[path = "../../../mio_server/tools.rs"]
mod tools;

use std::cell::RefCell;
use std::time::Duration;

use mcp_sansio::model::Implementation;
use mcp_sansio::server::{Endpoint, EndpointAction, EndpointConfig, RequestHead};
use mcp_sansio::{Input, Instant};
use serde_json::json;

use crate::tools::Tools;

/// What the host lends. None of these calls an export before it returns.
mod host {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        /// Milliseconds on a monotonic clock.
        pub safe fn now() -> f64;
        /// Replaces the timer that calls `tick`. A negative time clears it.
        pub safe fn set_timer(milliseconds: f64);
        /// Begins a response, whose status and headers are given as JSON.
        pub safe fn head(channel: u64, head: *const u8, length: usize);
        /// Adds to its body, and later calls `written` or `failed`.
        pub safe fn write(channel: u64, bytes: *const u8, length: usize);
        /// Adds to its body, and ends it.
        pub safe fn end(channel: u64, bytes: *const u8, length: usize);
        /// Breaks it off.
        pub safe fn abort(channel: u64);
        /// Shows a line to the operator.
        pub safe fn log(text: *const u8, length: usize);
    }
}

thread_local! {
    static INBOX: RefCell<Vec<u8>> = RefCell::default();
    static SERVER: RefCell<Option<(Endpoint, Tools)>> = RefCell::default();
}

/// Makes room for the bytes that the next export takes.
#[unsafe(no_mangle)]
pub extern "C" fn reserve(length: usize) -> *mut u8 {
    INBOX.set(vec![0; length]);
    INBOX.with_borrow_mut(|inbox| inbox.as_mut_ptr())
}

/// Starts the server, given the Unix time at which the host's clock was 0. Takes 32 random bytes.
#[unsafe(no_mangle)]
pub extern "C" fn start(origin_milliseconds: f64) {
    let seed = INBOX.take().try_into().expect("the host gives 32 bytes");
    let config = EndpointConfig::new(Implementation::new("wasm-server", "1.0")).path("/mcp");
    let mut endpoint =
        Endpoint::new(config, seed, Duration::from_secs_f64(origin_milliseconds / 1e3));
    let tools = Tools::new(&mut endpoint, now(), |line| host::log(line.as_ptr(), line.len()));
    SERVER.set(Some((endpoint, tools.expect("the schemas are of objects"))));
}

/// A request came. Takes the JSON `[method, path, [[name, value], …]]`, and gives its channel.
///
/// Any answer waits for the next turn, since the host has yet to learn the channel.
#[unsafe(no_mangle)]
pub extern "C" fn open() -> u64 {
    let (method, path, headers): (String, String, Vec<(String, String)>) =
        serde_json::from_slice(&INBOX.take()).expect("the host gives a request's head");
    SERVER.with_borrow_mut(|server| {
        let (endpoint, _) = server.as_mut().expect("the host has called `start`");
        endpoint.open_http(now(), RequestHead::new(&method, &path, headers)).into()
    })
}

/// Takes a piece of a request's body.
#[unsafe(no_mangle)]
pub extern "C" fn data(channel: u64) {
    turn(Some(Input::data(channel.into(), INBOX.take())));
}

/// A request's body ended.
#[unsafe(no_mangle)]
pub extern "C" fn ended(channel: u64) {
    turn(Some(Input::ended(channel.into())));
}

/// The reader of a response has taken the last write.
#[unsafe(no_mangle)]
pub extern "C" fn written(channel: u64) {
    turn(Some(Input::written(channel.into())));
}

/// The client went away. In 2026-07-28 that cancels its call.
#[unsafe(no_mangle)]
pub extern "C" fn failed(channel: u64) {
    turn(Some(Input::failed(channel.into(), "the client went away")));
}

/// The timer fired, or a request was opened.
#[unsafe(no_mangle)]
pub extern "C" fn tick() {
    turn(None);
}

/// Feeds the endpoint, and does all that it then asks.
fn turn(input: Option<Input>) {
    SERVER.with_borrow_mut(|server| {
        let (endpoint, tools) = server.as_mut().expect("the host has called `start`");
        let now = now();
        if let Some(input) = input {
            endpoint.handle_input(now, input);
        }
        tools.handle_timeout(endpoint, now);
        endpoint.handle_timeout(now);
        while let Some(event) = endpoint.poll_event() {
            tools.handle_event(endpoint, now, event);
        }
        while let Some(action) = endpoint.poll_action() {
            perform(action);
        }
        let deadline = endpoint.poll_timeout().into_iter().chain(tools.poll_timeout()).min();
        host::set_timer(deadline.map_or(-1.0, |at| (at - now).as_secs_f64() * 1e3));
    });
}

fn perform(action: EndpointAction) {
    match action {
        EndpointAction::Head(channel, head) => {
            let headers: Vec<_> = head.headers().collect();
            let head = json!({"status": head.status(), "headers": headers}).to_string();
            host::head(channel.into(), head.as_ptr(), head.len());
        }
        EndpointAction::Write(channel, bytes) => {
            host::write(channel.into(), bytes.as_ptr(), bytes.len())
        }
        EndpointAction::End(channel, bytes) => {
            host::end(channel.into(), bytes.as_ptr(), bytes.len())
        }
        EndpointAction::Abort(channel) => host::abort(channel.into()),
        _ => {}
    }
}

fn now() -> Instant {
    Instant::ZERO + Duration::from_secs_f64(host::now() / 1e3)
}
