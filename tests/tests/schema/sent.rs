//! All that a session sends is valid by the schema of the revision in use.

use std::collections::BTreeSet;

use mcp_sansio::model::*;
use mcp_sansio::{Config, Interest, Offer, QuestionKind, Request, RpcError, Version};
use serde_json::{Value, json};

use crate::peer::Peer;
use crate::{read_json, schema_folder};

macro_rules! in_each_revision {
    ($($name:ident: $version:ident,)*) => {$(
        #[test]
        #[ignore = "needs ../shared"]
        fn $name() {
            converse(Version::$version);
        }
    )*};
}

in_each_revision! {
    in_2024_11_05: V2024_11_05,
    in_2025_03_26: V2025_03_26,
    in_2025_06_18: V2025_06_18,
    in_2025_11_25: V2025_11_25,
    in_2026_07_28: V2026_07_28,
}

struct Schema {
    document: Value,
    section: &'static str,
}

impl Schema {
    fn of(version: Version) -> Self {
        let document = read_json(&schema_folder(version).join("schema.json"));
        let section = if document.get("$defs").is_some() { "$defs" } else { "definitions" };
        Self { document, section }
    }

    /// The name of the client's message with each method.
    fn client_messages(&self) -> impl Iterator<Item = (&str, &str)> {
        let definitions = &self.document[self.section];
        ["ClientRequest", "ClientNotification"].into_iter().flat_map(move |union| {
            let names: Vec<&str> = match definitions[union]["anyOf"].as_array() {
                Some(all) => {
                    all.iter().filter_map(|it| it["$ref"].as_str()?.rsplit('/').next()).collect()
                }
                None => vec![union],
            };
            let method = |name| definitions[name]["properties"]["method"]["const"].as_str();
            names.into_iter().map(move |name| (method(name).unwrap(), name))
        })
    }

