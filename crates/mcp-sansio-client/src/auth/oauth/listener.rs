//! The loopback listener that receives a login's redirect (RFC 8252, section 7.3).
//!
//! It is polled on a tick, which is quick enough for a person. So it needs no thread and
//! nothing of the runtime's, and its port is free as soon as it is dropped.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use mcp_sansio::{Error, ErrorKind, Instant, Url};
use mcp_sansio_oauth::Verdict;

use super::Login;

const TICK: Duration = Duration::from_millis(20);
/// Browsers open connections that they never use. Past this many, the oldest is closed.
const MAX_VISITS: usize = 32;
/// Room for the cookies that every program on `localhost` shares.
const MAX_REQUEST_BYTES: usize = 64 << 10;

pub(super) struct Listener {
    socket: TcpListener,
    visits: VecDeque<Visit>,
}

struct Visit {
    stream: TcpStream,
    request: Vec<u8>,
}

impl Listener {
    /// The redirect URI, with a listener if it is one that can have one. Unless it is `fixed`, it
    /// is that of an `earlier` login if that port is free, so that a registration can be used again.
    pub(super) fn open(
        fixed: Option<&str>,
        earlier: Option<&str>,
    ) -> Result<(String, Option<Self>), Error> {
        let failure = |cause| {
            let place = fixed.unwrap_or("a loopback port");
            let message = format!("can't listen for the login's redirect at {place}: {cause}");
            Error::new(ErrorKind::Unauthorized, message)
        };
        if let Some(uri) = fixed {
            let listener = loopback_address(uri).map(Self::bind).transpose().map_err(failure)?;
            return Ok((uri.into(), listener));
        }
        let again = earlier.map(|uri| (uri, loopback_address(uri).map(Self::bind).transpose()));
        if let Some((uri, Ok(listener))) = again {
            return Ok((uri.into(), listener));
        }
        let listener = Self::bind((Ipv4Addr::LOCALHOST, 0).into()).map_err(failure)?;
        let address = listener.socket.local_addr().map_err(failure)?;
        Ok((format!("http://{address}/callback"), Some(listener)))
    }

    fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, visits: VecDeque::new() })
    }

    /// Answers the requests that have come, and says when to look again.
    pub(super) fn poll(&mut self, now: Instant, login: &Login) -> Instant {
        let arrivals = self.socket.incoming().map_while(Result::ok).take(MAX_VISITS);
        let arrivals = arrivals.filter(|stream| stream.set_nonblocking(true).is_ok());
        self.visits.extend(arrivals.map(|stream| Visit { stream, request: Vec::new() }));
        self.visits.retain_mut(|visit| visit.serve(login));
        self.visits.drain(..self.visits.len().saturating_sub(MAX_VISITS));
        now + TICK
    }
}

impl Visit {
    /// Reads what has come, answers if that makes a request, and says whether to wait for more.
    fn serve(&mut self, login: &Login) -> bool {
        let room = (MAX_REQUEST_BYTES - self.request.len()) as u64;
        let read = (&self.stream).take(room).read_to_end(&mut self.request);
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        let (status, text) = match request.parse(&self.request) {
            Ok(httparse::Status::Partial) => {
                return read.is_err_and(|cause| cause.kind() == io::ErrorKind::WouldBlock);
            }
            Ok(_) if request.method == Some("GET") => {
                page(login.receive(request.path.unwrap_or_default()))
            }
            _ => ("400 Bad Request", "This address only receives a login's redirect.".into()),
        };
        // Plain text, so that nothing a provider wrote can be markup. The page is far smaller than
        // a socket's buffer, and a visitor who has left changes nothing.
        let _ = self.stream.write_all(
            format!(
                "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\n\
                 X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n\
                 Connection: close\r\nContent-Length: {}\r\n\r\n{text}",
                text.len()
            )
            .as_bytes(),
        );
        false
    }
}

fn page(verdict: Verdict) -> (&'static str, String) {
    match verdict {
        Verdict::Failed(error) => {
            ("200 OK", format!("You are not logged in: {}.", error.message()))
        }
        Verdict::Stray(error) => ("400 Bad Request", format!("Nothing was done: {error}.")),
        _ => ("200 OK", "Access was granted. You can close this tab.".into()),
    }
}

fn loopback_address(uri: &str) -> Option<SocketAddr> {
    let url = uri.parse::<Url>().ok().filter(|url| !url.is_https())?;
    let named = url.host().eq_ignore_ascii_case("localhost").then_some(Ipv4Addr::LOCALHOST.into());
    let address: IpAddr = named.or_else(|| url.host().parse().ok())?;
    address.is_loopback().then_some((address, url.port()).into())
}
