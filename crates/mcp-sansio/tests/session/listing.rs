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
fn a_listing_ends_when_a_cursor_repeats_and_has_no_item_twice() {
    let mut world = World::legacy(Config::stdio());
    let call = world.start(Request::list_tools());
    for (name, cursor) in [("a", "b"), ("b", "a"), ("a", "b")] {
        world.serve("tools/list", page(&[name], cursor.into()));
    }
    assert_eq!(world.ok(call), json!({"tools": [{"name": "a"}, {"name": "b"}]}));
    assert!(world.noted("cursor that came before") && world.noted("left \"a\" out"));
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
        (Config::stdio().max_pages(3), 3, "max_pages is 3"),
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
