"""Commands that don't start, start as something else, or stop half-way."""

import subprocess
import time

from harness import Server, case, framed, text
from support.judging import fails_naming
from support.mocks import is_tool_result, line
from support.tables import rows


def until_the_call(pipes):
    """Serves up to the tool's call, and leaves that unanswered."""
    for message in pipes.messages():
        if message.get("method") == "tools/call":
            return
        if response := Server().answer(message):
            pipes.send(response)


@rows(
    interpreter_is_gone=(
        "A script's `#!` names the Python of a deleted environment: its interpreter is blamed.",
        "#!{folder}/venv/bin/python\n",
        r"interpreter|#!|shebang|venv/bin/python",
    ),
    killed_for_memory=(
        "The kernel kills the server as it starts, so it says nothing: the signal is named.",
        "#!/bin/sh\nkill -KILL $$\n",
        r"SIGKILL|signal:? 9",
    ),
    launcher_dies_and_leaves_a_helper=(
        "A launcher fails, and a helper keeps its pipes open: its words are soon quoted.",
        "#!/bin/sh\nexec 3<&0\nsleep 15 <&3 &\necho 'npm error code E404' >&2\nexit 1\n",
        "npm error code E404",
    ),
)
def scripted(lab, source, cause):
    draft, script = lab.write("draft", source.format(folder=lab.folder)), lab.folder / "serve"
    # A file that this process writes is "busy" if another thread forks meanwhile.
    subprocess.run(["install", draft, script], check=True)
    fails_naming(lab.call("--", script), cause, within=9)


@case
def child_serves_http_instead(lab):
    """The command starts a web server, and never reads stdin: the error quotes its log."""

    def listen(pipes):
        pipes.stderr.write(b"INFO:     Uvicorn running on port 8000 (Press CTRL+C to quit)\n")
        pipes.stdin.read()

    run = lab.call("--timeout", 5, "--", lab.stdio(listen).path)
    fails_naming(run, "Uvicorn running", within=12)


@case
def probe_kills_only_the_reader(lab):
    """The probe crashes an old SDK's reader, and its process lives: works, or names `--protocol`."""

    def serve(pipes):
        for message in pipes.messages():
            if message.get("method") == "server/discover":
                pipes.stderr.write(b"pydantic_core.ValidationError: 23 errors for ClientRequest\n")
                pipes.stdin.read()
            elif response := Server().answer(message):
                pipes.send(response)

    run = lab.call("--timeout", 12, "--", lab.stdio(serve).path)
    run.works_or_names("--protocol", within=18)


@case
def handler_throws_and_never_responds(lab):
    """A tool's exception is only logged, and the server lives on: the error quotes the log."""

    def serve(pipes):
        until_the_call(pipes)
        pipes.stderr.write(b"UnhandledPromiseRejection: TypeError: shelf is undefined\n")
        pipes.serve(Server())

    run = lab.call("--timeout", 5, "--", lab.stdio(serve).path)
    fails_naming(run, "tools/call", "shelf is undefined", within=14)


@case
def log_lands_inside_a_response(lab):
    """Another thread's log line lands in the middle of a long response: that is soon named."""

    def frame(response):
        if not is_tool_result(response):
            return line(response)
        data = line(response | {"result": text("row " * 5000)})
        return data[:8192] + b"INFO cache refreshed\n" + data[8192:]

    fails_naming(
        framed(lab, frame), r"cache refreshed|cut short|(not|invalid).{0,12}JSON", within=9
    )


@case
def notification_is_refused_before_a_slow_listing(lab):
    """`initialized` gets an error under a null id, and the listing then takes 3 s: works."""

    def serve(pipes):
        for message in pipes.messages():
            if "id" not in message:
                time.sleep(0.3)
                pipes.send({"id": None, "error": {"code": -32601, "message": "Method not found"}})
            elif response := Server().answer(message):
                time.sleep(3 * (message["method"] == "tools/list"))
                pipes.send(response)

    lab.cli("tools", "--", lab.stdio(serve).path).works("look")
