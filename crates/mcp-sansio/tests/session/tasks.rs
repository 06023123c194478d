//! Calls that become tasks, in both forms.

use crate::world::*;

fn task(status: &str) -> Value {
    json!({"taskId": "t1", "status": status, "pollIntervalMs": 90_000, "pollInterval": 90_000})
}

fn with(mut task: Value, key: &str, value: Value) -> Value {
    task[key] = value;
    task
}

fn modern_task(config: Config) -> (World, CallId) {
    let mut world = World::modern(config);
    let call = world.call();
    world.serve("tools/call", with(task("working"), "resultType", "task".into()));
    (world, call)
}

fn poll(world: &mut World, news: Value) -> Duration {
    let (get, waited) = world.await_sent("tasks/get");
    assert_eq!(get.body["params"]["taskId"], "t1");
    world.answer(&get, news);
    waited
}

/// A 2025-11-25 server whose tool has this `taskSupport`, and that has been asked for its tools.
fn legacy_call(support: &str, request: Request<impl Sized>) -> (World, CallId) {
    let mut world = World::new(Config::stdio().offer(Offer::Roots).offer(Offer::FormElicitation));
    let call = world.start(request);
    world.refuse_probe();
    let capabilities = json!({"tasks": {"requests": {"tools": {"call": {}}}}});
    world.shake_hands("", with(initialized("2025-11-25"), "capabilities", capabilities));
    world.serve(
        "tools/list",
        json!({"tools": [{"name": "append", "execution": {"taskSupport": support}}]}),
    );
    (world, call)
}

#[test]
fn a_modern_task_is_polled_at_its_interval_and_its_questions_are_asked_once() {
    let (mut world, call) = modern_task(http().offer(Offer::Roots));
    let asking =
        with(task("input_required"), "inputRequests", json!({"k": {"method": "roots/list"}}));
    assert_eq!(poll(&mut world, asking.clone()), secs(90));
    poll(&mut world, asking.clone());
    let [question] = <[Question; 1]>::try_from(world.questions()).unwrap();

    world.tell(&question, json!({"roots": []}));
    let update = world.serve("tasks/update", json!({}));
    assert_eq!(update.body["params"]["inputResponses"], json!({"k": {"roots": []}}));
    assert_eq!(update.header("Mcp-Name"), Some("t1"));
    poll(&mut world, asking);
    poll(&mut world, with(task("completed"), "result", done()));
    assert_eq!((world.ok(call), world.questions()), (done(), vec![]));
}

#[test]
fn a_task_that_fails_or_is_cancelled_says_why() {
    let endings = [
        (
            with(task("failed"), "error", json!({"code": -32603, "message": "quota"})),
            ErrorKind::Rpc,
        ),
        (with(task("cancelled"), "statusMessage", "quota".into()), ErrorKind::Cancelled),
    ];
    for (ending, kind) in endings {
        let (mut world, call) = modern_task(Config::stdio());
        poll(&mut world, ending);
        world.failed(call, kind, Answered, "quota");
        world.expect_nothing();
    }
}

#[test]
fn a_task_that_never_ends_meets_the_total_limit_and_is_cancelled() {
    let (mut world, call) = modern_task(Config::stdio().total_timeout(secs(300)));
    (0..3).for_each(|_| _ = poll(&mut world, task("working")));
    world.await_end(call);
    world.failed(call, ErrorKind::Timeout, MayHaveRun, "total_timeout");
    assert_eq!(world.expect("tasks/cancel").body["params"]["taskId"], "t1");
    world.expect_nothing();
}

const TROUBLES: [fn(&mut World, &Sent); 7] = [
    |world, sent| world.respond(sent, 500, &[], ""),
    |world, sent| world.respond(sent, 503, &[], ""),
    |world, sent| world.respond(sent, 200, &[], "<html>"),
    |world, sent| world.reply(sent, error(sent.id(), -32603, "the database is busy")),
    |world, sent| {
        world.answer(sent, json!({"resultType": "complete", "supportedVersions": ["2026-07-28"]}))
    },
    |world, sent| world.input(Input::not_sent(sent.channel, "refused")),
    |_, _| {},
];

