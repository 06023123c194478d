//! Examples that are whole messages, put through a real session.
//!
//! Ids and progress tokens are the session's own, so each check swaps the example's for them.

use std::fmt::Debug;

use mcp_sansio::model::*;
use mcp_sansio::{CallId, Change, Config, Event, Interest, Json, Offer, QuestionKind};
use mcp_sansio::{Request, Version};
use serde::Serialize;
use serde_json::{Value, json};

use crate::examples::rewritten;
use crate::peer::Peer;

const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";

fn config() -> Config {
    Config::streams().client_info(Implementation::new("ExampleClient", "1.0.0"))
}

fn connected() -> Peer {
    let offers = [Offer::FormElicitation, Offer::Sampling, Offer::Roots];
    Peer::connected(Version::V2026_07_28, offers.into_iter().fold(config(), Config::offer))
}

/// The typed call for the example's values sends the example.
pub(crate) fn request(example: &Value) {
    let (method, params) = (example["method"].as_str().unwrap(), &example["params"]);
    let text = |key: &str| params[key].as_str().unwrap();
    let cursor = params["cursor"].as_str();
    let mut peer = Peer::connected(Version::V2026_07_28, config());
    match method {
        "tools/call" => peer.request(Request::call_tool(text("name"), &params["arguments"])),
        "prompts/get" => peer.request(Request::get_prompt(text("name"), &params["arguments"])),
        "resources/read" => peer.request(Request::read_resource(text("uri"))),
        "tools/list" => peer.request(Request::list_tools().page(cursor)),
        "prompts/list" => peer.request(Request::list_prompts().page(cursor)),
        "resources/list" => peer.request(Request::list_resources().page(cursor)),
        "resources/templates/list" => peer.request(Request::list_resource_templates().page(cursor)),
        "server/discover" => peer.request(Request::ping()),
        "subscriptions/listen" => peer.session.subscribe(peer.now, interest(params)),
        "completion/complete" => {
            let mut request: CompleteRequest = serde_json::from_value(params.clone()).unwrap();
            request.meta.clear();
            peer.request(Request::complete(request))
        }
        _ => panic!("no typed call sends {method}"),
    };
    assert_eq!(comparable(&peer.expect(method)["params"]), comparable(params));
}

/// Leaves out what the session adds of its own accord: its token, and its support for tasks.
fn comparable(params: &Value) -> Value {
    let mut params = params.clone();
    let meta = params["_meta"].as_object_mut().unwrap();
    meta.remove("progressToken");
    let capabilities = &mut meta["io.modelcontextprotocol/clientCapabilities"];
    capabilities.as_object_mut().unwrap().remove("extensions");
    params
}

fn interest(params: &Value) -> Interest {
    let filter = params["notifications"].as_object().unwrap();
    filter.iter().fold(Interest::new(), |interest, (key, value)| match key.as_str() {
        "toolsListChanged" => interest.tools(),
        "promptsListChanged" => interest.prompts(),
        "resourcesListChanged" => interest.resources(),
        _ => {
            let uris = value.as_array().unwrap().iter().map(|uri| uri.as_str().unwrap());
            uris.fold(interest, Interest::resource)
        }
    })
}

pub(crate) fn response<T: FromResult + Serialize + Debug>(request: Request<T>, example: &Value) {
    let mut peer = connected();
    let method = request.method().to_owned();
    let call = peer.request(request);
    peer.serve(&method, example["result"].clone());
    assert_eq!(rewritten::<T>(&peer.outcome(call).unwrap()), example["result"]);
}

/// Connecting gives the result, plus the two members that earlier revisions have.
pub(crate) fn discovery(result: &Value) {
    let mut peer = Peer::new(Version::V2026_07_28, config());
    let call = peer.session.connect(peer.now);
    peer.serve("server/discover", result.clone());
    let mut expected = result.clone();
    expected["protocolVersion"] = "2026-07-28".into();
    expected["serverInfo"] = result["_meta"]["io.modelcontextprotocol/serverInfo"].clone();
    assert_eq!(rewritten::<ServerInfo>(&peer.outcome(call).unwrap()), expected);
}

pub(crate) fn error(example: &Value) {
    let mut peer = connected();
    let call = peer.request(Request::get_prompt("p", ()));
    // Some errors make the session try again, and it meets the same one.
    let error = loop {
        if let Some(outcome) = peer.try_outcome(call) {
            break outcome.unwrap_err();
        }
        peer.wait();
        let request = peer.next().unwrap();
        peer.say(json!({"id": request["id"], "error": example}));
    };
    let rpc = error.rpc().unwrap();
    let mut written = json!({"code": rpc.code(), "message": rpc.message()});
    if let Some(data) = rpc.data() {
        written["data"] = data.decode().unwrap();
    }
    assert_eq!(written, *example);
}

