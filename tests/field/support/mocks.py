"""Messages, and small changes to the harness's healthy servers."""

import itertools
import socket

from harness import Refusal, Server, encode, modern, streamable

JSON, SSE = "application/json", "text/event-stream"


def line(message):
    """A message as stdio carries it."""
    return encode(message) + b"\n"


def failure(ident, code, words, **more):
    """An error response."""
    return {"jsonrpc": "2.0", "id": ident, "error": {"code": code, "message": words, **more}}


def notice(method, **params):
    """A notification."""
    return {"jsonrpc": "2.0", "method": f"notifications/{method}", "params": params}


def healthy(http):
    """What a healthy server responds to this request."""
    return Server().answer(http.message)


def is_tool_result(response):
    """Whether this is the response to the call, and not to a step before it."""
    return "content" in response.get("result", {})


def refusing(*refusal):
    """A method of a `Server` that always gives this error."""

    def method(_):
        raise Refusal(*refusal)

    return method


def at(target, act, times=None):
    """A route that does `act` for a method or a route such as `GET /mcp`, the first `times`."""
    turns = itertools.count()

    def route(http):
        if target in (http.method, http.route) and (times is None or next(turns) < times):
            act(http)

    return route


def says(status, body=b"", *headers):
    """An act that gives this reply."""
    return lambda http: http.reply(status, body, headers)


def hang_up(http):
    """An act that closes the connection with no reply."""
    http.replied = http.close_connection = True


def stall(http):
    """An act that never replies."""
    http.hold()


def closed_origin(lab):
    """An origin that refuses connections. Its port is held until the case ends."""
    holder = lab.enter_context(socket.socket())
    holder.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{holder.getsockname()[1]}"


class Log(list):
    """A route that keeps a copy of each request, and answers none."""

    def __call__(self, http):
        # One `Exchange` serves all the requests of a connection, so it can't be kept itself.
        self.append(Heard(http))

    def of(self, target):
        """The requests for a method or a route."""
        return [it for it in self if target in (it.method, it.route)]


class Heard:
    """One request of a `Log`."""

    def __init__(self, http):
        for name in ("route", "path", "method", "headers", "body", "message", "fields"):
            setattr(self, name, getattr(http, name))


def numbered_sessions(server=None):
    """Streamable HTTP whose handshakes begin the sessions `visit-1`, `visit-2` and so on."""
    numbers = itertools.count(1)

    def route(http):
        begins = http.method == "initialize"
        streamable(server, [("Mcp-Session-Id", f"visit-{next(numbers)}")] if begins else ())(http)

    return route


def session_of(http):
    """The session that a request names."""
    return http.headers.get("Mcp-Session-Id")


def form(**properties):
    """The parameters of a question that requires these fields."""
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"message": "Please confirm", "requestedSchema": schema}


def asks(question, method="elicitation/create"):
    """A 2026 result that wants this question answered."""
    requests = {"only": {"method": method, "params": question}}
    return {"resultType": "input_required", "inputRequests": requests}


def modern_with(methods):
    """A 2026 server with these methods in place of the usual ones."""
    server = modern()
    server.methods |= methods
    return server
