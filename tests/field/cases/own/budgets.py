"""Budgets end runaway loops, and nothing else."""

import itertools
import time

from harness import SESSION, case, modern, over_stdio, require, streamable, text
from support.judging import fails_naming
from support.mocks import Log, asks, at, form, hang_up, healthy, modern_with, notice
from support.tables import rows

DONE = text() | {"resultType": "complete"}


class Polled:
    """A route that ends a call's stream at once. `resume(http, self)` serves each resumption."""

    def __init__(self, resume, **fields):
        self.resume, self.fields, self.times = resume, fields, []

    def __call__(self, http):
        if http.method == "tools/call":
            self.request, self.response = http.message, healthy(http)
            http.stream()
            http.event("", id="event-0", **self.fields)
        elif "Last-Event-ID" in http.headers:
            self.times.append(time.monotonic())
            http.stream()
            self.resume(http, self)

    def url(self, lab):
        return lab.http(self, streamable(session=SESSION)).url


def ready_after(polls):
    def resume(http, polled):
        count = len(polled.times)
        http.event(polled.response if count >= polls else "", id=f"event-{count}", **polled.fields)

    return resume


@case
def long_retry_then_one_bad_gateway(lab):
    """A server asks for 4.5 s with `retry:`, and the first resumption meets a 502: works."""
    tries = itertools.count()

    def gateway(http):
        if "Last-Event-ID" in http.headers and next(tries) == 0:
            http.reply(502, "Bad Gateway")

    polled = Polled(ready_after(1), retry=4500)
    lab.call("--url", lab.http(gateway, polled, streamable(session=SESSION)).url).works()


@case
def retry_is_a_floor(lab):
    """A server polls with `retry: 700`: works, and no resumption comes sooner."""
    polled = Polled(ready_after(3), retry=700)
    lab.call("--url", polled.url(lab)).works()
    gap = min(later - earlier for earlier, later in itertools.pairwise(polled.times))
    require(gap > 0.65, f"two resumptions were {gap:.2f} s apart")


@rows(
    stray_responses_on_resumption=(
        "Each resumption replays an earlier request's response, and ends: the client backs off.",
        {"jsonrpc": "2.0", "id": 2, "result": {}},
    ),
    list_changes_on_resumption=(
        "Each resumption brings only a change of the tool list, and ends: the client backs off.",
        notice("tools/list_changed"),
    ),
    keep_alives_on_resumption=(
        "Each resumption brings only a keep-alive in JSON, and ends: the client backs off.",
        {"type": "heartbeat"},
    ),
)
def useless(lab, message):
    polled = Polled(lambda http, it: http.event(message, id=f"event-{len(it.times)}"))
    run = lab.call("--timeout", 3, "--url", polled.url(lab))
    count = len(polled.times)
    require(run.code != 0 and 0 < count <= 12, f"{count} resumptions; {run}")


@case
def own_progress_refills_the_budget(lab):
    """Each of 40 resumptions brings the call's own progress: works."""

    def resume(http, polled):
        count, token = len(polled.times), polled.request["params"]["_meta"]["progressToken"]
        step = notice("progress", progressToken=token, progress=count)
        http.event(step if count < 40 else polled.response, id=f"event-{count}")

    lab.call("--timeout", 25, "--url", Polled(resume).url(lab)).works()


@case
def resumption_cannot_connect(lab):
    """The server goes down after an event id: the call ends long before its timeout."""

    def go_down(http):
        http.server.routes[:] = [hang_up]
        http.stream()
        http.event("", id="event-0")
        http.server.stop()

    url = lab.http(at("tools/call", go_down), streamable(session=SESSION)).url
    fails_naming(lab.call("--timeout", 25, "--url", url), "connect|resum", within=12)


@case
def modern_streams_are_not_resumed(lab):
    """A 2026 stream ends after an event id: the call fails at once, with no resumption."""
    log, polled = Log(), Polled(ready_after(1))
    run = lab.call("--url", lab.http(log, polled, streamable(modern())).url)
    fails_naming(run, "stream|closed|ended")
    require(not polled.times and len(log.of("tools/call")) == 1, "it was resumed or repeated")


@case
def fifty_rounds_of_questions(lab):
    """A 2026 server asks 50 questions, a round each, and a person answers them: works."""

    def call(params):
        count = int(params.get("requestState", 0))
        question = asks(form(**{f"item{count}": {"type": "string"}}))
        return DONE if count == 50 else question | {"requestState": str(count + 1)}

    server = modern_with({"tools/call": call})
    over_stdio(lab, lambda pipes: pipes.serve(server), typed="yes\n" * 60).works()


@case
def slow_visit_with_changing_state(lab):
    """A 2026 server sends new state for the 6 s that a page takes: works, without hammering."""
    rounds = []

    def call(_):
        rounds.append(time.monotonic())
        if len(rounds) == 1:
            return asks({"mode": "url", "message": "Pay", "url": "https://pay.test/order"})
        pending = {"resultType": "input_required", "requestState": f"poll-{len(rounds)}"}
        return DONE if rounds[-1] - rounds[0] > 6 else pending

    url = lab.http(streamable(modern_with({"tools/call": call}))).url
    run = lab.call("--timeout", 25, "--url", url, typed="y\n" * 5)
    require(run.shows() and len(rounds) <= 60, f"{len(rounds)} rounds; {run}")


@rows(
    runaway_state=(
        "A 2026 server sends only state for ever, and nobody was asked: the loop is bounded.",
        {"resultType": "input_required", "requestState": "again"},
    ),
    runaway_questions=(
        "A 2026 server repeats a question that nobody is there to answer: the loop is bounded.",
        asks(form(name={"type": "string"})),
    ),
)
def runaway(lab, result):
    log = Log()
    url = lab.http(log, streamable(modern_with({"tools/call": result}))).url
    run = lab.call("--timeout", 4, "--url", url)
    count = len(log.of("tools/call"))
    require(run.code != 0 and 0 < count <= 70, f"{count} rounds; {run}")
