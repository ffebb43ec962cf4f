"""blackjack up, as a person runs it."""

import json
import os
import re
import resource
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from blackjack.playground.local_kafka.broker import LOOPBACK, free_port
from blackjack.wallet.seamless import OPENING_BALANCE
from blackjack_contracts.receipts import check_receipt
from tests.playground.running_up import Up, assert_audited, eventually
from tests.support.tools import json_lines, program

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not Path("/proc/self").exists(), reason="It finds processes in /proc."),
]

STOPPED = "\nStopped. Nothing is left running.\n"
LOOPBACK_IN_HEX = {"0100007F", "0000000000000000FFFF00000100007F"}


@pytest.fixture
async def up(tmp_path):
    started = []
    (tmp_path / "temporary").mkdir()

    def start(*flags, **environment):
        started.append(Up(tmp_path, *flags, TMPDIR=str(tmp_path / "temporary"), **environment))
        return started[-1]

    yield start
    for each in started:
        await each.close()


async def in_mid_round(player):
    """Bet until a round waits for the player, and return that screen."""
    while True:
        assert (await player.bet()).status_code == 200
        if (screen := await player.screen())["round"]["bet"]:
            return screen


async def finish_and_check(player, folder):
    """Finish the round. The balance must then follow from the history, and a receipt must hold."""
    round_id = (await player.stand_to_the_end())["last_round"]["round_id"]
    rounds = (await player.get("/rounds"))["rounds"]
    balance = OPENING_BALANCE + sum(each["payout"] - each["staked"] for each in rounds)

    async def is_paid():
        return (await player.screen())["balance"] == balance

    async def receipt():
        answer = await player.ask(f"/rounds/{round_id}/receipt")
        return answer.is_success and answer.content

    await eventually(is_paid)
    checked = check_receipt(await eventually(receipt), (folder / "notary.pub").read_text().strip())
    assert checked.slip.settlement.payout == rounds[0]["payout"]
    return round_id


async def bots_round(casino, bot="Fox"):
    async def ended():
        return (await casino.ask_office(f"/v1/rounds?player={bot}")).json()["rounds"]

    return (await eventually(ended))[0]


async def test_without_java_a_guest_plays_beside_bots_whatever_the_settings(up, tmp_path):
    folder = tmp_path / "my casino?"
    folder.mkdir(0o755)
    for place in (tmp_path, folder):
        (place / ".env").write_text("BLACKJACK_TOKEN_FILE=missing\nBLACKJACK_ARCHIVE=missing\n")
    settings = {"BLACKJACK_DATABASE": f"sqlite:///{tmp_path}/real.db", "BLACKJACK_HTTP_HOST": "?"}
    port = free_port()
    casino = await up("--dir", folder.name, "--http-port", port, PATH="", **settings).ready()
    assert "Kafka needs Java" in casino.output and "Embedded mode" in casino.output
    assert casino.table.startswith(f"http://{LOOPBACK}:{port}/play/#token=")
    for page in (casino.table, casino.office):
        answer = (await casino.http.get(page)).raise_for_status()
        assert answer.headers["content-type"].startswith("text/html")
    games = (await casino.guest.get("/games"))["games"]
    assert [each["mode"] for each in games] == ["single", "live"]
    assert len(hosts := casino.listening()) == 5 and set(hosts) <= LOOPBACK_IN_HEX

    (command,) = re.findall(r"curl .*", casino.output)
    pasted = subprocess.check_output(command, shell=True, env={"PATH": os.environ["PATH"]})
    ada = casino.player_at(json.loads(pasted)["url"])
    await in_mid_round(ada)
    round_id = await finish_and_check(ada, folder)
    assert (await casino.ask_office(f"/v1/rounds/{round_id}/receipt?player=ada")).is_success
    assert (await bots_round(casino))["bettors"] == 3

    second = up("--dir", folder, "--embedded")
    assert (second.ends(), "Another 'blackjack up' is using" in second.errors) == (2, True)
    await casino.settle(folder)
    assert (casino.ends(signal.SIGINT), casino.errors) == (0, STOPPED)
    events = json_lines((folder / "events.jsonl").read_bytes())
    kinds = {(e["table"], e["window"], e["round_id"]): e["kind"] for e in events if "hands" in e}
    expired = [e for e in events if e["type"] == "window_closed" and e["by"] == "expiry"]
    assert {kinds[e["table"], e["window"], e["round_id"]] for e in expired} == {"bets"}
    assert not (tmp_path / "real.db").exists()
    made = [folder, *(each for each in folder.rglob("*") if each.name != ".env")]
    assert [each for each in made if each.stat().st_mode & 0o077] == []
    assert_audited(folder, folder / "archive", tmp_path)


