//! How an entry's process is launched: its words, its variables and its directory.

use std::path::MAIN_SEPARATOR;
use std::{env, fs};

use mcp_sansio_blocking::config_file;
use serde_json::json;

use super::{assert_path, from_shell, launch, launched, list, program, surroundings, work};
use crate::run::{SERVE, Sandbox};
use crate::web::KEY;

crate::trials![
    a_claude_file_sets_arguments_and_variables,
    a_vs_code_file_saved_on_windows_works,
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
];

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
