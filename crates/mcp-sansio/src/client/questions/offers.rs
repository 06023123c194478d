//! What the host has offered to answer, and what is added to its answers.

use alloc::format;

use crate::base::{Error, ErrorKind, Json, Object, excerpt, scan};
use crate::client::event::QuestionKind;
use crate::client::settings::{Offer, Offers};
use crate::model::Members;
use crate::protocol::{code, method};

/// The kind of a question that the host has offered to answer, or the code and reason to refuse it.
pub(super) fn classify(
    offers: &Offers,
    method: &str,
    params: &Json,
) -> Result<QuestionKind, (i64, Error)> {
    let has = |offer| offers.has(offer);
    let field = |key| scan::get(params.as_bytes(), &[key]).filter(|value| !scan::is_nothing(value));
    let (kind, known, offered, detail) = match method {
        method::ELICIT => {
            let (forms, urls) = (has(Offer::FormElicitation), has(Offer::UrlElicitation));
            let by_url = field("mode") == Some(b"\"url\"");
            (
                QuestionKind::Elicitation,
                forms || urls,
                if by_url { urls } else { forms },
                " in this mode",
            )
        }
        method::SAMPLE => {
            let (plain, tools) = (has(Offer::Sampling), has(Offer::SamplingWithTools));
            (
                QuestionKind::Sampling,
                plain || tools,
                tools || field("tools").is_none(),
                " with tools",
            )
        }
        _ => (QuestionKind::Roots, method == method::LIST_ROOTS && has(Offer::Roots), true, ""),
    };
    let (code, detail) = match (known, offered) {
        (true, true) => return Ok(kind),
        (true, false) => (code::INVALID_PARAMS, detail),
        (false, _) => (code::METHOD_NOT_FOUND, ""),
    };
    let message = format!("the client has no handler for {}{detail}", excerpt(method.as_bytes()));
    Err((code, Error::new(ErrorKind::Unsupported, message)))
}

/// An accepted form, with the schema's defaults for the fields that it leaves out.
pub(super) fn with_defaults(question: &Json, answer: Json) -> Json {
    let properties = scan::get(question.as_bytes(), &["requestedSchema", "properties"]);
    let Some(properties) =
        properties.filter(|_| scan::get(answer.as_bytes(), &["action"]) == Some(b"\"accept\""))
    else {
        return answer;
    };
    let mut fields = Members::new();
    scan::members(properties, |key, schema| {
        if let Some(default) = scan::get(schema, &["default"]) {
            fields.insert(scan::key(key).into(), Json(question.0.slice_ref(default)));
        }
    });
    scan::members(scan::get(answer.as_bytes(), &["content"]).unwrap_or_default(), |key, value| {
        if value != b"null" {
            fields.insert(scan::key(key).into(), Json(answer.0.slice_ref(value)));
        }
    });
    let mut filled = Object::new();
    filled.merge_except(answer.as_bytes(), &["content"]).map("content", &fields);
    filled.into_json()
}
