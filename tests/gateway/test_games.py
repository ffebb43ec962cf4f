"""The games file, as people write it."""

import pytest

from blackjack.common.errors import CannotRun
from blackjack.gateway.games import GAMES_MAX, SharedGame, read_games

SOLO = '[games.solo]\nmode = "single"\ncurrency = "EUR"\n'
ROMA = '[games.roma]\ntable = "roma"\n'


def games_in(folder, text, encoding="utf-8"):
    (folder / "games.toml").write_bytes(text.encode(encoding))
    return read_games(folder / "games.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_games_keep_their_order_however_the_file_was_saved(tmp_path, encoding, line_end):
    text = f"{SOLO}rules = {{ max_stake = 50_000 }}  # 500 €\n{ROMA}"
    games = games_in(tmp_path, text.replace("\n", line_end), encoding)
    assert list(games) == ["solo", "roma"]
    assert (games["solo"].currency, games["solo"].named_rules) == ("EUR", {"max_stake": 50_000})
    assert games["roma"] == SharedGame(table="roma")


MISTAKES = [
    ("", "it needs 1 to 200 sections"),
    ("games = 1", "it needs 1 to 200 sections"),
    ("".join(ROMA.replace(".roma", f".g{n}") for n in range(GAMES_MAX + 1)), "1 to 200"),
    (SOLO.replace("games.", "game."), "game is unknown"),
    (SOLO.replace("games.", ""), "solo is unknown"),
    (SOLO.replace(".solo", ""), "games.mode must be a section"),
    (SOLO.replace("[games.solo]", "[[games.solo]]"), "games.solo must be a section"),
    (SOLO.replace("solo", '"my game"'), "the name 'my game'"),
    (SOLO + SOLO, "line 4"),
    (SOLO.replace('"EUR"', "EUR"), "line 3"),
    (SOLO.replace('"EUR"', "“EUR”"), "line 3"),
    (SOLO.replace("EUR", "eur"), "games.solo.currency"),
    (SOLO.replace("currency", "curency"), "games.solo.curency is unknown. Did you mean currency?"),
    (SOLO.replace('mode = "single"\n', ""), "games.solo.mode"),
    (SOLO.replace("single", "Single"), "games.solo.mode"),
    (SOLO.replace("single", "live"), "games.solo is live, so it takes only a table"),
    (SOLO + "max_stake = 500", "games.solo.max_stake is unknown. It belongs in rules"),
    (SOLO + "rules = { max_steak = 500 }", "rules.max_steak is unknown. Did you mean max_stake?"),
    (SOLO + "rules = { max_stake = 500.00 }", "games.solo.rules.max_stake"),
    (SOLO + 'rules = { max_stake = "500" }', "games.solo.rules.max_stake"),
    (SOLO + "rules = { max_stake = -5 }", "games.solo.rules.max_stake"),
    (SOLO + "rules = { min_stake = 900, max_stake = 500 }", "min_stake"),
    (SOLO + 'rules = { player = "p7" }', "rules.player is the gateway's to set"),
    (SOLO + "rules = { currencies = { USD = { min_stake = 1 } } }", "currencies.USD.max_stake"),
    (ROMA.replace("table", "tabel"), "games.roma.tabel is unknown. Did you mean table?"),
    (ROMA.replace('"roma"', '""'), "games.roma.table"),
    (ROMA + "rules = { max_stake = 500 }", "games.roma has a table, so it takes nothing else"),
    (ROMA + 'mode = "live"', "games.roma has a table, so it takes nothing else"),
    (SOLO + '"\\u001b[2J" = 1', "games.solo.\\x1b[2J is unknown"),
    (SOLO + "rules = " + "[" * 5000, "games.toml is wrong"),
]


@pytest.mark.parametrize(("text", "named"), MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named_in_one_line(tmp_path, text, named):
    with pytest.raises(CannotRun, match=r"The games file .*games\.toml is wrong") as raised:
        games_in(tmp_path, text)
    assert named in str(raised.value)
    assert str(raised.value).isprintable() and not str(raised.value).endswith(("..", "?."))
