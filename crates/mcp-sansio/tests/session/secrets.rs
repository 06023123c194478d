//! Hiding secrets from people, and changing nothing else.

use crate::world::*;

#[test]
fn secrets_reach_no_error_and_no_debug_output_even_if_the_server_echoes_them() {
    let url = "http://server.test/mcp?key=hunter2-query".parse().unwrap();
    let config = Config::http(url, HttpTransport::Auto)
        .header("Authorization", "Bearer hunter2-token")
        .unwrap();
    let shown = format!("{config:?}");
    let mut world = World::legacy(config);
    let (call, post) = world.call_out();
    let echo = error(Value::Null, 1, "hunter2-token, hunter2-query and hunter2-cookie are wrong");
    world.respond(&post, 401, &[("Set-Cookie", "a=hunter2-cookie")], echo);
    world.failed(
        call,
        ErrorKind::Unauthorized,
        NotRun,
        "[secret], [secret] and [secret] are wrong",
    );
    let shown = format!("{shown} {:?} {:?} {:?}", world.session, world.events, post.http);
    assert!(!shown.contains("hunter2"), "{shown}");
}

/// The error of a call whose reply is a page of text.
fn refused_with(config: Config, page: &str) -> String {
    let mut world = World::modern(config);
    let (call, post) = world.call_out();
    world.respond(&post, 403, &[("Content-Type", "text/plain")], page);
    world.failed(call, ErrorKind::Unauthorized, MayHaveRun, "403").to_string()
}

#[test]
fn a_secret_is_hidden_where_a_quote_ends_inside_it() {
    let long = format!("hunter2-{}", "jwt.".repeat(400));
    for (token, starts) in [(long.as_str(), 0..3), ("hunter2-token-of-usual-length", 990..1025)] {
        for start in starts {
            let config = http().header("Authorization", &format!("Bearer {token}")).unwrap();
            let shown = refused_with(config, &format!("{} {token} is wrong", "x".repeat(start)));
            assert!(!shown.contains("hu") && !shown.contains("jwt."), "{start}: {shown}");
            assert!(shown.contains(&"x".repeat(start)), "{start}: {shown}");
        }
    }
}

#[test]
fn a_secret_that_holds_another_is_hidden_whole() {
    let config = http().header("X-Account", "acme-42").unwrap();
    let config = config.header("X-Api-Key", "acme-42.hunter2").unwrap();
    let shown = refused_with(config, "acme-42.hunter2 is wrong, and so is acme-4");
    assert!(shown.contains("[secret] is wrong, and so is acme-4"), "{shown}");
}

#[test]
fn a_cookie_stays_secret_after_it_is_replaced_expires_or_is_crowded_out() {
    let numbered = |name: fn(usize) -> String| (0..50).map(name).collect::<Vec<_>>();
    for later_cookies in [
        numbered(|n| format!("lb=node-{n}")),
        [vec!["lb=other".into(); 200], vec!["lb=; Max-Age=0".into(); 200]].concat(),
        vec!["lb=hunter2; Max-Age=0".into(), "another=1".into()],
        numbered(|n| format!("crowd{n}=1")),
    ] {
        let mut world = World::modern(http());
        let set = |world: &mut World, cookie: &str| {
            let (_, post) = world.call_out();
            world.respond(&post, 200, &[("Set-Cookie", cookie)], result(post.id(), done()));
        };
        set(&mut world, "lb=hunter2");
        let (call, slow) = world.call_out();
        later_cookies.iter().for_each(|cookie| set(&mut world, cookie));
        world.respond(&slow, 500, &[], "no node hunter2");
        world.failed(call, ErrorKind::Http, MayHaveRun, "no node [secret]");
    }
}

#[test]
fn a_session_id_is_hidden_whatever_its_shape() {
    for id in ["{3F2504E0-4F89}", r#"{"node":7}"#] {
        let mut world = World::new(http());
        world.connect();
        world.refuse_probe();
        world.initialize(id);
        let (call, post) = world.call_out();
        world.respond(&post, 500, &[], format!("no session {id}"));
        world.failed(call, ErrorKind::Http, MayHaveRun, "no session [secret]");
    }
}