/// Meets every request with the trouble, for this long or until the call ends.
fn outage(world: &mut World, call: CallId, span: Duration, trouble: fn(&mut World, &Sent)) {
    let end = world.now + span;
    while world.is_pending(call) && world.now < end {
        world
            .wait_until(end - world.now, |world| !world.sent.is_empty() || !world.is_pending(call));
        if let Some(sent) = world.sent.pop_front() {
            assert!(!["tasks/cancel", "DELETE"].contains(&sent.what()), "{}", sent.what());
            trouble(world, &sent);
        }
    }
}

/// Serves whatever the session asks for, with the task completed.
fn recover(world: &mut World, call: CallId) {
    while world.is_pending(call) {
        world.wait_until(secs(60), |world| !world.sent.is_empty());
        let sent = world.sent.pop_front().unwrap();
        match sent.what() {
            "tasks/get" => world.answer(&sent, with(task("completed"), "result", done())),
            "tasks/result" => world.answer(&sent, done()),
            "server/discover" => world.answer(&sent, discovered()),
            "ping" => world.answer(&sent, json!({})),
            other => panic!("{other} was sent"),
        }
    }
}

#[test]
fn a_task_outlives_trouble_with_its_polls() {
    for trouble in TROUBLES {
        let (mut world, call) = modern_task(http());
        outage(&mut world, call, secs(90 + 15), trouble);
        recover(&mut world, call);
        assert_eq!(world.ok(call), done());
    }
}

#[test]
fn a_legacy_task_keeps_its_session_through_an_outage() {
    for trouble in [TROUBLES[0], TROUBLES[1], TROUBLES[5], TROUBLES[6]] {
        let mut world = World::legacy(http());
        let call = world.start(Request::await_task("t1"));
        outage(&mut world, call, secs(15), trouble);
        recover(&mut world, call);
        assert_eq!(world.ok(call), done());
    }
}

#[test]
fn if_only_polling_fails_the_task_runs_on_and_the_error_has_its_id() {
    for trouble in TROUBLES {
        for config in [http(), http().idle_timeout(None).total_timeout(secs(100))] {
            let (mut world, call) = modern_task(config);
            outage(&mut world, call, secs(1000), trouble);
            let error = world.failed(call, ErrorKind::Timeout, MayHaveRun, "its last poll");
            assert!(error.task_id() == Some("t1") && error.to_string().contains("task t1"));
            assert!(world.sent.iter().all(|sent| sent.what() != "tasks/cancel"));
        }
    }
}

#[test]
fn polling_stops_when_the_task_is_unknown_or_the_credential_is_refused() {
    for (status, code, kind) in [(200, -32602, ErrorKind::Rpc), (401, 1, ErrorKind::Unauthorized)] {
        let (mut world, call) = modern_task(http());
        let (get, _) = world.await_sent("tasks/get");
        world.respond(&get, status, &[JSON], error(get.id(), code, "not yours"));
        assert_eq!(world.failed(call, kind, MayHaveRun, "not yours").task_id(), Some("t1"));
        world.expect_nothing();
    }
}

