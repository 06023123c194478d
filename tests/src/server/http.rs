//! The test server over HTTP/1.1, with a thread for each connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use super::{Era, Server, Sink, lock};

const EVENT_STREAM: &str = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\
                            Transfer-Encoding: chunked\r\n";

/// Serves Streamable HTTP at `/mcp` and HTTP+SSE at `/sse`, for ever. All clients share one state.
/// `/status/N` answers anything with that status and the body `the gateway says no`.
///
/// # Errors
/// If accepting fails.
pub fn serve_http(era: Era, listener: &TcpListener) -> io::Result<()> {
    let server = Arc::new(Mutex::new(Server::new(era)));
    loop {
        let (socket, server) = (Arc::new(listener.accept()?.0), Arc::clone(&server));
        socket.set_nodelay(true)?;
        thread::spawn(move || {
            let (mut input, mut streams) = (BufReader::new(&*socket), Vec::new());
            while let Ok(Some(request)) = Request::read(&mut input) {
                streams.extend(respond(&mut lock(&server), &request, &socket));
            }
            let is_gone = |sink: &Sink| streams.iter().any(|own| Arc::ptr_eq(own, sink));
            lock(&server).listeners.retain(|(_, sink)| !is_gone(sink));
        });
    }
}

struct Request {
    method: String,
    path: String,
    body: Value,
}

impl Request {
    fn read(input: &mut BufReader<&TcpStream>) -> io::Result<Option<Self>> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if input.read_until(b'\n', &mut head)? == 0 {
                return Ok(None);
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let length = (parsed.headers.iter())
            .find(|header| header.name.eq_ignore_ascii_case("content-length"))
            .and_then(|header| serde_json::from_slice(header.value).ok());
        let mut body = vec![0; length.unwrap_or(0)];
        input.read_exact(&mut body)?;
        Ok(Some(Self {
            method: parsed.method.unwrap_or_default().into(),
            path: parsed.path.unwrap_or_default().into(),
            body: serde_json::from_slice(&body).unwrap_or_default(),
        }))
    }
}

/// Returns the event stream that it began, if any.
fn respond(server: &mut Server, request: &Request, socket: &Arc<TcpStream>) -> Option<Sink> {
    let Request { method, path, body } = request;
    let whole = |status: &str, body: &str| {
        let length = body.len();
        send(socket, &format!("HTTP/1.1 {status} -\r\nContent-Length: {length}\r\n\r\n{body}"));
        None
    };
    match (server.era, method.as_str(), path.as_str()) {
        (_, "POST", "/mcp") if body["id"].is_null() || body["method"].is_null() => {
            server.receive(body, &(Arc::new(|_: &Value| {}) as Sink));
            whole("202", "")
        }
        (_, "POST", "/mcp") => {
            let session = if body["method"] == "initialize" { "Mcp-Session-Id: 1\r\n" } else { "" };
            send(socket, &format!("{EVENT_STREAM}{session}\r\n"));
            let sink = event_stream(socket, true);
            server.receive(body, &sink);
            Some(sink)
        }
        (Era::Legacy, "GET", "/mcp" | "/sse") => {
            send(socket, &format!("{EVENT_STREAM}\r\n"));
            if path == "/sse" {
                send(socket, &chunk("event: endpoint\ndata: /messages\n\n"));
            }
            let sink = event_stream(socket, false);
            server.listeners.push((Value::Null, Arc::clone(&sink)));
            Some(sink)
        }
        (Era::Legacy, "POST", "/messages") => match server.listeners.last().cloned() {
            Some((_, newest_stream)) => {
                whole("202", "");
                server.receive(body, &newest_stream);
                None
            }
            None => whole("404", ""),
        },
        (Era::Legacy, "DELETE", "/mcp") => {
            server.journal.push(json!({"method": "DELETE"}));
            whole("200", "")
        }
        _ => match path.strip_prefix("/status/") {
            Some(status) => whole(status, "the gateway says no"),
            None => whole("405", ""),
        },
    }
}

fn event_stream(socket: &Arc<TcpStream>, ends_on_response: bool) -> Sink {
    let socket = Arc::clone(socket);
    Arc::new(move |message| {
        let end = if ends_on_response && message["method"].is_null() { "0\r\n\r\n" } else { "" };
        send(&socket, &(chunk(&format!("event: message\ndata: {message}\n\n")) + end));
    })
}

fn chunk(text: &str) -> String {
    format!("{:x}\r\n{text}\r\n", text.len())
}

fn send(mut socket: &TcpStream, text: &str) {
    let _ = socket.write_all(text.as_bytes());
}
