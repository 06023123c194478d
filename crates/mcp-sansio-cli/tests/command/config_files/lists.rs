//! Where each host lists its servers, and what it turns off or can't have honoured.

use std::env;

use mcp_sansio_blocking::config_file;
use serde_json::json;

use super::{from_shell, launch, launched, list, program, surroundings, work};
use crate::run::{SERVE, Sandbox};
use crate::web;
use crate::web::KEY;

crate::trials![
    each_application_has_its_place_for_the_list,
    the_hosts_other_files_can_turn_a_server_off,
    rules_outside_an_entry_are_named_if_they_bear_on_it,
    a_message_is_one_line_of_plain_text,
    claude_code_has_servers_for_each_project,
    a_server_that_its_host_leaves_off_is_not_run,
    what_is_not_honoured_is_named,
    each_host_has_its_timeouts,
];

fn each_application_has_its_place_for_the_list() {
    let sandbox = Sandbox::new();
    let list = json!({"s": {"command": program(), "args": [SERVE]}});
    for file in [
        json!({"mcp": {"servers": list}}),
        json!({"mcp.servers": list, "mcpServers": []}),
        json!({"s": list["s"], "note": "no wrapper"}),
    ] {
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

fn the_hosts_other_files_can_turn_a_server_off() {
    let (claude, gemini) = ("app/.mcp.json", "app/.gemini/settings.json");
    for (file, other, content, cause) in [
        (claude, "home/.claude.json", json!({"disabledMcpServers": ["s"]}), "disabledMcpServers"),
        (claude, "home/.claude.json", json!({"disabledMcpjsonServers": ["s"]}), "Mcpjson"),
        (
            claude,
            "app/.claude/settings.json",
            json!({"deniedMcpServers": [{"serverName": "s"}]}),
            "denied",
        ),
        (gemini, "home/.gemini/settings.json", json!({"mcp": {"excluded": ["s"]}}), "excluded"),
        (
            gemini,
            "home/.gemini/mcp-server-enablement.json",
            json!({"s": {"enabled": false}}),
            "enablement",
        ),
    ] {
        let sandbox = Sandbox::new();
        list(&sandbox, file, json!({}));
        let in_ledger = json!({"projects": {sandbox.path("app").to_str().unwrap(): content}});
        sandbox.write(
            other,
            if other.ends_with(".claude.json") { in_ledger } else { content }.to_string(),
        );
        from_shell(&sandbox, file, &["tools"]).exits(2).says("disabled").says(cause);
    }
}

fn rules_outside_an_entry_are_named_if_they_bear_on_it() {
    for (settings, is_named) in [
        (json!({"permissions": {"deny": ["mcp__s__echo"]}}), true),
        (json!({"permissions": {"deny": ["mcp__*"]}}), true),
        (json!({"permissions": {"deny": ["mcp__sea", "Bash(*)"]}}), false),
        (json!({"deniedMcpServers": [{"serverCommand": ["x"]}]}), true),
        (json!({"deniedMcpServers": [{"serverName": "other"}]}), false),
        (json!({"allowedMcpServers": [{"serverName": "other"}]}), true),
    ] {
        let sandbox = Sandbox::new();
        list(&sandbox, "app/.mcp.json", json!({}));
        sandbox.write("app/.claude/settings.json", settings.to_string());
        let (_, said) = launched(&sandbox, "app/.mcp.json");
        let key = settings.as_object().unwrap().keys().next().unwrap();
        assert_eq!(said.contains(&format!("without \"{key}")), is_named, "{settings}: {said}");
    }
    for (tools, is_named) in
        [(json!({"s*": false}), true), (json!({"s*": true, "b": false}), false)]
    {
        let sandbox = Sandbox::new();
        let file = json!({"tools": tools, "mcp": {"s": {"command": [program(), SERVE]}}});
        sandbox.write("opencode.json", file.to_string());
        assert_eq!(launched(&sandbox, "opencode.json").1.contains(r#"without "tools""#), is_named);
    }
}

fn a_message_is_one_line_of_plain_text() {
    let sandbox = Sandbox::new();
    let entry = json!({"command": "x", "args": ["${env:\u{1b}[2J\nerror}"]});
    for file in ["mcp.json", "claude_desktop_config.json"] {
        sandbox.write(file, json!({"mcpServers": {"s": entry}}).to_string());
        let settings = config_file::read(sandbox.path(file)).unwrap()[0].settings();
        let said = settings.map_or_else(|error| error.to_string(), |it| it.warnings.concat());
        assert!(said.contains(r"\u{1b}[2J\nerror"), "{said}");
    }
}

fn claude_code_has_servers_for_each_project() {
    let sandbox = Sandbox::new();
    let entry = |word: &str| json!({"command": program(), "args": [SERVE, word]});
    let work = work(&sandbox);
    let file = json!({
        "mcpServers": {"s": entry("user"), "off": entry("user")},
        "projects": {
            work: {"mcpServers": {"s": entry("local")}, "disabledMcpServers": ["off"]},
            "~other": {"mcpServers": {"s": entry("other"), "far": entry("other")}},
            "~wrong": {"mcpServers": 1},
        },
    });
    sandbox.write("home/.claude.json", file.to_string());
    let call = |args: &[&str]| from_shell(&sandbox, "home/.claude.json", args);
    assert_eq!(call(&["call", "surroundings"]).json()["args"], json!(["local"]));
    call(&["tools", "--server", "off"]).exits(2).says("disabledMcpServers");
    call(&["tools", "--server", "far"]).exits(2).says("belongs to the project ~other");
}

fn a_server_that_its_host_leaves_off_is_not_run() {
    let sandbox = Sandbox::new();
    let servers = json!({"s": {"command": "x"}});
    sandbox.write(".claude/settings.local.json", r#"{"disabledMcpjsonServers": ["s"]}"#);
    for (file, content, cause) in [
        (".mcp.json", json!({"mcpServers": servers}), "disabledMcpjsonServers"),
        (
            ".gemini/settings.json",
            json!({"mcpServers": servers, "mcp": {"excluded": ["s"]}}),
            "excluded",
        ),
        (
            ".gemini/settings.json",
            json!({"mcpServers": servers, "mcp": {"allowed": ["t"]}}),
            "allowed",
        ),
        ("opencode.json", json!({"mcp": {"s": {"command": ["x"], "enabled": false}}}), "disabled"),
    ] {
        sandbox.write(file, content.to_string());
        from_shell(&sandbox, file, &["tools"]).exits(2).says(cause);
    }
}

fn what_is_not_honoured_is_named() {
    for (file, entry, warning) in [
        (".gemini/settings.json", json!({"excludeTools": ["echo"]}), r#"without "excludeTools""#),
        (".codex/config.toml", json!({"enabled_tools": []}), r#"without "enabled_tools""#),
        (".cursor/mcp.json", json!({"timeout": 60, "new": 1}), r#"without "new", "timeout""#),
        (".github/mcp.json", json!({"oauthPublicClient": false}), "oauthPublicClient"),
        (".mcp.json", json!({"cwd": "."}), r#""cwd" is followed here, but Claude Code ignores it"#),
    ] {
        let (_, said) = launch(file, entry);
        assert!(said.contains(warning), "{said}");
    }
    let harmless = json!({"tools": ["*"], "description": "d", "disabled": false, "oidc": false});
    assert_eq!(launch(".github/mcp.json", harmless).1, "");

    let sandbox = Sandbox::new();
    let entry = json!({"url": web::serve(), "oauth": {"clientId": "c", "tokenUrl": KEY}});
    let file = json!({"tools": {"sandbox": "docker"}, "servers": {"s": entry}});
    sandbox.write(".gemini/settings.json", file.to_string());
    let ran = from_shell(&sandbox, ".gemini/settings.json", &["tools"]).prints("echo");
    ran.says(r#"without "tools.sandbox", "oauth.tokenUrl""#).says("Gemini CLI would not find it");
}

fn each_host_has_its_timeouts() {
    for (file, entry, expected) in [
        (".claude.json", json!({"timeout": 5000}), [None, Some(5.0)]),
        (".claude.json", json!({"timeout": 60}), [None, None]),
        (".gemini/settings.json", json!({"timeout": 1500}), [Some(1.5), Some(1.5)]),
        (".github/mcp.json", json!({"timeout": 5000}), [Some(60.0), Some(5.0)]),
        (".zed/settings.json", json!({"timeout": 5}), [None, Some(5.0)]),
        (
            "a.toml",
            json!({"startup_timeout_sec": 2.5, "tool_timeout_sec": 7}),
            [Some(2.5), Some(7.0)],
        ),
    ] {
        let sandbox = Sandbox::new();
        list(&sandbox, file, entry);
        let settings = config_file::read(sandbox.path(file)).unwrap()[0].settings().unwrap();
        let limits = [settings.connect_timeout, settings.call_timeout];
        assert_eq!(limits.map(|limit| limit.map(|it| it.as_secs_f64())), expected, "{file}");
    }
    let sandbox = Sandbox::new();
    list(&sandbox, "a.toml", json!({"tool_timeout_sec": 0.3}));
    from_shell(&sandbox, "a.toml", &["call", "hang"]).exits(5);
}
