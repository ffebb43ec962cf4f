"""What can go wrong in the simulator. Each fault is given the world, and a partition."""

import json

from blackjack.host.keys import Keyring
from blackjack.host.partition import LANES
from tests.simulator.process import NEW_KEY, OLD_KEY, TOPICS, Process


def crash_before_commit(world, number):
    if world.log.is_up:
        world.owner(number).poll()
    world.owners.pop(number, None)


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
    if parts := world.log.snapshots.pop(number, None):
        world.log.snapshots[number] = world.random.choice(([], [parts[0][:-1]], [b"junk"]))


def start_without_a_key(world, number):
    if world.log.is_up:
        world.owners[number] = Process(world, number, Keyring(NEW_KEY))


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

    def pledge(self, table, cause):
        if table.seq:
            self._maybe_raise()
        return super().pledge(table, cause)


def start_with_a_faulty_engine(world, number):
    if world.log.is_up:
        world.owners[number] = Process(world, number, _Faulty(world.random))


def send_rubbish(world, number):
    forged = {"type": "expire", "id": "x", "table": "roma", "round_id": "r", "window": 1}
    value = world.random.choice((b"", b"{", b"[]", json.dumps(forged).encode()))
    world.log.append(TOPICS.of(world.random.choice(LANES)), number, value, world.wall)


FAULTS = (
    crash_before_commit,
    crash_before_commit,
    crash_after_commit,
    pause_and_lose_the_partition,
    wake_a_paused_process,
    stop_the_broker,
    jump_the_clock,
    spoil_the_snapshot,
    start_without_a_key,
    start_with_a_faulty_engine,
    send_rubbish,
)
