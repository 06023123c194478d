//! One request and its whole reply, across redirects and within a limit on size.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use mcp_sansio::shared::Trouble;
use mcp_sansio::{Error, ErrorKind, HttpRequest, Input, Instant, Remedy, Secrets, Url};

use super::urls::{self, origin};
use super::{Document, Gateway, address};
use crate::text::{Secret, quote, quote_without};

/// RFC 9449, section 8.
pub(crate) const NONCE_HEADER: &str = "DPoP-Nonce";
const MAX_REDIRECTS: usize = 5;

pub(crate) struct Exchange {
    /// Who is asked, for messages.
    peer: &'static str,
    url: Url,
    /// It looks for a document, and neither bears a credential nor gets one.
    is_search: bool,
    /// The content type and the body of a `POST`.
    content: Option<(&'static str, String)>,
    authorization: Option<String>,
    /// The MCP revision to name, for a server that answers by it.
    pub(crate) revision: Option<&'static str>,
    /// Each request is to bear a DPoP proof.
    pub(crate) needs_proof: bool,
    /// An origin that the user vouches for, and whose addresses are therefore not judged.
    pub(crate) trusted: Option<Url>,
    /// Whose endpoint it is, and so whom the user would have to vouch for.
    issuer: Option<String>,
    /// What the gateway was sent.
    secrets: Vec<Secret>,
    redirects: usize,
    reply: Option<Reply>,
}

#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) nonce: Option<String>,
    pub(crate) body: Vec<u8>,
    is_html: bool,
    retry_after: Option<String>,
    /// Those of its exchange.
    secrets: Vec<Secret>,
    /// Those that the host added to the request.
    of_host: Secrets,
}

pub(crate) enum Progress {
    Pending,
    /// The request is to be sent again, to where it now points.
    Redirected,
    Done(Reply),
}

impl Reply {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the status says nothing about the request, only that now is a bad time.
    pub(crate) fn is_outage(&self) -> bool {
        Trouble::of(self.status).is_some()
    }

    /// What a failure says of itself, given the `fields` of its body, less any of the `secrets`.
    pub(crate) fn account(&self, fields: &Document, secrets: &[Secret]) -> String {
        let secrets = &[secrets, &self.secrets].concat();
        // The body of a success may hold tokens, in some form that is not known.
        let is_plain = !self.is_success() && !self.is_html && !self.body.contains(&b'{');
        let text = core::str::from_utf8(&self.body).ok().filter(|it| is_plain && !it.is_empty());
        let listed = fields.listed_faults();
        let words =
            || Some(quote_without(fields.description().or(listed.as_deref()).or(text)?, secrets));
        let why = fields.error_text(secrets).or_else(words).map(|why| format!(": {why}"));
        format!("({}){}", self.status_text(), self.of_host.hide(&why.unwrap_or_default()))
    }

    fn status_text(&self) -> String {
        let wait = self.retry_after.as_ref().map(|wait| format!(", Retry-After: {wait}"));
        format!("HTTP {}{}", self.status, wait.unwrap_or_default())
    }
}

impl Exchange {
    pub(crate) fn get(peer: &'static str, url: Url) -> Self {
        let (content, authorization, reply) = (None, None, None);
        Self {
            peer,
            url,
            is_search: true,
            content,
            authorization,
            revision: None,
            needs_proof: false,
            trusted: None,
            issuer: None,
            secrets: Vec::new(),
            redirects: 0,
            reply,
        }
    }

