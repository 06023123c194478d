//! Waiting for credentials.

use crate::world::*;

fn bearer(token: &str) -> Credential {
    Credential::new(&format!("Bearer {token}")).unwrap()
}

fn authorized(credential: Credential) -> World {
    let mut world = World::new(http().authorization(true));
    world.connect();
    world.expect_nothing();
    assert_eq!(world.authorize(credential), None, "a stored credential is asked for first");
    world.serve("server/discover", discovered());
    world
}

#[test]
fn many_calls_wait_for_one_credential_with_their_clocks_stopped() {
    let mut world = authorized(bearer("old"));
    let calls: Vec<_> = (0..3).map(|_| world.call_out()).collect();
    for (_, post) in &calls[..2] {
        world.respond(post, 401, &[("WWW-Authenticate", "Bearer realm=x")], "");
    }
    let meanwhile = world.call();
    world.wait(secs(200));
    world.expect_nothing();

    let challenge = world.authorize(bearer("new")).unwrap();
    assert_eq!(challenge.header("www-authenticate").collect::<Vec<_>>(), ["Bearer realm=x"]);
    world.respond(&calls[2].1, 401, &[], "");
    for call in [calls[0].0, calls[1].0, meanwhile, calls[2].0] {
        assert_eq!(world.finishes(call).header("Authorization"), Some("Bearer new"));
    }
    assert!(
        !world.events.iter().any(|event| matches!(event, Event::AuthNeeded(..))),
        "a late refusal asks no more"
    );
}

#[test]
fn a_credential_is_renewed_before_it_is_sent_stale() {
    let mut world = authorized(bearer("old").valid_for(secs(100)));
    world.wait(secs(99));
    world.works();
    world.wait(secs(1));
    let call = world.call();
    assert_eq!(world.authorize(bearer("new")), None);
    assert_eq!(world.finishes(call).header("Authorization"), Some("Bearer new"));
}

