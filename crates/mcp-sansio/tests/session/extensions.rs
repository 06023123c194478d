//! Capabilities, requests and notifications that the protocol doesn't define.

use crate::world::*;

#[test]
fn any_capability_is_declared_in_both_eras_in_place_of_the_session_s_own() {
    let config = (Config::stdio().offer(Offer::Roots).offer(Offer::Sampling))
        .offer(Offer::FormElicitation)
        .capability("experimental", json!({"x/sandbox": {}}))
        .capability("odd \"name\"", json!({}))
        .capability("sampling", json!({"context": {}}))
        .capability("extensions", Value::Null)
        .capability("roots", Value::Null);
    let expected = json!({
        "elicitation": {"form": {}},
        "experimental": {"x/sandbox": {}},
        "odd \"name\"": {},
        "sampling": {"context": {}},
    });
    let mut world = World::new(config);
    world.connect();
    let probe = world.sent[0].clone();
    assert_eq!(
        probe.body["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"],
        expected
    );
    assert_eq!(probe.text.matches("sampling").count(), 1);
    world.refuse_probe();
    assert_eq!(world.expect("initialize").body["params"]["capabilities"], expected);
}

#[test]
fn any_request_is_a_question_once_that_is_offered() {
    for method in ["x/confirm", "sampling/createMessage"] {
        let mut world = World::legacy(Config::stdio());
        let (_, sent) = world.call_out();
        world.say(&sent, request(1, method, json!({})));
        assert_eq!(world.expect("response").body["error"]["code"], -32601);

        let mut world = World::legacy(Config::stdio().offer(Offer::OtherRequests));
        let (call, sent) = world.call_out();
        world.say(&sent, request(1, "ping", json!({})));
        world.expect("response");
        world.say(&sent, request(2, method, json!({"path": "/"})));
        let [question] = <[_; 1]>::try_from(world.questions()).unwrap();
        assert_eq!(
            (question.kind(), question.method(), question.call()),
            (QuestionKind::Other, method, Some(call))
        );
        assert_eq!(question.params().to_string(), r#"{"path":"/"}"#);
        world.tell(&question, json!({"ok": true}));
        assert_eq!(world.expect("response").body, result(2, json!({"ok": true})));
    }
}

#[test]
fn any_request_in_an_input_round_is_a_question_too() {
    let mut world = World::modern(http().offer(Offer::OtherRequests));
    let call = world.call();
    let requests = json!({"k": {"method": "x/confirm"}});
    world.serve("tools/call", json!({"resultType": "input_required", "inputRequests": requests}));
    let question = world.questions().remove(0);
    assert_eq!((question.method(), question.call()), ("x/confirm", Some(call)));
    world.tell(&question, json!({"ok": true}));
    assert_eq!(world.finishes(call).body["params"]["inputResponses"], json!({"k": {"ok": true}}));
}

#[test]
fn a_question_on_a_shared_stream_names_its_call_if_only_one_can_be_meant() {
    let mut world = World::legacy(Config::stdio().offer(Offer::Roots));
    let mut ids = 0..;
    let mut ask = |world: &mut World| {
        let line = format!("{}\n", request(ids.next(), "roots/list", json!({})));
        world.input(Input::data(world.pipe, line));
        world.questions().remove(0).call()
    };
    assert_eq!(ask(&mut world), None);
    world.start(Request::list_tools());
    world.start(Request::ping());
    assert_eq!(ask(&mut world), None);
    let first = world.call();
    assert_eq!(ask(&mut world), Some(first));
    let second = world.start(Request::read_resource("file:///a"));
    assert_eq!(ask(&mut world), None);
    world.cancel(first);
    assert_eq!(ask(&mut world), None);
    world.wait(secs(60));
    assert_eq!(ask(&mut world), Some(second));
}

#[test]
fn a_question_that_names_a_task_or_a_stream_of_no_call_is_not_another_call_s() {
    let mut world = World::legacy(Config::stdio().offer(Offer::Roots));
    let (_, sent) = world.call_out();
    let params = json!({"_meta": {"io.modelcontextprotocol/related-task": {"taskId": "detached"}}});
    world.say(&sent, request("q", "roots/list", params));
    assert_eq!(world.questions()[0].call(), None);

    let mut world = World::legacy(http().offer(Offer::Roots));
    let ((_, ending), _) = (world.call_out(), world.call_out());
    world.head(&ending, 200, &[SSE]);
    let question = request("q", "roots/list", json!({}));
    world.write(&ending, format!("data: {}\n\ndata: {question}\n\n", result(ending.id(), done())));
    assert_eq!(world.questions()[0].call(), None);
}

#[test]
fn a_person_s_answers_to_an_extension_use_up_no_rounds() {
    let mut world = World::legacy(Config::stdio().offer(Offer::OtherRequests).max_input_rounds(2));
    let (call, sent) = world.call_out();
    for id in 0..100 {
        world.say(&sent, request(id, "x/approve", json!({})));
        let question = world.questions().remove(0);
        world.wait(secs(5));
        world.tell(&question, json!({}));
    }
    assert!(world.is_pending(call));
}

#[test]
fn a_mode_that_only_the_host_s_own_capability_declares_is_another_request() {
    let plain = Config::stdio().offer(Offer::FormElicitation).offer(Offer::OtherRequests);
    let own = plain.clone().capability("elicitation", json!({"form": {}, "voice": {}}));
    let [mut plain, mut own] = [plain, own].map(|config| {
        let mut world = World::legacy(config);
        let (_, sent) = world.call_out();
        world.say(&sent, request(1, "elicitation/create", json!({"mode": "voice"})));
        world
    });
    assert_eq!(plain.expect("response").body["error"]["code"], -32602);
    assert_eq!(own.questions()[0].kind(), QuestionKind::Other);
}

#[test]
fn any_notification_belongs_to_the_call_that_it_names() {
    let mut world = World::modern(Config::stdio());
    let (plain, sent) = world.call_out();
    let token = &sent.body["params"]["_meta"]["progressToken"];
    let task = world.call();
    world.serve("tools/call", json!({"resultType": "task", "taskId": "t1", "status": "working"}));
    for (params, owner) in [
        (json!({"progressToken": token}), Some(plain)),
        (json!({"_meta": {"progressToken": token}}), Some(plain)),
        (json!({"_meta": {"io.modelcontextprotocol/related-task": {"taskId": "t1"}}}), Some(task)),
        (json!({"progressToken": 999}), None),
        (json!({}), None),
    ] {
        world.say(&sent, notification("x/output", params));
        assert_eq!(world.notifications()[0].call(), owner);
    }
}
