//! `login` and `logout`, with the test as the browser.

use std::fs;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::run::{Ran, Sandbox};
use crate::web;

crate::trials![
    a_login_serves_later_commands_until_logout,
    a_redirect_can_be_pasted,
    a_denied_or_unanswered_login_is_6,
    a_server_may_need_no_login,
    a_damaged_login_is_named_and_can_be_removed,
    an_entrys_own_authorization_wins_over_a_login,
    an_entrys_authorization_yields_to_a_flag_and_an_empty_one_to_a_login,
    a_refresh_is_saved_after_a_timeout_or_a_signal,
    a_provider_at_a_refused_address_needs_the_issuer_flag,
    a_failed_browser_leaves_a_scripts_input_alone,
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

fn record_file(sandbox: &Sandbox) -> PathBuf {
    let mut paths = fs::read_dir(sandbox.path("tokens")).unwrap().map(|file| file.unwrap().path());
    paths.find(|path| path.extension().unwrap() == "json").unwrap()
}

/// Makes the stored token due, and has it refreshed at `endpoint`.
fn refresh_at(sandbox: &Sandbox, endpoint: &str) {
    let path = record_file(sandbox);
    let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    record["account"]["token_endpoint"] = endpoint.into();
    record["account"]["tokens"] =
        json!({"access": "due", "refresh": "first", "scopes": [], "renew_at": 1});
    fs::write(path, record.to_string()).unwrap();
}

fn an_entrys_own_authorization_wins_over_a_login() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    log_in(&sandbox, &["--url", &url]).exits(0);
    let run_with = |token: &str, subcommand: &str| {
        let entry = json!({"url": url, "headers": {"authorization": format!("Bearer {token}")}});
        sandbox.write("mcp.json", json!({"mcpServers": {"own": entry}}).to_string());
        sandbox.run(&[subcommand, "--config", "mcp.json"])
    };
    run_with("not-the-token", "tools").exits(6);
    run_with(web::TOKEN, "login").exits(2).says("Authorization header");
    fs::write(record_file(&sandbox), "{").unwrap();
    run_with(web::TOKEN, "tools").exits(0);
}

fn an_entrys_authorization_yields_to_a_flag_and_an_empty_one_to_a_login() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let list_with = |value: &str| {
        let entry = json!({"url": url, "headers": {"authorization": value}});
        sandbox.write("mcp.json", json!({"mcpServers": {"own": entry}}).to_string());
    };
    list_with("Bearer stale");
    let flag = format!("Authorization: Bearer {}", web::TOKEN);
    sandbox.run(&["tools", "--config", "mcp.json", "-H", &flag]).prints("echo");

    list_with("${NOT_SET:-}");
    log_in(&sandbox, &["--config", "mcp.json"]).exits(0);
    sandbox.run(&["tools", "--config", "mcp.json"]).prints("echo");
}

fn a_refresh_is_saved_after_a_timeout_or_a_signal() {
    let stop = |timeout: &str, is_signalled: bool| {
        let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
        log_in(&sandbox, &["--url", &url]).exits(0);
        let provider = TcpListener::bind("127.0.0.1:0").unwrap();
        refresh_at(&sandbox, &format!("http://{}/token", provider.local_addr().unwrap()));
        let child =
            sandbox.command(&["tools", "--timeout", timeout, "--url", &url]).spawn().unwrap();
        let (mut refresh, _) = provider.accept().unwrap();
        refresh.read_exact(&mut [0]).unwrap();
        if is_signalled {
            let sent = Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status();
            assert!(sent.unwrap().success());
        }
        // Longer than the timeout and every other part of an exit.
        thread::sleep(Duration::from_secs(6));
        let body = json!({"access_token": web::TOKEN, "refresh_token": "second"}).to_string();
        write!(refresh, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
        Ran::after(child).exits(if is_signalled { 143 } else { 5 });
        assert!(fs::read_to_string(record_file(&sandbox)).unwrap().contains("second"));
    };
    thread::scope(|scope| {
        scope.spawn(|| stop("2", false));
        if cfg!(unix) {
            stop("60", true);
        }
    });
}

fn a_provider_at_a_refused_address_needs_the_issuer_flag() {
    let (sandbox, origin) = (Sandbox::new(), web::serve());
    // The mock stands in as a proxy that gives no tunnel, so nothing but it is ever dialled.
    let run = |args: &[&str]| {
        let mut command = sandbox.command(args);
        command.env("https_proxy", &origin).env("no_proxy", "127.0.0.1");
        Ran::after(command.spawn().unwrap())
    };
    let [misled, url, issuer] = ["misled", "guarded", "as"].map(|path| format!("{origin}/{path}"));
    let quote = if cfg!(windows) { '"' } else { '\'' };
    run(&["login", "--no-browser", "--url", &misled])
        .exits(6)
        .says(&format!("--issuer {quote}https://[fe80::1]{quote}`"));

    let flags = ["--url", &url, "--issuer", &issuer];
    for (flags, said) in [(&flags[..2], "link-local"), (&flags[..], "gave no tunnel to [fe80::1]")]
    {
        log_in(&sandbox, flags).exits(0);
        refresh_at(&sandbox, "https://[fe80::1]/token");
        run(&["tools", "--verbose", "--url", &url]).says(said);
    }
}

fn a_failed_browser_leaves_a_scripts_input_alone() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    sandbox.write("script", "the next line\n");
    let mut input = fs::File::open(sandbox.path("script")).unwrap();
    let mut command = sandbox.command(&["login", "--timeout", "3", "--url", &url]);
    command.env("BROWSER", "./no-such-browser").stdin(input.try_clone().unwrap());
    Ran::after(command.spawn().unwrap()).exits(6).says("no-such-browser");
    assert_eq!(input.stream_position().unwrap(), 0);
}