#[test]
fn a_task_can_be_left_and_taken_up_again() {
    let mut world = World::modern(Config::stdio());
    let call = world.start(Request::call_tool("append", ()).detach());
    world.serve("tools/call", with(task("working"), "resultType", "task".into()));
    assert_eq!(world.ok(call)["task"]["taskId"], "t1");
    world.wait(secs(600));
    world.expect_nothing();

    let call = world.start(Request::await_task("t1"));
    poll(&mut world, with(task("completed"), "result", done()));
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_legacy_task_is_asked_for_only_where_the_tool_calls_for_it() {
    let plain = || Request::call_tool("append", ());
    let cases = [
        ("required", plain().raw(), true),
        ("optional", plain().raw(), false),
        ("optional", plain().detach().raw(), true),
        ("forbidden", plain().detach().raw(), false),
    ];
    for (support, request, as_task) in cases {
        let (mut world, _) = legacy_call(support, request);
        assert_eq!(
            world.expect("tools/call").body["params"]["task"].is_object(),
            as_task,
            "{support}"
        );
    }
}

#[test]
fn a_legacy_task_gives_its_questions_and_its_outcome_through_tasks_result() {
    let (mut world, call) = legacy_call("required", Request::call_tool("append", ()));
    let created = world.serve("tools/call", json!({"task": task("working")}));
    world.say(&created, notification("notifications/tasks/status", task("input_required")));
    assert_eq!(
        poll(&mut world, task("input_required")),
        Duration::ZERO,
        "news of the task cuts the wait short"
    );
    let fetch = world.expect("tasks/result");

    let related = json!({"_meta": {"io.modelcontextprotocol/related-task": {"taskId": "t1"}}});
    world.say(&fetch, request(1, "roots/list", related));
    let question = world.questions().remove(0);
    assert_eq!(question.call(), Some(call));
    world.wait(secs(600));
    world.tell(&question, json!({"roots": []}));
    world.expect("response");

    poll(&mut world, task("working"));
    assert_eq!(
        poll(&mut world, task("completed")),
        secs(90),
        "long work after the answer is polled"
    );
    world.serve("tasks/result", done());
    assert_eq!(world.ok(call), done());
}

#[test]
fn a_legacy_task_that_wants_input_and_asks_for_none_times_out() {
    let (mut world, call) = legacy_call("required", Request::call_tool("append", ()));
    world.serve("tools/call", json!({"task": task("input_required")}));
    for _ in 0..3 {
        poll(&mut world, task("input_required"));
        world.expect("tasks/result");
    }
    world.await_end(call);
    assert_eq!(world.now - Instant::ZERO, secs(60));
    world.failed(call, ErrorKind::Timeout, MayHaveRun, "idle_timeout");
}

#[test]
fn cancelling_a_legacy_task_withdraws_its_question_and_sends_only_tasks_cancel() {
    let (mut world, call) = legacy_call("required", Request::call_tool("append", ()));
    world.serve("tools/call", json!({"task": task("input_required")}));
    poll(&mut world, task("input_required"));
    let fetch = world.expect("tasks/result");
    world.say(&fetch, request(1, "elicitation/create", json!({})));
    let question = world.questions().remove(0);
    world.cancel(call);
    assert!(world.events.contains(&Event::Withdrawn(question.id())));
    world.expect("tasks/cancel");
    world.expect_nothing();
}

#[test]
fn a_legacy_task_that_failed_with_no_result_is_not_taken_for_a_success() {
    for first_status in ["failed", "input_required"] {
        let (mut world, call) = legacy_call("required", Request::call_tool("append", ()));
        world.serve("tools/call", json!({"task": task("working")}));
        poll(&mut world, task(first_status));
        world.serve("tasks/result", json!({"_meta": {}}));
        poll(&mut world, with(task("failed"), "statusMessage", "out of paper".into()));
        world.failed(call, ErrorKind::Rpc, Answered, "the task failed: out of paper");
    }
}

#[test]
fn a_403_or_a_500_is_believed_only_when_it_lasts() {
    for (status, kind, delivery) in
        [(403, ErrorKind::Unauthorized, Answered), (500, ErrorKind::Rpc, Answered)]
    {
        for lasts in [false, true] {
            let mut world = World::legacy(http());
            let call = world.start(Request::await_task("t1"));
            poll(&mut world, task("completed"));
            for _ in 0..if lasts { 4 } else { 1 } {
                world.wait_until(secs(5), |world| !world.sent.is_empty());
                if world.sent[0].what() == "ping" {
                    world.serve("ping", json!({}));
                }
                let fetch = world.expect("tasks/result");
                world.respond(&fetch, status, &[JSON], error(fetch.id(), 1, "not now"));
            }
            if lasts {
                assert_eq!(world.failed(call, kind, delivery, "not now").task_id(), Some("t1"));
            } else {
                recover(&mut world, call);
                assert_eq!(world.ok(call), done());
            }
        }
    }
}

#[test]
fn the_result_of_a_task_that_is_over_is_asked_for_again_and_never_cancelled() {
    let request = Request::call_tool("append", ()).idle_timeout(None).total_timeout(secs(50));
    let (mut world, call) = legacy_call("required", request);
    world.serve("tools/call", json!({"task": task("completed")}));
    for waited in [0, 20] {
        assert_eq!(poll(&mut world, task("completed")), secs(waited));
        world.expect("tasks/result");
    }
    world.await_end(call);
    let error = world.failed(call, ErrorKind::Timeout, MayHaveRun, "its result did not come");
    assert_eq!(error.task_id(), Some("t1"));
    world.expect_nothing();
}

#[test]
fn an_unknown_kind_of_result_fails_inside_a_task_too() {
    let (mut world, call) = modern_task(http());
    poll(&mut world, with(task("completed"), "result", with(done(), "resultType", "later".into())));
    world.failed(call, ErrorKind::InvalidReply, Answered, "unknown resultType");
}

#[test]
fn a_task_is_no_reason_to_launch_a_failing_server_again_and_again() {
    let mut world =
        World::new(Config::stdio().versions(Version::V2025_11_25..=Version::V2025_11_25));
    let call = world.start(Request::await_task("t1"));
    let initialize = world.expect("initialize");
    world.reply(&initialize, error(initialize.id(), -32603, "no database"));
    world.failed(call, ErrorKind::Rpc, MayHaveRun, "no database");
    assert_eq!(world.launches(), 1);
}

#[test]
fn news_of_a_task_does_not_cut_a_back_off_short() {
    let (mut world, _) = modern_task(Config::stdio());
    let (get, _) = world.await_sent("tasks/get");
    world.reply(&get, error(get.id(), -32603, "no database"));
    world.say(&get, notification("notifications/tasks", task("completed")));
    assert!(world.await_sent("tasks/get").1 >= ms(100));
}

#[test]
fn a_process_that_dies_of_each_poll_is_launched_only_once_more() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::await_task("t1"));
    for launch in 1..=2 {
        let (get, _) = world.await_sent("tasks/get");
        world.reply(&get, error(get.id(), -32603, "no database"));
        world.exit("");
        if launch == 1 {
            world.wait_until(secs(5), |world| !world.sent.is_empty());
            world.initialize("");
        }
    }
    assert_eq!(world.failed(call, ErrorKind::Rpc, MayHaveRun, "no database").task_id(), Some("t1"));
}

