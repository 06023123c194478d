//! The address rule, with a stubbed resolver and a network that opens no socket.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use mcp_sansio_oauth::check_address;

use super::super::ProxyChoice;
use super::*;
use crate::io::{AsyncRead, AsyncWrite, BoxFuture};

/// Notes each address that is tried. Only port 80 accepts.
#[derive(Default)]
struct Tried(Mutex<Vec<String>>);

struct Silent;

impl Tried {
    fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
        lock(&self.0).push(address.ip().to_string());
        let socket = (address.port() == 80).then(|| Box::new(Silent) as Box<dyn Socket>);
        Box::pin(async { socket.ok_or(ErrorKind::ConnectionRefused.into()) })
    }
}

impl Socket for Silent {
    fn is_quiet(&self) -> bool {
        true
    }
}

impl AsyncRead for Silent {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Pending
    }
}

impl AsyncWrite for Silent {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, _: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Pending
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Pending
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Pending
    }
}

fn find(host: &str) -> io::Result<Vec<IpAddr>> {
    let addresses = match host {
        "public.test" => "192.0.2.1",
        "private.test" => "10.0.0.1",
        "loopback.test" => "::ffff:127.0.0.1",
        "link-local.test" => "169.254.0.1",
        "mixed.test" => "10.0.0.1 192.0.2.2 127.0.0.1",
        _ => return Err(ErrorKind::NotFound.into()),
    };
    Ok(addresses.split(' ').map(|address| address.parse().unwrap()).collect())
}

fn dialer(server: &str, proxy: ProxyChoice) -> (Arc<Dialer>, Arc<Tried>) {
    let (tried, network) = (Arc::new(Tried::default()), Network { proxy, ..Network::default() });
    let server = format!("http://{server}.test").parse().ok();
    let (noted, resolver) = (Arc::clone(&tried), Resolver::new(find));
    let connect = Box::new(move |address| noted.connect(address));
    (Dialer { connect, network: network.into(), server, resolver }.into(), tried)
}

fn dial(dialer: &Arc<Dialer>, url: &str, rule: Option<AddressRule>) -> Result<Connection, String> {
    let mut dialing = pin!(dialer.clone().dial(url.parse().unwrap(), rule));
    loop {
        match dialing.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(outcome) => return outcome,
            Poll::Pending => std::thread::yield_now(),
        }
    }
}

/// The addresses that a request tries, once directly and once behind a proxy at 127.0.0.2.
#[test]
fn only_the_addresses_that_pass_are_tried() {
    for (server, target, direct, reaches_proxy) in [
        ("public", "public", "192.0.2.1", true),
        ("public", "private", "", false),
        ("public", "loopback", "", false),
        ("public", "mixed", "192.0.2.2", false),
        ("mixed", "private", "", false),
        ("unknown", "private", "", false),
        ("private", "mixed", "10.0.0.1 192.0.2.2", false),
        ("private", "private", "10.0.0.1", true),
        ("loopback", "loopback", "::ffff:127.0.0.1", true),
        ("loopback", "link-local", "", false),
    ] {
        let proxy = ProxyChoice::fixed("127.0.0.2:1").unwrap();
        let proxied = if reaches_proxy { "127.0.0.2" } else { "" };
        for (proxy, expected) in [(ProxyChoice::Direct, direct), (proxy, proxied)] {
            let (dialer, tried) = dialer(server, proxy);
            let outcome = dial(&dialer, &format!("https://{target}.test"), Some(check_address));
            assert_eq!(lock(&tried.0).join(" "), expected, "from {server} to {target}");
            let names_rank = outcome.err().unwrap().contains(" address");
            assert_eq!(names_rank, expected.is_empty());
        }
    }
}

#[test]
fn a_name_that_only_the_proxy_knows_is_left_to_it() {
    let (dialer, tried) = dialer("public", ProxyChoice::fixed("127.0.0.2:1").unwrap());
    assert!(dial(&dialer, "https://unknown.test", Some(check_address)).is_err());
    assert_eq!(*lock(&tried.0), ["127.0.0.2"]);
}

#[test]
fn a_server_keeps_the_rank_at_which_it_was_reached() {
    let (first, tried) = dialer("public", ProxyChoice::Direct);
    assert!(dial(&first, "http://public.test", None).is_ok());
    let rebound = Resolver::new(|_| Ok(vec![[10, 0, 0, 1].into()]));
    let later = Arc::new(Dialer { resolver: rebound, ..Arc::into_inner(first).unwrap() });
    assert!(dial(&later, "http://public.test", Some(check_address)).is_err());
    assert_eq!(*lock(&tried.0), ["192.0.2.1"]);
}

#[test]
fn a_connection_that_was_not_judged_is_not_reused_for_a_request_that_must_be() {
    let (dialer, _) = dialer("public", ProxyChoice::Direct);
    let connection = dial(&dialer, "http://private.test", None).unwrap();
    let (url, mut pool) = (connection.origin.clone(), super::super::Pool::default());
    pool.put(connection, mcp_sansio::Instant::ZERO);
    assert!(pool.take(&url, true).is_none() && pool.take(&url, false).is_some());
}
