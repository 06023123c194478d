//! The GET stream is open only while something needs it, and never starves a call.

use crate::world::*;

fn connected(config: Config) -> World {
    let mut world = World::new(config);
    world.connect();
    world.refuse_probe();
    world.shake_hands("s1", initialized("2025-11-25"));
    world
}

#[test]
fn quick_calls_alone_never_open_it() {
    for config in [http(), http().offer(Offer::Roots).keep_tools(true).listen_early(false)] {
        let mut world = connected(config);
        for _ in 0..9 {
            let call = world.call();
            world.wait(ms(900));
            world.finishes(call);
        }
        world.wait(secs(60));
        world.expect_nothing();
        assert_eq!(world.session.poll_timeout(), None);
    }
}

#[test]
fn what_the_server_may_use_it_for_opens_it_at_once() {
    for config in [http().offer(Offer::Sampling), http().keep_tools(true)] {
        connected(config).expect("GET");
    }
}

#[test]
fn it_lasts_as_long_as_a_subscriber_or_a_watcher() {
    let mut world = connected(http());
    let subscription = world.subscribe(Interest::new().tools());
    let get = world.expect("GET");
    world.open_stream(&get);
    world.ok(subscription);
    world.watch(true);
    world.cancel(subscription);
    assert!(world.open.contains(&get.channel));
    world.watch(false);
    assert!(!world.open.contains(&get.channel));
    world.expect_nothing();
}

#[test]
fn a_slow_call_gets_it_for_its_progress_once_a_ping_has_overtaken_it() {
    let mut world = connected(http());
    let (call, post) = world.call_out();
    let (ping, waited) = world.await_sent("ping");
    assert_eq!(waited, secs(1));
    world.answer(&ping, json!({}));
    let get = world.expect("GET");
    world.open_stream(&get);
    for _ in 0..3 {
        world.wait(secs(50));
        world.say(&get, post.progress());
    }
    world.answer(&post, done());
    world.ok(call);
    assert!(!world.open.contains(&get.channel));
}

#[test]
fn a_server_that_is_busy_with_a_call_is_not_asked_for_it() {
    let mut world = connected(http());
    let (call, post) = world.call_out();
    let (ping, _) = world.await_sent("ping");
    world.wait(secs(9));
    world.answer(&post, done());
    world.answer(&ping, json!({}));
    world.ok(call);
    world.wait(secs(60));
    world.expect_nothing();
}

#[test]
fn a_slow_call_causes_one_ping_whatever_becomes_of_that() {
    let mut world = connected(http());
    world.call_out();
    let (ping, _) = world.await_sent("ping");
    world.input(Input::not_sent(ping.channel, "refused"));
    world.wait(secs(50));
    world.expect_nothing();
}

#[test]
fn it_gives_way_to_a_call_and_is_given_up_the_second_time() {
    let mut world = connected(http());
    world.subscribe(Interest::new().tools());
    for heard in [None, Some(Change::Missed)] {
        let (get, _) = world.await_sent("GET");
        world.head(&get, 200, &[SSE]);
        let ping = world.expect("ping");
        assert_eq!(world.changes().pop(), heard);
        let (call, post) = world.call_out();
        assert_eq!(world.wait_until(secs(60), |world| !world.open.contains(&get.channel)), secs(2));
        world.answer(&ping, json!({}));
        world.answer(&post, done());
        world.ok(call);
    }
    assert!(matches!(world.changes()[..], [Change::Interrupted(_)]));
    world.works();
    world.wait(secs(60));
    world.expect_nothing();
}

#[test]
fn it_gives_way_in_time_for_a_short_timeout() {
    let mut world = connected(http().offer(Offer::Roots).idle_timeout(secs(2)));
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    world.expect("ping");
    let (call, post) = world.call_out();
    assert_eq!(world.wait_until(secs(9), |world| !world.open.contains(&get.channel)), ms(500));
    world.answer(&post, done());
    world.ok(call);
}

#[test]
fn a_silent_call_has_the_server_show_once_more_that_it_has_workers() {
    for has_workers in [false, true] {
        let (mut world, get) = World::listening(http());
        world.open_stream(&get);
        world.call_out();
        let (ping, waited) = world.await_sent("ping");
        assert_eq!(waited, secs(10));
        if has_workers {
            world.answer(&ping, json!({}));
        }
        world.wait(secs(45));
        assert_eq!(world.open.contains(&get.channel), has_workers);
        world.expect_nothing();
    }
}

#[test]
fn a_request_that_is_only_accepted_opens_it_for_the_response() {
    let mut world = connected(http());
    let (call, post) = world.call_out();
    world.respond(&post, 202, &[], "");
    let get = world.expect("GET");
    world.open_stream(&get);
    world.say(&get, result(post.id(), done()));
    world.ok(call);
    assert!(world.open.contains(&get.channel));
}

#[test]
fn it_stays_beside_a_call_that_the_server_has_taken_up() {
    let mut world = connected(http().offer(Offer::Roots));
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    world.expect("ping");
    let (_, post) = world.call_out();
    world.head(&post, 200, &[SSE]);
    world.wait(secs(50));
    assert!(world.open.contains(&get.channel));
}

#[test]
fn it_comes_back_though_the_calls_never_pause() {
    let mut world = connected(http().offer(Offer::Roots));
    let get = world.expect("GET");
    world.head(&get, 200, &[SSE]);
    let ping = world.expect("ping");
    let (_, post) = world.call_out();
    world.wait(secs(2));
    world.answer(&post, done());
    world.answer(&ping, json!({}));
    let calls = (0..100).take_while(|_| {
        world.wait(ms(600));
        world.sent.is_empty() && world.works().http.is_some()
    });
    assert!((15..20).contains(&calls.count()));
    world.expect("GET");
}
