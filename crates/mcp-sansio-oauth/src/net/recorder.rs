//! Writes each HTTP exchange down, as lines of a session's recording: one for the request, and one
//! for what came of it.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_sansio::{Channel, HttpRequest, Input, Instant, Secrets, Url};
use serde_json::{Value, json};

use super::redact::Body;

/// The headers of a request that hold no secret.
const PLAIN_HEADERS: [&str; 5] =
    ["Accept", "Accept-Encoding", "Content-Type", "MCP-Protocol-Version", "User-Agent"];
/// The headers of a reply that are written down.
const REPLY_HEADERS: [&str; 5] =
    ["Content-Type", "Content-Encoding", "Location", "Retry-After", "WWW-Authenticate"];

/// Of a longer reply only the size is told.
const MAX_BODY_BYTES: usize = 256 << 10;

pub(crate) struct Recorder {
    /// The keys in the server's URL, which the paths of its metadata repeat.
    of_server: Secrets,
    /// The machine has one at a time.
    exchange: Option<Exchange>,
    lines: VecDeque<String>,
}

struct Exchange {
    channel: Channel,
    /// All that the request bore.
    secrets: Secrets,
    head: Option<Input>,
    body: Vec<u8>,
    size: usize,
}

impl Recorder {
    pub(crate) fn new(server: &Url) -> Self {
        let of_server = Secrets::new().variable("URL", server.as_str());
        Self { of_server, exchange: None, lines: VecDeque::new() }
    }

    pub(crate) fn request(&mut self, now: Instant, channel: Channel, request: &HttpRequest) {
        let is_plain = |name: &str| PLAIN_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(name));
        let (body, mut secrets) = (Body::read(request.body()), self.of_server.clone());
        let (mut headers, mut masked) = (Vec::new(), Vec::new());
        for (name, value) in request.headers() {
            if !is_plain(name) {
                secrets =
                    password(value).iter().fold(secrets.value(value), |all, it| all.value(it));
                masked.push(name);
            }
            headers.push([name, if is_plain(name) { value } else { "" }]);
        }
        let secrets = body.learn(secrets);
        let hide = |text: &str| secrets.hide(text);
        let start =
            format!("{} {}", request.method(), hide(&without_query(request.url().as_str())));
        let body = body.show(false, &hide);
        let sent = json!({"start": start, "headers": headers, "masked": masked, "body": body});
        self.push(now, channel, &start, "sent", sent);
        self.exchange = Some(Exchange { channel, secrets, head: None, body: Vec::new(), size: 0 });
    }

    pub(crate) fn input(&mut self, now: Instant, input: &Input) {
        let Some(exchange) = self.exchange.as_mut().filter(|it| it.channel == input.channel())
        else {
            return;
        };
        if input.status().is_some() {
            exchange.head = Some(input.clone());
        }
        if let Some(bytes) = input.bytes() {
            exchange.size += bytes.len();
            if exchange.size <= MAX_BODY_BYTES {
                exchange.body.extend_from_slice(bytes);
            }
        }
        if let Some(end) = input.end() {
            self.end(now, input.channel(), end.err().map(|cause| input.secrets().hide(cause)));
        }
    }

    /// The exchange on this channel is over, by a `failure` of its connection or otherwise.
    pub(crate) fn end(&mut self, now: Instant, channel: Channel, failure: Option<String>) {
        let Some(exchange) = self.exchange.take_if(|it| it.channel == channel) else { return };
        let Some((head, status)) = exchange.head.as_ref().and_then(|it| Some((it, it.status()?)))
        else {
            let cause = exchange.secrets.hide(failure.as_deref().unwrap_or("it was given up"));
            return self.push(now, channel, &format!("no reply: {cause}"), "remark", true.into());
        };
        let body = Body::read(&exchange.body);
        let secrets = body.learn(exchange.secrets.clone());
        let hide = |text: &str| head.secrets().hide(&secrets.hide(text));
        let headers = REPLY_HEADERS.into_iter().flat_map(|name| {
            let shown = move |value| {
                if name == "Location" { without_query(value) } else { String::from(value) }
            };
            head.header(name).map(move |value| [name.into(), hide(&shown(value))])
        });
        let headers: Vec<[String; 2]> = headers.collect();
        let body = match exchange.size {
            ..=MAX_BODY_BYTES => body.show(status >= 400, &hide),
            size => format!("[{size} bytes]"),
        };
        let start = format!("HTTP {status}");
        self.push(
            now,
            channel,
            &start,
            "received",
            json!({"start": start, "headers": headers, "body": body}),
        );
        if let Some(cause) = failure {
            self.push(now, channel, &format!("failed: {}", hide(&cause)), "remark", true.into());
        }
    }

    pub(crate) fn pop(&mut self) -> Option<String> {
        self.lines.pop_front()
    }

    fn push(&mut self, now: Instant, channel: Channel, summary: &str, kind: &str, detail: Value) {
        let at = u64::try_from((now - Instant::ZERO).as_nanos()).unwrap_or(u64::MAX);
        let line = json!({"oauth": summary, "at": at, "channel": u64::from(channel), kind: detail});
        self.lines.push_back(line.to_string());
    }
}

fn without_query(url: &str) -> String {
    url.find(['?', '#']).map_or_else(|| url.into(), |at| format!("{}[hidden]", &url[..=at]))
}

/// The client's secret in an `Authorization` header (RFC 6749, section 2.3.1).
fn password(header: &str) -> Option<String> {
    let login = STANDARD.decode(header.strip_prefix("Basic ")?).ok()?;
    let password = login.splitn(2, |&byte| byte == b':').nth(1)?;
    form_urlencoded::parse(password).next().map(|(password, _)| password.into())
}
