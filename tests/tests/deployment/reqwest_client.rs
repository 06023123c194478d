use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc;
use std::thread;

use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{Request, Server, json};
use mcp_sansio_tests::{Adapter, Transport, each_setup, eventually, reqwest_builder};
use mcp_sansio_tokio::Reqwest;
use reqwest::ClientBuilder;

use crate::mock::{Authority, Origin, Then, answer, closed_port, header, listen, sized};
use crate::{assert_echoes, assert_fails, echo};

fn through(builder: ClientBuilder, server: Server) -> mcp_sansio_blocking::Client {
    Adapter::Tokio.client(server.http_client(Reqwest::new(builder).unwrap()))
}

#[test]
fn it_serves_every_adapter_era_and_transport() {
    let http = Reqwest::new(reqwest_builder()).unwrap();
    each_setup(|setup| {
        if setup.transport != Transport::Stdio {
            let client = setup.adapter.client(setup.server.server().http_client(http.clone()));
            assert_echoes(&client);
            client.close();
        }
    });
}

#[test]
fn the_builder_s_redirects_retries_cookies_and_decompression_are_off() {
    let elsewhere = Origin::echoing(None);
    let moved = format!("Location: http://127.0.0.1:{}/mcp\r\n", elsewhere.port);
    let origin = Origin::start(None, move |mut call| {
        let (status, fields) = match call.message {
            "moved" => (307, &*moved),
            "busy" => (500, "Set-Cookie: set=1\r\n"),
            _ => (200, "Content-Type: application/json\r\nContent-Encoding: gzip\r\n"),
        };
        call.send(
            &format!("HTTP/1.1 {status} -\r\n{fields}Content-Length: 2\r\n\r\n{{}}"),
            Then::Keep,
        )
    });
    let jar = reqwest::cookie::Jar::default();
    jar.add_cookie_str("own=1", &"http://127.0.0.1/".parse().unwrap());
    let always = reqwest::retry::for_host("127.0.0.1").no_budget().classify_fn(|it| it.retryable());
    let builder = reqwest_builder().retry(always).cookie_provider(jar.into()).gzip(true);
    let client = through(builder, origin.server().header("X-Api-Key", "key"));
    for (message, cause) in [("moved", "another origin"), ("busy", "500"), ("packed", "gzip")] {
        let error = echo(&client, message).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(origin.messages(), ["moved", "busy", "packed"]);
    assert_eq!(elsewhere.accepted(), 0);
    let heads = origin.heads();
    let cookies = BTreeSet::from_iter(heads.iter().filter_map(|it| header(it, "Cookie")));
    assert_eq!(cookies, ["set=1"].into());
}

#[test]
fn only_a_failure_to_connect_is_not_run_and_no_error_has_the_url() {
    let (port, _held) = closed_port();
    let client =
        through(reqwest_builder(), Server::url(format!("http://127.0.0.1:{port}/mcp/path")));
    let error = assert_fails(&client, NotRun, "connect");
    assert!(!error.to_string().contains("path"), "{error}");

    let origin = Origin::start(None, |_| Ok(Then::Close));
    let error = assert_fails(&through(reqwest_builder(), origin.server()), MayHaveRun, "closed");
    assert!(!error.to_string().contains("/mcp"), "{error}");
    assert_eq!(origin.messages(), ["hello"]);
}

#[test]
fn a_host_that_reqwest_would_read_as_another_is_refused() {
    let origin = Origin::echoing(None);
    for host in ["http://127.0.0.1.", "http://%31%32%37.0.0.1", "http://0x7f.1"] {
        assert_fails(&through(reqwest_builder(), origin.at(host)), NotRun, "for 127.0.0.1");
    }
    assert_eq!(origin.accepted(), 0);
}

#[test]
fn tls_is_the_builder_s_and_a_failed_handshake_is_not_run() {
    let authority = Authority::new("ours");
    let origin = Origin::echoing(authority.server("localhost"));
    let root = reqwest::Certificate::from_pem(authority.pem().as_bytes()).unwrap();
    assert_echoes(&through(
        reqwest_builder().tls_certs_only([root]),
        origin.at("https://localhost"),
    ));
    assert_fails(
        &through(reqwest_builder(), origin.at("https://localhost")),
        NotRun,
        "certificate",
    );
}

#[test]
fn cancelling_closes_the_connection() {
    let origin = Origin::start(None, |mut call| call.send(&sized("{}")[..20], Then::Keep));
    let client = through(reqwest_builder(), origin.server());
    let call = client.start(Request::call_tool("echo", json!({"message": "hang"})));
    eventually("it runs", || origin.messages() == ["hang"]);
    let open = origin.open();
    call.canceller().cancel();
    eventually("its connection closes", || origin.open() < open);
}

/// An HTTP/2 server, and a `()` for each of its connections. One freezes when told to echo `freeze`.
fn http_2_server() -> (Server, mpsc::Receiver<()>) {
    let (accepted, connections) = mpsc::channel();
    let port = listen(move |socket| {
        accepted.send(()).unwrap();
        socket.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let socket = tokio::net::TcpStream::from_std(socket)?;
            let mut connection = h2::server::handshake(socket).await.unwrap();
            while let Some(Ok((request, mut respond))) = connection.accept().await {
                tokio::spawn(async move {
                    let (mut body, mut bytes) = (request.into_body(), Vec::new());
                    while let Some(chunk) = body.data().await {
                        bytes.extend(chunk.unwrap());
                    }
                    while String::from_utf8_lossy(&bytes).contains("freeze") {
                        thread::park();
                    }
                    let head = http::Response::builder().header("content-type", "application/json");
                    let mut stream = respond.send_response(head.body(()).unwrap(), false).unwrap();
                    stream.send_data(answer(&bytes).into(), true).unwrap();
                });
            }
            Ok(())
        })
    });
    (Server::url(format!("http://127.0.0.1:{port}/mcp")), connections)
}

