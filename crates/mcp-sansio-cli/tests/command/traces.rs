//! `--trace` and `replay --messages`.

use std::time::Duration;
use std::{fs, thread};

use crate::processes::read_until;
use crate::run::{Ran, Sandbox, run};
use crate::web::{self, CODE, COOKIE, KEY, TOKEN};
use crate::{logins, server};

crate::trials![
    each_message_is_shown_whole_with_its_time,
    an_exchange_is_shown_without_its_secrets,
    a_login_is_shown_without_its_secrets,
    a_search_for_a_remedy_is_shown_too,
    a_failure_is_shown_before_its_error,
    a_replay_shows_what_the_trace_did,
    a_pager_gets_the_whole_trace,
    stored_recordings_still_show_their_messages,
];

/// The rows, without their times.
fn rows(text: &str) -> Vec<&str> {
    let timed = text.lines().filter_map(|line| line.trim_start().split_once(' '));
    timed.filter(|(time, _)| time.parse::<f64>().is_ok()).map(|(_, row)| row.trim_start()).collect()
}

fn each_message_is_shown_whole_with_its_time() {
    let long = format!("{}end", "a ".repeat(40_000));
    let ran = Sandbox::new().run_with_input(
        &["call", "echo", "-", "--trace", "SERVER"],
        &format!(r#"{{"message":"{long}"}}"#),
    );
    assert_eq!(ran.stdout, format!("{long}\n"));
    let rows = rows(&ran.stderr);
    let marks: Vec<_> =
        rows.iter().filter(|row| row.contains(&long)).map(|row| &row[..4]).collect();
    assert_eq!(marks, ["#1 >", "#1 <"]);
    assert!(rows.iter().any(|row| row.starts_with(r"#1 ! starting \u001b")), "{rows:#?}");
    assert_eq!(rows.len(), ran.stderr.lines().count());
}

fn an_exchange_is_shown_without_its_secrets() {
    let (url, key) = (web::serve() + "/keyed", format!("X-Api-Key: {KEY}"));
    let ran =
        run(&["call", "echo", &format!("message={KEY}"), "--trace", "-H", &key, "--url", &url]);
    let ran =
        ran.prints(KEY).says(&format!("> POST {url}\n")).says("< HTTP 200").says("tools/call");
    let shown = ran.stderr.to_lowercase();
    for row in [
        "x-api-key: [hidden]",
        "cookie: [hidden]",
        "mcp-protocol-version: 2025-11-25",
        "< content-type: application/json",
    ] {
        assert!(shown.contains(row), "no {row} in {shown}");
    }
    assert!(!shown.contains(KEY) && !shown.contains(COOKIE), "{shown}");
}

fn a_login_is_shown_without_its_secrets() {
    let (sandbox, origin) = (Sandbox::new(), web::serve());
    let url = format!("{origin}/guarded");
    let flags = [
        "--url",
        &url,
        "--client-id",
        "mine",
        "--client-secret",
        KEY,
        "--trace",
        "--record",
        "run",
    ];
    let live = logins::log_in(&sandbox, &flags).says("code_verifier=[hidden]").prints("Logged in.");
    let replayed = sandbox.run(&["replay", "--messages", "run"]).exits(0).stdout;
    let mut rest = &*replayed;
    for step in [
        "< HTTP 401",
        &format!("> GET {origin}/.well-known/oauth-protected-resource/guarded"),
        &format!(r#""token_endpoint":"{origin}/as/token""#),
        &format!("> POST {origin}/as/token"),
        "grant_type=authorization_code&code=[hidden]",
        r#"{"access_token":"[hidden]","token_type":"Bearer"}"#,
        "Authorization: [hidden]",
    ] {
        rest = rest.split_once(step).unwrap_or_else(|| panic!("no {step} in {replayed}")).1;
    }
    let timeline = sandbox.run(&["replay", "run"]).prints("/as/token");
    assert_eq!(timeline.stderr, "");
    let logout = sandbox.run(&["logout", "--trace", "--url", &url]).prints("Logged out.");
    let logout = logout.says("/as/revoke").says("token=[hidden]").says("< HTTP 200");
    let all =
        [live.stderr, logout.stderr, replayed, fs::read_to_string(sandbox.path("run")).unwrap()]
            .concat();
    assert!(![KEY, COOKIE, CODE, TOKEN].iter().any(|secret| all.contains(secret)), "{all}");
}

fn a_search_for_a_remedy_is_shown_too() {
    run(&["tools", "--trace", "--url", &(web::serve() + "/guarded")])
        .exits(6)
        .says("authorization_servers");
}

fn a_failure_is_shown_before_its_error() {
    for (args, row) in [
        (&["call", "die", "--trace", "SERVER"][..], "* a call failed, may have run"),
        (&["tools", "--trace", "SERVER", "crash"], "! the database is missing"),
    ] {
        let ran = run(args).exits(3);
        assert!(ran.stderr.split_once("\nerror: ").unwrap().0.contains(row), "{ran:#?}");
    }
}

fn a_replay_shows_what_the_trace_did() {
    let (sandbox, message) = (Sandbox::new(), format!("message={}", server::HOSTILE.repeat(20)));
    let live =
        sandbox.run(&["call", "echo", &message, "--json", "--trace", "--record", "run", "SERVER"]);
    let replayed = sandbox.run(&["replay", "--messages", "run"]).prints("tools/call");
    assert_eq!(rows(&replayed.stdout), rows(&live.stderr));
    let all = sandbox.run(&["replay", "--trace", "--json", "run"]).json();
    let is_call = |row: &&serde_json::Value| row["text"].as_str().unwrap().contains("tools/call");
    assert_eq!(all.as_array().unwrap().iter().find(is_call).unwrap()["kind"], "sent");

    let whole = fs::read_to_string(sandbox.path("run")).unwrap();
    sandbox.write("cut", &whole[..whole.len() - 5]);
    sandbox.run(&["replay", "--messages", "cut"]).prints("tools/call").says("cut short");
    assert_eq!(replayed.stderr, "");
    sandbox.write("early", whole.split_once(r#"{"event":"closed""#).unwrap().0);
    sandbox.run(&["replay", "--messages", "early"]).exits(0).says("ends before its session");
    sandbox.write("damaged", whole.replacen('\n', "\n{oops\n", 1));
    sandbox.run(&["replay", "--messages", "damaged"]).exits(2).says("damaged: line 2");
}

fn a_pager_gets_the_whole_trace() {
    let (sandbox, message) =
        (Sandbox::new(), format!(r#"{{"message":"{}end"}}"#, "a ".repeat(100_000)));
    sandbox.write("script", format!("call echo {message}"));
    let mut child = sandbox
        .command(&["shell", "script", "--trace", "--record", "run", "SERVER"])
        .spawn()
        .unwrap();
    read_until(child.stdout.as_mut().unwrap(), "end");
    // Longer than a client waits for a recording that stands still.
    thread::sleep(Duration::from_secs(7));
    let live = Ran::after(child).exits(0).says("it has ended");
    assert_eq!(rows(&sandbox.run(&["replay", "--messages", "run"]).stdout), rows(&live.stderr));
}

fn stored_recordings_still_show_their_messages() {
    let sandbox = Sandbox::new();
    sandbox.write("1", include_str!("../../../mcp-sansio/tests/recording/v1-http.jsonl"));
    sandbox
        .run(&["replay", "--messages", "1"])
        .prints("#1 < HTTP 401")
        .says("doesn't hold what was sent");
    sandbox.write("2", include_str!("v2-login.jsonl"));
    sandbox.run(&["replay", "2"]).prints("oauth  #").prints("/as/token");
    let ran = sandbox.run(&["replay", "--messages", "2"]).prints(r#"> {"jsonrpc":"2.0""#);
    ran.prints("Authorization: [hidden]").prints(r#"< {"access_token":"[hidden]""#);
}
