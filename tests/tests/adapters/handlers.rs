//! A server's questions, in both eras with the same handlers.

use std::sync::{Arc, Barrier, mpsc};

use mcp_sansio_client::model::{
    CallToolResult, CreateMessageResult, ElicitResult, ListRootsResult, Root,
};
use mcp_sansio_client::{Call, Client, ErrorKind, Offer, RpcError, Value, json};
use mcp_sansio_tests::server::Era;
use mcp_sansio_tests::{Adapter, each_adapter, each_setup, eventually};

use crate::{PATIENCE, assert_works, journal, received, start, stdio_server, text};

fn elicit<M>(client: &Client<M>, message: &str) -> Call<CallToolResult> {
    let form = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    let params = json!({"message": message, "requestedSchema": form});
    start(client, "ask", json!({"method": "elicitation/create", "params": params}))
}

/// The answer that the server got.
fn answer(call: Call<CallToolResult>) -> Value {
    serde_json::from_str(&call.wait().unwrap().text()).unwrap()
}

/// Why a question got no answer. A legacy server is sent that, and in the modern era the call fails.
fn refusal<M>(era: Era, client: &Client<M>, message: &str) -> String {
    let before = journal(client).len();
    let outcome = elicit(client, message).wait();
    match era {
        Era::Legacy => {
            journal(client)[before..].iter().find_map(|it| it.get("error")).unwrap().to_string()
        }
        Era::Modern => outcome.unwrap_err().to_string(),
    }
}

fn assert_answers_every_kind<M>(client: &Client<M>) {
    assert_eq!(answer(elicit(client, "Ada"))["content"], json!({"name": "Ada"}));
    let message = json!({"role": "user", "content": {"type": "text", "text": "hi"}});
    let params = json!({"messages": [message], "maxTokens": 5});
    let sample =
        start(client, "ask", json!({"method": "sampling/createMessage", "params": params}));
    assert_eq!(answer(sample)["content"]["text"], "hi");
    let roots = start(client, "ask", json!({"method": "roots/list"}));
    assert_eq!(answer(roots)["roots"], json!([{"uri": "file:///project"}]));
}

#[test]
fn blocking_handlers_answer_and_make_calls_of_their_own() {
    each_setup(|setup| {
        let client = (setup.builder())
            .on_elicitation(|request, asking| {
                let name =
                    asking.client().call_tool("echo", json!({"message": request.message}))?;
                Ok(ElicitResult::accept(json!({"name": name.text()})))
            })
            .on_sampling(|request, _| {
                Ok(CreateMessageResult::new("parrot", &*request.messages[0].content.text()))
            })
            .on_roots(|_| Ok(ListRootsResult::new([Root::new("file:///project")])));
        assert_answers_every_kind(&client.build().unwrap());
    });
}

#[test]
fn async_handlers_answer_and_make_calls_of_their_own() {
    each_setup(|setup| {
        let on_tokio = setup.adapter == Adapter::Tokio;
        let client = (setup.builder().asynchronous())
            .on_elicitation(async move |request, asking| {
                assert_eq!(tokio::runtime::Handle::try_current().is_ok(), on_tokio);
                let echo = asking.client().call_tool("echo", json!({"message": request.message}));
                Ok(ElicitResult::accept(json!({"name": echo.await?.text()})))
            })
            .on_sampling(async |request, _| {
                Ok(CreateMessageResult::new("parrot", &*request.messages[0].content.text()))
            })
            .on_roots(async |_| Ok(ListRootsResult::new([Root::new("file:///project")])));
        assert_answers_every_kind(&client.build().unwrap());
    });
}

#[test]
fn capabilities_follow_the_handlers() {
    let offered = |builder: mcp_sansio_blocking::Builder| {
        received(&builder.build().unwrap(), "initialize")[0]["params"]["capabilities"].take()
    };
    let builder = || mcp_sansio_blocking::builder(stdio_server());
    let kinds = |offered: &Value| {
        ["elicitation", "sampling", "roots"].map(|kind| offered[kind].is_object())
    };
    assert_eq!(kinds(&offered(builder())), [false; 3]);
    assert_eq!(kinds(&offered(builder().on_roots(|_| Err("none".into())))), [false, false, true]);

    let plain = || {
        let builder = builder().on_elicitation(|_, _| Ok(ElicitResult::decline()));
        builder.on_sampling(|_, _| Err("no model".into()))
    };
    let extras = |offered: &Value| {
        [&offered["elicitation"]["url"], &offered["sampling"]["tools"]].map(Value::is_object)
    };
    let least = offered(plain());
    assert_eq!((kinds(&least), extras(&least)), ([true, true, false], [false; 2]));
    let most =
        plain().configure(|c| c.offer(Offer::UrlElicitation).offer(Offer::SamplingWithTools));
    assert_eq!(extras(&offered(most)), [true; 2]);
}

