//! The library's remedies, as the flags that the command's user has.

use mcp_sansio::Remedy;

use crate::escape;

/// Each of the library's methods that has a flag. The remedy's value follows the flag.
const FLAGS: &[(&str, &str)] = &[
    ("Config::connect_timeout", "--timeout SECONDS"),
    ("Config::idle_timeout", "--timeout SECONDS"),
    ("Config::login_timeout", "--timeout SECONDS"),
    ("Config::offer", "--no-input"),
    ("Config::total_timeout", "--timeout SECONDS"),
    ("Config::versions", "--protocol"),
    ("HttpTransport::Sse", "--transport sse"),
    ("HttpTransport::Streamable", "--transport streamable-http"),
];

/// `None` if the command has no way to make the setting.
pub(crate) fn advice(remedy: &Remedy) -> Option<String> {
    let (_, flag) = FLAGS.iter().find(|(method, _)| *method == remedy.method())?;
    let words = match remedy.value() {
        Some(value) => format!("{flag} {}", escape::word(value)?),
        None => (*flag).into(),
    };
    Some(escape::line(&format!("{}, add `{words}`", remedy.purpose())))
}
