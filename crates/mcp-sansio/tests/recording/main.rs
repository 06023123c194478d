//! Recording a session, and replaying it to the same outputs.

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
fn no_credential_is_written_down_even_if_the_server_echoes_it() {
    let url = "http://server.test/hunter2-in-the-path/mcp?key=hunter2-query".parse().unwrap();
    let config =
        Config::http(url, HttpTransport::Auto).header("X-Api-Key", "hunter2-header").unwrap();
    let mut world = World::new(config.record(true).authorization(true));
    world.connect();
    world.authorize(Credential::new("Bearer hunter2-token").unwrap());
    let probe = world.expect("server/discover");
    world.respond(
        &probe,
        307,
        &[("Location", "/mcp?key=hunter2-moved"), ("Set-Cookie", "a=hunter2-cookie; Path=/")],
        "",
    );
    world.refuse_probe();
    world.initialize("hunter2-session");
    let (_, post) = world.call_out();
    world.head(
        &post,
        400,
        &[("X-Echo", "hunter2-header"), ("WWW-Authenticate", "Bearer realm=hunter2-token")],
    );
    world.write(&post, "hunter2-header hunter2-cookie hunter2-query hunter2-session hunt");
    world.write(&post, b"er2-token \xff");
    world.end(&post);

    let recording = recording(&mut world);
    assert!(!recording.contains("er2") && recording.contains("X-Api-Key"), "{recording}");
    let replayed = format!("{:?}", timeline(&recording).unwrap());
    assert!(!replayed.contains("er2") && replayed.contains("HTTP 400"), "{replayed}");
}

