//! Everything around the machine. By default all of it behaves; a test changes one part.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use mcp_sansio::{Challenge, Channel, Credential, Error, ErrorKind, HttpRequest, Input, Instant};
use mcp_sansio_oauth::{Authorizer, LoginPage, OAuthAction, OAuthConfig, OAuthEvent, Record};
use serde_json::{Value, json};

pub(crate) const SERVER: &str = "https://mcp.example/v1/mcp";
pub(crate) const RESOURCE_METADATA: &str =
    "https://mcp.example/.well-known/oauth-protected-resource/v1/mcp";
pub(crate) const ISSUER: &str = "https://id.example";
pub(crate) const METADATA: &str = "https://id.example/.well-known/oauth-authorization-server";
pub(crate) const REGISTER: &str = "https://id.example/register";
pub(crate) const TOKEN: &str = "https://id.example/token";
pub(crate) const REDIRECT: &str = "http://127.0.0.1:4000/callback";
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
const EPOCH: Duration = Duration::from_secs(1_800_000_000);

pub(crate) type Fields = BTreeMap<String, String>;
pub(crate) type Outcome = Result<Credential, Error>;
pub(crate) type Stall = fn(&OAuthAction) -> bool;

#[derive(Clone, Debug)]
pub(crate) enum Reply {
    Whole(u16, Vec<(&'static str, String)>, String),
    Unreachable,
    Silence,
}

impl Reply {
    pub(crate) fn new(status: u16, body: impl ToString) -> Self {
        Self::Whole(status, Vec::new(), body.to_string())
    }

    pub(crate) fn with(mut self, name: &'static str, value: &str) -> Self {
        if let Self::Whole(_, headers, _) = &mut self {
            headers.push((name, value.into()));
        }
        self
    }
}

pub(crate) struct World {
    pub(crate) machine: Authorizer,
    pub(crate) now: Instant,
    /// JSON that is served by URL. Any other URL gets a 404, except that a `/token` issues tokens.
    pub(crate) documents: BTreeMap<String, Value>,
    /// Replies that are each given once, ahead of the above.
    pub(crate) once: BTreeMap<String, VecDeque<Reply>>,
    pub(crate) stored: Option<Record>,
    /// Says whether an action for the store or a hook is left unanswered.
    pub(crate) stalls: Stall,
    /// What the person's redirect holds beside the state, or `None` if nobody is there.
    pub(crate) redirect: Option<&'static str>,
    /// What the token endpoint makes of the client, when it is asked only that.
    pub(crate) knows_client: bool,
    pub(crate) requests: Vec<HttpRequest>,
    /// The URLs among them whose addresses were not to be judged.
    pub(crate) trusted: Vec<String>,
    pub(crate) logins: Vec<LoginPage>,
    pub(crate) diagnostics: Vec<String>,
    pub(crate) open: BTreeSet<Channel>,
    /// The channel of the latest action that was not a release.
    pub(crate) channel: Channel,
    lock: Option<Channel>,
    issued: usize,
}

impl World {
    pub(crate) fn new() -> Self {
        Self::with(OAuthConfig::new())
    }

    pub(crate) fn with(config: OAuthConfig) -> Self {
        Self::at(SERVER, config)
    }

    pub(crate) fn at(server: &str, config: OAuthConfig) -> Self {
        let resource = json!({"resource": SERVER, "authorization_servers": [ISSUER]});
        let documents = [
            (RESOURCE_METADATA.into(), resource),
            (METADATA.into(), metadata(ISSUER)),
            (REGISTER.into(), json!({"client_id": "client-1"})),
        ];
        Self {
            machine: machine(server, config, 1),
            now: Instant::ZERO,
            documents: documents.into(),
            once: BTreeMap::new(),
            stored: None,
            stalls: |_| false,
            redirect: Some("code=SECRET-code"),
            knows_client: true,
            requests: Vec::new(),
            trusted: Vec::new(),
            logins: Vec::new(),
            diagnostics: Vec::new(),
            open: BTreeSet::new(),
            channel: Channel::from(0),
            lock: None,
            issued: 0,
        }
    }

    /// After a first login, whose token the server has accepted.
    pub(crate) fn logged_in(mut self) -> Self {
        self.refuse().unwrap();
        self.accept();
        self.requests.clear();
        self
    }

    /// Another process, with the same store.
    pub(crate) fn restart(&mut self, config: OAuthConfig) {
        self.machine = machine(SERVER, config, 2);
        self.requests.clear();
    }

    pub(crate) fn set(&mut self, url: &str, name: &str, value: impl Into<Value>) {
        self.documents.get_mut(url).unwrap()[name] = value.into();
    }

    pub(crate) fn once(&mut self, url: &str, reply: Reply) {
        self.once.entry(url.into()).or_default().push_back(reply);
    }

    /// The server accepts a request.
    pub(crate) fn accept(&mut self) {
        self.machine.observe(&Input::head(Channel::from(1), 200, [("Server", "mcp")]));
    }

    /// The session asks with no challenge.
    pub(crate) fn ask(&mut self) -> Outcome {
        self.begin(None).expect("the attempt ends")
    }

    /// The server gives a bare 401.
    pub(crate) fn refuse(&mut self) -> Outcome {
        self.challenge(401, "Bearer")
    }

    pub(crate) fn challenge(&mut self, status: u16, header: &str) -> Outcome {
        let challenge = Challenge::new(status, [("WWW-Authenticate", header)]);
        self.begin(Some(challenge)).expect("the attempt ends")
    }

    /// The server gives a bare 401, and the attempt gets stuck.
    pub(crate) fn refuse_and_wait(&mut self) {
        assert_eq!(self.begin(Some(Challenge::new(401, [("Server", "mcp")]))), None);
    }

    pub(crate) fn unix_time(&self) -> Duration {
        EPOCH + (self.now - Instant::ZERO)
    }

    pub(crate) fn begin(&mut self, challenge: Option<Challenge>) -> Option<Outcome> {
        self.machine.request(self.now, self.unix_time(), challenge.as_ref());
        self.run()
    }

    pub(crate) fn wait(&mut self, span: Duration) -> Option<Outcome> {
        self.now += span;
        self.machine.handle_timeout(self.now);
        self.run()
    }

    /// Performs actions until there are none, and checks what must hold of every run.
    pub(crate) fn run(&mut self) -> Option<Outcome> {
        let mut shown = String::new();
        while let Some(action) = self.machine.poll_action() {
            shown += &format!("{action:?} {:?}", self.machine);
            self.perform(action);
        }
        let mut outcome = None;
        while let Some(event) = self.machine.poll_event() {
            shown += &format!("{event:?}");
            match event {
                OAuthEvent::Completed(result) => assert!(outcome.replace(result).is_none()),
                OAuthEvent::Diagnostic(note) => self.diagnostics.push(note.to_string()),
                other => panic!("{other:?}"),
            }
        }
        assert!(!shown.contains("SECRET"), "{shown}");
        assert_eq!(self.machine.is_idle(), self.open.is_empty());
        assert!(!self.machine.is_idle() || self.machine.poll_timeout().is_none());
        outcome
    }

    fn perform(&mut self, action: OAuthAction) {
        self.track(&action);
        if (self.stalls)(&action) {
            return;
        }
        let (machine, now) = (&mut self.machine, self.now);
        match action {
            OAuthAction::Http(channel, request) => {
                self.trusted
                    .extend(machine.is_trusted(channel).then(|| request.url().as_str().into()));
                if fields(request.body()).get("code").is_some_and(|it| it == "registration-check") {
                    let code = if self.knows_client { "invalid_grant" } else { "invalid_client" };
                    return self.reply(channel, Reply::new(400, json!({"error": code})));
                }
                let reply = self.serve(&request);
                self.requests.push(request);
                self.reply(channel, reply);
            }
            OAuthAction::Load(channel) | OAuthAction::Lock(channel) => {
                machine.handle_loaded(now, channel, self.stored.clone());
            }
            OAuthAction::Save(channel, record) => {
                self.stored = Some(Record::decode(record.encode().as_bytes()).unwrap());
                machine.handle_saved(now, channel);
            }
            OAuthAction::Listen(channel, _) => machine.handle_listening(now, channel, REDIRECT),
            OAuthAction::Login(channel, login) => {
                if let Some(rest) = self.redirect {
                    machine.handle_redirect(now, channel, &redirect(&login, rest));
                }
                self.logins.push(login);
            }
            OAuthAction::Assertion(channel, audience) => {
                machine.handle_assertion(now, channel, &format!("SECRET-jwt-for-{audience}\n"));
            }
            _ => {}
        }
    }

    fn track(&mut self, action: &OAuthAction) {
        match *action {
            OAuthAction::Release(channel) => return assert!(self.open.remove(&channel)),
            OAuthAction::Save(channel, _) => assert_eq!(self.lock, Some(channel)),
            OAuthAction::Login(channel, _) => assert!(self.open.contains(&channel)),
            OAuthAction::Http(channel, _)
            | OAuthAction::Load(channel)
            | OAuthAction::Lock(channel)
            | OAuthAction::Listen(channel, _)
            | OAuthAction::Assertion(channel, _) => assert!(self.open.insert(channel)),
            _ => panic!("{action:?}"),
        }
        self.channel = *self.open.last().unwrap();
        match action {
            OAuthAction::Lock(channel) => self.lock = Some(*channel),
            OAuthAction::Http(_, request)
                if request.body().starts_with(b"grant_type=refresh_token") =>
            {
                assert!(self.open.contains(&self.lock.unwrap()), "a refresh without the lock");
            }
            _ => {}
        }
    }

    fn serve(&mut self, request: &HttpRequest) -> Reply {
        let url = request.url().as_str();
        if let Some(reply) = self.once.get_mut(url).and_then(VecDeque::pop_front) {
            reply
        } else if let Some(document) = self.documents.get(url) {
            Reply::new(200, document)
        } else if url.ends_with("/token") {
            self.issued += 1;
            Reply::new(200, tokens(self.issued))
        } else {
            Reply::new(404, "no such page")
        }
    }

    pub(crate) fn reply(&mut self, channel: Channel, reply: Reply) {
        let inputs = match reply {
            Reply::Whole(status, headers, body) => {
                let mut inputs =
                    vec![Input::opened(channel), Input::head(channel, status, headers)];
                inputs.extend(body.as_bytes().chunks(64).map(|c| Input::data(channel, c.to_vec())));
                inputs.push(Input::ended(channel));
                inputs
            }
            Reply::Unreachable => vec![Input::not_sent(channel, "connection refused")],
            Reply::Silence => Vec::new(),
        };
        inputs.into_iter().for_each(|input| self.machine.handle_input(self.now, input));
    }

    pub(crate) fn urls(&self) -> Vec<&str> {
        self.requests.iter().map(|request| request.url().as_str()).collect()
    }

    pub(crate) fn sent_to(&self, url: &str) -> Vec<&HttpRequest> {
        self.requests.iter().filter(|request| request.url().as_str() == url).collect()
    }

    /// The forms that the token endpoint got.
    pub(crate) fn forms(&self) -> Vec<Fields> {
        self.sent_to(TOKEN).iter().map(|request| fields(request.body())).collect()
    }

    pub(crate) fn grants(&self) -> Vec<String> {
        self.forms().into_iter().map(|form| form["grant_type"].clone()).collect()
    }

    /// The query of the latest login page.
    pub(crate) fn page(&self) -> Fields {
        query(self.logins.last().unwrap())
    }
}

/// With no `store_interval`, so that a credential's lifetime is its token's.
fn machine(server: &str, config: OAuthConfig, seed: u8) -> Authorizer {
    Authorizer::new(server.parse().unwrap(), config.store_interval(None), [seed; 32])
}

pub(crate) fn metadata(issuer: &str) -> Value {
    json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "registration_endpoint": format!("{issuer}/register"),
        "code_challenge_methods_supported": ["S256"],
    })
}

