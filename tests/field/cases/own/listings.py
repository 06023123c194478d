"""Listings: their items, their cursors and their sessions."""

import json

from harness import TOOL, Server, case, require, serving
from support.judging import fails_naming
from support.mocks import at, numbered_sessions, session_of
from support.tables import rows


def page(names, cursor=None):
    return {"tools": [TOOL | {"name": name} for name in names], "nextCursor": cursor}


def lists(run, expected):
    require(run.code == 0, str(run))
    names = "".join(tool["name"] for tool in json.loads(run.out)["tools"])
    require(names == expected, f"it lists {list(names)}")


@rows(
    empty_cursor=(
        "The first page's cursor is empty: the second page is fetched.",
        {None: page("a", ""), "": page("b")},
    ),
    cursor_is_ignored=(
        "The server gives the same page and cursor for ever: each tool is listed once.",
        {None: page("ab", "more"), "more": page("ab", "more")},
    ),
    pages_overlap=(
        "A page is empty, and the next repeats a tool: each is listed once.",
        {None: page("a", "2"), "2": page("", "3"), "3": page("ab")},
    ),
)
def paged(lab, pages):
    url = serving(lab, {"tools/list": lambda params: pages[params.get("cursor")]})
    lists(lab.cli("tools", "--json", "--url", url), "ab")


@case
def bad_items(lab):
    """A list has a null and a tool with no name: the rest are listed, and stderr says so."""
    listing = {"tools": [None, {"description": "nameless"}, *page("ab")["tools"]]}
    run = lab.cli("tools", "--url", serving(lab, {"tools/list": listing}))
    require(run.code == 0 and {"a", "b"} <= set(run.out.split()) and run.err, str(run))


@case
def old_cursor_means_something_else(lab):
    """A new session takes the old cursor, but has another order: the listing starts again."""
    orders = {"visit-1": "abc", "visit-2": "cab"}

    def listing(http):
        offset = int(http.message["params"].get("cursor", 0))
        if (session_of(http), offset) == ("visit-1", 2):
            return http.reply(404, "session not found")
        result = page(orders[session_of(http)][offset], str(offset + 1) if offset < 2 else None)
        http.reply(200, Server({"tools/list": result}).answer(http.message))

    url = lab.http(at("tools/list", listing), numbered_sessions()).url
    lists(lab.cli("tools", "--json", "--url", url), "cab")


@case
def every_second_page_loses_the_session(lab):
    """No session lasts to the second page: the listing ends soon, and names the loss."""
    lose = at("tools/list", lambda it: "cursor" in it.message["params"] and it.reply(404, "gone"))
    url = lab.http(lose, numbered_sessions(Server({"tools/list": page("a", "2")}))).url
    fails_naming(lab.cli("tools", "--url", url), "404|session")