#[test]
fn a_task_that_is_made_after_its_call_has_ended_is_cancelled() {
    for config in [Config::stdio(), http()] {
        let mut world = World::new(config.idle_timeout(secs(9)).listen_early(false));
        let call = world.call();
        world.refuse_probe();
        let capabilities = json!({"tasks": {"requests": {"tools": {"call": {}}}}});
        world.shake_hands(
            "s1",
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
        );
        let tool = json!({"name": "append", "execution": {"taskSupport": "required"}});
        world.serve("tools/list", json!({"tools": [tool]}));
        let sent = world.expect("tools/call");
        world.wait(secs(20));
        world.failed(call, ErrorKind::Timeout, MayHaveRun, "timed out");
        world.sent.clear();
        for _ in 0..2 {
            world.answer(&sent, json!({"task": {"taskId": "late", "status": "working"}}));
        }
        assert_eq!(world.expect("tasks/cancel").body["params"], json!({"taskId": "late"}));
        world.expect_nothing();
    }
}

#[test]
fn a_listing_that_failed_does_not_bar_a_tool_for_good() {
    let mut world = World::new(Config::stdio());
    let first = world.call();
    world.refuse_probe();
    let capabilities = json!({"tasks": {"requests": {"tools": {"call": {}}}}});
    world.shake_hands("", with(initialized("2025-11-25"), "capabilities", capabilities));
    for (what, code) in [("tools/list", -32603), ("tools/call", -32601)] {
        let sent = world.expect(what);
        world.reply(&sent, error(sent.id(), code, "no"));
    }
    world.failed(first, ErrorKind::Unsupported, Answered, "no");

    world.call();
    let tool = json!({"name": "append", "execution": {"taskSupport": "required"}});
    world.serve("tools/list", json!({"tools": [tool]}));
    assert_eq!(world.expect("tools/call").body["params"]["task"], json!({}));
}
