//! An MCP server and its provider in one. The provider is strict: it checks PKCE, rotates refresh
//! tokens, and revokes everything when one is spent twice.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_sansio_client::{HttpTransport, Server, Value, json};
use mcp_sansio_tests::Transport;
use ring::digest::{SHA256, digest};

pub(crate) const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";
pub(crate) const METADATA: &str = "/.well-known/oauth-authorization-server";

pub(crate) type Fields = HashMap<String, String>;

#[derive(Clone)]
pub(crate) struct Mock {
    pub(crate) origin: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub(crate) struct State {
    /// The JSON that is served, by path.
    pub(crate) documents: HashMap<&'static str, Value>,
    /// What the login page redirects with in place of a code.
    pub(crate) denial: Option<&'static str>,
    /// A path whose replies are held back, after the request has had its effect.
    pub(crate) held: Option<&'static str>,
    pub(crate) access_tokens: HashSet<String>,
    /// The live session. A request in any other gets a 401, whatever its token.
    pub(crate) session: usize,
    pub(crate) logins: usize,
    pub(crate) refreshes: usize,
    pub(crate) refusals: usize,
    pub(crate) revocations: usize,
    pub(crate) last_login: Fields,
    pub(crate) provider_headers: Vec<Fields>,
    challenges: HashSet<String>,
    refresh_tokens: HashSet<String>,
    issued: usize,
    event_stream: Option<TcpStream>,
}

struct Request {
    method: String,
    path: String,
    query: Fields,
    headers: Fields,
    body: Vec<u8>,
}

impl Mock {
    pub(crate) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let metadata = json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "revocation_endpoint": format!("{origin}/revoke"),
            "code_challenge_methods_supported": ["S256"],
        });
        let documents = HashMap::from([
            (RESOURCE_METADATA, json!({"resource": origin, "authorization_servers": [origin]})),
            (METADATA, metadata),
            ("/register", json!({"client_id": "client", "client_secret": "SECRET-client"})),
        ]);
        let mock = Self { origin, state: Arc::new(State { documents, ..State::default() }.into()) };
        let own = mock.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let own = own.clone();
                thread::spawn(move || own.serve(socket));
            }
        });
        mock
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn url(&self) -> String {
        format!("{}/mcp", self.origin)
    }

    pub(crate) fn server(&self) -> Server {
        Server::url(self.url())
    }

    /// HTTP+SSE is pinned, so that the first challenge comes on its `GET`.
    pub(crate) fn server_on(&self, transport: Transport) -> Server {
        match transport {
            Transport::Sse => {
                Server::url(format!("{}/sse", self.origin)).transport(HttpTransport::Sse)
            }
            _ => self.server(),
        }
    }

    /// The logins and the refreshes that brought tokens.
    pub(crate) fn grants(&self) -> (usize, usize) {
        let state = self.state();
        (state.logins, state.refreshes)
    }

    fn serve(&self, mut socket: TcpStream) -> io::Result<()> {
        let request = Request::read(&socket)?;
        let reply = self.state().respond(&request, &socket)?;
        mcp_sansio_tests::eventually("the reply is let go", || {
            self.state().held != Some(&request.path)
        });
        socket.write_all(reply.as_bytes())
    }
}

impl State {
    fn respond(&mut self, request: &Request, socket: &TcpStream) -> io::Result<String> {
        if ["/mcp", "/sse", "/messages"].contains(&&*request.path) {
            return self.serve_mcp(request, socket);
        }
        self.provider_headers.push(request.headers.clone());
        Ok(match (self.documents.get(&*request.path), &*request.path) {
            (Some(document), _) => whole(200, document),
            (_, "/authorize") => self.authorize(&request.query),
            (_, "/token") => self.issue(&fields(&request.body)),
            (_, "/revoke") => {
                let token = &fields(&request.body)["token"];
                let was_good = self.refresh_tokens.remove(token) | self.access_tokens.remove(token);
                self.revocations += usize::from(was_good);
                whole(200, &Value::Null)
            }
            _ => whole(404, &Value::Null),
        })
    }

