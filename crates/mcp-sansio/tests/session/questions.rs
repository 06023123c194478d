//! Questions, as a server's requests and as input rounds.

use crate::world::*;

fn offering(config: Config) -> Config {
    config.offer(Offer::FormElicitation).offer(Offer::Sampling).offer(Offer::Roots)
}

fn form() -> Value {
    let properties = json!({"name": {"type": "string", "default": "Ada"}, "age": {"type": "integer", "default": 36}});
    json!({"message": "Who?", "requestedSchema": {"type": "object", "properties": properties}})
}

fn round(state: Option<&str>) -> Value {
    let requests = json!({"who": {"method": "elicitation/create", "params": form()}, "where": {"method": "roots/list"}});
    json!({"resultType": "input_required", "inputRequests": requests, "requestState": state})
}

#[test]
fn capabilities_follow_from_the_offers() {
    let mut world = World::new(
        offering(Config::stdio()).offer(Offer::UrlElicitation).offer(Offer::SamplingWithTools),
    );
    world.connect();
    world.refuse_probe();
    let expected = json!({"elicitation": {"form": {}, "url": {}}, "roots": {"listChanged": true}, "sampling": {"tools": {}}});
    assert_eq!(world.expect("initialize").body["params"]["capabilities"], expected);
}

#[test]
fn a_request_stops_the_clock_and_its_answer_gets_the_schemas_defaults() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(offering(config));
        let (call, sent) = world.call_out();
        world.head(&sent, 200, &[SSE]);
        world.wait(secs(20));
        world.say(&sent, request("q", "elicitation/create", form()));
        let question = world.questions().remove(0);
        assert_eq!((question.kind(), question.call()), (QuestionKind::Elicitation, Some(call)));

        let nested = world.call();
        world.expect("tools/call");
        assert_eq!(world.await_end(nested), secs(60), "a call made meanwhile has a running clock");
        world.accept("notifications/cancelled");
        world.wait(secs(600));
        world.tell(&question, json!({"action": "accept", "content": {"age": 7}}));
        let filled = json!({"action": "accept", "content": {"name": "Ada", "age": 7}});
        assert_eq!(world.accept("response").body, result("q", filled));
        assert_eq!(world.await_end(call), secs(40));
    }
}

#[test]
fn a_request_with_no_handler_is_refused_at_once() {
    let cases = [
        ("sampling/createMessage", json!({"tools": [{}]}), -32602),
        ("elicitation/create", json!({"mode": "url"}), -32602),
        ("x/y", json!({}), -32601),
    ];
    for (method, params, code) in cases {
        let mut world = World::legacy(offering(Config::stdio()));
        let (_, sent) = world.call_out();
        world.say(&sent, request(1, method, params));
        assert_eq!(world.expect("response").body["error"]["code"], code);
        assert!(world.questions().is_empty());
    }
}

#[test]
fn a_question_is_withdrawn_by_the_server_its_call_the_link_or_close() {
    let withdrawals: [fn(&mut World, CallId, &Sent); 4] = [
        |world, _, sent| {
            world.say(sent, notification("notifications/cancelled", json!({"requestId": 9})))
        },
        |world, call, _| world.cancel(call),
        |world, _, _| world.exit(""),
        |world, _, _| _ = world.close(),
    ];
    for withdraw in withdrawals {
        let mut world = World::legacy(offering(Config::stdio()));
        let (call, sent) = world.call_out();
        world.say(&sent, request(9, "elicitation/create", form()));
        let question = world.questions().remove(0);
        withdraw(&mut world, call, &sent);
        assert!(world.events.contains(&Event::Withdrawn(question.id())));
        world.sent.clear();
        world.tell(&question, json!({"action": "decline"}));
        world.expect_nothing();
    }
}

