//! A relay, the clock and the wires around it. A server answers only handshakes and what is set up
//! before a call by itself.

use std::collections::{BTreeMap, VecDeque};
pub(crate) use std::time::Duration;

use mcp_sansio::model::Implementation;
pub(crate) use mcp_sansio::relay::*;
pub(crate) use mcp_sansio::server::EndpointConfig;
use mcp_sansio::server::{EndpointAction, RequestHead};
pub(crate) use mcp_sansio::{Action, Channel, Config, Event, Input, Instant};
pub(crate) use serde_json::{Value, json};

pub(crate) const OLD: &str = "2025-11-25";
pub(crate) const NEW: &str = "2026-07-28";
pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
pub(crate) const TASKS: &str = "io.modelcontextprotocol/tasks";
pub(crate) const LISTEN: &str = "subscriptions/listen";
pub(crate) const TOOLS: &str = "notifications/tools/list_changed";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Over {
    Pipe,
    Http,
}

/// Runs a test for a host of each era, on each transport, with a server of each era.
pub(crate) fn everywhere(test: impl Fn(&mut World, &Host)) {
    for (host, server) in [(OLD, OLD), (OLD, NEW), (NEW, OLD), (NEW, NEW)] {
        between(host, server, &test);
    }
}

pub(crate) fn between(host: &'static str, server: &'static str, test: impl Fn(&mut World, &Host)) {
    for over in [Over::Pipe, Over::Http] {
        println!("a host of {host} over {over:?}, and a server of {server}");
        let mut world = World::new(server);
        let host = world.join(Host::new(host), over);
        test(&mut world, &host);
        world.shut_down();
    }
}

pub(crate) fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) fn hosts() -> EndpointConfig {
    EndpointConfig::new(Implementation::new("relay", "1"))
}

pub(crate) fn at_url() -> Config {
    Config::http("http://127.0.0.1/mcp".parse().unwrap(), mcp_sansio::HttpTransport::Streamable)
}

pub(crate) fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

/// How a 2026 server refuses an older revision.
pub(crate) fn wrong_version() -> Value {
    json!({"error": {"code": -32022, "message": "no", "data": {"supported": [NEW]}}})
}

pub(crate) fn form(message: &str) -> Value {
    let schema = json!({"type": "object", "properties": {"a": {"type": "string", "default": "x"}}});
    json!({"message": message, "requestedSchema": schema})
}

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) version: &'static str,
    pub(crate) capabilities: Value,
    pub(crate) pipe: Option<Channel>,
    pub(crate) headers: Vec<(&'static str, String)>,
}

impl Host {
    pub(crate) fn new(version: &'static str) -> Self {
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}, "roots": {}});
        Self { version, capabilities, pipe: None, headers: Vec::new() }
    }

    pub(crate) fn with(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    pub(crate) fn is_new(&self) -> bool {
        self.version == NEW
    }
}

#[derive(Default)]
pub(crate) struct Wire {
    pub(crate) status: Option<u16>,
    pub(crate) session: Option<String>,
    unread: String,
    pub(crate) has_ended: bool,
    /// Its reader leaves a write unfinished.
    pub(crate) is_stalled: bool,
}

/// A request that has reached a server.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) child: UpstreamId,
    pub(crate) message: Value,
}

impl std::ops::Index<&str> for Seen {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.message[key]
    }
}

pub(crate) struct World {
    pub(crate) relay: Relay,
    pub(crate) now: Instant,
    pub(crate) server: &'static str,
    pub(crate) description: Value,
    /// The methods that a server doesn't answer by itself, though it usually does.
    pub(crate) ignored: Vec<&'static str>,
    pub(crate) can_launch: bool,
    /// Children ignore the end of their input.
    pub(crate) is_stubborn: bool,
    pub(crate) wires: BTreeMap<Channel, Wire>,
    pub(crate) children: BTreeMap<UpstreamId, Channel>,
    pub(crate) most_children: usize,
    /// What servers have got and not answered, and all that they have got.
    pub(crate) inbox: VecDeque<Seen>,
    pub(crate) journal: Vec<Seen>,
    /// The requests to a server at a URL, which are left to the test.
    pub(crate) posts: VecDeque<(UpstreamId, Channel, Value)>,
    pub(crate) events: Vec<RelayEvent>,
    last_id: u64,
}

