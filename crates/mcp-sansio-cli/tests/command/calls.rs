//! `call`: arguments, results and saved content.

use std::fs;

use serde_json::json;

use crate::run::{Ran, Sandbox, run};
use crate::server::HOSTILE;
use crate::web::{self, KEY};

crate::trials![
    a_result_is_its_text_alone,
    flags_may_stand_anywhere,
    values_take_the_schemas_types,
    arguments_come_as_json_too,
    json_arguments_call_a_tool_that_is_not_listed,
    a_failed_listing_stops_only_what_needs_it,
    a_listing_that_meets_a_rate_limit_or_wants_a_login_stops_the_call,
    a_command_inherits_the_environment,
    json_holds_no_control_character,
    content_is_saved_under_names_of_our_own,
];

fn a_result_is_its_text_alone() {
    assert_eq!(run(&["call", "echo", "message=a=b", "SERVER"]).exits(0).stdout, "a=b\n");
    let result = run(&["call", "echo", "message=", "--json", "SERVER"]).exits(0).json();
    assert_eq!(result, json!({"content": [{"type": "text", "text": ""}]}));
}

fn flags_may_stand_anywhere() {
    let (url, key) = (web::serve() + "/keyed", format!("X-Api-Key: {KEY}"));
    run(&["call", "echo", "message=hi", "--header", &key, "--url", &url]).prints("hi");
    run(&["call", "--url", &url, "echo", "-H", &key, "message=hi"]).prints("hi");
    run(&["-H", &key, "--url", &url, "call", "echo", "message=hi", "-H", "A: b"]).prints("hi");
}

fn values_take_the_schemas_types() {
    run(&["call", "verbatim", "count=98765432109876543210987", "zip=007", "tags=[1]", "SERVER"])
        .prints(r#"{"count":98765432109876543210987,"tags":[1],"zip":"007"}"#);
}

fn arguments_come_as_json_too() {
    run(&["call", "verbatim", "--args", r#"{"count": 1, "zip": "a"}"#, "zip=2", "SERVER"])
        .prints(r#"{"count":1,"zip":"2"}"#);
    let from_stdin = ["call", "echo", "--args", "-", "SERVER"];
    Sandbox::new()
        .run_with_input(&from_stdin, "\u{feff}{\r\n\"message\": \"é\"\r\n}\r\n")
        .prints("é");
    Sandbox::new().run_with_input(&from_stdin, "[1]").exits(2).says("not a JSON object");
}

fn json_arguments_call_a_tool_that_is_not_listed() {
    let sandbox = Sandbox::new();
    sandbox.can("tools/list", r#"{"tools":[{"name":"other"}]}"#);
    sandbox.run(&["call", "echo", "message=hi", "SERVER"]).exits(2).says("--args");
    assert!(!sandbox.journal().contains(&"tools/call".into()));
    let ran = sandbox.run(&["call", "echo", "--args", r#"{"message":"hi"}"#, "SERVER"]);
    ran.prints("hi").says("isn't listed");
    sandbox.run(&["call", "refuse", "--args", "{}", "SERVER"]).exits(2).says("not today");
}

fn a_failed_listing_stops_only_what_needs_it() {
    let sandbox = Sandbox::new();
    let error = r#"{"jsonrpc":"2.0","id":$ID,"error":{"code":-32603,"message":"no index"}}"#;
    sandbox.write("canned/tools/list", error);
    sandbox.write("canned/prompts/list", error);
    sandbox.run(&["call", "verbatim", "zip=1", "SERVER"]).exits(4).says("no index").says("--args");
    sandbox.run(&["call", "verbatim", "SERVER"]).prints("{}").says("no index");
    sandbox.run(&["call", "verbatim", "--args", r#"{"a":1}"#, "SERVER"]).prints(r#"{"a":1}"#);
    sandbox.run(&["prompt", "greet", "name=7", "SERVER"]).prints(r#"Greet "7"."#);
}

fn a_listing_that_meets_a_rate_limit_or_wants_a_login_stops_the_call() {
    let origin = crate::web::serve();
    for (status, exit) in [(401, 6), (429, 3), (403, 0), (500, 0)] {
        let url = format!("{origin}/unlisting/{status}");
        for request in [["call", "verbatim"], ["prompt", "greet"]] {
            let ran =
                run(&[&request[..], &["--url", &url]].concat()).exits(exit).says("no listing");
            assert_eq!(ran.stdout.is_empty(), exit != 0, "{ran:#?}");
        }
    }
}

fn a_command_inherits_the_environment() {
    let sandbox = Sandbox::new();
    let mut command =
        sandbox.command(&["call", "surroundings", "--env", "B=x=y", "SERVER", "--json"]);
    let found = Ran::after(command.env("A", "kept").spawn().unwrap()).exits(0).json();
    assert_eq!((&found["env"]["A"], &found["env"]["B"]), (&json!("kept"), &json!("x=y")));
    assert_eq!(found["args"], json!(["--json"]));
}

fn json_holds_no_control_character() {
    let message = format!("message={HOSTILE}");
    let result = run(&["call", "echo", &message, "--json", "SERVER"]).json();
    assert_eq!(result["content"][0]["text"], HOSTILE);
}

fn content_is_saved_under_names_of_our_own() {
    let sandbox = Sandbox::new();
    sandbox.run(&["call", "picture", "SERVER"]).prints("image/png, 4 bytes").says("--save");
    sandbox.write("out/image-1.png", "mine");
    sandbox.run(&["call", "picture", "--save", "out", "SERVER"]).exits(0).says("image-2.png");
    let saved = |name| fs::read(sandbox.path("out").join(name)).unwrap();
    assert_eq!(saved("image-1.png"), b"mine");
    assert_eq!(saved("image-2.png"), b"\x89PNG");
    assert_eq!(saved("resource-3.bin"), [0, 1, 2]);
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 3);

    let read = sandbox.run(&["read", "note://text", "--save", "out", "--json", "SERVER"]);
    assert_eq!(read.says("resource-1.txt").json()["contents"][0]["uri"], "note://text");
    assert_eq!(saved("resource-1.txt"), format!("one\r\n{HOSTILE}").as_bytes());
    sandbox.run(&["call", "picture", "--save", "out/image-1.png", "SERVER"]).exits(7);
}
