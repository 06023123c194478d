//! What holds however bytes are cut and answers are ordered.

use bytes::Bytes;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::*;

pub(crate) fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Cuts `text` into chunks of these lengths, over and over.
pub(crate) fn cut(text: &str, lengths: &[usize]) -> Vec<Bytes> {
    let mut rest = Bytes::from(text.to_owned());
    let next = |&length: &usize| (!rest.is_empty()).then(|| rest.split_to(length.min(rest.len())));
    lengths.iter().cycle().map_while(next).collect()
}

#[derive(Clone, Copy, Debug)]
enum Framing {
    Lines,
    Events(&'static str),
    Json,
}

/// The events and the messages that follow from one call's reply, fed in these chunks.
fn run(framing: Framing, picks: &[usize], lengths: &[usize]) -> (Vec<Event>, Vec<String>) {
    let config = if matches!(framing, Framing::Lines) { Config::stdio() } else { http() };
    let mut world = World::legacy(config.max_message_bytes(400).offer(Offer::Roots));
    let (call, sent) = world.call_out();
    let texts = [
        sent.progress(),
        notification("notifications/message", json!({"data": "é世🙂 \"}]\\"})),
        request("p", "ping", json!({})),
        json!([request(7, "roots/list", json!({})), result(99, json!({}))]),
        json!({"level": "a log"}),
        notification("notifications/message", json!({"data": "x".repeat(400)})),
    ];
    let messages = picks
        .iter()
        .map(|&pick| texts[pick].clone())
        .chain([result(sent.id(), done()), sent.progress()]);
    let frame = |message: Value| match framing {
        Framing::Lines => format!("{message}\r\n"),
        Framing::Events(end) => format!(": hi{end}id: 1{end}data: {message}{end}{end}"),
        Framing::Json => format!("{message} "),
    };
    world.head(&sent, 200, &[if matches!(framing, Framing::Json) { JSON } else { SSE }]);
    for chunk in cut(&messages.map(frame).collect::<String>(), lengths) {
        world.write(&sent, chunk);
    }
    assert!(!world.is_pending(call));
    (world.events, world.sent.into_iter().map(|sent| sent.text).collect())
}

/// Plays a sound server and a login for one message or question. Says whether there was one.
fn serve_one(world: &mut World, modern: bool) -> bool {
    if let Some(at) = world.events.iter().position(|it| matches!(it, Event::AuthNeeded(..)))
        && let Event::AuthNeeded(id, _) = world.events.remove(at)
    {
        world.act(|session, now| session.authorize(now, id, Ok(Credential::default())));
        return true;
    }
    let Some(sent) = world.sent.pop_front() else { return false };
    match sent.what() {
        "server/discover" if modern => world.answer(&sent, discovered()),
        "server/discover" => world.reply(&sent, error(sent.id(), -32601, "Method not found")),
        "initialize" => {
            world.head(&sent, 200, &[JSON, ("Mcp-Session-Id", "s1")]);
            world.answer(&sent, initialized("2025-11-25"));
        }
        "GET" => world.head(&sent, 200, &[SSE]),
        "subscriptions/listen" => {
            world.head(&sent, 200, &[SSE]);
            world.say(&sent, notification("notifications/subscriptions/acknowledged", json!({})));
        }
        _ if !sent.id().is_null() => world.answer(&sent, done()),
        _ if sent.http.is_some() => world.respond(&sent, 202, &[], ""),
        _ => {}
    }
    true
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn an_abort_at_any_moment_ends_every_call_and_the_next_one_works(
        over_http: bool,
        modern: bool,
        moves in prop::collection::vec(0..14u8, 0..30),
    ) {
        let mut world = World::new(if over_http { http().authorization(true) } else { Config::stdio() });
        let mut calls = Vec::new();
        for pick in moves {
            match pick {
                0 | 1 => calls.push(world.call()),
                2 => calls.push(world.act(|session, now| session.subscribe(now, Interest::new().tools()))),
                3 => calls.extend([world.close(), world.connect()]),
                4 => world.wait(ms(700)),
                5 if !over_http => world.exit(""),
                5 => world.sent.pop_front().into_iter().for_each(|sent| world.respond(&sent, 404, &[], "")),
                6 => world.act(Session::forget_credential),
                _ => _ = serve_one(&mut world, modern),
            }
        }
        world.session.abort(world.now, Error::new(ErrorKind::Handler, "it is gone"));
        prop_assert!(!world.session.has_action());
        world.open.clear();
        world.sent.clear();
        let call = world.call();
        prop_assert!(!calls.iter().any(|&call| world.is_pending(call)));
        while world.is_pending(call) {
            if !serve_one(&mut world, modern) {
                world.wait(ms(100));
            }
        }
        prop_assert_eq!(world.ok(call), done());
    }

    #[test]
    fn any_cuts_give_the_same_events_from_a_whole_session(
        framing in prop::sample::select(&[Framing::Lines, Framing::Json, Framing::Events("\n"), Framing::Events("\r\n"), Framing::Events("\r")][..]),
        picks in prop::collection::vec(0..6usize, 0..6),
        lengths in prop::collection::vec(1..40usize, 1..9),
    ) {
        prop_assert_eq!(run(framing, &picks, &lengths), run(framing, &picks, &[usize::MAX]));
    }

    #[test]
    fn with_answers_in_any_order_every_call_ends_once_with_its_own(
        over_http: bool,
        modern: bool,
        order in Just((0..12usize).chain(0..12).collect::<Vec<_>>()).prop_shuffle(),
    ) {
        let config = if over_http { http() } else { Config::stdio() };
        let mut world = if modern { World::modern(config) } else { World::legacy(config) };
        let calls: Vec<_> = (0..12).map(|_| world.call_out()).collect();
        for (position, &index) in order.iter().enumerate() {
            world.answer(&calls[index].1, json!({"position": position}));
        }
        for (index, (call, _)) in calls.iter().enumerate() {
            let first_answer = order.iter().position(|&answered| answered == index);
            prop_assert_eq!(world.ok(*call), json!({"position": first_answer}));
        }
        prop_assert_eq!(world.session.poll_timeout(), None);
    }
}

#[test]
fn a_session_and_its_config_can_cross_threads_and_panics() {
    use std::panic::{RefUnwindSafe, UnwindSafe};
    fn travels<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    travels::<mcp_sansio::Session>();
    travels::<mcp_sansio::Config>();
}
