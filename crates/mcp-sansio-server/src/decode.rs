//! Decoding what a client sent, with an error that a model can act on.

use mcp_sansio::Json;
use serde::de::DeserializeOwned;

/// The error names the field, as in `report.every_ms: invalid type: string "x", expected u64`.
pub(crate) fn decode<T: DeserializeOwned>(json: &Json) -> Result<T, String> {
    // Keeping track of the path costs allocations, so only what has failed is read that way.
    serde_json::from_slice(json.as_bytes()).or_else(|_| {
        let mut reader = serde_json::Deserializer::from_slice(json.as_bytes());
        serde_path_to_error::deserialize(&mut reader).map_err(|error| {
            // The place is in a text that its author never saw.
            let place =
                format!(" at line {} column {}", error.inner().line(), error.inner().column());
            shortened(error.to_string().trim_end_matches(&place))
        })
    })
}

/// serde quotes a string whole, however long. The field comes first and what was expected last.
fn shortened(message: &str) -> String {
    const KEPT: usize = 500;
    match (message.char_indices().nth(KEPT), message.char_indices().nth_back(KEPT)) {
        (Some((head, _)), Some((tail, _))) if head < tail => {
            format!("{}…{}", &message[..head], &message[tail..])
        }
        _ => message.into(),
    }
}
