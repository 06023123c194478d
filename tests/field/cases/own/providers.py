"""Each provider with all its departures at once. Later calls and refreshes need no flags."""

from harness import Provider, case, require, streamable, when
from support.judging import advises
from support.mocks import at, says
from support.oauth import (
    BASIC,
    CLIENT,
    METADATA,
    TOKEN,
    as_advised,
    lasts,
    log_in,
    log_in_as_told,
    needs_scopes,
    refreshes,
    token_reply,
)
from support.tables import rows

NO_PKCE = {"code_challenge_methods_supported": None}
NO_REGISTRATION = {"registration_endpoint": None}


def gets_in(lab, provider, routes, flags=(), remedies=()):
    site = lab.http(*routes, provider, streamable())
    remedies = [[word.replace("ORIGIN", site.origin) for word in it] for it in remedies]
    log_in_as_told(lab, site.url, flags, remedies)
    lasts(lab, site.url, provider)
    return site


def offline_only_with(provider, name, value):
    def change(login, tokens):
        return tokens if login.get(name) == value else tokens | {"refresh_token": None}

    return token_reply(provider, change)


def openid_only(provider, prefix):
    """Routes that give the metadata only where OpenID Connect puts it."""
    place = f"GET {prefix}/.well-known/openid-configuration"
    describe = at(place, lambda http: http.reply(200, provider.describe(http.server.origin)))
    return [describe, at(METADATA, says(404))]


@case
def google(lab):
    """A slash too many, and refreshes only with `access_type`: works with alias and parameter."""
    provider = Provider({"authorization_servers": ["ORIGIN/"]}, NO_REGISTRATION)
    routes = [offline_only_with(provider, "access_type", "offline")]
    flags = [*CLIENT, "--param", "access_type=offline"]
    gets_in(lab, provider, routes, flags, [("--issuer-alias", "ORIGIN")])


@case
def atlassian(lab):
    """The metadata names an issuer on another host: refused, until that alias is given."""
    provider = Provider(metadata={"issuer": "https://cf.shelves.test"})
    url = lab.http(provider, streamable()).url
    advises(lab.cli("login", "--url", url), "--issuer-alias")
    run = lab.cli("login", "--url", url, "--issuer-alias", "https://other.test")
    require(run.code != 0 and not provider.logins, f"any alias will do; {run}")
    log_in(lab, url, "--issuer-alias", "https://cf.shelves.test")
    lasts(lab, url, provider)


@case
def entra_id(lab):
    """No PKCE listed, no `resource`, no forced consent, `scope` in refreshes: works as told."""

    def objection(query):
        if "resource" in query:
            return "invalid_target"
        return "consent_required" if query.get("prompt") == "consent" else None

    issuer = "ORIGIN/tenant/v2.0"
    provider = Provider(
        {"authorization_servers": [issuer], "scopes_supported": ["api://shelf/use"]},
        {"issuer": issuer, "scopes_supported": ["openid", "offline_access"]}
        | NO_PKCE
        | NO_REGISTRATION,
        objection=objection,
    )
    routes = [
        *openid_only(provider, "/tenant/v2.0"),
        when(
            lambda it: it.route == TOKEN and "resource" in it.fields,
            400,
            {"error": "invalid_target"},
        ),
        when(
            lambda it: refreshes(it) and "api://shelf/use" not in it.fields.get("scope", ""),
            400,
            {"error": "invalid_request", "error_description": "AADSTS90009: no scope"},
        ),
    ]
    remedies = [("--assume-pkce",), ("--no-resource",), ("--param", "prompt=")]
    gets_in(lab, provider, routes, ["--client-id", "shelf-app"], remedies)


@case
def cognito(lab):
    """OpenID metadata under a pool's path, with no PKCE listed: works with `--assume-pkce`."""
    issuer = "ORIGIN/eu-west-1_Pool"
    metadata = {"issuer": issuer} | NO_PKCE | NO_REGISTRATION
    provider = Provider({"authorization_servers": [issuer]}, metadata)
    gets_in(lab, provider, openid_only(provider, "/eu-west-1_Pool"), CLIENT, [("--assume-pkce",)])


@case
def assumed_pkce_is_not_plain(lab):
    """The metadata lists only `plain`: by default no login is begun."""
    provider = Provider(metadata={"code_challenge_methods_supported": ["plain"]})
    run = lab.cli("login", "--url", lab.http(provider, streamable()).url)
    require(run.names("PKCE|S256") and not provider.logins, str(run))


