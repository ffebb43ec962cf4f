"""`blackjack gateway` on a real broker."""

import sqlite3
from contextlib import closing

import pytest

from tests.gateway.books import until
from tests.gateway.playing import reason_of, start_process, write_files
from tests.gateway.test_restore import owe_a_credit
from tests.support.manual import assert_documented
from tests.support.nobody import nobody  # noqa: F401


async def test_rounds_are_paid_through_a_kill_and_the_books_reconcile(casino, wallet, tmp_path):
    await casino.serve()
    gateway = await start_process(casino, wallet).ready()
    player = await gateway.operator.player()
    assert reason_of(await player.bet("roma", round_id="r")) == "unknown_table"
    for _ in range(3):
        assert (await player.bet()).status_code == 200
        await player.stand_to_the_end()
    await player.bet()
    gateway.kill()

    again = await start_process(casino, wallet).ready()
    await player.at(again.operator).stand_to_the_end()
    await wallet.all_closed()
    assert await again.stop() == 0
    assert len(wallet.debits) == 5
    assert player.token not in gateway.log_file.read_text()
    (tmp_path / "books.csv").write_text(wallet.as_csv())
    done = await casino.blackjack("audit", "reconcile", tmp_path / "books.csv")
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.long
@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--kafka-bootstrap {nobody}", "--kafka-bootstrap"),
        ("--topic-prefix mistyped", "--topic-prefix"),
        ("--ledger sqlite:///one.db --database sqlite:///one.db", "a file each"),
        ("--ledger postgresql://api:hunter2@{nobody}/ledger", "Can't use the ledger"),
    ],
)
async def test_a_first_start_with_a_wrong_setting_ends_and_names_it(
    casino, wallet, nobody, flags, cause
):
    gateway = start_process(casino, wallet, *flags.format(nobody=nobody).split())
    assert await gateway.exit_status() == 2
    assert cause in gateway.logs("cannot_run")[0]["detail"]
    assert "hunter2" not in gateway.log_file.read_text()


@pytest.mark.long
async def test_without_kafka_it_starts_pays_what_it_owes_and_takes_no_bet(casino, wallet, nobody):
    await casino.serve()
    gateway = await start_process(casino, wallet).ready()
    player = await gateway.operator.player()
    await owe_a_credit(wallet, player, "p7")
    gateway.kill()
    wallet.fault = None

    gateway = await start_process(casino, wallet, "--kafka-bootstrap", nobody).ready()
    await wallet.all_closed()
    assert (await player.at(gateway.operator).bet()).status_code == 503
    assert len(wallet.named("debit")) == 1
    ended = await gateway.operator.http.delete("/v1/sessions", params={"player": "p7"})
    assert ended.status_code == 204
    assert await gateway.stop() == 0
    assert_documented(gateway.logs())


@pytest.mark.long
async def test_it_outlasts_a_locked_ledger_and_sigterm_ends_its_streams_cleanly(casino, wallet):
    await casino.serve()
    gateway = await start_process(casino, wallet).ready()
    with closing(sqlite3.connect(casino.folder / "blackjack-ledger.db", timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert (await gateway.until_it_says("/health/ready", b"ledger is away"))[0] == 503
        assert await gateway.operator.metric("ledger_up") == 0
    await until(lambda: gateway.operator.metric("taking_bets"))
    assert await gateway.operator.metric("ledger_up") == 1

    player = await gateway.operator.player()
    async with player.stream(after=0) as first, player.stream() as second:
        assert (await anext(first))["type"] == "table_opened"
        assert await gateway.stop() == 0
        assert [event["type"] async for event in first] == ["round_opened"]  # A cut would raise.
        assert [event async for event in second] == []
    assert gateway.logs()[-1]["event"] == "follower_stopped"
    assert_documented(gateway.logs())


@pytest.mark.long
async def test_it_warns_of_each_secret_that_all_users_can_read(casino, wallet, nobody):
    write_files(casino.folder)
    (casino.folder / "token-file").chmod(0o640)
    (casino.folder / "wallet-secret-file").chmod(0o644)
    gateway = start_process(casino, wallet, "--kafka-bootstrap", nobody)
    await gateway.exit_status()
    (warning,) = gateway.logs("key_file_exposed")
    assert "wallet-secret-file" in warning["detail"]
