"""Results and errors as hand-made servers write them."""

from harness import ANSWER, TOOL, behind, case, hello, require, serving, text
from support.judging import fails_naming, works_or_names
from support.mocks import at, failure, refusing
from support.tables import rows


@rows(
    php_writes_empty_objects_as_arrays=(
        "PHP writes `[]` for each empty object of the capabilities and the schema: works.",
        {
            "initialize": hello(capabilities={"tools": [], "logging": []}),
            "tools/list": {"tools": [TOOL | {"inputSchema": {"type": "object", "properties": []}}]},
            "tools/call": text() | {"_meta": []},
        },
        None,
    ),
    revision_is_the_servers_own_version=(
        "`protocolVersion` holds the server's own version: works, or that version is named.",
        {"initialize": hello("1.0.3")},
        r"1\.0\.3",
    ),
    tools_are_not_declared=(
        "A server has tools, but declares no capability: works, or the capability is named.",
        {"initialize": hello(capabilities={})},
        r"capabilit|declare",
    ),
    content_is_one_block=(
        "A result's `content` is one block, and no list: the text is shown.",
        {"tools/call": {"content": {"type": "text", "text": ANSWER}}},
        ANSWER,
    ),
    cause_is_only_in_the_data=(
        "An error says only `Internal error`, and its `data` has the cause: the cause is shown.",
        {"tools/call": refusing(-32603, "Internal error", {"detail": "relation shelf is missing"})},
        "relation shelf is missing",
    ),
)
def written(lab, methods, cause):
    works_or_names(lab.call("--url", serving(lab, methods)), cause)


@case
def error_code_is_a_word(lab):
    """An error's `code` is a word: the call fails with the server's message."""

    def refuse(http):
        http.reply(200, failure(http.message["id"], "QUOTA_EXCEEDED", "No credits are left"))

    fails_naming(behind(lab, at("tools/call", refuse)), "No credits are left")


@case
def failure_flag_in_snake_case(lab):
    """A model is dumped without its aliases, so a failure has `is_error`: that is not hidden."""
    url = serving(lab, {"tools/call": text("The shelf is locked") | {"is_error": True}})
    run = lab.call("--url", url)
    require(run.code != 0 or "is_error" in run.out + run.err, str(run))


@case
def cursor_is_a_number(lab):
    """`nextCursor` is a number: the second page is listed, or stderr tells of the cursor."""

    def page(params):
        if str(params.get("cursor")) == "1":
            return {"tools": [TOOL | {"name": "second"}]}
        return {"tools": [TOOL], "nextCursor": 1}

    run = lab.cli("tools", "--url", serving(lab, {"tools/list": page}))
    require(run.shows("second") or "cursor" in run.err.lower(), str(run))
