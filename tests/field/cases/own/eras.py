"""Finding out which revision and transport a server speaks."""

import threading
import time

from harness import (
    MODERN,
    Refusal,
    Server,
    behind,
    case,
    hello,
    modern,
    old_sse,
    over_stdio,
    require,
    serving,
    streamable,
)
from support.judging import fails_naming, omits
from support.mocks import Log, at, failure, hang_up, line, says, session_of, stall
from support.tables import rows

PROBE = "server/discover"


@rows(
    probe_gets_a_crash_page=("The probe gets a 500 page: works.", says(500, "KeyError: discover")),
    probe_gets_server_error_id=(
        "The probe gets 400 under the id `server-error`: works.",
        says(400, failure("server-error", -32600, "Missing session ID")),
    ),
    probe_gets_no_json_rpc=("The probe gets 200 and a health report: works.", says(200, {"up": 1})),
    probe_is_dropped=("The probe's connection is closed: works.", hang_up),
    probe_is_never_answered=("The probe's POST stays open: works.", stall),
)
def legacy_over_http(lab, act):
    behind(lab, at(PROBE, act)).works()


@case
def session_id_on_the_probes_error(lab):
    """The probe's refusal carries a session id: it is never sent back."""
    log, refusal = Log(), says(400, failure(None, -32000, "No session"), ("Mcp-Session-Id", "void"))
    behind(lab, log, at(PROBE, refusal)).works()
    require("void" not in map(session_of, log), "the id was sent back")


@case
def probe_kills_the_child(lab):
    """The child exits on a method that it doesn't know: it is launched once more, and works."""

    def brittle(pipes):
        for message in pipes.messages():
            if message.get("method") == PROBE:
                return 1
            if response := Server().answer(message):
                pipes.send(response)

    program = lab.stdio(brittle)
    lab.call("--", program.path).works()
    require(len(program.launches) == 2, f"{len(program.launches)} launches")


@case
def modern_child_starts_slowly(lab):
    """A 2026 server reads nothing for 4 s, while its launcher logs downloads: works."""

    def slow(pipes):
        for package in ("anyio", "httpx", "pydantic", "shelf-mcp"):
            pipes.stderr.write(f"Downloading {package}\n".encode())
            time.sleep(1)
        pipes.serve(modern())

    over_stdio(lab, slow).works()


@case
def modern_refusal_names_the_revision(lab):
    """The probe is lost, and `initialize` gets -32022 with the 2026 revision: works."""
    refused = threading.Event()
    lose = at(PROBE, lambda http: None if refused.is_set() else http.reply(404, "no route"))
    site = lab.http(at("initialize", lambda _: refused.set()), lose, streamable(modern()))
    lab.call("--url", site.url).works()


@case
def revisions_only_in_the_message(lab):
    """A refusal lists the server's revisions only in its words: one of them is used."""

    def initialize(params):
        if params["protocolVersion"] != "2025-03-26":
            raise Refusal(-32602, "Unsupported protocol version (supported versions: 2025-03-26)")
        return hello("2025-03-26")

    lab.call("--url", serving(lab, {"initialize": initialize})).works()


@case
def modern_omits_defaults(lab):
    """A 2026 server leaves out `resultType`, `ttlMs` and `cacheScope`: works."""
    server = modern()
    server.methods |= {name: Server().methods[name] for name in ("tools/list", "tools/call")}
    server.methods[PROBE] = {"supportedVersions": [MODERN], "capabilities": {"tools": {}}}
    lab.call("--url", lab.http(streamable(server)).url).works()


@case
def modern_probe_meets_an_outage(lab):
    """A 2026 server's first probe gets 503: works, or names the 503 and not a revision."""
    site = lab.http(at(PROBE, says(503, "warming up"), times=1), streamable(modern()))
    lab.call("--url", site.url).works_or_names("503")


@case
def pinned_revision_sends_no_probe(lab):
    """The user pins 2025-11-25: the first request is `initialize`."""
    log = Log()
    lab.call("--protocol", "2025-11-25", "--url", lab.http(log, streamable()).url).works()
    require(log[0].method == "initialize", f"it began with {log[0].method}")


@case
def failed_fallback_keeps_the_first_error(lab):
    """Every POST gets a telling 400, and the HTTP+SSE fallback a 405: the 400 is the error."""
    run = behind(lab, at("POST /mcp", says(400, "the X-Tenant header is required")))
    fails_naming(run, "X-Tenant")
    omits(run, PROBE)


@case
def endpoint_is_relative(lab):
    """An HTTP+SSE `endpoint` is a relative path with a query: it is resolved as a URL."""
    lab.call("--url", lab.http(old_sse("./messages?sessionId=a%2Fb")).url).works()


@case
def endpoint_on_another_origin(lab):
    """An HTTP+SSE `endpoint` names another origin: nothing is sent there, and that is named."""
    log = Log()
    other = lab.http(log)
    run = lab.call("--url", lab.http(old_sse(f"{other.origin}/messages")).url)
    require(not log, "a message went to the other origin")
    fails_naming(run, f"origin|{other.server_port}")


@case
def endpoint_never_comes(lab):
    """An HTTP+SSE stream brings no `endpoint`: the error says that it was waited for."""

    def quiet(http):
        http.stream()
        http.wfile.write(b"data: " + line("hello") + b"\n")
        http.hold()

    url = lab.http(at("GET /mcp", quiet)).url
    fails_naming(lab.call("--timeout", 2, "--transport", "sse", "--url", url), "endpoint")
