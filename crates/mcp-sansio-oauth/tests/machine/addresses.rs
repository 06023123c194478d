//! Where a server may point the client.

use std::net::IpAddr;

use mcp_sansio::ErrorKind::Unauthorized;
use mcp_sansio_oauth::{IdentityProvider, OAuthConfig, check_address};
use serde_json::json;

use crate::world::*;

const PUBLIC: &str = "192.0.2.1 9.255.255.255 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:192.0.2.1 \
                      64:ff9b::c000:201 2002:c000:201::1";
const PRIVATE: &str = "10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 100.64.0.1 100.127.0.1 \
                       192.0.0.8 198.19.0.1 224.0.0.1 255.255.255.255 fc00::1 fd00::1 fec0::1 \
                       ff02::1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::1";
const LOOPBACK: &str = "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 ::127.0.0.1";
const LINK_LOCAL: &str = "169.254.0.1 fe80::1 febf::1 ::ffff:169.254.0.1 64:ff9b::a9fe:1";

fn addresses(list: &str) -> Vec<IpAddr> {
    list.split_whitespace().map(|address| address.parse().unwrap()).collect()
}

#[test]
fn a_request_goes_to_the_servers_rank_or_a_more_public_one() {
    for (servers, allowed) in [
        (PUBLIC, [true, false, false, false]),
        (PRIVATE, [true, true, false, false]),
        (LOOPBACK, [true, true, true, false]),
        (LINK_LOCAL, [true, true, false, false]),
    ] {
        for (targets, allowed) in [PUBLIC, PRIVATE, LOOPBACK, LINK_LOCAL].into_iter().zip(allowed) {
            for server in addresses(servers) {
                for target in addresses(targets) {
                    let verdict = check_address(&[server], target);
                    assert_eq!(verdict.is_ok(), allowed, "from {server} to {target}");
                }
            }
        }
    }
}

#[test]
fn a_server_with_a_public_address_or_none_is_public() {
    for server in ["", "127.0.0.1 192.0.2.1 10.0.0.1"] {
        let refusal = check_address(&addresses(server), [10, 0, 0, 2].into()).unwrap_err();
        let words = "10.0.0.2 is a private address, and the server's is public; if you trust this \
                     provider, use OAuthConfig::issuer";
        assert_eq!(refusal.to_string(), words);
    }
}

#[test]
fn an_address_that_is_written_out_is_refused_on_every_hop_before_it_is_asked_for() {
    let url = "https://[fe80::1]/x";
    let pointers: [&dyn Fn(&mut World); 6] = [
        &|world| world.set(RESOURCE_METADATA, "authorization_servers", url),
        &|world| world.set(METADATA, "authorization_endpoint", url),
        &|world| world.set(METADATA, "registration_endpoint", url),
        &|world| world.set(METADATA, "token_endpoint", url),
        &|world| world.once(METADATA, Reply::new(302, "").with("Location", url)),
        &|world| world.once(RESOURCE_METADATA, Reply::new(302, "").with("Location", url)),
    ];
    for point in pointers {
        let mut world = World::new();
        point(&mut world);
        assert_fails(world.refuse(), Unauthorized, "fe80::1 is a link-local address");
        assert!(world.urls().iter().all(|url| !url.contains("fe80")));
    }
}

#[test]
fn only_a_configured_issuer_and_its_endpoints_are_trusted_and_in_later_runs_too() {
    assert_eq!(World::new().logged_in().trusted, [""; 0]);

    let (token, moved) = ("https://169.254.0.1/token", "https://cdn.example/metadata");
    let mut world = World::with(OAuthConfig::new().issuer(ISSUER));
    world.set(METADATA, "token_endpoint", token);
    world.documents.insert(moved.into(), world.documents[METADATA].clone());
    world.once(METADATA, Reply::new(302, "").with("Location", moved));
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(std::mem::take(&mut world.trusted), [METADATA, REGISTER, token]);

    world.restart(OAuthConfig::new());
    world.wait(HOUR);
    assert_eq!([world.ask(), world.refuse()], [fresh(2), fresh(3)]);
    assert_eq!(std::mem::take(&mut world.trusted), [token, METADATA, token]);

    world.set(RESOURCE_METADATA, "authorization_servers", json!(["https://new.example"]));
    assert_fails(world.refuse(), Unauthorized, "not the configured https://id.example");
    assert_eq!(world.trusted, [""; 0]);
}

#[test]
fn the_users_identity_provider_is_trusted() {
    let endpoint = "https://sso.example/token";
    let provider = IdentityProvider::new(endpoint.parse().unwrap(), "me");
    let mut world = World::with(OAuthConfig::new().client_id("mine").enterprise(provider));
    world.refuse().unwrap();
    assert_eq!(world.trusted, [endpoint]);
}
