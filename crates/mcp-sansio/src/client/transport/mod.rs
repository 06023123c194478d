//! Carrying messages: stdio, Streamable HTTP and HTTP+SSE behind one [`Transport`].

mod http;
mod interface;
mod lookalike;
mod pipe;
mod unpack;

pub(crate) use http::Http;
pub(crate) use interface::Transport;
pub(crate) use pipe::Pipe;
