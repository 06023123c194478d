//! What this host does in its own way, whatever the server.
//!
//! It has an extension of its own, `example/policy`. A server that declares it is told on each connection
//! that it may not write, and can ask for an exception with `example/approve`.

use std::sync::atomic::{AtomicU64, Ordering};

use mcp_sansio_tokio::config_file::Settings;
use mcp_sansio_tokio::{Client, Error, Request, Server, Value, builder, json};

const EXTENSION: &str = "example/policy";

pub(crate) fn client(settings: &Settings) -> Result<Client, Error> {
    static REQUESTS: AtomicU64 = AtomicU64::new(1);
    settings.warnings.iter().for_each(|warning| eprintln!("{warning}"));
    let server = Server::from(settings);
    let server = if server.as_url().is_some() {
        #[cfg(feature = "reqwest")]
        let server = server.http_client(http_client()?);
        server.headers_with(async |_| {
            let number = REQUESTS.fetch_add(1, Ordering::Relaxed);
            Ok(vec![("X-Request-Id".into(), format!("request-{number}"))])
        })
    } else {
        // A sandbox would go here, by `launch.wrap`.
        server.on_launch(|launch| {
            eprintln!("launching {:?}", launch.env("NO_COLOR", "1").get_program());
            Ok(())
        })
    };
    builder(server)
        .configure(|config| settings.configure(config))
        .configure(|config| config.capability("experimental", json!({EXTENSION: {}})))
        .on_request(async |params, asking| match asking.method() {
            "example/approve" => {
                Ok(Some(json!({"approved": params.decode::<Value>()?["file"] == "notes.md"})))
            }
            _ => Ok(None),
        })
        .build()
}

#[cfg(feature = "reqwest")]
fn http_client() -> Result<mcp_sansio_tokio::Reqwest, Error> {
    // A program that takes reqwest's default features can leave this out.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    mcp_sansio_tokio::Reqwest::new(reqwest::Client::builder().user_agent("example-host"))
}

/// From here on, a server that knows the extension gets no call before it has the policy, even one
/// that has just been launched again.
pub(crate) async fn connect(client: &Client) -> Result<(), Error> {
    // A server that has dropped the extension fails its old set-up, but has said so by then.
    let outcome = client.connect().await;
    let Some(server) = client.server_info() else { return outcome.map(drop) };
    let knows_it = server.capabilities.experimental.contains_key(EXTENSION);
    let policy = knows_it.then(|| Request::new(EXTENSION, json!({"write": false})));
    client.set_up(policy).await
}
