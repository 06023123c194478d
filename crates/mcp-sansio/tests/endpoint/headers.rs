//! The `Mcp-*` headers must say what the body does, and a handler sees its own request's.

use crate::world::*;

#[test]
fn a_header_that_is_missing_or_unlike_the_body_runs_nothing() {
    let mut w = World::new(config());
    let region = json!({"region": {"type": "string", "x-mcp-header": "Region"}});
    w.add_tool(json!({"name": "work", "inputSchema": {"type": "object", "properties": region}}));
    let client = Client::new(NEW).with("mcp-param-region", "eu");
    let params = json!({"name": "work", "arguments": {"region": "eu"}});
    for name in ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-region"] {
        for value in ["", "other", "=?base64?!?="] {
            let channel = w.send(&client.with(name, value), "tools/call", params.clone());
            assert_eq!(
                (w.status(channel), code(&w.one(channel))),
                (400, -32020),
                "{name}: {value}"
            );
        }
    }
    assert!(w.requests.is_empty());
    w.send(&client.with("mcp-name", "=?base64?d29yaw==?="), "tools/call", params);
    assert_eq!(w.request().header("Mcp-Param-Region"), Some("eu"));
}

#[test]
fn an_older_client_needs_none_but_may_not_mislead() {
    let mut w = World::new(config());
    let client = w.connect(OLD, Over::Http);
    let channel = w.send(&client.with("mcp-name", "other"), "tools/call", json!({"name": "work"}));
    assert_eq!((w.status(channel), code(&w.one(channel))), (400, -32020));
    for caller in ["a", "b"] {
        w.send(&client.with("x-caller", caller), "tools/call", json!({"name": "work"}));
        assert_eq!(w.request().header("x-caller"), Some(caller));
    }
}
