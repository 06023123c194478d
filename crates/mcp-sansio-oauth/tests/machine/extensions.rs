//! Flows with no person, signed clients, and DPoP.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcp_sansio::{Error, ErrorKind};
use mcp_sansio_oauth::{IdentityProvider, OAuthConfig, Signer};
use serde_json::{Value, json};

use crate::world::*;

const JWT_BEARER: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// Its signature is the message itself, which shows what was signed.
struct Key(&'static str);

impl Signer for Key {
    fn algorithm(&self) -> &str {
        "EdDSA"
    }

    fn public_jwk(&self) -> Value {
        json!({"x": self.0, "kty": "OKP", "crv": "Ed25519"})
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        Ok(message.into())
    }
}

/// The header and the claims.
fn read_jwt(jwt: &str) -> [Value; 2] {
    let parts: Vec<_> = jwt.split('.').map(|part| URL_SAFE_NO_PAD.decode(part).unwrap()).collect();
    assert_eq!(parts[2], jwt.rsplit_once('.').unwrap().0.as_bytes());
    [0, 1].map(|part| serde_json::from_slice(&parts[part]).unwrap())
}

#[test]
fn client_credentials_need_no_person_and_no_store() {
    let mut world =
        World::with(OAuthConfig::new().client_credentials().client_id("mine").client_secret("s"));
    world.stalls = |action| !matches!(action, mcp_sansio_oauth::OAuthAction::Http(..));
    assert_eq!(world.challenge(401, "Bearer scope=read"), fresh(1));
    world.wait(HOUR);
    assert_eq!(world.ask(), fresh(2));
    assert_eq!(world.urls(), [RESOURCE_METADATA, METADATA, TOKEN, TOKEN]);
    let expected =
        fields(format!("grant_type=client_credentials&scope=read&resource={SERVER}").as_bytes());
    assert_eq!(world.forms(), [expected.clone(), expected]);
}

#[test]
fn a_flow_with_no_person_finds_a_token_endpoint_that_moved() {
    for reply in [Reply::Unreachable, Reply::new(404, "")] {
        let mut world =
            World::with(OAuthConfig::new().client_credentials().client_id("mine")).logged_in();
        world.set(METADATA, "token_endpoint", "https://id.example/v2/token");
        world.once(TOKEN, reply);
        world.wait(HOUR);
        assert_eq!(world.ask(), Ok(lasting(1).valid_for(std::time::Duration::from_secs(15))));
        assert_eq!(world.refuse(), fresh(2));
        assert_eq!(world.urls().last(), Some(&"https://id.example/v2/token"));
    }
}

#[test]
fn a_flow_with_no_person_needs_a_client_id() {
    let mut world = World::with(OAuthConfig::new().client_credentials());
    assert_fails(world.refuse(), ErrorKind::InvalidInput, "OAuthConfig::client_id");
}

#[test]
fn a_client_with_a_key_signs_a_new_assertion_for_the_issuer_each_time() {
    let config = OAuthConfig::new().client_credentials().client_id("mine").client_key(Key("k"));
    let mut world = World::with(config);
    world.refuse().unwrap();
    world.wait(HOUR);
    world.ask().unwrap();
    let [first, second] = [0, 1].map(|n| read_jwt(&world.forms()[n]["client_assertion"]));
    let issued = world.unix_time().as_secs();
    let claims = json!({
        "iss": "mine", "sub": "mine", "aud": ISSUER,
        "iat": issued, "exp": issued + 300, "jti": second[1]["jti"],
    });
    assert_eq!(second, [json!({"alg": "EdDSA", "typ": "JWT"}), claims]);
    assert_ne!(first[1]["jti"], second[1]["jti"]);
}

#[test]
fn an_enterprise_user_trades_an_id_token_twice() {
    let url = "https://sso.example/exchange";
    let provider = IdentityProvider::new(url.parse().unwrap(), "at-sso");
    let mut world =
        World::with(OAuthConfig::new().enterprise(provider).client_id("mine").client_secret("s"));
    world
        .documents
        .insert(url.into(), json!({"access_token": "SECRET-grant", "token_type": "N_A"}));
    assert_eq!(world.refuse(), fresh(1));

    let (request, form) = (world.sent_to(url)[0], &world.forms()[0]);
    let exchange = fields(request.body());
    assert_eq!(exchange["subject_token"], "SECRET-jwt-for-https://id.example");
    let named = ["client_id", "audience", "resource"].map(|name| &exchange[name]);
    assert_eq!(
        (named, header(request, "Authorization")),
        ([&"at-sso".into(), &ISSUER.into(), &SERVER.into()], None)
    );
    assert_eq!([&form["grant_type"], &form["assertion"]], [JWT_BEARER, "SECRET-grant"]);
    assert!(!form.contains_key("subject_token"));
}

#[cfg(feature = "workload-identity")]
#[test]
fn a_workload_that_is_refused_tries_nothing_else() {
    let mut world = World::with(OAuthConfig::new().workload_identity().client_id("mine"));
    world.once(TOKEN, Reply::new(400, json!({"error": "invalid_grant"})));
    assert_fails(world.refuse(), ErrorKind::Unauthorized, "invalid_grant");
    assert_eq!(world.grants(), [JWT_BEARER]);
    assert_eq!(world.refuse(), fresh(1));
    assert_eq!(world.forms()[1]["assertion"], "SECRET-jwt-for-https://id.example");
}

#[cfg(feature = "dpop")]
mod dpop {
    use mcp_sansio::{Challenge, Channel, Credential, HttpRequest, Input};
    use sha2::{Digest, Sha256};

    use super::*;

    /// The key of RFC 8037, appendix A, and its thumbprint from there.
    const KEY: Key = Key("11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
    const THUMBPRINT: &str = "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k";

    fn bound_world() -> World {
        let mut world = World::with(OAuthConfig::new().dpop(KEY));
        world
            .documents
            .insert(TOKEN.into(), json!({"access_token": "SECRET", "token_type": "dpop"}));
        world
    }

    fn wants_nonce(nonce: &str) -> Reply {
        Reply::new(400, json!({"error": "use_dpop_nonce"})).with("DPoP-Nonce", nonce)
    }

    fn claims(world: &mut World, authorization: &str) -> Option<Value> {
        let mut request = HttpRequest::get(format!("{SERVER}?key=1").parse().unwrap());
        request.add_header("Authorization", authorization).unwrap();
        world.machine.prove(world.unix_time(), &mut request).unwrap();
        header(&request, "DPoP").map(|proof| read_jwt(proof)[1].clone())
    }

    #[test]
    fn each_request_with_a_bound_token_gets_its_own_proof() {
        let mut world = bound_world();
        assert_eq!(world.refuse(), Credential::new("DPoP SECRET"));
        assert_eq!(world.page()["dpop_jkt"], THUMBPRINT);
        let [first, second] = [(); 2].map(|()| claims(&mut world, "DPoP SECRET").unwrap());
        let expected = json!({
            "htm": "GET", "htu": SERVER, "iat": world.unix_time().as_secs(), "jti": first["jti"],
            "ath": URL_SAFE_NO_PAD.encode(Sha256::digest("SECRET")),
        });
        assert!(first == expected && first["jti"] != second["jti"], "{first}");
        assert_eq!(claims(&mut world, "Bearer SECRET"), None);
    }

    #[test]
    fn each_server_gets_back_its_own_latest_nonce() {
        let mut world = bound_world();
        world.once(TOKEN, wants_nonce("provider"));
        world.refuse().unwrap();
        let proof = read_jwt(header(world.sent_to(TOKEN)[1], "DPoP").unwrap());
        assert_eq!([&proof[0]["typ"], &proof[1]["nonce"]], ["dpop+jwt", "provider"]);
        assert_eq!(claims(&mut world, "DPoP SECRET").unwrap()["nonce"], Value::Null);

        world.requests.clear();
        let headers = [("WWW-Authenticate", "DPoP error=use_dpop_nonce"), ("DPoP-Nonce", "one")];
        let outcome = world.begin(Some(Challenge::new(401, headers)));
        assert_eq!((outcome, world.urls().len()), (Some(Credential::new("DPoP SECRET")), 0));
        assert_eq!(claims(&mut world, "DPoP SECRET").unwrap()["nonce"], "one");
        world.machine.observe(&Input::head(Channel::from(1), 200, [("dpop-nonce", "two")]));
        assert_eq!(claims(&mut world, "DPoP SECRET").unwrap()["nonce"], "two");
    }

    #[test]
    fn a_provider_that_always_wants_another_nonce_is_asked_twice() {
        let mut world = bound_world();
        ["a", "b", "c"].into_iter().for_each(|nonce| world.once(TOKEN, wants_nonce(nonce)));
        assert_fails(world.refuse(), ErrorKind::Http, "use_dpop_nonce");
        assert_eq!(world.forms().len(), 2);
    }

    #[test]
    fn a_stored_token_serves_only_its_own_key() {
        let mut world = bound_world().logged_in();
        for (config, outcome) in [
            (OAuthConfig::new().dpop(KEY), Credential::new("DPoP SECRET")),
            (OAuthConfig::new().dpop(Key("other")), Ok(Credential::default())),
            (OAuthConfig::new(), Ok(Credential::default())),
        ] {
            world.restart(config);
            assert_eq!(world.ask(), outcome);
        }
    }
}
