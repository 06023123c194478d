//! The forms that a tool's handler, arguments and result can take.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use mcp_sansio_client::ErrorKind;
use mcp_sansio_server::model::{CallToolResult, Content, Implementation, Tool};
use mcp_sansio_server::{
    Context, EndpointConfig, Halt, RpcError, Service, Setup, Structured, Value, json, schema_of,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stage::{TOKIO, connect, everywhere, service};

#[derive(Deserialize, JsonSchema)]
struct Add {
    a: f64,
    b: f64,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Order {
    lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
struct Line {
    /// How many.
    count: u8,
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

impl Tree {
    fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }
}

#[test]
fn a_handler_is_plain_or_async_with_or_without_arguments_and_a_context() {
    async fn named(Add { a, b }: Add, context: Context) -> String {
        format!("{} {}", context.name().unwrap(), a + b)
    }
    let make = || {
        let (service, captured) = (service(), Arc::new(7));
        service.tool("plain", "", |Add { a, b }| a + b).unwrap();
        service.tool("async", "", async |Add { a, b }| a + b).unwrap();
        service.tool("named", "", named).unwrap();
        service.tool("bare", "", || "bare").unwrap();
        service.tool("captures", "", async move || *captured).unwrap();
        service.tool("context", "", |context: Context| context.method().to_owned()).unwrap();
        service
    };
    everywhere(make, |_, builder| {
        let client = builder.build().unwrap();
        let texts = ["plain", "async", "named", "bare", "captures", "context"].map(|name| {
            client.call_tool(name, json!({"a": 40, "b": 2})).unwrap().text().into_owned()
        });
        assert_eq!(texts, ["42", "42", "named 42", "bare", "7", "tools/call"]);
    });
}

#[test]
fn each_adapter_connects_in_one_line() {
    let service = service();
    service.tool("hello", "", async || "hello").unwrap();
    let clients = [
        TOKIO.block_on(mcp_sansio_tokio::server::connect(&service)).unwrap().blocking(),
        smol::block_on(mcp_sansio_smol::server::connect(&service)).unwrap().blocking(),
        mcp_sansio_blocking::server::connect(&service).unwrap(),
    ];
    for client in clients {
        assert_eq!(client.call_tool("hello", json!({})).unwrap().text(), "hello");
    }
}

#[test]
fn a_structured_result_has_a_schema_and_a_text() {
    let service = service();
    service.tool("same", "", |order: Order| Ok::<_, Halt>(Structured(order))).unwrap();
    let client = connect(&service);
    let tool = client.list_tools().unwrap().tools.remove(0);
    for schema in [tool.input_schema, tool.output_schema.unwrap()] {
        let schema: Value = schema.decode().unwrap();
        let count = &schema["properties"]["lines"]["items"]["properties"]["count"];
        assert_eq!(count["description"], "How many.", "{schema}");
    }
    let order = Order { lines: vec![Line { count: 3 }] };
    let result = client.call_tool("same", &order).unwrap();
    assert_eq!(result.structured::<Order>().unwrap(), order);
    assert_eq!(result.text(), r#"{"lines":[{"count":3}]}"#);
}

#[test]
fn a_type_that_contains_itself_has_a_schema_that_holds() {
    #[derive(Deserialize, JsonSchema)]
    struct Forest {
        tree: Tree,
    }
    let (good, bad) =
        (json!({"children": [{"children": []}]}), json!({"children": [{"children": [1]}]}));
    assert!(jsonschema::is_valid(&schema_of::<Tree>(), &good));
    assert!(!jsonschema::is_valid(&schema_of::<Tree>(), &bad));
    assert!(!jsonschema::is_valid(&schema_of::<Forest>(), &json!({"tree": bad})));

    let service = service();
    service.tool("size", "", |forest: Forest| forest.tree.size()).unwrap();
    assert_eq!(connect(&service).call_tool("size", json!({"tree": good})).unwrap().text(), "2");
}

#[test]
fn a_schema_has_nothing_that_hosts_refuse_or_warn_of() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct Odd {
        any: Value,
        sizes: Vec<Option<usize>>,
        format: std::net::Ipv4Addr,
    }
    let service = service();
    service.tool("same", "", |odd: Odd| Structured(odd)).unwrap();
    let tool = connect(&service).list_tools().unwrap().tools.remove(0);
    let properties = json!({
        "any": {},
        "sizes": {"type": "array", "items": {"type": ["integer", "null"], "minimum": 0}},
        "format": {"type": "string", "format": "ipv4"},
    });
    for schema in [tool.input_schema, tool.output_schema.unwrap()] {
        let schema: Value = schema.decode().unwrap();
        assert_eq!(schema["properties"], properties);
        assert_eq!(schema["additionalProperties"], false);
    }
}

#[test]
fn a_tool_is_listed_with_its_claims() {
    let service = service();
    let tool = Tool::new("add", schema_of::<()>()).non_destructive().idempotent().closed_world();
    service.tool_with(tool, || ()).unwrap();
    let listed = json!({
        "name": "add",
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"destructiveHint": false, "idempotentHint": true, "openWorldHint": false},
    });
    assert_eq!(json!(connect(&service).list_tools().unwrap().tools), json!([listed]));
}

#[test]
fn arguments_that_do_not_fit_are_named() {
    let service = service();
    service.tool("order", "", |order: Order| order.lines.len()).unwrap();
    let client = connect(&service);
    let flaw = |arguments| {
        let result = client.call_tool("order", arguments).unwrap();
        assert!(result.is_error);
        result.text().strip_prefix("the arguments don't fit: ").unwrap().to_owned()
    };
    assert_eq!(flaw(json!({})), "missing field `lines`");
    assert_eq!(
        flaw(json!({"lines": [{"count": 1}, {"count": 300}]})),
        "lines[1].count: invalid value: integer `300`, expected u8"
    );
    let long = flaw(json!({"lines": "é".repeat(100_000)}));
    assert!(
        long.len() < 3000 && long.starts_with("lines: ") && long.ends_with("an array"),
        "{long}"
    );
}

#[test]
fn any_error_is_a_result_that_the_model_reads() {
    let service = service();
    service.tool("parse", "", || -> Result<u8, Halt> { Ok("x".parse()?) }).unwrap();
    service.tool("string", "", || Err::<(), _>("no luck".to_owned())).unwrap();
    service.tool("own", "", || CallToolResult::error([Content::text("mine")])).unwrap();
    service.tool("rpc", "", || Err::<(), _>(RpcError::new(7, "seven"))).unwrap();
    let client = connect(&service);
    for (name, text) in
        [("parse", "invalid digit found in string"), ("string", "no luck"), ("own", "mine")]
    {
        let result = client.call_tool(name, json!({})).unwrap();
        assert_eq!((result.is_error, &*result.text()), (true, text));
    }
    assert_eq!(client.call_tool("rpc", json!({})).unwrap_err().rpc().unwrap().code(), 7);
}

#[test]
fn a_mistake_in_setting_up_is_an_error_and_adds_nothing() {
    let service = service();
    let errors = [
        service.tool("scalar", "", |text: String| text),
        service.tool_with(Tool::new("list", json!({"type": "array"})), || ()),
        service.method("tools/list", || ()),
    ];
    for (error, name) in errors.map(Result::unwrap_err).iter().zip(["scalar", "list", "tools/list"])
    {
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.message().contains(name), "{error}");
    }
    assert!(connect(&service).list_tools().unwrap().tools.is_empty());
}

#[test]
fn shared_state_is_found_by_its_type() {
    let config = EndpointConfig::new(Implementation::new("test", "1.0"));
    let service = Service::with(Setup::new(config).share(AtomicU32::new(5)));
    let count = |context: Context| context.shared::<AtomicU32>().map(|it| it.fetch_add(1, SeqCst));
    service.tool("count", "", count).unwrap();
    service.tool("lost", "", |context: Context| context.shared::<u8>().map(|it| *it)).unwrap();
    let client = connect(&service);
    let texts = ["count", "count", "lost"]
        .map(|it| client.call_tool(it, json!({})).unwrap().text().into_owned());
    assert_eq!(texts, ["5", "6", "the server was set up with no shared u8"]);
}
