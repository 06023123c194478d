//! What a full host offers, the limits, one tool in detail, and the help.

use serde_json::json;

use crate::run::{Sandbox, run};
use crate::web;

crate::trials![
    a_root_is_a_folder_or_a_uri,
    sampling_gets_the_canned_reply,
    meta_goes_with_the_request,
    a_capability_is_declared,
    a_log_level_is_asked_for_and_its_messages_shown,
    an_argument_is_completed,
    what_is_not_listed_is_called_without_a_listing,
    a_limit_that_an_error_names_can_be_set,
    each_limit_reaches_the_session,
    the_limits_of_oauth_can_be_set,
    a_ping_that_becomes_another_method_says_so,
    one_tool_is_shown_in_detail,
    the_help_only_names_the_rarer_flags,
];

fn a_root_is_a_folder_or_a_uri() {
    let sandbox = Sandbox::new();
    sandbox.write("my files/a", "");
    let ask = |flags: &[&str]| {
        sandbox.run(
            &[&["call", "relay", "--unlisted", "method=roots/list"], flags, &["SERVER"]].concat(),
        )
    };
    let roots =
        &ask(&["--root", "my files", "--root", "file:///elsewhere"]).exits(0).json()["roots"];
    let uri = roots[0]["uri"].as_str().unwrap();
    assert!(uri.starts_with("file:///") && uri.ends_with("/my%20files"), "{uri}");
    assert_eq!(
        (&roots[0]["name"], &roots[1]),
        (&json!("my files"), &json!({"uri": "file:///elsewhere"}))
    );
    assert!(ask(&[]).json()["roots"].is_null());
    ask(&["--root", "absent"]).exits(2).says("--root absent");
}

fn sampling_gets_the_canned_reply() {
    let message = json!({"role": "user", "content": {"type": "text", "text": "Any news?"}});
    let request = json!({"method": "sampling/createMessage", "params": {"messages": [message], "maxTokens": 9}});
    let ran = run(&[
        "call",
        "relay",
        "--unlisted",
        &request.to_string(),
        "--sampling-reply",
        "None.",
        "SERVER",
    ]);
    assert_eq!(ran.says("Any news?").json()["content"], json!({"type": "text", "text": "None."}));
}

fn meta_goes_with_the_request() {
    let ran = run(&["call", "whole", "--unlisted", "--meta", "a/b=c", "--meta", "n=[1]", "SERVER"]);
    let meta = &ran.exits(0).json()["_meta"];
    assert_eq!((&meta["a/b"], &meta["n"]), (&json!("c"), &json!([1])));
    run(&["tools", "--meta", "a", "SERVER"]).exits(2).says("--meta takes KEY=VALUE");
}

