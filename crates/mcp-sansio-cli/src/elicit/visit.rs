//! Sets out a URL that a server wants opened (Elicitation, "Safe URL Handling").

use std::net::IpAddr;

use percent_encoding::percent_decode_str;

use crate::escape;

/// The whole URL, then its host and any warnings, each on a line of its own.
pub(crate) fn describe(url: &str) -> String {
    // A browser takes these out before it reads a URL (WHATWG URL, "basic URL parser").
    let read = url.trim_matches(|c| c <= ' ').replace(['\t', '\r', '\n'], "");
    let (scheme, rest) = read.split_once(':').unwrap_or_default();
    let is_https = scheme.eq_ignore_ascii_case("https");
    let whole = escape::line(url);
    if !is_https && !scheme.eq_ignore_ascii_case("http") {
        return format!("{whole}\n  warning: this is no web address, and may start a program");
    }
    let (user, host) = user_and_host(rest);
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let is_local = host == "localhost" || address.is_some_and(|it| it.is_loopback());
    let last_label = host.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
    let is_numeric = address.is_some() || last_label.starts_with(|c: char| c.is_ascii_digit());
    let warnings = [
        (user.is_some(), "what stands before the @ is a user name, not the host"),
        (
            !host.is_ascii() || host.split('.').any(|label| label.starts_with("xn--")),
            "the host has Punycode or letters outside ASCII, which can imitate another name",
        ),
        (is_numeric && !is_local, "the host is a bare address, not a name"),
        (
            url.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control()),
            "it has a backslash, a space or a control character, which programs read differently",
        ),
        (!is_https && !is_local, "it is not https, so others can read and change the page"),
    ];
    let warnings = warnings.into_iter().filter(|&(applies, _)| applies);
    // Letters that look like others are spelled out.
    let start = format!("{whole}\n  Host: {}", host.escape_default());
    warnings.fold(start, |text, (_, warning)| text + "\n  warning: " + warning)
}

/// From what follows `http:`, as a browser finds them. It takes a backslash for a slash.
fn user_and_host(rest: &str) -> (Option<&str>, String) {
    let rest = rest.trim_start_matches(['/', '\\']);
    let authority = rest.split(['/', '\\', '?', '#']).next().unwrap_or_default();
    let (user, place) = authority.rsplit_once('@').unzip();
    let place = place.unwrap_or(authority);
    let host = match place.starts_with('[') {
        true => place.split_inclusive(']').next(),
        false => place.split(':').next(),
    };
    (user, percent_decode_str(host.unwrap_or_default()).decode_utf8_lossy().to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn the_host_is_the_one_that_a_browser_would_go_to() {
        for (url, host, warning) in [
            ("HTTPS://Pay.example:8443/a@b?c=d#e", "pay.example", None),
            ("http://[::1]:80/", "[::1]", None),
            ("https://good.example#@evil.example", "good.example", None),
            ("https:evil.%65xample", "evil.example", None),
            ("https://good.example:443@a@evil.example/", "evil.example", Some("user name")),
            (r"https://evil.example\@good.example/", "evil.example", Some("backslash")),
            ("https://good.example\n.evil.example", "good.example.evil.example", Some("control")),
            ("https://a.XN--pple-43d.example", "a.xn--pple-43d.example", Some("Punycode")),
            ("https://\u{430}pple.example", r"\u{430}pple.example", Some("outside ASCII")),
            ("https://0xc0000201/", "0xc0000201", Some("bare address")),
            ("http://localhost.example", "localhost.example", Some("not https")),
        ] {
            let text = describe(url);
            let lines: Vec<_> = text.lines().collect();
            assert_eq!(lines[..2], [url.replace('\n', " "), format!("  Host: {host}")]);
            assert_eq!(lines.len(), 2 + usize::from(warning.is_some()), "{text}");
            assert!(warning.is_none_or(|warning| lines[2].contains(warning)), "{text}");
        }
    }

    #[test]
    fn another_scheme_gets_a_warning_and_no_host() {
        for url in ["javascript://good.example/%0aalert(1)", "file:///a", "good.example"] {
            assert!(describe(url).starts_with(&format!("{url}\n  warning: this is no web")));
        }
    }
}
