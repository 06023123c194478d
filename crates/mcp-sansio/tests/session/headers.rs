//! The HTTP headers of 2026-07-28 that mirror a request's body.

use crate::world::*;

fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "properties": properties}})
}

fn mirrored(kind: &str, header: &str) -> Value {
    json!({"type": kind, "x-mcp-header": header})
}

fn listed(tools: Value) -> (World, Value) {
    let mut world = World::modern(http());
    let call = world.start(Request::list_tools());
    world.serve("tools/list", json!({"tools": tools}));
    let listing = world.ok(call);
    (world, listing)
}

#[test]
fn the_method_and_name_are_mirrored_in_the_specs_encoding() {
    let mut world = World::modern(http());
    let names = [
        ("get weather", "get weather"),
        ("Hello, 世界", "=?base64?SGVsbG8sIOS4lueVjA==?="),
        (" padded ", "=?base64?IHBhZGRlZCA=?="),
        ("line1\nline2", "=?base64?bGluZTEKbGluZTI=?="),
        ("=?base64?literal?=", "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?="),
    ];
    for (name, header) in names {
        for request in [
            Request::call_tool(name, ()).raw(),
            Request::read_resource(name).raw(),
            Request::get_task(name).raw(),
        ] {
            world.start(request);
            let post = world.sent.pop_front().unwrap();
            assert_eq!(
                (post.header("Mcp-Method"), post.header("Mcp-Name")),
                (Some(post.what()), Some(header))
            );
            assert_eq!(post.header("MCP-Protocol-Version"), Some("2026-07-28"));
        }
    }
}

#[test]
fn annotated_arguments_are_mirrored() {
    let properties = json!({
        "region": mirrored("string", "Region"),
        "count": mirrored("integer", "Count"),
        "absent": mirrored("string", "Absent"),
        "x-mcp-header": {"type": "string", "default": {"x-mcp-header": "only data"}},
        "deep": {"properties": {"on": mirrored("boolean", "On")}},
    });
    let (mut world, _) = listed(json!([tool("t", properties)]));
    world.start(Request::call_tool(
        "t",
        json!({"region": "é", "count": -42.0, "absent": null, "deep": {"on": true}}),
    ));
    let post = world.expect("tools/call");
    let header = |name| post.header(&format!("Mcp-Param-{name}"));
    assert_eq!(
        ["Region", "Count", "On", "Absent"].map(header),
        [Some("=?base64?w6k=?="), Some("-42"), Some("true"), None]
    );
}

#[test]
fn a_tool_with_invalid_annotations_is_left_out_with_a_diagnostic() {
    let invalid = [
        json!({"a": mirrored("string", "")}),
        json!({"a": mirrored("string", "Two Words")}),
        json!({"a": mirrored("string", "A\r\nEvil: 1")}),
        json!({"a": mirrored("number", "A")}),
        json!({"a": mirrored("object", "A")}),
        json!({"a": mirrored("string", "Same"), "b": mirrored("string", "SAME")}),
        json!({"a": {"type": "array", "items": mirrored("string", "A")}}),
        json!({"a": {"oneOf": [{"properties": {"b": mirrored("string", "B")}}]}}),
    ];
    for properties in invalid {
        let (world, listing) =
            listed(json!([tool("bad", properties.clone()), tool("good", json!({}))]));
        assert_eq!(listing, json!({"tools": [tool("good", json!({}))]}), "{properties}");
        assert!(world.noted("left \"bad\" out"));
    }
}

#[test]
fn a_call_before_any_listing_or_after_a_change_lists_and_tries_once_more() {
    let mut world = World::modern(http());
    for (header, accepted) in [("Old", true), ("New", false)] {
        let call = world.start(Request::call_tool("t", json!({"a": "v"})));
        let first = world.expect("tools/call");
        world.respond(&first, 400, &[JSON], error(first.id(), -32020, "Header mismatch"));
        world.serve(
            "tools/list",
            json!({"tools": [tool("t", json!({"a": mirrored("string", header)}))]}),
        );
        let second = world.expect("tools/call");
        assert_eq!(second.header(&format!("Mcp-Param-{header}")), Some("v"));
        if accepted {
            world.answer(&second, done());
            world.ok(call);
        } else {
            world.respond(&second, 400, &[JSON], error(second.id(), -32020, "Header mismatch"));
            world.failed(call, ErrorKind::Rpc, NotRun, "Header mismatch");
        }
    }
}