#[test]
fn a_secret_is_found_in_each_way_that_servers_spell_it() {
    let secrets = Secrets::new().value("k3y/with+oddé&s==");
    for echo in [
        "k3y/with+oddé&s==",
        r"k3y\/with+odd\u00e9\u0026s\u003d\u003D",
        r"k3y\\\/with+odd\\u00e9&s==",
        "k3y%2Fwith%2Bodd%C3%A9%26s%3D%3D",
        "k3y%252fwith%252bodd%25c3%25a9%2526s%253d%253d",
        "k3y/with oddé&s==",
        "k3y&#x2F;with&#43;oddé&amp;s==",
    ] {
        assert_eq!(secrets.hide(&format!("100% \\n{echo} is wrong")), "100% \\n[secret] is wrong");
    }
    let secrets = Secrets::new().value("hunter2-token");
    for (base64, hidden) in [
        ("aHVudGVyMi10b2tlbg==", "[secret]bg=="),
        ("YTpodW50ZXIyLXRva2Vu", "YTpo[secret]"),
        ("Omh1bnRlcjItdG9rZW4=", "Omh1[secret]ZW4="),
    ] {
        assert_eq!(secrets.hide(base64), hidden);
    }
    let basic = Secrets::new().value("Basic YWRhOmxvdmVsYWNl");
    assert_eq!(basic.hide("Basic login of ada:lovelace"), "Basic login of ada:[secret]");
}

