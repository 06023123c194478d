//! Modes, links, pipes and writes that fail.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::run::{Ran, Sandbox};

crate::trials![
    only_its_owner_can_read_a_recording,
    a_link_is_judged_by_its_target,
    a_recording_can_share_stdout,
    a_recording_is_added_to_the_log_that_stderr_goes_to,
    a_failed_write_costs_no_result,
    a_folder_that_takes_no_file_is_refused_before_the_call,
    a_result_that_stdout_wont_take_goes_to_stderr,
];

fn run_after(sandbox: &Sandbox, setup: &str, args: &[&str]) -> Ran {
    Ran::after(sandbox.command_after(setup, args).spawn().unwrap())
}

fn only_its_owner_can_read_a_recording() {
    let sandbox = Sandbox::new();
    for _new_and_then_replaced in 0..2 {
        run_after(&sandbox, "umask 0", &["info", "--record", "run", "SERVER"]).exits(0);
        assert_eq!(fs::metadata(sandbox.path("run")).unwrap().permissions().mode() & 0o777, 0o600);
        fs::set_permissions(sandbox.path("run"), Permissions::from_mode(0o666)).unwrap();
    }
}

fn a_link_is_judged_by_its_target() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "mine");
    symlink("notes", sandbox.path("link")).unwrap();
    sandbox.run(&["info", "--record", "link", "SERVER"]).exits(7);
    assert_eq!(fs::read(sandbox.path("notes")).unwrap(), b"mine");
    sandbox.write("notes", "");
    sandbox.run(&["info", "--record", "link", "SERVER"]).exits(0);
    sandbox.run(&["replay", "notes"]).prints("closed");
}

fn a_recording_can_share_stdout() {
    let sandbox = Sandbox::new();
    let call = ["call", "echo", "message=hi", "--record", "/dev/stdout", "SERVER"];
    let in_a_file = String::from_utf8(sandbox.run_into_file(&call).1).unwrap();
    for both in [sandbox.run(&call).exits(0).stdout, in_a_file] {
        let (result, recording): (Vec<_>, Vec<_>) = both.lines().partition(|&line| line == "hi");
        assert_eq!(result, ["hi"]);
        sandbox.write("run", recording.join("\n"));
        assert_eq!(sandbox.run(&["replay", "run"]).prints("closed").stderr, "");
    }
}

fn a_recording_is_added_to_the_log_that_stderr_goes_to() {
    let (sandbox, info) = (Sandbox::new(), ["info", "--record", "/dev/stderr", "SERVER"]);
    run_after(&sandbox, "exec 2> log; echo earlier >&2", &info).exits(0);
    let log = fs::read_to_string(sandbox.path("log")).unwrap();
    sandbox.write("run", log.strip_prefix("earlier\n").unwrap());
    sandbox.run(&["replay", "run"]).prints("closed");
}

fn a_failed_write_costs_no_result() {
    let (sandbox, large) = (Sandbox::new(), "AAAA".repeat(10_000));
    let image = |data| format!(r#"{{"type":"image","mimeType":"image/png","data":"{data}"}}"#);
    sandbox
        .can("tools/call", &format!(r#"{{"content":[{},{}]}}"#, image(&*large), image("iVBORw==")));

    let ran = run_after(&sandbox, "ulimit -f 8", &["call", "picture", "--save", "out", "SERVER"]);
    assert!(ran.exits(7).says("block 1 (image)").stdout.contains(&large));
    let saved: Vec<_> = fs::read_dir(sandbox.path("out"))
        .unwrap()
        .map(|it| fs::read(it.unwrap().path()).unwrap())
        .collect();
    assert_eq!(saved, [b"\x89PNG"]);

    let ran = run_after(
        &sandbox,
        "ulimit -f 8",
        &["call", "picture", "--json", "--record", "run", "SERVER"],
    );
    assert_eq!(ran.exits(7).says("the recording has stopped").json()["content"][0]["data"], large);
}

fn a_folder_that_takes_no_file_is_refused_before_the_call() {
    let sandbox = Sandbox::new();
    run_after(&sandbox, "ulimit -f 0", &["call", "picture", "--save", "out", "SERVER"])
        .exits(7)
        .says("out");
    assert!(!sandbox.path("journal").exists());
    assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 0);
}

fn a_result_that_stdout_wont_take_goes_to_stderr() {
    let (sandbox, text) = (Sandbox::new(), "x".repeat(20_000));
    let call = ["call", "echo", &format!("message={text}"), "SERVER"];
    run_after(&sandbox, "ulimit -f 8; exec > out", &call).exits(7).says(&text);
    sandbox.can("resources/read", &format!(r#"{{"contents":[{{"uri":"a","text":"{text}"}}]}}"#));
    run_after(&sandbox, "ulimit -f 8; exec > out", &["read", "a", "SERVER"]).exits(7).says(&text);
}
