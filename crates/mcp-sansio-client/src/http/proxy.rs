//! Which proxy a request goes through, if any.

use std::net::IpAddr;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcp_sansio::Url;
use percent_encoding::percent_decode_str;

const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

#[derive(Clone, Default)]
pub(crate) enum ProxyChoice {
    #[default]
    Environment,
    Direct,
    Fixed(Arc<Proxy>),
}

pub(crate) struct Proxy {
    pub(super) url: Url,
    authorization: Option<String>,
}

impl ProxyChoice {
    pub(crate) fn fixed(address: &str) -> Result<Self, String> {
        Ok(Self::Fixed(Proxy::parse(address, "the proxy's address")?))
    }

    pub(super) fn for_url(&self, url: &Url) -> Result<Option<Arc<Proxy>>, String> {
        match self {
            Self::Environment => from_environment(url, |name| std::env::var(name).ok()),
            Self::Direct => Ok(None),
            Self::Fixed(proxy) => Ok(Some(proxy.clone())),
        }
    }
}

impl Proxy {
    /// Reads `[scheme://][user:password@]host[:port]`. An error quotes none of it.
    fn parse(address: &str, source: &str) -> Result<Arc<Self>, String> {
        let address = address.trim();
        let (scheme, rest) = address.split_once("://").unwrap_or(("http", address));
        // The last `@`, since people leave the ones in their passwords unescaped.
        let (user, host) = rest.rsplit_once('@').unwrap_or(("", rest));
        let url = format!("{scheme}://{host}").parse();
        let url = url.map_err(|error| format!("{source} is {error}"))?;
        let authorization = (!user.is_empty()).then(|| {
            let mut pair: Vec<u8> = percent_decode_str(user).collect();
            pair.extend((!user.contains(':')).then_some(b':'));
            format!("Basic {}", STANDARD.encode(pair))
        });
        Ok(Arc::new(Self { url, authorization }))
    }

    pub(super) fn authorization(&self) -> Option<(&str, &str)> {
        Some(("Proxy-Authorization", self.authorization.as_deref()?))
    }
}

fn from_environment(
    url: &Url,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Arc<Proxy>>, String> {
    let either_case = |names: [&'static str; 2]| {
        let set = |name| Some((name, variable(name).filter(|value| !value.trim().is_empty())?));
        names.into_iter().find_map(set)
    };
    let (_, exempt) = either_case(["no_proxy", "NO_PROXY"]).unwrap_or_default();
    if is_named(url, &exempt) {
        return Ok(None);
    }
    let names =
        if url.is_https() { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let proxy = either_case(names).map(|(name, address)| Proxy::parse(&address, name)).transpose();
    // The loopback of a proxy on another machine is not this one's.
    if is_named(url, LOOPBACK) {
        Ok(proxy.unwrap_or(None).filter(|proxy| is_named(&proxy.url, LOOPBACK)))
    } else {
        proxy
    }
}

fn is_named(url: &Url, rules: &str) -> bool {
    let host = url.host().trim_end_matches('.').to_ascii_lowercase();
    rules.to_ascii_lowercase().split([',', ' ']).any(|rule| exempts(rule.trim(), &host, url.port()))
}

/// A rule is `*`, a network, or an address or a domain with an optional port.
fn exempts(rule: &str, host: &str, port: u16) -> bool {
    let address = host.parse::<IpAddr>().ok();
    if let Some((network, bits)) = rule.split_once('/') {
        return address.and_then(|address| is_within(address, network, bits)).unwrap_or(false);
    }
    let name = match rule.rsplit_once(':') {
        Some((name, only)) if rule.parse::<IpAddr>().is_err() => {
            if only.parse() != Ok(port) {
                return false;
            }
            name
        }
        _ => rule,
    };
    if name == "*" {
        return true;
    }
    if address.is_some() {
        return name.trim_matches(['[', ']']).parse().ok() == address;
    }
    let domain = name.trim_start_matches('*').trim_matches('.');
    host.strip_suffix(domain).is_some_and(|below| below.is_empty() || below.ends_with('.'))
}

fn is_within(address: IpAddr, network: &str, bits: &str) -> Option<bool> {
    let same_bits = match (address, network.parse().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits()).leading_zeros(),
        _ => return None,
    };
    Some(same_bits >= bits.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(url: &str, variables: &[(&str, &str)]) -> Option<String> {
        let variable = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        let proxy = from_environment(&url.parse().unwrap(), variable).unwrap();
        proxy.map(|proxy| proxy.url.as_str().to_owned())
    }

    #[test]
    fn the_scheme_picks_the_variable_and_lower_case_wins() {
        let all = [("HTTP_PROXY", "a:1"), ("HTTPS_PROXY", "b:2"), ("https_proxy", " https://c ")];
        assert_eq!(chosen("http://x.test", &all).unwrap(), "http://a:1");
        assert_eq!(chosen("https://x.test", &all).unwrap(), "https://c");
        assert_eq!(chosen("https://x.test", &all[..1]), None);
        assert_eq!(chosen("http://x.test", &[("http_proxy", ""), all[0]]).unwrap(), "http://a:1");
    }

    #[test]
    fn no_proxy_exempts_what_it_names_and_no_more() {
        for (rules, exempt, proxied) in [
            ("", "localhost:3000", "x.test"),
            ("", "127.8.0.1", "128.0.0.1"),
            (",", "[::1]", "localhost.test"),
            ("a.test, B.test", "b.TEST.", "c.test"),
            ("a.test", "api.a.test", "nota.test"),
            (".a.test", "a.test", "a.test.b.test"),
            ("*.a.test", "api.a.test", "b.test"),
            ("a.test:8080", "a.test:8080", "a.test"),
            ("10.0.0.1,2", "10.0.0.1", "10.0.0.2"),
            ("10.1.0.0/16", "10.1.200.3", "10.2.0.1"),
            ("fd00::/8", "[fd12::1]", "[fe80::1]"),
            ("fd00::1 [fd00::2]:81", "[fd00::2]:81", "[fd00::2]"),
        ] {
            let variables = [("HTTP_PROXY", "p"), ("NO_PROXY", rules)];
            assert_eq!(chosen(&format!("http://{exempt}"), &variables), None, "{rules}");
            assert!(chosen(&format!("http://{proxied}"), &variables).is_some(), "{rules}");
        }
        assert_eq!(chosen("http://10.0.0.1", &[("HTTP_PROXY", "p"), ("no_proxy", "*")]), None);
    }

    #[test]
    fn credentials_are_read_escaped_or_not() {
        for (address, pair) in
            [("u:p%40%3A@h", "u:p@:"), ("http://u:p@/#@h:1/", "u:p@/#"), ("token@h", "token:")]
        {
            let proxy = Proxy::parse(address, "it").unwrap();
            assert_eq!(proxy.authorization, Some(format!("Basic {}", STANDARD.encode(pair))));
            assert_eq!(proxy.url.host(), "h");
        }
    }
}
