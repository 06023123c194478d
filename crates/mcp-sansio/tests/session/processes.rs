//! The child process: its death, its last words, and its staged shutdown.

use crate::world::*;

#[test]
fn a_command_that_cannot_start_fails_at_once_and_is_not_relaunched() {
    let mut world = World::new(Config::stdio());
    world.responsive = false;
    let call = world.call();
    world.input(Input::not_sent(world.pipe, "could not start nope: not found"));
    world.failed(call, ErrorKind::Unreachable, NotRun, "nope: not found");
    assert_eq!((world.launches(), world.open.len()), (1, 0));
}

#[test]
fn an_exit_at_start_is_explained_by_the_status_and_the_tail_of_stderr() {
    let mut world = World::new(Config::stdio());
    let call = world.call();
    for _ in 0..2 {
        world.exit(&("noise\n".repeat(100_000) + "fatal: LEDGER_PATH is not set\n"));
    }
    let error = world.failed(call, ErrorKind::ConnectionClosed, NotRun, "exit status: 2");
    assert!(
        error.to_string().ends_with("LEDGER_PATH is not set") && error.to_string().len() < 1200
    );
    assert_eq!((world.launches(), world.open.len()), (2, 0));
}

#[test]
fn a_death_is_seen_from_any_one_sign() {
    let signs: [fn(Channel) -> Input; 3] = [
        Input::ended,
        |pipe| Input::exited(pipe, "signal: 9"),
        |pipe| Input::failed(pipe, "broken pipe"),
    ];
    for (sign, says) in signs.into_iter().zip(["closed its output", "signal: 9", "broken pipe"]) {
        let mut world = World::legacy(Config::stdio());
        let (call, _) = world.call_out();
        let old = world.pipe;
        world.input(sign(old));
        assert!(world.await_end(call) < ms(500));
        world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, says);

        let next = world.call();
        assert!(world.wait_until(secs(9), |world| world.launches() == 2) <= ms(500));
        assert!(!world.open.contains(&old), "the old group is gone before the new launch");
        world.initialize("");
        world.finishes(next);
    }
}

#[test]
fn a_lone_write_is_shown_and_stays_unsent() {
    let mut world = World::modern(Config::stdio());
    assert_eq!(world.session.peek_write(), None);
    let calls = world.act(|session, now| {
        let first = session.request(now, Request::call_tool("first", ()));
        let (_, line) = session.peek_write().unwrap();
        assert_eq!(serde_json::from_slice::<Value>(line).unwrap()["params"]["name"], "first");
        let second = session.request(now, Request::call_tool("second", ()));
        assert_eq!(session.peek_write(), None);
        session.cancel(now, first);
        session.cancel(now, second);
        [first, second]
    });
    for call in calls {
        world.failed(call, ErrorKind::Cancelled, NotRun, "cancelled");
    }
    world.expect_nothing();
}

#[test]
fn a_response_that_is_read_after_the_exit_still_counts() {
    let mut world = World::legacy(Config::stdio());
    let (call, sent) = world.call_out();
    world.input(Input::exited(sent.channel, "exit status: 0"));
    world.write(&sent, result(sent.id(), done()).to_string());
    world.end(&sent);
    world.await_end(call);
    assert_eq!(world.ok(call), done());
}

#[test]
fn calls_that_never_left_go_to_the_next_launch() {
    let mut world = World::legacy(Config::stdio());
    world.responsive = false;
    let (refused, sent) = world.call_out();
    let queued = world.call();
    world.responsive = true;
    world.input(Input::not_sent(sent.channel, "broken pipe"));
    world.exit("");
    world.initialize("");
    world.finishes(refused);
    world.finishes(queued);
}

#[test]
fn close_goes_in_stages_and_no_further_than_it_must() {
    let mut world = World::legacy(Config::stdio());
    let pipe = world.pipe;
    let close = world.close();
    assert_eq!(world.actions.last(), Some(&Action::CloseInput(pipe)));
    world.wait(secs(2));
    assert_eq!(world.actions.last(), Some(&Action::Terminate(pipe)));
    assert_eq!(world.await_end(close), secs(2));
    assert_eq!(world.actions.last(), Some(&Action::Release(pipe)));

    let mut world = World::legacy(Config::stdio());
    let close = world.close();
    world.exit("");
    world.ok(close);
    assert_eq!(world.actions[1..], [Action::CloseInput(pipe), Action::Release(pipe)]);
}

#[test]
fn a_process_is_not_released_before_its_stderr_has_been_read() {
    let mut world = World::legacy(Config::stdio());
    let (pipe, close) = (world.pipe, world.close());
    world.input(Input::ended(pipe));
    world.input(Input::exited(pipe, "exit status: 0"));
    assert!(world.is_pending(close));
    world.input(Input::stderr_ended(pipe));
    world.ok(close);
}

#[test]
fn a_grandchild_that_outlives_the_child_is_terminated_at_once() {
    let mut world = World::legacy(Config::stdio());
    world.close();
    world.input(Input::exited(world.pipe, "exit status: 0"));
    assert_eq!(world.actions.last(), Some(&Action::Terminate(world.pipe)));
}

#[test]
fn a_cancellation_just_before_close_still_goes_out() {
    let mut world = World::legacy(Config::stdio());
    let (call, _) = world.call_out();
    world.act(|session, now| {
        session.cancel(now, call);
        session.close(now);
    });
    world.expect("notifications/cancelled");
    assert_eq!(world.actions.last(), Some(&Action::CloseInput(world.pipe)));
}

#[test]
fn byte_streams_have_no_process_to_wait_for() {
    let mut world = World::modern(Config::streams());
    let (call, sent) = world.call_out();
    world.end(&sent);
    world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "closed its output");
    assert!(world.open.is_empty());
}

#[test]
fn a_child_that_has_gone_silent_is_replaced_but_a_slow_one_is_not() {
    for answers_ping in [true, false] {
        let mut world = World::legacy(Config::stdio());
        let (call, _) = world.call_out();
        world.await_end(call);
        world.expect("notifications/cancelled");

        let next = world.call();
        let ping = world.expect("ping");
        world.wait(secs(29));
        if answers_ping {
            world.answer(&ping, json!({}));
        } else {
            world.wait(secs(2));
            world.sent.retain(|sent| sent.channel != ping.channel);
            world.initialize("");
        }
        world.finishes(next);
        assert_eq!(world.launches(), if answers_ping { 1 } else { 2 });
    }
}

#[test]
fn a_silent_child_is_spared_while_it_has_other_calls() {
    let mut world = World::legacy(Config::stdio());
    let patient = world.start(Request::call_tool("slow", json!({})).idle_timeout(None));
    let hasty = world.call();
    world.await_end(hasty);
    world.call();
    world.wait(secs(40));
    assert!(world.is_pending(patient) && world.launches() == 1);
}
