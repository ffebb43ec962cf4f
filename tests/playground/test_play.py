"""`blackjack play`, through a pseudo-terminal and through pipes."""

import asyncio
import shlex
import signal
import subprocess
import sys

import pytest

from blackjack.playground.play.drawing import HEIGHT, WIDTH, full_screen
from blackjack.playground.play.scene import Countdown, Prompt, Scene, Spot
from tests.playground.at_a_terminal import AtATerminal
from tests.support.scripted import LAUNCHER
from tests.support.tools import BLACKJACK, ROOT, blackjack, clean_environment, json_lines, program

pytestmark = pytest.mark.long

PLAY = [*BLACKJACK, "play"]
TWENTY_AND_ELEVEN = (
    "TH 5D 7C KS 6H 9D TS"  # Against a 7. The 11 draws a 9, and the dealer makes 17.
)
SPLIT_AND_DOUBLE = "8H 5D TS 6C 8S 6H KD TD 3C 9H TH TS 2S"  # Live, against a 6, which makes 18.


def stacked(cards):
    return [sys.executable, "-m", "tests.playground.stacked_play", cards]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*command, **more):
        started.append(AtATerminal(command, tmp_path, **more))
        return started[-1]

    yield start
    for terminal in started:
        terminal.close()


@pytest.fixture
def piped(tmp_path):
    def piped(command, keys, **more):
        environment = clean_environment(TMPDIR=str(tmp_path), PYTHONPATH=str(ROOT), **more)
        return subprocess.check_output(
            command, input=keys, cwd=tmp_path, env=environment, timeout=120
        ).decode()

    return piped


def check_the_advice(words, folder):
    """Run the commands that the game gave, as they stand. Returns what the first printed."""
    commands = [line for line in words.splitlines() if " audit " in line]
    assert [line.split(" audit ")[1].split()[0] for line in commands] == ["round", "verify"]
    shell = {"shell": True, "executable": "bash", "cwd": folder, "env": clean_environment()}
    told, _ = (subprocess.check_output(line, timeout=120, **shell) for line in commands)
    return told.decode()


def test_a_single_round_from_the_bet_to_the_balance(start):
    game = start(*stacked(TWENTY_AND_ELEVEN)).sees("1,000.00 EUR", "[Enter] bet")
    game.press("\x1b[A").sees("Bet 10.00 EUR on each of hands 1 and 2: 20.00 EUR.")
    game.press("\r").sees("Your move on hand 1.", "980.00 EUR", "│10 │K   │", "│♥  │♠  ♠│", " 4:")
    assert "[h] hit   [s] stand   [p] split (10.00 EUR)   [q] leave" in game.text
    game.press("d").press("S").sees("hand 2.", "[s] stand   [d] double (10.00 EUR)   [q]")
    game.press("d").sees("Round 1: you win 30.00 EUR.", "win +20.00", "1,030.00 EUR")
    assert "After 1 round you have 1,030.00 EUR (+30.00 EUR)." in game.press("q").last_words()


def test_a_live_round_offers_its_split_double_and_surrender_in_money(start):
    game = start(*stacked(SPLIT_AND_DOUBLE), "--mode", "live").sees("[Enter] bet")
    game.press("\r").sees("splits hand 1", "[y] split (5.00 EUR)")
    game.press("y").sees("doubles hand 2", "Hand 1b: 20")
    game.press("n").sees("The bank offers 6.31 EUR for your 5.00 EUR on hand 1a.")
    game.press("y").sees("on hand 1b.", "5.00 sold")
    game.press("n").sees("on hand 3.")
    game.press("n").sees("you win 16.31 EUR", "sold +1.31", "1,016.31 EUR")


def test_insurance_is_settled_beside_the_hands(piped):
    words = piped(stacked("TH 9D AC KS 9H KD"), b"\ny\nn\ns\ns\n")
    assert "[y] insure (2.50 EUR)   [n] no" in words
    assert "Round 1: you lose 5.00 EUR (insurance +5.00 EUR)." in words
    assert "you have 995.00 EUR" in words


