"""`blackjack gateway` on a real broker."""

from tests.gateway.playing import reason_of, start_process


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