#[test]
fn a_key_is_hidden_wherever_it_travels_and_plain_settings_are_not() {
    let in_url = |target: &str| {
        Config::http(format!("http://server.test{target}").parse().unwrap(), HttpTransport::Auto)
    };
    let in_header = |name, value| http().header(name, value).unwrap();
    let in_variable = |name, value| http().secrets(&Secrets::new().variable(name, value));
    for (config, echo, shown) in [
        (in_url("/k/q7Zr2LmX/mcp"), "no /k/q7Zr2LmX/mcp", "no /k/[secret]/mcp"),
        (in_url("/github/v2/mcp"), "no /github/v2/mcp", "no /github/v2/mcp"),
        (in_url("/mcp?key=a%2Fb1"), "not a/b1", "not [secret]"),
        (in_url("/mcp?api-version=2025-06-18"), "not 2025-06-18", "not 2025-06-18"),
        (in_header("X-Api-Key", "ab12"), "ab12 is not ab123", "[secret] is not ab123"),
        (in_header("X-Magic", "opensesame"), "no opensesame", "no [secret]"),
        (in_header("X-Mode", "tools/call"), "no tools/call", "no tools/call"),
        (in_header("Cookie", "a=b; sid=c00k1e"), "c00k1e is stale", "[secret] is stale"),
        (in_variable("DB_PASSWORD", "tiger"), "tiger is wrong", "[secret] is wrong"),
        (in_variable("SLACK", "xoxb-4Tz9qL"), "xoxb-4Tz9qL is wrong", "[secret] is wrong"),
        (in_variable("DB", "pg://ada:tiger@db/shop"), "pg://ada:tiger@db", "pg://ada:[secret]@db"),
        (in_variable("HEADERS", r#"{"A":"Bearer n7Xk2p"}"#), "no n7Xk2p", "no [secret]"),
        (in_url("/k/qzrlmxvtbwka/mcp"), "no qzrlmxvtbwka", "no [secret]"),
        (in_url("/k/red-horse-on-a-hill"), "no red-horse-on-a-hill", "no [secret]"),
        (in_url("/mcp?k=x7Q2p"), "no x7Q2p", "no [secret]"),
        (in_header("X-Toolsets", "issues,actions"), "no actions", "no actions"),
        (in_header("X-Auth-Version", "2025"), "not 2025", "not 2025"),
        (
            in_variable("CONFIG", r#"{"url":"https://a.test","token":"tiger"}"#),
            "no tiger",
            "no [secret]",
        ),
        (in_variable("DB", "jdbc:sql://db:1;user=sa;password=tiger"), "no tiger", "no [secret]"),
        (in_variable("DSN", "root:tiger@tcp(db:3306)/shop"), "no tiger", "no [secret]"),
        (in_variable("DB_SECRET", "pg://ada:ti/ger@db/shop"), "no ti/ger", "no [secret]"),
        (in_variable("--header", "X-Api-Key:tiger"), "no tiger", "no [secret]"),
        (in_variable("DB_PASSWORD", "tiger"), "no \x1b[1;31mtiger\x1b[0m", "no [1;31m[secret] [0m"),
        (in_variable("API_KEY", "Zk39fQx7"), "zk39fqx7 5a6b333966517837", "[secret] [secret]"),
        (in_variable("API_KEY", "ab?de>gh~"), "no YWI_ZGU-Z2h-", "no [secret]"),
        (
            in_variable("API_KEY", "Zk39fQx7Lm2Vb8Tn4Rw6pD1c"),
            "no Zk39fQx7Lm2Vb8Tn…",
            "no [secret]…",
        ),
        (in_variable("DB_PASSWORD", "[x9]k2"), "no [x9]k2", "no [secret]"),
        (in_variable("DB", "pg://ada:ti,ger@db/shop"), "no ti,ger", "no [secret]"),
        (in_variable("DB", "pg://ada:tiger@db/a@b"), "no tiger", "no [secret]"),
        (in_variable("HOOK", "https://[::1]/a?b=1&c=opensesame"), "no opensesame", "no [secret]"),
        (in_variable("CONFIG", r#"{"secretValue":"tiger"}"#), "no tiger", "no [secret]"),
        (in_variable("PASSCODE", "8163"), "no 8163", "no [secret]"),
        (in_variable("API_TOKENS", "tiger,lion"), "no lion", "no [secret]"),
        (in_variable("AUTH_CODE", "tiger"), "no tiger", "no [secret]"),
        (in_variable("MAX_TOKENS", "4096"), "over 4096", "over 4096"),
        (in_variable("AUTH_MODE", "none"), "found none", "found none"),
        (in_variable("GIT_AUTHOR_NAME", "Anna Smith"), "Anna Smith", "Anna Smith"),
        (in_variable("NODE_ENV", "production"), "production", "production"),
        (in_variable("AUTH_ENABLED", "true"), "true", "true"),
        (in_variable("KEY_FILE", "/etc/a1B2c3.pem"), "no /etc/a1B2c3.pem", "no /etc/a1B2c3.pem"),
    ] {
        assert_eq!(refused_with(config, echo), format!("tools/call failed: HTTP 403: {shown}"));
    }
}

#[test]
fn a_key_on_stderr_is_hidden_across_reads_and_at_the_start_of_the_tail() {
    let key = "sk-4Tz9qL7mW2";
    for padding in 1000..1030 {
        let secrets = Secrets::new().variable("API_KEY", key);
        let mut world = World::legacy(Config::stdio().secrets(&secrets));
        let (call, sent) = world.call_out();
        world.input(Input::stderr(sent.channel, &key[..5]));
        world.exit(&format!("{} {}", &key[5..], "x".repeat(padding)));
        let error = world.failed(call, ErrorKind::ConnectionClosed, MayHaveRun, "exited");
        let shown = format!("{error} {:?}", world.session.state());
        assert!(!shown.contains("W2") && !shown.contains("sk-"), "{shown}");
    }
}

#[test]
fn a_stream_gives_the_same_however_it_is_cut() {
    let secrets = Secrets::new().value("acme-42").value("acme-42/hunter2");
    let filler = "-".repeat(700);
    let text = format!("é acme-42, {filler}acme-42%2Fhunter2{filler} acme-42/hunter2");
    for size in 1..400 {
        let mut stream = HiddenStream::default();
        let mut shown: Vec<u8> =
            text.as_bytes().chunks(size).flat_map(|it| stream.push(&secrets, it)).collect();
        shown.extend(stream.finish(&secrets));
        assert_eq!(
            String::from_utf8(shown).unwrap(),
            format!("é [secret], {filler}[secret]{filler} [secret]")
        );
    }
}

#[test]
fn an_error_s_data_stays_as_it_came_until_it_is_shown() {
    let config =
        http().header("X-Account", "12345678").unwrap().header("X-Key", "k3y/one").unwrap();
    let mut world = World::modern(config);
    let (call, post) = world.call_out();
    let data = r#"{"account":12345678,"key":"no k3y\/one","sum":1.00000000000000000001}"#;
    let refusal =
        format!(r#"{{"id":{},"error":{{"code":1,"message":"k3y/one","data":{data}}}}}"#, post.id());
    world.respond(&post, 200, &[JSON], refusal);
    let error = world.failed(call, ErrorKind::Rpc, Answered, "[secret]");
    let given = error.rpc().unwrap().data().unwrap();
    assert_eq!(given.to_string(), data);
    assert_eq!(
        world.session.secrets().hide_json(given).to_string(),
        r#"{"account":"[secret]","key":"no [secret]","sum":1.00000000000000000001}"#
    );
    assert!(!format!("{error:?}").contains("k3y"), "{error:?}");
}

#[test]
fn a_handshake_goes_by_the_bytes_as_they_came() {
    let mut world = World::new(http().header("X-Api-Key", "2025-06-18").unwrap());
    world.connect();
    world.refuse_probe();
    let initialize = world.expect("initialize");
    world.reply(&initialize, error(initialize.id(), -32602, "only 2025-06-18 will do"));
    assert_eq!(world.expect("initialize").body["params"]["protocolVersion"], "2025-06-18");
}
