//! Keys that stay out of the command line, and out of children.

use serde_json::json;

use crate::run::{Ran, Sandbox};
use crate::web::{self, KEY};

crate::trials![
    headers_come_from_a_file_however_it_was_saved,
    a_bad_header_file_is_named_and_not_shown,
    a_header_and_a_url_come_from_variables,
    a_variable_is_passed_on_by_its_name,
    the_client_secret_goes_to_no_server,
    a_key_is_hidden_in_a_tools_error_and_in_a_log,
    the_words_in_a_desktops_variables_stay_readable,
    a_key_from_a_variable_is_hidden_wherever_an_entry_puts_it,
];

fn with_file(bytes: &[u8]) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("keys", bytes);
    let ran = sandbox.run(&["tools", "--header-file", "keys", "--url", &(web::serve() + "/keyed")]);
    assert!(!format!("{ran:?}").contains(KEY), "{ran:?}");
    ran
}

fn headers_come_from_a_file_however_it_was_saved() {
    let text = format!("\u{feff}X-Api-Key:\t{KEY} \r\n\r\n# and one more\r\nA: b");
    with_file(text.as_bytes()).prints("echo");
    with_file(&text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).prints("echo");
}

fn a_bad_header_file_is_named_and_not_shown() {
    with_file(format!("A: b\n{KEY}\n").as_bytes()).exits(2).says("keys: line 2 is not NAME: VALUE");
    with_file(b"\n").exits(2).says("no header");
    with_file("A: b\n".repeat(100_000).as_bytes()).exits(2).says("256 KiB");
    let slip = format!("X-Api-Key: {KEY}");
    for flag in ["--header-file", "--header-env", "--url-env", "--env"] {
        let ran = Sandbox::new().run(&["tools", flag, &slip, "SERVER"]).exits(2).says(flag);
        assert!(!ran.stderr.contains(KEY), "{ran:?}");
    }
}

fn a_header_and_a_url_come_from_variables() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["tools", "--header-env", "X-Api-Key=K", "--url-env", "U"]);
    command.env("K", format!("{KEY}\n")).env("U", web::serve() + "/keyed");
    Ran::after(command.spawn().unwrap()).prints("echo");
    Ran::after(command.env("K", "").spawn().unwrap()).exits(2).says("--header-env");
}

fn write_config(sandbox: &Sandbox, env: &serde_json::Value) {
    let entry = json!({"command": std::env::current_exe().unwrap(), "args": [crate::run::SERVE], "env": env});
    sandbox.write("mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
}

fn a_variable_is_passed_on_by_its_name() {
    let sandbox = Sandbox::new();
    write_config(&sandbox, &json!({}));
    let mut command = sandbox.command(&["call", "surroundings", "-e", "A", "--config", "mcp.json"]);
    let found = Ran::after(command.env("A", "b=c").spawn().unwrap()).exits(0).json();
    assert_eq!(found["env"]["A"], "b=c");
}

fn the_client_secret_goes_to_no_server() {
    let sandbox = Sandbox::new();
    write_config(&sandbox, &json!({"TAKEN": "${MCP_SANSIO_CLIENT_SECRET:-nothing}"}));
    for server in ["SERVER", "--config=mcp.json"] {
        let mut command = sandbox.command(&["call", "surroundings", server]);
        let child = command.env("MCP_SANSIO_CLIENT_SECRET", KEY).spawn().unwrap();
        assert!(!Ran::after(child).prints("PATH").stdout.contains(KEY));
    }
}

fn a_key_is_hidden_in_a_tools_error_and_in_a_log() {
    let (sandbox, text) = (Sandbox::new(), format!("bad key {KEY}"));
    write_config(&sandbox, &json!({"API_KEY": KEY}));
    let result = json!({"isError": true, "content": [{"type": "text", "text": text}]});
    sandbox.can("tools/call", &result.to_string());
    sandbox.run(&["call", "fail", "--config=mcp.json"]).exits(1).says("failed: bad key [secret]");

    let params = json!({"level": "error", "data": text});
    let log = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": params});
    sandbox.write("canned/notifications/initialized", log.to_string());
    sandbox
        .run(&["watch", "--json", "--timeout=2", "--config=mcp.json"])
        .prints("bad key [secret]");
}

fn a_key_from_a_variable_is_hidden_wherever_an_entry_puts_it() {
    let sandbox = Sandbox::new();
    let error = json!({"code": 1, "message": format!("bad key {KEY}")});
    sandbox.write("canned/ping", format!(r#"{{"jsonrpc":"2.0","id":$ID,"error":{error}}}"#));
    for (arg, value) in [("${TOKEN}", ""), ("-k${TOKEN}", ""), ("", "me:${TOKEN}@db")] {
        let (command, args) = (std::env::current_exe().unwrap(), [crate::run::SERVE, arg]);
        let entry = json!({"command": command, "args": args, "env": {"DB": value}});
        sandbox.write("mcp.json", json!({"mcpServers": {"a": entry}}).to_string());
        let mut ping = sandbox.command(&["request", "ping", "--record=run", "--config=mcp.json"]);
        Ran::after(ping.env("TOKEN", KEY).spawn().unwrap()).exits(4).says("bad key [secret]");
        assert!(!std::fs::read_to_string(sandbox.path("run")).unwrap().contains(KEY));
    }
}

fn the_words_in_a_desktops_variables_stay_readable() {
    let sandbox = Sandbox::new();
    let error = json!({"code": 1, "message": "no user Alice on ubuntu for hunter"});
    sandbox.write("canned/ping", format!(r#"{{"jsonrpc":"2.0","id":$ID,"error":{error}}}"#));
    let mut ping = sandbox.command(&["request", "ping", "SERVER"]);
    ping.env("XDG_SESSION_CLASS", "user").env("DESKTOP_SESSION", "ubuntu");
    ping.env("GIT_AUTHOR_NAME", "Alice").env("SESSION_SECRET", "hunter");
    Ran::after(ping.spawn().unwrap()).exits(4).says("no user Alice on ubuntu for [secret]");
}
