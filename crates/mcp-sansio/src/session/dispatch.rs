//! Starting calls, and writing each of their requests in the words of the server's revision.

use alloc::borrow::Cow;
use alloc::string::String;

use base64::Engine;

use super::Session;
use super::calls::{Call, Flow, Owner, Phase, Retry, Sent};
use super::clock::Clock;
use super::greeting::{LOG_LEVEL_KEY, OWN_META};
use super::listing::Listing;
use super::tasks::Task;
use crate::io::Headers;
use crate::request::Mode;
use crate::transport::{Kind, Link, Outgoing, Ticket};
use crate::wire::{Object, Params, scan};
use crate::{CallId, Event, Json, Request, Version};

impl Session {
    pub(super) fn start_call(&mut self, owner: Owner, request: Request) -> CallId {
        let flow = match &request.params {
            Ok(params) if request.options.mode == Mode::AwaitTask => Task::awaited(params),
            _ => Listing::begin(&request.method, request.options.mode).unwrap_or(Flow::Plain),
        };
        self.admit(owner, request, flow)
    }

    /// Starts a call that sends nothing, and ends when there is a healthy connection or none to be had.
    pub(super) fn await_connection(&mut self, owner: Owner) -> CallId {
        self.admit(
            owner,
            Request::new("connect", ()).idle_timeout(None).total_timeout(None),
            Flow::Connect,
        )
    }

    fn admit(
        &mut self,
        owner: Owner,
        Request { method, params, options, .. }: Request,
        flow: Flow,
    ) -> CallId {
        let id = self.calls.new_id();
        let refusal = |params: &Params| self.refusal(params.len()).filter(|_| owner == Owner::Host);
        match params.and_then(|params| refusal(&params).map_or(Ok(params), Err)) {
            Ok(params) => {
                let idle = options.idle_timeout.unwrap_or(self.config.idle_timeout);
                let total = options.total_timeout.unwrap_or(self.config.total_timeout);
                let mut clock = Clock::start(self.now, idle, total);
                if self.login.is_some() {
                    clock.hold(self.now);
                }
                self.calls.insert(id, Call::new(owner, method, params, options, flow, clock));
            }
            Err(error) => self.events.push(Event::Completed(id, Err(error))),
        }
        id
    }

    /// Sends a waiting call's next request, or ends the call if this revision needs none.
    pub(super) fn dispatch(&mut self, id: CallId) {
        let (Some(hello), Some(call)) = (self.connection.hello(), self.calls.get_mut(id)) else {
            return self.calls.set_phase(id, Phase::Paused);
        };
        let (version, is_task) = (hello.version, matches!(call.flow, Flow::Task(_)));
        match (&*call.method, &call.flow) {
            (_, Flow::Connect) => return self.end_call(id, Ok(hello.json.clone())),
            ("logging/setLevel", _) if version.is_modern() => {
                return self.end_call(id, Ok(Json::EMPTY_OBJECT));
            }
            ("notifications/roots/list_changed", _) if version.is_modern() => {
                return self.end_call(id, Ok(Json::EMPTY_OBJECT));
            }
            ("tools/call", Flow::Plain) if hello.takes_tasks => {
                if !self.catalog.is_fresh() && call.retries.take(Retry::Catalog) {
                    return self.await_catalog(id);
                }
                if self.catalog.wants_task(&call.params, call.options.mode) {
                    call.flow = Flow::TaskWanted;
                }
            }
            _ => {}
        }
        let (ticket, link) = (self.calls.new_ticket(), self.transport.link());
        if let Some(message) = self.write_request(id, ticket, version) {
            self.transport.send(message);
        }
        let sent = Sent { ticket, link, modern: version.is_modern(), heard: self.connection.heard };
        self.calls.set_phase(id, Phase::Sent(sent));
        if is_task {
            self.watch_poll(id);
        }
    }

    fn write_request(&mut self, id: CallId, ticket: Ticket, version: Version) -> Option<Outgoing> {
        let poll = match &mut self.calls.get_mut(id)?.flow {
            Flow::Task(task) => Some(task.next_request()),
            _ => None,
        };
        let call = self.calls.get(id)?;
        let modern = version.is_modern();
        let (method, params) = match &poll {
            Some((method, params)) => (*method, params),
            None if modern && call.method == "ping" => ("server/discover", &call.params),
            None => (&*call.method, &call.params),
        };
        let is_request = call.options.mode != Mode::Notify;
        let kind = match call.owner {
            Owner::HealthCheck => Kind::Check,
            _ if is_request => Kind::Request,
            _ => Kind::Notice,
        };
        let mut message =
            Object::envelope(params.len() + if modern { self.greeting.meta_len() } else { 0 });
        if is_request {
            message.number("id", ticket);
        }
        // Progress keeps a long call alive, so it is asked for wherever a server may have any.
        let token = (is_request && !is_quick(method)).then_some(id.0);
        message.string("method", method).nested("params", |object| {
            match &call.flow {
                Flow::Listing(listing) => listing.write_params(object, params),
                Flow::Round(round) => round.write_params(object, params),
                Flow::TaskWanted if !modern => {
                    _ = object.merge(params.as_object()).raw("task", "{}")
                }
                _ => _ = object.merge(params.as_object()),
            }
            self.write_meta(
                object,
                &call.params,
                token,
                Some(version).filter(|_| modern && is_request),
            );
        });
        let mut headers = Headers::default();
        if modern && self.transport.is_http() {
            headers = mirror_headers(version, method, params.as_object());
            if method == "tools/call" {
                self.catalog.mirror_arguments(&mut headers, params);
            }
        }
        Some(Outgoing {
            ticket,
            link: self.transport.link(),
            kind,
            body: message.finish(),
            headers,
        })
    }

