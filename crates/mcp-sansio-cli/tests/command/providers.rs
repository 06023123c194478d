//! The manual's command for each provider, against a mock with all of that provider's departures.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use self::Departure::*;
use crate::run::{Ran, Sandbox};
use crate::server;

crate::trials![
    each_documented_command_gives_a_lasting_login,
    each_refusal_advises_a_login_that_gets_further,
    an_advised_login_is_quoted_and_holds_no_secret,
    no_login_is_advised_where_none_would_help,
    an_audience_that_holds_a_key_is_advised_by_its_name,
    a_secret_with_no_client_is_refused,
];

const MANUAL: &str = include_str!("../../../../docs/authorization.md");
const SECRET: &str = "s3cr3t-0f-th3-cl13nt";

#[derive(Clone, Copy, PartialEq)]
enum Departure {
    ListedWithSlash,
    NamesAnotherIssuer,
    NoRegistration,
    SilentOnPkce,
    RefusesResource,
    RefusesForcedConsent,
    RefreshNeedsScope,
    /// It gives a refresh token only for this parameter.
    RefreshNeeds(&'static str, &'static str),
    ErrorsIn200,
    ScopesWithCommas,
    WantsAudience,
    RefusesScopeInRegistration,
    WantsClientInForm,
}

const PROVIDERS: [(&str, &[Departure]); 9] = [
    ("Google", &[NoRegistration, ListedWithSlash, RefreshNeeds("access_type", "offline")]),
    ("Atlassian", &[NamesAnotherIssuer]),
    (
        "Entra ID",
        &[NoRegistration, SilentOnPkce, RefusesResource, RefreshNeedsScope, RefusesForcedConsent],
    ),
    ("Cognito", &[NoRegistration, SilentOnPkce]),
    ("Slack", &[NoRegistration, ErrorsIn200, ScopesWithCommas]),
    ("Auth0", &[WantsAudience]),
    ("Keycloak", &[RefusesScopeInRegistration]),
    ("The Python SDK", &[WantsClientInForm]),
    ("oidc-provider", &[RefreshNeeds("prompt", "consent")]),
];

type Fields = HashMap<String, String>;

/// A server and its provider in one. A token is good for one grant's time, and rotates.
struct Mock {
    origin: String,
    departures: &'static [Departure],
    /// What follows the origin in the `resource` that its metadata names.
    resource_path: &'static str,
    login: Fields,
    grants: usize,
    is_expired: bool,
}

impl Mock {
    fn start(departures: &'static [Departure]) -> Arc<Mutex<Self>> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let mock = Self {
            origin,
            departures,
            resource_path: "",
            login: Fields::new(),
            grants: 0,
            is_expired: false,
        };
        let mock = Arc::new(Mutex::new(mock));
        let own = Arc::clone(&mock);
        thread::spawn(move || listener.incoming().flatten().for_each(|it| exchange(&own, &it)));
        mock
    }

    fn has(&self, departure: Departure) -> bool {
        self.departures.contains(&departure)
    }

    fn answer(&mut self, route: &str, authorization: &str, body: &str) -> (u16, Value) {
        let origin = &self.origin;
        let has_audience = !self.has(WantsAudience) || self.login.contains_key("audience");
        let is_admitted = authorization == format!("Bearer access-{}", self.grants)
            && !self.is_expired
            && has_audience;
        match route {
            "POST /mcp" if !is_admitted => (401, json!({})),
            "POST /mcp" => server::reply(body).pop().map_or((202, json!({})), |last| (200, last)),
            "GET /.well-known/oauth-protected-resource" => {
                let issuer = origin.clone() + if self.has(ListedWithSlash) { "/" } else { "" };
                let scopes = if self.has(RefusesForcedConsent) { "openid" } else { "read write" };
                (
                    200,
                    json!({"resource": origin.clone() + self.resource_path, "authorization_servers": [issuer], "scopes_supported": [scopes]}),
                )
            }
            "GET /.well-known/oauth-authorization-server" => (200, self.metadata()),
            "POST /register" if self.has(RefusesScopeInRegistration) && body.contains("scope") => {
                (403, json!({"error": "insufficient_scope"}))
            }
            "POST /register" => (201, json!({"client_id": "registered"})),
            "POST /token" => match self.grant(authorization, &fields(body)) {
                Ok(tokens) => (200, tokens),
                Err(code) => {
                    (if self.has(ErrorsIn200) { 200 } else { 400 }, json!({"error": code}))
                }
            },
            _ => (if route.contains("well-known") { 404 } else { 405 }, json!({})),
        }
    }

    fn metadata(&self) -> Value {
        let origin = &self.origin;
        json!({
            "issuer": origin.clone() + if self.has(NamesAnotherIssuer) { "/other" } else { "" },
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": (!self.has(NoRegistration)).then(|| format!("{origin}/register")),
            "code_challenge_methods_supported": (!self.has(SilentOnPkce)).then_some(["S256"]),
            "token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"],
            "scopes_supported": self.has(RefusesForcedConsent).then_some(["offline_access"]),
        })
    }

    /// The address that the login page redirects to.
    fn authorize(&mut self, page: &str) -> String {
        let query = fields(page.split_once('?').unwrap().1);
        let outcome = if self.has(RefusesResource) && query.contains_key("resource") {
            "error=invalid_target"
        } else if self.has(RefusesForcedConsent) && query.contains_key("prompt") {
            "error=consent_required"
        } else {
            self.login = query.clone();
            "code=good"
        };
        format!("{}?state={}&{outcome}", query["redirect_uri"], query["state"])
    }

    fn grant(&mut self, authorization: &str, form: &Fields) -> Result<Value, &'static str> {
        let is_known = form.get("client_id").is_some_and(|id| id == "registered")
            || form.get("client_secret").is_some_and(|secret| secret == SECRET)
            || (authorization.starts_with("Basic ") && !self.has(WantsClientInForm));
        let refresh = form.get("refresh_token");
        match refresh.or(form.get("code")) {
            _ if !is_known => return Err("invalid_client"),
            _ if self.has(RefusesResource) && form.contains_key("resource") => {
                return Err("invalid_target");
            }
            _ if self.has(RefreshNeedsScope)
                && refresh.is_some()
                && !form.contains_key("scope") =>
            {
                return Err("invalid_request");
            }
            Some(grant) if grant == "good" || *grant == format!("refresh-{}", self.grants) => {}
            _ => return Err("invalid_grant"),
        }
        (self.grants, self.is_expired) = (self.grants + 1, false);
        let is_offline = self.departures.iter().all(|departure| match departure {
            RefreshNeeds(name, value) => self.login.get(*name).is_some_and(|it| it == value),
            _ => true,
        });
        Ok(json!({
            "access_token": format!("access-{}", self.grants),
            "refresh_token": is_offline.then(|| format!("refresh-{}", self.grants)),
            "scope": self.has(ScopesWithCommas).then(|| self.login["scope"].replace(' ', ",")),
            "expires_in": 3600,
        }))
    }
}

