use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use mcp_sansio_client::Delivery::{MayHaveRun, NotRun};
use mcp_sansio_client::{Blocking, Client, Config, Server};
use mcp_sansio_tests::{Adapter, each_adapter, eventually, test_server};
use serde_json::json;

use crate::{assert_echoes, assert_fails, echo, is_rerun, rerun};

/// The test server, launched by a shell that runs `script` first.
pub(crate) fn after(script: &str) -> Server {
    let script = format!("{script}\nexec \"$0\" stdio modern");
    Server::command("/bin/sh").args(["-c", &script]).arg(test_server())
}

pub(crate) fn capture(server: Server) -> (Server, impl Fn() -> String) {
    let captured = Arc::<Mutex<Vec<u8>>>::default();
    let sink = captured.clone();
    let server = server.on_stderr(move |bytes| sink.lock().unwrap().extend_from_slice(bytes));
    (server, move || String::from_utf8(captured.lock().unwrap().clone()).unwrap())
}

/// The first line that the server writes to stderr.
fn first_line(adapter: Adapter, server: Server) -> (Client<Blocking>, String) {
    let (server, stderr) = capture(server);
    let hasty = |config: Config| config.shutdown_grace(Duration::from_millis(200));
    let client = adapter.builder(server).configure(hasty).build().unwrap();
    assert_echoes(&client);
    eventually("stderr has a line", || stderr().contains('\n'));
    (client, stderr().lines().next().unwrap().to_owned())
}

pub(crate) fn pid(client: &Client<Blocking>) -> String {
    client.call_tool("pid", json!({})).unwrap().text().to_string()
}

fn shell(script: &str) -> bool {
    Command::new("/bin/sh").args(["-c", script]).output().unwrap().status.success()
}

/// A zombie counts as ended, since an orphan's is not the client's to reap.
pub(crate) fn has_ended(pid: &str) -> bool {
    !shell(&format!("kill -0 {pid}")) || shell(&format!("grep -q zombie /proc/{pid}/status"))
}

#[test]
fn the_working_directory_and_arguments_arrive_as_given() {
    let directory = tempfile::tempdir().unwrap();
    let expected = format!("{} a \"b\" $HOME;", directory.path().canonicalize().unwrap().display());
    each_adapter(|adapter| {
        let server = after("echo \"$(pwd -P) $1\" >&2").arg("a \"b\" $HOME;");
        assert_eq!(first_line(adapter, server.current_dir(directory.path())).1, expected);
    });
}

#[test]
fn the_host_s_secrets_are_passed_on_only_when_asked() {
    if !is_rerun() {
        return rerun(&[("HOME", "/home"), ("TOKEN", "secret")]);
    }
    let server = after("echo \"$HOME,$TOKEN,$NAMED\" >&2").env("NAMED", "a=b");
    each_adapter(|adapter| {
        assert_eq!(first_line(adapter, server.clone()).1, "/home,,a=b");
        assert_eq!(first_line(adapter, server.clone().inherit_env()).1, "/home,secret,a=b");
        assert_eq!(first_line(adapter, server.clone().env("HOME", "/")).1, "/,,a=b");
    });
}

#[test]
fn keys_that_a_child_repeats_reach_neither_its_stderr_handler_nor_an_error() {
    let script =
        r#"printf 'no sk-4T' >&2; sleep 0.1; printf 'z9qL, %s or %s at %s' "$2" "$3" "$LEVEL" >&2"#;
    let server = Server::command("/bin/sh").args([
        "-c",
        script,
        "sh",
        "--token",
        "tiger",
        "--db=pg://a:lion@db",
    ]);
    let server = server.env("API_KEY", "sk-4Tz9qL").env("LEVEL", "warning");
    let shown = "no [secret], [secret] or --db=pg://a:[secret]@db at warning";
    each_adapter(|adapter| {
        let (server, stderr) = capture(server.clone());
        let error = adapter.client(server).ping().unwrap_err();
        assert!(error.to_string().contains(shown), "{error}");
        eventually("the handler has it all", || stderr().starts_with(shown));
    });
}

#[test]
fn a_failed_launch_names_what_is_missing() {
    let directory = tempfile::tempdir().unwrap();
    let [script, text, absent] = ["script", "text", "absent"].map(|it| directory.path().join(it));
    // By another process, since a file that any child of this one holds open can't be run.
    assert!(shell(&format!("echo '#!/absent/python' > {}", script.display())));
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(&text, "").unwrap();
    for (server, cause) in [
        (Server::command("no-such-program"), "no-such-program: not found on the PATH"),
        (Server::command("no-such-program").current_dir("/"), "no-such-program: not found"),
        (Server::command(&absent), "absent: no such file"),
        (Server::command(&script), "script: its interpreter was not found"),
        (Server::command(&text), "text: Permission denied"),
        (
            after("").current_dir(&absent),
            &format!("working directory {}: No such", absent.display()),
        ),
        (after("").current_dir(&text), &format!("working directory {}: Not a dir", text.display())),
    ] {
        each_adapter(|adapter| drop(assert_fails(&adapter.client(server.clone()), NotRun, cause)));
    }
}

