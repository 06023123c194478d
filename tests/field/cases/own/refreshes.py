"""Only a definite refusal of the grant costs a login."""

import time
from concurrent.futures import ThreadPoolExecutor

from harness import Provider, case, require, when
from support.judging import advises
from support.mocks import Log, at, hang_up, says
from support.oauth import TOKEN, lasts, logged_in, refreshes
from support.tables import rows


@rows(
    trouble_as_an_oauth_error=(
        "Refreshes get 400 and `temporarily_unavailable` for a while: the login is kept.",
        says(400, {"error": "temporarily_unavailable"}),
    ),
    trouble_as_invalid_grant_in_a_500=(
        "A provider whose database is down gives 500 and `invalid_grant`: the login is kept.",
        says(500, {"error": "invalid_grant"}),
    ),
    trouble_as_a_firewalls_page=(
        "Refreshes get a firewall's 403 page for a while: the login is kept.",
        says(403, b"<html>Just a moment</html>", ("Content-Type", "text/html")),
    ),
    trouble_in_slacks_words=(
        "Refreshes get 200 and `internal_error` for a while: the login is kept.",
        says(200, {"ok": False, "error": "internal_error"}),
    ),
    trouble_as_a_dropped_connection=(
        "Refreshes lose their connections for a while: the login is kept.",
        hang_up,
    ),
)
def passing(lab, act):
    provider = Provider()
    site = logged_in(lab, provider)
    site.routes.insert(0, at(TOKEN, act))
    provider.valid.clear()
    for _ in range(2):
        run = lab.call("--timeout", 4, "--url", site.url)
        require(run.code != 0, f"it worked with no token; {run}")
    del site.routes[0]
    lasts(lab, site.url, provider)


@case
def refused_grant_is_dropped(lab):
    """A refresh gets `invalid_grant`: a login is advised, and that token is not tried again."""
    log, provider = Log(), Provider()
    url = logged_in(lab, provider, log, when(refreshes, 400, {"error": "invalid_grant"})).url
    provider.valid.clear()
    for _ in range(2):
        advises(lab.call("--url", url), "mcp-sansio login")
    count = sum(map(refreshes, log))
    require(count == 1, f"{count} refreshes")


@case
def refresh_token_is_not_rotated(lab):
    """A refresh brings no new refresh token: the old one is used again."""
    provider, log = Provider(), Log()

    def renew(http):
        if refreshes(http):
            provider.valid[token := f"renewed-{len(log)}"] = []
            http.reply(200, {"access_token": token, "token_type": "bearer", "expires_in": "3600"})

    lasts(lab, logged_in(lab, provider, log, renew).url, provider)


@case
def four_processes_at_once(lab):
    """Four commands meet an expired token together: one refreshes, and all work."""
    provider = Provider()
    url = logged_in(lab, provider, lambda http: refreshes(http) and time.sleep(0.5)).url
    provider.valid.clear()
    with ThreadPoolExecutor(4) as pool:
        for run in pool.map(lambda _: lab.call("--url", url), range(4)):
            run.works()
    require(provider.refreshes == 1, f"{provider.refreshes} refreshes")
    lasts(lab, url, provider)
