//! Results that only look like success.

use alloc::format;

use crate::text::excerpt;
use crate::wire::scan;
use crate::{Delivery, Error, ErrorKind, Json, RpcError};

/// The error that a server has put inside a result, in place of what `method` calls for.
pub(super) fn wrapped_error(method: &str, result: &Json) -> Option<Error> {
    let member =
        |key: &str| scan::get(result.as_bytes(), &[key]).filter(|it| !scan::is_nothing(it));
    let payload: &[&str] = match method {
        "tools/call" => &["content", "structuredContent", "toolResult"],
        "resources/read" => &["contents"],
        "prompts/get" => &["messages"],
        "completion/complete" => &["completion"],
        "ping" | "logging/setLevel" | "resources/subscribe" | "resources/unsubscribe" => &[],
        // Another method's result may have an `error` of its own, unless it is a whole response.
        _ => member("jsonrpc").map(|_| &[])?,
    };
    error_in(result).filter(|_| payload.iter().all(|key| member(key).is_none()))
}

/// A result's `error` member, as the call's error.
pub(super) fn error_in(result: &Json) -> Option<Error> {
    let error = scan::get(result.as_bytes(), &["error"]).filter(|it| !scan::is_nothing(it))?;
    let error = Error::from_rpc(RpcError::read(result.0.slice_ref(error)));
    Some(error.context("the result is an error").with_delivery(Delivery::Answered))
}

pub(super) fn unknown_result_type(name: &str) -> Error {
    let message = format!("the result has an unknown resultType, {}", excerpt(name.as_bytes()));
    Error::new(ErrorKind::InvalidReply, message).with_delivery(Delivery::Answered)
}
