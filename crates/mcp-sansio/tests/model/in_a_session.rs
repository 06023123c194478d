//! What only a session shows: the bytes of a request, and replies that `serde_json` would refuse.

use std::iter::from_fn;
use std::time::Duration;

use mcp_sansio::model::*;
use mcp_sansio::{Action, Channel, Config, Delivery, Error, ErrorKind, Event, Input, Instant};
use mcp_sansio::{Json, Request, Session, Version};
use serde_json::{Value, json};

struct Client {
    session: Session,
    channel: Channel,
}

impl Client {
    fn connected() -> Self {
        let version = Version::V2025_11_25;
        let mut session = Session::new(Config::streams().versions(version..=version));
        session.connect(Instant::ZERO);
        let Some(Action::Open(channel)) = session.poll_action() else { panic!("no open") };
        session.handle_input(Instant::ZERO, Input::opened(channel));
        let mut client = Self { session, channel };
        client.answer(r#"{"protocolVersion":"2025-11-25","capabilities":{}}"#);
        client.sent();
        client.outcome().unwrap();
        client
    }

    fn with<T>(request: Request<T>) -> Self {
        let mut client = Self::connected();
        client.session.request(Instant::ZERO, request);
        client
    }

    fn sent(&mut self) -> String {
        let Some(Action::Write(_, bytes)) = self.session.poll_action() else { panic!("no write") };
        self.session.handle_input(Instant::ZERO, Input::written(self.channel));
        String::from_utf8(bytes.into()).unwrap()
    }

    fn hear(&mut self, line: String) {
        self.session.handle_input(Instant::ZERO, Input::data(self.channel, line + "\n"));
    }

    fn answer(&mut self, result: &str) {
        let id = serde_json::from_str::<Value>(&self.sent()).unwrap()["id"].take();
        self.hear(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#));
    }

    fn outcome(&mut self) -> Result<Json, Error> {
        let outcome = from_fn(|| self.session.poll_event()).find_map(|event| match event {
            Event::Completed(_, outcome) => Some(outcome),
            _ => None,
        });
        outcome.expect("no call has ended")
    }
}

#[track_caller]
fn sends<T>(request: Request<T>, part: &str) {
    let sent = Client::with(request).sent();
    assert!(sent.contains(part), "{sent}");
}

#[test]
fn a_tool_is_named_before_its_arguments() {
    sends(Request::call_tool("t", json!({"a": null})), r#""name":"t","arguments":{"a":null}"#);
    sends(Request::call_tool("t", ()), r#""name":"t","arguments":{}"#);
}

#[test]
fn the_arguments_of_a_prompt_are_strings() {
    let arguments = json!({"a": "x", "b": 2, "c": null, "d": [true]});
    sends(Request::get_prompt("p", arguments), r#""arguments":{"a":"x","b":"2","d":"[true]"}"#);
}

#[test]
fn arguments_that_are_no_object_are_not_sent() {
    for arguments in [json!("{}"), json!([{}]), json!([null]), json!(1)] {
        let tool = Request::call_tool("t", &arguments).raw();
        for request in [tool, Request::get_prompt("p", &arguments).raw()] {
            let error = Client::with(request).outcome().unwrap_err();
            assert_eq!(
                (error.kind(), error.delivery()),
                (ErrorKind::InvalidInput, Delivery::NotRun)
            );
            assert!(error.to_string().ends_with("must be a JSON object"), "{error}");
        }
    }
}

#[test]
fn a_page_keeps_what_was_set_before() {
    let limit = Duration::from_secs(3);
    let request = Request::list_tools().meta("a\"b", 1).idle_timeout(limit).page(Some("c"));
    sends(request.clone(), r#""cursor":"c""#);
    sends(request.clone(), r#""_meta":{"a\"b":1}"#);

    let mut client = Client::with(request);
    assert_eq!(client.session.poll_timeout(), Some(Instant::ZERO + limit));
    client.answer(r#"{"tools":[],"nextCursor":"d"}"#);
    let page: ListToolsResult = client.outcome().unwrap().decode().unwrap();
    assert_eq!(page.next_cursor.unwrap(), "d");
}

#[test]
fn a_block_that_is_not_json_fails_the_result() {
    for block in [r#"{"type":"text","text":"C:\x"}"#, r#"{"type":"text" "text":"a"}"#, r#""\u12""#]
    {
        let mut client = Client::with(Request::call_tool("t", ()));
        client.answer(&format!(r#"{{"content":[{block}]}}"#));
        let result = client.outcome().and_then(|it| CallToolResult::from_result(&it, &mut drop));
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidReply);
        assert!(error.to_string().ends_with("is not valid JSON"), "{error}");
    }
}

#[test]
fn news_of_a_task_in_either_form() {
    for method in ["notifications/tasks", "notifications/tasks/status"] {
        let mut client = Client::connected();
        let params = json!({"taskId": "a", "status": "failed"});
        client.hear(json!({"jsonrpc": "2.0", "method": method, "params": params}).to_string());
        let news = from_fn(|| client.session.poll_event()).find_map(|event| match event {
            Event::Notification(news) => Some(news),
            _ => None,
        });
        let news = news.unwrap();
        assert_eq!(news.task().unwrap().status, TaskStatus::Failed);
        assert_eq!((news.progress(), news.log_message(), news.change()), (None, None, None));
    }
}
