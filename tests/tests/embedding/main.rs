//! Runs the adapter and the loop of `docs/embedding.md`.

use mcp_sansio::{Config, Error, Json, Offer, Request, Version};
use serde_json::{Value, json};

include!("turn.rs");

/// A host whose server asks a question in each call, and gives the answer back as the result.
#[derive(Default)]
struct Asked {
    inputs: Vec<Input>,
    call: Value,
    outcome: Option<Result<Json, Error>>,
}

impl Host for Asked {
    fn now(&self) -> Instant {
        Instant::ZERO
    }

    fn perform(&mut self, action: Action) {
        let (pipe, line) = match action {
            Action::Open(pipe) => return self.inputs.push(Input::opened(pipe)),
            Action::Write(pipe, line) => (pipe, line),
            other => panic!("{other:?}"),
        };
        self.inputs.push(Input::written(pipe));
        let message: Value = serde_json::from_slice(&line).unwrap();
        let reply = match message["method"].as_str() {
            Some("initialize") => json!({"id": message["id"], "result": {"capabilities": {}}}),
            Some("tools/call") => {
                self.call = message["id"].clone();
                json!({"id": "question", "method": "roots/list"})
            }
            Some(_) => return,
            None => json!({"id": self.call, "result": message["result"]}),
        };
        self.inputs.push(Input::data(pipe, format!("{reply}\n")));
    }

    fn take(&mut self, event: Event, session: &mut Session) {
        match event {
            Event::Question(question) => {
                let answer = Json::encode(&json!({"roots": []})).unwrap();
                session.answer(self.now(), question.id(), Ok(answer));
            }
            Event::Completed(_, outcome) => self.outcome = Some(outcome),
            _ => {}
        }
    }

    fn wait(&mut self, _: Option<Instant>) -> Vec<Input> {
        assert!(self.outcome.is_some() || !self.inputs.is_empty(), "the loop stalls");
        std::mem::take(&mut self.inputs)
    }
}

#[test]
fn the_page_s_loop_sends_an_answer_that_is_given_while_it_takes_events() {
    let page = include_str!("../../../docs/embedding.md");
    assert!(page.contains(include_str!("turn.rs")), "the page has another loop than turn.rs");

    let legacy = Version::V2025_11_25;
    let mut session = Session::new(Config::streams().versions(legacy..=legacy).offer(Offer::Roots));
    let mut host = Asked::default();
    session.request(Instant::ZERO, Request::call_tool("ask", ()));
    while host.outcome.is_none() {
        turn(&mut session, &mut host);
    }
    assert_eq!(host.outcome.unwrap().unwrap().to_string(), r#"{"roots":[]}"#);
}

#[test]
fn the_page_s_adapter_calls_a_server_from_async_std() {
    use mcp_sansio_tests::server::Era;
    use mcp_sansio_tests::{TestServer, Transport, on_async_std};

    let page = include_str!("../../../docs/embedding.md");
    assert!(
        page.contains(include_str!("../../src/on_async_std.rs")),
        "the page has another adapter"
    );

    for transport in [Transport::Stdio, Transport::Http] {
        let server = TestServer::start(transport, Era::Modern);
        let client = on_async_std::builder(server.server()).build().unwrap();
        let call = async_std::task::spawn(client.call_tool("echo", json!({"message": "hi"})));
        assert_eq!(async_std::task::block_on(call).unwrap().text(), "hi");
    }
}

#[cfg(unix)]
#[test]
fn a_process_group_is_signalled_whole_and_killed_when_dropped() {
    use std::io::{BufRead, BufReader};
    use std::process::Command;

    use mcp_sansio_client::io::ProcessGroup;

    let mut command = Command::new("/bin/sh");
    let grandchild = "trap 'echo term' TERM; echo ready; while :; do sleep 1; done 2>/dev/null";
    command.args(["-c", &format!("({grandchild}) & exit 3")]);
    let (mut group, _stdin, stdout, stderr) = ProcessGroup::spawn(command).unwrap();
    assert!(stderr.is_none());
    let mut lines = BufReader::new(stdout).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "ready");
    mcp_sansio_tests::eventually("it exits", || group.exit_status().is_some());
    assert_eq!(group.exit_status().unwrap(), "exit status: 3");
    group.terminate();
    assert_eq!(lines.next().unwrap(), "term");
    drop(group);
    assert_eq!(lines.next(), None);
}

#[cfg(unix)]
#[test]
#[expect(unsafe_code, reason = "std can't give a signal its default back")]
fn dropping_a_process_group_ends_a_blocked_write_and_spares_a_host_that_sigpipe_would_kill() {
    use std::io::Write;

    if !mcp_sansio_tests::is_rerun() {
        return mcp_sansio_tests::rerun(&[]);
    }
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let command = std::process::Command::new("true");
    let (group, mut stdin, ..) = mcp_sansio_client::io::ProcessGroup::spawn(command).unwrap();
    let writer = std::thread::spawn(move || stdin.write_all(&vec![b'x'; 1 << 20]));
    drop(group);
    assert!(writer.join().is_ok());
}
