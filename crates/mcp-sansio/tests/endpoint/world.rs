//! An endpoint, the clock and the wires around it, and clients that speak when a test tells them
//! to.

use std::collections::{BTreeMap, VecDeque};
pub(crate) use std::time::Duration;

use mcp_sansio::model::Implementation;
pub(crate) use mcp_sansio::server::*;
pub(crate) use mcp_sansio::{Channel, Input, Instant, Json, Version};
use serde::de::DeserializeOwned;
pub(crate) use serde_json::{Value, json};

pub(crate) const OLD: &str = "2025-11-25";
pub(crate) const NEW: &str = "2026-07-28";
pub(crate) const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", OLD, NEW];
pub(crate) const KEY: &str = "0123456789abcdef0123456789abcdef";
pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Over {
    Pipe,
    Http,
}

/// Each era on each transport.
pub(crate) const EVERYWHERE: [(&str, Over); 4] =
    [(OLD, Over::Pipe), (OLD, Over::Http), (NEW, Over::Pipe), (NEW, Over::Http)];

pub(crate) fn config() -> EndpointConfig {
    EndpointConfig::new(Implementation::new("test", "1"))
}

pub(crate) fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

pub(crate) fn value(json: &Json) -> Value {
    json.decode().unwrap()
}

pub(crate) fn text(text: &str) -> Outcome {
    Outcome::result(&json!({"content": [{"type": "text", "text": text}]}))
}

