//! OAuth for the `auth/` scenarios. A scenario chooses only what a user would have to: the flow, and
//! the credentials that it hands out.

use mcp_sansio_client::auth::{IdentityProvider, OAuthConfig, PrivateKey};
use mcp_sansio_client::{OAuth, Value};
use mcp_sansio_tests::browser;

use crate::{Outcome, Scenario};

/// The id that the suite expects of a client with a metadata document. Nothing fetches it.
const METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";

pub(crate) fn oauth(scenario: &Scenario) -> Outcome<OAuth> {
    let given = |name: &str| {
        scenario.context[name].as_str().map(String::from).ok_or(format!("no {name} is given"))
    };
    let config = identity(&scenario.context)?;
    let oauth = OAuth::new().configure(|_| config);
    let oauth = oauth.on_login(|login| Ok(browser::visit(login.url()).map(drop)?));
    Ok(match &*scenario.name {
        "auth/basic-cimd" => {
            let url = METADATA_URL.parse()?;
            oauth.configure(|config| config.client_metadata_url(url))
        }
        "auth/client-credentials-basic" | "auth/client-credentials-jwt" => {
            oauth.configure(OAuthConfig::client_credentials)
        }
        "auth/dpop" | "auth/dpop-nonce" => {
            let key = PrivateKey::generate()?;
            oauth.configure(|config| config.dpop(key))
        }
        "auth/enterprise-managed-authorization" => {
            let (endpoint, id_token) = (given("idp_token_endpoint")?, given("idp_id_token")?);
            let provider = IdentityProvider::new(endpoint.parse()?, given("idp_client_id")?);
            oauth.enterprise(provider, move || Ok(id_token.clone()))
        }
        "auth/wif-jwt-bearer" => {
            let jwt = given("valid_jwt")?;
            oauth.workload_identity(move |_| Ok(jwt.clone()))
        }
        _ => oauth,
    })
}

fn identity(context: &Value) -> Outcome<OAuthConfig> {
    let mut config = OAuthConfig::new();
    if let Some(id) = context["client_id"].as_str() {
        config = config.client_id(id);
    }
    if let Some(secret) = context["client_secret"].as_str() {
        config = config.client_secret(secret);
    }
    if let Some(pem) = context["private_key_pem"].as_str() {
        config = config.client_key(PrivateKey::from_pem(pem)?);
    }
    if let Some(issuer) = context["issuer"].as_str() {
        config = config.issuer(issuer);
    }
    Ok(config)
}
