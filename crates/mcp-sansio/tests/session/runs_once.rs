//! A tool that has run may pass on any status. Only a definite refusal sends a call again.

use crate::world::*;

type Headers = &'static [(&'static str, &'static str)];
type Form = fn(Value) -> String;

const PASSED_ON: [(u16, Headers, ErrorKind); 7] = [
    (404, &[], ErrorKind::Rpc),
    (401, &[], ErrorKind::Unauthorized),
    (401, &[("WWW-Authenticate", "")], ErrorKind::Unauthorized),
    (401, &[("WWW-Authenticate", "Basic realm=crm")], ErrorKind::Unauthorized),
    (307, &[], ErrorKind::Rpc),
    (307, &[("Location", "/mcp")], ErrorKind::Rpc),
    (308, &[("Location", "/mcp/")], ErrorKind::Rpc),
];

fn logged_in() -> World {
    let mut world = World::new(http().authorization(true));
    world.connect();
    world.authorize(Credential::new("Bearer one").unwrap());
    world.refuse_probe();
    world.initialize("s1");
    world
}

#[test]
fn an_error_under_the_call_s_own_id_is_its_answer() {
    for (status, headers, kind) in PASSED_ON {
        for code in [-32000, -32001, -32002, -32600, -32603, 1] {
            for mut world in [World::legacy(http()), World::modern(http()), logged_in()] {
                let (call, post) = world.call_out();
                world.respond(&post, status, headers, error(post.id(), code, "no such session"));
                let error = world.failed(call, kind, Answered, "no such session");
                assert_eq!(error.status(), Some(status));
                world.wait(secs(60));
                world.expect_nothing();
                assert!(!world.events.iter().any(|it| matches!(it, Event::AuthNeeded(..))));
            }
        }
    }
}

#[test]
fn so_is_a_response_in_any_other_form() {
    for (status, headers, _) in PASSED_ON {
        let forms: [(Form, _); 5] = [
            (|id| result(id, done()).to_string(), None),
            (|id| error(id.to_string(), 1, "no").to_string(), Some(Answered)),
            (|id| format!("data: {}\n\n", error(id, 1, "no")), Some(Answered)),
            (
                |id| json!([error(Value::Null, 1, "no"), error(id, 1, "no")]).to_string(),
                Some(Answered),
            ),
            (|id| format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"#), Some(MayHaveRun)),
        ];
        for (body, delivery) in forms {
            let mut world = logged_in();
            let (call, post) = world.call_out();
            world.respond(&post, status, headers, body(post.id()));
            let ends = world.take(|event| match event {
                Event::Completed(id, outcome) if *id == call => {
                    Some(outcome.as_ref().err().map(Error::delivery))
                }
                _ => None,
            });
            assert_eq!(ends, [delivery], "{status} {}", body(post.id()));
            world.expect_nothing();
        }
    }
}

#[test]
fn a_body_that_cannot_be_read_may_have_held_the_answer() {
    let mishaps: [fn(&mut World, &Sent, u16); 3] = [
        |world, post, status| world.head(post, status, &[]),
        |world, post, status| world.head(post, status, &[("Content-Encoding", "gzip")]),
        |world, post, status| {
            world.head(post, status, &[]);
            world.write(post, r#"{"jsonrpc":"2.0","#);
            world.input(Input::failed(post.channel, "reset"));
        },
    ];
    for (status, kind) in [(404, ErrorKind::Http), (401, ErrorKind::Unauthorized)] {
        for mishap in mishaps {
            let mut world = logged_in();
            let (call, post) = world.call_out();
            mishap(&mut world, &post, status);
            assert!(world.await_end(call) <= secs(1));
            world.failed(call, kind, MayHaveRun, "HTTP");
            world.expect_nothing();
        }
    }
}

#[test]
fn a_challenge_is_a_refusal_whatever_its_body_and_so_is_a_401_with_no_answer() {
    let challenge = [("WWW-Authenticate", "Bearer")];
    for (headers, own_id) in [(&challenge[..], true), (&[], false)] {
        let mut world = logged_in();
        let (call, post) = world.call_out();
        world.respond(
            &post,
            401,
            headers,
            error(if own_id { post.id() } else { Value::Null }, 1, "no"),
        );
        world.authorize(Credential::new("Bearer two").unwrap());
        assert_eq!(world.finishes(call).header("Authorization"), Some("Bearer two"));
    }
}

#[test]
fn a_dead_session_that_echoes_ids_costs_one_call() {
    for (status, code) in [(404, -32001), (404, -32601), (400, -32000), (401, -32000)] {
        let mut world = World::legacy(http());
        let (call, post) = world.call_out();
        world.respond(&post, status, &[JSON], error(post.id(), code, "No such session"));
        assert!(!world.is_pending(call));
        let next = world.call();
        let ping = world.expect("ping");
        world.respond(&ping, status, &[JSON], error(ping.id(), code, "No such session"));
        world.sent.retain(|sent| sent.what() != "DELETE");
        world.initialize("s2");
        assert_eq!(world.finishes(next).header("Mcp-Session-Id"), Some("s2"));
    }
}

#[test]
fn an_expired_token_behind_echoed_ids_is_renewed_by_the_check() {
    let mut world = logged_in();
    let (_, post) = world.call_out();
    world.respond(&post, 401, &[JSON], error(post.id(), 1, "expired"));
    let next = world.call();
    let ping = world.expect("ping");
    world.respond(&ping, 401, &[JSON], error(ping.id(), 1, "expired"));
    world.authorize(Credential::new("Bearer two").unwrap());
    world.serve("ping", json!({}));
    assert_eq!(world.finishes(next).header("Mcp-Session-Id"), Some("s1"));
}

#[test]
fn progress_or_a_response_behind_text_shows_that_the_call_may_have_run() {
    let bodies: [fn(&Sent) -> String; 2] = [
        |post| format!("data: {}\n\n", post.progress()),
        |post| format!("Warning: api.php, line 3\n{}", error(post.id(), 1, "no")),
    ];
    for (status, kind) in [(404, ErrorKind::Http), (401, ErrorKind::Unauthorized)] {
        for body in bodies {
            let mut world = logged_in();
            let (call, post) = world.call_out();
            world.respond(&post, status, &[JSON], body(&post));
            world.failed(call, kind, MayHaveRun, "HTTP");
            world.expect_nothing();
        }
    }
}