#[test]
#[ignore = "it takes the 20 s in which a connection is found to be frozen"]
fn a_frozen_http_2_connection_is_replaced() {
    let (server, connections) = http_2_server();
    let client = through(reqwest_builder().http2_prior_knowledge(), server);
    assert_eq!(echo(&client, "freeze").unwrap_err().delivery(), MayHaveRun);
    assert_echoes(&client);
    assert_eq!(connections.try_iter().count(), 2);
}

#[test]
fn http_2_carries_calls_on_one_connection() {
    let (server, connections) = http_2_server();
    let client = through(reqwest_builder().http2_prior_knowledge(), server);
    let start =
        |n: usize| client.start(Request::call_tool("echo", json!({"message": n.to_string()})));
    for (n, call) in Vec::from_iter((0..20).map(start)).into_iter().enumerate() {
        assert_eq!(call.wait().unwrap().text(), n.to_string());
    }
    assert_eq!(connections.try_iter().count(), 1);
}

/// Joins a connection to `port` on loopback.
fn relay(mut from: impl Read + Send + 'static, mut to: impl Write, port: u16) -> io::Result<()> {
    let mut origin = TcpStream::connect(("127.0.0.1", port))?;
    let mut upward = origin.try_clone()?;
    thread::spawn(move || io::copy(&mut from, &mut upward).and(upward.shutdown(Shutdown::Both)));
    io::copy(&mut origin, &mut to).map(drop)
}

#[test]
fn a_socks_proxy_carries_calls() {
    let (origin, (port, _held)) = (Origin::echoing(None), closed_port());
    let behind = origin.port;
    // RFC 1928: one method is offered and chosen, and then an IPv4 address is asked for.
    let proxy = listen(move |mut socket| {
        socket.read_exact(&mut [0; 3])?;
        socket.write_all(&[5, 0])?;
        socket.read_exact(&mut [0; 10])?;
        socket.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        relay(socket.try_clone()?, socket, behind)
    });
    let proxy = reqwest::Proxy::all(format!("socks5://127.0.0.1:{proxy}")).unwrap();
    let server = Server::url(format!("http://127.0.0.1:{port}/mcp"));
    assert_echoes(&through(reqwest_builder().proxy(proxy), server));
}

#[cfg(unix)]
#[test]
fn a_unix_socket_carries_calls() {
    let (origin, directory) = (Origin::echoing(None), tempfile::tempdir().unwrap());
    let (path, (port, _held)) = (directory.path().join("socket"), closed_port());
    let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            thread::spawn(move || relay(socket.try_clone()?, socket, origin.port));
        }
    });
    let server = Server::url(format!("http://localhost:{port}/mcp"));
    assert_echoes(&through(reqwest_builder().unix_socket(path), server));
}