fn a_capability_is_declared() {
    run(&["info", "--capability", r#"experimental={"a":{}}"#, "--trace", "SERVER"])
        .exits(0)
        .says(r#""experimental":{"a":{}}"#);
    run(&["info", "--capability", "experimental=yes", "SERVER"])
        .exits(2)
        .says("--capability takes");
}

fn a_log_level_is_asked_for_and_its_messages_shown() {
    run(&["tools", "--log-level", "warning", "SERVER"])
        .says("log (warning): the level is set")
        .prints("echo");
    run(&["tools", "--log-level", "loud", "SERVER"]).exits(2).says("emergency");
}

fn an_argument_is_completed() {
    run(&["complete", "greet", "name=A", "SERVER"]).says("1 of 3").prints("Ada ref/prompt\n");
    let ran = run(&["complete", "note://users/{name}", "given=!", "name", "--json", "SERVER"]);
    assert_eq!(ran.json()["completion"]["values"], json!(["da ref/resource!"]));
    run(&["complete", "greet", "given", "name", "SERVER"]).exits(2).says("KEY=VALUE");
}

fn what_is_not_listed_is_called_without_a_listing() {
    let sandbox = Sandbox::new();
    sandbox.run(&["call", "whole", "a=1", "SERVER"]).exits(2).says("--unlisted");
    let sandbox = Sandbox::new();
    let ran = sandbox.run(&["call", "whole", "a=1", "b=x", "--unlisted", "SERVER"]);
    assert_eq!(ran.json()["arguments"], json!({"a": 1, "b": "x"}));
    sandbox.run(&["prompt", "other", "name=7", "--unlisted", "SERVER"]).prints(r#"Greet "7"."#);
    assert!(!sandbox.journal().iter().any(|method| method.ends_with("/list")));
}

fn a_limit_that_an_error_names_can_be_set() {
    run(&["tools", "--max-pages", "1", "SERVER"]).exits(3).says("`--max-pages N`");
    run(&["tools", "--max-pages", "2", "SERVER"]).prints("surroundings");
    run(&["call", "long", "--max-message-bytes", "64K", "SERVER"])
        .exits(3)
        .says("`--max-message-bytes SIZE`");
    run(&["call", "hang", "--unlisted", "--server-timeout", "200ms", "SERVER"])
        .exits(5)
        .says("`--server-timeout SECONDS`");
}

fn each_limit_reaches_the_session() {
    let names = "message-bytes pages reconnects redirects nesting queued-bytes calls input-rounds questions";
    let limits: Vec<_> = names.split(' ').zip(100_001..).collect();
    let flags: Vec<_> =
        limits.iter().map(|(name, value)| format!("--max-{name}={value}")).collect();
    let flags = flags.iter().map(String::as_str);
    let sandbox = Sandbox::new();
    sandbox.run(&Vec::from_iter(flags.chain(["info", "--record", "run", "SERVER"]))).exits(0);
    let recording = std::fs::read_to_string(sandbox.path("run")).unwrap();
    for (name, value) in limits {
        assert!(
            recording.contains(&format!(r#""max_{}":{value}"#, name.replace('-', "_"))),
            "{name}"
        );
    }
}

fn the_limits_of_oauth_can_be_set() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let ran = sandbox.run(&["login", "--no-browser", "--max-oauth-bytes", "9", "--url", &url]);
    ran.says("`--max-oauth-bytes SIZE`");

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let metadata = format!("http://{}/", silent.local_addr().unwrap());
    let url = url.replace("guarded", "keyed");
    let flags = ["--resource-metadata", &metadata, "--oauth-timeout", "1", "--url", &url];
    sandbox
        .run(&[&["login", "--no-browser"][..], &flags].concat())
        .says("`--oauth-timeout SECONDS`");
}

fn a_ping_that_becomes_another_method_says_so() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["request", "ping", "SERVER"]).exits(0).stderr, "");
    sandbox.can("server/discover", r#"{"supportedVersions":["2026-07-28"],"capabilities":{}}"#);
    sandbox
        .run(&["request", "ping", "SERVER"])
        .says("has no ping")
        .says("server/discover")
        .prints("2026");
    sandbox
        .run(&["request", "logging/setLevel", "level=info", "SERVER"])
        .exits(0)
        .says("nothing is sent");
}

fn one_tool_is_shown_in_detail() {
    let sandbox = Sandbox::new();
    let tool = r#"{"name":"add","title":"Add","description":"One.\n\nTwo\u001b.","own":1.10,
        "inputSchema":{"properties":{"a":{"type":"integer","minimum":3,"description":"The first"}}},
        "outputSchema":{"properties":{"sum":{"type":"number"}}},"annotations":{"readOnlyHint":true}}"#;
    let tool = tool.replace("\n        ", "");
    sandbox.can("tools/list", &format!(r#"{{"tools":[{{"name":"other"}},{tool}]}}"#));
    let ran =
        sandbox.run(&["tools", "add", "SERVER"]).prints("add (Add)\n  One.\n\n  Two\\u001b.\n");
    let ran = ran
        .prints("[a=<integer>]  The first")
        .prints("readOnlyHint: true")
        .prints(r#""minimum": 3"#);
    assert!(
        ran.stdout.split_once("Output schema:").unwrap().1.contains("sum")
            && !ran.stdout.contains("other")
    );
    assert_eq!(sandbox.run(&["tools", "add", "--json", "SERVER"]).stdout, tool + "\n");
    sandbox.run(&["tools", "ad", "SERVER"]).exits(2).says("did you mean add?");
}

fn the_help_only_names_the_rarer_flags() {
    let (short, long) =
        (run(&["call", "--help"]).prints("--sampling-reply,"), run(&["call", "--help-all"]));
    assert!(
        short.stdout.lines().count() <= 45 && !short.stdout.contains("--max-questions"),
        "{short:#?}"
    );
    long.prints("--sampling-reply <TEXT>").prints("--max-questions <N>");
}
