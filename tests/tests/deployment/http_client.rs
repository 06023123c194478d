//! An HTTP client of the host's that is a server too, and does what a call's message says.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{
    ErrorKind, HandlerError, HttpClient, HttpRequest, HttpResponse, Request, Server, json,
};
use mcp_sansio_tests::{Adapter, each_adapter, eventually, on_async_std};
use tokio::runtime::{Builder, Handle, Id};

use crate::computed_headers::message;
use crate::mock::answer;
use crate::{assert_echoes, echo};

#[derive(Clone, Default)]
struct Scripted(Arc<Seen>);

#[derive(Default)]
struct Seen {
    /// Each call's message, and the runtime that it was sent on.
    calls: Mutex<Vec<(String, Option<Id>)>>,
    /// Each exchange under way holds a clone.
    running: Arc<()>,
}

impl Scripted {
    fn server(&self) -> Server {
        Server::url("http://localhost/mcp").http_client(self.clone())
    }

    fn messages(&self) -> Vec<String> {
        self.0.calls.lock().unwrap().iter().map(|(message, _)| message.clone()).collect()
    }

    fn running(&self) -> usize {
        Arc::strong_count(&self.0.running) - 1
    }
}

impl HttpClient for Scripted {
    async fn send(
        &self,
        request: HttpRequest,
        response: &mut HttpResponse,
    ) -> Result<(), HandlerError> {
        let (message, _running) = (message(&request), self.0.running.clone());
        if !message.is_empty() {
            let runtime = Handle::try_current().ok().map(|it| it.id());
            self.0.calls.lock().unwrap().push((message.clone(), runtime));
        }
        match &*message {
            "refused" => return Err(response.not_sent("no route")),
            "reset" => return Err("reset by peer".into()),
            "nothing" => return Ok(()),
            "panic" => panic!("as the test asks"),
            "hang" => std::future::pending().await,
            _ => {}
        }
        let kind = if message == "flood" { "text/event-stream" } else { "application/json" };
        response.head(200, [("Content-Type", kind)]).await;
        if message == "late" {
            return Err(response.not_sent("too late to say"));
        }
        if message == "flood" {
            loop {
                response.data(": padding\n").await;
            }
        }
        for piece in answer(request.body()).as_bytes().chunks(7) {
            response.data(piece.to_vec()).await;
        }
        Ok(())
    }
}

fn call(message: &str) -> Request<mcp_sansio_client::model::CallToolResult> {
    Request::call_tool("echo", json!({"message": message}))
}

#[test]
fn a_call_is_not_run_only_if_the_client_vouches_for_it_in_time() {
    each_adapter(|adapter| {
        let http = Scripted::default();
        let client = adapter.client(http.server());
        for (message, delivery, cause) in [
            ("refused", NotRun, "no route"),
            ("reset", MayHaveRun, "reset by peer"),
            ("nothing", MayHaveRun, "gave no response"),
            ("panic", MayHaveRun, "the HTTP client panicked"),
            ("late", MayHaveRun, "too late to say"),
        ] {
            let error = echo(&client, message).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(error.delivery(), delivery, "{error}");
            assert_echoes(&client);
            let sent = http.messages().iter().filter(|it| *it == message).count();
            assert!(sent == 1 || delivery == NotRun, "{message} was sent {sent} times");
        }
    });
}

#[test]
fn a_cancelled_call_s_future_is_dropped() {
    let check = |builder: &dyn Fn(Server) -> mcp_sansio_client::Builder<_>| {
        for message in ["hang", "flood"] {
            let http = Scripted::default();
            let client = builder(http.server()).build().unwrap();
            let waiting = client.start(call(message));
            eventually("it is sent", || http.messages() == [message]);
            waiting.canceller().cancel();
            eventually("it is dropped", || http.running() == 0);
            assert_echoes(&client);
        }
    };
    each_adapter(|adapter| check(&|server| adapter.builder(server)));
    check(&|server| on_async_std::builder(server).blocking());
}

#[test]
fn it_runs_on_the_caller_s_runtime_and_deadlines_hold_when_that_stalls() {
    let (http, runtime) = (Scripted::default(), Builder::new_current_thread().enable_all().build());
    let runtime = runtime.unwrap();
    let client = mcp_sansio_tokio::builder(http.server()).build().unwrap();
    runtime.block_on(async { client.send(call("first")).await }).unwrap();
    assert_eq!(*http.0.calls.lock().unwrap(), [("first".into(), Some(runtime.handle().id()))]);

    let stalled = {
        let _inside = runtime.enter();
        client.send(call("stalled").total_timeout(Duration::from_millis(300)))
    };
    assert_eq!(smol::block_on(stalled).unwrap_err().kind(), ErrorKind::Timeout);
    // A call that has ended is not sent when the runtime goes on.
    assert_echoes(&client.blocking());
    runtime.block_on(async { client.send(call("last")).await }).unwrap();
    assert_eq!(http.messages(), ["first", "hello", "last"]);
}

#[test]
fn a_request_moves_on_from_a_runtime_that_has_ended() {
    let (http, runtime) = (Scripted::default(), Builder::new_current_thread().build().unwrap());
    let (client, handle) = (Adapter::Tokio.client(http.server()), runtime.handle().clone());
    drop(runtime);
    let orphan = {
        let _inside = handle.enter();
        client.asynchronous().send(call("orphan"))
    };
    assert_eq!(smol::block_on(orphan).unwrap().text(), "orphan");
}
