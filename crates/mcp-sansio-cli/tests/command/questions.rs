//! A server's questions, and where their answers may come from.

use std::fs::File;
use std::io::Seek;

use serde_json::json;

use crate::run::{Ran, Sandbox, run};

crate::trials![
    answers_that_would_go_unused_are_refused,
    a_form_is_filled_in_line_by_line,
    a_question_can_be_declined_or_left,
    a_visit_sets_out_its_true_host,
    a_format_is_asked_for_and_held_to,
    a_scripts_input_is_not_read,
    a_file_of_answers_works_however_it_was_saved,
    a_line_that_misfits_shifts_no_others,
    answers_that_cant_be_had_are_refused_before_the_call,
];

fn answer(tool: &str, lines: &str) -> Ran {
    Sandbox::new().run_with_input(&["call", "--answers", "-", tool, "SERVER"], lines)
}

fn a_form_is_filled_in_line_by_line() {
    let ran = answer("ask", "old\n-1\n41\n\n\n007\n").says(r#"The server "test-server" ("#);
    let ran = ran.says("Who are you?").says("required").says("takes integer").says("at least 0");
    let content = json!({"name": "007", "age": 41, "color": "blue"});
    assert_eq!(ran.exits(0).json(), json!({"action": "accept", "content": content}));
    answer("ask", "98765432109876543210987\n\nAda").prints(r#""age":98765432109876543210987"#);
}

fn a_question_can_be_declined_or_left() {
    assert_eq!(answer("ask", "/decline\n").json()["action"], "decline");
    assert_eq!(answer("ask", "41\n").says("--answers has no more").json()["action"], "cancel");
    assert_eq!(run(&["call", "ask", "--no-input", "SERVER"]).exits(0).stderr, "");
    assert_eq!(answer("visit", "y\n").says("http://127.0.0.1/pay").json()["action"], "accept");
}

/// Has the server ask this question.
fn put(question: serde_json::Value, lines: &str) -> Ran {
    let words = ["call", "visit", "--answers", "-", "--args", &question.to_string(), "SERVER"];
    Sandbox::new().run_with_input(&words, lines)
}

fn a_visit_sets_out_its_true_host() {
    let (url, message) = ("https://good.example@evil.example/pay", "Pay\n  Host: good.example");
    let ran = put(json!({"mode": "url", "url": url, "message": message}), "\n").says(url);
    let hosts: Vec<_> = ran.stderr.lines().filter(|line| line.starts_with("  Host")).collect();
    assert_eq!((hosts, &ran.json()["action"]), (vec!["  Host: evil.example"], &json!("decline")));
    let nowhere = put(json!({"mode": "url", "url": ""}), "y\n").says("names no page");
    assert_eq!(nowhere.json()["action"], "cancel");
}

fn a_format_is_asked_for_and_held_to() {
    let fields = json!({"to": {"type": "string", "format": "email", "maxLength": 9}});
    let form = json!({"url": "", "message": "?", "requestedSchema": {"properties": fields}});
    let ran = put(form.clone(), "ada\na@b.c\n").says("to (an email address; at most 9 characters;");
    assert_eq!(ran.json()["content"], json!({"to": "a@b.c"}));
    let ran = put(form, &"ada\n".repeat(5)).says("to takes an email address");
    assert_eq!(ran.json()["action"], "cancel");
}

fn a_scripts_input_is_not_read() {
    let sandbox = Sandbox::new();
    sandbox.write("list", "41\nred\nsecret\n");
    for tool in ["ask", "visit"] {
        let mut list = File::open(sandbox.path("list")).unwrap();
        let mut command = sandbox.command(&["call", tool, "SERVER"]);
        let ran = Ran::after(command.stdin(list.try_clone().unwrap()).spawn().unwrap());
        assert_eq!(
            ran.says("not a terminal").says("--answers").json(),
            json!({"action": "cancel"})
        );
        assert_eq!(list.stream_position().unwrap(), 0);
    }
}

fn from_file(bytes: &[u8]) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("answers", bytes);
    sandbox.run(&["call", "ask", "--answers", "answers", "SERVER"])
}

fn a_file_of_answers_works_however_it_was_saved() {
    let text = "\u{feff}41\r\n\r\nZoë";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for ran in [from_file(text.as_bytes()), from_file(&utf16), answer("ask", text)] {
        assert_eq!(ran.json()["content"], json!({"name": "Zoë", "age": 41, "color": "blue"}));
    }
    assert_eq!(from_file(b"41\n\nZo\xeb\n").says("not UTF-8").json()["action"], "cancel");
}

fn a_line_that_misfits_shifts_no_others() {
    let ran = from_file(b"old\n\n\nAda\n").says("--answers for age doesn't fit");
    assert_eq!(ran.json(), json!({"action": "cancel"}));
    assert_eq!(answer("ask", &"y\n".repeat(1000)).stderr.matches("takes integer").count(), 5);
}

fn answers_that_cant_be_had_are_refused_before_the_call() {
    let sandbox = Sandbox::new();
    sandbox.run(&["call", "ask", "--answers", "absent", "SERVER"]).exits(2).says("absent");
    let both = ["call", "ask", "--answers", "-", "--args", "-", "SERVER"];
    sandbox.run_with_input(&both, "{}\ny\n").exits(2).says("both");
    assert_eq!(sandbox.journal(), [""; 0]);
}

fn answers_that_would_go_unused_are_refused() {
    let ran = Sandbox::new().run(&["call", "ask", "--answers", "-", "--no-input", "SERVER"]);
    ran.exits(2).says("--no-input");
}
