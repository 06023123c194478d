//! Error codes (JSON-RPC 2.0, section 5.1; 2026-07-28, Overview, "Error Codes").

use alloc::format;

use crate::base::{Error, ErrorKind, RpcError, excerpt};

pub(crate) const PARSE_ERROR: i64 = -32700;
pub(crate) const INVALID_REQUEST: i64 = -32600;
pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const INTERNAL_ERROR: i64 = -32603;
pub(crate) const HEADER_MISMATCH: i64 = -32020;
pub(crate) const MISSING_CAPABILITY: i64 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;

/// Whether only a peer of 2026-07-28 or later sends this error.
pub(crate) fn is_modern(error: &Error) -> bool {
    matches!(error.code(), Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION))
}

/// A peer's JSON-RPC error, as the error of a call.
pub(crate) fn to_error(rpc: RpcError) -> Error {
    let error = |kind| Error::new(kind, format!("{rpc}"));
    let error = match (rpc.code(), rpc.data()) {
        // The data says what it would take: the versions, or the capabilities.
        (MISSING_CAPABILITY | UNSUPPORTED_VERSION, Some(needs)) => {
            error(ErrorKind::Unsupported).remark(excerpt(needs.as_bytes()))
        }
        (METHOD_NOT_FOUND | MISSING_CAPABILITY | UNSUPPORTED_VERSION, _) => {
            error(ErrorKind::Unsupported)
        }
        _ => error(ErrorKind::Rpc),
    };
    error.with_rpc(rpc)
}
