"""The example wallet opens the ledgers of its earlier releases whole."""

import json
import os
import subprocess
import sys

import pytest

from blackjack.wallet.ledger import Delivery, NotCompared, Wallet
from blackjack_contracts import parse_event
from tests.support.releases import unpack
from tests.support.story import single_table
from tests.support.tools import clean_environment

pytestmark = pytest.mark.long

WON = single_table("A A 7 K K T").bet({"1": 1000, "2": 1000})
PAYING = f"""
import os
from blackjack.wallet import ledger
from blackjack_contracts import parse_command, parse_event

assert ledger.__file__.startswith(os.getcwd())
wallet = ledger.Wallet("wallet.db")
wallet.deposit("p", 5000, "EUR")
wallet.take(parse_command({json.dumps(WON.sent)!r}))
wallet.take(parse_command({json.dumps(WON.sent | {"id": "held", "round_id": "next"})!r}))
wallet.apply(ledger.Delivery(parse_event(line), 0, n) for n, line in enumerate({WON.lines!r}))
"""


def ledger_of(commit, folder, script):
    unpack(commit, folder)
    path = os.pathsep.join(str(folder / each) for each in ("services", "contracts"))
    environment = clean_environment(PYTHONPATH=path)
    subprocess.check_call([sys.executable, "-c", script], cwd=folder, env=environment, timeout=120)
    return Wallet(folder / "wallet.db", create=False)


@pytest.mark.parametrize("commit", ["f8ce5d7", "db0925b"])
def test_balances_holds_releases_and_the_position_are_kept(commit, tmp_path):
    with ledger_of(commit, tmp_path, PAYING) as wallet:
        assert (wallet.balance("p"), [each.id for each in wallet.held()]) == (6000, ["held"])
        assert wallet.position.events == {0: len(WON.lines)}
        assert wallet.position.seqs == {"t": len(WON.lines)}
        wallet.rewind()
        wallet.mark_caught_up(wallet.last_rewind)
        assert [each.amount for each in wallet.differences()] == [3000]


def test_a_rewind_that_was_begun_before_the_upgrade_must_catch_up_too(tmp_path):
    with ledger_of("db0925b", tmp_path, PAYING + "wallet.rewind()") as wallet:
        with pytest.raises(NotCompared, match="has not read the whole record"):
            wallet.differences()
        wallet.apply(Delivery(parse_event(line), 0, n) for n, line in enumerate(WON.lines))
        wallet.mark_caught_up(wallet.last_rewind)
        assert (wallet.balance("p"), wallet.differences()) == (6000, [])