    fn authorize(&mut self, query: &Fields) -> String {
        self.challenges.insert(query["code_challenge"].clone());
        self.last_login = query.clone();
        let (to, state) = (&query["redirect_uri"], &query["state"]);
        let outcome = self.denial.unwrap_or("code=SECRET-code");
        format!("HTTP/1.1 302 -\r\nLocation: {to}?state={state}&{outcome}\r\n\r\n")
    }

    fn issue(&mut self, form: &Fields) -> String {
        // Only a grant that was once good can have been stolen.
        if form.get("code").is_some_and(|code| code != "SECRET-code") {
            return whole(400, &json!({"error": "invalid_grant"}));
        }
        let (valid, count) = if let Some(token) = form.get("refresh_token") {
            (self.refresh_tokens.remove(token), &mut self.refreshes)
        } else {
            let challenge =
                URL_SAFE_NO_PAD.encode(digest(&SHA256, form["code_verifier"].as_bytes()));
            (self.challenges.remove(&challenge) && form["code"] == "SECRET-code", &mut self.logins)
        };
        if !valid {
            self.revoke();
            return whole(
                400,
                &json!({"error": "invalid_grant", "error_description": format!("{form:?}")}),
            );
        }
        *count += 1;
        self.issued += 1;
        let [access, refresh] =
            ["access", "refresh"].map(|kind| format!("SECRET-{kind}-{}", self.issued));
        self.access_tokens = [access.clone()].into();
        self.refresh_tokens.insert(refresh.clone());
        whole(
            200,
            &json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}),
        )
    }

    pub(crate) fn revoke(&mut self) {
        self.access_tokens.clear();
        self.refresh_tokens.clear();
    }

    fn serve_mcp(&mut self, request: &Request, socket: &TcpStream) -> io::Result<String> {
        let token = request.headers.get("authorization").and_then(|a| a.strip_prefix("Bearer "));
        let session = self.session.to_string();
        let is_dead = request.headers.get("mcp-session-id").is_some_and(|id| *id != session);
        if is_dead || !token.is_some_and(|token| self.access_tokens.contains(token)) {
            self.refusals += 1;
            return Ok(whole(401, &json!({"error": "invalid_token"})));
        }
        let answer = answer(&serde_json::from_slice(&request.body).unwrap_or_default());
        Ok(match (&*request.method, &*request.path, answer) {
            ("GET", "/sse", _) => {
                self.event_stream = Some(socket.try_clone()?);
                "HTTP/1.1 200 -\r\nContent-Type: text/event-stream\r\n\r\n\
                 event: endpoint\ndata: /messages\n\n"
                    .into()
            }
            ("POST", "/messages", Some(answer)) => {
                write!(self.event_stream.as_ref().unwrap(), "data: {answer}\n\n")?;
                whole(202, &Value::Null)
            }
            ("POST", _, Some(answer)) => {
                let headers = format!("\r\nMcp-Session-Id: {session}\r\n");
                whole(200, &answer).replacen("\r\n", &headers, 1)
            }
            ("POST", _, None) => whole(202, &Value::Null),
            _ => whole(405, &Value::Null),
        })
    }
}

fn answer(message: &Value) -> Option<Value> {
    let mut answer = json!({"jsonrpc": "2.0", "id": message.get("id")?});
    match message["method"].as_str()? {
        "initialize" => {
            let info = json!({"name": "mock", "version": "1"});
            answer["result"] = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info});
        }
        "tools/call" => {
            let text = &message["params"]["arguments"]["message"];
            answer["result"] = json!({"content": [{"type": "text", "text": text}]});
        }
        _ => answer["error"] = json!({"code": -32601, "message": "Method not found"}),
    }
    Some(answer)
}

fn whole(status: u16, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub(crate) fn fields(form: &[u8]) -> Fields {
    form_urlencoded::parse(form).into_owned().collect()
}

impl Request {
    fn read(socket: &TcpStream) -> io::Result<Self> {
        let mut input = BufReader::new(socket);
        let mut lines = input.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
        let start = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let header = |line: String| {
            line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().into()))
        };
        let headers: Fields = lines.filter_map(header).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
        input.read_exact(&mut body)?;
        let [method, target, _] = start.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{start}")
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Ok(Self {
            method: method.into(),
            path: path.into(),
            query: fields(query.as_bytes()),
            headers,
            body,
        })
    }
}