impl World {
    pub(crate) fn new(server: &'static str) -> Self {
        Self::with(server, RelayConfig::new(hosts(), Config::stdio()))
    }

    pub(crate) fn with(server: &'static str, config: RelayConfig) -> Self {
        let lists = json!({"listChanged": true});
        let capabilities = json!({"tools": lists, "resources": {"subscribe": true}, "logging": {}});
        Self {
            relay: Relay::new(config, [1; 32], secs(1_767_225_600)),
            now: Instant::ZERO,
            server,
            description: json!({"capabilities": capabilities, "instructions": "Be brief."}),
            ignored: Vec::new(),
            can_launch: true,
            is_stubborn: false,
            wires: BTreeMap::new(),
            children: BTreeMap::new(),
            most_children: 0,
            inbox: VecDeque::new(),
            journal: Vec::new(),
            posts: VecDeque::new(),
            events: Vec::new(),
            last_id: 100,
        }
    }

    /// Calls the relay, and performs all that follows.
    pub(crate) fn act<T>(&mut self, call: impl FnOnce(&mut Relay, Instant) -> T) -> T {
        let outcome = call(&mut self.relay, self.now);
        loop {
            if let Some(action) = self.relay.poll_action() {
                self.serve_host(action);
                continue;
            }
            match self.relay.poll_event() {
                Some(RelayEvent::Ready(id)) => {
                    let drain = |it: &mut mcp_sansio::Session| {
                        Vec::from_iter(std::iter::from_fn(|| it.poll_action()))
                    };
                    for action in self.relay.upstream(self.now, id, drain).unwrap_or_default() {
                        self.serve_upstream(id, action);
                    }
                }
                Some(event) => self.events.push(event),
                None => return outcome,
            }
        }
    }

    fn serve_host(&mut self, action: EndpointAction) {
        use EndpointAction::{Abort, End, Head, Write};
        let (Head(channel, _) | Write(channel, _) | End(channel, _) | Abort(channel)) = action
        else {
            panic!("{action:?}")
        };
        let wire = self.wires.entry(channel).or_default();
        match action {
            Head(_, head) => {
                let session = head.headers().find(|it| it.0.eq_ignore_ascii_case("mcp-session-id"));
                (wire.status, wire.session) = (Some(head.status()), session.map(|it| it.1.into()));
            }
            Write(_, bytes) => {
                wire.unread += str::from_utf8(&bytes).unwrap();
                if !wire.is_stalled {
                    self.relay.handle_input(self.now, Input::written(channel));
                }
            }
            End(_, bytes) => {
                wire.unread += str::from_utf8(&bytes).unwrap();
                wire.has_ended = true;
            }
            _ => wire.has_ended = true,
        }
    }

    fn feed(&mut self, id: UpstreamId, input: Input) {
        self.relay.upstream(self.now, id, |session| session.handle_input(self.now, input));
    }

    fn serve_upstream(&mut self, id: UpstreamId, action: Action) {
        match action {
            Action::Open(channel) if self.can_launch => {
                self.children.insert(id, channel);
                self.most_children = self.most_children.max(self.children.len());
                self.feed(id, Input::opened(channel));
            }
            Action::Open(channel) => self.feed(id, Input::not_sent(channel, "no such command")),
            Action::Write(channel, bytes) => {
                self.feed(id, Input::written(channel));
                for line in str::from_utf8(&bytes).unwrap().lines() {
                    self.receive(Seen { child: id, message: serde_json::from_str(line).unwrap() });
                }
            }
            Action::Http(channel, request) => {
                let body = serde_json::from_slice(request.body()).unwrap_or_default();
                self.posts.push_back((id, channel, body));
            }
            Action::CloseInput(_) if !self.is_stubborn => self.end_child(id),
            Action::Release(channel) => {
                self.children.retain(|&it, own| (it, *own) != (id, channel))
            }
            _ => {}
        }
    }

