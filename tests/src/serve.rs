//! Serving on an adapter that is chosen at run time.

use std::error::Error;
use std::{env, io};

use mcp_sansio_server::Service;

use crate::adapter::Adapter;

/// The `main` of a program whose arguments are `ADAPTER [--listen ADDRESS]`.
pub fn serve(
    service: impl FnOnce(Adapter) -> Result<Service, Box<dyn Error>>,
) -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let (adapter, address) = match &arguments[..] {
        [adapter] => (adapter.parse()?, None),
        [adapter, flag, address] if flag == "--listen" => (adapter.parse()?, Some(&**address)),
        _ => return Err("the arguments are ADAPTER [--listen ADDRESS]".into()),
    };
    Ok(serve_on(adapter, &service(adapter)?, address)?)
}

/// Serves HTTP at `address`, or else stdio, in the adapter's one-line way.
fn serve_on(adapter: Adapter, service: &Service, address: Option<&str>) -> io::Result<()> {
    use {
        mcp_sansio_blocking::server as blocking, mcp_sansio_smol::server as on_smol,
        mcp_sansio_tokio::server as on_tokio,
    };

    let runtime = tokio::runtime::Runtime::new;
    match (adapter, address) {
        (Adapter::Tokio, Some(address)) => runtime()?.block_on(on_tokio::listen(service, address)),
        (Adapter::Tokio, None) => runtime()?.block_on(on_tokio::serve_stdio(service)),
        (Adapter::Smol, Some(address)) => smol::block_on(on_smol::listen(service, address)),
        (Adapter::Smol, None) => smol::block_on(on_smol::serve_stdio(service)),
        (Adapter::Blocking, Some(address)) => blocking::listen(service, address),
        (Adapter::Blocking, None) => blocking::serve_stdio(service),
    }
}