#[test]
fn a_server_that_exits_at_once_is_quoted_with_its_status() {
    each_adapter(|adapter| {
        let client = adapter.client(after("echo no API key >&2; exit 7"));
        let error = assert_fails(&client, NotRun, "no API key");
        assert!(error.to_string().contains("exit status: 7"), "{error}");
    });
}

#[test]
fn a_stuck_stderr_handler_holds_up_nothing_and_is_told_what_it_missed() {
    each_adapter(|adapter| {
        let (release, released) = mpsc::channel::<()>();
        let (chunks, received) = mpsc::channel();
        let released = Mutex::new(released);
        let server = after("head -c 12000000 /dev/zero >&2").on_stderr(move |bytes| {
            let _ = released.lock().unwrap().recv();
            let _ = chunks.send(bytes.to_vec());
        });
        let client = adapter.client(server);
        assert_echoes(&client);
        client.close();
        drop((release, client));
        let all: Vec<u8> = received.iter().flatten().collect();
        assert!(all.len() < 9 << 20, "{} bytes were held", all.len());
        assert!(all.ends_with(b" bytes of stderr were dropped]\n"));
    });
}

#[test]
fn a_stderr_handler_that_panics_is_called_again() {
    each_adapter(|adapter| {
        let (chunks, received) = mpsc::channel();
        let script = "echo first >&2; \"$0\" stdio modern; echo last >&2; exit";
        let client = adapter.client(after(script).on_stderr(move |bytes| {
            chunks.send(bytes.to_vec()).unwrap();
            panic!("as the test wants");
        }));
        assert_echoes(&client);
        assert_eq!(received.recv().unwrap(), b"first\n");
        client.close();
        assert_eq!(received.recv_timeout(Duration::from_secs(30)).unwrap(), b"last\n");
    });
}

#[test]
fn large_messages_in_both_directions_at_once_do_not_deadlock() {
    let large = "x".repeat(1 << 20);
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| assert!(echo(&client, &large).unwrap() == large));
            }
        });
    });
}

#[test]
fn closing_reaps_the_server_and_kills_a_grandchild_that_ignores_sigterm() {
    each_adapter(|adapter| {
        let (client, grandchild) =
            first_line(adapter, after("trap '' TERM; sleep 60 & echo $! >&2"));
        let server = pid(&client);
        client.close();
        assert!(!shell(&format!("kill -0 {server}")), "the server is alive, or a zombie");
        eventually("the grandchild ends", || has_ended(&grandchild));
    });
}

#[test]
fn an_exit_is_seen_while_a_grandchild_holds_every_pipe() {
    each_adapter(|adapter| {
        let client = adapter.client(after("exec 3<&0; sleep 60 <&3 &"));
        let error = client.call_tool("exit", json!({})).unwrap_err();
        assert!(error.to_string().contains("exit status: 3"), "{error}");
        assert_eq!(error.delivery(), MayHaveRun);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_call_is_not_lost_to_a_server_that_died_unnoticed() {
    each_adapter(|adapter| {
        let client = adapter.client(after("exec 3<&0; sleep 60 <&3 &"));
        let first = pid(&client);
        assert!(shell(&format!("kill -9 {first}")));
        eventually("the server ends", || has_ended(&first));
        assert_ne!(pid(&client), first);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn no_other_child_inherits_a_server_s_pipes() {
    each_adapter(|adapter| {
        let client = adapter.client(after(""));
        let server = pid(&client);
        let other = Command::new("ls").args(["-l", "/proc/self/fd/"]).output().unwrap().stdout;
        let other = String::from_utf8(other).unwrap();
        for descriptor in 0..3 {
            let pipe = fs::read_link(format!("/proc/{server}/fd/{descriptor}")).unwrap();
            assert!(other.contains("pipe:") && !other.contains(pipe.to_str().unwrap()), "{other}");
        }
    });
}

#[test]
fn a_write_to_a_closed_pipe_spares_a_host_that_sigpipe_would_kill() {
    if !is_rerun() {
        return rerun(&[]);
    }
    // SAFETY: no handler is installed, and this process runs no other test.
    #[expect(unsafe_code, reason = "std can't set a signal's disposition")]
    let _ = unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    each_adapter(|adapter| {
        // The server answers the handshake only once its input is closed, and then stays a while.
        let script =
            "read -r line; exec <&-; echo \"$line\" | \"$0\" stdio modern; sleep 0.3; exit 5";
        let error = echo(&adapter.client(after(script)), "hello").unwrap_err();
        assert!(error.to_string().contains("exit status: 5"), "{error}");
    });
}
