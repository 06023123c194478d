//! Tokens and principals.

use mcp_sansio_server::model::Implementation;
use mcp_sansio_server::{
    Context, Denial, EndpointConfig, Halt, Principal, Protection, Service, Setup, json,
};
use mcp_sansio_tests::{Adapter, each_adapter};

use crate::stage::{ERAS, Listening, builder, exchange, next};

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

/// After a plain hook, the handler is started from a thread that is no runtime's.
#[test]
fn a_handler_runs_on_its_own_listeners_runtime_whichever_others_come_and_go() {
    each_adapter(|adapter| {
        let service = protected(false);
        let (sender, entered) = std::sync::mpsc::channel();
        let probe = async move || {
            smol::future::yield_now().await;
            sender.send(tokio::runtime::Handle::try_current().is_ok()).unwrap();
        };
        service.tool("probe", "", probe).unwrap();
        let listening = Listening::new(adapter, &service);
        let server = listening.server().header("Authorization", "Bearer ann-token");
        let client = builder(server, ERAS[1]).build().unwrap();
        client.list_tools().unwrap();

        let brief = tokio::runtime::Runtime::new().unwrap();
        drop(brief.block_on(mcp_sansio_tokio::server::connect(&service)).unwrap());
        drop(brief);
        client.call_tool("probe", json!({})).unwrap();
        assert_eq!(next(&entered), adapter == Adapter::Tokio);
    });
}
