//! People, calls and processes, as the tests need them.

use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use mcp_sansio::Url;
use mcp_sansio_client::auth::Login;
use mcp_sansio_client::model::CallToolResult;
use mcp_sansio_client::{Blocking, Call, Client, Error, ErrorKind, OAuth, Request, Server, json};
use mcp_sansio_tests::{Adapter, browser};

use crate::mock::fields;

pub(crate) const HELPER: &str = env!("CARGO_BIN_EXE_oauth-client");

/// With a person who agrees to every login at once.
pub(crate) fn willing() -> OAuth {
    OAuth::new().on_login(|login| Ok(browser::visit(login.url()).map(drop)?))
}

/// The logins that were opened, for the test to answer or not.
pub(crate) struct Logins(Receiver<Login>);

impl Logins {
    pub(crate) fn next(&self) -> Login {
        self.0.recv_timeout(Duration::from_secs(30)).expect("a login is opened")
    }
}

pub(crate) fn attended() -> (OAuth, Logins) {
    let (sender, logins) = mpsc::channel();
    (OAuth::new().on_login(move |login| Ok(sender.send(login)?)), Logins(logins))
}

pub(crate) fn client(adapter: Adapter, server: Server, oauth: OAuth) -> Client<Blocking> {
    adapter.builder(server).oauth(oauth).build().unwrap()
}

pub(crate) fn start(client: &Client<Blocking>, message: &str) -> Call<CallToolResult> {
    client.start(Request::call_tool("echo", json!({"message": message})))
}

#[track_caller]
pub(crate) fn assert_works(client: &Client<Blocking>) {
    assert_eq!(start(client, "ok").wait().unwrap().text(), "ok");
}

#[track_caller]
pub(crate) fn assert_fails(outcome: Result<CallToolResult, Error>, kind: ErrorKind, words: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(words), "{error:?}");
    assert!(!format!("{error:?}").contains("SECRET"), "{error:?}");
}

pub(crate) fn redirect_uri(login: &Login) -> Url {
    fields(login.url().split_once('?').unwrap().1.as_bytes())["redirect_uri"].parse().unwrap()
}

/// Where the login page redirects to, for a browser that can't follow.
pub(crate) fn redirect_from(page: &str) -> String {
    browser::get(page).unwrap().header("Location").unwrap().into()
}

/// The one file of a store that holds a record.
pub(crate) fn record_file(store: &Path) -> PathBuf {
    let paths = store.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let records: Vec<_> = paths.filter(|path| path.extension().unwrap() == "json").collect();
    assert_eq!(records.len(), 1, "{records:?}");
    records[0].clone()
}

/// A program that is talked to in lines, and killed when this is dropped.
pub(crate) struct Process {
    pub(crate) child: Child,
    output: Lines<BufReader<ChildStdout>>,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    pub(crate) fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    pub(crate) fn hear(&mut self) -> String {
        self.output.next().expect("the program prints another line").unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
