//! Lists in pages.

use crate::world::*;

fn page(names: &[&str], cursor: Value) -> Value {
    json!({"tools": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(), "nextCursor": cursor})
}

#[test]
fn pages_are_joined_in_order_and_any_cursor_is_echoed() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_tools());
    assert_eq!(world.serve("tools/list", page(&["a"], "".into())).body["params"], json!({}));
    assert_eq!(
        world.serve("tools/list", page(&[], 2.into())).body["params"],
        json!({"cursor": ""})
    );
    assert_eq!(
        world.serve("tools/list", page(&["b", "c"], Value::Null)).body["params"],
        json!({"cursor": 2})
    );
    assert_eq!(world.ok(call), json!({"tools": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}));
}

#[test]
fn a_repeated_cursor_is_followed_for_as_long_as_it_brings_something_new() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_tools());
    for name in ["a", "b", "c"] {
        world.serve("tools/list", page(&[name], "next".into()));
    }
    world.serve("tools/list", page(&["d"], Value::Null));
    assert_eq!(world.ok(call)["tools"].as_array().map(Vec::len), Some(4));
}

#[test]
fn a_cursor_that_leads_nowhere_stays_in_the_result_unless_it_is_empty() {
    for (cursor, kept) in [("more", json!("more")), ("", Value::Null)] {
        let mut world = World::legacy(Config::stdio());
        let call = world.start(Request::list_tools());
        (0..3).for_each(|_| _ = world.serve("tools/list", page(&["a"], cursor.into())));
        let listed = world.ok(call);
        assert_eq!((&listed["tools"], &listed["nextCursor"]), (&json!([{"name": "a"}]), &kept));
        let omissions = world
            .take(|event| matches!(event, Event::Diagnostic(it) if it.is_omission()).then_some(()));
        assert_eq!(omissions.len(), usize::from(!kept.is_null()));
    }
}

#[test]
fn a_page_that_is_no_list_fails_the_listing() {
    for (second, kind, says) in [
        (json!({"tools": "backend timed out"}), ErrorKind::InvalidReply, "page 2 of the listing"),
        (json!({"tools": {"detail": "down"}}), ErrorKind::InvalidReply, "down"),
        (json!({"message": "down"}), ErrorKind::InvalidReply, "down"),
        (json!({"tools": false}), ErrorKind::InvalidReply, "not a list of tools"),
        (json!({"tools": [], "error": "down"}), ErrorKind::Rpc, "down"),
        (Value::Null, ErrorKind::InvalidReply, "not a list of tools"),
        (json!({"error": {"code": 7, "message": "down"}}), ErrorKind::Rpc, "down"),
        (
            json!({"resultType": "input_required", "requestState": "x"}),
            ErrorKind::InvalidReply,
            "input_required",
        ),
    ] {
        let mut world = World::modern(Config::stdio());
        let call = world.start(Request::list_tools());
        world.serve("tools/list", page(&["a"], "2".into()));
        world.serve("tools/list", second);
        world.failed(call, kind, Answered, says);
    }
}

#[test]
fn one_bad_item_does_not_cost_the_list() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_resources().page(None));
    let good = json!({"uri": "a:b", "name": "n", "unknown": 1});
    world.serve(
        "resources/list",
        json!({"resources": [null, {"name": "no uri"}, good], "nextCursor": "more", "x": 1}),
    );
    assert_eq!(world.ok(call), json!({"resources": [good], "nextCursor": "more", "x": 1}));
    assert!(world.noted("it has no uri"));
}

#[test]
fn the_most_cautious_cache_hints_hold_for_the_whole() {
    let mut world = World::modern(Config::stdio());
    let call = world.start(Request::list_prompts());
    world.serve(
        "prompts/list",
        json!({"prompts": [], "nextCursor": "2", "ttlMs": 900, "cacheScope": "public"}),
    );
    world.serve("prompts/list", json!({"prompts": [], "ttlMs": 50, "cacheScope": "private"}));
    assert_eq!(world.ok(call), json!({"prompts": [], "ttlMs": 50, "cacheScope": "private"}));
}

