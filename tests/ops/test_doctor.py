"""The doctor finds each fault, and says how to mend it."""

import math
import sqlite3
from contextlib import closing
from random import Random

import pytest
from aiohttp import web
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from blackjack.common.kafka_access import SeenTopic
from blackjack.ops.doctor.kafka import unsafe_settings
from blackjack.serve.runtime.keyfile import create_key_file
from blackjack.serve.topics import required_settings
from blackjack_contracts import Topics
from tests.gateway.books import WalletServer
from tests.gateway.playing import start_process, write_files
from tests.support.casino import admin_client
from tests.support.crowd import Crowd
from tests.support.nobody import nobody  # noqa: F401
from tests.support.tools import blackjack, json_lines

pytestmark = pytest.mark.long

OPEN = {"type": "open_table", "id": "c1", "table": "ro\x1b[2Jma", "mode": "live", "currency": "EUR"}


def said(done, status):
    """By check: the findings of this status."""
    assert done.stderr == b""
    findings = {}
    for each in json_lines(done.stdout):
        if each["status"] == status:
            findings[each["check"]] = (
                findings.get(each["check"], "") + each["detail"] + each["mend"]
            )
    return findings


async def examine(casino, *flags):
    return await casino.blackjack("doctor", "--json", "--key-file", casino.key_file, *flags)


async def test_a_trial_set_up_passes_with_warnings(casino):
    done = await examine(casino)
    assert done.returncode == 0
    assert list(said(done, "ok")) == [
        "settings",
        "keys",
        "broker",
        "permissions",
        "topics",
        "tables",
    ]
    assert "fewer than 3 replicas" in said(done, "warning")["topics"]
    assert "deploy/acls.sh" in said(done, "warning")["permissions"]


def test_several_faults_are_found_in_one_run(tmp_path, nobody):
    (tmp_path / "keys.json").write_text("{")
    done = blackjack(
        *("doctor", "--json", "--kafka-bootstrap", nobody, "--key-file", tmp_path / "keys.json"),
        BLACKJACK_HTTP_PORT="many",
        BLACKJACK_TOPIC_PREFX="x",
    )
    failed = said(done, "failed")
    assert done.returncode == 1
    assert "BLACKJACK_HTTP_PORT" in failed["settings"]
    assert "Restore it from its backup" in failed["keys"]
    assert "Check --kafka-bootstrap" in failed["broker"]
    assert "Did you mean BLACKJACK_TOPIC_PREFIX?" in said(done, "warning")["settings"]
    assert list(said(done, "skipped")) == ["permissions", "topics", "tables"]


async def test_missing_and_expiring_topics_are_found(casino):
    missing = await examine(casino, "--topic-prefix", f"{casino.topics.prefix}-none")
    assert "blackjack topics create" in said(missing, "failed")["topics"]
    async with admin_client(casino.connection) as admin:
        expiring = {"retention.ms": "86400000"}
        await admin.alter_configs(
            [ConfigResource(ConfigResourceType.TOPIC, casino.topics.events, expiring)]
        )
    assert "Set retention.ms=-1" in said(await examine(casino), "failed")["topics"]


async def test_a_key_file_that_would_halt_a_table_is_found_before_it_does(casino, tmp_path):
    await casino.serve()
    async with casino.client() as client:
        key_id = (await client.ask(OPEN))[-1]["key_id"]
    assert "1 table restored" in said(await examine(casino), "ok")["tables"]
    create_key_file(tmp_path / "other.json")
    (tmp_path / "other.json").chmod(0o644)
    done = await casino.blackjack("doctor", "--key-file", tmp_path / "other.json")
    text = done.stdout.decode()
    assert done.returncode == 1
    assert f"'ro\\x1b[2Jma' (key {key_id})" in text
    assert "chmod 600" in text
    assert "\x1b" not in text


