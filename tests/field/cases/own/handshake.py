"""The handshake's order, and the bytes that the client sends."""

import threading
import time

from harness import SESSION, behind, case, framed, require, streamable
from support.mocks import JSON, Log, at, failure, line, notice, says
from support.tables import rows

READY = "notifications/initialized"


@rows(
    acknowledged_in_words=("`initialized` gets 200 and `OK`: works.", says(200, "OK")),
    acknowledged_with_an_error=(
        "`initialized` gets 200 and an error under a null id: works.",
        says(200, failure(None, -32601, "Method not found")),
    ),
    acknowledged_with_an_open_stream=(
        "`initialized` gets a stream that never ends: works.",
        lambda http: (http.stream(), http.hold()),
    ),
)
def acknowledged(lab, act):
    behind(lab, at(READY, act)).works()


@case
def calls_wait_for_the_acknowledgement(lab):
    """The server needs a second for `initialized`, and refuses calls until then: works."""
    ready = threading.Event()
    early = at("tools/list", lambda http: None if ready.is_set() else http.reply(400, "too early"))
    behind(lab, at(READY, lambda _: (time.sleep(1), ready.set())), early).works()


@case
def notifications_before_every_response(lab):
    """Notifications arrive before the probe's and `initialize`'s responses too: works."""
    news = line(notice("tools/list_changed")) + line(notice("message", level="info", data="up"))
    framed(lab, lambda response: news + line(response)).works()


@case
def dullest_bytes(lab):
    """A strict server reads the requests: ids, order, types and headers are the plainest."""
    log = Log()
    lab.call("--url", lab.http(log, streamable(session=SESSION)).url).works()
    requests = [it for it in log if "id" in it.message]
    first = log.of("initialize")[0]
    require(requests[0].message["id"] == 1, "ids don't begin at 1")
    require("MCP-Protocol-Version" not in first.headers, "`initialize` has a version header")
    require("experimental" not in first.message["params"]["capabilities"], "`experimental` is sent")
    for it in requests:
        keys = [key for key in it.message if key in ("id", "params")]
        require(keys == ["id", "params"] and it.message["id"] in range(1, 9), f"sent {it.body}")
        require(it.headers["Content-Type"] == JSON, f"the type is {it.headers['Content-Type']}")
    for it in log:
        require(it.headers["User-Agent"], f"{it.route} has no User-Agent")
        require(it.headers["Accept-Encoding"] == "identity", f"{it.route} accepts encodings")
