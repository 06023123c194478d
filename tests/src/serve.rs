//! Serving on an adapter that is chosen at run time.

use std::io;

use mcp_sansio_server::Service;

use crate::adapter::Adapter;

/// Serves HTTP at `address`, or else stdio, in the adapter's one-line way.
pub fn serve(adapter: Adapter, service: &Service, address: Option<&str>) -> io::Result<()> {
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
