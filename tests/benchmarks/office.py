"""The back office's searches on ten times the history, and its pages of 100,000 tables.

Each figure is the CPU time of the query service and of its sessions at PostgreSQL, so other work
on the machine changes it little.
"""

import html
import json
import re
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import partial
from itertools import islice
from random import Random
from statistics import median

import psycopg

from blackjack.record.period import Period
from blackjack.serve.runtime.intake import read_command
from blackjack.serve.runtime.keys import Keyring
from blackjack.serve.runtime.tables import Tables
from tests.api.serving import Process
from tests.benchmarks.driver import PHASE_SECONDS_MAX
from tests.benchmarks.figures import REPEATS, compare, tell
from tests.benchmarks.query_service import databases
from tests.support.crowd import Crowd
from tests.support.forger import saved
from tests.support.records import play_record
from tests.support.story import KEY

ASKS = 15
MODES = {"roma": "live"} | {f"solo-{number}": "single" for number in range(7)}
ROUNDS = 60  # At each table. So the short history fills every page, and both sides send as much.
PAGES_COMPARED = 100


class _WithTickets(Crowd):
    def _bet(self, event, player):
        bet = super()._bet(event, player)
        return bet | {"meta": {"brand": "a", "ticket": bet["id"]}}


@contextmanager
def _service(folder, lines, url):
    """The service once it has read the lines, and a clock of its CPU time in milliseconds."""
    record = saved(folder / f"{len(lines)}.jsonl", lines)
    with Process(folder, "--record", record, "--database", url) as api:
        api.ready(PHASE_SECONDS_MAX).get("/office/tables")  # A session is opened when it is needed.
        pids = [api.process.pid]
        if url.startswith("postgres"):
            with psycopg.connect(url) as own:
                others = "datname = current_database() AND pid <> pg_backend_pid()"
                query = f"SELECT pid FROM pg_stat_activity WHERE {others} AND usename IS NOT NULL"
                pids += [pid for (pid,) in own.execute(query)]
        # This is clock_getcpuclockid, which Python lacks. /proc counts only in steps of 10 ms.
        yield api, lambda: 1000 * sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def _searches(bet):
    """By name: a route, its parameters, and what its answer must hold."""
    id_, player, table = bet["lines"][0]["ref"], bet["player"], bet["table"]
    ticket, round_id = f"ticket:{bet['meta']['ticket']}", bet["round_id"]
    day = dict.fromkeys(("from", "to"), Period().show(bet["time"])[:10])
    local_day = {name: Period().show(bet["time"] + 3_600_000)[:10] for name in day}
    in_lagos = {"zone": "Africa/Lagos", **local_day}
    return {
        "a player": ("/office/", {"q": player}, "Player's result"),
        "a player's day in a time zone": ("/office/", {"q": player, **in_lagos}, round_id),
        "a round": ("/office/", {"q": round_id}, "Holds"),
        "a table's day": ("/office/", {"q": table, **day}, round_id),
        "a command": ("/office/", {"q": id_}, round_id),
        "a ticket": ("/office/", {"q": ticket}, round_id),
        "a pair that every bet has": ("/office/", {"q": "brand:a"}, "Older"),
        "nothing": ("/office/", {"q": f"no-{id_}"}, "Nothing found"),
        "JSON, a command's id": ("/v1/commands", {"id": id_}, round_id),
        "JSON, a day": ("/v1/rounds", {"limit": 10, **day}, "round_id"),
        "JSON, a table's day": ("/v1/rounds", {"table": table, **day}, round_id),
        "JSON, a player's day": ("/v1/rounds", {"player": player, **day}, round_id),
        "JSON, a ticket": ("/v1/rounds", {"meta": ticket}, round_id),
    }


def _cost(api, clock, path, parameters, expected):
    began = clock()
    answer = api.http.get(path, params=parameters, follow_redirects=True)
    spent = clock() - began
    if answer.status_code != 200 or expected not in answer.text:
        raise AssertionError(f"a wrong answer to {answer.url}")
    return spent, answer.text


async def searches(_):
    """Each search of the back office and of the JSON routes, at ten times the history"""
    play = partial(play_record, modes=MODES, kind=_WithTickets, step=timedelta(minutes=3))
    short, long = play(rounds=ROUNDS), play(rounds=10 * ROUNDS)
    print(f"  {len(short.lines):,} events, and {len(long.lines):,}")
    bets = [[e for e in each.events if e["type"] == "player_settled"] for each in (short, long)]
    with databases() as (folder, kinds):
        for kind, new_database in kinds.items():
            with ExitStack() as stack:
                sides = [
                    stack.enter_context(_service(folder, lines, new_database(len(lines))))
                    for lines in (short.lines, long.lines)
                ]
                for name in _searches(bets[0][0]):
                    at_first, later = _medians(sides, name, bets)
                    tell(f"{kind}: {name}", at_first, "ms")
                    compare("  at ten times the history", later, at_first, at_most=1.3)


def _medians(sides, name, bets):
    """The sides take turns, about bets from anywhere in their histories."""
    random, medians = Random(1), []

    def cost(side, own_bets):
        return _cost(*side, *_searches(random.choice(own_bets))[name])[0]

    for _ in range(REPEATS):
        turns = [list(map(cost, sides, bets)) for _ in range(ASKS)]
        medians.append([median(side) for side in zip(*turns, strict=True)])
    return zip(*medians, strict=True)


async def office_tables(_, count=100_000):
    """Paging through 100,000 tables in the back office"""
    tables, lines = Tables(Keyring(KEY)), []
    for number in range(count):
        opening = {"type": "open_table", "id": "open", "mode": "single", "currency": "EUR"}
        command = read_command(json.dumps(opening | {"table": f"table-{number}"}).encode())
        command.time = 1
        lines += tables.handle(command).lines
    del tables
    with databases() as (folder, kinds):
        for kind, new_database in kinds.items():
            with _service(folder, lines, new_database("tables")) as side:
                paths = _every_page(side, count)
                ends = zip(paths[1:], paths[-2::-1], strict=True)  # They take turns.
                turns = [
                    [_cost(*side, path, None, "table-")[0] for path in pair]
                    for pair in islice(ends, PAGES_COMPARED)
                ]
            first, last = map(median, zip(*turns, strict=True))
            tell(f"{kind}: each of the first pages, of {len(paths):,}", [first], "ms")
            compare("  each of the last", [last], [first], at_most=1.3)


def _every_page(side, count):
    """Follow the links from the first page to the last, and return each page's path."""
    paths, seen = ["/office/tables"], []
    while True:
        _, page = _cost(*side, paths[-1], None, "table-")
        seen += re.findall(r">(table-\d+)<", page)
        if not (onward := re.search(r'rel="next" href="\./([^"#]*)', page)):
            break
        paths.append(f"/office/{html.unescape(onward[1])}")
    if not len(seen) == len(set(seen)) == count:
        raise AssertionError(f"the pages have {len(seen)} tables")
    return paths
