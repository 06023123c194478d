//! The modelled authorization server. Its tokens expire, and its refresh tokens rotate.

use std::time::Duration;

use mcp_sansio::Instant;

use super::Visit;
use crate::ledger::require;
use crate::scenario::{Auth, Ending, Fault, Mangling, Setup};
use crate::tally::Count;
use crate::world::World;

const LIFETIME: Duration = Duration::from_secs(120);

/// The bits of [`Auth::Oauth`]'s habits.
const SPEAKS_IN_FORMS: u8 = 1;
const ONLY_OPENID: u8 = 2;
const HIDES_EXPIRY: u8 = 4;
/// As in 2025-03-26, the MCP server is its own authorization server and doesn't say so.
const IS_THE_SERVER: u8 = 8;

#[derive(Default)]
pub(crate) struct Provider {
    /// It has said things that the model did not mean, such as where its endpoints are.
    pub(crate) forged: bool,
    /// It has refused a code or a refresh token.
    pub(crate) has_refused: bool,
    /// Each access token's expiry, and whether it has the scope `write`.
    tokens: Vec<(Instant, bool)>,
    /// Codes and refresh tokens, each good once: whether it is for that scope, until it is used.
    grants: Vec<Option<bool>>,
}

impl Provider {
    pub(crate) fn issue(&mut self, now: Instant, may_write: bool) -> String {
        self.tokens.push((now + LIFETIME, may_write));
        format!("s3cret-access-{}", self.tokens.len() - 1)
    }

    /// `None` if the token is no good at all.
    pub(super) fn may_write(&self, now: Instant, token: &str) -> Option<bool> {
        let &(expiry, may_write) = self.tokens.get(number_in(token)?)?;
        (now < expiry).then_some(may_write)
    }

    /// Says whether there was a token to revoke.
    pub(crate) fn revoke(&mut self, grants_too: bool) -> bool {
        self.tokens.iter_mut().for_each(|(expiry, _)| *expiry = Instant::ZERO);
        self.grants.iter_mut().filter(|_| grants_too).for_each(|grant| *grant = None);
        !self.tokens.is_empty()
    }

    /// The query of the redirect from a login page.
    pub(crate) fn consent(&mut self, page: &str, granted: bool) -> String {
        let state = field(page, "state").unwrap_or_default();
        match granted {
            true => format!("state={state}&code={}", self.new_grant(asks_to_write(page))),
            false => format!("state={state}&error=access_denied"),
        }
    }

    fn new_grant(&mut self, may_write: bool) -> String {
        self.grants.push(Some(may_write));
        format!("s3cret-grant-{}", self.grants.len() - 1)
    }
}

impl World<'_> {
    pub(super) fn serve_oauth(&mut self, visit: &Visit, fault: Option<Fault>) {
        if let Some(Fault::Status(status)) = fault {
            self.send_status(visit, status);
            if !status.after_running {
                return;
            }
        }
        let (status, mut body) = self.answer_oauth(visit);
        match fault {
            Some(Fault::Silent | Fault::Chatter(_)) => return,
            Some(Fault::Crash(_)) => return self.end_wire(visit.wire, Ending::Reset),
            Some(Fault::EmptyStream) => body.clear(),
            Some(Fault::Mangled(Mangling::TooLarge)) => body += &" ".repeat(Setup::MESSAGE_BYTES),
            Some(Fault::Mangled(_)) => body = format!("<html>{}", body.len()),
            Some(Fault::Error(code, _)) => {
                let names = ["server_error", "ratelimited", "invalid_request", "invalid_client"];
                let name = names[code.unsigned_abs() as usize % names.len()];
                let sent = String::from_utf8_lossy(visit.request.body()).replace('"', "'");
                body = format!(r#"{{"error":"{name}","error_description":"for {sent}"}}"#);
            }
            Some(Fault::Forged(text, _)) => {
                (body, self.provider.forged) = (Setup::without_guessed_secrets(&text), true);
            }
            _ => {}
        }
        self.send_head(visit.wire, status, &[], None);
        self.transmit(visit.wire, body.into(), None);
        self.end_wire(visit.wire, Ending::Clean);
    }

    fn answer_oauth(&mut self, visit: &Visit) -> (u16, String) {
        let has = |habit| matches!(self.setup.auth, Auth::Oauth(_, habits) if habits & habit != 0);
        let host = if has(IS_THE_SERVER) { "mcp.test" } else { "auth.test" };
        let metadata = match has(ONLY_OPENID) {
            true => "/.well-known/openid-configuration",
            false => "/.well-known/oauth-authorization-server",
        };
        let url = visit.request.url();
        let body = match (url.host(), url.target()) {
            ("mcp.test", "/.well-known/oauth-protected-resource") if !has(IS_THE_SERVER) => {
                r#"{"resource":"https://mcp.test/mcp","authorization_servers":["https://auth.test"]}"#.into()
            }
            ("idp.test", "/token") => r#"{"access_token":"s3cret-vouched"}"#.into(),
            (other, _) if other != host => return (404, String::new()),
            (_, path) if path == metadata => format!(
                r#"{{"issuer":"https://{host}","authorization_endpoint":"https://{host}/authorize",
                "token_endpoint":"https://{host}/token","code_challenge_methods_supported":["S256"],
                "registration_endpoint":"https://{host}/register"}}"#
            ),
            (_, "/register") => r#"{"client_id":"new","client_secret":"s3cret-registered"}"#.into(),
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
        let provider = &mut self.provider;
        let may_write = match field(&form, "code").or(field(&form, "refresh_token")) {
            Some(grant) => number_in(grant).and_then(|it| provider.grants.get_mut(it)?.take()),
            None => Some(asks_to_write(&form)),
        };
        let Some(may_write) = may_write else {
            provider.has_refused = true;
            return (400, r#"{"error":"invalid_grant"}"#.into());
        };
        let access = provider.issue(self.ledger.now, may_write);
        let refresh = provider.new_grant(may_write);
        let (key, seconds) =
            (if hides_expiry { "other" } else { "expires_in" }, LIFETIME.as_secs());
        let body = match in_a_form {
            true => format!("access_token={access}&refresh_token={refresh}&{key}={seconds}"),
            false => {
                format!(
                    r#"{{"access_token":"{access}","refresh_token":"{refresh}","{key}":{seconds}}}"#
                )
            }
        };
        (200, body)
    }
}

fn field<'a>(form: &'a str, name: &str) -> Option<&'a str> {
    form.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn asks_to_write(form: &str) -> bool {
    field(form, "scope").is_some_and(|scopes| scopes.contains("write"))
}

fn number_in(token: &str) -> Option<usize> {
    token.rsplit_once('-')?.1.parse().ok()
}
