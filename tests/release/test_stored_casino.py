"""A whole casino as release 0.3.0 left it, in mid-round. These files are never written again.

The folder has a sample of each format that came with that release: the folder of `up`, the
gateway's ledger, the example wallet's books, and version 2 of the notary's state and of the query
service's database. Its keys have only ever guarded play money.
"""

import shutil
import signal
import subprocess

import pytest

from blackjack_contracts.receipts import check_receipt
from tests.playground.running_up import Up, assert_audited, books_of, eventually
from tests.support.tools import DATA, json_lines

pytestmark = pytest.mark.long


@pytest.fixture
def folder(tmp_path):
    folder = shutil.copytree(DATA / "casino-0.3.0", tmp_path / "casino")
    subprocess.run(["chmod", "-R", "go=", folder], check=True)  # Git keeps no such modes.
    return folder


async def test_it_goes_on_and_pays_the_stake_that_was_in_play(folder, tmp_path):
    stored = json_lines((folder / "events.jsonl").read_bytes())
    bets = [e for e in stored if e["type"] == "bet_placed" and e["player"] == "guest"]
    assert len(bets) == 3 and ",\n" in books_of(folder)  # The last bet's debit is still open.

    casino = Up(tmp_path, "--dir", folder)
    try:
        guest = (await casino.ready()).guest
        await guest.stand_to_the_end()
        await casino.settle(folder)
        rounds = (await guest.get("/rounds"))["rounds"]
        assert [each["round_id"] for each in rounds] == [bet["round_id"] for bet in bets[::-1]]
        won = sum(each["payout"] - each["staked"] for each in rounds)
        assert (await guest.screen())["balance"] == 100_000 + won

        async def receipt():
            answer = await guest.ask(f"/rounds/{bets[-1]['round_id']}/receipt")
            return answer.is_success and answer.content

        key = (folder / "notary.pub").read_text().strip()
        assert check_receipt(await eventually(receipt), key).slip.player == "guest"
        assert casino.ends(signal.SIGINT) == 0
    finally:
        await casino.close()
    assert_audited(folder, folder / "archive", tmp_path)
