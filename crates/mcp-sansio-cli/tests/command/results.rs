//! What a server gave comes out whole and unchanged, or the command says what is missing.

use std::fs;

use crate::run::Sandbox;
use crate::server::HOSTILE;

crate::trials![
    a_file_gets_a_resources_own_bytes,
    a_file_gets_the_text_of_calls_and_prompts,
    parts_are_joined_and_a_bad_one_is_named,
    results_keep_their_digits,
    schemas_keep_their_digits,
    errors_and_notifications_keep_their_digits,
    a_bad_block_costs_no_other,
    a_result_that_cant_be_decoded_is_given_as_it_came,
    what_is_not_shown_is_mentioned,
    an_empty_result_is_never_met_with_silence,
];

const NUMBERS: [&str; 4] =
    ["123456789012345678901234567890", "0.12345678901234567890123", "1.10", "1e999"];

fn a_file_gets_a_resources_own_bytes() {
    let sandbox = Sandbox::new();
    let text = format!("one\r\n{HOSTILE}");
    for (uri, bytes) in [("note://text", text.as_bytes()), ("note://bytes", &[0, 1, 2])] {
        let (ran, file) = sandbox.run_into_file(&["read", uri, "SERVER"]);
        assert_eq!((&*ran.exits(0).stderr, &*file), ("", bytes));
    }
}

fn a_file_gets_the_text_of_calls_and_prompts() {
    let (sandbox, text) = (Sandbox::new(), format!("{HOSTILE}\u{202e}\r\n"));
    let (_, file) = sandbox.run_into_file(&["call", "echo", &format!("message={text}"), "SERVER"]);
    assert_eq!(file, text.as_bytes());
    sandbox.can(
        "prompts/get",
        r#"{"messages":[{"role":"user","content":{"type":"text","text":"\f\r\n"}}]}"#,
    );
    assert_eq!(
        sandbox.run_into_file(&["prompt", "greet", "name=a", "SERVER"]).1,
        b"user:\n\x0c\r\n"
    );
}

