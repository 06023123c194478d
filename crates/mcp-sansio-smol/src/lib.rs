//! A Model Context Protocol client on smol.
