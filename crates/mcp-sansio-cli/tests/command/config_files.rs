//! `--config FILE --server NAME`, with each application's form.

use std::{env, fs};

use mcp_sansio_blocking::config_file;
use serde_json::{Map, Value, json};

use crate::run::{Ran, SERVE, Sandbox};
use crate::web::{self, KEY};

crate::trials![
    a_claude_file_sets_arguments_and_variables,
    a_vs_code_file_saved_on_windows_works,
    each_application_has_its_place_for_the_list,
    remote_servers_have_types_and_headers,
    a_bad_entry_costs_only_itself,
    a_bad_file_is_named_with_its_flaw,
    each_limit_is_named,
    an_error_quotes_no_secret,
    entries_that_are_not_used_cost_only_their_text,
];

fn program() -> Value {
    json!(env::current_exe().unwrap())
}

fn surroundings(sandbox: &Sandbox, file: &str) -> Value {
    let mut command = sandbox.command(&["call", "surroundings", "--config", file, "--server", "s"]);
    command.args(["--env", "FLAG=given"]).env("TOKEN", "t0k3n");
    Ran::after(command.spawn().unwrap()).exits(0).json()
}

fn a_claude_file_sets_arguments_and_variables() {
    let sandbox = Sandbox::new();
    let variables =
        json!({"A": "${TOKEN}", "B": "${UNSET:-b}", "PORT": 80, "C": null, "FLAG": "file"});
    let entry = json!({"command": program(), "args": [SERVE, "two words", 1.50], "env": variables});
    sandbox.write("claude.json", json!({"theme": "dark", "mcpServers": {"s": entry}}).to_string());

    let found = surroundings(&sandbox, "claude.json");
    assert_eq!(found["args"], json!(["two words", "1.5"]));
    let values = ["A", "B", "PORT", "C", "FLAG", "TOKEN"].map(|name| found["env"][name].as_str());
    assert_eq!(values, [Some("t0k3n"), Some("b"), Some("80"), None, Some("given"), None]);
}

fn a_vs_code_file_saved_on_windows_works() {
    let text = r#"{
        // Asked for on first use.
        "inputs": [{"id": "key", "type": "promptString"}],
        "servers": {
            "s": {
                "type": "stdio", /* the default */
                "command": PROGRAM,
                "args": ["SERVE", "${workspaceFolderBasename}", "http://not/a/comment",],
                "cwd": "${workspaceFolder}/data",
                "envFile": ".env",
                "env": {"A": "${env:TOKEN}"},
            },
        },
    }"#;
    let text = text.replace("SERVE", SERVE).replace("PROGRAM", &program().to_string());
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf_16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf_16] {
        let sandbox = Sandbox::new();
        sandbox.write("app/.vscode/mcp.json", bytes);
        sandbox.write("app/.env", "\u{feff}B=from the file\r\nA=overridden\r\n");
        sandbox.write("app/data/marker", "here");

        let found = surroundings(&sandbox, "app/.vscode/mcp.json");
        assert_eq!(found["args"], json!(["app", "http://not/a/comment"]));
        assert_eq!([&found["env"]["A"], &found["env"]["B"]], ["t0k3n", "from the file"]);
        assert!(fs::exists(format!("{}/marker", found["cwd"].as_str().unwrap())).unwrap());
    }
}

fn each_application_has_its_place_for_the_list() {
    let sandbox = Sandbox::new();
    let list = json!({"s": {"command": program(), "args": [SERVE]}});
    for file in [json!({"mcp": {"servers": list}}), json!({"mcp.servers": list})] {
        sandbox.write("settings.json", file.to_string());
        sandbox.run(&["tools", "--config", "settings.json"]).prints("echo");
    }

    let program = env::current_exe().unwrap();
    let line = format!("{} {SERVE} x", program.file_name().unwrap().display());
    let entry = json!({"command": line, "env": {"PATH": program.parent()}});
    sandbox.write("app/.cursor/mcp.json", json!({"mcpServers": {"s": entry}}).to_string());
    let found = surroundings(&sandbox, "app/.cursor/mcp.json");
    assert_eq!(found["args"], json!(["x"]));
    assert!(found["cwd"].as_str().unwrap().ends_with("app"));
}

fn remote_servers_have_types_and_headers() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/keyed");
    let tools = |kind: Value| {
        let entry = json!({"type": kind, "url": url, "headers": {"X-Api-Key": KEY}});
        sandbox.write("mcp.json", json!({"servers": {"s": entry}}).to_string());
        sandbox.run(&["tools", "--config", "mcp.json"])
    };
    for kind in [json!(null), json!("http"), json!("streamable-http"), json!("streamableHttp")] {
        tools(kind).prints("echo");
    }
    tools(json!("sse")).exits(3).says("405");
}

