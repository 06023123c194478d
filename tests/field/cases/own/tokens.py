"""From the provider's redirect to the end of a token's life."""

import re
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from harness import Provider, case, old_sse, require, streamable, when
from support.judging import fails_naming
from support.mocks import Log, at, numbered_sessions, says, session_of
from support.oauth import CLIENT, TOKEN, as_advised, lasts, log_in, logged_in, refreshes
from support.tables import rows


@rows(
    slack_user_token=(
        "Slack calls its bearer token's type `user`, and the scopes are a list: the login lasts.",
        {"ok": True, "token_type": "user", "scope": ["chat:read", "chat:write"]},
    ),
    lifetime_is_a_fraction=(
        "The lifetime is `3599.87`, and the token has no type: the login lasts.",
        {"expires_in": 3599.87, "token_type": None},
    ),
)
def spelled(lab, members):
    provider = Provider(token=members)
    lasts(lab, logged_in(lab, provider).url, provider)


@case
def lifetime_of_zero_means_for_ever(lab):
    """A token that never expires has `expires_in: 0`, and no refresh token: calls work."""
    url = logged_in(lab, Provider(token={"expires_in": 0, "refresh_token": None})).url
    lab.call("--url", url).works()


@case
def tokens_last_thirty_seconds(lab):
    """Every token lasts 30 s: a call works, and doesn't refresh for each of its requests."""
    provider = Provider(token={"expires_in": 30})
    url = logged_in(lab, provider).url
    before = provider.refreshes
    lab.call("--url", url).works()
    require(provider.refreshes - before <= 1, f"{provider.refreshes - before} refreshes")


@case
def denial_has_a_description(lab):
    """Entra ID redirects with an error whose description says who must act: that is quoted."""

    def deny(http):
        why = "AADSTS50105: The user is not assigned to this application.\r\nTrace ID: 7c1e"
        outcome = {"error": "interaction_required", "error_description": why}
        query = urlencode(outcome | {"state": http.fields["state"]})
        http.reply(302, headers=[("Location", f"{http.fields['redirect_uri']}?{query}")])

    site = lab.http(at("GET /authorize", deny), Provider(), streamable())
    fails_naming(lab.cli("login", "--url", site.url), "AADSTS50105: The user is not assigned")


@case
def redirect_loses_the_state(lab):
    """A provider's error redirect has no `state`: the terminal or the browser tells of it."""
    pages = []

    def deny(http):
        query = urlencode({"error": "invalid_scope", "error_description": "Unknown scope shelf"})
        target = urlsplit(http.fields["redirect_uri"])
        with closing(HTTPConnection(target.netloc, timeout=5)) as browser:
            browser.request("GET", f"{target.path}?{query}")
            pages.append(browser.getresponse().read().decode())
        http.reply(200)

    site = lab.http(at("GET /authorize", deny), Provider(), streamable())
    # The login may rightly go on waiting, since anybody could have sent that request.
    lab.command = ["timeout", "6", *lab.command]
    run = lab.cli("login", "--url", site.url)
    told = re.search(r"invalid_scope|Unknown scope|\bstate\b(?!=)", f"{run.err} {pages}")
    require(run.code != 0 and told, f"the browser shows {pages}; {run}")


@case
def trade_gets_a_frameworks_error(lab):
    """The trade of the code gets FastAPI's 422, which names a missing field: that is quoted."""
    detail = [{"type": "missing", "loc": ["body", "tenant"], "msg": "Field required"}]
    site = lab.http(at(TOKEN, says(422, {"detail": detail})), Provider(), streamable())
    fails_naming(lab.cli("login", "--url", site.url), "422", "tenant")


@case
def dead_grant_in_atlassians_words(lab):
    """A dead refresh token gets 403 and `unauthorized_client`: the advised login works."""
    provider = Provider()
    refusal = {"error": "unauthorized_client", "error_description": "refresh_token is invalid"}
    url = logged_in(lab, provider, when(refreshes, 403, refusal)).url
    provider.valid.clear()
    as_advised(lab, lab.call("--url", url), "--url", url).works("Logged in")
    lab.call("--url", url).works()


@case
def client_secret_has_expired(lab):
    """A refresh is refused as the client's secret has expired: the provider's words are quoted."""
    provider = Provider()
    refusal = {"error": "invalid_client", "error_description": "AADSTS7000222: secret expired"}
    url = lab.http(when(refreshes, 401, refusal), provider, streamable()).url
    log_in(lab, url, *CLIENT)
    provider.valid.clear()
    fails_naming(lab.call("--url", url), "AADSTS7000222")


@case
def session_is_bound_to_its_token(lab):
    """A token expires just before the call, and its session with it: works, and runs once."""
    provider, log, owners = Provider(), Log(), {}

    def bound(http):
        token = http.headers["Authorization"]
        if session_of(http) and owners.setdefault(session_of(http), token) != token:
            http.reply(404, "Session not found")

    site = lab.http(provider, bound, log, numbered_sessions())
    log_in(lab, site.url)
    site.routes.insert(0, at("tools/call", lambda _: provider.valid.clear(), times=1))
    lab.call("--url", site.url).works()
    require(len(log.of("tools/call")) == 1, f"it ran {len(log.of('tools/call'))} times")


@case
def old_sse_guards_only_its_stream(lab):
    """An HTTP+SSE server gives 405 to a POST, and challenges only its GET: a login lasts."""
    provider, streams = Provider(), []
    guard = when(lambda it: it.route == "POST /messages" and not provider.accepts(it), 401)

    def fresh_streams(http):
        if http.route == "GET /mcp":
            streams.append(old_sse())
        if streams:
            streams[-1](http)

    url = lab.http(at("POST /mcp", says(405)), provider, guard, fresh_streams).url
    log_in(lab, url)
    lasts(lab, url, provider)
