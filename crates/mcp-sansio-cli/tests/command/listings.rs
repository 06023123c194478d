//! The subcommands that only look.

use serde_json::json;

use crate::run::run;

crate::trials![
    help_and_version_need_no_server,
    completions_know_the_subcommands,
    info_describes_the_server,
    tools_lists_every_page,
    resources_lists_templates_too,
    read_names_what_is_missing,
    prompts_lists_arguments,
    prompt_sends_strings,
    request_sends_any_method,
    verbose_shows_the_servers_stderr,
];

fn help_and_version_need_no_server() {
    run(&["--version"]).prints(concat!("mcp-sansio ", env!("CARGO_PKG_VERSION")));
    run(&["--help"]).prints("Exit codes");
    run(&["call", "--help"]).prints("--header");
    run(&[]).exits(2).says("Usage: mcp-sansio");
}

fn completions_know_the_subcommands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        run(&["completions", shell]).prints("resources");
    }
}

fn info_describes_the_server() {
    run(&["info", "SERVER"]).prints("test-server 1.2.3").prints("2025-11-25").prints("Be kind.");
    let pinned = run(&["info", "--json", "--protocol", "2025-03-26", "SERVER"]).exits(0).json();
    assert_eq!(pinned["protocolVersion"], "2025-03-26");
    run(&["info", "--protocol", "2026-07-28", "SERVER"]).exits(3);
    run(&["info", "--protocol", "2023", "SERVER"]).exits(2).says("2024-11-05");
}

fn tools_lists_every_page() {
    run(&["tools", "SERVER"])
        .prints("echo\n  Says it back\n    message=<string>  What to say\n")
        .prints("[count=<integer>]")
        .prints("\npicture\n");
    let listed = run(&["--json", "tools", "SERVER"]).exits(0).json();
    assert_eq!(listed["tools"].as_array().unwrap().len(), 12);
    assert_eq!(listed["tools"][11]["name"], crate::server::HOSTILE);
}

fn resources_lists_templates_too() {
    run(&["resources", "SERVER"]).prints("note://text").prints("note://users/{name}");
    let listed = run(&["resources", "--json", "SERVER"]).exits(0).json();
    assert_eq!(listed["resources"][0]["uri"], "note://text");
    assert_eq!(listed["resourceTemplates"][0]["name"], "User");
}

fn read_names_what_is_missing() {
    run(&["read", "note://txet", "SERVER"]).exits(4).says("Resource not found");
}

fn prompts_lists_arguments() {
    run(&["prompts", "SERVER"]).prints("greet\n").prints("name=<string>  Whom to greet");
}

fn prompt_sends_strings() {
    run(&["prompt", "greet", "name=12", "SERVER"]).prints("user:\nGreet \"12\".\n");
    run(&["prompt", "gret", "SERVER"]).exits(2).says("did you mean greet?");
    run(&["prompt", "greet", "nmae=x", "SERVER"]).exits(2).says("did you mean name?");
}

fn request_sends_any_method() {
    assert_eq!(run(&["request", "ping", "SERVER"]).exits(0).stdout, "{}\n");
    assert_eq!(run(&["request", "mirror", "value=1", "SERVER"]).json(), json!({"value": 1}));
    let mirrored = run(&["request", "mirror", r#"{"value": "1"}"#, "--json", "SERVER"]);
    assert_eq!(mirrored.stdout, "{\"value\":\"1\"}\n");
    run(&["request", "no/such", "SERVER"]).exits(4).says("-32601");
}

fn verbose_shows_the_servers_stderr() {
    assert_eq!(run(&["tools", "SERVER"]).stderr, "");
    let ran = run(&["tools", "-v", "SERVER"]);
    // A note can come in the middle of the server's line, and then has a line of its own.
    assert!(ran.stderr.replace("\nconnected\n", "").contains("starting \\u001b[2J"), "{ran:?}");
    ran.exits(0);
}
