//! `login` and `logout`.

use std::io::{self, BufRead, IsTerminal, Read};

use mcp_sansio_blocking::auth::{Login, OAuthConfig, Prompt};
use mcp_sansio_blocking::json;

use crate::cli::{Connection, Identity, Style};
use crate::failure::{Exit, Failure, Outcome};
use crate::remote::{self, Remote};
use crate::{output, target, tokens};

/// The most of stdin that is searched for a pasted address.
const MAX_PASTED_BYTES: u64 = 1 << 20;

pub(super) fn login(identity: &Identity, connection: &Connection, style: Style) -> Outcome {
    let (server, no_browser) = (target::server(connection)?, identity.no_browser);
    if server.has_authorization() {
        let message =
            "this server has an Authorization header, which is sent in place of any login";
        return Err(Failure::usage(message).hint("remove the header to use a login"));
    }
    let mut oauth =
        tokens::oauth()?.configure(|config| identify(config, identity)).on_login(move |login| {
            attend(&login, no_browser);
            Ok(())
        });
    if let Some(uri) = &identity.redirect_uri {
        oauth = oauth.redirect_uri(uri);
    }

    // A server's challenge names the scopes that it wants, so a first login waits for one. But some
    // servers challenge only a tool call, and none challenges a token that is still good.
    let prompts = match oauth.is_logged_in(&server)? {
        true => &[Prompt::AtOnce][..],
        false => &[Prompt::WhenNeeded, Prompt::AtOnce],
    };
    for &prompt in prompts {
        let builder = remote::builder_for(server.clone(), connection, style)?;
        let remote = Remote::new(
            builder.oauth(oauth.clone().configure(|config| config.prompt(prompt))),
            style,
        )?;
        remote.connect().map_err(without_advice_to_log_in)?;
        remote.client.close();
        if oauth.is_logged_in(&server)? {
            return conclude(style, "loggedIn", true, "Logged in.");
        }
    }
    conclude(style, "loggedIn", false, "This server doesn't ask for a login.")
}

pub(super) fn logout(connection: &Connection, style: Style) -> Outcome {
    let forgotten = tokens::oauth()?.log_out(&target::server(connection)?)?;
    conclude(
        style,
        "forgotten",
        forgotten,
        if forgotten { "Logged out." } else { "You were not logged in." },
    )
}

fn identify(mut config: OAuthConfig, identity: &Identity) -> OAuthConfig {
    if let Some(id) = &identity.client_id {
        config = config.client_id(id);
        if let Some(secret) = &identity.client_secret {
            config = config.client_secret(secret);
        }
    }
    if let Some(issuer) = &identity.issuer {
        config = config.issuer(issuer);
    }
    if !identity.scopes.is_empty() {
        config = config.scopes(identity.scopes.iter().flat_map(|scopes| scopes.split_whitespace()));
    }
    config
}

/// The redirect listener runs meanwhile, so a browser on this machine needs nothing pasted.
fn attend(login: &Login, no_browser: bool) {
    output::note(&format!("Log in at this page:\n\n{}\n", login.url()));
    if !no_browser {
        match login.open_browser() {
            Ok(()) => return output::note("Waiting for the browser…"),
            Err(error) => output::note(&format!("warning: {error}")),
        }
        // Nobody asked for a paste, so this may be the input of a script.
        if !io::stdin().is_terminal() {
            return;
        }
    }
    output::note("If the browser is on another machine, paste here the address that it ends at:");
    let lines = io::stdin().lock().take(MAX_PASTED_BYTES).lines().map_while(Result::ok);
    for line in lines.filter(|line| !line.trim().is_empty()) {
        match login.finish(&line) {
            Err(error) if !login.is_over() => output::note(&format!("{error}. Try again:")),
            _ => return,
        }
    }
}

fn without_advice_to_log_in(mut failure: Failure) -> Failure {
    failure.hint.take_if(|_| failure.exit == Exit::Unauthorized);
    failure
}

fn conclude(style: Style, key: &str, value: bool, text: &str) -> Outcome {
    if style.json { output::json(&json!({key: value}).to_string()) } else { output::text(text) }
}
