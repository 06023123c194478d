//! Recording a session, and replaying it to the same outputs.

mod files;
mod masking;
#[expect(dead_code, unused_imports, reason = "the session's own tests use the rest")]
#[path = "../session/world.rs"]
mod world;

use world::*;

const VERSION_1: [&str; 3] =
    [include_str!("v1-stdio.jsonl"), include_str!("v1-http.jsonl"), include_str!("v1-sse.jsonl")];
const VERSION_2: [&str; 3] =
    [include_str!("v2-stdio.jsonl"), include_str!("v2-http.jsonl"), include_str!("v2-sse.jsonl")];

fn recording(world: &mut World) -> String {
    std::iter::from_fn(|| world.session.poll_record()).map(|line| line + "\n").collect()
}

fn steps(recording: &str) -> Vec<Step> {
    Replay::new(recording.as_bytes()).unwrap().map(Result::unwrap).collect()
}

/// The timeline of a recording, from which the new session must not differ.
fn timeline(recording: &str) -> Result<Vec<String>, Error> {
    let words = |step: Step| {
        assert!(!step.is_difference(), "{step}");
        step.to_string()
    };
    Replay::new(recording.as_bytes())?.map(|step| step.map(words)).collect()
}

/// A child that crashes in a question, is launched again, and lets a call time out.
fn faults_on_stdio() -> World {
    let mut world = World::legacy(
        Config::stdio().record(true).seed(9).offer(Offer::Roots).max_notifications(2),
    );
    world.act(|session, now| session.subscribe(now, Interest::new().tools()));
    let (_, sent) = world.call_out();
    world.write(&sent, b"\xff\xfe not UTF-8\n");
    world.write(&sent, format!("{}\n", sent.progress()).repeat(5));
    for id in 0..2 {
        world.say(&sent, request(id, "roots/list", json!({})));
    }
    let asked = world.questions();
    world.tell(&asked[0], json!({"roots": []}));
    world.act(|session, now| {
        session.answer(now, asked[1].id(), Err(RpcError::new(-1, "no").with_data(Json::default())))
    });
    world.exit("panic");
    world.sent.clear();
    world.start(Request::new("x/y", [1]));
    let slow = world.start(
        Request::list_tools()
            .meta("traceparent", "00-1")
            .idempotent()
            .idle_timeout(secs(5))
            .total_timeout(None),
    );
    world.initialize("");
    world.await_end(slow);
    world.close();
    world.wait(secs(9));
    world
}

/// A login, a resumption, a refusal and an expired session. Its credentials look masked already.
fn faults_on_http() -> World {
    let mut world = World::new(
        http().record(true).seed(9).authorization(true).header("X-Key", "xxxxxx").unwrap(),
    );
    let call = world.call();
    world.authorize(Credential::default());
    let probe = world.expect("server/discover");
    world.respond(&probe, 401, &[("WWW-Authenticate", "Bearer")], "");
    world.authorize(Credential::new("xxxxxx 111111").unwrap().valid_for(secs(600)));
    world.refuse_probe();
    world.initialize("x1");
    let post = world.expect("tools/call");
    world.respond(&post, 200, &[SSE], "id: e0\ndata:\n\n");
    let (get, _) = world.await_sent("GET");
    world.input(Input::not_sent(get.channel, "refused"));
    let (get, _) = world.await_sent("GET");
    world.reply(&get, result(post.id(), done()));
    world.ok(call);
    let (call, post) = world.call_out();
    world.respond(&post, 404, &[("Set-Cookie", "lb=xx; Path=/")], "");
    world.initialize("x11");
    world.cancel(call);
    world.wait(secs(600));
    world.call();
    let (id, _) = world.auth_needed();
    world.act(|session, now| {
        session.authorize(now, id, Err(Error::new(ErrorKind::Unauthorized, "denied")))
    });
    world
}

fn faults_on_sse() -> World {
    let mut world = World::new(Config::http(URL.parse().unwrap(), HttpTransport::Sse).record(true));
    world.call();
    let stream = world.expect("GET");
    world.head(&stream, 200, &[SSE]);
    world.write(&stream, "event: endpoint\ndata: /m\n\n");
    let initialize = world.accept("initialize");
    world.say(&stream, result(initialize.id(), initialized("2024-11-05")));
    world.accept("notifications/initialized");
    world.accept("tools/call");
    world.input(Input::failed(stream.channel, "reset"));
    world
}

