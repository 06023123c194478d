//! `--config FILE --server NAME`, with each application's form.

use std::io::{BufRead, BufReader};
use std::path::{MAIN_SEPARATOR, Path};
use std::{env, fs};

use mcp_sansio_blocking::config_file;
use serde_json::{Map, Value, json};

use crate::logins::log_in;
use crate::run::{Ran, SERVE, Sandbox};
use crate::web::{self, KEY};

crate::trials![
    a_claude_file_sets_arguments_and_variables,
    a_vs_code_file_saved_on_windows_works,
    each_application_has_its_place_for_the_list,
    a_server_starts_where_its_host_would_start_it,
    each_host_has_its_forms_of_variables,
    a_variable_for_the_child_is_left_to_it,
    an_input_comes_from_a_variable_or_its_default,
    a_child_inherits_what_its_host_passes_on_but_for_secrets,
    a_hosts_own_env_files_are_read,
    an_env_file_is_read_as_node_reads_it,
    the_current_folder_sets_variables_only_if_the_host_trusts_it,
    gemini_has_its_own_rules_for_variables,
    vs_code_has_workspaces_and_profiles,
    a_line_is_split_but_a_path_with_spaces_is_not,
    claude_code_has_servers_for_each_project,
    the_hosts_other_files_can_turn_a_server_off,
    rules_outside_an_entry_are_named_if_they_bear_on_it,
    a_message_is_one_line_of_plain_text,
    a_server_that_its_host_leaves_off_is_not_run,
    what_is_not_honoured_is_named,
    each_host_has_its_timeouts,
    a_helper_gives_headers,
    codex_takes_headers_from_variables,
    a_login_uses_the_entrys_client_unless_a_flag_gives_one,
    remote_servers_have_types_and_headers,
    a_bad_entry_costs_only_itself,
    a_bad_file_is_named_with_its_flaw,
    each_limit_is_named,
    an_error_quotes_no_secret,
    entries_keep_the_files_order_and_debug_shows_no_secret,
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

fn a_server_starts_where_its_host_would_start_it() {
    for (file, folder) in [
        ("app/.mcp.json", "app"),
        ("app/.vscode/mcp.json", "app"),
        ("app/.github/mcp.json", "app"),
        ("app/.gemini/settings.json", "app"),
        ("app/.zed/settings.json", "app"),
        ("app/opencode.jsonc", "app"),
        ("app/.opencode/opencode.json", "app"),
        ("app/.codex/config.toml", "app"),
        ("app/.claude-plugin/plugin.json", "work"),
        ("app/servers.json", "work"),
        ("home/.claude.json", "work"),
        ("home/.cursor/mcp.json", "work"),
        ("home/.codex/config.toml", "work"),
        ("home/.config/opencode/opencode.json", "work"),
        ("home/.config/zed/settings.json", "work"),
    ] {
        assert_path(&launch(file, json!({})).0["cwd"], folder);
    }
    assert_path(&launch("app/gemini-extension.json", json!({"cwd": "."})).0["cwd"], "app");

    let sandbox = Sandbox::new();
    sandbox.write("plugin/.claude-plugin/plugin.json", "{}");
    let entry = json!({"command": program(), "args": [SERVE, "${CLAUDE_PLUGIN_ROOT}"]});
    sandbox.write("plugin/.mcp.json", json!({"s": entry}).to_string());
    let (found, _) = launched(&sandbox, "plugin/.mcp.json");
    assert_path(&found["args"][0], "plugin");
    assert_path(&found["env"]["CLAUDE_PLUGIN_ROOT"], "plugin");
    assert_path(&found["env"]["CLAUDE_PROJECT_DIR"], "work");
    assert_path(&found["cwd"], "work");

    sandbox.write("other/.codex-plugin/plugin.json", r#"{"mcpServers": "./.mcp.json"}"#);
    list(&sandbox, "other/.mcp.json", json!({"cwd": "."}));
    for file in ["other/.codex-plugin/plugin.json", "other/.mcp.json"] {
        let (found, said) = launched(&sandbox, file);
        assert_path(&found["cwd"], "other");
        assert_eq!(said, "");
    }
}

fn each_host_has_its_forms_of_variables() {
    let windsurf = "home/.codeium/windsurf/mcp_config.json";
    let separator = MAIN_SEPARATOR.to_string();
    for (file, written, expected, is_warned_of) in [
        ("mcp.json", "${COLOUR}${env:COLOUR} ${NO:-${COLOUR}} ${NO:-}.", "redred red .", false),
        ("mcp.json", "$COLOUR ${1} ${f%.txt} ${} ${A", "$COLOUR ${1} ${f%.txt} ${} ${A", false),
        ("claude_desktop_config.json", "${COLOUR}", "${COLOUR}", true),
        ("claude_desktop_config.json", "~/a", "~/a", false),
        ("app/.mcp.json", "${COLOUR} $COLOUR", "red $COLOUR", false),
        ("app/.mcp.json", "${workspaceFolderBasename}", "app", true),
        ("app/sub/../.mcp.json", "${workspaceFolderBasename}", "app", true),
        ("app/.cursor/mcp.json", "${env:COLOUR}${/}", &format!("red{separator}"), false),
        ("app/.vscode/mcp.json", "${COLOUR}", "red", true),
        ("app/.vscode/mcp.json", "${NO}", "${NO}", true),
        ("app/.gemini/settings.json", "$COLOUR/${COLOUR} $f $1", "red/red $f $1", false),
        ("home/.copilot/mcp-config.json", "$COLOUR ${NO:-b}", "red b", false),
        (windsurf, "${env:COLOUR} ${file:~/word}", "red {env:COLOUR}", false),
        ("home/opencode.json", "{env:COLOUR} {file:word} {a}", "red {env:COLOUR} {a}", false),
        ("app/opencode.json", "${COLOUR} ${env:COLOUR}", "${COLOUR} $red", true),
        ("app/.zed/settings.json", "${env:COLOUR}", "${env:COLOUR}", true),
        ("app/.codex/config.toml", "${COLOUR}", "${COLOUR}", true),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("home/word", " {env:COLOUR}\n");
        list(&sandbox, file, json!({"args": [written]}));
        let (found, said) = launched(&sandbox, file);
        assert_eq!(found["args"], json!([expected]), "{file}");
        assert_eq!(said.contains("is not a variable to"), is_warned_of, "{file}: {said}");
    }
    assert_path(&launch(".vscode/mcp.json", json!({"args": ["~/a"]})).0["args"][0], "home/a");

    let sandbox = Sandbox::new();
    list(&sandbox, ".gemini/settings.json", json!({"env": {"A": "pa$sw0rd"}}));
    let ran = from_shell(&sandbox, ".gemini/settings.json", &["tools"]).exits(2).says("env.A");
    assert!(!ran.stderr.contains("sw0rd"));
}

fn a_variable_for_the_child_is_left_to_it() {
    let own = json!({"args": ["${COLOUR}", "${SIZE}"], "env": {"COLOUR": "blue", "SIZE": "9"}});
    let script = json!({"args": ["bash", "-lc", "for f in *; do echo ${f}; done"]});
    for (file, colour) in
        [("mcp.json", "${COLOUR}"), (".cursor/mcp.json", "${COLOUR}"), (".mcp.json", "red")]
    {
        assert_eq!(launch(file, own.clone()).0["args"], json!([colour, "${SIZE}"]), "{file}");
        assert_eq!(launch(file, script.clone()).0["args"], script["args"], "{file}");
    }
    let handed_on = json!({"args": ["${COLOUR}"], "env": {"COLOUR": "${COLOUR}"}});
    assert_eq!(launch("mcp.json", handed_on).0["args"], json!(["red"]));
}

fn an_input_comes_from_a_variable_or_its_default() {
    let sandbox = Sandbox::new();
    let inputs = json!([{"id": "my-key", "default": "no"}, {"id": "port", "default": "80"}]);
    let entry = json!({"command": program(), "args": [SERVE, "${input:my-key}", "${input:port}"]});
    sandbox
        .write(".vscode/mcp.json", json!({"inputs": inputs, "servers": {"s": entry}}).to_string());
    let (found, _) = launched(&sandbox, ".vscode/mcp.json");
    assert_eq!(found["args"], json!(["typed", "80"]));
    assert_eq!(found["env"].get("MCP_SANSIO_INPUT_MY_KEY"), None);

    sandbox.write(".claude-plugin/plugin.json", r#"{"userConfig": {"port": {"default": 81}}}"#);
    list(&sandbox, ".mcp.json", json!({"args": ["${user_config.my_key}", "${user_config.port}"]}));
    assert_eq!(launched(&sandbox, ".mcp.json").0["args"], json!(["typed", "81"]));
}

fn a_child_inherits_what_its_host_passes_on_but_for_secrets() {
    let naming = json!({"args": ["-e", "BANK_TOKEN"]});
    for (file, entry, colour, token, is_told) in [
        ("mcp.json", &naming, None, None, false),
        ("claude_desktop_config.json", &naming, None, None, false),
        (".codex/config.toml", &json!({"env_vars": ["BANK_TOKEN", "NO"]}), None, Some(KEY), false),
        (".gemini/settings.json", &naming, Some("red"), None, false),
        (".mcp.json", &json!({}), Some("red"), None, true),
        (".mcp.json", &naming, Some("red"), Some(KEY), false),
        (".vscode/mcp.json", &json!({"env": {"COLOUR": null}}), None, None, true),
    ] {
        let (found, said) = launch(file, entry.clone());
        let got = ["COLOUR", "BANK_TOKEN"].map(|name| found["env"][name].as_str());
        assert_eq!(
            (got, said.contains("BANK_TOKEN")),
            ([colour, token], is_told),
            "{file}: {said}"
        );
    }

    let sandbox = Sandbox::new();
    list(&sandbox, ".mcp.json", json!({}));
    let ran = from_shell(&sandbox, ".mcp.json", &["call", "surroundings", "--env", "BANK_TOKEN"]);
    assert!(ran.json()["env"]["BANK_TOKEN"] == KEY && !ran.stderr.contains("BANK_TOKEN"));

    let (found, _) = launch(".vscode/mcp.json", json!({"env": {"PATH": "extra"}}));
    let usual = env::var_os("PATH").unwrap();
    let expected = env::join_paths(env::split_paths(&usual).chain(["extra".into()])).unwrap();
    assert_eq!(found["env"]["PATH"].as_str(), expected.to_str());
}

fn a_hosts_own_env_files_are_read() {
    let sandbox = Sandbox::new();
    sandbox.write("app/.gemini/.env", "SIZE=gemini\nCOLOUR=blue");
    sandbox.write("app/.env", "SIZE=passed over");
    sandbox.write("home/.codex/.env", "SIZE=codex\nCOLOUR=blue");
    sandbox.write("app/.claude/settings.json", r#"{"env": {"SIZE": "weaker", "COLOUR": "blue"}}"#);
    sandbox.write("app/.claude/settings.local.json", r#"{"env": {"SIZE": "claude"}}"#);
    for (file, expected) in [
        ("app/.gemini/settings.json", ["gemini", "red"]),
        ("app/.codex/config.toml", ["codex", "red"]),
        ("app/.mcp.json", ["claude", "blue"]),
    ] {
        let passed = if file.contains("codex") { json!(["SIZE", "COLOUR"]) } else { json!([]) };
        list(&sandbox, file, json!({"env_vars": passed}));
        let (found, _) = launched(&sandbox, file);
        assert_eq!([&found["env"]["SIZE"], &found["env"]["COLOUR"]], expected, "{file}");
    }
    sandbox.write("app/.claude/settings.json", "{");
    assert!(launched(&sandbox, "app/.mcp.json").1.contains("settings.json is passed over"));
}

fn an_env_file_is_read_as_node_reads_it() {
    let sandbox = Sandbox::new();
    let lines = ["A=pa$s # why", r#"export B = "C:\temp dir""#, "# C='", "C='x # y\r\nz'", "D: d"];
    sandbox.write(".env", lines.join("\r\n"));
    list(&sandbox, "mcp.json", json!({"envFile": ".env"}));
    let (found, _) = launched(&sandbox, "mcp.json");
    let values = ["A", "B", "C", "D"].map(|name| &found["env"][name]);
    assert_eq!(values, ["pa$s", r"C:\temp dir", "x # y\nz", "d"]);
}

/// The folder `work`, as a process in it sees it.
fn work(sandbox: &Sandbox) -> String {
    list(sandbox, "mcp.json", json!({}));
    launched(sandbox, "mcp.json").0["cwd"].as_str().unwrap().to_owned()
}

fn the_current_folder_sets_variables_only_if_the_host_trusts_it() {
    let sandbox = Sandbox::new();
    let work = work(&sandbox);
    sandbox.write("work/.claude/settings.json", r#"{"env": {"NODE_OPTIONS": "-r ./x"}}"#);
    sandbox.write("home/.claude/settings.json", r#"{"env": {"SIZE": "9"}}"#);
    sandbox.write("work/.env", "NODE_OPTIONS=-r ./x");
    sandbox.write("home/.gemini/.env", "SIZE=9");
    list(&sandbox, "home/.gemini/settings.json", json!({}));
    for (is_trusted, level) in [(false, "DO_NOT_TRUST"), (true, "TRUST_FOLDER")] {
        let claude = json!({
            "mcpServers": {"s": {"command": program(), "args": [SERVE]}},
            "projects": {&work: {"hasTrustDialogAccepted": is_trusted}},
        });
        sandbox.write("home/.claude.json", claude.to_string());
        sandbox.write("home/.gemini/trustedFolders.json", json!({&work: level}).to_string());
        for file in ["home/.claude.json", "home/.gemini/settings.json"] {
            let (found, said) = launched(&sandbox, file);
            assert_eq!(found["env"]["NODE_OPTIONS"] == "-r ./x", is_trusted, "{file}");
            assert_eq!(said.contains("doesn't trust this folder"), !is_trusted, "{said}");
            assert!(is_trusted || found["env"]["SIZE"] == "9", "{file}");
        }
    }
}

fn gemini_has_its_own_rules_for_variables() {
    let sandbox = Sandbox::new();
    let user = json!({"security": {"environmentVariableRedaction": {"blocked": ["colour"]}}});
    sandbox.write("home/.gemini/settings.json", user.to_string());
    sandbox.write("app/.env", "DEBUG_MODE=1\nSIZE=9");
    list(&sandbox, "app/.gemini/settings.json", json!({}));
    let (found, _) = launched(&sandbox, "app/.gemini/settings.json");
    let got = ["COLOUR", "DEBUG_MODE", "SIZE", "GEMINI_CLI"].map(|it| found["env"][it].as_str());
    assert_eq!(got, [None, None, Some("9"), Some("1")]);

    let extension = json!({
        "settings": [{"envVar": "NOTES_KEY"}, {"envVar": "BANK_TOKEN", "sensitive": true}],
        "mcpServers": {"s": {"command": program(), "args": [SERVE]}},
    });
    sandbox.write("notes/gemini-extension.json", extension.to_string());
    sandbox.write("notes/.env", "NOTES_KEY=k\nUNDECLARED=1");
    let (found, said) = launched(&sandbox, "notes/gemini-extension.json");
    let got = ["NOTES_KEY", "BANK_TOKEN", "UNDECLARED"].map(|it| found["env"][it].as_str());
    assert_eq!(got, [Some("k"), None, None]);
    assert!(said.contains("BANK_TOKEN is not in the plugin's .env"), "{said}");
}

fn vs_code_has_workspaces_and_profiles() {
    let sandbox = Sandbox::new();
    let mcp = json!({"servers": {"s": {"command": program(), "args": [SERVE, "~/a", "${workspaceFolder}"]}}});
    let workspace = json!({"folders": [{"path": "./api"}], "settings": {"mcp": mcp}});
    sandbox.write("all/api/marker", "");
    sandbox.write("all/a.code-workspace", workspace.to_string());
    let (found, _) = launched(&sandbox, "all/a.code-workspace");
    assert_path(&found["cwd"], "all/api");
    assert_path(&found["args"][1], "all/api");

    sandbox.write("Code/User/profiles/-5a1/mcp.json", mcp.to_string());
    let (found, _) = launched(&sandbox, "Code/User/profiles/-5a1/mcp.json");
    assert_path(&found["args"][0], "home/a");
    assert_path(&found["args"][1], "work");

    let container = json!({"image": "i", "customizations": {"vscode": {"mcp": mcp}}});
    for file in ["app/.devcontainer.json", "app/.devcontainer/rust/devcontainer.json"] {
        sandbox.write(file, container.to_string());
        let (found, said) = launched(&sandbox, file);
        assert_path(&found["cwd"], "app");
        assert!(said.contains(r#"without "image""#), "{said}");
    }
}

fn a_line_is_split_but_a_path_with_spaces_is_not() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/node", "");
    sandbox.write("bin/node -old/x", "");
    for (line, program, args) in [
        ("bin/node a.js", "bin/node", &["a.js"][..]),
        ("${workspaceFolder}/bin/node a.js", "bin/node", &["a.js"]),
        ("/absent/node a.js --key k", "node", &["a.js", "--key", "k"]),
        ("npx remote http://h/?a=1&b=2", "npx", &["remote", "http://h/?a=1&b=2"]),
        ("bin/node -old/x", "node -old/x", &[]),
        ("/absent/Drive - Work/node", "Drive - Work/node", &[]),
    ] {
        sandbox.write("mcp.json", json!({"mcpServers": {"s": {"command": line}}}).to_string());
        let settings = config_file::read(sandbox.path("mcp.json")).unwrap()[0].settings().unwrap();
        let config_file::Route::Process(process) = settings.route else { panic!("{line}") };
        assert!(process.program.ends_with(program) && process.args == args, "{line}: {process:?}");
    }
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

fn a_helper_gives_headers() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/keyed");
    let tools = |helper: &str, flags: &[&str]| {
        let entry = json!({"url": url, "headers": {"X-Api-Key": "stale"}, "headersHelper": helper});
        list(&sandbox, "app/.mcp.json", entry);
        from_shell(&sandbox, "app/.mcp.json", &[&["tools"], flags].concat())
    };
    let print = if cfg!(windows) { "type" } else { "cat" };
    sandbox.write("app/good", json!({"X-Api-Key": KEY}).to_string());
    sandbox.write("app/old", json!({"X-Api-Key": "old"}).to_string());
    sandbox.write("app/bare", KEY);

    tools(&format!("echo run>>runs && {print} good"), &[]).prints("echo");
    assert_eq!(fs::read_to_string(sandbox.path("app/runs")).unwrap().lines().count(), 1);
    tools(&format!("{print} old"), &["--header", &format!("x-api-key: {KEY}")]).prints("echo");
    tools("exit 7", &[]).exits(3).says(r#""headersHelper" ended with"#);
    let ran = tools(&format!("{print} bare"), &[]).exits(3).says("did not print a JSON object");
    assert!(!ran.stderr.contains(KEY));

    if cfg!(unix) {
        let script = r#"printf '{"X-Api-Key": "%s"}' "$BANK_TOKEN""#;
        sandbox.write("work/script", "exit 1");
        for (file, folder, code) in
            [("home/.claude.json", "home/.claude", 0), ("app/.mcp.json", "app", 6)]
        {
            sandbox.write(&format!("{folder}/script"), script);
            list(&sandbox, file, json!({"url": url, "headersHelper": "sh script"}));
            from_shell(&sandbox, file, &["tools"]).exits(code);
        }
        tools(script, &[]).exits(6).says("doesn't get the secret BANK_TOKEN");

        let helper = "echo $CLAUDE_CODE_MCP_SERVER_URL >seen; cat good";
        let entry = json!({"url": format!("{url}?k=${{BANK_TOKEN}}"), "headersHelper": helper});
        list(&sandbox, "app/.mcp.json", entry);
        from_shell(&sandbox, "app/.mcp.json", &["tools"]);
        assert!(fs::read_to_string(sandbox.path("app/seen")).unwrap().ends_with("?k=[secret]\n"));
    }
}

fn codex_takes_headers_from_variables() {
    let (sandbox, origin) = (Sandbox::new(), web::serve());
    let tools = |entry: Value| {
        list(&sandbox, ".codex/config.toml", entry);
        from_shell(&sandbox, ".codex/config.toml", &["tools"])
    };
    let (keyed, guarded) = (format!("{origin}/keyed"), format!("{origin}/guarded"));
    tools(json!({"url": keyed, "http_headers": {"X-Api-Key": KEY}})).prints("echo");
    tools(json!({"url": keyed, "env_http_headers": {"X-Api-Key": "BANK_TOKEN", "B": "NO"}}))
        .prints("echo");
    let bearer = json!({"url": guarded, "bearer_token_env_var": "NOTES_TOKEN"});
    tools(bearer.clone()).exits(2).says("NOTES_TOKEN, which is not set");
    sandbox.write("home/.codex/.env", format!("NOTES_TOKEN={}", web::TOKEN));
    tools(bearer).prints("echo");
}

fn a_login_uses_the_entrys_client_unless_a_flag_gives_one() {
    let (sandbox, url) = (Sandbox::new(), web::serve() + "/guarded");
    let page = |file: &str, flags: &[&str]| {
        let args = [&["login", "--no-browser", "--config", file], flags].concat();
        let home = ["HOME", "USERPROFILE"].map(|name| (name, sandbox.path("home")));
        let mut child = sandbox.command(&args).envs(home).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let page = lines.find(|line| line.starts_with("http"));
        child.kill().and_then(|()| child.wait()).unwrap();
        page.expect("no login page was shown")
    };
    for (file, mut entry) in [
        (".mcp.json", json!({"oauth": {"clientId": "app", "scopes": "a b"}})),
        (".cursor/mcp.json", json!({"auth": {"CLIENT_ID": "app", "scopes": ["a", "b"]}})),
        (".github/mcp.json", json!({"oauthClientId": "app", "oauthScopes": ["a", "b"]})),
        (".codex/config.toml", json!({"oauth": {"client_id": "app"}, "scopes": ["a", "b"]})),
    ] {
        entry["url"] = json!(url);
        list(&sandbox, file, entry);
        let page = page(file, &[]);
        assert!(page.contains("client_id=app") && page.contains("scope=a+b"), "{file}: {page}");
    }
    let page = page(".mcp.json", &["--client-id=mine", "--scope", "c"]);
    assert!(page.contains("client_id=mine") && page.contains("scope=c"), "{page}");

    list(&sandbox, "mcp.json", json!({"url": url, "oauth": {"callbackPort": 3118}}));
    let settings = config_file::read(sandbox.path("mcp.json")).unwrap()[0].settings().unwrap();
    let config_file::Route::Remote(remote) = settings.route else { panic!("{settings:?}") };
    assert_eq!(remote.login.unwrap().redirect_uri.unwrap(), "http://localhost:3118/callback");

    log_in(&sandbox, &["--config", ".cursor/mcp.json"]).prints("Logged in.");
    from_shell(&sandbox, ".cursor/mcp.json", &["tools"]).prints("echo");
    list(&sandbox, "opencode.json", json!({"url": url, "oauth": false}));
    from_shell(&sandbox, "opencode.json", &["tools"]).exits(6);
    from_shell(&sandbox, "opencode.json", &["login"]).exits(2).says(r#""oauth": false"#);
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