    fn receive(&mut self, seen: Seen) {
        self.journal.push(seen.clone());
        let (method, is_new) = (seen["method"].as_str().unwrap_or_default(), self.server == NEW);
        let (mut described, info) =
            (self.description.clone(), json!({"name": "server", "version": "2"}));
        let reply = match method {
            _ if self.ignored.contains(&method) => return self.inbox.push_back(seen),
            "initialize" if is_new => wrong_version(),
            "initialize" => {
                (described["protocolVersion"], described["serverInfo"]) =
                    (self.server.into(), info);
                json!({"result": described})
            }
            "server/discover" if is_new => {
                described["supportedVersions"] = json!([NEW]);
                described["_meta"] = json!({"io.modelcontextprotocol/serverInfo": info});
                json!({"result": described})
            }
            "server/discover" => json!({"error": {"code": -32601, "message": "no"}}),
            "notifications/initialized" => return,
            "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" | "ping" => {
                json!({"result": {}})
            }
            LISTEN => {
                let params = json!({"notifications": seen["params"]["notifications"], "_meta": {SUBSCRIPTION: seen["id"]}});
                let ack = json!({"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params});
                return self.write(seen.child, &ack);
            }
            _ => return self.inbox.push_back(seen),
        };
        self.write(seen.child, &response(&seen["id"], reply));
    }

    fn write(&mut self, child: UpstreamId, message: &Value) {
        if let Some(&channel) = self.children.get(&child) {
            self.feed(child, Input::data(channel, format!("{message}\n")));
        }
    }

    fn end_child(&mut self, child: UpstreamId) {
        let Some(&channel) = self.children.get(&child) else { return };
        for input in [
            Input::ended(channel),
            Input::stderr_ended(channel),
            Input::exited(channel, "exit status: 1"),
        ] {
            self.feed(child, input);
        }
    }

    pub(crate) fn pass(&mut self, span: Duration) {
        let end = self.now + span;
        while let Some(at) = self.relay.poll_timeout().filter(|&at| at <= end) {
            self.now = self.now.max(at);
            self.act(Relay::handle_timeout);
        }
        self.now = end;
    }

    /// Nothing may be left.
    pub(crate) fn shut_down(&mut self) {
        self.act(Relay::shutdown);
        self.pass(secs(15));
        let shown = format!("{:?}", self.relay);
        assert!(self.relay.is_closed() && self.children.is_empty(), "{shown}");
        assert!(shown.contains("upstreams: 0, calls: 0, asked: 0"), "{shown}");
    }
}

fn response(id: &Value, mut reply: Value) -> Value {
    (reply["jsonrpc"], reply["id"]) = ("2.0".into(), id.clone());
    reply
}

/// What servers do.
impl World {
    pub(crate) fn seen(&mut self, method: &str) -> Seen {
        let seen =
            self.inbox.pop_front().unwrap_or_else(|| panic!("no {method}: {:?}", self.events));
        assert_eq!(seen["method"].as_str().unwrap_or("a response"), method, "{seen:?}");
        seen
    }

    pub(crate) fn all_seen(&self, method: &str) -> Vec<Seen> {
        self.journal.iter().filter(|it| it["method"] == method).cloned().collect()
    }

    pub(crate) fn say(&mut self, child: UpstreamId, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.write(child, &message);
        self.act(|_, _| ());
    }

    pub(crate) fn reply(&mut self, to: &Seen, result: Value) {
        self.say(to.child, json!({"id": to["id"], "result": result}));
    }

    pub(crate) fn notify(&mut self, child: UpstreamId, method: &str, params: Value) {
        self.say(child, json!({"method": method, "params": params}));
    }

    /// On the stream of each subscription that wants it, if the server has those.
    pub(crate) fn announce(&mut self, child: UpstreamId, method: &str, mut params: Value) {
        let key =
            if params["uri"].is_null() { "toolsListChanged" } else { "resourceSubscriptions" };
        let wants = |it: &Seen| it.child == child && !it["params"]["notifications"][key].is_null();
        if let Some(listen) = self.all_seen(LISTEN).into_iter().rfind(wants) {
            params["_meta"][SUBSCRIPTION] = listen["id"].clone();
        }
        self.notify(child, method, params);
    }

    /// As a server at a URL, to the oldest request that is no GET. Gives its method.
    pub(crate) fn respond(&mut self, status: u16, reply: Value) -> Value {
        self.posts.retain(|(.., body)| !body.is_null());
        let (id, channel, request) = self.posts.pop_front().unwrap();
        let headers = [("content-type", "application/json"), ("www-authenticate", "Bearer")];
        let body = if reply.is_null() {
            String::new()
        } else {
            response(&request["id"], reply).to_string()
        };
        for input in [
            Input::opened(channel),
            Input::head(channel, status, headers),
            Input::data(channel, body),
            Input::ended(channel),
        ] {
            self.act(|it, now| it.upstream(now, id, |it| it.handle_input(now, input)));
        }
        request["method"].clone()
    }

    pub(crate) fn crash(&mut self, child: UpstreamId) {
        self.end_child(child);
        self.act(|_, _| ());
    }

    pub(crate) fn child(&self) -> UpstreamId {
        assert_eq!(self.children.len(), 1);
        *self.children.keys().next().unwrap()
    }

    /// What the server has been told that the host of this request can do.
    pub(crate) fn told(&self, seen: &Seen) -> Value {
        let initialize = self.all_seen("initialize").into_iter().rfind(|it| it.child == seen.child);
        match self.server {
            NEW => seen["params"]["_meta"][CAPABILITIES].clone(),
            _ => initialize.unwrap()["params"]["capabilities"].clone(),
        }
    }
}

/// What hosts do.
impl World {
    /// Opens its pipe, if it has one.
    pub(crate) fn arrive(&mut self, mut host: Host, over: Over) -> Host {
        host.pipe = (over == Over::Pipe).then(|| self.act(Relay::open_pipe));
        host
    }

    pub(crate) fn greet(&mut self, host: &Host) -> Channel {
        let info = json!({"name": "host", "version": "1"});
        let params = json!({"protocolVersion": host.version, "capabilities": host.capabilities, "clientInfo": info});
        if host.is_new() {
            self.send(host, "server/discover", json!({}))
        } else {
            self.send(host, "initialize", params)
        }
    }

    /// Ends a handshake whose response has come on this channel.
    pub(crate) fn confirm(&mut self, mut host: Host, channel: Channel) -> Host {
        host.headers.extend(
            self.wires
                .get(&channel)
                .and_then(|it| it.session.clone())
                .map(|it| ("mcp-session-id", it)),
        );
        if !host.is_new() {
            self.post(&host, json!({"method": "notifications/initialized"}));
        }
        host
    }

    pub(crate) fn join(&mut self, host: Host, over: Over) -> Host {
        let host = self.arrive(host, over);
        let channel = self.greet(&host);
        assert!(self.one(channel)["result"].is_object());
        self.confirm(host, channel)
    }

    /// Gives the channel on which any response will come.
    pub(crate) fn post(&mut self, host: &Host, mut message: Value) -> Channel {
        message["jsonrpc"] = "2.0".into();
        if let Some(pipe) = host.pipe {
            self.act(|it, now| it.handle_input(now, Input::data(pipe, format!("{message}\n"))));
            return pipe;
        }
        self.http(host, "POST", &message)
    }

    pub(crate) fn http(&mut self, host: &Host, verb: &str, message: &Value) -> Channel {
        let name = ["name", "uri", "taskId"].iter().find_map(|it| message["params"][it].as_str());
        let mut headers = vec![
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("mcp-protocol-version", host.version),
        ];
        headers.extend(
            message["method"].as_str().filter(|_| host.is_new()).map(|it| ("mcp-method", it)),
        );
        headers.extend(name.filter(|_| host.is_new()).map(|it| ("mcp-name", it)));
        headers.extend(host.headers.iter().map(|(name, value)| (*name, &**value)));
        let channel =
            self.act(|it, now| it.open_http(now, RequestHead::new(verb, "/mcp", headers)));
        let body = if message.is_null() { String::new() } else { message.to_string() };
        for input in [Input::data(channel, body), Input::ended(channel)] {
            self.act(|it, now| it.handle_input(now, input));
        }
        channel
    }

    pub(crate) fn send(&mut self, host: &Host, method: &str, params: Value) -> Channel {
        self.last_id += 1;
        self.send_as(host, self.last_id, method, params)
    }

    pub(crate) fn send_as(
        &mut self,
        host: &Host,
        id: u64,
        method: &str,
        mut params: Value,
    ) -> Channel {
        if host.is_new() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = NEW.into();
            params["_meta"][CAPABILITIES] = host.capabilities.clone();
        }
        self.post(host, json!({"id": id, "method": method, "params": params}))
    }

    /// Calls the tool `work`, and gives what its server sees.
    pub(crate) fn call(&mut self, host: &Host, mut params: Value) -> (Channel, Seen) {
        params["name"] = "work".into();
        (self.send(host, "tools/call", params), self.seen("tools/call"))
    }

    pub(crate) fn cancel(&mut self, host: &Host, channel: Channel, mut params: Value) {
        if host.is_new() && host.pipe.is_none() {
            return self.act(|it, now| it.handle_input(now, Input::failed(channel, "reset")));
        }
        params["requestId"] = self.last_id.into();
        self.post(host, json!({"method": "notifications/cancelled", "params": params}));
    }

    /// Where an older host hears what belongs to no call.
    pub(crate) fn stream(&mut self, host: &Host) -> Channel {
        host.pipe.unwrap_or_else(|| self.http(host, "GET", &Value::Null))
    }

    pub(crate) fn read(&mut self, channel: Channel) -> Vec<Value> {
        let unread = std::mem::take(&mut self.wires.entry(channel).or_default().unread);
        let messages = unread.lines().map(|line| line.trim_start_matches("data: "));
        messages
            .filter(|it| it.starts_with(['{', '[']))
            .map(|it| serde_json::from_str(it).unwrap())
            .collect()
    }

    pub(crate) fn one(&mut self, channel: Channel) -> Value {
        let mut messages = self.read(channel);
        assert_eq!(messages.len(), 1, "{messages:?} {:?}", self.events);
        messages.remove(0)
    }

    /// A whole call, which has to work.
    pub(crate) fn works(&mut self, host: &Host) -> Seen {
        let (channel, seen) = self.call(host, json!({}));
        self.reply(&seen, text("good"));
        assert_eq!(self.read(channel).pop().unwrap()["result"]["content"][0]["text"], "good");
        seen
    }

    /// Comes back with one answer to all the questions of a round.
    pub(crate) fn answer_round(&mut self, host: &Host, round: &Value, answer: &Value) -> Channel {
        let keys = round["result"]["inputRequests"].as_object().unwrap().keys();
        let answers: Value = keys.map(|key| (key.clone(), answer.clone())).collect();
        let state = &round["result"]["requestState"];
        self.send(
            host,
            "tools/call",
            json!({"name": "work", "inputResponses": answers, "requestState": state}),
        )
    }
}

/// The one question of a round.
pub(crate) fn asked(round: &Value) -> &Value {
    let questions =
        round["result"]["inputRequests"].as_object().unwrap_or_else(|| panic!("{round}"));
    assert_eq!((questions.len(), &round["result"]["resultType"]), (1, &json!("input_required")));
    questions.values().next().unwrap()
}
