//! A failed handshake in words, with what to do about it.

use futures_rustls::rustls::pki_types::UnixTime;
use futures_rustls::rustls::{CertificateError, Error};

const TRUST_IT: &str = "name its issuer's certificate (or its own, if it is self-signed) in \
    SSL_CERT_FILE, or add that to the server's root certificates";
const RENEW_IT: &str = "renew it, or check this machine's clock";
const CHECK_CLOCKS: &str = "check this machine's clock, and its issuer's";
/// `CERT_E_CHAINING` on Windows and `errSecNotTrusted` on macOS, which come only as text.
const UNTRUSTED: [&str; 2] = ["(os error -2146762486)", ": -67843"];
/// A certificate can have thousands.
const MAX_NAMES: usize = 4;

/// `faults` say why some roots are missing.
pub(super) fn failure(error: &Error, host: &str, faults: &[String]) -> String {
    match error {
        Error::InvalidCertificate(flaw) => {
            format!("its certificate {}", certificate(flaw, host, faults))
        }
        Error::InvalidMessage(_) => {
            "its reply is not TLS; the URL may need http:// in place of https://".into()
        }
        _ => error.to_string(),
    }
}

fn certificate(flaw: &CertificateError, host: &str, faults: &[String]) -> String {
    use CertificateError::*;
    let kind = if host.parse::<std::net::IpAddr>().is_ok() { "IP" } else { "DNS" };
    let alt_name = format!("subjectAltName={kind}:{host}");
    let nameless = || {
        format!(
            "has no subjectAltName, and a common name does not count; make it again with the \
             extension {alt_name}"
        )
    };
    match flaw {
        UnknownIssuer | BadSignature if !faults.is_empty() => {
            format!("can't be verified: {}", faults.join("; "))
        }
        UnknownIssuer => format!(
            "has an unknown issuer: no trusted root certificate signed it; have the server send \
             its whole chain, or {TRUST_IT}"
        ),
        BadSignature => {
            format!("is not signed by the key of the issuer that it names; {TRUST_IT}")
        }
        NotValidForNameContext { presented, .. } if presented.is_empty() => nameless(),
        NotValidForNameContext { presented, .. } => format!(
            "is not valid for name {host:?}, only for {}; use such a name in the URL, or make it \
             again with the extension {alt_name}",
            names(presented)
        ),
        NotValidForName => format!("is not valid for name {host:?}; it needs {alt_name}"),
        ExpiredContext { time, not_after } => {
            format!("or its issuer's expired {} ago; {RENEW_IT}", span(*not_after, *time))
        }
        // Windows has one code for both ends.
        Expired => format!("or its issuer's has expired or is not valid yet; {RENEW_IT}"),
        NotValidYetContext { time, not_before } => {
            let wait = span(*time, *not_before);
            format!("or its issuer's is not valid yet, for another {wait}; {CHECK_CLOCKS}")
        }
        Revoked => "has been revoked; the server needs a new one".into(),
        InvalidPurpose | InvalidPurposeContext { .. } => {
            "is not for servers; it needs the extension extendedKeyUsage=serverAuth".into()
        }
        // rustls has no variants for webpki's rarer errors, or for a platform's.
        Other(cause) => match &*cause.to_string() {
            "CaUsedAsEndEntity" => format!(
                "is an authority's (CA:TRUE), which a server can't use as its own; make it again \
                 with `openssl req -x509 -addext basicConstraints=critical,CA:FALSE -addext \
                 {alt_name}`, and name the new one in SSL_CERT_FILE or add it to the server's root \
                 certificates"
            ),
            // Version 1, which has no extensions, is what `openssl x509 -req` makes.
            "UnsupportedCertVersion" => nameless(),
            cause if UNTRUSTED.iter().any(|code| cause.contains(code)) => {
                certificate(&UnknownIssuer, host, faults)
            }
            cause => format!("was refused: {cause}"),
        },
        _ => format!("was refused: {flaw}"),
    }
}

/// rustls gives each as `DnsName("a")` or `IpAddress(a)`, with the server's bytes inside.
fn names(presented: &[String]) -> String {
    let bare = |name: &String| {
        let inner = name.split_once('(').map_or(&**name, |(_, inner)| inner);
        format!("{:?}", inner.trim_end_matches(')').trim_matches('"'))
    };
    let shown = presented.iter().take(MAX_NAMES).map(bare).collect::<Vec<_>>().join(", ");
    match presented.len().saturating_sub(MAX_NAMES) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

fn span(from: UnixTime, to: UnixTime) -> String {
    match to.as_secs().saturating_sub(from.as_secs()) {
        seconds @ ..7200 => format!("{seconds} s"),
        seconds @ ..172_800 => format!("{} hours", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
