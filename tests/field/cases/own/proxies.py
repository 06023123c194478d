"""What proxies, CDNs and hosting platforms put in a server's place."""

import time
from email.utils import formatdate

from harness import Server, behind, case, encode, require, streamable, when
from support.judging import fails_naming
from support.mocks import Log, at, healthy, says
from support.tables import rows

HTML = ("Content-Type", "text/html; charset=utf-8")
STYLE = "<style>" + ".box{margin:0;padding:4px;color:#313131}" * 100 + "</style>"


def throttle(http):
    http.reply(429, "Slow down", [("Retry-After", formatdate(time.time() + 600, usegmt=True))])


def cut_off(http):
    http._head(200, [("Content-Type", "application/json"), ("Transfer-Encoding", "chunked")])
    http.wfile.write(b"28\r\n%s\r\n" % encode(healthy(http))[:40])
    http.close_connection = True


@rows(
    reason_lies_deep_in_a_page=(
        "A platform's 503 page gives its reason after 4 kB of styles: the reason is quoted.",
        says(503, f"<html><head>{STYLE}</head><h1>Service suspended</h1></html>".encode(), HTML),
        "Service suspended",
    ),
    function_crashed_with_200=(
        "A Lambda's crash comes as 200 and a JSON report: its words are quoted.",
        says(200, {"errorType": "Sandbox.Timedout", "errorMessage": "Task timed out after 3 s"}),
        "Task timed out after",
    ),
    wait_is_given_as_a_date=(
        "A call gets 429, and `Retry-After` as a date: the wait is named.",
        throttle,
        r"\b(59\d|60[01])(\.\d+)? ?s|\b(9|10) ?m|GMT",
    ),
    chunked_reply_is_cut=(
        "A proxy closes the connection in the middle of the call's chunked reply: that is named.",
        cut_off,
        r"closed|cut|broke|ended|incomplete|truncat",
    ),
)
def in_place_of_the_result(lab, act, cause):
    log = Log()
    fails_naming(behind(lab, log, at("tools/call", act)), cause)
    require(len(log.of("tools/call")) == 1, f"sent {len(log.of('tools/call'))} times")


@case
def redirect_to_a_sign_in_form(lab):
    """A proxy redirects to its sign-in form, which takes no POST: the error names that page."""
    run = behind(
        lab,
        at("POST /mcp", says(302, b"", ("Location", "/users/sign_in"))),
        at("GET /mcp", says(302, b"", ("Location", "/users/sign_in"))),
        at("GET /users/sign_in", says(200, b"<html><form></form></html>", HTML)),
        at("POST /users/sign_in", says(405, "Method Not Allowed")),
    )
    fails_naming(run, "sign_in")


@case
def https_to_a_plain_port(lab):
    """The URL says `https`, and the port speaks plain HTTP: the error says so."""
    site = lab.http(streamable())

    def refuse(connection, _):
        connection.recv(65_536)
        connection.sendall(b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\n\r\n")

    site.finish_request = refuse
    run = lab.call("--url", site.url.replace("http:", "https:"))
    fails_naming(run, r"plain|http://|`http`|(not|n't) (speak|use|talk)|not TLS")


@case
def firewall_refuses_unknown_methods(lab):
    """A gateway gives 403 to every method that it doesn't know, the probe's included: works."""
    known = {"", "notifications/initialized", *Server().methods}
    behind(lab, when(lambda http: http.method not in known, 403, "RBAC: access denied")).works()


@case
def session_header_comes_twice(lab):
    """A proxy repeats `Mcp-Session-Id` in the reply: it is sent back once."""

    def is_wrong(http):
        sent = http.headers.get_all("Mcp-Session-Id")
        return http.method.startswith("tools/") and sent != ["visit-1"]

    twice = streamable(session=[("Mcp-Session-Id", "visit-1"), ("mcp-session-id", "visit-1")])
    lab.call("--url", lab.http(when(is_wrong, 400, "No valid session"), twice).url).works()
