//! What stands between the client and the server: redirects, cookies and encodings.

use crate::world::*;

#[test]
fn the_url_is_sent_as_it_was_written() {
    let url = "HTTP://Server.test:80/a/../mcp//?key=%7e&b";
    let mut world = World::new(Config::http(url.parse().unwrap(), HttpTransport::Auto));
    world.connect();
    let probe = world.expect("server/discover");
    assert_eq!(probe.url(), url);
    assert_eq!(probe.http.as_ref().unwrap().url().target(), "/a/../mcp//?key=%7e&b");
    assert!(probe.header("User-Agent").unwrap().starts_with("mcp-sansio/"));
    assert_eq!(probe.header("Accept-Encoding"), Some("identity"));
}

#[test]
fn what_is_not_a_url_is_refused_with_the_cause_and_without_its_secrets() {
    let cases = [
        ("localhost:3000/mcp", "http://"),
        ("ftp://host/secret", "http://"),
        ("http:///secret", "no host"),
        ("http://host:99999/secret", "port"),
        ("http://me:secret@host/", "header"),
        ("http://host/a\nsecret", "index 13"),
    ];
    for (text, says) in cases {
        let error = text.parse::<Url>().unwrap_err();
        assert!(
            error.to_string().contains(says) && !format!("{error:?}").contains("secret"),
            "{error}"
        );
    }
}

#[test]
fn a_header_that_would_not_stay_text_is_refused() {
    for (name, value) in [
        ("X-Key", "secret\r\nEvil: 1"),
        ("X-Key: secret", ""),
        ("", "secret"),
        ("Content-Length", "secret"),
    ] {
        let error = http().header(name, value).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && !format!("{error:?}").contains("secret"),
            "{error}"
        );
    }
}

#[test]
fn an_encoding_that_comes_anyway_is_named() {
    let mut world = World::modern(http());
    let (call, post) = world.call_out();
    world.head(&post, 200, &[JSON, ("Content-Encoding", "br")]);
    world.failed(call, ErrorKind::InvalidReply, MayHaveRun, "Content-Encoding br");
}

#[test]
fn cookies_go_back_until_they_are_replaced_or_expire() {
    let mut world = World::modern(http().header("Cookie", "mine=1").unwrap());
    let mut round = |headers: &[(&str, &str)], wait| {
        let (_, post) = world.call_out();
        world.respond(&post, 200, headers, result(post.id(), done()));
        world.wait(wait);
        world.works().header("Cookie").unwrap().to_owned()
    };
    let set = |cookie| ("Set-Cookie", cookie);
    assert_eq!(
        round(&[set("lb=a; Path=/; HttpOnly"), set("t=x; Max-Age=10"), set("junk")], secs(0)),
        "mine=1; lb=a; t=x"
    );
    assert_eq!(round(&[set("lb=b")], secs(10)), "mine=1; lb=b");
    assert_eq!(round(&[set("lb=; Expires=Thu, 01 Jan 1970 00:00:00 GMT")], secs(0)), "mine=1");
}

#[test]
fn retry_after_is_passed_on_in_seconds_or_as_a_date() {
    let date = ("Date", "Thu, 31 Dec 2026 23:59:50 GMT");
    for value in ["20", "Fri, 01 Jan 2027 00:00:10 GMT"] {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.respond(&post, 429, &[date, ("Retry-After", value)], "");
        assert_eq!(
            world.failed(call, ErrorKind::Http, MayHaveRun, "429").retry_after(),
            Some(secs(20))
        );
        world.works();
    }
}

#[test]
fn a_307_or_308_is_followed_with_method_headers_and_body() {
    for status in [307, 308] {
        let mut world = World::legacy(http().header("X-Key", "k").unwrap());
        let (call, post) = world.call_out();
        world.respond(&post, status, &[("Location", "mcp/")], "");
        let moved = world.finishes(call);
        assert_eq!((moved.url(), &moved.text), ("http://server.test/mcp/", &post.text));
        assert!(moved.http.unwrap().headers().eq(post.http.unwrap().headers()));
    }
}

#[test]
fn other_redirects_are_followed_by_the_handshake_but_never_repeat_a_call() {
    for status in [301, 302, 303] {
        let mut world = World::new(http());
        let call = world.call();
        let probe = world.expect("server/discover");
        world.respond(&probe, status, &[("Location", "/v2")], "");
        world.serve("server/discover", discovered());
        assert_eq!(world.finishes(call).url(), "http://server.test/v2");

        let (call, post) = world.call_out();
        world.respond(&post, status, &[("Location", "/v3")], "");
        world.failed(call, ErrorKind::Http, MayHaveRun, "not sent again");
        world.expect_nothing();

        let next = world.call();
        let check = world.expect("server/discover");
        world.respond(&check, status, &[("Location", "/v3")], "");
        world.serve("server/discover", discovered());
        assert_eq!(world.finishes(next).url(), "http://server.test/v3");
    }
}

#[test]
fn nothing_is_sent_to_another_origin() {
    for location in ["http://evil.test/mcp", "//server.test:81/mcp", "https://server.test/mcp"] {
        let mut world = World::modern(http());
        let (call, post) = world.call_out();
        world.respond(&post, 307, &[("Location", location)], "");
        world.failed(call, ErrorKind::Http, NotRun, "another origin");
        world.expect_nothing();
    }
}

#[test]
fn only_what_no_url_may_hold_is_percent_encoded() {
    let url: Url = r#"http://[::1]:80/a b/é?ids[]=1&c={"a":%7B}"#.parse().unwrap();
    assert_eq!(url.as_str(), "http://[::1]:80/a%20b/%C3%A9?ids%5B%5D=1&c=%7B%22a%22:%7B%7D");
}

#[test]
fn a_redirect_to_a_page_that_is_no_server_is_not_remembered() {
    let mut world = World::new(http());
    world.connect();
    let probe = world.expect("server/discover");
    world.respond(&probe, 302, &[("Location", "/maintenance")], "");
    let moved = world.expect("server/discover");
    world.respond(&moved, 200, &[], "<html>Back soon</html>");
    assert_eq!(world.expect("initialize").url(), URL);
}

#[test]
fn a_remembered_redirect_is_asked_for_again_when_its_target_fails() {
    let mut world = World::new(http());
    let call = world.call();
    let probe = world.expect("server/discover");
    world.respond(&probe, 302, &[("Location", "/for-now")], "");
    world.serve("server/discover", discovered());
    let post = world.expect("tools/call");
    world.respond(&post, 502, &[], "");
    world.failed(call, ErrorKind::Http, MayHaveRun, "502");
    let next = world.call();
    world.serve("server/discover", discovered());
    assert_eq!(world.finishes(next).url(), URL);
}