#[test]
fn runs_with_faults_replay_to_the_same_actions_and_events_on_each_transport() {
    for mut world in [faults_on_stdio(), faults_on_http(), faults_on_sse()] {
        let steps = steps(&recording(&mut world));
        let actions = steps.iter().filter_map(|step| Some((step.at(), Ok(step.action()?.clone()))));
        let events = steps.iter().filter_map(|step| Some((step.at(), Err(step.event()?.clone()))));
        let (their_actions, their_events): (Vec<_>, Vec<_>) =
            world.outputs.into_iter().partition(|(_, it)| it.is_ok());
        assert!(
            their_events.iter().any(|(_, event)| matches!(event, Err(Event::Completed(_, Err(_)))))
        );
        assert_eq!(actions.collect::<Vec<_>>(), their_actions);
        assert_eq!(events.collect::<Vec<_>>(), their_events);
    }
}

#[test]
fn the_first_difference_is_said_once_and_the_recorded_story_goes_on() {
    let good = recording(&mut faults_on_sse());
    let story = timeline(&good).unwrap();
    // Each stands for a recording that a core with another habit would have made.
    let cases = [
        (r#""channel":2,"checksum""#, r#""channel":9,"checksum""#, "recorded `#9 POST /m init"),
        (r#""checksum":""#, r#""checksum":"0"#, r#"[checksum: "0"#),
        ("accept ", "", r#"but now `#1 GET /mcp` [headers: "accept accept-encoding"#),
        (r#""call":1,"do""#, r#""call":7,"do""#, "line 2: recorded call 7, but now call 1"),
        (r#""status":200"#, r#""status":500"#, "but now `disconnected: the server answered"),
        (r#","waiting":["action"]"#, "", "line 7: recorded no action, but now `#2 POST /m init"),
        (r#"data: /m\n\n"#, "", "recorded `#2 POST /m initialize (id 1)`, but now no action"),
        (r#""delivery":"may have run""#, r#""delivery":"not run""#, r#"[delivery: "not run"]"#),
        (r#""event":"connected""#, r#""event":"idle""#, "but now `connected`"),
    ];
    for (from, to, says) in cases {
        let steps = steps(&good.replacen(from, to, 1));
        let at = steps.iter().position(Step::is_difference).expect(says);
        assert!(steps[at].to_string().contains(says), "{}", steps[at]);
        let is_words = |it: &Step| it.action().is_none() && it.event().is_none();
        assert!(steps[at + 1..].iter().all(|it| is_words(it) && !it.is_difference()));
        assert_eq!(steps.len(), story.len() + 1);
        assert!(steps[story.len()].to_string().ends_with("closed early: reset"));
    }
}

#[test]
fn other_wording_is_no_difference_and_stays_text() {
    let good = recording(&mut faults_on_sse());
    let reworded = good.replace("failed, may have run: ", r"\u001b[2Jgave up\n");
    let lines = timeline(&reworded).unwrap();
    assert!(lines.iter().any(|it| it.contains("(tools/call) [2Jgave up ")), "{lines:#?}");
}

#[test]
fn an_end_that_comes_with_a_deadline_still_comes_first() {
    let mut world = World::legacy(http().header("X-Key", "hunter2").unwrap().record(true));
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.write(&post, "data: unfinished");
    // The host was busy, and has not fed the time.
    world.now += secs(61);
    world.end(&post);
    assert!(!world.is_pending(call));
    let lines = timeline(&recording(&mut world)).unwrap();
    assert!(lines.iter().any(|line| line.contains("the server ended the stream")), "{lines:#?}");
}

#[test]
fn a_late_host_replays_alike_and_an_older_recording_by_its_own_rule() {
    let mut world = World::legacy(http().record(true));
    let calls = [(); 2].map(|()| world.call_out());
    world.now += secs(61);
    world.input(Input::ended(99.into()));
    calls.iter().for_each(|(_, sent)| world.answer(sent, done()));
    let recording = recording(&mut world);
    let lines = timeline(&recording).unwrap();
    assert_eq!(lines.iter().filter(|line| line.contains("(tools/call) succeeded")).count(), 2);

    let older = steps(&recording.replacen(r#""defers_deadlines":true,"#, "", 1));
    let difference = older.iter().find(|step| step.is_difference()).unwrap();
    assert!(difference.to_string().contains("recorded no action, but now"), "{difference}");
}

#[test]
fn calls_that_waited_their_turn_wait_in_the_replay_too() {
    let mut world = World::modern(http().record(true).max_http_calls(1));
    for call in [(); 3].map(|()| world.call()) {
        world.finishes(call);
    }
    let lines = timeline(&recording(&mut world)).unwrap();
    assert_eq!(lines.iter().filter(|line| line.contains("(tools/call) succeeded")).count(), 3);
}

#[test]
fn an_error_that_the_host_passes_on_from_another_session_makes_no_difference() {
    let mut other = World::modern(http());
    let (call, post) = other.call_out();
    other.respond(&post, 429, &[("Retry-After", "7")], "");
    let error = other.failed(call, ErrorKind::Http, Delivery::MayHaveRun, "429");
    for aborts in [false, true] {
        let mut world = World::new(http().authorization(true).record(true));
        world.call();
        let ((id, _), error) = (world.auth_needed(), error.clone());
        world.act(|session, now| match aborts {
            true => session.abort(now, error),
            false => session.authorize(now, id, Err(error)),
        });
        let ends =
            steps(&recording(&mut world)).into_iter().filter_map(|step| match step.event() {
                Some(Event::Completed(_, Err(error))) => {
                    Some((error.status(), error.retry_after()))
                }
                _ => None,
            });
        assert_eq!(ends.collect::<Vec<_>>(), [(Some(429), Some(secs(7)))]);
    }
}

#[test]
fn an_abort_lets_go_of_the_channels_that_were_open() {
    let mut world = World::legacy(http().record(true));
    let (_, post) = world.call_out();
    world.act(|session, now| session.abort(now, Error::new(ErrorKind::Closed, "gone")));
    world.write(&post, "too late\n");
    let recording = recording(&mut world);
    assert!(!recording.contains("too late"), "{recording}");
    timeline(&recording).unwrap();
}

#[test]
fn a_large_result_is_written_once_and_arguments_as_given_and_as_sent() {
    let (mut world, large) = (World::legacy(Config::stdio().record(true)), "a ".repeat(50_000));
    world.start(Request::call_tool("echo", json!({"text": large})));
    world.serve("tools/call", json!({"text": large}));
    assert!((300_000..310_000).contains(&recording(&mut world).len()));
}

#[test]
fn the_timeline_names_each_method() {
    let lines = timeline(&recording(&mut faults_on_sse())).unwrap();
    assert_eq!(lines[0], r#"host   starts call 1 (tools/call) {"name":"append","arguments":{}}"#);
    assert!(lines.contains(&"out    #4 POST /m tools/call (id 3)".into()), "{lines:#?}");
}

#[test]
fn a_set_up_and_a_host_s_other_settings_are_replayed() {
    let config = (Config::stdio().record(true).reconnect(false).server_timeout(secs(9)))
        .offer(Offer::OtherRequests)
        .capability("experimental", json!({"x/sandbox": {}}));
    let mut world = World::legacy(config);
    let requests = [Request::new("x/policy", json!({"net": false})).server_timeout(secs(2))];
    let ready = world.act(|session, now| session.set_up(now, requests));
    assert_eq!(world.await_end(ready), secs(2));
    world.sent.clear();
    let call = world.call();
    world.serve("ping", json!({}));
    let policy = world.serve("x/policy", json!({}));
    world.say(&policy, request("q", "x/confirm", json!({})));
    let question = world.questions().remove(0);
    world.tell(&question, json!({}));
    assert_eq!(world.await_end(call), secs(9));
    world.exit("");
    world.call();

    let story = timeline(&recording(&mut world)).unwrap().join("\n");
    for words in ["(set up) x/policy", "(x/confirm)", "reconnecting is off"] {
        assert!(story.contains(words), "no {words} in {story}");
    }
}

#[test]
fn an_action_is_written_whole_and_a_login_s_exchange_is_told() {
    let (mut world, long) = (World::legacy(Config::stdio().record(true)), "a ".repeat(200));
    world.start(Request::call_tool("echo", json!({"text": long})));
    world.serve("tools/call", json!({}));
    let recording =
        recording(&mut world) + r#"{"oauth":"GET https://id.example","at":0,"channel":7}"#;
    let lines =
        recording.lines().map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    let sent: String =
        lines.filter_map(|it| Some(it["sent"]["body"].as_str()?.to_owned())).collect();
    assert!(sent.contains(&long) && sent.contains("initialize"), "{sent}");
    let steps = steps(&recording);
    assert!(!steps.iter().any(Step::is_difference));
    assert_eq!(steps.last().unwrap().to_string(), "oauth  #7 GET https://id.example");
}
