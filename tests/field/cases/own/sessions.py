"""Dead sessions, and refusals that only look like them."""

from harness import case, old_sse, require
from support.judging import fails_naming
from support.mocks import Log, at, failure, numbered_sessions, says, stall
from support.tables import rows


@case
def expired_session_is_replaced(lab):
    """A call gets 404 for its session: there is one new handshake, and one replay."""
    log, expire = Log(), says(404, failure(None, -32001, "Session not found"))
    site = lab.http(log, at("tools/call", expire, times=1), numbered_sessions())
    lab.call("--url", site.url).works()
    counts = [len(log.of(method)) for method in ("initialize", "tools/call")]
    require(counts == [2, 2], f"handshakes and calls: {counts}")


@rows(
    passed_on_401=(
        "A tool passes on a 401 under the call's id: it is quoted, and not replayed.",
        lambda http: http.reply(401, failure(http.message["id"], -32000, "the CRM said no")),
        "CRM said no",
        1,
    ),
    dead_session_as_400=(
        "A call gets 400 for its session: it is quoted, and not replayed.",
        says(400, failure(None, -32000, "No valid session ID provided")),
        "No valid session",
        1,
    ),
    dead_session_as_200=(
        "A call gets 200 and an error under a null id: it is quoted, and not replayed.",
        says(200, failure(None, -32000, "Server not initialized")),
        "not initialized",
        1,
    ),
    every_session_expires=(
        "A call gets 404 in the new session too: it is replayed only once.",
        says(404, "unknown session"),
        "404",
        2,
    ),
)
def refused(lab, act, cause, sendings):
    log = Log()
    run = lab.call("--url", lab.http(log, at("tools/call", act), numbered_sessions()).url)
    fails_naming(run, cause)
    require(len(log.of("tools/call")) == sendings, f"sent {len(log.of('tools/call'))} times")


@rows(
    delete_gets_500=("The closing DELETE gets 500: the call is a success.", says(500, "oops")),
    delete_stalls=("The closing DELETE gets no reply: the command still ends soon.", stall),
)
def closing(lab, act):
    run = lab.call("--url", lab.http(at("DELETE /mcp", act), numbered_sessions()).url)
    require(run.shows() and run.seconds < 8, str(run))


@case
def old_sse_post_is_refused(lab):
    """An HTTP+SSE server refuses the call's POST while its stream stays open: that is named."""
    site = lab.http(at("tools/call", says(400, "Could not parse message")), old_sse())
    fails_naming(lab.call("--url", site.url), "Could not parse")
