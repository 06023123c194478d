"""Children: their stderr, their exits, their environment and their own children."""

import fcntl
import time

from harness import Server, case, over_stdio, require
from support.judging import fails_naming


@case
def stderr_flood(lab):
    """The child writes 2 MB to stderr, with no newline, before it reads: works."""

    def noisy(pipes):
        pipes.stderr.write(b"#" * 2_000_000)
        pipes.serve(Server())

    over_stdio(lab, noisy).works()


@case
def crash_during_a_call(lab):
    """The child dies in a call, after a long log: the error has the log's end and the status."""

    def crash(pipes):
        for message in pipes.messages():
            if message.get("method") == "tools/call":
                pipes.stderr.write(b"debug: fine so far\n" * 5000 + b"MemoryError: shelf 9\n")
                return 37
            if response := Server().answer(message):
                pipes.send(response)

    fails_naming(over_stdio(lab, crash), "MemoryError: shelf 9", r"\b37\b")


@case
def grandchild_is_ended(lab):
    """A launcher leaves a process that ignores SIGTERM: it is gone when the command is."""
    lock = lab.write("lock", "")
    script = 'exec 9<"$1"; flock 9; (trap "" TERM; exec sleep 20) & exec "$0" 9<&-'
    lab.call("--", "/bin/sh", "-c", script, lab.stdio().path, lock).works()
    with lock.open() as file:
        for _ in range(50):
            try:
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.1)
    require(False, "the grandchild still holds its lock")


@case
def environment_depends_on_who_launches(lab):
    """The shell has a secret and a CA file: an entry gets only the file, a typed command both."""
    program, shell = lab.stdio(), {"BANK_TOKEN": "t0p-5ecret", "NODE_EXTRA_CA_CERTS": "/ca.pem"}
    config = lab.write("mcp.json", {"mcpServers": {"shelf": {"command": program.path}}})
    lab.call("--config", config, env=shell).works()
    lab.call("--", program.path, env=shell).works()
    got = [sorted(shell.keys() & launch["env"].keys()) for launch in program.launches]
    require(got == [["NODE_EXTRA_CA_CERTS"], sorted(shell)], f"the children got {got}")
