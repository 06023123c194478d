//! Handlers while they run: progress, logs, cancellation and the pool.

use std::future::pending;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier, RwLock};
use std::thread;
use std::time::Duration;

use mcp_sansio_client::Request;
use mcp_sansio_server::model::Progress;
use mcp_sansio_server::{Context, Value, json};
use mcp_sansio_tests::eventually;

use crate::stage::{OnDrop, PATIENCE, connect, everywhere, next, service};

#[test]
fn progress_reaches_the_caller_and_a_cancellation_the_handler() {
    everywhere(service, |service, builder| {
        let (sender, stopped) = channel();
        let on_stop = sender.clone();
        let plain = move |context: Context| {
            context.progress(Progress::new(1.0).of(2.0).with_message("half"));
            let slept = context.blocking_sleep(Duration::MAX);
            on_stop.send(slept.is_err() && context.is_cancelled()).unwrap();
        };
        let waits = async move |context: Context| {
            let _guard = OnDrop(|| sender.send(context.is_cancelled()).unwrap());
            context.progress(Progress::new(1.0).of(2.0).with_message("half"));
            pending::<()>().await;
        };
        service.tool("plain", "", plain).unwrap();
        service.tool("async", "", waits).unwrap();
        let client = builder.build().unwrap();
        for name in ["plain", "async"] {
            let (sender, reports) = channel();
            let call = client
                .start(Request::call_tool(name, json!({})))
                .on_progress(move |it| _ = sender.send(it));
            let (canceller, waiting) = (call.canceller(), thread::spawn(|| call.wait()));
            let report = next(&reports);
            assert_eq!((report.total, report.message.as_deref()), (Some(2.0), Some("half")));
            canceller.cancel();
            assert!(next(&stopped));
            waiting.join().unwrap().unwrap_err();
        }
    });
}

#[test]
fn logs_wait_for_a_slow_reader_and_none_is_lost() {
    const LOGS: usize = 400;
    let (service, sent) = (service(), Arc::new(AtomicUsize::new(0)));
    let count = sent.clone();
    let chatter = move |context: Context| {
        for _ in 0..LOGS {
            context.blocking_log("x".repeat(64 << 10));
            count.fetch_add(1, SeqCst);
        }
    };
    service.tool("chatter", "", chatter).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let (accepted, it) = (listener.accept().unwrap().0, service.clone());
    let serving = thread::spawn(move || {
        mcp_sansio_blocking::server::serve_streams(&it, accepted.try_clone()?, accepted)
    });
    for (id, method, params) in [
        (1, "initialize", json!({"protocolVersion": "2025-11-25"})),
        (2, "logging/setLevel", json!({"level": "info"})),
        (3, "tools/call", json!({"name": "chatter"})),
    ] {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        socket.write_all(format!("{request}\n").as_bytes()).unwrap();
    }
    eventually("the endpoint's room is used up", || sent.load(SeqCst) >= 32);

    let mut messages = BufReader::new(socket)
        .lines()
        .map(|it| serde_json::from_str::<Value>(&it.unwrap()).unwrap());
    let before = messages.by_ref().take_while(|it| it["id"] != 3);
    assert_eq!(before.filter(|it| it["params"]["level"] == "info").count(), LOGS);
    service.shutdown();
    assert_eq!(messages.next(), None);
    serving.join().unwrap().unwrap();
}

#[test]
fn fifty_plain_handlers_block_at_once_beside_a_quick_one() {
    let (service, barrier) = (service(), Arc::new(Barrier::new(51)));
    let shared = barrier.clone();
    service.tool("block", "", move || _ = shared.wait()).unwrap();
    service.tool("quick", "", || "quick").unwrap();
    let client = connect(&service);
    let calls: Vec<_> =
        (0..50).map(|_| client.start(Request::call_tool("block", json!({})))).collect();
    assert_eq!(client.call_tool("quick", json!({})).unwrap().text(), "quick");
    barrier.wait();
    calls.into_iter().for_each(|call| assert!(!call.wait().unwrap().is_error));
}

#[test]
fn one_clients_flood_leaves_threads_for_another() {
    let (service, gate, entered) =
        (service(), Arc::new(RwLock::new(())), Arc::new(AtomicUsize::new(0)));
    let (shut, shared) = (gate.write().unwrap(), (gate.clone(), entered.clone()));
    let work = move |arguments: Value| {
        if arguments["blocks"] == true {
            shared.1.fetch_add(1, SeqCst);
            drop(shared.0.read());
        }
    };
    service.tool("work", "", work).unwrap();
    let (flooder, other) = (connect(&service), connect(&service));
    let flood = || flooder.start(Request::call_tool("work", json!({"blocks": true})));
    let calls: Vec<_> = (0..600).map(|_| flood()).collect();
    // Its answer shows that all of the flood has been read.
    flooder.ping().unwrap();
    eventually("the flood has its share", || entered.load(SeqCst) >= 256);
    assert!(!other.call_tool("work", json!({})).unwrap().is_error);
    assert_eq!(entered.load(SeqCst), 256);
    drop(shut);
    calls.into_iter().for_each(|call| assert!(!call.wait().unwrap().is_error));
}
