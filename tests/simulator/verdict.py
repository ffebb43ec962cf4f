"""Run one seed, and judge what it left."""

import json
from collections import Counter, defaultdict

import structlog.testing
from aiokafka import TopicPartition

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
        wallet = judge(world.sent.values(), world.lines, world.dead_letters)
        assert world.gateway.released == wallet.released, "the money helper paid otherwise"
        _check_nobody_had_an_edge(world)
        if not any(world.faults[fault.__name__] for fault in INEXACT):
            _check_each_record_was_answered_once(world)
            _check_no_reader_paced_a_bet(world)
        verdict = verify(world.lines)
        # The broker's clock jumps here too, and one that goes back looks like an early expiry.
        excused = "reached the broker" if world.faults["jump_the_clock"] else None
        faults = [each for each in verdict.findings if not (excused and excused in each.detail)]
        assert verdict.passed or (verdict.findings and not faults), faults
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
    _check_no_clock_or_flood_could_choose(world)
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


def _check_no_clock_or_flood_could_choose(world):
    """A lost batch may have ended a round as empty, or dealt a bet that could expire."""
    events = [json.loads(line) for line in world.lines]
    trusted = {event.get("round_id") for event in events if event["type"] in _OPERATORS}
    dealt = {event["round_id"] for event in events if event["type"] == "card_dealt"}
    kept, placed = (
        set(world.lines),
        {event["bet"] for event in events if event["type"] == "bet_placed"},
    )
    for batch in world.shown:
        # A cut log keeps the first part of a batch.
        for event in (json.loads(line) for line in batch if line not in kept):
            if event.get("round_id") in trusted or "command" not in event:
                continue
            if event.get("reason") == "expired":
                assert event["round_id"] not in dealt, "an edge: a round was dealt after its seed"
            is_single = world.crowd.modes[event["table"]] == "single"
            if is_single and event["type"] == "bet_placed" and "valid_until" in event["command"]:
                assert event["bet"] not in placed, "an edge: a clock chose whether a seen bet stood"


def _check_no_reader_paced_a_bet(world):
    """Whether a bet is in time for its round never depends on when a batch is played."""
    answers, taken_at = defaultdict(set), defaultdict(set)
    for number in range(world.partitions):
        for record in world.log.records[TopicPartition(TOPICS.bets, number)]:
            taken_at[record.value].add(record.timestamp)
    for event in (json.loads(line) for batch in world.shown for line in batch):
        if event["type"] == "bet_placed" or event.get("reason") == "too_soon":
            sent = json.dumps(world.sent[event["cause"]]).encode()
            assert event["queued"] in taken_at[sent], f"{event} lacks the broker's time"
            answers[event["cause"]].add(event["type"])
    assert all(len(each) == 1 for each in answers.values()), "an edge: a clock paced a bet"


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
    queued, mangled = Counter(), set(world.gateway.mangled.values())
    for place, records in world.log.records.items():
        for record in world.log.between(place, 0, len(records)):
            if (
                place.topic in TOPICS.commands
                and b'"id"' in record.value
                and record.value not in mangled
            ):
                command = json.loads(record.value)
                is_home = partition_of(command["table"], world.partitions) == place.partition
                queued[command["id"]] += is_home and command["id"] in world.sent
    firsts = [event for event in map(json.loads, world.lines) if "command" in event]
    answered = Counter(event["cause"] for event in firsts if event["cause"] in world.sent)
    assert answered == +queued, f"lost {+queued - answered}, or doubled {answered - queued}"
