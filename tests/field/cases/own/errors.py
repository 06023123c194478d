"""An error leads with its step, holds what the client knew, and names a real remedy."""

import socket

from harness import (
    TOOL,
    Refusal,
    Server,
    behind,
    case,
    hello,
    old_sse,
    over_stdio,
    require,
    serving,
    streamable,
)
from support.judging import LIBRARY_NAME, advises, fails_naming, leads_with, omits
from support.mocks import at, failure, refusing, says, stall
from support.tables import rows


@rows(
    initialize_gets_500=(
        "`initialize` gets a 500: the error leads with it, and quotes the page.",
        "initialize",
        says(500, "the vault is sealed"),
        "vault is sealed",
    ),
    initialize_is_refused=(
        "`initialize` gets a JSON-RPC error: the error leads with it, and quotes it.",
        "initialize",
        lambda http: http.reply(200, failure(http.message["id"], -32603, "no seats are left")),
        "no seats",
    ),
    initialized_gets_500=(
        "`initialized` gets a 500: the error leads with that step, and has the status.",
        "notifications/initialized",
        says(500, "worker crashed"),
        "500",
    ),
    listing_is_throttled=(
        "The listing before a call gets 429: the error leads with it, and has the wait.",
        "tools/list",
        says(429, "too many", ("Retry-After", "120")),
        r"\b120(\.0)? ?s|\b2 ?min",
    ),
    call_meets_maintenance=(
        "A call gets 503 and a wait: the error leads with the call, and has the wait.",
        "tools/call",
        says(503, "maintenance", ("Retry-After", "45")),
        r"\b45(\.0)? ?s",
    ),
)
def failed_step(lab, method, act, fact):
    run = behind(lab, at(method, act))
    fails_naming(run, fact)
    leads_with(run, method.removeprefix("notifications/") + r"\b")


@rows(
    initialize_stalls=("`initialize` gets no reply: the timeout leads with it.", "initialize"),
    initialized_stalls=(
        "`initialized` is never acknowledged: the timeout leads with it.",
        "notifications/initialized",
    ),
    listing_stalls=("The listing before a call stalls: the timeout leads with it.", "tools/list"),
)
def stalled_step(lab, method):
    run = lab.call("--timeout", 3, "--url", lab.http(at(method, stall), streamable()).url)
    leads_with(run, method.removeprefix("notifications/") + r"\b")


@case
def stalled_child_had_said_why(lab):
    """A child refuses the probe, logs what it waits for and stalls: the error has step and log."""

    def stuck(pipes):
        pipes.send(Server().answer(next(pipes.messages())))
        pipes.stderr.write(b"waiting for the lock on shelf.db\n")
        pipes.stdin.read()

    run = lab.call("--timeout", 3, "--", lab.stdio(stuck).path)
    fails_naming(run, r"shelf\.db", within=10)
    leads_with(run, "initialize")


@case
def child_refuses_initialize(lab):
    """A child refuses the probe, and then `initialize` for a reason: only the reason is told."""
    server = Server({"initialize": refusing(-32603, "SHELF_HOME is not set")})
    run = over_stdio(lab, lambda pipes: pipes.serve(server))
    fails_naming(run, "SHELF_HOME")
    leads_with(run, "initialize")


@case
def nobody_listens(lab):
    """The port is closed: the error has the address, and doesn't blame the probe."""
    closed = lab.enter_context(socket.socket())
    closed.bind(("127.0.0.1", 0))
    address = f"127.0.0.1:{closed.getsockname()[1]}"
    run = lab.call("--url", f"http://{address}/mcp")
    fails_naming(run, address, "refused")
    omits(run, "server/discover")


@case
def wrong_path(lab):
    """The URL's path is mistyped: the error has the 404 and the path, and no probe."""
    run = lab.call("--url", f"{lab.http(streamable()).origin}/api/mpc")
    fails_naming(run, "404", "/api/mpc")
    omits(run, "server/discover")


@case
def hint_for_a_refused_capability(lab):
    """`initialize` gets a 400 if it offers elicitation: works, or with the advised flag."""

    def picky(http):
        if "elicitation" in http.message["params"]["capabilities"]:
            http.reply(400, 'Unrecognized field "elicitation" (class ClientCapabilities)')

    url = lab.http(at("initialize", picky), streamable()).url
    if not (run := lab.call("--url", url)).shows():
        advises(run, "--no-input")
        lab.call("--no-input", "--url", url).works()


@case
def hint_for_an_old_transport(lab):
    """An HTTP+SSE server gives 500 to a POST on its stream: works, or with the advised flag."""
    site = lab.http(at("POST /mcp", says(500, "Internal Server Error")), old_sse())
    if not (run := lab.call("--url", site.url)).shows():
        advises(run, "--transport")
        lab.call("--transport", "sse", "--url", site.url).works()


@case
def hint_for_a_wrong_pin(lab):
    """The pinned revision is not the server's: the error has the server's, and no method."""

    def initialize(params):
        if params["protocolVersion"] != "2025-03-26":
            raise Refusal(-32602, "Unsupported protocol version", {"supported": ["2025-03-26"]})
        return hello("2025-03-26")

    run = lab.call("--protocol", "2025-11-25", "--url", serving(lab, {"initialize": initialize}))
    fails_naming(run, "2025-03-26")
    omits(run, LIBRARY_NAME)


@case
def hint_for_a_missing_key(lab):
    """A server with no OAuth wants a key: the error advises `--header`, and no method."""
    advises(behind(lab, at("POST /mcp", says(401, "an API key is required"))), "--header(-\\w+)?")


@case
def limit_names_no_method(lab):
    """A listing never ends: the limit is told in words that the command's user can act on."""

    def page(params):
        number = int(params.get("cursor", 0)) + 1
        return {"tools": [TOOL | {"name": f"tool-{number}"}], "nextCursor": str(number)}

    run = lab.cli("tools", "--", lab.stdio(lambda it: it.serve(Server({"tools/list": page}))).path)
    require(run.names("pages", within=10), str(run))
    omits(run, rf"{LIBRARY_NAME}|max_pages")
