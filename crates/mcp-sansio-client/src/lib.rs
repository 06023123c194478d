//! The client handle and I/O driver that the mcp-sansio adapters share.
