//! A real session, with the test as its server.

use std::collections::VecDeque;

use mcp_sansio::{Action, CallId, Channel, Config, Error, Event, Input, Instant, Json, Question};
use mcp_sansio::{Request, Session, Version};
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) struct Peer {
    pub(crate) session: Session,
    pub(crate) now: Instant,
    pub(crate) version: Version,
    /// Every message that the session has sent.
    pub(crate) log: Vec<Value>,
    unread: VecDeque<Value>,
    events: Vec<Event>,
    channel: Option<Channel>,
}

impl Peer {
    /// A session that has yet to connect.
    pub(crate) fn new(version: Version, config: Config) -> Self {
        Self {
            session: Session::new(config.versions(version..=version)),
            now: Instant::ZERO,
            version,
            log: Vec::new(),
            unread: VecDeque::new(),
            events: Vec::new(),
            channel: None,
        }
    }

    /// A session that is connected to a server with every capability.
    pub(crate) fn connected(version: Version, config: Config) -> Self {
        let mut peer = Self::new(version, config);
        let call = peer.session.connect(peer.now);
        let capabilities = json!({
            "tools": {"listChanged": true},
            "prompts": {"listChanged": true},
            "resources": {"listChanged": true, "subscribe": true},
            "completions": {},
            "logging": {},
            "tasks": {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}},
            "extensions": {"io.modelcontextprotocol/tasks": {}},
        });
        if peer.is_modern() {
            let versions = [version.as_str()];
            let result = json!({"supportedVersions": versions, "capabilities": capabilities});
            peer.serve("server/discover", result);
        } else {
            let result = json!({
                "protocolVersion": version.as_str(),
                "capabilities": capabilities,
                "serverInfo": {"name": "peer", "version": "1"},
            });
            peer.serve("initialize", result);
            peer.expect("notifications/initialized");
        }
        peer.outcome(call).unwrap();
        peer
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.version >= Version::V2026_07_28
    }

    pub(crate) fn request<T>(&mut self, request: Request<T>) -> CallId {
        self.session.request(self.now, request)
    }

    /// The next message that the session sends without any time passing.
    pub(crate) fn next(&mut self) -> Option<Value> {
        self.pump();
        self.unread.pop_front()
    }

    #[track_caller]
    pub(crate) fn expect(&mut self, method: &str) -> Value {
        let message = self.next().unwrap_or_else(|| panic!("no {method}: {:?}", self.events));
        assert_eq!(message["method"], method, "{message}");
        message
    }

    /// Answers the next request, which must be for `method`, and returns it.
    #[track_caller]
    pub(crate) fn serve(&mut self, method: &str, result: Value) -> Value {
        let request = self.expect(method);
        self.say(json!({"id": request["id"], "result": result}));
        request
    }

    pub(crate) fn say(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let input = Input::data(self.channel.unwrap(), format!("{message}\n"));
        self.session.handle_input(self.now, input);
    }

    /// Lets time pass until the session has something to say.
    pub(crate) fn wait(&mut self) {
        self.pump();
        while self.unread.is_empty() {
            self.now = self.session.poll_timeout().expect("the session waits for nothing");
            self.session.handle_timeout(self.now);
            self.pump();
        }
    }

    /// Takes the first event that `pick` wants.
    pub(crate) fn event<T>(&mut self, pick: impl Fn(&Event) -> Option<T>) -> Option<T> {
        self.pump();
        let index = self.events.iter().position(|event| pick(event).is_some())?;
        pick(&self.events.remove(index))
    }

    pub(crate) fn try_outcome(&mut self, call: CallId) -> Option<Result<Json, Error>> {
        self.event(|event| match event {
            Event::Completed(id, outcome) if *id == call => Some(outcome.clone()),
            _ => None,
        })
    }

    #[track_caller]
    pub(crate) fn outcome(&mut self, call: CallId) -> Result<Json, Error> {
        let outcome = self.try_outcome(call);
        outcome.unwrap_or_else(|| panic!("the call goes on, having sent {:?}", self.unread))
    }

    pub(crate) fn question(&mut self) -> Option<Question> {
        self.event(|event| match event {
            Event::Question(question) => Some(question.clone()),
            _ => None,
        })
    }

    pub(crate) fn answer(&mut self, question: &Question, answer: &impl Serialize) {
        self.session.answer(self.now, question.id(), Ok(Json::encode(answer).unwrap()));
    }

    fn pump(&mut self) {
        while let Some(action) = self.session.poll_action() {
            match action {
                Action::Open(channel) => {
                    self.channel = Some(channel);
                    self.session.handle_input(self.now, Input::opened(channel));
                }
                Action::Write(channel, bytes) => {
                    for line in str::from_utf8(&bytes).unwrap().lines() {
                        let message: Value = serde_json::from_str(line).unwrap();
                        self.log.push(message.clone());
                        self.unread.push_back(message);
                    }
                    self.session.handle_input(self.now, Input::written(channel));
                }
                _ => {}
            }
        }
        self.events.extend(std::iter::from_fn(|| self.session.poll_event()));
    }
}
