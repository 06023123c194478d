//! A login that awaits its redirect, and the judgement of redirects (RFC 6749 and RFC 9207).

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use mcp_sansio::{Error, Url};

use crate::entropy::fingerprint;
use crate::net::Document;
use crate::remedy;
use crate::text::{Secret, quote, unauthorized};

/// A page on which a person is to log in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoginPage {
    pub(crate) url: Url,
    pub(crate) state: Secret,
    /// The ways in which the issuer may be spelled: one, or two with an alias.
    pub(crate) issuers: Vec<String>,
    pub(crate) must_name_issuer: bool,
}

/// What a redirect means for a [`LoginPage`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It ends the login with a code.
    Granted,
    /// It ends the login in failure.
    Failed(Error),
    /// It doesn't belong to this login, which goes on.
    Stray(Error),
}

impl LoginPage {
    /// The page. It is `https`, or `http` on loopback.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// What [`handle_redirect`](crate::Authorizer::handle_redirect) will make of `redirect`, so that
    /// a listener can answer the browser at once.
    pub fn judge(&self, redirect: &str) -> Verdict {
        match self.read(redirect) {
            Ok(reply) => Self::code_in(&reply).map_or_else(Verdict::Failed, |_| Verdict::Granted),
            Err(verdict) => verdict,
        }
    }

    /// The fields of a redirect, if it is this login's and comes from its provider.
    pub(crate) fn read(&self, redirect: &str) -> Result<Document, Verdict> {
        // People paste addresses with the quotes or brackets that they found them in.
        let redirect = redirect.trim().trim_matches(['"', '\'', '<', '>']);
        let query = redirect.split_once('?').map_or(redirect, |(_, query)| query);
        let reply = Document::from_form(query.split('#').next().unwrap_or_default().as_bytes());

        // RFC 6749, section 10.12.
        let stray = |message| Verdict::Stray(unauthorized(message));
        let state = reply.text("state").ok_or_else(|| {
            stray("this is not the whole address that a login ends at: it has no state")
        })?;
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        if fingerprint(state) != fingerprint(self.state.expose()) {
            return Err(stray("this address belongs to another login: its state is wrong"));
        }

        self.check_issuer(reply.exact_text("iss")).map_err(Verdict::Failed)?;
        Ok(reply)
    }

    pub(crate) fn code_in(reply: &Document) -> Result<Secret, Error> {
        let code = reply.text("code").map(Secret::new);
        if let Some(error_text) = reply.error_text(code.as_slice()) {
            return Err(unauthorized(format!("the login was refused: {error_text}")));
        }
        code.ok_or_else(|| unauthorized("the login's redirect has neither a code nor an error"))
    }

    /// RFC 9207, section 2.4.
    fn check_issuer(&self, named: Option<&str>) -> Result<(), Error> {
        let found = match named {
            Some(named) if self.issuers.iter().any(|issuer| issuer == named) => return Ok(()),
            None if !self.must_name_issuer => return Ok(()),
            Some(named) => format!("the issuer {}", quote(named)),
            None => "no issuer".into(),
        };
        let expected = quote(&self.issuers.join(" or "));
        let message = format!("the login's redirect names {found}, where {expected} was expected");
        // There is room for one alias.
        let alias = named.filter(|named| !named.is_empty() && self.issuers.len() == 1);
        Err(alias.map(remedy::alias).into_iter().fold(unauthorized(message), Error::with_remedy))
    }
}