    #[track_caller]
    fn check(&self, name: &str, value: &Value) {
        let mut schema = self.document.clone();
        schema["$ref"] = format!("#/{}/{name}", self.section).into();
        if let Err(error) = jsonschema::validate(&schema, value) {
            panic!("not a valid {name}: {error} at {}\n{value}", error.instance_path());
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
#[should_panic = "not a valid CallToolRequest"]
fn the_schema_refuses_a_wrong_message() {
    let message = json!({"method": "tools/call", "params": {"name": 1}});
    Schema::of(Version::V2024_11_05).check("CallToolRequest", &message);
}

fn converse(version: Version) {
    let mut info = Implementation::new("host", "1");
    info.icons.push(Icon::new("https://example.com/icon.png"));
    let offers =
        [Offer::FormElicitation, Offer::UrlElicitation, Offer::SamplingWithTools, Offer::Roots];
    let config = Config::streams().client_info(info).extension("com.example/x", json!({}));
    let mut peer = Peer::connected(version, offers.into_iter().fold(config, Config::offer));
    let schema = Schema::of(version);

    make_every_call(&mut peer);
    subscribe_and_cancel(&mut peer);
    if peer.is_modern() {
        answer_an_input_round(&mut peer, &schema);
    } else {
        answer_requests(&mut peer, &schema);
    }
    if version >= Version::V2025_11_25 {
        use_tasks(&mut peer);
    }

    let mut unsent: BTreeSet<_> = schema.client_messages().map(|(method, _)| method).collect();
    for message in &peer.log {
        schema.check("JSONRPCMessage", message);
        let Some(method) = message["method"].as_str() else { continue };
        unsent.remove(method);
        match schema.client_messages().find(|(known, _)| *known == method) {
            Some((_, name)) => schema.check(name, message),
            // Tasks became an extension, which the schema doesn't cover.
            None if peer.is_modern() && method.starts_with("tasks/") => {
                schema.check("RequestParams", &message["params"]);
            }
            None => panic!("{version} has no method {method}"),
        }
    }
    // The client runs no long work for a server, so it has none to report on.
    unsent.retain(|&it| it != "notifications/progress" && it != "notifications/tasks/status");
    assert!(unsent.is_empty(), "the conversation never has {unsent:?}");
}

/// Gives `result` to every request that the session sends, until it has no more.
fn serve_all(peer: &mut Peer, result: &Value) {
    while let Some(message) = peer.next() {
        if let Some(id) = message.get("id") {
            peer.say(json!({"id": id, "result": result}));
        }
    }
}

#[track_caller]
fn succeed<T>(peer: &mut Peer, request: Request<T>, result: Value) {
    let call = peer.request(request);
    serve_all(peer, &result);
    peer.outcome(call).unwrap();
}

fn make_every_call(peer: &mut Peer) {
    let traced = Request::call_tool("t", json!({"a": [1]})).meta("traceparent", "00-01-02-01");
    let completion = CompleteRequest::prompt("p", "a", "v").given("b", "w");
    succeed(peer, Request::ping(), json!({}));
    succeed(peer, Request::set_log_level(LogLevel::Notice), json!({}));
    succeed(peer, Request::roots_changed(), json!({}));
    // The cursor brings a second page, and then ends the listing by repeating.
    succeed(peer, Request::list_tools(), json!({"tools": [], "nextCursor": "c"}));
    succeed(peer, Request::list_prompts().page(Some("c")), json!({"prompts": []}));
    succeed(peer, Request::list_resources().page(None), json!({"resources": []}));
    succeed(peer, Request::list_resource_templates(), json!({"resourceTemplates": []}));
    succeed(peer, Request::call_tool("t", ()), json!({"content": []}));
    succeed(peer, traced, json!({"content": []}));
    succeed(peer, Request::read_resource("file:///a"), json!({"contents": []}));
    succeed(peer, Request::get_prompt("p", ()), json!({"messages": []}));
    succeed(peer, Request::get_prompt("p", json!({"a": 1, "b": null})), json!({"messages": []}));
    succeed(peer, Request::complete(completion), json!({}));
    succeed(peer, Request::complete(CompleteRequest::resource("x:{a}", "a", "")), json!({}));
}

fn subscribe_and_cancel(peer: &mut Peer) {
    let interest = Interest::new().tools().prompts().resources().resource("file:///a");
    let subscription = peer.session.subscribe(peer.now, interest);
    if peer.is_modern() {
        let listen = peer.expect("subscriptions/listen");
        let params = json!({
            "_meta": {"io.modelcontextprotocol/subscriptionId": listen["id"]},
            "notifications": listen["params"]["notifications"],
        });
        peer.say(json!({"method": "notifications/subscriptions/acknowledged", "params": params}));
    }
    serve_all(peer, &json!({}));
    peer.outcome(subscription).unwrap();
    peer.session.cancel(peer.now, subscription);
    serve_all(peer, &json!({}));

    let call = peer.request(Request::call_tool("t", ()));
    peer.expect("tools/call");
    peer.session.cancel(peer.now, call);
    peer.expect("notifications/cancelled");
}

/// The questions that a server of this revision can ask, and the name of each one's answer.
fn questions(version: Version) -> Vec<(Value, &'static str)> {
    let ask = |method: &str, params| json!({"method": method, "params": params});
    let sample = json!({"messages": [], "maxTokens": 9});
    let mut all = vec![
        (ask("roots/list", json!({})), "ListRootsResult"),
        (ask("sampling/createMessage", sample), "CreateMessageResult"),
    ];
    if version >= Version::V2025_06_18 {
        let fields = json!({"name": {"type": "string"}, "age": {"type": "integer", "default": 7}});
        let form =
            json!({"message": "m", "requestedSchema": {"type": "object", "properties": fields}});
        all.push((ask("elicitation/create", form), "ElicitResult"));
    }
    if version >= Version::V2025_11_25 {
        let url = json!({"mode": "url", "message": "m", "url": "https://example.com", "elicitationId": "e"});
        let tools = json!({"messages": [], "maxTokens": 9, "tools": [Tool::new("t", json!({}))]});
        all.push((ask("elicitation/create", url), "ElicitResult"));
        all.push((ask("sampling/createMessage", tools), "CreateMessageResult"));
    }
    all
}

fn answer_questions(peer: &mut Peer) {
    while let Some(question) = peer.question() {
        let params: Value = question.params().decode().unwrap();
        let answer = match question.kind() {
            QuestionKind::Roots => json!(ListRootsResult::new([Root::new("file:///a").named("A")])),
            QuestionKind::Sampling if params.get("tools").is_some() => {
                let blocks = vec![Content::text("a"), Content::tool_use("1", "t", json!({}))];
                json!(CreateMessageResult::new("m", blocks).stopped(StopReason::ToolUse))
            }
            QuestionKind::Sampling => json!(CreateMessageResult::new("m", "a")),
            _ if params["mode"] == "url" => json!(ElicitResult::accept_url()),
            _ => json!(ElicitResult::accept(json!({"name": "Ada"}))),
        };
        peer.answer(&question, &answer);
    }
}

fn answer_requests(peer: &mut Peer, schema: &Schema) {
    let ping = (json!({"method": "ping"}), "EmptyResult");
    for (id, (mut request, answer)) in questions(peer.version).into_iter().chain([ping]).enumerate()
    {
        request["id"] = id.into();
        peer.say(request);
        answer_questions(peer);
        schema.check(answer, &peer.next().unwrap()["result"]);
    }
    peer.say(json!({"id": "unknown", "method": "kettle/boil"}));
    assert_eq!(peer.next().unwrap()["error"]["code"], -32601);

    peer.say(json!({"id": "refused", "method": "roots/list"}));
    let question = peer.question().unwrap();
    peer.session.answer(peer.now, question.id(), Err(RpcError::new(-1, "no")));
    assert_eq!(peer.next().unwrap()["error"]["code"], -1);
}

fn answer_an_input_round(peer: &mut Peer, schema: &Schema) {
    let questions = questions(peer.version);
    let requests: Value =
        questions.iter().enumerate().map(|(key, it)| (key.to_string(), it.0.clone())).collect();
    let round =
        json!({"resultType": "input_required", "inputRequests": requests, "requestState": "s"});
    let call = peer.request(Request::call_tool("t", ()));
    peer.serve("tools/call", round);
    answer_questions(peer);
    let retry = peer.serve("tools/call", json!({"content": []}));
    for (key, (_, answer)) in questions.iter().enumerate() {
        schema.check(answer, &retry["params"]["inputResponses"][key.to_string()]);
    }
    peer.outcome(call).unwrap();
}

fn use_tasks(peer: &mut Peer) {
    let working = json!({"taskId": "a", "status": "working"});
    let created = if peer.is_modern() {
        json!({"resultType": "task", "taskId": "a", "status": "working"})
    } else {
        succeed(peer, Request::list_tasks(), json!({"tasks": []}));
        let tool =
            json!({"name": "slow", "inputSchema": {}, "execution": {"taskSupport": "required"}});
        succeed(peer, Request::list_tools(), json!({"tools": [tool]}));
        json!({"task": working})
    };
    succeed(peer, Request::call_tool("slow", ()).detach(), created);
    succeed(peer, Request::get_task("a"), working);
    succeed(peer, Request::cancel_task("a"), json!({}));
    // One answer does for a poll in either form, and for the `tasks/result` of 2025-11-25.
    let done = json!({"taskId": "a", "status": "completed", "result": {"content": []}});
    succeed(peer, Request::await_task("a"), done);
}
