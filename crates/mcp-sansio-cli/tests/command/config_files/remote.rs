//! Entries for servers at a URL.

use std::fs;
use std::io::{BufRead, BufReader};

use mcp_sansio_blocking::config_file;
use serde_json::{Value, json};

use super::{from_shell, list};
use crate::logins::log_in;
use crate::run::Sandbox;
use crate::web;
use crate::web::KEY;

crate::trials![
    a_helper_gives_headers,
    codex_takes_headers_from_variables,
    a_login_uses_the_entrys_client_unless_a_flag_gives_one,
    remote_servers_have_types_and_headers,
];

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
