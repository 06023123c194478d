//! Recording a live session, whatever the writer does.

use std::io::{self, Write};
use std::sync::mpsc;
use std::{fs, iter};

use mcp_sansio::{Action, Replay, Step};
use mcp_sansio_client::{Event, json};
use mcp_sansio_tests::{each_adapter, each_setup};

use crate::{PATIENCE, assert_works, stdio_server};

#[test]
fn once_closed_the_recording_replays_to_the_same_results() {
    each_setup(|setup| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let client = setup.builder().record(file.reopen().unwrap()).build().unwrap();
        let echo = mcp_sansio::Request::call_tool("echo", json!({"message": "on the record"}));
        let call = client.start(echo.raw());
        let completed = Event::Completed(call.id(), call.wait());
        client.close();

        let recording = fs::read(file.path()).unwrap();
        let steps: Vec<_> = Replay::new(&recording).unwrap().map(Result::unwrap).collect();
        let events: Vec<_> = steps.iter().filter_map(|step| step.event()).collect();
        assert!(matches!(completed, Event::Completed(_, Ok(_))) && events.contains(&&completed));
        assert!(events.contains(&&Event::State(mcp_sansio::State::Closed)));
        assert!(!steps.iter().any(Step::is_difference), "{steps:#?}");
        // Both of these come after the last input.
        assert!(steps.iter().any(|step| step.to_string().contains("(close) succeeded")));
        let count = |is: fn(&Action) -> bool| {
            steps.iter().filter(|step| step.action().is_some_and(is)).count()
        };
        assert_eq!(
            count(|it| matches!(it, Action::Release(_))),
            count(|it| matches!(it, Action::Open(_) | Action::Http(..)))
        );
    });
}

/// A writer that does whatever its function does.
struct Scripted<F>(F);

impl<F: FnMut() -> io::Result<usize>> Write for Scripted<F> {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        self.0()
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_stuck_writer_holds_up_no_call_and_close_still_ends() {
    let (_until_the_end, end) = mpsc::channel::<usize>();
    let stuck = Scripted(move || end.recv().map_err(io::Error::other));
    let client = mcp_sansio_blocking::builder(stdio_server()).record(stuck).build().unwrap();
    let mut watch = client.watch();
    (0..100).for_each(|_| assert_works(&client));
    client.close();
    let loss = client.recording_loss().unwrap();
    assert!(loss.to_string().contains("had not finished"), "{loss}");
    let mut events = iter::from_fn(|| watch.next_timeout(PATIENCE));
    assert!(events.any(|event| event == Event::Diagnostic(loss.clone())));
}

/// A file that takes 8 KiB in a quarter of a second.
struct Slow(fs::File);

impl Write for Slow {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        std::thread::sleep(std::time::Duration::from_millis(250));
        self.0.write(&bytes[..bytes.len().min(8 << 10)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn close_waits_for_a_writer_that_is_only_slow() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let slow = Slow(file.reopen().unwrap());
    let client = mcp_sansio_blocking::builder(stdio_server()).record(slow).build().unwrap();
    client.call_tool("echo", json!({"message": "x".repeat(60_000)})).unwrap();
    client.close();
    assert_eq!(client.recording_loss(), None);
    let (recording, closed) = (fs::read(file.path()).unwrap(), mcp_sansio::State::Closed);
    let mut steps = Replay::new(&recording).unwrap().map(Result::unwrap);
    assert!(steps.any(|step| step.event() == Some(&Event::State(closed.clone()))));
}

#[test]
fn the_writer_is_left_alone_until_its_failure_can_be_watched_for() {
    let (called, calls) = mpsc::channel();
    let full = Scripted(move || called.send(()).map_err(io::Error::other).map(|()| 0));
    let client = mcp_sansio_blocking::builder(stdio_server()).record(full).build().unwrap();
    assert!(calls.recv_timeout(std::time::Duration::from_millis(100)).is_err());
    let _watch = client.watch();
    calls.recv_timeout(PATIENCE).unwrap();
}

#[test]
fn a_writer_that_fails_or_panics_is_reported_and_fails_no_call() {
    each_adapter(|adapter| {
        let writers: [(fn() -> _, _); 2] = [
            (|| Err(io::Error::other("the disk is full")), "the disk is full"),
            (|| panic!("on purpose"), "its writer panicked"),
        ];
        for (write, cause) in writers {
            let client = adapter.builder(stdio_server()).record(Scripted(write)).build().unwrap();
            let mut watch = client.watch();
            assert_works(&client);
            client.close();
            let report = format!("the recording has stopped: {cause}");
            assert_eq!(client.recording_loss().unwrap().to_string(), report);
            client.connect().unwrap();
            assert_works(&client);
            let mut events = iter::from_fn(|| watch.next_timeout(PATIENCE));
            assert!(
                events.any(
                    |event| matches!(event, Event::Diagnostic(it) if it.to_string() == report)
                )
            );
        }
    });
}
