"""A player's receipts from a gateway that requires a witness, with the notary on a real broker."""

import asyncio

import pytest

from blackjack_contracts.receipts import check_receipt
from tests.gateway.playing import start_process
from tests.notary.signing import KEY, Signed
from tests.support.witnesses import litewitness


async def played(player):
    round_id = (await player.screen())["round_id"]
    assert (await player.bet()).status_code == 200
    await player.stand_to_the_end()
    return round_id


async def receipt_that_says(player, round_id, words):
    async with asyncio.timeout(60):
        while words not in (answer := await player.ask(f"/rounds/{round_id}/receipt")).text:
            assert answer.status_code in (404, 409), answer.text
            await asyncio.sleep(0.1)
    return answer


@pytest.mark.long
async def test_an_outage_delays_only_the_receipts_of_its_own_rounds(casino, wallet, tmp_path):
    site = Signed(tmp_path / "site")
    run = ["notary", "run", "--signing-key", str(site.key_file), "--log", str(site.log)]
    with litewitness(KEY) as witness:
        notary = casino.start("--follow", "--jobs", 2, *witness.flags, command=run)
        gateway = start_process(casino, wallet, *site.flags, "--witness-key", witness.key)
        await asyncio.gather(casino.serve(), notary.ready(), gateway.ready())
        player = await gateway.operator.player()

        async def assert_cosigned(round_id):
            answer = await receipt_that_says(player, round_id, "tlog-proof")
            assert check_receipt(answer.text, KEY, witness.key).entry.round_id == round_id

        await assert_cosigned(before := await played(player))
        witness.stop()
        during = await played(player)
        assert (await receipt_that_says(player, during, "has not cosigned")).status_code == 409
        await assert_cosigned(before)
        witness.start()
        await assert_cosigned(during)
        assert await notary.stop() == 0
