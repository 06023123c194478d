//! Questions inside a result (2026-07-28, Multi Round-Trip Requests, "InputRequests").

use alloc::string::String;
use alloc::vec::Vec;

use crate::base::{Json, scan};

/// One entry of `inputRequests`.
#[derive(Debug)]
pub(crate) struct InputRequest {
    /// As it was written. The answer goes under the same.
    pub(crate) key: Vec<u8>,
    pub(crate) method: String,
    pub(crate) params: Json,
}

impl InputRequest {
    /// Those of a result or a task.
    pub(crate) fn all_in(holder: &Json) -> Vec<Self> {
        let mut all = Vec::new();
        let requests = scan::get(holder.as_bytes(), &["inputRequests"]).unwrap_or_default();
        scan::members(requests, |key, request| {
            let params = scan::get(request, &["params"]).filter(|params| !scan::is_nothing(params));
            all.push(Self {
                key: key.into(),
                method: scan::get_string(request, &["method"]).unwrap_or_default().into(),
                params: params
                    .map_or(Json::EMPTY_OBJECT, |params| Json(holder.0.slice_ref(params))),
            });
        });
        all
    }
}
