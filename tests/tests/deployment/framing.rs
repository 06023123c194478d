use std::time::Duration;

use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{ErrorKind, Server};
use mcp_sansio_tests::each_adapter;

use crate::mock::{Origin, Then, closed_port, sized};
use crate::{assert_echoes, assert_fails, echo};

const JSON: &str = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n";

fn chunked(body: &str) -> String {
    let chunks = body.chars().map(|it| format!("1;a-rather-long-extension=1\r\n{it}\r\n"));
    format!("{JSON}Transfer-Encoding: Chunked\r\n\r\n{}", chunks.collect::<String>())
}

#[test]
fn every_way_to_frame_a_body_is_read() {
    let framings: [fn(&str) -> String; 6] = [
        |body| format!("{JSON}\r\n{body}"),
        |body| format!("HTTP/1.0 200\ncontent-type: application/json\n\n{body}"),
        |body| chunked(body) + "0\r\nServer-Timing: total\r\n\r\n",
        |body| {
            format!("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 \r\nLink: a\r\n\r\n{}", sized(body))
        },
        |body| {
            format!("{JSON}Folded: a\r\n b\r\nContent-Length : {0}, {0}\r\n\r\n{body}", body.len())
        },
        |body| sized(body) + "\r\n",
    ];
    for framing in framings {
        let origin =
            Origin::start(None, move |mut call| call.send(&framing(&call.answer), Then::Close));
        each_adapter(|adapter| assert_echoes(&adapter.client(origin.server())));
    }
}

#[test]
fn broken_framing_fails_its_own_call_only() {
    type Framing = fn(&str) -> String;
    let flaws: [(Framing, &str); 4] = [
        (|body| sized(body).replace(body, &body[..9]), "closed during the response"),
        (|body| chunked(&body[..9]), "closed during the response"),
        (|_| "220 mail ready\r\n".into(), "not HTTP"),
        (|_| format!("{JSON}Cookie: {}", "a".repeat(200_000)), "128 KiB"),
    ];
    for (framing, cause) in flaws {
        let origin = Origin::start(None, move |mut call| match call.message {
            "hello" => call.send(&framing(&call.answer), Then::Close),
            _ => call.echo(),
        });
        each_adapter(|adapter| {
            let client = adapter.client(origin.server());
            assert_fails(&client, MayHaveRun, cause);
            assert_eq!(echo(&client, "next").unwrap(), "next");
        });
    }
}

#[test]
fn a_refusal_is_read_while_the_upload_is_stuck() {
    let (origin, large) = (Origin::echoing(None), "x".repeat(12 << 20));
    each_adapter(|adapter| {
        let client = adapter.client(origin.server());
        assert_eq!(echo(&client, &large).unwrap_err().status(), Some(413));
        assert_echoes(&client);
    });
}

#[test]
fn a_flood_starves_neither_the_deadline_nor_other_calls() {
    let origin = Origin::start(None, |mut call| {
        if call.message != "flood" {
            return call.echo();
        }
        call.send("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n", Then::Keep)?;
        let comments = format!(":{}\n", "a".repeat(1000)).repeat(1000);
        loop {
            call.send(&comments, Then::Keep)?;
        }
    });
    each_adapter(|adapter| {
        let client = adapter.client(origin.server());
        client.connect().unwrap();
        let flood = mcp_sansio::Request::call_tool("echo", serde_json::json!({"message": "flood"}));
        let flood = client.start(flood.idle_timeout(Duration::from_millis(300)));
        assert_echoes(&client);
        assert_eq!(flood.wait().unwrap_err().kind(), ErrorKind::Timeout);
    });
}

#[test]
fn a_refused_connection_names_the_host() {
    let (port, _held) = closed_port();
    each_adapter(|adapter| {
        let client = adapter.client(Server::url(format!("http://127.0.0.1:{port}/secret")));
        let error = assert_fails(&client, NotRun, &format!("connect to 127.0.0.1:{port}"));
        assert_eq!(error.kind(), ErrorKind::Unreachable);
        assert!(!error.to_string().contains("secret"), "{error}");
    });
}
