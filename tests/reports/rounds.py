"""Rounds, told in this process."""

from datetime import UTC

import click

from blackjack.record.period import Period
from blackjack.record.search import Wanted, find_round
from blackjack.reports.cli.round_output import story_lines
from blackjack.reports.explain.narrator import AUDITOR, Reader
from blackjack.reports.explain.story import tell
from tests.support.story import live_table

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J\u202e[red]"
SPELT_OUT = "</script><img src=x onerror=alert(1)>\\x1b[2J\\u202e[red]"


def story_of(lines, table=None, number="1", player=None, zone=UTC):
    found = find_round(enumerate(lines, 1), Wanted(table, number, player))
    return tell(found, Reader(player) if player else AUDITOR, Period(zone=zone))


def text_of(story):
    return click.unstyle("\n".join(story_lines(story, 1000)))


def hostile_events():
    table = live_table().bet({"1": 100}, HOSTILE, id=HOSTILE, client_seed=HOSTILE).expire()
    table.bet({"1": 100}, HOSTILE, id=HOSTILE + "!").void(reason=HOSTILE, by=HOSTILE)
    events = [event | {"table": HOSTILE} for event in table.events]
    for event in events:
        event.get("command", {})["table"] = HOSTILE
    return events
