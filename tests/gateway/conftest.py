"""A test that takes `gateway` or `start` runs on both kinds of ledger."""

from functools import partial

import pytest

from blackjack.embedded.in_process import InProcess
from blackjack_contracts.client import Client
from tests.api.conftest import new_database, postgres  # noqa: F401
from tests.gateway.books import WalletServer
from tests.gateway.playing import in_process
from tests.support.story import Stacked


@pytest.fixture
async def wallet():
    async with WalletServer() as server:
        yield server


@pytest.fixture
def shoe():
    """`shoe("T 9 ...")` stacks the cards of the next rounds. All other cards are tens."""
    seeds = Stacked("T " * 40)

    def stack(cards):
        seeds.cards = Stacked(cards + " T" * 40).cards

    stack.seeds = seeds
    return stack


@pytest.fixture
async def tables(tmp_path, shoe):
    """In-process tables. `tables.roma` is a live one, and `tables.client` an operator's client."""
    async with (
        InProcess(tmp_path / "events.jsonl", seeds=shoe.seeds) as running,
        Client(running.transport()) as running.client,
    ):
        rules = {"bet_ms": 600_000, "currencies": {"USD": {"min_stake": 100, "max_stake": 9000}}}
        running.roma = await running.client.open_table("roma", "live", "EUR", rules)
        yield running


@pytest.fixture
def start(tmp_path, tables, wallet, new_database):
    """`async with start()` runs a gateway. All of a test's gateways share one ledger."""
    return partial(in_process, tmp_path, tables, wallet, new_database())


@pytest.fixture
async def gateway(start):
    async with start() as operator:
        yield operator
