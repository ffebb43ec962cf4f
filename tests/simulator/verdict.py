"""Run one seed, and judge what it left."""

import json
from collections import Counter, defaultdict

import structlog.testing

from blackjack.audit.verify import verify
from blackjack_contracts import partition_of
from tests.simulator.faults import INEXACT
from tests.simulator.process import NEW_KEY, OLD_KEY, TOPICS
from tests.simulator.world import World
from tests.support.judge import check_no_secret, judge


def run_seed(seed):
    try:
        with structlog.testing.capture_logs() as logs:
            world = World(seed).run()
        judge(world.sent.values(), world.lines, world.dead_letters)
        _check_nobody_had_an_edge(world)
        if not any(world.faults[fault.__name__] for fault in INEXACT):
            _check_each_record_was_answered_once(world)
        verdict = verify(world.lines)
        assert verdict.passed, verdict.findings
        snapshots = [
            r.value
            for p, rs in world.log.records.items()
            if p.topic == TOPICS.snapshots
            for r in rs[-3:]
        ]
        elsewhere = (repr(logs).encode(), repr(world.dead_letters).encode(), *snapshots)
        check_no_secret((OLD_KEY, NEW_KEY), world.lines, *elsewhere)
    except Exception as error:
        error.add_note(f"Seed {seed} failed. Run it again with: make simulate ARGS='1 {seed}'")
        raise
    return world


_DECISIONS = ("bet_placed", "bet_cancelled", "action_taken", "window_closed")
_OPERATORS = ("table_closing", "table_halted")  # They are trusted, and may change a round.


def _check_nobody_had_an_edge(world):
    """Whoever saw a card in a batch that was lost could not then decide otherwise."""
    final, interfered = _stories(map(json.loads, world.lines))
    for batch in world.shown:
        shown, also = _stories(map(json.loads, batch))
        for round_id in shown.keys() & final.keys() - interfered - also:
            story = shown[round_id]
            while story and story[-1][0] != "card_dealt":
                story.pop()
            played = final[round_id]
            starts = range(len(played) - len(story) + 1)
            is_kept = any(played[at : at + len(story)] == story for at in starts)
            assert is_kept, f"an edge: round {round_id} showed {story}, and then went otherwise"


def _stories(events):
    stories, interfered = defaultdict(list), set()
    for event in events:
        kind, round_id = event["type"], event.get("round_id")
        if kind in _OPERATORS or event.get("outcome") == "void":
            interfered.add(round_id)
        elif kind in (*_DECISIONS, "card_dealt", "round_opened"):
            stories[round_id].append((kind, event["cause"], event.get("card")))
    return stories, interfered


def _check_each_record_was_answered_once(world):
    queued = Counter()
    for place, records in world.log.records.items():
        for record in world.log.between(place, 0, len(records)):
            if place.topic in TOPICS.commands and b'"id"' in record.value:
                command = json.loads(record.value)
                is_home = partition_of(command["table"], world.partitions) == place.partition
                queued[command["id"]] += is_home and command["id"] in world.sent
    firsts = [event for event in map(json.loads, world.lines) if "command" in event]
    answered = Counter(event["cause"] for event in firsts if event["cause"] in world.sent)
    assert answered == +queued, f"lost {+queued - answered}, or doubled {answered - queued}"
