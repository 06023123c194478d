"""Registrations, stored logins, advised logins and logging out."""

from harness import Provider, case, require, streamable, when
from support.judging import advises
from support.mocks import Log, at, says
from support.oauth import (
    BASIC,
    CLIENT,
    TOKEN,
    as_advised,
    lasts,
    log_in,
    logged_in,
    needs_scopes,
)
from support.tables import rows

REVOCATION = {"revocation_endpoint": "ORIGIN/revoke"}


@case
def registration_outlives_a_denial(lab):
    """The user denies a login, and then tries again: one client is registered."""
    provider = Provider(objection=lambda _: "access_denied")
    url = lab.http(provider, streamable()).url
    require(lab.cli("login", "--url", url).names("denied"), "the denial is not named")
    provider.objection = lambda _: None
    log_in(lab, url)
    require(provider.registrations == 1, f"{provider.registrations} clients were registered")


@case
def reused_client_keeps_its_redirect(lab):
    """The provider matches redirect URIs exactly, port and all: a second login works."""
    log, provider = Log(), Provider()

    def objection(query):
        number = int(query["client_id"].removeprefix("registered-"))
        known = log.of("POST /register")[number - 1].message["redirect_uris"]
        return None if query["redirect_uri"] in known else "invalid_request"

    provider.objection = objection
    log_in(lab, logged_in(lab, provider, log).url, "--scope", "more")
    require(provider.registrations == 1, f"{provider.registrations} clients were registered")


@case
def provider_forgot_the_client(lab):
    """The provider has lost the registered client: the advised login registers anew."""
    provider = Provider()
    site = logged_in(lab, provider)
    unknown = {"error": "invalid_client"}
    site.routes.insert(
        0, when(lambda it: it.route == TOKEN and b"registered-1" in it.body, 401, unknown)
    )
    provider.valid.clear()
    as_advised(lab, lab.call("--url", site.url), "--url", site.url).works("Logged in")
    lab.call("--url", site.url).works()


@case
def registration_uses_a_listed_method(lab):
    """The provider lists only `client_secret_post`, and registers nothing else: works."""
    provider = Provider(metadata={"token_endpoint_auth_methods_supported": ["client_secret_post"]})

    def register(http):
        if http.message.get("token_endpoint_auth_method") != "client_secret_post":
            return http.reply(400, {"error": "invalid_client_metadata"})
        http.reply(201, http.message | {"client_id": "shelf-app", "client_secret": "shelf-secret"})

    check = when(lambda it: it.route == TOKEN and "client_secret" not in it.fields, 401)
    lasts(lab, logged_in(lab, provider, at("POST /register", register), check).url, provider)


@rows(
    scheme_in_capitals=("The URL is later typed with `HTTP`: the login is shared.", "HTTP{}/mcp"),
    url_with_a_fragment=("The URL later has a fragment: the login is shared.", "http{}/mcp#top"),
    letter_as_an_escape=("A letter of the path is later escaped: it is shared.", "http{}/%6Dcp"),
)
def spelled(lab, spelling):
    def decode(http):
        http.path = http.path.replace("%6D", "m")

    site = logged_in(lab, Provider(), decode)
    lab.call("--url", spelling.format(site.origin.removeprefix("http"))).works()


@case
def another_path_is_another_server(lab):
    """A second server has the same origin: it is not sent the first one's token."""
    log = Log()
    site = logged_in(lab, Provider(), log, at("POST /other", says(401)))
    lab.call("--url", f"{site.origin}/other")
    sent = {it.headers["Authorization"] for it in log.of("POST /other")}
    require(sent == {None}, "the token was sent")


@case
def advice_for_a_config_entry(lab):
    """An entry with a space in its name needs a login: the advised one works in a shell."""
    servers = {"my shelves": {"url": lab.http(Provider(), streamable()).url}, "b": {"command": "b"}}
    entry = (
        "--config",
        str(lab.write("mcp.json", {"mcpServers": servers})),
        "--server",
        "my shelves",
    )
    as_advised(lab, lab.call(*entry), *entry).works("Logged in")
    lab.call(*entry).works()


@case
def only_calls_need_a_scope(lab):
    """Only calls are challenged, and only they name the scope: the advised login works."""
    provider = Provider()

    def guard(http):
        if http.method == "tools/call" and "shelves:read" not in provider.scopes(http):
            http.reply(401, headers=[("WWW-Authenticate", 'Bearer scope="shelves:read"')])
        elif http.route.endswith(" /mcp"):
            streamable()(http)

    url = lab.http(guard, provider).url
    as_advised(lab, lab.call("--url", url), "--url", url).works("Logged in")
    lab.call("--url", url).works()


@case
def step_up_keeps_the_settings(lab):
    """A login made with a client and `--param` needs two more scopes: the advised one works."""
    provider = Provider(metadata={"registration_endpoint": None})
    provider.objection = lambda query: None if query.get("org") == "north" else "invalid_request"
    url = lab.http(needs_scopes(provider, "read", "a:write", "b&c"), provider, streamable()).url
    log_in(lab, url, *CLIENT, "--scope", "read", "--param", "org=north")
    as_advised(lab, lab.call("--url", url), "--url", url).works("Logged in")
    lab.call("--url", url).works()


@case
def denied_step_up_costs_nothing(lab):
    """The user denies a step-up: what the old token allowed still works."""
    provider = Provider()
    url = logged_in(lab, provider, needs_scopes(provider, "write")).url
    provider.objection = lambda _: "access_denied"
    run = as_advised(lab, lab.call("--url", url), "--url", url)
    require(run.names("denied"), f"the step-up was not put to the user; {run}")
    lab.cli("tools", "--url", url).works("look")


@rows(
    logout_revokes=("The provider offers revocation: `logout` revokes the refresh token.", 200),
    revocation_is_down=("Revocation gets 503: `logout` says so, and forgets the tokens.", 503),
)
def logging_out(lab, status):
    log = Log()
    url = logged_in(lab, Provider(metadata=REVOCATION), log, at("POST /revoke", says(status))).url
    run = lab.cli("logout", "--url", url)
    forms = [it.fields for it in log.of("POST /revoke")]
    require(any(it["token"].startswith("refresh-") for it in forms), f"it revoked {forms}; {run}")
    require(all(it.get("client_id") == "registered-1" for it in forms), "no client is named")
    require(status == 200 or "503" in run.out + run.err, str(run))
    advises(lab.call("--url", url), "mcp-sansio login")


@case
def revocation_by_a_confidential_client(lab):
    """A client has a secret and only an access token: `logout` revokes it, with the secret."""
    log, provider = Log(), Provider(metadata=REVOCATION, token={"refresh_token": None})
    url = lab.http(log, at("POST /revoke", says(200)), provider, streamable()).url
    log_in(lab, url, *CLIENT)
    lab.cli("logout", "--url", url)
    proven = [
        it.fields["token"]
        for it in log.of("POST /revoke")
        if it.headers["Authorization"] == BASIC or it.fields.get("client_secret") == "shelf-secret"
    ]
    require(proven == list(provider.valid), f"it revoked {proven}")
