//! A session, a virtual clock, and the means to play its server by hand.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
pub(crate) use std::time::Duration;

pub(crate) use mcp_sansio::Delivery::{Answered, MayHaveRun, NotRun};
pub(crate) use mcp_sansio::*;
pub(crate) use serde_json::{Value, json};

pub(crate) const URL: &str = "http://server.test/mcp";
pub(crate) const JSON: (&str, &str) = ("Content-Type", "application/json");
pub(crate) const SSE: (&str, &str) = ("Content-Type", "text/event-stream");

pub(crate) const fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub(crate) fn http() -> Config {
    Config::http(URL.parse().unwrap(), HttpTransport::Auto)
}

pub(crate) fn result(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

pub(crate) fn error(id: impl Into<Value>, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "error": {"code": code, "message": message}})
}

pub(crate) fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(crate) fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub(crate) fn initialized(version: &str) -> Value {
    let capabilities = json!({"tools": {"listChanged": true}, "resources": {}});
    json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": {"name": "s", "version": "1"}})
}

pub(crate) fn discovered() -> Value {
    json!({"resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
}

pub(crate) fn done() -> Value {
    json!({"content": [{"type": "text", "text": "done"}]})
}

/// One HTTP request, or one line on the pipe.
#[derive(Clone, Debug)]
pub(crate) struct Sent {
    pub(crate) channel: Channel,
    pub(crate) http: Option<HttpRequest>,
    pub(crate) text: String,
    pub(crate) body: Value,
}

impl Sent {
    pub(crate) fn id(&self) -> Value {
        self.body["id"].clone()
    }

    /// The JSON-RPC method, or else the HTTP method, or else `response`.
    pub(crate) fn what(&self) -> &str {
        let bodiless = self.http.as_ref().filter(|_| self.body.is_null());
        self.body["method"].as_str().or(bodiless.map(HttpRequest::method)).unwrap_or("response")
    }

    pub(crate) fn url(&self) -> &str {
        self.http.as_ref().unwrap().url().as_str()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.http.as_ref().unwrap().headers();
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn progress(&self) -> Value {
        let token = &self.body["params"]["_meta"]["progressToken"];
        notification("notifications/progress", json!({"progressToken": token, "progress": 1}))
    }
}

/// Checks as it goes that a call ends only once, and that a channel is released only once.
pub(crate) struct World {
    pub(crate) session: Session,
    pub(crate) now: Instant,
    pub(crate) sent: VecDeque<Sent>,
    pub(crate) events: Vec<Event>,
    /// Every action but writes and requests, which are in `sent`.
    pub(crate) actions: Vec<Action>,
    /// Every action and event, with its time.
    pub(crate) outputs: Vec<(Duration, Result<Action, Event>)>,
    pub(crate) open: BTreeSet<Channel>,
    /// The latest launch.
    pub(crate) pipe: Channel,
    /// While false, launches, connections and writes stay unanswered.
    pub(crate) responsive: bool,
    outcomes: BTreeMap<CallId, Result<Json, Error>>,
}

impl World {
    pub(crate) fn new(config: Config) -> Self {
        Self {
            session: Session::new(config),
            now: Instant::ZERO,
            sent: VecDeque::new(),
            events: Vec::new(),
            actions: Vec::new(),
            outputs: Vec::new(),
            open: BTreeSet::new(),
            pipe: 0.into(),
            responsive: true,
            outcomes: BTreeMap::new(),
        }
    }

    /// Connected to a 2026-07-28 server.
    pub(crate) fn modern(config: Config) -> Self {
        let mut world = Self::new(config);
        let connect = world.connect();
        world.serve("server/discover", discovered());
        world.ok(connect);
        world
    }

    /// Connected to a 2025-11-25 server. Over HTTP, the session is `s1` and there is no GET stream.
    pub(crate) fn legacy(config: Config) -> Self {
        let mut world = Self::new(config);
        world.watch(true);
        world.connect();
        world.refuse_probe();
        world.initialize("s1");
        world
    }

    /// Connected to a 2025-11-25 server over HTTP, with the GET request still unanswered.
    pub(crate) fn listening(config: Config) -> (Self, Sent) {
        let mut world = Self::new(config);
        world.watch(true);
        world.connect();
        world.refuse_probe();
        world.shake_hands("s1", initialized("2025-11-25"));
        let get = world.expect("GET");
        (world, get)
    }

    /// Grants a GET, and answers the ping that checks on it.
    pub(crate) fn open_stream(&mut self, get: &Sent) {
        self.head(get, 200, &[SSE]);
        self.serve("ping", json!({}));
    }

    pub(crate) fn refuse_probe(&mut self) {
        let probe = self.expect("server/discover");
        self.reply(&probe, error(probe.id(), -32601, "Method not found"));
    }

    pub(crate) fn shake_hands(&mut self, session: &str, hello: Value) {
        let initialize = self.expect("initialize");
        match initialize.http {
            Some(_) => self.respond(
                &initialize,
                200,
                &[JSON, ("Mcp-Session-Id", session)],
                result(initialize.id(), hello),
            ),
            None => self.answer(&initialize, hello),
        }
        self.accept("notifications/initialized");
    }

    pub(crate) fn initialize(&mut self, session: &str) {
        self.shake_hands(session, initialized("2025-11-25"));
        if self.sent.front().is_some_and(|sent| sent.what() == "GET") {
            let get = self.expect("GET");
            self.respond(&get, 405, &[], "");
        }
    }

    // The host.

    /// Calls the session, and then does what it asks.
    pub(crate) fn act<R>(&mut self, act: impl FnOnce(&mut Session, Instant) -> R) -> R {
        let outcome = act(&mut self.session, self.now);
        loop {
            let has_action = self.session.has_action();
            let shown = self.session.peek_write();
            let shown = shown.map(|(pipe, bytes)| Action::Write(pipe, bytes.to_vec().into()));
            let action = self.session.poll_action();
            assert_eq!(has_action, action.is_some());
            assert!(shown.is_none() || shown == action, "{shown:?} was shown for {action:?}");
            let Some(action) = action else { break };
            self.outputs.push((self.now - Instant::ZERO, Ok(action.clone())));
            if let Some(input) = self.perform(action).filter(|_| self.responsive) {
                self.session.handle_input(self.now, input);
            }
        }
        while let Some(event) = self.session.poll_event() {
            if let Event::Completed(call, outcome) = &event {
                assert!(
                    self.outcomes.insert(*call, outcome.clone()).is_none(),
                    "{call:?} ended twice"
                );
            }
            self.outputs.push((self.now - Instant::ZERO, Err(event.clone())));
            self.events.push(event);
        }
        outcome
    }

    fn perform(&mut self, action: Action) -> Option<Input> {
        let mut note = |channel, http, bytes: &[u8]| {
            let text = String::from_utf8(bytes.into()).unwrap();
            let body =
                if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() };
            self.sent.push_back(Sent { channel, http, text, body });
        };
        match &action {
            Action::Write(channel, bytes) => {
                bytes
                    .split_inclusive(|&byte| byte == b'\n')
                    .for_each(|line| note(*channel, None, line));
                return Some(Input::written(*channel));
            }
            Action::Http(channel, request) => {
                note(*channel, Some(request.clone()), request.body());
                assert!(self.open.insert(*channel));
                return Some(Input::opened(*channel));
            }
            Action::Open(channel) => assert!(self.open.insert(*channel)),
            Action::Release(channel) => {
                assert!(self.open.remove(channel), "{channel:?} is not open")
            }
            _ => {}
        }
        self.actions.push(action.clone());
        let Action::Open(channel) = action else { return None };
        self.pipe = channel;
        Some(Input::opened(channel))
    }

    pub(crate) fn connect(&mut self) -> CallId {
        self.act(Session::connect)
    }

    pub(crate) fn watch(&mut self, is_watching: bool) {
        self.act(|session, now| session.watch(now, is_watching));
    }

    pub(crate) fn subscribe(&mut self, interest: Interest) -> CallId {
        self.act(|session, now| session.subscribe(now, interest))
    }

    pub(crate) fn close(&mut self) -> CallId {
        self.act(Session::close)
    }

    pub(crate) fn start<T>(&mut self, request: Request<T>) -> CallId {
        self.act(|session, now| session.request(now, request))
    }

    /// Starts a call that has side effects.
    pub(crate) fn call(&mut self) -> CallId {
        self.start(Request::call_tool("append", json!({})))
    }

    /// Starts such a call, and takes its request.
    pub(crate) fn call_out(&mut self) -> (CallId, Sent) {
        (self.call(), self.expect("tools/call"))
    }

    pub(crate) fn cancel(&mut self, call: CallId) {
        self.act(|session, now| session.cancel(now, call));
    }

    // Time.

    pub(crate) fn wait(&mut self, span: Duration) {
        self.wait_until(span, |_| false);
    }

    /// Lets time pass until `stop` holds, for at most `limit`. Returns how much did.
    pub(crate) fn wait_until(&mut self, limit: Duration, stop: impl Fn(&Self) -> bool) -> Duration {
        let (start, end) = (self.now, self.now + limit);
        while !stop(self) && self.now < end {
            let next = self.session.poll_timeout().unwrap_or(end);
            assert!(next > self.now, "a timer spins");
            self.now = next.min(end);
            self.act(Session::handle_timeout);
        }
        self.now - start
    }

    /// Waits for the next message. Returns it, and how long it took.
    #[track_caller]
    pub(crate) fn await_sent(&mut self, what: &str) -> (Sent, Duration) {
        let waited = self.wait_until(secs(3600), |world| !world.sent.is_empty());
        (self.expect(what), waited)
    }

    pub(crate) fn await_end(&mut self, call: CallId) -> Duration {
        self.wait_until(secs(100_000), |world| !world.is_pending(call))
    }

    // The server.

    #[track_caller]
    pub(crate) fn expect(&mut self, what: &str) -> Sent {
        let Some(sent) = self.sent.pop_front() else {
            panic!("no {what} was sent; events: {:#?}", self.events)
        };
        assert_eq!(sent.what(), what, "{}", sent.text);
        sent
    }

    #[track_caller]
    pub(crate) fn expect_nothing(&mut self) {
        assert!(self.sent.is_empty(), "sent {:?}", self.sent);
    }

    pub(crate) fn input(&mut self, input: Input) {
        self.act(|session, now| session.handle_input(now, input));
    }

    pub(crate) fn head(&mut self, to: &Sent, status: u16, headers: &[(&str, &str)]) {
        self.input(Input::head(to.channel, status, headers.iter().copied()));
    }

    pub(crate) fn write(&mut self, to: &Sent, bytes: impl AsRef<[u8]>) {
        self.input(Input::data(to.channel, bytes.as_ref().to_vec()));
    }

    pub(crate) fn end(&mut self, to: &Sent) {
        self.input(Input::ended(to.channel));
    }

    pub(crate) fn respond(
        &mut self,
        to: &Sent,
        status: u16,
        headers: &[(&str, &str)],
        body: impl ToString,
    ) {
        self.head(to, status, headers);
        self.write(to, body.to_string());
        self.end(to);
    }

    /// Sends a message on the pipe, or on an SSE stream that has begun.
    pub(crate) fn say(&mut self, to: &Sent, message: Value) {
        self.write(
            to,
            if to.http.is_some() { format!("data: {message}\n\n") } else { format!("{message}\n") },
        );
    }

    /// Sends the last word on a request.
    pub(crate) fn reply(&mut self, to: &Sent, message: Value) {
        match to.http {
            Some(_) => self.respond(to, 200, &[JSON], message),
            None => self.say(to, message),
        }
    }

    pub(crate) fn answer(&mut self, to: &Sent, value: Value) {
        self.reply(to, result(to.id(), value));
    }

    #[track_caller]
    pub(crate) fn serve(&mut self, what: &str, value: Value) -> Sent {
        let sent = self.expect(what);
        self.answer(&sent, value);
        sent
    }

    /// Takes a notification or a response.
    #[track_caller]
    pub(crate) fn accept(&mut self, what: &str) -> Sent {
        let sent = self.expect(what);
        if sent.http.is_some() {
            self.respond(&sent, 202, &[], "");
        }
        sent
    }

    pub(crate) fn exit(&mut self, stderr: &str) {
        let pipe = self.pipe;
        self.input(Input::stderr(pipe, stderr.to_owned()));
        self.input(Input::ended(pipe));
        self.input(Input::stderr_ended(pipe));
        self.input(Input::exited(pipe, "exit status: 2"));
    }

    // Judging.

    pub(crate) fn is_pending(&self, call: CallId) -> bool {
        !self.outcomes.contains_key(&call)
    }

    #[track_caller]
    pub(crate) fn ok(&self, call: CallId) -> Value {
        match self.outcomes.get(&call) {
            Some(Ok(result)) => result.decode().unwrap(),
            other => panic!("the call did not succeed: {other:?}"),
        }
    }

    #[track_caller]
    pub(crate) fn error(&self, call: CallId) -> &Error {
        match self.outcomes.get(&call) {
            Some(Err(error)) => error,
            other => panic!("not failed: {other:?}"),
        }
    }

    /// The call has failed in this way, with a message that holds `says`.
    #[track_caller]
    pub(crate) fn failed(
        &self,
        call: CallId,
        kind: ErrorKind,
        delivery: Delivery,
        says: &str,
    ) -> Error {
        let error = self.error(call);
        assert_eq!((error.kind(), error.delivery()), (kind, delivery), "{error}");
        assert!(error.to_string().contains(says), "{error:?} doesn't say {says:?}");
        error.clone()
    }

    /// A new call goes straight out, and gets its result.
    #[track_caller]
    pub(crate) fn works(&mut self) -> Sent {
        let call = self.call();
        self.finishes(call)
    }

    #[track_caller]
    pub(crate) fn finishes(&mut self, call: CallId) -> Sent {
        let sent = self.serve("tools/call", done());
        assert_eq!(self.ok(call), done());
        sent
    }

    pub(crate) fn launches(&self) -> usize {
        self.actions.iter().filter(|action| matches!(action, Action::Open(_))).count()
    }

    pub(crate) fn noted(&self, text: &str) -> bool {
        self.events
            .iter()
            .any(|event| matches!(event, Event::Diagnostic(it) if it.to_string().contains(text)))
    }

    /// Takes the events that `pick` wants.
    pub(crate) fn take<T>(&mut self, pick: impl Fn(&Event) -> Option<T>) -> Vec<T> {
        let picked = self.events.iter().filter_map(&pick).collect();
        self.events.retain(|event| pick(event).is_none());
        picked
    }

    pub(crate) fn changes(&mut self) -> Vec<Change> {
        self.take(
            |event| if let Event::Changed(_, change) = event { Some(change.clone()) } else { None },
        )
    }

    pub(crate) fn notifications(&mut self) -> Vec<Notification> {
        self.take(|event| if let Event::Notification(it) = event { Some(it.clone()) } else { None })
    }

    pub(crate) fn questions(&mut self) -> Vec<Question> {
        self.take(|event| if let Event::Question(it) = event { Some(it.clone()) } else { None })
    }

    pub(crate) fn tell(&mut self, question: &Question, answer: Value) {
        self.act(|session, now| {
            session.answer(now, question.id(), Ok(Json::encode(&answer).unwrap()))
        });
    }

    /// Takes the one request for a credential.
    #[track_caller]
    pub(crate) fn auth_needed(&mut self) -> (QuestionId, Option<Challenge>) {
        let mut all = self.take(|event| {
            if let Event::AuthNeeded(id, it) = event { Some((*id, it.clone())) } else { None }
        });
        assert_eq!(all.len(), 1);
        all.remove(0)
    }

    /// Answers it.
    #[track_caller]
    pub(crate) fn authorize(&mut self, credential: Credential) -> Option<Challenge> {
        let (id, challenge) = self.auth_needed();
        self.act(|session, now| session.authorize(now, id, Ok(credential)));
        challenge
    }
}
