//! `--record` and `replay`.

use std::fs;

use crate::run::Sandbox;
use crate::web::{self, CODE, COOKIE, KEY, TOKEN};
use crate::{logins, server};

crate::trials![
    a_recorded_call_shows_in_its_replay,
    a_recording_holds_no_credential,
    a_failure_is_recorded_too,
    a_cut_recording_replays_and_a_damaged_one_is_named,
    a_difference_is_marked_and_the_rest_is_still_told,
    an_unwritable_recording_is_reported,
    only_a_recording_is_replaced,
    a_file_may_hold_several_sessions,
    replay_refuses_by_the_first_line_and_by_size,
];

fn a_recorded_call_shows_in_its_replay() {
    let (sandbox, url, key) =
        (Sandbox::new(), web::serve() + "/keyed", format!("X-Api-Key: {KEY}"));
    let call = ["call", "echo", "message=hi", "--record", "run", "--header", &key, "--url", &url];
    sandbox.run(&call).prints("hi");
    sandbox.run(&["replay", "run"]).prints("initialize").prints("tools/call");
    let steps = sandbox.run(&["replay", "run", "--json"]).exits(0).json();
    let mut steps = steps.as_array().unwrap().iter();
    assert!(steps.any(|step| step["step"].as_str().unwrap().contains("tools/call")));
}

fn a_recording_holds_no_credential() {
    let (sandbox, url, key) =
        (Sandbox::new(), web::serve() + "/guarded", format!("X-Api-Key: {KEY}"));
    logins::log_in(&sandbox, &["--record", "login", "--header", &key, "--url", &url]).exits(0);
    sandbox.run(&["tools", "--record", "tools", "--header", &key, "--url", &url]).prints("echo");
    for file in ["login", "tools"] {
        let timeline = sandbox.run(&["replay", file]).prints("initialize").stdout;
        let all = fs::read_to_string(sandbox.path(file)).unwrap() + &timeline;
        for secret in [KEY, COOKIE, CODE, TOKEN] {
            assert!(!all.contains(secret), "{secret} is in {all}");
        }
    }
}

fn a_failure_is_recorded_too() {
    let (sandbox, message) = (Sandbox::new(), format!("a={}", server::HOSTILE));
    sandbox.run(&["call", "die", &message, "--record", "run", "SERVER"]).exits(3);
    sandbox.run(&["replay", "run"]).prints("tools/call").prints("exited");
}

fn a_cut_recording_replays_and_a_damaged_one_is_named() {
    let sandbox = Sandbox::new();
    sandbox.run(&["tools", "--record", "run", "SERVER"]).exits(0);
    let whole = fs::read_to_string(sandbox.path("run")).unwrap();
    let replay = |text: &str| {
        sandbox.write("changed", text);
        sandbox.run(&["replay", "changed"])
    };
    replay(&whole[..whole.len() - 5]).prints("tools/list").prints("cut short");
    replay(&whole[..whole.find("tools/list").unwrap()]).exits(0).says("ends before its session");
    let mut lines: Vec<&str> = whole.lines().collect();
    lines[2] = "{oops";
    replay(&lines.join("\n")).exits(2).says("changed: line 3");
    replay(&whole.replacen(r#"mcp-sansio-recording":2"#, r#"mcp-sansio-recording":99"#, 1))
        .exits(2)
        .says("version 99");
    replay("").exits(2).says("not the start of a recording");
    sandbox.run(&["replay", "absent"]).exits(2).says("absent");
}

fn a_difference_is_marked_and_the_rest_is_still_told() {
    let sandbox = Sandbox::new();
    sandbox.run(&["tools", "--record", "run", "SERVER"]).exits(0);
    let whole = fs::read_to_string(sandbox.path("run")).unwrap();
    sandbox.write("run", whole.replace(r#"["tools/list"]"#, r#"["tools/all"]"#));
    let replayed = sandbox.run(&["replay", "run"]).exits(0).says("differs from the recording");
    let replayed = replayed.prints("tools/all").prints("(tools/list) succeeded").prints("release");
    assert!(!replayed.stderr.contains("ends before"), "{replayed:?}");
    let steps = sandbox.run(&["replay", "run", "--json"]).exits(0).json();
    assert_eq!(steps.as_array().unwrap().iter().filter(|it| it["differs"] == true).count(), 1);
}

fn an_unwritable_recording_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.run(&["tools", "--record", "no/folder", "SERVER"]).exits(7).says("no/folder");
    if cfg!(target_os = "linux") {
        let full = sandbox.run(&["call", "echo", "message=hi", "--record", "/dev/full", "SERVER"]);
        assert_eq!(full.exits(7).says("No space").stdout, "hi\n");
    }
}

fn only_a_recording_is_replaced() {
    let sandbox = Sandbox::new();
    let read = |name| fs::read_to_string(sandbox.path(name)).unwrap();
    sandbox.write("mcp.json", "{}");
    sandbox.run(&["tools", "--record", "mcp.json", "SERVER"]).exits(7).says("not a recording");
    assert_eq!((&*read("mcp.json"), sandbox.journal().len()), ("{}", 0));

    sandbox.write("old", r#"{"mcp-sansio-recording":1,"config":{}}"#);
    sandbox.run(&["info", "--record", "old", "SERVER"]).exits(0);
    assert!(read("old").starts_with(r#"{"mcp-sansio-recording":2,"#));

    sandbox.write("run", "");
    sandbox.run(&["tools", "--record", "run", "SERVER"]).exits(0);
    sandbox.run(&["info", "--record", "run", "--url", "no URL"]).exits(2);
    assert!(read("run").contains("tools/list"));
    sandbox.run(&["info", "--record", "run", "SERVER"]).exits(0);
    assert!(!read("run").contains("tools/list"));
    assert_eq!(sandbox.run(&["replay", "run"]).prints("closed").stderr, "");
}

/// A server that doesn't ask for a login is connected to twice.
fn a_file_may_hold_several_sessions() {
    let sandbox = Sandbox::new();
    sandbox.run(&["login", "--no-browser", "--record", "run", "--url", &web::serve()]).exits(0);
    let replayed = sandbox.run(&["replay", "run"]).exits(0);
    assert_eq!(replayed.stdout.matches("event  closed").count(), 2, "{replayed:?}");
}

fn replay_refuses_by_the_first_line_and_by_size() {
    let sandbox = Sandbox::new();
    sandbox.run(&["info", "--record", "run", "SERVER"]).exits(0);
    sandbox.write("disk", "");
    for (name, cause) in [("run", "limit of 1 GiB"), ("disk", "not the start of a recording")] {
        let file = fs::File::options().write(true).open(sandbox.path(name)).unwrap();
        file.set_len((1 << 30) + 1).unwrap();
        sandbox.run(&["replay", name]).exits(2).says(cause);
    }
}