fn a_bad_entry_costs_only_itself() {
    let url = "http://127.0.0.1/";
    let flaws = [
        (json!("npx"), "must be an object"),
        (json!({}), r#"neither a "command" nor a "url""#),
        (json!({"command": "x", "url": url}), r#"needs a "type""#),
        (json!({"type": "ws", "url": url}), r#"the type "ws""#),
        (json!({"url": "example"}), "not a valid URL"),
        (json!({"command": "x", "args": "-y"}), r#""args" must be an array"#),
        (json!({"command": "x", "env": {"A": []}}), r#""env.A" must be a string"#),
        (json!({"command": "C:\new"}), "control character"),
        (json!({"command": "x", "envFile": "absent.env"}), "absent.env"),
        (json!({"command": "x", "args": ["${NOT_SET}"]}), "NOT_SET, which is not set"),
        (json!({"url": url, "headers": {"A": "${input:key}"}}), "${input:key}, which only VS Code"),
        (json!({"url": url, "headers": {"X-Api-Key": format!("{KEY}\nb")}}), "header"),
        (json!({"command": "x", "disabled": true}), "disabled"),
    ];
    let mut list = json!({"good": {"command": program(), "args": [SERVE]}});
    for (number, (entry, _)) in flaws.iter().enumerate() {
        list[format!("bad{number}")] = entry.clone();
    }
    let sandbox = Sandbox::new();
    sandbox.write("mcp.json", json!({"mcpServers": list}).to_string());
    let tools = |name: &str| sandbox.run(&["tools", "--config", "mcp.json", "--server", name]);

    tools("good").prints("echo");
    for (number, (_, cause)) in flaws.iter().enumerate() {
        let ran = tools(&format!("bad{number}")).exits(2);
        assert!(
            !ran.says(&format!("mcp.json: server \"bad{number}\": "))
                .says(cause)
                .stderr
                .contains(KEY)
        );
    }
    tools("godo").exits(2).says("did you mean good?");
    sandbox.run(&["tools", "--config", "mcp.json"]).exits(2).says("--server").says("bad0");
}

fn a_bad_file_is_named_with_its_flaw() {
    let sandbox = Sandbox::new();
    let tools = || sandbox.run(&["tools", "--config", "mcp.json"]).exits(2).says("mcp.json");
    tools();
    for (content, flaw) in [
        (&b""[..], "empty"),
        (b"{\n\"servers\": {\n", "line 2"),
        (br#"{"servers": {"s": {"command": "C:\Users"}}}"#, "escape"),
        (b"{\"servers\": {}} // \xe9", "UTF-8"),
        (br#"{"servers": []}"#, "must be an object"),
        (br#"{"servers": {}}"#, "no servers"),
        (br#"{"name": "package"}"#, "mcpServers"),
    ] {
        sandbox.write("mcp.json", content);
        tools().says(flaw);
    }
}

/// Runs `tools` with a file whose only entry is `entry`, and with `KEY` in the variable `TOKEN`.
fn refusal(sandbox: &Sandbox, entry: Value) -> Ran {
    sandbox.write("mcp.json", json!({"servers": {"s": entry}}).to_string());
    let mut command = sandbox.command(&["tools", "--config", "mcp.json"]);
    Ran::after(command.env("TOKEN", KEY).spawn().unwrap()).exits(2)
}

fn each_limit_is_named() {
    let sandbox = Sandbox::new();
    let args = vec!["${TOKEN}".repeat(1000); 2000 / KEY.len()];
    refusal(&sandbox, json!({"command": "x", "args": args})).says("values past the limit of 1 MiB");
    sandbox.write("big.env", "A=1\n".repeat(300_000));
    refusal(&sandbox, json!({"command": "x", "envFile": "big.env"})).says("limit of 1 MiB");
    for (text, limit) in [("[".repeat(100_000), "of 128"), ("[],".repeat(700_000), "JSON tokens")] {
        sandbox.write("mcp.json", format!("[{text}"));
        sandbox.run(&["tools", "--config", "mcp.json"]).exits(2).says(limit);
    }
    if cfg!(unix) {
        refusal(&sandbox, json!({"command": "x", "envFile": "/dev/zero"})).says("limit of 1 MiB");
        sandbox.run(&["tools", "--config", "/dev/zero"]).exits(2).says("limit of 64 MiB");
    }
}

fn an_error_quotes_no_secret() {
    for entry in [
        json!({"type": "${TOKEN}"}),
        json!({"command": "x", "envFile": "${TOKEN}"}),
        json!({"command": "x", "env": {format!("A={KEY}"): []}}),
        json!({"url": "http://[${TOKEN}"}),
    ] {
        let said = refusal(&Sandbox::new(), entry).stderr;
        assert!(!said.to_lowercase().contains(&KEY.to_lowercase()), "{said}");
    }
}

fn entries_that_are_not_used_cost_only_their_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mcp.json");
    let [small, large] = [100, 1000].map(|size| {
        let entry = |n| (format!("s{n}"), json!({"command": "x", "envFile": "shared.env"}));
        let servers: Map<_, _> = (0..size).map(entry).collect();
        fs::write(&path, json!({"servers": servers}).to_string()).unwrap();
        fs::write(folder.path().join("shared.env"), "A=1\n".repeat(size)).unwrap();
        let read = || drop(config_file::read(&path).unwrap()[0].server().unwrap());
        allocation_counter::measure(read).bytes_total
    });
    assert!(large < 15 * small, "{small} and {large} bytes");
}
