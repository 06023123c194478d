//! A server that keeps nothing, and misbehaves as the tool's name says.

use std::io;

use mcp_sansio::Version;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

/// The tool `oversize` passes this limit.
pub(crate) const MAX_MESSAGE_BYTES: usize = 4096;

enum Reply {
    Messages(Vec<String>),
    /// Over HTTP this status, and on a byte stream an error.
    Status(u16, String),
    Silence,
    HangUp,
}

/// A result that does for both `initialize` and `server/discover`.
fn hello(version: Version) -> Value {
    json!({
        "protocolVersion": version.to_string(),
        "supportedVersions": [version.to_string()],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "faulty", "version": "1.0.0"},
    })
}

fn reply(message: &[u8], version: Version) -> io::Result<Reply> {
    let message: Value = serde_json::from_slice(message)?;
    let (id, params) = (&message["id"], &message["params"]);
    let response = |id: &Value, result| json!({"jsonrpc": "2.0", "id": id, "result": result});
    let text = |text: &str| json!({"content": [{"type": "text", "text": text}]});
    let echo = response(id, text(&params["arguments"]["number"].to_string())).to_string();
    let error = || {
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32000, "message": "no"}}).to_string()
    };
    Ok(Reply::Messages(match params["name"].as_str() {
        _ if id.is_null() => vec![],
        None => vec![response(id, hello(version)).to_string()],
        Some("twice") => vec![echo.clone(), echo],
        Some("noise") => vec!["a line of a log".into(), echo],
        Some("stray") => vec![response(&json!(u32::MAX), text("whose?")).to_string(), echo],
        Some("progress") => {
            let params = json!({"progressToken": params["_meta"]["progressToken"], "progress": 1});
            let method = "notifications/progress";
            vec![json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string(), echo]
        }
        Some("error") => vec![error()],
        Some("cut") => vec![format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":["#)],
        Some("oversize") => vec![response(id, text(&"x".repeat(MAX_MESSAGE_BYTES))).to_string()],
        Some("status-500") => return Ok(Reply::Status(500, error())),
        Some("status-404") => return Ok(Reply::Status(404, error())),
        Some("silence") => return Ok(Reply::Silence),
        Some("hang-up") => return Ok(Reply::HangUp),
        Some(_) => vec![echo],
    }))
}

/// Serves Streamable HTTP, or else one message to a line, and gives the port on loopback.
pub(crate) async fn listen(over_http: bool, version: Version) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            socket.set_nodelay(true).unwrap();
            match over_http {
                true => tokio::spawn(serve_http(socket, version)),
                false => tokio::spawn(serve_lines(socket, version)),
            };
        }
    });
    port
}

async fn serve_lines(stream: TcpStream, version: Version) -> io::Result<()> {
    let mut lines = BufReader::new(stream).lines();
    while let Some(line) = lines.next_line().await? {
        let messages = match reply(line.as_bytes(), version)? {
            Reply::Messages(messages) => messages,
            Reply::Status(_, error) => vec![error],
            Reply::Silence => continue,
            Reply::HangUp => break,
        };
        for message in messages {
            lines.get_mut().write_all((message + "\n").as_bytes()).await?;
        }
    }
    Ok(())
}

async fn serve_http(socket: TcpStream, version: Version) -> io::Result<()> {
    // Small, so that the number of idle connections hardly shows in the heap.
    let mut socket = BufReader::with_capacity(256, socket);
    while let Some(body) = read_request(&mut socket).await? {
        let reply = match body.is_empty() {
            true => Reply::Status(405, String::new()),
            false => reply(&body, version)?,
        };
        let (status, kind, body) = match reply {
            Reply::Messages(messages) if messages.is_empty() => (202, "text/plain", String::new()),
            Reply::Messages(messages) => {
                let events = messages.iter().map(|message| format!("data: {message}\n\n"));
                (200, "text/event-stream", events.collect())
            }
            Reply::Status(status, error) => (status, "application/json", error),
            Reply::Silence => continue,
            Reply::HangUp => break,
        };
        let response = format!(
            "HTTP/1.1 {status} -\r\nMcp-Session-Id: 1\r\nContent-Type: {kind}\r\n\
             Content-Length: {}\r\n\r\n{body}",
            body.len()
        );
        socket.write_all(response.as_bytes()).await?;
    }
    Ok(())
}

/// The next request's body.
async fn read_request(socket: &mut BufReader<TcpStream>) -> io::Result<Option<Vec<u8>>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if socket.read_until(b'\n', &mut head).await? == 0 {
            return Ok(None);
        }
    }
    let mut body = vec![0; content_length(&head).unwrap_or(0)];
    socket.read_exact(&mut body).await?;
    Ok(Some(body))
}

fn content_length(head: &[u8]) -> Option<usize> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head).ok()?;
    let header = request.headers.iter().find(|h| h.name.eq_ignore_ascii_case("content-length"))?;
    serde_json::from_slice(header.value).ok()
}
