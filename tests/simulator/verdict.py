"""Run one seed, and judge what it left."""

import structlog.testing

from blackjack.audit.verify import verify
from tests.simulator.process import NEW_KEY, OLD_KEY
from tests.simulator.world import World
from tests.support.judge import check_no_secret, judge


def run_seed(seed):
    try:
        with structlog.testing.capture_logs() as logs:
            world = World(seed).run()
        judge(world.sent.values(), world.lines, world.dead_letters)
        verdict = verify(world.lines)
        assert verdict.passed, verdict.findings
        snapshots = world.snapshots_written
        elsewhere = (repr(logs).encode(), repr(world.dead_letters).encode(), *snapshots[-3:])
        check_no_secret((OLD_KEY, NEW_KEY), world.lines, *elsewhere)
    except Exception as error:
        error.add_note(f"Seed {seed} failed. Run it again with: make simulate ARGS='1 {seed}'")
        raise
    return world
