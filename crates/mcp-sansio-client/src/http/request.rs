//! Requests as they go on the wire. The core has already checked every name and value.

use std::fmt::Write;

use bytes::Bytes;
use mcp_sansio::shared::USER_AGENT;
use mcp_sansio::{HttpRequest, Url};

use super::proxy::Proxy;
use crate::reactor::transfer::Outgoing;

/// A body up to this size is copied behind its head, so that one write sends both.
const SMALL_BODY: usize = 16 << 10;

/// With a `forwarder`, the request is addressed to that proxy.
pub(super) fn encode(request: &HttpRequest, forwarder: Option<&Proxy>) -> Outgoing {
    let (url, body) = (request.url(), request.body());
    let (joined, apart) =
        if body.len() <= SMALL_BODY { (&body[..], Bytes::new()) } else { (&[][..], body.clone()) };
    let mut head = String::with_capacity(512 + joined.len());
    head.extend([request.method(), " "]);
    if forwarder.is_some() {
        head.extend(["http://", url.authority()]);
    }
    head.extend([url.target(), " HTTP/1.1\r\nHost: ", url.authority(), "\r\n"]);
    for (name, value) in request.headers().chain(forwarder.and_then(Proxy::authorization)) {
        head.extend([name, ": ", value, "\r\n"]);
    }
    if request.method() == "POST" {
        let _ = write!(head, "Content-Length: {}\r\n", body.len());
    }
    head.push_str("\r\n");
    let mut head = head.into_bytes();
    head.extend_from_slice(joined);
    Outgoing::new(head.into(), apart)
}

/// Asks `proxy` for a tunnel to `url`'s host.
pub(super) fn connect(url: &Url, proxy: &Proxy) -> Outgoing {
    let target = host_and_port(url);
    let mut head = format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n");
    head.extend(["User-Agent: ", USER_AGENT, "\r\n"]);
    if let Some((name, value)) = proxy.authorization() {
        head.extend([name, ": ", value, "\r\n"]);
    }
    head.push_str("\r\n");
    Outgoing::new(head.into(), Bytes::new())
}

pub(super) fn host_and_port(url: &Url) -> String {
    let (host, port) = (url.host(), url.port());
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
