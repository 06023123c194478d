//! What a flow says when it is told of a result.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use crate::base::{Delivery, Error, ErrorKind, Json, RpcError, scan};
use crate::protocol::{InputRequest, Page, code, method};

pub(super) enum Next {
    Done(Result<Json, Error>),
    /// Send the next request after this pause. That the server got this far counts as progress.
    Again(Duration),
    /// The same, but nothing was gained, so the idle limit runs on.
    Retry(Duration),
    /// Ask the host the `new` questions, and keep only those open that are still `listed`. Then go on
    /// after the pause, or if there is none, once they are answered.
    Ask {
        new: Option<Vec<InputRequest>>,
        listed: Vec<Vec<u8>>,
        pause: Option<Duration>,
    },
    /// Let the catalog see this page first.
    Page {
        page: Box<Page>,
        is_modern: bool,
    },
}

impl Next {
    /// The call ends with a response that makes no sense.
    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::Done(Err(
            Error::new(ErrorKind::InvalidReply, message).with_delivery(Delivery::Answered)
        ))
    }

    /// The call ends with this result of `method`, unless that only wraps an error.
    pub(super) fn result_of(method: &str, result: Json) -> Self {
        let member =
            |key: &str| scan::get(result.as_bytes(), &[key]).filter(|it| !scan::is_nothing(it));
        let lacks_payload = || match method::traits(method).payload {
            Some(keys) => keys.iter().all(|key| member(key).is_none()),
            // Another method's result may have an `error` of its own, unless it is a whole response.
            None => member("jsonrpc").is_some(),
        };
        match Self::error_in(&result) {
            Some(failed) if lacks_payload() => failed,
            _ => Self::Done(Ok(result)),
        }
    }

    /// The call ends with a result's `error` member, if it has one.
    pub(super) fn error_in(result: &Json) -> Option<Self> {
        let error = scan::get(result.as_bytes(), &["error"])
            .filter(|it| !scan::is_nothing(it) && *it != b"0")?;
        let error = code::to_error(RpcError::read(result.0.slice_ref(error)));
        Some(Self::Done(Err(error
            .context("the result is an error")
            .with_delivery(Delivery::Answered))))
    }
}