#[test]
fn a_round_is_answered_under_a_new_id_with_exactly_its_own_state() {
    let mut world = World::modern(offering(http()));
    let call = world.call();
    let mut previous = world.serve("tools/call", round(Some("opaque")));
    for (state, next) in [(json!("opaque"), round(None)), (Value::Null, done())] {
        let [roots, elicitation] = <[Question; 2]>::try_from(world.questions()).unwrap();
        assert_eq!((roots.kind(), roots.call()), (QuestionKind::Roots, Some(call)));
        world.wait(secs(600));
        world.tell(&elicitation, json!({"action": "decline"}));
        world.expect_nothing();
        world.tell(&roots, json!({"roots": []}));

        let retry = world.serve("tools/call", next);
        let params = &retry.body["params"];
        assert_eq!(
            params["inputResponses"],
            json!({"who": {"action": "decline"}, "where": {"roots": []}})
        );
        assert_eq!((&params["requestState"], &params["name"]), (&state, &json!("append")));
        assert_ne!(retry.id(), previous.id());
        previous = retry;
    }
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_round_that_cannot_be_answered_fails_its_call_which_may_have_run() {
    let mut world = World::modern(Config::stdio().offer(Offer::Roots));
    let call = world.call();
    world.serve("tools/call", round(None));
    world.failed(call, ErrorKind::Unsupported, MayHaveRun, "no handler for elicitation/create");
    assert!(world.questions().is_empty());

    let mut world = World::modern(offering(Config::stdio()));
    let call = world.call();
    world.serve("tools/call", round(None));
    let questions = world.questions();
    world.act(|session, now| {
        session.answer(now, questions[0].id(), Err(RpcError::new(-1, "no terminal")))
    });
    world.failed(call, ErrorKind::Handler, MayHaveRun, "no terminal");
    assert!(world.events.contains(&Event::Withdrawn(questions[1].id())));
}

#[test]
fn asking_for_ever_or_for_too_much_meets_a_limit() {
    let mut world = World::modern(Config::stdio().max_input_rounds(3));
    let call = world.call();
    for _ in 0..4 {
        let (sent, _) = world.await_sent("tools/call");
        world.answer(&sent, json!({"resultType": "input_required", "requestState": "again"}));
    }
    world.failed(
        call,
        ErrorKind::Limit,
        MayHaveRun,
        "is 3; to allow more, use Config::max_input_rounds",
    );

    let mut world = World::legacy(offering(Config::stdio()).max_input_rounds(3));
    let (call, sent) = world.call_out();
    (0..4).for_each(|id| world.say(&sent, request(id, "roots/list", json!({}))));
    world.failed(
        call,
        ErrorKind::Limit,
        MayHaveRun,
        "is 3; to allow more, use Config::max_input_rounds",
    );

    let mut world = World::modern(offering(Config::stdio()).max_questions(1));
    let call = world.call();
    world.serve("tools/call", round(None));
    world.failed(
        call,
        ErrorKind::Limit,
        MayHaveRun,
        "is 1; to allow more, use Config::max_questions",
    );
}

fn confirmation() -> Value {
    json!({"message": "Go on?", "requestedSchema": {"type": "object", "properties": {}}})
}

#[test]
fn what_a_person_answers_is_no_runaway_loop() {
    for (thought, action, expected) in
        [(secs(1), "decline", 200), (ms(0), "accept", 64), (ms(0), "decline", 2)]
    {
        let config = Config::stdio().offer(Offer::FormElicitation).max_input_rounds(2);
        let (mut world, mut asked) = (World::legacy(config), 0);
        let (call, sent) = world.call_out();
        while world.is_pending(call) && asked < 200 {
            world.say(&sent, request(asked, "elicitation/create", confirmation()));
            for question in world.questions() {
                world.wait(thought);
                world.tell(&question, json!({"action": action}));
                asked += 1;
            }
        }
        assert_eq!(asked, expected, "{action} after {thought:?}");
    }
}

#[test]
fn rounds_that_wait_for_a_visit_slow_down_and_are_not_counted() {
    for (action, is_awaited) in [("accept", true), ("decline", false)] {
        let mut world = World::modern(Config::stdio().offer(Offer::UrlElicitation));
        let call = world.call();
        let params = json!({"mode": "url", "message": "Link it", "url": "https://page.test/"});
        let requests = json!({"k": {"method": "elicitation/create", "params": params}});
        world.serve(
            "tools/call",
            json!({"resultType": "input_required", "inputRequests": requests}),
        );
        let question = world.questions().remove(0);
        world.tell(&question, json!({"action": action}));
        let mut rounds = 0;
        while world.is_pending(call) && world.now - Instant::ZERO < secs(300) {
            let (sent, _) = world.await_sent("tools/call");
            world.answer(&sent, json!({"resultType": "input_required", "requestState": "s"}));
            rounds += 1;
        }
        assert_eq!(world.is_pending(call), is_awaited);
        assert!(rounds < 130, "{rounds}");
    }
}

#[test]
fn a_mode_or_a_feature_that_was_not_offered_gets_an_error() {
    for (method, params) in [
        ("elicitation/create", json!({"mode": "voice", "message": "Say it"})),
        ("elicitation/create", json!({"mode": 7})),
        ("elicitation/create", json!({"mode": "url"})),
        ("sampling/createMessage", json!({"toolChoice": {"mode": "auto"}})),
    ] {
        let mut world =
            World::legacy(Config::stdio().offer(Offer::FormElicitation).offer(Offer::Sampling));
        let (_, sent) = world.call_out();
        world.say(&sent, request("q", method, params));
        assert_eq!(world.expect("response").body["error"]["code"], -32602);
        assert!(world.questions().is_empty());
    }
}

#[test]
fn the_answer_to_a_task_names_the_task() {
    let mut world = World::legacy(Config::stdio().offer(Offer::Roots));
    let (_, sent) = world.call_out();
    let mut meta = json!({"io.modelcontextprotocol/related-task": {"taskId": "t"}});
    world.say(&sent, request("q", "roots/list", json!({"_meta": meta})));
    let question = world.questions().remove(0);
    world.tell(&question, json!({"roots": [], "_meta": {"own": 1}}));
    meta["own"] = 1.into();
    assert_eq!(world.expect("response").body["result"], json!({"roots": [], "_meta": meta}));
}

#[test]
fn a_round_is_not_sent_to_a_server_that_came_back_in_an_older_revision() {
    let mut world = World::modern(offering(Config::stdio()));
    let call = world.call();
    world.serve("tools/call", round(Some("opaque")));
    let [roots, elicitation] = <[Question; 2]>::try_from(world.questions()).unwrap();
    world.exit("");
    world.tell(&roots, json!({"roots": []}));
    world.tell(&elicitation, json!({"action": "decline"}));
    let (probe, _) = world.await_sent("server/discover");
    world.reply(&probe, error(probe.id(), -32601, "Method not found"));
    world.initialize("");
    world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "older revision");
    world.expect_nothing();
}
