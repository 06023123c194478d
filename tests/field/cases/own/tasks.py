"""Tasks of 2025-11-25 outlive trouble with their polls, and don't outlive their calls."""

import itertools
import time

from harness import SESSION, TOOL, Server, case, hello, require, streamable, text
from support.mocks import Log, at, hang_up, says
from support.tables import rows

MOMENT = "2026-03-01T09:00:00Z"
TASK = {"taskId": "job-7", "status": "working", "ttl": 60_000, "pollInterval": 100}
TASK |= {"createdAt": MOMENT, "lastUpdatedAt": MOMENT}


def run_task(lab, *routes, polls_needed=3, timeout=20):
    """Calls a tool that must run as a task. Gives the run, and the ids that were cancelled."""
    log, polls = Log(), itertools.count(1)
    tasks = {"cancel": {}, "requests": {"tools": {"call": {}}}}
    methods = {
        "initialize": hello(capabilities={"tools": {}, "tasks": tasks}),
        "tools/list": {"tools": [TOOL | {"execution": {"taskSupport": "required"}}]},
        "tools/call": {"task": TASK},
        "tasks/get": lambda _: (
            TASK | ({} if next(polls) < polls_needed else {"status": "completed"})
        ),
        "tasks/result": text(),
        "tasks/cancel": TASK | {"status": "cancelled"},
    }
    site = lab.http(log, *routes, streamable(Server(methods), SESSION))
    run = lab.call("--timeout", timeout, "--url", site.url)
    return run, [it.message["params"]["taskId"] for it in log.of("tasks/cancel")]


@rows(
    polls_are_dropped=("Two polls lose their connections: works.", "tasks/get", hang_up),
    result_meets_a_deploy=(
        "The task's result gets 502 twice: works.",
        "tasks/result",
        says(502, "Bad Gateway"),
    ),
)
def troubled(lab, method, act):
    run, cancelled = run_task(lab, at(method, act, times=2))
    require(run.shows() and not cancelled, f"cancelled: {cancelled}; {run}")


@case
def task_outlasts_the_timeout(lab):
    """A task is still working when its call times out: it is cancelled."""
    run, cancelled = run_task(lab, polls_needed=10_000, timeout=2)
    require(run.code != 0 and cancelled == ["job-7"], f"cancelled: {cancelled}; {run}")


@case
def task_is_created_too_late(lab):
    """The task is created just after its call has timed out: it is cancelled."""
    late = at("tools/call", lambda _: time.sleep(2.3))
    run, cancelled = run_task(lab, late, polls_needed=10_000, timeout=2)
    require(run.code != 0 and cancelled == ["job-7"], f"cancelled: {cancelled}; {run}")
