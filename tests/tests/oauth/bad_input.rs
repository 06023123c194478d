//! What a provider, a browser or another program on the machine can get wrong. The machine's own
//! tests have each rule in full; these show that the rules reach a caller.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use mcp_sansio_client::ErrorKind::{Limit, Unauthorized};
use mcp_sansio_client::{OAuth, Value, json};
use mcp_sansio_tests::{Adapter, browser, each_adapter};

use crate::mock::{METADATA, Mock, RESOURCE_METADATA};
use crate::support::*;

#[test]
fn bad_metadata_fails_the_call_by_its_cause_and_opens_no_login() {
    each_adapter(|adapter| {
        let mock = Mock::start();
        let client = client(adapter, mock.server(), willing());
        let here = |path: &str| json!(format!("{}{path}", mock.origin));
        // The login page is only ever given to the test's browser, which goes nowhere but loopback.
        for (path, name, value, kind, words) in [
            (
                METADATA,
                "authorization_endpoint",
                json!("http://login.invalid/"),
                Unauthorized,
                "needs https",
            ),
            (
                METADATA,
                "authorization_endpoint",
                json!("notes://open"),
                Unauthorized,
                "not a valid URL",
            ),
            (METADATA, "issuer", here("/other"), Unauthorized, "as its issuer"),
            (RESOURCE_METADATA, "resource", here("/other"), Unauthorized, "doesn't match"),
            (
                RESOURCE_METADATA,
                "filler",
                Value::from("x".repeat(1 << 20)),
                Limit,
                "max_reply_bytes",
            ),
        ] {
            let good = mock.state().documents.clone();
            mock.state().documents.get_mut(path).unwrap()[name] = value;
            assert_fails(start(&client, "").wait(), kind, words);
            mock.state().documents = good;
        }
        assert_eq!(mock.grants(), (0, 0));
        assert_works(&client);
    });
}

#[test]
fn strays_at_the_listener_do_not_end_the_login() {
    each_adapter(|adapter| {
        let (mock, (oauth, logins)) = (Mock::start(), attended());
        let client = client(adapter, mock.server(), oauth);
        let (call, login) = (start(&client, "ok"), logins.next());
        let listener = redirect_uri(&login);
        let connect = || TcpStream::connect(("127.0.0.1", listener.port())).unwrap();

        let _idle: Vec<_> = (0..40).map(|_| connect()).collect();
        let endless = format!("GET /{}", "a".repeat(100_000));
        for bytes in ["", "\u{16}\u{3}\u{1}", "POST /callback HTTP/1.1\r\n\r\n", &endless] {
            // The listener may hang up first.
            let _ = connect().write_all(bytes.as_bytes());
        }
        for target in ["/favicon.ico", "?error=access_denied", "?state=wrong&code=SECRET-code"] {
            let page = browser::get(listener.join(target).unwrap().as_str()).unwrap();
            assert!(page.status == 400 && !page.body.contains("SECRET"), "{page:?}");
        }
        assert!(!login.is_over());

        let page = browser::visit(login.url()).unwrap();
        assert!(page.status == 200 && !page.body.contains("SECRET"), "{page:?}");
        assert_eq!(call.wait().unwrap().text(), "ok");
    });
}

#[test]
fn a_providers_words_stay_text_on_the_page_and_in_the_error() {
    let (mock, (oauth, logins)) = (Mock::start(), attended());
    mock.state().denial =
        Some("error=denied&error_description=%3Cb%3Eno%3C/b%3E%1B%5B2J%0D%0AX:%20y");
    let client = client(Adapter::Tokio, mock.server(), oauth);
    let call = start(&client, "");
    let page = browser::visit(logins.next().url()).unwrap();

    let words = "denied (<b>no</b> [2J X: y)";
    assert!(page.body.contains(words), "{page:?}");
    assert_eq!(page.header("Content-Type"), Some("text/plain; charset=utf-8"));
    assert_eq!(page.header("X-Content-Type-Options"), Some("nosniff"));
    assert_fails(call.wait(), Unauthorized, words);
}

#[test]
fn no_secret_shows_in_an_error_or_in_debug_output() {
    let (mock, (oauth, logins)) = (Mock::start(), attended());
    // The provider will refuse this code, and echo the whole request.
    mock.state().denial = Some("code=SECRET-unknown");
    let oauth = oauth.configure(|config| config.client_id("mine").client_secret("SECRET-mine"));
    let client = client(Adapter::Smol, mock.server(), oauth.clone());
    let (call, login) = (start(&client, ""), logins.next());
    let shown = format!("{oauth:?} {client:?} {call:?} {login:?}");
    assert!(!shown.contains("SECRET") && !shown.contains("state="), "{shown}");
    browser::visit(login.url()).unwrap();
    assert_fails(call.wait(), Unauthorized, "invalid_grant");
}

#[test]
fn the_servers_own_headers_go_to_its_origin_alone() {
    let (mock, provider) = (Mock::start(), Mock::start());
    let metadata = mcp_sansio_client::json!({"resource": mock.origin, "authorization_servers": [provider.origin]});
    mock.state().documents.insert(RESOURCE_METADATA, metadata);
    mock.state().access_tokens.insert("SECRET-access-1".into());
    assert_works(&client(Adapter::Blocking, mock.server().header("X-Api-Key", "key"), willing()));
    for (site, requests, has_key) in [(mock, 2, true), (provider, 4, false)] {
        let seen = &site.state().provider_headers;
        let keys: Vec<_> = seen.iter().map(|headers| headers.contains_key("x-api-key")).collect();
        assert_eq!(keys, vec![has_key; requests]);
    }
}

#[test]
fn a_redirect_port_that_is_taken_is_named() {
    let (mock, taken) = (Mock::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let uri = format!("http://{}/callback", taken.local_addr().unwrap());
    let oauth = OAuth::new().on_login(|_| Err("no login is expected".into())).redirect_uri(&uri);
    let client = client(Adapter::Blocking, mock.server(), oauth);
    assert_fails(start(&client, "").wait(), Unauthorized, &format!("redirect at {uri}"));
}
