//! One server process, used from every kind of caller.

use std::sync::mpsc;
use std::thread;

use mcp_sansio_client::Client;
use mcp_sansio_tests::each_adapter;
use tokio::runtime::{Builder, Runtime};

use crate::{PATIENCE, stdio_server};

#[derive(Clone, Copy, Debug)]
enum Caller {
    TokioCurrentThread,
    TokioMultiThread,
    Smol,
    AsyncStd,
    Thread,
}

use Caller::*;

const CALLERS: [Caller; 5] = [TokioCurrentThread, TokioMultiThread, Smol, AsyncStd, Thread];

fn current_thread() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

fn multi_thread() -> Runtime {
    Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

impl Caller {
    /// Runs `task` as a spawned task of this kind of runtime.
    fn run(self, task: impl Future<Output = String> + Send + 'static) -> String {
        let on_tokio = |runtime: Runtime, task| runtime.block_on(runtime.spawn(task)).unwrap();
        match self {
            TokioCurrentThread => on_tokio(current_thread(), task),
            TokioMultiThread => on_tokio(multi_thread(), task),
            Smol => smol::block_on(smol::spawn(task)),
            AsyncStd => async_std::task::block_on(async_std::task::spawn(task)),
            Thread => smol::future::block_on(task),
        }
    }

    fn pid(self, client: &Client) -> String {
        match self {
            Thread => blocking_pid(client),
            _ => self.run(pid(client.clone())),
        }
    }
}

async fn pid(client: Client) -> String {
    client.call_tool("pid", ()).await.unwrap().text().into_owned()
}

fn blocking_pid(client: &Client) -> String {
    client.blocking().call_tool("pid", ()).unwrap().text().into_owned()
}

/// Has every kind of caller use the client, in turn and then at once.
fn assert_all_reach(client: &Client, first: &str) {
    for caller in CALLERS {
        assert_eq!(caller.pid(client), first, "{caller:?}");
    }
    thread::scope(|scope| {
        for caller in CALLERS {
            scope.spawn(move || (0..10).for_each(|_| assert_eq!(caller.pid(client), first)));
        }
    });
}

#[test]
fn tied_to_a_loop() {
    each_adapter(|adapter| {
        for first_runtime in [current_thread(), multi_thread()] {
            let (client, first) = first_runtime.block_on(async {
                let client = adapter.client(stdio_server()).asynchronous();
                (client.clone(), pid(client).await)
            });

            eprintln!("the first runtime is busy");
            thread::scope(|scope| {
                let (_until_done, done) = mpsc::channel::<()>();
                let (began, has_begun) = mpsc::channel();
                let (first_runtime, client) = (&first_runtime, &client);
                scope.spawn(move || {
                    first_runtime.block_on(async {
                        let unpolled = client.ping();
                        began.send(()).unwrap();
                        done.recv().unwrap_err();
                        unpolled.await.unwrap();
                    });
                });
                has_begun.recv_timeout(PATIENCE).unwrap();
                assert_all_reach(client, &first);
            });

            eprintln!("the first runtime is idle");
            assert_all_reach(&client, &first);

            eprintln!("the first runtime is dropped");
            drop(first_runtime);
            assert_all_reach(&client, &first);
        }
    });
}

#[test]
fn any_caller_can_be_the_first() {
    each_adapter(|adapter| {
        for first in CALLERS {
            let client = adapter.client(stdio_server()).asynchronous();
            let launched = first.pid(&client);
            assert!(CALLERS.iter().all(|caller| caller.pid(&client) == launched), "{first:?}");
        }
    });
}

#[test]
fn blocking_calls_work_inside_every_runtime() {
    each_adapter(|adapter| {
        for caller in CALLERS {
            let echoed = caller.run(async move {
                let client = adapter.client(stdio_server());
                let echoed = crate::text(&client, "echo", serde_json::json!({"message": "inside"}));
                client.close();
                echoed
            });
            assert_eq!(echoed, "inside", "{caller:?}");
        }
    });
}

#[test]
fn a_call_can_move_between_runtimes_while_it_is_pending() {
    each_adapter(|adapter| {
        let client = adapter.client(stdio_server());
        let mut call = crate::hanging_call(&client);
        assert!(current_thread().block_on(smol::future::poll_once(&mut call)).is_none());
        let canceller = call.canceller();
        let (polled, has_polled) = mpsc::channel();
        let task = smol::spawn(async move {
            polled.send(smol::future::poll_once(&mut call).await.is_none()).unwrap();
            call.await
        });
        assert_eq!(has_polled.recv_timeout(PATIENCE), Ok(true));
        canceller.cancel();
        assert_eq!(
            smol::block_on(task).unwrap_err().kind(),
            mcp_sansio_client::ErrorKind::Cancelled
        );
    });
}
