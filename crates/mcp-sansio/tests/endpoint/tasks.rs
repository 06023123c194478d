//! Tasks, as 2025-11-25 has them and as the later extension does.

use crate::world::*;

fn world(config: EndpointConfig, support: &str) -> World {
    let mut w = World::new(config);
    w.add_tool(json!({"name": "work", "inputSchema": {"type": "object"}, "execution": {"taskSupport": support}}));
    w
}

fn taker(version: &'static str) -> Client {
    let mut client = Client::new(version);
    client.capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
    client
}

/// Gives the parameters that name the task.
fn start(w: &mut World, client: &Client) -> (Value, Ticket) {
    let channel = w.send(client, "tools/call", json!({"name": "work", "task": {"ttl": 60_000}}));
    let ticket = w.request().ticket();
    assert!(w.act(|it, now| it.detach(now, ticket)));
    let result = &w.one(channel)["result"];
    assert_eq!(result["resultType"] == "task", client.version == NEW);
    let task = if client.version == NEW { result } else { &result["task"] };
    assert_eq!(task["status"], "working");
    (json!({"taskId": task["taskId"]}), ticket)
}

fn get(w: &mut World, client: &Client, task: &Value) -> Value {
    w.rpc(client, "tasks/get", task.clone())["result"].take()
}

#[test]
fn a_2025_task_is_polled_listed_and_awaited() {
    for over in [Over::Pipe, Over::Http] {
        let mut w = world(config(), "optional");
        let (client, other) = (w.join(taker(OLD), over), w.join(taker(OLD), over));
        let (task, ticket) = start(&mut w, &client);
        w.progress(ticket, json!({"progress": 1, "message": "half"}));
        let view = json!({
            "taskId": task["taskId"], "status": "working", "statusMessage": "half",
            "createdAt": "2026-01-01T00:00:00Z", "lastUpdatedAt": "2026-01-01T00:00:00Z",
            "ttl": 60_000, "pollInterval": 500,
        });
        assert_eq!(get(&mut w, &client, &task), view);
        assert_eq!(w.rpc(&client, "tasks/list", json!({}))["result"], json!({"tasks": [view]}));
        assert_eq!(w.rpc(&other, "tasks/list", json!({}))["result"], json!({"tasks": []}));

        let waiter = w.send(&client, "tasks/result", task.clone());
        w.pass(secs(600));
        w.respond(ticket, Outcome::Ask(form("a")));
        let question = w.one(waiter);
        assert_eq!(question["params"]["_meta"]["io.modelcontextprotocol/related-task"], task);
        assert_eq!(get(&mut w, &client, &task)["status"], "input_required");
        w.answer(&client, &question, json!({"action": "decline"}));
        let ticket = w.request().ticket();
        w.respond(ticket, Outcome::Failed("declined".into()));
        let response = w.one(waiter);
        assert_eq!(text_of(&response), "declined");
        assert_eq!(response["result"]["_meta"]["io.modelcontextprotocol/related-task"], task);
        assert_eq!(get(&mut w, &client, &task)["status"], "failed");
        assert_eq!(code(&w.rpc(&client, "tasks/cancel", task)), -32602);
        w.assert_nothing_is_left();
    }
}

#[test]
fn a_question_that_was_lost_with_its_stream_comes_on_the_next() {
    let mut w = world(config(), "optional");
    let client = w.join(taker(OLD), Over::Http);
    let (task, ticket) = start(&mut w, &client);
    let lost = w.send(&client, "tasks/result", task.clone());
    w.pass(secs(2));
    w.hang_up(lost);
    w.respond(ticket, Outcome::Ask(form("a")));
    let [second, third] = [(); 2].map(|()| w.send(&client, "tasks/result", task.clone()));
    assert_eq!(w.one(second)["method"], "elicitation/create");
    assert!(w.read(third).is_empty());
}

