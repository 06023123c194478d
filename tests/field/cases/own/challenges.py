"""Challenges and metadata, as gateways and hand-made servers spell them."""

from urllib.parse import parse_qs, urlsplit

from harness import Provider, case, require, streamable
from support.judging import fails_naming
from support.mocks import Log, at, closed_origin, says
from support.oauth import METADATA, lasts, log_in, log_in_as_told, logged_in
from support.tables import rows


def refusal(provider, status, *headers):
    """A route that refuses a request with no good token so. `ORIGIN` stands for the site's."""

    def route(http):
        if http.route.endswith(" /mcp") and not provider.accepts(http):
            filled = [(name, it.replace("ORIGIN", http.server.origin)) for name, it in headers]
            http.reply(status, {"message": "Not allowed"}, filled)

    return route


@rows(
    bearer_among_other_schemes=(
        "Negotiate and Basic are offered before Bearer, whose description has commas: works.",
        [
            ("WWW-Authenticate", "Negotiate"),
            (
                "WWW-Authenticate",
                (
                    'Basic realm="shelf", Bearer error_description="no \\"token\\", scope=none",'
                    'resource_metadata="ORIGIN/shelf/about"'
                ),
            ),
        ],
        None,
    ),
    metadata_url_is_a_bare_path=(
        "The challenge's `resource_metadata` is a path with no origin: works, or that is named.",
        [("WWW-Authenticate", 'Bearer resource_metadata="/shelf/about"')],
        r"/shelf/about|relative",
    ),
    challenge_is_renamed_by_aws=(
        "API Gateway renames the challenge's header: works, or it or `--resource-metadata` is named.",
        [("x-amzn-Remapped-WWW-Authenticate", 'Bearer resource_metadata="ORIGIN/shelf/about"')],
        r"remapped|--resource-metadata",
    ),
)
def only_the_challenge_knows(lab, headers, cause):
    provider = Provider()
    issuer = lab.http(provider).origin
    site = lab.http(refusal(provider, 401, *headers), streamable())
    about = {"resource": site.url, "authorization_servers": [issuer]}
    site.routes.append(at("GET /shelf/about", says(200, about)))
    run = lab.cli("login", "--url", site.url)
    require(run.shows("Logged in") or (cause and run.names(cause)), str(run))


@case
def challenge_names_an_inner_port(lab):
    """Behind a proxy, the challenge names a port that is closed: the well-known URL is tried."""
    provider, place = Provider(), f"{closed_origin(lab)}/.well-known/oauth-protected-resource"
    challenge = ("WWW-Authenticate", f'Bearer resource_metadata="{place}"')
    lasts(lab, logged_in(lab, provider, refusal(provider, 401, challenge)).url, provider)


@case
def expired_token_gets_403(lab):
    """An expired token gets 403 and `invalid_token`: it is refreshed, or a login is advised."""
    provider = Provider()
    site = logged_in(lab, provider)
    challenge = ("WWW-Authenticate", 'Bearer error="invalid_token", error_description="expired"')
    site.routes.insert(0, refusal(provider, 403, challenge))
    provider.valid.clear()
    lab.call("--url", site.url).works_or_names("mcp-sansio login")


@case
def fresh_token_has_the_wrong_audience(lab):
    """The server refuses every token, and only its challenge says why: the reason is quoted."""
    why = 'Bearer error="invalid_token", error_description="The audience shelf-api is invalid"'
    refuse = says(401, b"", ("WWW-Authenticate", why))
    site = lab.http(lambda it: it.method and "Authorization" in it.headers and refuse(it))
    site.routes += [Provider(), streamable()]
    run = lab.cli("login", "--url", site.url)
    fails_naming(run if run.code else lab.call("--url", site.url), "audience shelf-api")


@case
def resource_names_an_inner_port(lab):
    """Behind a proxy, the metadata's `resource` has the inner port: works with `--resource`."""
    inner = f"{closed_origin(lab)}/mcp"
    provider = Provider({"resource": inner})
    url = lab.http(provider, streamable()).url
    log_in_as_told(lab, url, [], [("--resource", inner), ("--no-resource",)])
    lasts(lab, url, provider)


@case
def lists_of_one_are_strings(lab):
    """The issuers, scopes and PKCE methods are each a string in place of a list: works."""
    provider = Provider(
        {"authorization_servers": "ORIGIN", "scopes_supported": "shelf:read"},
        {"code_challenge_methods_supported": "S256"},
    )
    logged_in(lab, provider)
    require(provider.logins[0].get("scope") == "shelf:read", f"it sent {provider.logins[0]}")


@case
def first_issuer_is_down(lab):
    """The first of two issuers can't be reached: the second is used, or the first is named."""
    first = closed_origin(lab)
    site = lab.http(Provider({"authorization_servers": [first, "ORIGIN"]}), streamable())
    run = lab.cli("login", "--url", site.url)
    require(run.shows("Logged in") or run.names(first.removeprefix("http://")), str(run))


@case
def endpoints_have_a_query(lab):
    """Azure B2C's endpoints name a policy in their query: it is kept, in refreshes too."""
    log = Log()
    paths = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
    provider = Provider(metadata={key: f"ORIGIN/{it}?p=b2c_1_in" for key, it in paths.items()})
    lasts(lab, logged_in(lab, provider, log).url, provider)
    for heard in log.of("GET /authorize") + log.of("POST /token"):
        require(parse_qs(urlsplit(heard.path).query).get("p") == ["b2c_1_in"], heard.path)


@case
def catch_all_route_answers_in_json(lab):
    """The first metadata URL gets 200 and a health report in JSON: the next is tried."""
    provider = Provider()
    site = lab.http(at(METADATA, says(200, {"status": "ok"})), provider, streamable())
    describe = says(200, provider.describe(site.origin))
    site.routes.append(at("GET /.well-known/openid-configuration", describe))
    log_in(lab, site.url)