    fn write_meta(
        &self,
        object: &mut Object,
        params: &Params,
        token: Option<u64>,
        modern: Option<Version>,
    ) {
        let is_free =
            |(key, _): &(&[u8], &[u8])| !OWN_META.iter().any(|own| scan::key_is(key, own));
        let given = || params.meta().filter(is_free);
        if token.is_none() && modern.is_none() && given().next().is_none() {
            return;
        }
        object.nested("_meta", |meta| {
            if let Some(token) = token {
                meta.number("progressToken", token);
            }
            if let Some(version) = modern {
                self.greeting.write_meta(meta, version);
                let is_given = || params.meta().any(|(key, _)| scan::key_is(key, LOG_LEVEL_KEY));
                if let Some(level) = self.greeting.log_level.as_ref().filter(|_| !is_given()) {
                    meta.raw(LOG_LEVEL_KEY, level);
                }
            }
            meta.extend(given());
        });
    }

    /// Sends a request whose outcome nobody waits for, if there is a connection to send it on.
    pub(super) fn send_aside(&mut self, method: &str, params: Object) {
        let Some(version) = self.connection.hello().map(|hello| hello.version) else { return };
        let (ticket, params) = (self.calls.new_ticket(), Params::from_object(params));
        let modern = Some(version).filter(|version| version.is_modern());
        let mut message = Object::envelope(params.len());
        message.number("id", ticket).string("method", method).nested("params", |object| {
            self.write_meta(object.merge(params.as_object()), &params, None, modern);
        });
        let headers = modern.map(|version| mirror_headers(version, method, params.as_object()));
        let (link, headers) = (self.transport.link(), headers.unwrap_or_default());
        self.calls.expect_stray(ticket);
        self.transport.send(Outgoing {
            ticket,
            link,
            kind: Kind::Errand,
            body: message.finish(),
            headers,
        });
    }

    /// Sends a notification whose delivery nobody waits for.
    pub(super) fn send_errand(&mut self, link: Link, message: Object) {
        let (ticket, headers) = (self.calls.new_ticket(), Headers::default());
        self.transport.send(Outgoing {
            ticket,
            link,
            kind: Kind::Errand,
            body: message.finish(),
            headers,
        });
    }

    /// A legacy server keeps the log level in its session, so a new session must be told again.
    pub(super) fn restore_log_level(&mut self) {
        let legacy = self.connection.hello().is_some_and(|hello| !hello.version.is_modern());
        if let Some(level) = self.greeting.log_level.as_ref().filter(|_| legacy) {
            let mut params = Object::new();
            params.raw("level", level);
            self.send_aside("logging/setLevel", params);
        }
    }
}

/// Whether a method only reads, so that sending it twice is harmless.
pub(super) fn only_reads(method: &str) -> bool {
    matches!(
        method,
        "ping"
            | "server/discover"
            | "tools/list"
            | "prompts/list"
            | "prompts/get"
            | "resources/list"
            | "resources/templates/list"
            | "resources/read"
            | "completion/complete"
            | "tasks/get"
            | "tasks/list"
            | "tasks/result"
    )
}

fn is_quick(method: &str) -> bool {
    match method {
        "tools/call" | "resources/read" | "prompts/get" => false,
        "logging/setLevel"
        | "resources/subscribe"
        | "resources/unsubscribe"
        | "subscriptions/listen" => true,
        _ => only_reads(method) || method.starts_with("tasks/"),
    }
}

/// The headers by which 2026-07-28 lets a gateway route a request without reading its body.
pub(super) fn mirror_headers(version: Version, method: &str, params: &[u8]) -> Headers {
    let mut headers = Headers::with_room();
    headers.push("MCP-Protocol-Version", version.as_str());
    headers.push("Mcp-Method", &header_value(method));
    let key = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return headers,
    };
    if let Some(name) = scan::get_string(params, &[key]) {
        headers.push("Mcp-Name", &header_value(&name));
    }
    headers
}

/// Text as it is, or in the spec's Base64 form if a header would not carry it unchanged.
pub(super) fn header_value(text: &str) -> Cow<'_, str> {
    let is_plain =
        text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim_ascii() == text;
    if is_plain && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        return text.into();
    }
    let mut encoded = String::from("=?base64?");
    base64::engine::general_purpose::STANDARD.encode_string(text, &mut encoded);
    (encoded + "?=").into()
}
