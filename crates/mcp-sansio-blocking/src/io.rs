//! There is no runtime to borrow. A blocked caller waits in a poller of the client's own.

pub(crate) struct Threads;

impl mcp_sansio_client::io::Io for Threads {}
