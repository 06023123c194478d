//! `shell`, with its commands from a script.

use std::io::Write;

use serde_json::{Value, json};

use crate::processes::{assert_server_is_gone, read_until};
use crate::run::{Ran, Sandbox};

crate::trials![
    commands_share_one_server,
    a_script_may_be_saved_in_any_way,
    a_script_stops_at_its_first_failure_unless_told_to_go_on,
    json_is_a_line_for_each_command,
    a_commands_flags_hold_for_it_alone,
    notifications_are_printed_as_they_come,
    tools_are_listed_again_only_after_a_change,
    reconnect_starts_a_new_server_and_renews_subscriptions,
    answers_go_on_after_a_reconnect,
    a_script_connects_before_its_first_line,
    a_flaw_in_a_script_is_a_failure_like_any_other,
    a_path_is_no_command,
    stdin_has_one_use,
];

fn follow(sandbox: &Sandbox, flags: &[&str], script: &str) -> Ran {
    sandbox.run_with_input(&[&["shell"], flags, &["SERVER"]].concat(), script)
}

fn count(sandbox: &Sandbox, method: &str) -> usize {
    sandbox.journal().iter().filter(|seen| *seen == method).count()
}

fn commands_share_one_server() {
    let sandbox = Sandbox::new();
    sandbox.write("answers", "y\n");
    let script = "info\ntools echo\nresources\nread note://bytes\nprompts\nprompt greet name=Ada\n\
        complete greet name\nrequest mirror value=7\ncall visit\nhelp\nexit\ncall die\n";
    let ran = follow(&sandbox, &["--answers", "answers"], script);
    let ran =
        ran.prints("test-server").prints("What to say").prints("3 bytes").prints("Greet \"Ada\"");
    ran.prints("da ref/prompt").prints("\"value\": 7").prints("accept").prints("reconnect");
    assert_eq!(count(&sandbox, "initialize"), 1);
    assert_server_is_gone(&sandbox);
}

fn a_script_may_be_saved_in_any_way() {
    let sandbox = Sandbox::new();
    let script = "\u{feff}# Two calls.\r\n\r\ncall echo message='é b'  # one\r\ncall verbatim {\r\n\"zip\": \"it's\"} \\\r\n tags=[\"a\"]";
    sandbox.write("utf-8", script);
    sandbox.write("utf-16", Vec::from_iter(script.encode_utf16().flat_map(u16::to_le_bytes)));
    for file in ["utf-8", "utf-16"] {
        assert_eq!(
            follow(&sandbox, &[file], "").exits(0).stdout,
            "é b\n{\"tags\":[\"a\"],\"zip\":\"it's\"}\n"
        );
    }
    follow(&sandbox, &["absent"], "").exits(2).says("absent");
    follow(&sandbox, &[], "\ncall echo message=it's\n\n")
        .exits(2)
        .says("line 2: a quote is not closed");
}

fn a_script_stops_at_its_first_failure_unless_told_to_go_on() {
    let (sandbox, script) =
        (Sandbox::new(), "call echo message=a\ncall fail\ncal\ncall echo message=b\n");
    assert_eq!(
        follow(&sandbox, &[], script).exits(1).says("line 2: the tool \"fail\"").stdout,
        "a\n"
    );
    let ran =
        follow(&sandbox, &["--keep-going"], script).exits(1).says("line 3: unrecognized command");
    assert_eq!(ran.stdout, "a\nb\n");
}

fn json_is_a_line_for_each_command() {
    let ran =
        follow(&Sandbox::new(), &["--json"], "request mirror value=1\ncall refuse\n").exits(4);
    let lines: Vec<Value> =
        ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (lines.len(), &lines[0], &lines[1]["error"]["code"]),
        (2, &json!({"value": 1}), &json!(-32602))
    );
}