async def test_commands_that_expire_within_seconds_are_found(casino):
    await casino.reconfigure(casino.topics.bets, retention_ms=3000)
    await casino.reconfigure(casino.topics.actions, retention_bytes=10**6)
    done = await examine(casino)
    assert f"{casino.topics.bets} has retention.ms=3000" in said(done, "failed")["topics"]
    assert f"{casino.topics.actions} has retention.bytes" in said(done, "warning")["topics"]


async def test_a_topic_whose_senders_date_their_own_commands_is_found(casino):
    await casino.reconfigure(casino.topics.bets, message_timestamp_type="CreateTime")
    assert (
        f"{casino.topics.bets} lets producers" in said(await examine(casino), "warning")["topics"]
    )


def test_a_broker_that_lacks_some_settings_is_no_fault():
    """Redpanda has neither min.insync.replicas nor unclean.leader.election.enable."""
    topics, partition = Topics(), {"replicas": [1, 2, 3], "isr": [1, 2, 3]}
    seen = dict.fromkeys(topics.all, SeenTopic(True, set(), [partition]))
    settings = required_settings(topics)
    assert list(unsafe_settings(topics, settings, seen)) == []
    settings[topics.events] |= {"unclean.leader.election.enable": "true"}
    assert [each.status for each in unsafe_settings(topics, settings, seen)] == ["warning"]


async def test_it_finds_no_fault_in_a_service_under_play(casino):
    await casino.serve("--snapshot-every", 1)
    tables = {f"solo-{number}": "single" for number in range(6)}
    async with casino.client() as client:
        await client.start_playing(Crowd(Random(1), tables, rounds=math.inf))
        await client.until(lambda: len(client.of("round_ended")) > 20)
        for _ in range(2):
            assert await casino.doctor() == (0, "")


async def examine_a_gateway(casino, wallet, *flags):
    ledger = f"sqlite:///{casino.folder}/blackjack-ledger.db"
    flags = *flags, "--wallet-url", wallet.url, "--ledger", ledger
    return await casino.blackjack("doctor", "--json", "--role", "play-gateway", *flags)


async def test_a_play_gateways_faults_are_found_in_one_run_and_nothing_is_made(casino):
    async def refuse(*_):
        return web.Response(status=401)

    files = write_files(casino.folder)
    (casino.folder / "token-file").write_text("")
    (casino.folder / "wallet-secret-file").chmod(0o644)
    async with WalletServer() as wallet:
        wallet.fault = refuse
        done = await examine_a_gateway(casino, wallet, *files)
    failed, warned = said(done, "failed"), said(done, "warning")
    assert (done.returncode, list(failed)) == (1, ["games", "tokens", "wallet"])
    assert "roma" in failed["games"] and "401" in failed["wallet"]
    assert "no ledger" in warned["ledger"] and "chmod" in warned["wallet"]
    assert not list(casino.folder.glob("*.db"))


async def test_a_play_gateway_passes_before_and_after_it_has_run_but_not_with_a_later_ledger(
    casino,
):
    await casino.serve()
    await casino.blackjack("table", "open", "roma", "--mode", "live", "--currency", "EUR")
    files = write_files(casino.folder)
    async with WalletServer() as wallet:
        done = await examine_a_gateway(casino, wallet, *files)
        assert list(said(done, "ok"))[-3:] == ["games", "tokens", "wallet"]
        await start_process(casino, wallet).ready()
        done = await examine_a_gateway(casino, wallet, *files, "--player", "p7")
        assert (done.returncode, list(said(done, "ok"))[-4:-2]) == (0, ["ledger", "games"])
        assert [(name, call["player"]) for name, call in wallet.calls] == [
            ("balance", "doctor"),
            ("balance", "p7"),
        ]
        with (
            closing(sqlite3.connect(casino.folder / "blackjack-ledger.db", timeout=60)) as ledger,
            ledger,
        ):
            ledger.execute("UPDATE gateway_format SET version = 99")
        done = await examine_a_gateway(casino, wallet)
    assert "upgrade" in said(done, "failed")["ledger"]
    assert list(said(done, "skipped")) == ["games", "tokens", "wallet"]