pub(crate) fn tokens(number: usize) -> Value {
    json!({
        "access_token": format!("SECRET-access-{number}"),
        "refresh_token": format!("SECRET-refresh-{number}"),
        "token_type": "Bearer",
        "expires_in": 3600,
    })
}

/// The credential for [`tokens`], to be used for as long as the provider said.
pub(crate) fn lasting(number: usize) -> Credential {
    Credential::new(&format!("Bearer SECRET-access-{number}")).unwrap()
}

/// The credential for [`tokens`] that were just issued.
pub(crate) fn fresh(number: usize) -> Outcome {
    Ok(lasting(number).valid_for(Duration::from_secs(3540)))
}

pub(crate) fn fields(form: &[u8]) -> Fields {
    form_urlencoded::parse(form).into_owned().collect()
}

fn query(login: &LoginPage) -> Fields {
    fields(login.url().target().split_once('?').unwrap().1.as_bytes())
}

pub(crate) fn redirect(login: &LoginPage, rest: &str) -> String {
    format!("{REDIRECT}?state={}&{rest}", query(login)["state"])
}

pub(crate) fn header<'a>(request: &'a HttpRequest, name: &str) -> Option<&'a str> {
    request.headers().find(|(own, _)| *own == name).map(|(_, value)| value)
}

#[track_caller]
pub(crate) fn assert_fails(outcome: Outcome, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
}

/// The methods and values that a failure names, less the type that most of them have.
#[track_caller]
pub(crate) fn remedy_of(outcome: Outcome) -> String {
    let error = outcome.unwrap_err();
    let settings = error.remedy().into_iter().flat_map(|remedy| remedy.settings());
    let words = settings.map(|(method, value)| {
        let method = method.trim_start_matches("OAuthConfig::");
        value.map_or(method.into(), |value| format!("{method} {value}"))
    });
    words.collect::<Vec<String>>().join(", ")
}