#[test]
fn a_handler_that_fails_or_panics_costs_only_its_own_question() {
    each_setup(|setup| {
        let builder = setup.builder().on_elicitation(|request, _| match &*request.message {
            "panic" => panic!("a secret of the host's"),
            "fail" => Err("the window was closed".into()),
            "refuse" => Err(RpcError::new(-1, "the user said no").into()),
            _ => Ok(ElicitResult::decline()),
        });
        let client = builder.build().unwrap();
        let panicked = refusal(setup.era, &client, "panic");
        assert!(panicked.contains("panicked") && !panicked.contains("secret"), "{panicked}");
        assert!(refusal(setup.era, &client, "fail").contains("the window was closed"));
        let refused = refusal(setup.era, &client, "refuse");
        assert!(refused.contains("the user said no"), "{refused}");
        assert!(setup.era == Era::Modern || refused.contains(r#""code":-1"#), "{refused}");
        assert_eq!(answer(elicit(&client, "again"))["action"], "decline");
    });
}

#[test]
fn a_question_with_no_handler_is_refused() {
    each_setup(|setup| {
        let offers = setup.builder().configure(|config| config.offer(Offer::FormElicitation));
        for client in [setup.builder(), offers].map(|builder| builder.build().unwrap()) {
            let refused = refusal(setup.era, &client, "anyone?");
            let cause = if setup.era == Era::Legacy { "-32601" } else { "elicitation" };
            assert!(refused.to_lowercase().contains(cause), "{refused}");
            assert_works(&client);
        }
    });
}

#[test]
fn handlers_that_wait_hold_up_neither_calls_nor_each_other() {
    each_setup(|setup| {
        let barrier = Arc::new(Barrier::new(3));
        let meeting = Arc::clone(&barrier);
        let builder = setup.builder().on_elicitation(move |_, _| {
            meeting.wait();
            meeting.wait();
            Ok(ElicitResult::decline())
        });
        let client = builder.build().unwrap();
        let calls = [elicit(&client, "one"), elicit(&client, "two")];
        barrier.wait();
        assert_works(&client);
        barrier.wait();
        calls.into_iter().for_each(|call| assert_eq!(answer(call)["action"], "decline"));
    });
}

#[test]
fn a_handler_learns_that_its_question_is_withdrawn() {
    each_setup(|setup| {
        let (blocking, reports) = mpsc::channel();
        let asynchronous = blocking.clone();
        let blocking = setup.builder().on_elicitation(move |_, asking| {
            blocking.send(asking.is_withdrawn())?;
            blocking.send(asking.wait_withdrawn(PATIENCE))?;
            Ok(ElicitResult::cancel())
        });
        let asynchronous = setup.builder().asynchronous().on_elicitation(async move |_, asking| {
            asynchronous.send(asking.is_withdrawn())?;
            asking.withdrawn().await;
            asynchronous.send(asking.is_withdrawn())?;
            Ok(ElicitResult::cancel())
        });
        for builder in [blocking, asynchronous.blocking()] {
            let client = builder.build().unwrap();
            let call = elicit(&client, "still there?");
            assert_eq!(reports.recv_timeout(PATIENCE), Ok(false));
            drop(call);
            assert_eq!(reports.recv_timeout(PATIENCE), Ok(true));
            assert_works(&client);
        }
    });
}

#[test]
fn a_handler_neither_keeps_the_session_open_nor_outlives_it() {
    let ends = Adapter::ALL.map(|adapter| {
        let (lend, lent) = mpsc::channel();
        let builder = adapter.builder(stdio_server()).asynchronous();
        let builder = builder.on_elicitation(async move |_, asking| {
            let (_until_dropped, end) = mpsc::channel::<()>();
            lend.send((asking.client().blocking(), end)).map_err(|_| "the test is over")?;
            std::future::pending().await
        });
        let client = builder.build().unwrap();
        let call = elicit(&client, "for ever");
        let (lent, end) = lent.recv_timeout(PATIENCE).unwrap();
        drop((call, client));
        assert_eq!(lent.connect().unwrap_err().kind(), ErrorKind::Closed);
        end
    });
    for end in ends {
        assert_eq!(end.recv_timeout(PATIENCE), Err(mpsc::RecvTimeoutError::Disconnected));
    }
}

#[test]
fn handlers_that_ignore_withdrawal_are_not_started_without_limit() {
    each_adapter(|adapter| {
        let (began, beginnings) = mpsc::channel();
        let builder = adapter.builder(stdio_server()).on_elicitation(move |request, _| {
            if request.message == "stay" {
                let (release, released) = mpsc::channel::<()>();
                began.send(release)?;
                let _ = released.recv();
            }
            Ok(ElicitResult::decline())
        });
        let client = builder.build().unwrap();
        let strand = |_| {
            let _cancelled_on_drop = elicit(&client, "stay");
            beginnings.recv_timeout(PATIENCE).unwrap()
        };
        let stragglers: Vec<_> = (0..64).map(strand).collect();
        text(&client, "pid", json!({}));
        assert!(refusal(Era::Legacy, &client, "more").contains("still running"));
        drop(stragglers);
        eventually("questions are taken", || {
            elicit(&client, "now").wait().is_ok_and(|it| it.text() == r#"{"action":"decline"}"#)
        });
    });
}