/// Each request becomes a question with its parameters, and the state is echoed.
pub(crate) fn input_round(result: &Value) {
    let mut peer = connected();
    peer.request(Request::call_tool("t", ()));
    peer.serve("tools/call", result.clone());

    let requests = result["inputRequests"].as_object().into_iter().flat_map(|map| map.values());
    let mut unasked: Vec<_> =
        requests.map(|request| request.get("params").cloned().unwrap_or(json!({}))).collect();
    while let Some(question) = peer.question() {
        let asked = match question.kind() {
            QuestionKind::Elicitation => rewritten::<ElicitRequest>(question.params()),
            QuestionKind::Sampling => rewritten::<CreateMessageRequest>(question.params()),
            _ => question.params().decode().unwrap(),
        };
        unasked.remove(unasked.iter().position(|params| *params == asked).unwrap());
        peer.answer(&question, &json!({}));
    }
    assert_eq!(unasked, [json!(null); 0]);
    peer.wait();
    assert_eq!(peer.expect("tools/call")["params"]["requestState"], result["requestState"]);
}

/// The example has one answer to an elicitation and one to a sampling.
pub(crate) fn input_responses(example: &Value) {
    let answer_with =
        |key| example.as_object().unwrap().iter().find(|(_, it)| it.get(key).is_some());
    let (elicited, sampled) = (answer_with("action").unwrap(), answer_with("model").unwrap());
    let mut peer = connected();
    peer.request(Request::call_tool("t", ()));
    let requests = json!({
        elicited.0: {"method": "elicitation/create", "params": {"message": "", "requestedSchema": {}}},
        sampled.0: {"method": "sampling/createMessage", "params": {"messages": [], "maxTokens": 1}},
    });
    peer.serve("tools/call", json!({"resultType": "input_required", "inputRequests": requests}));
    while let Some(question) = peer.question() {
        let answer = match question.kind() {
            QuestionKind::Elicitation => rewritten::<ElicitResult>(&raw(elicited.1)),
            _ => rewritten::<CreateMessageResult>(&raw(sampled.1)),
        };
        peer.answer(&question, &answer);
    }
    assert_eq!(peer.expect("tools/call")["params"]["inputResponses"], *example);
}

fn raw(value: &Value) -> Json {
    Json::encode(value).unwrap()
}

/// The session words its own reason, so only the shape can be equal.
pub(crate) fn cancellation(params: &Value) {
    let mut peer = connected();
    let call = peer.request(Request::call_tool("t", ()));
    let request = peer.expect("tools/call");
    peer.session.cancel(peer.now, call);
    let sent = peer.expect("notifications/cancelled")["params"].take();
    assert_eq!(sent["requestId"], request["id"]);
    for key in params.as_object().unwrap().keys() {
        assert!(sent.get(key).is_some(), "{sent} lacks {key}");
    }
}

/// A peer with a subscription that the server has yet to acknowledge, and that request's id.
fn listening(interest: Interest) -> (Peer, CallId, Value) {
    let mut peer = connected();
    let subscription = peer.session.subscribe(peer.now, interest);
    let id = peer.expect("subscriptions/listen")["id"].take();
    (peer, subscription, id)
}

fn subscribed() -> (Peer, CallId, Value) {
    let uri = "file:///project/src/main.rs";
    let all = Interest::new().tools().prompts().resources().resource(uri);
    let (mut peer, subscription, id) = listening(all);
    let filter = peer.log.last().unwrap()["params"]["notifications"].clone();
    let params = json!({"_meta": {SUBSCRIPTION_ID: id}, "notifications": filter});
    peer.say(json!({"method": "notifications/subscriptions/acknowledged", "params": params}));
    peer.outcome(subscription).unwrap();
    (peer, subscription, id)
}

fn next_change(peer: &mut Peer) -> Option<Change> {
    peer.event(|event| match event {
        Event::Changed(_, change) => Some(change.clone()),
        _ => None,
    })
}

pub(crate) fn notification(example: &Value) {
    let (mut peer, _, id) = subscribed();
    peer.request(Request::call_tool("t", ()));
    let token = peer.expect("tools/call")["params"]["_meta"]["progressToken"].take();

    let mut example = example.clone();
    let params = &mut example["params"];
    if let Some(theirs) = params.get_mut("progressToken") {
        *theirs = token;
    }
    if let Some(meta) = params.get_mut("_meta") {
        meta[SUBSCRIPTION_ID] = id;
    }
    peer.say(example.clone());

    let heard = peer.event(|event| match event {
        Event::Notification(it) if it.method() == example["method"] => Some(it.clone()),
        _ => None,
    });
    let heard = heard.unwrap();
    let written = match (heard.progress(), heard.log_message(), heard.change()) {
        (Some(progress), None, None) => json!(progress),
        (None, Some(message), None) => json!(message),
        (None, None, Some(change)) => {
            assert_eq!(next_change(&mut peer), Some(change));
            heard.params().decode().unwrap()
        }
        readings => panic!("{readings:?}"),
    };
    assert_eq!(written, example["params"]);
}

pub(crate) fn acknowledgement(example: &Value) {
    let (mut peer, subscription, id) = listening(interest(&example["params"]));
    assert_eq!(peer.try_outcome(subscription), None);
    let mut example = example.clone();
    example["params"]["_meta"][SUBSCRIPTION_ID] = id;
    peer.say(example);
    peer.outcome(subscription).unwrap();
}

/// The session takes the result as the end of that stream, and listens again.
pub(crate) fn end_of_listening(result: &Value) {
    let (mut peer, _, id) = subscribed();
    let mut result = result.clone();
    result["_meta"][SUBSCRIPTION_ID] = id.clone();
    peer.say(json!({"id": id, "result": result}));
    peer.wait();
    assert_ne!(peer.expect("subscriptions/listen")["id"], id);
}
