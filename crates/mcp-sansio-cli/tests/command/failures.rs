//! Each failure has its exit code and names its cause.

use std::net::TcpListener;

use crate::run::{Sandbox, run};
use crate::web::{self, KEY};

crate::trials![
    a_tools_own_error_is_1,
    wrong_usage_is_2_and_calls_nothing,
    a_server_must_be_named_once,
    a_failed_connection_is_3,
    a_refusal_is_4,
    a_timeout_is_5,
    a_missing_key_is_6,
    header_values_are_never_shown,
    an_echoed_key_is_in_no_log_or_error,
    a_listing_that_is_not_whole_says_so,
];

fn a_tools_own_error_is_1() {
    run(&["call", "fail", "SERVER"]).exits(1).says("out of paper");
    assert_eq!(run(&["call", "fail", "--json", "SERVER"]).exits(1).json()["isError"], true);
}

fn wrong_usage_is_2_and_calls_nothing() {
    let sandbox = Sandbox::new();
    let call = |words: &[&str]| sandbox.run(&[&["call"], words, &["SERVER"]].concat()).exits(2);
    call(&["ecoh"]).says(r#"no tool "ecoh""#).says("did you mean echo?");
    call(&["zzz"]).says("its tools are: echo, verbatim");
    call(&["echo", "mesage=hi"]).says("did you mean message?");
    call(&["echo"]).says("needs the argument message=<string>");
    call(&["echo", "hello"]).says("'hello' is not KEY=VALUE");
    call(&["echo", "message=a", "message=b"]).says("twice");
    call(&["verbatim", "count=many"]).says(r#""count" takes integer, not "many""#);
    assert!(!sandbox.journal().contains(&"tools/call".into()));
}

fn a_server_must_be_named_once() {
    run(&["tools"]).exits(2).says("--url");
    run(&["tools", "--url", "http://127.0.0.1/", "SERVER"]).exits(2).says("only one");
    run(&["tools", "npx", "server"]).exits(2).says("put -- before");
    run(&["tools", "--url", "localhost/mcp"]).exits(2).says("http://");
    run(&["tools", "--header", "A: b", "SERVER"]).exits(2).says("header");
    run(&["tools", "--env", "A", "SERVER"]).exits(2).says("KEY=VALUE");
}

fn a_failed_connection_is_3() {
    run(&["tools", "--", "no-such-program"]).exits(3).says("no-such-program");
    run(&["tools", "SERVER", "crash"]).exits(3).says("the database is missing");
    run(&["tools", "--timeout", "0.3", "SERVER", "mute"]).exits(3);
    run(&["call", "die", "SERVER"]).exits(3).says("may have run");

    let vacated = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    run(&["tools", "--url", &format!("http://{vacated}/")]).exits(3).says("refused");

    let origin = web::serve();
    let failed = run(&["tools", "--json", "--url", &format!("{origin}/500")]).exits(3);
    assert_eq!(failed.says("500").says("the gateway is down").json()["error"]["httpStatus"], 500);
    run(&["tools", "--transport", "streamable-http", "--url", &origin]).prints("echo");
    run(&["tools", "--transport", "sse", "--url", &origin]).exits(3).says("405");
}

fn a_refusal_is_4() {
    let refused = run(&["call", "refuse", "--json", "SERVER"]).exits(4).says("not today");
    assert_eq!(refused.json()["error"]["code"], -32602);
    run(&["call", "visit", "first=true", "SERVER"]).exits(4).says("open http://127.0.0.1/pay");
}

fn a_timeout_is_5() {
    run(&["call", "hang", "--timeout", "3", "SERVER"]).exits(5).says("may have run");
}

fn a_missing_key_is_6() {
    run(&["tools", "--url", &(web::serve() + "/keyed")]).exits(6).says("--header");
}

fn header_values_are_never_shown() {
    let url = web::serve() + "/500";
    for slip in [
        &["--header", "X-Api-Key: KEY"][..],
        &["--header", "KEY"],
        &["--header", "X-Api-Key KEY"],
        &["--header", "X-Api-Key=KEY:1"],
        &["--header", "X-Api-Key:", "KEY"],
        &["--header", "Authorization:Bearer", "KEY"],
        &["--header", "X-Api-Key: KEY\r\nHost: other"],
        &["--header", "X Api Key: KEY"],
        &["--headr", "X-Api-Key: KEY"],
        &["--headr=X-Api-Key: KEY"],
        &["--header X-Api-Key: KEY"],
        &["X-Api-Key: KEY"],
        &["X-Api-Key: KEY=="],
    ] {
        let slip: Vec<String> = slip.iter().map(|word| word.replace("KEY", KEY)).collect();
        let slip: Vec<&str> = slip.iter().map(String::as_str).collect();
        for subcommand in [&["tools"][..], &["call", "echo"]] {
            let ran = run(&[subcommand, &slip, &["-v", "--json", "--url", &url]].concat());
            assert!(!format!("{ran:?}").contains(KEY), "{slip:?}: {ran:?}");
            ran.says("error");
        }
    }
}

fn an_echoed_key_is_in_no_log_or_error() {
    let sandbox = Sandbox::new();
    let log =
        r#"{"method":"notifications/message","params":{"level":"info","data":"using k3y\/one"}}"#;
    let error = r#"{"id":$ID,"error":{"code":1,"message":"k3y%2Fone","data":{"key":"k3y\/one","plan":"free"}}}"#;
    sandbox.write("canned/tools/call", format!("{log}\n{error}"));
    let words =
        ["call", "fail", "-v", "--json", "--record", "file", "-e", "API_KEY=k3y/one", "SERVER"];
    let ran = sandbox.run(&words).exits(4).says("using [secret]");
    assert_eq!(ran.json()["error"]["data"], serde_json::json!({"key": "[secret]", "plan": "free"}));
    let recording = std::fs::read_to_string(sandbox.path("file")).unwrap();
    assert!(!format!("{ran:?}{recording}").contains("k3y"), "{ran:?}{recording}");
}

fn a_listing_that_is_not_whole_says_so() {
    let sandbox = Sandbox::new();
    sandbox.can("tools/list", r#"{"tools":[{"name":"first"}],"nextCursor":"stuck"}"#);
    let ran = sandbox.run(&["tools", "SERVER"]).prints("first").says("there may be more tools");
    assert_eq!(ran.stderr.lines().count(), 1, "{ran:?}");
}