#[test]
fn only_a_403_for_scope_is_a_challenge_and_challenges_are_bounded() {
    let mut world = authorized(bearer("narrow"));
    let call = world.call();
    for tries in 0..5 {
        let post = world.expect("tools/call");
        world.respond(
            &post,
            403,
            &[("WWW-Authenticate", r#"Bearer error="insufficient_scope""#)],
            "",
        );
        if tries < 4 {
            world.authorize(bearer("still narrow"));
        }
    }
    world.failed(call, ErrorKind::Unauthorized, NotRun, "403");

    let mut world = authorized(bearer("fine"));
    let (call, post) = world.call_out();
    world.respond(&post, 403, &[], "forbidden");
    world.failed(call, ErrorKind::Unauthorized, MayHaveRun, "forbidden");
}

#[test]
fn a_denied_login_fails_the_calls_that_wait_and_the_next_asks_again() {
    let mut world = authorized(Credential::default());
    for _ in 0..2 {
        let (call, post) = world.call_out();
        world.respond(&post, 401, &[], "");
        let (id, _) = world.auth_needed();
        world.act(|session, now| {
            session.authorize(now, id, Err(Error::new(ErrorKind::Unauthorized, "access_denied")))
        });
        world.failed(call, ErrorKind::Unauthorized, NotRun, "access_denied");
    }
}

#[test]
fn a_login_that_nobody_waits_for_is_withdrawn() {
    let give_ups: [fn(&mut World, CallId); 2] = [World::cancel, |world, _| _ = world.close()];
    for give_up in give_ups {
        let mut world = World::new(http().authorization(true));
        let call = world.call();
        world.authorize(Credential::default());
        let probe = world.expect("server/discover");
        world.respond(&probe, 401, &[], "");
        let (id, _) = world.auth_needed();
        give_up(&mut world, call);
        assert!(world.events.contains(&Event::Withdrawn(id)));
        assert_eq!((world.session.poll_timeout(), world.open.len()), (None, 0));
        world.expect_nothing();
    }
}

#[test]
fn a_health_check_costs_a_call_at_most_one_refused_login() {
    for renewed_first in [false, true] {
        let mut world = World::new(http().authorization(true));
        world.connect();
        world.authorize(bearer("old"));
        world.refuse_probe();
        world.initialize("s1");
        let (_, post) = world.call_out();
        world.respond(&post, 400, &[], "");

        let call = world.call();
        if renewed_first {
            let ping = world.expect("ping");
            world.respond(&ping, 401, &[], "");
            world.authorize(bearer("new"));
        }
        let ping = world.expect("ping");
        world.respond(&ping, 401, &[], "");
        let (id, _) = world.auth_needed();
        world.act(|session, now| {
            session.authorize(now, id, Err(Error::new(ErrorKind::Unauthorized, "denied")))
        });
        world.expect("DELETE");
        if renewed_first {
            world.initialize("s2");
            world.finishes(call);
        } else {
            world.failed(call, ErrorKind::Unauthorized, NotRun, "denied");
            world.expect_nothing();
        }
    }
}

#[test]
fn a_401_that_no_credential_cured_is_checked_without_another_login() {
    let mut world = World::new(http().authorization(true));
    let call = world.call();
    world.authorize(bearer("old"));
    world.refuse_probe();
    world.initialize("s1");
    for tries in 0..5 {
        let post = world.expect("tools/call");
        world.respond(&post, 401, &[], "");
        if tries < 4 {
            world.authorize(bearer("new"));
        }
    }
    world.failed(call, ErrorKind::Unauthorized, NotRun, "401");

    let next = world.call();
    let ping = world.expect("ping");
    world.respond(&ping, 401, &[], "");
    world.expect("DELETE");
    world.initialize("s2");
    world.finishes(next);
}

#[test]
fn no_credential_is_asked_for_in_place_of_the_users_own() {
    let own = |config: Config| config.header("authorization", "Bearer own").unwrap();
    for config in [own(http()).authorization(true), own(http().authorization(true))] {
        let mut world = World::modern(config);
        let (call, post) = world.call_out();
        assert_eq!(post.header("Authorization"), Some("Bearer own"));
        world.respond(&post, 401, &[("WWW-Authenticate", "Bearer")], "");
        world.failed(call, ErrorKind::Unauthorized, NotRun, "401");
    }
}

#[test]
fn a_forgotten_credential_is_not_sent_even_if_it_was_on_its_way() {
    let mut world = authorized(bearer("old"));
    world.act(|session, now| session.forget_credential(now));
    assert!(!world.events.iter().any(|event| matches!(event, Event::AuthNeeded(..))));

    let call = world.call();
    world.act(|session, now| session.forget_credential(now));
    world.authorize(bearer("old"));
    world.expect_nothing();
    world.authorize(Credential::default());
    assert_eq!(world.finishes(call).header("Authorization"), None);
}

#[test]
fn a_refusal_keeps_its_challenges_as_they_came_and_shows_none() {
    let mut world = authorized(bearer("s3cret-token"));
    let (call, post) = world.call_out();
    let headers = [("WWW-Authenticate", "Basic"), ("www-authenticate", "Bearer x=s3cret-token")];
    world.respond(&post, 403, &headers, "");
    let error = world.failed(call, ErrorKind::Unauthorized, MayHaveRun, "403");
    assert_eq!(error.www_authenticate(), Some("Basic, Bearer x=s3cret-token"));
    assert!(!format!("{error} {error:?}").contains("s3cret"));
}

/// Each way in which a request can come to be refused, and what then fails.
#[test]
fn the_challenge_is_on_the_error_wherever_a_401_comes_and_however_its_login_fails() {
    const CHALLENGE: &str = r#"Bearer realm="a", scope="b""#;
    fn connect(world: &mut World) {
        world.serve("server/discover", discovered());
    }
    let tools: fn(&mut World) -> CallId = |world| world.subscribe(Interest::new().tools());
    type Path = (&'static str, fn(&mut World) -> CallId, fn(&mut World));
    let paths: [Path; 9] = [
        ("server/discover", World::connect, |_| {}),
        ("server/discover", tools, |_| {}),
        ("initialize", World::call, World::refuse_probe),
        ("notifications/initialized", World::call, |world| {
            world.refuse_probe();
            world.serve("initialize", initialized("2025-11-25"));
        }),
        ("GET", World::call, |world| {
            for what in ["server/discover", "initialize"] {
                let post = world.expect(what);
                world.respond(&post, 405, &[], "");
            }
        }),
        ("tools/call", World::call, connect),
        ("tasks/get", |world| world.start(Request::await_task("t")), connect),
        ("subscriptions/listen", tools, connect),
        (
            "resources/subscribe",
            |world| world.subscribe(Interest::new().resource("x:a")),
            |world| {
                world.refuse_probe();
                world.initialize("s1");
            },
        ),
    ];
    for (what, begin, lead_up) in paths {
        for login in ["none", "denied", "unanswered", "useless"] {
            let mut world = World::new(http().authorization(login != "none"));
            let call = begin(&mut world);
            if login != "none" {
                world.authorize(bearer("first-token"));
            }
            lead_up(&mut world);
            while world.is_pending(call) {
                let (sent, _) = world.await_sent(what);
                world.respond(&sent, 401, &[("WWW-Authenticate", CHALLENGE)], "");
                let asked = world
                    .take(|it| if let Event::AuthNeeded(id, _) = it { Some(*id) } else { None });
                let denial = Error::new(ErrorKind::Unauthorized, "denied");
                match (asked.first(), login) {
                    (Some(&id), "denied") => {
                        world.act(|it, now| it.authorize(now, id, Err(denial)))
                    }
                    (Some(&id), "useless") => {
                        world.act(|it, now| it.authorize(now, id, Ok(bearer("next-token"))))
                    }
                    _ => _ = world.await_end(call),
                }
            }
            let error = world.error(call);
            assert_eq!(error.www_authenticate(), Some(CHALLENGE), "{what}, {login}: {error}");
        }
    }
}

/// A call that waits for more scope than its good token has.
fn stepping_up() -> (World, CallId, QuestionId) {
    let mut world = World::new(http().authorization(true));
    let call = world.call();
    world.authorize(Credential::new("Bearer narrow").unwrap());
    world.serve("server/discover", discovered());
    let sent = world.expect("tools/call");
    world.respond(&sent, 403, &[("WWW-Authenticate", r#"Bearer error="insufficient_scope""#)], "");
    let (login, _) = world.auth_needed();
    (world, call, login)
}

#[test]
fn a_step_up_holds_up_no_other_call_and_stops_no_other_clock() {
    let (mut world, call, login) = stepping_up();
    assert_eq!(world.works().header("Authorization"), Some("Bearer narrow"));
    let (silent, _) = world.call_out();
    assert_eq!(world.await_end(silent), secs(60));
    world.wait(secs(60));
    world.act(|session, now| session.authorize(now, login, Credential::new("Bearer wide")));
    assert_eq!(world.finishes(call).header("Authorization"), Some("Bearer wide"));
}

#[test]
fn its_denial_fails_only_the_call_that_needed_it() {
    let (mut world, call, login) = stepping_up();
    let (good, sent) = world.call_out();
    let (expired, refused) = world.call_out();
    world.respond(&refused, 401, &[("WWW-Authenticate", "Bearer")], "");
    let denial = Error::new(ErrorKind::Unauthorized, "denied");
    world.act(|session, now| session.authorize(now, login, Err(denial)));
    let error = world.failed(call, ErrorKind::Unauthorized, NotRun, "denied");
    assert_eq!(error.www_authenticate(), Some(r#"Bearer error="insufficient_scope""#));
    world.answer(&sent, done());
    world.ok(good);
    assert_eq!(world.authorize(Credential::new("Bearer renewed").unwrap()).unwrap().status(), 401);
    world.finishes(expired);
}

#[test]
fn a_challenge_counts_under_a_403_and_under_another_name() {
    const BAD: &str = r#"Bearer error="invalid_token""#;
    for (status, name) in [(403, "WWW-Authenticate"), (401, "x-amzn-Remapped-WWW-Authenticate")] {
        let mut world = World::new(http().authorization(true));
        world.call();
        world.authorize(Credential::default());
        world.serve("server/discover", discovered());
        let post = world.expect("tools/call");
        world.respond(&post, status, &[(name, BAD)], "");
        let challenge = world.authorize(Credential::new("Bearer fresh-token").unwrap()).unwrap();
        assert_eq!(
            (challenge.status(), challenge.header("www-authenticate").next()),
            (401, Some(BAD))
        );
        assert_eq!(world.expect("tools/call").header("authorization"), Some("Bearer fresh-token"));
    }
}
