"""Hiding a secret changes only text for people."""

from urllib.parse import quote, unquote

from harness import Provider, case, require, serving, text
from support.judging import fails_naming
from support.mocks import refusing
from support.oauth import logged_in, refreshes

KEY = "Zk4/u8Qw+Lp2Xv7Rn5Tc=="


@case
def query_key_echoed_decoded(lab):
    """An error page repeats a key of the query, percent-decoded: only the key is hidden."""
    site = lab.http(lambda http: http.reply(400, f"cannot serve {unquote(http.path)}"))
    run = lab.call("--url", f"{site.url}?token={quote(KEY, safe='')}")
    fails_naming(run, "cannot serve")
    require("Lp2Xv7Rn5Tc" not in run.err, str(run))


@case
def variable_echoed_on_stdout(lab):
    """A dying child prints its key and a date from its variables: only the key is hidden."""

    def die(pipes):
        pipes.stdout.write(f"{KEY} is not valid for API 2024-10-21\n".encode())
        return 2

    settings = ("-e", f"SHELF_TOKEN={KEY}", "-e", "SHELF_API=2024-10-21")
    run = lab.call(*settings, "--", lab.stdio(die).path)
    fails_naming(run, "not valid for API 2024-10-21")
    require(KEY not in run.err, str(run))


@case
def result_holds_a_headers_value(lab):
    """A result repeats the tenant that a header names: it is printed as it came."""
    url = serving(lab, {"tools/call": text("tenant north-7f3k2q has 3 shelves")})
    lab.call("-H", "X-Tenant: north-7f3k2q", "--url", url).works("tenant north-7f3k2q has")


@case
def rpc_error_repeats_a_bearer_token(lab):
    """An error repeats the token without its scheme: only the token is hidden."""
    url = serving(lab, {"tools/call": refusing(-32001, f"token {KEY} was revoked")})
    run = lab.call("-H", f"Authorization: Bearer {KEY}", "--url", url)
    fails_naming(run, "was revoked")
    require(KEY not in run.err, str(run))


@case
def password_in_an_argument_is_echoed(lab):
    """A dying child repeats the database URL that was its argument: only the password is hidden."""
    address = "postgresql://shelf:Tr0ub4dor-9x@db.invalid:5432/books"

    def die(pipes):
        pipes.stderr.write(f"could not connect to {address}: no such host\n".encode())
        return 1

    run = lab.call("--", lab.stdio(die).path, address)
    fails_naming(run, "could not connect", "no such host")
    require("Tr0ub4dor" not in run.err, str(run))


@case
def provider_repeats_the_refresh_token(lab):
    """Spring's refusal of a refresh repeats the token: only the token is hidden."""
    provider, spent = Provider(), []

    def refuse(http):
        if refreshes(http):
            spent.append(http.fields["refresh_token"])
            why = f"Invalid refresh token (expired): {spent[-1]}"
            http.reply(401, {"error": "invalid_token", "error_description": why})

    url = logged_in(lab, provider, refuse).url
    provider.valid.clear()
    run = lab.call("--verbose", "--url", url)
    fails_naming(run, "Invalid refresh token")
    require(spent[0] not in run.err, str(run))