#[test]
fn a_secret_is_masked_however_it_is_cut_or_spelled() {
    let echo = r"the key \u006b3y\/hunter2 or k3y%2Fhunter2";
    for cut in 0..echo.len() {
        let secrets = Secrets::new().variable("API_KEY", "k3y/hunter2");
        let mut world = World::legacy(Config::stdio().record(true).secrets(&secrets));
        let (_, sent) = world.call_out();
        let line = format!(r#"{}"}}}}"#, &echo[cut..]);
        world.write(&sent, format!(r#"{{"id":{},"result":{{"a":"{}"#, sent.id(), &echo[..cut]));
        world.input(Input::stderr(sent.channel, &echo[..cut]));
        world.write(&sent, line + "\n");
        world.exit(&echo[cut..]);

        let recording = recording(&mut world);
        assert!(!["k3", "3y", "hun", "er2"].iter().any(|it| recording.contains(it)), "{recording}");
        let lines = timeline(&recording).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn a_header_that_holds_a_word_of_the_protocol_spoils_no_replay() {
    for value in
        ["2025-11-25", "result", "application/json", "tools/call", "server.test", "12345678"]
    {
        let mut world = World::legacy(http().record(true).header("X-Setting", value).unwrap());
        let (_, post) = world.call_out();
        world.respond(&post, 307, &[("Location", URL)], "");
        world.serve("tools/call", json!({"content": [], "sum": 12345678}));
        let lines = timeline(&recording(&mut world)).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn a_recording_that_would_multiply_itself_is_refused() {
    let config = Config::stdio().record(true).extension("a/b", "x".repeat(1 << 20).into());
    let mut world = World::new(config);
    (0..1000).for_each(|_| _ = world.call());
    let error = timeline(&recording(&mut world)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit, "{error}");
}

#[test]
fn format_version_1_still_opens() {
    let outcomes = |recording: &str| {
        let outcome = |step: Step| match step.event()? {
            Event::Completed(_, outcome) => Some(outcome.as_ref().err().map(Error::kind)),
            _ => None,
        };
        steps(recording).into_iter().filter_map(outcome).collect::<Vec<_>>()
    };
    let [stdio, http, sse] = VERSION_1.map(outcomes);
    let [closed, invalid, timeout] =
        [ErrorKind::ConnectionClosed, ErrorKind::InvalidInput, ErrorKind::Timeout].map(Some);
    assert_eq!(stdio, [None, None, closed, invalid, timeout, None]);
    assert_eq!(http, [None, Some(ErrorKind::Cancelled), Some(ErrorKind::Unauthorized)]);
    assert_eq!(sse, [closed]);
}

#[test]
fn format_version_2_still_opens_and_tells_what_version_1_does() {
    let ends = |recording| {
        let lines = steps(recording).into_iter().map(|step| step.to_string());
        lines.filter(|line| line.contains(") succeeded") || line.contains(") failed, ")).count()
    };
    let mut differences = Vec::new();
    for (old, new) in VERSION_1.into_iter().zip(VERSION_2) {
        let (differs, told): (Vec<_>, Vec<_>) =
            steps(new).into_iter().partition(Step::is_difference);
        assert_eq!(told.len(), new.lines().count() - 1);
        assert!(ends(new) == ends(old) && ends(new) > 0);
        differences.extend(differs.iter().map(Step::to_string));
    }
    // Its server doesn't declare that it reports changes, which its subscriber was not told.
    assert_eq!(
        differences,
        ["differs at line 17: recorded no event, but now `subscription 2 is refused Tools`"]
    );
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
fn outputs_are_masked_wherever_they_are_cut_and_make_no_difference() {
    for padding in 90..120 {
        let url = "http://server.test/hunter2path//mcp?key=hunter2/query".parse().unwrap();
        let config = Config::http(url, HttpTransport::Auto).offer(Offer::Roots).record(true);
        let mut world = World::legacy(config.header("X-Key", "hunter2é").unwrap());
        let echo = format!("{} hunter2é hunter2%2Fquery aHVudGVyMsOp", ".".repeat(padding));
        world.start(Request::call_tool("echo", json!({"echo": echo})));
        let post = world.expect("tools/call");
        world.head(&post, 200, &[SSE]);
        world.say(&post, notification(&echo, json!({"echo": echo})));
        world.say(&post, request(1, "roots/list", json!({"echo": echo})));
        world.write(&post, format!("id: hunter2é\ndata: {echo}\n\n"));
        world.end(&post);
        let (get, _) = world.await_sent("GET");
        world.reply(&get, result(post.id(), json!({"echo": echo})));

        let recording = recording(&mut world);
        assert!(!recording.contains("hun") && !recording.contains("aHV"), "{recording}");
        let lines = timeline(&recording).unwrap();
        assert!(lines.iter().any(|line| line.contains("(tools/call) succeeded")), "{lines:#?}");
    }
}

#[test]
fn a_word_that_is_held_back_for_masking_makes_no_difference_at_a_limit() {
    for length in 1..40 {
        let config = http().header("X-Key", "hunter2").unwrap().max_message_bytes(400);
        let mut world = World::legacy(config.record(true));
        let (call, post) = world.call_out();
        world.head(&post, 200, &[JSON]);
        let reply = result(post.id(), json!({"text": "hunter2.a.long.word ".repeat(30)}));
        reply.to_string().as_bytes().chunks(length).for_each(|it| world.write(&post, it));
        assert!(!world.is_pending(call));
        let recording = recording(&mut world);
        assert!(!recording.contains("hun"), "{recording}");
        assert!(timeline(&recording).unwrap().iter().any(|it| it.contains("max_message_bytes")));
    }
}

#[test]
fn an_endpoint_is_masked_wherever_it_is_cut_though_no_secret_was_known_before() {
    let event = "event:endpoint\ndata:/m?sessionId=hunter2-session\n\n";
    for cut in 0..event.len() {
        let config = Config::http(URL.parse().unwrap(), HttpTransport::Sse);
        let mut world = World::new(config.record(true));
        world.connect();
        let stream = world.expect("GET");
        world.head(&stream, 200, &[SSE]);
        world.write(&stream, &event[..cut]);
        world.write(&stream, &event[cut..]);
        world.expect("initialize");
        let recording = recording(&mut world);
        assert!(!recording.contains("hun") && !recording.contains("er2"), "{recording}");
        timeline(&recording).unwrap();
    }
}

#[test]
fn a_secret_is_masked_in_the_config_too() {
    let config = Config::stdio()
        .secrets(&Secrets::new().value("hunter2"))
        .client_info(model::Implementation::new("host-hunter2", "1"))
        .extension("a/b", json!({"key": "hunter2"}));
    let mut world = World::modern(config.record(true));
    world.works();
    let recording = recording(&mut world);
    assert!(!recording.contains("hun") && recording.contains("a/b"), "{recording}");
    timeline(&recording).unwrap();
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
fn sessions_in_one_file_are_played_in_turn_whatever_their_versions() {
    let (closed, open) = (VERSION_2[0], VERSION_1[2]);
    for (parts, is_complete) in
        [([closed, VERSION_1[0]], true), ([open, closed], false), ([closed, open], false)]
    {
        let file = parts.concat();
        let told = |text| {
            steps(text).into_iter().filter(|step| !step.is_difference()).map(|it| it.to_string())
        };
        assert!(told(&file).eq(parts.into_iter().flat_map(told)));
        let mut replay = Replay::new(file.as_bytes()).unwrap();
        replay.by_ref().for_each(drop);
        assert_eq!(replay.is_complete(), is_complete);
    }
}

#[test]
fn a_recording_with_too_many_secrets_or_open_questions_is_refused() {
    let with_keys = |count| {
        let add = |config: Config, n| config.header(&format!("k{n}"), &format!("Kq{n:07}z"));
        recording(&mut World::new((0..count).try_fold(http().record(true), add).unwrap()))
    };
    let with_questions = |count| {
        let config = Config::stdio().record(true).offer(Offer::Roots).max_questions(usize::MAX);
        let mut world = World::legacy(config);
        let lines = (0..count).map(|id| format!("{}\n", request(id, "roots/list", json!({}))));
        world.input(Input::data(world.pipe, lines.collect::<String>()));
        recording(&mut world)
    };
    for (enough, too_many) in
        [(with_keys(200), with_keys(1000)), (with_questions(1024), with_questions(1025))]
    {
        timeline(&enough).unwrap();
        assert_eq!(timeline(&too_many).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn the_timeline_names_each_method() {
    let lines = timeline(&recording(&mut faults_on_sse())).unwrap();
    assert_eq!(lines[0], r#"host   starts call 1 (tools/call) {"name":"append","arguments":{}}"#);
    assert!(lines.contains(&"out    #4 POST /m tools/call (id 3)".into()), "{lines:#?}");
}

#[test]
fn a_cut_recording_replays_as_far_as_it_is_whole() {
    let whole = recording(&mut faults_on_sse());
    let story = timeline(&whole).unwrap();
    for length in (whole.find('\n').unwrap()..whole.len()).step_by(7) {
        let cut = &whole[..length];
        let whole_lines =
            cut.lines().skip(1).filter(|line| serde_json::from_str::<Value>(line).is_ok()).count();
        let mut told = timeline(cut).unwrap();
        told.pop_if(|last| last.contains("cut short"));
        assert_eq!(told, story[..whole_lines]);
    }
    assert!(timeline(&whole[..whole.len() - 5]).unwrap().last().unwrap().contains("cut short"));
}

#[test]
fn a_recording_that_went_through_an_editor_is_the_same() {
    let plain = recording(&mut faults_on_sse());
    assert_eq!(timeline(&format!("\u{feff}{}\r\n", plain.replace('\n', "\r\n"))), timeline(&plain));
}

#[test]
fn damage_is_named_by_its_line_and_a_later_format_by_its_version() {
    let good = recording(&mut faults_on_sse());
    let cases = [
        (
            good.replacen("\"mcp-sansio-recording\":2", "\"mcp-sansio-recording\":3", 1),
            "format version 3",
        ),
        (
            good.replacen("\"do\":\"request\"", "\"do\":\"requ", 1),
            "line 2 of the recording is damaged: it is not JSON",
        ),
        (
            good.replacen("\"status\":200", "\"status\":\"ok\"", 1),
            "line 6 of the recording is damaged: its \"status\"",
        ),
        (
            good.replacen("\"seed\":0", "\"seed\":[]", 1),
            "line 1 of the recording is damaged: its \"seed\"",
        ),
        (
            good.replacen("\"text\":\"GET", "\"test\":\"GET", 1),
            "line 3 of the recording is damaged: its \"text\"",
        ),
        ("hello".into(), "not the start of a recording"),
        (String::new(), "not the start of a recording"),
    ];
    for (recording, says) in cases {
        let error = timeline(&recording).unwrap_err();
        assert!(error.to_string().contains(says), "{error}");
    }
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
