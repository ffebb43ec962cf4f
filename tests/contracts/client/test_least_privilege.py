"""The client and the wallet with TLS, a login and the deployed ACLs, through a broker's crash."""

import asyncio
from contextlib import suppress

import pytest

from blackjack.wallet.consumer import follow
from blackjack.wallet.ledger import Wallet
from blackjack_contracts import CloseTable, Connection, Sasl, ShowTable
from blackjack_contracts.client import Client, ClientError, TimedOut
from tests.support.casino import Casino, admin_client
from tests.support.secured import SecuredKafka, deployed_acls

pytestmark = [pytest.mark.kafka, pytest.mark.long]


class CreatesAnyTopic(SecuredKafka):
    def _settings(self, ports):
        return super()._settings(ports) | {"auto.create.topics.enable": "true"}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with CreatesAnyTopic(tmp_path_factory.mktemp("secured")).running() as secured:
        yield secured


async def test_a_gateway_plays_and_is_paid_with_no_group_and_through_a_crash(secured, tmp_path):
    async with Casino(secured.admin, tmp_path) as casino:
        prefix = casino.topics.prefix
        await secured.grant([acl for acl in deployed_acls(prefix) if acl[2] == "topic"])
        await casino.serve()
        async with Client(secured.connection("operator", prefix)) as operator:
            await operator.open_table("solo", "single", "EUR")
        gateway = secured.connection("gateway", prefix)
        with Wallet(tmp_path / "wallet.db") as wallet:
            wallet.deposit("p7", 1000, "EUR")
            paying = asyncio.create_task(follow(wallet, gateway))
            async with Client(gateway, timeout=180) as client:
                seat = await (await client.join("solo")).seat("p7", take_money=wallet.take)
                with pytest.raises(ClientError, match="control is missing, or hidden"):
                    await client.send(CloseTable(id="not-ours", table="solo"))
                while not wallet.position.seqs:
                    await asyncio.sleep(0.05)

                secured.kafka.kill()
                unheard = await client.send(ShowTable(id="s1", table="solo"), timeout=0.5)
                betting = asyncio.create_task(seat.bet({"1": 500, "2": 500}))
                await asyncio.sleep(0)
                secured.kafka.start()
                assert isinstance(unheard, TimedOut)

                await betting
                async for decision in seat.decisions():
                    await seat.act(decision, "stand" if decision.kind == "turn" else "decline")
                settled = await seat.settlement()
            while wallet.held() and not paying.done():
                await asyncio.sleep(0.05)
            paying.cancel()
            with suppress(asyncio.CancelledError):
                await paying
            assert (wallet.held(), wallet.balance("p7")) == ([], settled.payout)


async def test_a_wrong_password_is_named(secured):
    tls = secured.connection("gateway", "any").tls
    with pytest.raises(ClientError, match="wrong user or password"):
        async with Client(Connection(secured.sasl, tls=tls, sasl=Sasl("blackjack-gateway", "no"))):
            pass


async def test_no_topic_is_created_even_where_the_broker_would(secured, tmp_path):
    misspelt = Connection(secured.admin, "misspelt")
    with Wallet(":memory:") as wallet, pytest.raises(ClientError, match="is missing"):
        await follow(wallet, misspelt)
    async with Casino(secured.admin, tmp_path) as casino, admin_client(misspelt) as admin:
        await admin.delete_topics([casino.topics.actions])
        while casino.topics.actions in await admin.list_topics():
            await asyncio.sleep(0.05)
        async with Client(casino.connection) as client:
            with pytest.raises(ClientError, match="actions is missing"):
                await client.join("roma")
        topics = await admin.list_topics()
    assert not {casino.topics.actions, *misspelt.topics.all} & set(topics)