    pub(crate) fn post(
        peer: &'static str,
        url: Url,
        content: (&'static str, String),
        authorization: Option<String>,
    ) -> Self {
        Self { is_search: false, content: Some(content), authorization, ..Self::get(peer, url) }
    }

    /// Says whose endpoint it goes to, and whether the user vouches for them.
    pub(crate) fn belongs_to(&mut self, issuer: &str, is_trusted: bool) {
        (self.issuer, self.trusted) = (Some(issuer.into()), is_trusted.then(|| self.url.clone()));
    }

    pub(crate) fn url(&self) -> &Url {
        &self.url
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.trusted.as_ref().is_some_and(|trusted| trusted.same_origin(&self.url))
    }

    pub(crate) fn request(
        &mut self,
        now: Instant,
        server: &Url,
        gateway: &Gateway,
    ) -> Result<HttpRequest, Error> {
        if !self.is_trusted() {
            address::check_literal(server, &self.url)
                .map_err(|cause| self.refused_address(cause.kind(), cause.message()))?;
        }
        let mut request = match &self.content {
            Some((_, body)) => HttpRequest::post(self.url.clone(), body.clone()),
            None => HttpRequest::get(self.url.clone()),
        };
        self.secrets.extend(gateway.add_to(&mut request, now, server)?);
        let headers = [
            ("Accept", Some("application/json")),
            ("Content-Type", self.content.as_ref().map(|(kind, _)| *kind)),
            ("Authorization", self.authorization.as_deref()),
            ("MCP-Protocol-Version", self.revision),
        ];
        for (name, value) in headers {
            value.map_or(Ok(()), |value| request.add_header(name, value))?;
        }
        Ok(request)
    }

    /// An error whose message goes on from the peer's name.
    pub(crate) fn error(&self, kind: ErrorKind, what_it_did: &str) -> Error {
        Error::new(kind, format!("{} at {} {what_it_did}", self.peer, quote(&origin(&self.url))))
    }

    pub(crate) fn outage(&self, reply: &Reply) -> Error {
        self.error(ErrorKind::Http, &format!("gave {}", reply.status_text()))
    }

    fn refused_address(&self, kind: ErrorKind, cause: &str) -> Error {
        let remedy = self.issuer.iter().fold(address::remedy(), Remedy::with_value);
        self.error(kind, &format!("is refused: {cause}")).with_remedy(remedy)
    }

    pub(crate) fn handle_input(
        &mut self,
        now: Instant,
        input: &Input,
        server: &Url,
        gateway: &mut Gateway,
        limit: usize,
    ) -> Result<Progress, Error> {
        if let Some(status) = input.status() {
            gateway.take_cookies(now, &self.url, input);
            return match input.header("Location").next() {
                Some(to) if matches!(status, 301..=303 | 307 | 308) => {
                    self.redirect(status, to, server)
                }
                _ => self.begin_reply(status, input, limit),
            };
        }
        if let (Some(bytes), Some(reply)) = (input.bytes(), &mut self.reply) {
            if reply.body.len() + bytes.len() > limit {
                return self.too_large(limit);
            }
            reply.body.extend_from_slice(bytes);
        }
        let Some(end) = input.end() else { return Ok(Progress::Pending) };
        match (end, self.reply.take()) {
            (Ok(()), Some(reply)) => Ok(Progress::Done(reply)),
            (Ok(()), None) => Err(self.error(ErrorKind::ConnectionClosed, "sent no reply")),
            (Err(cause), Some(_)) => {
                Err(self.error(ErrorKind::ConnectionClosed, &format!("broke off: {cause}")))
            }
            (Err(cause), None) if address::is_refusal(cause) => {
                Err(self.refused_address(ErrorKind::Unreachable, cause))
            }
            (Err(cause), None) => {
                Err(self.error(ErrorKind::Unreachable, &format!("can't be reached: {cause}")))
            }
        }
    }

    fn begin_reply(&mut self, status: u16, head: &Input, limit: usize) -> Result<Progress, Error> {
        let nonce = head.header(NONCE_HEADER).next().map(String::from);
        let is_html = head.header("Content-Type").any(|kind| kind.starts_with("text/html"));
        let retry_after = head.header("Retry-After").next().map(quote);
        let secrets = self.secrets.clone();
        let (of_host, body) = (head.secrets().clone(), Vec::new());
        let reply = Reply { status, nonce, is_html, retry_after, secrets, of_host, body };
        if self.is_search && !reply.is_success() {
            // Only the status of a failed search matters, however large or slow its body is.
            return Ok(Progress::Done(reply));
        }
        self.reply = Some(reply);
        let is_plain = |coding: &&str| coding.is_empty() || coding.eq_ignore_ascii_case("identity");
        if let Some(coding) = head.header("Content-Encoding").find(|coding| !is_plain(coding)) {
            let what_it_did = format!("sent a reply in the encoding {}, unasked", quote(coding));
            return self.unreadable(ErrorKind::InvalidReply, &what_it_did);
        }
        match head.header("Content-Length").find_map(|length| length.parse::<u64>().ok()) {
            Some(length) if length > limit as u64 => self.too_large(limit),
            _ => Ok(Progress::Pending),
        }
    }

    /// Only a search may leave its origin.
    fn redirect(&mut self, status: u16, location: &str, server: &Url) -> Result<Progress, Error> {
        let refusal = |why: &str| self.error(ErrorKind::Unauthorized, &format!("redirects {why}"));
        let to =
            self.url.join(location).map_err(|cause| refusal(&format!("to what is {cause}")))?;
        urls::check(server, &to, "a redirect's target")?;
        if !self.is_search && !to.same_origin(&self.url) {
            return Err(refusal(&format!("to another origin, {}", quote(&origin(&to)))));
        }
        if urls::passes_on_key(server, &self.url, &to) {
            // A miss. The last place of every search has no part of the server's URL.
            return Ok(Progress::Done(Reply { status, ..Reply::default() }));
        }
        if self.redirects == MAX_REDIRECTS {
            let what_it_did = format!("redirects more than {MAX_REDIRECTS} times");
            return Err(self.error(ErrorKind::Limit, &what_it_did));
        }
        // The request has been dealt with, and its outcome is to be fetched (RFC 9110, section 15.4.4).
        self.content.take_if(|_| status == 303);
        (self.url, self.redirects, self.reply) = (to, self.redirects + 1, None);
        Ok(Progress::Redirected)
    }

    fn too_large(&mut self, limit: usize) -> Result<Progress, Error> {
        let remedy = Remedy::new("to take more", "OAuthConfig::max_reply_bytes");
        self.unreadable(ErrorKind::Limit, &format!("sent more than {limit} bytes"))
            .map_err(|error| error.with_remedy(remedy))
    }

    /// Sites answer any unknown path with their front page, which in a search is only a miss.
    fn unreadable(&mut self, kind: ErrorKind, what_it_did: &str) -> Result<Progress, Error> {
        match self.reply.take().filter(|reply| reply.is_html && self.is_search) {
            Some(page) => Ok(Progress::Done(Reply { body: Vec::new(), ..page })),
            None => Err(self.error(kind, what_it_did)),
        }
    }
}
