//! Prompts, resources, methods and the fallback, and entries that come and go.

use std::sync::mpsc::channel;

use mcp_sansio_client::{Change, Interest, Request};
use mcp_sansio_server::model::{
    CompleteRequest, Implementation, Prompt, Resource, ResourceTemplate,
};
use mcp_sansio_server::{
    Context, EndpointConfig, Halt, Outcome, Service, Setup, Structured, Value, json,
};
use serde::Deserialize;

use crate::stage::{OnDrop, PATIENCE, connect, everywhere, next, service};

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[test]
fn prompts_resources_templates_and_completion_are_served() {
    let make = || {
        let service = service();
        let prompt = Prompt::new("greet").required("name", "Whom to greet");
        service.prompt(prompt, |Named { name }| format!("Greet {name}")).unwrap();
        let logo = Resource::new("app://logo", "logo").with_mime_type("image/png");
        service.resource(logo, || vec![0_u8, 255]).unwrap();
        let notes = ResourceTemplate::new("notes://{name}", "notes");
        service.template(notes, async |Named { name }| (name != "none").then_some(name)).unwrap();
        service.completion(|it: CompleteRequest| vec![it.argument.value + "nn"]).unwrap();
        service
    };
    everywhere(make, |_, builder| {
        let client = builder.build().unwrap();
        let prompt = client.get_prompt("greet", json!({"name": "Ann"})).unwrap();
        assert_eq!(prompt.messages[0].content.as_text(), Some("Greet Ann"));
        let logo = client.read_resource("app://logo").unwrap().contents.remove(0);
        assert_eq!((&*logo.uri, logo.mime_type.as_deref()), ("app://logo", Some("image/png")));
        assert_eq!(*logo.bytes().unwrap(), [0, 255]);
        let note = client.read_resource("notes://a%20b").unwrap().contents.remove(0);
        assert_eq!((&*note.uri, note.text.as_deref()), ("notes://a%20b", Some("a b")));
        let missing = client.read_resource("notes://none").unwrap_err();
        assert!(missing.to_string().contains("no resource"), "{missing}");
        let completed = client.complete(CompleteRequest::prompt("greet", "name", "A")).unwrap();
        assert_eq!(completed.completion.values, ["Ann"]);
    });
}

#[test]
fn a_resource_gives_data_as_json_text() {
    let service = service();
    service.resource(Resource::new("app://typed", "typed"), || Structured([1, 2])).unwrap();
    service.resource(Resource::new("app://value", "value"), || json!([1, 2])).unwrap();
    let client = connect(&service);
    for uri in ["app://typed", "app://value"] {
        assert_eq!(client.read_resource(uri).unwrap().contents[0].text.as_deref(), Some("[1,2]"));
    }
}

#[test]
fn listeners_hear_of_tools_that_come_and_go() {
    everywhere(service, |service, builder| {
        let client = builder.configure(|it| it.listen_early(true)).build().unwrap();
        let mut changes = client.subscribe(Interest::new().tools()).unwrap();
        let entry = service.tool("late", "", || "first").unwrap();
        assert_eq!(changes.next_timeout(PATIENCE), Some(Change::Tools));
        assert_eq!(service.tool("late", "", || "second").unwrap(), entry);
        assert_eq!(changes.next_timeout(PATIENCE), Some(Change::Tools));
        assert_eq!(client.call_tool("late", json!({})).unwrap().text(), "second");
        assert_eq!([service.remove(entry), service.remove(entry)], [true, false]);
        assert_eq!(changes.next_timeout(PATIENCE), Some(Change::Tools));
        assert_eq!(client.call_tool("late", json!({})).unwrap_err().rpc().unwrap().code(), -32602);
    });
}

#[test]
fn a_handler_and_its_drop_can_use_the_service() {
    let service = service();
    let (first, second) = (service.clone(), service.clone());
    let guard = OnDrop(move || _ = first.tool("from-drop", "", || ()));
    let entry = service.tool("guarded", "", move || _ = &guard).unwrap();
    service.tool("remove", "", async move || second.remove(entry)).unwrap();
    let client = connect(&service);
    assert_eq!(client.call_tool("remove", json!({})).unwrap().text(), "true");
    let names: Vec<_> = client.list_tools().unwrap().tools.into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["remove", "from-drop"]);
}

#[test]
fn methods_of_the_users_own_take_requests_and_notifications() {
    let (sender, heard) = channel();
    let config = EndpointConfig::new(Implementation::new("test", "1.0"));
    let service =
        Service::with(Setup::new(config).on_diagnostic(move |it| _ = sender.send(it.to_owned())));
    service.method("acme/greet", |Named { name }| json!({"hello": name})).unwrap();
    service.method("acme/poke", |Named { name }| Err::<(), _>(name)).unwrap();
    let client = connect(&service);
    let greeting = client.send(Request::new("acme/greet", json!({"name": "Ann"}))).unwrap();
    assert_eq!(greeting.decode::<Value>().unwrap()["hello"], "Ann");
    let misfit = client.send(Request::new("acme/greet", json!({}))).unwrap_err();
    assert_eq!(misfit.rpc().unwrap().code(), -32602);
    client.send(Request::notification("acme/poke", json!({"name": "ouch"}))).unwrap();
    assert_eq!(next(&heard), "the handler of a notification failed: ouch");
}

#[test]
fn a_fallback_takes_what_nothing_else_does() {
    let fallback = async |context: Context| match context.method() {
        "tools/list" => Ok(json!({"tools": [{"name": "far", "inputSchema": {"type": "object"}}]})),
        "tools/call" => Ok(json!({"content": [{"type": "text", "text": context.name()}]})),
        _ => Err(Halt(Outcome::NotFound)),
    };
    let make = || {
        let config = EndpointConfig::new(Implementation::new("gateway", "1.0"));
        let service = Service::with(Setup::new(config).fallback(fallback));
        service.tool("near", "", || "mine").unwrap();
        service
    };
    everywhere(make, |_, builder| {
        let client = builder.build().unwrap();
        let names: Vec<_> =
            client.list_tools().unwrap().tools.into_iter().map(|it| it.name).collect();
        assert_eq!(names, ["near", "far"]);
        assert_eq!(client.call_tool("near", json!({})).unwrap().text(), "mine");
        assert_eq!(client.call_tool("far", json!({})).unwrap().text(), "far");
        let unknown = client.send(Request::new("acme/what", json!({}))).unwrap_err();
        assert_eq!(unknown.rpc().unwrap().code(), -32601);
    });
}
