//! Using the store for the machine. All of this blocks, and so runs on a thread of its own.

use std::sync::mpsc::{Receiver, TryRecvError};
use std::thread;
use std::time::Duration;

use mcp_sansio::{Error, Url};
use mcp_sansio_oauth::Record;

use super::mailbox::{Address, Answer};
use crate::auth::{StoreLock, TokenStore};

/// The lock is polled, since a thread that blocked on it could not be called off.
const LOCK_INTERVAL: Duration = Duration::from_millis(10);

/// The name that all spellings of a URL have in common (RFC 3986, sections 6.2.2 and 6.2.3), also
/// with and without a last slash. It is only ever a key: nothing is sent under it.
///
/// Dot segments stay. They are sent as written, and a gateway may route `/a/../b` to the server `/a`.
pub(super) fn shared_key(url: &Url) -> String {
    let (scheme, usual_port) = if url.is_https() { ("https", 443) } else { ("http", 80) };
    let host = url.host().to_ascii_lowercase();
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let port = if url.port() == usual_port { String::new() } else { format!(":{}", url.port()) };
    let target = with_plain_escapes(url.target());
    let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
    format!("{scheme}://{host}{port}{}{query}", path.trim_end_matches('/'))
}

/// Unescapes what needs no escape, and spells the other escapes in capitals.
fn with_plain_escapes(text: &str) -> String {
    let mut parts = text.split('%');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |mut plain, part| {
        let (digits, rest) = part.split_at_checked(2).unwrap_or((part, ""));
        match u8::from_str_radix(digits, 16) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                plain.push(byte.into())
            }
            _ => plain.extend(["%", &digits.to_ascii_uppercase()]),
        }
        plain + rest
    })
}

/// The name of the server's record. One that is stored under this very spelling stays there.
pub(super) fn key(store: &dyn TokenStore, url: &Url) -> String {
    let shared = shared_key(url);
    let has_own = shared != url.as_str() && !matches!(store.load(url.as_str()), Ok(None));
    if has_own { url.as_str().into() } else { shared }
}

pub(super) fn load(store: &dyn TokenStore, server: &Url, address: &Address) -> Result<(), Error> {
    address.send(Answer::Loaded(store.load(&key(store, server))?));
    Ok(())
}

/// Locks and loads, and then saves whatever comes. The lock is held until the sender is dropped.
pub(super) fn hold(
    store: &dyn TokenStore,
    server: &Url,
    address: &Address,
    saves: &Receiver<Record>,
) -> Result<(), Error> {
    let wanted = || matches!(saves.try_recv(), Err(TryRecvError::Empty));
    let key = key(store, server);
    let Some(_lock) = lock(store, &key, wanted)? else { return Ok(()) };
    address.send(Answer::Loaded(store.load(&key)?));
    for record in saves {
        store.save(&key, &record)?;
        address.send(Answer::Saved);
    }
    Ok(())
}

/// Waits for the lock for as long as it is `wanted`.
pub(super) fn lock(
    store: &dyn TokenStore,
    server: &str,
    wanted: impl Fn() -> bool,
) -> Result<Option<StoreLock>, Error> {
    while wanted() {
        if let Some(lock) = store.try_lock(server)? {
            return Ok(Some(lock));
        }
        thread::sleep(LOCK_INTERVAL);
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_share_a_key_and_other_servers_do_not() {
        for (url, key) in [
            ("HTTPS://MCP.Example:443/Mcp/#part", "https://mcp.example/Mcp"),
            ("http://mcp.example:443/", "http://mcp.example:443"),
            ("https://mcp.example/a//./b/%2E./mcp", "https://mcp.example/a//./b/../mcp"),
            ("http://[::A]:80?Key=%7e", "http://[::a]?Key=~"),
            ("https://mcp.example/%6dcp%2f/?a=/", "https://mcp.example/mcp%2F?a=/"),
        ] {
            assert_eq!(super::shared_key(&url.parse().unwrap()), key);
        }
    }
}
