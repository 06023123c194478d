//! What an action puts on the wire, whole. It is for people to read, and a replay has no use for it.

use alloc::format;
use alloc::vec::Vec;

use serde_json::{Value, json};

use super::fields::{write_bytes, write_headers};
use super::mask::{is_readable, mask_in, mask_url, masked_names};
use crate::client::io::Action;
use crate::secrets::Secrets;

pub(super) fn of_action(action: &Action, secrets: &Secrets) -> Option<Value> {
    let body = |bytes: &[u8]| write_bytes(&secrets.mask(bytes));
    match action {
        Action::Write(_, bytes) => Some(json!({"body": body(bytes)})),
        Action::Http(_, request) => {
            let start = format!("{} {}", request.method, mask_url(request.url.as_str(), secrets));
            let value = |name: &str, value: &str| match is_readable(name) {
                true => mask_in(value, secrets),
                false => "".into(),
            };
            let masked: Vec<_> = masked_names(&request.headers).collect();
            let headers = write_headers(&request.headers, value);
            Some(
                json!({"start": start, "headers": headers, "masked": masked, "body": body(&request.body)}),
            )
        }
        _ => None,
    }
}
