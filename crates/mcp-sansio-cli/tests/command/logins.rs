//! `login` and `logout`, with the test as the browser.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::json;

use crate::run::{Ran, Sandbox};
use crate::web;

crate::trials![
    a_login_serves_later_commands_until_logout,
    a_redirect_can_be_pasted,
    a_denied_or_unanswered_login_is_6,
    a_server_may_need_no_login,
    a_damaged_login_is_named_and_can_be_removed,
];

/// Starts a login, and gives the redirect that would end it with this query.
fn begin(sandbox: &Sandbox, args: &[&str], query: &str) -> (Child, String) {
    let mut child = sandbox.command(&[&["login", "--no-browser"], args].concat()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let page = lines.find(|line| line.starts_with("http")).expect("no login page was shown");
    let member = |key| page.split(['?', '&']).find_map(|pair| pair.strip_prefix(key)).unwrap();
    let redirect = member("redirect_uri=").replace("%3A", ":").replace("%2F", "/");
    let redirect = format!("{redirect}?{query}&state={}", member("state="));
    (child, redirect)
}

pub(crate) fn log_in(sandbox: &Sandbox, args: &[&str]) -> Ran {
    let (child, redirect) = begin(sandbox, args, &format!("code={}", web::CODE));
    let (address, path) = redirect.trim_start_matches("http://").split_once('/').unwrap();
    let mut listener = TcpStream::connect(address).unwrap();
    listener
        .write_all(format!("GET /{path} HTTP/1.1\r\nHost: {address}\r\n\r\n").as_bytes())
        .unwrap();
    listener.read_exact(&mut [0]).unwrap();
    Ran::after(child)
}

fn paste(sandbox: &Sandbox, args: &[&str], query: &str) -> Ran {
    let (mut child, redirect) = begin(sandbox, args, query);
    writeln!(child.stdin.as_mut().unwrap(), "not the address\n{redirect}").unwrap();
    Ran::after(child)
}

fn a_login_serves_later_commands_until_logout() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let call = || sandbox.run(&["call", "echo", "message=hi", "--url", &url]);
    call().exits(6).says("mcp-sansio login");
    log_in(&sandbox, &["--url", &url]).prints("Logged in.");
    call().prints("hi");
    log_in(&sandbox, &["--url", &url]).prints("Logged in.");
    sandbox.run(&["logout", "--url", &url]).prints("Logged out.");
    call().exits(6);
    assert_eq!(
        sandbox.run(&["logout", "--json", "--url", &url]).json(),
        json!({"forgotten": false})
    );
}

fn a_redirect_can_be_pasted() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let ran = paste(&sandbox, &["--url", &url, "--json"], &format!("code={}", web::CODE));
    assert_eq!(ran.says("Try again").exits(0).json(), json!({"loggedIn": true}));
}

fn a_denied_or_unanswered_login_is_6() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let denial = "error=access_denied&error_description=%1B%5B2J";
    paste(&sandbox, &["--url", &url], denial).exits(6).says("access_denied");
    sandbox.run(&["login", "--no-browser", "--timeout", "3", "--url", &url]).exits(6);
}

fn a_server_may_need_no_login() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["login", "--no-browser", "--url", &web::serve()])
        .prints("doesn't ask for a login");
    sandbox.run(&["login", "SERVER"]).exits(2).says("URL");
}

fn a_damaged_login_is_named_and_can_be_removed() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    log_in(&sandbox, &["--url", &url]).exits(0);
    for file in fs::read_dir(sandbox.path("tokens")).unwrap() {
        fs::write(file.unwrap().path(), "{").unwrap();
    }
    sandbox.run(&["tools", "--url", &url]).says("tokens").says("mcp-sansio logout");
    sandbox.run(&["logout", "--url", &url]).prints("Logged out.");
}
