"""Ids, envelopes and results as loosely typed servers spell them."""

import json

from harness import ANSWER, behind, case, framed, require, serving, text
from support.judging import fails_naming, works_or_names
from support.mocks import at, failure, healthy, is_tool_result, line
from support.tables import rows


def without(name):
    return lambda message: {key: value for key, value in message.items() if key != name}


@rows(
    id_as_string=("Ids come back as strings: works.", lambda it: it | {"id": str(it["id"])}, None),
    id_as_float=("Ids come back as `1.0`: works.", lambda it: it | {"id": float(it["id"])}, None),
    id_missing=("No response has an id: works, or the id is named.", without("id"), r"\bid\b"),
    id_always_zero=(
        "Every response has the id 0: works, or the id is named.",
        lambda it: it | {"id": 0},
        r"\bid\b",
    ),
    id_of_the_servers_own=(
        "The call's result comes under an id that was never used: works, or that id is named.",
        lambda it: it | {"id": "reply-77"} if is_tool_result(it) else it,
        "reply-77",
    ),
    version_missing=("No response has `jsonrpc`: works.", without("jsonrpc"), None),
    unused_members_are_null=(
        "A struct is written whole, with null for what it lacks: works.",
        lambda it: dict.fromkeys(("method", "params", "result", "error")) | it,
        None,
    ),
    batch_of_one=("Each response is wrapped in an array: works.", lambda it: [it], None),
    encoded_twice=(
        "Each response is a JSON string that holds the message: works, or that is named.",
        json.dumps,
        r"string|twice|double|\\\"jsonrpc",
    ),
    result_encoded_twice=(
        "The call's `result` is a string that holds it: works, or the string is named.",
        lambda it: it | {"result": json.dumps(it["result"])} if is_tool_result(it) else it,
        "string|not an object",
    ),
    error_is_a_string=(
        "The call's `error` is only a string: it is quoted.",
        lambda it: {"id": it["id"], "error": "disk is full"} if is_tool_result(it) else it,
        "disk is full",
    ),
)
def respelled(lab, change, cause):
    works_or_names(framed(lab, lambda response: line(change(response))), cause)


@case
def duplicates_and_strays(lab):
    """Each response comes twice, after one to a request that was never made: works."""
    framed(
        lab, lambda it: line({"jsonrpc": "2.0", "id": 5150, "result": {}}) + line(it) * 2
    ).works()


@case
def post_error_under_another_id(lab):
    """A call's POST gets 200 and an error under a gateway's id: the call fails with its words."""
    refuse = at("tools/call", lambda http: http.reply(200, failure("gw-1", -32000, "plan expired")))
    fails_naming(behind(lab, refuse), "plan expired")


@rows(
    result_is_null=("A call's `result` is null: that is no success.", {"result": None}),
    result_is_missing=("A response has neither result nor error: that is no success.", {}),
)
def hollow(lab, members):
    def answer(http):
        http.reply(200, without("result")(healthy(http)) | members)

    fails_naming(behind(lab, at("tools/call", answer)), "result|content")


@rows(
    unknown_kinds_are_kept=(
        "A result has a block and a member of unknown kinds: `--json` has them as they came.",
        {"content": [{"type": "hologram", "depth": 3}, *text()["content"]], "x-cost": 2},
    ),
    structured_null_is_kept=(
        "`structuredContent` is null: `--json` has it as it came.",
        text() | {"structuredContent": None},
    ),
)
def as_it_came(lab, result):
    run = lab.call("--json", "--url", serving(lab, {"tools/call": result}))
    require(run.shows() and json.loads(run.out) == result, str(run))


@case
def null_members_of_a_result(lab):
    """`isError`, `_meta` and `structuredContent` are null: only the text is printed."""
    result = text() | dict.fromkeys(("isError", "_meta", "structuredContent"))
    run = lab.call("--url", serving(lab, {"tools/call": result}))
    require(run.shows() and run.out.strip() == ANSWER and not run.err, str(run))