def test_only_what_the_balance_covers_is_offered(piped):
    words = piped([*stacked("5H 5D TC 6S 6H TD"), "--balance", "10"], b"+\n\n-\n\ns\ns\n\n")
    assert "20.00 EUR is more than your balance." in words
    assert "[h] hit   [s] stand   [q] leave" in words
    assert "double" not in words
    assert "Your play balance is below the table's minimum bet." in words
    assert "After 1 round you have 0.00 EUR (-10.00 EUR)." in words


def test_a_pipe_is_not_kept_waiting_at_a_halted_table(piped):
    words = piped(stacked("TH 5D 7C KS 6H"), b"\nh\ns\ns\n")  # The hit finds the shoe empty.
    assert "The table is halted, and waits for an operator." in words
    assert "Round 1 goes on without you, with 10.00 EUR of yours." in words


def test_a_bet_needs_its_fewest_hands(piped):
    words = piped(PLAY, b"1\n\n")
    assert "Choose at least two hands." in words
    assert words.endswith("No round was played.\n")


def test_leaving_takes_back_a_bet_that_is_not_dealt(start, tmp_path):
    game = start(*PLAY, "--mode", "live", "--record", "mine.jsonl").sees("[Enter] bet")
    assert game.press("\rq").last_words() == "No round was played."
    assert json_lines((tmp_path / "mine.jsonl").read_bytes())[-1]["type"] == "bet_cancelled"


