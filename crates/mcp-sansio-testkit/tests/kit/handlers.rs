//! One handler, on every revision and transport.

use mcp_sansio::{Change, ErrorKind, Event, Instant, Interest, Json, Request, RpcError};
use mcp_sansio_testkit::{Handler, ScriptedServer, Transport};
use serde_json::json;

use crate::{NEW, OLD, SECOND, ask, call, form, servers, session_for};

#[test]
fn tools_are_listed_and_called() {
    for server in servers() {
        let echo = Handler::new(|run| Ok(json!({"content": [], "got": run.arguments})));
        let mut server = (server.tool("echo", Handler::text("replaced")))
            .tool("echo", echo.definition(json!({"description": "Echoes"})));
        let session = &mut session_for(&server);
        let listing = ask(&mut server, session, Request::list_tools()).unwrap();
        let tool =
            json!({"name": "echo", "description": "Echoes", "inputSchema": {"type": "object"}});
        assert_eq!(listing["tools"], json!([tool]));

        let arguments = json!({"text": "two\nlines"});
        let result = ask(&mut server, session, Request::call_tool("echo", &arguments)).unwrap();
        assert_eq!(result["got"], arguments);
        assert_eq!(server.runs("echo").len(), 1);
        assert_eq!(server.received().last().unwrap()["params"]["arguments"], arguments);
    }
}

#[test]
fn the_server_speaks_the_revision_that_it_was_given() {
    for version in [OLD, NEW, mcp_sansio::Version::V2025_03_26] {
        let mut server = ScriptedServer::new(Transport::Streamable, version);
        let mut session = session_for(&server);
        let call = session.connect(server.now());
        let info: serde_json::Value = server.outcome(&mut session, call).unwrap().decode().unwrap();
        assert_eq!(info["protocolVersion"], version.as_str());
        assert_eq!(info["serverInfo"]["name"], "testkit");
    }
}

#[test]
fn other_methods_have_handlers_and_unknown_ones_are_refused() {
    for server in servers() {
        let mut server = server.method("acme/look", Handler::new(|run| Ok(run.arguments.clone())));
        let session = &mut session_for(&server);
        // These names mean something else in the protocol's own methods.
        let params = json!({"cursor": 5, "taskId": [], "name": 1});
        let result = ask(&mut server, session, Request::new("acme/look", &params)).unwrap();
        assert_eq!(result["cursor"], 5);

        let error = ask(&mut server, session, Request::new("acme/other", ())).unwrap_err();
        assert!(error.to_string().contains("Method not found: acme/other"), "{error}");
        let error = call(&mut server, session, "absent").unwrap_err();
        assert!(error.to_string().contains("Unknown tool: absent"), "{error}");
    }
}

#[test]
fn a_handlers_error_arrives_whole() {
    for is_task in [false, true] {
        for server in servers() {
            let data = Json::encode(&[1]).unwrap();
            let error = RpcError::new(7, "no \"luck\"").with_data(data);
            let sent = error.clone();
            let handler = Handler::new(move |_| Err(sent.clone()));
            let mut server = server.tool("fail", if is_task { handler.task() } else { handler });
            let session = &mut session_for(&server);
            let failure = call(&mut server, session, "fail").unwrap_err();
            assert_eq!((failure.kind(), failure.rpc()), (ErrorKind::Rpc, Some(&error)));
        }
    }
}

#[test]
fn progress_is_spread_over_the_time_that_a_call_takes() {
    for server in servers() {
        let handler = Handler::text("done").takes(SECOND * 40).progress(3);
        let mut server = server.replies_in_json().tool("slow", handler);
        let mut session = session_for(&server);
        session.request(server.now(), Request::call_tool("slow", ()));
        let mut seen = Vec::new();
        while let Some(event) = server.next_event(&mut session, SECOND * 20) {
            let second = (server.now() - Instant::ZERO).as_secs();
            match event {
                Event::Notification(news) => seen.push((second, news.progress().unwrap().progress)),
                Event::Completed(_, Ok(_)) => seen.push((second, 0.0)),
                _ => {}
            }
        }
        assert_eq!(seen, [(10, 1.0), (20, 2.0), (30, 3.0), (40, 0.0)]);
    }
}

#[test]
fn questions_are_asked_in_order_within_one_run() {
    for is_task in [false, true] {
        for server in servers() {
            let mut entered = 0;
            let handler = Handler::new(move |run| {
                entered += 1;
                let said: Vec<_> = run.answers.iter().map(|it| &it["content"]["said"]).collect();
                Ok(json!({"content": [], "said": said, "entered": entered}))
            });
            let handler = (handler.asks("elicitation/create", form("first")))
                .asks("elicitation/create", form("second"));
            let mut server = server.tool("ask", if is_task { handler.task() } else { handler });
            let session = &mut session_for(&server);
            for run in 1..=2 {
                let result = call(&mut server, session, "ask").unwrap();
                assert_eq!(result["said"], json!(["first", "second"]));
                assert_eq!(result["entered"], run);
                assert_eq!(server.runs("ask").len(), run);
            }
        }
    }
}

#[test]
fn a_task_is_polled_until_it_is_done() {
    for version in [OLD, NEW] {
        let handler = Handler::text("done").task().takes(SECOND * 4).progress(3);
        let mut server = ScriptedServer::new(Transport::Stdio, version).tool("job", handler);
        let session = &mut session_for(&server);
        assert_eq!(call(&mut server, session, "job").unwrap()["content"][0]["text"], "done");
        assert_eq!(server.received().iter().filter(|it| it["method"] == "tasks/get").count(), 4);
    }
}

#[test]
fn a_subscriber_hears_a_notification() {
    for mut server in servers() {
        let mut session = session_for(&server);
        let call = session.subscribe(server.now(), Interest::new().resource("file:///a"));
        server.outcome(&mut session, call).unwrap();
        while server.next_event(&mut session, SECOND).is_some() {}
        server.notify("notifications/resources/updated", json!({"uri": "file:///a"}));
        let changed = Event::Changed(call, Change::Resource("file:///a".into()));
        let mut events = std::iter::from_fn(|| server.next_event(&mut session, SECOND));
        assert!(events.any(|event| event == changed));
    }
}