async def test_killed_in_mid_round_it_goes_on_and_a_bot_without_money_is_replaced(up, tmp_path):
    folder = tmp_path / "casino"
    first = await up("--dir", folder, "--embedded").ready()
    before = await in_mid_round(first.guest)
    first.ends(signal.SIGKILL)
    with (folder / "events.jsonl").open("ab") as journal:
        journal.write(b'{"v":1,"torn by a power cut')
    with closing(sqlite3.connect(folder / "wallet.db")) as books, books:
        books.execute("INSERT OR REPLACE INTO accounts VALUES ('Owl', 'EUR', 0, 0)")

    again = await up("--dir", folder, "--http-port", first.port).ready()
    assert "begun without Kafka" in again.output
    assert (await first.guest.screen())["round"] == before["round"]
    await finish_and_check(again.guest, folder)
    await bots_round(again, "Owl-2")
    await again.settle(folder)
    assert again.ends(signal.SIGTERM) == 0
    assert_audited(folder, folder / "events.jsonl", tmp_path)


@pytest.mark.kafka
async def test_on_kafka_it_goes_on_in_mid_round_and_the_audit_passes(up, tmp_path):
    program("java")
    folder = tmp_path / "casino"
    first = await up("--dir", folder).ready()
    assert "Apache Kafka" in first.output and first.part("blackjack serve")
    assert len(hosts := first.listening()) == 8 and set(hosts) <= LOOPBACK_IN_HEX
    before = await in_mid_round(first.guest)
    os.kill(first.part("kafka.Kafka"), signal.SIGKILL)
    assert (first.ends(), first.errors) == (2, "Error: The Kafka broker was killed by SIGKILL.\n")

    for refused in (up("--dir", folder, "--embedded"), up("--dir", folder, PATH="")):
        assert (refused.ends(), "runs on Kafka" in refused.errors) == (2, True)
    again = await up("--dir", folder).ready()
    assert (await again.guest.screen())["round"] == before["round"]
    await finish_and_check(again.guest, folder)
    await bots_round(again)
    await again.settle(folder)
    assert (again.ends(signal.SIGTERM), again.errors) == (0, STOPPED)
    assert not (folder / "events.jsonl").exists()
    assert_audited(folder, folder / "archive", tmp_path)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("during", ["archive write", "sleep 600"])
async def test_stopped_while_it_starts_it_leaves_nothing(up, tmp_path, stop, during):
    for name in ("java", "mvn"):  # The fetch of Kafka never ends.
        (tmp_path / name).write_text(f"#!/bin/sh\nexec {program('sleep')} 600\n")
        (tmp_path / name).chmod(0o755)
    flags = ("--embedded",) if during == "archive write" else ()
    casino = up(*flags, PATH=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    await eventually(lambda: casino.part(during))
    status = casino.ends(stop)
    if stop != signal.SIGKILL:
        assert (status, casino.errors) == (0, STOPPED)
        assert list((tmp_path / "temporary").iterdir()) == []


async def test_a_part_that_dies_is_named_with_its_cause(up, tmp_path):
    folder = tmp_path / "casino"
    casino = await up("--dir", folder, "--embedded").ready()
    os.kill(casino.part("notary run"), signal.SIGKILL)
    assert (casino.ends(), casino.errors) == (2, "Error: The notary was killed by SIGKILL.\n")

    (folder / "events.jsonl.key").unlink()
    again = up("--dir", folder, "--embedded")
    assert again.ends() == 2
    assert again.errors.startswith("Error: The gateway stopped, with exit status 2. The journal ")
    assert "needs its key" in again.errors


async def test_a_journal_that_cannot_grow_stops_the_casino(up, tmp_path):
    folder = tmp_path / "casino"
    first = await up("--dir", folder, "--embedded").ready()
    first.ends(signal.SIGKILL)
    with (folder / "events.jsonl").open("ab") as journal:  # It outgrows the databases.
        journal.write((b" " * 9999 + b"\n") * 500)
    casino = await up("--dir", folder, "--embedded").ready()
    size = (folder / "events.jsonl").stat().st_size
    resource.prlimit(casino.part("up.embedded"), resource.RLIMIT_FSIZE, (size, size))
    assert casino.ends() == 2  # At the first bot's bet.
    assert "The gateway stopped, with exit status 2. Can't write the journal" in casino.errors


async def test_a_port_that_is_taken_is_refused_before_anything_starts(up):
    with socket.create_server((LOOPBACK, port := free_port())):
        casino = up("--http-port", port)
        assert (casino.ends(), casino.output) == (2, "")
    assert f"{port}: Address already in use. Choose another --http-port." in casino.errors


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("thesis.txt", "precious", "did not make"),
        ("up.json", "", "is damaged"),
        ("up.json", '{"v": 2}', "upgrade blackjack"),
    ],
)
async def test_a_folder_that_it_cannot_go_on_from_is_left_alone(up, tmp_path, name, text, cause):
    (folder := tmp_path / "mine").mkdir()
    (folder / name).write_text(text)
    mode = folder.stat().st_mode
    casino = up("--dir", folder, "--embedded")
    assert (casino.ends(), cause in casino.errors) == (2, True)
    assert {each.name: each.read_text() for each in folder.iterdir()} == {name: text}
    assert folder.stat().st_mode == mode