#[test]
fn a_2026_task_has_its_questions_and_result_in_its_status() {
    for over in [Over::Pipe, Over::Http] {
        let mut w = world(config(), "optional");
        let (client, listener) = (w.join(taker(NEW), over), w.join(taker(NEW), over));
        let (task, ticket) = start(&mut w, &client);
        let filter = json!({"notifications": {"taskIds": [task["taskId"], "unknown"]}});
        let stream = w.send(&listener, "subscriptions/listen", filter);
        assert_eq!(w.one(stream)["params"]["notifications"], json!({"taskIds": [task["taskId"]]}));

        w.respond(ticket, Outcome::Ask(form("a")));
        let view = get(&mut w, &client, &task);
        let key = view["inputRequests"].as_object().unwrap().keys().next().unwrap();
        let update =
            json!({"taskId": task["taskId"], "inputResponses": {key: {"action": "accept"}}});
        for _ in 0..2 {
            assert_eq!(
                w.rpc(&client, "tasks/update", update.clone())["result"]["resultType"],
                "complete"
            );
        }
        let request = w.request();
        assert!(request.answer("a").is_some() && w.requests.is_empty());
        w.respond(request.ticket(), Outcome::Failed("oops".into()));
        let view = get(&mut w, &client, &task);
        assert_eq!((&view["status"], text_of(&view)), (&json!("completed"), "oops"));
        let told = w.read(stream).into_iter().map(|it| it["params"]["status"].clone());
        assert_eq!(Vec::from_iter(told), ["input_required", "working", "completed"]);
        w.assert_nothing_is_left();
    }
}

#[test]
fn work_stops_when_it_is_cancelled_or_forgotten() {
    for version in [OLD, NEW] {
        let mut w = world(config().task_ttl(secs(60)), "optional");
        let client = w.join(taker(version), Over::Http);
        let [(cancelled, first), (forgotten, second)] = [(); 2].map(|()| start(&mut w, &client));
        w.pass(secs(59));
        w.rpc(&client, "tasks/cancel", cancelled.clone());
        w.pass(secs(1));
        assert_eq!(w.cancelled, [first, second]);
        assert_eq!(get(&mut w, &client, &cancelled)["status"], "cancelled");
        assert_eq!(code(&w.rpc(&client, "tasks/get", forgotten)), -32602);
        w.assert_nothing_is_left();
    }
}

#[test]
fn a_task_is_its_principals_and_its_replicas() {
    let mut w = world(config().protect(Protection::keys()), "optional");
    let (task, _) = start(&mut w, &taker(NEW).of("ann"));
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(code(&w.rpc(&taker(NEW).of("bob"), method, task.clone())), -32602);
    }
    let mut replica = World::replica(config(), 2);
    replica.add_tool(json!({"name": "t", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}}));
    let channel = replica.send(&taker(NEW), "tasks/get", task);
    assert_eq!(replica.status(channel), 421);
}

#[test]
fn a_tools_support_and_the_cap_are_kept_to() {
    let mut w = world(config().max_tasks(1), "required");
    let (old, work) = (w.join(taker(OLD), Over::Http), json!({"name": "work"}));
    assert_eq!(code(&w.rpc(&old, "tools/call", work.clone())), -32601);
    assert_eq!(code(&w.rpc(&Client::new(NEW), "tools/call", work)), -32021);
    start(&mut w, &old);
    let refused = w.send(&old, "tools/call", json!({"name": "work", "task": {}}));
    assert_eq!(w.status(refused), 503);
    let (_, ticket) = w.call(&taker(NEW), 1);
    assert!(!w.act(|it, now| it.detach(now, ticket)));
}

#[test]
fn an_awaited_task_ends_even_at_the_end_of_time() {
    let mut w = world(config().task_ttl(Duration::MAX), "optional");
    let client = w.join(taker(OLD), Over::Pipe);
    let (task, ticket) = start(&mut w, &client);
    let pipe = w.send(&client, "tasks/result", task);
    w.now += Duration::MAX;
    w.act(Endpoint::handle_timeout);
    assert_eq!((code(&w.one(pipe)), w.cancelled), (-32603, vec![ticket]));
}

#[test]
fn a_task_lives_long_enough_to_be_polled() {
    let mut w = world(config(), "optional");
    let client = w.join(taker(OLD), Over::Pipe);
    let created = w.rpc(&client, "tools/call", json!({"name": "work", "task": {"ttl": 1}}));
    assert_eq!(created["result"]["task"]["ttl"], 2000);
}

#[test]
fn a_task_that_the_fallback_lacks_too_is_another_replicas() {
    for (version, method) in [(NEW, "tasks/get"), (NEW, "tasks/cancel"), (OLD, "tasks/result")] {
        let (task, _) = start(&mut world(config(), "optional"), &taker(NEW));
        let mut replica = World::replica(config().fallback(true), 2);
        replica.add_tool(json!({"name": "t", "inputSchema": {"type": "object"}, "execution": {"taskSupport": "optional"}}));
        let client = replica.join(taker(version), Over::Http);
        for (outcome, status) in [(Outcome::NotFound, 421), (text("a gateway's"), 200)] {
            let channel = replica.send(&client, method, task.clone());
            let ticket = replica.request().ticket();
            replica.respond(ticket, outcome);
            assert_eq!(replica.status(channel), status, "{method}");
        }
    }
}
