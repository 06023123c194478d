//! Which addresses a server may point the client to (RFC 9728, section 7.7).

use alloc::format;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use mcp_sansio::{Error, Remedy, Url};

use crate::text::unauthorized;

const FLAWS: [&str; 3] = [
    "a loopback address, and the server's is not",
    "a private address, and the server's is public",
    "a link-local address",
];

/// How far inside the user's own network an address lies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Public,
    Private,
    Loopback,
}

/// Whether an OAuth request may go to `address`, for an MCP server that is at the addresses
/// `server`.
///
/// Addresses are ranked as public, private and loopback. A request may go to the server's own rank
/// or a more public one, and never to a link-local address. The server has the most public rank
/// among its addresses, and is public if none is known.
///
/// # Errors
/// [`ErrorKind::Unauthorized`](mcp_sansio::ErrorKind::Unauthorized), with the override as its
/// remedy. Pass its [`message`](Error::message) to [`Input::not_sent`](mcp_sansio::Input::not_sent).
pub fn check_address(server: &[IpAddr], address: IpAddr) -> Result<(), Error> {
    let own = server.iter().map(|&own| rank(own).unwrap_or(Rank::Private)).min();
    let [loopback, private, link_local] = FLAWS;
    let flaw = match rank(address) {
        Some(rank) if rank <= own.unwrap_or(Rank::Public) => return Ok(()),
        Some(Rank::Loopback) => loopback,
        Some(_) => private,
        None => link_local,
    };
    Err(unauthorized(format!("{address} is {flaw}")).with_remedy(remedy()))
}

/// Whether an exchange failed by [`check_address`]. An embedder can pass its cause on only as text.
pub(crate) fn is_refusal(cause: &str) -> bool {
    FLAWS.iter().any(|flaw| cause.ends_with(flaw))
}

/// What gets past a refused address.
pub(crate) fn remedy() -> Remedy {
    Remedy::new("if you trust this provider", "OAuthConfig::issuer")
}

/// As much of [`check_address`] as can be told with no resolver.
pub(crate) fn check_literal(server: &Url, url: &Url) -> Result<(), Error> {
    let Ok(address) = url.host().parse() else { return Ok(()) };
    // A name may stand for any rank, so here it has the one that allows the most.
    check_address(&[server.host().parse().unwrap_or(Ipv4Addr::LOCALHOST.into())], address)
}

/// `None` if it is link-local. What isn't routed on the Internet (RFC 6890) counts as private.
fn rank(address: IpAddr) -> Option<Rank> {
    match address {
        IpAddr::V4(address) => rank_v4(address),
        IpAddr::V6(address) => rank_v6(address),
    }
}

fn rank_v4(address: Ipv4Addr) -> Option<Rank> {
    Some(match address.octets() {
        [169, 254, ..] => return None,
        // To connect to 0.0.0.0 is to connect to this machine.
        [0 | 127, ..] => Rank::Loopback,
        // RFC 1918, section 3.
        [10, ..] | [172, 16..=31, ..] | [192, 168, ..] => Rank::Private,
        // Carrier-grade NAT (RFC 6598), protocol assignments, benchmarks, multicast and reserved.
        [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..] | [224..=255, ..] => {
            Rank::Private
        }
        _ => Rank::Public,
    })
}

fn rank_v6(address: Ipv6Addr) -> Option<Rank> {
    let embedded = |high, low| rank_v4(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)));
    match address.segments() {
        // IPv4-compatible and IPv4-mapped (RFC 4291, section 2.5.5). That takes in `::` and `::1`.
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] => embedded(high, low),
        // NAT64 (RFC 6052, section 2.1) and 6to4 (RFC 3056, section 2).
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        [0xfe80..=0xfebf, ..] => None,
        [0x2000..=0x3fff, ..] => Some(Rank::Public),
        _ => Some(Rank::Private),
    }
}
