"""Verdicts on a run of the command, beyond those of the harness."""

import re

from harness import QUICK, require

LIBRARY_NAME = r"\b[A-Z]\w+::\w+|\b[a-z_]+\(\)|`[a-z]+(_[a-z]+)+`"


def works_or_names(run, cause):
    """Requires the tool's answer or, if there is a `cause`, a quick error that matches it."""
    if cause:
        run.works_or_names(cause)
    else:
        run.works()


def fails_naming(run, *facts, within=QUICK):
    """Requires an error in time, which matches each of these patterns."""
    for fact in facts:
        require(run.names(fact, within), f"no timely error with /{fact}/; {run}")


def omits(run, pattern):
    """Requires that nothing on stderr matches the pattern."""
    found = re.search(pattern, run.err)
    require(not found, f"it says {found and found[0]!r}; {run}")


def leads_with(run, step):
    """Requires an error that begins with this step, and doesn't blame the probe."""
    opening = run.err.rpartition("error: ")[2] if run.err.count("error: ") == 1 else run.err
    require(run.code != 0 and re.search(step, opening[:120]), f"{step} does not lead; {run}")
    omits(run, r"server/discover|\bprobe")


def advises(run, flag):
    """Requires a quick error that names this flag, and nothing that only a program could call."""
    fails_naming(run, rf"{flag}(?![\w-])")
    omits(run, LIBRARY_NAME)
