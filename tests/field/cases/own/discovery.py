"""Finding a provider and talking to it, through gateways too."""

from urllib.parse import urlencode

from harness import Provider, case, require, streamable, when
from support.judging import fails_naming
from support.mocks import Log, at, says
from support.oauth import METADATA, TOKEN, lasts, log_in, logged_in
from support.tables import rows

PASS = ("-H", "CF-Access-Client-Secret: gate-91k4x")


@rows(
    first_place_is_a_web_page=(
        "The first metadata URL gets an app's page: the next is tried.",
        says(200, b"<!doctype html>", ("Content-Type", "text/html")),
    ),
    first_place_is_forbidden=("The first metadata URL gets 403: the next is tried.", says(403)),
)
def next_is_tried(lab, act):
    provider = Provider()
    describe = at(
        "GET /.well-known/openid-configuration",
        lambda http: http.reply(200, provider.describe(http.server.origin)),
    )
    logged_in(lab, provider, at(METADATA, act), describe)


@case
def nothing_is_guessed_after_an_outage(lab):
    """Every metadata URL gets 503: no default endpoint is tried, and the status is named."""
    log, down = Log(), when(lambda http: ".well-known" in http.path, 503, "down")
    run = lab.cli("login", "--url", lab.http(log, down, Provider(), streamable()).url)
    fails_naming(run, "503", within=20)
    require(not log.of("POST /register"), "it registered at a guessed endpoint")


@case
def challenge_without_a_header(lab):
    """The 401 has no `WWW-Authenticate`: the well-known URLs are used."""
    provider = Provider()
    bare = when(lambda http: http.route == "POST /mcp" and not provider.accepts(http), 401)
    lasts(lab, logged_in(lab, provider, bare).url, provider)


@case
def resource_has_no_path(lab):
    """The metadata names the bare origin as the resource: no slash is added to it."""
    provider = Provider({"resource": "ORIGIN"})
    site = logged_in(lab, provider)
    require(provider.logins[0].get("resource") == site.origin, f"it sent {provider.logins[0]}")


@case
def form_encoded_tokens(lab):
    """Tokens come form-encoded, so with the lifetime as a string: the login lasts."""
    provider = Provider()

    def as_form(http):
        status, body = provider.redeem(http.fields)
        kind = ("Content-Type", "application/x-www-form-urlencoded")
        http.reply(status, urlencode(body).encode(), [kind])

    lasts(lab, logged_in(lab, provider, at(TOKEN, as_form)).url, provider)


@case
def error_inside_a_200(lab):
    """The trade of the code gets 200 and an error: the login fails with the provider's words."""
    site = lab.http(at(TOKEN, says(200, {"error": "bad_verification_code"})), Provider())
    fails_naming(lab.cli("login", "--url", site.url), "bad_verification_code")


@case
def registration_gets_303(lab):
    """A registration is answered with 303: its result is fetched with GET."""
    see_other = at("POST /register", says(303, b"", ("Location", "/clients/9")))
    logged_in(lab, Provider(), see_other, at("GET /clients/9", says(200, {"client_id": "nine"})))


@case
def token_endpoint_has_moved(lab):
    """The token endpoint redirects with 308 on its origin: the form follows, in refreshes too."""
    provider = Provider(metadata={"token_endpoint": "ORIGIN/v1/token"})
    move = at("POST /v1/token", says(308, b"", ("Location", "/token")))
    lasts(lab, logged_in(lab, provider, move).url, provider)


def gate(http):
    if http.route != "GET /authorize" and http.headers["CF-Access-Client-Secret"] != "gate-91k4x":
        http.reply(403, "Forbidden by the gateway")


@case
def gateway_guards_the_whole_origin(lab):
    """A gateway wants the user's header on the metadata and token paths too: the login lasts."""
    provider = Provider()
    url = lab.http(gate, provider, streamable()).url
    log_in(lab, url, *PASS)
    lasts(lab, url, provider, *PASS)


@case
def gateway_header_stays_home(lab):
    """The provider is on another origin than the gateway: it never gets the user's header."""
    log, provider = Log(), Provider()
    provider.resource = {"authorization_servers": [lab.http(log, provider).origin]}
    url = lab.http(gate, provider, streamable()).url
    log_in(lab, url, *PASS)
    lasts(lab, url, provider, *PASS)
    leaks = [it.route for it in log if "CF-Access-Client-Secret" in it.headers]
    require(not leaks, f"it went to {leaks}")
