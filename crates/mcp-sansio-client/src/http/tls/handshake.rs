//! The handshake. Its I/O is done where it is polled, and what the server sent is judged on another
//! thread, since a platform may go to the network for a root or a revocation list.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::ops::ControlFlow;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use bytes::Bytes;
use futures_rustls::TlsConnector;
use futures_rustls::client::TlsStream;
use futures_rustls::rustls::pki_types::ServerName;
use futures_rustls::rustls::{ClientConfig, ClientConnection};

use crate::io::{AsyncRead, AsyncWrite, unblock};
use crate::reactor::transfer::{self, Outgoing};

/// A failure that is rustls's has its error inside.
pub(super) async fn run<S: AsyncRead + AsyncWrite + Unpin>(
    config: Arc<ClientConfig>,
    name: ServerName<'static>,
    mut socket: S,
) -> io::Result<TlsStream<S>> {
    let mut session = ClientConnection::new(config.clone(), name).map_err(io::Error::other)?;
    while session.is_handshaking() {
        let mut flight = outgoing(&mut session)?;
        poll_fn(|cx| flight.poll(Pin::new(&mut socket), cx)).await?;
        let keep = |bytes: &[u8]| ControlFlow::Break(bytes.to_vec());
        let read = poll_fn(|cx| transfer::poll_read(Pin::new(&mut socket), cx, keep));
        let bytes = read.await?.ok_or_else(closed)?;
        let outcome;
        (outcome, session) = unblock(move || Ok((judge(&mut session, &bytes), session))).await?;
        if let Err(error) = outcome {
            // The alert tells the server why, but is not worth waiting for.
            let mut alert = outgoing(&mut session)?;
            let _ = poll_fn(|cx| Poll::Ready(alert.poll(Pin::new(&mut socket), cx))).await;
            return Err(error);
        }
    }
    // futures-rustls takes a session only in place of one that it has made. That one is for no real
    // server, so that it uses up no ticket.
    let nobody = Ipv4Addr::UNSPECIFIED.into();
    TlsConnector::from(config).connect_with(nobody, socket, |made| *made = session).await
}

fn outgoing(session: &mut ClientConnection) -> io::Result<Outgoing> {
    let mut bytes = Vec::new();
    while session.wants_write() {
        session.write_tls(&mut bytes)?;
    }
    Ok(Outgoing::new(bytes.into(), Bytes::new()))
}

/// May block.
fn judge(session: &mut ClientConnection, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        session.read_tls(&mut bytes)?;
        if session.process_new_packets().map_err(io::Error::other)?.peer_has_closed() {
            return Err(closed());
        }
    }
    Ok(())
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "it closed the connection")
}
