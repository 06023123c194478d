//! `status`.

use std::env;

use serde_json::{Value, json};

use crate::logins;
use crate::processes::assert_server_is_gone;
use crate::run::{SERVE, Sandbox, run};
use crate::web::{self, KEY};

crate::trials![
    each_server_gets_a_row_and_a_failure_costs_no_other,
    servers_are_tried_side_by_side,
    the_listing_gets_the_meta,
    a_login_is_told_of,
    a_key_for_one_server_goes_to_no_other,
];

fn entry(sandbox: &Sandbox, manner: &str) -> Value {
    let journal = json!({"JOURNAL": sandbox.path("journal")});
    json!({"command": env::current_exe().unwrap(), "args": [SERVE, manner], "env": journal, "cwd": sandbox.path("")})
}

fn list(sandbox: &Sandbox, servers: Value) {
    sandbox.write("mcp.json", json!({"mcpServers": servers}).to_string());
}

fn each_server_gets_a_row_and_a_failure_costs_no_other() {
    let sandbox = Sandbox::new();
    let off = json!({"command": "no-such-program", "disabled": true});
    list(
        &sandbox,
        json!({"a": entry(&sandbox, "crash"), "b\nb": entry(&sandbox, ""), "c": off, "d": {"args": 7}}),
    );
    let ran = sandbox.run(&["status", "--config", "mcp.json"]).exits(3);
    let rows: Vec<_> =
        ran.stdout.lines().map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    assert_eq!(
        (rows.len(), &*rows[0], &*rows[3]),
        (5, "SERVER REVISION TOOLS START-UP LOGIN STATUS", "c - - - - disabled")
    );
    assert!(
        rows[1].starts_with("a - - - - failed: ") && rows[1].contains("the database is missing"),
        "{rows:#?}"
    );
    assert!(rows[2].starts_with("b b 2025-11-25 12 ") && rows[2].ends_with(" s - ok"), "{rows:#?}");
    assert!(rows[4].starts_with("d - - - - failed: "), "{rows:#?}");
    assert_server_is_gone(&sandbox);

    let all = sandbox.run(&["status", "--config", "mcp.json", "--json"]).exits(3).json();
    assert_eq!(
        (&all[0]["error"]["exitCode"], &all[1]["tools"], &all[2]["status"]),
        (&json!(3), &json!(12), &json!("disabled"))
    );
    assert_eq!(
        sandbox
            .run(&["status", "--config", "mcp.json", "--server", "b\nb"])
            .prints("ok")
            .stdout
            .lines()
            .count(),
        2
    );
    run(&["status", "SERVER"]).prints("2025-11-25");
}

fn servers_are_tried_side_by_side() {
    let sandbox = Sandbox::new();
    list(&sandbox, json!({"a": entry(&sandbox, "paired"), "b": entry(&sandbox, "paired")}));
    sandbox
        .run(&["status", "--config", "mcp.json", "--trace"])
        .exits(0)
        .says(" a #1 > {")
        .says(" b #1 < {");
}

fn the_listing_gets_the_meta() {
    run(&["status", "--meta", "tenant=a", "--trace", "SERVER"]).exits(0).says(r#""tenant":"a""#);
}

fn a_login_is_told_of() {
    let (sandbox, origin) = (Sandbox::new(), web::serve());
    let guarded = format!("{origin}/guarded");
    let stale = json!({"url": guarded, "headers": {"Authorization": format!("Bearer {KEY}")}});
    list(&sandbox, json!({"guarded": {"url": guarded}, "open": {"url": origin}, "stale": stale}));
    let logins = |said: &str| {
        let ran = sandbox.run(&["status", "--config", "mcp.json", "--json"]).exits(6).says(said);
        Vec::from_iter(ran.json().as_array().unwrap().iter().map(|row| row["login"].clone()))
    };
    assert_eq!(
        logins("`mcp-sansio login --config mcp.json --server guarded`"),
        ["needed", "none", "refused"]
    );
    sandbox.run(&["status", "--url", &guarded]).exits(6).says("`mcp-sansio login --url");
    logins::log_in(&sandbox, &["--config", "mcp.json", "--server", "guarded"]).exits(0);
    assert_eq!(logins(""), ["logged in", "none", "refused"]);
}

fn a_key_for_one_server_goes_to_no_other() {
    let (sandbox, origin, key) = (Sandbox::new(), web::serve(), format!("X-Api-Key: {KEY}"));
    list(&sandbox, json!({"keyed": {"url": format!("{origin}/keyed")}, "open": {"url": origin}}));
    sandbox.run(&["status", "--config", "mcp.json", "-H", &key]).exits(2).says("--server");
    sandbox.run(&["status", "--config", "mcp.json", "-H", &key, "--server", "keyed"]).prints("ok");
}