def test_the_commands_given_afterwards_verify_the_round(start, tmp_path):
    game = start(*PLAY, "--record", "my game.jsonl").sees("[Enter] bet")
    words = game.press("\r").sees("Dealer: ").press("q").last_words()
    (ended,) = [e for e in json_lines((tmp_path / "my game.jsonl").read_bytes()) if "seed" in e]
    assert ended["outcome"] == "settled"
    assert ended["seed"] in check_the_advice(words, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["my game.jsonl"]


@pytest.mark.parametrize("way", ["\x03", "\x04", "\x1c", signal.SIGTERM], ids=repr)
def test_every_way_out_restores_the_terminal_and_finishes_the_round(start, way):
    game = start(*stacked(TWENTY_AND_ELEVEN)).sees("[Enter] bet").press("\r").sees("Your move")
    assert not game.is_as_it_was
    game.press(way) if isinstance(way, str) else game.process.send_signal(way)
    assert "Hand 2   5♦ 6♥ 9♦  20  win +5.00" in game.last_words()


def test_a_terminal_that_hangs_up_leaves_a_finished_round(start, tmp_path):
    game = start(*stacked(TWENTY_AND_ELEVEN), "--record", "mine.jsonl").sees("[Enter] bet")
    game.press("\r").sees("Your move").hang_up()
    game.process.wait(90)
    assert b'"outcome":"settled"' in (tmp_path / "mine.jsonl").read_bytes()


def test_ctrl_z_gives_the_terminal_back_until_fg(start):
    shell = start(program("bash"), "--norc", "--noediting", "-i", HISTFILE="/dev/null")
    shell.press(shlex.join(PLAY) + "\n").sees("[Enter] bet")
    shell.press("\x1a").sees("Stopped")
    assert shell.is_as_it_was
    shell.press("fg\n").until(lambda: not shell.is_as_it_was and "Stopped" not in shell.text)
    shell.press("+").sees("Bet 10.00 EUR").press("q").sees("No round was played.")


def test_a_small_screen_lists_the_hands_and_a_resize_draws_them(start):
    game = start(*stacked(TWENTY_AND_ELEVEN), size=(40, 10)).sees("[Enter] bet")
    game.press("\r").sees("▶ Hand 1   10♥ K♠  20", "[h] hit", "[q] leave")
    game.resize(80, 24)
    game.sees("│10 │K   │")


def test_the_fullest_table_fits_80_by_24():
    longest = ("AS",) * 7 + ("5S",) + ("AH",) * 9
    hands = [
        Spot(box + half, longest[: 2 + 3 * int(box)], note="lose", gain=-(10**10))
        for box in "12345"
        for half in "ab"
    ]
    prompt = Prompt("Your move.", (("h", "hit"),))
    dealer = Spot("dealer", longest[:12])
    scene = Scene("x" * 200, "EUR", 10**13, dealer, tuple(hands), "", 0, prompt, Countdown(1, 9))
    lines = full_screen(scene, WIDTH, HEIGHT)
    assert (len(lines), max(line.cell_len for line in lines)) == (24, 80)
    text = "\n".join(line.plain for line in lines)
    assert text.count("-100,000,000.00") == 10
    assert text.count("A") >= sum(
        card[0] == "A" for spot in (dealer, *hands) for card in spot.cards
    )


def test_with_no_input_it_leaves_at_once_and_leaves_no_file(piped, tmp_path):
    assert piped(PLAY, b"").endswith("No round was played.\n")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_keys_from_a_pipe_wait_for_their_question(piped, encoding, line_end):
    keys = "\ns\nd\n".replace("\n", line_end).encode(encoding)
    words = piped(stacked(TWENTY_AND_ELEVEN), keys)
    assert "Round 1: you win 15.00 EUR." in words
    assert "After 1 round you" in words
    assert "\x1b" not in words


def test_a_terminal_without_utf_8_gets_letters_for_suits(piped):
    words = piped(stacked(TWENTY_AND_ELEVEN), b"\n", PYTHONIOENCODING="ascii")
    assert "> Hand 1   10h Ks  20" in words


@pytest.mark.parametrize(
    ("arguments", "sentence"),
    [
        (["--record", "cases.jsonl"], "cases.jsonl already exists."),
        (["--table", "roma", "--mode", "live"], "--mode is only for a table of your own"),
        (["--topic-prefix", "casino"], "--topic-prefix needs --table"),
        (["--currency", "€"], "a code in capitals"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(arguments, sentence):
    result = blackjack("play", *arguments)
    assert (result.returncode, sentence in result.stderr.decode()) == (2, True)


async def test_on_kafka_a_player_bets_is_voided_and_verifies(casino, start, tmp_path):
    await casino.serve()
    name = "[red]it's\x1b[2J"
    flags = [
        "--kafka-bootstrap",
        casino.connection.bootstrap,
        "--topic-prefix",
        casino.topics.prefix,
    ]
    unknown = await casino.blackjack("play", "--table", "nowhere")
    assert (unknown.returncode, b"was never opened" in unknown.stderr) == (2, True)
    async with casino.client() as lobby:
        config = {"mode": "live", "currency": "FUN", "rules": {"bet_ms": 600_000}}
        *_, opened = await lobby.ask({"type": "open_table", "id": "1", "table": name, **config})
        game = start(*PLAY, "--table", name, *flags)
        await asyncio.to_thread(game.sees, r"[red]it's\x1b[2J", "100,000 FUN", "[Enter] bet")
        await asyncio.to_thread(game.press("\r").sees, "[c] take it back", "98,500 FUN")
        await asyncio.to_thread(game.press("c").sees, "[Enter] bet", "100,000 FUN")
        await asyncio.to_thread(game.press("\r").sees, "[c] take it back")
        voiding = {"type": "void_round", "round_id": opened["round_id"], "reason": "a\x1b drill"}
        await lobby.ask(voiding | {"id": "2", "table": name})
        await asyncio.to_thread(
            game.sees, r"Round 1 is void, and paid back: a\x1b drill", "100,000"
        )
        await lobby.ask({"type": "close_table", "id": "3", "table": name})
        words = await asyncio.to_thread(game.last_words)
    assert words.startswith("The table has closed.")
    assert lobby.of("round_ended")[0]["seed"] in check_the_advice(words, tmp_path)


@pytest.mark.parametrize(
    ("on_silence", "news"),
    [("stand", "Time ran out."), ("chart", "Time ran out: the chart played.")],
)
async def test_on_kafka_silence_runs_out_the_clock_and_the_balance_is_the_tables(
    casino, start, on_silence, news
):
    await casino.serve()
    async with casino.client() as lobby:
        rules = {"decision_ms": 300, "on_silence": on_silence}
        config = {"mode": "single", "currency": "FUN", "rules": rules}
        await lobby.ask({"type": "open_table", "id": "1", "table": "solo", **config})
        game = start(*PLAY, "--table", "solo", **casino.environment)
        await asyncio.to_thread(game.sees, "[Enter] bet")
        await asyncio.to_thread(game.press("345\r").sees, f"{news} Round 1: you")
        (settled,) = await lobby.until(lambda: lobby.of("player_settled"))
    assert settled["staked"] == 2500
    assert f"play balance {97_500 + settled['payout']:,} FUN" in game.text


async def test_on_kafka_play_money_goes_only_to_a_fun_table_and_only_as_fun(casino, piped):
    await casino.serve()
    limits = {"min_stake": 100, "max_stake": 1000}
    async with casino.client() as lobby:
        for currency, further in (("EUR", "FUN"), ("FUN", "EUR")):
            rules = {"currencies": {further: limits}}
            config = {"mode": "single", "currency": currency, "rules": rules}
            await lobby.ask({"type": "open_table", "id": currency, "table": currency, **config})
        refused = await casino.blackjack("play", "--table", "EUR")
        await asyncio.to_thread(piped, [*PLAY, "--table", "FUN"], b"\n", **casino.environment)
        (settled,) = await lobby.until(lambda: lobby.of("player_settled"))
    assert (refused.returncode, refused.stdout) == (2, b"")
    assert b"plays in EUR, so reports would count play money as revenue" in refused.stderr
    assert (settled["table"], settled["currency"]) == ("FUN", "FUN")
    assert len(lobby.of("bet_placed")) == 1


@pytest.mark.parametrize(("on_silence", "hits"), [("stand", False), ("chart", True)])
async def test_on_kafka_leaving_plays_as_the_tables_silence_would(casino, piped, on_silence, hits):
    await casino.serve(launcher=LAUNCHER)
    on_a_scripted_shoe = (
        "import secrets; from blackjack.main import main; "
        "secrets.token_hex = lambda _: '2 2 7 3 3'; main()"
    )
    async with casino.client() as lobby:
        config = {"mode": "single", "currency": "FUN", "rules": {"on_silence": on_silence}}
        await lobby.ask({"type": "open_table", "id": "1", "table": "solo", **config})
        command = [sys.executable, "-c", on_a_scripted_shoe, "play", "--table", "solo"]
        await asyncio.to_thread(piped, command, b"\n", **casino.environment)
        await lobby.until(lambda: lobby.of("player_settled"))
    moves = [event["move"] for event in lobby.of("hand_moved")]
    assert moves == (["hit"] * 4 if hits else ["stand"] * 2)


async def test_on_kafka_the_wait_is_shown_and_no_bet_is_offered(casino, start):
    await casino.serve()
    async with casino.client() as lobby:
        rules = {"min_round_ms": 3_600_000, "decision_ms": 50}
        config = {"mode": "single", "currency": "FUN", "rules": rules}
        await lobby.ask({"type": "open_table", "id": "1", "table": "slow", **config})
        game = start(*PLAY, "--table", "slow", **casino.environment)
        await asyncio.to_thread(game.sees, "[Enter] bet")
        await asyncio.to_thread(game.press("\r").sees, "takes one bet every 3600 s.", " 59:")
        assert "[Enter] bet" not in game.text
        assert "After 1 round" in await asyncio.to_thread(game.press("\rq").last_words)
    assert lobby.of("command_rejected") == []
