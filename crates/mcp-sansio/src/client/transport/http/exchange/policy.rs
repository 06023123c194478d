//! What an HTTP status means for a message. These are pure functions of the facts.

use alloc::string::String;

use crate::client::report::Cause;
use crate::client::transport::http::env::Style;
use crate::wire::{Headers, Trouble};

/// The status that a head means, if it is a refusal that another credential may cure (RFC 6750,
/// section 3.1). Some servers give a bad token a 403.
pub(super) fn challenge_status(status: u16, headers: &Headers) -> Option<u16> {
    let names = |code| headers.all("www-authenticate").any(|value| value.contains(code));
    match status {
        403 if names("insufficient_scope") => Some(403),
        403 if names("invalid_token") => Some(401),
        _ => (status == 401).then_some(401),
    }
}

/// Amazon's gateways put a prefix before the name of a challenge's header.
pub(super) fn restore_challenge(headers: &mut Headers) {
    let is_renamed = |name: &str| name.to_ascii_lowercase().ends_with("-www-authenticate");
    let renamed = headers.iter().find(|(name, _)| is_renamed(name)).map(|it| String::from(it.1));
    if let Some(value) = renamed.filter(|_| headers.get("www-authenticate").is_none()) {
        headers.push("WWW-Authenticate", &value);
    }
}

/// Whether a head that calls for sending a call again may only be what a tool that has run is
/// passing on, from an API behind it. Then only the body can tell. A challenge in one of the
/// protocol's own schemes is a definite refusal (RFC 6750, section 3; RFC 9449, section 7.1).
pub(super) fn may_be_passed_on(status: u16, headers: &Headers) -> bool {
    let is_own =
        |word: &str| word.eq_ignore_ascii_case("bearer") || word.eq_ignore_ascii_case("dpop");
    let has_challenge =
        || headers.all("www-authenticate").any(|value| value.split([' ', ',']).any(is_own));
    matches!(status, 307 | 308)
        || status == 401 && !has_challenge()
        || status == 403 && challenge_status(status, headers) == Some(401)
}

/// What is known when a request has ended without its message's response.
#[derive(Clone, Copy, Debug)]
pub(super) struct Facts {
    pub(super) end: How,
    /// Only one other than 2xx.
    pub(super) status: Option<u16>,
    /// The body held a JSON-RPC error.
    pub(super) has_error: bool,
    /// The message is a call, and the body has not shown that it did not run.
    pub(super) may_be_answer: bool,
    /// The POST got a 2xx.
    pub(super) was_accepted: bool,
    /// The stream was cut short, and there is a place to resume it from.
    pub(super) can_resume: bool,
    /// The message is a reply with tries left. A server ignores one that it has had already.
    pub(super) can_repeat: bool,
    pub(super) style: Style,
    pub(super) is_stateful: bool,
    /// A redirect has moved the link's endpoint.
    pub(super) has_moved: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum How {
    Read,
    Broken,
    Overdue,
    /// With whether the status was a failure already.
    Rejected {
        was_failure: bool,
    },
    NoCredential,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The response is to come on the stream of HTTP+SSE.
    AwaitStream,
    /// Ask for the rest of the stream with a GET.
    Resume,
    SendAgain,
    /// Fail, and go back to the user's URL, since a redirect may have held only for a while.
    ResetEndpoint,
    Fail(Cause),
}

pub(super) fn judge(facts: Facts) -> Verdict {
    let Facts { end, status, has_error, was_accepted, style, .. } = facts;
    let trouble = status.and_then(Trouble::of);
    Verdict::Fail(match (end, status) {
        (How::NoCredential, _) => Cause::NoCredential,
        (How::Rejected { .. }, Some(301..=303)) => Cause::Refused,
        (How::Rejected { was_failure: false }, _) => Cause::Isolated,
        _ if was_accepted && !has_error && style == Style::Sse => return Verdict::AwaitStream,
        _ if was_accepted && facts.can_resume => return Verdict::Resume,
        _ if facts.can_repeat && end != How::Overdue && (status.is_none() || trouble.is_some()) => {
            return Verdict::SendAgain;
        }
        // 2025-11-25, Transports, "Session Management".
        (_, Some(404)) if !was_accepted && facts.is_stateful && !facts.may_be_answer => {
            Cause::SessionGone
        }
        (_, Some(300..=399 | 413)) => Cause::Isolated,
        _ if trouble == Some(Trouble::Busy) => Cause::Isolated,
        (_, Some(400..)) if style == Style::Streamable && facts.has_moved => {
            return Verdict::ResetEndpoint;
        }
        _ if trouble == Some(Trouble::Gateway) => Cause::Broken,
        _ if status.is_some() || has_error => Cause::Refused,
        (How::Read, _) => Cause::Unanswered,
        _ => Cause::Broken,
    })
}

#[cfg(test)]
mod tests {
    use super::Cause::{Broken, Isolated, NoCredential, Refused, SessionGone, Unanswered};
    use super::Verdict::{AwaitStream, Fail, ResetEndpoint, Resume, SendAgain};
    use super::*;

    /// A POST in a session, whose whole body has been read and holds no response.
    const READ: Facts = Facts {
        end: How::Read,
        status: None,
        has_error: false,
        may_be_answer: false,
        was_accepted: false,
        can_resume: false,
        can_repeat: false,
        style: Style::Streamable,
        is_stateful: true,
        has_moved: false,
    };

    #[test]
    fn each_end_has_its_verdict() {
        let status = |status| Facts { status: Some(status), ..READ };
        let accepted = Facts { was_accepted: true, ..READ };
        let reply = Facts { can_repeat: true, ..status(503) };
        let rejected = How::Rejected { was_failure: false };
        #[rustfmt::skip]
        let table = [
            (accepted,                                         Fail(Unanswered)),
            (Facts { can_resume: true, ..accepted },           Resume),
            (Facts { style: Style::Sse, ..accepted },          AwaitStream),
            (Facts { has_error: true, ..accepted },            Fail(Refused)),
            (Facts { end: How::Broken, ..READ },               Fail(Broken)),
            (Facts { end: How::NoCredential, ..READ },         Fail(NoCredential)),
            (Facts { end: rejected, ..accepted },              Fail(Isolated)),
            (Facts { end: rejected, ..status(302) },           Fail(Refused)),
            (status(404),                                      Fail(SessionGone)),
            (Facts { may_be_answer: true, ..status(404) },     Fail(Refused)),
            (Facts { is_stateful: false, ..status(404) },      Fail(Refused)),
            (Facts { was_accepted: true, ..status(404) },      Fail(Refused)),
            (status(400),                                      Fail(Refused)),
            (Facts { has_moved: true, ..status(400) },         ResetEndpoint),
            (status(413),                                      Fail(Isolated)),
            (status(429),                                      Fail(Isolated)),
            (status(500),                                      Fail(Refused)),
            (status(503),                                      Fail(Broken)),
            (reply,                                            SendAgain),
            (Facts { status: Some(400), ..reply },             Fail(Refused)),
            (Facts { end: How::Overdue, ..reply },             Fail(Broken)),
        ];
        for (facts, verdict) in table {
            assert_eq!(judge(facts), verdict, "{facts:?}");
        }
    }
}
