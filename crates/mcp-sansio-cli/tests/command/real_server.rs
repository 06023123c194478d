//! Against server-everything. These need Node and `.ci/install`, so they run with `--ignored`.

use std::env;
use std::path::{Path, PathBuf};

use crate::run::{Ran, Sandbox};

crate::trials![
    echo_through_a_command,
    a_sum_through_config_files,
    a_script_with_all_that_a_host_offers
];

fn run(sandbox: &Sandbox, line: &str) -> Ran {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/servers");
    let servers = env::var_os("MCP_SANSIO_SERVERS").map_or(installed, PathBuf::from);
    let inherited = env::var_os("PATH").unwrap();
    let folders =
        [servers.join("npm/node_modules/.bin")].into_iter().chain(env::split_paths(&inherited));
    let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
    Ran::after(command.env("PATH", env::join_paths(folders).unwrap()).spawn().unwrap())
}

fn echo_through_a_command() {
    run(&Sandbox::new(), "call echo message=hello -- mcp-server-everything").prints("Echo: hello");
}

fn a_script_with_all_that_a_host_offers() {
    let sandbox = Sandbox::new();
    let script = "call get-roots-list\ncall trigger-sampling-request prompt=Hello\n\
        complete completable-prompt department=Sa\ntools get-structured-content\n";
    sandbox.write("script", script);
    run(
        &sandbox,
        "shell script --root file:///notes --sampling-reply Canned -- mcp-server-everything",
    )
    .prints("file:///notes")
    .prints("Canned")
    .prints("Sales")
    .prints("Output schema");
}

fn a_sum_through_config_files() {
    let claude = r#"{"mcpServers": {"everything": {"command": "mcp-server-everything"}}}"#;
    let vs_code = "\u{feff}{\r\n\t// For trying things out.\r\n\t\"servers\": {\r\n\t\t\"everything\": {\r\n\
        \t\t\t\"type\": \"stdio\",\r\n\t\t\t\"command\": \"mcp-server-everything\", /* on the PATH */\r\n\
        \t\t\t\"args\": [\"${TRANSPORT:-stdio}\",],\r\n\t\t},\r\n\t},\r\n}\r\n";
    let sandbox = Sandbox::new();
    for (file, text) in [("claude.json", claude), (".vscode/mcp.json", vs_code)] {
        sandbox.write(file, text);
        let line = format!("call get-sum a=1200 b=34 --config {file} --server everything");
        run(&sandbox, &line).prints("1234");
    }
}
