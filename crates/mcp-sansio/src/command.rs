//! Everything that a session can be fed, as one type, so that it can be written down.

use crate::{CallId, Credential, Error, Input, Interest, Json, QuestionId, Request, RpcError};

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Connect,
    Request(Request),
    Subscribe(Interest),
    Cancel(CallId),
    Answer(QuestionId, Result<Json, RpcError>),
    Authorize(QuestionId, Result<Credential, Error>),
    ForgetCredential,
    Close,
    Input(Input),
    Timeout,
}
