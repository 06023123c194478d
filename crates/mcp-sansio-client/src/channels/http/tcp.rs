//! From a host's name to a socket.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex, Weak};
use std::task::Poll;
use std::time::{Duration, Instant};

use super::background::Background;
use crate::channels::lock;
use crate::io::{Io, Socket};

/// How long an address has to itself before the next one is tried as well (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

type Lookup = Background<io::Result<Vec<IpAddr>>>;

/// Shares the lookups under way, since each takes a thread and none can be interrupted.
pub(super) struct Resolver {
    find: fn(&str) -> io::Result<Vec<IpAddr>>,
    lookups: Mutex<BTreeMap<String, Weak<Lookup>>>,
}

impl Resolver {
    pub(super) fn system() -> Self {
        Self::new(|host| Ok((host, 0).to_socket_addrs()?.map(|found| found.ip()).collect()))
    }

    pub(super) fn new(find: fn(&str) -> io::Result<Vec<IpAddr>>) -> Self {
        Self { find, lookups: Mutex::default() }
    }

    pub(super) async fn resolve(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        if let Ok(address) = host.parse() {
            return Ok(vec![address]);
        }
        match self.lookup(host)?.get().await {
            Ok(addresses) => Ok(addresses.clone()),
            Err(error) => Err(io::Error::other(error.to_string())),
        }
    }

    fn lookup(&self, host: &str) -> io::Result<Arc<Lookup>> {
        let mut lookups = lock(&self.lookups);
        lookups.retain(|_, lookup| lookup.strong_count() > 0);
        if let Some(lookup) = lookups.get(host).and_then(Weak::upgrade) {
            return Ok(lookup);
        }
        let (find, name) = (self.find, host.to_owned());
        let lookup = Background::start(move || find(&name).map(alternate_families))?;
        lookups.insert(host.to_owned(), Arc::downgrade(&lookup));
        Ok(lookup)
    }
}

/// So that a network which drops all of IPv6, or of IPv4, costs one head start only.
fn alternate_families(addresses: Vec<IpAddr>) -> Vec<IpAddr> {
    let mut seen = [0, 0];
    let rank = |address: IpAddr| {
        let count = &mut seen[usize::from(address.is_ipv6())];
        *count += 1;
        (*count, address)
    };
    let mut ranked: Vec<(usize, IpAddr)> = addresses.into_iter().map(rank).collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

/// The first of `addresses` to accept a connection.
pub(super) async fn race(
    io: &dyn Io,
    addresses: Vec<IpAddr>,
    port: u16,
) -> io::Result<Box<dyn Socket>> {
    let mut untried = addresses.into_iter();
    let mut attempts = Vec::new();
    let mut failure = io::Error::other("the name has no address");
    let (mut timer, mut next_start) = (io.timer(), Instant::now());
    std::future::poll_fn(|cx| {
        loop {
            if (attempts.is_empty() || Instant::now() >= next_start)
                && let Some(address) = untried.next()
            {
                attempts.push(io.connect(SocketAddr::new(address, port)));
                next_start = Instant::now() + HEAD_START;
            }
            let ended = attempts.iter_mut().enumerate().find_map(|(index, attempt)| {
                let Poll::Ready(outcome) = attempt.as_mut().poll(cx) else { return None };
                Some((index, outcome))
            });
            match ended {
                Some((_, Ok(socket))) => return Poll::Ready(Ok(socket)),
                Some((index, Err(error))) => {
                    drop(attempts.remove(index));
                    next_start = Instant::now();
                    // A refusal says more than another family's being unreachable.
                    if failure.kind() != ErrorKind::ConnectionRefused {
                        failure = error;
                    }
                }
                None if attempts.is_empty() => {
                    return Poll::Ready(Err(std::mem::replace(
                        &mut failure,
                        ErrorKind::Other.into(),
                    )));
                }
                None if untried.len() > 0 && timer.poll_until(cx, next_start).is_ready() => {
                    next_start = Instant::now();
                }
                None => return Poll::Pending,
            }
        }
    })
    .await
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::task::{Context, Waker};

    use super::*;
    use crate::io::{BoxFuture, LocalFuture, Timer};

    /// Port 1 never answers. On another, IPv4 refuses and IPv6 is unreachable.
    #[derive(Default)]
    struct Network {
        attempts: AtomicUsize,
        head_starts_pass: bool,
    }

    impl Io for Network {
        fn block_on(&self, _: LocalFuture<'_>) -> io::Result<()> {
            Err(ErrorKind::Unsupported.into())
        }

        fn timer(&self) -> Box<dyn Timer> {
            Box::new(if self.head_starts_pass { Poll::Ready(()) } else { Poll::Pending })
        }

        fn connect(&self, address: SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> {
            self.attempts.fetch_add(1, Ordering::Relaxed);
            match (address.port(), address.is_ipv4()) {
                (1, _) => Box::pin(std::future::pending()),
                (_, true) => Box::pin(async { Err(ErrorKind::ConnectionRefused.into()) }),
                (_, false) => Box::pin(async { Err(ErrorKind::NetworkUnreachable.into()) }),
            }
        }
    }

    impl Timer for Poll<()> {
        fn poll_until(&mut self, _: &mut Context<'_>, _: Instant) -> Poll<()> {
            *self
        }
    }

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    /// How many addresses one poll tried, and how it ended.
    fn poll_race(head_starts_pass: bool, port: u16) -> (usize, Poll<Option<ErrorKind>>) {
        let network = Network { head_starts_pass, ..Network::default() };
        let race = pin!(race(&network, addresses("::1 127.0.0.1 ::2"), port));
        let outcome = race.poll(&mut Context::from_waker(Waker::noop()));
        let outcome = outcome.map(|outcome| outcome.err().map(|error| error.kind()));
        (network.attempts.load(Ordering::Relaxed), outcome)
    }

    #[test]
    fn a_silent_address_has_only_its_head_start() {
        assert_eq!(poll_race(false, 1), (1, Poll::Pending));
        assert_eq!(poll_race(true, 1), (3, Poll::Pending));
    }

    #[test]
    fn a_failed_address_gives_way_at_once_and_a_refusal_is_the_one_reported() {
        assert_eq!(poll_race(false, 2), (3, Poll::Ready(Some(ErrorKind::ConnectionRefused))));
    }

    #[test]
    fn families_alternate_from_the_resolver_s_first_choice() {
        let found = addresses("::1 ::2 ::3 127.0.0.1 127.0.0.2");
        assert_eq!(alternate_families(found), addresses("::1 127.0.0.1 ::2 127.0.0.2 ::3"));
    }
}
