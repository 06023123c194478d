"""Servers that are noisy, slow or quiet, but sound. Nothing here may be taken for a fault."""

import json
import queue
import threading
import time

from harness import SESSION, Server, case, encode, over_stdio, require, streamable, text
from support.mocks import Log, at, healthy, is_tool_result, line, notice
from support.tables import rows

PATIENT = ("--timeout", 18)


@rows(
    download_bar_stands_still=(
        "A download's bar on stderr stands still for 7 s, with no newline: works.",
        "stderr",
        "\rmodel.bin:   0%|     | 0/90 [00:00<?, ?MB/s]\rmodel.bin:  43%|██   | 39/90 [00:01<00:02]",
    ),
    loading_line_is_left_open=(
        "A server prints `Loading the index: ` on stdout, and ends that line 7 s later: works.",
        "stdout",
        "Loading the index: ",
    ),
    harmless_traceback_at_start=(
        "A server logs the traceback of an optional import, and takes 7 s more to start: works.",
        "stderr",
        (
            'Traceback (most recent call last):\n  File "gpu.py", line 3, in <module>\n'
            "ModuleNotFoundError: No module named 'cupy'\n"
        ),
    ),
    bridge_waits_for_a_browser=(
        "A bridge asks on stderr for a login in the browser, which takes 7 s: works.",
        "stderr",
        (
            "[412] Please authorize this client by visiting:\nthe page in your browser\n"
            "[412] Authentication required. Waiting for authorization...\n"
        ),
    ),
    settings_are_dumped_at_start=(
        "A server prints its settings as indented JSON on stdout, and starts 7 s later: works.",
        "stdout",
        json.dumps({"id": 1, "name": "shelf", "error": None, "limits": {"rows": 9}}, indent=2),
    ),
)
def slow_start(lab, stream, words):
    def start(pipes):
        getattr(pipes, stream).write(words.encode())
        time.sleep(7)
        getattr(pipes, stream).write(b"\n")
        pipes.serve(Server())

    lab.call(*PATIENT, "--", lab.stdio(start).path).works()


@rows(
    traffic_is_logged_on_stdout=(
        "A log on stdout quotes each request and response, and the tool takes 6 s: works.",
        "stdout",
    ),
    traffic_is_logged_on_stderr=(
        "Each request and response is copied to stderr, and the tool takes 6 s: works.",
        "stderr",
    ),
)
def chatty(lab, stream):
    def serve(pipes):
        log, prefix = getattr(pipes, stream), b"DEBUG rpc " if stream == "stdout" else b""
        for message in pipes.messages():
            log.write(prefix + line(message))
            if response := Server().answer(message):
                time.sleep(6 * is_tool_result(response))
                log.write(prefix + line(response))
                pipes.send(response)

    lab.call(*PATIENT, "--", lab.stdio(serve).path).works()


@case
def log_quotes_a_backends_response(lab):
    """A tool logs its backend's JSON-RPC reply, whose id is the call's, and works 6 s on: works."""

    def serve(pipes):
        for message in pipes.messages():
            if response := Server().answer(message):
                if is_tool_result(response):
                    pipes.stdout.write(b"INFO node said " + line(response | {"result": "0x1b4"}))
                    time.sleep(6)
                pipes.send(response)

    lab.call(*PATIENT, "--", lab.stdio(serve).path).works()


@case
def response_pauses_half_way(lab):
    """A large response crosses a slow `ssh` link, which stops for 6 s in the middle: works."""

    def serve(pipes):
        for message in pipes.messages():
            if response := Server().answer(message):
                if is_tool_result(response):
                    response["result"]["content"] += text("row\n" * 20_000)["content"]
                data = line(response)
                pipes.stdout.write(data[:32_768])
                time.sleep(6 * is_tool_result(response))
                pipes.stdout.write(data[32_768:])

    lab.call(*PATIENT, "--", lab.stdio(serve).path).works()


@case
def quiet_tool_blocks_the_whole_server(lab):
    """A tool blocks the server's event loop for 12 s, pings included: works, and runs once."""
    log, loop = Log(), threading.Lock()

    def block(http):
        with loop:
            time.sleep(12 * (http.method == "tools/call"))

    lab.call(*PATIENT, "--url", lab.http(log, block, streamable(session=SESSION)).url).works()
    counts = [len(log.of(it)) for it in ("initialize", "tools/call", "notifications/cancelled")]
    require(counts == [1, 1, 0], f"handshakes, calls and cancellations: {counts}")


@case
def progress_comes_on_the_get_stream(lab):
    """A tool's progress and logs go to the GET stream, while its POST is silent for 6 s: works."""
    outbox = queue.Queue()

    def route(http):
        if http.route == "GET /mcp":
            http.stream()
            http.relay(outbox)
        elif http.method == "tools/call":
            token = http.message["params"].get("_meta", {}).get("progressToken", 0)
            for step in range(6):
                outbox.put(notice("progress", progressToken=token, progress=step, total=6))
                outbox.put(notice("message", level="error", data=f"page {step} is retried"))
                time.sleep(1)

    lab.call(*PATIENT, "--url", lab.http(route, streamable(session=SESSION)).url).works()


@case
def blanks_keep_a_json_reply_alive(lab):
    """A server sends a blank each second to keep a proxy patient, and its JSON after 6 s: works."""

    def pad(http):
        http._head(200, [("Content-Type", "application/json"), ("Transfer-Encoding", "chunked")])
        for _ in range(6):
            http.wfile.write(b"2\r\n \n\r\n")
            time.sleep(1)
        body = encode(healthy(http))
        http.wfile.write(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))

    lab.call(*PATIENT, "--url", lab.http(at("tools/call", pad), streamable()).url).works()


@case
def server_pings_under_the_calls_id(lab):
    """A server pings under the id that the call has too, and waits for the answer: works."""

    def serve(pipes):
        held = None
        for message in pipes.messages():
            if message.get("method") == "tools/call":
                held = Server().answer(message)
                pipes.send({"id": message["id"], "method": "ping"})
            elif held and message.get("id") == held["id"] and "result" in message:
                pipes.send(held)
            elif response := Server().answer(message):
                pipes.send(response)

    over_stdio(lab, serve).works()
