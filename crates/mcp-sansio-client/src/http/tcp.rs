//! From a host's name to a socket.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::descriptors::{is_shortage, shortage};
use super::socket::Socket;
use crate::io::BoxFuture;
use crate::reactor::Timer;
use crate::sync::{Mutex, lock, spawn};

/// How long an address has to itself before the next one is tried as well (RFC 8305).
pub(super) const HEAD_START: Duration = Duration::from_millis(250);

pub(super) type Connect =
    dyn Fn(SocketAddr) -> BoxFuture<'static, io::Result<Box<dyn Socket>>> + Send + Sync;

type Found = io::Result<Vec<IpAddr>>;

/// Shares the lookups under way, since each takes a thread and none can be interrupted.
pub(super) struct Resolver {
    find: fn(&str) -> Found,
    /// By host, those who wait for its addresses.
    lookups: Arc<Mutex<BTreeMap<String, Vec<oneshot::Sender<Found>>>>>,
}

impl Resolver {
    pub(super) fn system() -> Self {
        Self::new(|host| match (host, 0).to_socket_addrs() {
            Ok(found) => Ok(found.map(|found| found.ip()).collect()),
            // With no descriptor for its files, the system says that the name is unknown.
            Err(error) => Err(shortage().unwrap_or(error)),
        })
    }

    pub(super) fn new(find: fn(&str) -> Found) -> Self {
        Self { find, lookups: Arc::default() }
    }

    pub(super) async fn resolve(&self, host: &str) -> Found {
        match host.parse() {
            Ok(address) => Ok(vec![address]),
            Err(_) => self.look_up(host)?.await.map_err(io::Error::other)?,
        }
    }

    fn look_up(&self, host: &str) -> io::Result<oneshot::Receiver<Found>> {
        let mut lookups = lock(&self.lookups);
        if !lookups.contains_key(host) {
            let (find, name, lookups) = (self.find, host.to_owned(), Arc::clone(&self.lookups));
            spawn("mcp-sansio-lookup", move || {
                let found = find(&name).map(alternate_families);
                let waiters = lock(&lookups).remove(&name);
                for waiter in waiters.into_iter().flatten() {
                    let _ = waiter.send(found.as_ref().cloned().map_err(copy));
                }
            })?;
        }
        let (tell, told) = oneshot::channel();
        lookups.entry(host.to_owned()).or_default().push(tell);
        Ok(told)
    }
}

fn copy(error: &io::Error) -> io::Error {
    error
        .raw_os_error()
        .map_or_else(|| io::Error::other(error.to_string()), io::Error::from_raw_os_error)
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
    connect: &Connect,
    head_start: Duration,
    addresses: Vec<IpAddr>,
    port: u16,
) -> io::Result<Box<dyn Socket>> {
    let mut untried = addresses.into_iter();
    let mut attempts = Vec::new();
    let mut failure = io::Error::other("the name has no address");
    let (mut timer, mut next_start) = (Timer::new()?, Instant::now());
    std::future::poll_fn(|cx| {
        loop {
            if (attempts.is_empty() || Instant::now() >= next_start)
                && let Some(address) = untried.next()
            {
                attempts.push(connect(SocketAddr::new(address, port)));
                next_start = Instant::now() + head_start;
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
                    // A refusal says more than another family's being unreachable. An address that
                    // could not be tried for want of a descriptor may yet accept.
                    let is_telling = failure.kind() == ErrorKind::ConnectionRefused;
                    if is_shortage(&error) || !is_telling && !is_shortage(&failure) {
                        failure = error;
                    }
                }
                None if attempts.is_empty() => {
                    return Poll::Ready(Err(std::mem::replace(
                        &mut failure,
                        ErrorKind::Other.into(),
                    )));
                }
                None if untried.len() > 0
                    && timer.poll_until(cx.waker(), next_start).is_ready() =>
                {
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

    fn addresses(list: &str) -> Vec<IpAddr> {
        list.split(' ').map(|address| address.parse().unwrap()).collect()
    }

    /// How many addresses one poll tried, and how it ended. Port 1 never answers. On another, IPv4
    /// refuses and IPv6 is unreachable.
    fn poll_race(head_starts_pass: bool, port: u16) -> (usize, Poll<Option<ErrorKind>>) {
        let attempts = Arc::new(AtomicUsize::new(0));
        let counted = Arc::clone(&attempts);
        let connect = move |address: SocketAddr| -> BoxFuture<'static, _> {
            counted.fetch_add(1, Ordering::Relaxed);
            match (address.port(), address.is_ipv4()) {
                (1, _) => Box::pin(std::future::pending()),
                (_, true) => Box::pin(async { Err(ErrorKind::ConnectionRefused.into()) }),
                (_, false) => Box::pin(async { Err(ErrorKind::NetworkUnreachable.into()) }),
            }
        };
        let head_start = Duration::from_secs(if head_starts_pass { 0 } else { 3600 });
        let race = pin!(race(&connect, head_start, addresses("::1 127.0.0.1 ::2"), port));
        let outcome = race.poll(&mut Context::from_waker(Waker::noop()));
        let outcome = outcome.map(|outcome| outcome.err().map(|error| error.kind()));
        (attempts.load(Ordering::Relaxed), outcome)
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
