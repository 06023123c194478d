//! An HTTP request on its way to the server.

use mcp_sansio::HttpRequest;

use super::message::Message;
use super::net::WireId;

/// One HTTP request, as the server reads it.
pub struct Visit {
    pub wire: WireId,
    pub request: HttpRequest,
    pub message: Message,
    pub session: Option<usize>,
    /// The stream and the event that `Last-Event-ID` names.
    pub resumes: Option<(usize, usize)>,
}

impl Visit {
    pub fn new(wire: WireId, request: &HttpRequest) -> Self {
        let (request, message) = (request.clone(), Message::default());
        let mut visit = Self { wire, request, message, session: None, resumes: None };
        let session = match visit.header("mcp-session-id") {
            Some(id) => id.rsplit_once('='),
            None => visit.request.url().target().rsplit_once("?session="),
        };
        visit.session = session.and_then(|(_, number)| number.parse().ok());
        let place = visit.header("last-event-id").and_then(|id| id.split_once('/'));
        visit.resumes =
            place.and_then(|(stream, event)| stream.parse().ok().zip(event.parse().ok()));
        visit
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.request.headers().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1)
    }
}
