//! Logins through the host's HTTP client, and with its computed headers.

use std::sync::{Arc, Mutex};

use mcp_sansio_client::auth::{MemoryStore, Record, TokenStore};
use mcp_sansio_client::{HandlerError, HttpClient, HttpRequest, HttpResponse, OAuth, Server, json};
use mcp_sansio_tests::{Adapter, each_adapter, reqwest_builder};
use mcp_sansio_tokio::Reqwest;

use crate::mock::{METADATA, Mock, RESOURCE_METADATA};
use crate::support::*;

/// Notes each request, and passes it on if it has a client to.
#[derive(Clone)]
struct Noting(Arc<Mutex<Vec<HttpRequest>>>, Option<Reqwest>);

impl Noting {
    fn over_reqwest() -> Self {
        Self(Arc::default(), Some(Reqwest::new(reqwest_builder()).unwrap()))
    }

    fn requests(&self) -> Vec<HttpRequest> {
        self.0.lock().unwrap().clone()
    }
}

impl HttpClient for Noting {
    async fn send(
        &self,
        request: HttpRequest,
        response: &mut HttpResponse,
    ) -> Result<(), HandlerError> {
        self.0.lock().unwrap().push(request.clone());
        let Some(client) = &self.1 else { return Err(response.not_sent("there is no network")) };
        client.send(request, response).await
    }
}

fn keyed(server: Server) -> Server {
    server.headers_with(async |_| Ok(vec![("X-Gateway".into(), "g4teway-k3y".into())]))
}

fn has(request: &HttpRequest, name: &str) -> bool {
    request.headers().any(|(own, _)| own == name)
}

#[test]
fn a_login_and_a_log_out_use_the_host_s_client_and_headers() {
    each_adapter(|adapter| {
        let (mock, http) = (Mock::start(), Noting::over_reqwest());
        let (server, oauth) = (keyed(mock.server().http_client(http.clone())), willing());
        assert_works(&client(adapter, server.clone(), oauth.clone()));
        oauth.log_out(&server).unwrap();
        let requests = http.requests();
        for path in ["/mcp", METADATA, "/register", "/token", "/revoke"] {
            assert!(requests.iter().any(|it| it.url().target() == path), "{path}");
        }
        assert!(requests.iter().all(|it| has(it, "X-Gateway")));
        assert!(mock.state().revocations > 0);
    });
}

#[test]
fn computed_headers_go_to_no_other_origin() {
    let (mock, provider, http) = (Mock::start(), Mock::start(), Noting::over_reqwest());
    let document = json!({"resource": mock.origin, "authorization_servers": [provider.origin]});
    mock.state().documents.insert(RESOURCE_METADATA, document);
    let server = keyed(mock.server().http_client(http.clone()));
    // The two know nothing of each other's tokens.
    start(&client(Adapter::Tokio, server, willing()), "").wait().unwrap_err();
    assert!(provider.grants().0 > 0);
    for request in http.requests() {
        let is_own = request.url().same_origin(&mock.url().parse().unwrap());
        assert_eq!(has(&request, "X-Gateway"), is_own, "{request:?}");
    }
}

#[test]
fn a_provider_gets_no_computed_authorization() {
    let (mock, http) = (Mock::start(), Noting::over_reqwest());
    let server = mock.server().http_client(http.clone());
    let oauth = willing();
    assert_works(&client(Adapter::Tokio, server.clone(), oauth.clone()));
    let server = server.headers_with(async |_| Ok(vec![("Authorization".into(), "Own 1".into())]));
    oauth.log_out(&server).unwrap();
    let requests = http.requests();
    assert!(requests.iter().any(|it| it.url().target() == "/revoke"));
    assert!(requests.iter().flat_map(HttpRequest::headers).all(|(_, value)| value != "Own 1"));
}

#[test]
fn a_provider_s_echo_of_a_computed_header_is_hidden() {
    struct Echoing(Noting);

    impl HttpClient for Echoing {
        async fn send(
            &self,
            request: HttpRequest,
            to: &mut HttpResponse,
        ) -> Result<(), HandlerError> {
            if !has(&request, "X-Gateway") {
                return self.0.send(request, to).await;
            }
            to.head(400, [("Content-Type", "text/plain")]).await;
            to.data("unknown key SECRET-1").await;
            Ok(())
        }
    }

    // No request of the session's has it, so only the login can know to hide it.
    let server = Mock::start().server().headers_with(async |request| {
        let is_login = request.url().target() == "/token";
        Ok(Vec::from_iter(is_login.then(|| ("X-Gateway".into(), "SECRET-1".into()))))
    });
    let server = server.http_client(Echoing(Noting::over_reqwest()));
    let error = start(&client(Adapter::Blocking, server, willing()), "").wait().unwrap_err();
    assert!(error.to_string().contains("unknown key [secret]"), "{error}");
}

/// The client here has no network, so nothing is connected to.
#[test]
fn the_address_rule_holds_before_the_host_s_client_is_asked() {
    const SERVER: &str = "https://192.0.2.1/mcp";
    const ISSUER: &str = "https://localhost:9";
    let due = json!({"version": 1, "account": {
        "issuer": ISSUER,
        "token_endpoint": format!("{ISSUER}/token"),
        "scopes": [],
        "client": {"id": "c", "auth_method": "none", "dynamic": true},
        "tokens": {"access": "a", "refresh": "r", "scopes": [], "renew_at": 1},
    }});
    for issuer in [None, Some(ISSUER)] {
        let (store, http) = (MemoryStore::default(), Noting(Arc::default(), None));
        store.save(SERVER, &Record::decode(due.to_string().as_bytes()).unwrap()).unwrap();
        let oauth = OAuth::new()
            .configure(|it| issuer.into_iter().fold(it, |it, issuer| it.issuer(issuer)));
        let server = Server::url(SERVER).http_client(http.clone());
        start(&client(Adapter::Tokio, server, oauth.store(store)), "").wait().unwrap_err();
        let was_asked = http.requests().iter().any(|it| it.url().host() == "localhost");
        assert_eq!(was_asked, issuer.is_some());
    }
}
