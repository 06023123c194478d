//! An MCP server of the 2026 era that leaves the HTTP of each tool call to the test.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, Mutex};

use mcp_sansio_client::Server;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{content_length, listen, read_head};

/// A request with a larger body is refused before it is read.
const MAX_BODY: u64 = 8 << 20;

pub(crate) struct Call<'a> {
    /// The `message` argument.
    pub(crate) message: &'a str,
    /// The JSON-RPC response that echoes it.
    pub(crate) answer: String,
    pub(crate) socket: &'a mut dyn Write,
}

/// What becomes of the connection after a call.
pub(crate) enum Then {
    Keep,
    Close,
}

type Script = dyn Fn(Call<'_>) -> io::Result<Then> + Send + Sync;

pub(crate) struct Origin {
    pub(crate) port: u16,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    accepted: Vec<TcpStream>,
    ended: usize,
    heads: Vec<String>,
    messages: Vec<String>,
}

/// A whole response with a `Content-Length`, and a keep-alive that outlasts a loaded machine's stalls.
pub(crate) fn sized(body: &str) -> String {
    let length = body.len();
    format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nKeep-Alive: timeout=60\r\n\
         Content-Length: {length}\r\n\r\n{body}"
    )
}

impl Call<'_> {
    pub(crate) fn send(&mut self, text: &str, then: Then) -> io::Result<Then> {
        self.socket.write_all(text.as_bytes())?;
        self.socket.flush().map(|()| then)
    }

    pub(crate) fn echo(mut self) -> io::Result<Then> {
        self.send(&sized(&self.answer), Then::Keep)
    }
}

impl Origin {
    pub(crate) fn echoing(tls: Option<Arc<ServerConfig>>) -> Self {
        Self::start(tls, |call| call.echo())
    }

    pub(crate) fn start(
        tls: Option<Arc<ServerConfig>>,
        script: impl Fn(Call<'_>) -> io::Result<Then> + Send + Sync + 'static,
    ) -> Self {
        let (script, seen) = (Arc::new(script), Arc::<Mutex<Seen>>::default());
        let shared = seen.clone();
        let port = listen(move |socket| {
            shared.lock().unwrap().accepted.push(socket.try_clone()?);
            let _ = match &tls {
                Some(tls) => {
                    let session = ServerConnection::new(tls.clone()).unwrap();
                    serve(StreamOwned::new(session, &socket), &*script, &shared)
                }
                None => serve(&socket, &*script, &shared),
            };
            shared.lock().unwrap().ended += 1;
            socket.shutdown(Shutdown::Both)
        });
        Self { port, seen }
    }

    pub(crate) fn at(&self, scheme_and_host: &str) -> Server {
        Server::url(format!("{scheme_and_host}:{}/mcp?key=1", self.port))
    }

    pub(crate) fn server(&self) -> Server {
        self.at("http://127.0.0.1")
    }

    pub(crate) fn accepted(&self) -> usize {
        self.seen.lock().unwrap().accepted.len()
    }

    pub(crate) fn open(&self) -> usize {
        let seen = self.seen.lock().unwrap();
        seen.accepted.len() - seen.ended
    }

    pub(crate) fn heads(&self) -> Vec<String> {
        self.seen.lock().unwrap().heads.clone()
    }

    /// The message of every call that was run.
    pub(crate) fn messages(&self) -> Vec<String> {
        self.seen.lock().unwrap().messages.clone()
    }

    pub(crate) fn close_connections(&self) {
        for socket in &self.seen.lock().unwrap().accepted {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }
}

fn serve(socket: impl Read + Write, script: &Script, seen: &Mutex<Seen>) -> io::Result<()> {
    let mut socket = BufReader::new(socket);
    loop {
        let head = read_head(&mut socket)?;
        let length = content_length(&head);
        seen.lock().unwrap().heads.push(head);
        if length > MAX_BODY {
            socket.get_mut().write_all(b"HTTP/1.1 413 \r\nContent-Length: 9\r\n\r\ntoo large")?;
            // Neither reading on nor closing, so that the upload is stuck for good.
            loop {
                std::thread::park();
            }
        }
        let mut body = Vec::new();
        socket.by_ref().take(length).read_to_end(&mut body)?;
        let request: Value = serde_json::from_slice(&body)?;
        let message = request["params"]["arguments"]["message"].as_str();
        let (answer, socket) = (answer(&body), socket.get_mut());
        let call = Call { message: message.unwrap_or_default(), answer, socket };
        seen.lock().unwrap().messages.extend(message.map(String::from));
        if let Then::Close = if message.is_some() { script(call)? } else { call.echo()? } {
            return Ok(());
        }
    }
}

/// The JSON-RPC response to a request.
pub(crate) fn answer(request: &[u8]) -> String {
    let request: Value = serde_json::from_slice(request).unwrap();
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result(&request)}).to_string()
}

fn result(request: &Value) -> Value {
    let mut result = match request["method"].as_str() {
        Some("tools/call") => {
            json!({"content": [{"type": "text", "text": request["params"]["arguments"]["message"]}]})
        }
        Some("tools/list") => {
            json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]})
        }
        _ => json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}),
    };
    result["resultType"] = "complete".into();
    result
}
