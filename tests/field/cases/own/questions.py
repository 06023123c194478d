"""A server's questions: which are refused, and how the rest are put to the user."""

import os
import queue
import select
import time
from concurrent.futures import ThreadPoolExecutor

from harness import Server, case, over_stdio, require, serving, streamable, text
from support.judging import fails_naming
from support.mocks import asks, form, modern_with, refusing
from support.tables import rows

ELICIT = "elicitation/create"


def asker(lab, method, params, responses):
    """The path of a server whose tool asks this, and puts the whole response in the queue."""

    def behave(pipes):
        def call(_):
            pipes.send({"id": "asked", "method": method, "params": params})
            responses.put(next((it for it in pipes.messages() if it.get("id") == "asked"), {}))
            return text()

        pipes.serve(Server({"tools/call": call}))

    return lab.stdio(behave).path


def ask(lab, method, params, *flags, typed=""):
    """Gives the run, and the client's response to the question."""
    responses = queue.Queue()
    run = lab.call(*flags, "--", asker(lab, method, params, responses), typed=typed)
    run.works()
    return run, responses.get_nowait()


@rows(
    unknown_mode=(
        "A question has a mode that nobody offered: it gets the error -32602.",
        ELICIT,
        form() | {"mode": "voice"},
        [],
        [-32602],
    ),
    elicitation_not_offered=(
        "A server asks in spite of `--no-input`: it gets an error.",
        ELICIT,
        form(),
        ["--no-input"],
        [-32601, -32602, -32600],
    ),
    sampling_not_offered=(
        "A server asks for sampling: it gets an error.",
        "sampling/createMessage",
        {"messages": [], "maxTokens": 5},
        [],
        [-32601, -32602, -32600],
    ),
)
def not_offered(lab, method, params, flags, codes):
    response = ask(lab, method, params, *flags, typed="" if flags else "y\n")[1]
    require(response.get("error", {}).get("code") in codes, f"it got {response}")


@rows(
    modern_unknown_mode=(
        "A 2026 question has a mode that nobody offered: the call fails, naming it.",
        asks(form() | {"mode": "voice"}),
        "voice",
    ),
    modern_roots_not_offered=(
        "A 2026 server asks for roots: the call fails, naming them.",
        asks({}, "roots/list"),
        "roots",
    ),
)
def modern_not_offered(lab, result, cause):
    done = text() | {"resultType": "complete"}
    server = modern_with({"tools/call": lambda it: done if "inputResponses" in it else result})
    fails_naming(over_stdio(lab, lambda pipes: pipes.serve(server), typed="y\n"), cause)


@rows(
    format_email=("An email address is mistyped: it is asked again.", "email", "ada", "ada@x.test"),
    format_uri=("A URI is mistyped: it is asked again.", "uri", "my page", "https://x.test/a"),
    format_date=("A date doesn't exist: it is asked again.", "date", "2026-02-30", "2028-02-29"),
    format_date_time=(
        "A date lacks its time: it is asked again.",
        "date-time",
        "2026-03-01",
        "2026-03-01T09:00:00+01:00",
    ),
)
def formatted(lab, kind, bad, good):
    question = form(value={"type": "string", "format": kind})
    response = ask(lab, ELICIT, question, typed=f"{bad}\n{good}\n")[1]
    require(response.get("result", {}).get("content") == {"value": good}, f"it got {response}")


@case
def host_is_set_out(lab):
    """A URL hides its host behind a user name: the server and the true host are named."""
    url = "https://bank.test@lookalike.test/sign-in"
    question = {"mode": "url", "message": "Link it", "elicitationId": "link", "url": url}
    run = ask(lab, ELICIT, question, typed="n\n")[0]
    require("lookalike.test" in run.err.replace(url, "") and "mock" in run.err, str(run))


@case
def choice_equals_a_secret(lab):
    """A choice is also the value of a header: the answer is made from the bytes as they came."""
    question = asks(form(tenant={"type": "string", "enum": ["north-7f3k2q", "south"]}))

    def call(params):
        answers = params.get("inputResponses")
        return text(str(answers)) | {"resultType": "complete"} if answers else question

    url = lab.http(streamable(modern_with({"tools/call": call}))).url
    lab.call("-H", "X-Tenant: north-7f3k2q", "--url", url, typed="north-7f3k2q\n").works("7f3k2q")


@case
def refusal_wants_a_visit(lab):
    """A 2025 call is refused with -32042 until a page is visited: the page is shown."""
    visit = {"mode": "url", "message": "Link it", "elicitationId": "a", "url": "https://x.test/go"}
    refuse = refusing(-32042, "More is needed", {"elicitations": [visit]})
    fails_naming(lab.call("--url", serving(lab, {"tools/call": refuse})), r"x\.test/go")


@case
def form_is_reviewed_on_a_terminal(lab):
    """A form is filled in on a terminal: it is sent only after the user has confirmed it."""
    keyboard, terminal = os.openpty()
    for descriptor in (keyboard, terminal):
        lab.callback(os.close, descriptor)
    lab.command[:0] = ["/bin/sh", "-c", 'exec "$@" <"$0" 2>"$0"', os.ttyname(terminal)]
    responses, screen = queue.Queue(), b""
    path = asker(lab, ELICIT, form(city={"type": "string"}), responses)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(lab.call, "--", path)
        while b"city" not in screen and select.select([keyboard], [], [], 10)[0]:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, b"Tromso\n")
        time.sleep(1)
        require(responses.empty(), "it was sent with no review")
        os.write(keyboard, b"y\n")
        running.result().works()
    response = responses.get_nowait()
    require(response.get("result", {}).get("content") == {"city": "Tromso"}, f"it got {response}")
