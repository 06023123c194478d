//! Choosing an adapter at run time.

use std::fmt::Display;
use std::future::ready;
use std::io::{self, BufWriter};
use std::net::TcpStream;
use std::str::FromStr;

use futures_util::{Sink, SinkExt, Stream};
use mcp_sansio_client::{Blocking, Builder, Client, HandlerError, Server};

/// One of the three adapters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adapter {
    /// `mcp-sansio-tokio`.
    Tokio,
    /// `mcp-sansio-smol`.
    Smol,
    /// `mcp-sansio-blocking`.
    Blocking,
}

impl Adapter {
    /// All three.
    pub const ALL: [Self; 3] = [Self::Tokio, Self::Smol, Self::Blocking];

    /// This adapter's builder. It blocks, as suits a test; `.asynchronous()` changes that.
    pub fn builder(self, server: Server) -> Builder<Blocking> {
        match self {
            Self::Tokio => mcp_sansio_tokio::builder(server).blocking(),
            Self::Smol => mcp_sansio_smol::builder(server).blocking(),
            Self::Blocking => mcp_sansio_blocking::builder(server),
        }
    }

    /// A client with the default settings, not yet connected.
    pub fn client(self, server: Server) -> Client<Blocking> {
        self.builder(server).build().expect("the server's settings are valid")
    }

    /// A server on this adapter's own TCP streams, with a writer that holds bytes until it is flushed.
    /// `port` is asked for each connection.
    pub fn over_tcp(
        self,
        port: impl Fn() -> io::Result<u16> + Copy + Send + Sync + 'static,
    ) -> Server {
        let address = move || io::Result::Ok(("127.0.0.1", port()?));
        match self {
            Self::Tokio => mcp_sansio_tokio::streams(move || async move {
                let (reader, writer) =
                    tokio::net::TcpStream::connect(address()?).await?.into_split();
                Ok((reader, tokio::io::BufWriter::new(writer)))
            }),
            Self::Smol => mcp_sansio_smol::streams(move || async move {
                let socket = smol::net::TcpStream::connect(address()?).await?;
                Ok((socket.clone(), smol::io::BufWriter::new(socket)))
            }),
            Self::Blocking => mcp_sansio_blocking::streams(move || {
                let socket = TcpStream::connect(address()?)?;
                Ok((socket.try_clone()?, BufWriter::new(socket)))
            }),
        }
    }

    /// A server on this adapter's `messages`. The one that blocks gets an iterator over the stream,
    /// and a function that sends to the sink.
    pub fn over_messages<R, W>(
        self,
        open: impl Fn() -> Result<(R, W), HandlerError> + Send + Sync + 'static,
    ) -> Server
    where
        R: Stream<Item = io::Result<Vec<u8>>> + Send + Unpin + 'static,
        W: Sink<String, Error: Display> + Send + Unpin + 'static,
    {
        match self {
            Self::Tokio => mcp_sansio_tokio::messages(move || ready(open())),
            Self::Smol => mcp_sansio_smol::messages(move || ready(open())),
            Self::Blocking => mcp_sansio_blocking::messages(move || {
                let (stream, mut sink) = open()?;
                Ok((smol::stream::block_on(stream), move |it| smol::block_on(sink.send(it))))
            }),
        }
    }
}

impl FromStr for Adapter {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "tokio" => Ok(Self::Tokio),
            "smol" => Ok(Self::Smol),
            "blocking" => Ok(Self::Blocking),
            _ => Err(format!("the adapter {name:?} is not one of tokio, smol, blocking")),
        }
    }
}

/// Runs `test` on each adapter in turn. A failed test's output ends with the one that failed.
pub fn each_adapter(mut test: impl FnMut(Adapter)) {
    for adapter in Adapter::ALL {
        eprintln!("adapter: {adapter:?}");
        test(adapter);
    }
}

/// A builder of a reqwest client that has no proxy and trusts no root.
pub fn reqwest_builder() -> reqwest::ClientBuilder {
    // reqwest's own choice would be a second library of cryptography to compile.
    #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}