@case
def slack(lab):
    """Scopes with commas, and errors in a 200: a step-up keeps the scopes, a dead grant is seen."""
    provider = Provider({"scopes_supported": ["chat:write", "search:read"]}, NO_REGISTRATION)

    def as_slack(login, tokens):
        scopes = login.get("scope", "").replace(",", " ").split()
        provider.valid[tokens["access_token"]] = scopes
        return tokens | {"ok": True, "token_type": "user", "scope": ",".join(scopes)}

    site = gets_in(lab, provider, [token_reply(provider, as_slack)], CLIENT)
    site.routes.insert(0, needs_scopes(provider, "chat:write", "search:read", "files:read"))
    as_advised(lab, lab.call("--url", site.url), "--url", site.url).works("Logged in")
    lab.call("--url", site.url).works()
    site.routes.insert(0, when(refreshes, 200, {"ok": False, "error": "invalid_refresh_token"}))
    provider.valid.clear()
    advises(lab.call("--url", site.url), "mcp-sansio login")


@case
def auth0(lab):
    """Without `audience` the token is no good to the server: works with the advised `--param`."""
    provider = Provider({"authorization_servers": ["ORIGIN/"]}, {"issuer": "ORIGIN/"})

    def change(login, tokens):
        is_for_us = login.get("audience") == "https://shelves.test/api"
        return tokens if is_for_us else tokens | {"access_token": "opaque-for-userinfo"}

    remedy = ("--param", "audience=https://shelves.test/api")
    gets_in(lab, provider, [token_reply(provider, change)], remedies=[remedy])


@case
def keycloak(lab):
    """A realm's policy refuses `scope` in a registration: works, and the login has the scope."""
    issuer = "ORIGIN/realms/shop"
    resource = {"authorization_servers": [issuer], "scopes_supported": ["mcp:tools"]}
    provider = Provider(resource, {"issuer": issuer})
    policy = when(
        lambda http: http.route == "POST /register" and "scope" in http.message,
        403,
        {"error": "insufficient_scope", "error_description": "Policy 'Allowed Client Scopes'"},
    )
    routes = [policy, needs_scopes(provider, "mcp:tools"), *openid_only(provider, "/realms/shop")]
    gets_in(lab, provider, routes)


@case
def python_sdk(lab):
    """A registration gets a secret, to be sent with `client_id` in the form: works as told."""
    ways = {"token_endpoint_auth_methods_supported": ["client_secret_post", "client_secret_basic"]}
    identity = {"client_id": "shelf-app", "client_secret": "shelf-secret"}

    def check(http):
        proven = http.headers["Authorization"] == BASIC or "client_secret" in http.fields
        if not proven or http.fields.get("client_id") != "shelf-app":
            http.reply(401, {"error": "unauthorized_client", "error_description": "No client_id"})

    routes = [
        at("POST /register", lambda it: it.reply(201, it.message | identity)),
        at(TOKEN, check),
    ]
    gets_in(lab, Provider(metadata=ways), routes, remedies=[("--client-auth", "post")])


@rows(
    oidc_provider=(
        "An OpenID login gets a refresh token only with `prompt=consent`: works with no flags.",
        ["openid", "shelves"],
        [],
    ),
    oidc_provider_without_openid=(
        "A plain OAuth login needs `prompt=consent` too: works with that parameter.",
        ["shelves"],
        ["--param", "prompt=consent"],
    ),
)
def wants_consent(lab, scopes, flags):
    listed = {"scopes_supported": ["openid", "offline_access"]}
    provider = Provider({"scopes_supported": scopes}, listed)
    gets_in(lab, provider, [offline_only_with(provider, "prompt", "consent")], flags)


@case
def secret_only_by_basic(lab):
    """Only `post` is listed, but only Basic works: `--client-auth basic` lasts."""
    provider = Provider(metadata={"token_endpoint_auth_methods_supported": ["client_secret_post"]})
    refusal = {"error": "invalid_client"}
    check = when(
        lambda it: it.route == TOKEN and it.headers["Authorization"] != BASIC, 401, refusal
    )
    gets_in(lab, provider, [check], CLIENT, [("--client-auth", "basic")])


@case
def resource_by_another_name(lab):
    """The provider knows the server as `api://Shelf`: `--resource` is sent as typed, and lasts."""
    check = when(
        lambda http: http.route == TOKEN and http.fields.get("resource") != "api://Shelf",
        400,
        {"error": "invalid_target"},
    )
    gets_in(lab, Provider(), [check], ["--resource", "api://Shelf"])
