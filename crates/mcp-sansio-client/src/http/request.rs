//! Requests as they go on the wire. The core has already checked every name and value.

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
    let mut head = Vec::with_capacity(512 + joined.len());
    let mut put = |text: &str| head.extend_from_slice(text.as_bytes());
    put(request.method());
    put(" ");
    if forwarder.is_some() {
        put("http://");
        put(url.authority());
    }
    put(url.target());
    put(" HTTP/1.1");
    let mut field = |(name, value)| {
        put("\r\n");
        put(name);
        put(": ");
        put(value);
    };
    let mut length = itoa::Buffer::new();
    field(("Host", url.authority()));
    request.headers().for_each(&mut field);
    forwarder.and_then(Proxy::authorization).into_iter().for_each(&mut field);
    if request.method() == "POST" {
        field(("Content-Length", length.format(body.len())));
    }
    put("\r\n\r\n");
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
