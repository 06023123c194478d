"""Bytes on a child's pipes that are not one JSON message to a line."""

import json

from harness import Server, case, encode, framed, over_stdio, require, text
from support.judging import fails_naming, works_or_names
from support.mocks import is_tool_result, line, notice
from support.tables import rows

LOG = encode(notice("message", level="info", data="warming up"))


def lsp(response):
    return b"Content-Length: %d\r\n\r\n%s" % (len(encode(response)), encode(response))


@rows(
    content_length_framing=(
        "Responses are framed as in LSP: works, or the framing is named.",
        lsp,
        "Content-Length",
    ),
    pretty_printed=(
        "Each response is indented over many lines: works, or the lines are named.",
        lambda it: json.dumps(it, indent=2).encode() + b"\n",
        r"pretty|(several|multiple|many|more than one) lines?|multi-?line|newline|line break",
    ),
    two_messages_on_a_line=(
        "A notification and the response share a line: works, or the line is quoted.",
        lambda it: LOG + line(it),
        r"warming up|one line|same line|trailing",
    ),
    log_prefix=(
        "A process manager puts its prefix before each line: works, or the prefix is quoted.",
        lambda it: b"[12:00:07] web.1 | " + line(it),
        r"web\.1",
    ),
    colour_codes=(
        "Each response is wrapped in ANSI codes: works, or the codes are shown.",
        lambda it: b"\x1b[0m\x1b[32m" + encode(it) + b"\x1b[0m\n",
        r"\[32m|ANSI|escape",
    ),
    nul_padding=(
        "A C server writes each string's NUL after the newline: works, or the NUL is named.",
        lambda it: line(it) + b"\0",
        r"\bNUL\b|\\u0000|\\0|\\x00|\\u\{0\}",
    ),
    bom_on_every_line=(
        "Each response begins with a byte order mark: works.",
        lambda it: b"\xef\xbb\xbf" + line(it),
        None,
    ),
    utf16=(
        "PowerShell writes UTF-16: works, or the encoding is named.",
        lambda it: (json.dumps(it) + "\r\n").encode("utf-16"),
        r"UTF-?(16|8)",
    ),
    carriage_returns_only=(
        "Lines end in CR alone: works, or the line ending is named.",
        lambda it: encode(it) + b"\r",
        r"newline|line (end|break|feed)|carriage",
    ),
    sse_on_stdout=(
        "A bridge passes SSE events on as they are: works, or they are quoted.",
        lambda it: b"event: message\ndata: " + line(it) + b"\n",
        r"data:|event:|\bSSE\b",
    ),
    python_repr=(
        "The server prints dictionaries in place of JSON: works, or one is quoted.",
        lambda it: f"{it!r}\n".encode(),
        r"'jsonrpc'|Python|single quot",
    ),
    json_logs_between=(
        "A logger writes JSON objects, some with an `id`, to stdout: they are skipped.",
        lambda it: line({"level": 30, "id": it["id"], "msg": "handled"}) + b"\n" + line(it),
        None,
    ),
)
def every_response(lab, frame, cause):
    works_or_names(framed(lab, frame), cause)


@rows(
    nan_in_a_result=(
        "Python writes NaN into a result: works, or the bad JSON is named.",
        lambda it: line(it | {"result": text() | {"structuredContent": {"mean": float("nan")}}}),
        r"NaN|(not valid|invalid|malformed|not) JSON",
    ),
    latin1_in_a_result=(
        "A result has a Windows-1252 byte: works, or UTF-8 is named.",
        lambda it: line(it).replace(b"lanterns", b"lanterns caf\xe9"),
        r"UTF-?8",
    ),
    cut_surrogate_pair=(
        "A result was truncated inside an emoji: works, or the escape is named.",
        lambda it: line(it).replace(b"lanterns", b"lanterns \\ud83d"),
        r"surrogate|escape",
    ),
    raw_newline_in_a_string=(
        "A result's text has an unescaped newline: works, or the bad JSON is named.",
        lambda it: line(it).replace(b"lanterns", b"lanterns\nand more"),
        r"(not valid|invalid|malformed|not) JSON|newline|lanterns",
    ),
    print_without_newline=(
        "The tool prints dots with no newline before its response: works, or they are quoted.",
        lambda it: b"Fetching..." + line(it),
        "Fetching",
    ),
)
def only_the_call(lab, frame, cause):
    framed(lab, lambda it: frame(it) if is_tool_result(it) else line(it)).works_or_names(cause)


@rows(
    npx_prompt_on_stdout=(
        "A launcher waits at a prompt on stdout: the prompt is soon quoted.",
        "stdout",
        b"Need to install the following packages:\n  shelf-mcp@1.4.0\nOk to proceed? (y) ",
        "Ok to proceed",
    ),
    passphrase_prompt_on_stderr=(
        "A launcher waits at a prompt on stderr: the prompt is soon quoted.",
        "stderr",
        b"Enter passphrase for key 'id_ed25519': ",
        "Enter passphrase",
    ),
)
def prompts(lab, pipe, prompt, quote):
    def launcher(pipes):
        getattr(pipes, pipe).write(prompt)
        pipes.stdin.read()

    fails_naming(over_stdio(lab, launcher), quote)


@case
def responses_on_stderr(lab):
    """The server writes its responses to stderr: works, or that is soon said."""

    def mixed_up(pipes):
        pipes.stdout = pipes.stderr
        pipes.serve(Server())

    over_stdio(lab, mixed_up).works_or_names(
        r"(?s)stderr.*(jsonrpc|stdout)|(response|JSON).*stderr"
    )


@case
def only_an_echo(lab):
    """The command is no server, and repeats its input as `cat` does: the echo is named."""

    def cat(pipes):
        for request in pipes.stdin:
            pipes.stdout.write(request)

    fails_naming(over_stdio(lab, cat), r"echo|own (request|message)|(sent|sends|came) back|repeat")


@case
def echo_before_each_response(lab):
    """A terminal (`docker run -t`) echoes each request, then responds: works, or that is named."""

    def terminal(pipes):
        for message in pipes.messages():
            for it in filter(None, (message, Server().answer(message))):
                pipes.stdout.write(encode(it) + b"\r\n")

    over_stdio(lab, terminal).works_or_names(r"echo|own (request|message)|(sent|sends|came) back")


@case
def skipped_banner_is_reported(lab):
    """A banner precedes the first response: works, and `--verbose` tells of the banner."""

    def chatty(pipes):
        pipes.stdout.write(b"Shelf server 1.4 is listening\n")
        pipes.serve(Server())

    run = lab.call("-v", "--", lab.stdio(chatty).path)
    require(run.shows() and "Shelf server" in run.err, str(run))