fn a_commands_flags_hold_for_it_alone() {
    let script = "call whole --unlisted --meta b=2\ncall whole --unlisted\nrequest mirror value=one --json --trace\n\
        request mirror value=two\ntrace on\nrequest mirror value=three\ntrace off\nrequest mirror value=four\n";
    let ran = follow(&Sandbox::new(), &["--meta", "a=1"], script)
        .prints(r#""a":1,"b":2}"#)
        .prints(r#""a":1}"#);
    let ran = ran.prints(r#"{"value":"one"}"#).prints(r#""value": "two""#);
    assert_eq!(
        ["one", "two", "three", "four"].map(|it| ran.stderr.matches(it).count()),
        [2, 0, 2, 0],
        "{ran:#?}"
    );
}

fn notifications_are_printed_as_they_come() {
    let sandbox = Sandbox::new();
    let mut child = sandbox.command(&["shell", "SERVER"]).spawn().unwrap();
    for (command, news) in [
        ("subscribe note://text", r#"resources/updated {"uri":"note://text"}"#),
        ("log-level error", "log (error): the level is set"),
    ] {
        writeln!(child.stdin.as_mut().unwrap(), "{command}").unwrap();
        read_until(child.stderr.as_mut().unwrap(), news);
    }
    let rest = "unsubscribe note://text\nwait 10ms\nrequest ping\nunsubscribe note://text";
    writeln!(child.stdin.take().unwrap(), "{rest}").unwrap();
    Ran::after(child).exits(2).says("line 6: there is no subscription");
    assert_eq!(count(&sandbox, "resources/unsubscribe"), 1);
}

fn tools_are_listed_again_only_after_a_change() {
    let sandbox = Sandbox::new();
    sandbox.can("tools/list", r#"{"tools":[{"name":"verbatim"},{"name":"change"}]}"#);
    follow(&sandbox, &[], "call verbatim\ncall verbatim\ncall change\ncall verbatim\n").exits(0);
    assert_eq!(count(&sandbox, "tools/list"), 2);
}

fn reconnect_starts_a_new_server_and_renews_subscriptions() {
    let sandbox = Sandbox::new();
    follow(
        &sandbox,
        &["--record", "run"],
        "subscribe note://text\nreconnect\ncall echo message=hi\n",
    )
    .prints("hi");
    assert_eq!(["initialize", "resources/subscribe"].map(|it| count(&sandbox, it)), [2, 2]);
    assert_eq!(sandbox.run(&["replay", "run"]).prints("tools/call").stderr, "");
}

fn answers_go_on_after_a_reconnect() {
    let sandbox = Sandbox::new();
    sandbox.write("answers", "y\nn\n");
    sandbox.write("script", "call visit\nreconnect\ncall visit\n");
    for answers in ["answers", "-"] {
        let ran = follow(&sandbox, &["script", "--answers", answers], "y\nn\n").exits(0);
        assert_eq!(ran.stdout, "{\"action\":\"accept\"}\n{\"action\":\"decline\"}\n");
    }
}

fn a_script_connects_before_its_first_line() {
    let sandbox = Sandbox::new();
    follow(&sandbox, &["--log-level", "info"], "wait 10ms\n").exits(0).says("the level is set");
    sandbox.run(&["shell"]).exits(2).says("name a server");
    let ran = sandbox.run_with_input(&["shell", "--keep-going", "SERVER", "crash"], "info\ninfo\n");
    assert_eq!(ran.exits(3).stderr.matches("error: ").count(), 1);
}

fn a_flaw_in_a_script_is_a_failure_like_any_other() {
    let sandbox = Sandbox::new();
    let long = format!("info '{}'", "a line\n".repeat(200_000));
    for (rest, flaw) in [
        (&b"info '"[..], "a quote"),
        (b"\xe9\n", "it is not UTF-8"),
        (long.as_bytes(), "the command is longer"),
    ] {
        sandbox.write("script", [b"call fail\n", rest].concat());
        let ran = follow(&sandbox, &["script", "--keep-going", "--json"], "").exits(1);
        assert!(
            ran.stdout.lines().nth(1).unwrap().contains(&format!("line 2: {flaw}")),
            "{ran:#?}"
        );
    }
}

fn a_path_is_no_command() {
    for word in ["notes/exit.txt", "info.json", "..", "''"] {
        follow(&Sandbox::new(), &[], word).exits(2).says("line 1: unrecognized command");
    }
    follow(&Sandbox::new(), &[], "help call").prints("Usage: call [");
}

fn stdin_has_one_use() {
    let sandbox = Sandbox::new();
    follow(&sandbox, &["--answers", "-"], "").exits(2).says("both the commands and the answers");
    follow(&sandbox, &[], "call echo --args -\n{}\n").exits(2).says("can't come from stdin");
}
