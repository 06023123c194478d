use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::{Request, Server, json};
use mcp_sansio_tests::{Adapter, each_adapter, eventually, test_server};

use crate::process::{after, capture, has_ended, pid};
use crate::{assert_echoes, assert_fails, is_rerun, rerun};

#[test]
fn each_launch_is_wrapped_and_keeps_its_stderr_and_exit_status() {
    each_adapter(|adapter| {
        let count = AtomicUsize::new(0);
        let server = after("").env("NAMED", "a").current_dir("/").on_launch(move |launch| {
            let script = r#"echo "launch $COUNT $NAMED $PWD $API_KEY" >&2; exec "$@""#;
            let count = count.fetch_add(1, SeqCst).to_string();
            launch
                .wrap("/bin/sh", ["-c", script, "-"])
                .env("COUNT", count)
                .env("API_KEY", "hunter2");
            Ok(())
        });
        let (server, stderr) = capture(server);
        let client = adapter.client(server);
        let error = client.call_tool("exit", json!({})).unwrap_err().to_string();
        assert!(
            error.contains("exit status: 3") && error.contains("launch 0 a / [secret]"),
            "{error}"
        );
        assert_echoes(&client);
        eventually("both have spoken", || {
            stderr() == "launch 0 a / [secret]\nlaunch 1 a / [secret]\n"
        });
    });
}

#[test]
fn a_new_command_gets_the_host_s_variables_only_when_asked() {
    if !is_rerun() {
        return rerun(&[("HOME", "/home"), ("PLAIN", "host")]);
    }
    let script = r#"echo "$HOME,$PLAIN" >&2; exec "$0" stdio modern"#;
    let line = |server: Server| {
        let (server, stderr) = capture(server);
        assert_echoes(&Adapter::Blocking.client(server));
        eventually("stderr has a line", || stderr().contains('\n'));
        stderr()
    };
    let replaced = Server::command("absent").on_launch(move |launch| {
        **launch = Command::new("/bin/sh");
        launch.args(["-c", script]).arg(test_server());
        Ok(())
    });
    assert_eq!(line(replaced), ",\n");
    let wrapped = after(script).on_launch(|launch| {
        launch.wrap("/usr/bin/env", ["--"]);
        Ok(())
    });
    assert_eq!(line(wrapped.clone()), "/home,\n");
    assert_eq!(line(wrapped.inherit_env()), "/home,host\n");
    let trimmed = after(script).inherit_env().on_launch(|launch| {
        launch.env_remove("HOME");
        Ok(())
    });
    assert_eq!(line(trimmed), ",host\n");
}

#[test]
fn a_wrapper_and_its_server_are_shut_down_in_stages() {
    let script = r#"exec 3>&2 2>/dev/null; trap 'echo term >&3' TERM; echo $$ >&3
        "$@"; echo closed >&3; while :; do sleep 1; done"#;
    let server = after("").on_launch(move |launch| {
        launch.wrap("/bin/sh", ["-c", script, "-"]);
        Ok(())
    });
    let (server, stderr) = capture(server);
    let builder = Adapter::Tokio.builder(server);
    let client = builder.configure(|it| it.shutdown_grace(Duration::from_secs(1))).build().unwrap();
    let inner = pid(&client);
    client.close();
    eventually("it was asked twice", || stderr().ends_with("\nclosed\nterm\n"));
    eventually("both are gone", || {
        has_ended(&inner) && has_ended(stderr().lines().next().unwrap())
    });
}

#[test]
fn a_hook_that_fails_launches_nothing_and_the_next_call_tries_again() {
    let count = AtomicUsize::new(0);
    let server = after("").on_launch(move |launch| match count.fetch_add(1, SeqCst) {
        0 => Err("no sandbox here".into()),
        1 => panic!("as the test asks"),
        2 => {
            launch.wrap("no-such-sandbox", ["--"]);
            Ok(())
        }
        _ => Ok(()),
    });
    let client = Adapter::Smol.client(server);
    assert_fails(&client, NotRun, "the hook for the launch failed: no sandbox here");
    assert_fails(&client, NotRun, "the hook for the launch failed: it panicked");
    assert_fails(&client, NotRun, "no-such-sandbox: not found on the PATH");
    assert_echoes(&client);
}

#[test]
fn a_slow_hook_holds_up_no_other_server() {
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let slow = Adapter::Blocking.client(after("").on_launch(move |_| {
        let _ = [held.wait(), held.wait()];
        Ok(())
    }));
    let call = slow.start(Request::call_tool("echo", json!({"message": "slow"})));
    gate.wait();
    assert_echoes(&Adapter::Blocking.client(after("")));
    gate.wait();
    assert_eq!(call.wait().unwrap().text(), "slow");
}

#[test]
fn a_later_hook_runs_after_an_earlier_one_and_not_in_its_place() {
    let add = |word: &'static str| {
        move |launch: &mut mcp_sansio_client::Launch| {
            launch.wrap("/bin/sh", ["-c", &format!(r#"echo {word} >&2; exec "$@""#), "-"]);
            Ok(())
        }
    };
    let (server, stderr) = capture(after("").on_launch(add("sandbox")).on_launch(add("logger")));
    assert_echoes(&Adapter::Blocking.client(server));
    eventually("both have spoken", || stderr() == "logger\nsandbox\n");
}
