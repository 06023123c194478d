//! `--config FILE --server NAME`, with each host's form.

mod flaws;
mod launching;
mod lists;
mod remote;

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};

use crate::run::{Ran, SERVE, Sandbox};
use crate::web::KEY;

pub(crate) fn trials() -> Vec<libtest_mimic::Trial> {
    [flaws::trials(), launching::trials(), lists::trials(), remote::trials()]
        .into_iter()
        .flatten()
        .collect()
}

fn program() -> Value {
    json!(env::current_exe().unwrap())
}

fn surroundings(sandbox: &Sandbox, file: &str) -> Value {
    let mut command = sandbox.command(&["call", "surroundings", "--config", file, "--server", "s"]);
    command.args(["--env", "FLAG=given"]).env("TOKEN", "t0k3n");
    Ran::after(command.spawn().unwrap()).exits(0).json()
}

/// Puts the server `s` in a file, in the form of that file's host.
fn list(sandbox: &Sandbox, file: &str, mut entry: Value) {
    if entry.get("url").is_none() {
        let more = entry["args"].as_array().cloned().unwrap_or_default();
        entry["args"] = [vec![json!(SERVE)], more].concat().into();
        entry["command"] = program();
    }
    let text = if file.ends_with(".toml") {
        let line = |(key, value): (&String, &Value)| match value.as_object() {
            Some(table) => {
                table.iter().map(|(name, it)| format!("{key}.{name} = {it}\n")).collect()
            }
            None => format!("{key} = {value}\n"),
        };
        "[mcp_servers.s]\n".to_owned()
            + &String::from_iter(entry.as_object().unwrap().iter().map(line))
    } else if file.contains("opencode") {
        if let Some(Value::Array(args)) = entry.as_object_mut().unwrap().remove("args") {
            entry["command"] = [vec![program()], args].concat().into();
        }
        json!({"mcp": {"s": entry}}).to_string()
    } else {
        let keys = [(".vscode", "servers"), ("zed/", "context_servers"), ("", "mcpServers")];
        let (_, key) = keys.iter().find(|(part, _)| file.contains(part)).unwrap();
        json!({*key: {"s": entry}}).to_string()
    };
    sandbox.write(file, text);
}

/// Runs the command on a file, in the folder `work`, with `home` as the home folder and a few variables.
fn from_shell(sandbox: &Sandbox, file: &str, args: &[&str]) -> Ran {
    fs::create_dir_all(sandbox.path("work")).unwrap();
    let mut command = sandbox.command(args);
    command.arg("--config").arg(sandbox.path(file)).current_dir(sandbox.path("work"));
    command.envs(["HOME", "USERPROFILE"].map(|name| (name, sandbox.path("home"))));
    command.envs([("COLOUR", "red"), ("BANK_TOKEN", KEY), ("MCP_SANSIO_INPUT_MY_KEY", "typed")]);
    Ran::after(command.spawn().unwrap())
}

/// The surroundings of a file's server, and the command's warnings.
fn launched(sandbox: &Sandbox, file: &str) -> (Value, String) {
    let ran = from_shell(sandbox, file, &["call", "surroundings", "--server", "s"]).exits(0);
    (ran.json(), ran.stderr)
}

fn launch(file: &str, entry: Value) -> (Value, String) {
    let sandbox = Sandbox::new();
    list(&sandbox, file, entry);
    launched(&sandbox, file)
}

#[track_caller]
fn assert_path(found: &Value, end: &str) {
    assert!(Path::new(found.as_str().unwrap()).ends_with(end), "{found} does not end in {end}");
}

/// The folder `work`, as a process in it sees it.
fn work(sandbox: &Sandbox) -> String {
    list(sandbox, "mcp.json", json!({}));
    launched(sandbox, "mcp.json").0["cwd"].as_str().unwrap().to_owned()
}
