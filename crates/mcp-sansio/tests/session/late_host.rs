//! A host that was stopped feeds in all that has arrived, and only then the time.

use crate::world::*;

#[test]
fn no_input_or_call_costs_an_answer_that_comes_later_in_the_batch() {
    for mut world in [World::legacy(Config::stdio()), World::legacy(http()), World::modern(http())]
    {
        let calls = [(); 3].map(|()| world.call_out());
        let (cancelled, _) = world.call_out();
        let (silent, _) = world.call_out();
        world.now += secs(3600);
        let new = world.call();
        world.cancel(cancelled);
        for (call, sent) in calls.iter().rev() {
            world.answer(sent, done());
            assert_eq!(world.ok(*call), done());
        }
        assert!(world.is_pending(silent));
        world.act(Session::handle_timeout);
        world.failed(silent, ErrorKind::Timeout, MayHaveRun, "timed out");
        assert!(world.is_pending(new));
    }
}

#[test]
fn progress_that_is_fed_late_extends_the_idle_limit() {
    let mut world = World::legacy(Config::stdio());
    let calls = [(); 2].map(|()| world.call_out());
    world.now += secs(100);
    calls.iter().for_each(|(_, sent)| world.say(sent, sent.progress()));
    world.act(Session::handle_timeout);
    assert_eq!(calls.map(|(call, _)| world.await_end(call)), [secs(60), secs(0)]);
}

#[test]
fn nothing_is_sent_while_a_deadline_waits_to_be_judged() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(config);
        let deadline = world.now + secs(60);
        let overdue = world.session.request(world.now, Request::ping());
        world.now += secs(61);
        let new = world.call();
        world.expect_nothing();
        assert_eq!(world.session.poll_timeout(), Some(deadline));

        world.act(Session::handle_timeout);
        world.failed(overdue, ErrorKind::Timeout, NotRun, "timed out");
        world.serve("ping", json!({}));
        world.finishes(new);
    }
}

#[test]
fn calls_go_on_with_no_timeout_once_the_overdue_ones_are_answered() {
    let mut world = World::legacy(Config::stdio());
    let (_, sent) = world.call_out();
    world.now += secs(61);
    let new = world.call();
    world.answer(&sent, done());
    world.finishes(new);
}

#[test]
fn a_handshake_is_finished_by_an_answer_that_is_fed_late() {
    let mut world = World::new(Config::stdio());
    let connect = world.connect();
    world.now += secs(100);
    world.input(Input::stderr(world.pipe, "starting"));
    world.serve("server/discover", discovered());
    world.ok(connect);
}

#[test]
fn a_login_is_finished_by_a_credential_that_is_fed_late() {
    let mut world = World::new(http().authorization(true));
    let call = world.call();
    world.now += secs(600);
    world.connect();
    world.authorize(Credential::default());
    world.serve("server/discover", discovered());
    world.finishes(call);
}

#[test]
fn a_resumption_that_connected_in_time_is_not_given_up() {
    let mut world = World::legacy(http());
    let (call, post) = world.call_out();
    world.responsive = false;
    world.respond(&post, 200, &[SSE], "id: e0\ndata:\n\n");
    let (get, _) = world.await_sent("GET");
    world.now += secs(20);
    world.call();
    world.reply(&get, result(post.id(), done()));
    world.ok(call);
}

#[test]
fn a_process_that_exited_in_time_gets_no_signal() {
    let mut world = World::legacy(Config::stdio());
    let close = world.close();
    world.now += secs(60);
    world.exit("bye");
    world.ok(close);
    assert!(!world.actions.contains(&Action::Terminate(world.pipe)));
}

#[test]
fn a_late_abort_leaves_nothing_to_do() {
    for config in [Config::stdio(), http()] {
        let mut world = World::legacy(config);
        let (call, _) = world.call_out();
        let close = world.session.close(world.now);
        world.now += secs(61);
        world.outputs.clear();
        world.act(|session, now| session.abort(now, Error::new(ErrorKind::Closed, "gone")));
        assert!(!world.is_pending(call) && !world.is_pending(close));
        assert!(world.outputs.iter().all(|(_, output)| output.is_err()), "{:?}", world.outputs);
        assert_eq!(world.session.poll_timeout(), None);
    }
}

#[test]
fn a_question_that_is_fed_late_leaves_its_call_time_to_finish() {
    let mut world = World::legacy(Config::stdio().offer(mcp_sansio::Offer::Roots));
    let (call, sent) = world.call_out();
    world.now += secs(100);
    world.say(&sent, request("q", "roots/list", json!({})));
    world.act(Session::handle_timeout);
    let question = world.questions().remove(0);
    world.tell(&question, json!({"roots": []}));
    assert_eq!(world.await_end(call), secs(60));
}
