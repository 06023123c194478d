//! The modelled authorization server. Its tokens expire, and its refresh tokens rotate.

use mcp_sansio_testkit::engine::{Ending, Fault, MESSAGE_BYTES, Mangling, Visit};

use crate::client::content::{LIFETIME, number_in};
use crate::client::ledger::require;
use crate::client::scenario::{Auth, Departure};
use crate::client::world::World;
use crate::tally::Count;

/// The bits of [`Auth::Oauth`]'s habits.
const SPEAKS_IN_FORMS: u8 = 1;
const ONLY_OPENID: u8 = 2;
const HIDES_EXPIRY: u8 = 4;
/// As in 2025-03-26, the MCP server is its own authorization server and doesn't say so.
const IS_THE_SERVER: u8 = 8;

/// Errors that say nothing definite about a grant.
const TROUBLES: [(u16, &str); 8] = [
    (200, "server_error"),
    (200, "ratelimited"),
    (200, "invalid_request"),
    (200, "invalid_client"),
    (400, "temporarily_unavailable"),
    (403, "Forbidden"),
    (429, "invalid_grant"),
    (500, "invalid_grant"),
];

#[derive(Default)]
pub(crate) struct Provider {
    /// It has said things that the model did not mean, such as where its endpoints are.
    pub(crate) forged: bool,
    /// It has refused a refresh token.
    pub(crate) has_refused: bool,
    /// A fault has struck the store, or a request that bears on the client's registration.
    pub(crate) was_troubled: bool,
    /// The latest search for its metadata has found that, whole.
    pub(crate) has_described_itself: bool,
    /// It has issued tokens to a client that missed its metadata, and so met no guard.
    pub(crate) was_guessed: bool,
    /// How often it has had reason to forget its clients. Each client's id has this in it.
    generation: usize,
    /// The replies that wait behind a 303.
    outcomes: Vec<(u16, String)>,
    /// Codes and refresh tokens, each good once: what it is for, until it is used.
    grants: Vec<Option<Terms>>,
}

/// What an authorization request asked for.
#[derive(Clone, Copy)]
struct Terms {
    may_write: bool,
    has_audience: bool,
    is_offline: bool,
}

impl Terms {
    fn of(query: &str) -> Self {
        Self {
            may_write: field(query, "scope").is_some_and(|scopes| scopes.contains("write")),
            has_audience: field(query, "audience").is_some(),
            is_offline: field(query, "access_type") == Some("offline"),
        }
    }
}

impl Provider {
    pub(crate) fn revoke_grants(&mut self) {
        self.grants.fill(None);
        self.generation += 1;
    }

    pub(crate) fn client_id(&self) -> String {
        format!("new-{}", self.generation)
    }

    fn has_forgotten(&self, form: &str, departure: Departure) -> bool {
        let is_old = |id: &str| id.starts_with("new-") && id != self.client_id();
        departure == Departure::ForgetsClients && field(form, "client_id").is_some_and(is_old)
    }

    /// The query of the redirect from a login page. None comes for a client that is not known.
    pub(crate) fn consent(
        &mut self,
        page: &str,
        granted: bool,
        departure: Departure,
    ) -> Option<String> {
        let outcome = match departure {
            _ if self.has_forgotten(page, departure) => return None,
            _ if !granted => "error=access_denied".into(),
            Departure::RefusesResource if field(page, "resource").is_some() => {
                "error=invalid_target".into()
            }
            Departure::RefusesForcedConsent if field(page, "prompt").is_some() => {
                "error=consent_required".into()
            }
            _ => format!("code={}", self.new_grant(Terms::of(page))),
        };
        Some(format!("state={}&{outcome}", field(page, "state").unwrap_or_default()))
    }

    fn new_grant(&mut self, terms: Terms) -> String {
        self.grants.push(Some(terms));
        format!("s3cret-grant-{}", self.grants.len() - 1)
    }
}

