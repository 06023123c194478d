//! The server under a loop or a transport of the test's own.

use mcp_sansio::{Action, Channel, Instant};
use mcp_sansio_testkit::{Fault, ScriptedServer, Signal, Transport};

use crate::{OLD, SECOND};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
const PONG: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

fn opened(transport: Transport) -> (ScriptedServer, Channel) {
    let (mut server, channel) = (ScriptedServer::new(transport, OLD), Channel::from(7));
    server.perform(Action::Open(channel));
    assert_eq!(server.wait_for_signals(None), [(channel, Signal::Opened)]);
    (server, channel)
}

/// All that comes within a second, but for the reports of writes.
fn replies(server: &mut ScriptedServer) -> Vec<Signal> {
    server.sleep(SECOND);
    let signals = server.wait_for_signals(None).into_iter().map(|(_, signal)| signal);
    signals.filter(|signal| *signal != Signal::Written).collect()
}

#[test]
fn a_message_has_no_newline_and_comes_whole_or_not_at_all() {
    let (mut server, channel) = opened(Transport::Messages);
    server.perform(Action::Write(channel, PING.into()));
    assert_eq!(replies(&mut server), [Signal::Data(PONG.into())]);

    server.inject(Fault::cut(PONG.len() - 1).on("ping"));
    server.perform(Action::Write(channel, PING.into()));
    assert_eq!(replies(&mut server), [Signal::Failed("connection reset".into())]);
}

#[test]
fn the_bytes_of_a_stream_may_be_written_in_any_pieces() {
    let text = format!("{PING}\n{PING}\n");
    for size in 1..=text.len() {
        let (mut server, channel) = opened(Transport::Streams);
        for piece in text.as_bytes().chunks(size) {
            server.perform(Action::Write(channel, piece.to_vec().into()));
        }
        assert_eq!(replies(&mut server), vec![Signal::Data(format!("{PONG}\n").into()); 2]);
    }
}

#[test]
fn a_wait_ends_at_the_first_input_or_at_its_deadline() {
    let (mut server, channel) = opened(Transport::Messages);
    let began = server.now();
    assert_eq!((server.wait(None), server.now()), (vec![], began));
    assert_eq!((server.wait(Some(Instant::ZERO)), server.now()), (vec![], began));
    assert_eq!((server.wait(Some(began + SECOND)), server.now()), (vec![], began + SECOND));

    server.perform(Action::Write(channel, PING.into()));
    assert_eq!(server.wait(Some(began + SECOND * 9)).len(), 1);
    assert_eq!(server.now(), began + SECOND + SECOND / 1000);
}

#[test]
fn nothing_comes_on_a_channel_that_is_released() {
    for is_late in [false, true] {
        let (mut server, channel) = opened(Transport::Messages);
        server.perform(Action::Write(channel, PING.into()));
        server.sleep(SECOND * u32::from(is_late));
        assert_eq!(server.open_channels(), 1);
        server.perform(Action::Release(channel));
        assert_eq!((server.wait(None), server.open_channels()), (vec![], 0));
    }
}

#[test]
fn the_trace_keeps_its_first_line_and_the_latest() {
    let (mut server, _) = opened(Transport::Stdio);
    (0..2000).for_each(|number| server.note(format_args!("\x1b{number}")));
    let trace = server.trace();
    let lines: Vec<_> = trace.lines().collect();
    assert_eq!(lines[0], "    0.000  server  2025-11-25 over Stdio");
    assert_eq!(lines[1], "        …  1003 lines are left out");
    assert_eq!(lines[1000..], [r"    0.001  test    \u{1b}1999"]);
}

#[test]
#[should_panic = "waits for what will never come"]
fn a_loop_that_would_hang_fails() {
    let (mut server, _) = opened(Transport::Stdio);
    while server.wait(None).is_empty() {}
}

#[test]
#[should_panic = "is sent what is not JSON-RPC"]
fn a_broken_message_fails() {
    let (mut server, channel) = opened(Transport::Messages);
    server.perform(Action::Write(channel, PING[..9].into()));
}

#[test]
#[should_panic = "Channel(7) is not open"]
fn a_write_after_the_release_fails() {
    let (mut server, channel) = opened(Transport::Messages);
    server.perform(Action::Release(channel));
    server.perform(Action::Write(channel, PING.into()));
}

#[test]
#[should_panic = "a server over Streamable can't perform Open"]
fn a_config_for_another_transport_fails() {
    opened(Transport::Streamable);
}

#[test]
#[should_panic = "is sent what is not JSON-RPC"]
fn other_json_fails() {
    let (mut server, channel) = opened(Transport::Messages);
    server.perform(Action::Write(channel, r#"{"hello":1}"#.into()));
}
