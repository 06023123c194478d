//! The host's set-up requests, and a session that is told not to reconnect.

use proptest::prelude::*;

use crate::properties::seeded;
use crate::world::*;

fn set_up(world: &mut World, methods: &[&'static str]) -> CallId {
    let requests = methods.iter().map(|&method| Request::new(method, ()));
    world.act(|session, now| session.set_up(now, requests))
}

/// Connected to a legacy server, which has taken the set-up `x/policy`.
fn with_policy(config: Config) -> World {
    let mut world = World::legacy(config);
    let call = set_up(&mut world, &["x/policy"]);
    world.serve("x/policy", json!({}));
    world.ok(call);
    world
}

#[test]
fn the_requests_run_in_turn_before_any_call_and_again_after_a_crash() {
    let mut world = World::new(Config::stdio());
    let (early, ready) = (world.call(), set_up(&mut world, &["x/policy", "x/mode"]));
    world.refuse_probe();
    for waiting in [Some(early), None] {
        let call = waiting.unwrap_or_else(|| world.call());
        world.initialize("");
        for method in ["x/policy", "x/mode"] {
            let sent = world.expect(method);
            world.expect_nothing();
            assert_eq!(world.is_pending(ready), waiting.is_some());
            world.answer(&sent, json!({}));
        }
        world.finishes(call);
        world.works();
        world.exit("");
    }
    assert_eq!(world.ok(ready)["serverInfo"]["name"], "s");
}

#[test]
fn a_call_that_an_expired_session_refused_waits_for_the_set_up_of_the_next() {
    let mut world = with_policy(http());
    let (call, sent) = world.call_out();
    world.respond(&sent, 404, &[], "");
    world.initialize("s2");
    let policy = world.expect("x/policy");
    assert_eq!(policy.header("Mcp-Session-Id"), Some("s2"));
    world.expect_nothing();
    world.answer(&policy, json!({}));
    world.finishes(call);
}

#[test]
fn a_subscription_waits_for_the_set_up_too() {
    let mut world = World::new(Config::stdio());
    set_up(&mut world, &["x/policy"]);
    world.subscribe(Interest::new().tools());
    world.serve("server/discover", discovered());
    let policy = world.expect("x/policy");
    world.expect_nothing();
    world.answer(&policy, json!({}));
    world.expect("subscriptions/listen");
}

#[test]
fn a_failure_ends_the_waiting_calls_unrun_and_the_next_call_goes_on_from_there() {
    for config in [Config::stdio(), http()] {
        let mut world = World::modern(config);
        let (ready, call) = (set_up(&mut world, &["x/policy", "x/mode"]), world.call());
        world.serve("x/policy", json!({}));
        let mode = world.expect("x/mode");
        world.reply(&mode, error(mode.id(), 7, "no such mode"));
        for call in [ready, call] {
            let error = world.failed(call, ErrorKind::Rpc, NotRun, "could not be set up");
            assert!(error.message().contains("no such mode"), "{error}");
        }
        world.wait(secs(3600));
        world.expect_nothing();

        let next = world.call();
        world.serve("x/mode", json!({}));
        world.finishes(next);
    }
}

#[test]
fn a_tool_that_reports_an_error_has_not_set_anything_up() {
    let mut world = World::modern(Config::stdio());
    let policy = Request::call_tool("confine", ()).raw();
    let ready = world.act(|session, now| session.set_up(now, [policy]));
    world
        .serve("tools/call", json!({"isError": true, "content": [{"type": "text", "text": "no"}]}));
    world.failed(ready, ErrorKind::InvalidReply, NotRun, "confine failed: no");

    let call = world.call();
    world.serve("tools/call", json!({"isError": false, "content": []}));
    assert_eq!(world.finishes(call).body["params"]["name"], "append");
}

#[test]
fn no_call_gets_past_a_request_that_can_t_be_encoded() {
    let mut world = World::modern(Config::stdio());
    let ready = world.act(|session, now| session.set_up(now, [Request::new("x/policy", [1])]));
    let call = world.call();
    for call in [ready, call] {
        world.failed(call, ErrorKind::InvalidInput, NotRun, "the parameters can't be sent");
    }
    world.expect_nothing();
    set_up(&mut world, &[]);
    world.works();
}

#[test]
fn a_set_up_that_kills_the_server_costs_one_launch_for_each_call() {
    let mut world = with_policy(Config::stdio());
    world.exit("");
    for launches in 2..5 {
        let call = world.call();
        world.wait_until(secs(5), |world| !world.sent.is_empty());
        world.initialize("");
        world.expect("x/policy");
        world.exit("bad policy");
        world.failed(call, ErrorKind::ConnectionClosed, NotRun, "bad policy");
        world.wait(secs(1));
        assert_eq!(world.launches(), launches);
    }
}

#[test]
fn a_new_list_that_finds_the_session_expired_runs_whole_in_the_next() {
    let mut world = with_policy(http());
    let ready = set_up(&mut world, &["x/policy", "x/mode"]);
    world.serve("x/policy", json!({}));
    let mode = world.expect("x/mode");
    world.respond(&mode, 404, &[], "");
    world.initialize("s2");
    world.serve("x/policy", json!({}));
    world.serve("x/mode", json!({}));
    world.ok(ready);
}

#[test]
fn a_new_list_does_not_overtake_the_old_and_is_not_failed_by_it() {
    let mut world = World::modern(http());
    let old = set_up(&mut world, &["x/loose", "x/never"]);
    let loose = world.expect("x/loose");
    let new = set_up(&mut world, &["x/strict"]);
    world.expect_nothing();
    world.reply(&loose, error(loose.id(), 7, "no"));
    world.serve("x/strict", json!({}));
    assert_eq!(world.ok(old), world.ok(new));
    world.works();
}

#[test]
fn a_call_that_times_out_behind_the_set_up_says_so() {
    let mut world = World::modern(Config::stdio());
    let ready = set_up(&mut world, &["x/policy"]);
    let call = world.start(Request::call_tool("append", ()).idle_timeout(secs(5)));
    assert_eq!(world.await_end(call), secs(5));
    world.failed(call, ErrorKind::Timeout, NotRun, "still being set up");
    assert_eq!(world.await_end(ready), secs(55));
    world.failed(ready, ErrorKind::Timeout, NotRun, "x/policy timed out");
}

#[test]
fn a_person_may_take_their_time_over_a_question_of_the_set_up() {
    let mut world = World::legacy(Config::stdio().offer(Offer::Roots));
    let (ready, call) = (set_up(&mut world, &["x/policy"]), world.call());
    let policy = world.expect("x/policy");
    world.say(&policy, request("q", "roots/list", json!({})));
    let question = world.questions().remove(0);
    assert_eq!(question.call(), None);
    world.wait(secs(599));
    world.tell(&question, json!({"roots": []}));
    world.expect("response");
    world.wait(secs(30));
    world.answer(&policy, json!({}));
    world.ok(ready);
    world.finishes(call);
}

#[test]
fn a_doubt_that_arises_during_the_set_up_does_not_keep_its_calls_from_leaving() {
    let mut world = World::new(http().offer(Offer::Roots));
    let (ready, call) = (set_up(&mut world, &["x/policy", "x/mode"]), world.call());
    world.refuse_probe();
    world.shake_hands("s1", initialized("2025-11-25"));
    let get = world.expect("GET");
    world.input(Input::failed(get.channel, "reset"));
    world.serve("x/policy", json!({}));
    world.serve("x/mode", json!({}));
    world.ok(ready);
    world.finishes(call);
    world.call();
    world.expect("ping");
}

#[test]
fn without_reconnecting_a_connect_that_finds_the_session_dead_makes_a_new_one() {
    let mut world = World::legacy(http().reconnect(false));
    let (_, sent) = world.call_out();
    world.input(Input::failed(sent.channel, "reset"));
    let again = world.connect();
    let ping = world.expect("ping");
    world.respond(&ping, 404, &[], "");
    world.initialize("s2");
    world.ok(again);
}

#[test]
fn without_reconnecting_calls_fail_with_the_cause_until_the_host_connects() {
    let mut world = World::legacy(Config::stdio().reconnect(false));
    world.subscribe(Interest::new().tools().resource("file:///a"));
    world.exit("out of memory");
    world.sent.clear();
    for _ in 0..2 {
        let call = world.call();
        let error = world.failed(call, ErrorKind::ConnectionClosed, NotRun, "out of memory");
        assert_eq!(error.remedy().unwrap().method(), "connect");
        world.wait(secs(3600));
    }
    assert_eq!(world.launches(), 1);

    world.connect();
    world.initialize("");
    world.works();
}

#[test]
fn without_reconnecting_an_expired_session_is_not_replaced() {
    let mut world = World::legacy(http().reconnect(false));
    let (call, sent) = world.call_out();
    world.respond(&sent, 404, &[], "");
    world.failed(call, ErrorKind::Http, NotRun, "reconnecting is off");
    world.expect_nothing();
}

#[test]
fn without_reconnecting_a_first_attempt_that_its_caller_left_is_made_again() {
    let mut world = World::new(http().reconnect(false));
    let (left, _) = (world.call(), world.expect("server/discover"));
    world.cancel(left);
    let call = world.call();
    let (probe, _) = world.await_sent("server/discover");
    world.answer(&probe, discovered());
    world.finishes(call);
}

#[test]
fn the_server_s_info_is_that_of_the_latest_connection_and_makes_none() {
    let name = |world: &World| {
        let info: Value = world.session.server_info()?.decode().unwrap();
        Some(info["serverInfo"]["name"].clone())
    };
    assert_eq!(name(&World::new(Config::stdio())), None);
    let mut world = World::legacy(Config::stdio());
    world.exit("");
    world.call();
    assert_eq!(name(&world).unwrap(), "s");

    let mut hello = initialized("2025-11-25");
    hello["serverInfo"]["name"] = "newer".into();
    world.shake_hands("", hello);
    world.close();
    world.exit("");
    assert_eq!((name(&world).unwrap(), world.launches()), ("newer".into(), 2));
}

/// A legacy server that knows which of its sessions are set up.
#[derive(Default)]
struct Strict {
    sessions: usize,
    /// How many of the two steps each session or launch has taken.
    steps: std::collections::BTreeMap<String, usize>,
}

impl Strict {
    fn serve(&mut self, world: &mut World, sent: &Sent, is_refused: bool) {
        let launch = format!("{:?}", sent.channel);
        let link = if sent.http.is_some() { sent.header("Mcp-Session-Id") } else { Some(&*launch) };
        let steps = self.steps.entry(link.unwrap_or_default().into()).or_default();
        match sent.what() {
            "initialize" => {
                self.sessions += 1;
                let session = format!("s{}", self.sessions);
                world.head(sent, 200, &[JSON, ("Mcp-Session-Id", &session)]);
                return world.answer(sent, initialized("2025-11-25"));
            }
            _ if sent.id().is_null() && sent.http.is_some() => {
                return world.respond(sent, 202, &[], "");
            }
            _ if sent.id().is_null() => return,
            "x/first" | "x/second" if is_refused => {
                return world.reply(sent, error(sent.id(), 7, "not now"));
            }
            "x/first" => *steps = 1.max(*steps),
            "x/second" => {
                assert!(*steps >= 1, "the second step came first");
                *steps = 2;
            }
            "tools/call" => assert_eq!(*steps, 2, "a call came before the set-up"),
            _ => {}
        }
        world.answer(sent, done());
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_happens_no_call_comes_before_the_set_up_and_the_next_one_works(
        over_http: bool,
        moves in prop::collection::vec((0..20u8, 0..4usize), 0..60),
    ) {
        let config = if over_http { Config::http(URL.parse().unwrap(), HttpTransport::Streamable) } else { Config::stdio() };
        let mut world = World::new(config.versions(Version::V2025_11_25..=Version::V2025_11_25));
        let mut server = Strict::default();
        let mut calls = vec![set_up(&mut world, &["x/first", "x/second"])];
        for (pick, at) in moves {
            match pick {
                0..3 => calls.push(world.call()),
                3 => calls.push(set_up(&mut world, &["x/first", "x/second"])),
                4 => calls.extend([world.close(), world.connect()]),
                5 => world.cancel(calls[at % calls.len()]),
                6 => world.wait(secs(25 * at as u64)),
                7 if !over_http => world.exit(""),
                _ => match (world.sent.remove(at % world.sent.len().max(1)), pick) {
                    (Some(sent), 7) => world.respond(&sent, [404, 404, 400, 503][at], &[], ""),
                    (Some(sent), _) => server.serve(&mut world, &sent, pick == 8),
                    (None, _) => {}
                },
            }
        }
        for is_last in [false, true] {
            calls.extend(is_last.then(|| world.call()));
            for _ in 0..2000 {
                match world.sent.pop_front() {
                    Some(sent) => server.serve(&mut world, &sent, false),
                    None if calls.iter().any(|&call| world.is_pending(call)) => world.wait(ms(500)),
                    None => break,
                }
            }
            prop_assert!(!calls.iter().any(|&call| world.is_pending(call)));
        }
        prop_assert_eq!(world.ok(calls[calls.len() - 1]), done());
    }
}
