"""Rounds, told in this process."""

import json
from datetime import UTC

import click

from blackjack.record.gap_marker import gap_marker_line
from blackjack.record.period import Period
from blackjack.record.search import Wanted, find_round
from blackjack.reports.cli.round_output import story_lines
from blackjack.reports.explain.narrator import AUDITOR, Reader
from blackjack.reports.explain.page import round_page
from blackjack.reports.explain.story import tell
from tests.reports.reporting import play_out
from tests.support.story import live_table, single_table

HOSTILE = "</script><img src=x onerror=alert(1)>\x1b[2J\u202e[red]"
SPELT_OUT = "</script><img src=x onerror=alert(1)>\\x1b[2J\\u202e[red]"
# The ways to open a single table, by what silence then does.
SILENCES = {"chart": {}, "stand": {"on_silence": "stand"}, "no rule": {"defaults": 1}}


def silent_round(silence):
    """Play a true shuffle until the house has moved two hands, of which one began under 12.

    Return the table, and that round's number.
    """
    story = single_table(**SILENCES[silence])
    for number in range(1, 50):
        play_out(story.bet({"1": 1000, "2": 1000}))
        events = [event for event in story.events if event.get("round") == number]
        totals = {e["hand"]: e["total"] for e in [e for e in events if "card" in e][:5]}
        moved = {e["hand"] for e in events if e["type"] == "hand_moved" and e["by"] == "expiry"}
        if moved == {"1", "2"} and totals["1"] < 12:
            return story, number
    raise AssertionError("The shuffle dealt no such round.")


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


def page_of(lines, config, player=None, check=None, log_key=None):
    """The page of the round that `lines` begin with, under the rules that `config` states."""
    first = json.loads(lines[0])
    record = [gap_marker_line(first["table"], first["seq"], config), *lines]
    found = find_round(enumerate(record, 1), Wanted(round=first["round_id"]))
    story = tell(found, Reader(player), Period())
    if check is None:
        return round_page(story)
    return round_page(check.applied_to(story), check.receipt, log_key)