impl World<'_> {
    pub(crate) fn serve_oauth(&mut self, visit: &Visit, fault: Option<Fault>) {
        if let Some(Fault::Status(status)) = fault {
            self.engine.send_status(visit, status);
            if !status.after_running {
                return;
            }
        }
        let (mut status, mut body) = self.answer_oauth(visit);
        self.provider.has_described_itself |= fault.is_none() && body.contains("\"issuer\"");
        match fault {
            Some(Fault::Silent | Fault::Chatter(_)) => return,
            Some(Fault::Crash(_)) => return self.engine.end_wire(visit.wire, Ending::Reset),
            Some(Fault::EmptyStream) => body.clear(),
            Some(Fault::Mangled(Mangling::TooLarge)) => body += &" ".repeat(MESSAGE_BYTES),
            Some(Fault::Mangled(_)) => body = format!("<html>{}", body.len()),
            Some(Fault::Error(code, _)) => {
                let name;
                (status, name) =
                    TROUBLES[(code.unsigned_abs() as usize + visit.wire) % TROUBLES.len()];
                let sent = String::from_utf8_lossy(visit.request.body()).replace('"', "'");
                body = format!(r#"{{"error":"{name}","error_description":"for {sent}"}}"#);
            }
            Some(Fault::Forged(text, _)) => {
                (body, self.provider.forged) = (text, true);
            }
            _ => {}
        }
        if self.setup.departure() == Departure::SeesOther && visit.request.method() == "POST" {
            let place = format!("/outcome-{}", self.provider.outcomes.len());
            self.provider.outcomes.push((status, body));
            self.engine.send_head(visit.wire, 303, &[("Location", &place)], None);
            return self.engine.end_wire(visit.wire, Ending::Clean);
        }
        self.engine.send_head(visit.wire, status, &[], None);
        self.engine.transmit(visit.wire, body.into(), None);
        self.engine.end_wire(visit.wire, Ending::Clean);
    }

    fn answer_oauth(&mut self, visit: &Visit) -> (u16, String) {
        let has = |habit| matches!(self.setup.auth, Auth::Oauth(_, habits) if habits & habit != 0);
        let host = if has(IS_THE_SERVER) { "mcp.test" } else { "auth.test" };
        let metadata = match has(ONLY_OPENID) {
            true => "/.well-known/openid-configuration",
            false => "/.well-known/oauth-authorization-server",
        };
        let (url, departure) = (visit.request.url(), self.setup.departure());
        let issuer = match departure {
            Departure::NamesAnotherIssuer => Departure::ALIAS.into(),
            _ => format!("https://{host}"),
        };
        let pkce = if departure == Departure::IsSilentOnPkce { "" } else { r#""S256""# };
        let names_scope = String::from_utf8_lossy(visit.request.body()).contains(r#""scope""#);
        let body = match (url.host(), url.target()) {
            ("mcp.test", _) if departure == Departure::IsBehindGateway && visit.header("x-api-key").is_none() => {
                return (403, "<html>".into());
            }
            (_, path) if path.starts_with("/outcome-") && visit.request.method() == "GET" => {
                let outcome = number_in(path).and_then(|it| self.provider.outcomes.get(it));
                return outcome.cloned().unwrap_or((404, String::new()));
            }
            ("mcp.test", "/.well-known/oauth-protected-resource") if !has(IS_THE_SERVER) => {
                r#"{"resource":"https://mcp.test/mcp","authorization_servers":["https://auth.test"]}"#.into()
            }
            ("idp.test", "/token") => r#"{"access_token":"s3cret-vouched"}"#.into(),
            (other, _) if other != host => return (404, String::new()),
            (_, path) if path == metadata => format!(
                r#"{{"issuer":"{issuer}","authorization_endpoint":"https://{host}/authorize",
                "token_endpoint":"https://{host}/token","code_challenge_methods_supported":[{pkce}],
                "registration_endpoint":"https://{host}/register"}}"#
            ),
            (_, "/register") if departure == Departure::RefusesScopeInRegistration && names_scope => {
                return (403, r#"{"error":"insufficient_scope"}"#.into());
            }
            // The id of a public client is in each form.
            (_, "/register") if departure == Departure::ForgetsClients => {
                format!(r#"{{"client_id":"{}"}}"#, self.provider.client_id())
            }
            (_, "/register") => {
                let id = self.provider.client_id();
                format!(r#"{{"client_id":"{id}","client_secret":"s3cret-registered"}}"#)
            }
            (_, "/token") => return self.grant(visit, has(SPEAKS_IN_FORMS), has(HIDES_EXPIRY)),
            _ => return (404, "<html>".into()),
        };
        (200, body)
    }

    fn grant(&mut self, visit: &Visit, in_a_form: bool, hides_expiry: bool) -> (u16, String) {
        let form = String::from_utf8_lossy(visit.request.body());
        let is_sound = field(&form, "code").is_none_or(|code| code != "s3cret-stray");
        require!(self.ledger, KeepsSecrets, is_sound, "the code of another login is redeemed");
        if field(&form, "refresh_token").is_some() {
            self.tally.add(Count::Feature("token refresh"));
        }
        let (provider, departure) = (&mut self.provider, self.setup.departure());
        let refusal = |code| match departure {
            Departure::SpeaksItsOwnWay => {
                (200, r#"{"ok":false,"error":"invalid_refresh_token"}"#.into())
            }
            _ => (400, format!(r#"{{"error":"{code}"}}"#)),
        };
        let has = |name| field(&form, name).is_some();
        match departure {
            _ if provider.has_forgotten(&form, departure) => return refusal("invalid_client"),
            Departure::WantsClientInForm if !has("client_id") => return refusal("invalid_client"),
            Departure::RefusesResource if has("resource") => return refusal("invalid_target"),
            Departure::RefusesScopeInRefresh if has("refresh_token") && has("scope") => {
                return refusal("invalid_request");
            }
            Departure::WantsScopeInRefresh if has("refresh_token") && !has("scope") => {
                // Only some other error can have led the client to leave it out.
                provider.has_refused |= provider.was_troubled;
                return refusal("invalid_grant");
            }
            _ => {}
        }
        let terms = match field(&form, "code").or(field(&form, "refresh_token")) {
            Some(grant) => number_in(grant).and_then(|it| provider.grants.get_mut(it)?.take()),
            None => Some(Terms::of(&form)),
        };
        let Some(terms) = terms else {
            provider.has_refused |= has("refresh_token");
            return refusal("invalid_grant");
        };
        provider.was_guessed |= !provider.has_described_itself;
        let access = match departure {
            Departure::WantsAudience if !terms.has_audience => "s3cret-opaque".into(),
            _ => self.engine.script.issue(self.ledger.now, terms.may_write),
        };
        let refresh = match departure {
            Departure::WantsAccessType if !terms.is_offline => String::new(),
            _ => provider.new_grant(terms),
        };
        let (key, seconds) =
            (if hides_expiry { "other" } else { "expires_in" }, LIFETIME.as_secs());
        let tokens = format!(r#""access_token":"{access}","refresh_token":"{refresh}""#);
        let body = if in_a_form {
            format!("access_token={access}&refresh_token={refresh}&{key}={seconds}")
        } else if departure == Departure::SpeaksItsOwnWay {
            let scope = if terms.may_write { "openid,write" } else { "openid" };
            format!(r#"{{"ok":true,"user":{{{tokens},"scope":"{scope}","{key}":"{seconds}"}}}}"#)
        } else {
            format!(r#"{{{tokens},"{key}":{seconds}}}"#)
        };
        (200, body)
    }
}

fn field<'a>(form: &'a str, name: &str) -> Option<&'a str> {
    form.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}
