"""What can go wrong in the simulator. Each fault is given the world, and a partition."""

import json
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.structs import OffsetAndMetadata

from blackjack.serve.runtime.keys import Keyring
from tests.simulator.log import Fenced
from tests.simulator.process import KEYRINGS, NEW_KEY, OLD_KEY, TOPICS, Crash


def _with_a_batch(world, number, finish):
    """Give `finish` the owner and its next batch."""
    if world.log.is_up:
        with suppress(Fenced, Crash):
            owner = world.owner(number)
            world.deliver(faulty=True)  # So that the batch is seldom empty.
            if world.random.random() < 0.5:
                owner.partition.owe_a_snapshot()
            finish(owner, owner.poll())
            return
    world.owners.pop(number, None)


def _any_subset(world):
    return lambda _: world.random.random() < 0.5


def crash_before_commit(world, number):
    _with_a_batch(world, number, lambda owner, batch: owner.write(batch))
    world.owners.pop(number, None)


def lose_markers(world, number):
    _with_a_batch(world, number, lambda owner, batch: owner.commit(batch, _any_subset(world)))


def lose_markers_and_crash(world, number):
    _with_a_batch(
        world, number, lambda owner, batch: owner.commit(batch, _any_subset(world), crash=True)
    )


def lose_markers_and_crash_in_the_repair(world, number):
    lose_markers_and_crash(world, number)
    while world.log.is_up and world.random.random() < 0.7:
        with suppress(Crash):
            world.start(number, KEYRINGS[0], crash_losing=_any_subset(world))


def lose_markers_before_an_upgrade(world, number):
    """The first release did not stamp its offsets."""
    if world.log.is_up:
        lose_markers_and_crash(world, number)
        world.owners.pop(number, None)
        for place, stored in world.log.offsets.items():
            if place.partition == number:
                world.log.offsets[place] = stored._replace(metadata="")


def cut_the_logs(world, number):
    """The events come back short, anywhere that no wallet has read, and perhaps the rest too."""
    log, chance = world.log, world.random
    if not log.is_up:
        return
    world.owner(number)
    before = dict(log.offsets)
    _with_a_batch(world, number, lambda owner, batch: owner.commit(batch, crash=True))
    events, snapshots = (TopicPartition(t, number) for t in (TOPICS.events, TOPICS.snapshots))
    del log.records[events][chance.randint(world.read_to[events], len(log.records[events])) :]
    if chance.random() < 0.3:
        del log.records[snapshots][chance.randint(0, len(log.records[snapshots])) :]
    if chance.random() < 0.3:
        log.offsets = before
    world.was_cut.add(number)


def follow_the_runbook(world, number, refusal):
    """Under 'Damaged events': drop half a command, skip what is queued, void the open rounds."""
    assert number in world.was_cut and "'Damaged events'" in refusal, refusal
    world.was_cut.remove(number)
    world.faults["refused"] += 1
    log, events = world.log, TopicPartition(TOPICS.events, number)
    whole = [r for r in log.between(events, 0, log.stable(events)) if b'"end":true' in r.value]
    del log.records[events][max(whole[-1].offset + 1 if whole else 0, world.read_to[events]) :]
    for topic in TOPICS.commands:
        place = TopicPartition(topic, number)
        log.offsets[place] = OffsetAndMetadata(len(log.records[place]), "")
    last = {event["table"]: event for event in (json.loads(record.value) for record in whole)}
    for table, event in last.items():
        if "round_id" in event:
            void = {"type": "void_round", "id": f"void-{table}-{event['seq']}", "table": table}
            void = json.dumps(void | {"round_id": event["round_id"]}).encode()
            log.append(TopicPartition(TOPICS.control, number), void, world.wall)


def crash_after_commit(world, number):
    if world.log.is_up:
        world.serve(world.owner(number))
    world.owners.pop(number, None)


def pause_and_lose_the_partition(world, number):
    if number in world.owners and world.log.is_up:
        world.zombies.append(world.owners.pop(number))
        world.owner(number)


def wake_a_paused_process(world, _):
    if world.zombies and world.log.is_up:
        world.serve(world.zombies.pop())


def stop_the_broker(world, _):
    world.log.is_up = False


def jump_the_clock(world, _):
    world.skew += world.random.randint(-3_600_000, 3_600_000)


def spoil_the_snapshot(world, number):
    for part in world.log.records[TopicPartition(TOPICS.snapshots, number)][-2:]:
        part.value = world.random.choice((b"", part.value[:-1], b"junk"))


def start_without_a_key(world, number):
    if world.log.is_up:
        world.start(number, Keyring(NEW_KEY))


class _Faulty(Keyring):
    """Raises in the middle of a command, now and then."""

    def __init__(self, chance):
        super().__init__(OLD_KEY, [NEW_KEY])
        self._chance = chance

    def _maybe_raise(self):
        if self._chance.random() < 0.3:
            raise ZeroDivisionError

    def shoe(self, round_, decks):
        self._maybe_raise()
        return super().shoe(round_, decks)

    def commitment_for(self, table, cause):
        if table.seq:
            self._maybe_raise()
        return super().commitment_for(table, cause)


def start_with_a_faulty_engine(world, number):
    if world.log.is_up:
        world.start(number, _Faulty(world.random))


def send_rubbish(world, number):
    forged = {"type": "expire", "id": "x", "table": "roma", "round_id": "r", "window": 1}
    value = world.random.choice((b"", b"{", b"[]", json.dumps(forged).encode()))
    place = TopicPartition(world.random.choice(TOPICS.commands), number)
    world.log.append(place, value, world.wall)


FAULTS = (
    crash_before_commit,
    crash_before_commit,
    crash_after_commit,
    lose_markers,
    lose_markers_and_crash,
    lose_markers_and_crash,
    lose_markers_and_crash_in_the_repair,
    lose_markers_before_an_upgrade,
    cut_the_logs,
    pause_and_lose_the_partition,
    wake_a_paused_process,
    stop_the_broker,
    jump_the_clock,
    spoil_the_snapshot,
    start_without_a_key,
    start_with_a_faulty_engine,
    send_rubbish,
)
INEXACT = (lose_markers_before_an_upgrade, cut_the_logs)
