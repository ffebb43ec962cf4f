"""The table's files and languages, and what the gateway tells a screen. No browser is needed."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest

from blackjack.gateway import game_facts, reference, table_files
from blackjack_contracts import fields
from tests.gateway.books import START, until

FOLDER = Path(table_files.__file__).with_name("table")
RULES_PAGE = Path(__file__).parents[3] / "docs" / "rules.md"


@pytest.fixture
def new_database(tmp_path):
    return lambda: f"sqlite:///{tmp_path}/ledger.db"


def flattened(words, prefix=""):
    for name, value in words.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


LANGUAGES = {
    path.stem: dict(flattened(json.loads(path.read_bytes())))
    for path in FOLDER.glob("languages/*.json")
}


@pytest.mark.parametrize("code", sorted(LANGUAGES.keys() - {"en"} | {"it"}))
def test_a_language_has_the_keys_and_the_placeholders_of_english(code):
    def shape(words):
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in words.items()}

    assert shape(LANGUAGES[code]) == shape(LANGUAGES["en"])
    assert LANGUAGES[code]["language"] == code


def test_every_refusal_has_a_sentence():
    reasons = {*reference.OWN_REASONS, *get_args(fields.Reason)}
    worded = {key.removeprefix("refusal.") for key in LANGUAGES["en"] if key.startswith("refusal.")}
    assert worded == reasons


def test_every_word_that_the_page_may_ask_for_is_there():
    kinds = {
        "option": fields.Option,
        "outcome": fields.Outcome,
        "wager": fields.WagerKind,
        "question": fields.WindowKind,
        "status": fields.TableStatus,
        "game": fields.Mode,
        "rules.absence": fields.OnSilence,
    }
    wanted = {f"{group}.{name}" for group, kind in kinds.items() for name in get_args(kind)}
    for path in (*FOLDER.glob("*.js"), FOLDER / "index.html"):
        wanted |= set(re.findall(r'(?:say\(|data-say=)"([\w.]+)"', path.read_text()))
    assert wanted - LANGUAGES["en"].keys() == {"question.bets", "status.open"}


@pytest.mark.parametrize("decks", range(4, 9))
def test_the_stated_returns_are_those_of_the_manual(decks):
    def edge(player):
        (row,) = re.findall(rf"^\| {player}.*", RULES_PAGE.read_text(), re.MULTILINE)
        return float(row.split("|")[decks - 2].strip(" *"))

    live, single = (game_facts.facts_of(mode, decks) for mode in ("live", "single"))
    assert single["return_percent"] == round(100 - edge("single, plays"), 2)
    assert live["return_percent"] == round(100 - edge("live, funds every"), 2)
    cost = edge("live, funds neither") - edge("live, funds every")
    assert live["declining_percent"] == round(cost, 1)


def test_a_currency_of_unknown_decimals_is_not_guessed_at():
    decimals = {"EUR": 2, "JPY": 0, "KWD": 3, "FUN": 0, "USDT": None}
    assert game_facts.decimals_by_code(decimals) == decimals


async def test_the_files_need_no_token_and_may_be_framed_but_load_nothing_else(gateway):
    async def get(path, **headers):
        return await gateway.http.get(f"/play/{path}", headers={"Authorization": ""} | headers)

    page = await get("")
    policy = page.headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"unsafe|frame-ancestors|\*|http|data:", policy)
    assert (await get("", **{"If-None-Match": page.headers["etag"]})).status_code == 304
    assert (
        "; sandbox allow-scripts" in (await get("replay.html")).headers["content-security-policy"]
    )
    head = await gateway.http.head("/play/")
    assert (head.status_code, head.headers["etag"], head.content) == (
        200,
        page.headers["etag"],
        b"",
    )
    assert (await get("languages/de.json")).json()["language"] == "en"
    for path in ("missing.js", "languages", "..%2Fapp.py", "v1"):
        assert (await get(path)).status_code == 404


async def test_the_session_counts_what_was_settled_since_it_began(gateway, shoe):
    shoe("T T 7 T T")
    player = await gateway.player(language="it")
    round_id = (await player.screen())["round_id"]
    await player.bet()
    during = await player.get("/session")
    assert (during["net"], during["in_play"]) == (0, {round_id: "solo"})
    assert (during["language"], during["decimals"]) == ("it", {"EUR": 2})

    async def paid():
        account = await player.get("/session")
        return not (account["in_play"] or account["is_owed"]) and account

    await player.stand_to_the_end()
    after = await until(paid)
    assert (after["net"], after["balance"], after["began"]) == (1000, START + 1000, during["began"])
    for name in ("p7", "p8"):
        assert (await (await gateway.player(name)).get("/session"))["net"] == 0


async def test_a_screens_events_are_the_streams_and_hold_no_other_bettor(gateway):
    player, other = await gateway.player(), await gateway.player("p8")
    await other.bet("roma")
    last = (await player.bet("roma")).json()["seq"]
    events = (await player.get("/games/roma", events="true"))["events"]
    async with player.stream("roma", after=events[0]["seq"] - 1) as stream:
        assert events == [await anext(stream) for _ in events]
    assert (events[-1]["seq"], "p8" in json.dumps(events)) == (last, False)
    assert (await player.screen("roma"))["events"] is None
