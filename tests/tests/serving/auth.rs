//! Tokens and principals.

use mcp_sansio_server::model::Implementation;
use mcp_sansio_server::{
    Context, Denial, EndpointConfig, Halt, Principal, Protection, Service, Setup, json,
};
use mcp_sansio_tests::each_adapter;

use crate::stage::{ERAS, Listening, builder, exchange};

fn verify(token: String) -> Result<Principal, Denial> {
    match &*token {
        "ann-token" => Ok(Principal::new("ann").with_scopes(["write"])),
        "bob-token" => Ok(Principal::new("bob")),
        "crash-token" => panic!("as asked"),
        _ => Err(Denial::InvalidToken("it is unknown".into())),
    }
}

fn protected(is_async: bool) -> Service {
    let setup = Setup::new(EndpointConfig::new(Implementation::new("test", "1.0")));
    let protection =
        Protection::oauth("https://example.com/mcp".parse().unwrap(), "https://issuer.example");
    let later = async |token| {
        smol::future::yield_now().await;
        verify(token)
    };
    let service = Service::with(match is_async {
        true => setup.protect(protection, later),
        false => setup.protect(protection, verify),
    });
    let write = async |context: Context| {
        context.require_scopes(&["write"])?;
        Ok::<_, Halt>(context.principal().unwrap().id().to_owned())
    };
    service.tool("write", "", write).unwrap();
    service
}

#[test]
fn a_plain_or_async_hook_names_the_principal() {
    each_adapter(|adapter| {
        for (is_async, era) in [false, true].into_iter().flat_map(|it| ERAS.map(|era| (it, era))) {
            let listening = Listening::new(adapter, &protected(is_async));
            let call = |token: &str| {
                let server = listening.server().header("Authorization", format!("Bearer {token}"));
                builder(server, era).build().unwrap().call_tool("write", json!({}))
            };
            assert_eq!(call("ann-token").unwrap().text(), "ann");
            let lacking = call("bob-token").unwrap_err();
            assert_eq!(lacking.status(), Some(403));
            assert!(lacking.www_authenticate().unwrap().contains(r#"scope="write""#));
            assert_eq!(call("eve-token").unwrap_err().status(), Some(401));
            let crashed = exchange(
                listening.address,
                "POST /mcp",
                "Authorization: Bearer crash-token\r\n",
                b"{}",
            );
            assert!(crashed.starts_with("HTTP/1.1 503"), "{crashed}");
        }
    });
}

#[test]
fn metadata_needs_no_token_and_a_refusal_reaches_a_client_that_is_still_sending() {
    each_adapter(|adapter| {
        let listening = Listening::new(adapter, &protected(false));
        let metadata =
            exchange(listening.address, "GET /.well-known/oauth-protected-resource/mcp", "", b"");
        assert!(metadata.contains("https://issuer.example"), "{metadata}");
        let refusal = exchange(listening.address, "POST /mcp", "", &vec![b' '; 12 << 20]);
        assert!(refusal.starts_with("HTTP/1.1 401"), "{refusal}");
    });
}
