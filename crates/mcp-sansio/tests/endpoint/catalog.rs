//! Listings in pages, templates, methods of the host's own, and the fallback.

use crate::world::*;

fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

#[test]
fn a_cursor_stays_good_while_entries_come_and_go() {
    let (mut w, client) = (World::new(config().page_size(2)), Client::new(NEW));
    let [a, _] = ["a", "b"].map(|name| w.add_tool(tool(name)));
    let first = w.rpc(&client, "tools/list", json!({}))["result"].take();
    assert_eq!(first["tools"], json!([tool("work"), tool("a")]));
    assert_eq!((&first["ttlMs"], &first["cacheScope"]), (&json!(0), &json!("private")));
    w.act(|it, now| it.remove(now, a));
    w.add_tool(tool("c"));
    let second =
        w.rpc(&client, "tools/list", json!({"cursor": first["nextCursor"]}))["result"].take();
    assert_eq!(
        (&second["tools"], second.get("nextCursor")),
        (&json!([tool("b"), tool("c")]), None)
    );
    assert_eq!(code(&w.rpc(&client, "tools/list", json!({"cursor": "other"}))), -32602);
}

#[test]
fn what_is_not_declared_is_not_listed() {
    for version in [OLD, NEW] {
        let mut w = World::new(config().capabilities(typed(json!({"tools": {}}))));
        let client = w.connect(version, Over::Pipe);
        assert_eq!(w.rpc(&client, "tools/list", json!({}))["result"]["tools"][0], tool("work"));
        for method in ["prompts/list", "resources/list", "resources/templates/list"] {
            assert_eq!(code(&w.rpc(&client, method, json!({}))), -32601);
        }
    }
}

#[test]
fn the_fallback_takes_what_nothing_else_does() {
    let mut w = World::new(config().fallback(true));
    let client = w.connect(OLD, Over::Pipe);
    let cursor = w.rpc(&client, "tools/list", json!({}))["result"]["nextCursor"].take();
    for (method, params, seen) in [
        ("tools/list", json!({"cursor": cursor}), json!({})),
        ("tools/list", json!({"cursor": "theirs"}), json!({"cursor": "theirs"})),
        ("tools/call", json!({"name": "theirs"}), json!({"name": "theirs"})),
        ("acme/search", json!({"q": 1}), json!({"q": 1})),
    ] {
        w.send(&client, method, params);
        let request = w.request();
        assert_eq!(
            (request.method(), request.entry(), value(request.params())),
            (method, None, seen)
        );
    }
    assert_eq!(
        w.handled(&client, "prompts/list", json!({}), Outcome::NotFound)["result"],
        json!({"prompts": []})
    );
    w.notify(&client, "notifications/initialized", json!({}));
    w.notify(&client, "acme/hello", json!({}));
    assert_eq!(Vec::from_iter(w.notifications.iter().map(Incoming::method)), ["acme/hello"]);
}

#[test]
fn a_uri_fits_a_template_unless_it_leads_out() {
    for (template, uri, expected) in [
        ("db://{table}/{id}", "db://a%20b/7", Some(json!({"table": "a b", "id": "7"}))),
        ("db://{table}/{id}", "db://a/7/8", None),
        ("db://{table}/{id}", "db://a/", None),
        ("db://x{?q,n}", "db://x?n=1&z=2", Some(json!({"n": "1"}))),
        (
            "file:///{+path}.{kind}",
            "file:///a.b/c.txt",
            Some(json!({"path": "a.b/c", "kind": "txt"})),
        ),
        ("file:///{+path}", "file:///a/%2E%2E/b", None),
        ("file:///{+path}", "file:////etc", None),
        ("file:///{name}", "file:///..%5Cb", None),
    ] {
        let mut w = World::new(config());
        let template = typed(json!({"name": "t", "uriTemplate": template}));
        w.act(|it, now| it.add_template(now, template)).unwrap();
        w.send(&Client::new(NEW), "resources/read", json!({"uri": uri}));
        assert_eq!(w.requests.pop_front().map(|it| value(it.arguments())), expected, "{uri}");
    }
}

#[test]
fn an_unknown_resource_is_named_in_full() {
    let (mut w, uri) = (World::new(config()), format!("file:///{}", "a/".repeat(500)));
    let response = w.rpc(&Client::new(NEW), "resources/read", json!({"uri": uri}));
    assert_eq!(response["error"]["data"]["uri"], uri);
}

#[test]
fn a_prompt_needs_its_required_arguments() {
    let mut w = World::new(config());
    let prompt = typed(json!({"name": "p", "arguments": [{"name": "city", "required": true}]}));
    let entry = w.act(|it, now| it.add_prompt(now, prompt)).unwrap();
    assert_eq!(code(&w.rpc(&Client::new(NEW), "prompts/get", json!({"name": "p"}))), -32602);
    w.send(&Client::new(NEW), "prompts/get", json!({"name": "p", "arguments": {"city": "Oslo"}}));
    assert_eq!(w.request().entry(), Some(entry));
}

#[test]
fn what_could_not_be_served_is_not_added() {
    let (mut endpoint, now) = (World::new(config()).endpoint, Instant::ZERO);
    assert!(
        endpoint
            .add_tool(now, typed(json!({"name": "a", "inputSchema": {"type": "string"}})))
            .is_err()
    );
    for template in ["{a}{b}", "{+a}/{+b}", "{a", "{?a}/b"] {
        assert!(
            endpoint
                .add_template(now, typed(json!({"name": "t", "uriTemplate": template})))
                .is_err()
        );
    }
    for method in ["ping", "tools/call", "initialize", "notifications/cancelled"] {
        assert!(endpoint.add_method(method).is_err(), "{method}");
    }
}

#[test]
fn a_uri_that_is_none_is_refused_and_an_odd_name_is_warned_of() {
    let mut w = World::new(config());
    for (uri, flaw) in [("hours", "scheme"), ("9: am", "scheme"), ("x://{id}", "template")] {
        let resource = typed(json!({"uri": uri, "name": "it"}));
        let error = w.endpoint.add_resource(w.now, resource).unwrap_err();
        assert!(error.message().contains(flaw), "{error}");
    }
    for (name, is_odd) in [("my tool!", true), ("files.read-all_2", false)] {
        w.endpoint.add_tool(w.now, typed(tool(name))).unwrap();
        let event = format!("{:?}", w.endpoint.poll_event());
        assert_eq!(event.contains("hosts may refuse"), is_odd, "{event}");
    }
}
