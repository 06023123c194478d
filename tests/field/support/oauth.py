"""Steps and verdicts of a login."""

import base64
import re
import shlex

from harness import require, streamable

from .judging import LIBRARY_NAME, omits

METADATA = "GET /.well-known/oauth-authorization-server"
TOKEN = "POST /token"
CLIENT = ("--client-id", "shelf-app", "--client-secret", "shelf-secret")
BASIC = f"Basic {base64.b64encode(b'shelf-app:shelf-secret').decode()}"


def log_in(lab, url, *flags):
    """Requires that a login works."""
    lab.cli("login", "--url", url, *flags).works("Logged in")


def logged_in(lab, provider, *routes):
    """A site behind these routes and the provider, at which the user has logged in."""
    site = lab.http(*routes, provider, streamable())
    log_in(lab, site.url)
    return site


def log_in_as_told(lab, url, flags, remedies):
    """Requires a login, adding each of the `remedies` only after an error has named its flag."""
    flags, remedies = list(flags), list(remedies)
    while not (run := lab.cli("login", "--url", url, *flags)).shows("Logged in"):
        named = [it for it in remedies if run.names(rf"{it[0]}(?![\w-])")]
        require(named, f"with {flags}, no flag that helps is named; {run}")
        omits(run, LIBRARY_NAME)
        flags += named[0]
        remedies.remove(named[0])


def lasts(lab, url, provider, *flags):
    """Requires that calls outlive two access tokens, with no new login."""
    logins = len(provider.logins)
    for expiry in (1, 2):
        provider.valid.clear()
        run = lab.call("--url", url, *flags)
        require(run.shows() and len(provider.logins) == logins, f"after expiry {expiry}: {run}")


def as_advised(lab, run, *server):
    """Has a shell run the login that the error advises, with `server` if it names none."""
    advice = re.search(r"mcp-sansio (login[^`\n]*)", run.err)
    require(run.code != 0 and advice, f"no login is advised; {run}")
    words = advice[1]
    if not re.search("--url|--config", words):
        words += f" {shlex.join(server)}"
    command, lab.command = lab.command, ["/bin/sh", "-c", f'exec "$0" {words}', *lab.command]
    try:
        return lab.cli("login", cwd=lab.folder)
    finally:
        lab.command = command


def refreshes(http):
    """Whether the request trades a refresh token."""
    return http.route == TOKEN and "refresh_token" in http.fields


def token_reply(provider, change):
    """A route that sends `change(login, tokens)` for the tokens of the provider's last login."""

    def route(http):
        if http.route == TOKEN:
            status, body = provider.redeem(http.fields)
            http.reply(status, change(provider.logins[-1], body) if status == 200 else body)

    return route


def needs_scopes(provider, *scopes):
    """A route that refuses a call whose good token lacks one of these scopes."""

    def route(http):
        missing = " ".join(it for it in scopes if it not in provider.scopes(http))
        if missing and http.method == "tools/call" and provider.accepts(http):
            challenge = f'Bearer error="insufficient_scope", scope="{missing}"'
            http.reply(403, headers=[("WWW-Authenticate", challenge)])

    return route
