"""The optional GET stream serves those who need it, and starves nobody."""

import queue
import select
import threading
import time

from harness import SESSION, Server, case, hello, require, streamable
from support.mocks import Log, at, form, healthy, notice, says, stall
from support.tables import rows

OFFER = hello(capabilities={"tools": {"listChanged": True}, "resources": {"subscribe": True}})


def site_of(lab, *routes):
    server = Server({"initialize": OFFER, "resources/subscribe": {}, "resources/unsubscribe": {}})
    return lab.http(*routes, streamable(server, SESSION))


def with_one_worker(site):
    """Makes the site handle one request at a time. Gives its URL."""
    worker, routes = threading.Lock(), list(site.routes)

    def serially(http):
        with worker:
            time.sleep(0.1)
            for route in routes:
                if not http.replied:
                    route(http)

    site.routes[:] = [serially]
    return site.url


def until_hung_up(http, meanwhile=lambda: None):
    http.replied = http.close_connection = True
    while not (http.server.over.is_set() or select.select([http.connection], [], [], 0.1)[0]):
        meanwhile()


@case
def one_worker_and_no_headers(lab):
    """A GET takes the only worker, and sends no headers, after a slow listing: the call works."""
    slow = at("tools/list", lambda _: time.sleep(1.5))
    lab.call("--url", with_one_worker(site_of(lab, slow, at("GET /mcp", until_hung_up)))).works()


@case
def one_worker_and_a_subscription(lab):
    """A GET takes the only worker: `watch` still subscribes, and hears of the change."""
    log = Log()

    def listen(http):
        http.stream()
        change = notice("resources/updated", uri="shelf://top")
        until_hung_up(http, lambda: log.of("resources/subscribe") and http.event(change))

    url = with_one_worker(site_of(lab, log, at("GET /mcp", listen)))
    run = lab.cli("watch", "shelf://top", "--timeout", 5, "--url", url)
    require("resources/updated" in run.out, str(run))


@case
def nothing_needs_the_stream(lab):
    """A listing takes a while, with no questions offered and nothing watched: no GET is made."""
    log = Log()
    url = site_of(lab, log, at("tools/list", lambda _: time.sleep(0.5))).url
    lab.cli("tools", "--no-input", "--url", url).works("look")
    require(not log.of("GET /mcp"), "the stream was opened")


@case
def question_comes_on_the_stream(lab):
    """A tool asks its question on the GET stream, not on the call's: works."""
    outbox, answered = queue.Queue(), threading.Event()

    def route(http):
        if http.route == "GET /mcp":
            http.stream()
            http.relay(outbox)
        elif http.message.get("id") == "asked":
            answered.set()
        elif http.method == "tools/call":
            http.stream()
            question = {"id": "asked", "method": "elicitation/create", "params": form()}
            outbox.put({"jsonrpc": "2.0"} | question)
            if answered.wait(15):
                http.event(healthy(http))

    lab.call("--url", site_of(lab, route).url, typed="y\n").works()


@rows(
    stream_gets_404=("The GET gets a router's 404: the session goes on.", says(404, "Cannot GET")),
    stream_ends_at_once=("Each GET stream ends at once: it backs off.", lambda it: it.stream()),
    stream_sends_no_headers=("The GET gets no reply at all: the session goes on.", stall),
)
def watching(lab, act):
    log = Log()
    run = lab.cli("watch", "--timeout", 3, "--url", site_of(lab, log, at("GET /mcp", act)).url)
    handshakes, streams = len(log.of("initialize")), len(log.of("GET /mcp"))
    require(
        handshakes == 1 and 0 < streams <= 12, f"{handshakes} handshakes, {streams} GETs; {run}"
    )
