//! Random servers and faults, and what a user may assume of them.

use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};

use mcp_sansio::{Delivery, Request};
use mcp_sansio_testkit::{Choices, Handler, ScriptedServer, check};
use serde_json::json;

use crate::{HOUR, TRANSPORTS, ask, call, form, session_for};

fn random_server(choices: &mut Choices) -> ScriptedServer {
    let transport = choices.pick(&TRANSPORTS);
    let mut handler = Handler::new(|run| Ok(json!({"content": [], "got": run.arguments})))
        .takes(choices.millis(&[0, 50, 4000]))
        .progress(choices.pick(&[0, 2]));
    for _ in 0..choices.pick(&[0, 0, 1, 2]) {
        handler = handler.asks("elicitation/create", form("sure?"));
    }
    let handler = if choices.one_in(4) { handler.task() } else { handler };
    ScriptedServer::random(transport, choices).tool("pay", handler)
}

/// Returns the trace, and how many calls failed.
fn pay_through_faults(choices: &mut Choices) -> (String, usize) {
    let mut server = random_server(choices);
    let session = &mut session_for(&server);
    let mut outcomes = Vec::new();
    while !choices.is_spent() {
        if choices.one_in(3) {
            server.misbehave(choices);
        }
        server.sleep(choices.millis(&[0, 1, 300, 12_000]));
        let request = Request::call_tool("pay", json!({"number": outcomes.len()}));
        outcomes.push(ask(&mut server, session, request));
    }
    server.calm();
    while server.next_event(session, HOUR).is_some() {}
    call(&mut server, session, "pay").or_else(|_| call(&mut server, session, "pay")).unwrap();

    for (number, outcome) in outcomes.iter().enumerate() {
        let runs = server.runs("pay").iter().filter(|it| it.arguments["number"] == number).count();
        match outcome {
            Ok(result) => assert_eq!((runs, &result["got"]), (1, &json!({"number": number}))),
            Err(error) => assert!(runs <= usize::from(error.delivery() != Delivery::NotRun)),
        }
    }
    let close = session.close(server.now());
    server.outcome(session, close).unwrap();
    assert_eq!(server.open_channels(), 0);
    (server.trace(), outcomes.iter().filter(|it| it.is_err()).count())
}

#[test]
fn a_random_server_has_no_faults_of_its_own() {
    check(0..300, |choices| {
        let mut server = random_server(choices);
        let session = &mut session_for(&server);
        call(&mut server, session, "pay").unwrap();
    });
}

#[test]
fn a_server_that_misbehaves_stays_honest_and_recovers() {
    let failures = Cell::new(0);
    check(0..200, |choices| failures.set(failures.get() + pay_through_faults(choices).1));
    assert!(failures.get() > 200, "only {} calls met a fault", failures.get());
}

#[test]
fn the_same_choices_give_the_same_run() {
    let run = |seed| pay_through_faults(&mut Choices::seeded(seed)).0;
    (0..10).for_each(|seed| assert_eq!(run(seed), run(seed)));
    assert_ne!(run(0), run(1));
}

#[test]
fn a_failure_is_shrunk_without_turning_into_another() {
    let last = RefCell::new(Vec::new());
    let property = |choices: &mut Choices| {
        last.replace(choices.rest().to_vec());
        assert!(choices.rest().len() > 2, "another failure");
        assert!(!choices.rest().contains(&200), "the failure");
    };
    let panic = panic::catch_unwind(AssertUnwindSafe(|| check(0..100, property))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"the failure"));
    last.borrow_mut().sort_unstable();
    assert_eq!(*last.borrow(), [0, 0, 200]);
}

#[test]
#[should_panic = "depends on more than its choices"]
fn a_failure_that_does_not_repeat_is_still_a_failure() {
    let is_first = Cell::new(true);
    check(0..1, |_| assert!(!is_first.replace(false)));
}
