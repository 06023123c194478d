//! Each named fault does what its documentation says.

use mcp_sansio::Delivery::{Answered, MayHaveRun, NotRun};
use mcp_sansio::ErrorKind::{ConnectionClosed, Http, InvalidReply, Rpc, Timeout, Unreachable};
use mcp_sansio::{Instant, Request};
use mcp_sansio_testkit::{Fault, Handler, ScriptedServer, Transport};

use crate::{NEW, OLD, SECOND, ask, call, servers, session_for};

#[test]
fn a_fault_costs_the_call_that_it_strikes() {
    for (fault, kinds, runs) in [
        (Fault::hang(), &[Timeout, Unreachable][..], 0),
        (Fault::silence(), &[Timeout], 1),
        (Fault::cut(5), &[ConnectionClosed], 1),
        (Fault::stall(5), &[Timeout], 1),
        (Fault::crash(), &[ConnectionClosed], 1),
        (Fault::crash_before_running(), &[ConnectionClosed], 0),
        (Fault::error(-32603), &[Rpc], 1),
        (Fault::garbled(), &[InvalidReply], 1),
        (Fault::reply(r#"{"jsonrpc":"2.0","id":<id>,"error":{"code":1,"message":""}}"#), &[Rpc], 1),
    ] {
        for server in servers() {
            let mut server = server.tool("pay", Handler::text("paid"));
            let session = &mut session_for(&server);
            server.inject(fault.clone());
            let error = call(&mut server, session, "pay").expect_err("the fault strikes");
            assert!(kinds.contains(&error.kind()), "{fault:?}: {error}");
            assert_eq!(server.runs("pay").len(), runs, "{fault:?}");
        }
    }
}

#[test]
fn a_fault_strikes_where_and_as_often_as_it_is_told() {
    let mut server =
        ScriptedServer::new(Transport::Streamable, NEW).tool("pay", Handler::text("paid"));
    let session = &mut session_for(&server);
    server.inject(Fault::status(500).after(1).times(2));
    let failures = [(); 4].map(|()| call(&mut server, session, "pay").err().map(|it| it.kind()));
    assert_eq!(failures, [None, Some(Http), Some(Http), None]);
    assert_eq!(server.runs("pay").len(), 2);

    server.inject(Fault::error(1).on("tools/list"));
    assert!(call(&mut server, session, "pay").is_ok());
    assert_eq!(ask(&mut server, session, Request::list_tools()).unwrap_err().delivery(), Answered);
}

#[test]
fn a_server_is_out_of_reach_until_the_faults_stop() {
    let unreachable = Fault::unreachable().always();
    for fault in [Fault::on_launch, Fault::on_handshake, Fault::on_anything, |it| it] {
        let mut server =
            ScriptedServer::new(Transport::Stdio, OLD).tool("pay", Handler::text("paid"));
        let session = &mut session_for(&server);
        server.inject(fault(unreachable.clone()));
        assert_eq!(call(&mut server, session, "pay").unwrap_err().delivery(), NotRun);
        server.calm();
        call(&mut server, session, "pay").unwrap();
        assert_eq!(server.runs("pay").len(), 1);
    }
}

#[test]
fn a_delay_takes_virtual_time() {
    for server in servers() {
        let mut server = server.tool("pay", Handler::text("paid"));
        let session = &mut session_for(&server);
        server.inject(Fault::delay(SECOND * 30));
        call(&mut server, session, "pay").unwrap();
        assert_eq!((server.now() - Instant::ZERO).as_secs(), 30);
    }
}

#[test]
fn a_restart_ends_the_call_under_way_and_the_outage_passes() {
    let slow = Handler::text("paid").takes(SECOND * 5);
    let mut server = ScriptedServer::new(Transport::Messages, NEW).tool("pay", slow);
    let session = &mut session_for(&server);
    let first = session.request(server.now(), Request::call_tool("pay", ()));
    while server.next_event(session, SECOND).is_some() {}
    server.restart(SECOND * 600);
    assert_eq!(server.outcome(session, first).unwrap_err().delivery(), MayHaveRun);
    assert_eq!(call(&mut server, session, "pay").unwrap_err().kind(), Unreachable);
    server.sleep(SECOND * 600);
    call(&mut server, session, "pay").unwrap();
}

#[test]
fn an_expired_session_is_replaced_and_a_cut_stream_is_resumed() {
    let mut server = ScriptedServer::new(Transport::Streamable, OLD)
        .resumable()
        .tool("pay", Handler::text("paid"));
    let session = &mut session_for(&server);
    call(&mut server, session, "pay").unwrap();
    server.expire_sessions();
    call(&mut server, session, "pay").unwrap();
    assert_eq!(server.received().iter().filter(|it| it["method"] == "initialize").count(), 2);

    server.inject(Fault::cut(60));
    call(&mut server, session, "pay").unwrap();
    assert!(server.trace().contains("connection reset"));
    assert_eq!(server.runs("pay").len(), 3);
}

#[test]
fn each_fault_counts_the_calls_for_itself() {
    let mut server =
        ScriptedServer::new(Transport::Messages, NEW).tool("pay", Handler::text("paid"));
    let session = &mut session_for(&server);
    server.inject(Fault::error(4).after(3));
    server.inject(Fault::error(2).after(1));
    server.inject(Fault::error(1));
    let codes = [(); 5].map(|()| Some(call(&mut server, session, "pay").err()?.rpc()?.code()));
    assert_eq!(codes, [Some(1), Some(2), None, Some(4), None]);
}

#[test]
fn a_reply_of_the_test_s_own_is_sent_as_it_is() {
    let mut server =
        ScriptedServer::new(Transport::Messages, NEW).tool("pay", Handler::text("paid"));
    let session = &mut session_for(&server);
    server.inject(Fault::reply(
        r#"{"jsonrpc":"2.0","id":<id>,"error":{"code":1,"message":"$ref s3cret"}}"#,
    ));
    assert_eq!(
        call(&mut server, session, "pay").unwrap_err().rpc().unwrap().message(),
        "$ref s3cret"
    );
}