pub(crate) fn text_of(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

pub(crate) fn code(response: &Value) -> i64 {
    response["error"]["code"].as_i64().unwrap_or_else(|| panic!("{response}"))
}

/// A form with no fields, under this key.
pub(crate) fn form(key: &str) -> Questions {
    let schema = json!({"type": "object", "properties": {}});
    Questions::new().elicit(key, &typed(json!({"message": key, "requestedSchema": schema})))
}

/// What the endpoint has done with one channel.
#[derive(Default, Debug, PartialEq)]
pub(crate) struct Wire {
    head: Option<ResponseHead>,
    /// What has been written, and not read yet.
    pub(crate) unread: String,
    pub(crate) last_event_id: Option<String>,
    pub(crate) has_ended: bool,
    pub(crate) is_aborted: bool,
    /// Its reader leaves a write unfinished.
    pub(crate) is_stalled: bool,
    is_writing: bool,
}

impl Wire {
    pub(crate) fn status(&self) -> Option<u16> {
        self.head.as_ref().map(ResponseHead::status)
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut all = self.head.as_ref()?.headers().filter(|it| it.0.eq_ignore_ascii_case(name));
        let first = all.next();
        assert_eq!(all.next(), None, "{name} comes twice");
        Some(first?.1)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.has_ended || self.is_aborted
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) version: &'static str,
    pub(crate) pipe: Option<Channel>,
    pub(crate) capabilities: Value,
    /// They take the place of the usual ones, and one with an empty value is left out.
    pub(crate) headers: BTreeMap<String, String>,
}

impl Client {
    /// One over HTTP that has said nothing yet, and can answer any question.
    pub(crate) fn new(version: &'static str) -> Self {
        let capabilities =
            json!({"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {}});
        Self { version, pipe: None, capabilities, headers: BTreeMap::new() }
    }

    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.insert(name.into(), value.into());
        client
    }

    /// Its token is the name of its principal.
    pub(crate) fn of(&self, user: &str) -> Self {
        self.with("authorization", &format!("Bearer {user}"))
    }

    pub(crate) fn request(&self, id: impl Into<Value>, method: &str, mut params: Value) -> Value {
        if self.version == NEW {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = NEW.into();
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
    }

    pub(crate) fn head(&self, verb: &str, path: &str, message: &Value) -> RequestHead {
        let mut headers = BTreeMap::from([
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", self.version),
        ]);
        if self.version == NEW {
            let name =
                ["name", "uri", "taskId"].iter().find_map(|it| message["params"][it].as_str());
            headers.insert("mcp-method", message["method"].as_str().unwrap_or_default());
            headers.insert("mcp-name", name.unwrap_or_default());
        }
        headers.extend(self.headers.iter().map(|(name, value)| (&**name, &**value)));
        RequestHead::new(verb, path, headers.into_iter().filter(|it| !it.1.is_empty()))
    }
}

pub(crate) struct World {
    pub(crate) endpoint: Endpoint,
    pub(crate) now: Instant,
    pub(crate) wires: BTreeMap<Channel, Wire>,
    pub(crate) requests: VecDeque<Incoming>,
    pub(crate) notifications: Vec<Incoming>,
    pub(crate) cancelled: Vec<Ticket>,
    /// The tokens `later`, which the test is left to verify.
    pub(crate) bearers: Vec<Bearer>,
    last_id: u64,
}

impl World {
    /// With the tool `work`.
    pub(crate) fn new(config: EndpointConfig) -> Self {
        Self::replica(config, 1)
    }

    pub(crate) fn replica(config: EndpointConfig, seed: u8) -> Self {
        let mut world = Self {
            // 2026-01-01, at midnight.
            endpoint: Endpoint::new(config, [seed; 32], secs(1_767_225_600)),
            now: Instant::ZERO,
            wires: BTreeMap::new(),
            requests: VecDeque::new(),
            notifications: Vec::new(),
            cancelled: Vec::new(),
            bearers: Vec::new(),
            last_id: 100,
        };
        world.add_tool(json!({"name": "work", "inputSchema": {"type": "object"}}));
        world
    }

    /// Calls the endpoint, and performs all that follows.
    pub(crate) fn act<T>(&mut self, call: impl FnOnce(&mut Endpoint, Instant) -> T) -> T {
        let outcome = call(&mut self.endpoint, self.now);
        loop {
            if let Some(action) = self.endpoint.poll_action() {
                self.perform(action);
            } else if let Some(event) = self.endpoint.poll_event() {
                self.hear(event);
            } else {
                return outcome;
            }
        }
    }

    fn perform(&mut self, action: EndpointAction) {
        use EndpointAction::{Abort, End, Head, Write};
        let (Head(channel, _) | Write(channel, _) | End(channel, _) | Abort(channel)) = action
        else {
            panic!("{action:?}")
        };
        let wire = self.wires.entry(channel).or_default();
        assert!(!wire.is_over(), "{action:?} follows the end");
        assert!(!wire.is_writing || action == Abort(channel), "{action:?} overtakes a write");
        match action {
            Head(_, head) => assert_eq!(wire.head.replace(head), None),
            Write(_, bytes) => {
                wire.unread += str::from_utf8(&bytes).unwrap();
                wire.is_writing = wire.is_stalled;
                if !wire.is_stalled {
                    self.endpoint.handle_input(self.now, Input::written(channel));
                }
            }
            End(_, bytes) => {
                wire.unread += str::from_utf8(&bytes).unwrap();
                wire.has_ended = true;
            }
            _ => wire.is_aborted = true,
        }
    }

    fn hear(&mut self, event: EndpointEvent) {
        match event {
            EndpointEvent::Request(request) => self.requests.push_back(request),
            EndpointEvent::Notification(note) => self.notifications.push(note),
            EndpointEvent::Cancelled(ticket) => self.cancelled.push(ticket),
            EndpointEvent::Verify(bearer) if bearer.token() == "later" => self.bearers.push(bearer),
            EndpointEvent::Verify(bearer) => {
                let principal = Principal::new(bearer.token()).with_scopes(["read"]);
                self.endpoint.authorize(self.now, bearer.channel(), Ok(principal));
            }
            _ => {}
        }
    }

    pub(crate) fn input(&mut self, input: Input) {
        self.act(|it, now| it.handle_input(now, input));
    }

    pub(crate) fn pass(&mut self, span: Duration) {
        let end = self.now + span;
        while let Some(at) = self.endpoint.poll_timeout().filter(|&at| at <= end) {
            self.now = self.now.max(at);
            self.act(Endpoint::handle_timeout);
        }
        self.now = end;
    }

    pub(crate) fn wire(&mut self, channel: Channel) -> &mut Wire {
        self.wires.entry(channel).or_default()
    }

    pub(crate) fn unstall(&mut self, channel: Channel) {
        self.wire(channel).is_stalled = false;
        if std::mem::take(&mut self.wire(channel).is_writing) {
            self.input(Input::written(channel));
        }
    }

    pub(crate) fn hang_up(&mut self, channel: Channel) {
        self.input(Input::failed(channel, "reset"));
    }

    pub(crate) fn add_tool(&mut self, tool: Value) -> EntryId {
        self.act(|it, now| it.add_tool(now, typed(tool))).unwrap()
    }

    pub(crate) fn announce(&mut self, topic: Topic) {
        self.act(|it, now| it.announce(now, topic));
    }

    pub(crate) fn respond(&mut self, ticket: Ticket, outcome: Outcome) {
        self.act(|it, now| it.respond(now, ticket, outcome));
    }

    pub(crate) fn progress(&mut self, ticket: Ticket, progress: Value) -> bool {
        self.act(|it, now| it.progress(now, ticket, typed(progress)))
    }

    pub(crate) fn connect(&mut self, version: &'static str, over: Over) -> Client {
        self.join(Client::new(version), over)
    }

    /// Shakes hands, if the client's revision has that.
    pub(crate) fn join(&mut self, mut client: Client, over: Over) -> Client {
        if over == Over::Pipe {
            let pipe = self.act(Endpoint::open_pipe);
            self.wire(pipe);
            client.pipe = Some(pipe);
        }
        if client.version == NEW {
            return client;
        }
        let channel = self.initialize(&client);
        assert_eq!(self.one(channel)["result"]["protocolVersion"], client.version);
        client.with("mcp-session-id", self.wire(channel).header("mcp-session-id").unwrap_or(""))
    }

    pub(crate) fn initialize(&mut self, client: &Client) -> Channel {
        let params = json!({
            "protocolVersion": client.version,
            "capabilities": client.capabilities,
            "clientInfo": {"name": "hand", "version": "1"},
        });
        self.send(client, "initialize", params)
    }

    pub(crate) fn http(&mut self, head: RequestHead, body: String) -> Channel {
        let channel = self.act(|it, now| it.open_http(now, head));
        self.wire(channel);
        self.input(Input::data(channel, body));
        self.input(Input::ended(channel));
        channel
    }

    /// A request with no body.
    pub(crate) fn bare(&mut self, client: &Client, verb: &str) -> Channel {
        self.http(client.head(verb, "/mcp", &Value::Null), String::new())
    }

    /// Gives the channel on which any response will come.
    pub(crate) fn post(&mut self, client: &Client, message: &Value) -> Channel {
        self.post_text(client, message, message.to_string())
    }

    pub(crate) fn post_text(&mut self, client: &Client, like: &Value, text: String) -> Channel {
        let Some(pipe) = client.pipe else {
            return self.http(client.head("POST", "/mcp", like), text);
        };
        self.input(Input::data(pipe, text + "\n"));
        pipe
    }

    /// A request with a new id.
    pub(crate) fn send(&mut self, client: &Client, method: &str, params: Value) -> Channel {
        self.last_id += 1;
        self.post(client, &client.request(self.last_id, method, params))
    }

    pub(crate) fn notify(&mut self, client: &Client, method: &str, params: Value) -> Channel {
        self.post(client, &json!({"jsonrpc": "2.0", "method": method, "params": params}))
    }

    pub(crate) fn answer(&mut self, client: &Client, question: &Value, result: Value) -> Channel {
        self.post(client, &json!({"jsonrpc": "2.0", "id": question["id"], "result": result}))
    }

    /// The response to a request that needs no handler.
    pub(crate) fn rpc(&mut self, client: &Client, method: &str, params: Value) -> Value {
        let channel = self.send(client, method, params);
        self.one(channel)
    }

    /// The response to a request whose handler gives this.
    pub(crate) fn handled(
        &mut self,
        client: &Client,
        method: &str,
        params: Value,
        outcome: Outcome,
    ) -> Value {
        let (channel, ticket) = (self.send(client, method, params), self.request().ticket());
        self.respond(ticket, outcome);
        self.one(channel)
    }

    /// Calls `work` under this id, which is also its progress token, and leaves it running.
    pub(crate) fn call(&mut self, client: &Client, id: impl Into<Value>) -> (Channel, Ticket) {
        let id = id.into();
        let params = json!({"name": "work", "_meta": {"progressToken": id}});
        (self.post(client, &client.request(id, "tools/call", params)), self.request().ticket())
    }

    /// Opens the stream on which the client hears that the tools have changed.
    pub(crate) fn listen(&mut self, client: &Client) -> Channel {
        if client.version != NEW {
            return client.pipe.unwrap_or_else(|| self.bare(client, "GET"));
        }
        let filter = json!({"notifications": {"toolsListChanged": true}});
        let channel = self.post(client, &client.request("news", "subscriptions/listen", filter));
        assert_eq!(self.one(channel)["method"], "notifications/subscriptions/acknowledged");
        channel
    }

    #[track_caller]
    pub(crate) fn request(&mut self) -> Incoming {
        self.requests.pop_front().expect("no handler was entered")
    }

    /// The whole messages that have come since the last time.
    pub(crate) fn read(&mut self, channel: Channel) -> Vec<Value> {
        let wire = self.wire(channel);
        let is_stream = wire.header("content-type") == Some("text/event-stream");
        let end = if wire.has_ended {
            wire.unread.len()
        } else {
            wire.unread.rfind('\n').map_or(0, |at| at + 1)
        };
        let mut messages = Vec::new();
        for line in wire.unread.drain(..end).as_str().lines() {
            match line.split_once(": ") {
                _ if !is_stream => messages.push(serde_json::from_str(line).unwrap()),
                Some(("id", id)) => wire.last_event_id = Some(id.into()),
                Some(("data", data)) if !data.is_empty() => {
                    messages.push(serde_json::from_str(data).unwrap())
                }
                _ => {}
            }
        }
        messages
    }

    #[track_caller]
    pub(crate) fn one(&mut self, channel: Channel) -> Value {
        let [message] = self.read(channel).try_into().expect("not one message");
        message
    }

    pub(crate) fn status(&mut self, channel: Channel) -> u16 {
        self.wire(channel).status().expect("the response has not begun")
    }

    /// Every client goes, and a day passes. The endpoint must then hold no more than a new one.
    pub(crate) fn assert_nothing_is_left(&mut self) {
        for channel in Vec::from_iter(self.wires.keys().copied()) {
            self.hang_up(channel);
        }
        self.pass(secs(86_400));
        assert_eq!(format!("{:?}", self.endpoint), format!("{:?}", Self::new(config()).endpoint));
        assert_eq!(self.endpoint.poll_timeout(), None);
    }
}
