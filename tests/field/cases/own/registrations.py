"""Registering a client, and proving to be it."""

import base64

from harness import Provider, case, require, streamable, when
from support.judging import fails_naming
from support.mocks import at, says
from support.oauth import TOKEN, lasts, log_in_as_told, logged_in
from support.tables import rows

REGISTER = "POST /register"
BOTH_WAYS = {"token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"]}


def registers(**members):
    """A route that registers a client, with these members in its reply."""
    return at(REGISTER, lambda http: http.reply(201, http.message | {"client_id": "c1"} | members))


@rows(
    only_approved_clients_may_register=(
        "Figma's registration gives a bare 403: the step, the status and `--client-id` are named.",
        says(403, "Forbidden"),
        ("regist", "403", "--client-id"),
    ),
    registration_is_throttled=(
        "Registration gets 429 and an hour's `Retry-After`: the step and the wait are named.",
        says(429, {"error": "too_many_requests"}, ("Retry-After", "3600")),
        ("regist", r"3,?600|\b1 ?h|an hour|60 ?min"),
    ),
)
def refused(lab, act, facts):
    site = lab.http(at(REGISTER, act), Provider(), streamable())
    fails_naming(lab.cli("login", "--url", site.url), *facts)


@case
def redirect_must_say_localhost(lab):
    """Registration takes `localhost` but no address: works, or `--redirect-uri` is named."""
    refusal = {"error": "invalid_redirect_uri", "error_description": "Use https or localhost"}
    strict = when(lambda it: it.route == REGISTER and b"127.0.0.1" in it.body, 400, refusal)
    run = lab.cli("login", "--url", lab.http(strict, Provider(), streamable()).url)
    require(run.shows("Logged in") or run.names("--redirect-uri"), str(run))


@case
def public_client_gets_empty_members(lab):
    """A Go provider registers with an empty secret and zero values, and takes no secret: works."""
    provider = Provider()
    zeroes = registers(client_secret="", client_secret_expires_at=0, scope="", contacts=None)
    no_secret = when(
        lambda it: it.route == TOKEN and ("Authorization" in it.headers or b"secret" in it.body),
        401,
        {"error": "invalid_client"},
    )
    lasts(lab, logged_in(lab, provider, zeroes, no_secret).url, provider)


@case
def public_client_needs_its_secret(lab):
    """A client is registered as `none`, but gets a secret and must post it: works as told."""
    provider = Provider()
    wants_secret = when(
        lambda it: it.route == TOKEN and it.fields.get("client_secret") != "given-4k2p",
        400,
        {"error": "invalid_request", "error_description": "Client secret is required"},
    )
    given = registers(client_secret="given-4k2p", token_endpoint_auth_method="none")
    url = lab.http(given, wants_secret, provider, streamable()).url
    log_in_as_told(lab, url, [], [("--client-auth", "post")])
    lasts(lab, url, provider)


@case
def basic_credentials_are_not_decoded(lab):
    """A provider doesn't percent-decode Basic, and the secret has `+` and `=`: works as told."""
    provider, secret = Provider(metadata=BOTH_WAYS), "q7+Lm/2x9w=="
    raw = f"Basic {base64.b64encode(f'app:{secret}'.encode()).decode()}"

    def check(http):
        proofs = (http.headers["Authorization"], http.fields.get("client_secret"))
        if raw not in proofs and secret not in proofs:
            http.reply(401, {"error": "invalid_client"})

    url = lab.http(at(TOKEN, check), provider, streamable()).url
    client = ["--client-id", "app", "--client-secret", secret]
    log_in_as_told(lab, url, client, [("--client-auth", "post")])
    lasts(lab, url, provider)
