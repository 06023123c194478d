//! Every request of a server is answered or refused, or else its call fails at once.

use crate::world::*;

fn ask_on_stream(world: &mut World) -> (CallId, Sent) {
    let (call, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.say(&post, request("q", "roots/list", json!({})));
    let question = world.questions().remove(0);
    world.tell(&question, json!({"roots": []}));
    (call, post)
}

#[test]
fn cancellations_under_way_crowd_out_no_reply() {
    let mut world = World::legacy(http().offer(Offer::Roots));
    for _ in 0..300 {
        let (call, _) = world.call_out();
        world.cancel(call);
        world.expect("notifications/cancelled");
    }
    ask_on_stream(&mut world);
    assert_eq!(world.expect("response").body["result"], json!({"roots": []}));
}

#[test]
fn a_thousand_requests_at_once_each_get_one_reply() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(config.offer(Offer::Sampling).max_input_rounds(1000));
        let (call, sent) = world.call_out();
        world.head(&sent, 200, &[SSE]);
        let batch = (0..1000).map(|id| request(id, "sampling/createMessage", json!({})));
        world.say(&sent, batch.collect());
        for question in world.questions() {
            world.tell(&question, json!({}));
        }
        let mut ids = Vec::new();
        while !world.sent.is_empty() {
            assert!(world.open.len() <= 65, "replies take their turn");
            ids.push(world.accept("response").id().as_u64().unwrap());
        }
        ids.sort_unstable();
        assert_eq!(ids, Vec::from_iter(0..1000));
        assert!(world.is_pending(call));
    }
}

#[test]
fn a_server_that_asks_and_never_reads_loses_its_connection() {
    let mut world = World::legacy(Config::stdio());
    world.responsive = false;
    let (call, sent) = world.call_out();
    world.say(&sent, (0..16_384).map(|id| request(id, "ping", json!({}))).collect());
    assert!(world.is_pending(call));
    world.say(&sent, request("one more", "ping", json!({})));
    world.failed(call, ErrorKind::Limit, MayHaveRun, "has not taken 16384 replies");
    assert!(world.actions.contains(&Action::Terminate(sent.channel)));
}

#[test]
fn an_answer_that_meets_passing_trouble_is_sent_again() {
    type Trouble = fn(&mut World, &Sent);
    let troubles: [(Trouble, _); 3] = [
        (|world, reply| world.respond(reply, 429, &[("Retry-After", "2")], ""), secs(2)),
        (|world, reply| world.respond(reply, 503, &[], ""), ms(100)),
        (|world, reply| world.input(Input::failed(reply.channel, "reset")), ms(100)),
    ];
    for (trouble, least_wait) in troubles {
        let mut world = World::legacy(http().offer(Offer::Roots));
        let (call, post) = ask_on_stream(&mut world);
        let reply = world.expect("response");
        trouble(&mut world, &reply);
        let (again, waited) = world.await_sent("response");
        assert!(again.body == reply.body && waited >= least_wait, "{waited:?}");
        world.respond(&again, 202, &[], "");
        world.say(&post, result(post.id(), done()));
        assert_eq!(world.ok(call), done());
    }
}

#[test]
fn an_answer_that_is_challenged_waits_for_a_credential() {
    let mut world = World::new(http().offer(Offer::Roots).authorization(true));
    world.connect();
    world.authorize(Credential::new("Bearer one").unwrap());
    world.refuse_probe();
    world.initialize("s1");
    let (call, _) = ask_on_stream(&mut world);
    let reply = world.expect("response");
    world.respond(&reply, 401, &[("WWW-Authenticate", "Bearer")], "");
    world.wait(secs(120));
    world.authorize(Credential::new("Bearer two").unwrap());
    assert_eq!(world.accept("response").header("Authorization"), Some("Bearer two"));
    assert!(world.is_pending(call));
}

#[test]
fn an_answer_that_cannot_be_delivered_fails_its_call_and_no_other() {
    for (status, headers, kind) in [
        (400, &[][..], ErrorKind::Http),
        (401, &[], ErrorKind::Unauthorized),
        (404, &[], ErrorKind::Http),
        (429, &[("Retry-After", "3600")], ErrorKind::Http),
        (503, &[], ErrorKind::Http),
    ] {
        let mut world = World::legacy(http().offer(Offer::Roots));
        let (beside, _) = world.call_out();
        let (call, _) = ask_on_stream(&mut world);
        while world.is_pending(call) {
            let (reply, _) = world.await_sent("response");
            world.respond(&reply, status, headers, "");
        }
        let says = format!("request was not delivered: the server answered HTTP {status}");
        world.failed(call, kind, MayHaveRun, &says);
        assert!(world.is_pending(beside) && world.now - Instant::ZERO < secs(1));
    }
}

#[test]
fn a_lost_answer_on_the_shared_stream_fails_the_calls_that_it_can_be_for() {
    let (mut world, get) = World::listening(http());
    world.open_stream(&get);
    let (earlier, _) = world.call_out();
    world.say(&get, request("q", "roots/list", json!({})));
    let refusal = world.expect("response");
    let (later, _) = world.call_out();
    world.respond(&refusal, 400, &[], "");
    world.failed(earlier, ErrorKind::Http, MayHaveRun, "not delivered");
    assert!(world.is_pending(later));
}

#[test]
fn two_calls_whose_questions_share_an_id_are_both_asked() {
    let mut world = World::legacy(http().offer(Offer::Roots));
    let calls = [world.call_out(), world.call_out()];
    for (_, post) in &calls {
        world.head(post, 200, &[SSE]);
        (0..2).for_each(|_| world.say(post, request(0, "roots/list", json!({}))));
    }
    let asked: Vec<_> = world.questions().iter().map(Question::call).collect();
    assert_eq!(asked, calls.map(|(call, _)| Some(call)));
}

#[test]
fn a_lost_answer_to_a_ping_fails_its_call_unless_the_server_takes_no_responses() {
    for (status, goes_on) in [(400, true), (405, true), (401, false)] {
        let mut world = World::legacy(http());
        let (call, post) = world.call_out();
        world.head(&post, 200, &[SSE]);
        world.say(&post, request("alive", "ping", json!({})));
        let reply = world.expect("response");
        world.respond(&reply, status, &[], "");
        assert_eq!(world.is_pending(call), goes_on, "{status}");
    }
}

#[test]
fn a_200_delivers_an_answer_unless_its_body_is_an_error() {
    for (body, goes_on) in [(json!({"ok": true}), true), (error(Value::Null, -32600, "no"), false)]
    {
        let mut world = World::legacy(http().offer(Offer::Roots));
        let (call, _) = ask_on_stream(&mut world);
        let reply = world.expect("response");
        world.respond(&reply, 200, &[JSON], &body);
        world.wait(secs(5));
        assert!(world.sent.iter().all(|sent| sent.what() != "response"));
        assert_eq!(world.is_pending(call), goes_on, "{body}");
    }
}
