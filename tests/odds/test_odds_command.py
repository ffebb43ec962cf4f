import json

import pytest

from blackjack.common.errors import CannotRun
from blackjack.engine.config import default_prices
from blackjack.odds.price_list import read_price_list
from tests.support.tools import DATA, blackjack

pytestmark = pytest.mark.long

PUBLISHED = DATA / "surrender-6-decks.csv"


def live_odds(*arguments):
    done = blackjack("odds", "--mode", "live", "--json", *arguments)
    return done.returncode, json.loads(done.stdout)


def test_it_prints_every_figure_of_the_rule_sheet():
    done = blackjack("odds")
    assert (done.returncode, done.stderr) == (0, b"")
    lines = [" ".join(line.split()) for line in done.stdout.decode().splitlines()]
    for line in (
        "funds every double and split 0.6121%",
        "funds doubles, never splits 0.7982%",
        "funds splits, never doubles 1.9654%",
        "funds neither 2.1515%",
        "plays each hand best, by its own cards 0.5761%",
        "with on_silence chart 97.6529%",
        "with on_silence stand 84.0253%",
        "Standard deviation: 1.09 stakes for one hand, 2.49 for a round of three.",
        "0.145245 0.139258 0.133685 0.179527 0.072874 0.047489 0.281921",
        "20 16191 16293 16398 16523 16838 17536 17718 17378 14160 11247",
    ):
        assert line in lines


def test_the_json_has_the_prices_that_a_table_would_publish():
    status, sheet = live_odds("--decks", 8)
    assert (status, sheet["v"], sheet["warnings"]) == (0, 1, [])
    assert sheet["live"]["house_edge_percent"] == 0.6359
    assert sheet["live"]["surrender"]["prices"] == default_prices(8, 200)
    assert "single" not in sheet


def test_the_json_has_the_return_of_a_silent_player():
    sheet = json.loads(blackjack("odds", "--mode", "single", "--json").stdout)
    assert sheet["single"]["silent_return_percent"] == {"chart": 97.6529, "stand": 84.0253}


def test_a_price_above_what_standing_returns_is_named(tmp_path):
    (tmp_path / "prices.json").write_text('{"20": {"T": 19000, "6": 16000}, "12": {"7": 40000}}')
    status, sheet = live_odds("--surrender-prices", tmp_path / "prices.json")
    assert status == 1
    assert "20 against T pays 19000, and standing returns 14360." in sheet["warnings"][0]
    assert "the house loses" in sheet["warnings"][1]
    assert len(sheet["live"]["surrender"]["overpriced"]) == 1  # The chart hits 12 against 7.


def test_no_margin_favours_a_player_who_looks_at_the_cards():
    done = blackjack("odds", "--mode", "live", "--decks", 4, "--surrender-margin", 0)
    assert done.returncode == 1
    assert b"Warning: These prices favour the player" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--decks", 9], "4<=x<=8"),
        (["--mode", "single", "--surrender-margin", 5], "no surrender"),
        (["--surrender-margin", 5, "--surrender-prices", PUBLISHED], "not both"),
        (["--surrender-prices", "missing.csv"], "Can't read the price list"),
    ],
)
def test_bad_arguments_are_refused_by_name(arguments, cause):
    done = blackjack("odds", *arguments)
    assert done.returncode == 2
    assert cause in done.stderr.decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t", " , "])
def test_a_list_reads_the_same_however_a_spreadsheet_saved_it(tmp_path, encoding, delimiter):
    text = PUBLISHED.read_text().replace(",", delimiter).replace("\n", "\r\n") + "\r\n"
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert read_price_list(tmp_path / "list.csv") == default_prices(6, 200)


def test_a_title_an_empty_column_and_a_spreadsheets_numbers_change_nothing(tmp_path):
    (tmp_path / "list.csv").write_text(
        "sep=;\nOur prices\n\n;Total;10;a\n;20;14160.00;11247\n;;;\n"
    )
    assert read_price_list(tmp_path / "list.csv") == {"20": {"T": 14160, "A": 11247}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must be JSON, or CSV"),
        ("total,2,3\n20,1.5,\n", "20 against 2: Input should be a valid integer"),
        ("total;2\n20;16,838\n", "in plain digits, such as 16838, and not '16,838'"),
        ("total,2\n20,1\n20,2\n", "20 appears twice"),
        ("total,2\n20,1,2\n", "row 20 has more cells"),
        ("total;2\n20;16.000\n", "valid integer"),
        ("total,K\n20,1\n", "20 against K"),
        ("total,2\n\x1b[2J,1\n", r"\x1b[2J"),
        ('{"20": {"T": 40001}}', "less than or equal to 40000"),
        ('{"20": {"T": true}}', "valid integer"),
        ('{"20": {"T": 1, "T": 2}}', "T appears twice"),
        ('{"20": ', "line 1"),
        ("[" * 100_000, "recursion"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_list_is_refused_with_its_fault(tmp_path, text, cause):
    (tmp_path / "list").write_text(text)
    with pytest.raises(CannotRun) as refusal:
        read_price_list(tmp_path / "list")
    assert cause in str(refusal.value)
