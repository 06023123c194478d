"""HTTP replies whose type, framing or encoding is not what it should be."""

import gzip
import json

from harness import behind, case, encode
from support.judging import fails_naming, works_or_names
from support.mocks import JSON, SSE, at, hang_up, healthy, line, notice, says
from support.tables import rows

LOG = notice("message", level="info", data="warming up")


def event(message):
    return b"data: " + line(message) + b"\n"


@rows(
    json_as_plain_text=("JSON comes as `text/plain`: works.", "text/plain", encode, None),
    json_as_event_stream=(
        "A bare JSON body is labelled as a stream: works, or the missing `data:` is named.",
        SSE,
        encode,
        r"data:|event.stream|jsonrpc",
    ),
    events_as_json=(
        "A gateway labels a stream as JSON: works, or the events are named.",
        JSON,
        lambda it: b"event: message\n" + event(it),
        r"event|\bSSE\b",
    ),
    ndjson=(
        "A notification and the response come as NDJSON: works, or the type is named.",
        "application/x-ndjson",
        lambda it: line(LOG) + line(it),
        "ndjson",
    ),
    json_after_a_bom=(
        "A .NET server puts a byte order mark before its JSON: works.",
        "Application/JSON; charset=utf-8",
        lambda it: b"\xef\xbb\xbf" + encode(it),
        None,
    ),
    php_warning_first=(
        "PHP prints a warning before the JSON: works, or the warning is quoted.",
        JSON,
        lambda it: b"<b>Deprecated</b>: old call in index.php<br />\n" + encode(it),
        "Deprecated",
    ),
    stream_wrapped_by_a_gateway=(
        "A gateway wraps the stream's text in an object: works, or the wrapper is quoted.",
        JSON,
        lambda it: encode({"raw": event(it).decode()}),
        r"\braw\b",
    ),
    last_event_unfinished=(
        "The stream ends with no blank line after the response: works.",
        SSE,
        lambda it: b"data: " + encode(it),
        None,
    ),
    keep_alives_of_every_form=(
        "Comments, empty data, `ping` events and plain words precede the response: works.",
        SSE,
        lambda it: b": hi\r\rdata:\n\nevent: ping\ndata: {}\n\ndata: keep-alive\n\n" + event(it),
        None,
    ),
    other_event_type_is_no_message=(
        "An `audit` event repeats the id with another result: only the message counts.",
        SSE,
        lambda it: b"event: audit\n" + event(it | {"result": {"content": []}}) + event(it),
        None,
    ),
)
def whole_body(lab, kind, frame, cause):
    def route(http):
        if response := healthy(http):
            http.reply(200, frame(response), [("Content-Type", kind)])

    works_or_names(behind(lab, route), cause)


@rows(
    open_stream_after_the_response=(
        "The stream stays open after the response: works.",
        event,
        None,
    ),
    open_stream_lacks_blank_line=(
        "The response's event has no closing blank line, and the stream stays open: works.",
        lambda it: b"event: message\ndata: " + line(it),
        None,
    ),
    open_stream_lacks_data_field=(
        "The response stands in an open stream with no `data:`: works, or that is soon named.",
        lambda it: line(it) + b"\n",
        r"data:|`data`|jsonrpc",
    ),
    open_stream_pretty_printed=(
        "Only the first line of indented JSON has `data:`: works, or the bad event is soon named.",
        lambda it: b"data: " + json.dumps(it, indent=2).encode() + b"\n\n",
        r"data:|`data`|(not valid|invalid|malformed|not) JSON|jsonrpc",
    ),
    open_stream_wrong_id=(
        "An open stream brings a result under another id: works, or the id is soon named.",
        lambda it: event(it | {"id": 90417}),
        "90417",
    ),
    open_stream_error_in_words=(
        "An open stream brings an `error` event in a gateway's own form: it is soon quoted.",
        lambda _: b'event: error\ndata: {"detail":"upstream pool is drained"}\n\n',
        "pool is drained",
    ),
)
def left_open(lab, frame, cause):
    def answer(http):
        http.stream()
        http.wfile.write(frame(healthy(http)))
        http.hold()

    works_or_names(behind(lab, at("tools/call", answer)), cause)


@rows(
    accepted_and_forgotten=("A call gets 202 and nothing more: that is named.", says(202), "202"),
    sign_in_page=(
        "A call gets a proxy's sign-in page with 200: the page is named.",
        says(200, b"<html><title>Corp sign-in</title></html>", ("Content-Type", "text/html")),
        "html|Corp sign-in",
    ),
    connection_dropped=(
        "The connection closes before the call's reply: that is named.",
        hang_up,
        "closed|reset|ended|broke",
    ),
)
def no_response(lab, act, cause):
    fails_naming(behind(lab, at("tools/call", act)), cause)


@case
def gzip_unasked(lab):
    """A CDN compresses the call's reply in spite of `identity`: works, or gzip is named."""

    def squeeze(http):
        headers = [("Content-Type", JSON), ("Content-Encoding", "gzip")]
        http.reply(200, gzip.compress(encode(healthy(http))), headers)

    behind(lab, at("tools/call", squeeze)).works_or_names("gzip")
