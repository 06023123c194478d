//! Each mistake gives an error that names its cause.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};

use mcp_sansio_client::{Delivery, Error, ErrorKind, Server};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{TestServer, Transport, each_adapter, each_setup, test_server};

use crate::{assert_works, stdio_server};

/// Checks the error of the first call, and that the second tries afresh and fails alike.
#[track_caller]
fn assert_fails(server: &Server, kind: ErrorKind, causes: &[&str]) {
    each_adapter(|adapter| {
        let client = adapter.client(server.clone());
        for _ in 0..2 {
            let error = client.call_tool("echo", ()).unwrap_err();
            assert_names(&error, kind, causes);
            assert_eq!(error.delivery(), Delivery::NotRun);
        }
        client.close();
    });
}

#[track_caller]
fn assert_names(error: &Error, kind: ErrorKind, causes: &[&str]) {
    assert_eq!(error.kind(), kind, "{error}");
    assert!(causes.iter().all(|cause| error.to_string().contains(cause)), "{error}");
}

#[test]
fn a_command_that_does_not_exist() {
    let server = Server::command("no-such-mcp-server");
    assert_fails(&server, ErrorKind::Unreachable, &["no-such-mcp-server"]);
}

#[test]
fn a_server_that_exits_at_start() {
    let server = Server::command(test_server()).arg("--nonsense");
    assert_fails(&server, ErrorKind::ConnectionClosed, &["usage: test-server", ": 1"]);
}

#[test]
fn a_refused_connection() {
    // The near end of a connection: a port that nothing listens on, and that no other test can take.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = holder.local_addr().unwrap();
    let server = Server::url(format!("http://{address}/mcp"));
    assert_fails(&server, ErrorKind::Unreachable, &["refused", &address.to_string()]);
}

#[test]
fn an_http_error() {
    let gateway = TestServer::start(Transport::Http, Era::Legacy);
    for status in ["400", "500"] {
        let server = Server::url(format!("{}/status/{status}", gateway.origin()));
        assert_fails(&server, ErrorKind::Http, &[status, "the gateway says no"]);
    }
}

#[test]
fn a_url_that_is_not_one() {
    each_adapter(|adapter| {
        for url in ["", "not a url", "ftp://127.0.0.1/", "http://"] {
            let error = adapter.builder(Server::url(url)).build().unwrap_err();
            assert_names(&error, ErrorKind::InvalidInput, &["URL"]);
        }
    });
}

#[test]
fn an_unknown_tool() {
    each_setup(|setup| {
        let client = setup.client();
        let error = client.call_tool("ehco", ()).unwrap_err();
        assert_names(&error, ErrorKind::Rpc, &[r#"no tool "ehco""#]);
        assert_eq!(error.delivery(), Delivery::Answered);
        assert_works(&client);
    });
}

#[test]
fn a_feature_that_the_server_lacks() {
    each_setup(|setup| {
        let error = setup.client().list_prompts().unwrap_err();
        assert_names(&error, ErrorKind::Unsupported, &["prompts"]);
    });
}

#[test]
fn arguments_with_no_json_form() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let error = client.call_tool("echo", BTreeMap::from([((1, 2), 3)])).unwrap_err();
        assert_names(&error, ErrorKind::InvalidInput, &["key must be a string"]);
        assert_works(&client);
    });
}

#[test]
fn each_adapter_s_own_connect_reports_the_cause() {
    let server = || Server::command("no-such-mcp-server");
    for error in [
        smol::block_on(mcp_sansio_tokio::connect(server())).unwrap_err(),
        smol::block_on(mcp_sansio_smol::connect(server())).unwrap_err(),
        mcp_sansio_blocking::connect(server()).unwrap_err(),
    ] {
        assert_names(&error, ErrorKind::Unreachable, &["no-such-mcp-server"]);
    }
}