#[test]
fn an_endless_listing_meets_a_limit() {
    for (config, pages, says) in [
        (Config::stdio().max_pages(3), 3, "is 3; to allow more, use Config::max_pages"),
        (Config::stdio().max_queued_bytes(400), 10, "max_queued_bytes"),
    ] {
        let mut world = World::legacy(config);
        let call = world.start(Request::list_tools());
        for number in 0..pages {
            world.serve("tools/list", page(&[&number.to_string()], number.to_string().into()));
        }
        world.failed(call, ErrorKind::Limit, MayHaveRun, says);
    }
}

#[test]
fn items_that_are_not_in_an_array_still_count() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_tools());
    world.serve("tools/list", json!({"tools": {"name": "a"}, "nextCursor": "2"}));
    world.serve("tools/list", json!({"tools": {"0": {"name": "b"}, "2": {"name": "c"}}}));
    assert_eq!(world.ok(call), json!({"tools": [{"name": "a"}, {"name": "b"}, {"name": "c"}]}));
    assert!(world.noted("not in an array"));
}

#[test]
fn an_item_that_cannot_be_decoded_does_not_cost_the_list() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_tools());
    let sent = world.expect("tools/list");
    let tools = r#"[{"name":"cut","title":"\ud83d"},{"name":"a"},{"name":"nan","x":NaN}]"#;
    world.write(
        &sent,
        format!("{{\"jsonrpc\":\"2.0\",\"id\":{},\"result\":{{\"tools\":{tools}}}}}\n", sent.id()),
    );
    assert_eq!(world.ok(call), json!({"tools": [{"name": "a"}]}));
    assert!(world.noted("left \"cut\" out"));
}

#[test]
fn definitions_are_kept_until_they_expire_or_may_have_changed() {
    let changed = || notification("notifications/tools/list_changed", json!({}));
    let list = |world: &mut World, is_overtaken| {
        world.start(Request::list_tools());
        let sent = world.expect("tools/list");
        if is_overtaken {
            world.say(&sent, changed());
        }
        world.answer(&sent, json!({"tools": [{"name": "a", "title": "A"}], "ttlMs": 5000}));
        sent
    };
    let kept = |world: &World| world.session.tool(world.now, "a").map(|tool| tool.to_string());

    let mut world = World::modern(Config::stdio());
    list(&mut world, false);
    assert_eq!(kept(&world), None, "only for a host that asks");

    let mut world = World::modern(Config::stdio().keep_tools(true));
    let sent = list(&mut world, false);
    assert_eq!(kept(&world).unwrap(), r#"{"name":"a","title":"A"}"#);
    world.say(&sent, changed());
    assert_eq!(kept(&world), None);
    list(&mut world, true);
    assert_eq!(kept(&world), None);
    list(&mut world, false);
    world.start(Request::new("tools/list", ()));
    world.serve("tools/list", json!({"tools": [{"name": "a", "title": "B"}]}));
    assert_eq!(kept(&world), None, "the host has seen a newer page");
    list(&mut world, false);
    world.wait(ms(4999));
    assert!(kept(&world).is_some());
    world.wait(ms(1));
    assert_eq!(kept(&world), None);
}

#[test]
fn a_listing_starts_again_in_a_new_session_but_not_for_ever() {
    for losses in [1, 4] {
        let mut world = World::legacy(http());
        let call = world.start(Request::list_tools());
        for _ in 0..losses {
            let first =
                world.serve("tools/list", json!({"tools": [{"name": "old"}], "nextCursor": "c"}));
            assert_eq!(first.body["params"], json!({}));
            let second = world.expect("tools/list");
            world.respond(&second, 404, &[], "");
            world.wait_until(secs(9), |world| !world.sent.is_empty());
            world.initialize("s2");
        }
        if losses == 1 {
            world.serve("tools/list", json!({"tools": [{"name": "new"}]}));
            assert_eq!(world.ok(call), json!({"tools": [{"name": "new"}]}));
        } else {
            world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "lost again and again");
        }
    }
}

#[test]
fn keys_in_another_style_lose_no_page_and_no_item() {
    let mut world = World::modern(Config::stdio());
    let call = world.start(Request::list_tools());
    world.serve("tools/list", json!({"Tools": [{"Name": "a"}], "next_cursor": "p2"}));
    let second = world.serve("tools/list", json!({"tools": [{"name": "b"}]}));
    assert_eq!(second.body["params"]["cursor"], "p2");
    assert_eq!(world.ok(call), json!({"tools": [{"Name": "a"}, {"name": "b"}]}));
}
