//! Bad files and entries, and the limits.

use std::fs;

use mcp_sansio_blocking::config_file;
use serde_json::{Map, Value, json};

use super::{list, program};
use crate::run::{Ran, SERVE, Sandbox};
use crate::web::KEY;

crate::trials![
    a_bad_entry_costs_only_itself,
    a_bad_file_is_named_with_its_flaw,
    each_limit_is_named,
    an_error_quotes_no_secret,
    entries_keep_the_files_order_and_debug_shows_no_secret,
    entries_that_are_not_used_cost_only_their_text,
];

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
        (json!({"url": url, "headers": {"A": "${input:key}"}}), "set MCP_SANSIO_INPUT_KEY"),
        (json!({"url": url, "headers": {"X-Api-Key": format!("{KEY}\nb")}}), "header"),
        (json!({"command": "x", "disabled": true}), "disabled"),
        (json!({"command": "x", "args": ["${command:pick}"]}), "only VS Code"),
        (json!({"command": "x", "sandboxEnabled": true}), r#""sandboxEnabled" can't be"#),
        (json!({"command": "x", "environment_id": "vm"}), r#""environment_id" can't be"#),
        (json!({"command": "cd a && x"}), "needs a shell"),
        (json!({"settings": {"a": 1}}), "extension"),
        (json!({"url": url, "oauth": {"callbackPort": 70_000}}), "not a port"),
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
        (br#"{"name": "package", "bugs": {"url": "http://127.0.0.1/"}}"#, "mcpServers"),
        ("{“servers”: {}}".as_bytes(), "curly quote"),
        (b"```json\n{\"servers\": {}}\n```\n", "line 1 is a Markdown code fence"),
    ] {
        sandbox.write("mcp.json", content);
        tools().says(flaw);
    }
    for (content, flaw) in [
        (format!("[mcp_servers.s]\nenv.A = {KEY}"), "not valid TOML: on line 2"),
        ("a\u{a0}= 1".into(), "no-break space"),
        ("Add this:\n```toml\n[mcp_servers.s]\n```".into(), "line 2 is a Markdown code fence"),
    ] {
        sandbox.write("config.toml", content);
        let ran = sandbox.run(&["tools", "--config", "config.toml"]).exits(2).says(flaw);
        assert!(!ran.stderr.contains(KEY));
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
    sandbox.write("odd.env", "A=x".to_owned() + &"\u{2028}'x".repeat(200_000));
    refusal(&sandbox, json!({"command": "x", "envFile": "odd.env"})).says("separator");
    sandbox.write("blank", " ".repeat(100_000));
    list(&sandbox, "opencode.json", json!({"args": ["{file:blank}".repeat(100_000)]}));
    sandbox.run(&["tools", "--config", "opencode.json"]).exits(2).says("limit of 1 MiB");
    for (text, limit) in [("[".repeat(100_000), "of 128"), ("[],".repeat(700_000), "JSON tokens")] {
        sandbox.write("mcp.json", format!("[{text}"));
        sandbox.run(&["tools", "--config", "mcp.json"]).exits(2).says(limit);
    }
    let nested = "${UNSET:-".repeat(10_000) + &"}".repeat(10_000);
    refusal(&sandbox, json!({"command": nested})).says("more than 8 deep");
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
        json!({"url": "http://127.0.0.1/", "bearer_token_env_var": KEY}),
    ] {
        let said = refusal(&Sandbox::new(), entry).stderr;
        assert!(!said.to_lowercase().contains(&KEY.to_lowercase()), "{said}");
    }
    if cfg!(unix) {
        let sandbox = Sandbox::new();
        let entry = json!({"command": ["sh", "-c", "echo refused $0 >&2", "{file:word}"]});
        sandbox.write("opencode.json", json!({"mcp": {"s": entry}}).to_string());
        sandbox.write("word", KEY);
        let ran = sandbox.run(&["tools", "--verbose", "--config", "opencode.json"]).exits(3);
        assert!(!ran.says("refused [secret]").stderr.contains(KEY));
    }
}

fn entries_keep_the_files_order_and_debug_shows_no_secret() {
    let sandbox = Sandbox::new();
    let text = r#"{"context_servers": {
        "b": {"command": "early"},
        "off": {"command": "x", "enabled": false},
        "a": {"url": "http://127.0.0.1/?s3cr3t", "oauth": {"client_id": "a", "client_secret": "s3cr3t"}},
        "b": {"command": {"path": "late", "args": ["s3cr3t"], "env": {"KEY": "s3cr3t"}}},
    }}"#;
    sandbox.write("a.json", text);
    sandbox.write("a.toml", "[mcp_servers.off]\nenabled = false\n[mcp_servers.a]\n[mcp_servers.b]");
    for file in ["a.toml", "a.json"] {
        let entries = config_file::read(sandbox.path(file)).unwrap();
        let listed = Vec::from_iter(entries.iter().map(|it| (it.name(), it.is_disabled())));
        assert_eq!(listed, [("off", true), ("a", false), ("b", false)]);
    }
    let entries = config_file::read(sandbox.path("a.json")).unwrap();
    let all = Vec::from_iter(entries.iter().map(|it| (it, it.settings(), it.server())));
    let shown = format!("{all:?}");
    assert!(shown.contains("late") && !shown.contains("s3cr3t"), "{shown}");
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
