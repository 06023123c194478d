"""Subscriptions have the same outcomes in both eras."""

import re

from harness import Refusal, Server, case, hello, modern, require
from support.mocks import notice
from support.tables import rows

OPEN, LOCKED = "shelf://open", "shelf://locked"
FULL = {"tools": {"listChanged": True}, "resources": {"subscribe": True}}


def legacy_era(capabilities, granted):
    def behave(pipes):
        def subscribe(params):
            if params["uri"] not in granted:
                raise Refusal(-32602, "Not allowed")
            pipes.send(notice("resources/updated", uri=params["uri"]))
            return {}

        methods = {"resources/subscribe": subscribe, "resources/unsubscribe": {}}
        pipes.serve(Server({"initialize": hello(capabilities=capabilities), **methods}))

    return behave


def modern_era(capabilities, granted):
    def behave(pipes):
        for message in pipes.messages():
            if message.get("method") == "subscriptions/listen":
                wanted = message["params"]["notifications"]
                uris = [uri for uri in wanted.get("resourceSubscriptions", []) if uri in granted]
                meta = {"io.modelcontextprotocol/subscriptionId": message["id"]}
                given = wanted | {"resourceSubscriptions": uris}
                pipes.send(notice("subscriptions/acknowledged", _meta=meta, notifications=given))
                for uri in uris:
                    pipes.send(notice("resources/updated", _meta=meta, uri=uri))
            elif response := modern(capabilities=capabilities).answer(message):
                pipes.send(response)

    return behave


def watch(lab, behaviour, *uris):
    return lab.cli("watch", *uris, "--timeout", 3, "--", lab.stdio(behaviour).path)


@rows(
    one_of_two_refused_2025=("A 2025 server refuses one of two URIs: it is named.", legacy_era),
    one_of_two_refused_2026=("A 2026 server leaves out one of two URIs: it is named.", modern_era),
)
def partly_refused(lab, era):
    def about_locked(run):
        lines = re.sub(r"[\d. ]+", " ", f"{run.out}\n{run.err}").splitlines()
        return {line for line in lines if LOCKED in line}

    whole = watch(lab, era(FULL, [OPEN, LOCKED]), OPEN, LOCKED)
    require(whole.code == 0 and about_locked(whole), f"with both granted: {whole}")
    part = watch(lab, era(FULL, [OPEN]), OPEN, LOCKED)
    require(about_locked(part) - about_locked(whole), str(part))


def alike(lab, capabilities, granted, *uris):
    old, new = (watch(lab, era(capabilities, granted), *uris) for era in (legacy_era, modern_era))
    outcomes = {(run.code, run.shows("resources/updated")) for run in (old, new)}
    require(len(outcomes) == 1, f"2025: {old}; 2026: {new}")


@case
def no_subscribe_capability(lab):
    """Resources can't be subscribed to: `watch URI` ends alike in both eras."""
    alike(lab, FULL | {"resources": {}}, [], OPEN)


@case
def partial_grant_ends_alike(lab):
    """One of two URIs is refused: `watch` ends alike in both eras."""
    alike(lab, FULL, [OPEN], OPEN, LOCKED)
