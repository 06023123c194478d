//! What a server is started with.

use std::fs;
use std::path::Path;

use mcp_sansio_client::Delivery::NotRun;
use mcp_sansio_client::Server;
use mcp_sansio_tests::Adapter;
use serde_json::{Value, json};

use crate::roles::Stage;

crate::tests![
    the_working_directory_and_arguments_arrive_as_given,
    the_host_s_secrets_are_passed_on_only_when_asked,
    npx_is_found_as_npx_cmd,
    a_path_is_taken_from_the_working_directory,
    a_failed_launch_names_what_is_missing,
    the_server_of_a_host_with_no_console_opens_no_window,
    a_hook_sets_the_creation_flags,
];

/// What the server says of itself, once it has answered a call.
fn report(adapter: Adapter, stage: &mut Stage, server: Server) -> Value {
    let client = adapter.client(server);
    client.ping().unwrap();
    client.close();
    stage.actor("server").report
}

fn the_working_directory_and_arguments_arrive_as_given(adapter: Adapter) {
    let (mut stage, directory) = (Stage::new(), tempfile::tempdir().unwrap());
    let args = ["a \"b\" %PATH% & c", "", r"C:\Program Files\", r#"\"^"#, "naïve 🦀"];
    let server = stage.server("server").args(args).current_dir(directory.path());
    let report = report(adapter, &mut stage, server);
    assert_eq!(report["args"], json!(args));
    let seen = Path::new(report["directory"].as_str().unwrap());
    assert_eq!(seen.canonicalize().unwrap(), directory.path().canonicalize().unwrap());
}

fn the_host_s_secrets_are_passed_on_only_when_asked(adapter: Adapter) {
    let mut stage = Stage::new();
    // Names have no case here.
    let mut host = stage.host(adapter, "server", &[("HomePath", r"\me"), ("TOKEN", "secret")]);
    let variables = stage.actor("server").report["variables"].take();
    assert_eq!(json!([variables["HOMEPATH"], variables["TOKEN"]]), json!([r"\me", null]));
    let _ = (host.kill(), host.wait());

    let server = stage.server("server").inherit_env().env("Named", "a=b").env("homepath", r"\you");
    let variables = report(adapter, &mut stage, server)["variables"].take();
    assert_eq!([&variables["NAMED"], &variables["HOMEPATH"]], ["a=b", r"\you"]);
    assert_eq!(variables["OS"], "Windows_NT");
}

fn npx_is_found_as_npx_cmd(adapter: Adapter) {
    let (mut stage, directory) = (Stage::new(), tempfile::tempdir().unwrap());
    let node = directory.path().join("Program Files");
    fs::create_dir(&node).unwrap();
    // Node.js installs a script for other shells beside it.
    fs::write(node.join("npx"), "#!/bin/sh\n").unwrap();
    fs::write(node.join("npx.cmd"), stage.batch_file()).unwrap();
    let args = ["-y", "@scope/server@^1.2", "two words", "https://a.example/?b=1&c=2", ""];
    for program in ["npx".into(), "npx.cmd".into(), node.join("npx")] {
        let server = Server::command(program).args(args).env("Path", &node);
        assert_eq!(report(adapter, &mut stage, server)["args"], json!(args));
    }
}

fn a_path_is_taken_from_the_working_directory(adapter: Adapter) {
    let (mut stage, directory) = (Stage::new(), tempfile::tempdir().unwrap());
    fs::create_dir(directory.path().join("bin")).unwrap();
    fs::write(directory.path().join(r"bin\serve.cmd"), stage.batch_file()).unwrap();
    for program in ["./bin/serve", r"bin\serve.cmd"] {
        let server = Server::command(program).arg(program).current_dir(directory.path());
        assert_eq!(report(adapter, &mut stage, server)["args"], json!([program]));
    }
}

fn a_failed_launch_names_what_is_missing(adapter: Adapter) {
    let (stage, directory) = (Stage::new(), tempfile::tempdir().unwrap());
    let [text, absent] = ["text", "absent"].map(|it| directory.path().join(it));
    fs::write(&text, "").unwrap();
    let folder = |path: &Path| format!("working directory {}: ", path.display());
    for (server, cause) in [
        (Server::command("no-such-program"), "no-such-program: not found on the PATH"),
        (Server::command("no-such-program.cmd"), "no-such-program.cmd: not found on the PATH"),
        (Server::command(&absent), "absent: no such file"),
        (stage.server("server").current_dir(&absent), &folder(&absent)),
        (stage.server("server").current_dir(&text), &folder(&text)),
    ] {
        let error = adapter.client(server).ping().unwrap_err();
        assert!(error.to_string().contains(cause), "expected {cause:?} in: {error}");
        assert_eq!(error.delivery(), NotRun);
    }
}

fn the_server_of_a_host_with_no_console_opens_no_window(adapter: Adapter) {
    let mut stage = Stage::new();
    let mut host = stage.host(adapter, "stubborn", &[]);
    let actors = ["stubborn", "grandchild", "bystander"].map(|role| stage.actor(role));
    let _ = (host.kill(), host.wait());
    // The host's own child shows that a window would be seen.
    assert_eq!(actors.each_ref().map(|it| &it.report["has_window"]), [false, false, true]);
}

fn a_hook_sets_the_creation_flags(adapter: Adapter) {
    const CREATE_NEW_CONSOLE: u32 = 0x10;
    let mut stage = Stage::new();
    let server = stage.server("server").on_launch(|launch| {
        launch.creation_flags(CREATE_NEW_CONSOLE);
        Ok(())
    });
    assert_eq!(report(adapter, &mut stage, server)["has_window"], true);
}