fn fields(form: &str) -> Fields {
    let decode =
        |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let pairs = form.split('&').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decode(name), decode(value))).collect()
}

fn exchange(mock: &Mutex<Mock>, mut stream: &TcpStream) {
    let mut reader = BufReader::new(stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut fields = head.iter().filter_map(|line| line.split_once(": "));
        fields.find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or("", |(_, value)| value)
    };
    let mut body = String::new();
    let _ = reader.take(header("Content-Length").parse().unwrap_or(0)).read_to_string(&mut body);
    let route = head.first().map_or("", |line| line.trim_end_matches(" HTTP/1.1"));
    let route = route.split('?').next().unwrap_or_default();
    let (status, body) = mock.lock().unwrap().answer(route, header("Authorization"), &body);
    let (body, head) = (body.to_string(), "Content-Type: application/json\r\nConnection: close");
    let _ = write!(
        stream,
        "HTTP/1.1 {status} X\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
}

struct Trial {
    sandbox: Sandbox,
    mock: Arc<Mutex<Mock>>,
    url: String,
}

impl Trial {
    fn new(departures: &'static [Departure]) -> Self {
        let mock = Mock::start(departures);
        let url = format!("{}/mcp", mock.lock().unwrap().origin);
        Self { sandbox: Sandbox::new(), mock, url }
    }

    fn mock(&self) -> MutexGuard<'_, Mock> {
        self.mock.lock().unwrap()
    }

    /// Runs the `login` that `text` has between backticks, with a person who agrees.
    fn log_in(&self, text: &str) -> Ran {
        let line = text.split('`').find_map(|part| part.strip_prefix("mcp-sansio login"));
        let (origin, free) =
            (self.mock().origin.clone(), TcpListener::bind("127.0.0.1:0").unwrap());
        let redirect_uri = format!("http://{}/callback", free.local_addr().unwrap());
        drop(free);
        let words = shlex::split(line.unwrap_or_else(|| panic!("no login in {text}"))).unwrap();
        let words =
            words.into_iter().filter(|word| word != "--no-browser").map(|word| match &*word {
                "URL" => self.url.clone(),
                "URI" => redirect_uri.clone(),
                "ISSUER" => format!("{origin}/other"),
                "https://accounts.google.com" => origin.clone(),
                _ => word,
            });
        let mut command = self.sandbox.command(&["login", "--no-browser", "--timeout", "30"]);
        let mut child =
            command.args(words).env("MCP_SANSIO_CLIENT_SECRET", SECRET).spawn().unwrap();
        let mut said = String::new();
        for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
            if line.starts_with("http") {
                writeln!(child.stdin.as_ref().unwrap(), "{}", self.mock().authorize(&line))
                    .unwrap();
            }
            said += &(line + "\n");
        }
        let mut ran = Ran::after(child);
        ran.stderr = said;
        ran
    }

    /// Calls with no flags work across two refreshes, and after a login with no flags too.
    fn assert_lasts(&self) {
        for round in 0..4 {
            if round == 2 {
                self.log_in("`mcp-sansio login --url URL`").prints("Logged in.");
            }
            self.mock().is_expired = true;
            self.sandbox.run(&["call", "echo", "message=hi", "--url", &self.url]).prints("hi");
        }
    }
}

