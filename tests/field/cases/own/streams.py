"""Responses that take another way, and streams that are not what they seem."""

import queue
import time

from harness import SESSION, Server, behind, case, hello, old_sse, require, streamable, when
from support.judging import fails_naming
from support.mocks import Log, at, healthy, notice, says
from support.tables import rows


@case
def response_comes_on_the_get_stream(lab):
    """A call gets 202, and its response waits on the GET stream: works, or the 202 is named."""
    outbox = queue.Queue()

    def route(http):
        if http.route == "GET /mcp":
            http.stream()
            http.relay(outbox)
        elif http.method == "tools/call":
            outbox.put(healthy(http))
            http.reply(202)

    lab.call("--url", lab.http(route, streamable(session=SESSION)).url).works_or_names("202")


@case
def answer_to_a_ping_is_refused(lab):
    """A gateway pings on the call's stream, and gives 400 to the answer: the call works."""

    def call(http):
        http.stream()
        http.event({"jsonrpc": "2.0", "id": 1, "method": "ping"})
        time.sleep(2)
        http.event(healthy(http))

    refuse = when(lambda http: "result" in http.message, 400, "Invalid or malformed MCP request")
    behind(lab, refuse, at("tools/call", call)).works()


@case
def event_ids_but_no_resumption(lab):
    """A call's stream is cut after an event id, and the GET gets 405: the cut is soon named."""

    def call(http):
        http.stream()
        http.event(notice("message", level="info", data="working"), id="e1")

    log = Log()
    site = lab.http(log, at("tools/call", call), streamable(session=SESSION))
    fails_naming(lab.call("--url", site.url), r"stream|connection|resum")
    require(len(log.of("tools/call")) == 1, f"sent {len(log.of('tools/call'))} times")


@case
def old_sse_streams_to_a_post_too(lab):
    """An HTTP+SSE server opens its stream for a POST too: works, or `--transport` is named."""

    def open_stream(http):
        http.stream()
        http.event("/messages", event="endpoint")
        http.hold()

    site = lab.http(at("POST /mcp", open_stream), old_sse())
    lab.call("--url", site.url).works_or_names("--transport")


@rows(
    endpoint_lacks_the_proxys_prefix=(
        "An HTTP+SSE `endpoint` lacks a proxy's prefix, and gets 404: that address is named.",
        "/inner/messages?session_id=7",
        r"(?s)(?=.*404).*(/inner/messages|endpoint)",
    ),
    endpoint_is_quoted_as_json=(
        "An HTTP+SSE `endpoint` is a JSON string, quotes and all: works, or it is shown.",
        '"/messages"',
        r'(%22|")/messages',
    ),
)
def endpoints(lab, endpoint, cause):
    lab.call("--url", lab.http(old_sse(endpoint)).url).works_or_names(cause)


@case
def old_sse_responds_in_the_post(lab):
    """An HTTP+SSE server puts each response in the POST's reply, and not on its stream: works."""
    server = Server({"initialize": hello("2024-11-05")})

    def respond(http):
        if response := server.answer(http.message):
            http.reply(200, response)

    lab.call("--url", lab.http(at("POST /messages", respond), old_sse()).url).works()


@case
def second_node_lacks_the_session(lab):
    """A balancer sends all that follows `initialize` to another node: the session is blamed."""
    lost = says(404, {"error": "Session not found"})
    site = lab.http(lambda it: "Mcp-Session-Id" in it.headers and lost(it))
    site.routes.append(streamable(session=SESSION))
    fails_naming(lab.call("--url", site.url), "Session not found")