fn parts_are_joined_and_a_bad_one_is_named() {
    let sandbox = Sandbox::new();
    let read = |middle: &str| {
        let parts = format!(
            r#"{{"contents":[{{"uri":"a","text":"x"}},{middle},{{"uri":"c","blob":"/w=="}}]}}"#
        );
        sandbox.can("resources/read", &parts);
        let (ran, file) = sandbox.run_into_file(&["read", "a", "SERVER"]);
        assert_eq!(file, b"x\xff");
        ran
    };
    read(r#"{"uri":"b","text":""}"#).exits(0).says("part 3 of 3 (c): 1 bytes").says("--save");
    read(r#"{"uri":"b","blob":"?"}"#).exits(3).says("part 2 of 3 (b) is left out");
    read("7").exits(3).says("part 2 of 3");
}

fn results_keep_their_digits() {
    let (sandbox, numbers) = (Sandbox::new(), NUMBERS.join(","));
    let capabilities =
        format!(r#"{{"tools":{{}},"resources":{{}},"experimental":{{"a":[{numbers}]}}}}"#);
    sandbox.can(
        "initialize",
        &format!(r#"{{"protocolVersion":"2025-11-25","capabilities":{capabilities}}}"#),
    );
    sandbox
        .can("tools/call", &format!(r#"{{"content":[],"structuredContent":{{"a":[{numbers}]}}}}"#));
    sandbox.can("mirror", &format!(r#"{{"a":[{numbers}]}}"#));
    let resources = NUMBERS.map(|it| {
        format!(r#"{{"uri":"a:{}","name":"a","annotations":{{"priority":{it}}}}}"#, it.len())
    });
    sandbox.can("resources/list", &format!(r#"{{"resources":[{}]}}"#, resources.join(",")));
    for line in
        ["info --json", "resources --json", "call fail", "call fail --json", "request mirror"]
    {
        let words: Vec<_> = line.split(' ').chain(["SERVER"]).collect();
        NUMBERS.iter().fold(sandbox.run(&words), |ran, number| ran.prints(number));
    }
}

fn schemas_keep_their_digits() {
    let sandbox = Sandbox::new();
    for number in NUMBERS {
        let schema =
            format!(r#"{{"properties":{{"a":{{"enum":[{number}],"default":{number}}}}}}}"#);
        sandbox.can(
            "tools/list",
            &format!(r#"{{"tools":[{{"name":"verbatim","inputSchema":{schema}}}]}}"#),
        );
        sandbox.run(&["tools", "SERVER"]).prints(&format!("[a=<{number}>]  (default: {number})"));
        let sent = format!(r#"{{"a":{number}}}"#);
        for words in [format!("a={number}"), format!("--args={sent}")] {
            sandbox.run(&["call", "verbatim", &words, "SERVER"]).prints(&sent);
        }
    }
}

fn errors_and_notifications_keep_their_digits() {
    let (sandbox, data) = (Sandbox::new(), format!(r#"{{"z":[{}],"a":1}}"#, NUMBERS.join(",")));
    let error = format!(
        r#"{{"jsonrpc":"2.0","id":$ID,"error":{{"code":1,"message":"no","data":{data}}}}}"#
    );
    sandbox.write("canned/tools/call", error);
    let refused = sandbox.run(&["call", "fail", "--json", "SERVER"]).exits(4);
    assert!(refused.stdout.contains(&format!(r#""data":{data}"#)), "{refused:?}");

    let paid = format!(r#"{{"jsonrpc":"2.0","method":"notifications/paid","params":{data}}}"#);
    sandbox.write("canned/notifications/initialized", paid);
    sandbox.run(&["watch", "--json", "--timeout", "2", "--record", "run", "SERVER"]).prints(&data);
    sandbox.run(&["replay", "run"]).prints(&data);
}

fn a_bad_block_costs_no_other() {
    let sandbox = Sandbox::new();
    let image = |data| format!(r#"{{"type":"image","mimeType":"image/png","data":"{data}"}}"#);
    let blocks =
        format!(r#"[{},{{"type":"text","text":"order 7"}},{}]"#, image("iVB…"), image("iVBORw=="));
    for (is_error, flag, code) in
        [(false, "--no-input", 3), (false, "--json", 3), (true, "--no-input", 1)]
    {
        sandbox.can("tools/call", &format!(r#"{{"isError":{is_error},"content":{blocks}}}"#));
        let ran = sandbox.run(&["call", "picture", flag, "--save", "out", "SERVER"]);
        let ran = ran.exits(code).says("block 1 (image)").says("not base64").says("image-1.png");
        let shown = if is_error { ran.stderr } else { ran.stdout };
        assert!(shown.contains("order 7") && shown.contains("iVB…"), "{shown}");
        assert_eq!(fs::read(sandbox.path("out/image-1.png")).unwrap(), b"\x89PNG");
        fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
}

fn a_result_that_cant_be_decoded_is_given_as_it_came() {
    let sandbox = Sandbox::new();
    sandbox.can("tools/call", r#"{"orders":[7]}"#);
    sandbox.run(&["call", "fail", "SERVER"]).exits(3).says(r#"{"orders":[7]}"#);
    let failed = sandbox.run(&["call", "fail", "--json", "SERVER"]).exits(3).json();
    assert_eq!(failed["error"]["result"]["orders"][0], 7);
}

fn what_is_not_shown_is_mentioned() {
    let sandbox = Sandbox::new();
    let call = |text: &str, structured: &str| {
        let content = serde_json::json!([{"type": "text", "text": text}]);
        sandbox.can(
            "tools/call",
            &format!(r#"{{"content":{content},"structuredContent":{structured}}}"#),
        );
        sandbox.run(&["call", "fail", "SERVER"]).exits(0)
    };
    call("Found one.", r#"{"items":[1]}"#).says("--json");
    assert_eq!(call(r#"{"items": [1]}"#, r#"{"items":[1]}"#).stderr, "");
    assert_eq!(call("Found one.", r#"{"result":"Found one."}"#).stderr, "");

    sandbox.can("prompts/list", r#"{"prompts":[{"name":"good"},{"title":"nameless"}]}"#);
    sandbox.run(&["prompts", "SERVER"]).prints("good").says("warning: left").says("nameless");
}

fn an_empty_result_is_never_met_with_silence() {
    let sandbox = Sandbox::new();
    let call = |result| {
        sandbox.can("tools/call", result);
        sandbox.run(&["call", "fail", "SERVER"])
    };
    assert_eq!(call(r#"{"content":[]}"#).exits(0).says("The result is empty").stdout, "");
    call(r#"{"content":[],"output":"order 7"}"#).prints("order 7");
    call(r#"{"content":[],"isError":true}"#).exits(1).says("gave no reason");
    call(r#"{"is_error":true,"message":"out of ink"}"#).exits(1).says("out of ink");
    sandbox.can("resources/read", r#"{"contents":[]}"#);
    sandbox.run(&["read", "a", "SERVER"]).exits(0).says("The result is empty");
}