fn each_provider(check: impl Fn(&str, Trial) + Sync) {
    thread::scope(|scope| {
        for (name, departures) in PROVIDERS {
            let check = &check;
            let thread = thread::Builder::new().name(name.into());
            thread.spawn_scoped(scope, move || check(name, Trial::new(departures))).unwrap();
        }
    });
}

fn each_documented_command_gives_a_lasting_login() {
    let rows = || {
        MANUAL.lines().filter(|it| it.starts_with('|') && it.contains("`mcp-sansio login --url"))
    };
    assert_eq!(rows().count(), PROVIDERS.len());
    each_provider(|name, trial| {
        let row = rows().find(|row| row.starts_with(&format!("| {name}"))).unwrap();
        let ran = trial.log_in(row).prints("Logged in.");
        assert!(!ran.stderr.contains("hint:"), "{ran:#?}");
        trial.assert_lasts();
    });
}

fn each_refusal_advises_a_login_that_gets_further() {
    each_provider(|name, trial| {
        let mut ran = trial.sandbox.run(&["tools", "--url", &trial.url]).exits(6);
        let mut logins = 0;
        while let Some((_, hint)) = ran.stderr.split_once("hint: ") {
            logins += 1;
            assert!(logins <= 5, "{ran:#?}");
            ran = trial.log_in(hint);
        }
        let needs_no_flag = ["Keycloak", "The Python SDK"].contains(&name);
        assert_eq!(logins == 1, needs_no_flag);
        ran.prints("Logged in.");
        trial.assert_lasts();
    });
}

fn an_advised_login_is_quoted_and_holds_no_secret() {
    let trial = Trial::new(&[SilentOnPkce]);
    trial.sandbox.write("gate", "X-Gate: s3cr3t-g4t3");
    let name = if cfg!(windows) { "it's &x" } else { "it's $x" };
    trial
        .sandbox
        .write("my servers", json!({"mcpServers": {name: {"url": trial.url}}}).to_string());
    let flags = ["--config", "my servers", "--server", name, "--header-file", "gate"];
    let ran =
        trial.sandbox.run(&[&["tools"], &flags[..]].concat()).exits(6).says("--header-file gate`");
    let ran = trial.log_in(&ran.stderr).exits(6).says("--assume-pkce`");
    trial.log_in(&ran.stderr).prints("Logged in.");

    let keyed = format!("{}?k=s3cr3t", trial.url);
    let flags =
        ["--url", &keyed, "-H", "X-Key: s3cr3t", "--client-id", "a", "--client-secret", "s3cr3t"];
    let ran = trial.sandbox.run(&[&["login"], &flags[..]].concat());
    let ran = ran.says(
        "login --client-id a --assume-pkce` with the same --client-secret and --url and --header",
    );
    assert!(!ran.stderr.contains("s3cr3t"), "{ran:#?}");
}

fn no_login_is_advised_where_none_would_help() {
    let (trial, keyed) = (Trial::new(&[]), crate::web::serve() + "/keyed");
    let own_key = ["tools", "--url", &trial.url, "-H", "Authorization: Bearer stale"];
    for (args, advice) in
        [(&own_key[..], "Authorization"), (&["tools", "--url", &keyed], "--header")]
    {
        let ran = trial.sandbox.run(args).exits(6).says(advice);
        assert!(!ran.stderr.contains("login"), "{ran:#?}");
    }
}

fn an_audience_that_holds_a_key_is_advised_by_its_name() {
    let mut trial = Trial::new(&[WantsAudience]);
    trial.mock().resource_path = "/mcp?key=s3cr3t-k3y";
    trial.url += "?key=s3cr3t-k3y";
    let ran = trial.log_in("`mcp-sansio login --url URL`").exits(6);
    let (_, hint) = ran.stderr.split_once("hint: ").unwrap();
    assert!(hint.contains("audience=VALUE") && !hint.contains("s3cr3t"), "{hint}");
}

fn a_secret_with_no_client_is_refused() {
    let trial = Trial::new(&[]);
    trial.log_in("`mcp-sansio login --url URL --client-id ID`").prints("Logged in.");
    trial.log_in("`mcp-sansio login --url URL --client-secret new`").exits(2).says("--client-id");
}
