"""Both games through a real broker, from a client that knows only the contract."""

from random import Random

from tests.support.crowd import Crowd

TABLES = {f"{mode}-{number}": mode for mode in ("live", "single") for number in range(4)}
QUICK = {"live": {"bet_ms": 300, "decision_ms": 1500}, "single": {"decision_ms": 1500}}


async def test_both_games_are_played_on_several_tables_and_partitions(casino):
    service = await casino.serve()
    async with casino.client() as client:
        crowd = Crowd(Random(1), TABLES, rounds=3, silence=0.05, mischief=0.1, rules=QUICK)
        await client.start_playing(crowd)
        await client.finish_playing()
    assert {record.partition for record in await casino.read(casino.topics.events)} == {0, 1, 2}
    assert await service.stop() == 0
