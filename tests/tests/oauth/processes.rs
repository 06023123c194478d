//! What takes a process of its own: a shared store, a kill, the browser, stdin, a count of threads.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use mcp_sansio_client::auth::{FileStore, TokenStore};
use mcp_sansio_tests::{Adapter, eventually};
use tempfile::tempdir;

use crate::mock::{METADATA, Mock};
use crate::support::*;

/// A client that makes a call for each line that it is told.
fn caller(adapter: &str, url: &str, store: &Path, browser: &str, login_seconds: &str) -> Process {
    let mut command = Command::new(HELPER);
    command.args(["call", adapter, url]).arg(store).arg(login_seconds);
    // `$BROWSER` is split at spaces, and the helper's path may have some.
    let folder = Path::new(HELPER).parent().unwrap();
    Process::spawn(command.env("BROWSER", browser).current_dir(folder))
}

const BROWSER: &str = "./oauth-client browse";

fn call(process: &mut Process) -> String {
    process.say("");
    process.hear()
}

#[test]
fn two_processes_share_rotating_tokens_and_neither_is_logged_out() {
    let (mock, store) = (Mock::start(), tempdir().unwrap());
    let mut both =
        ["tokio", "smol"].map(|name| caller(name, &mock.url(), store.path(), BROWSER, "60"));
    assert_eq!(both.each_mut().map(call), ["ok"; 2]);
    for round in 1..=20 {
        // The first refresh is held until both know that their token is no good.
        let refusals = mock.state().refusals;
        mock.state().access_tokens.clear();
        mock.state().held = Some("/token");
        both.iter_mut().for_each(|process| process.say(""));
        eventually("both are refused", || mock.state().refusals >= refusals + 2);
        mock.state().held = None;
        assert_eq!(both.each_mut().map(Process::hear), ["ok"; 2]);
        assert_eq!(mock.grants(), (1, round));
    }
}

#[test]
fn a_process_that_is_killed_while_saving_leaves_a_store_that_opens() {
    let (mock, directory, elsewhere) = (Mock::start(), tempdir().unwrap(), tempdir().unwrap());
    let store = FileStore::new(directory.path());
    assert_works(&client(Adapter::Blocking, mock.server(), willing().store(store.clone())));
    // A large record, so that the writer spends its time with a file half written.
    let small = store.load(&mock.url()).unwrap().unwrap().encode();
    let large = small.replace("SECRET-client", &"x".repeat(200_000));
    let source = elsewhere.path().join("record");
    fs::write(&source, &large).unwrap();
    let is_whole = || store.load(&mock.url()).unwrap().unwrap().encode() == large;

    for _ in 0..15 {
        eventually("the lock is free", || store.try_lock(&mock.url()).unwrap().is_some());
        let mut command = Command::new(HELPER);
        let mut writer =
            Process::spawn(command.arg("save").arg(directory.path()).arg(mock.url()).arg(&source));
        assert_eq!(writer.hear(), "saved");
        assert!(is_whole() && store.try_lock(&mock.url()).unwrap().is_none());
        drop(writer);
        assert!(is_whole());
    }
    fs::write(record_file(directory.path()).with_extension("draft"), &large[..100]).unwrap();
    fs::write(record_file(directory.path()), small).unwrap();
    mock.state().access_tokens.clear();
    assert_works(&client(Adapter::Blocking, mock.server(), willing().store(store.clone())));
    assert_eq!((mock.grants(), directory.path().read_dir().unwrap().count()), ((1, 1), 2));
}

#[test]
fn the_browser_gets_the_url_as_one_word_that_no_shell_has_read() {
    let (mock, store) = (Mock::start(), tempdir().unwrap());
    // A shell would expand the variable, and cut the command at `;` or `&`.
    let page = format!("{}/authorize?a=$HOME;b='c'", mock.origin);
    mock.state().documents.get_mut(METADATA).unwrap()["authorization_endpoint"] = page.into();
    let separator = if cfg!(windows) { ';' } else { ':' };
    let browsers = format!("./no-such-browser{separator}{BROWSER} %s");
    assert_eq!(call(&mut caller("blocking", &mock.url(), store.path(), &browsers, "60")), "ok");
    assert_eq!(mock.state().last_login["a"], "$HOME;b='c'");
}

#[test]
fn a_browser_that_cannot_start_fails_the_login_at_once() {
    let (mock, store) = (Mock::start(), tempdir().unwrap());
    let outcome =
        call(&mut caller("blocking", &mock.url(), store.path(), "./no-such-browser", "600"));
    assert!(
        outcome.starts_with("Unauthorized") && outcome.contains("no-such-browser"),
        "{outcome}"
    );
}

#[test]
fn a_redirect_can_be_pasted_after_a_slip() {
    let mock = Mock::start();
    let mut process =
        Process::spawn(Command::new(HELPER).args(["paste", &mock.url()]).stderr(Stdio::piped()));
    let mut prompts =
        BufReader::new(process.child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let page = prompts.find(|line| line.starts_with("http://")).unwrap();

    process.say(&page.replace("state=", "state=x"));
    assert!(prompts.any(|line| line.contains("its state is wrong")));
    process.say(&format!("\n  {}\r", redirect_from(&page)));
    assert_eq!(process.hear(), "ok");
}

#[test]
fn a_paste_with_no_input_fails() {
    let output = Command::new(HELPER).args(["paste", &Mock::start().url()]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("stdin ended"), "{output:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_unanswered_login_leaves_no_thread_or_socket() {
    let mock = Mock::start();
    let stores = [(); 6].map(|()| tempdir().unwrap());
    let mut stores = stores.iter();
    let mut callers = Vec::new();
    for adapter in ["tokio", "smol", "blocking"] {
        for url in [mock.url(), format!("{}/sse", mock.origin)] {
            // `true` is a browser in front of which nobody sits.
            let mut process = caller(adapter, &url, stores.next().unwrap().path(), "true", "2");
            process.say("");
            callers.push(process);
        }
    }
    for mut process in callers {
        let outcome = process.hear();
        assert!(outcome.contains("login"), "{outcome}");
        let list = |name: &str| {
            fs::read_dir(format!("/proc/{}/{name}", process.child.id())).unwrap().flatten()
        };
        eventually("only the main thread is left, with smol's reactor", || {
            let names =
                list("task").filter_map(|task| fs::read_to_string(task.path().join("comm")).ok());
            names.filter(|name| name.trim() != "async-io").count() == 1
        });
        let own = list("fd").filter(|file| file.file_name() != "2");
        let mut files = own.filter_map(|file| file.path().read_link().ok());
        assert!(!files.any(|file| file.to_string_lossy().starts_with("socket:")));
    }
}
