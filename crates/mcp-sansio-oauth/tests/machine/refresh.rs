//! Renewing tokens, alone and beside other processes.

use std::time::Duration;

use mcp_sansio::Credential;
use mcp_sansio::ErrorKind::{Http, InvalidReply, Unauthorized, Unreachable};
use mcp_sansio_oauth::{LoginPrompt, OAuthAction, OAuthConfig};
use serde_json::json;

use crate::world::*;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_token_is_renewed_a_minute_early_with_no_discovery() {
    let mut world = World::new().logged_in();
    world.restart(OAuthConfig::new());
    world.wait(3539 * SECOND);
    assert_eq!(world.ask(), Ok(lasting(1).valid_for(SECOND)));
    world.wait(SECOND);
    assert_eq!(world.ask(), fresh(2));
    assert_eq!(world.urls(), [TOKEN]);
    let form = &world.forms()[0];
    assert_eq!([&form["refresh_token"], &form["resource"]], ["SECRET-refresh-1", SERVER]);
}

#[test]
fn each_token_that_worked_and_is_then_refused_is_refreshed() {
    let mut world = World::new().logged_in();
    for number in 2..5 {
        assert_eq!(world.refuse(), fresh(number));
        world.accept();
    }
    let spent: Vec<_> = world.forms().into_iter().map(|f| f["refresh_token"].clone()).collect();
    assert_eq!(spent, ["SECRET-refresh-1", "SECRET-refresh-2", "SECRET-refresh-3"]);
}

#[test]
fn a_server_that_takes_no_token_costs_one_refresh_and_one_login() {
    let mut world = World::new().logged_in();
    assert_eq!([world.refuse(), world.refuse()], [fresh(2), fresh(3)]);
    let challenge = r#"Bearer error_description="SECRET-access-3 has the wrong audience""#;
    let words = "just issued for it ([secret] has the wrong audience)";
    assert_fails(world.challenge(401, challenge), Unauthorized, words);
    assert_eq!(world.grants(), ["refresh_token", "authorization_code"]);
    assert_eq!(world.refuse(), fresh(4));
}

#[test]
fn a_token_that_expired_before_the_server_ever_answered_is_replaced() {
    for (config, grant) in [
        (OAuthConfig::new(), "refresh_token"),
        (OAuthConfig::new().client_credentials().client_id("mine"), "client_credentials"),
    ] {
        let mut world = World::with(config);
        for number in 1..=3 {
            assert_eq!(world.refuse(), fresh(number));
            world.wait(61 * SECOND);
        }
        assert_eq!(world.grants()[1..], [grant; 2]);
    }
}

