"""Redirects, cookies and headers, as gateways and load balancers send them."""

from harness import SESSION, behind, case, encode, needs, require, streamable
from support.judging import fails_naming
from support.mocks import JSON, Log, at, healthy, says
from support.tables import rows

PAST = "Expires=Thu, 01 Jan 1970 00:00:00 GMT"


@rows(
    cookie_is_returned=(
        "A load balancer sets two cookies: both come back.",
        ["node=7; Path=/; HttpOnly", "zone=b; Path=/mcp"],
        [],
        {"node=7", "zone=b"},
    ),
    cookie_of_another_path=(
        "Cookies are set for `/admin` and `/mc`: neither is sent to `/mcp`.",
        ["node=7; Path=/", "staff=1; Path=/admin", "near=1; Path=/mc"],
        [],
        {"node=7"},
    ),
    cookie_deleted_by_age=(
        "Cookies are deleted with a `Max-Age` of 0 and of -1: they are not sent again.",
        ["node=7", "zone=b", "tier=c"],
        ["zone=gone; Max-Age=0", "tier=gone; max-age=-1"],
        {"node=7"},
    ),
    cookie_deleted_by_date=(
        "Two cookies get a past `Expires`, and one a `Max-Age` too: only that one stays.",
        ["node=7", "zone=b"],
        [f"zone=deleted; {PAST}", f"node=8; Max-Age=600; {PAST}"],
        {"node=8"},
    ),
    cookie_deleted_on_another_path=(
        "A cookie of the same name is deleted for another path: this path's stays.",
        ["node=7; Path=/"],
        ["node=; Path=/admin; Max-Age=0"],
        {"node=7"},
    ),
)
def cookies(lab, first, later, expected):
    def setting(values):
        return lambda http: http.reply(200, healthy(http), [("Set-Cookie", it) for it in values])

    log = Log()
    behind(lab, log, at("initialize", setting(first)), at("tools/list", setting(later))).works()
    sent = set(log.of("tools/call")[0].headers.get("Cookie", "").split("; "))
    require(sent == expected, f"the call had {sorted(sent)}")


@case
def folded_header(lab):
    """A reply's `Content-Type` is folded over two lines (RFC 9112, 5.2): works."""

    def fold(http):
        http.reply(200, encode(healthy(http)), [("Content-Type", f"{JSON};\r\n\tcharset=utf-8")])

    behind(lab, at("tools/call", fold)).works()


@case
def url_is_sent_as_typed(lab):
    """The URL has a double slash, escapes and a trailing slash: it is not normalised."""
    target = "/v1//a%2fb/%7Emcp/?b=2&a=%2f"

    def rewrite(http):
        is_exact = http.requestline.split()[1] == target
        http.path = "/mcp" if is_exact else "/elsewhere"

    lab.call("--url", lab.http(rewrite, streamable()).origin + target).works()


@rows(
    moved_with_308=("The server has moved on its origin, by 308: the key follows.", 308),
    moved_with_301=("The server has moved on its origin, by 301: POST and key follow.", 301),
)
def moved(lab, status):
    move = at("POST /old", says(status, b"", ("Location", "/mcp")))
    site = lab.http(move, needs("X-Key", "k3y-51x"), streamable(session=SESSION))
    lab.call("-H", "X-Key: k3y-51x", "--url", f"{site.origin}/old").works()


@case
def call_gets_302(lab):
    """Only the call is redirected, by 302: it may have run, so it is not sent again."""
    log = Log()
    run = behind(lab, log, at("tools/call", says(302, b"", ("Location", "/mcp?again"))))
    fails_naming(run, "302|redirect")
    require(len(log.of("tools/call")) == 1, "the call was sent again")


@case
def redirect_loop(lab):
    """Every request is redirected to itself: the redirects are named."""
    fails_naming(behind(lab, says(307, b"", ("Location", "/mcp"))), "redirect")


@case
def redirect_to_another_origin(lab):
    """The server redirects to another origin: the key stays home, and the origin is named."""
    log = Log()
    other = lab.http(log, streamable())
    site = lab.http(says(307, b"", ("Location", other.url)))
    run = lab.call("-H", "X-Key: k3y-51x", "--url", site.url)
    require(not any("X-Key" in it.headers for it in log), "the key went to the other origin")
    run.works_or_names(str(other.server_port))
