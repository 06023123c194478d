//! Decoding what a client sent, with an error that a model can act on.

use mcp_sansio::Json;
use serde::de::DeserializeOwned;

use crate::fit::{Fit, Scalars};

/// The error names the field, as in `report.every_ms: invalid type: string "x", expected an integer`.
pub(crate) fn decode<T: DeserializeOwned>(json: &Json, scalars: Scalars) -> Result<T, String> {
    let reader = || serde_json::Deserializer::from_slice(json.as_bytes());
    // Keeping track of the path costs allocations, so only what has failed is read that way.
    T::deserialize(Fit(&mut reader(), scalars)).or_else(|_| {
        serde_path_to_error::deserialize(Fit(&mut reader(), scalars)).map_err(|error| {
            // The place is in a text that its author never saw.
            let place =
                format!(" at line {} column {}", error.inner().line(), error.inner().column());
            let message = shortened(error.to_string().trim_end_matches(&place));
            // That is all that serde_json says of a number, say, in the place of an enum.
            match message.strip_suffix("expected value") {
                Some(path) => format!("{path}invalid type, expected one of the schema's choices"),
                None => message,
            }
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