#[test]
fn a_reply_is_read_however_it_is_spelled() {
    let for_75_seconds = Ok(lasting(9).valid_for(75 * SECOND));
    for (body, outcome) in [
        ("access_token=SECRET-access-9&token_type=bearer&expires_in=100\n", &for_75_seconds),
        (r#"{"access_token":"SECRET-access-9","expires_in":"100","error":null}"#, &for_75_seconds),
        (r#"{"access_token":"SECRET-access-9","expires_in":100.5,"scope":[]}"#, &for_75_seconds),
        (
            r#"{"access_token":"SECRET-access-9","expires_in":0,"refresh_token":""}"#,
            &Ok(lasting(9)),
        ),
    ] {
        let mut world = World::new().logged_in();
        world.once(TOKEN, Reply::new(200, body));
        assert_eq!(&world.refuse(), outcome, "{body}");
        world.accept();
        assert_eq!(world.refuse(), fresh(2));
        assert_eq!(world.forms()[1]["refresh_token"], "SECRET-refresh-1");
    }
}

#[test]
fn a_mishap_never_costs_the_refresh_token() {
    for (reply, kind) in [
        (Reply::Unreachable, Unreachable),
        (Reply::new(502, json!({"error": "invalid_grant"})), Http),
        (Reply::new(429, ""), Http),
        (Reply::new(400, json!({"error": "temporarily_unavailable"})), Http),
        (Reply::new(200, json!({"ok": false, "error": "ratelimited"})), Http),
        (Reply::new(403, json!({"error": "Too Many Requests"})), Http),
        (Reply::new(200, "<html>Sign in to this network</html>"), InvalidReply),
        (Reply::new(200, json!({"access_token": "SECRET\r\nX: y"})), InvalidReply),
    ] {
        let mut world = World::new().logged_in();
        let stored = world.stored.clone();
        world.once(TOKEN, reply.clone());
        assert_fails(world.refuse(), kind, "the token endpoint at https://id.example");

        world.wait(HOUR);
        world.once(TOKEN, reply);
        assert_eq!(world.ask(), Ok(lasting(1).valid_for(15 * SECOND)));
        assert_eq!((&world.stored, world.diagnostics.len()), (&stored, 1));
        assert_eq!(world.ask(), fresh(2));
    }
}

#[test]
fn a_refusal_of_the_grant_drops_the_tokens_and_keeps_the_client() {
    for status in [200, 400, 403] {
        let mut world = World::new().logged_in();
        let body =
            json!({"error": "invalid_grant", "error_description": "SECRET-refresh-1 is void"});
        world.once(TOKEN, Reply::new(status, body));
        world.wait(HOUR);
        assert_eq!(world.ask(), Ok(Credential::default()));
        assert!(world.diagnostics[0].ends_with("invalid_grant ([secret] is void)"));
        assert!(!world.stored.as_ref().unwrap().has_tokens());

        assert_eq!(world.refuse(), fresh(2));
        assert!(world.sent_to(REGISTER).is_empty());
    }
}

#[test]
fn no_other_reply_drops_anything() {
    let names = [
        "ratelimited",
        "server_error",
        "temporarily_unavailable",
        "invalid_request",
        "invalid_client",
        "access_denied",
        "Forbidden",
    ];
    let named = names.map(|name| json!({"error": name}).to_string());
    let other =
        ["", "<html>invalid_grant</html>", r#"{"message":"no"}"#, r#"{"error":{"code":7}}"#];
    for body in named.iter().map(String::as_str).chain(other) {
        for status in [200, 400, 401, 403, 404, 503] {
            let mut world = World::new().logged_in();
            let stored = world.stored.clone();
            world.restart(OAuthConfig::new().prompt(LoginPrompt::Never));
            world.ask().unwrap();
            for _ in 0..3 {
                world.once(TOKEN, Reply::new(status, body));
                let message = world.refuse().unwrap_err().to_string();
                assert!(message.contains(&format!("gave no token (HTTP {status})")), "{message}");
                assert_eq!(world.stored, stored, "{status} {body}");
            }
            assert_eq!(world.refuse(), fresh(2));
        }
    }
}

#[test]
fn a_login_is_opened_for_a_lasting_failure_and_replaces_the_tokens_only_if_it_works() {
    for (reply, failed_calls) in [
        (Reply::new(401, json!({"error": "invalid_client"})), 0),
        (Reply::new(200, json!({"error": "bad_refresh_token"})), 0),
        (Reply::new(200, json!({"error": "account_inactive"})), 1),
        (Reply::new(403, "<html>Blocked</html>"), 1),
    ] {
        let mut world = World::new().logged_in();
        let stored = world.stored.clone();
        (0..failed_calls + 2).for_each(|_| world.once(TOKEN, reply.clone()));
        (0..failed_calls).for_each(|_| assert_fails(world.refuse(), Unauthorized, "gave no token"));
        assert_eq!(world.logins.len(), 1);

        world.redirect = Some("error=access_denied");
        assert_fails(world.refuse(), Unauthorized, "the login was refused");
        assert_eq!(world.stored, stored);
        world.redirect = Some("code=c");
        assert_eq!(world.refuse(), fresh(2));
    }
}

#[test]
fn a_rotated_token_is_kept_from_a_reply_that_is_otherwise_useless() {
    for access in [json!(null), json!("SECRET\n")] {
        let mut world = World::new().logged_in();
        let body = json!({"access_token": access, "refresh_token": "SECRET-refresh-7"});
        world.once(TOKEN, Reply::new(200, body));
        assert_fails(world.refuse(), InvalidReply, "the token endpoint");
        assert!(world.stored.unwrap().encode().contains("SECRET-refresh-7"));
    }
}

#[test]
fn a_loser_whom_the_lock_did_not_stop_leaves_the_winners_tokens() {
    let mut winner = World::new().logged_in();
    winner.refuse().unwrap();

    let mut loser = World::new().logged_in();
    loser.once(TOKEN, Reply::Silence);
    loser.refuse_and_wait();
    loser.stored = winner.stored.clone();
    loser.reply(loser.channel, Reply::new(400, json!({"error": "invalid_grant"})));
    assert_eq!((loser.run(), loser.stored), (Some(fresh(2)), winner.stored));
}

#[test]
fn a_code_is_traded_and_saved_even_if_its_caller_has_gone() {
    let mut world = World::new();
    world.once(TOKEN, Reply::Silence);
    world.refuse_and_wait();
    world.machine.cancel();
    world.reply(world.channel, Reply::new(200, tokens(7)));
    assert_eq!(world.run(), None);
    assert!(world.stored.unwrap().encode().contains("SECRET-refresh-7"));
}

#[test]
fn a_token_endpoint_that_moved_is_found_again() {
    let mut world = World::new().logged_in();
    world.set(METADATA, "token_endpoint", "https://id.example/v2/token");
    world.once(TOKEN, Reply::Unreachable);
    world.wait(HOUR);
    world.ask().unwrap();
    assert_eq!(world.refuse(), fresh(2));
    assert_eq!(world.urls(), [TOKEN, RESOURCE_METADATA, METADATA, "https://id.example/v2/token"]);
}

#[test]
fn whoever_waited_for_the_lock_takes_the_winners_tokens() {
    let mut winner = World::new().logged_in();
    winner.refuse().unwrap();

    let mut loser = World::new().logged_in();
    loser.stalls = |action| matches!(action, OAuthAction::Lock(_));
    loser.refuse_and_wait();
    loser.machine.handle_loaded(loser.now, loser.channel, winner.stored);
    assert_eq!(loser.run(), Some(fresh(2)));
    assert!(loser.forms().is_empty());
}

#[test]
fn a_refresh_outlives_its_caller_and_serves_the_next() {
    for next_caller in [false, true] {
        let mut world = World::new().logged_in();
        world.once(TOKEN, Reply::Silence);
        world.refuse_and_wait();
        world.machine.cancel();
        if next_caller {
            world.refuse_and_wait();
        }
        world.reply(world.channel, Reply::new(200, tokens(7)));
        assert_eq!(world.run(), next_caller.then(|| fresh(7)));
        assert!(world.stored.as_ref().unwrap().encode().contains("SECRET-refresh-7"));
        assert_eq!(world.grants(), ["refresh_token"]);
    }
}

#[test]
fn no_login_follows_a_refresh_that_nobody_waits_for() {
    let mut world = World::new().logged_in();
    world.once(TOKEN, Reply::Silence);
    world.refuse_and_wait();
    world.machine.cancel();
    world.reply(world.channel, Reply::new(400, json!({"error": "invalid_grant"})));
    assert_eq!(world.run(), None);
    assert!(world.machine.is_idle() && world.logins.len() == 1);
}
